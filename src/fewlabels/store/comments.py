"""The table of people's comments on rows."""

import json
import time
from collections.abc import Iterable
from typing import NamedTuple

from fewlabels.errors import InputError
from fewlabels.store.database import Database

MAX_LENGTH = 10_000


class Comment(NamedTuple):
    position: int
    person: str
    time: float
    text: str


def add_comment(db: Database, position: int, person: str, text: str, given_at: float | None = None) -> bool:
    """False for a blank one, and for one that this person has made on this row before."""
    if len(text := text.strip()) > MAX_LENGTH:
        raise InputError(f"a comment has at most {MAX_LENGTH:,} characters: shorten {text[:40]!r}…")
    cells = (position, person, min(given_at or time.time(), time.time()), text)
    return bool(
        text and db.execute("INSERT OR IGNORE INTO comments VALUES (NULL, ?, ?, ?, ?)", cells).rowcount
    )


def read_comments(db: Database, positions: Iterable[int] | None = None) -> list[Comment]:
    """Oldest first: those on these rows, or all."""
    query = """SELECT position, person, time, text FROM comments
    WHERE :rows IS NULL OR position IN (SELECT value FROM json_each(:rows)) ORDER BY time, number"""
    rows = None if positions is None else json.dumps(list(positions))
    return [Comment._make(row) for row in db.execute(query, {"rows": rows})]
