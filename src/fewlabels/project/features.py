"""A project's pool: the user's vectors or our cached features, of every row or of those that are ready."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.data import as_given
from fewlabels.data.files.pictures import is_file
from fewlabels.errors import InputError
from fewlabels.features import Featurizer
from fewlabels.features.progress import embedding_bar
from fewlabels.pool import Ints, Part, Pool, Source, Stacked
from fewlabels.project.feature_cache import SegmentCache, early_rows
from fewlabels.store.contents import Contents
from fewlabels.store.settings import NOTES
from fewlabels.store.vectors import read_vectors
from fewlabels.store.workspace import Workspace

_NAMED_PICTURES = 10


@dataclass(frozen=True, eq=False)
class EncodedRows:
    pool: Pool
    positions: Ints | None = None
    """The project's position of each row of the pool, in order; None where the pool is whole."""


class Features:
    """For one set of rows. Appending rows, or setting the features or the encoder, makes a new one."""

    def __init__(
        self,
        workspace: Workspace,
        contents: Contents,
        encoder: Featurizer,
        vectors: list[dict[str, Any]],
        given_form: dict[str, Any] | None,
    ) -> None:
        self.encoder = encoder
        self._blobs, self._store = workspace.blobs, workspace.store
        self._contents = contents
        self._vectors = vectors
        self._given_form = given_form
        self._parts = list(encoder.parts)
        self._caches = [
            SegmentCache(workspace.blobs, encoder, contents, number, workspace.seed)
            for number in range(len(contents.parts))
        ]
        self._whole: EncodedRows | None = None
        self._early: EncodedRows | None = None
        self._in_background = False

    def whole(self) -> EncodedRows:
        if self._whole is None:
            self.compute()
            parts = self._own_vectors | {
                part: _stacked([cache.get(part) for cache in self._caches]) for part in self._parts
            }
            self._whole = EncodedRows(
                Pool(parts, self._read_given if self._given_form else None, checked=True)
            )
        return self._whole

    def ready(self, at_least: int = 0) -> EncodedRows:
        """Every row; or, while another thread or process embeds, a random `rows_to_start` or more."""
        while self._whole is None and self._being_embedded():
            n_ready = self.n_embedded()
            if n_ready == len(self._contents):
                # Only the quick features are left. Whoever has a pool to work on need not wait for them.
                return self._early if self._early and len(self._early.pool) >= at_least else self.whole()
            if n_ready >= max(self.rows_to_start, at_least):
                return self._early_rows(n_ready, at_least)
            time.sleep(0.1)
        return self.whole()

    @property
    def rows_to_start(self) -> int:
        """How many rows must be embedded before the first batch."""
        return min(early_rows(self.encoder), len(self._contents))

    def picture_paths(self, positions: Ints) -> dict[str, list[Path | None]]:
        """For each picture column, each row's file, or None for a blank cell. A moved folder is an error."""
        if not self.encoder.pictures:
            return {}
        paths = self.encoder.pictures.paths(self._contents.table(positions))
        if any(path and not is_file(path) for column in paths.values() for path in column):
            self.require_pictures()
        return paths

    def require_pictures(self) -> None:
        """Raises an `InputError` that names the folder of the pictures, if it has moved."""
        for cache in self._caches:
            cache.require_pictures()

    def samples(self) -> list[pd.DataFrame]:
        """Some rows of each segment."""
        return [cache.sample for cache in self._caches]

    def discard(self) -> None:
        """Deletes the cached features."""
        for cache in self._caches:
            cache.discard()

    def n_embedded(self) -> int:
        if not self.encoder.slow_parts:
            return len(self._contents)
        return sum(len(rows) for cache in self._caches for rows, _ in cache.embedded_so_far())

    def compute(self, stop: threading.Event | None = None) -> None:
        """Fill in whatever the cache lacks. In the foreground, embedding shows a progress bar."""
        if not self._missing():
            return
        with self._blobs.lock("features"):
            if self.encoder.slow_parts:
                self._embed(stop)
            for cache, part in self._missing():
                cache.compute(part)

    @contextmanager
    def computing_in_background(self) -> Iterator[None]:
        stop = threading.Event()
        self._in_background = True
        with ThreadPoolExecutor(1) as thread:
            # After a failure the next caller computes in the foreground, and meets the same error there.
            thread.submit(self.compute, stop).add_done_callback(
                lambda _: setattr(self, "_in_background", False)
            )
            try:
                yield
            finally:
                stop.set()

    @cached_property
    def _own_vectors(self) -> dict[Part, Source]:
        return {"vectors": _stacked(read_vectors(self._blobs, self._vectors))} if self._vectors else {}

    def _read_given(self, positions: Ints) -> Any:
        """Rows as the user gave them, for a pipeline."""
        assert self._given_form
        table = self._contents.table(positions).set_axis(self._contents.ids_at(positions))
        for name in self._given_form["names"].keys() - set(table.columns):  # a column of embeddings
            table[name] = list(self._own_vectors["vectors"][positions])
        return as_given(table, self._given_form)

    def _missing(self) -> list[tuple[SegmentCache, Part]]:
        return [(cache, part) for cache in self._caches for part in self._parts if cache.get(part) is None]

    def _being_embedded(self) -> bool:
        if not self.encoder.slow_parts or not self._missing():
            return False
        with self._blobs.lock("features", timeout=0) as free:
            return self._in_background or not free

    def _embed(self, stop: threading.Event | None) -> None:
        with embedding_bar(len(self._contents), self.n_embedded(), hidden=stop is not None) as advance_bar:

            def advance(rows: int) -> None:
                if stop and stop.is_set():
                    raise CancelledError
                advance_bar(rows)

            for cache in self._caches:
                if any(cache.get(part) is None for part in self.encoder.slow_parts):
                    cache.embed(advance)
                    self._note_skipped(list(cache.unreadable_pictures()))

    def _note_skipped(self, errors: Sequence[InputError]) -> None:
        if errors:
            named = "; ".join(map(str, errors[:_NAMED_PICTURES]))
            note = f"Skipped {len(errors):,} of the pictures, whose rows are kept: {named}."
            with self._store.writing(revises=False) as db:
                NOTES.set(db, list(dict.fromkeys([*NOTES.get(db), note])))

    def _early_rows(self, n_ready: int, at_least: int) -> EncodedRows:
        # A new pool costs the learner its views, so it is made only when the rows have doubled.
        if self._early is None or len(self._early.pool) < max(at_least, n_ready // 2 + 1):
            pieces = [
                (cache.start + rows, piece)
                for cache in self._caches
                for rows, piece in cache.embedded_so_far()
            ]
            unsorted = np.concatenate([rows for rows, _ in pieces])
            order = np.argsort(unsorted)
            positions = unsorted[order]
            slow = self.encoder.slow_parts
            parts = self.encoder.transform(self._contents.table(positions), set(self._parts) - set(slow))
            parts |= {part: Stacked([piece[part] for _, piece in pieces])[order] for part in slow}
            own = {part: vectors[positions] for part, vectors in self._own_vectors.items()}
            parts = own | {part: parts[part] for part in self._parts}
            pool = Pool(parts, lambda at: self._read_given(positions[at]), checked=True)
            self._early = EncodedRows(pool, positions)
        return self._early


def _stacked(sources: list[Any]) -> Source:
    return sources[0] if len(sources) == 1 else Stacked(sources)
