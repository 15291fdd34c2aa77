"""TypiClust (Hacohen, Dekel and Weinshall 2022)."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.linalg import clarkson_woodruff_transform

from fewlabels.learning.kernels import squared_distances
from fewlabels.pool import Floats, Ints, Matrix
from fewlabels.strategies.context import Context, Picks
from fewlabels.strategies.parameters import require_count
from fewlabels.strategies.spreading import DISTANCES_AT_ONCE, features_of, taken

SHORTLIST = 10_000
MOST_CLUSTERS = 500
SMALLEST_CLUSTER = 6
MOST_COLUMNS = 16_384


@dataclass(frozen=True)
class TypiClust:
    """Make a cluster for each label, old and new, and ask the most typical row of the largest without one.

    Args:
        neighbours: How many of a row's nearest rows measure how typical it is.
    """

    neighbours: int = 20

    def __post_init__(self) -> None:
        require_count(neighbours=self.neighbours)

    def __call__(self, context: Context, n: int) -> Picks:
        candidates = context.random_shortlist(max(SHORTLIST, n))
        rows, size = np.concatenate([candidates, taken(context, SHORTLIST)]), len(candidates)
        (points,) = features_of(context, rows, centred=True)
        clusters = _cluster(context, points, len(rows) - size + n)
        sizes = np.bincount(clusters)
        n_labels = np.bincount(clusters[size:], minlength=len(sizes))
        own = clusters[:size]
        typicality, turn = np.zeros(size), np.zeros(size)
        for cluster in np.unique(own):
            free = np.flatnonzero(own == cluster)
            typicality[free] = _typicality(points[free], int(self.neighbours))
            turn[free[np.argsort(-typicality[free], kind="stable")]] = np.arange(len(free))
        # Round after round, by fewest labels and then by size. Small clusters only fill what is left.
        is_small = sizes[own] < SMALLEST_CLUSTER
        chosen = np.lexsort((own, -sizes[own], n_labels[own], turn, is_small))[:n]
        if is_small[chosen].any():
            context.note(f"filled the batch from clusters of fewer than {SMALLEST_CLUSTER} rows")
        return Picks(candidates[chosen], typicality[chosen])


def _cluster(context: Context, points: Matrix, count: int) -> Ints:
    from sklearn.cluster import KMeans, kmeans_plusplus
    from sklearn.exceptions import ConvergenceWarning

    if count > MOST_CLUSTERS:
        context.note(f"made only {MOST_CLUSTERS} clusters, and asked from those with the fewest labels")
    if points.shape[1] > MOST_COLUMNS:  # the centres are dense
        context.note(f"clustered a random projection of the rows to {MOST_COLUMNS:,} columns")
        points = clarkson_woodruff_transform(points.T, MOST_COLUMNS, context.rng).T
    count, seed = min(count, MOST_CLUSTERS), int(context.rng.integers(2**31))
    start, _ = kmeans_plusplus(points, count, random_state=seed, n_local_trials=2)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # copies leave clusters empty
        return KMeans(count, init=start, random_state=seed).fit_predict(points)


def _typicality(points: Matrix, neighbours: int) -> Floats:
    """One over the mean squared distance to the nearest neighbours, which are at most half of the rows."""
    size = points.shape[0]
    count, sums = min(neighbours, size // 2), np.empty(size)
    for block in np.array_split(np.arange(size), size * size // DISTANCES_AT_ONCE + 1):
        nearest = np.partition(squared_distances(points[block], points), count, axis=1)[:, : count + 1]
        sums[block] = nearest.sum(axis=1)
    return 1 / (sums / max(count, 1) + 1e-5)
