"""Which new rows are unlike those that a model learnt from, and whether a set of them is as a whole.

A row is judged by its distance to the nearest row in a random sample of the pool. Its p-value is the share of
the sample that lies as far from the rest (Bates et al. 2023, "Testing for outliers with conformal p-values").

A set is judged by a permutation test on nearest neighbours (Schilling 1986, "Multivariate two-sample tests
based on nearest neighbors"). Rows of an unseen class lie far from the sample and close to each other, and the
statistic multiplies the two signs.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.special import bdtrc

from fewlabels.archive import operation
from fewlabels.learning.kernels import squared_distances, unit_length
from fewlabels.pool import Bools, Floats, Ints, Matrix, Part, Pool, Rows, dense
from fewlabels.pool.sources import stack

MARKED_BY_CHANCE = 0.03
"""The share of rows like the pool's that lie far enough out to be marked."""
FLAGGED_BY_CHANCE = 0.03
"""The level of the test of a set."""

# Each space is searched apart. A text's two embeddings find a new class sooner side by side than alone.
_SPACES: tuple[tuple[Part, ...], ...] = (("vectors",), ("columns",), ("embedding", "wording"), ("picture",))
_MOST_SAMPLED, _FEWEST_SAMPLED, _MOST_SAMPLED_VALUES = 2000, 20, 2_000_000
_MOST_TESTED = 500
_PERMUTATIONS = 199
_CLOSE_NEIGHBOURS = 5
_NEIGHBOURHOODS = (3, 6, 12, 24)
_CHUNK_ROWS = 256
_SAME_ROW = 1e-5  # a squared distance that is only rounding
# As -log p, whose mean is 1 among rows like the pool's.
_ISOLATED_ROW, _ISOLATED_GROUP = 1.0, 2.0


@dataclass(frozen=True)
class Novelty:
    unfamiliar: Bools
    """For each row."""
    differs: bool
    """Whether the rows as a set differ from the pool by more than chance."""


@operation("standard scores for distances")
class Scaling:
    """Puts features on one scale, with far tails pulled in. Without a `spread`, rows get unit length."""

    centre: Floats | None = None
    spread: Floats | None = None

    @classmethod
    def fit(cls, part: Part, sample: Matrix) -> "Scaling":
        if sparse.issparse(sample):
            return cls()
        centre, spread = sample.mean(axis=0, dtype=np.float64), sample.std(axis=0, dtype=np.float64)
        if part == "vectors":
            return cls(centre, np.where(spread > 0, spread, 1))
        return cls(centre, np.ones_like(spread) if part == "columns" else None)  # those are scaled already

    def __call__(self, rows: Matrix) -> Matrix:
        if self.centre is None:
            return unit_length(sparse.csr_matrix(rows, dtype=np.float32))
        scores = dense(rows) - self.centre
        if self.spread is None:
            points = unit_length(scores)
        else:
            points = 2 * np.arcsinh(scores / self.spread / 2) / np.sqrt(len(self.centre))
        return points.astype(np.float16).astype(np.float32)  # as the sample is stored


@operation("sample for novelty")
class Reference:
    """A random sample of the pool, and the labelled rows, in one space of features."""

    scalings: Mapping[Part, Scaling]
    sample: Matrix
    radii: Floats
    """How far each sampled row is from its neighbours. A distance counts for less where rows are sparse."""
    sample_scores: Floats
    """Each sampled row's isolation from the others, in order."""
    labelled: Matrix
    labelled_limit: float
    """The furthest that any labelled row is from its close neighbours among the labelled rows."""

    @classmethod
    def fit(cls, parts: Sequence[Part], sample: Rows, labelled: Rows) -> "Reference":
        scalings = {part: Scaling.fit(part, sample.parts[part]) for part in parts}
        points, known = _points(scalings, sample), _points(scalings, labelled)
        nearest, distances = _neighbours(points, _CLOSE_NEIGHBOURS)
        radii = _radii(distances)
        scores = np.sort(distances[:, 0] / np.sqrt(radii[nearest[:, 0]]))
        limit = np.inf
        if known.shape[0] >= _FEWEST_SAMPLED:
            limit = float(_neighbours(known, _CLOSE_NEIGHBOURS)[1].max())
        return cls(scalings, _compact(points), radii, scores, _compact(known), limit)

    def p_values(self, rows: Rows) -> Floats:
        """The share of the sample that is as isolated as each row. 0 for a row far from all labelled ones."""
        points, size = _points(self.scalings, rows), len(self.sample_scores)
        nearest, distances = _nearest(points, self.sample.astype(np.float32))
        shares = 1 - self.sample_scores.searchsorted(distances / np.sqrt(self.radii[nearest])) / size
        return np.where(self.is_far_from_labelled(points), 0, shares)

    def is_far_from_labelled(self, points: Matrix) -> Bools:
        if np.isinf(self.labelled_limit):
            return np.zeros(points.shape[0], bool)
        return _nearest(points, self.labelled.astype(np.float32))[1] > self.labelled_limit


@operation("novelty detector")
class NoveltyDetector:
    references: Sequence[Reference]

    @classmethod
    def fit(cls, pool: Pool, labelled: Ints, seed: int) -> "NoveltyDetector":
        """A pool that is too small to show what is usual gives a detector that marks nothing."""
        if len(pool) < _FEWEST_SAMPLED:
            return cls([])
        spaces = [[part for part in parts if part in pool.parts] for parts in _SPACES]
        spaces += [["words"]] if "words" in pool.parts and "embedding" not in pool.parts else []
        first = pool.take([0]).parts
        width = sum(first[part].shape[1] for part in chain(*spaces) if not sparse.issparse(first[part]))
        size = int(np.clip(_MOST_SAMPLED_VALUES // max(width, 1), _MOST_TESTED, _MOST_SAMPLED))
        rng = np.random.default_rng([seed, len(pool)])
        sample = pool.take(np.sort(rng.choice(len(pool), min(size, len(pool)), replace=False)))
        known = pool.take(np.sort(rng.permutation(labelled)[:size]))
        return cls([Reference.fit(parts, sample, known) for parts in spaces if parts])

    def judge(self, pool: Pool, considered: Bools | None = None) -> Novelty:
        """Rows outside `considered`, such as a file's empty lines, are never marked and do not count."""
        if not self.references:
            return Novelty(np.zeros(len(pool), bool), False)
        considered = np.ones(len(pool), bool) if considered is None else considered
        p_values = pool.map_blocks(self._p_values, np.concatenate, threaded=True)
        unfamiliar = considered & (p_values.min(axis=1) < MARKED_BY_CHANCE / len(self.references))
        rng, size = np.random.default_rng(0), len(self.references[0].radii)
        tested = np.sort(rng.permutation(np.flatnonzero(considered))[: min(_MOST_TESTED, size)])
        if len(tested) < _CLOSE_NEIGHBOURS:
            return Novelty(unfamiliar, False)
        rows = pool.take(tested)
        points = [_points(each.scalings, rows) for each in self.references]
        if not self._differs(points, rng):
            return Novelty(unfamiliar, False)
        # Now that something is known to be new, a row that is less far out counts if those near it are too.
        surprise = -np.log(p_values + 1 / size)
        around = partial(self._surprise_around, points, surprise[tested])
        groups = pool.map_blocks(around, np.concatenate, threaded=True)
        unfamiliar |= considered & ((surprise > _ISOLATED_ROW) & (groups > _ISOLATED_GROUP)).any(axis=1)
        return Novelty(unfamiliar, bool(unfamiliar.sum() >= MARKED_BY_CHANCE * considered.sum()))

    def share_far_from_labels(self) -> float | None:
        """The share of the pool's own rows that are unlike any labelled one. None with too few labels."""
        if all(np.isinf(each.labelled_limit) for each in self.references):
            return None
        far = [each.is_far_from_labelled(each.sample.astype(np.float32)) for each in self.references]
        return float(np.any(far, axis=0).mean())

    def _p_values(self, rows: Rows) -> Floats:
        return np.column_stack([each.p_values(rows) for each in self.references])

    def _surprise_around(self, points: Sequence[Matrix], surprise: Floats, rows: Rows) -> Floats:
        """For each row and space, the mean surprise of the tested rows nearest to it."""
        columns = []
        for each, tested, values in zip(self.references, points, surprise.T, strict=True):
            chunks = _distances(_points(each.scalings, rows), tested)
            nearest = [chunk.argpartition(_CLOSE_NEIGHBOURS - 1)[:, :_CLOSE_NEIGHBOURS] for chunk in chunks]
            columns.append(values[np.concatenate(nearest)].mean(axis=1))
        return np.column_stack(columns)

    def _differs(self, points: Sequence[Matrix], rng: np.random.Generator) -> bool:
        n_old, n_new = len(self.references[0].radii), points[0].shape[0]
        order = rng.permutation(n_old + n_new)  # so that ties in distance favour neither side
        is_new = order >= n_old
        splits = np.column_stack([is_new, *(rng.permutation(is_new) for _ in range(_PERMUTATIONS))])
        scores = []
        for each, tested in zip(self.references, points, strict=True):
            together = stack([each.sample.astype(np.float32), tested])[order]
            nearest, distances = _neighbours(together, _NEIGHBOURHOODS[-1])
            relative = distances / np.sqrt(_radii(distances)[nearest])
            evidence = _evidence(nearest, relative, splits)
            scores.append((evidence - evidence.mean()) / (evidence.std() or 1))
        strongest = np.max(scores, axis=0)
        return bool(np.mean(strongest >= strongest[0]) <= FLAGGED_BY_CHANCE)


def _points(scalings: Mapping[Part, Scaling], rows: Rows) -> Matrix:
    first, *others = (scaling(rows.parts[part]) for part, scaling in scalings.items())
    return np.hstack([first, *others]) if others else first


def _evidence(nearest: Ints, distances: Floats, splits: Bools) -> Floats:
    """For each split, how strongly some new rows both crowd together and keep away from the old ones.

    `splits` is rows × splits, and true for the rows that count as new.
    """
    gaps, n_old, counts = np.zeros(splits.shape, np.float32), np.zeros(splits.shape, np.uint8), []
    for place in range(_NEIGHBOURHOODS[-1]):
        is_old = ~splits[nearest[:, place]]
        gaps += distances[:, [place]] * (is_old & (n_old < _CLOSE_NEIGHBOURS))
        n_old += is_old
        if place + 1 in _NEIGHBOURHOODS:
            counts.append(place + 1 - n_old.T[splits.T])
    gaps += (_CLOSE_NEIGHBOURS - np.minimum(n_old, _CLOSE_NEIGHBOURS)) * distances.max(axis=1, keepdims=True)
    tails = [
        bdtrc(np.arange(size + 1) - 1, size, splits.mean())[count]
        for size, count in zip(_NEIGHBOURHOODS, counts, strict=True)
    ]
    crowding = -np.log(np.min(tails, axis=0)).reshape(splits.shape[1], -1)
    ranks = [np.sort(own).searchsorted(own[is_new]) for own, is_new in zip(gaps.T, splits.T, strict=True)]
    return (crowding * -np.log(1 - np.array(ranks) / len(gaps))).sum(axis=1)


def _distances(points: Matrix, others: Matrix) -> Iterator[Floats]:
    """Squared, for a chunk of the points at a time."""
    for start in range(0, points.shape[0], _CHUNK_ROWS):
        yield squared_distances(points[start : start + _CHUNK_ROWS], others)


def _nearest(points: Matrix, others: Matrix) -> tuple[Ints, Floats]:
    found = [
        (at := chunk.argmin(axis=1), chunk[np.arange(len(at)), at]) for chunk in _distances(points, others)
    ]
    nearest, squares = map(np.concatenate, zip(*found, strict=True))
    return nearest, _roots(squares)


def _neighbours(points: Matrix, count: int) -> tuple[Ints, Floats]:
    """Each point's nearest others, the closest first, and their distances."""
    found = []
    for number, squares in enumerate(_distances(points, points)):
        np.fill_diagonal(squares[:, number * _CHUNK_ROWS :], np.inf)
        some = squares.argpartition(count - 1)[:, :count]
        some = np.take_along_axis(some, np.take_along_axis(squares, some, 1).argsort(), 1)
        found.append((some, np.take_along_axis(squares, some, 1)))
    nearest, squares = map(np.concatenate, zip(*found, strict=True))
    return nearest, _roots(squares)


def _roots(squares: Floats) -> Floats:
    return np.sqrt(np.where(squares < _SAME_ROW, 0, squares))


def _radii(distances: Floats) -> Floats:
    """With a floor, since a row among its own copies is at no distance from them."""
    radii = distances[:, :_CLOSE_NEIGHBOURS].mean(axis=1)
    return radii + radii.mean() / 10 + _SAME_ROW


def _compact(points: Matrix) -> Matrix:
    return points if sparse.issparse(points) else points.astype(np.float16)
