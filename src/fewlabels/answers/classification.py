"""The two tasks with classes: each row has one class, or any number of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fewlabels.answers.class_cells import ClassCells
from fewlabels.answers.classes import Class, class_name
from fewlabels.answers.importing import import_classes
from fewlabels.answers.predictions import Predictions
from fewlabels.answers.spelling import split_cell
from fewlabels.errors import InputError, option

if TYPE_CHECKING:
    import pandas as pd

    from fewlabels.answers.classes import ClassList
    from fewlabels.answers.reliability import Guesses, Reliability, Votes
    from fewlabels.answers.task import Answer
    from fewlabels.pool import Bools, Floats, Ints

SEVERAL = (list, tuple, set, frozenset, np.ndarray)
MARGIN = 0.001


class Classification(ABC):
    """Probabilities, scores and masks are all rows × classes."""

    name: str
    multi_label: bool
    has_classes = True

    @abstractmethod
    def names_in(self, label: Any, *, typed: bool) -> tuple[Any, ...]:
        """The names of the classes in one label."""

    @abstractmethod
    def label(self, answer: Answer, classes: ClassList) -> Any: ...

    @abstractmethod
    def decide(self, probabilities: Floats) -> Predictions: ...

    @abstractmethod
    def chosen(self, probabilities: Floats) -> Bools:
        """The likeliest answer of each row, as a mask."""

    @abstractmethod
    def likelihood(self, probabilities: Floats, targets: Bools) -> Floats:
        """The probability of each row's whole answer in `targets`."""

    @abstractmethod
    def made_to_agree(self, probabilities: Floats, predictions: Predictions) -> Floats:
        """Probabilities near these from which `decide` gives the predictions' classes."""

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

    def known(self, targets: Bools) -> Predictions:
        return self.decide(targets.astype(float))

    def frame(self, predictions: Predictions, names: Sequence[Any]) -> pd.DataFrame:
        labels = self.names_of(predictions.classes, names)
        return labels.to_frame("label").assign(confidence=predictions.confidence.astype(np.float64))

    def cells(self) -> ClassCells:
        return ClassCells()

    def with_classes(self, feature: str) -> Self:
        return self


class SingleLabel(Classification):
    """Each row has one class."""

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

    def decide(self, probabilities: Floats) -> Predictions:
        return Predictions(probabilities.argmax(axis=1), probabilities.max(axis=1))

    def chosen(self, probabilities: Floats) -> Bools:
        return probabilities.argmax(axis=1)[:, None] == np.arange(probabilities.shape[1])

    def likelihood(self, probabilities: Floats, targets: Bools) -> Floats:
        return np.where(targets, probabilities, 0).sum(axis=1)

    def made_to_agree(self, probabilities: Floats, predictions: Predictions) -> Floats:
        """The label gets its confidence. The others share the rest as before, or so that none beats it."""
        n_classes, confidence = probabilities.shape[1], predictions.confidence[:, None]
        is_label = predictions.classes[:, None] == np.arange(n_classes)
        if n_classes < 2:
            return probabilities
        lead = np.maximum(confidence, (1 + MARGIN) / n_classes)
        others, even = np.where(is_label, 0, probabilities + 1e-12), (1 - lead) / (n_classes - 1)
        others *= (1 - lead) / others.sum(axis=1, keepdims=True)
        room = (lead - even) * (1 - MARGIN)
        kept = room / np.maximum(others.max(axis=1, keepdims=True) - even, room)
        moved = np.where(is_label, lead, even + kept * (others - even)).astype(probabilities.dtype)
        return np.where(probabilities[is_label][:, None] == confidence, probabilities, moved)

    def names_of(self, classes: Ints | Bools, names: Sequence[Any]) -> pd.Series:
        import pandas as pd

        one_type = len(set(map(type, names))) == 1
        return pd.Series(names, dtype=None if one_type else object).take(classes).reset_index(drop=True)


class MultiLabel(Classification):
    """Each row has any number of classes, or none."""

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

    def decide(self, probabilities: Floats) -> Predictions:
        return Predictions(
            self.chosen(probabilities), np.maximum(probabilities, 1 - probabilities).prod(axis=1)
        )

    def chosen(self, probabilities: Floats) -> Bools:
        return probabilities > 0.5

    def likelihood(self, probabilities: Floats, targets: Bools) -> Floats:
        return np.where(targets, probabilities, 1 - probabilities).prod(axis=1)

    def made_to_agree(self, probabilities: Floats, predictions: Predictions) -> Floats:
        barely = np.where(predictions.classes, 0.5 + MARGIN, 0.5 - MARGIN).astype(probabilities.dtype)
        return np.where(self.chosen(probabilities) == predictions.classes, probabilities, barely)

    def names_of(self, classes: Ints | Bools, names: Sequence[Any]) -> pd.Series:
        import pandas as pd

        return pd.Series(
            [[names[i] for i in np.flatnonzero(mask).tolist()] for mask in classes], dtype=object
        )
