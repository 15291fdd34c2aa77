"""The default model of numbers: a first guess, the stack of members, and conformal intervals."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from fewlabels.archive import operation
from fewlabels.learning.gaussian_process import Covariance
from fewlabels.learning.kernels import rbf
from fewlabels.learning.labels import Labels
from fewlabels.learning.members import PROCESS_VIEW, Members, Stack, bounds_of, for_numbers
from fewlabels.learning.model import COVERAGE, Intervals, NumberModel
from fewlabels.learning.operations import (
    Clip,
    Formula,
    Pipeline,
    Rescale,
    Step,
    ViewMatrices,
    evaluate,
    exact_if_few,
    features_of,
)
from fewlabels.learning.passages import PASSAGE_VIEW, PassageModel, passage_model, with_passages
from fewlabels.learning.priors import RowGuess, first_guess
from fewlabels.learning.views import SMOOTHED_VIEWS, ViewedPool
from fewlabels.pool import Floats, Ints, Rows

PULL_IN_ROWS = 20.0
FEWEST_FOR_METRIC, LEAST_WEIGHT_FOR_METRIC = 10, 0.1
NEARNESS_VIEWS = ("embedding_lsa", "embedding_pca", "ranks")
FEWEST_FOR_QUANTILE = 9  # with fewer errors, not even the largest bounds nine in ten
MOST_ERRORS = 500
PREDICTION_WEIGHT = 1.4  # of a standardised prediction, beside features of unit spread


@operation("error_scale")
class ErrorScale:
    """The mean left-out error of the labelled rows that lie near a row and have a like prediction.

    It is larger where few of them do.
    """

    metric: Formula
    """Places a row, so that nearness can be measured."""
    points: Floats
    """The labelled rows' places, each with its prediction as a last column."""
    errors: Floats

    def __call__(self, seen: ViewMatrices, predictions: Floats) -> Floats:
        """The predictions are standardised."""
        return self.averaged(rbf(_joined(self.metric(seen), predictions), self.points))

    def averaged(self, nearness: Floats) -> Floats:
        """The mean of all errors counts as one more neighbour."""
        counts = nearness.sum(axis=1) + 1
        return ((nearness @ self.errors + self.errors.mean()) / counts * (1 + 1 / counts)).astype(np.float64)


@operation("regressor")
class NumberPredictor(NumberModel):
    """The whole way from features to numbers and their intervals."""

    thread_safe = True
    views: Mapping[str, Formula]
    hints: RowGuess | None
    mean: float
    spread: float
    bounds: Clip
    stack: Formula | None = None
    """What the answers add to the first guess. It counts `step` times."""
    step: float = 0.0
    error_scale: ErrorScale | None = None
    multiple: float = 0.0
    """An interval reaches this many times a row's error scale to each side."""
    passages: Step | None = None
    """Makes the one view that depends on the answers, from the rows' passages."""

    def intervals(self, rows: Rows) -> Intervals:
        return self.around(*self.values_and_scales(rows, evaluate(self.views, features_of(rows))))

    def values_and_scales(self, rows: Rows, seen: ViewMatrices) -> tuple[Floats, Floats]:
        seen = exact_if_few(seen)
        values = self.hints.predict(rows, seen) if self.hints else np.full((len(rows), 1), self.mean)
        if self.stack:
            values = values + self.step * self.stack(with_passages(seen, self.passages, rows)).astype(
                np.float64
            )
        values = self.bounds(values[:, 0])
        if not self.error_scale:
            return values, np.ones(len(rows))
        return values, self.error_scale(seen, (values - self.mean) / self.spread)

    def around(self, values: Floats, scales: Floats) -> Intervals:
        reach = self.multiple * scales
        return Intervals(values, self.bounds(values - reach), self.bounds(values + reach))


class RegressionEnsemble(NumberModel):
    """Fits a `NumberPredictor`, and keeps what choosing a batch and judging the model need."""

    thread_safe = True
    held_out: Floats
    """Leave-one-out predictions of the rows of `labels` at `held_out_rows`: all, up to a few thousand."""
    held_out_rows: Ints
    held_out_widths: Floats
    """The widths of those rows' intervals, had they no answer."""
    covariance: Covariance
    """The Gaussian process in which `auto` designs a batch."""

    def __init__(self, viewed: ViewedPool, labels: Labels, members_for: Members) -> None:
        self._views = views = viewed.views
        order = np.random.default_rng([viewed.seed, 1]).permutation(len(labels))
        rows, values = viewed.pool.take(labels.positions[order]), labels.targets[order]
        # Only smoothed views need a graph here, and it adds nothing once the labels outnumber the sample.
        has_smoothed = not views.sample.keys().isdisjoint(SMOOTHED_VIEWS)
        self._uses_structure = has_smoothed and len(labels) <= len(views.positions)
        seen = views.see(rows, structure=self._uses_structure)
        level = float(values.mean()) if len(values) else 0.0
        self._first = first_guess(labels.priors, level, viewed, rows, seen, values)
        guess, formulas = self._first.by_row, views.formulas(structure=self._uses_structure)
        self._predictor = NumberPredictor(
            formulas, guess, 0.0, guess.spread if guess else 1.0, Clip(-np.inf, np.inf)
        )
        self._metric = Pipeline([next(name for name in NEARNESS_VIEWS if name in seen)])
        self.covariance, self.held_out = Covariance(views), np.empty(0)
        if len(labels):
            self._fit(members_for, seen, values, passage_model(viewed, labels), order)
        self.held_out_rows = order[: len(self.held_out)]
        self._fit_intervals(seen, values[: len(self.held_out), 0])

    @property
    def predictor(self) -> NumberPredictor:
        return self._predictor

    def intervals(self, rows: Rows) -> Intervals:
        return self._predictor.around(*self._values_and_scales(rows))

    def uncertainty(self, rows: Rows) -> Floats:
        """In proportion to each row's expected error, and above 0."""
        return self._values_and_scales(rows)[1]

    def _values_and_scales(self, rows: Rows) -> tuple[Floats, Floats]:
        return self._predictor.values_and_scales(rows, self._views.see(rows, structure=self._uses_structure))

    def _fit(
        self,
        members_for: Members,
        seen: ViewMatrices,
        values: Floats,
        passages: PassageModel | None,
        order: Ints,
    ) -> None:
        mean, spread = float(values.mean()), float(values.std()) or self._predictor.spread
        first = self._first.held_out
        residuals = values - first
        unit = float(np.sqrt(np.square(residuals).mean())) or 1.0
        members = for_numbers(members_for(seen), seen)
        if passages:
            members, seen = [*members, passages.member], seen | {PASSAGE_VIEW: passages.held_out[order]}
            self._predictor = replace(self._predictor, passages=passages.view)
        stack = Stack(members, seen, residuals / unit, PULL_IN_ROWS)
        corrections = unit * stack.held_out
        step = self._first.step(residuals, corrections)
        bounds = Clip(*bounds_of(values)) if np.ptp(values) else self._predictor.bounds
        self.held_out = bounds((first[: len(corrections)] + step * corrections)[:, 0])
        step *= unit if residuals.any() else 0.0
        self._predictor = replace(
            self._predictor, mean=mean, spread=spread, bounds=bounds, stack=stack.predict, step=step
        )
        if len(values) >= FEWEST_FOR_METRIC and (process := stack.process(LEAST_WEIGHT_FOR_METRIC)):
            self.covariance, scales = (
                Covariance(self._views, PROCESS_VIEW, *process),
                np.asarray(process[0].scales),
            )
            size = np.sqrt(self._views.sample[PROCESS_VIEW].var(axis=0) @ scales**2)
            self._metric = Pipeline([PROCESS_VIEW], [Rescale(scale=scales / (size or 1))])

    def _fit_intervals(self, seen: ViewMatrices, values: Floats) -> None:
        """Nine in ten of the left-out errors lie within `multiple` times their scale."""
        mean, spread = self._predictor.mean, self._predictor.spread
        scales: Floats
        if len(values) < FEWEST_FOR_QUANTILE or not np.ptp(values):
            error_scale, scales, multiple = None, np.ones(len(values)), _normal_reach(values, spread)
        else:
            points = _joined(self._metric(seen)[: len(values)], (self.held_out - mean) / spread)
            errors = np.abs(values - self.held_out) / spread
            # The rows come shuffled, so the first few hundred are a random part.
            error_scale = ErrorScale(
                self._metric, points[:MOST_ERRORS].copy(), errors[:MOST_ERRORS].astype(np.float32) + 1e-9
            )
            nearness = rbf(points, error_scale.points)
            np.fill_diagonal(nearness, 0)
            scales = error_scale.averaged(nearness)
            multiple = spread * float(
                np.quantile(errors / scales, min(COVERAGE * (1 + 0.5 / len(errors)), 1))
            )
        self._predictor = replace(self._predictor, error_scale=error_scale, multiple=multiple)
        self.held_out_widths = 2 * multiple * scales


def _joined(points: Floats, predictions: Floats) -> Floats:
    return np.column_stack([points, (PREDICTION_WEIGHT * predictions).astype(points.dtype)])


def _normal_reach(values: Floats, spread: float) -> float:
    """Half of Student's 90% prediction interval. With no two answers that differ it can only be a guess."""
    if len(values) < 2 or not np.ptp(values):
        return 1.645 * max(spread, float(np.abs(values).max(initial=0)))
    return float(stdtrit(len(values) - 1, 0.95) * values.std(ddof=1) * np.sqrt(1 + 1 / len(values)))
