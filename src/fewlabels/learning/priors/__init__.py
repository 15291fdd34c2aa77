"""First guesses for every row, each trusted as far as the answers bear it out."""

from fewlabels.learning.priors.prior import Guess, Prior

__all__ = ["Guess", "Prior"]
