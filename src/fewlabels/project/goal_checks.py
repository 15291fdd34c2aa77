"""Checks: the one that is running, and what the latest one measured. Nothing here fits a model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from fewlabels.evaluation.check import check_for
from fewlabels.project import assignments
from fewlabels.store import goals as stored
from fewlabels.store.ledger import Snapshot
from fewlabels.store.workspace import Workspace

if TYPE_CHECKING:
    from fewlabels.evaluation import Estimate

LOOKED_BACK = 10


@dataclass(frozen=True)
class RunningCheck:
    answered: int
    """Rows that are answered or skipped."""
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


def running_check(workspace: Workspace, snapshot: Snapshot) -> RunningCheck | None:
    if not (check := _running(workspace, snapshot)):
        return None
    size = len(check.state["audit"]["positions"])
    return RunningCheck(size - len(_unfinished(check, snapshot)), size, check.person)


def unfinished_rows(workspace: Workspace, snapshot: Snapshot) -> list[int]:
    """The rows that the running check still needs, in its order, whether or not someone holds them."""
    check = _running(workspace, snapshot)
    return _unfinished(check, snapshot) if check else []


def latest_check(workspace: Workspace, snapshot: Snapshot) -> CheckResult | None:
    """The newest check that has an answer. `running` says whether any check is running, also a newer one."""
    with workspace.store.reading() as db:
        checks = stored.latest_checks(db, LOOKED_BACK)
    if not checks:
        return None
    begun = (
        each for each in checks if not snapshot.answers.keys().isdisjoint(each.state["audit"]["positions"])
    )
    check = next(begun, checks[0])
    audit = check_for(workspace.task).from_dict(check.state["audit"])
    answers = {at: snapshot.answers[at].classes or () for at in audit.positions if at in snapshot.answers}
    numbers = [snapshot.class_list.current(number) for number in check.state["classes"]]
    running = running_check(workspace, snapshot)
    return CheckResult(
        **vars(running or RunningCheck(len(answers), len(audit.positions), check.person)),
        running=running is not None,
        labelled=check.state["labelled"],
        pool=check.state["pool"],
        positions=audit.positions,
        figures=audit.figures(answers, numbers),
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
    if not checks or not (left := _unfinished(check := checks[0], snapshot)):
        return None
    # A check of format 1 could be given up only by releasing its rows, and one from before an append is void.
    if check.state.get("rows") != len(workspace.contents()):
        return (
            check
            if any(loan.batch == check.batch and loan.position in left for loan in snapshot.loans)
            else None
        )
    return None if any(index == check.state["round"] for index, _ in cancelled) else check


def _unfinished(check: stored.StoredCheck, snapshot: Snapshot) -> list[int]:
    positions = check.state["audit"]["positions"]
    return [at for at in positions if at not in snapshot.closed]
