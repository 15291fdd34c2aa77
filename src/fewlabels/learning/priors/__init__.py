"""First guesses for every row, each trusted as far as the answers bear it out."""

from fewlabels.learning.priors.prior import Prior

__all__ = ["Prior"]
