"""What every kind of answer can do: be read from a label, be written as one, and become a model's targets.

No model code is imported here or by any task, so storing an answer does not wait for SciPy.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from fewlabels.answers.classes import Class, ClassList
    from fewlabels.answers.classification import Classification
    from fewlabels.answers.predictions import AnyPredictions
    from fewlabels.answers.reliability import Guesses, Reliability, Votes

Answer: TypeAlias = tuple[Any, ...]
"""An answer as it is stored: class numbers in order, or one float."""


class Task(Protocol):
    name: str
    """What a stored project, a saved model and the page call it."""
    has_classes: bool
    """Whether an answer names classes, so that its targets are 0 or 1, and their means are shares."""
    multi_label: bool
    """Whether an answer may name several classes, or none."""

    def parse(self, label: Any, classes: ClassList, *, typed: bool, accept_new: bool | None) -> Answer:
        """The answer that a label means. A `typed` one comes from a cell, where everything may be text."""

    def import_labels(
        self,
        typed: Mapping[int, Any],
        given: Mapping[int, Any],
        classes: ClassList,
        label_map: Mapping[Any, Any],
        decimal: str | None = None,
    ) -> tuple[dict[int, Answer], list[str]]:
        """The labels that come with the data, as answers by position, and notes on how they were read.

        `decimal` is the decimal mark, if the user or the file's format states it.
        """

    def label(self, answer: Answer, classes: ClassList) -> Any:
        """An answer as users see it."""

    def classes_in(self, answer: Answer) -> tuple[int, ...]:
        """The numbers of the classes that an answer names."""

    def targets(self, answers: Sequence[Answer], columns: Mapping[int, int]) -> np.ndarray:
        """What a model learns, with a row for each answer. `columns` maps a class's number to its column."""

    def reliability(self, votes: Votes, guesses: Guesses | None) -> Reliability:
        """How often each person is right, and which of their answers to a row is the most probable."""

    def known(self, targets: np.ndarray) -> AnyPredictions:
        """People's answers, as predictions that are certain."""

    def frame(self, predictions: Any, names: Sequence[Any]) -> pd.DataFrame:
        """Predictions as users see them: `label`, and how sure it is."""

    def cells(self) -> CellRules: ...

    def with_classes(self, feature: str) -> Classification:
        """This task, for a `feature` that works on classes only. Any other task raises an InputError."""


class CellRules(Protocol):
    """A task's answers in files that people edit."""

    def choices(self, offered: Iterable[Class]) -> list[tuple[str, str]] | None:
        """The names and descriptions to choose from, or None where a number is typed."""

    def read_column(self, cells: Sequence[Any], decimal: str | None) -> list[Any]:
        """One file's label cells, as labels that `Task.parse` can read one by one."""

    def spells(self, cell: Any, answer: Answer, classes: ClassList) -> bool:
        """Whether a cell still holds that answer, though a spreadsheet respelt it or its class changed."""
