"""Where a project keeps what is too bulky for its store: in its folder, or in memory."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from fewlabels.errors import InputError
from fewlabels.project.store.files import replacing

if TYPE_CHECKING:
    import pandas as pd

    from fewlabels.pool import Ints, Matrix, Source

# `add` uses no blobs, and starts sooner without SciPy and Arrow: so the methods below import what they need.


class BlobStore(Protocol):
    folder: Path | None

    def put_table(self, name: str, frame: pd.DataFrame) -> None: ...

    def table(self, name: str, positions: Ints) -> pd.DataFrame: ...

    def put_matrix(self, name: str, source: Source) -> None: ...

    def put_blocks(self, name: str, blocks: Iterable[Matrix], n_rows: int) -> None: ...

    def matrix(self, name: str) -> Source | None:
        """None where it is missing or damaged."""

    def discard(self, name: str) -> None: ...

    def lock(self, name: str, timeout: float = -1) -> AbstractContextManager[bool]:
        """A lock among threads and processes, which a killed one gives up. Yields whether it was won."""


class Folder:
    def __init__(self, folder: Path) -> None:
        self.folder: Path | None = folder
        self._root = folder

    def put_table(self, name: str, frame: pd.DataFrame) -> None:
        from fewlabels.project.store.tables import write_table

        with replacing(self._path(f"{name}.parquet")) as draft:
            write_table(frame, draft)

    def table(self, name: str, positions: Ints) -> pd.DataFrame:
        from fewlabels.project.store.tables import read_rows

        path = self._path(f"{name}.parquet")
        try:
            return read_rows(path, positions)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{path} is missing or damaged: restore it from a copy of the project"
            ) from error

    def put_matrix(self, name: str, source: Source) -> None:
        from fewlabels.project.store.matrices import blocks_of

        self.put_blocks(name, blocks_of(source), source.shape[0])

    def put_blocks(self, name: str, blocks: Iterable[Matrix], n_rows: int) -> None:
        from fewlabels.project.store.matrices import write_matrix

        with replacing(self._path(f"{name}.matrix")) as draft:
            write_matrix(blocks, n_rows, draft)

    def matrix(self, name: str) -> Source | None:
        from fewlabels.project.store.matrices import read_matrix

        with suppress(FileNotFoundError):  # another process may discard it at any moment
            return read_matrix(self._path(f"{name}.matrix"))
        return None

    def discard(self, name: str) -> None:
        with suppress(OSError):  # Windows keeps a file that is mapped; it then only wastes room
            self._path(f"{name}.matrix").unlink()

    @contextmanager
    def lock(self, name: str, timeout: float = -1) -> Iterator[bool]:
        from filelock import FileLock, Timeout

        lock = FileLock(self._path(f"locks/{name}"))
        with suppress(Timeout):
            lock.acquire(timeout, poll_interval=0.01)
        try:
            yield lock.is_locked
        finally:
            lock.release()

    def _path(self, name: str) -> Path:
        return self._root / name


class Memory:
    folder: Path | None = None

    def __init__(self) -> None:
        self._items: dict[str, Any] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def put_table(self, name: str, frame: pd.DataFrame) -> None:
        self._items[name] = frame.copy()

    def table(self, name: str, positions: Ints) -> pd.DataFrame:
        return self._items[name].take(positions).reset_index(drop=True)

    def put_matrix(self, name: str, source: Source) -> None:
        self._items[name] = source

    def put_blocks(self, name: str, blocks: Iterable[Matrix], n_rows: int) -> None:
        from fewlabels.project.store.matrices import joined

        self._items[name] = joined(blocks)

    def matrix(self, name: str) -> Source | None:
        return self._items.get(name)

    def discard(self, name: str) -> None:
        self._items.pop(name, None)

    @contextmanager
    def lock(self, name: str, timeout: float = -1) -> Iterator[bool]:
        lock = self._locks[name]
        won = lock.acquire(timeout=timeout)
        try:
            yield won
        finally:
            if won:
                lock.release()
