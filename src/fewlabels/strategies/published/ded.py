"""Transductive and discriminative experimental design (Yu, Bi and Tresp 2006; Zhang and Yeung 2011).

Choose the rows S that maximise T(S) = tr[(λI + SᵀK̃S)⁻¹ SᵀK̃²S], with K̃ = YKY on centred data.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from fewlabels.errors import InputError
from fewlabels.learning import Labels
from fewlabels.learning.kernel_matrix import (
    ALL,
    KernelChoice,
    KernelMatrix,
    effective_ridge,
    kernel_matrix,
    least_squares_scores,
)
from fewlabels.pool import Floats, Ints
from fewlabels.strategies.context import Context, Picks, in_chunks
from fewlabels.strategies.greedy import greedy_design_dense
from fewlabels.strategies.published.common import (
    MAX_STORED_ROWS,
    kernel_row_limit,
    require_kernel,
    require_one_of,
    require_positive,
    training_labels,
)
from fewlabels.strategies.published.ded_solvers import alternating_design, spectral_design
from fewlabels.strategies.weighting import weighting_for

MAX_BATCH = 100
SMALLEST_MEDIAN = 1e-6


@dataclass(frozen=True)
class TED:
    """Every row has weight 1, so no labels are needed.

    Args:
        ridge: λ.
        solver: "spectral" (the paper's), "greedy" or "alternating".
        kernel: "linear", "rbf", or a function from two sets of rows to their kernel values.
        gamma: The RBF kernel's γ. By default it is 1 over the rows' mean squared distance from their centre.
    """

    ridge: float = 0.01
    solver: Literal["spectral", "greedy", "alternating"] = "spectral"
    kernel: KernelChoice = "linear"
    gamma: float | None = None

    def __post_init__(self) -> None:
        require_positive(ridge=self.ridge)
        require_one_of(("spectral", "greedy", "alternating"), solver=self.solver)
        require_kernel(self.kernel, self.gamma)

    def __call__(self, context: Context, n: int) -> Picks:
        random_rows = context.random_shortlist
        return self._design(context, n, lambda kernel, labels, rows: np.ones(len(rows)), random_rows)

    def _design(
        self,
        context: Context,
        n: int,
        weigh: Callable[[KernelMatrix, Labels, Ints], Floats],
        shortlist: Callable[[int], Ints],
    ) -> Picks:
        labels = training_labels(context, context.labels)

        def choose_among(context: Context, rows: Ints, size: int) -> Picks:
            positions = np.concatenate([labels.positions, rows])
            kernel = kernel_matrix(context.features(positions), self.kernel, self.gamma).centred()
            weights = weigh(kernel, labels, rows)
            kernel = kernel.weighted(slice(len(labels), None), weights)
            chosen, scores = self._solve(kernel, size, context.rng)
            if len(chosen) < size:
                context.note(
                    "the kernel's rank is below the batch size, so the last rows only spread the batch"
                )
                chosen = _spread(kernel, weights, chosen, size)
            return Picks(rows[chosen], np.pad(scores, (0, size - len(scores))))

        max_rows = kernel_row_limit(context, self.kernel)
        if self.solver == "greedy":
            max_rows = min(max_rows, MAX_STORED_ROWS)
        return in_chunks(
            context, n, choose_among, max_rows=max_rows, max_batch=MAX_BATCH, shortlist=shortlist
        )

    def _solve(self, kernel: KernelMatrix, n: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """At most n rows, with their gains in T; or, from a solver that picks all at once, the T of each."""
        ridge = effective_ridge(self.ridge, kernel.diagonal)
        if self.solver == "greedy":
            return greedy_design_dense(kernel.block(ALL, ALL), n, ridge)
        if self.solver == "spectral":
            chosen = spectral_design(kernel, n, rng)
        else:
            chosen = alternating_design(kernel, n, ridge, rng)
        alone = np.square(kernel.block(ALL, chosen)).sum(axis=0) / (kernel.diagonal[chosen] + ridge)
        ranked = Picks.highest(chosen, alone, n)
        return ranked.positions, ranked.scores


@dataclass(frozen=True)
class DED(TED):
    """A row has weight 1 / (|f| + ε), where f is a least-squares SVM, or the user's model if there is one.

    Numbers have no boundary, so there |f| is one over the relative width of the model's interval.

    Args:
        ridge: λ.
        solver: "spectral" (the paper's), "greedy" or "alternating".
        kernel: "linear", "rbf", or a function from two sets of rows to their kernel values.
        gamma: The RBF kernel's γ. By default it is 1 over the rows' mean squared distance from their centre.
        epsilon: ε, or "median" for the median of |f|.
        svm_ridge: The least-squares SVM's λ, where it is to differ from the design's.
    """

    epsilon: float | str = "median"
    svm_ridge: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.epsilon, str):
            require_positive(epsilon=self.epsilon)
        elif self.epsilon != "median":
            raise InputError(f"epsilon must be a number above 0 or median, not {self.epsilon!r}")
        if self.svm_ridge is not None:
            require_positive(svm_ridge=self.svm_ridge)

    def __call__(self, context: Context, n: int) -> Picks:
        if not context.has_model:
            context.note("cold start: no two answers differ yet, so every row has the same weight, as in ted")
            return super().__call__(context, n)
        return self._design(context, n, partial(self._weights, context), context.shortlist)

    def _weights(self, context: Context, kernel: KernelMatrix, labels: Labels, rows: Ints) -> Floats:
        own_scores = partial(least_squares_scores, kernel, labels.targets, self.svm_ridge or self.ridge)
        distances = weighting_for(labels).certainty(context, rows, own_scores)
        if isinstance(self.epsilon, str):
            return 1 / (distances + max(float(np.median(distances)), SMALLEST_MEDIAN))
        return 1 / (distances + self.epsilon)


def _spread(kernel: KernelMatrix, weights: Floats, chosen: Ints, n: int) -> Ints:
    """Fill a batch that already spans the data, where T is flat: add the row farthest from it, by weight."""
    batch = chosen.tolist() or [0]
    norms = kernel.diagonal / weights**2
    nearest = np.full(len(kernel), np.inf)
    for step in range(n - 1):
        row = batch[step]
        products = kernel.block(ALL, np.array([row]))[:, 0] / (weights * weights[row])
        nearest = np.minimum(nearest, weights**2 * (norms + norms[row] - 2 * products))
        nearest[row] = -np.inf
        if step == len(batch) - 1:
            batch.append(int(nearest.argmax()))
    return np.array(batch)
