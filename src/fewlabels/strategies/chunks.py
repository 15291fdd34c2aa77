"""The one way to choose a batch that is larger than a strategy can choose at once."""

from collections.abc import Callable
from math import ceil

import numpy as np

from fewlabels.pool import Ints
from fewlabels.strategies.context import Context, Picks

ROWS_PER_PICK = 4
"""The least choice that a shortlist leaves to a large batch."""


def in_chunks(
    context: Context,
    n: int,
    choose_among: Callable[[Context, Ints, int], Picks],
    *,
    max_rows: int,
    max_batch: int,
    shortlist: Callable[[int], Ints] | None = None,
) -> Picks:
    """Runs a strategy within its limits: on a shortlist, and for a large batch on random shares of that.

    Args:
        context: The strategy's context.
        n: The size of the batch.
        choose_among: Takes a context in which the earlier chunks are pending, the rows to choose among,
            and how many to choose.
        max_rows: The most rows that `choose_among` can take.
        max_batch: The most rows that it can choose.
        shortlist: Gives about that many open rows, shuffled. By default it is `context.shortlist`.
    """
    rows = (shortlist or context.shortlist)(max(max_rows, ROWS_PER_PICK * n))
    n_chunks = min(max(ceil(len(rows) / max_rows), ceil(n / max_batch)), n)
    if n_chunks == 1:
        return choose_among(context, rows, n)
    context.note(f"chose the batch in {n_chunks:,} parts, each from its own random share of the rows")
    chunks = []
    for first in range(n_chunks):
        chunks.append(choose_among(context, rows[first::n_chunks], len(range(first, n, n_chunks))))
        context = context.with_pending(chunks[-1].positions)
    return Picks.highest(
        np.concatenate([chunk.positions for chunk in chunks]),
        np.concatenate([chunk.scores for chunk in chunks]),
        n,
    )
