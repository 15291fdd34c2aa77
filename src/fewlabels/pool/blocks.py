"""Runs a function over fixed blocks of rows: in this process, or on the workers that hold a Dask array."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from fewlabels.pool.rows import Hints, Ints, Matrix, Part, Rows
from fewlabels.pool.sources import Source, gather, read
from fewlabels.pool.threads import map_on_threads

T = TypeVar("T")

BLOCK_ROWS = 4096
_BLOCKS_PER_MERGE = 32
_MERGED_AT_ONCE = 16


@dataclass(frozen=True)
class BlockReader:
    origin: str
    read_given: Callable[[Ints], Any] | None
    check: bool
    hints: Mapping[str, Hints]

    def rows(self, parts: Mapping[Part, Source], index: slice | Ints, positions: Ints) -> Rows:
        features = {name: read(part, index) for name, part in parts.items()}
        passages = features.pop("passages", None)
        rows = Rows(features, positions, self.origin, self.read_given, self.hints, passages)
        if self.check:
            rows.require_finite()
        return rows


def map_locally(
    reader: BlockReader,
    parts: Mapping[Part, Source],
    function: Callable[[Rows], T],
    merge: Callable[[list[T]], T],
    first_position: int = 0,
    threaded: bool = False,
) -> T:
    """`parts` hold the rows from `first_position` on. Blocks end at the same rows in any chunking."""
    n_rows = next(iter(parts.values())).shape[0]

    def rows_from(start: int) -> Rows:
        block = slice(max(start, 0), min(start + BLOCK_ROWS, n_rows))
        return reader.rows(parts, block, np.arange(block.start, block.stop) + first_position)

    starts = range(-(first_position % BLOCK_ROWS), n_rows, BLOCK_ROWS)
    results = (map_on_threads if threaded and len(starts) > 1 else map)(function, map(rows_from, starts))
    merged = []
    while run := list(islice(results, _BLOCKS_PER_MERGE)):
        merged.append(merge(run))
    return merge(merged)


def is_dask(source: Any) -> bool:
    module = sys.modules.get("dask.array")
    return module is not None and isinstance(source, module.Array)


class Chunks:
    """A Dask array, as the chunks of whole rows that its workers hold."""

    def __init__(self, array: Any) -> None:
        self.shape = array.shape
        self._array = array.rechunk({1: -1})
        self._starts = np.cumsum([0, *self._array.chunks[0]])
        self._chunks = self._array.to_delayed().ravel()

    def __getitem__(self, rows: slice | Ints) -> Matrix:
        from dask import compute, delayed

        if isinstance(rows, slice) or not len(rows):
            return self._array[rows].compute()
        return gather(
            self._starts,
            rows,
            lambda wanted: compute(*(delayed(read)(self._chunks[i], at) for i, at in wanted)),
        )

    def map_blocks(
        self, reader: BlockReader, part: Part, function: Callable[[Rows], T], merge: Callable[[list[T]], T]
    ) -> T:
        """Only the merged result comes back to the client."""
        from dask import config, delayed

        # `read_given` would drag the whole array into each task, and a matrix is its own given form.
        # As a node of its own, the job and its model reach each worker once.
        job = delayed(
            [partial(_map_chunk, replace(reader, read_given=None), part, function, merge)], traverse=False
        )
        results = [
            delayed(_run)(job, chunk, int(start))
            for chunk, start, size in zip(self._chunks, self._starts, np.diff(self._starts), strict=False)
            if size
        ]
        while len(results) > 1:
            groups = range(0, len(results), _MERGED_AT_ONCE)
            results = [delayed(merge)(results[i : i + _MERGED_AT_ONCE]) for i in groups]
        # A model of some tens of megabytes is meant to travel, and the user can do nothing about it.
        # Were `distributed` first imported inside the block, leaving it would remove all of its settings.
        quiet = {"distributed.admin.large-graph-warning-threshold": "200 MB"}
        with config.set(quiet if "distributed" in sys.modules else {}):
            return results[0].compute()


def _map_chunk(reader: BlockReader, part: Part, function: Any, merge: Any, chunk: Any, start: int) -> Any:
    return map_locally(reader, {part: chunk}, function, merge, start)


def _run(job: list[Callable[[Any, int], T]], chunk: Any, start: int) -> T:
    return job[0](chunk, start)
