"""The greedy solvers that strategies share."""

from collections.abc import Callable

import numpy as np

from fewlabels.pool import Floats, Ints


def greedy_design(
    multiply: Callable[[Floats], Floats],
    column: Callable[[int], Floats],
    diagonal: Floats,
    squared_norms: Floats,
    n: int,
    ridge: float,
    n_candidates: int | None = None,
) -> tuple[Ints, Floats]:
    """Greedily maximise T(S) = tr[(λI + SᵀKS)⁻¹ SᵀK²S] (Yu, Bi and Tresp 2006): the indices and their gains.

    K is seen only through its products, its columns, its diagonal and its columns' squared norms. The
    deflated kernel K − UᵀU is kept as the factor U, so a step costs one product. With `n_candidates`, only
    that many first rows may be chosen.
    """
    diagonal, squared_norms = diagonal.astype(np.float64), squared_norms.astype(np.float64)
    factor = np.zeros((n, len(diagonal)))
    chosen, gains = np.empty(n, dtype=np.intp), np.empty(n)
    for step in range(n):
        ratios = np.maximum(squared_norms, 0) / (np.maximum(diagonal, 0) + ridge)
        ratios[chosen[:step]] = -np.inf
        best = int(ratios[:n_candidates].argmax())
        chosen[step], gains[step] = best, ratios[best]
        earlier = factor[:step]
        u = (column(best) - earlier[:, best] @ earlier) / np.sqrt(max(diagonal[best], 0) + ridge)
        squared_norms += u * (u * (u @ u) - 2 * (multiply(u) - (earlier @ u) @ earlier))
        diagonal -= u * u
        factor[step] = u
    return chosen, gains


def greedy_design_dense(
    kernel: Floats, n: int, ridge: float, n_candidates: int | None = None
) -> tuple[Ints, Floats]:
    """`greedy_design` for a symmetric kernel held in memory."""
    return greedy_design(
        lambda vector: kernel @ vector.astype(kernel.dtype),
        kernel.__getitem__,
        kernel.diagonal(),
        np.einsum("ij,ij->i", kernel, kernel),
        n,
        ridge,
        n_candidates,
    )


def greedy_coverage(similarity: Floats, weights: Floats, covered: Floats, n: int) -> tuple[Ints, Floats]:
    """Take in turn the rows c that maximise Σⱼ weightsⱼ · max(similarity[c, j] − coveredⱼ, 0)."""
    covered = covered.astype(similarity.dtype)
    weights = weights.astype(similarity.dtype)
    bounds = np.maximum(similarity - covered, 0) @ weights
    chosen, gains = np.empty(n, dtype=np.intp), np.empty(n)
    for step in range(n):
        # Gains only fall, so an old gain is a bound, and only the leader's needs refreshing.
        fresh = set()
        while (best := int(bounds.argmax())) not in fresh:
            bounds[best] = np.maximum(similarity[best] - covered, 0) @ weights
            fresh.add(best)
        chosen[step], gains[step] = best, bounds[best]
        bounds[best] = -np.inf
        covered = np.maximum(covered, similarity[best])
    return chosen, gains
