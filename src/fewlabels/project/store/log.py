"""The append-only log. An action is one call by one person, and has an entry for each row that it touches."""

import json
import time
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from fewlabels.project.store.database import Database, first
from fewlabels.tasks import Answer

Event: TypeAlias = Literal["lend", "share", "release", "answer", "skip", "unskip", "undo"]
"""`share` lends a row that is to get a second opinion."""


class Change(NamedTuple):
    """An entry that is yet to be written."""

    position: int
    event: Event
    batch: int | None = None
    classes: Answer | None = None


class Entry(NamedTuple):
    position: int
    event: Event
    batch: int | None
    classes: Answer | None
    number: int
    action: int
    person: str | None
    """None for an imported label."""
    time: float
    origin: str
    file: str | None
    """The digest of the file that brought it."""
    undoes: int | None


_ENTRIES = """
SELECT position, event, batch, classes, log.number, action, person, time, origin, file, undoes
FROM log JOIN actions ON actions.number = action WHERE {} ORDER BY log.number
"""
_NOT_UNDONE = """NOT EXISTS (
SELECT 1 FROM log AS later JOIN actions AS undo ON undo.number = later.action
WHERE later.position = log.position AND undo.undoes = log.action
)"""


def append(
    db: Database,
    kind: str,
    person: str | None,
    changes: list[Change],
    origin: str = "python",
    *,
    file: str | None = None,
    undoes: int | None = None,
) -> None:
    if not changes:
        return
    action = db.execute(
        "INSERT INTO actions VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        (kind, person, time.time(), origin, file, undoes),
    ).lastrowid
    texts = {classes: json.dumps(classes) for classes in {change.classes for change in changes} - {None}}
    db.executemany(
        "INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?)",
        ((action, position, event, batch, texts.get(classes)) for position, event, batch, classes in changes),
    )


def since(db: Database, number: int) -> list[Entry]:
    return _select(db, "log.number > ?", number)


def of_rows(db: Database, positions: Iterable[int]) -> list[Entry]:
    return _select(db, "position IN (SELECT value FROM json_each(?))", json.dumps(list(positions)))


def last_told(db: Database, person: str) -> list[Entry]:
    """What is left of the person's latest answers or skips, where some are not undone."""
    action = first(
        db,
        f"""SELECT number FROM actions AS told WHERE person = ? AND kind = 'tell'
        AND EXISTS (SELECT 1 FROM log WHERE action = told.number AND {_NOT_UNDONE}) ORDER BY number DESC""",
        person,
    )
    return _select(db, f"action = ? AND {_NOT_UNDONE}", action)


def _select(db: Database, condition: str, parameter: object) -> list[Entry]:
    rows = db.execute(_ENTRIES.format(condition), (parameter,)).fetchall()
    answers = {text: text and tuple(json.loads(text)) for text in {row[3] for row in rows}}
    return [Entry._make((*row[:3], answers[row[3]], *row[4:])) for row in rows]
