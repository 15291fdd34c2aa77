"""Each row has one class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fewlabels.answers.classes import class_name
from fewlabels.answers.classification import SEVERAL, Classification
from fewlabels.errors import InputError, option

if TYPE_CHECKING:
    import pandas as pd

    from fewlabels.answers.classes import ClassList
    from fewlabels.answers.task import Answer
    from fewlabels.learning import Labels, Learner, Model, Predictions
    from fewlabels.learning.calibration import Calibrator
    from fewlabels.pool import Bools, Floats, Ints

DOMINANT_SHARE = 0.85
# Up to here, a loop over the classes is faster than a partial sort of each row.
_FEW_CLASSES = 24


class SingleLabel(Classification):
    name = "single"
    multi_label = False

    def names_in(self, label: Any, *, typed: bool) -> tuple[Any, ...]:
        names = list(label) if isinstance(label, SEVERAL) else [label]
        if len(names) != 1:
            raise InputError(
                f"{label!r:.80} is a list, but a row has one class: for lists, give {option('multi_label')}"
            )
        return (class_name(names[0], typed=typed),)

    def label(self, answer: Answer, classes: ClassList) -> Any:
        return classes[answer[0]].name

    def default_model(self, learner: Learner, labels: Labels) -> Model:
        from fewlabels.learning.ensemble import Ensemble

        return Ensemble(learner, labels)

    def calibrator(self) -> type[Calibrator]:
        from fewlabels.learning.calibration import SoftmaxCalibrator

        return SoftmaxCalibrator

    def decide(self, probabilities: Floats) -> Predictions:
        from fewlabels.learning import Predictions

        return Predictions(probabilities.argmax(axis=1), probabilities.max(axis=1))

    def chosen(self, probabilities: Floats) -> Bools:
        return probabilities.argmax(axis=1)[:, None] == np.arange(probabilities.shape[1])

    def likelihood(self, probabilities: Floats, targets: Bools) -> Floats:
        return np.where(targets, probabilities, 0).sum(axis=1)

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

    def default_metric(self, truth: Bools) -> str:
        """Accuracy, unless a model could score well on it without learning anything."""
        return "macro-f1" if truth.mean(axis=0).max() > DOMINANT_SHARE else "accuracy"

    def names_of(self, classes: Ints | Bools, names: Sequence[Any]) -> pd.Series:
        import pandas as pd

        one_type = len(set(map(type, names))) == 1
        return pd.Series(names, dtype=None if one_type else object).take(classes).reset_index(drop=True)
