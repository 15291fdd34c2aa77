"""The kernel matrix of a fixed set of rows, and support vector machines on it.

A linear kernel matrix is never formed, and sparse rows stay sparse.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from fewlabels.errors import InputError
from fewlabels.learning.kernels import inner_products, rbf, squared_norms
from fewlabels.pool import Bools, Floats, Ints, Matrix, dense, is_sparse

MAX_HARDNESS = 1e3
"""The largest C · K(x, x). Past it the margin is as good as hard, and the solver can take hours."""


KernelChoice: TypeAlias = str | Callable[[Matrix, Matrix], Any]
""""linear", "rbf", or a function from two sets of rows to the matrix of their kernel values."""
Index: TypeAlias = Ints | slice

ALL = slice(None)


@dataclass(frozen=True, eq=False)
class StoredKernel:
    matrix: Floats

    def __len__(self) -> int:
        return len(self.matrix)

    @property
    def diagonal(self) -> Floats:
        return self.matrix.diagonal()

    def multiply(self, vector: Floats) -> Floats:
        return self.matrix @ vector

    def block(self, left: Index, right: Index) -> Floats:
        return self.matrix[left][:, right]

    def weighted(self, index: Index, weights: Floats) -> "StoredKernel":
        """Y K Y over some of the rows, with Y = diag(weights)."""
        matrix = self.block(index, index) * weights
        matrix *= weights[:, None]
        return StoredKernel(matrix)

    def centred(self) -> "StoredKernel":
        """The kernel of the same rows, once their mean in feature space is moved to 0."""
        means = self.matrix.mean(axis=0)
        matrix = self.matrix - means
        matrix -= (means - means.mean())[:, None]
        return StoredKernel(matrix)


@dataclass(frozen=True, eq=False)
class LinearKernel:
    """AAᵀ for A = rows − shares · meanᵀ. The subtraction stays implicit: it would fill sparse rows."""

    rows: Matrix
    shares: Floats
    mean: Floats

    @classmethod
    def of(cls, rows: Matrix) -> "LinearKernel":
        return cls(rows, np.ones(rows.shape[0]), np.zeros(rows.shape[1]))

    def __len__(self) -> int:
        return len(self.shares)

    @cached_property
    def diagonal(self) -> Floats:
        return np.maximum(squared_norms(self.rows) - 2 * self.shares * self._overlap, 0)

    @cached_property
    def _overlap(self) -> Floats:
        """The o for which AAᵀ = rows · rowsᵀ − o · sharesᵀ − shares · oᵀ."""
        return self.rows @ self.mean - self.shares * (self.mean @ self.mean) / 2

    @cached_property
    def _transposed(self) -> Matrix:
        return self.rows.T

    def multiply(self, vector: Floats) -> Floats:
        product = self.rows @ (self._transposed @ vector)
        return product - self._overlap * (self.shares @ vector) - self.shares * (self._overlap @ vector)

    def block(self, left: Index, right: Index) -> Floats:
        block = inner_products(*(self.rows if index is ALL else self.rows[index] for index in (left, right)))
        terms = np.column_stack([self._overlap, self.shares])
        block -= terms[left] @ terms[right, ::-1].T
        return block

    def weighted(self, index: Index, weights: Floats) -> "LinearKernel":
        """Y K Y over some of the rows, with Y = diag(weights)."""
        return LinearKernel(sparse.diags(weights) @ self.rows[index], self.shares[index] * weights, self.mean)

    def centred(self) -> "LinearKernel":
        rows = centre_full_columns(self.rows)
        return LinearKernel(rows, self.shares, np.asarray(rows.mean(axis=0)).ravel())


KernelMatrix: TypeAlias = StoredKernel | LinearKernel


def kernel_matrix(rows: Matrix, kernel: KernelChoice = "linear", gamma: float | None = None) -> KernelMatrix:
    """By default the RBF kernel's γ is 1 over the rows' mean squared distance from their centre."""
    if callable(kernel):
        return StoredKernel(_checked(kernel(rows, rows), rows.shape[0]))
    linear = LinearKernel.of(compact(rows))
    if kernel == "linear":
        return linear
    centred = linear.centred()
    return StoredKernel(rbf(centred.rows, centred.rows, gamma or 1 / (float(centred.diagonal.mean()) or 1)))


def compact(rows: Matrix) -> Matrix:
    """In double precision, and without a wide sparse matrix's empty columns, which would cost time."""
    if is_sparse(rows) and rows.shape[1] > rows.nnz:
        rows = without_empty_columns(rows)
    return rows.astype(np.float64, copy=False)


def without_empty_columns(rows: sparse.csr_matrix) -> sparse.csr_matrix:
    used, indices = np.unique(rows.indices, return_inverse=True)
    return sparse.csr_matrix((rows.data, indices, rows.indptr), shape=(rows.shape[0], max(len(used), 1)))


def centre_full_columns(rows: Matrix) -> Matrix:
    """Centres the columns with no gaps to fill. Only those can lie so far from 0 as to cost precision."""
    mean = np.asarray(rows.mean(axis=0)).ravel()
    if not is_sparse(rows):
        return rows - mean
    shift = mean * (rows.getnnz(axis=0) == rows.shape[0])
    if not shift.any():
        return rows
    return sparse.csr_matrix((rows.data - shift[rows.indices], rows.indices, rows.indptr), rows.shape)


def cosines(kernel: KernelMatrix, index: Index) -> Floats:
    """Those rows × all rows: the cosine of their angle in feature space, or 0 where either is zero."""
    lengths = np.sqrt(np.where(kernel.diagonal > 0, kernel.diagonal, np.inf))
    return kernel.block(ALL, index).T / lengths / lengths[index, None]


def effective_ridge(ridge: float, diagonal: Floats) -> float:
    """Raised where rounding would swallow it, as beside values near 1e12, so that K + λI can be inverted."""
    return max(ridge, 1e-12 * float(diagonal.max()))


def _checked(values: Any, n_rows: int) -> Floats:
    matrix = np.asarray(dense(values), dtype=np.float64)
    if matrix.shape != (n_rows, n_rows) or not np.isfinite(matrix).all():
        raise InputError(
            f"the kernel must return a finite number for each pair of rows, {n_rows:,} × {n_rows:,} here; "
            f"it returned shape {matrix.shape}, or NaN or infinity"
        )
    return matrix


def least_squares_duals(gram: Floats, targets: Bools, ridge: float) -> Floats:
    """The a for which w = Σᵢ aᵢ φ(xᵢ) minimises Σᵢ (wᵀφ(xᵢ) − yᵢ)² + λ‖w‖², with y = ±1."""
    shifted = gram + effective_ridge(ridge, gram.diagonal()) * np.eye(len(gram))
    return np.linalg.solve(shifted, np.where(targets, 1.0, -1.0))


def least_squares_scores(kernel: KernelMatrix, targets: Bools, ridge: float) -> Floats:
    return _scores(kernel, targets, lambda gram, problems: (least_squares_duals(gram, problems, ridge), 0.0))


def hinge_scores(kernel: KernelMatrix, targets: Bools, c: float) -> Floats:
    """Every column of `targets` must hold both values."""
    from sklearn.svm import SVC

    def fit(gram: Floats, problems: Bools) -> tuple[Floats, Floats]:
        scale = max(float(gram.diagonal().mean()), 0) or 1  # libsvm works in single precision
        machine = SVC(C=min(c * scale, MAX_HARDNESS), kernel="precomputed", random_state=0)
        duals, intercepts = np.zeros(problems.shape), np.empty(problems.shape[1])
        for number, problem in enumerate(problems.T):
            machine.fit(gram / scale, problem)
            duals[machine.support_, number] = machine.dual_coef_[0] / scale
            intercepts[number] = machine.intercept_[0]
        return duals, intercepts

    return _scores(kernel, targets, fit)


def _scores(
    kernel: KernelMatrix, targets: Bools, fit: Callable[[Floats, Bools], tuple[Floats, Floats | float]]
) -> Floats:
    """The kernel's first rows are the labelled ones. Returns f(x) of the others, for each class."""
    labelled = slice(len(targets))
    opposites = targets.shape[1] == 2 and (targets[:, 0] != targets[:, 1]).all()
    duals, intercepts = fit(kernel.block(labelled, labelled), targets[:, :1] if opposites else targets)
    padding = np.zeros(len(kernel) - len(targets))
    scores = np.column_stack([kernel.multiply(np.concatenate([column, padding])) for column in duals.T])
    scores = scores[len(targets) :] + intercepts
    return np.hstack([scores, -scores]) if opposites else scores
