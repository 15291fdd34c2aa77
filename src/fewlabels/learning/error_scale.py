"""How large a model's errors are around a row, and the conformal interval that follows from that."""

import numpy as np

from fewlabels.learning.kernels import rbf
from fewlabels.pool import Floats

COVERAGE = 0.9
MOST_ERRORS = 500
PREDICTION_WEIGHT = 1.4  # of a standardised prediction, beside features of unit spread


class ErrorScale:
    """The mean left-out error of the labelled rows that lie near a row and have a like prediction.

    It is larger where few of them do.
    """

    held_out: Floats
    """For each labelled row, its scale without its own error."""
    multiple: float
    """Nine in ten of the left-out errors are at most this many times their scale."""

    def __init__(self, points: Floats, predictions: Floats, errors: Floats) -> None:
        """The rows come shuffled, since only the first few hundred are kept."""
        self._points = _joined(points, predictions)[:MOST_ERRORS]
        self._errors = np.abs(errors[:MOST_ERRORS]).astype(np.float32) + 1e-9
        nearness = rbf(_joined(points, predictions), self._points)
        np.fill_diagonal(nearness, 0)
        self.held_out = self._averaged(nearness).astype(np.float64)
        level = min(COVERAGE * (1 + 0.5 / len(errors)), 1)
        self.multiple = float(np.quantile(np.abs(errors) / self.held_out, level))

    def __call__(self, points: Floats, predictions: Floats) -> Floats:
        return self._averaged(rbf(_joined(points, predictions), self._points))

    def _averaged(self, nearness: Floats) -> Floats:
        """The mean of all errors counts as one more neighbour."""
        counts = nearness.sum(axis=1) + 1
        return (nearness @ self._errors + self._errors.mean()) / counts * (1 + 1 / counts)


def _joined(points: Floats, predictions: Floats) -> Floats:
    return np.column_stack([points, (PREDICTION_WEIGHT * predictions).astype(points.dtype)])
