"""The default model of classes: a first guess, corrected by stacked members, then self-training."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from fewlabels.archive import operation
from fewlabels.learning.calibration import Calibrator, HeldOutScores, unanswered_rows
from fewlabels.learning.coverage import Coverage, fit_coverage
from fewlabels.learning.kernels import inner_products, squared_norms
from fewlabels.learning.labels import Labels
from fewlabels.learning.members import Members, Stack
from fewlabels.learning.model import Model
from fewlabels.learning.operations import Formula, Step, ViewMatrices, evaluate, exact_if_few, features_of
from fewlabels.learning.passages import PASSAGE_VIEW, passage_model, with_passages
from fewlabels.learning.priors import RowGuess, first_guess
from fewlabels.learning.ridge import basis_size, inverse_and_log_determinant
from fewlabels.learning.self_training import SelfTraining, self_train
from fewlabels.learning.views import ViewedPool, Views
from fewlabels.pool import Floats, Matrix, Pool, Rows
from fewlabels.pool.sources import read

MOST_SCREEN_LABELS, SCREEN_RIDGE = 2_000, 0.1


@operation("class_scores")
class ClassScores:
    """Estimates of the one-hot labels."""

    level: float
    """A class's score before anything is known."""
    priors: Sequence[Formula]
    """What the classes' names add to that."""
    hints: RowGuess | None
    stack: Formula | None
    """What the answers add to the first guess. It counts `step` times."""
    step: float
    self_training: SelfTraining | None = None
    passages: Step | None = None
    """Makes the one view that depends on the answers, from the rows' passages."""

    def __call__(self, rows: Rows, seen: ViewMatrices) -> Floats:
        other = _sum_of(self.priors, seen)
        scores = self.hints.predict(rows, seen, other) if self.hints else self.level + other
        if self.stack:
            scores = scores + self.step * self.stack(with_passages(seen, self.passages, rows))
        scores = scores.astype(next(iter(seen.values())).dtype)
        return self.self_training(scores, seen) if self.self_training else scores


@operation("classifier")
class ClassPredictor(Model):
    """The whole way from features to probabilities."""

    thread_safe = True
    views: Mapping[str, Formula]
    scorer: ClassScores
    coverage: Coverage
    calibrator: Calibrator
    ceiling: float
    """The confidence of the surest row."""

    def probabilities(self, rows: Rows) -> Floats:
        seen = exact_if_few(evaluate(self.views, features_of(rows)))
        return self.calibrated(self.scorer(rows, seen).astype(np.float32), self.coverage(seen))

    def calibrated(self, scores: Floats, support: Floats) -> Floats:
        return self.calibrator.below(support * self.ceiling, scores)


class Ensemble(Model):
    """Fits a `ClassPredictor`. It remembers the scores of the views' sample, which every round needs."""

    thread_safe = screened = True
    held_out: Floats
    """Leave-one-out scores of the rows of `labels` at `held_out_rows`: all of them, up to a few thousand."""

    def __init__(self, viewed: ViewedPool, labels: Labels, members_for: Members) -> None:
        self._views = views = viewed.views
        seed, task = viewed.seed, labels.class_task
        order = np.random.default_rng([seed, 1]).permutation(len(labels))
        rows, targets = viewed.pool.take(labels.positions[order]), labels.targets[order]
        self._origin = rows.origin
        # The sample's graphs and clusters add nothing once the labels outnumber it.
        self._uses_structure = len(labels) <= len(views.positions)
        seen = views.see(rows, structure=self._uses_structure)

        self._first = first = first_guess(
            labels.priors, labels.head.base_rate(targets), viewed, rows, seen, targets
        )
        residuals = first.residuals(targets)
        members, passages = members_for(seen), passage_model(viewed, labels)
        if passages:
            members, seen = [*members, passages.member], seen | {PASSAGE_VIEW: passages.held_out[order]}
        stack = Stack(members, seen, residuals) if len(labels) else None
        self.held_out_rows = order[: basis_size(len(labels))]
        corrections = stack.held_out if stack else 0
        step = first.step(residuals, corrections)
        guessed = np.broadcast_to(first.held_out, targets.shape)
        self.held_out = guessed[: len(self.held_out_rows)] + step * corrections
        learnt = stack.predict if stack else passages.before_answers if passages else None
        self._scorer = ClassScores(
            first.level,
            first.formulas,
            first.by_row,
            learnt,
            step,
            passages=passages.view if passages else None,
        )

        sample = self._sample_rows(viewed.pool)
        self._sample_scores = np.broadcast_to(
            self._scorer(sample, views.sample), (len(sample), labels.n_classes)
        )
        if not task.multi_label:  # it fits one Gaussian to each class, so the classes must exclude each other
            refine = self_train(views, self._sample_scores, rows, targets, first.self_training)
            self._scorer = replace(self._scorer, self_training=refine)
            self._sample_scores = refine(self._sample_scores, views.sample)
            self.held_out = self.held_out + refine.share * refine.lift  # they must be like the other scores
        self._coverage = fit_coverage(views, seen, labels.positions)
        self._sample_support = self._coverage(views.sample)
        unanswered = unanswered_rows(views.positions, labels.positions, seed)
        self.evidence = HeldOutScores(
            self.held_out,
            labels.targets[self.held_out_rows],
            self._sample_scores[unanswered],
            task,
            self._sample_support[unanswered],
        )

    @property
    def error_floor(self) -> float:
        return self.evidence.error_floor

    @cached_property
    def predictor(self) -> ClassPredictor:
        """Choosing a batch needs only scores, so calibration waits until this is asked for."""
        ceiling = (1 - self.error_floor) * self._first.ceiling
        views = self._views.formulas(structure=self._uses_structure)
        return ClassPredictor(views, self._scorer, self._coverage, self.evidence.pool_calibrator, ceiling)

    def probabilities(self, rows: Rows) -> Floats:
        probabilities = self.predictor.calibrated(*self._scores_and_support(rows, self._coverage))
        is_own = self._first.candidates and rows.origin == self._origin
        return self._first.narrowed(probabilities, rows.positions) if is_own else probabilities

    def scores(self, rows: Rows) -> Floats:
        """Estimates of the one-hot labels."""
        return self._scores_and_support(rows, None)[0]

    def _scores_and_support(self, rows: Rows, coverage: Coverage | None) -> tuple[Floats, Floats]:
        in_sample, index = self._views.find(rows)
        scores, support = np.empty((len(rows), self._sample_scores.shape[1]), np.float32), np.ones(len(rows))
        scores[in_sample], support[in_sample] = self._sample_scores[index], self._sample_support[index]
        if not in_sample.all():
            others = rows[~in_sample] if len(index) else rows
            seen = exact_if_few(self._views.see(others, structure=self._uses_structure))
            scores[~in_sample] = self._scorer(others, seen)
            if coverage:
                support[~in_sample] = coverage(seen)
        return scores, support

    def screen(self, pool: Pool, labels: Labels, rng: np.random.Generator) -> Callable[[Rows], Floats]:
        """A linear stand-in for this model's uncertainty, for one pass over a large pool."""
        if not (hints := self._scorer.hints):
            return LinearScreen.fit(pool, self._views, labels, rng).uncertainty
        # It learns from the sample's scores, since the hints know far more than the answers do.
        rest = self._sample_scores - hints.own_part(self._sample_rows(pool))
        taught = replace(labels, positions=self._views.positions, targets=rest, trusted=None)
        return partial(_hinted_uncertainty, LinearScreen.fit(pool, self._views, taught, rng), hints)

    def _sample_rows(self, pool: Pool) -> Rows:
        """The views' sample without its features, which the views hold already."""
        positions = self._views.positions
        passages = read(pool.parts["passages"], positions) if self._scorer.passages else None
        return replace(pool.take(positions[:1]), parts={}, positions=positions, passages=passages)


@dataclass(frozen=True)
class LinearScreen:
    """The first stage of the cascade: one linear pass that finds a large pool's least certain rows."""

    weights: Floats
    offsets: Floats
    margins: Callable[[Floats], Floats]

    @classmethod
    def fit(cls, pool: Pool, views: Views, labels: Labels, rng: np.random.Generator) -> LinearScreen:
        """Ridge regression on the raw features, so that the pass is one product with each block."""
        some = rng.permutation(len(labels))[:MOST_SCREEN_LABELS]
        rows, targets = pool.take(labels.positions[some]).matrix, labels.targets[some]
        mean, spread = np.zeros(rows.shape[1], rows.dtype), np.ones(rows.shape[1], rows.dtype)
        scaled = rows
        if not sparse.issparse(rows):
            mean = rows.mean(axis=0)
            if "embedding" not in views.sample:
                spread = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0, dtype=float), 1)
            scaled = (rows - mean) / spread
        shares = targets.mean(axis=0)
        weights = _ridge_weights(scaled, targets - shares) / spread[:, None]
        return cls(
            weights.astype(rows.dtype),
            (shares - mean @ weights).astype(rows.dtype),
            labels.head.margins,
        )

    def uncertainty(self, rows: Rows, added: Floats | float = 0.0) -> Floats:
        """Not finite for a row that is not. `added` joins the rows' scores."""
        with np.errstate(invalid="ignore"):
            return -self.margins(rows.matrix @ self.weights + self.offsets + added)


def _ridge_weights(rows: Matrix, targets: Floats) -> Floats:
    """Solved over the columns or over the rows, whichever are fewer."""
    ridge = SCREEN_RIDGE * float(squared_norms(rows).mean()) or 1.0
    if rows.shape[1] < rows.shape[0]:
        return inverse_and_log_determinant(inner_products(rows.T, rows.T), ridge)[0] @ (rows.T @ targets)
    return rows.T @ (inverse_and_log_determinant(inner_products(rows, rows), ridge)[0] @ targets)


def _hinted_uncertainty(screen: LinearScreen, hints: RowGuess, rows: Rows) -> Floats:
    return screen.uncertainty(rows, hints.own_part(rows))


def _sum_of(priors: Sequence[Formula], seen: ViewMatrices) -> Floats:
    nothing = np.zeros((next(iter(seen.values())).shape[0], 1), np.float32)
    return sum((prior(seen) for prior in priors), nothing)
