"""Kernel ridge regression, the least-squares SVM, with its leave-one-out predictions in closed form."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

import numpy as np
from scipy.linalg import lapack

from fewlabels.pool import Floats, Matrix
from fewlabels.pool.threads import one_blas_thread

KernelFunction = Callable[[Matrix, Matrix], Floats]

MOST_EXACT = 3_500
FEWEST_LANDMARKS, LANDMARK_WORK = 1_000, 2_500**3
INTERCEPT_VARIANCE = 0.3
RIDGE_FACTORS = (1, 8)  # for clean and for noisy answers; the left-out error decides
MOST_TRIED = 300  # rows on which the factors are compared
JITTER = 1e-4
_WORST_CONDITION = 1e6  # that float32 can bear
_ENTRIES_AT_ONCE = 250_000
_WORTH_THREADS = 1_500  # rows of a matrix to invert


def basis_size(n_rows: int) -> int:
    """Beyond `MOST_EXACT` rows, a basis of landmarks that keeps the cost, n · size², about level."""
    return n_rows if n_rows <= MOST_EXACT else max(int((LANDMARK_WORK / n_rows) ** 0.5), FEWEST_LANDMARKS)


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
        gram = self._columns(self._basis)
        if len(gram) < len(targets):
            weights, errors = self._on_landmarks(gram.astype(np.float64), ridge, rows, targets)
        else:
            weights, errors = _best_exact(
                gram, [ridge * factor for factor in factors or RIDGE_FACTORS], targets
            )
        self._weights = weights.astype(np.float32)
        self._intercepts = (INTERCEPT_VARIANCE * weights.sum(axis=0)).astype(np.float32)
        self.held_out = np.subtract(targets[: len(gram)], errors, dtype=errors.dtype)

    def predict(self, rows: Matrix) -> Floats:
        step = max(_ENTRIES_AT_ONCE // len(self._weights), 512)
        starts = range(0, max(rows.shape[0], 1), step)
        blocks = [self._kernel(rows[start : start + step], self._basis) @ self._weights for start in starts]
        return np.concatenate(blocks) + self._intercepts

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


def _best_exact(gram: Floats, ridges: list[float], targets: Floats) -> tuple[Floats, Floats]:
    """`_exact` with the ridge that leaves the least error on the first rows."""
    if len(ridges) == 1:
        return _exact(gram, ridges[0], targets)
    fits = [_exact(gram[:MOST_TRIED, :MOST_TRIED], ridge, targets[:MOST_TRIED]) for ridge in ridges]
    best = int(np.argmin([np.square(errors).sum() for _, errors in fits]))
    return fits[best] if len(gram) <= MOST_TRIED else _exact(gram, ridges[best], targets)


def _exact(gram: Floats, ridge: float, targets: Floats) -> tuple[Floats, Floats]:
    """The weights, and the leave-one-out errors. A large system is solved in float32 where that is safe."""
    is_single = len(gram) > MOST_TRIED and np.trace(gram) < _WORST_CONDITION * ridge
    inverse, _ = inverse_and_log_determinant(gram, ridge, np.float32 if is_single else np.float64)
    targets = targets.astype(inverse.dtype)
    weights = inverse @ targets
    return weights, weights / inverse.diagonal()[:, None]


def inverse_and_log_determinant(gram: Floats, ridge: float, dtype: type = np.float64) -> tuple[Floats, float]:
    """Of `gram` + ridge · I. The ridge is raised where rounding has left that indefinite."""
    with one_blas_thread() if len(gram) < _WORTH_THREADS else nullcontext():
        while True:
            # As LAPACK lays it out, or it copies again.
            shifted: Floats = np.array(gram.T, dtype=dtype, order="F")
            shifted.ravel("K")[:: len(gram) + 1] += ridge
            factorise, invert = lapack.get_lapack_funcs(("potrf", "potri"), (shifted,))
            factor, failed = factorise(shifted, lower=True, overwrite_a=True)
            if not failed or not np.isfinite(ridge):
                break
            ridge *= 10
        log_determinant = 2 * float(np.log(factor.diagonal()).sum())
        lower, _ = invert(factor, lower=True, overwrite_c=True)
    inverse = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse, log_determinant
