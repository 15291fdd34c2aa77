"""Checks: drawing one, the one that is running, and what the latest one measured.

Counting a check's rows must not load SciPy, so the goals' maths is imported only where it is needed.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from fewlabels.batch import Batch
from fewlabels.project import assignments
from fewlabels.store import goals as stored
from fewlabels.store.ledger import Snapshot
from fewlabels.store.workspace import Workspace

if TYPE_CHECKING:
    from fewlabels.evaluation import Estimate
    from fewlabels.project.model_cache import ModelCache

LOOKED_BACK = 10


@dataclass(frozen=True)
class RunningCheck:
    answered: int
    """Rows that are skipped, or answered as often as they need be."""
    size: int
    by: str
    """Who started it."""


@dataclass(frozen=True)
class CheckResult(RunningCheck):
    running: bool
    labelled: int
    """The labels of the model that it measured."""
    pool: str
    """The version of the pool that it measured."""
    positions: list[int]
    figures: dict[str, Estimate]
    """`accuracy`, or for numbers `error` and `r2`. Empty while too few rows are answered."""
    of_settled: bool
    """Whether each row's truth is what several people settled, and not a single answer."""


def draw_check(models: ModelCache, snapshot: Snapshot, n: int) -> Batch | None:
    """Up to n random rows, with a `state` that measures them later. None if another round has come first.

    In a team, the labels that people gave but have not settled are checked with the model's.
    """
    from fewlabels.evaluation.check import check_for
    from fewlabels.goals import Learn
    from fewlabels.goals.shares import check_proposal
    from fewlabels.learning.model import overwrite
    from fewlabels.project import goal

    workspace = models.workspace
    known = goal.in_team(goal.situation_of(workspace, models, snapshot, Learn()), snapshot, Learn())
    with models.training_set(snapshot, whole=True) as training_set:
        situation, labels = goal.with_model(known, training_set), training_set.labels
        if not n or not len(left := np.flatnonzero(situation.is_open)):
            return Batch([], [])
        predictions = training_set.predict()
        goal.exported(workspace, models, snapshot, training_set, predictions)
        overwrite(predictions, labels.positions, labels.task.known(labels.targets))
        check = check_for(labels.task).draw(predictions, left, min(n, len(left)), situation.stream())
        proposal = check_proposal(situation, check.positions)
    if not goal.record(workspace, situation, proposal):
        return None
    state = {
        "audit": check.to_dict(),
        "classes": list(situation.numbers),
        "labelled": len(snapshot.answers),
        "pool": training_set.pool_version,
        "rows": situation.n_rows,
        "round": len(situation.rounds),
        "team": situation.settlement is not None,
    }
    return Batch(check.positions, [0.0] * len(check.positions), state=state)


def unsettled_rows(workspace: Workspace, models: ModelCache, snapshot: Snapshot) -> list[int]:
    """Labelled rows on which the check or the goal needs a further answer, the most urgent first."""
    if len(snapshot.people) < 2:
        return []
    from fewlabels.goals import Learn, unsettled
    from fewlabels.project import goal

    rows = [at for at in unfinished_rows(workspace, snapshot) if at in snapshot.answers]
    if (its_goal := goal.goal_of(workspace, snapshot)) != Learn():
        rows += unsettled(its_goal, goal.situation_of(workspace, models, snapshot))
    return [at for at in dict.fromkeys(rows) if at not in snapshot.holders]


def running_check(workspace: Workspace, snapshot: Snapshot) -> RunningCheck | None:
    if not (check := _running(workspace, snapshot)):
        return None
    size = len(check.state["audit"]["positions"])
    return RunningCheck(size - len(_unfinished(workspace, check, snapshot)), size, check.person)


def unfinished_rows(workspace: Workspace, snapshot: Snapshot) -> list[int]:
    """The rows that the running check still needs, in its order, whether or not someone holds them."""
    check = _running(workspace, snapshot)
    return _unfinished(workspace, check, snapshot) if check else []


def latest_check(workspace: Workspace, snapshot: Snapshot) -> CheckResult | None:
    """The newest check that has an answer. `running` says whether any check is running, also a newer one."""
    from fewlabels.evaluation.check import check_for

    with workspace.store.reading() as db:
        checks = stored.latest_checks(db, LOOKED_BACK)
    if not checks:
        return None
    begun = (
        each for each in checks if not snapshot.answers.keys().isdisjoint(each.state["audit"]["positions"])
    )
    check = next(begun, checks[0])
    audit = check_for(workspace.task).from_dict(check.state["audit"])
    counted = audit.positions
    if of_settled := _needs_settling(check, snapshot):
        # The rows that settle first are the easy ones, so only those before the first gap are a fair sample.
        waiting = set(_unfinished(workspace, check, snapshot))
        counted = list(takewhile(lambda at: at not in waiting, counted))
    answers = {at: snapshot.answers[at].classes or () for at in counted if at in snapshot.answers}
    numbers = [snapshot.class_list.current(number) for number in check.state["classes"]]
    running = running_check(workspace, snapshot)
    return CheckResult(
        **vars(running or RunningCheck(len(answers), len(audit.positions), check.person)),
        running=running is not None,
        labelled=check.state["labelled"],
        pool=check.state["pool"],
        positions=audit.positions,
        figures=audit.figures(answers, numbers),
        of_settled=of_settled,
    )


def cancel_check(workspace: Workspace) -> bool:
    """Gives up the running check, if there is one. Its answers stay."""
    snapshot = workspace.snapshot()
    if not (check := _running(workspace, snapshot)):
        return False
    if "round" in check.state:
        positions = check.state["audit"]["positions"]
        counted = max((i + 1 for i, at in enumerate(positions) if at in snapshot.answers), default=0)
        with workspace.store.writing() as db:
            stored.CANCELLED.set(db, [*stored.CANCELLED.get(db), (check.state["round"], counted)])
    release_check(workspace, snapshot)
    return True


def release_check(workspace: Workspace, snapshot: Snapshot, person: str | None = None) -> None:
    """Frees the rows that are held in a check's batches: that person's, or everyone's."""
    with workspace.store.reading() as db:
        numbers = stored.check_batches(db)
    for number in numbers & {loan.batch for loan in snapshot.loans if person in (None, loan.person)}:
        assignments.release(workspace, batch=number)


def measuring(workspace: Workspace, positions: list[int]) -> list[int]:
    """Those of the rows that were drawn at random. Showing a guess with one would bias what it measures."""
    from fewlabels.project.goal import rounds_of

    drawn = {position for each in rounds_of(workspace) for position in each.drawn}
    with workspace.store.reading() as db:
        drawn.update(*(check.state["audit"]["positions"] for check in stored.latest_checks(db, 1)))
    return [position for position in positions if position in drawn]


def _running(workspace: Workspace, snapshot: Snapshot) -> stored.StoredCheck | None:
    with workspace.store.reading() as db:
        checks, cancelled = stored.latest_checks(db, 1), stored.CANCELLED.get(db)
    if not checks or not (left := _unfinished(workspace, check := checks[0], snapshot)):
        return None
    # A check of format 1 could be given up only by releasing its rows, and one from before an append is void.
    if check.state.get("rows") != len(workspace.contents()):
        return (
            check
            if any(loan.batch == check.batch and loan.position in left for loan in snapshot.loans)
            else None
        )
    return None if any(index == check.state["round"] for index, _ in cancelled) else check


def _unfinished(workspace: Workspace, check: stored.StoredCheck, snapshot: Snapshot) -> list[int]:
    positions = check.state["audit"]["positions"]
    if not _needs_settling(check, snapshot):
        return [at for at in positions if at not in snapshot.closed]
    from fewlabels.goals import Learn
    from fewlabels.project import goal

    situation = goal.in_team(goal.known_situation(workspace, snapshot, Learn()), snapshot, Learn())
    return [at for at in positions if not (situation.settled[at] or situation.is_stuck[at])]


def _needs_settling(check: stored.StoredCheck, snapshot: Snapshot) -> bool:
    """Whether a team began it, or several people have answered its rows, unless it has no `team`."""
    if "team" not in check.state or len(snapshot.people) < 2:
        return False
    rows = (snapshot.rows[at] for at in check.state["audit"]["positions"] if at in snapshot.rows)
    return check.state["team"] or len({person for row in rows for person in row.opinions}) > 1
