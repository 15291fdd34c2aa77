"""The SQLite file of a project: its connections, transactions and typed settings."""

from __future__ import annotations

import errno
import json
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from fewlabels.errors import InputError
from fewlabels.store.migrations import APPLICATION_ID, FORMAT, format_of, migrate

FILE_NAME = "project.sqlite"
# A write lasts milliseconds, so this only runs out when another program holds the file.
PATIENCE_SECONDS = 120

Database = sqlite3.Connection
T = TypeVar("T")


@dataclass(frozen=True)
class Setting(Generic[T]):
    """A key of the table `settings`, with the type of its JSON value. Any store file may declare one."""

    key: str
    default: T

    def get(self, db: Database) -> T:
        text = first(db, "SELECT value FROM settings WHERE key = ?", self.key)
        return deepcopy(self.default) if text is None else json.loads(text)

    def set(self, db: Database, value: T) -> None:
        db.execute("REPLACE INTO settings VALUES (?, ?)", (self.key, to_json(value)))


REVISION = Setting[int]("revision", 0)
"""Counts the transactions that could have changed a figure."""


class Store:
    """Between transactions it holds no lock, and the one file has every answer.

    It keeps no write-ahead log. That would leave answers in a second file after a kill, and before SQLite
    3.51.3 two processes that write to such a log at once can corrupt it.
    """

    def __init__(self, folder: Path | None) -> None:
        self._path = folder and folder / FILE_NAME
        self._lock = threading.RLock()
        self._kept: Database | None = None

    @classmethod
    def create(cls, folder: Path | None) -> Store:
        store = cls(folder)
        if folder is None:
            store._keep_in_memory()
        with store.writing(revises=False) as db:
            migrate(db)
        return store

    @classmethod
    def open(cls, folder: Path) -> Store:
        """Upgrades an older format in place; or, on a full or read-only disk, a copy that cannot change."""
        if not (folder / FILE_NAME).is_file():
            raise InputError(
                f"{folder} is not a fewlabels project: check the path, or make one with `fewlabels init`"
            )
        store = cls(folder)
        with store.reading() as db:
            if first(db, "PRAGMA application_id") != APPLICATION_ID:
                raise store._damaged("it is not a fewlabels store")
            if (version := format_of(db)) > FORMAT:
                raise InputError(
                    f"{folder} was made by a newer version of fewlabels (format {version}; this one reads "
                    f"{FORMAT}): upgrade fewlabels"
                )
            if first(db, "PRAGMA quick_check(1)") != "ok":
                raise store._damaged("it fails SQLite's integrity check")
        with store._connection() as db, suppress(sqlite3.OperationalError):
            # A server of format 1 that was killed has left its write-ahead log. This folds it in.
            db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
        if version < FORMAT:
            try:
                with store.writing(revises=False) as db:
                    migrate(db)
            except OSError:
                store._upgrade_in_memory()
        return store

    @contextmanager
    def reading(self) -> Iterator[Database]:
        with self._connection() as db, db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def writing(self, *, revises: bool = True) -> Iterator[Database]:
        """One transaction, on disk when the block ends. It shuts out other writers, so compute beforehand.

        `revises=False` is for bookkeeping that changes no figure, and so must not start a new fit.
        """
        with self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            before = db.total_changes
            yield db
            if revises and db.total_changes > before:
                REVISION.set(db, REVISION.get(db) + 1)

    def get(self, key: Setting[T]) -> T:
        with self.reading() as db:
            return key.get(db)

    def put(self, key: Setting[T], value: T) -> None:
        with self.writing() as db:
            key.set(db, value)

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """For a server: one connection serves every transaction in the block."""
        if self._kept:
            yield
            return
        with self._lock:
            self._kept = db = self._connect()
        try:
            yield
        finally:
            with self._lock:
                self._kept = None
                db.close()

    def _keep_in_memory(self) -> Database:
        self._kept = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self._kept.close)
        return self._kept

    def _upgrade_in_memory(self) -> None:
        with self._connection() as db:
            db.backup(copy := self._keep_in_memory())
        copy.execute("PRAGMA trusted_schema = OFF")
        migrate(copy)
        copy.execute("PRAGMA query_only = ON")  # an answer stored here would be lost

    @contextmanager
    def _connection(self) -> Iterator[Database]:
        with self._lock:
            try:
                db = self._kept or self._connect()
                try:
                    yield db
                finally:
                    if db is not self._kept:
                        db.close()
            except sqlite3.DatabaseError as error:
                raise self._explained(error) from error

    def _connect(self) -> Database:
        assert self._path
        db = sqlite3.connect(
            self._path, timeout=PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
        )
        # Without fullfsync, macOS leaves a flushed write in the drive's cache.
        db.executescript("PRAGMA trusted_schema = OFF; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
        return db

    def _explained(self, error: sqlite3.DatabaseError) -> Exception:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            return self._damaged(str(error))
        number = errno.ENOSPC if code == sqlite3.SQLITE_FULL else errno.EIO
        return OSError(number, f"{error}; the project is as it was before", str(self._path))

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"{self._path} is damaged ({cause}) and was left as it is: restore it from a copy")


def first(db: Database, query: str, *parameters: Any) -> Any:
    """The first cell of the first row, or None."""
    row = db.execute(query, parameters).fetchone()
    return row and row[0]


def to_json(value: Any) -> str:
    """NumPy's arrays and scalars become Python's lists and numbers."""
    return json.dumps(value, default=_plain)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(f"{value!r} cannot be stored in a project: use text, numbers, lists and dictionaries")
