"""A project's goal: setting it, and giving it what the project knows. The maths is in `fewlabels.goals`."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from fewlabels.answers.classes import ClassList
from fewlabels.errors import InputError
from fewlabels.goals import Goal, Learn, Progress, Situation, parse_goal, spec_of
from fewlabels.goals.goal import Proposal
from fewlabels.goals.rounds import Round
from fewlabels.learning import Predictions
from fewlabels.pool import Ints
from fewlabels.project import goal_texts
from fewlabels.project.model_cache import ModelCache, TrainingSet, labels_of
from fewlabels.store import goals as stored
from fewlabels.store.classes import read_classes
from fewlabels.store.ledger import Snapshot
from fewlabels.store.workspace import Workspace

Spec = str | Mapping[str, Any] | None

# Rounds never change, so each open project reads one once.
_read_rounds: WeakKeyDictionary[Workspace, tuple[Round, ...]] = WeakKeyDictionary()


def checked_spec(spec: Spec, classes: ClassList) -> str | None:
    """The text to store for a goal. Raises an InputError where it does not suit the task or the classes."""
    goal = parse_goal(spec)
    goal.require(classes.task)
    return None if goal == Learn() else spec_of(goal.settled(classes))


def set_goal(workspace: Workspace, spec: Spec) -> None:
    """The rounds stay, so a goal that is set again goes on from where it was."""
    with workspace.store.writing() as db:
        stored.GOAL.set(db, checked_spec(spec, read_classes(db)))


def goal_of(workspace: Workspace, snapshot: Snapshot) -> Goal:
    goal = parse_goal(workspace.store.get(stored.GOAL))
    try:
        return goal.settled(snapshot.class_list)
    except InputError:  # its class was removed, or has not been given yet
        return goal


def progress(workspace: Workspace, models: ModelCache, snapshot: Snapshot) -> Progress | None:
    """None with no goal. It never waits for rows to be embedded, and then has no forecast."""
    if (goal := goal_of(workspace, snapshot)) == Learn():
        return None
    known = situation_of(workspace, models, snapshot)
    if not snapshot.answers or models.missing_model():
        return goal.progress(known)
    with models.training_set(snapshot) as training_set:
        return goal.progress(with_model(known, training_set) if training_set.whole else known)


def shares(workspace: Workspace, models: ModelCache) -> pd.DataFrame:
    """By class: `share`, `low` and `high`. For numbers there is one row, named `mean`."""
    snapshot = workspace.snapshot()
    situation = situation_of(workspace, models, snapshot)
    if (table := goal_of(workspace, snapshot).table(situation)) is None:
        raise InputError(
            "shares need a random sample, and too few of its rows are answered: answer a `check`, or set the "
            "goal shares:within=0.02 and go on labelling"
        )
    index = pd.Index(situation.labels.names or ["mean"], name="label")
    return pd.DataFrame({"share": table.means, "low": table.low, "high": table.high}, index=index)


def exported(
    workspace: Workspace, models: ModelCache, snapshot: Snapshot, training_set: TrainingSet, predictions: Any
) -> Ints | None:
    """Changes the model's predictions into those that the goal's promise is about, and gives the rows' order.

    Call it while the training set is held, and before people's answers are written over the predictions.
    """
    if (goal := goal_of(workspace, snapshot)) == Learn():
        return None
    return goal.exported(with_model(situation_of(workspace, models, snapshot), training_set), predictions)


def situation_of(workspace: Workspace, models: ModelCache, snapshot: Snapshot) -> Situation:
    """With no learner, so it needs neither features nor a fit."""
    classes, rounds = snapshot.class_list, rounds_of(workspace)
    merged = {old: new for old in classes.retired if (new := classes.current(old)) is not None}
    return Situation(
        labels_of(snapshot),
        len(workspace.contents()),
        [each.number for each in snapshot.classes],
        snapshot.pending,
        snapshot.skipped,
        rounds,
        seed=workspace.seed,
        order=lambda: sorted(snapshot.answers, key=lambda at: snapshot.rows[at].told[0].number),
        classes=classes,
        merged=merged,
        guesses=cache(lambda index: _guesses(workspace, index, rounds[index].n_rows)),
        originals=cache(partial(goal_texts.originals, workspace)),
        described=partial(goal_texts.described, workspace, models),
    )


def with_model(situation: Situation, training_set: TrainingSet) -> Situation:
    """A pool that is still being embedded has positions of its own, so no round can be used or made in it."""
    learner, labels = training_set.learner, training_set.labels
    if (embedded := training_set.ready.positions) is None:
        return replace(situation, labels=labels, learner=learner, n_rows=len(learner.pool))
    originals = situation.originals

    def first_embedded() -> Ints:
        assert originals
        _, firsts, groups = np.unique(originals()[embedded], return_index=True, return_inverse=True)
        return firsts[groups]

    return replace(
        situation,
        labels=labels,
        n_rows=len(embedded),
        pending=training_set.in_pool(situation.pending),
        skipped=training_set.in_pool(situation.skipped),
        rounds=(),
        learner=learner,
        order=tuple,
        originals=cache(first_embedded),
    )


def rounds_of(workspace: Workspace) -> tuple[Round, ...]:
    known = _read_rounds.get(workspace, ())
    with workspace.store.reading() as db:
        records, cancelled = stored.rounds_from(db, len(known)), dict(stored.CANCELLED.get(db))
    known = _read_rounds[workspace] = known + tuple(map(Round.from_dict, records))
    return tuple(
        replace(each, counted=cancelled[i]) if i in cancelled else each for i, each in enumerate(known)
    )


def record(workspace: Workspace, situation: Situation, proposal: Proposal) -> bool:
    """Stores a round before its rows go out. False, with nothing stored, if another round has come first."""
    if proposal.round is None:
        return True
    index = len(situation.rounds)
    with workspace.store.writing(revises=proposal.guesses is not None) as db:
        if stored.count_rounds(db) != index:
            return False
        if (guesses := proposal.guesses) is not None:
            table = pd.DataFrame(guesses.classes).rename(columns=str).assign(confidence=guesses.confidence)
            workspace.blobs.put_table(stored.guesses_name(workspace.number, index), table)
        stored.add_round(db, index, asdict(proposal.round))
    return True


def _guesses(workspace: Workspace, index: int, n_rows: int) -> Predictions:
    table = workspace.blobs.table(stored.guesses_name(workspace.number, index), np.arange(n_rows))
    classes = table.drop(columns="confidence").to_numpy()
    return Predictions(classes if classes.dtype == bool else classes[:, 0], table["confidence"].to_numpy())
