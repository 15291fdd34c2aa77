"""Which rows the labelled ones cover. Held-out scores say nothing of rows unlike every labelled one."""

from dataclasses import replace

import numpy as np

from fewlabels.archive import operation
from fewlabels.learning.kernels import nearest, squared_distances
from fewlabels.learning.operations import ViewMatrices
from fewlabels.learning.views import Views
from fewlabels.pool import Floats, Ints

VIEWS = ("embedding_lsa", "embedding_pca", "values")
MOST_POINTS = 1_000
# To be far, a row must pass this quantile of the distances to a label, and the pool's own spread of 1.
DISTANCE_QUANTILE, LEAST_REACH = 0.99, 1.0
# A stretch of the file counts as unlabelled if evenly spread labels would have put this many there.
MISSING_LABELS = 10
NEIGHBOURS = 20
# Rows like the labelled part's get about 0.85 by chance alone.
SHIFTED_BELOW = 0.7
# An unfamiliar row may still follow the same rules.
LEAST_SUPPORT = 0.2


@operation("coverage")
class Coverage:
    """Gives each row its support: 1 for a row like those that the labels came from, else less.

    Distance alone finds only outlying rows, since active learning leaves easy regions nearly bare too.
    Appended rows of a new class show far better by having no neighbours in the labelled part of the file.
    """

    view: str
    labelled: Floats
    reach: float = np.inf
    """Support falls from this distance to the nearest labelled row on."""
    points: Floats | None = None
    """Where the file's labelled part differs from the rest: `n_covered` rows of it, and then some others."""
    n_covered: int = 0

    def __call__(self, seen: ViewMatrices) -> Floats:
        rows = seen[self.view]
        support = self.density_ratio(rows)
        if np.isfinite(self.reach):
            closest = self.labelled[nearest(rows, self.labelled, 1)[:, 0]]
            support *= np.clip(2 - np.linalg.norm(rows - closest, axis=1) / self.reach, 0, 1)
        return np.maximum(support, LEAST_SUPPORT)

    def density_ratio(self, rows: Floats) -> Floats:
        if self.points is None:
            return np.ones(len(rows))
        covered = (nearest(rows, self.points, NEIGHBOURS) < self.n_covered).sum(axis=1)
        return covered / np.maximum(NEIGHBOURS - covered, covered)


def fit_coverage(views: Views, seen: ViewMatrices, positions: Ints) -> Coverage:
    """`seen` holds the views of the labelled rows, which lie at `positions`, in random order."""
    view = next(name for name in VIEWS if name in seen)
    labelled, sample = seen[view][:MOST_POINTS], views.sample[view]
    if len(positions) < NEIGHBOURS:
        return Coverage(view, labelled)
    inside = (positions.min() <= views.positions) & (views.positions <= positions.max())
    # A few rows at the top of a large file may all have missed the sample.
    covered, outside = sample[inside] if inside.sum() >= len(labelled) else labelled, sample[~inside]
    kept = _thinned(covered)
    # The second nearest label, since a labelled row's nearest is itself.
    distances = np.partition(squared_distances(kept, labelled), 1, axis=1)[:, 1]
    by_distance = Coverage(
        view, labelled, max(float(np.sqrt(np.quantile(distances, DISTANCE_QUANTILE))), LEAST_REACH)
    )
    # Never denser than the covered rows, or the end of a file sorted by class would look new.
    others = _thinned(outside, min(len(outside) * len(kept) // len(covered), len(kept)))
    if (~inside).mean() * len(positions) < MISSING_LABELS or len(others) < NEIGHBOURS:
        return by_distance
    by_part = replace(by_distance, points=np.concatenate([kept, others]), n_covered=len(kept))
    return by_part if by_part.density_ratio(_thinned(outside)).mean() < SHIFTED_BELOW else by_distance


def unfamiliar_share(support: Floats | float) -> float:
    return float(np.mean(1 - support)) / (1 - LEAST_SUPPORT)


def _thinned(rows: Floats, size: int = MOST_POINTS) -> Floats:
    return rows[np.random.default_rng(0).permutation(len(rows))[:size]]
