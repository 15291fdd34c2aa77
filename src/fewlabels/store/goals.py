"""The goal, the rounds that goals and checks have drawn, the frozen guesses, and the latest check."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from fewlabels.store.database import Database, Setting, first, to_json

GOAL = Setting[str | None]("goal", None, per_question=True)
CANCELLED = Setting[list[tuple[int, int]]]("cancelled_checks", [], per_question=True)
"""Pairs of a round's index and how many of its first draws still count."""
SINGLE_ANSWER_ROUNDS = Setting[int]("single_answer_rounds", 0, per_question=True)
"""How many of the first rounds were drawn for a test that took any one answer as the truth."""


@dataclass(frozen=True)
class StoredCheck:
    batch: int
    person: str
    state: dict[str, Any]


def rounds_from(db: Database, index: int) -> list[dict[str, Any]]:
    rows = db.execute(
        "SELECT record FROM rounds WHERE question = ? AND number >= ? ORDER BY number", (db.question, index)
    )
    return [json.loads(record) for (record,) in rows]


def count_rounds(db: Database) -> int:
    return first(db, "SELECT coalesce(max(number) + 1, 0) FROM rounds WHERE question = ?", db.question)


def add_round(db: Database, index: int, record: dict[str, Any]) -> None:
    db.execute("INSERT INTO rounds VALUES (?, ?, ?)", (index, to_json(record), db.question))


def blob_name(question: int, kind: Literal["guesses", "forecasts"], index: int) -> str:
    """The blob of the guesses that a round froze, or of the forecasts that it stored."""
    return f"goal/{question}/{kind}-{index}" if question else f"goal/{kind}-{index}"


def latest_checks(db: Database, n: int) -> list[StoredCheck]:
    """Newest first. A batch that only hands a check's rows out again has no state."""
    query = "SELECT number, person, state FROM batches WHERE purpose = 'check' AND state != 'null'"
    rows = db.execute(f"{query} AND question = ? ORDER BY number DESC LIMIT ?", (db.question, n))
    return [StoredCheck(number, person, json.loads(state)) for number, person, state in rows]


def check_batches(db: Database) -> set[int]:
    rows = db.execute("SELECT number FROM batches WHERE purpose = 'check' AND question = ?", (db.question,))
    return {number for (number,) in rows}
