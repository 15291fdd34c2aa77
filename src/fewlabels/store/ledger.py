"""What the log adds up to: for one row, and for the whole project."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from fewlabels.answers.classes import Class, ClassList
from fewlabels.store import batches, log
from fewlabels.store.classes import read_classes
from fewlabels.store.database import REVISION, Database
from fewlabels.store.log import Entry

_VERDICTS = ("answer", "skip", "void")


class RowState:
    """One row's state, from its entries in order. An undone action counts as never having happened.

    A ruling stands, else the answer of most people, else the latest. An imported label has no vote.
    """

    __slots__ = ("answer", "entries", "loans", "ruling", "shared", "verdicts")

    def __init__(self, entries: list[Entry]) -> None:
        undone = {entry.undoes for entry in entries}
        self.entries = [entry for entry in entries if entry.action not in undone]
        self.shared = any(entry.event == "share" for entry in self.entries)
        """Whether it was picked to go to two people."""
        self.loans = self._open_loans()
        """Loans that await an answer, lapsed ones too."""
        self.verdicts: dict[str | None, Entry] = {}
        """Each person's latest answer or skip that is no ruling, oldest first."""
        self.ruling: Entry | None = None
        latest_stands = self._read_verdicts()
        self.answer = self._standing(latest_stands)
        """The answer that stands."""

    @property
    def closed(self) -> bool:
        """Whether it is answered or skipped."""
        return bool(self.verdicts or self.ruling)

    @property
    def told(self) -> list[Entry]:
        """Every answer, skip and ruling that was not undone, whether or not it stands."""
        return [entry for entry in self.entries if entry.event in _VERDICTS]

    @property
    def opinions(self) -> dict[str, Entry]:
        """Each person's latest answer. A ruling is none, since it was made with the label in view."""
        return {
            person: entry for person, entry in self.verdicts.items() if person and entry.event == "answer"
        }

    @property
    def answered_by(self) -> set[str]:
        ruler = self.ruling.person if self.ruling and self.answer else None
        return {*self.opinions, *([ruler] if ruler else [])}

    @property
    def agreed(self) -> bool:
        return len({entry.classes for entry in self.opinions.values()}) < 2

    @property
    def disputed(self) -> bool:
        """Whether people disagree, and nobody has ruled."""
        return not self.ruling and not self.agreed

    def latest_loan(self, person: str | None = None) -> Entry | None:
        """Open or not; to that person, where one is named."""
        loans = (entry for entry in reversed(self.entries) if entry.event in ("lend", "share"))
        return next((loan for loan in loans if person in (None, loan.person)), None)

    def _open_loans(self) -> list[Entry]:
        loans: list[Entry] = []
        borrowers = set()
        for entry in self.entries:
            if entry.event in ("lend", "share"):
                loans.append(entry)
                borrowers.add(entry.person)
            elif entry.event == "release":
                loans = [loan for loan in loans if loan.batch != entry.batch]
            elif loans and entry.event in _VERDICTS:
                # An answer ends every loan, except the other person's where two were asked.
                one_of_two = self.shared and entry.person in borrowers and not entry.ruling
                loans = [loan for loan in loans if one_of_two and loan.person != entry.person]
        return loans

    def _read_verdicts(self) -> bool:
        """Returns whether the last word is `keep`: the label of format 1, where the latest answer stood."""
        told: list[Entry] = []
        for entry in _as_given(self.entries):
            if entry.event == "unskip":
                told = [verdict for verdict in told if verdict.event != "skip"]
            elif entry.event == "void" and entry.ruling:
                told = []  # what it overruled does not come back
            elif entry.event in (*_VERDICTS, "keep"):
                told.append(entry)
        for entry in told:
            if entry.ruling:
                self.ruling = entry
            elif entry.event != "keep":
                self.verdicts.pop(entry.person, None)
                if entry.event == "void":
                    self.verdicts.pop(None, None)  # nor does the imported label that it corrected
                else:
                    self.verdicts[entry.person] = entry
        return bool(told) and told[-1].event == "keep"

    def _standing(self, latest_stands: bool) -> Entry | None:
        if self.ruling:
            return self.ruling if self.ruling.event == "answer" else None
        answers = list(self.opinions.values())
        if len(answers) > 2 and not latest_stands:
            votes = Counter(entry.classes for entry in answers)
            return max(reversed(answers), key=lambda entry: votes[entry.classes])
        return answers[-1] if answers else self.verdicts.get(None)


def _as_given(entries: list[Entry]) -> list[Entry]:
    """In the log's order, except that an answer that arrived late goes before what was said after it."""
    ordered: list[Entry] = []
    for entry in entries:
        if entry.event in (*_VERDICTS, "unskip", "keep"):
            at = len(ordered)
            while entry.given_at is not None and at and ordered[at - 1].moment > entry.moment:
                at -= 1
            ordered.insert(at, entry)
    return ordered


def in_todays_classes(entries: list[Entry], classes: ClassList) -> list[Entry]:
    """Answers follow a merge, and are void where they name a class that was removed."""
    if not classes.retired:
        return entries
    answers = {entry.classes for entry in entries}
    today = {answer: classes.current_answer(answer) for answer in answers if answer is not None}

    def updated(entry: Entry) -> Entry:
        if entry.classes is None or (answer := today[entry.classes]) == entry.classes:
            return entry
        if answer is None:
            return entry._replace(event="void") if entry.event == "answer" else entry
        return entry._replace(classes=answer)

    return [updated(entry) for entry in entries]


def read_rows(db: Database, positions: Iterable[int], classes: ClassList) -> dict[int, RowState]:
    """The state of a few rows, at a cost that does not grow with the project."""
    entries: dict[int, list[Entry]] = {position: [] for position in positions}
    for entry in in_todays_classes(log.of_rows(db, entries), classes):
        entries[entry.position].append(entry)
    return {position: RowState(own) for position, own in entries.items()}


@dataclass(frozen=True, eq=False)
class Condition:
    """A question is asked only of rows whose answer to an earlier one names one of these classes."""

    earlier: Snapshot
    classes: frozenset[int]

    def refuses(self, answer: Entry | None) -> bool:
        return answer is not None and self.classes.isdisjoint(answer.classes or ())

    def refused_rows(self) -> set[int]:
        refused = {position for position, answer in self.earlier.answers.items() if self.refuses(answer)}
        return refused | self.earlier.inapplicable

    def waives(self, loan: Entry) -> bool:
        """Whether the borrower's own earlier answer rules the question out, whichever label stands."""
        row = self.earlier.rows.get(loan.position)
        verdict = row.verdicts.get(loan.person) if row else None
        return self.refuses(verdict) or any(each.waives(loan) for each in self.earlier.conditions)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One question at one moment. It never changes, so slow work on it needs no lock."""

    rows: dict[int, RowState]
    """By position: every row that the log mentions, but for the `inapplicable` ones."""
    class_list: ClassList
    lapsed: frozenset[int]
    """Batches whose owner was idle for too long."""
    revision: int
    conditions: tuple[Condition, ...] = ()
    inapplicable: frozenset[int] = frozenset()
    """Rows whose label for an earlier question rules this one out. Their answers to it do not count."""

    @cached_property
    def answers(self) -> dict[int, Entry]:
        return {position: row.answer for position, row in self.rows.items() if row.answer}

    @cached_property
    def skipped(self) -> set[int]:
        skipped = {position for position, row in self.rows.items() if row.closed}
        return skipped.union(*(each.earlier.skipped for each in self.conditions)) - self.answers.keys()

    @cached_property
    def confirmed(self) -> set[int]:
        """Rows whose label a person has looked at again and found right."""
        return {
            position
            for position, answer in self.answers.items()
            for entry in self.rows[position].entries
            if entry.event == "confirm" and entry.classes == answer.classes
        }

    @cached_property
    def loans(self) -> list[Entry]:
        """The loans that still hold, in the order given."""
        loans = (loan for row in self.rows.values() for loan in row.loans if loan.batch not in self.lapsed)
        loans = (loan for loan in loans if not any(each.waives(loan) for each in self.conditions))
        return sorted(loans, key=lambda loan: loan.number)

    @cached_property
    def pending(self) -> set[int]:
        return {loan.position for loan in self.loans if not self.rows[loan.position].closed}

    @cached_property
    def closed(self) -> set[int]:
        """Rows that need no first answer."""
        return self.answers.keys() | self.skipped | self.inapplicable

    @cached_property
    def taken(self) -> set[int]:
        return self.closed | self.pending

    @cached_property
    def voided(self) -> list[int]:
        """Open rows whose answer named a class that has been removed."""
        rows = self.rows.items() if self.class_list.retired else ()
        return [
            at for at, row in rows if at not in self.taken and any(each.event == "void" for each in row.told)
        ]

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
    """Follows one question's log, which other processes may be adding to, and reads each entry once."""

    def __init__(self, question: int, only_if: Sequence[tuple[Ledger, Sequence[int]]] = ()) -> None:
        self._question, self._only_if = question, only_if
        self._rows: dict[int, RowState] = {}
        self._read_up_to = 0
        self._retired: frozenset[int] = frozenset()

    def snapshot(self, db: Database) -> Snapshot:
        """Take it before a transaction's own writes, which might yet be rolled back."""
        db = db.about(self._question)
        classes = read_classes(db)
        if classes.retired != self._retired:
            self._rows, self._read_up_to, self._retired = {}, 0, classes.retired
        news = defaultdict(list)
        entries = in_todays_classes(log.since(db, self._read_up_to), classes)
        for entry in entries:
            news[entry.position].append(entry)
        if entries:
            old = self._rows
            self._rows = old | {
                at: RowState(old[at].entries + new if at in old else new) for at, new in news.items()
            }
            self._read_up_to = entries[-1].number
        conditions = tuple(_condition(ledger.snapshot(db), numbers) for ledger, numbers in self._only_if)
        inapplicable = frozenset().union(*(each.refused_rows() for each in conditions))
        rows = self._rows
        if inapplicable:
            rows = {position: row for position, row in rows.items() if position not in inapplicable}
        return Snapshot(rows, classes, batches.lapsed(db), REVISION.get(db), conditions, inapplicable)


def _condition(earlier: Snapshot, numbers: Sequence[int]) -> Condition:
    today = (earlier.class_list.current(number) for number in numbers)
    return Condition(earlier, frozenset(number for number in today if number is not None))
