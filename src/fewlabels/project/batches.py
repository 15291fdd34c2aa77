"""Choosing batches and lending them. The store is free for others while the choice is computed."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewlabels.batch import Batch
from fewlabels.errors import InputError, require_whole_number
from fewlabels.goals import Learn, next_rows
from fewlabels.goals.goal import Proposal
from fewlabels.goals.shares import check_round
from fewlabels.pool import Bools
from fewlabels.project import goal as goals
from fewlabels.project import goal_checks
from fewlabels.project.assignments import Assignment, LentBatch, lend, second_opinions
from fewlabels.project.model_cache import ModelCache
from fewlabels.store.batches import BatchSpec, last_state
from fewlabels.store.ledger import Snapshot
from fewlabels.store.settings import OVERLAP
from fewlabels.store.workspace import Workspace
from fewlabels.strategies import Strategy, choose, resolve
from fewlabels.strategies.choose import MAX_BATCH

# Callers take turns, or each would compute the same batch and all but one would start again. Turns only save
# work: `lend` is what keeps a row from going out twice, so one that has waited this long goes ahead.
TURN_SECONDS = 30


@dataclass(frozen=True)
class _Plan:
    spec: BatchSpec
    batch: Batch
    """Everyone's new rows, by position."""
    assignments: dict[str, Assignment]


def ask(
    workspace: Workspace,
    models: ModelCache,
    sizes: Mapping[str, int],
    strategy: str | Strategy,
    probabilities: Any,
    idle_seconds: float | None,
) -> dict[str, LentBatch]:
    """One choice for everyone, dealt in turns so that each person gets some of the best rows.

    Rows of a running check that nobody holds come first, so that the check is finished by just going on.
    """
    for n in sizes.values():
        require_whole_number("batch size", n)
    _require_not_too_large(workspace, sum(sizes.values()))
    rule = resolve(strategy)

    def plan(snapshot: Snapshot) -> _Plan | None:
        assignments = _second_opinions(snapshot, sizes, workspace.store.get(OVERLAP))
        room = {person: n - len(assignments[person].again) for person, n in sizes.items()}
        n = sum(room.values())
        owed = [at for at in goal_checks.unfinished_rows(workspace, snapshot) if at not in snapshot.taken][:n]
        chosen = _choose(workspace, models, snapshot, n - len(owed), rule, probabilities, owed)
        if chosen is None:
            return None
        batch, spec = chosen
        if owed:
            notes = [f"{len(owed):,} of these rows finish the check that is running", *batch.notes]
            scores = [max(batch.scores, default=0.0)] * len(owed) + batch.scores
            batch, spec = (
                Batch(owed + batch.ids, scores, notes, batch.state),
                spec if batch.ids else BatchSpec("check"),
            )
        turns = (person for turn in range(len(batch)) for person in room if turn < room[person])
        for position, person in zip(batch.ids, turns, strict=False):
            assignments[person].new.append(position)
        return _Plan(replace(spec, idle_seconds=idle_seconds), batch, assignments)

    models.features().ready()  # any wait for embedding comes before taking a turn
    return _carry_out(workspace, plan)


def check(
    workspace: Workspace, models: ModelCache, person: str, n: int, idle_seconds: float | None
) -> dict[str, LentBatch]:
    """A new check of n rows. While one is running, up to n of its rows that nobody else holds."""
    require_whole_number("batch size", n)
    _require_not_too_large(workspace, n)

    def handing_out(rows: list[int], notes: list[str], state: Any = None) -> _Plan:
        batch = Batch(rows, [0.0] * len(rows), notes)
        return _Plan(BatchSpec("check", idle_seconds, state=state), batch, {person: Assignment(rows)})

    def plan(snapshot: Snapshot) -> _Plan | None:
        if running := goal_checks.running_check(workspace, snapshot):
            rows = [at for at in goal_checks.unfinished_rows(workspace, snapshot) if at not in snapshot.taken]
            note = f"a check by {running.by} is running ({running.answered:,} of {running.size:,} answered)"
            return handing_out(rows[:n], [f"{note}: finish or cancel it before starting another"])
        with models.training_set(snapshot, whole=True) as training_set:
            situation = goals.with_model(goals.situation_of(workspace, models, snapshot), training_set)
            predictions, left = training_set.predict(), np.flatnonzero(situation.is_open)
            notes = _too_few(n, len(left))
            if not n or not len(left):
                return handing_out([], notes)
            audit = workspace.task.audit().draw(predictions, left, min(n, len(left)), situation.stream())
            made = check_round(situation, audit.positions)
        state = {
            "audit": audit.to_dict(),
            "classes": list(situation.numbers),
            "labelled": len(snapshot.answers),
            "pool": training_set.pool_version,
            "rows": situation.n_rows,
            "round": len(situation.rounds),
        }
        is_stored = goals.record(workspace, situation, Proposal(made.drawn, made))
        return handing_out(audit.positions, notes, state) if is_stored else None

    models.features().whole()
    if n and goal_checks.running_check(workspace, snapshot := workspace.snapshot()):
        goal_checks.release_check(workspace, snapshot, person)  # so that a lost file can be written again
    return _carry_out(workspace, plan)


def _carry_out(workspace: Workspace, make_plan: Callable[[Snapshot], _Plan | None]) -> dict[str, LentBatch]:
    """Plans again whenever someone took one of the rows, or drew a round, in the meantime."""
    with workspace.blobs.lock("asking", TURN_SECONDS):
        plan, numbers = None, None
        while plan is None or numbers is None:
            plan = make_plan(workspace.snapshot())
            numbers = None if plan is None else lend(workspace, plan.spec, plan.assignments)
    contents = workspace.contents()
    scores = dict(zip(plan.batch.ids, plan.batch.scores, strict=True))
    lowest = min(plan.batch.scores, default=0.0)
    batches = {}
    for person, assignment in plan.assignments.items():
        overlap = f"{len(assignment.again):,} of these rows also went to someone else, to measure agreement"
        batches[person] = LentBatch(
            contents.ids_at(assignment.new + assignment.again).tolist(),
            [scores.get(position, lowest) for position in assignment.new + assignment.again],
            plan.batch.notes + ([overlap] if assignment.again else []),
            plan.batch.state,
            numbers.get(person),
        )
    return batches


def _second_opinions(snapshot: Snapshot, sizes: Mapping[str, int], overlap: float) -> dict[str, Assignment]:
    """At most twice the usual share, so that a newcomer does not get nothing but other people's rows."""
    assignments: dict[str, Assignment] = {}
    dealt: set[int] = set()
    for person, n in sizes.items():
        waiting = [at for at in second_opinions(snapshot, person) if at not in dealt] if overlap else []
        assignments[person] = Assignment(again=waiting[: min(n, math.ceil(2 * overlap * n))])
        dealt.update(assignments[person].again)
    return assignments


def _choose(
    workspace: Workspace,
    models: ModelCache,
    snapshot: Snapshot,
    n: int,
    rule: Strategy,
    probabilities: Any,
    owed: list[int],
) -> tuple[Batch, BatchSpec] | None:
    """A batch of positions in the project, beside those `owed`. None if another round has come first."""
    if owed and not n:
        return Batch([], []), BatchSpec("check")
    goal, given = goals.goal_of(workspace, snapshot), probabilities is not None
    needs_model = goal != Learn() or (not given and rule is not resolve("random"))
    known = goals.situation_of(workspace, models, snapshot).with_pending(owed)
    spare = n + len(owed)
    with models.training_set(
        snapshot, whole=given, spare_rows=spare, needs_model=needs_model
    ) as training_set:
        situation = goals.with_model(known, training_set)
        # A strategy's state names rows by position, so it means nothing in a pool that is still filling.
        name = getattr(rule, "__qualname__", type(rule).__qualname__) if training_set.whole else None
        with workspace.store.reading() as db:
            state = name and last_state(db, name)
        taught: list[Batch] = []

        def teach(size: int, available: Bools) -> list[int]:
            held = np.flatnonzero(~(available | situation.answered | situation.is_skipped)).tolist()
            closed: dict[str, Any] = {"pending": held, "skipped": situation.skipped}
            learner, labels = training_set.learner, training_set.labels
            taught.append(
                choose(rule, learner, labels, size, probabilities=probabilities, state=state, **closed)
            )
            return taught[-1].ids

        proposal = next_rows(goal, situation, n, teach)
    if training_set.whole and not goals.record(workspace, situation, proposal):
        return None
    rows = proposal.rows
    batch = taught[0] if taught else Batch([], [], _too_few(n, len(rows)))
    if batch.ids != rows:
        batch = replace(batch, scores=np.arange(len(rows), 0, -1.0).tolist())
        if rule is not resolve("auto"):
            batch.notes.append(
                f"the {goal.kind} goal, not the strategy, chose {len(rows) - len(batch):,} of these rows"
            )
    if proposal.is_met:
        batch.notes.append("the goal is met, so these rows only teach the model")
    if not training_set.whole:
        batch.notes.append(f"chose among the {situation.n_rows:,} random rows embedded so far")
    spec = (
        BatchSpec("learn", strategy=name, state=batch.state)
        if taught
        else BatchSpec("measure", strategy=goal.kind)
    )
    return replace(batch, ids=training_set.in_project(rows)), spec


def _too_few(n: int, left: int) -> list[str]:
    return [f"asked for {n:,} rows, but only {left:,} are left"] if left < n else []


def _require_not_too_large(workspace: Workspace, n: int) -> None:
    if n > MAX_BATCH and len(workspace.contents()) - len(workspace.snapshot().taken) > MAX_BATCH:
        raise InputError(f"a batch holds at most {MAX_BATCH:,} rows, not {n:,}: ask for several smaller ones")
