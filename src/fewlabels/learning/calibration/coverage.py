"""Which rows the labels speak for. Held-out scores say nothing of rows unlike every labelled one."""

import numpy as np

from fewlabels.learning.kernels import squared_distances
from fewlabels.learning.views import ViewMatrices, Views
from fewlabels.learning.views.graph import nearest
from fewlabels.pool import Floats, Ints

VIEWS = ("embedding_lsa", "embedding_pca", "values")
MOST_POINTS = 1_000
# To be far, a row must pass this quantile of the distances to a label, and the pool's own spread of 1.
USUAL_QUANTILE, LEAST_REACH = 0.99, 1.0
# A stretch of the file counts as unlabelled if evenly spread labels would have put this many there.
MISSING_LABELS = 10
NEIGHBOURS = 20
# Rows like the labelled part's get about 0.85 by chance alone.
SHIFTED_BELOW = 0.7
# An unfamiliar row may still follow the same rules.
LEAST_SUPPORT = 0.2


class Coverage:
    """Gives each row its support: 1 for a row like those that the labels came from, else less.

    Distance alone finds only outlying rows, since active learning leaves easy regions nearly bare too.
    Appended rows of a new class show far better by having no neighbours in the labelled part of the file.
    """

    def __init__(self, views: Views, labelled: ViewMatrices, positions: Ints) -> None:
        """`labelled` holds the views of the rows at `positions`, in random order."""
        self._view = next(name for name in VIEWS if name in labelled)
        self._labelled = labelled[self._view][:MOST_POINTS]
        self._reach, self._points, self._n_covered = np.inf, self._labelled[:0], 0
        if len(positions) < NEIGHBOURS:
            return
        sample = views.sample[self._view]
        inside = (positions.min() <= views.positions) & (views.positions <= positions.max())
        # A few rows at the top of a large file may all have missed the sample.
        covered = sample[inside] if inside.sum() >= len(self._labelled) else self._labelled
        # The second nearest label, since a labelled row's nearest is itself.
        distances = np.partition(squared_distances(_thinned(covered), self._labelled), 1, axis=1)[:, 1]
        self._reach = max(float(np.sqrt(np.quantile(distances, USUAL_QUANTILE))), LEAST_REACH)
        if (~inside).mean() * len(positions) >= MISSING_LABELS:
            self._compare(covered, sample[~inside])

    def __call__(self, seen: ViewMatrices) -> Floats:
        rows = seen[self._view]
        support = self._density_ratio(rows) if self._n_covered else np.ones(len(rows))
        if np.isfinite(self._reach):
            closest = self._labelled[nearest(rows, self._labelled, 1)[:, 0]]
            support *= np.clip(2 - np.linalg.norm(rows - closest, axis=1) / self._reach, 0, 1)
        return np.maximum(support, LEAST_SUPPORT)

    def _compare(self, covered: Floats, outside: Floats) -> None:
        """Keeps some rows of both parts of the file, if the parts differ."""
        kept = _thinned(covered)
        # Never denser than the covered rows, or the end of a file sorted by class would look new.
        others = _thinned(outside, min(len(outside) * len(kept) // len(covered), len(kept)))
        if len(others) >= NEIGHBOURS:
            self._points, self._n_covered = np.concatenate([kept, others]), len(kept)
            if self._density_ratio(_thinned(outside)).mean() >= SHIFTED_BELOW:
                self._points, self._n_covered = self._points[:0], 0

    def _density_ratio(self, rows: Floats) -> Floats:
        covered = (nearest(rows, self._points, NEIGHBOURS) < self._n_covered).sum(axis=1)
        return covered / np.maximum(NEIGHBOURS - covered, covered)


def unfamiliar_share(support: Floats | float) -> float:
    return float(np.mean(1 - support)) / (1 - LEAST_SUPPORT)


def _thinned(rows: Floats, size: int = MOST_POINTS) -> Floats:
    return rows[np.random.default_rng(0).permutation(len(rows))[:size]]
