"""Runs a function over fixed blocks of rows, in this process."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from fewlabels.pool.rows import Hints, Ints, Part, Rows
from fewlabels.pool.sources import Source, read
from fewlabels.pool.threads import map_on_threads

T = TypeVar("T")

BLOCK_ROWS = 4096
_BLOCKS_PER_MERGE = 32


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
