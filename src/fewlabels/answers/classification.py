"""What the two tasks with classes share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fewlabels.answers.class_cells import ClassCells
from fewlabels.answers.importing import import_classes
from fewlabels.answers.metrics import CLASS_METRICS
from fewlabels.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from fewlabels.answers.classes import ClassList
    from fewlabels.answers.reliability import Guesses, Reliability, Votes
    from fewlabels.answers.task import Answer
    from fewlabels.evaluation import Assessment
    from fewlabels.evaluation.audit import ClassAudit
    from fewlabels.learning import Labels, Learner, Model, Predictions
    from fewlabels.learning.calibration import Calibrator
    from fewlabels.pool import Bools, Floats, Ints, Rows
    from fewlabels.strategies.weighting import Weighting

SEVERAL = (list, tuple, set, frozenset, np.ndarray)


class Classification(ABC):
    """Probabilities, scores and masks are all rows × classes."""

    name: str
    multi_label: bool
    metrics: tuple[str, ...] = tuple(CLASS_METRICS)
    largest_distance = 1.0
    has_classes = True

    @abstractmethod
    def names_in(self, label: Any, *, typed: bool) -> tuple[Any, ...]:
        """The names of the classes in one label."""

    @abstractmethod
    def label(self, answer: Answer, classes: ClassList) -> Any: ...

    @abstractmethod
    def default_model(self, learner: Learner, labels: Labels) -> Model: ...

    @abstractmethod
    def calibrator(self) -> type[Calibrator]:
        """The kind of map from scores to probabilities."""

    @abstractmethod
    def decide(self, probabilities: Floats) -> Predictions: ...

    @abstractmethod
    def chosen(self, probabilities: Floats) -> Bools:
        """The likeliest answer of each row, as a mask."""

    @abstractmethod
    def likelihood(self, probabilities: Floats, targets: Bools) -> Floats:
        """The probability of each row's whole answer in `targets`."""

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

    @abstractmethod
    def default_metric(self, truth: Bools) -> str: ...

    @abstractmethod
    def names_of(self, classes: Ints | Bools, names: Sequence[Any]) -> pd.Series:
        """The classes of `Predictions` as labels."""

    def parse(self, label: Any, classes: ClassList, *, typed: bool, accept_new: bool | None) -> Answer:
        return classes.answer(self.names_in(label, typed=typed), as_text=typed, accept_new=accept_new)

    def import_labels(
        self,
        typed: Mapping[int, Any],
        given: Mapping[int, Any],
        classes: ClassList,
        label_map: Mapping[Any, Any],
        decimal: str | None = None,
    ) -> tuple[dict[int, Answer], list[str]]:
        return import_classes(self, typed, given, classes, label_map)

    def classes_in(self, answer: Answer) -> tuple[int, ...]:
        return answer

    def targets(self, answers: Sequence[Answer], columns: Mapping[int, int]) -> Bools:
        targets = np.zeros((len(answers), len(columns)), dtype=bool)
        for row, answer in enumerate(answers):
            for number in answer:
                targets[row, columns[number]] = True
        return targets

    def reliability(self, votes: Votes, guesses: Guesses | None) -> Reliability:
        from fewlabels.answers.reliability import ClassReliability

        return ClassReliability(votes, guesses, several=self.multi_label)

    def held_out_guesses(self, learner: Learner, labels: Labels) -> Floats:
        from fewlabels.evaluation.cross_validation import held_out_probabilities

        return held_out_probabilities(learner, labels)

    def fit(self, learner: Learner, labels: Labels) -> Model:
        from fewlabels.learning.user_model import ClassShares, UserClassifier

        if not labels.n_classes:
            raise InputError("there is nothing to predict yet: answer a batch first, or add some classes")
        guessable = learner.hinted or (labels.priors and labels.n_classes > 1)
        if learner.estimator is None and (labels.informative or guessable):
            return self.default_model(learner, labels)
        if not labels.informative:
            return ClassShares.of(labels)
        return UserClassifier(learner.estimator, learner.pool.take(labels.positions), labels, learner.seed)

    def predict(self, model: Model, rows: Rows) -> Predictions:
        return self.decide(model.probabilities(rows))

    def moments(self, model: Model, rows: Rows) -> tuple[Floats, Floats]:
        probabilities = model.probabilities(rows)
        return probabilities, probabilities * (1 - probabilities)

    def known(self, targets: Bools) -> Predictions:
        return self.decide(targets.astype(float))

    def frame(self, predictions: Predictions, names: Sequence[Any]) -> pd.DataFrame:
        labels = self.names_of(predictions.classes, names)
        return labels.to_frame("label").assign(confidence=predictions.confidence.astype(np.float64))

    def weighting(self) -> Weighting:
        from fewlabels.strategies.weighting import ByMargin

        return ByMargin()

    def assess(self, learner: Learner, labels: Labels) -> Assessment:
        from fewlabels.evaluation import assess

        return assess(learner, labels)

    def audit(self) -> type[ClassAudit]:
        from fewlabels.evaluation.audit import ClassAudit

        return ClassAudit

    def cells(self) -> ClassCells:
        return ClassCells()

    def score(self, metric: str, truth: Bools, model: Model, rows: Rows) -> float:
        probabilities = model.probabilities(rows)
        return CLASS_METRICS[metric](truth, probabilities, self.chosen(probabilities))

    def strata(self, targets: Bools) -> Any:
        return targets.argmax(axis=1)

    def with_classes(self, feature: str) -> Self:
        return self
