"""What fitted models offer, and their predictions for a whole pool."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

from fewlabels.pool import Bools, Floats, Ints, Pool, Rows

if TYPE_CHECKING:
    from fewlabels.answers import Task

COVERAGE = 0.9  # of an interval around a number
DEVIATIONS_IN_INTERVAL = 3.29  # of a normal distribution, in its central 90%


@dataclass(frozen=True)
class Predictions:
    classes: Ints | Bools
    """A class number for each row; with multi-label, a rows × classes mask."""
    confidence: Floats
    """The probability that the row's whole answer is right."""


@dataclass(frozen=True)
class Intervals:
    """A number for each row, and the bounds that should hold nine true values in ten."""

    values: Floats
    low: Floats
    high: Floats


Predicted = TypeVar("Predicted", Predictions, Intervals)


class Model(Protocol):
    """A model of classes. One that inherits from this gets the defaults."""

    thread_safe: bool = False
    screened: bool = False
    """Whether a linear pass should choose which rows of a large pool it scores."""

    @property
    def surprise(self) -> float:
        """The chance of a mistake that its confidence allows for in even the surest row, out of caution."""
        return 0.0

    @property
    def predictor(self) -> Model:
        """What predicts new rows, without all that ties the model to its pool. The model file holds this."""
        return self

    def probabilities(self, rows: Rows) -> Floats:
        """Rows × classes. Each row sums to 1, except with multi-label, where each class stands alone."""

    def scores(self, rows: Rows) -> Floats:
        """Estimates of the one-hot labels. They may keep gaps where the probabilities flatten out."""
        return self.probabilities(rows)

    def moments(self, rows: Rows) -> tuple[Floats, Floats]:
        """The mean and the variance of each row's targets."""
        probabilities = self.probabilities(rows)
        return probabilities, probabilities * (1 - probabilities)


class NumberModel(Protocol):
    thread_safe: bool = False

    @property
    def predictor(self) -> NumberModel:
        """What predicts new rows, without all that ties the model to its pool. The model file holds this."""
        return self

    def intervals(self, rows: Rows) -> Intervals: ...

    def moments(self, rows: Rows) -> tuple[Floats, Floats]:
        """The mean and the variance of each row's number, as one column each."""
        intervals = self.intervals(rows)
        deviations = (intervals.high - intervals.low) / DEVIATIONS_IN_INTERVAL
        return intervals.values[:, None], deviations[:, None] ** 2


def predict(model: Model | NumberModel, pool: Pool, task: Task) -> Any:
    """`task.predict` for every row of a pool, which need not be the pool that the model learnt from."""
    return pool.map_blocks(partial(task.predict, model), _concatenated, threaded=model.thread_safe)


def class_probabilities(model: Model, pool: Pool) -> Floats:
    """Rows × classes, for every row of a pool."""
    return pool.map_blocks(model.probabilities, np.concatenate, threaded=model.thread_safe)


def taken(predictions: Predicted, rows: slice | Ints) -> Predicted:
    return type(predictions)(*(array[rows] for array in vars(predictions).values()))


def overwrite(predictions: Predicted, rows: Ints, others: Predicted) -> None:
    for name, array in vars(predictions).items():
        array[rows] = getattr(others, name)


def _concatenated(pieces: list[Any]) -> Any:
    return type(pieces[0])(
        *(np.concatenate([vars(piece)[name] for piece in pieces]) for name in vars(pieces[0]))
    )
