"""What the log adds up to: for one row, and for the whole project."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from fewlabels.project.store import log
from fewlabels.project.store.classes import read_classes
from fewlabels.project.store.database import Database
from fewlabels.project.store.log import Entry
from fewlabels.tasks.classes import Class, ClassList


class Row:
    """One row's state, from its entries in order. An undone action counts as never having happened."""

    __slots__ = ("answer", "entries", "loans", "shared", "verdicts")

    def __init__(self, entries: list[Entry]) -> None:
        undone = {entry.undoes for entry in entries}
        self.entries = [entry for entry in entries if entry.action not in undone]
        self.loans: list[Entry] = []
        """Loans that await an answer, lapsed ones too."""
        told: list[Entry] = []
        borrowers = set()
        self.shared = any(entry.event == "share" for entry in self.entries)
        """Whether it was picked to go to two people."""
        for entry in self.entries:
            if entry.event in ("lend", "share"):
                self.loans.append(entry)
                borrowers.add(entry.person)
            elif entry.event == "release":
                self.loans = [loan for loan in self.loans if loan.batch != entry.batch]
            elif entry.event == "unskip":
                told = [verdict for verdict in told if verdict.event != "skip"]
            elif entry.event != "undo":
                told.append(entry)
                # An answer ends every loan, except the other person's where two were asked.
                one_of_two = self.shared and entry.person in borrowers
                self.loans = [loan for loan in self.loans if one_of_two and loan.person != entry.person]
        self.verdicts = {verdict.person: verdict for verdict in told}
        """Each person's latest answer or skip."""
        answers = [verdict for verdict in self.verdicts.values() if verdict.event == "answer"]
        self.answer = max(answers, key=lambda verdict: verdict.number, default=None)
        """The answer that stands."""

    @property
    def told(self) -> list[Entry]:
        """Every answer and skip that was not undone, whether or not it stands."""
        return [entry for entry in self.entries if entry.event in ("answer", "skip")]

    @property
    def opinions(self) -> dict[str, Entry]:
        """Each person's latest answer. An imported label is nobody's."""
        return {
            person: entry for person, entry in self.verdicts.items() if person and entry.event == "answer"
        }

    @property
    def disputed(self) -> bool:
        return len({entry.classes for entry in self.opinions.values()}) > 1

    def latest_loan(self, person: str | None = None) -> Entry | None:
        """Open or not; to that person, where one is named."""
        loans = (entry for entry in reversed(self.entries) if entry.event in ("lend", "share"))
        return next((loan for loan in loans if person in (None, loan.person)), None)


def read_rows(db: Database, positions: Iterable[int]) -> dict[int, Row]:
    """The state of a few rows, at a cost that does not grow with the project."""
    entries: dict[int, list[Entry]] = {position: [] for position in positions}
    for entry in log.of_rows(db, entries):
        entries[entry.position].append(entry)
    return {position: Row(own) for position, own in entries.items()}


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The project at one moment. It never changes, so slow work on it needs no lock."""

    rows: dict[int, Row]
    """By position: every row that the log mentions."""
    class_list: ClassList
    lapsed: frozenset[int]
    """Batches whose owner was idle for too long."""

    @cached_property
    def answers(self) -> dict[int, Entry]:
        return {position: row.answer for position, row in self.rows.items() if row.answer}

    @cached_property
    def skipped(self) -> set[int]:
        return {position for position, row in self.rows.items() if row.verdicts and not row.answer}

    @cached_property
    def loans(self) -> list[Entry]:
        """The loans that still hold, in the order given."""
        loans = (loan for row in self.rows.values() for loan in row.loans if loan.batch not in self.lapsed)
        return sorted(loans, key=lambda loan: loan.number)

    @cached_property
    def pending(self) -> set[int]:
        return {loan.position for loan in self.loans if not self.rows[loan.position].verdicts}

    @cached_property
    def taken(self) -> set[int]:
        return self.answers.keys() | self.skipped | self.pending

    @cached_property
    def classes(self) -> list[Class]:
        """The declared classes, and others while an answer names them, so that a mended slip leaves none."""
        named = {
            number
            for answer in {entry.classes for entry in self.answers.values()}
            for number in self.class_list.task.classes_in(answer or ())
        }
        present = (each for each in self.class_list if each.declared or each.number in named)
        return sorted(present, key=Class.place)


class Ledger:
    """Follows the log, which other processes may be adding to, and reads each entry once."""

    def __init__(self) -> None:
        self._rows: dict[int, Row] = {}
        self._read_up_to = 0

    def snapshot(self, db: Database) -> Snapshot:
        """Take it before a transaction's own writes, which might yet be rolled back."""
        news = defaultdict(list)
        entries = log.since(db, self._read_up_to)
        for entry in entries:
            news[entry.position].append(entry)
        if entries:
            old = self._rows
            self._rows = old | {
                at: Row(old[at].entries + new if at in old else new) for at, new in news.items()
            }
            self._read_up_to = entries[-1].number
        lapsed = db.execute("SELECT number FROM batches WHERE expires <= ?", (time.time(),))
        return Snapshot(self._rows, read_classes(db), frozenset(number for (number,) in lapsed))
