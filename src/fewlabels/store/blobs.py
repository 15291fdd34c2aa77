"""Where a project keeps what is too bulky for its store: in its folder, or in memory."""

from __future__ import annotations

import errno
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from fewlabels.data.files.drafts import replacing
from fewlabels.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from fewlabels.pool import Ints, Matrix, Source

_CANNOT_WRITE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
MOST_ROWS_SPARED = 100_000
"""Up to here, features that cannot be cached on a full or read-only disk are kept in memory."""

# `add` starts sooner without SciPy, so the methods below import what they need.


class BlobStore(Protocol):
    folder: Path | None

    def put_table(self, name: str, frame: pd.DataFrame) -> None: ...

    def table(self, name: str, positions: Ints) -> pd.DataFrame: ...

    def put_matrix(self, name: str, source: Source) -> None: ...

    def put_blocks(self, name: str, blocks: Iterable[Matrix], n_rows: int) -> None: ...

    def matrix(self, name: str) -> Source | None:
        """None where it is missing or damaged."""

    def matrices_in(self, folder: str) -> list[str]: ...

    def discard(self, name: str) -> None: ...

    def lock(self, name: str, timeout: float = -1) -> AbstractContextManager[bool]:
        """A lock among threads and processes, which a killed one gives up. Yields whether it was won."""


class Folder:
    def __init__(self, folder: Path) -> None:
        self.folder: Path | None = folder
        self._root = folder
        self._spare = Memory()

    def put_table(self, name: str, frame: pd.DataFrame) -> None:
        from fewlabels.store.tables import write_table

        with replacing(self._path(f"{name}.parquet")) as draft:
            write_table(frame, draft)

    def table(self, name: str, positions: Ints) -> pd.DataFrame:
        from fewlabels.store.tables import read_rows

        path = self._path(f"{name}.parquet")
        try:
            return read_rows(path, positions)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{path} is missing or damaged: restore it from a copy of the project"
            ) from error

    def put_matrix(self, name: str, source: Source) -> None:
        from fewlabels.store.matrices import blocks_of

        self.put_blocks(name, blocks_of(source), source.shape[0])

    def put_blocks(self, name: str, blocks: Iterable[Matrix], n_rows: int) -> None:
        from fewlabels.store.matrices import write_matrix

        spared = name.startswith("cache/") and n_rows <= MOST_ROWS_SPARED
        blocks, again = tee(blocks) if spared else (blocks, iter(()))
        try:
            with replacing(self._path(f"{name}.matrix")) as draft:
                write_matrix(blocks, n_rows, draft)
        except OSError as error:
            if not spared or error.errno not in _CANNOT_WRITE:
                raise
            self._spare.put_blocks(name, again, n_rows)

    def matrix(self, name: str) -> Source | None:
        from fewlabels.store.matrices import read_matrix

        if (spared := self._spare.matrix(name)) is not None:
            return spared
        with suppress(FileNotFoundError):  # another process may discard it at any moment
            return read_matrix(self._path(f"{name}.matrix"))
        return None

    def matrices_in(self, folder: str) -> list[str]:
        on_disk = [f"{folder}/{path.stem}" for path in self._path(folder).glob("*.matrix")]
        return on_disk + self._spare.matrices_in(folder)

    def discard(self, name: str) -> None:
        self._spare.discard(name)
        for suffix in (".matrix", ".parquet"):
            with suppress(OSError):  # Windows keeps a file that is mapped; it then only wastes room
                self._path(name + suffix).unlink()

    @contextmanager
    def lock(self, name: str, timeout: float = -1) -> Iterator[bool]:
        from filelock import FileLock, Timeout

        lock = FileLock(self._path(f"locks/{name}"))
        won = True
        try:
            lock.acquire(timeout, poll_interval=0.01)
        except Timeout:
            won = False
        except OSError as error:  # where nothing can be written, there is nothing to protect
            if error.errno not in _CANNOT_WRITE:
                raise
        try:
            yield won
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
        from fewlabels.store.matrices import joined

        self._items[name] = joined(blocks)

    def matrix(self, name: str) -> Source | None:
        return self._items.get(name)

    def matrices_in(self, folder: str) -> list[str]:
        return [name for name in list(self._items) if name.startswith(f"{folder}/")]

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
