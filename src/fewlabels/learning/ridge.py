"""Kernel ridge regression, the least-squares SVM, with its leave-one-out predictions in closed form."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from fewlabels.learning.kernels import Kernel
from fewlabels.learning.operations import KernelExpansion, Step, apply
from fewlabels.pool import Floats, Matrix
from fewlabels.pool.threads import one_blas_thread

MOST_EXACT = 3_500
FEWEST_LANDMARKS, LANDMARK_WORK = 1_000, 2_500**3
INTERCEPT_VARIANCE = 0.3
RIDGE_FACTORS = (1, 8)  # for clean and for noisy answers; the left-out error decides
MOST_TRIED = 300  # rows on which the factors are compared
JITTER = 1e-4
_WORST_CONDITION = 1e6  # that float32 can bear
_WORTH_THREADS = 1_500  # rows of a matrix to invert


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fitted regression."""

    steps: tuple[Step, ...]
    held_out: Floats
    """For each of the first `basis_size` rows, what would be predicted had that row been left out."""
    process: tuple[Kernel, float] | None = None
    """The kernel and the noise, where these were learnt as a Gaussian process's."""

    def predict(self, rows: Matrix) -> Floats:
        return apply(self.steps, rows)


def basis_size(n_rows: int) -> int:
    """Beyond `MOST_EXACT` rows, a basis of landmarks that keeps the cost, n · size², about level."""
    return n_rows if n_rows <= MOST_EXACT else max(int((LANDMARK_WORK / n_rows) ** 0.5), FEWEST_LANDMARKS)


def kernel_ridge(
    kernel: Kernel, ridge: float, rows: Matrix, targets: Floats, factors: Sequence[float] = ()
) -> Fitted:
    """The first `basis_size` rows are the basis, so shuffle the rows.

    The ridge is multiplied by the best of `factors`, which are `RIDGE_FACTORS` by default.
    """
    basis = rows[: basis_size(len(targets))]

    def columns_of(rows: Matrix) -> Floats:
        columns = kernel(rows, basis)
        columns += INTERCEPT_VARIANCE
        return columns

    gram = columns_of(basis)
    if len(gram) < len(targets):
        weights, errors = _on_landmarks(columns_of, gram.astype(np.float64), ridge, rows, targets)
    else:
        weights, errors = _best_exact(gram, [ridge * factor for factor in factors or RIDGE_FACTORS], targets)
    intercepts = INTERCEPT_VARIANCE * weights.sum(axis=0)
    expansion = KernelExpansion(kernel, basis, weights.astype(np.float32), intercepts.astype(np.float32))
    return Fitted((expansion,), np.subtract(targets[: len(gram)], errors, dtype=errors.dtype))


def _on_landmarks(
    columns_of: Callable[[Matrix], Floats], gram: Floats, ridge: float, rows: Matrix, targets: Floats
) -> tuple[Floats, Floats]:
    size = len(gram)
    normal, right_side = ridge * gram, np.zeros((size, targets.shape[1]))
    for start in range(0, len(targets), 2 * size):
        columns = columns_of(rows[start : start + 2 * size]).astype(np.float64)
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
