"""The history of the figures that `status` gave."""

from fewlabels.store.database import Database


def read(db: Database) -> list[tuple[int, str, float, float, float]]:
    query = "SELECT labelled, kind, estimate, low, high FROM accuracies WHERE question = ?"
    return db.execute(f"{query} ORDER BY labelled, kind DESC", (db.question,)).fetchall()


def forget_beyond(db: Database, labelled: int) -> None:
    """Drops the figures of more labels than there now are, as after an undo."""
    db.execute("DELETE FROM accuracies WHERE question = ? AND labelled > ?", (db.question, labelled))


def forget_all(db: Database) -> None:
    """For every question."""
    db.execute("DELETE FROM accuracies")


def record(db: Database, labelled: int, kind: str, estimate: float, low: float, high: float) -> None:
    db.execute(
        "REPLACE INTO accuracies VALUES (?, ?, ?, ?, ?, ?)",
        (labelled, kind, estimate, low, high, db.question),
    )
