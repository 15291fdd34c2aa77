"""Themes are groups of like rows, found with no labels.

`clustering` forms them, `naming` names them, and `priors` passes what is known of them on to the model.
"""
