"""Batch Bayesian optimisation over a finite set of points.

With a few dozen results, one fitted length scale for each column is far too sure of which columns matter.
So the surrogate is a mixture of Gaussian processes, whose hyperparameters are drawn from their posterior
(Snoek, Larochelle and Adams, 2012).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import ndtr, ndtri

from fewlabels.learning.kernels import matern
from fewlabels.learning.views import SAMPLE_SIZE, ViewedPool, randomized_svd
from fewlabels.pool import Floats, Ints, Rows, dense

N_SAMPLES, ROUGH_SAMPLES, BURN_IN, THINNING = 12, 2, 30, 5
WIDEST_TABLE, COMPONENTS = 300, 24
MOST_FOR_HYPERPARAMETERS, MOST_RESULTS = 120, 600
GOOD_QUANTILE = 0.8
"""Improvement counts from this quantile of the results. From the best one, batches explore far too long."""

# Log-normal priors, for standardised results and for points whose columns have a range of about 1.
MEDIAN_AMPLITUDE, MEDIAN_TREND, MEDIAN_NOISE = 1.0, 0.1, 0.03
LENGTH_PER_ROOT_SPREAD = 1.6
SHARED_DEVIATIONS = (0.7, 1.5, 1.5, 0.5)  # of the logs of amplitude, trend, noise and length
COLUMN_DEVIATION = 0.7
INTERCEPT_VARIANCE, LEAST_NOISE = 1.0, 1e-4


class Space:
    """Places rows as points. Each setting runs over a range of 1. Anything else gives its main components."""

    def __init__(self, viewed: ViewedPool) -> None:
        rng = np.random.default_rng([viewed.seed, 0])
        sample = viewed.pool.take(np.sort(rng.permutation(len(viewed.pool))[:SAMPLE_SIZE]))
        self._settings = [
            name
            for name, part in sample.parts.items()
            if name in ("columns", "vectors") and part.shape[1] <= WIDEST_TABLE
        ]
        self._layout = viewed.views.layout if len(self._settings) < len(sample.parts) else None
        if self._layout:
            self._components = randomized_svd(self._layout(sample), COMPONENTS, rng)
        cells = self._cells(sample)
        ranges = np.ptp(cells, axis=0)
        n_settings = sum(sample.parts[name].shape[1] for name in self._settings)
        ranges[n_settings:] = ranges[n_settings:].max(initial=0)
        self._centre, self._scale = cells.mean(axis=0), np.divide(1, ranges, out=0 * ranges, where=ranges > 0)
        self.spread = float(cells.var(axis=0) @ self._scale**2) or 1.0
        """The sum of the columns' variances."""

    def points(self, rows: Rows) -> Floats:
        return (self._cells(rows) - self._centre) * self._scale

    def _cells(self, rows: Rows) -> Floats:
        parts = [dense(part) for name, part in rows.parts.items() if name in self._settings]
        if self._layout:
            parts.append(dense(self._components(self._layout(rows))))
        return np.hstack(parts, dtype=np.float64)


@dataclass(frozen=True)
class Hyperparameters:
    amplitude: float
    trend: float
    noise: float
    scales: Floats

    @classmethod
    def from_scores(cls, scores: Floats, length: float) -> "Hyperparameters":
        """`scores` are standard normal under the prior: four that are shared, and one for each column."""
        amplitude, trend, noise, stretch = np.exp(scores[:4] * SHARED_DEVIATIONS)
        scales = np.exp(COLUMN_DEVIATION * scores[4:]) / (length * stretch)
        return cls(
            MEDIAN_AMPLITUDE * amplitude, MEDIAN_TREND * trend, MEDIAN_NOISE * noise + LEAST_NOISE, scales
        )

    def kernel(self, left: Floats, right: Floats) -> Floats:
        left, right = left * self.scales, right * self.scales
        return self.amplitude * matern(left, right) + self.trend * (left @ right.T) + INTERCEPT_VARIANCE

    def variance(self, points: Floats) -> Floats:
        return self.amplitude + self.trend * (points**2 @ self.scales**2) + INTERCEPT_VARIANCE

    def cholesky(self, points: Floats) -> Floats:
        gram = self.kernel(points, points)
        gram.flat[:: len(gram) + 1] += self.noise
        return np.linalg.cholesky(gram)

    def log_likelihood(self, points: Floats, values: Floats) -> float:
        factor = self.cholesky(points)
        whitened = _solve(factor, values)
        return float(-whitened @ whitened / 2 - np.log(factor.diagonal()).sum())


class Posterior:
    """One Gaussian process's belief about some candidates."""

    def __init__(self, process: "Process", candidates: Floats) -> None:
        self._hyper, self._candidates = process.hyper, candidates
        self._explained = _solve(process.factor, self._hyper.kernel(process.points, candidates))
        self.mean = process.whitened @ self._explained
        self.variance = np.maximum(self._hyper.variance(candidates) - (self._explained**2).sum(axis=0), 1e-9)

    @property
    def deviation_of_results(self) -> Floats:
        return np.sqrt(self.variance + self._hyper.noise)

    def covariance(self, some: Ints) -> Floats:
        """Of all candidates with some of them."""
        prior = self._hyper.kernel(self._candidates, self._candidates[some])
        return prior - self._explained.T @ self._explained[:, some]

    def expect_result(self, index: int) -> None:
        """Takes the result to be the expected one (the kriging believer), so only variances change."""
        row = self.covariance(np.array([index]))[:, 0] / self.deviation_of_results[index]
        self._explained = np.vstack([self._explained, row])
        self.variance = np.maximum(self.variance - row**2, 1e-9)

    def expected_improvement(self, over: float) -> Floats:
        deviation = np.sqrt(self.variance)
        z = (self.mean - over) / deviation
        return deviation * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))

    def draw_results(self, n: int, rng: np.random.Generator) -> Floats:
        """n joint draws, one in each column."""
        size = len(self.mean)
        factor = np.linalg.cholesky(self.covariance(np.arange(size)) + self._hyper.noise * np.eye(size))
        return self.mean[:, None] + factor @ rng.standard_normal((size, n))


class Process:
    def __init__(self, hyper: Hyperparameters, points: Floats, values: Floats) -> None:
        self.hyper, self.points, self.factor = hyper, points, hyper.cholesky(points)
        self.whitened = _solve(self.factor, values)


class Surrogate:
    """A model of the results, of which higher ones are better. At least two of them must differ."""

    def __init__(self, points: Floats, results: Floats, spread: float, rng: np.random.Generator) -> None:
        """`spread` is the sum of the columns' variances over all points, tried or not."""
        self._results, self._values = results, warped(results)
        length = LENGTH_PER_ROOT_SPREAD * np.sqrt(spread)
        few, many = (_best_and_random(self._values, n, rng) for n in (MOST_FOR_HYPERPARAMETERS, MOST_RESULTS))
        some_points, some_values = points[few], self._values[few]
        chain = elliptical_slice(
            lambda scores: Hyperparameters.from_scores(scores, length).log_likelihood(
                some_points, some_values
            ),
            np.zeros(4 + points.shape[1]),
            BURN_IN + THINNING * N_SAMPLES,
            rng,
        )
        self.processes = [
            Process(Hyperparameters.from_scores(scores, length), points[many], self._values[many])
            for scores in chain[BURN_IN::THINNING]
        ]
        self._good = float(np.quantile(self._values, GOOD_QUANTILE))

    def posteriors(self, candidates: Floats, n: int = N_SAMPLES) -> list[Posterior]:
        return [Posterior(each, candidates) for each in self.processes[:: N_SAMPLES // n]]

    def improvement(self, posteriors: list[Posterior]) -> Floats:
        return np.mean([each.expected_improvement(self._good) for each in posteriors], axis=0)

    def rough_improvement(self, candidates: Floats) -> Floats:
        """From a few of the processes, to make a shortlist."""
        return self.improvement(self.posteriors(candidates, ROUGH_SAMPLES))

    def batch(self, candidates: Floats, running: Floats, n: int, weights: Floats) -> Ints:
        """Indices of n candidates, each the best given the earlier ones and the `running` points."""
        posteriors = self.posteriors(np.vstack([candidates, running]))
        weights = np.append(weights, np.zeros(len(running)))
        taken = list(range(len(candidates), len(weights)))
        for done in range(len(running) + n):
            if done == len(taken):
                scores = weights * self.improvement(posteriors)
                scores[taken] = -np.inf
                taken.append(int(scores.argmax()))
            for each in posteriors:
                each.expect_result(taken[done])
        return np.array(taken[len(running) :], np.intp)

    def chance_above(self, candidates: Floats, result: float) -> Floats:
        """For each candidate, the chance of a result above this one."""
        order = np.argsort(self._results)
        value = np.interp(result, self._results[order], self._values[order])
        chances = [
            ndtr((each.mean - value) / each.deviation_of_results) for each in self.posteriors(candidates)
        ]
        return np.mean(chances, axis=0)

    def draw_results(self, candidates: Floats, n_each: int, rng: np.random.Generator) -> Floats:
        """Joint draws in the results' own unit, one in each column."""
        draws = np.hstack([each.draw_results(n_each, rng) for each in self.posteriors(candidates)])
        values, first = np.unique(self._values, return_index=True)
        results = self._results[first]
        slopes = np.diff(results) / np.diff(values)
        beyond = slopes[-1] * np.maximum(draws - values[-1], 0) + slopes[0] * np.minimum(draws - values[0], 0)
        return np.interp(draws, values, results) + beyond


def warped(results: Floats) -> Floats:
    """Standardised, with the worse half replaced by normal scores, as Vizier does (Song et al., 2024).

    How badly a bad experiment went says nothing about the good ones, and a few disasters would set the scale.
    """
    centred = results - np.median(results)
    scale = np.sqrt(np.mean(centred[centred >= 0] ** 2)) or 1.0
    ordered = np.sort(results)
    ranks = (ordered.searchsorted(results, "left") + ordered.searchsorted(results, "right")) / (
        2 * len(results)
    )
    values = np.where(centred >= 0, centred / scale, ndtri(np.minimum(ranks, 0.5)))
    return (values - values.mean()) / values.std()


def elliptical_slice(
    log_likelihood: Callable[[Floats], float], start: Floats, steps: int, rng: np.random.Generator
) -> list[Floats]:
    """A Markov chain for a standard normal prior times this likelihood (Murray, Adams and MacKay, 2010)."""
    chain, state, height = [], start, log_likelihood(start)
    for _ in range(steps):
        direction, floor = rng.standard_normal(len(state)), height + np.log(rng.random())
        angle = rng.uniform(0, 2 * np.pi)
        low, high = angle - 2 * np.pi, angle
        while (
            height := log_likelihood(proposed := state * np.cos(angle) + direction * np.sin(angle))
        ) < floor:
            low, high = (angle, high) if angle < 0 else (low, angle)
            angle = rng.uniform(low, high)
        chain.append(state := proposed)
    return chain


def _best_and_random(values: Floats, n: int, rng: np.random.Generator) -> Ints:
    order = np.argsort(-values, kind="stable")
    return np.concatenate([order[: n // 2], rng.permutation(order[n // 2 :])[: n - n // 2]])


def _solve(factor: Floats, right: Floats) -> Floats:
    return linalg.solve_triangular(factor, right, lower=True, check_finite=False)
