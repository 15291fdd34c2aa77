"""How far people err on the same rows, and what a row's answers are then worth.

Each row has a difficulty, drawn from a normal distribution, that lowers or raises everyone's chance to be
right on it. The correlation is that difficulty's part in whether an answer is wrong (a one-factor copula).
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from fewlabels.pool import Bools, Floats, Ints

CORRELATIONS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
PRIOR = (20, 1, 1, 1, 1, 1)
"""How likely each is before any answer. Finding one where there is none wastes second opinions."""
FEWEST_ANSWERS = 3
"""Two people who agree against the model are more often right than wrong together, so they show nothing."""
DIFFICULTIES, WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
LOGISTIC_SCALE = 1.7  # at which the logistic curve is nearest to the normal one


@dataclass(frozen=True, eq=False)
class Likelihoods:
    """Arrays are votes × the candidates for their row's truth. A row's votes follow each other."""

    rows: Ints
    matches: Bools
    right: Floats
    """The chance that the voter is right, over easy and hard rows alike."""
    slips: Floats
    """The chance that a wrong answer is the one given."""

    def of_votes(self, right: Floats | None = None) -> Floats:
        right = self.right if right is None else right
        return np.where(self.matches, right, (1 - right) * self.slips)

    def of_rows(self, correlation: float = 0.0) -> Floats:
        """Rows × candidates: the log of the chance of all the row's answers."""
        logs, is_shared = self._summed(self.of_votes()), np.bincount(self.rows) > 1
        if correlation and is_shared.any():
            logs[is_shared] = self._among(is_shared)._over_difficulties(correlation)
        return logs

    def worth(self, correlation: float) -> Floats:
        """For each row, the share of an independent answer that each of its answers is worth (Kish, 1965)."""
        return 1 / (1 + (np.bincount(self.rows)[:, None] - 1) * correlation)

    def correlation(self, priors: Floats, most_rows: int) -> float:
        """Its posterior mean. `priors` is rows × candidates, and only rows with enough answers count."""
        shared = np.flatnonzero(np.bincount(self.rows) >= FEWEST_ANSWERS)
        if not len(shared):
            return 0.0
        chosen = np.isin(np.arange(len(priors)), shared[:: len(shared) // most_rows + 1])
        some, logs = self._among(chosen), np.log(np.maximum(priors[chosen], 1e-300))
        fits = np.array(
            [np.logaddexp.reduce(logs + some.of_rows(each), axis=1).sum() for each in CORRELATIONS]
        )
        return float(np.average(CORRELATIONS, weights=PRIOR * np.exp(fits - fits.max())))

    def _over_difficulties(self, correlation: float) -> Floats:
        log_odds, total = np.log(self.right / (1 - self.right)), np.array(-np.inf)
        for difficulty, weight in zip(DIFFICULTIES, WEIGHTS / WEIGHTS.sum(), strict=True):
            shifted = (log_odds - LOGISTIC_SCALE * correlation**0.5 * difficulty) / (1 - correlation) ** 0.5
            right = 1 / (1 + np.exp(-np.minimum(shifted, 30)))
            total = np.logaddexp(total, np.log(weight) + self._summed(self.of_votes(right)))
        return total

    def _among(self, chosen: Bools) -> Likelihoods:
        kept = chosen[self.rows]
        rows = (np.cumsum(chosen) - 1)[self.rows[kept]]
        return Likelihoods(rows, self.matches[kept], self.right[kept], self.slips[kept])

    def _summed(self, chances: Floats) -> Floats:
        return np.add.reduceat(np.log(chances), np.flatnonzero(np.diff(self.rows, prepend=-1)))
