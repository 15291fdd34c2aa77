"""A pool hands out rows by position, and maps a pure function over fixed blocks of them."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np

from fewlabels.pool.blocks import BlockReader, Chunks, is_dask, map_locally
from fewlabels.pool.ranking import Ranking, merge_rankings, score_block
from fewlabels.pool.rows import Floats, Hints, Ints, Part, Rows
from fewlabels.pool.sources import Source, with_row_cache

T = TypeVar("T")


class Pool:
    def __init__(
        self,
        parts: Mapping[Part, Source],
        read_given: Callable[[Ints], Any] | None = None,
        *,
        checked: bool = False,
        term_vectors: Callable[[], Floats | None] | None = None,
    ) -> None:
        """`read_given` fetches rows as the user gave them. `checked` vouches that every value is finite.

        Where the passages' features are terms, `term_vectors` gives an embedding of each of the first ones.
        """
        self.term_vectors = term_vectors
        self.parts = {name: Chunks(source) if is_dask(source) else source for name, source in parts.items()}
        self._for_taking = {name: with_row_cache(source) for name, source in self.parts.items()}
        self._read_given = read_given
        self._checked = checked
        self._origin = uuid4().hex
        self.hints: Mapping[str, Hints] = {}

    def __len__(self) -> int:
        return next(iter(self.parts.values())).shape[0]

    def take(self, positions: Sequence[int] | Ints) -> Rows:
        positions = np.asarray(positions, dtype=np.intp)
        return self._reader(check=not self._checked).rows(self._for_taking, positions, positions)

    def subset(self, positions: Ints) -> "Pool":
        """Those rows as a pool of their own, in memory."""
        given = self._read_given
        read_given = None if given is None else lambda some: given(positions[some])
        rows = self.take(positions)
        parts = dict(rows.parts) if rows.passages is None else {**rows.parts, "passages": rows.passages}
        pool = Pool(parts, read_given, checked=True, term_vectors=self.term_vectors)
        return pool.with_hints({source: hints[positions] for source, hints in self.hints.items()})

    def with_hints(self, hints: Mapping[str, Hints]) -> "Pool":
        """The same rows with these hints, by source. Work that was cached for the rows still holds."""
        pool = copy(self)
        pool.hints = hints
        return pool

    def map_blocks(
        self, function: Callable[[Rows], T], merge: Callable[[list[T]], T], *, threaded: bool = False
    ) -> T:
        """Apply `function` to every block. `merge` joins neighbouring results, and must be associative.

        `threaded` allows several calls at once, which a user's own model may not bear.
        """
        return self._map(function, merge, check=not self._checked, threaded=threaded)

    def highest(
        self, score: Callable[[Rows], Floats], size: int, rng: np.random.Generator, *, linear: bool = False
    ) -> tuple[Ints, Floats]:
        """The `size` rows of highest score, best first, and their scores. The seed breaks ties.

        A `linear` score is not finite wherever its row is not, which saves checking the rows. It is threaded.
        """
        function = partial(score_block, score, int(rng.integers(2**63)))
        best: Ranking = self._map(
            function, partial(merge_rankings, size), check=not (self._checked or linear), threaded=linear
        )
        return best.in_order()

    def require_finite(self) -> None:
        """Free after any pass over the pool, since a pass checks each block while it is in the cache."""
        if not self._checked:
            self.map_blocks(lambda rows: None, lambda nothing: None)

    def _map(
        self, function: Callable[[Rows], T], merge: Callable[[list[T]], T], check: bool, threaded: bool
    ) -> T:
        (part, source), *others = self.parts.items()
        if isinstance(source, Chunks) and not others:
            result = source.map_blocks(self._reader(check), part, function, merge)
        else:
            result = map_locally(self._reader(check), self.parts, function, merge, threaded=threaded)
        self._checked = True
        return result

    def _reader(self, check: bool) -> BlockReader:
        return BlockReader(self._origin, self._read_given, check, self.hints)
