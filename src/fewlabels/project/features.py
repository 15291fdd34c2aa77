"""A project's pool: the user's vectors or our cached features, of every row or of those that are ready."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fewlabels.encoders import Featurizer
from fewlabels.encoders.progress import embedding_bar
from fewlabels.inputs import as_given
from fewlabels.pool import Ints, Part, Pool, Source, Stacked
from fewlabels.project.feature_cache import EARLY_ROWS, PartCache
from fewlabels.project.store.contents import Contents
from fewlabels.project.store.vectors import read_vectors
from fewlabels.project.store.workspace import Workspace


@dataclass(frozen=True, eq=False)
class EncodedRows:
    pool: Pool
    positions: Ints | None = None
    """The project's position of each row of the pool, in order; None where the pool is whole."""


class Features:
    """For one set of rows. Appending rows or setting features makes a new one."""

    def __init__(
        self,
        workspace: Workspace,
        contents: Contents,
        encoder: Featurizer,
        vectors: list[dict[str, Any]],
        given_form: dict[str, Any] | None,
    ) -> None:
        self.encoder = encoder
        self._blobs = workspace.blobs
        self._contents = contents
        self._vectors = vectors
        self._given_form = given_form
        self._kinds = list(encoder.parts)
        self._caches = [
            PartCache(workspace.blobs, encoder, contents, number, workspace.seed)
            for number in range(len(contents.parts))
        ]
        self._whole: EncodedRows | None = None
        self._early: EncodedRows | None = None
        self._in_background = False

    def whole(self) -> EncodedRows:
        if self._whole is None:
            self.compute()
            parts = self._own_vectors | {
                kind: _stacked([cache.get(kind) for cache in self._caches]) for kind in self._kinds
            }
            self._whole = EncodedRows(
                Pool(parts, self._read_given if self._given_form else None, checked=True)
            )
        return self._whole

    def ready(self, at_least: int = 0) -> EncodedRows:
        """Every row; or, while another thread or process embeds, a random 2,000 or more (and `at_least`)."""
        while self._whole is None and self._being_embedded():
            n_ready = self.n_embedded()
            if n_ready == len(self._contents):
                # Only the quick features are left. Whoever has a pool to work on need not wait for them.
                return self._early if self._early and len(self._early.pool) >= at_least else self.whole()
            if n_ready >= max(EARLY_ROWS, at_least):
                return self._early_rows(n_ready, at_least)
            time.sleep(0.1)
        return self.whole()

    def n_embedded(self) -> int:
        if "embedding" not in self._kinds:
            return len(self._contents)
        return sum(len(rows) for cache in self._caches for rows, _ in cache.embedded_so_far())

    def compute(self, stop: threading.Event | None = None) -> None:
        """Fill in whatever the cache lacks. In the foreground, embedding shows a progress bar."""
        if not self._missing():
            return
        with self._blobs.lock("features"):
            if "embedding" in self._kinds:
                self._embed(stop)
            for cache, kind in self._missing():
                cache.compute(kind)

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

    def _missing(self) -> list[tuple[PartCache, Part]]:
        return [(cache, kind) for cache in self._caches for kind in self._kinds if cache.get(kind) is None]

    def _being_embedded(self) -> bool:
        if "embedding" not in self._kinds or not self._missing():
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
                cache.embed(advance)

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
            quick = [kind for kind in self._kinds if kind != "embedding"]
            parts = self.encoder.transform(self._contents.table(positions), quick)
            parts["embedding"] = Stacked([piece for _, piece in pieces])[order]
            own = {kind: vectors[positions] for kind, vectors in self._own_vectors.items()}
            parts = own | {kind: parts[kind] for kind in self._kinds}
            pool = Pool(parts, lambda at: self._read_given(positions[at]), checked=True)
            self._early = EncodedRows(pool, positions)
        return self._early


def _stacked(sources: list[Any]) -> Source:
    return sources[0] if len(sources) == 1 else Stacked(sources)
