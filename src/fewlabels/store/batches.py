"""The tables of batches, and of the ids that went out in them."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from fewlabels.store.database import Database, first, to_json


@dataclass(frozen=True)
class BatchSpec:
    purpose: Literal["learn", "check", "measure"]
    idle_seconds: float | None = None
    """None for a batch that never lapses."""
    strategy: str | None = None
    state: Any = None
    question: int = 0
    """The question whose strategy or check `state` belongs to."""


def add_batch(db: Database, spec: BatchSpec, person: str) -> int:
    expires = None if spec.idle_seconds is None else time.time() + spec.idle_seconds
    number = db.execute(
        "INSERT INTO batches VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        (spec.purpose, person, spec.strategy, to_json(spec.state), spec.idle_seconds, expires, spec.question),
    ).lastrowid
    assert number is not None
    return number


def renew(db: Database, person: str) -> None:
    """Restarts the idle time. A batch that has lapsed stays so: its rows may be someone else's by now."""
    db.execute(
        "UPDATE batches SET expires = :now + idle_seconds WHERE expires > :now AND person = :person",
        {"now": time.time(), "person": person},
    )


def lapsed(db: Database) -> frozenset[int]:
    rows = db.execute("SELECT number FROM batches WHERE expires <= ?", (time.time(),))
    return frozenset(number for (number,) in rows)


def lapsing(db: Database) -> set[int]:
    """The batches that were lent with an idle time."""
    return {number for (number,) in db.execute("SELECT number FROM batches WHERE expires > 0")}


def choosers(db: Database) -> dict[int, str | None]:
    """What chose each batch's rows: a strategy's name, or the purpose of a random sample."""
    return dict(db.execute("SELECT number, coalesce(strategy, nullif(purpose, 'learn')) FROM batches"))


def last_state(db: Database, strategy: str) -> Any:
    query = "SELECT state FROM batches WHERE strategy = ? AND question = ? ORDER BY number DESC LIMIT 1"
    return json.loads(first(db, query, strategy, db.question) or "null")


def remember_ids(db: Database, positions: Iterable[int], ids: Iterable[Any]) -> None:
    db.executemany("INSERT OR IGNORE INTO lent_ids VALUES (?, ?)", zip(positions, map(str, ids), strict=True))


def lent_position(db: Database, id_: Any) -> int | None:
    return first(db, "SELECT position FROM lent_ids WHERE id = ?", str(id_))
