"""What fitted models offer, and their predictions for a whole pool."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Protocol, TypeAlias, TypeVar, cast, overload

import numpy as np

from fewlabels.answers import Task
from fewlabels.answers.predictions import AnyPredictions, Intervals, Predictions
from fewlabels.pool import Floats, Ints, Pool, Rows

COVERAGE = 0.9  # of an interval around a number
DEVIATIONS_IN_INTERVAL = 3.29  # of a normal distribution, in its central 90%


Predicted = TypeVar("Predicted", bound=AnyPredictions)


class Model(Protocol):
    """A model of classes. One that inherits from this gets the defaults."""

    thread_safe: bool = False
    screened: bool = False
    """Whether a linear pass should choose which rows of a large pool it scores."""

    @property
    def error_floor(self) -> float:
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


AnyModel: TypeAlias = Model | NumberModel


@overload
def predict(model: Model, pool: Pool, task: Task) -> Predictions: ...
@overload
def predict(model: NumberModel, pool: Pool, task: Task) -> Intervals: ...
def predict(model: AnyModel, pool: Pool, task: Task) -> AnyPredictions:
    """For every row of a pool, which need not be the pool that the model learnt from."""
    return pool.map_blocks(partial(predict_rows, model, task), _concatenated, threaded=model.thread_safe)


def predict_rows(model: AnyModel, task: Task, rows: Rows) -> AnyPredictions:
    if task.has_classes:
        return task.with_classes("a model of classes").decide(cast(Model, model).probabilities(rows))
    return cast(NumberModel, model).intervals(rows)


def class_probabilities(model: Model, pool: Pool) -> Floats:
    """Rows × classes, for every row of a pool."""
    return pool.map_blocks(model.probabilities, np.concatenate, threaded=model.thread_safe)


def taken(predictions: Predicted, rows: slice | Ints) -> Predicted:
    return replace(predictions, **{name: array[rows] for name, array in vars(predictions).items()})


def overwrite(predictions: AnyPredictions, rows: Ints, others: AnyPredictions) -> None:
    for name, array in vars(predictions).items():
        array[rows] = getattr(others, name)


def _concatenated(pieces: list[AnyPredictions]) -> AnyPredictions:
    return type(pieces[0])(
        *(np.concatenate([vars(piece)[name] for piece in pieces]) for name in vars(pieces[0]))
    )
