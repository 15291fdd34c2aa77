"""A project's one cache: features, fitted views, and whatever else can be computed again."""

import hashlib
import json
from collections.abc import Callable, Iterable
from typing import NamedTuple

from fewlabels.pool import Matrix, Source
from fewlabels.store.blobs import BlobStore
from fewlabels.store.matrices import blocks_of

VERSION = 1
"""Raise it when the code would compute something else from the same state. Every entry is then made again."""


class Entry(NamedTuple):
    kind: str
    """What it holds. A new entry takes the place of any other of its kind."""
    key: str
    """A `digest` of everything that it was computed from."""


def digest(*state: object) -> str:
    return hashlib.sha256(json.dumps(state, default=str).encode()).hexdigest()[:16]


class Cache:
    """An entry's file is named after its state, so it is never stale, and never replaced while it is mapped.

    Any entry may be missing or damaged.
    """

    def __init__(self, blobs: BlobStore) -> None:
        self._blobs = blobs
        self._loaded: dict[Entry, Source] = {}

    def get(self, entry: Entry, compute: Callable[[], Matrix]) -> Matrix:
        if (matrix := self.read(entry)) is None:
            matrix = compute()
            self.write(entry, blocks_of(matrix), matrix.shape[0])
        return matrix

    def read(self, entry: Entry) -> Source | None:
        if entry not in self._loaded and (found := self._blobs.matrix(_name(entry))) is not None:
            self._loaded[entry] = found
        return self._loaded.get(entry)

    def write(self, entry: Entry, blocks: Iterable[Matrix], n_rows: int) -> None:
        self._blobs.put_blocks(_name(entry), blocks, n_rows)
        self.discard(lambda other: other.kind == entry.kind and other != entry)

    def discard(self, unwanted: Callable[[Entry], bool]) -> None:
        """Also deletes whatever another version has left."""
        for entry in list(filter(unwanted, list(self._loaded))):
            self._loaded.pop(entry, None)  # Windows cannot delete a file that is mapped
        for name in self._blobs.matrices_in("cache"):
            if (stored := _entry(name)) is None or unwanted(stored):
                self._blobs.discard(name)


def _name(entry: Entry) -> str:
    return f"cache/{entry.kind}.{entry.key}.v{VERSION}"


def _entry(name: str) -> Entry | None:
    *fields, version = name.removeprefix("cache/").split(".")
    return Entry(*fields) if version == f"v{VERSION}" and len(fields) == len(Entry._fields) else None
