"""Where a pool's numbers lie, and how to read some of them."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from fewlabels.pool.rows import Ints, Matrix

_MOST_REMEMBERED = 10_000_000  # values


class Source(Protocol):
    """An array, memory map, CSR matrix or Dask array, or anything else that hands out rows as they do."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Any, /) -> Any:
        """The rows in a slice, or at an array of positions in any order."""


def read(source: Source, rows: slice | Ints) -> Matrix:
    """Rows as floats, copied only if need be. Wide types stay wide: float32 blurs values near 1e12."""
    block = source[rows]
    block = sparse.csr_matrix(block) if sparse.issparse(block) else np.asarray(block)
    return block.astype(np.result_type(block.dtype, np.float32), copy=False)


class Stacked:
    """Sources of one width, end to end, without copying them."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = list(sources)
        self._starts = np.cumsum([0, *(source.shape[0] for source in sources)])
        self.shape = (int(self._starts[-1]), sources[0].shape[1])

    def __getitem__(self, rows: slice | Ints) -> Matrix:
        positions = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        if not len(positions):
            return read(self.sources[0], slice(0, 0))
        if isinstance(rows, slice):
            first, last = self._starts.searchsorted(positions[[0, -1]], side="right") - 1
            if first == last:
                start = int(positions[0] - self._starts[first])
                return read(self.sources[first], slice(start, start + len(positions)))
        return gather(self._starts, positions, lambda wanted: [read(self.sources[i], at) for i, at in wanted])


class Patched:
    """A dense source with other values in a few of its rows, whose positions are sorted."""

    def __init__(self, source: Source, positions: Ints, values: Source) -> None:
        self.shape = source.shape
        self._source, self._positions, self._values = source, positions, values

    def __getitem__(self, rows: slice | Ints) -> Matrix:
        wanted = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        block, is_patched = np.array(self._source[rows]), np.isin(wanted, self._positions)
        block[is_patched] = self._values[self._positions.searchsorted(wanted[is_patched])]
        return block


class CachedSource:
    """Keeps the rows last taken from a source in which finding a few rows costs as much as reading all."""

    def __init__(self, source: Source) -> None:
        self.shape = source.shape
        self._source = source
        self._kept: tuple[Ints, Matrix] | None = None

    def __getitem__(self, rows: slice | Ints) -> Matrix:
        if isinstance(rows, slice) or not 0 < len(rows) * self.shape[1] <= _MOST_REMEMBERED:
            return read(self._source, rows)
        kept = self._kept
        if kept is None or (len(kept[0]) + len(rows)) * self.shape[1] > 2 * _MOST_REMEMBERED:
            positions = np.unique(rows)
            kept = positions, read(self._source, positions)
        elif len(missing := np.setdiff1d(rows, kept[0])):
            positions = np.concatenate([kept[0], missing])
            order = np.argsort(positions)
            kept = positions[order], stack([kept[1], read(self._source, missing)])[order]
        self._kept = kept
        return kept[1][kept[0].searchsorted(rows)]


def with_row_cache(source: Source) -> Source:
    if isinstance(source, Stacked):
        return Stacked([with_row_cache(piece) for piece in source.sources])
    return source if isinstance(source, np.ndarray) or sparse.issparse(source) else CachedSource(source)


def gather(
    starts: Ints, positions: Ints, fetch: Callable[[list[tuple[int, Ints]]], Sequence[Matrix]]
) -> Matrix:
    """Rows from pieces that begin at `starts`. `fetch` gets each piece's number and its wanted rows."""
    owners = starts.searchsorted(positions, side="right") - 1
    order = np.argsort(owners, kind="stable")
    pieces, firsts = np.unique(owners[order], return_index=True)
    wanted = zip(pieces.tolist(), np.split((positions - starts[owners])[order], firsts[1:]), strict=True)
    return stack(fetch(list(wanted)))[np.argsort(order)]


def stack(matrices: Sequence[Matrix]) -> Matrix:
    return sparse.vstack(matrices, format="csr") if sparse.issparse(matrices[0]) else np.concatenate(matrices)
