"""The two papers' solvers of the criterion in `ded.py`."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from fewlabels.learning.kernel_matrix import ALL, KernelMatrix, LinearKernel
from fewlabels.pool import Floats, Ints

MAX_STARTS = 10
START_BUDGET = 2_000_000
"""Starts × rows × batch size."""
MAX_DIRECT_SIZE = 400
NEGLIGIBLE = 1e-11
"""The share of the trace below which an eigenvalue is rounding error."""

MIN_EIGENPAIRS = 20
MAX_HALVINGS = 60
ROWS_ADDED_AT_ONCE = 32


# Zhang and Yeung's solver: take the kernel's top eigenvectors, and turn them until they point at rows.


def spectral_design(kernel: KernelMatrix, n: int, rng: np.random.Generator) -> Ints:
    """n rows, or as many as the kernel has rank: past that, its eigenvectors are arbitrary."""
    values, vectors = top_eigenpairs(kernel, n, rng)
    if not len(values):
        return np.empty(0, dtype=np.intp)
    starts = islice(_starts(vectors), min(max(START_BUDGET // vectors.size, 1), MAX_STARTS))
    batches = np.array([list(projection_steps(vectors, start))[-1][0] for start in starts])
    columns = np.hsplit(kernel.block(ALL, batches.ravel()), len(batches))
    return batches[np.argmax(list(map(_criterion_without_ridge, columns, batches)))]


def _starts(vectors: Floats) -> Iterator[Ints]:
    """The paper gives none, and the start decides which local maximum is found.

    These ignore the eigenvectors' arbitrary signs: the pivots of a QR decomposition; each eigenvector's
    largest entry; and the pivots again, each time without the rows that were pivots before.
    """
    from scipy.linalg import qr

    n_rows, n = vectors.shape
    unused = vectors.T.copy()
    for number in range(n_rows // n):
        pivots = qr(unused, mode="r", pivoting=True)[1][:n]
        unused[:, pivots] = 0
        yield pivots
        if number == 0:
            yield np.abs(vectors).argmax(axis=0)


def _criterion_without_ridge(columns: Floats, chosen: Ints) -> float:
    return float(np.trace(np.linalg.pinv(columns[chosen], hermitian=True) @ (columns.T @ columns)))


def projection_steps(vectors: Floats, chosen: Ints) -> Iterator[tuple[Ints, float]]:
    """Maximise tr(QᵀS*P) over the rotation P and the selection Q in turn. Yields Q's rows and that trace."""
    from scipy.optimize import linear_sum_assignment

    trace, previous = 0.0, -np.inf
    while trace > previous + 1e-12:
        left, _, right = np.linalg.svd(vectors[chosen].T)
        turned = (left @ right).T @ vectors.T
        columns, chosen = linear_sum_assignment(turned, maximize=True)
        trace, previous = float(turned[columns, chosen].sum()), trace
        yield chosen, trace


def top_eigenpairs(kernel: KernelMatrix, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The largest eigenvalues that are not zero, in rising order, and their eigenvectors as columns."""
    trace = kernel.diagonal.sum()
    if trace <= 0:
        return np.empty(0), np.empty((len(kernel), 0))
    rows = kernel.rows if isinstance(kernel, LinearKernel) else None
    if len(kernel) <= max(MAX_DIRECT_SIZE, 2 * count):
        values, vectors = np.linalg.eigh(kernel.block(ALL, ALL))
    elif isinstance(rows, np.ndarray) and rows.shape[1] <= MAX_DIRECT_SIZE:
        # Dense rows are already centred, so K = AAᵀ shares its eigenvalues with the smaller AᵀA.
        values, directions = np.linalg.eigh(rows.T @ rows)
        vectors = rows @ (directions / np.sqrt(np.maximum(values, NEGLIGIBLE * trace)))[:, -count:]
    else:
        values, vectors = _lanczos(kernel, count, float(trace), rng)
    kept = values[-count:] > NEGLIGIBLE * trace
    return values[-count:][kept], vectors[:, -count:][:, kept]


def _lanczos(
    kernel: KernelMatrix, count: int, trace: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    from scipy.sparse.linalg import LinearOperator, eigsh

    # ARPACK's tolerance is relative to each eigenvalue, so none may be zero.
    size, shift = len(kernel), 1e-9
    operator = LinearOperator(
        (size, size), lambda v: kernel.multiply(v) / trace + shift * v, dtype=np.float64
    )
    values, vectors = eigsh(operator, count, which="LA", v0=rng.standard_normal(size), tol=1e-4)
    return (values - shift) * trace, vectors


# Yu, Bi and Tresp's solver: rebuild the kernel's top eigenvectors from few rows, by an L1 penalty.
#
# Their objective, Σᵢ ‖√πᵢ qᵢ − KBαᵢ‖² + λπᵢ‖Bαᵢ‖² + γ‖β‖₁ with B = diag β ≥ 0, has no minimiser, since β can
# shrink while α grows. So each pass fits the α with B = I, then β, and drops the rows whose β is 0.


def alternating_design(kernel: KernelMatrix, n: int, ridge: float, rng: np.random.Generator) -> Ints:
    """n rows, or fewer where no more help to rebuild the eigenvectors."""
    values, vectors = top_eigenpairs(kernel, max(n, MIN_EIGENPAIRS), rng)
    if not len(values):
        return np.empty(0, dtype=np.intp)
    values, ridge = values / values[-1], ridge / values[-1]
    factors = vectors * values
    active = _distinct(factors, rng)
    while True:
        beta = _row_weights(factors[active], values, ridge, n)
        ranked = active[np.argsort(-beta, kind="stable")[: np.count_nonzero(beta)]]
        if len(ranked) == len(active) or len(ranked) <= n:
            return ranked[:n]
        active = ranked


def _distinct(factors: Floats, rng: np.random.Generator) -> Ints:
    """One of each set of equal rows: copies would share their β, and so be chosen together."""
    fingerprints = factors @ rng.standard_normal(int(factors.shape[1]))
    return np.sort(np.unique(fingerprints.round(12), return_index=True)[1])


def _row_weights(factors: Floats, values: Floats, ridge: float, n: int) -> Floats:
    """One pass: the β under the largest γ, by halving, that leaves n of them positive."""
    roots = np.sqrt(values)
    spectrum, basis = np.linalg.eigh(factors.T @ factors)
    inverses = basis @ (basis.T / (np.maximum(spectrum, 0)[:, None] + ridge * values))
    coefficients = factors @ (inverses * roots)
    benefit = (factors * coefficients) @ roots
    shrinkage = ridge * coefficients**2 @ values
    beta: Floats = np.zeros(len(factors))
    for halvings in range(MAX_HALVINGS):
        gamma = benefit.max() / 2**halvings
        beta = nonnegative_minimum(factors, coefficients, shrinkage, benefit - gamma / 2, beta)
        if np.count_nonzero(beta) >= min(n, len(beta)):
            break
    return beta


def nonnegative_minimum(left: Floats, right: Floats, diagonal: Floats, pull: Floats, start: Floats) -> Floats:
    """Minimise ‖leftᵀ diag(β) right‖² + Σ diagonal · β² − 2 pullᵀβ over β ≥ 0.

    Few β end up positive, so it is solved exactly on a set of rows that grows until no other would help.
    """
    from scipy.linalg import solve_triangular
    from scipy.optimize import nnls

    beta, working = start.copy(), np.flatnonzero(start)
    while True:
        if len(working):
            hessian = (left[working] @ left[working].T) * (right[working] @ right[working].T)
            hessian += np.diag(diagonal[working] + 1e-12 * hessian.diagonal())
            root = np.linalg.cholesky(hessian)
            target = solve_triangular(root, pull[working], lower=True)
            beta[working] = nnls(root.T, target, maxiter=100 * len(working))[0]
        rebuilt = (left[working].T * beta[working]) @ right[working]
        descent = pull - np.einsum("ij,ij->i", left @ rebuilt, right)
        descent[working] = 0
        helpful = np.flatnonzero(descent > 1e-9 * pull.max(initial=0))
        if not len(helpful):
            return beta
        working = np.concatenate([working, helpful[np.argsort(-descent[helpful])[:ROWS_ADDED_AT_ONCE]]])
