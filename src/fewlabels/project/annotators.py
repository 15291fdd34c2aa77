"""How good each person's answers are, judged with the model's help; and setting a person's answers aside."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from fewlabels.answers.reliability import Guesses
from fewlabels.data.files.names import listed
from fewlabels.errors import InputError
from fewlabels.project.assignments import release
from fewlabels.store import accuracies, log
from fewlabels.store.guesses import forget_guesses
from fewlabels.store.ledger import Consensus, RowState, Snapshot
from fewlabels.store.settings import SET_ASIDE
from fewlabels.store.workspace import Workspace
from fewlabels.wording import shown

if TYPE_CHECKING:
    from fewlabels.project.model_cache import ModelCache

MOST_CONFUSIONS = 5
FIGURES = ["accuracy", "low", "high"]


class Confusion(NamedTuple):
    answer: Any
    label: Any
    """What the rows probably are."""
    rows: int

    def __str__(self) -> str:
        return f"{shown(self.answer)} instead of {shown(self.label)} ({self.rows:,})"


def annotators(questions: Sequence[ModelCache]) -> pd.DataFrame:
    """By person, the busiest first. With several questions, each counts by the person's answers to it."""
    lines = pd.DataFrame(
        [line for models in questions for line in _annotators_of(models)],
        columns=["person", "answers", *FIGURES, "confusions"],
    ).astype({"answers": int} | dict.fromkeys(FIGURES, float))
    answers = lines.groupby("person")["answers"].sum()
    figures = lines[FIGURES].mul(lines["answers"], axis=0).groupby(lines["person"]).sum().div(answers, axis=0)
    confusions = lines.groupby("person")["confusions"].sum()
    table = pd.concat([answers, figures], axis="columns").assign(
        confusions=confusions.map(lambda own: sorted(own, key=lambda each: -each.rows)[:MOST_CONFUSIONS]),
        set_aside=answers.index.isin(questions[0].workspace.store.get(SET_ASIDE)),
    )
    return table.sort_values("answers", ascending=False, kind="stable")


def _annotators_of(models: ModelCache) -> list[tuple[Any, ...]]:
    counted = with_fresh_guesses(models, models.workspace.snapshot()).consensus
    everyone = _with_those_set_aside(counted)
    answers = Counter(person for row in everyone.rows.values() for person in row.opinions)
    lines, label = [], counted.class_list.label
    for person in filter(None, everyone.votes.people):
        found = (everyone if person in counted.set_aside else counted).reliability.annotator(person)
        confusions = [Confusion(label(said), label(truth), rows) for truth, said, rows in found.confusions]
        lines.append((person, answers[person], found.accuracy, found.low, found.high, confusions))
    return lines


def _with_those_set_aside(consensus: Consensus) -> Consensus:
    """Only to show how good their answers are, so that the owner can think again."""
    if not consensus.set_aside:
        return consensus
    rows = {at: RowState(row.entries) for at, row in consensus.rows.items()}
    return replace(consensus, rows=rows, set_aside=frozenset())


def set_aside(workspace: Workspace, person: str, aside: bool) -> None:
    """Labels, goals and checks follow from the log. Only what was stored from these answers is dropped."""
    with workspace.store.writing() as db:
        before = SET_ASIDE.get(db)
        if not log.is_person(db, person):
            known = f": choose from {listed(people)}" if (people := log.people(db)) else ""
            raise InputError(f"nobody named {person!r} has answered or been given rows here{known}")
        if (person in before) != aside:
            SET_ASIDE.set(db, sorted({*before} ^ {person}))
            forget_guesses(db)
            accuracies.forget_all(db)
    if aside:
        release(workspace, person)


def with_fresh_guesses(models: ModelCache, snapshot: Snapshot) -> Snapshot:
    """The same answers, weighed with the present model's held-out guesses where it can give any."""
    from fewlabels.evaluation.advice import FEWEST_LABELS
    from fewlabels.evaluation.cross_validation import FoldError, held_out_guesses

    if len(snapshot.labelled) < FEWEST_LABELS or models.missing_model():
        return snapshot
    with models.training_set(snapshot) as training_set:
        labels = training_set.labels
        if not labels.informative:
            return snapshot
        try:
            table = held_out_guesses(training_set.learner, labels)
        except FoldError:
            return snapshot
    positions, known = np.array(training_set.in_project(labels.positions.tolist())), ~np.isnan(table[:, 0])
    classes = tuple(each.number for each in training_set.classes)
    return (
        snapshot.with_guesses(Guesses(positions[known], table[known], classes)) if known.any() else snapshot
    )
