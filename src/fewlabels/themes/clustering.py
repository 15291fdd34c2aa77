"""Groups rows by k-means, after each row is averaged with its nearest neighbours.

The constants were chosen on the sets that `benchmarks.themes` marks as tuned.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import randomized_svd

from fewlabels.learning.kernels import nearest, unit_length
from fewlabels.pool import Bools, Floats, Ints, Matrix, Part, Pool, Rows

SAMPLE_SIZE = 4_000
WIDTH = 128
NARROW = 32
"""With fewer columns, rows are compared by distance. With more, by direction."""
NEIGHBOURS, FIRST_STEPS, STEPS = 15, 3, 4
RIDGE, REFINEMENTS = 0.003, 3
MAIN_PARTS: tuple[Part, ...] = ("embedding", "picture", "vectors")
SIDE_WEIGHTS: dict[Part, float] = {"tone": 0.7, "words": 0.6}
CLEAR_CLUSTERS = 0.33
"""Where this share of a row's neighbours are each other's too, the side parts get half their weight."""
MOST_ROWS_WITH_WORDS = 100_000
COUNTS = (2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 36, 54, 80)
COHESION_KEPT = 0.95
MOST_CANDIDATES = 300
PERMUTATIONS, FALSE_ALARMS = 100, 0.03
CORE_SHARE = 0.5
"""At the heart of a new theme, at least this share of the neighbours are new rows."""


@dataclass(frozen=True, eq=False)
class Cluster:
    positions: Ints
    """Its rows' positions in the pool, in order."""
    examples: Ints
    """The positions of a few rows that are typical, and unlike each other."""


class Clustering:
    """The work that does not depend on the number of clusters, so that another number takes little time."""

    def __init__(self, pool: Pool, seed: int = 0, positions: Ints | None = None) -> None:
        """`positions` are the rows to group, in order. By default all are."""
        self._seed = seed
        self._positions = np.arange(len(pool)) if positions is None else positions
        self._pool = Pool({part: pool.parts[part] for part in _parts_of(pool)})
        rng = np.random.default_rng([seed, 9])
        size = min(len(self._positions), SAMPLE_SIZE)
        self.sample = np.sort(rng.choice(self._positions, size, replace=False))
        parts = self._pool.take(self.sample).parts
        self._projection = _Projection(parts, seed)
        # Copies of one row would be each other's only neighbours.
        _, self._firsts, self._copy_of = np.unique(
            self._projection(parts).round(4), axis=0, return_index=True, return_inverse=True
        )
        self._places = self._projection({part: rows[self._firsts] for part, rows in parts.items()})
        self._is_wide = self._places.shape[1] > NARROW
        self._points = self._normalised(self._places)
        rough = self._smoothed(_random_walk(self._points), FIRST_STEPS)
        self._walk = _random_walk(self._normalised(self._points + rough))
        self._smooth = self._smoothed(self._walk, STEPS)

    def clusters(self, n: int | None = None, examples: int = 5) -> list[Cluster]:
        """At most `n`, the largest first. By default as many as hold together well."""
        labels = self._labels(min(n or self._natural_count(), len(self._points)), tries=4)
        assigned = self._assigned(labels, self._positions)
        clusters = []
        for label in np.argsort(-np.bincount(assigned), kind="stable"):
            rows = assigned == label
            typical = self._examples(np.flatnonzero(labels == label), examples)
            clusters.append(Cluster(self._positions[rows], self.sample[self._firsts[typical]]))
        return clusters

    def representatives(self, n: int, known: Ints, is_open: Bools) -> Ints:
        """Of n clusters, the most typical open row of each that holds no `known` row, the largest first."""
        labels = self._labels(min(n, len(self._points)))
        positions, points = self.sample[self._firsts], self._points + self._smooth
        sizes = np.bincount(labels[self._copy_of])
        sizes[self._assigned(labels, known)] = 0
        chosen = []
        for label in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
            if len(members := np.flatnonzero((labels == label) & is_open[positions])):
                offsets = points[members] - points[members].mean(axis=0)
                chosen.append(members[np.square(offsets).sum(axis=1).argmin()])
        return positions[chosen]

    def apart(self, group: Ints) -> Ints:
        """Those of these rows whose neighbours are in the group too, more than any row's are by chance."""
        has_others = np.bincount(self._copy_of, ~np.isin(self.sample, group)) > 0
        rng = np.random.default_rng(self._seed)
        marks = np.column_stack([~has_others, *(rng.permutation(~has_others) for _ in range(PERMUTATIONS))])
        shares = self._walk @ (self._walk @ marks.astype(np.float32))
        by_chance = np.quantile(shares[:, 1:].max(axis=0), 1 - FALSE_ALARMS)
        if shares[:, 0].max() <= max(by_chance, CORE_SHARE):
            return group[:0]
        is_apart = shares[:, 0] > (max(by_chance, CORE_SHARE) + marks.mean()) / 2
        # Rows outside the sample go with the nearest of many small clusters.
        small = self._labels(min(COUNTS[-1], len(self._points)))
        kinds, labels = np.unique(2 * small + is_apart, return_inverse=True)
        return group[kinds[self._assigned(labels, group)] % 2 == 1]

    def _assigned(self, labels: Ints, positions: Ints) -> Ints:
        """The cluster of each of these rows of the pool."""
        members = _one_hot(labels)
        centres = members.T @ self._places / members.sum(axis=0)[:, None]
        centre_of = partial(_nearest_centre, self._projection, centres)
        # The sample's rows were placed with their neighbours' help, which is better.
        index = np.minimum(self.sample.searchsorted(positions), len(self.sample) - 1)
        assigned, is_other = labels[self._copy_of[index]], self.sample[index] != positions
        others = positions[is_other]
        if len(others) > len(self._pool) / 4:
            assigned[is_other] = self._pool.map_blocks(centre_of, np.concatenate, threaded=True)[others]
        elif len(others):
            blocks = np.array_split(others, 1 + len(others) // SAMPLE_SIZE)
            assigned[is_other] = np.concatenate([centre_of(self._pool.take(block)) for block in blocks])
        return assigned

    def _labels(self, n: int, tries: int = 1, starts: Floats | None = None) -> Ints:
        init = "k-means++" if starts is None else starts
        k_means = KMeans(n, init=init, n_init=tries, random_state=self._seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of too few points
            labels = k_means.fit_predict(self._smooth)
        for _ in range(REFINEMENTS if self._is_wide and len(self._points) > 2 * WIDTH else 0):
            labels = self._refined(labels)
        return np.unique(labels, return_inverse=True)[1]

    def _refined(self, labels: Ints) -> Ints:
        """A linear discriminant stresses the directions that part the clusters, and the rows choose again."""
        points, members = self._points, _one_hot(labels)
        targets = members / np.sqrt(members.sum(axis=0) + 1)
        moments = points.T @ points + RIDGE * len(points) * np.eye(points.shape[1], dtype=np.float32)
        scores = points @ np.linalg.solve(moments, points.T @ (targets - targets.mean(axis=0)))
        scores = unit_length(scores + self._walk @ (self._walk @ scores))
        return (scores @ unit_length(members.T @ scores).T).argmax(axis=1)

    def _natural_count(self) -> int:
        """The largest number whose clusters hold together nearly as well as any number's do."""
        counts = [
            n for n in COUNTS if n <= max(1.5 * np.sqrt(len(self._points)), 2) and n <= len(self._points)
        ]
        # Seeding takes longest, and the first n seeds of a larger number serve for n.
        starts, _ = kmeans_plusplus(self._smooth, max(counts, default=1), random_state=self._seed)
        cohesion = np.array([self._cohesion(self._labels(n, starts=starts[:n])) for n in counts])
        return max(
            (n for n, each in zip(counts, cohesion, strict=True) if each >= COHESION_KEPT * cohesion.max()),
            default=1,
        )

    def _cohesion(self, labels: Ints) -> float:
        """The share of links to neighbours that stay within a cluster, beyond chance: Cohen's kappa."""
        members = _one_hot(labels)
        within = float(np.vdot(members, self._walk @ members)) / len(labels)
        by_chance = float(np.square(members.mean(axis=0)).sum())
        return (within - by_chance) / (1 - by_chance + 1e-9)

    def _examples(self, members: Ints, size: int) -> Ints:
        """Greedy k-medoids: each next row is the one that most lowers the others' distance to an example."""
        members = np.random.default_rng(self._seed).permutation(members)[:MOST_CANDIDATES]
        points = self._points[members] + self._smooth[members]
        squares = np.square(points).sum(axis=1)
        distances = np.sqrt(np.maximum(squares[:, None] + squares - 2 * points @ points.T, 0))
        chosen: list[int] = []
        for _ in range(min(size, len(members))):
            left = np.minimum(distances, distances[chosen].min(axis=0, initial=np.inf)).sum(axis=1)
            left[chosen] = np.inf
            chosen.append(int(left.argmin()))
        return members[chosen]

    def _smoothed(self, walk: sparse.csr_matrix, steps: int) -> Floats:
        points = self._points
        for _ in range(steps):
            points = walk @ points
        return self._normalised(points - points.mean(axis=0))

    def _normalised(self, points: Floats) -> Floats:
        return unit_length(points) if self._is_wide else points


def unlike_earlier(pool: Pool, first_new: int, seed: int) -> Ints:
    """The positions from `first_new` on whose rows crowd together where there are hardly any earlier ones."""
    rng = np.random.default_rng([seed, 10])
    earlier = rng.choice(first_new, min(first_new, SAMPLE_SIZE * 2 // 3), replace=False)
    later = np.arange(first_new, len(pool))
    if not len(earlier) or not len(later):
        return later[:0]
    some = rng.choice(later, min(len(later), 1 + len(earlier) // 2), replace=False)
    return Clustering(pool, seed, np.sort(np.concatenate([earlier, some]))).apart(later)


class _Projection:
    """Weighs the parts of the features, and reduces them to their main directions."""

    def __init__(self, sample: Mapping[Part, Matrix], seed: int) -> None:
        self._topics = {
            part: _directions(rows, seed) for part, rows in sample.items() if sparse.issparse(rows)
        }
        parts = self._dense(sample)
        means = {part: rows.mean(axis=0) for part, rows in parts.items()}
        centred = {part: rows - means[part] for part, rows in parts.items()}
        main, *others = centred.values()
        side = 0.5 if others and _transitivity(unit_length(main)) > CLEAR_CLUSTERS else 1.0
        scales = {
            part: (side * SIDE_WEIGHTS[part] if part in SIDE_WEIGHTS else 1)
            / (float(np.sqrt(np.square(rows).sum(axis=1).mean())) or 1)
            for part, rows in centred.items()
        }
        basis = _directions(np.hstack([scales[part] * centred[part] for part in parts]), seed)
        pieces = np.split(basis, np.cumsum([len(mean) for mean in means.values()])[:-1])
        self._maps = {part: scales[part] * piece for part, piece in zip(parts, pieces, strict=True)}
        self._offset = sum(means[part] @ self._maps[part] for part in parts)

    def __call__(self, rows: Mapping[Part, Matrix], then: Floats | None = None) -> Floats:
        """The rows' places, times the matrix `then`. Multiplying by that first spares most of the work."""
        then = np.eye(np.size(self._offset), dtype=np.float32) if then is None else then
        return (
            sum(each @ (self._maps[part] @ then) for part, each in self._dense(rows).items())
            - self._offset @ then
        )

    def _dense(self, rows: Mapping[Part, Matrix]) -> dict[Part, Floats]:
        """Sparse parts become their latent topics (LSA)."""
        return {
            part: unit_length(each @ self._topics[part]) if part in self._topics else each
            for part, each in rows.items()
        }


def _parts_of(pool: Pool) -> list[Part]:
    """Beside texts or pictures a table's columns are left out, since they seldom say what a row is about."""
    if main := [part for part in MAIN_PARTS if part in pool.parts]:
        too_slow = {"words"} if len(pool) > MOST_ROWS_WITH_WORDS else set()
        return main + [part for part in SIDE_WEIGHTS if part in pool.parts and part not in too_slow]
    return ["words"] if "words" in pool.parts else list(pool.parts)


def _directions(rows: Matrix, seed: int) -> Floats:
    """Columns × the main directions of the rows."""
    rank = min(WIDTH, *rows.shape)
    return randomized_svd(rows, rank, n_iter=2, random_state=seed)[2].T.astype(np.float32)


def _links(points: Floats, most: int) -> sparse.csr_matrix:
    """Each row's links to its nearest neighbours, of which the nearer weigh more."""
    size = min(most, len(points) // 10)
    if not size:
        return sparse.identity(len(points), np.float32, "csr")
    found = nearest(points, points, size + 1)[:, 1:]  # the nearest is the row itself
    weights = np.tile(1 / np.sqrt(1 + np.arange(size, dtype=np.float32)), len(points))
    return sparse.csr_matrix((weights, found.ravel(), np.arange(0, found.size + 1, size)), (len(points),) * 2)


def _random_walk(points: Floats) -> sparse.csr_matrix:
    """The matrix that averages each row's neighbours."""
    links = _links(points, NEIGHBOURS)
    links = links + links.T
    return sparse.diags(1 / np.asarray(links.sum(axis=1)).ravel()) @ links


def _transitivity(points: Floats) -> float:
    links = _links(points, 10)
    links = (links + links.T).sign()
    return float((links @ links).multiply(links).sum() / np.square(links.sum(axis=1)).sum())


def _one_hot(labels: Ints) -> Floats:
    return (labels[:, None] == np.unique(labels)).astype(np.float32)


def _nearest_centre(projection: _Projection, centres: Floats, rows: Rows) -> Ints:
    return (projection(rows.parts, centres.T) - np.square(centres).sum(axis=1) / 2).argmax(axis=1)
