"""Support vector machines on a kernel matrix whose first rows are the labelled ones.

Each class is set against the rest, and the result is f(x) as rows × classes, for the other rows.
"""

from collections.abc import Callable

import numpy as np

from fewlabels.learning.kernel_matrix import KernelMatrix, effective_ridge
from fewlabels.pool import Bools, Floats

MAX_HARDNESS = 1e3
"""The largest C · K(x, x). Past it the margin is as good as hard, and the solver can take hours."""


def least_squares_duals(gram: Floats, targets: Bools, ridge: float) -> Floats:
    """The a for which w = Σᵢ aᵢ φ(xᵢ) minimises Σᵢ (wᵀφ(xᵢ) − yᵢ)² + λ‖w‖², with y = ±1."""
    shifted = gram + effective_ridge(ridge, gram.diagonal()) * np.eye(len(gram))
    return np.linalg.solve(shifted, np.where(targets, 1.0, -1.0))


def least_squares_scores(kernel: KernelMatrix, targets: Bools, ridge: float) -> Floats:
    return _scores(kernel, targets, lambda gram, problems: (least_squares_duals(gram, problems, ridge), 0.0))


def hinge_scores(kernel: KernelMatrix, targets: Bools, c: float) -> Floats:
    """Every column of `targets` must hold both values."""
    from sklearn.svm import SVC

    def fit(gram: Floats, problems: Bools) -> tuple[Floats, Floats]:
        scale = max(float(gram.diagonal().mean()), 0) or 1  # libsvm works in single precision
        machine = SVC(C=min(c * scale, MAX_HARDNESS), kernel="precomputed", random_state=0)
        duals, intercepts = np.zeros(problems.shape), np.empty(problems.shape[1])
        for number, problem in enumerate(problems.T):
            machine.fit(gram / scale, problem)
            duals[machine.support_, number] = machine.dual_coef_[0] / scale
            intercepts[number] = machine.intercept_[0]
        return duals, intercepts

    return _scores(kernel, targets, fit)


def _scores(
    kernel: KernelMatrix, targets: Bools, fit: Callable[[Floats, Bools], tuple[Floats, Floats | float]]
) -> Floats:
    labelled = slice(len(targets))
    opposites = targets.shape[1] == 2 and (targets[:, 0] != targets[:, 1]).all()
    duals, intercepts = fit(kernel.block(labelled, labelled), targets[:, :1] if opposites else targets)
    padding = np.zeros(len(kernel) - len(targets))
    scores = np.column_stack([kernel.multiply(np.concatenate([column, padding])) for column in duals.T])
    scores = scores[len(targets) :] + intercepts
    return np.hstack([scores, -scores]) if opposites else scores
