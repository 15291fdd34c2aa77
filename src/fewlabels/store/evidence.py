"""The words that people marked as deciding. Each mark belongs to one answer."""

from fewlabels.store.database import Database, Setting
from fewlabels.store.ledger import Snapshot
from fewlabels.store.log import Entry

EVIDENCE = Setting[list[tuple[int, int, str]]]("evidence", [], per_question=True)
"""Each mark's position, the action of its answer, and its words, oldest first."""


def add_evidence(db: Database, answer: Entry, words: str) -> None:
    mark = answer.position, answer.action, words
    EVIDENCE.set(db, [*(each for each in EVIDENCE.get(db) if tuple(each) != mark), mark])


def standing_evidence(db: Database, snapshot: Snapshot) -> dict[int, str]:
    """By position, the latest mark whose answer agrees with the row's label, and was not undone."""
    return {
        position: words
        for position, action, words in EVIDENCE.get(db)
        if (label := snapshot.answers.get(position))
        and (action, label.classes) in [(each.action, each.classes) for each in snapshot.rows[position].told]
    }
