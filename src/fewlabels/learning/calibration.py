"""From a model's scores, which estimate one-hot labels, to probabilities that hold on the pool.

Actively chosen rows are the hard ones, so their held-out accuracy is far too low. A calibrator is therefore
fitted to their held-out scores, and applied to the scores of the unanswered rows.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import expit, logit, softmax

from fewlabels.answers.classification import Classification
from fewlabels.archive import operation
from fewlabels.learning.coverage import unfamiliar_share
from fewlabels.learning.heads import head_for
from fewlabels.pool import Bools, Floats, Ints

INVERSE_TEMPERATURE_RANGE = (0.2, 100.0)
PRIOR_SHAPE = 4.0
MULTI_LABEL_INVERSE_TEMPERATURE = 8.0
MULTI_LABEL_PRECISION = (1.0, 0.05)
THRESHOLD_RANGE = (0.3, 0.6)
# Hedged probabilities keep this share of their distance from even chances, so the answer stays the same.
LEAST_KEPT = 0.05
# The default learner's scores lie about this far from their row's mean.
DEFAULT_SCORE_SPREAD = 0.55

SAMPLE_SIZE = 2_000

# The error floor is the chance that even the surest guess is wrong. It is this share of the held-out error.
FLOOR_SHARE = 0.07
# It is also at least the error of the held-out rows that look sure, where a labeller's slips show. Since
# those rows were asked for being odd, they overstate it, and count only up to a limit.
HIGH_CONFIDENCE, PRIOR_ROWS, MOST_OBSERVED_FLOOR = 0.95, 10, 0.025

NEWTON_STEPS = 12


class Correction(NamedTuple):
    """How the mean confidence has differed from the true accuracy on other data sets."""

    weights: tuple[float, ...]
    """What each of `HeldOutScores.bias_terms` adds to the log-odds of the mean confidence."""
    errors: tuple[float, float, float]
    """The parts of the error that remains: see `estimate.accuracy_interval`."""


# For the default model of one class, and for all others. `python -m benchmarks.accuracy.fit` gives them.
DEFAULT_CORRECTION = Correction((0.69, -0.21, 0.0), (0.515, 0.803, 0.028))
OTHER_CORRECTION = Correction((0.29, 0.05, 0.22), (1.032, 0.0, 0.077))


@dataclass(frozen=True, eq=False)
class Calibrator(ABC):
    """Each task with classes has its own kind."""

    inverse_temperature: float
    correction: ClassVar[Correction] = OTHER_CORRECTION
    """For the default model's scores."""

    @classmethod
    @abstractmethod
    def fit(cls, held_out: Floats, targets: Bools) -> Self:
        """The most probable calibrator. With no rows, that is the prior's."""

    @staticmethod
    @abstractmethod
    def as_scores(probabilities: Floats, held_out: Floats) -> Floats:
        """A user's model's probabilities on the scale of the default model's scores."""

    @abstractmethod
    def __call__(self, scores: Floats) -> Floats: ...

    @abstractmethod
    def answers(self, scores: Floats) -> Bools: ...

    @abstractmethod
    def confidence(self, scores: Floats) -> Floats: ...

    @abstractmethod
    def gaps(self, scores: Floats) -> Floats:
        """Rows × classes: how far each score is from putting its class into the answer, or out of it."""

    @abstractmethod
    def hedged(self, probabilities: Floats, ceiling: Floats) -> Floats:
        """The same answers, moved towards even chances so that a sure row's confidence is its `ceiling`."""

    @abstractmethod
    def largest_share(self, probabilities: Floats) -> float:
        """What always giving the most common answer would score on these rows."""

    def below(self, ceiling: Floats | float, scores: Floats) -> Floats:
        """The probabilities, hedged so that no row's confidence passes its `ceiling`."""
        return self.hedged(self(scores), np.broadcast_to(ceiling, len(scores)))

    def matched(self, scores: Floats, accuracy: float) -> Self:
        """The same answers, with a confidence whose mean over these rows is `accuracy`."""

        def excess(inverse_temperature: float) -> float:
            return (
                float(replace(self, inverse_temperature=inverse_temperature).confidence(scores).mean())
                - accuracy
            )

        return replace(self, inverse_temperature=_root(excess))


@operation("softmax_calibration")
class SoftmaxCalibrator(Calibrator):
    """Temperature scaling, which keeps each row's best class."""

    correction = DEFAULT_CORRECTION

    @classmethod
    def fit(cls, held_out: Floats, targets: Bools) -> Self:
        rows = comparable(targets)
        held_out, targets = held_out[rows], targets[rows]
        prior_mode = 3 + 2.4 * np.log(max(targets.shape[1] / 2, 1))
        capped = _capped(held_out)
        own = capped[targets].sum()

        def slope_of_loss(inverse_temperature: float) -> float:
            expected = (cls(inverse_temperature)(held_out) * capped).sum()
            gamma_prior = PRIOR_SHAPE * (1 / prior_mode - 1 / inverse_temperature)
            return float(expected - own) + gamma_prior

        return cls(_root(slope_of_loss))

    @staticmethod
    def as_scores(probabilities: Floats, held_out: Floats) -> Floats:
        # A timid model's probabilities are nearly even, however often it is right.
        width = held_out.shape[1]
        spread = max(float(np.sqrt(held_out.var(axis=1).mean() * width)), 1e-6)
        return 1 / width + max(DEFAULT_SCORE_SPREAD / spread, 1) * (probabilities - 1 / width)

    def __call__(self, scores: Floats) -> Floats:
        return softmax(self.inverse_temperature * _capped(scores), axis=1)

    def answers(self, scores: Floats) -> Bools:
        return scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])

    def confidence(self, scores: Floats) -> Floats:
        return self(scores).max(axis=1)

    def gaps(self, scores: Floats) -> Floats:
        second, best = np.split(np.partition(scores, -2, axis=1)[:, -2:], 2, axis=1)
        return best - np.minimum(scores, second)

    def hedged(self, probabilities: Floats, ceiling: Floats) -> Floats:
        return _towards(1 / probabilities.shape[1], probabilities, ceiling)

    def largest_share(self, probabilities: Floats) -> float:
        return float(probabilities.mean(axis=0).max())


@operation("sigmoid_calibration")
class SigmoidCalibrator(Calibrator):
    """Platt scaling, with one sigmoid for all the classes of a multi-label task."""

    threshold: float
    """The score from which a class counts as present."""

    @classmethod
    def fit(cls, held_out: Floats, targets: Bools) -> Self:
        return cls(*_fit_sigmoid(held_out.ravel().astype(np.float64), targets.ravel()))

    @staticmethod
    def as_scores(probabilities: Floats, held_out: Floats) -> Floats:
        return probabilities

    def __call__(self, scores: Floats) -> Floats:
        return expit(self.inverse_temperature * (scores.astype(np.float64) - self.threshold))

    def answers(self, scores: Floats) -> Bools:
        return scores > self.threshold

    def confidence(self, scores: Floats) -> Floats:
        chances = self(scores)
        return np.maximum(chances, 1 - chances).prod(axis=1)

    def gaps(self, scores: Floats) -> Floats:
        return 2 * np.abs(scores - self.threshold)

    def hedged(self, probabilities: Floats, ceiling: Floats) -> Floats:
        # The doubt is shared among the classes, since a row's confidence is the product of theirs.
        return _towards(0.5, probabilities, ceiling ** (1 / probabilities.shape[1]))

    def largest_share(self, probabilities: Floats) -> float:
        answers, counts = np.unique(probabilities > 0.5, axis=0, return_counts=True)
        return float(np.where(answers[counts.argmax()], probabilities, 1 - probabilities).prod(axis=1).mean())


def calibrator_for(task: Classification) -> type[Calibrator]:
    return SigmoidCalibrator if task.multi_label else SoftmaxCalibrator


def comparable(targets: Bools) -> Bools:
    """False for the only example of a class, which no model can get right without having seen it."""
    return ~(targets @ (targets.sum(axis=0) == 1))


def _capped(scores: Floats) -> Floats:
    """A score outside 0 to 1 comes from extrapolation, and is no surer. Only its order is kept."""
    inside = np.clip(scores.astype(np.float64), 0, 1)
    return inside + 1e-3 * (scores - inside)


def _towards(even: float, probabilities: Floats, ceiling: Floats) -> Floats:
    kept = np.maximum((ceiling - even) / (1 - even), LEAST_KEPT)
    return even + kept[:, None] * (probabilities - even)


def _root(rising: Callable[[float], float]) -> float:
    """The inverse temperature at which a rising function crosses 0, or the nearer end of the range."""
    low, high = INVERSE_TEMPERATURE_RANGE
    while high > 1.03 * low:
        middle = (low * high) ** 0.5
        low, high = (low, middle) if rising(middle) > 0 else (middle, high)
    return (low * high) ** 0.5


def _fit_sigmoid(scores: Floats, present: Bools) -> tuple[float, float]:
    """Logistic regression on the score, pulled towards a threshold of one half: its slope and threshold."""
    mean, precision = np.array([0, MULTI_LABEL_INVERSE_TEMPERATURE]), np.array(MULTI_LABEL_PRECISION)
    weights, _ = logistic_posterior(scores - 0.5, present, mean, precision)
    inverse_temperature = float(np.clip(weights[1], *INVERSE_TEMPERATURE_RANGE))
    return inverse_temperature, float(np.clip(0.5 - weights[0] / inverse_temperature, *THRESHOLD_RANGE))


@dataclass(frozen=True, eq=False)
class HeldOutScores:
    held_out: Floats
    """Scores of labelled rows, each from a model fitted without that row."""
    targets: Bools
    unanswered: Floats
    """Scores of a random sample of the unanswered rows."""
    task: Classification
    support: Floats | float = 1.0
    """How far the labels speak for each of those rows: see `Coverage`."""
    own_model: bool = False

    def calibrated(self, scores: Floats, support: Floats | float = 1.0) -> Floats:
        """The probabilities of unanswered or new rows."""
        ceiling = support * (1 - self.error_floor)
        return self.pool_calibrator.below(ceiling, scores)

    @cached_property
    def probabilities(self) -> Floats:
        """Of the unanswered rows."""
        return self.calibrated(self.unanswered, self.support)

    @cached_property
    def calibrator(self) -> Calibrator:
        """As it holds on the labelled rows."""
        return calibrator_for(self.task).fit(self.held_out, self.targets)

    @cached_property
    def pool_calibrator(self) -> Calibrator:
        """As it holds on the unanswered rows."""
        if not len(self.held_out):
            return self.calibrator
        error = 1 - self.corrected_confidence
        # The error floor is a part of that error, but never explains it all away.
        return self.calibrator.matched(self.unanswered, 1 - max(error - self.error_floor, error / 2))

    @property
    def correction(self) -> Correction:
        return OTHER_CORRECTION if self.own_model else self.calibrator.correction

    @cached_property
    def right(self) -> Bools:
        return (self.calibrator.answers(self.held_out) == self.targets).all(axis=1)

    @cached_property
    def error_floor(self) -> float:
        """Few labels test the surest rows, so these are not taken to be safer than the noise allows."""
        floor = FLOOR_SHARE * (int(np.count_nonzero(~self.right)) + 2) / (len(self.right) + 4)
        sure = self.calibrator.confidence(self.held_out) >= HIGH_CONFIDENCE
        seen = np.count_nonzero(sure & ~self.right) / (np.count_nonzero(sure) + PRIOR_ROWS)
        floor = max(floor, min(float(seen), MOST_OBSERVED_FLOOR))
        if len(self.targets) and (self.targets == self.targets[0]).all():
            # Answers that are all the same test nothing, and a model that repeats them is only guessing.
            repeats = (self.calibrator.answers(self.unanswered) == self.targets[0]).all(axis=1)
            return max(floor, float(repeats.mean()) / 2)
        return floor

    @cached_property
    def mean_confidence(self) -> float:
        """On the unanswered rows, before any correction."""
        return float(np.clip(self.calibrator.confidence(self.unanswered).mean(), 0.001, 0.999))

    @property
    def corrected_confidence(self) -> float:
        return float(expit(logit(self.mean_confidence) + self.bias_terms @ self.correction.weights))

    @property
    def unfamiliar(self) -> float:
        """The share of the unanswered rows that the labels do not speak for."""
        return unfamiliar_share(self.support)

    @cached_property
    def ranks(self) -> Floats:
        """For each held-out row, the share of the unanswered rows that are harder than it."""
        margins = head_for(self.task).margins
        ranked, labelled = np.sort(margins(self.unanswered)), margins(self.held_out)
        twice = ranked.searchsorted(labelled, "left") + ranked.searchsorted(labelled, "right")
        return (twice + 1) / (2 * len(ranked) + 2)

    @cached_property
    def weights(self) -> Floats:
        """The rare easy labels stand for many unanswered rows. The sum is the effective sample size."""
        return self.ranks * self.ranks.sum() / (self.ranks @ self.ranks)

    @property
    def selection_bias(self) -> float:
        """0 for labels drawn at random, and 1 if all are harder than every unanswered row."""
        return max(1 - 2 * float(self.ranks.mean()), 0)

    @cached_property
    def bias_terms(self) -> Floats:
        """Three signs that the mean confidence is off, on which its correction is a regression."""
        # How much more often the weighted held-out rows are right than the calibrator says, in log-odds.
        counts = np.array([self.right, self.calibrator.confidence(self.held_out)]) @ self.weights
        right, expected = logit((counts + 2 * self.mean_confidence) / (self.weights.sum() + 2))
        # With few labels, the model is tuned on the rows that also test it.
        overfitting = min(10 / len(self.held_out) ** 0.5, 2)
        return np.array([right - expected, overfitting, self.selection_bias])


def unanswered_rows(sample: Ints, labelled: Ints, seed: int) -> Ints:
    """Indices into `sample` of a few thousand of its unanswered rows; of any rows, once all are answered."""
    order = np.random.default_rng([seed, 2]).permutation(len(sample))
    is_open = ~np.isin(sample[order], labelled)
    return (order[is_open] if is_open.any() else order)[:SAMPLE_SIZE]


def logistic_posterior(
    scores: Floats, outcomes: Bools, mean: Floats, precision: Floats
) -> tuple[Floats, Floats]:
    """The mode and covariance of the intercept and the slope, under independent normal priors (Laplace)."""
    design, prior = np.stack([np.ones_like(scores), scores]), np.diag(precision)
    weights = np.zeros(2)  # from here Newton's steps do not overshoot
    for _ in range(NEWTON_STEPS):
        chances = expit(weights @ design)
        covariance = np.linalg.inv((design * (chances * (1 - chances))) @ design.T + prior)
        weights -= covariance @ (design @ (chances - outcomes) + prior @ (weights - mean))
    return weights, covariance
