"""The history of the figures that `status` gave."""

from fewlabels.store.database import Database


def read(db: Database) -> list[tuple[int, str, float, float, float]]:
    return db.execute("SELECT * FROM accuracies ORDER BY labelled, kind DESC").fetchall()


def forget_beyond(db: Database, labelled: int) -> None:
    """Drops the figures of more labels than there now are, as after an undo."""
    db.execute("DELETE FROM accuracies WHERE labelled > ?", (labelled,))


def record(db: Database, labelled: int, kind: str, estimate: float, low: float, high: float) -> None:
    db.execute("REPLACE INTO accuracies VALUES (?, ?, ?, ?, ?)", (labelled, kind, estimate, low, high))
