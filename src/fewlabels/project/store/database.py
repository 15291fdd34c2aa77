"""The SQLite file of a project: its schema, transactions and settings. docs/format.md describes it."""

import errno
import json
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fewlabels.errors import InputError

FILE_NAME = "project.sqlite"
APPLICATION_ID = int.from_bytes(b"fewl")
FORMAT = 1
# A write lasts milliseconds, so this only runs out when another program holds the file.
PATIENCE_SECONDS = 120

SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE classes (
    number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, description TEXT NOT NULL,
    declared INTEGER NOT NULL, former_names TEXT NOT NULL
);
CREATE TABLE batches (
    number INTEGER PRIMARY KEY, purpose TEXT NOT NULL, person TEXT NOT NULL, strategy TEXT, state TEXT,
    idle_seconds REAL, expires REAL
);
CREATE INDEX batches_by_expiry ON batches (expires);
CREATE TABLE actions (
    number INTEGER PRIMARY KEY, kind TEXT NOT NULL, person TEXT, time REAL NOT NULL, origin TEXT NOT NULL,
    file TEXT, undoes INTEGER
);
CREATE INDEX actions_by_person ON actions (person, kind);
CREATE TABLE log (
    number INTEGER PRIMARY KEY, action INTEGER NOT NULL, position INTEGER NOT NULL, event TEXT NOT NULL,
    batch INTEGER, classes TEXT
);
CREATE INDEX log_by_position ON log (position);
CREATE INDEX log_by_action ON log (action);
CREATE TABLE lent_ids (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);
CREATE TABLE accuracies (
    labelled INTEGER, kind TEXT, estimate REAL NOT NULL, low REAL NOT NULL, high REAL NOT NULL,
    PRIMARY KEY (labelled, kind)
);
"""

Database = sqlite3.Connection


class Store:
    """Between transactions it holds no file open, so a project can be copied, moved or forked at any time."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder and folder / FILE_NAME
        self._lock = threading.RLock()
        self._kept: Database | None = None

    @classmethod
    def create(cls, folder: Path | None) -> "Store":
        store = cls(folder)
        if folder is None:
            store._kept = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            weakref.finalize(store, store._kept.close)
        with store._connection() as db:
            db.executescript(f"BEGIN; {SCHEMA} COMMIT;")
        return store

    @classmethod
    def open(cls, folder: Path) -> "Store":
        if not (folder / FILE_NAME).is_file():
            raise InputError(
                f"{folder} is not a fewlabels project: check the path, or make one with `fewlabels init`"
            )
        store = cls(folder)
        with store.reading() as db:
            if first(db, "PRAGMA application_id") != APPLICATION_ID:
                raise store._damaged("it is not a fewlabels store")
            if (version := first(db, "PRAGMA user_version")) > FORMAT:
                raise InputError(
                    f"{folder} was made by a newer version of fewlabels (format {version}; this one reads "
                    f"{FORMAT}): upgrade fewlabels"
                )
            if first(db, "PRAGMA quick_check(1)") != "ok":
                raise store._damaged("it fails SQLite's integrity check")
        return store

    @contextmanager
    def reading(self) -> Iterator[Database]:
        with self._connection() as db, db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """One transaction, on disk when the block ends. It shuts out other writers, so compute beforehand."""
        with self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def get(self, key: str) -> Any:
        with self.reading() as db:
            return setting(db, key)

    def set(self, **settings: Any) -> None:
        with self.writing() as db:
            set_settings(db, **settings)

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """For a server: with a write-ahead log, an answer costs one flush to disk in place of five."""
        if self._kept:
            yield
            return
        with self._lock:
            self._kept = db = self._connect()
            with suppress(sqlite3.OperationalError):
                db.execute("PRAGMA journal_mode = WAL")
        try:
            yield
        finally:
            with self._lock:
                self._kept = None
                with suppress(sqlite3.OperationalError):  # another server may still be using the log
                    db.executescript("PRAGMA busy_timeout = 1000; PRAGMA journal_mode = DELETE")
                db.close()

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
        db.executescript("PRAGMA trusted_schema = OFF; PRAGMA synchronous = EXTRA")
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


def setting(db: Database, key: str) -> Any:
    return json.loads(first(db, "SELECT value FROM settings WHERE key = ?", key) or "null")


def set_settings(db: Database, **settings: Any) -> None:
    db.executemany(
        "REPLACE INTO settings VALUES (?, ?)", [(key, to_json(value)) for key, value in settings.items()]
    )


def to_json(value: Any) -> str:
    """NumPy's arrays and scalars become Python's lists and numbers."""
    return json.dumps(value, default=_plain)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(f"{value!r} cannot be stored in a project: use text, numbers, lists and dictionaries")
