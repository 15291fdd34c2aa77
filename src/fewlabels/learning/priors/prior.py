"""The protocol of a source of first guesses. The members learn what the guesses leave over.

These priors travel with the labels. Hints belong to rows, so `HintPrior` comes with the pool, and weighs
what these say against the hints.
"""

from typing import Protocol

import numpy as np

from fewlabels.learning.views import ViewMatrices, Views
from fewlabels.pool import Floats


class Guess(Protocol):
    def predict(self, seen: ViewMatrices) -> Floats:
        """What to add to each row's scores."""


class Prior(Protocol):
    """Two that compare equal must guess alike, since a model is kept while its labels stay the same."""

    def fit(self, views: Views, labelled: ViewMatrices, targets: np.ndarray) -> Guess | None:
        """The guess, scaled by how well it fits the answers. None where it has nothing to say."""
