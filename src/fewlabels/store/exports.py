"""What is remembered of the files that went out, and of those that came back."""

from pathlib import Path
from typing import Any, NamedTuple

from fewlabels.store.database import Database, Setting, first

FORMAT_1_EXPORT = -1
"""Stands in the log for the revision of an export that went out before there were any."""

LAST_FORMAT_1_ENTRY = Setting[int]("last_format_1_entry", 0)
ALIASES = Setting[dict[str, str]]("label_studio_people", {})
"""The person behind each of Label Studio's users and annotations."""


class RecordedExport(NamedTuple):
    """An export of 0.1.0 or 0.2.0, whose labels those releases kept."""

    digest: str
    revision: int | None
    """None for one of 0.1.0, whose record holds only its guesses."""
    own_rows: bool
    """False for new rows, whose ids may equal those of quite other rows in the project."""
    rows: int

    @property
    def blob(self) -> str:
        return f"exports/{self.digest}"


class Guesses(NamedTuple):
    """What the model expected of a batch's rows when it went out."""

    positions: list[int]
    classes: list[int]
    means: list[list[float]]
    """For each row, the probability of each class, or the one number guessed."""


def save_guesses(db: Database, batch: int, guesses: Guesses) -> None:
    short = [[float(f"{mean:.5g}") for mean in row] for row in guesses.means]
    _guesses_of(batch).set(db, [guesses.positions, guesses.classes, short])


def read_guesses(db: Database, batch: int) -> Guesses | None:
    return Guesses(*stored) if (stored := _guesses_of(batch).get(db)) else None


def _guesses_of(batch: int) -> Setting[list[Any]]:
    return Setting(f"guesses_of_batch_{batch}", [], per_question=True)


def recorded_exports(db: Database) -> list[RecordedExport]:
    """Oldest first."""
    query = """SELECT digest, revision, own_rows, recorded_rows FROM exports
    WHERE recorded_rows OR revision IS NULL ORDER BY number"""
    return [RecordedExport._make(row) for row in db.execute(query)]


def note_exported(db: Database, path: Path, digest: str) -> None:
    db.execute("DELETE FROM exports WHERE path = ? AND NOT recorded_rows", (path_text(path),))
    db.execute(
        """INSERT OR IGNORE INTO exports (digest, path, revision, own_rows, recorded_rows)
        VALUES (?, ?, 0, 0, 0)""",
        (digest, path_text(path)),
    )


def was_exported(db: Database, digest: str) -> bool:
    return bool(first(db, "SELECT 1 FROM exports WHERE digest = ?", digest))


def note_added(db: Database, path: Path, digest: str, aliases: dict[str, str]) -> None:
    if aliases:
        ALIASES.set(db, ALIASES.get(db) | aliases)
    db.execute("DELETE FROM added_files WHERE path = ? AND digest = ?", (path_text(path), digest))
    db.execute("INSERT INTO added_files VALUES (NULL, ?, ?)", (path_text(path), digest))


def is_as_last_added(db: Database, path: Path, digest: str) -> bool:
    """Whether the file was added as it is now, and not since then with other contents.

    A file that was never added from where it lies is known by its name, since its folder may have moved.
    """
    added = db.execute("SELECT path, digest FROM added_files ORDER BY number").fetchall()
    versions = [seen for where, seen in added if where == path_text(path)]
    versions = versions or [seen for where, seen in added if where and Path(where).name == path.name]
    return versions[-1] == digest if versions else (None, digest) in added


def path_text(path: Path) -> str:
    """A file's name need not be valid Unicode, and SQLite's text must be."""
    return str(path.resolve()).encode(errors="replace").decode()
