"""Brinker (2003): rows near the SVM's boundary, at wide angles to one another."""

from dataclasses import dataclass

import numpy as np

from fewlabels.learning.kernel_matrix import KernelChoice, cosines, hinge_scores, kernel_matrix
from fewlabels.pool import Ints
from fewlabels.strategies.auto import cold_start
from fewlabels.strategies.chunks import in_chunks
from fewlabels.strategies.context import Context, Picks
from fewlabels.strategies.parameters import require_kernel, require_positive, require_share
from fewlabels.strategies.published import common
from fewlabels.strategies.weighting import users_distances

MAX_BATCH = 100


@dataclass(frozen=True)
class SVMDiversity:
    """Greedily minimises (1 − diversity) |f(x)| + diversity · max over chosen s of |cos(x, s)|.

    Args:
        diversity: From 0 to 1, the weight of the angles against the distance from the boundary.
        c: The SVM's C.
        kernel: "linear", "rbf", or a function from two sets of rows to their kernel values.
        gamma: The RBF kernel's γ. By default it is 1 over the rows' mean squared distance from their centre.
    """

    diversity: float = 0.5
    c: float = 1.0
    kernel: KernelChoice = "linear"
    gamma: float | None = None

    def __post_init__(self) -> None:
        require_share(diversity=self.diversity)
        require_positive(c=self.c)
        require_kernel(self.kernel, self.gamma)

    def __call__(self, context: Context, n: int) -> Picks:
        context.require_classes("svm-diversity")
        if not context.has_model:
            return cold_start(context, n)
        labels = common.training_labels(context, context.labels)

        def choose_among(context: Context, rows: Ints, size: int) -> Picks:
            positions = np.concatenate([labels.positions, rows])
            kernel = kernel_matrix(context.features(positions), self.kernel, self.gamma)
            if context.prefers_model:
                distances = users_distances(context, rows)
            else:
                scores = hinge_scores(kernel.centred(), labels.targets, self.c)
                distances = labels.class_task.boundary_distances(scores)
            own_costs, likeness = (1 - self.diversity) * distances, np.zeros(len(rows))
            chosen, costs = np.empty(size, dtype=np.intp), np.empty(size)
            for step in range(size):
                totals = own_costs + self.diversity * likeness
                best = chosen[step] = totals.argmin()
                costs[step], own_costs[best] = totals[best], np.inf
                angles = cosines(kernel, np.array([len(labels) + best]))[0, len(labels) :]
                likeness = np.maximum(likeness, np.abs(angles))
            return Picks(rows[chosen], -costs)

        max_rows = common.kernel_row_limit(context, self.kernel)
        return in_chunks(context, n, choose_among, max_rows=max_rows, max_batch=MAX_BATCH)
