"""BAIT (Ash, Goel, Krishnamurthy and Kakade 2021)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import solve

from fewlabels.learning.kernel_matrix import effective_ridge
from fewlabels.learning.kernels import inner_products, squared_norms
from fewlabels.pool import Floats, Ints
from fewlabels.strategies.auto import cold_start
from fewlabels.strategies.chunks import in_chunks
from fewlabels.strategies.context import Context, Picks
from fewlabels.strategies.greedy import greedy_design_dense
from fewlabels.strategies.parameters import require_positive
from fewlabels.strategies.spreading import features_of, taken

SHORTLIST = 2000
CHUNK = 200


@dataclass(frozen=True)
class Bait:
    """Minimise tr[(λI + (Σ I(t) + n Σ I(s)) / (L + n))⁻¹ Σ I(x)], as the authors' code does.

    t are the L taken rows, s the n chosen ones, and x the taken rows and the candidates. I(x) is
    2p(1 − p) xxᵀ, with p the probability of the likeliest class. That is a softmax layer's exact Fisher
    information for two classes, and for more that of the question "is the guess right?".

    Args:
        ridge: λ. It depends on the features' scale.
    """

    ridge: float = 1.0

    def __post_init__(self) -> None:
        require_positive(ridge=self.ridge)

    def __call__(self, context: Context, n: int) -> Picks:
        context.require_classes("bait")
        if not context.has_model:
            return cold_start(context, n)
        return in_chunks(context, n, self._chunk, max_rows=SHORTLIST, max_batch=CHUNK)

    def _chunk(self, context: Context, candidates: Ints, n: int) -> Picks:
        rows, size = np.concatenate([candidates, taken(context, SHORTLIST)]), len(candidates)
        points = features_of(context, rows)[0].astype(np.float64)
        p = context.probabilities(rows)
        if p.shape[1] > 2:
            context.note("with more than two classes, bait uses a two-class form of the Fisher information")
        points = sparse.diags(np.sqrt(2 * (p * (1 - p)).max(axis=1).clip(0))) @ points
        # The criterion in kernel form: the transductive design on the covariance given the taken rows.
        kernel, n_taken = inner_products(points, points), len(rows) - size
        ridge = effective_ridge(self.ridge * (n_taken + n), len(rows) * kernel.diagonal())
        known = kernel[size:, size:] + ridge * np.eye(n_taken)
        kernel -= kernel[:, size:] @ solve(known, kernel[size:], assume_a="pos")
        chosen, gains = greedy_design_dense(kernel, min(2 * n, size), ridge / n, n_candidates=size)
        kept = prune(kernel, chosen, n, ridge / n)
        return Picks(candidates[chosen[kept]], gains[kept])


def prune(kernel: Floats, chosen: Ints, n: int, ridge: float) -> Ints:
    """The paper's backward pass: drop the least missed row until n are left. Indices into `chosen`."""
    inverse = np.linalg.inv(kernel[np.ix_(chosen, chosen)] + ridge * np.eye(len(chosen)))
    weights = inverse @ kernel[chosen]
    kept = np.ones(len(chosen), dtype=bool)
    for _ in range(len(chosen) - n):
        costs = squared_norms(weights)[kept] / inverse.diagonal()[kept]
        worst = np.flatnonzero(kept)[costs.argmin()]
        shift = inverse[worst] / inverse[worst, worst]
        weights -= np.outer(shift, weights[worst])
        inverse -= np.outer(shift, inverse[worst])
        kept[worst] = False
    return np.flatnonzero(kept)
