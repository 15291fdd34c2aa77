"""Batches: who holds which rows, and until when."""

import json
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from fewlabels.batch import Batch
from fewlabels.project.store import log
from fewlabels.project.store.database import Database, first, set_settings, setting, to_json
from fewlabels.project.store.ledger import Snapshot
from fewlabels.project.store.log import Change, Event
from fewlabels.project.store.workspace import Workspace


@dataclass(frozen=True)
class BatchSpec:
    purpose: Literal["learn", "check"]
    idle_seconds: float | None = None
    """None for a batch that never lapses."""
    strategy: str | None = None
    state: Any = None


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
    with workspace.store.writing() as db:
        now = workspace.ledger.snapshot(db)
        for person, assignment in assignments.items():
            still_wanted = second_opinions(now, person) if assignment.again else []
            if not now.taken.isdisjoint(assignment.new) or not set(assignment.again).issubset(still_wanted):
                return None
        db.executemany("INSERT OR IGNORE INTO lent_ids VALUES (?, ?)", zip(new, map(str, ids), strict=True))
        return {
            person: _record_batch(db, spec, person, assignment) for person, assignment in assignments.items()
        }


def second_opinions(snapshot: Snapshot, person: str) -> list[int]:
    """Rows picked for overlap that one other person has answered or holds, and nobody else."""
    wanted = []
    for position, row in snapshot.rows.items():
        if row.shared and position not in snapshot.skipped:
            people = {
                *row.opinions,
                *(loan.person for loan in row.loans if loan.batch not in snapshot.lapsed),
            }
            if len(people) == 1 and person not in people and person not in row.verdicts:
                wanted.append(position)
    return wanted


def last_state(db: Database, strategy: str) -> Any:
    query = "SELECT state FROM batches WHERE strategy = ? ORDER BY number DESC LIMIT 1"
    return json.loads(first(db, query, strategy) or "null")


def renew(db: Database, person: str) -> None:
    """A batch that has lapsed stays so: its rows may be someone else's by now."""
    db.execute(
        "UPDATE batches SET expires = :now + idle_seconds WHERE expires > :now AND person = :person",
        {"now": time.time(), "person": person},
    )


def held_by(workspace: Workspace, person: str, lapsing_only: bool) -> list[int]:
    with workspace.store.reading() as db:
        loans = workspace.ledger.snapshot(db).loans
        lapsing = {number for (number,) in db.execute("SELECT number FROM batches WHERE expires > 0")}
    return [
        loan.position
        for loan in loans
        if loan.person == person and (loan.batch in lapsing or not lapsing_only)
    ]


def release(workspace: Workspace, person: str | None = None, batch: int | None = None) -> list[int]:
    """One person's loans, or one batch's."""
    with workspace.store.writing() as db:
        loans = [
            loan
            for loan in workspace.ledger.snapshot(db).loans
            if person == loan.person or batch == loan.batch
        ]
        changes = [Change(loan.position, "release", loan.batch) for loan in loans]
        log.append(db, "release", loans[0].person if loans else None, changes)
    return [loan.position for loan in loans]


def _record_batch(db: Database, spec: BatchSpec, person: str, assignment: Assignment) -> int:
    expires = None if spec.idle_seconds is None else time.time() + spec.idle_seconds
    number = db.execute(
        "INSERT INTO batches VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        (spec.purpose, person, spec.strategy, to_json(spec.state), spec.idle_seconds, expires),
    ).lastrowid
    assert number is not None
    events = _first_loans(db, len(assignment.new))
    changes = [
        Change(position, event, number) for position, event in zip(assignment.new, events, strict=True)
    ]
    changes += [Change(position, "lend", number) for position in assignment.again]
    log.append(db, spec.purpose, person, changes)
    return number


def _first_loans(db: Database, n: int) -> list[Event]:
    """Marks evenly spaced rows for overlap. The remainder carries over, for the sake of tiny batches."""
    share, owed = setting(db, "overlap"), setting(db, "overlap_owed") or 0.0
    marks = [math.floor(owed + share * i + 1e-9) for i in range(n + 1)]
    if share:
        set_settings(db, overlap_owed=owed + share * n - marks[-1])
    return ["share" if marks[i + 1] > marks[i] else "lend" for i in range(n)]
