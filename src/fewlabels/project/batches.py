"""Choosing batches and lending them. The store is free for others while the choice is computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np

from fewlabels.batch import Batch
from fewlabels.errors import InputError, require_whole_number
from fewlabels.goals import Learn, plan_batch
from fewlabels.project import goal as goals
from fewlabels.project import goal_checks
from fewlabels.project.assignments import Assignment, LentBatch, lend, may_answer_again
from fewlabels.project.model_cache import ModelCache
from fewlabels.project.second_opinions import SecondOpinions
from fewlabels.store.batches import BatchSpec, last_state
from fewlabels.store.ledger import Snapshot
from fewlabels.store.settings import OVERLAP
from fewlabels.store.workspace import Workspace, with_earlier
from fewlabels.strategies import Strategy, choose, resolve
from fewlabels.strategies.choose import MAX_BATCH

# Callers take turns, or each would compute the same batch and all but one would start again. Turns only save
# work: `lend` is what keeps a row from going out twice, so one that has waited this long goes ahead.
TURN_SECONDS = 30
ROWS_PER_TURN = 10
"""Choosing costs a question a fit. So with fewer rows than this for each, the questions take turns."""


@dataclass(frozen=True)
class _Plan:
    spec: BatchSpec
    batch: Batch
    """Everyone's new rows, by position."""
    assignments: dict[str, Assignment]


def ask(
    questions: Sequence[ModelCache],
    sizes: Mapping[str, int],
    strategy: str | Strategy,
    probabilities: Any,
    idle_seconds: float | None,
) -> dict[str, LentBatch]:
    """One choice for everyone, dealt in turns so that each person gets some of the best rows."""
    workspaces = [each.workspace for each in questions]
    for n in sizes.values():
        require_whole_number("batch size", n)
    _require_not_too_large(workspaces, sum(sizes.values()))
    if probabilities is not None and questions[1:]:
        raise InputError("probabilities are about one question: use project.question(NAME).ask")
    rule = resolve(strategy)
    may_fit = probabilities is None and rule is not resolve("random")
    questions[0].features().ready()  # any wait for embedding comes before taking a turn
    with workspaces[0].blobs.lock("asking", TURN_SECONDS):
        while True:  # again whenever someone took one of the rows, or drew a round, in the meantime
            snapshots = {each: each.workspace.snapshot() for each in questions}
            again = SecondOpinions(snapshots, sizes, may_fit)
            n = sum(again.room.values())
            again.before_new_rows(workspaces[0].store.get(OVERLAP))
            chosen = _choose_for_all(snapshots, again, rule, probabilities, may_fit)
            if chosen is None:
                continue
            batch, spec = chosen
            new, room = {person: list[int]() for person in sizes}, dict(again.room)
            turns = (person for turn in range(len(batch)) for person in room if turn < room[person])
            for position, person in zip(batch.ids, turns, strict=False):
                new[person].append(position)
                again.room[person] -= 1
            again.pair(new)
            if any(again.room.values()):
                again.after_new_rows(new)
                batch.notes.extend(_why_short(snapshots, n, n - sum(again.room.values())))
            batch.notes.extend(f"{person} is set aside, and so gets no rows" for person in again.set_aside)
            assignments = {person: Assignment(new[person], again.rows[person]) for person in sizes}
            plan = _Plan(replace(spec, idle_seconds=idle_seconds), batch, assignments)
            if (lent := _lend(workspaces, plan)) is not None:
                again.store_guesses()
                return lent


def check(models: ModelCache, person: str, n: int, idle_seconds: float | None) -> dict[str, LentBatch]:
    """A new check of n rows. While one is running, up to n of its rows that nobody else holds."""
    workspace = models.workspace
    require_whole_number("batch size", n)
    _require_not_too_large([workspace], n)
    models.features().whole()
    if n and goal_checks.running_check(workspace, snapshot := workspace.snapshot()):
        goal_checks.release_check(workspace, snapshot, person)  # so that a lost file can be written again
    with workspace.blobs.lock("asking", TURN_SECONDS):
        while True:  # as in `ask`
            if (batch := _check_rows(models, snapshot := workspace.snapshot(), n)) is None:
                continue
            # Rows that this person has answered already go to others, in their next batches.
            rows = [
                at
                for at in batch.ids
                if at not in snapshot.labelled or may_answer_again(snapshot, at, person)
            ]
            again = {at: [workspace.number] for at in rows[:n] if at in snapshot.labelled}
            assignment = Assignment([at for at in rows[:n] if at not in again], again)
            spec = BatchSpec("check", idle_seconds, state=batch.state, question=workspace.number)
            plan = _Plan(spec, replace(batch, state=None), {person: assignment})
            if (lent := _lend([workspace], plan)) is not None:
                return lent


def _check_rows(models: ModelCache, snapshot: Snapshot, n: int) -> Batch | None:
    """A new check's `state` is what measures it later. None if another round has come first."""
    workspace = models.workspace
    if running := goal_checks.running_check(workspace, snapshot):
        rows = [at for at in goal_checks.unfinished_rows(workspace, snapshot) if at not in snapshot.holders]
        note = f"a check by {running.by} is running ({running.answered:,} of {running.size:,} answered)"
        return Batch(rows, [0.0] * len(rows), [f"{note}: finish or cancel it before starting another"])
    batch = goal_checks.draw_check(models, snapshot, n)
    return None if batch is None else replace(batch, notes=_too_few(n, len(batch)))


def _lend(questions: Sequence[Workspace], plan: _Plan) -> dict[str, LentBatch] | None:
    """A question with a condition goes out together with the questions that decide whether it applies."""
    if (numbers := lend(with_earlier(questions), plan.spec, plan.assignments)) is None:
        return None
    contents = questions[0].contents()
    scores = dict(zip(plan.batch.ids, plan.batch.scores, strict=True))
    lowest = min(plan.batch.scores, default=0.0)
    batches = {}
    for person, assignment in plan.assignments.items():
        rows = [*assignment.new, *assignment.again]
        again = (
            f"{len(assignment.again):,} of these rows ask for a second opinion: answer them like any other"
        )
        batches[person] = LentBatch(
            contents.ids_at(rows).tolist(),
            [scores.get(position, lowest) for position in rows],
            plan.batch.notes + ([again] if assignment.again else []),
            plan.batch.state,
            numbers.get(person),
        )
    return batches


def _choose_for_all(
    snapshots: Mapping[ModelCache, Snapshot],
    again: SecondOpinions,
    rule: Strategy,
    probabilities: Any,
    may_fit: bool,
) -> tuple[Batch, BatchSpec] | None:
    """The questions that still need labels share the choice of rows. None if another round came first.

    A question takes the others' rows as pending. So it chooses none like them, and its random draws stay
    valid: what they can reach is settled before they are made.
    """
    n = sum(again.room.values())
    owed, notes = _owed(snapshots, n, may_fit)
    if owed and len(owed) == n:
        return Batch(owed, [0.0] * n, notes), _spec_of_owed(snapshots)
    out = set(owed).union(*again.rows.values(), *(each.pending for each in snapshots.values()))
    chosen: dict[str, tuple[Batch, BatchSpec]] = {}
    left = n - len(owed)
    n_turns = max(left // ROWS_PER_TURN, 1)
    choosers = _in_need(snapshots, n_turns)
    for done, models in enumerate(choosers):
        if chosen and not left:
            break
        snapshot, share = snapshots[models], left // max(len(choosers[done:n_turns]), 1)
        if (own := _choose(models, snapshot, share, rule, probabilities, out - snapshot.taken)) is None:
            return None
        chosen[models.workspace.name], again.just_picked[models] = own[:2], own[2]
        out.update(own[0].ids)
        left -= len(own[0])
    batch, spec = next(iter(chosen.values()))
    if len(chosen) > 1:
        by_turns = zip_longest(*(each.ids for each, _ in chosen.values()))
        rows = [position for turn in by_turns for position in turn if position is not None]
        named = [f"{name}: {note}" for name, (each, _) in chosen.items() for note in each.notes]
        batch = Batch(rows, _by_rank(rows), named, batch.state)
    scores = [max(batch.scores, default=0.0)] * len(owed) + batch.scores
    notes += batch.notes
    return Batch(owed + batch.ids, scores, notes, batch.state), spec


def _owed(snapshots: Mapping[ModelCache, Snapshot], n: int, may_fit: bool) -> tuple[list[int], list[str]]:
    """The rows that come before any choice, so that going on finishes a check and mends a removed class."""
    checked = (
        position
        for models, snapshot in snapshots.items()
        for position in goal_checks.unfinished_rows(models.workspace, snapshot)
        if position not in snapshot.taken
    )
    rows = list(dict.fromkeys(checked))[:n]
    notes = [f"{len(rows):,} of these rows finish the check that is running"] if rows else []
    again: list[int] = []
    for models, snapshot in snapshots.items():
        out, room = {*rows, *again}, n - len(rows) - len(again)
        voided = [at for at in snapshot.voided if at not in out]
        again += _most_useful(models, snapshot, voided, room) if may_fit else voided[:room]
    if again:
        notes.append(f"{len(again):,} of these rows had a class that was split or removed")
    return rows + again, notes


def _most_useful(models: ModelCache, snapshot: Snapshot, positions: list[int], n: int) -> list[int]:
    """The n of these open rows that the default strategy would ask first."""
    if not 0 < n < len(positions) or not snapshot.classes or models.missing_model():
        return positions[:n]
    with models.training_set(snapshot) as training_set:
        among, pending = training_set.in_pool(positions), training_set.in_pool(snapshot.pending)
        batch = choose("auto", training_set.learner, training_set.labels, n, pending=pending, among=among)
    # Rows that are not embedded yet come last.
    return list(dict.fromkeys([*training_set.in_project(batch.ids), *positions]))[:n]


def _spec_of_owed(snapshots: Mapping[ModelCache, Snapshot]) -> BatchSpec:
    checked = (
        each.workspace for each, now in snapshots.items() if goal_checks.running_check(each.workspace, now)
    )
    workspace = next(checked, None)
    return BatchSpec("check", question=workspace.number) if workspace else BatchSpec("learn")


def _in_need(snapshots: Mapping[ModelCache, Snapshot], n_turns: int) -> list[ModelCache]:
    """The questions with rows left and no goal met, or else all with rows left, in the order to choose.

    It is the turn of the first `n_turns`. The others choose only if those run out of rows.
    """
    questions = list(snapshots)
    if len(questions) == 1:
        return questions
    n_rows = len(questions[0].workspace.contents())
    left = {models: n_rows - len(snapshot.taken) for models, snapshot in snapshots.items()}
    unfinished = [each for each in questions if left[each]] or questions
    needy = [each for each in unfinished if not _goal_is_met(each, snapshots[each])] or unfinished
    first = (n_rows - max(left[each] for each in needy)) // ROWS_PER_TURN % len(needy)
    in_turn = needy[first:] + needy[:first]
    # The one that may run out goes first, and leaves its share to the rest.
    return sorted(in_turn[:n_turns], key=left.__getitem__) + in_turn[n_turns:]


def _goal_is_met(models: ModelCache, snapshot: Snapshot) -> bool:
    goal = goals.goal_of(models.workspace, snapshot)
    return goal != Learn() and goal.is_met(goals.situation_of(models.workspace, models, snapshot))


def _choose(
    models: ModelCache, snapshot: Snapshot, n: int, rule: Strategy, probabilities: Any, out: set[int]
) -> tuple[Batch, BatchSpec, list[int]] | None:
    """One question's new rows, its goal's and then the strategy's, and the labelled rows that it picked.

    `out` are rows that go out for another reason.
    """
    workspace = models.workspace
    goal, given = goals.goal_of(workspace, snapshot), probabilities is not None
    needs_model = goal != Learn() or (not given and rule is not resolve("random"))
    known = goals.situation_of(workspace, models, snapshot).with_pending(out)
    spare = n + len(out)
    with models.training_set(
        snapshot, whole=given, spare_rows=spare, needs_model=needs_model
    ) as training_set:
        situation = goals.with_model(known, training_set)
        plan = plan_batch(goal, situation, n)
        # A strategy's state names rows by position, so it means nothing in a pool that is still filling.
        name = getattr(rule, "__qualname__", type(rule).__qualname__) if training_set.whole else None
        with workspace.store.reading() as db:
            state = name and last_state(db, name)
        avoided = set(training_set.in_pool(snapshot.inapplicable))
        if training_set.whole and needs_model:
            avoided |= _unlikely_to_apply(models, snapshot, {*plan.held, *snapshot.taken}, n)
        held = {*plan.held} - avoided
        closed = situation.labelled | situation.mask({*held, *avoided, *situation.skipped})
        added = choose(
            rule,
            training_set.learner,
            training_set.labels,
            min(plan.from_strategy, int(np.count_nonzero(~closed))),
            pending=held,
            skipped={*situation.skipped, *avoided},
            probabilities=probabilities,
            state=state,
        )
    if training_set.whole and not goals.record(workspace, situation, plan):
        return None
    rows, notes = plan.rows + added.ids, added.notes
    if plan.rows and rule is not resolve("auto"):
        notes.append(f"the {goal.kind} goal, not the strategy, chose {len(plan.rows):,} of these rows")
    if plan.is_met:
        notes.append("the goal is met, so these rows only teach the model")
    if not training_set.whole:
        notes.append(f"chose among the {situation.n_rows:,} random rows embedded so far")
    if plan.rows and not added.ids:
        spec = BatchSpec("measure", strategy=goal.kind, question=workspace.number)
    else:
        spec = BatchSpec("learn", strategy=name, state=added.state, question=workspace.number)
    scores = _by_rank(rows) if plan.rows else added.scores
    return (
        Batch(training_set.in_project(rows), scores, notes, added.state),
        spec,
        training_set.in_project(plan.again),
    )


def _unlikely_to_apply(models: ModelCache, snapshot: Snapshot, taken: set[int], n: int) -> set[int]:
    """Open rows that would teach a conditional question nothing, as long as n others are left."""
    if not snapshot.conditions or not all(each.earlier.answers for each in snapshot.conditions):
        return set()
    likely = goals.likely_to_apply(models.workspace, models, snapshot)
    unlikely = set(np.flatnonzero(~likely).tolist()) - taken
    return unlikely if len(likely) - len(taken) - len(unlikely) >= n else set()


def _by_rank(rows: list[int]) -> list[float]:
    return np.arange(len(rows), 0, -1.0).tolist()


def _why_short(snapshots: Mapping[ModelCache, Snapshot], n: int, dealt: int) -> list[str]:
    rows = len(next(iter(snapshots)).workspace.contents())
    if dealt < n and all(len(each.labelled) + len(each.inapplicable) == rows for each in snapshots.values()):
        return ["every row has a label, and no more of them are doubted enough to be asked again"]
    return _too_few(n, dealt)


def _too_few(n: int, left: int) -> list[str]:
    return [f"asked for {n:,} rows, but only {left:,} are left"] if left < n else []


def _require_not_too_large(questions: Sequence[Workspace], n: int) -> None:
    if n > MAX_BATCH and any(
        len(each.contents()) - len(each.snapshot().taken) > MAX_BATCH for each in questions
    ):
        raise InputError(f"a batch holds at most {MAX_BATCH:,} rows, not {n:,}: ask for several smaller ones")
