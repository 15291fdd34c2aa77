"""A Gaussian process whose column weights, length scale, trend and noise maximise the evidence.

Learning a weight for each column in this way is called automatic relevance determination.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from fewlabels.learning.kernels import Kernel, squared_distances
from fewlabels.learning.ridge import INTERCEPT_VARIANCE, Fitted, inverse_and_log_determinant, kernel_ridge
from fewlabels.learning.views import Views
from fewlabels.pool import Floats, Rows
from fewlabels.pool.threads import one_blas_thread

GROUP_SIZE, MOST_ROWS = 200, 800
FURTHEST = 6.0  # that a logarithm moves from its start
JITTER = 1e-3  # outweighs float32 rounding, on which the greedy solver would diverge


@dataclass(frozen=True)
class Hyperprior:
    """Log-normal priors of the inverse squared length scale, the trend and the noise, in that order."""

    medians: tuple[float, float, float]
    variances: tuple[float, float, float]
    width: float
    """Of the heavy-tailed prior of the columns' log weights: most stay near 0, and a few may take over."""
    evaluations: int


FOR_CLASSES = Hyperprior((0.6, 0.1, 0.25), (1.0, 1.0, 1.0), width=3.0, evaluations=16)
FOR_NUMBERS = Hyperprior((0.3, 0.3, 0.05), (2.0, 4.0, 4.0), width=4.0, evaluations=25)


def gaussian_process(rows: Floats, targets: Floats) -> Fitted:
    """The process's mean, for one-hot targets."""
    return kernel_ridge(*fit_kernel(rows, targets, FOR_CLASSES), rows, targets, factors=(1,))


@one_blas_thread()
def fit_kernel(rows: Floats, targets: Floats, prior: Hyperprior) -> tuple[Kernel, float]:
    """The most probable kernel and noise. Many rows are split into independent groups, to bound the cost."""
    from scipy.optimize import minimize

    # Small groups are quick, but take fine structure for noise, which matters once the labels are many.
    size = min(len(rows), MOST_ROWS)
    n_groups = 2 if size == MOST_ROWS else -(-size // GROUP_SIZE)
    groups = [Evidence(rows[group], targets[group]) for group in np.array_split(range(size), n_groups)]
    start, variances = np.pad(np.log(prior.medians), (0, rows.shape[1])), np.array(prior.variances)

    def objective(shifts: Floats) -> tuple[float, Floats]:
        shared, weights = shifts[:3], shifts[3:]
        loss = (shared**2 / variances).sum() / 2 + 2 * np.log1p(weights**2 / prior.width).sum()
        gradient = np.concatenate([shared / variances, 4 * weights / (prior.width + weights**2)])
        for group in groups:
            group_loss, group_gradient = group.loss(start + shifts)
            loss, gradient = loss + group_loss, gradient + group_gradient
        return loss, gradient

    bounds = [(-FURTHEST, FURTHEST)] * len(start)
    options = {"maxfun": prior.evaluations, "ftol": 1e-5}
    logs = (
        start + minimize(objective, 0 * start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    )
    trend, noise = np.exp(logs[1:3]).tolist()
    return Kernel("matern", scales=_scales(logs).astype(np.float32), trend=trend), noise


class Evidence:
    """The marginal likelihood of some rows' targets."""

    def __init__(self, rows: Floats, targets: Floats) -> None:
        self._rows = rows.astype(np.float64)
        self._products = self._rows @ self._rows.T
        targets = targets[:, np.ptp(targets, axis=0) > 0]
        self._targets = targets - targets.mean(axis=0, dtype=np.float64)
        # One-hot outputs are far from independent, so many classes count as few.
        self._outputs = np.clip(self._targets.shape[1] - 1, 1, 3)

    def loss(self, logs: Floats) -> tuple[float, Floats]:
        """Minus the log evidence at the best amplitude, and its gradient.

        `logs` holds the logarithms of the three values of a `Hyperprior`, and then of the columns' weights.
        """
        scaled, (trend, noise) = self._rows * _scales(logs), np.exp(logs[1:3])
        squares = squared_distances(scaled, scaled, 5)
        distances = np.sqrt(squares)
        decay = np.exp(-distances)
        slopes = (1 + distances) * decay
        gram = slopes + squares * decay / 3 + trend * self._products + INTERCEPT_VARIANCE
        inverse, log_determinant = inverse_and_log_determinant(gram, noise)
        weights = inverse @ self._targets
        misfit = float(np.vdot(self._targets, weights)) + 1e-12
        inverse -= (len(gram) / misfit * weights) @ weights.T
        slopes *= inverse
        columns = -5 / 6 * (slopes.sum(axis=1) @ scaled**2 - (scaled * (slopes @ scaled)).sum(axis=0))
        shared = [columns.sum(), trend * np.vdot(inverse, self._products) / 2, noise * np.trace(inverse) / 2]
        loss = (len(gram) * np.log(misfit) + log_determinant) / 2
        return self._outputs * loss, self._outputs * np.concatenate([shared, columns])


def _scales(logs: Floats) -> Floats:
    return np.exp((logs[0] + logs[3:]) / 2)


@dataclass(frozen=True)
class Covariance:
    """The covariance of rows under a Gaussian process that has seen some answers."""

    views: Views
    view: str | None = None
    """The view that the kernel takes. By default it is the views' layout."""
    kernel: Kernel = Kernel("rbf", 0.5)  # noqa: RUF009 (it is frozen)
    noise: float = 0.1
    """The variance of one answer."""

    def posterior(self, rows: Rows, known: Rows) -> Floats:
        """The covariance of `rows` once the answers to `known` have been seen."""
        points = self._points(rows)
        covariance = self.kernel(points, points)
        jitter = JITTER * covariance.diagonal().mean()
        if len(known):
            seen = self._points(known)
            exact = seen.astype(np.float64)
            gram = self.kernel(exact, exact) + self.noise * np.eye(len(seen))
            with one_blas_thread():
                factor = linalg.cholesky(gram, lower=True).astype(np.float32)
                explained = linalg.solve_triangular(factor, self.kernel(seen, points), lower=True)
            covariance -= explained.T @ explained
        covariance[np.diag_indices_from(covariance)] += jitter
        return covariance

    def _points(self, rows: Rows) -> Floats:
        return self.views.see(rows, structure=False)[self.view] if self.view else self.views.layout(rows)
