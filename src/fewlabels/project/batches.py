"""Choosing batches and lending them. The store is free for others while the choice is computed."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewlabels.batch import Batch
from fewlabels.errors import require_whole_number
from fewlabels.project.assignments import Assignment, BatchSpec, LentBatch, last_state, lend, second_opinions
from fewlabels.project.model_cache import ModelCache
from fewlabels.project.store.ledger import Snapshot
from fewlabels.project.store.workspace import Workspace
from fewlabels.strategies import Strategy, choose, resolve

# Askers take turns, or each would compute the same batch and all but one would start again. Turns only save
# work: `lend` is what keeps a row from going out twice, so an asker that has waited this long goes ahead.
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
    """One choice for everyone, dealt in turns so that each person gets some of the best rows."""
    for n in sizes.values():
        require_whole_number("batch size", n)
    rule = resolve(strategy)

    def plan(snapshot: Snapshot) -> _Plan:
        assignments = _second_opinions(snapshot, sizes, workspace.store.get("overlap"))
        room = {person: n - len(assignments[person].again) for person, n in sizes.items()}
        batch, name = _choose(workspace, models, snapshot, sum(room.values()), rule, probabilities)
        turns = (person for turn in range(len(batch)) for person in room if turn < room[person])
        for position, person in zip(batch.ids, turns, strict=False):
            assignments[person].new.append(position)
        return _Plan(BatchSpec("learn", idle_seconds, name, batch.state), batch, assignments)

    models.features().ready()  # any wait for embedding comes before taking a turn
    return _carry_out(workspace, plan)


def check(
    workspace: Workspace, models: ModelCache, person: str, n: int, idle_seconds: float | None
) -> dict[str, LentBatch]:
    from fewlabels.evaluation.audit import draw_audit

    require_whole_number("batch size", n)

    def plan(snapshot: Snapshot) -> _Plan:
        with models.training_set(snapshot, whole=True) as training_set:
            predictions = training_set.predict()
        left = np.delete(np.arange(len(training_set.learner.pool)), list(snapshot.taken))
        notes = [f"asked for {n:,} rows, but only {len(left):,} are left"] if len(left) < n else []
        if not n or not len(left):
            return _Plan(BatchSpec("check"), Batch([], [], notes), {person: Assignment()})
        rng = np.random.default_rng([workspace.seed, len(snapshot.rows), n])
        audit = draw_audit(predictions, left, min(n, len(left)), rng)
        state = {
            "audit": audit.to_dict(),
            "classes": [each.number for each in training_set.classes],
            "labelled": len(snapshot.answers),
            "pool": training_set.pool_version,
        }
        batch = Batch(audit.positions, [0.0] * len(audit.positions), notes)
        return _Plan(
            BatchSpec("check", idle_seconds, state=state), batch, {person: Assignment(audit.positions)}
        )

    models.features().whole()
    return _carry_out(workspace, plan)


def _carry_out(workspace: Workspace, make_plan: Callable[[Snapshot], _Plan]) -> dict[str, LentBatch]:
    """Plans again whenever someone took one of the rows in the meantime."""
    with workspace.blobs.lock("asking", TURN_SECONDS):
        numbers = None
        while numbers is None:
            plan = make_plan(workspace.snapshot())
            numbers = lend(workspace, plan.spec, plan.assignments)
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
    workspace: Workspace, models: ModelCache, snapshot: Snapshot, n: int, rule: Strategy, probabilities: Any
) -> tuple[Batch, str | None]:
    """A batch of positions in the project, and the name under which its state is kept."""
    given = probabilities is not None
    needs_model = not given and rule is not resolve("random")
    with models.training_set(snapshot, whole=given, spare_rows=n, needs_model=needs_model) as training_set:
        # A strategy's state names rows by position, so it means nothing in a pool that is still filling.
        name = getattr(rule, "__qualname__", type(rule).__qualname__) if training_set.whole else None
        with workspace.store.reading() as db:
            state = name and last_state(db, name)
        batch = choose(
            rule,
            training_set.learner,
            training_set.labels,
            n,
            pending=training_set.in_pool(snapshot.pending),
            skipped=training_set.in_pool(snapshot.skipped),
            probabilities=probabilities,
            state=state,
        )
        if not training_set.whole:
            batch.notes.append(
                f"chose among the {len(training_set.learner.pool):,} random rows embedded so far"
            )
        return replace(batch, ids=training_set.in_project(batch.ids)), name
