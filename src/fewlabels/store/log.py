"""The append-only log. An action is one call by one person, and has an entry for each row that it touches."""

import json
import time
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from fewlabels.answers import Answer
from fewlabels.store.database import Database, first

Event: TypeAlias = Literal[
    "lend", "share", "release", "answer", "skip", "unskip", "undo", "confirm", "keep", "keep_majority", "void"
]
"""docs/format.md gives their effects. `void` is never stored: it is an answer whose class was removed."""

REVIEW_ORIGIN = "review"
"""Of an answer that was given with other people's answers in view."""
IMPORT_ORIGIN = "import"


class Change(NamedTuple):
    """An entry that is yet to be written."""

    position: int
    event: Event
    batch: int | None = None
    classes: Answer | None = None
    ruling: bool = False
    export: int | None = None
    """For a correction in an export: the project's revision when that went out."""
    question: int | None = None
    """By default, the transaction's. One action may touch several."""


class Entry(NamedTuple):
    position: int
    event: Event
    batch: int | None
    classes: Answer | None
    ruling: bool
    export: int | None
    number: int
    action: int
    person: str | None
    """None for an imported label."""
    time: float
    origin: str
    path: str | None
    """Where the file that brought it lay."""
    undoes: int | None
    given_at: float | None
    """When the person answered, where that may be long before it was stored."""
    question: int

    @property
    def moment(self) -> float:
        return self.time if self.given_at is None else min(self.given_at, self.time)

    @property
    def is_blind(self) -> bool:
        return self.origin != REVIEW_ORIGIN


_ENTRIES = """
SELECT position, event, batch, classes, ruling, export, log.number, action, person, time, origin, path,
undoes, given_at, question FROM log JOIN actions ON actions.number = action WHERE {} ORDER BY log.number
"""
_LISTED = "(SELECT value FROM json_each(?))"
_NOT_UNDONE = """NOT EXISTS (
SELECT 1 FROM log AS later JOIN actions AS undo ON undo.number = later.action
WHERE later.position = log.position AND later.question = log.question AND undo.undoes = log.action
)"""


def append(
    db: Database,
    kind: str,
    person: str | None,
    changes: Sequence[Change],
    origin: str = "python",
    *,
    undoes: int | None = None,
    given_at: float | None = None,
) -> None:
    if changes:
        action = _add_action(db, kind, person, origin, undoes=undoes, given_at=given_at)
        _add_entries(db, [(action, change) for change in changes])


def append_file(db: Database, changes: Sequence[tuple[str, Change]], digest: str, path: str) -> None:
    """The answers of one file in their order, as one action for each person in it."""
    people = dict.fromkeys(person for person, _ in changes)
    actions = {person: _add_action(db, "tell", person, "file", file=digest, path=path) for person in people}
    _add_entries(db, [(actions[person], change) for person, change in changes])


def since(db: Database, number: int) -> list[Entry]:
    return _select(db, "question = ? AND log.number > ?", db.question, number)


def of_rows(db: Database, positions: Iterable[int]) -> list[Entry]:
    return _select(db, f"question = ? AND position IN {_LISTED}", db.question, json.dumps(list(positions)))


def last_told(
    db: Database, person: str, questions: Collection[int], except_origins: Collection[str] = ()
) -> list[Entry]:
    """What is left of the person's latest answers to these questions, where some are not undone."""
    numbers, left = json.dumps(list(questions)), f"question IN {_LISTED} AND {_NOT_UNDONE}"
    action = first(
        db,
        f"""SELECT number FROM actions AS told WHERE person = ? AND kind = 'tell' AND origin NOT IN {_LISTED}
        AND EXISTS (SELECT 1 FROM log WHERE action = told.number AND {left}) ORDER BY number DESC""",
        person,
        json.dumps(list(except_origins)),
        numbers,
    )
    return _select(db, f"action = ? AND {left}", action, numbers)


def corrected_in_exports(db: Database) -> set[int]:
    return {
        position
        for (position,) in db.execute(
            "SELECT position FROM log WHERE export NOT NULL AND question = ?", (db.question,)
        )
    }


def is_person(db: Database, name: str) -> bool:
    return bool(first(db, "SELECT 1 FROM actions WHERE person = ?", name))


def known_person(db: Database, name: str) -> str:
    """The name as the project first had it, whatever its letter case now."""
    if is_person(db, name):
        return name
    return next((person for person in people(db) if person.casefold() == name.casefold()), name)


def people(db: Database) -> list[str]:
    return [person for (person,) in db.execute("SELECT DISTINCT person FROM actions WHERE person NOT NULL")]


def _add_action(db: Database, kind: str, person: str | None, origin: str, **details: object) -> int:
    cells = {"kind": kind, "person": person, "time": time.time(), "origin": origin, **details}
    query = f"INSERT INTO actions ({', '.join(cells)}) VALUES ({', '.join('?' * len(cells))})"
    number = db.execute(query, list(cells.values())).lastrowid
    assert number is not None
    return number


def _add_entries(db: Database, changes: list[tuple[int, Change]]) -> None:
    texts = {classes: json.dumps(classes) for classes in {change.classes for _, change in changes} - {None}}
    db.executemany(
        "INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            (
                action,
                position,
                event,
                batch,
                texts.get(classes),
                ruling,
                export,
                db.question if question is None else question,
            )
            for action, (position, event, batch, classes, ruling, export, question) in changes
        ),
    )


def _select(db: Database, condition: str, *parameters: object) -> list[Entry]:
    rows = db.execute(_ENTRIES.format(condition), parameters).fetchall()
    answers = {text: text and tuple(json.loads(text)) for text in {row[3] for row in rows}}
    return [Entry._make((*row[:3], answers[row[3]], bool(row[4]), *row[5:])) for row in rows]
