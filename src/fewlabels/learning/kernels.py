"""Inner products, distances, kernels and nearest neighbours, between dense or sparse rows."""

from typing import Literal

import numpy as np
from scipy import sparse

from fewlabels.archive import operation
from fewlabels.pool import Floats, Ints, Matrix, dense, is_sparse

# scikit-learn multiplies sparse rows several times faster than SciPy does, but takes a second to import.
_WORTH_AN_IMPORT = 4_000_000
_ENTRIES_AT_ONCE = 200_000


def squared_norms(rows: Matrix) -> Floats:
    if is_sparse(rows):
        return np.asarray(rows.multiply(rows).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", rows, rows)


def unit_length(rows: Matrix) -> Matrix:
    lengths = np.sqrt(squared_norms(rows))
    factors = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-12)
    return (sparse.diags(factors) @ rows).tocsr() if is_sparse(rows) else rows * factors[:, None]


def inner_products(left: Matrix, right: Matrix) -> Floats:
    if is_sparse(left) and left.shape[0] * right.shape[0] > _WORTH_AN_IMPORT:
        from sklearn.utils.extmath import safe_sparse_dot

        return safe_sparse_dot(left, right.T, dense_output=True)
    return dense(left @ right.T)


def squared_distances(left: Matrix, right: Matrix, factor: float = 1.0) -> Floats:
    """Times a positive `factor`. Centre rows that lie far from 0: the expansion loses their differences."""
    distances = _expansion(left, right, float(factor))
    return np.abs(distances, out=distances)  # rounding can leave the smallest below 0


def _expansion(left: Matrix, right: Matrix, factor: float) -> Floats:
    """factor · (‖x‖² − 2xᵀz + ‖z‖²). For narrow rows one product does it, which saves three passes."""
    right = right.astype(np.result_type(left.dtype, right.dtype), copy=False)  # so that both ways round alike
    left_norms, right_norms = squared_norms(left), squared_norms(right)
    if is_sparse(left) or left.shape[1] > min(left.shape[0], right.shape[0]):
        values = inner_products(left, right)
        values *= -2 * factor
        values += factor * left_norms[:, None]
        values += factor * right_norms
        return values
    left = np.column_stack([left, left_norms, np.ones_like(left_norms)])
    return left @ (factor * np.column_stack([-2 * right, np.ones_like(right_norms), right_norms])).T


def rbf(left: Matrix, right: Matrix, gamma: float = 1.0) -> Floats:
    values = squared_distances(left, right, gamma)
    return np.exp(np.negative(values, out=values), out=values)


def laplace(left: Matrix, right: Matrix, gamma: float = 1.0) -> Floats:
    values = squared_distances(left, right, gamma**2)
    np.sqrt(values, out=values)
    return np.exp(np.negative(values, out=values), out=values)


def matern(left: Matrix, right: Matrix) -> Floats:
    """Matérn 5/2."""
    values = squared_distances(left, right, 5)
    distances = np.sqrt(values)
    values *= 1 / 3
    values += distances
    values += 1
    values *= np.exp(np.negative(distances, out=distances), out=distances)
    return values


@operation("kernel")
class Kernel:
    shape: Literal["linear", "rbf", "laplace", "matern"]
    gamma: float = 1.0
    """Of the RBF and the Laplace kernel."""
    scales: Floats | float = 1.0
    """The Matérn kernel sees the columns times these."""
    trend: float = 0.0
    """The weight of a linear kernel that is added to the Matérn kernel."""

    def __call__(self, left: Matrix, right: Matrix) -> Floats:
        if self.shape == "linear":
            return inner_products(left, right)
        if self.shape == "matern":
            values = matern(left * self.scales, right * self.scales)
            values += inner_products(left, self.trend * right)
            return values
        return {"rbf": rbf, "laplace": laplace}[self.shape](left, right, self.gamma)


def nearest(rows: Floats, points: Floats, k: int) -> Ints:
    """For each row, the indices of its k nearest points, exactly and nearest first.

    For a small k, taking the maximum k times is several times faster than a partial sort.
    """
    targets = np.column_stack([points, -0.5 * squared_norms(points)]).T.copy()
    rows = np.column_stack([rows, np.ones(len(rows), np.float32)])
    found, step = np.empty((len(rows), k), np.intp), max(_ENTRIES_AT_ONCE // len(points), 128)
    # Reused, since a Dask worker hands freed memory back to the system, and pays again for each page.
    scratch = np.empty((min(step, len(rows)), len(points)), np.result_type(rows, targets))
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        closeness, each_row = np.matmul(some, targets, out=scratch[: len(some)]), np.arange(len(some))
        for turn in range(k):
            found[start : start + step, turn] = best = closeness.argmax(axis=1)
            closeness[each_row, best] = -np.inf
    return found
