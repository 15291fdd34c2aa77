"""How a model's outputs relate to each other: classes that exclude each other, or that each stand alone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from fewlabels.answers import Task
from fewlabels.pool import Bools, Floats

# Up to here, a loop over the classes is faster than a partial sort of each row.
_FEW_CLASSES = 24


class Head(ABC):
    """Probabilities, scores and masks are all rows × classes."""

    @abstractmethod
    def margins(self, probabilities: Floats) -> Floats:
        """The gap between the two likeliest answers of each row: 0 is a toss-up, 1 is certain."""

    @abstractmethod
    def boundary_distances(self, scores: Floats) -> Floats:
        """How far each row lies from the nearest boundary, by the scores of one-against-the-rest SVMs."""

    @abstractmethod
    def svm_scores(self, probabilities: Floats) -> Floats:
        """Probabilities on the scale of those scores, where the distance is half the log-odds."""

    @abstractmethod
    def split(self, table: np.ndarray) -> list[np.ndarray]:
        """Targets or probabilities as separate problems, in each of which the outcomes exclude each other."""

    @abstractmethod
    def join(self, probabilities: Sequence[Floats]) -> Floats:
        """The inverse of `split`."""

    @abstractmethod
    def base_rate(self, targets: Bools) -> float:
        """A class's score before anything is known of the row."""


class SoftmaxHead(Head):
    """Each row has one class."""

    def margins(self, probabilities: Floats) -> Floats:
        if probabilities.shape[1] > _FEW_CLASSES:
            top = np.partition(probabilities, -2, axis=1)
            return top[:, -1] - top[:, -2]
        first = probabilities[:, 0]
        second = np.full_like(first, -np.inf)
        for column in probabilities.T[1:]:
            first, second = np.maximum(first, column), np.maximum(second, np.minimum(first, column))
        return first - second

    def boundary_distances(self, scores: Floats) -> Floats:
        return self.margins(scores) / 2

    def svm_scores(self, probabilities: Floats) -> Floats:
        return np.log(probabilities)

    def split(self, table: np.ndarray) -> list[np.ndarray]:
        return [table]

    def join(self, probabilities: Sequence[Floats]) -> Floats:
        return probabilities[0]

    def base_rate(self, targets: Bools) -> float:
        return 1 / targets.shape[1]


class SigmoidHead(Head):
    """Each row has any number of classes."""

    def margins(self, probabilities: Floats) -> Floats:
        return np.abs(2 * probabilities - 1).min(axis=1)

    def boundary_distances(self, scores: Floats) -> Floats:
        return np.abs(scores).min(axis=1)

    def svm_scores(self, probabilities: Floats) -> Floats:
        return np.log(probabilities / (1 - probabilities)) / 2

    def split(self, table: np.ndarray) -> list[np.ndarray]:
        return [np.column_stack([1 - column, column]).astype(table.dtype) for column in table.T]

    def join(self, probabilities: Sequence[Floats]) -> Floats:
        return np.column_stack([pair[:, 1] for pair in probabilities])

    def base_rate(self, targets: Bools) -> float:
        return float(targets.mean()) if len(targets) else 1 / targets.shape[1]


def head_for(task: Task) -> Head:
    return SigmoidHead() if task.with_classes("this strategy or model").multi_label else SoftmaxHead()
