"""The methods of `Project`, by job. Each hands its work to the file that does it.

Whatever needs SciPy or a model is imported where it is used, so that taking answers starts at once.
"""
