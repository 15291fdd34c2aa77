"""What it means, for each task, that a hint is wrong."""

from typing import Any

import numpy as np

from fewlabels.evaluation import Estimate
from fewlabels.evaluation.hints import hint_accuracy, hint_error
from fewlabels.learning import Intervals, Labels, Learner
from fewlabels.pool import Bools, Floats, Ints
from fewlabels.pool.hints import Hints
from fewlabels.tasks.regression import Regression
from fewlabels.tasks.task import Task


def figures(learner: Learner, labels: Labels, source: str) -> tuple[Estimate | None, Estimate | None]:
    """The source's accuracy on classes, and its error on numbers."""
    if labels.task.name == Regression.name:
        return None, hint_error(learner, labels, source)
    return hint_accuracy(learner, labels, source) if labels.n_classes else None, None


def confused(task: Task, hints: Hints, targets: np.ndarray) -> Bools:
    """Which hints differ from their rows' answers. Numbers have an error, and no confusions.

    A hint that names no class is taken to mean the answer that it most often goes with.
    """
    if task.name == Regression.name or not len(hints):
        return np.zeros(len(hints), bool)
    meant = hints.targets[hints.codes]
    for code in np.unique(hints.codes[~hints.readable[hints.codes]]):
        answers, counts = np.unique(targets[hints.codes == code], axis=0, return_counts=True)
        meant[hints.codes == code] = answers[counts.argmax()]
    return (meant != targets).any(axis=1)


def overruled(task: Task, hints: Hints, predictions: Any) -> tuple[Ints, Floats]:
    """The rows whose hint names another answer than their label, and how sure that is.

    A number is overruled where it lies outside the label's interval.
    """
    readable, given = hints.readable[hints.codes], task.known(hints.targets)
    if isinstance(predictions, Intervals):
        values = given.values[hints.codes]
        sureness = np.maximum(predictions.low - values, values - predictions.high)
        differs = sureness > 0
    else:
        differs = (given.classes[hints.codes] != predictions.classes).reshape(len(hints), -1).any(axis=1)
        sureness = predictions.confidence
    positions = np.flatnonzero(readable & differs)
    return positions, sureness[positions]
