"""A question's goal: setting it, and giving it what the project knows. The maths is in `fewlabels.goals`."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cache, partial
from itertools import compress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from fewlabels.answers.classes import ClassList
from fewlabels.data.files.cells import as_text
from fewlabels.data.options import FEATURE_ROLES
from fewlabels.errors import InputError
from fewlabels.goals import Goal, Learn, Progress, Proposal, Shares, Situation, parse_goal, spec_of
from fewlabels.goals.accuracy import Accuracy
from fewlabels.goals.goal import BestSoFar
from fewlabels.goals.rounds import Round
from fewlabels.goals.settling import BlindAnswers
from fewlabels.learning import Labels, Predictions
from fewlabels.learning.model import overwrite
from fewlabels.pool import Bools, Floats, Ints
from fewlabels.project import goal_rows
from fewlabels.project.model_cache import ModelCache, TrainingSet, labels_of
from fewlabels.store import goals as stored
from fewlabels.store.classes import read_classes
from fewlabels.store.ledger import Snapshot
from fewlabels.store.workspace import Workspace

Spec = str | Mapping[str, Any] | None

TEST_AGAIN = "To test it against second answers too, set the goal again."
FEWEST_MISSED = 200
MOST_SETTINGS, LONGEST_SETTING = 20, 200

# Rounds never change, so each open project reads one once.
_read_rounds: WeakKeyDictionary[Workspace, tuple[Round, ...]] = WeakKeyDictionary()


def checked_spec(spec: Spec, classes: ClassList, columns: list[str] | None = None) -> str | None:
    """The text to store for a goal. Raises an InputError where it does not suit the question."""
    goal = parse_goal(spec)
    goal.require(classes.task)
    if isinstance(goal, Shares) and goal.by and columns is not None:
        goal = replace(goal, by=str(goal_rows.Grouping.named(goal.by, columns)))
    return None if goal == Learn() else spec_of(goal.renamed(classes))


def set_goal(workspace: Workspace, spec: Spec) -> None:
    """The rounds stay, so a goal that is set again goes on from where it was."""
    if isinstance(goal := parse_goal(spec), Shares):
        require_a_mean(workspace)
        if goal.by:
            goal_rows.groups(workspace, goal.by)
    columns = list(workspace.roles())
    with workspace.store.writing() as db:
        stored.GOAL.set(db, checked_spec(spec, read_classes(db), columns))
        stored.SINGLE_ANSWER_ROUNDS.set(db, 0)


def goal_of(workspace: Workspace, snapshot: Snapshot) -> Goal:
    goal = parse_goal(workspace.store.get(stored.GOAL))
    try:
        return goal.renamed(snapshot.class_list)
    except InputError:  # its class was removed, or has not been given yet
        return goal


def progress(workspace: Workspace, models: ModelCache, snapshot: Snapshot) -> Progress | None:
    """None with no goal. It never waits for rows to be embedded, and then has no forecast."""
    if (goal := goal_of(workspace, snapshot)) == Learn():
        return None
    known = situation_of(workspace, models, snapshot)
    if not snapshot.answers or models.missing_model():
        found = goal.progress(known)
    else:
        with models.training_set(snapshot) as training_set:
            found = goal.progress(with_model(known, training_set) if training_set.whole else known)
    if found and found.best:
        found = replace(found, best=_with_settings(workspace, found.best))
    if found and found.draws and len(known.people) > 1 and not known.settlement:
        return replace(found, text=f"{found.text} {TEST_AGAIN}")
    return found


def _with_settings(workspace: Workspace, best: BestSoFar) -> BestSoFar:
    """A row's id says nothing to someone who is about to run the experiment."""
    table = workspace.contents().table(
        workspace.positions_of([best.id, *(each.id for each in best.promising)])
    )
    roles = workspace.roles()
    names = [name for name in table.columns if roles.get(name) in FEATURE_ROLES]
    cells = {name: as_text(table[name]).to_pylist() for name in names[:MOST_SETTINGS]}
    more = [f"and {len(names) - len(cells):,} more"] if len(names) > len(cells) else []
    first, *others = (
        ", ".join([*(f"{name} = {_cut(column[row])}" for name, column in cells.items()), *more])
        for row in range(len(table))
    )
    promising = [replace(each, settings=own) for each, own in zip(best.promising, others, strict=True)]
    return replace(best, settings=first, promising=promising)


def _cut(cell: str) -> str:
    return f"{cell[:LONGEST_SETTING]}…" if len(cell) > LONGEST_SETTING else cell or "(blank)"


def exported(
    workspace: Workspace, models: ModelCache, snapshot: Snapshot, training_set: TrainingSet, predictions: Any
) -> Ints | None:
    """Changes the model's predictions into those that the goal's promise is about, and gives the rows' order.

    Call it while the training set is held, and before people's answers are written over the predictions.
    """
    if (goal := goal_of(workspace, snapshot)) == Learn():
        return None
    return goal.exported(with_model(situation_of(workspace, models, snapshot), training_set), predictions)


def has_frozen_guesses(workspace: Workspace) -> bool:
    is_accuracy = isinstance(parse_goal(workspace.store.get(stored.GOAL)), Accuracy)
    return is_accuracy and any(each.frozen is not None for each in rounds_of(workspace))


def likely_to_apply(workspace: Workspace, models: ModelCache, snapshot: Snapshot) -> Bools:
    """The rows that meet a question's `only_if`: by people's answers where there are any, else by guesses."""
    applies = np.ones(len(workspace.contents()), bool)
    for (earlier, _), condition in zip(workspace.only_if, snapshot.conditions, strict=True):
        its_models, answered = models.about(earlier), condition.earlier
        if not answered.classes:  # without a class there is no guess
            continue
        with its_models.training_set(answered, whole=True) as training_set:
            predictions, labels = training_set.predict(), training_set.labels
            exported(earlier, its_models, answered, training_set, predictions)
        overwrite(predictions, labels.positions, labels.task.known(labels.targets))
        wanted = np.array([each.number in condition.classes for each in answered.classes])
        named = (
            predictions.classes[:, wanted].any(axis=1)
            if labels.task.multi_label
            else wanted[predictions.classes]
        )
        applies &= named & likely_to_apply(earlier, its_models, answered)
    applies[list(snapshot.answers)] = True
    return applies


def situation_of(
    workspace: Workspace, models: ModelCache, snapshot: Snapshot, goal: Goal | None = None
) -> Situation:
    """For this goal, or the question's own. It has no learner, so it needs neither features nor a fit."""
    return replace(
        known_situation(workspace, snapshot, goal or goal_of(workspace, snapshot)),
        described=partial(goal_rows.described, workspace, models),
        likely_to_apply=cache(partial(likely_to_apply, workspace, models, snapshot)),
    )


def known_situation(workspace: Workspace, snapshot: Snapshot, goal: Goal) -> Situation:
    """What the store alone knows."""
    classes, rounds = snapshot.class_list, rounds_of(workspace)
    alone = Situation(
        labels_of(snapshot),
        len(workspace.contents()),
        [each.number for each in snapshot.classes],
        snapshot.holders.keys(),
        snapshot.skipped,
        rounds,
        seed=workspace.seed,
        order=lambda: sorted(snapshot.answers, key=lambda at: snapshot.rows[at].told[0].number),
        classes=classes,
        merged={old: new for old in classes.retired if (new := classes.current(old)) is not None},
        guesses=cache(lambda index: _guesses(workspace, index, rounds[index].n_rows)),
        forecasts=lambda index: _forecasts(workspace, index, rounds[index].n_rows),
        originals=cache(partial(goal_rows.originals, workspace)),
        ids=workspace.ids_at,
        people=snapshot.people,
        has_imported=any(entry.person is None for entry in snapshot.consensus.labelled.values()),
        groups=cache(partial(goal_rows.groups, workspace)),
        survey_weights=goal_rows.survey_weights(workspace),
        inapplicable=snapshot.inapplicable if workspace.only_if else None,
    )
    # What was proved on single answers stands as that, until the goal is set again or more rows are drawn.
    is_kept = 0 < len(rounds) == workspace.store.get(stored.SINGLE_ANSWER_ROUNDS)
    if is_kept and (goal == Learn() or goal.is_met(alone)):
        return alone
    return in_team(alone, snapshot, goal)


def in_team(situation: Situation, snapshot: Snapshot, goal: Goal) -> Situation:
    """Where several people label, a test takes only the labels that they have settled as the truth."""
    if situation.settlement or len(snapshot.people) < 2:
        return situation
    return replace(situation, settlement=goal.settle(_blind_answers(snapshot, situation.labels), situation))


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

    return Situation(
        labels,
        len(embedded),
        situation.numbers,
        training_set.in_pool({*situation.pending, *(situation.inapplicable or ())}),
        training_set.in_pool(situation.skipped),
        learner=learner,
        seed=situation.seed,
        classes=situation.classes,
        merged=situation.merged,
        originals=cache(first_embedded),
        described=situation.described,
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
    """Stores rounds before their rows go out. False, with nothing stored, if another round has come first."""
    if not proposal.rounds:
        return True
    index = len(situation.rounds)
    with workspace.store.writing(revises=proposal.guesses is not None) as db:
        if stored.count_rounds(db) != index:
            return False
        if (guesses := proposal.guesses) is not None:
            table = pd.DataFrame(guesses.classes).rename(columns=str).assign(confidence=guesses.confidence)
            workspace.blobs.put_table(stored.blob_name(workspace.number, "guesses", index), table)
        if proposal.forecasts is not None:
            table = pd.DataFrame(proposal.forecasts).rename(columns=str)
            workspace.blobs.put_table(stored.blob_name(workspace.number, "forecasts", index), table)
        for number, each in enumerate(proposal.rounds, index):
            stored.add_round(db, number, asdict(each))
    return True


def _blind_answers(snapshot: Snapshot, labels: Labels) -> BlindAnswers:
    people = {person: index for index, person in enumerate(snapshot.people)}
    rows = [snapshot.rows[position] for position in labels.positions.tolist()]
    said = [
        (i, people[by], entry)
        for i, row in enumerate(rows)
        for by, entry in row.verdicts.items()
        if by in people
    ]
    is_blind = [entry.event == "answer" and entry.is_blind for *_, entry in said]
    answers = [(i, person, entry.classes or ()) for i, person, entry in compress(said, is_blind)]
    skips = np.array([each[:2] for each in said], np.intp).reshape(-1, 2)[np.logical_not(is_blind)]
    # An answer that was outvoted may name a class that no label names. It gets a column of its own for now.
    numbers = dict.fromkeys(each.number for each in (*snapshot.classes, *snapshot.class_list))
    targets = labels.task.targets([answer for *_, answer in answers], {n: i for i, n in enumerate(numbers)})
    return BlindAnswers(
        np.array([i for i, *_ in answers], np.intp),
        np.array([person for _, person, _ in answers], np.intp),
        targets,
        np.array([snapshot.reliability.accuracy[person] for person in people]),
        np.array([row.ruling is not None for row in rows], bool),
        (skips[:, 0], skips[:, 1]),
        np.array([snapshot.consensus.chances[position] for position in labels.positions.tolist()]),
        snapshot.reliability.tolerance,
        tuple(people[person] for person in people.keys() - _still_labelling(snapshot)),
    )


def _still_labelling(snapshot: Snapshot) -> set[str]:
    """Someone who gave none of the later half of the answers has left, as long as two others have not."""
    given = sorted((entry.number, by) for row in snapshot.rows.values() for by, entry in row.opinions.items())
    lately = snapshot.present & {by for _, by in given[-max(len(given) // 2, FEWEST_MISSED) :]}
    return lately if len(lately) > 1 else snapshot.present


def require_a_mean(workspace: Workspace) -> None:
    if workspace.only_if and not workspace.task.has_classes:
        raise InputError(
            "a question with only_if has no number in some rows, so it has no mean over all rows"
        )


def _guesses(workspace: Workspace, index: int, n_rows: int) -> Predictions:
    table = workspace.blobs.table(stored.blob_name(workspace.number, "guesses", index), np.arange(n_rows))
    classes = table.drop(columns="confidence").to_numpy()
    return Predictions(
        classes if workspace.task.multi_label else classes[:, 0], table["confidence"].to_numpy()
    )


def _forecasts(workspace: Workspace, index: int, n_rows: int) -> Floats:
    return workspace.blobs.table(
        stored.blob_name(workspace.number, "forecasts", index), np.arange(n_rows)
    ).to_numpy()
