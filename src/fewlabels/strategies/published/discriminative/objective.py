"""f(μ) = Σ_L log P(yᵢ|xᵢ,w) + β Σⱼ vⱼ·μⱼ − α Σⱼ (1 − Σ_c μ_cj) Hⱼ, with w retrained for each μ."""

import numpy as np

from fewlabels.pool import Bools, Floats
from fewlabels.strategies.published.logistic import Logistic

NEWTON_STEPS = 3
NEGLIGIBLE_WEIGHT = 1e-9
"""μ soon sits on a few rows, and training need not visit the others."""


class Objective:
    def __init__(self, model: Logistic, targets: Bools, alpha: float) -> None:
        """The model's first rows are the labelled ones, and `targets` holds their answers, class by class."""
        self._model = model
        self._targets = targets.astype(np.float64)
        self._alpha = alpha
        self._labelled_weights = model[: targets.shape[1]].fit(self._targets)

    def __call__(self, mu: Floats, beta: float) -> tuple[float, Floats]:
        """f, and its gradient with w held fixed."""
        return self.with_model(self.retrained(mu, beta), mu, beta)

    def retrained(self, mu: Floats, beta: float) -> Floats:
        """Every row's log-probabilities, once each guess has joined the labels with weight βμ."""
        counts = np.hstack([self._targets, beta * mu])
        used = np.flatnonzero(counts.sum(axis=0) > NEGLIGIBLE_WEIGHT)
        weights = self._model[used].fit(counts[:, used], self._labelled_weights, NEWTON_STEPS)
        return self._model.log_probabilities(weights)

    def with_model(self, log_p: Floats, mu: Floats, beta: float) -> tuple[float, Floats]:
        labelled, unlabelled = np.hsplit(log_p, [self._targets.shape[1]])
        entropy = -(np.exp(unlabelled) * unlabelled).sum(axis=0)
        gradient = beta * unlabelled + self._alpha * entropy
        value = np.vdot(self._targets, labelled) + np.vdot(gradient, mu) - self._alpha * entropy.sum()
        return float(value), gradient
