"""The tables of files that went out as exports, and of those that came back."""

from pathlib import Path
from typing import NamedTuple

from fewlabels.store.database import Database, Setting, first

RECORDED_EXPORTS = 3
FORMAT_1_EXPORT = -1
"""Stands in the log for the revision of an export that went out before there were any."""

LAST_FORMAT_1_ENTRY = Setting[int]("last_format_1_entry", 0)
ALIASES = Setting[dict[str, str]]("label_studio_people", {})
"""The person behind each of Label Studio's users and annotations."""


class Export(NamedTuple):
    digest: str
    revision: int | None
    """None for one of format 1, whose record holds only its guesses."""
    own_rows: bool
    """False for new rows, whose ids may equal those of quite other rows in the project."""
    recorded_rows: int

    @property
    def blob(self) -> str:
        return f"exports/{self.digest}"


def recorded_exports(db: Database) -> list[Export]:
    """The exports whose labels are kept, oldest first."""
    query = """SELECT digest, revision, own_rows, recorded_rows FROM exports
    WHERE recorded_rows OR revision IS NULL ORDER BY number"""
    return [Export._make(row) for row in db.execute(query)]


def add_export(db: Database, export: Export, path: Path) -> list[Export]:
    """Returns older exports whose labels are no longer kept. Those of format 1 stay: they have no keys."""
    db.execute(
        "REPLACE INTO exports (digest, revision, own_rows, recorded_rows, path) VALUES (?, ?, ?, ?, ?)",
        (*export, path_text(path)),
    )
    alike = [each for each in recorded_exports(db) if each.own_rows == export.own_rows]
    old = [each for each in alike if each.revision is not None][:-RECORDED_EXPORTS]
    db.executemany("UPDATE exports SET recorded_rows = 0 WHERE digest = ?", [(each.digest,) for each in old])
    db.execute(
        "DELETE FROM exports WHERE path = ? AND digest != ? AND NOT recorded_rows",
        (path_text(path), export.digest),
    )
    return old


def was_exported(db: Database, digest: str) -> bool:
    return bool(first(db, "SELECT 1 FROM exports WHERE digest = ?", digest))


def was_added(db: Database, digest: str) -> bool:
    return bool(first(db, "SELECT 1 FROM added_files WHERE digest = ?", digest))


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
