"""The SQLite file of a project: its connections, transactions and typed settings."""

from __future__ import annotations

import errno
import json
import os
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from fewlabels.errors import InputError
from fewlabels.store.migrations import APPLICATION_ID, FORMAT, format_of, migrate

FILE_NAME = "project.sqlite"
# A write lasts milliseconds, so this only runs out when another program holds the file.
PATIENCE_SECONDS = 120

T = TypeVar("T")


@dataclass(frozen=True)
class Database:
    """An open transaction. Queries of classes, answers, hints and goals are about its `question`."""

    connection: sqlite3.Connection
    question: int

    def about(self, question: int) -> Database:
        """The same transaction, for another question."""
        return Database(self.connection, question)

    def execute(self, query: str, parameters: Any = ()) -> sqlite3.Cursor:
        return self.connection.execute(query, parameters)

    def executemany(self, query: str, rows: Iterable[Any]) -> None:
        self.connection.executemany(query, rows)


@dataclass(frozen=True)
class Setting(Generic[T]):
    """A key of the table `settings`, with the type of its JSON value. Any store file may declare one."""

    key: str
    default: T
    per_question: bool = False

    def get(self, db: Database) -> T:
        text = first(db, "SELECT value FROM settings WHERE key = ?", self._key(db))
        return deepcopy(self.default) if text is None else json.loads(text)

    def set(self, db: Database, value: T) -> None:
        db.execute("REPLACE INTO settings VALUES (?, ?)", (self._key(db), to_json(value)))

    def _key(self, db: Database) -> str:
        return f"{self.key}/{db.question}" if self.per_question and db.question else self.key


REVISION = Setting[int]("revision", 0)
"""Counts the transactions that could have changed a figure."""


@dataclass(frozen=True)
class Store:
    """Starts transactions, each about one question."""

    _file: _File
    question: int = 0

    @classmethod
    def create(cls, folder: Path | None) -> Store:
        file = _File(folder)
        if folder is None:
            file.keep_in_memory()
        file.upgrade()
        return cls(file)

    @classmethod
    def open(cls, folder: Path) -> Store:
        """Upgrades an older format in place; or, on a full or read-only disk, a copy that cannot change."""
        if not (folder / FILE_NAME).is_file():
            raise InputError(
                f"{folder} is not a fewlabels project: check the path, or make one with `fewlabels init`"
            )
        store = cls(file := _File(folder))
        with store.reading() as db:
            if first(db, "PRAGMA application_id") != APPLICATION_ID:
                raise file.damaged("it is not a fewlabels store")
            if (version := format_of(db.connection)) > FORMAT:
                raise InputError(
                    f"{folder} was made by a newer version of fewlabels (format {version}; this one reads "
                    f"{FORMAT}): upgrade fewlabels"
                )
            if first(db, "PRAGMA quick_check(1)") != "ok":
                raise file.damaged("it fails SQLite's integrity check")
        with file.connection() as connection, suppress(sqlite3.OperationalError):
            # A server of format 1 that was killed has left its write-ahead log. This folds it in.
            connection.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
        if version < FORMAT:
            try:
                file.upgrade()
            except OSError:
                file.upgrade_in_memory()
        return store

    def about(self, question: int) -> Store:
        return Store(self._file, question)

    @contextmanager
    def reading(self) -> Iterator[Database]:
        with self._file.transaction("BEGIN") as connection:
            yield Database(connection, self.question)

    @contextmanager
    def writing(self, *, revises: bool = True) -> Iterator[Database]:
        """One transaction, on disk when the block ends. It shuts out other writers, so compute beforehand.

        `revises=False` is for bookkeeping that changes no figure, and so must not start a new fit.
        """
        with self._file.transaction("BEGIN IMMEDIATE") as connection:
            db, before = Database(connection, self.question), connection.total_changes
            yield db
            if revises and connection.total_changes > before:
                REVISION.set(db, REVISION.get(db) + 1)

    def get(self, key: Setting[T]) -> T:
        with self.reading() as db:
            return key.get(db)

    def put(self, key: Setting[T], value: T) -> None:
        with self.writing() as db:
            key.set(db, value)

    def one_transaction(self, on_failure: Callable[[], None]) -> AbstractContextManager[None]:
        """The block's transactions become parts of one. `on_failure` runs before any other can start."""
        return self._file.one_transaction(on_failure)

    def kept_open(self) -> AbstractContextManager[None]:
        """For a server: one connection serves every transaction in the block."""
        return self._file.kept_open()


class _File:
    """Between transactions it holds no lock, and the one file has every answer.

    It keeps no write-ahead log. That would leave answers in a second file after a kill, and before SQLite
    3.51.3 two processes that write to such a log at once can corrupt it.
    """

    def __init__(self, folder: Path | None) -> None:
        self._path = folder and folder / FILE_NAME
        self._lock = threading.RLock()
        self._kept: sqlite3.Connection | None = None
        self._is_joined = False

    @contextmanager
    def transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self.connection() as connection:
            if self._is_joined and begin == "BEGIN":  # reading leaves nothing to roll back
                yield connection
            else:
                with _savepoint(connection) if self._is_joined else _transaction(connection, begin):
                    yield connection

    @contextmanager
    def one_transaction(self, on_failure: Callable[[], None]) -> Iterator[None]:
        with self._lock, self.kept_open():
            before = self._is_joined
            try:
                with self.transaction("BEGIN IMMEDIATE"):
                    self._is_joined = True
                    yield
            except BaseException:
                on_failure()
                raise
            finally:
                self._is_joined = before

    def upgrade(self) -> None:
        with self.transaction("BEGIN IMMEDIATE") as connection:
            self._migrate(connection)

    def _migrate(self, db: sqlite3.Connection) -> None:
        is_old = 0 < format_of(db) < FORMAT
        migrate(db)
        # Only format 1 stored this setting, and the step to format 2 left it.
        if is_old and self._path and db.execute("SELECT 1 FROM settings WHERE key = 'id_column'").fetchone():
            from fewlabels.store.format_1 import describe_rows

            describe_rows(db, self._path.parent)

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        if self._kept:
            yield
            return
        with self._lock:
            self._kept = db = self._connect()
            # Reusing the rollback journal is as safe as making it anew, and quicker to flush. But Windows
            # would hold it open, and then no other process could delete it.
            if os.name != "nt":
                _set_journal_mode(db, "PERSIST")
        try:
            yield
        finally:
            with self._lock:
                self._kept = None
                _set_journal_mode(db, "DELETE")
                db.close()

    def keep_in_memory(self) -> sqlite3.Connection:
        self._kept = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self._kept.close)
        return self._kept

    def upgrade_in_memory(self) -> None:
        with self.connection() as db:
            db.backup(copy := self.keep_in_memory())
        copy.execute("PRAGMA trusted_schema = OFF")
        self._migrate(copy)
        copy.execute("PRAGMA query_only = ON")  # an answer stored here would be lost

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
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

    def _connect(self) -> sqlite3.Connection:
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
            return self.damaged(str(error))
        number = errno.ENOSPC if code == sqlite3.SQLITE_FULL else errno.EIO
        return OSError(number, f"{error}; the project is as it was before", str(self._path))

    def damaged(self, cause: str) -> InputError:
        return InputError(f"{self._path} is damaged ({cause}) and was left as it is: restore it from a copy")


def _set_journal_mode(connection: sqlite3.Connection, mode: str) -> None:
    with suppress(sqlite3.DatabaseError):  # either mode will do, and the next transaction names any damage
        connection.execute(f"PRAGMA journal_mode = {mode}")


@contextmanager
def _transaction(connection: sqlite3.Connection, begin: str) -> Iterator[None]:
    with connection:
        connection.execute(begin)
        yield
        _require_transaction(connection)


@contextmanager
def _savepoint(connection: sqlite3.Connection) -> Iterator[None]:
    _require_transaction(connection)
    connection.execute("SAVEPOINT part")
    try:
        yield
    except BaseException:
        if connection.in_transaction:
            connection.execute("ROLLBACK TO part")
        raise
    finally:
        if connection.in_transaction:
            connection.execute("RELEASE part")


def _require_transaction(connection: sqlite3.Connection) -> None:
    """On a full disk SQLite may roll back the whole transaction, whoever then catches the error."""
    if not connection.in_transaction:
        raise sqlite3.OperationalError("an earlier write failed")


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
