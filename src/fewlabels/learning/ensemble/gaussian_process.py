"""A Gaussian process whose column weights, length scale, trend and noise maximise the evidence.

Learning a weight for each column in this way is called automatic relevance determination.
"""

from dataclasses import dataclass

import numpy as np

from fewlabels.learning.ensemble.ridge import INTERCEPT_VARIANCE, KernelRidge, inverse_and_log_determinant
from fewlabels.learning.kernels import inner_products, matern, squared_distances
from fewlabels.pool import Floats
from fewlabels.pool.threads import one_blas_thread

GROUP_SIZE, MOST_ROWS = 200, 800
FURTHEST = 6.0  # that a logarithm moves from its start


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


@dataclass(frozen=True, eq=False)
class MaternWithTrend:
    """A Matérn kernel on scaled columns, plus a linear kernel."""

    scales: Floats
    trend: float

    def __call__(self, left: Floats, right: Floats) -> Floats:
        values = matern(left * self.scales, right * self.scales)
        values += inner_products(left, self.trend * right)
        return values


def gaussian_process(rows: Floats, targets: Floats) -> KernelRidge:
    """The process's mean, for one-hot targets."""
    return KernelRidge(*fit_kernel(rows, targets, FOR_CLASSES), rows, targets, factors=(1,))


@one_blas_thread()
def fit_kernel(rows: Floats, targets: Floats, prior: Hyperprior) -> tuple[MaternWithTrend, float]:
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
    return MaternWithTrend(_scales(logs).astype(np.float32), trend), noise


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
