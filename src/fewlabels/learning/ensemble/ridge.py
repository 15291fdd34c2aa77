"""Kernel ridge regression, the least-squares SVM, with its leave-one-out predictions in closed form."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

import numpy as np
from scipy.linalg import lapack

from fewlabels.pool import Floats, Matrix
from fewlabels.pool.threads import one_blas_thread

KernelFunction = Callable[[Matrix, Matrix], Floats]

MOST_EXACT = 2_500
FEWEST_LANDMARKS = 1_000
INTERCEPT_VARIANCE = 0.3
RIDGE_FACTORS = (1, 8)  # for clean and for noisy answers; the left-out error decides
JITTER = 1e-4
_ENTRIES_AT_ONCE = 250_000
_WORTH_THREADS = 1_500  # rows of a matrix to invert


def basis_size(n_rows: int) -> int:
    """Beyond `MOST_EXACT` rows, a basis of landmarks that keeps the cost, n · size², about level."""
    return min(n_rows, max(int(MOST_EXACT**1.5 / max(n_rows, 1) ** 0.5), FEWEST_LANDMARKS))


class KernelRidge:
    """The first `basis_size` rows are the basis, so shuffle the rows."""

    held_out: Floats
    """For each row of the basis, what would be predicted had that row been left out."""

    def __init__(
        self,
        kernel: KernelFunction,
        ridge: float,
        rows: Matrix,
        targets: Floats,
        factors: Sequence[float] = (),
    ) -> None:
        """The ridge is multiplied by the best of `factors`, which are `RIDGE_FACTORS` by default."""
        self._kernel = kernel
        self._basis = rows[: basis_size(len(targets))]
        gram = self._columns(self._basis).astype(np.float64)
        if len(gram) < len(targets):
            weights, errors = self._on_landmarks(gram, ridge, rows, targets)
        else:
            fits = (_exact(gram, ridge * factor, targets) for factor in factors or RIDGE_FACTORS)
            weights, errors = min(fits, key=lambda fit: float(np.square(fit[1]).sum()))
        self._weights = weights.astype(np.float32)
        self.held_out = targets[: len(gram)] - errors

    def predict(self, rows: Matrix) -> Floats:
        step = max(_ENTRIES_AT_ONCE // len(self._weights), 512)
        starts = range(0, max(rows.shape[0], 1), step)
        return np.concatenate([self._columns(rows[start : start + step]) @ self._weights for start in starts])

    def _columns(self, rows: Matrix) -> Floats:
        columns = self._kernel(rows, self._basis)
        columns += INTERCEPT_VARIANCE
        return columns

    def _on_landmarks(
        self, gram: Floats, ridge: float, rows: Matrix, targets: Floats
    ) -> tuple[Floats, Floats]:
        size = len(gram)
        normal, right_side = ridge * gram, np.zeros((size, targets.shape[1]))
        for start in range(0, len(targets), 2 * size):
            columns = self._columns(rows[start : start + 2 * size]).astype(np.float64)
            normal += columns.T @ columns
            right_side += columns.T @ targets[start : start + 2 * size]
        inverse, _ = inverse_and_log_determinant(normal, JITTER)
        weights = inverse @ right_side
        leverage = np.minimum(np.einsum("ij,ij->i", gram @ inverse, gram), 0.999)
        return weights, (targets[:size] - gram @ weights) / (1 - leverage[:, None])


def _exact(gram: Floats, ridge: float, targets: Floats) -> tuple[Floats, Floats]:
    """The weights, and the leave-one-out errors."""
    inverse, _ = inverse_and_log_determinant(gram, ridge)
    weights = inverse @ targets
    return weights, weights / inverse.diagonal()[:, None]


def inverse_and_log_determinant(gram: Floats, ridge: float) -> tuple[Floats, float]:
    """Of `gram` + ridge · I. The ridge is raised where rounding has left that indefinite."""
    with one_blas_thread() if len(gram) < _WORTH_THREADS else nullcontext():
        while True:
            # As LAPACK lays it out, or it copies again.
            shifted = np.array(gram.T, dtype=np.float64, order="F")
            shifted[np.diag_indices_from(shifted)] += ridge
            factor, failed = lapack.dpotrf(shifted, lower=True, overwrite_a=True)
            if not failed or not np.isfinite(ridge):
                break
            ridge *= 10
        log_determinant = 2 * float(np.log(factor.diagonal()).sum())
        lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    inverse = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse, log_determinant
