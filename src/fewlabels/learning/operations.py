"""The steps from which a fitted model is built. Each holds arrays, and only predicts.

A model in a project predicts through these, and the model file stores them, so the two cannot disagree.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.special import softmax

from fewlabels.archive import operation
from fewlabels.learning.kernels import Kernel, nearest, unit_length
from fewlabels.pool import Floats, Ints, Matrix, Rows, dense, is_sparse

ViewMatrices: TypeAlias = dict[str, Matrix]
"""Some rows in each view, by the view's name. A view is one way to see the rows, such as by their ranks."""
Step: TypeAlias = Callable[[Matrix], Matrix]
Formula: TypeAlias = Callable[[ViewMatrices], Matrix]

FLAG_HEIGHT = 1.4  # what a yes counts for, beside columns of unit variance
FEW_ROWS = 256
_ENTRIES_AT_ONCE, _PATHS_AT_ONCE = 250_000, 40_000


@operation("pipeline")
class Pipeline:
    """Lays some views side by side, and takes them through the steps."""

    inputs: Sequence[str]
    steps: Sequence[Step] = ()

    def __call__(self, seen: ViewMatrices) -> Matrix:
        return apply(self.steps, _side_by_side([seen[name] for name in self.inputs]))


@operation("weighted_sum")
class WeightedSum:
    """Adds formulas up, and takes the sum through the steps."""

    terms: Sequence[tuple[float, Formula]]
    steps: Sequence[Step] = ()

    def __call__(self, seen: ViewMatrices) -> Matrix:
        first, *others = (weight * formula(seen) for weight, formula in self.terms)
        return apply(self.steps, sum(others, first))


@operation("rescale")
class Rescale:
    """(rows − shift) × scale."""

    shift: Floats | None = None
    scale: Floats | float = 1.0
    to_float32: bool = False

    def __call__(self, rows: Matrix) -> Matrix:
        scaled = (rows if self.shift is None else rows - self.shift) * self.scale
        return scaled.astype(np.float32, copy=False) if self.to_float32 else scaled


@operation("projection")
class Projection:
    """rows[:, columns] @ basis, where either may be left out. The result is dense."""

    basis: Floats | None
    columns: Ints | None = None

    def __call__(self, rows: Matrix) -> Floats:
        rows = rows if self.columns is None else rows[:, self.columns]
        return dense(rows) if self.basis is None else rows @ self.basis


@operation("unit_length")
class UnitLength:
    signs_only: bool = False

    def __call__(self, rows: Matrix) -> Matrix:
        return unit_length(rows.sign() if self.signs_only and is_sparse(rows) else rows)


@operation("softmax")
class Softmax:
    inverse_temperature: float = 1.0

    def __call__(self, rows: Floats) -> Floats:
        logits = self.inverse_temperature * rows
        # The floor keeps the results and their squares from being subnormal numbers, which are very slow.
        return softmax(np.maximum(logits - logits.max(axis=1, keepdims=True), -30), axis=1)


@operation("clip")
class Clip:
    low: float
    high: float

    def __call__(self, rows: Floats) -> Floats:
        return rows.clip(self.low, self.high)


@operation("interpolation")
class Interpolation:
    """A piecewise linear function of each cell."""

    knots: Floats
    values: Floats

    def __call__(self, rows: Floats) -> Floats:
        return np.interp(rows, self.knots, self.values)


@operation("standard_scores")
class StandardScores:
    """A table with its numbers as standard scores that flatten out beyond `bend`, and its flags as flags."""

    cuts: Floats
    """For each column, the value above which a flag is a yes."""
    numbers: Ints
    """The columns that are no flags."""
    mean: Floats
    spread: Floats
    bend: float

    def __call__(self, rows: Matrix) -> Floats:
        columns, numbers = _flags_and_numbers(dense(rows), self.cuts, self.numbers)
        standard = ((numbers - self.mean[:, None]) / self.spread[:, None]).clip(-1e30, 1e30)
        columns[self.numbers] = self.bend * np.arcsinh(standard.astype(np.float32) / self.bend)
        return columns.T.copy()


@operation("ranks")
class Ranks:
    """As `StandardScores`, but each column of numbers becomes its ranks."""

    cuts: Floats
    numbers: Ints
    ranks: Sequence[Interpolation]

    def __call__(self, rows: Matrix) -> Floats:
        columns, numbers = _flags_and_numbers(dense(rows), self.cuts, self.numbers)
        for column, cells, rank in zip(self.numbers, numbers, self.ranks, strict=True):
            columns[column] = rank(cells)
        return columns.T.copy()


@operation("ramps")
class Ramps:
    """Each output is one column between `low` and `high`, and flat outside."""

    columns: Ints
    low: Floats
    high: Floats
    scales: Floats

    def __call__(self, rows: Floats) -> Floats:
        return (rows.take(self.columns, axis=1).clip(self.low, self.high) - self.low) * self.scales


@operation("neighbour_average")
class NeighbourAverage:
    """The mean of `values` at a row's k nearest points, mixed with the share `kept` of the row itself."""

    points: Floats
    values: Floats
    k: int
    kept: float = 0.0

    def __call__(self, rows: Floats) -> Floats:
        return self.along(neighbour_links(rows, self.points, self.k), rows)

    def along(self, links: sparse.csr_matrix, rows: Floats) -> Floats:
        """The same, for rows whose neighbours are known."""
        means = links @ self.values
        return self.kept * rows + (1 - self.kept) * means if self.kept else means


@operation("kernel_expansion")
class KernelExpansion:
    """kernel(rows, basis) @ weights + intercepts."""

    kernel: Kernel
    basis: Matrix
    weights: Floats
    intercepts: Floats

    def __call__(self, rows: Matrix) -> Floats:
        if self.kernel.shape == "linear" and rows.shape[0] > FEW_ROWS:
            return rows @ (self.basis.T @ self.weights) + self.intercepts
        step = max(_ENTRIES_AT_ONCE // len(self.weights), 512)
        starts = range(0, max(rows.shape[0], 1), step)
        blocks = [self.kernel(rows[start : start + step], self.basis) @ self.weights for start in starts]
        return np.concatenate(blocks) + self.intercepts


@operation("gaussians")
class Gaussians:
    """For each class or cluster, a row's log density under a normal distribution, plus an offset."""

    means: Floats
    whiteners: Floats
    offsets: Floats

    def __call__(self, rows: Floats) -> Floats:
        whiteners = np.ascontiguousarray(self.whiteners)  # as a file holds them, so that both round alike
        centres, distances = self.means[:, None] @ whiteners, []
        for block in np.array_split(rows, len(rows) // max(_ENTRIES_AT_ONCE // self.means.size, 64) + 1):
            whitened = block @ whiteners
            whitened -= centres
            distances.append(np.einsum("cri,cri->rc", whitened, whitened))
        return self.offsets - np.concatenate(distances) / 2


@operation("trees")
class Trees:
    """The mean of regression trees. The arrays have an entry for each node, and begin with the roots."""

    n_trees: int
    columns: Ints
    thresholds: Floats
    children: Ints
    """The left child, which the right one follows. A leaf is its own left child."""
    values: Floats
    """Nodes × outputs."""

    def __call__(self, rows: Floats) -> Floats:
        blocks = np.array_split(rows, len(rows) * self.n_trees // _PATHS_AT_ONCE + 1)
        return np.concatenate([self.values[self.leaves(block)].mean(axis=0) for block in blocks])

    def leaves(self, rows: Floats) -> Ints:
        """Trees × rows. Paths that have ended wait at their leaf, and are dropped every few levels."""
        cells = rows.astype(np.float32).ravel()
        nodes = np.repeat(np.arange(self.n_trees), len(rows))
        starts = np.tile(np.arange(len(rows)) * rows.shape[1], self.n_trees)
        paths, leaves = np.arange(len(nodes)), np.empty(len(nodes), np.intp)
        while len(paths):
            for _ in range(4):
                goes_right = cells.take(starts + self.columns.take(nodes)) > self.thresholds.take(nodes)
                nodes = self.children.take(nodes) + goes_right
            leaves[paths] = nodes
            going = np.flatnonzero(self.children.take(nodes) != nodes)
            nodes, starts, paths = nodes.take(going), starts.take(going), paths.take(going)
        return leaves.reshape(self.n_trees, len(rows))


def apply(steps: Iterable[Step], rows: Matrix) -> Matrix:
    for step in steps:
        rows = step(rows)
    return rows


def features_of(rows: Rows) -> ViewMatrices:
    """The rows' features, under the names by which formulas take them."""
    return {f"features/{part}": matrix for part, matrix in rows.parts.items()}


def evaluate(formulas: Mapping[str, Formula], known: ViewMatrices) -> ViewMatrices:
    """The known views and those of the formulas, each of which may take the ones before it."""
    seen = dict(known)
    for name, formula in formulas.items():
        seen[name] = formula(seen)
    return without_intermediates(seen)


def without_intermediates(seen: ViewMatrices) -> ViewMatrices:
    """A name with a slash marks a matrix from which views are made, but which no model takes."""
    return {name: view for name, view in seen.items() if "/" not in name}


def exact_if_few(seen: ViewMatrices) -> ViewMatrices:
    """In float32, a row alone would be rounded differently from the same row among a few others."""
    return {
        name: view.astype(np.float64) if view.shape[0] <= FEW_ROWS else view for name, view in seen.items()
    }


def neighbour_links(rows: Floats, points: Floats, k: int) -> sparse.csr_matrix:
    """The matrix that averages each row's k nearest points."""
    found = nearest(rows, points, k)
    entries = np.full(found.size, 1 / k, np.float32), found.ravel(), np.arange(0, found.size + 1, k)
    return sparse.csr_matrix(entries, (len(rows), len(points)))


def _flags_and_numbers(rows: Floats, cuts: Floats, numbers: Ints) -> tuple[Floats, Floats]:
    """Every column as a flag, and the columns of numbers. Both are columns × rows."""
    return np.float32(FLAG_HEIGHT) * (cuts[:, None] < rows.T).copy(), rows.T[numbers]


def _side_by_side(matrices: list[Matrix]) -> Matrix:
    if len(matrices) == 1:
        return matrices[0]
    if all(map(is_sparse, matrices)):
        return sparse.hstack(matrices, format="csr")
    return np.hstack([dense(matrix) for matrix in matrices])
