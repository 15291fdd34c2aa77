"""Batches: who holds which rows, and until when."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fewlabels.batch import Batch
from fewlabels.store import batches, log
from fewlabels.store.batches import BatchSpec
from fewlabels.store.database import Database
from fewlabels.store.ledger import Snapshot
from fewlabels.store.log import Change, Entry, Event
from fewlabels.store.settings import OVERLAP, OVERLAP_OWED
from fewlabels.store.workspace import Workspace


@dataclass(frozen=True)
class Assignment:
    """The positions that one person is to get."""

    new: list[int] = field(default_factory=list)
    """Two people may get the same one."""
    again: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """Rows that go out for a second opinion, each with the numbers of the questions that want one."""


@dataclass(frozen=True)
class LentBatch(Batch):
    number: int | None = None
    """Its number in the project; None for an empty batch."""


def lend(
    questions: Sequence[Workspace], spec: BatchSpec, assignments: Mapping[str, Assignment]
) -> dict[str, int] | None:
    """Lends each row for all of these questions that it still needs.

    Returns the number of each batch that has rows; or None, with nothing lent, if a row is no longer free.
    """
    assignments = {
        person: assignment for person, assignment in assignments.items() if assignment.new or assignment.again
    }
    new = Counter(position for assignment in assignments.values() for position in assignment.new)
    ids = questions[0].contents().ids_at(list(new)).tolist()
    with questions[0].store.writing(revises=spec.purpose == "check") as db:
        now = {each.number: each.ledger.snapshot(db) for each in questions}
        again = {
            person: [Change(at, "lend", question=number) for at in each.again for number in each.again[at]]
            for person, each in assignments.items()
        }
        if any(all(at in each.taken for each in now.values()) for at in new) or not all(
            may_answer_again(now[number], at, person)
            for person, each in assignments.items()
            for at, numbers in each.again.items()
            for number in numbers
        ):
            return None
        batches.remember_ids(db, new, ids)
        lent = {}
        for person, each in assignments.items():
            loans = _asked(now, each.new, _first_loans(db, [new[at] > 1 for at in each.new]))
            lent[person] = _record_batch(db, spec, person, loans + again[person])
        return lent


def _asked(now: Mapping[int, Snapshot], positions: Sequence[int], events: Sequence[Event]) -> list[Change]:
    return [
        Change(position, event, question=question)
        for position, event in zip(positions, events, strict=True)
        for question, snapshot in now.items()
        if position not in snapshot.taken
    ]


def may_answer_again(snapshot: Snapshot, position: int, person: str) -> bool:
    """Whether the person's answer would be a further, independent one."""
    row = snapshot.rows.get(position)
    if row is None or row.ruling or position in snapshot.skipped:
        return False
    has_seen = person in row.verdicts or person in snapshot.holders.get(position, ())
    return not has_seen and not any(each.waives(position, person) for each in snapshot.conditions)


def lend_again(
    questions: Sequence[Workspace], person: str, positions: list[int], idle_seconds: float
) -> None:
    """After an undo, gives the person those of the rows that are free, as when their batch has lapsed."""
    with questions[0].store.writing(revises=False) as db:
        now = {each.number: each.ledger.snapshot(db) for each in questions}
        if loans := _asked(now, positions, ["lend"] * len(positions)):
            _record_batch(db, BatchSpec("learn", idle_seconds), person, loans)
        batches.renew(db, person)


def extend_loans(question: Workspace) -> None:
    """Asks a new question of the unanswered rows that people hold on the page, which then read them once."""
    others = [each for each in question.questions() if each is not question]
    with question.store.writing(revises=False) as db:
        lapsing, taken = batches.lapsing(db), question.ledger.snapshot(db).taken
        loans = {
            loan.position: loan
            for snapshot in (each.ledger.snapshot(db) for each in others)
            for loan in snapshot.loans
            if loan.batch in lapsing and loan.position not in taken and loan.position not in snapshot.answers
        }
        for person in dict.fromkeys(loan.person for loan in loans.values()):
            own = [loan for loan in loans.values() if loan.person == person]
            changes = [Change(loan.position, "lend", loan.batch, question=question.number) for loan in own]
            log.append(db, "learn", person, changes)


def renew_batches(workspace: Workspace, person: str) -> None:
    with workspace.store.writing(revises=False) as db:
        batches.renew(db, person)


def loans_of(questions: Sequence[Workspace], person: str, lapsing_only: bool = False) -> list[Entry]:
    """In the order given. A row has one loan for each question that it still asks of this person."""
    with questions[0].store.reading() as db:
        loans = [loan for each in questions for loan in each.ledger.snapshot(db).loans]
        lapsing = batches.lapsing(db)
    own = (loan for loan in loans if loan.person == person and (loan.batch in lapsing or not lapsing_only))
    return sorted(own, key=lambda loan: loan.number)


def release(
    workspace: Workspace, person: str | None = None, batch: int | None = None, *, lapsing_only: bool = False
) -> list[int]:
    """One person's loans or one batch's, for every question. `lapsing_only` leaves any with no idle time."""
    questions = workspace.questions()
    with workspace.store.writing(revises=False) as db:
        lapsing = batches.lapsing(db)
        loans = [
            loan
            for question in questions
            for loan in question.ledger.snapshot(db).loans
            if (person == loan.person or batch == loan.batch) and (loan.batch in lapsing or not lapsing_only)
        ]
        changes = [Change(loan.position, "release", loan.batch, question=loan.question) for loan in loans]
        log.append(db, "release", loans[0].person if loans else None, changes)
    return list(dict.fromkeys(loan.position for loan in loans))


def _record_batch(db: Database, spec: BatchSpec, person: str, loans: list[Change]) -> int:
    number = batches.add_batch(db, spec, person)
    log.append(db, spec.purpose, person, [loan._replace(batch=number) for loan in loans])
    return number


def _first_loans(db: Database, paired: list[bool]) -> list[Event]:
    """Marks evenly spaced rows for overlap. The remainder carries over, for the sake of tiny batches."""
    share, owed, n = OVERLAP.get(db), OVERLAP_OWED.get(db), len(paired)
    marks = [math.floor(owed + share * i + 1e-9) for i in range(n + 1)]
    if share:
        OVERLAP_OWED.set(db, owed + share * n - marks[-1])
    return ["share" if paired[i] or marks[i + 1] > marks[i] else "lend" for i in range(n)]
