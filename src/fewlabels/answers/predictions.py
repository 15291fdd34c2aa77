"""A model's answers for some rows, as arrays with an entry for each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from fewlabels.pool import Bools, Floats, Ints


@dataclass(frozen=True)
class Predictions:
    classes: Ints | Bools
    """A class number for each row; with multi-label, a rows × classes mask."""
    confidence: Floats
    """The probability that the row's whole answer is right."""

    def columns_of(self, row: int) -> list[int]:
        """The classes in one row's answer."""
        answer = self.classes[row]
        return answer.nonzero()[0].tolist() if answer.shape else [int(answer)]

    def doubted(self, rows: Bools) -> Predictions:
        """With half the confidence in these rows, so that none of them looks sure."""
        return Predictions(self.classes, self.confidence / (1 + rows).astype(self.confidence.dtype))


@dataclass(frozen=True)
class Intervals:
    """A number for each row, and the bounds that should hold nine true values in ten."""

    values: Floats
    low: Floats
    high: Floats

    def doubted(self, rows: Bools) -> Intervals:
        """With intervals twice as wide for these rows."""
        low, high = (bound + rows * (bound - self.values) for bound in (self.low, self.high))
        return Intervals(self.values, low, high)


AnyPredictions: TypeAlias = Predictions | Intervals
