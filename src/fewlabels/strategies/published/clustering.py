"""The rules that take one row from each cluster: of the features, or of the gradients."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.linalg import clarkson_woodruff_transform

from fewlabels.learning.kernels import inner_products, squared_distances, squared_norms
from fewlabels.pool import Floats, Ints, Matrix
from fewlabels.strategies.auto import cold_start
from fewlabels.strategies.context import Context, Picks
from fewlabels.strategies.published.common import (
    DISTANCES_AT_ONCE,
    features_of,
    require_count,
    seed_centres,
    taken,
    to_nearest,
)

SHORTLIST = 20_000

TYPICLUST_SHORTLIST = 10_000
MOST_CLUSTERS = 500
SMALLEST_CLUSTER = 6
MOST_COLUMNS = 16_384


def coreset(context: Context, n: int) -> Picks:
    """Core-set selection (Sener and Savarese 2018), by the greedy k-centre rule.

    Again and again, take the row farthest from every labelled, pending and chosen one.
    """
    rows = context.random_shortlist(max(SHORTLIST, n))
    points, centres = features_of(context, rows, taken(context, SHORTLIST), centred=True)
    norms = squared_norms(points)

    def distances_to(centre: int) -> Floats:
        return norms + norms[centre] - 2 * inner_products(points, points[[centre]])[:, 0]

    # With no centre yet, all rows are equally far, and the first of the shuffled rows is taken.
    nearest = to_nearest(points, centres) if centres.shape[0] else np.full(len(rows), 4.0 * norms.max())
    chosen, distances = seed_centres(nearest, distances_to, n, lambda gaps: int(gaps.argmax()))
    return Picks(rows[chosen], distances)


def badge(context: Context, n: int) -> Picks:
    """BADGE (Ash, Zhang, Krishnamurthy, Langford and Agarwal 2020).

    k-means++ seeding on the gradients (p − ŷ) ⊗ x of a linear last layer at its own guess ŷ.
    """
    context.require_classes("badge")
    if not context.has_model:
        return cold_start(context, n)
    candidates = context.shortlist(max(SHORTLIST, n))
    rows = np.concatenate([candidates, context.pending])
    (points,) = features_of(context, rows)
    probabilities = context.probabilities(rows)
    residuals = probabilities - context.labels.class_task.chosen(probabilities)
    norms = squared_norms(residuals) * squared_norms(points)

    def distances_to(centre: int) -> Floats:
        # ⟨a ⊗ x, b ⊗ z⟩ = ⟨a, b⟩⟨x, z⟩, so the gradients are never formed.
        products = (residuals @ residuals[centre]) * inner_products(points, points[[centre]])[:, 0]
        return np.maximum(norms + norms[centre] - 2 * products, 0)[: len(candidates)]

    def draw(gaps: Floats) -> int:
        if np.isposinf(gaps[0]):  # no centre yet
            return int(norms[: len(candidates)].argmax())
        weights = np.maximum(gaps, 0)
        return int(
            context.rng.choice(len(gaps), p=weights / weights.sum()) if weights.any() else gaps.argmax()
        )

    nearest = np.full(len(candidates), np.inf)
    for pending in range(len(candidates), len(rows)):
        nearest = np.minimum(nearest, distances_to(pending))
    chosen, _ = seed_centres(nearest, distances_to, n, draw)
    return Picks(candidates[chosen], np.sqrt(norms[chosen]))


@dataclass(frozen=True)
class TypiClust:
    """TypiClust (Hacohen, Dekel and Weinshall 2022).

    Make a cluster for each label, old and new, and ask the most typical row of the largest without one.

    Args:
        neighbours: How many of a row's nearest rows measure how typical it is.
    """

    neighbours: int = 20

    def __post_init__(self) -> None:
        require_count(neighbours=self.neighbours)

    def __call__(self, context: Context, n: int) -> Picks:
        candidates = context.random_shortlist(max(TYPICLUST_SHORTLIST, n))
        rows, size = np.concatenate([candidates, taken(context, TYPICLUST_SHORTLIST)]), len(candidates)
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
