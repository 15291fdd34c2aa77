"""The protocol of a source of first guesses. The members learn what the guesses leave over.

These priors travel with the labels. Hints belong to rows, so `HintPrior` comes with the pool, and weighs
what these say against the hints.
"""

from typing import Protocol

import numpy as np

from fewlabels.learning.operations import Formula, ViewMatrices
from fewlabels.learning.views import Views


class Prior(Protocol):
    """Two that compare equal must guess alike, since a model is kept while its labels stay the same."""

    def fit(self, views: Views, labelled: ViewMatrices, targets: np.ndarray) -> Formula | None:
        """What to add to each row's scores, scaled by how well it fits the answers. None for nothing."""
