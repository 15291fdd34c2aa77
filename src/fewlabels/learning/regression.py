"""The default model of numbers: a first guess, the stack of members, and conformal intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtrit

from fewlabels.learning.covariance import Covariance
from fewlabels.learning.ensemble.members import PROCESS, for_numbers
from fewlabels.learning.ensemble.number_members import CensoredProcess, bounds_of
from fewlabels.learning.ensemble.stack import Stack, exact_if_few
from fewlabels.learning.error_scale import ErrorScale
from fewlabels.learning.model import Intervals, NumberModel
from fewlabels.learning.views.vectors import SMOOTHED_VIEWS
from fewlabels.pool import Floats, Ints, Rows

if TYPE_CHECKING:
    from fewlabels.learning import Labels, Learner
    from fewlabels.learning.views import ViewMatrices

PULL_IN_ROWS = 20.0
FEWEST_FOR_METRIC, LEAST_WEIGHT_FOR_METRIC = 10, 0.1
NEARNESS_VIEWS = ("embedding_lsa", "embedding_pca", "ranks")
FEWEST_FOR_QUANTILE = 9  # with fewer errors, not even the largest bounds nine in ten


class RegressionEnsemble(NumberModel):
    thread_safe = True
    held_out: Floats
    """Leave-one-out predictions of the rows of `labels` at `held_out_rows`: all, up to a few thousand."""
    held_out_rows: Ints
    held_out_widths: Floats
    """The widths of those rows' intervals, had they no answer."""
    covariance: Covariance
    """The Gaussian process in which `auto` designs a batch."""

    def __init__(self, learner: Learner, labels: Labels) -> None:
        self._views = views = learner.views
        order = np.random.default_rng([learner.seed, 1]).permutation(len(labels))
        rows, values = learner.pool.take(labels.positions[order]), labels.targets[order]
        # Only smoothed views need a graph here, and it adds nothing once the labels outnumber the sample.
        has_smoothed = not views.sample.keys().isdisjoint(SMOOTHED_VIEWS)
        self._uses_structure = has_smoothed and len(labels) <= len(views.positions)
        seen = views.see(rows, structure=self._uses_structure)
        self._hints = learner.hints and learner.hints.for_numbers(rows, seen, values)
        self._stack: Stack | None = None
        self._error_scale: ErrorScale | None = None
        self._view = next(name for name in NEARNESS_VIEWS if name in seen)
        self._scales: Floats | float = 1.0
        self.covariance = Covariance(views)
        self._bounds = -np.inf, np.inf
        self._mean, self._spread = 0.0, self._hints.spread if self._hints else 1.0
        self.held_out = np.empty(0)
        if len(labels):
            self._fit(learner, seen, values)
        self.held_out_rows = order[: len(self.held_out)]
        self._fit_intervals(seen, values[: len(self.held_out), 0])

    def intervals(self, rows: Rows) -> Intervals:
        values, scales = self._predict(rows)
        reach = self._multiple * scales
        return Intervals(values, (values - reach).clip(*self._bounds), (values + reach).clip(*self._bounds))

    def uncertainty(self, rows: Rows) -> Floats:
        """In proportion to each row's expected error, and above 0."""
        return self._predict(rows)[1]

    def _fit(self, learner: Learner, seen: ViewMatrices, values: Floats) -> None:
        self._mean = float(values.mean())
        self._spread = float(values.std()) or self._spread
        first = self._hints.held_out if self._hints else np.full_like(values, self._mean)
        residuals = values - first
        unit = float(np.sqrt(np.square(residuals).mean())) or 1.0
        self._stack = Stack(for_numbers(learner.members(seen), seen), seen, residuals / unit, PULL_IN_ROWS)
        corrections = unit * self._stack.held_out
        step = self._hints.step(residuals, corrections) if self._hints else 1.0
        self._step = step * unit if residuals.any() else 0.0
        if np.ptp(values):
            self._bounds = bounds_of(values)
        self.held_out = (first[: len(corrections)] + step * corrections)[:, 0].clip(*self._bounds)
        process = self._stack.member(PROCESS.name, LEAST_WEIGHT_FOR_METRIC)
        if isinstance(process, CensoredProcess) and len(values) >= FEWEST_FOR_METRIC:
            self.covariance = Covariance(self._views, PROCESS.view, process.kernel, process.noise)
            self._view, scales = PROCESS.view, process.kernel.scales
            spread = np.sqrt(self._views.sample[self._view].var(axis=0) @ scales**2)
            self._scales = scales / (spread or 1)

    def _fit_intervals(self, seen: ViewMatrices, values: Floats) -> None:
        if len(values) >= FEWEST_FOR_QUANTILE and np.ptp(values):
            points = seen[self._view][: len(values)] * self._scales
            errors = (values - self.held_out) / self._spread
            self._error_scale = ErrorScale(points, (self.held_out - self._mean) / self._spread, errors)
            self._multiple = self._spread * self._error_scale.multiple
            self.held_out_widths = 2 * self._multiple * self._error_scale.held_out
            return
        self._multiple = _normal_reach(values, self._spread)
        self.held_out_widths = np.full(len(values), 2 * self._multiple)

    def _predict(self, rows: Rows) -> tuple[Floats, Floats]:
        """Each row's value, and the scale of its error."""
        seen = exact_if_few(self._views.see(rows, structure=self._uses_structure))
        values = self._hints.predict(rows, seen) if self._hints else np.full((len(rows), 1), self._mean)
        if self._stack:
            values = values + self._step * self._stack.predict(seen).astype(np.float64)
        values = values[:, 0].clip(*self._bounds)
        if not self._error_scale:
            return values, np.ones(len(rows))
        scales = self._error_scale(seen[self._view] * self._scales, (values - self._mean) / self._spread)
        return values, scales.astype(np.float64)


def _normal_reach(values: Floats, spread: float) -> float:
    """Half of Student's 90% prediction interval. With no two answers that differ it can only be a guess."""
    if len(values) < 2 or not np.ptp(values):
        return 1.645 * max(spread, float(np.abs(values).max(initial=0)))
    return float(stdtrit(len(values) - 1, 0.95) * values.std(ddof=1) * np.sqrt(1 + 1 / len(values)))
