"""The default model of numbers: the stack of members, on standardised answers."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fewlabels.learning.covariance import Covariance
from fewlabels.learning.ensemble.gaussian_process import GaussianProcess
from fewlabels.learning.ensemble.stack import Stack
from fewlabels.learning.model import Intervals, NumberModel
from fewlabels.pool import Floats, Rows

if TYPE_CHECKING:
    from fewlabels.learning import Labels, Learner

COVERAGE = 0.9


class RegressionEnsemble(NumberModel):
    thread_safe = True

    def __init__(self, learner: Learner, labels: Labels) -> None:
        self._views = learner.views
        order = np.random.default_rng([learner.seed, 1]).permutation(len(labels))
        values = labels.targets[order]
        self._mean, self._spread = float(values.mean()), float(values.std()) or 1.0
        seen = self._views.see(learner.pool.take(labels.positions[order]))
        members = [
            replace(member, fit=GaussianProcess) if member.name == "relevant columns" else member
            for member in learner.members(seen)
        ]
        self._stack = Stack(members, seen, (values - self._mean) / self._spread)
        self.held_out = self._mean + self._spread * self._stack.held_out[:, 0]
        self.held_out_rows = order[: len(self.held_out)]
        self._reach = float(np.quantile(np.abs(values[: len(self.held_out), 0] - self.held_out), COVERAGE))
        self.covariance = Covariance(self._views)

    def intervals(self, rows: Rows) -> Intervals:
        standardised = self._stack.predict(self._views.see(rows))[:, 0].astype(np.float64)
        values = self._mean + self._spread * standardised
        return Intervals(values, values - self._reach, values + self._reach)

    def uncertainty(self, rows: Rows) -> Floats:
        return np.ones(len(rows))
