"""Yu, Bi and Tresp's solver: rebuild the kernel's top eigenvectors from few rows, by an L1 penalty.

Their objective, Σᵢ ‖√πᵢ qᵢ − KBαᵢ‖² + λπᵢ‖Bαᵢ‖² + γ‖β‖₁ with B = diag β ≥ 0, has no minimiser, since β can
shrink while α grows. So each pass fits the α with B = I, then β, and drops the rows whose β is 0.
"""

import numpy as np

from fewlabels.learning.kernel_matrix import KernelMatrix
from fewlabels.pool import Floats, Ints
from fewlabels.strategies.published.ded.spectral import top_eigenpairs

MIN_EIGENPAIRS = 20
MAX_HALVINGS = 60
ROWS_ADDED_AT_ONCE = 32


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
