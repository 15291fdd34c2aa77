"""The members that learn a number from a table. Their targets are one standardised column."""

import numpy as np
from scipy.special import boxcox1p, log_ndtr

from fewlabels.learning.ensemble.gaussian_process import FOR_NUMBERS, fit_kernel
from fewlabels.learning.ensemble.ridge import (
    INTERCEPT_VARIANCE,
    MOST_EXACT,
    KernelRidge,
    inverse_and_log_determinant,
)
from fewlabels.learning.kernels import Linear
from fewlabels.pool import Floats

FEWEST_AT_BOUND, SHARE_AT_BOUND = 3, 0.04
IMPUTATIONS = 10
LINEAR_RIDGE = 0.02
POWERS = np.linspace(-1, 3, 41)


def bounds_of(values: Floats) -> tuple[float, float]:
    """The lowest and highest answer where many rows share it, as at 0 or 100%, and else infinity."""
    enough = max(FEWEST_AT_BOUND, SHARE_AT_BOUND * len(values))
    low, high = float(values.min()), float(values.max())
    return (
        low if (values == low).sum() >= enough else -np.inf,
        high if (values == high).sum() >= enough else np.inf,
    )


class CensoredProcess:
    """A Gaussian process that reads an answer at a bound as "there or beyond", as a Tobit model does."""

    def __init__(self, rows: Floats, targets: Floats) -> None:
        self.kernel, self.noise = fit_kernel(rows, targets, FOR_NUMBERS)
        self._bounds = bounds_of(targets)
        sides = (targets == self._bounds[1]).astype(float) - (targets == self._bounds[0])
        if sides.any() and len(rows) <= MOST_EXACT:
            targets = self._imputed(rows.astype(np.float64), targets, sides)
        self._ridge = KernelRidge(self.kernel, self.noise, rows, targets, factors=(1,))
        self.held_out = self._ridge.held_out.clip(*self._bounds)

    def predict(self, rows: Floats) -> Floats:
        return self._ridge.predict(rows).clip(*self._bounds)

    def _imputed(self, rows: Floats, targets: Floats, sides: Floats) -> Floats:
        """Moves each answer at a bound to the mean of its left-out prediction's tail beyond that bound."""
        inverse, _ = inverse_and_log_determinant(self.kernel(rows, rows) + INTERCEPT_VARIANCE, self.noise)
        precisions = inverse.diagonal()[:, None]
        deviations = np.sqrt(np.mean(targets * (inverse @ targets)) / precisions)
        imputed = targets
        for _ in range(IMPUTATIONS):
            held_out = imputed - inverse @ imputed / precisions
            beyond = sides * (held_out - targets) / deviations
            mills_ratios = np.exp(-(beyond**2) / 2 - log_ndtr(beyond)) / np.sqrt(2 * np.pi)
            imputed = (imputed + np.where(sides, held_out + sides * deviations * mills_ratios, targets)) / 2
        return imputed


class TransformedLinear:
    """Ridge regression on Yeo and Johnson's power of the answers, which straightens prices and counts."""

    def __init__(self, rows: Floats, targets: Floats) -> None:
        # No power can spread out answers that pile up at a bound.
        power = 1.0 if np.isfinite(bounds_of(targets)).any() else _likeliest_power(targets)
        transformed = yeo_johnson(targets, power)
        self._ridge = KernelRidge(Linear(), LINEAR_RIDGE, rows, transformed)
        # The way back averages over the errors (Duan's smearing), to give a mean and not a median.
        held_out = self._ridge.held_out
        errors = np.quantile(transformed[: len(held_out)] - held_out, np.arange(0.05, 1, 0.1))
        grid = np.linspace(targets.min() - 1, targets.max() + 1, 200)
        self._knots = yeo_johnson(grid, power)
        self._means = np.interp(self._knots[:, None] + errors, self._knots, grid).mean(axis=1)
        self.held_out = np.interp(held_out, self._knots, self._means)

    def predict(self, rows: Floats) -> Floats:
        return np.interp(self._ridge.predict(rows), self._knots, self._means)


def yeo_johnson(values: Floats, power: Floats | float) -> Floats:
    """scipy.stats has this too, but takes longer to import than a command takes to run."""
    return np.sign(values) * boxcox1p(np.abs(values), np.where(values >= 0, power, 2 - power))


def _likeliest_power(values: Floats) -> float:
    stretch = np.mean(np.sign(values) * np.log1p(np.abs(values)))
    variances = yeo_johnson(values, POWERS).var(axis=0) + 1e-12
    return float(POWERS[np.argmax((POWERS - 1) * stretch - np.log(variances) / 2)])
