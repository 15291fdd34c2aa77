"""Hoi, Jin, Zhu and Lyu (2006): the batch whose Fisher information best stands in for the whole pool's."""

from dataclasses import dataclass

import numpy as np

from fewlabels.learning import Labels
from fewlabels.learning.kernel_matrix import ALL, cosines, kernel_matrix
from fewlabels.pool import Floats, Ints
from fewlabels.strategies.auto import cold_start
from fewlabels.strategies.chunks import in_chunks
from fewlabels.strategies.context import Context, Picks
from fewlabels.strategies.parameters import require_flag, require_positive
from fewlabels.strategies.published import common
from fewlabels.strategies.published.logistic import Logistic

MAX_ROWS = 2_000
MAX_BATCH = 100


@dataclass(frozen=True)
class Fisher:
    """Greedily minimises Σ_{x∉S} w(x) / (δ + Σ_{s∈S} w(s) (xᵀs)²) on unit rows; w = Σ_c p_c (1 − p_c).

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
        labels = common.training_labels(context, context.labels)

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

        return in_chunks(context, n, choose_among, max_rows=MAX_ROWS, max_batch=MAX_BATCH)

    def _probabilities(self, context: Context, labels: Labels, positions: Ints) -> Floats:
        if context.prefers_model:
            return context.probabilities(positions)
        model = Logistic.of(context.features(positions), self.ridge)
        problems = labels.class_task.split(labels.targets.astype(np.float64))
        fitted = (model[: len(labels)].fit(problem.T) for problem in problems)
        return labels.class_task.join([np.exp(model.log_probabilities(weights)).T for weights in fitted])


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
