"""What the rules that spread a batch over the data share: limits on their work, and k-centre seeding."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fewlabels.learning.kernel_matrix import without_empty_columns
from fewlabels.learning.kernels import squared_distances
from fewlabels.pool import Floats, Ints, Matrix
from fewlabels.strategies.context import Context

DISTANCES_AT_ONCE = 4_000_000


def taken(context: Context, limit: int) -> Ints:
    """The pending and labelled rows; or, with a note, `limit` of them, the pending ones first."""
    rows = np.concatenate([context.pending[::-1], context.rng.permutation(context.labelled)])
    if len(rows) > limit:
        context.note(f"took account of only {limit:,} of the labelled and pending rows")
    return rows[:limit]


def features_of(context: Context, *groups: Ints, centred: bool = False) -> list[Matrix]:
    """Each group's features, without the sparse columns that none uses. Only dense rows are centred."""
    rows = context.features(np.concatenate(groups))
    if sparse.issparse(rows):
        rows = without_empty_columns(rows)
    elif centred:
        rows = rows - rows.mean(axis=0)
    ends = np.cumsum([len(group) for group in groups])
    return [rows[end - len(group) : end] for group, end in zip(groups, ends, strict=True)]


def to_nearest(rows: Matrix, centres: Matrix) -> Floats:
    """Each row's squared distance to the nearest centre, or infinity where there is none."""
    nearest = np.full(rows.shape[0], np.inf)
    step = max(DISTANCES_AT_ONCE // rows.shape[0], 1)
    for start in range(0, centres.shape[0], step):
        nearest = np.minimum(nearest, squared_distances(rows, centres[start : start + step]).min(axis=1))
    return nearest


def seed_centres(
    nearest: Floats, distances_to: Callable[[int], Floats], n: int, pick: Callable[[Floats], int]
) -> tuple[Ints, Floats]:
    """Add n centres, each picked by the squared distances to those so far: their indices and distances."""
    chosen, gaps = np.empty(n, dtype=np.intp), np.empty(n)
    for step in range(n):
        chosen[step] = best = pick(nearest)
        gaps[step] = nearest[best]
        nearest = np.minimum(nearest, np.maximum(distances_to(best), 0))
        nearest[best] = -np.inf
    return chosen, np.sqrt(gaps)
