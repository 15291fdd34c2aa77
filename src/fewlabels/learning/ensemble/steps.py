"""Kernel ridge regression on the Manhattan distance, for classes that follow rules on single columns."""

import numpy as np

from fewlabels.learning.ensemble.ridge import KernelRidge
from fewlabels.learning.kernels import Radial
from fewlabels.pool import Floats

GAMMA, RIDGE = 0.7, 0.02
MOST_STEPS, WIDEST = 4, 512


class StepRidge:
    """Each column becomes ramps between its quantiles, whose squared distance is about the Manhattan one.

    A column of a few codes gets a ramp between each two, so that its middle values can have their own effect.
    """

    def __init__(self, rows: Floats, targets: Floats) -> None:
        n_steps = int(np.clip(WIDEST // rows.shape[1], 1, MOST_STEPS))
        ordered = np.sort(rows, axis=0)
        ranks = np.cumsum(np.diff(ordered, axis=0, prepend=ordered[:1]) > 0, axis=0)
        quantiles = np.linspace(0, len(rows) - 1, n_steps + 1).round().astype(int)
        distinct = (ranks[:, None] < np.arange(n_steps + 1)[:, None]).sum(axis=0).clip(max=len(rows) - 1)
        edges = np.take_along_axis(ordered, np.where(ranks[-1] <= n_steps, distinct, quantiles[:, None]), 0)
        step, self._columns = np.nonzero(np.diff(edges, axis=0))
        self._low, self._high = edges[step, self._columns], edges[step + 1, self._columns]
        self._scales = 1 / np.sqrt(self._high - self._low)
        self._scales /= np.sqrt(self._ramps(rows).var(axis=0).sum()) or 1
        self._ridge = KernelRidge(Radial("laplace", GAMMA), RIDGE, self._ramps(rows), targets)
        self.held_out = self._ridge.held_out

    def predict(self, rows: Floats) -> Floats:
        return self._ridge.predict(self._ramps(rows))

    def _ramps(self, rows: Floats) -> Floats:
        return (rows.take(self._columns, axis=1).clip(self._low, self._high) - self._low) * self._scales
