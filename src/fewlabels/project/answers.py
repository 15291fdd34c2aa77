"""Storing answers, skips and rulings, undoing them, and listing them; and editing the classes.

Nothing here fits a model or reads the pool.
"""

import math
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from typing import Any

import pandas as pd

from fewlabels.answers import Answer
from fewlabels.answers.classes import ClassList
from fewlabels.answers.spelling import is_blank
from fewlabels.errors import InputError, InputWarning
from fewlabels.project.assignments import lend_again
from fewlabels.store import accuracies, batches, log
from fewlabels.store.classes import read_classes, save_classes
from fewlabels.store.database import Database
from fewlabels.store.ledger import RowState, in_todays_classes, read_rows
from fewlabels.store.log import Change, Entry
from fewlabels.store.workspace import Workspace

PAGE_ORIGINS = ("page", "grid")
COMMAND_ORIGIN = "command"
"""Its labels are typed, like a file's cells: `a|b` is two classes, and `true` may be True."""


def tell(
    workspace: Workspace,
    answers: Mapping[Any, Any] | pd.Series,
    person: str,
    new_classes: bool | None,
    origin: str,
    *,
    given_at: float | None = None,
    ruling: bool = False,
) -> int:
    """Stores all or none, and returns how many were new. A person, a row and `given_at` name one answer."""
    if not hasattr(answers, "items"):
        raise InputError("answers are a mapping or Series from id to label, such as {17: 'bug'}")
    given_at = _seconds(given_at)
    given = [(id_, label) for id_, label in answers.items() if not is_blank(label)]
    positions = workspace.positions_of(id_ for id_, _ in given)
    with workspace.store.writing() as db:
        classes = read_classes(db)
        parsed: dict[str, Answer | None] = {}
        rows = read_rows(db, positions, classes)
        entries = [] if given_at is None else log.of_rows(db, positions)
        stored = {entry.position for entry in entries if (entry.person, entry.given_at) == (person, given_at)}
        changes, overruled = [], []
        for position, (id_, label) in dict(zip(positions, given, strict=True)).items():
            if position in stored:
                continue
            try:
                if (key := repr(label)) not in parsed:
                    parsed[key] = classes.parse(label, typed=origin == COMMAND_ORIGIN, accept_new=new_classes)
            except InputError as error:
                raise InputError(f"nothing was stored: row {id_!r}: {error}") from error
            row = rows[position]
            change = verdict(position, parsed[key], row.latest_loan(person) or row.latest_loan(), ruling)
            if row.ruling and not ruling and row.ruling.classes != change.classes:
                overruled.append(id_)
            # A named answer is stored even if it repeats the last: it can be undone, and it beats older ones.
            if given_at is not None or not _repeats(change, row, person):
                changes.append(change)
        save_classes(db, classes)
        log.append(db, "tell", person, changes, origin, given_at=given_at)
        batches.renew(db, person)
    if overruled and origin not in PAGE_ORIGINS:  # a server's warnings reach no labeller
        more = f", and so do {len(overruled) - 1:,} more" if overruled[1:] else ""
        message = f"row {overruled[0]!r} keeps its label{more}, since a ruling stands over any answer"
        warnings.warn(f"{message}: use settle to change a ruling", InputWarning, stacklevel=3)
    return len(changes)


def confirm(workspace: Workspace, ids: Iterable[Any], person: str) -> int:
    """Marks the labels that stand as right, so that they are not doubted again."""
    ids = list(ids)
    positions = workspace.positions_of(ids)
    with workspace.store.writing() as db:
        now = workspace.ledger.snapshot(db)
        for id_, position in zip(ids, positions, strict=True):
            if position not in now.answers:
                raise InputError(f"row {id_!r} has no label to confirm: answer it")
        fresh = sorted(set(positions) - now.confirmed)
        log.append(
            db, "confirm", person, [Change(at, "confirm", None, now.answers[at].classes) for at in fresh]
        )
    return len(fresh)


def unskip(workspace: Workspace, ids: Iterable[Any] | None, person: str) -> int:
    positions = workspace.snapshot().skipped if ids is None else workspace.positions_of(ids)
    with workspace.store.writing() as db:
        changes = [
            Change(position, "unskip")
            for position, row in read_rows(db, positions, read_classes(db)).items()
            if any(entry and entry.event == "skip" for entry in (*row.verdicts.values(), row.ruling))
        ]
        log.append(db, "unskip", person, changes)
    return len(changes)


def undo(
    workspace: Workspace,
    person: str,
    id_: Any = None,
    *,
    given_at: float | None = None,
    idle_seconds: float | None = None,
) -> list[int]:
    """Takes back the person's last call, or their last word on one row, or the one given at that time.

    With `idle_seconds`, a row that is then free is lent to the person again.
    """
    if id_ is None and given_at is not None:
        raise InputError("given_at names an answer only together with its row: give row too")
    if id_ is None:
        entries = undo_last(workspace, person)
    else:
        one_row = workspace.positions_of([id_])
        with workspace.store.writing() as db:
            (row,) = read_rows(db, one_row, read_classes(db)).values()
            own = [entry for entry in row.told if entry.person == person and entry.origin != "file"]
            entries = [entry for entry in own if given_at in (None, entry.given_at)][-1:]
            _log_undo(db, person, entries)
    positions = list(dict.fromkeys(entry.position for entry in entries))
    if positions and idle_seconds is not None:
        lend_again(workspace, person, positions, idle_seconds)
    return positions


def undo_last(workspace: Workspace, person: str, except_origins: Collection[str] = ()) -> list[Entry]:
    """Takes back the person's latest call that came from none of those origins, and returns its entries."""
    with workspace.store.writing() as db:
        entries = log.last_told(db, person, except_origins)
        _log_undo(db, person, entries)
    return entries


@contextmanager
def editing_classes(workspace: Workspace) -> Iterator[ClassList]:
    """The classes to change, in one transaction. Those in use are first fixed in their present order."""
    with workspace.store.writing() as db:
        present = workspace.ledger.snapshot(db).classes
        classes = read_classes(db)
        for each in present:
            if not each.declared:
                classes.add(each.name)
        yield classes
        save_classes(db, classes)


def verdict(position: int, answer: Answer | None, loan: Entry | None, ruling: bool) -> Change:
    return Change(
        position, "skip" if answer is None else "answer", loan.batch if loan else None, answer, ruling
    )


def _log_undo(db: Database, person: str, entries: list[Entry]) -> None:
    if entries:
        positions = dict.fromkeys(entry.position for entry in entries)
        log.append(db, "undo", person, [Change(at, "undo") for at in positions], undoes=entries[0].action)


def _repeats(change: Change, row: RowState, person: str) -> bool:
    """A request sent twice is stored once. Saying it again after someone else has spoken is news."""
    own = row.ruling if change.ruling else row.verdicts.get(person)
    if own is None or (own.person, own.classes) != (person, change.classes):
        return False
    return change.ruling or own.classes is None or own is list(row.opinions.values())[-1]


def _seconds(given_at: Any) -> float | None:
    if given_at is not None and not (isinstance(given_at, Real) and math.isfinite(given_at)):
        raise InputError(f"given_at is a time in seconds, as from time.time(), not {given_at!r}")
    return None if given_at is None else float(given_at)


def standing(workspace: Workspace, ids: Iterable[Any] | None = None) -> pd.DataFrame:
    """`label`, `by` and `ruling` by id, for those of the rows that have a label."""
    if ids is None:
        snapshot = workspace.snapshot()
        classes, entries = snapshot.class_list, [snapshot.answers[at] for at in sorted(snapshot.answers)]
        index = workspace.contents().ids_at([entry.position for entry in entries])
    else:
        positions = workspace.positions_of(ids)
        with workspace.store.reading() as db:
            classes = read_classes(db)
            entries = [row.answer for row in read_rows(db, positions, classes).values() if row.answer]
        index = pd.Index(workspace.ids_at([entry.position for entry in entries]))
    columns = {
        "label": pd.Series([classes.label(entry.classes) for entry in entries], dtype=object),
        "by": pd.Series([entry.person for entry in entries], dtype=object),
        "ruling": pd.Series([entry.ruling for entry in entries], dtype=bool),
    }
    return pd.DataFrame(columns).set_axis(index)


def history(workspace: Workspace) -> pd.DataFrame:
    with workspace.store.reading() as db:
        now = workspace.ledger.snapshot(db)
        entries = in_todays_classes(log.since(db, 0), now.class_list)
        chosen_by = batches.choosers(db)
    stands = {entry.number for entry in now.answers.values()}
    undone = {(entry.undoes, entry.position) for entry in entries}
    told = [entry for entry in entries if entry.event in ("answer", "void", "skip", "unskip")]
    return pd.DataFrame(
        {
            "id": workspace.contents().ids_at([entry.position for entry in told]),
            "event": ["answer" if entry.event == "void" else entry.event for entry in told],
            "label": pd.Series([now.class_list.label(entry.classes) for entry in told], dtype=object),
            "by": pd.Series([entry.person for entry in told], dtype=object),
            "time": pd.to_datetime([round(entry.moment * 1000) for entry in told], unit="ms", utc=True),
            "origin": [entry.origin for entry in told],
            "batch": pd.array([entry.batch for entry in told], dtype="Int64"),
            "chosen_by": pd.Series([chosen_by.get(entry.batch or 0) for entry in told], dtype=object),
            "undone": pd.array([(entry.action, entry.position) in undone for entry in told], dtype=bool),
            "stands": pd.array([entry.number in stands for entry in told], dtype=bool),
            "ruling": pd.array([entry.ruling for entry in told], dtype=bool),
        }
    )


def accuracy_history(workspace: Workspace) -> pd.DataFrame:
    with workspace.store.reading() as db:
        points = accuracies.read(db)
    return pd.DataFrame(points, columns=["labelled", "kind", "estimate", "low", "high"])
