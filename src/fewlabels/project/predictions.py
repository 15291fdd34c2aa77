"""A label for every row: the model's, except where a person gave one."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fewlabels.answers import Task
from fewlabels.answers.classes import ClassList
from fewlabels.data.files.own_columns import UNFAMILIAR, QuestionColumns
from fewlabels.errors import InputWarning, option
from fewlabels.learning import Labels, predict, predict_rows
from fewlabels.learning.model import class_probabilities, overwrite, taken
from fewlabels.pool import Bools, Floats, Ints, Pool, Rows
from fewlabels.project import goal
from fewlabels.project.annotators import with_fresh_guesses

if TYPE_CHECKING:
    from fewlabels.learning.novelty import Novelty
    from fewlabels.project.model_cache import ModelCache, TrainingSet
    from fewlabels.store.ledger import Snapshot
    from fewlabels.store.workspace import Workspace

SOURCES = ["model", "person", "imported", "unreadable"]
NO_ANSWERS = (
    "no row has an answer yet, so every label is a guess that nobody has checked: label a few batches first"
)


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Compact for any number of rows. Tables are made from it a slice at a time."""

    task: Task
    names: list[Any]
    predictions: Any
    sources: Ints
    """Indices into `SOURCES`."""
    probabilities: Floats | None = None
    classes: ClassList | None = None
    """The project's, with its `revision`, as they stood. None for rows from outside it."""
    revision: int = 0
    order: Ints | None = None
    """The order in which the goal wants the rows exported."""
    empty: Bools | None = None
    """Rows that get no label: a file's empty lines, and those to which the question does not apply."""
    novelty: Novelty | None = None
    """For rows from outside the project, how unlike they are to those that the model learnt from."""
    conflicts: Bools | None = None
    """For the project's own rows, those whose answers differ, and on which nobody has ruled."""

    @classmethod
    def predicted(
        cls, task: Task, model: Any, pool: Pool, names: list[Any], probabilities: bool = False
    ) -> LabelledRows:
        sources = np.zeros(len(pool), dtype=np.int8)
        if not probabilities:
            return cls(task, names, predict(model, pool, task), sources)
        decide = task.with_classes(option("probabilities")).decide
        table = class_probabilities(model, pool)
        return cls(task, names, decide(table), sources, table)

    @classmethod
    def of_project(
        cls, workspace: Workspace, models: ModelCache, probabilities: bool = False, *, quiet: bool = False
    ) -> LabelledRows:
        features = models.features()
        features.whole()  # before the snapshot, since it takes back the answers on replaced pictures
        snapshot, task = workspace.snapshot(), workspace.task
        with models.training_set(snapshot, whole=True) as training_set:
            labels = training_set.labels
            pool = training_set.learner.pool
            rows = cls.predicted(task, training_set.fit(), pool, list(labels.names), probabilities)
            order = goal.exported(workspace, models, snapshot, training_set, rows.predictions)
        rows.mark_unreadable(features.unreadable())
        overwrite(rows.predictions, labels.positions, task.known(labels.targets))
        if task.has_classes:
            rows._set_confidence(labels, _chances(models, snapshot, labels.positions))
        else:
            rows._span_answers(snapshot)
        if rows.probabilities is not None:  # with people's labels, and any that the goal has frozen
            agreeing = labels.class_task.made_to_agree(rows.probabilities, rows.predictions)
            rows = replace(rows, probabilities=agreeing)
        imported = [snapshot.answers[at].person is None for at in labels.positions.tolist()]
        rows.sources[labels.positions] = np.where(
            imported, SOURCES.index("imported"), SOURCES.index("person")
        )
        if not len(labels) and not quiet:
            warnings.warn(NO_ANSWERS, InputWarning, stacklevel=3)
        if workspace.only_if:
            rows = replace(rows, empty=~goal.likely_to_apply(workspace, models, snapshot))
        conflicts = np.zeros(len(rows), bool)
        conflicts[[at for at in snapshot.labelled if snapshot.rows[at].disputed]] = True
        return replace(
            rows, classes=snapshot.class_list, revision=snapshot.revision, order=order, conflicts=conflicts
        )

    def _set_confidence(self, labels: Labels, chances: Floats) -> None:
        """With several classes to a row, the doubt is shared evenly among them."""
        self.predictions.confidence[labels.positions] = chances
        if self.probabilities is not None and self.task.multi_label:
            each = chances[:, None] ** (1 / max(labels.n_classes, 1))
            self.probabilities[labels.positions] = np.where(labels.targets, each, 1 - each)

    def _span_answers(self, snapshot: Snapshot) -> None:
        """A number in conflict lies between the lowest answer and the highest."""
        for at in snapshot.labelled:
            if (row := snapshot.rows[at]).disputed:
                numbers = [number for entry in row.opinions.values() for number in entry.classes or ()]
                self.predictions.low[at], self.predictions.high[at] = min(numbers), max(numbers)

    def mark_unreadable(self, unreadable: Bools) -> None:
        """The model has not seen these rows' pictures or documents, so `frame` gives them no label."""
        self.sources[np.flatnonzero(unreadable)] = SOURCES.index("unreadable")

    def naming(self, names: Collection[Any]) -> Bools:
        """The rows whose label is, or includes, one of these classes."""
        wanted, classes = np.array([name in names for name in self.names], bool), self.predictions.classes
        if not wanted.any():
            return np.zeros(len(self), bool)
        found = classes[:, wanted].any(axis=1) if self.task.multi_label else wanted[classes]
        return found if self.empty is None else found & ~self.empty

    def __len__(self) -> int:
        return len(self.sources)

    def frame(self, rows: slice | Ints = slice(None)) -> pd.DataFrame:
        """`label`, how sure it is, `label_source`, and any column `probability_CLASS` for each class."""
        frame = self.task.frame(taken(self.predictions, rows), self.names)
        frame["label_source"] = pd.Series(SOURCES).array.take(self.sources[rows])
        if self.probabilities is not None:
            columns = [f"probability_{name}" for name in self.names]
            frame = frame.join(pd.DataFrame(self.probabilities[rows], columns=columns))
        if (unreadable := self.sources == SOURCES.index("unreadable")).any():
            frame = frame.astype({"label": object})
            frame.loc[unreadable[rows], frame.columns != "label_source"] = None
        if self.empty is not None and self.empty.any():
            frame = frame.astype({"label": object})
            frame.loc[self.empty[rows]] = None
        if self.novelty is not None:
            frame[UNFAMILIAR] = self.novelty.unfamiliar[rows]
        return frame


def _chances(models: ModelCache, snapshot: Snapshot, positions: Ints) -> Floats:
    """That the labels which stand are right. With nothing to compare them to, they are taken as right."""
    judged = with_fresh_guesses(models, snapshot)
    if judged.consensus.guesses is None and len(judged.consensus.votes.people) < 2:
        return np.ones(len(positions))
    alone = snapshot.confirmed if snapshot.is_solo else ()  # there, a second look is all that one can do
    chance = judged.consensus.chance
    return np.array([1.0 if at in alone else chance(snapshot.answers[at]) for at in positions.tolist()])


def side_by_side(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each question's predictions as `NAME`, `NAME_confidence` and so on, unless it is the only one."""
    if len(frames) == 1:
        return next(iter(frames.values()))
    renamed = (
        frame.rename(columns=QuestionColumns.among_several(name).name_of) for name, frame in frames.items()
    )
    return pd.concat(renamed, axis="columns")


def guess(workspace: Workspace, models: ModelCache, positions: list[int]) -> pd.DataFrame:
    with _fitted_for(models, workspace.snapshot(), positions) as (training_set, rows):
        predictions = predict_rows(training_set.fit(), workspace.task, rows)
    return workspace.task.frame(predictions, training_set.labels.names)


def guessed_targets(models: ModelCache, snapshot: Snapshot, positions: list[int]) -> Floats:
    """For each of these rows, each class's probability or the number guessed."""
    with _fitted_for(models, snapshot, positions) as (training_set, rows):
        return training_set.fit().moments(rows)[0]


@contextmanager
def _fitted_for(
    models: ModelCache, snapshot: Snapshot, positions: list[int]
) -> Iterator[tuple[TrainingSet, Rows]]:
    """Waits for all rows to be embedded only if some of these are not."""
    ready = models.features().ready().positions
    whole = ready is None or not np.isin(positions, ready).all()
    with models.training_set(snapshot, whole=whole) as training_set:
        known = training_set.ready.positions
        in_pool = positions if known is None else np.searchsorted(known, positions)
        yield training_set, training_set.learner.pool.take(in_pool)
