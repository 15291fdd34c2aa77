"""From scores, which estimate one-hot labels, to probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, softmax

from fewlabels.pool import Bools, Floats

INVERSE_TEMPERATURE_RANGE = (0.2, 100.0)
PRIOR_SHAPE = 4.0
MULTI_LABEL_INVERSE_TEMPERATURE = 8.0
MULTI_LABEL_PRECISION = (1.0, 0.05)
THRESHOLD_RANGE = (0.3, 0.6)
NEWTON_STEPS = 12


@dataclass(frozen=True)
class Calibrator:
    """A softmax, which keeps each row's best class; with multi-label, one sigmoid for all classes."""

    inverse_temperature: float
    threshold: float | None = None
    """With multi-label, the score from which a class counts as present."""

    @classmethod
    def fit(cls, held_out: Floats, targets: Bools, multi_label: bool) -> "Calibrator":
        """The most probable calibrator. With no rows, that is the prior's."""
        if multi_label:
            return cls(*_fit_sigmoid(held_out.ravel().astype(np.float64), targets.ravel()))
        usual = 3 + 2.4 * np.log(max(targets.shape[1] / 2, 1))
        own = held_out[targets].sum(dtype=np.float64)

        def slope_of_loss(inverse_temperature: float) -> float:
            expected = (cls(inverse_temperature)(held_out) * held_out).sum()
            return expected - own + PRIOR_SHAPE * (1 / usual - 1 / inverse_temperature)  # a gamma prior

        return cls(_root(slope_of_loss))

    def __call__(self, scores: Floats) -> Floats:
        scores = scores.astype(np.float64)
        if self.threshold is None:
            return softmax(self.inverse_temperature * scores, axis=1)
        return expit(self.inverse_temperature * (scores - self.threshold))

    def answers(self, scores: Floats) -> Bools:
        if self.threshold is None:
            return scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])
        return scores > self.threshold

    def confidence(self, scores: Floats) -> Floats:
        chances = self(scores)
        return (
            chances.max(axis=1) if self.threshold is None else np.maximum(chances, 1 - chances).prod(axis=1)
        )

    def matched(self, scores: Floats, accuracy: float) -> "Calibrator":
        """The same answers, with a confidence whose mean over these rows is `accuracy`."""

        def excess(inverse_temperature: float) -> float:
            return (
                float(replace(self, inverse_temperature=inverse_temperature).confidence(scores).mean())
                - accuracy
            )

        return replace(self, inverse_temperature=_root(excess))


def _root(rising: Callable[[float], float]) -> float:
    """The inverse_temperature at which a rising function crosses 0, or the nearer end of the range."""
    low, high = INVERSE_TEMPERATURE_RANGE
    while high > 1.03 * low:
        middle = (low * high) ** 0.5
        low, high = (low, middle) if rising(middle) > 0 else (middle, high)
    return (low * high) ** 0.5


def _fit_sigmoid(scores: Floats, present: Bools) -> tuple[float, float]:
    """Logistic regression on the score, pulled towards a threshold of one half: its slope and threshold."""
    design = np.stack([np.ones_like(scores), scores - 0.5])
    prior, precision = np.array([0, MULTI_LABEL_INVERSE_TEMPERATURE]), np.diag(MULTI_LABEL_PRECISION)
    weights = np.zeros(2)  # from here Newton's steps do not overshoot
    for _ in range(NEWTON_STEPS):
        chances = expit(weights @ design)
        gradient = design @ (chances - present) + precision @ (weights - prior)
        weights -= np.linalg.solve((design * (chances * (1 - chances))) @ design.T + precision, gradient)
    inverse_temperature = float(np.clip(weights[1], *INVERSE_TEMPERATURE_RANGE))
    return inverse_temperature, float(np.clip(0.5 - weights[0] / inverse_temperature, *THRESHOLD_RANGE))
