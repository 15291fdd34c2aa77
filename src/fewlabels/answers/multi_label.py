"""Each row has any number of classes, or none."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fewlabels.answers.classes import Class, class_name
from fewlabels.answers.classification import SEVERAL, Classification
from fewlabels.answers.spelling import split_cell

if TYPE_CHECKING:
    import pandas as pd

    from fewlabels.answers.classes import ClassList
    from fewlabels.answers.task import Answer
    from fewlabels.learning import Labels, Learner, Model, Predictions
    from fewlabels.learning.calibration import Calibrator
    from fewlabels.pool import Bools, Floats, Ints


class MultiLabel(Classification):
    name = "multi"
    multi_label = True

    def names_in(self, label: Any, *, typed: bool) -> tuple[Any, ...]:
        if typed and isinstance(label, str):
            label = split_cell(label)
        return tuple(
            class_name(name, typed=typed) for name in (label if isinstance(label, SEVERAL) else [label])
        )

    def label(self, answer: Answer, classes: ClassList) -> Any:
        return [each.name for each in sorted((classes[number] for number in answer), key=Class.place)]

    def default_model(self, learner: Learner, labels: Labels) -> Model:
        from fewlabels.learning.ensemble import Ensemble

        return Ensemble(learner, labels)

    def calibrator(self) -> type[Calibrator]:
        from fewlabels.learning.calibration import SigmoidCalibrator

        return SigmoidCalibrator

    def decide(self, probabilities: Floats) -> Predictions:
        from fewlabels.learning import Predictions

        return Predictions(
            self.chosen(probabilities), np.maximum(probabilities, 1 - probabilities).prod(axis=1)
        )

    def chosen(self, probabilities: Floats) -> Bools:
        return probabilities > 0.5

    def likelihood(self, probabilities: Floats, targets: Bools) -> Floats:
        return np.where(targets, probabilities, 1 - probabilities).prod(axis=1)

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

    def default_metric(self, truth: Bools) -> str:
        return "micro-f1"

    def names_of(self, classes: Ints | Bools, names: Sequence[Any]) -> pd.Series:
        import pandas as pd

        return pd.Series(
            [[names[i] for i in np.flatnonzero(mask).tolist()] for mask in classes], dtype=object
        )
