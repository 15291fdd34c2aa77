"""The rules that choose the batch with the most Fisher information."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import solve

from fewlabels.learning import Labels
from fewlabels.learning.kernel_matrix import ALL, cosines, effective_ridge, kernel_matrix
from fewlabels.learning.kernels import inner_products, squared_norms
from fewlabels.pool import Floats, Ints
from fewlabels.strategies.auto import cold_start
from fewlabels.strategies.context import Context, Picks, in_chunks
from fewlabels.strategies.greedy import greedy_design_dense
from fewlabels.strategies.published.common import (
    features_of,
    require_flag,
    require_positive,
    taken,
    training_labels,
)
from fewlabels.strategies.published.logistic import Logistic

FISHER_MAX_ROWS = 2_000
FISHER_MAX_BATCH = 100

BAIT_SHORTLIST = 2000
BAIT_CHUNK = 200


@dataclass(frozen=True)
class Fisher:
    """Hoi, Jin, Zhu and Lyu (2006): the batch whose Fisher information best stands in for the whole pool's.

    Greedily minimises Σ_{x∉S} w(x) / (δ + Σ_{s∈S} w(s) (xᵀs)²) on unit rows; w = Σ_c p_c (1 − p_c).

    Args:
        delta: δ.
        ridge: The penalty of the logistic regression that is fitted where you give no model.
        count_labelled: Whether S starts as the labelled rows, and not empty.
    """

    delta: float = 1e-4
    ridge: float = 1.0
    count_labelled: bool = False

    def __post_init__(self) -> None:
        require_positive(delta=self.delta, ridge=self.ridge)
        require_flag(count_labelled=self.count_labelled)

    def __call__(self, context: Context, n: int) -> Picks:
        context.require_classes("fisher")
        if not context.has_model:
            return cold_start(context, n)
        labels = training_labels(context, context.labels)

        def choose_among(context: Context, rows: Ints, size: int) -> Picks:
            positions = np.concatenate([labels.positions, rows])
            p = self._probabilities(context, labels, positions)
            weights = (p * np.maximum(1 - p, 0)).sum(axis=1)
            known = len(labels)
            overlaps = cosines(kernel_matrix(context.features(positions)), ALL)[:, known:] ** 2
            information = weights[:, None] * overlaps
            covered = self.delta + information[: known if self.count_labelled else 0].sum(axis=0)
            chosen, gains = _greedy(information[known:], weights[known:], covered, size)
            return Picks(rows[chosen], gains)

        return in_chunks(context, n, choose_among, max_rows=FISHER_MAX_ROWS, max_batch=FISHER_MAX_BATCH)

    def _probabilities(self, context: Context, labels: Labels, positions: Ints) -> Floats:
        if context.prefers_model:
            return context.probabilities(positions)
        model = Logistic.of(context.features(positions), self.ridge)
        problems = labels.head.split(labels.targets.astype(np.float64))
        fitted = (model[: len(labels)].fit(problem.T) for problem in problems)
        return labels.head.join([np.exp(model.log_probabilities(weights)).T for weights in fitted])


def _greedy(information: Floats, weights: Floats, covered: Floats, n: int) -> tuple[Ints, Floats]:
    """`information[s, x]` is what choosing s adds to x's denominator."""
    weights, inverses = weights.astype(np.float64), np.empty(information.shape)
    chosen, gains = np.empty(n, dtype=np.intp), np.empty(n)
    for step in range(n):
        np.reciprocal(np.add(information, covered, out=inverses), out=inverses)
        remaining = inverses @ weights - inverses.diagonal() * weights
        remaining[chosen[:step]] = np.inf
        best = chosen[step] = remaining.argmin()
        gains[step] = (weights / covered).sum() - remaining[best]
        covered, weights[best] = covered + information[best], 0
    return chosen, gains


@dataclass(frozen=True)
class Bait:
    """BAIT (Ash, Goel, Krishnamurthy and Kakade 2021).

    Minimise tr[(λI + (Σ I(t) + n Σ I(s)) / (L + n))⁻¹ Σ I(x)], as the authors' code does.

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
        return in_chunks(context, n, self._chunk, max_rows=BAIT_SHORTLIST, max_batch=BAIT_CHUNK)

    def _chunk(self, context: Context, candidates: Ints, n: int) -> Picks:
        rows, size = np.concatenate([candidates, taken(context, BAIT_SHORTLIST)]), len(candidates)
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
