"""Hints are labels that may be wrong, such as a language model's.

`reading` turns their texts into answers, and `kinds` holds what differs between classes and numbers.
`labeller` gets hints from a language model, through `prompt` and `client`. `prior` makes them the model's
first guess, with `hint_model` and `trust`, and `accuracy` estimates how right they are.
"""
