"""A Gaussian process whose column weights, length scale, trend and noise maximise the evidence."""

from dataclasses import dataclass

import numpy as np

from fewlabels.learning.ensemble.ridge import INTERCEPT_VARIANCE, KernelRidge, inverse_and_log_determinant
from fewlabels.learning.kernels import inner_products, matern, squared_distances
from fewlabels.pool import Floats
from fewlabels.pool.threads import one_blas_thread

# The priors of the logarithms of the scale, the trend and the noise.
PRIOR_MEANS, PRIOR_VARIANCES = np.log([0.3, 0.3, 0.05]), np.array([2.0, 4.0, 4.0])
PRIOR_WIDTH = 3.0
EVALUATIONS = 25
GROUP_SIZE, MOST_GROUPS = 350, 4


@dataclass(frozen=True)
class MaternWithTrend:
    """Matérn 3/2 on scaled columns, plus a linear kernel."""

    scales: Floats
    trend: float

    def __call__(self, left: Floats, right: Floats) -> Floats:
        return matern(left * self.scales, right * self.scales) + self.trend * inner_products(left, right)


class GaussianProcess:
    def __init__(self, rows: Floats, targets: Floats) -> None:
        self.kernel, self.noise = _most_evident(rows, targets)
        self._ridge = KernelRidge(self.kernel, self.noise, rows, targets)
        self.held_out = self._ridge.held_out

    def predict(self, rows: Floats) -> Floats:
        return self._ridge.predict(rows)


@one_blas_thread()
def _most_evident(rows: Floats, targets: Floats) -> tuple[MaternWithTrend, float]:
    from scipy.optimize import minimize

    rows = rows[: GROUP_SIZE * MOST_GROUPS].astype(np.float64)
    groups = np.array_split(np.arange(len(rows)), -(-len(rows) // GROUP_SIZE))

    def objective(logs: Floats) -> tuple[float, Floats]:
        shifts, weights = logs[:3] - PRIOR_MEANS, logs[3:]
        loss = (shifts**2 / PRIOR_VARIANCES).sum() / 2 + 2 * np.log1p(weights**2 / PRIOR_WIDTH).sum()
        gradient = np.concatenate([shifts / PRIOR_VARIANCES, 4 * weights / (PRIOR_WIDTH + weights**2)])
        for group in groups:
            group_loss, group_gradient = evidence_loss(logs, rows[group], targets[group])
            loss, gradient = loss + group_loss, gradient + group_gradient
        return loss, gradient

    start = np.concatenate([PRIOR_MEANS, np.zeros(rows.shape[1])])
    options = {"maxfun": EVALUATIONS, "maxiter": EVALUATIONS}
    logs = minimize(
        objective, start, jac=True, method="L-BFGS-B", bounds=[(-7, 6)] * len(start), options=options
    ).x
    scales = np.exp((logs[0] + logs[3:]) / 2).astype(np.float32)
    return MaternWithTrend(scales, float(np.exp(logs[1]))), float(np.exp(logs[2]))


def evidence_loss(logs: Floats, rows: Floats, targets: Floats) -> tuple[float, Floats]:
    """Minus the log evidence at the best amplitude, and its gradient."""
    scaled, (trend, noise) = rows * np.exp((logs[0] + logs[3:]) / 2), np.exp(logs[1:3])
    distances = np.sqrt(3 * squared_distances(scaled, scaled))
    decay, linear = np.exp(-distances), trend * (rows @ rows.T)
    inverse, log_determinant = inverse_and_log_determinant(
        (1 + distances) * decay + linear + INTERCEPT_VARIANCE, noise
    )
    weights = inverse @ targets
    misfit = float((targets * weights).sum()) + 1e-12
    slopes = inverse - len(rows) / misfit * (weights @ weights.T)
    decay *= slopes
    columns = -1.5 * (decay.sum(axis=1) @ scaled**2 - (scaled * (decay @ scaled)).sum(axis=0))
    shared = [columns.sum(), np.vdot(slopes, linear) / 2, noise * np.trace(slopes) / 2]
    return (len(rows) * np.log(misfit) + log_determinant) / 2, np.concatenate([shared, columns])
