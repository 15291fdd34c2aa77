"""The protocols that every task follows.

A task imports its models where it uses them, so that storing an answer does not wait for SciPy.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from fewlabels.answers.classes import Class, ClassList
    from fewlabels.answers.classification import Classification
    from fewlabels.answers.reliability import Guesses, Reliability, Votes
    from fewlabels.evaluation import Assessment
    from fewlabels.evaluation.audit import ClassAudit, NumberAudit
    from fewlabels.learning import Labels, Learner
    from fewlabels.pool import Floats, Rows
    from fewlabels.strategies.weighting import Weighting

Answer: TypeAlias = tuple[Any, ...]
"""An answer as it is stored: class numbers in order, or one float."""


class Task(Protocol):
    name: str
    """What a stored project, a saved model and the page call it."""
    metrics: tuple[str, ...]
    """The scores that `simulate` can give."""
    largest_distance: float
    """How far apart two targets can lie."""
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

    def held_out_guesses(self, learner: Learner, labels: Labels) -> Floats:
        """The `table` of `Guesses` for these labels."""

    def fit(self, learner: Learner, labels: Labels) -> Any:
        """The default model, or the user's estimator, fitted to the labels."""

    def predict(self, model: Any, rows: Rows) -> Any:
        """A dataclass of arrays, each with an entry for every row."""

    def moments(self, model: Any, rows: Rows) -> tuple[Floats, Floats]:
        """The mean and the variance of each row's targets."""

    def known(self, targets: np.ndarray) -> Any:
        """People's answers, in the form of `predict`."""

    def frame(self, predictions: Any, names: Sequence[Any]) -> pd.DataFrame:
        """Predictions as users see them: `label`, and how sure it is."""

    def weighting(self) -> Weighting:
        """How strategies weigh rows by what the model does not know of them."""

    def assess(self, learner: Learner, labels: Labels) -> Assessment:
        """How good the model is, and whether more labels would pay."""

    def audit(self) -> type[ClassAudit | NumberAudit]:
        """What a check measures."""

    def cells(self) -> CellRules: ...

    def default_metric(self, truth: np.ndarray) -> str: ...

    def score(self, metric: str, truth: np.ndarray, model: Any, rows: Rows) -> float: ...

    def strata(self, targets: np.ndarray) -> Floats:
        """An order of the rows in which like answers lie together, for a stratified split."""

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
