"""The model's held-out guesses for labelled rows, as they were when a team's batch was last chosen.

They are stored so that every reader finds the same label in a conflict, and none has to fit a model.
"""

import json

import numpy as np

from fewlabels.answers.reliability import Guesses
from fewlabels.store.database import Database, first, to_json


def guessed_after(db: Database) -> int | None:
    """The number of the last answer that the stored guesses knew of."""
    return first(db, "SELECT entry FROM guesses WHERE question = ?", db.question)


def read_guesses(db: Database) -> Guesses | None:
    query = "SELECT positions, cells, classes FROM guesses WHERE question = ?"
    if not (row := db.execute(query, (db.question,)).fetchone()):
        return None
    positions = np.frombuffer(row[0], "<i8")
    return Guesses(
        positions, np.frombuffer(row[1], "<f8").reshape(len(positions), -1), tuple(json.loads(row[2]))
    )


def save_guesses(db: Database, entry: int, guesses: Guesses) -> None:
    arrays = guesses.positions.astype("<i8").tobytes(), guesses.table.astype("<f8").tobytes()
    db.execute(
        "REPLACE INTO guesses VALUES (?, ?, ?, ?, ?)", (db.question, entry, *arrays, to_json(guesses.classes))
    )


def forget_guesses(db: Database) -> None:
    """For every question."""
    db.execute("DELETE FROM guesses")
