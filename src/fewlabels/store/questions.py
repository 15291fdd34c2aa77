"""The table of a project's questions."""

import json
from typing import NamedTuple

from fewlabels.store.database import Database

ONLY_QUESTION = "label"
"""The name of the question of a project that was made without `questions`."""


class StoredQuestion(NamedTuple):
    number: int
    name: str
    only_if: dict[int, list[int]]
    """By the number of an earlier question, the classes of which its answer must name one."""


def read_questions(db: Database) -> list[StoredQuestion]:
    rows = db.execute("SELECT number, name, only_if FROM questions ORDER BY number")
    return [StoredQuestion(number, name, dict(json.loads(only_if))) for number, name, only_if in rows]


def save_question(db: Database, question: StoredQuestion) -> None:
    only_if = json.dumps(list(question.only_if.items()))
    db.execute("REPLACE INTO questions VALUES (?, ?, ?)", (question.number, question.name, only_if))
