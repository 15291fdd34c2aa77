"""Batches: who holds which rows, and until when."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from fewlabels.batch import Batch
from fewlabels.store import batches, log
from fewlabels.store.batches import BatchSpec
from fewlabels.store.database import Database
from fewlabels.store.ledger import Snapshot
from fewlabels.store.log import Change, Event
from fewlabels.store.settings import OVERLAP, OVERLAP_OWED
from fewlabels.store.workspace import Workspace


@dataclass(frozen=True)
class Assignment:
    """The positions that one person is to get."""

    new: list[int] = field(default_factory=list)
    again: list[int] = field(default_factory=list)
    """Rows that go out for a second opinion."""


@dataclass(frozen=True)
class LentBatch(Batch):
    number: int | None = None
    """Its number in the project; None for an empty batch."""


def lend(
    workspace: Workspace, spec: BatchSpec, assignments: Mapping[str, Assignment]
) -> dict[str, int] | None:
    """The number of each batch that has rows; or None, with nothing lent, if a row is no longer free."""
    assignments = {
        person: assignment for person, assignment in assignments.items() if assignment.new or assignment.again
    }
    new = [position for assignment in assignments.values() for position in assignment.new]
    ids = workspace.contents().ids_at(new).tolist()
    with workspace.store.writing(revises=spec.purpose == "check") as db:
        now = workspace.ledger.snapshot(db)
        for person, assignment in assignments.items():
            still_wanted = second_opinions(now, person) if assignment.again else []
            if not now.taken.isdisjoint(assignment.new) or not set(assignment.again).issubset(still_wanted):
                return None
        batches.remember_ids(db, new, ids)
        return {
            person: _record_batch(db, spec, person, assignment) for person, assignment in assignments.items()
        }


def second_opinions(snapshot: Snapshot, person: str) -> list[int]:
    """Rows picked for overlap that one other person has answered or holds, and nobody else."""
    wanted = []
    for position, row in snapshot.rows.items():
        if row.shared and not row.ruling and position not in snapshot.skipped:
            people = {
                *row.opinions,
                *(loan.person for loan in row.loans if loan.batch not in snapshot.lapsed),
            }
            if len(people) == 1 and person not in people and person not in row.verdicts:
                wanted.append(position)
    return wanted


def lend_again(workspace: Workspace, person: str, positions: list[int], idle_seconds: float) -> None:
    """After an undo, gives the person those of the rows that are free, as when their batch has lapsed."""
    with workspace.store.writing(revises=False) as db:
        taken = workspace.ledger.snapshot(db).taken
        if free := [position for position in positions if position not in taken]:
            _record_batch(db, BatchSpec("learn", idle_seconds), person, Assignment(again=free))
        batches.renew(db, person)


def renew_batches(workspace: Workspace, person: str) -> None:
    with workspace.store.writing(revises=False) as db:
        batches.renew(db, person)


def held_by(workspace: Workspace, person: str, lapsing_only: bool) -> list[int]:
    with workspace.store.reading() as db:
        loans = workspace.ledger.snapshot(db).loans
        lapsing = batches.lapsing(db)
    return [
        loan.position
        for loan in loans
        if loan.person == person and (loan.batch in lapsing or not lapsing_only)
    ]


def release(
    workspace: Workspace, person: str | None = None, batch: int | None = None, *, lapsing_only: bool = False
) -> list[int]:
    """One person's loans, or one batch's. `lapsing_only` leaves those that have no idle time."""
    with workspace.store.writing(revises=False) as db:
        lapsing = batches.lapsing(db)
        loans = [
            loan
            for loan in workspace.ledger.snapshot(db).loans
            if (person == loan.person or batch == loan.batch) and (loan.batch in lapsing or not lapsing_only)
        ]
        changes = [Change(loan.position, "release", loan.batch) for loan in loans]
        log.append(db, "release", loans[0].person if loans else None, changes)
    return [loan.position for loan in loans]


def _record_batch(db: Database, spec: BatchSpec, person: str, assignment: Assignment) -> int:
    number = batches.add_batch(db, spec, person)
    events = _first_loans(db, len(assignment.new))
    changes = [
        Change(position, event, number) for position, event in zip(assignment.new, events, strict=True)
    ]
    changes += [Change(position, "lend", number) for position in assignment.again]
    log.append(db, spec.purpose, person, changes)
    return number


def _first_loans(db: Database, n: int) -> list[Event]:
    """Marks evenly spaced rows for overlap. The remainder carries over, for the sake of tiny batches."""
    share, owed = OVERLAP.get(db), OVERLAP_OWED.get(db)
    marks = [math.floor(owed + share * i + 1e-9) for i in range(n + 1)]
    if share:
        OVERLAP_OWED.set(db, owed + share * n - marks[-1])
    return ["share" if marks[i + 1] > marks[i] else "lend" for i in range(n)]
