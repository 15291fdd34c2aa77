"""What the log adds up to: for one row, and for the whole project."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, KeysView, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fewlabels.answers import Answer
from fewlabels.answers.classes import Class, ClassList
from fewlabels.answers.reliability import DOUBTED, Guesses, Reliability, Votes
from fewlabels.store import batches, log
from fewlabels.store.classes import read_classes
from fewlabels.store.database import REVISION, Database
from fewlabels.store.guesses import guessed_after, read_guesses
from fewlabels.store.log import IMPORT_ORIGIN, Entry
from fewlabels.store.settings import SET_ASIDE

SUREST, SUREST_IN_CONFLICT = 0.999, 0.99
_VERDICTS = ("answer", "skip", "void")
_KEEPS = ("keep", "keep_majority")
_LOANS = ("lend", "share", "release")


class RowState:
    """One row's state, from its entries in order. An undone action counts as never having happened."""

    __slots__ = ("answer", "entries", "is_contested", "loans", "opinions", "ruling", "shared", "verdicts")

    def __init__(self, entries: list[Entry], set_aside: Collection[str] = ()) -> None:
        undone = {entry.undoes for entry in entries}
        self.entries = [entry for entry in entries if entry.action not in undone]
        self.shared = any(entry.event == "share" for entry in self.entries)
        """Whether it was picked to go to two people."""
        self.loans = self._open_loans()
        """Loans that await an answer, lapsed ones too."""
        self.verdicts: dict[str | None, Entry] = {}
        """Each person's latest answer or skip that is no ruling, oldest first."""
        self.ruling: Entry | None = None
        kept = self._read_verdicts(set_aside)
        self.opinions = {by: entry for by, entry in self.verdicts.items() if by and entry.event == "answer"}
        """Each person's latest answer. A ruling is none, since it was made with the label in view."""
        self.answer = self._given(kept)
        """The ruling, or an answer if it has one. For the label that stands, see `Snapshot.answers`."""
        self.is_contested = not kept and len(self.verdicts) > 1 and self.disputed
        """Whether the label depends on how reliable its people are."""

    @property
    def closed(self) -> bool:
        """Whether it is answered or skipped."""
        return bool(self.verdicts or self.ruling)

    @property
    def told(self) -> list[Entry]:
        """Every answer, skip and ruling that was not undone, whether or not it stands."""
        return [entry for entry in self.entries if entry.event in _VERDICTS]

    @property
    def answered_by(self) -> set[str]:
        ruler = self.ruling.person if self.ruling and self.answer else None
        return {*self.opinions, *([ruler] if ruler else [])}

    @property
    def agreed(self) -> bool:
        return len(self.verdicts) < 2 or len({entry.classes for entry in self.opinions.values()}) < 2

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
        further: set[int] = set()  # the loans that ask for a second opinion
        involved, answered = set(), False
        for entry in self.entries:
            if entry.event in ("lend", "share"):
                loans.append(entry)
                if answered or self.shared:
                    further.add(entry.number)
            elif entry.event == "release":
                loans = [loan for loan in loans if loan.batch != entry.batch]
            elif entry.event in _VERDICTS:
                # Only a ruling ends another's second opinion, or a newcomer who answers in their place.
                stands_in = entry.batch if entry.person not in involved else None
                loans = [
                    loan
                    for loan in loans
                    if loan.number in further
                    and not (entry.ruling or loan.person == entry.person or loan.batch == stands_in)
                ]
                answered = True
            involved.add(entry.person)
        return loans

    def _read_verdicts(self, set_aside: Collection[str]) -> set[str]:
        """Returns the marks by which an upgrade keeps the label that stood, where no verdict has followed."""
        told: list[Entry] = []
        for entry in _as_given([entry for entry in self.entries if entry.person not in set_aside]):
            if entry.event == "unskip":
                told = [verdict for verdict in told if verdict.event != "skip"]
            elif entry.event == "void" and entry.ruling:
                told = []  # what it overruled does not come back
            else:
                told.append(entry)
        kept: set[str] = set()
        for entry in told:
            if entry.event in _KEEPS:
                kept.add(entry.event)
                continue
            kept.clear()
            if entry.ruling:
                self.ruling = entry
            else:
                self.verdicts.pop(entry.person, None)
                if entry.event == "void":
                    self.verdicts.pop(None, None)  # nor does the imported label that it corrected
                else:
                    self.verdicts[entry.person] = entry
        return kept

    def _given(self, kept: set[str]) -> Entry | None:
        """An imported label counts only where no person has answered."""
        if self.ruling:
            return self.ruling if self.ruling.event == "answer" else None
        answers = list(self.opinions.values())
        if answers and kept == {"keep_majority"}:
            votes = Counter(entry.classes for entry in answers)
            return max(reversed(answers), key=lambda entry: votes[entry.classes])
        return answers[-1] if answers else self.verdicts.get(None)


def _as_given(entries: list[Entry]) -> list[Entry]:
    """In the log's order, except that an answer that arrived late goes before what was said after it."""
    ordered: list[Entry] = []
    for entry in entries:
        if entry.event in (*_VERDICTS, "unskip", *_KEEPS):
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
    """What was said of a few rows, by people set aside too, at a cost that does not grow with the project."""
    entries: dict[int, list[Entry]] = {position: [] for position in positions}
    for entry in in_todays_classes(log.of_rows(db, entries), classes):
        entries[entry.position].append(entry)
    return {position: RowState(own) for position, own in entries.items()}


@dataclass(frozen=True, eq=False)
class Consensus:
    """The labels that people's answers add up to. It weighs them only when asked, and fits no learner."""

    rows: dict[int, RowState]
    class_list: ClassList
    guesses: Guesses | None
    set_aside: frozenset[str] = frozenset()

    @cached_property
    def labelled(self) -> dict[int, Entry]:
        return {position: row.answer for position, row in self.rows.items() if row.answer}

    @cached_property
    def answers(self) -> dict[int, Entry]:
        """A ruling stands, or else the most probable of people's answers. A tie goes to the latest."""
        contested = {at: self._likeliest(at) for at in self.labelled if self.rows[at].is_contested}
        return self.labelled | contested

    @cached_property
    def chances(self) -> dict[int, float]:
        """That each of those labels is right."""
        return {at: self.chance(entry) for at, entry in self.answers.items()}

    def chance(self, label: Entry) -> float:
        """People can err together, which no weighing of their answers shows. So only a ruling is certain."""
        at = label.position
        most = 1.0 if at in self.votes.rulings else SUREST_IN_CONFLICT if self.rows[at].disputed else SUREST
        return min(self.reliability.chance(at, label.classes or ()), most)

    @cached_property
    def votes(self) -> Votes:
        """A label that nobody disputes counts as ruled once someone other than its author confirms it."""
        answers, rulings = {}, {}
        for at, label in self.labelled.items():
            row = self.rows[at]
            if said := _independent(row.verdicts):
                answers[at] = said
            if label.ruling or (
                len(row.entries) > 1 and row.agreed and self.confirmers(label) - {label.person}
            ):
                rulings[at] = label.classes or ()
        return Votes(answers, rulings, [each.number for each in self.class_list])

    @cached_property
    def reliability(self) -> Reliability:
        return self.class_list.task.reliability(self.votes, self.guesses)

    def confirmers(self, label: Entry) -> set[str | None]:
        return {
            entry.person
            for entry in self.rows[label.position].entries
            if entry.event == "confirm"
            and entry.classes == label.classes
            and entry.person not in self.set_aside
        }

    def _likeliest(self, position: int) -> Entry:
        """A mean of numbers is nobody's answer, and is put down to the nearest one's person.

        An objection in Review casts doubt on the blind answers, and never replaces them by itself.
        """
        opinions = list(self.rows[position].opinions.values())
        opinions = [entry for entry in opinions if entry.is_blind] or opinions
        best = self.reliability.best(position, [entry.classes or () for entry in opinions])
        if same := [entry for entry in opinions if entry.classes == best]:
            return same[-1]
        return min(opinions, key=lambda entry: math.dist(entry.classes or (), best))._replace(classes=best)


def _independent(verdicts: dict[str | None, Entry]) -> dict[str | None, Answer]:
    """Agreeing with an answer that is in view is no second opinion."""
    said = {by: entry.classes for by, entry in verdicts.items() if entry.classes is not None}
    if len(said) < 2:
        return said
    blind = {answer for by, answer in said.items() if verdicts[by].is_blind}
    return {by: answer for by, answer in said.items() if verdicts[by].is_blind or answer not in blind}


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

    def waives(self, position: int, person: str | None) -> bool:
        """Whether the person's own earlier answer rules the question out, whichever label stands."""
        row = self.earlier.rows.get(position)
        verdict = row.verdicts.get(person) if row else None
        return self.refuses(verdict) or any(each.waives(position, person) for each in self.earlier.conditions)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One question at one moment. It never changes, so slow work on it needs no lock."""

    rows: dict[int, RowState]
    """By position: every row that the log mentions, but for the `inapplicable` ones."""
    class_list: ClassList
    lent: frozenset[int]
    """The rows that have a loan, lapsed or not."""
    lapsed: frozenset[int]
    """Batches whose owner was idle for too long."""
    revision: int
    consensus: Consensus
    last_told: int
    """The number of the log's last entry that could change a label."""
    conditions: tuple[Condition, ...] = ()
    inapplicable: frozenset[int] = frozenset()
    """Rows whose label for an earlier question rules this one out. Their answers to it do not count."""

    @property
    def answers(self) -> dict[int, Entry]:
        """The label that stands, for each row that has one."""
        return self.consensus.answers

    @property
    def labelled(self) -> KeysView[int]:
        """The keys of `answers`, which take no weighing of conflicts."""
        return self.consensus.labelled.keys()

    @property
    def reliability(self) -> Reliability:
        return self.consensus.reliability

    @cached_property
    def people(self) -> list[str]:
        """Those whose answers count here."""
        return [person for person in self.consensus.votes.people if person is not None]

    @cached_property
    def present(self) -> set[str]:
        """Those of `people` who can be asked: not those whose answers all came with the data."""
        opinions = (each for row in self.rows.values() for each in row.opinions.items())
        return {person for person, entry in opinions if entry.origin != IMPORT_ORIGIN}

    @property
    def is_solo(self) -> bool:
        """Whether one person has given every answer, so that only the model could doubt any."""
        voices = {person for at in self.labelled for person in self.rows[at].verdicts}
        return len(voices) < 2 and None not in voices

    @property
    def is_judged(self) -> bool:
        """Whether other people or the model's guesses say anything of how likely the labels are."""
        return self.consensus.guesses is not None or len(self.people) > 1

    @cached_property
    def doubted(self) -> dict[int, float]:
        """The labels that are worth another answer, with their chances of being right, the least first."""
        chances = [(chance, at) for at, chance in self.consensus.chances.items() if chance < 1 - DOUBTED]
        return {at: chance for chance, at in sorted(chances)}

    def with_guesses(self, guesses: Guesses) -> Snapshot:
        return replace(self, consensus=replace(self.consensus, guesses=guesses))

    @cached_property
    def skipped(self) -> set[int]:
        skipped = {position for position, row in self.rows.items() if row.closed}
        return skipped.union(*(each.earlier.skipped for each in self.conditions)) - self.labelled

    @cached_property
    def confirmed(self) -> set[int]:
        """Rows whose label a person has looked at again and found right."""
        return {position for position, label in self.answers.items() if self.consensus.confirmers(label)}

    @cached_property
    def loans(self) -> list[Entry]:
        """The loans that still hold, in the order given."""
        rows = (self.rows[at] for at in self.lent - self.inapplicable)
        loans = [loan for row in rows for loan in row.loans if loan.batch not in self.lapsed]
        for condition in self.conditions:
            loans = [loan for loan in loans if not condition.waives(loan.position, loan.person)]
        return sorted(loans, key=lambda loan: loan.number)

    @cached_property
    def holders(self) -> dict[int, list[str | None]]:
        """Who holds each row that is out, for a first answer or a further one."""
        holders = defaultdict(list)
        for loan in self.loans:
            holders[loan.position].append(loan.person)
        return dict(holders)

    @cached_property
    def pending(self) -> set[int]:
        return {loan.position for loan in self.loans if not self.rows[loan.position].closed}

    @cached_property
    def closed(self) -> set[int]:
        """Rows that need no first answer."""
        return self.labelled | self.skipped | self.inapplicable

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
        all_declared = all(each.declared for each in self.class_list)
        named = {
            number
            for answer in {entry.classes for entry in (() if all_declared else self.answers.values())}
            for number in self.class_list.task.classes_in(answer or ())
        }
        present = (each for each in self.class_list if each.declared or each.number in named)
        return sorted(present, key=Class.place)


class Ledger:
    """Follows one question's log, which other processes may be adding to, and reads each entry once."""

    def __init__(self, question: int, only_if: Sequence[tuple[Ledger, Sequence[int]]] = ()) -> None:
        self._question, self._only_if = question, only_if
        self._rows: dict[int, RowState] = {}
        self._lent: frozenset[int] = frozenset()
        self._read_up_to = self._last_told = 0
        self._retired: frozenset[int] = frozenset()
        self._set_aside: frozenset[str] = frozenset()
        self._consensus: tuple[object, Consensus] | None = None

    def snapshot(self, db: Database) -> Snapshot:
        """Take it before a transaction's own writes, which might yet be rolled back."""
        db = db.about(self._question)
        classes, set_aside = read_classes(db), frozenset(SET_ASIDE.get(db))
        if (classes.retired, set_aside) != (self._retired, self._set_aside):
            self._rows, self._read_up_to, self._consensus = {}, 0, None
            self._retired, self._set_aside = classes.retired, set_aside
        news = defaultdict(list)
        entries = in_todays_classes(log.since(db, self._read_up_to), classes)
        for entry in entries:
            news[entry.position].append(entry)
            if entry.event not in _LOANS:
                self._last_told = entry.number
        if entries:
            old = self._rows
            self._rows = old | {
                at: RowState(old[at].entries + new if at in old else new, set_aside)
                for at, new in news.items()
            }
            self._lent = self._lent.difference(news).union(at for at in news if self._rows[at].loans)
            self._read_up_to = entries[-1].number
        conditions = tuple(_condition(ledger.snapshot(db), numbers) for ledger, numbers in self._only_if)
        inapplicable = frozenset().union(*(each.refused_rows() for each in conditions))
        rows = self._rows
        if inapplicable:
            rows = {position: row for position, row in rows.items() if position not in inapplicable}
        state = self._last_told, guessed_after(db), len(classes), inapplicable
        if self._consensus is None or self._consensus[0] != state:
            guesses = read_guesses(db)
            if guesses and not classes.retired.isdisjoint(guesses.classes):
                guesses = None
            self._consensus = state, Consensus(rows, classes, guesses, set_aside)
        now = batches.lapsed(db), REVISION.get(db), self._consensus[1], self._last_told
        return Snapshot(rows, classes, self._lent, *now, conditions, inapplicable)


def _condition(earlier: Snapshot, numbers: Sequence[int]) -> Condition:
    return Condition(earlier, frozenset().union(*map(earlier.class_list.successors, numbers)))
