"""A forecast of the rows still to be found, from how the rate of finds has fallen.

A row's depth is its place in the order of reading. Finds come at the rate A × (depth + OFFSET) ** -power.
Both numbers are inferred from the deepest finds, and the forecast is the mean over what they may be. It
steers the reading and tells users what to expect. The promise never rests on it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, logsumexp

from fewlabels.pool import Bools, Floats

# `python -m benchmarks.goals` shows how often the forecast's interval holds.
OFFSET = 20
RECENT_FINDS = 10
POWERS = np.geomspace(0.3, 60, 36)
USUAL_POWER, POWER_SPREAD = 2.0, 0.5
PRIOR_FINDS = 1.0
HIDDEN = 0.2
"""Rows of the class that the ranking cannot see, spread over all that are unread."""


@dataclass(frozen=True)
class Decay:
    scale: float
    finds: float
    log_exposures: Floats
    beliefs: Floats
    """In each of the powers."""

    @classmethod
    def fit(cls, depths: Floats, found: Bools) -> "Decay | None":
        """None before any row is read."""
        deepest = np.sort(depths[found])[::-1]
        recent = depths > (deepest[RECENT_FINDS] if len(deepest) > RECENT_FINDS else -1)
        if not recent.any():
            return None
        scale = float(depths[recent].min() + OFFSET)
        logs, found = np.log((depths[recent] + OFFSET) / scale), found[recent]
        log_exposures = logsumexp(-POWERS[:, None] * logs, axis=1)
        # The prior is Student's t on the logarithm, whose tails let a sudden end of the finds be believed.
        prior = -2 * np.log1p((np.log(POWERS / USUAL_POWER) / POWER_SPREAD) ** 2 / 3)
        log_beliefs = prior - POWERS * logs[found].sum() - found.sum() * log_exposures
        beliefs = np.exp(log_beliefs - logsumexp(log_beliefs))
        return cls(scale, float(found.sum() + PRIOR_FINDS), log_exposures, beliefs)

    def risks(self, first_depth: int, n: int) -> Floats:
        """For the n unread rows, in order."""
        grid, rates = self._rates(first_depth, n)
        smooth = np.interp(np.arange(n), grid, self.beliefs @ rates)
        return np.minimum(smooth + HIDDEN / max(n, 1), 0.9)

    def interval(self, first_depth: int, n: int) -> tuple[int, int]:
        """Holds the number still to be found with a belief of 95%. It is a mixture of negative binomials."""
        grid, rates = self._rates(first_depth, n)
        means = np.asarray(np.trapezoid(rates, grid, axis=1)) + HIDDEN
        counts = np.unique(np.geomspace(1, n + 1, 200).astype(int)) - 1
        below = self.beliefs @ betainc(self.finds, counts + 1, (self.finds / (self.finds + means))[:, None])
        low, high = np.append(counts, n)[np.searchsorted(below, (0.025, 0.975))]
        return int(low), int(high)

    def _rates(self, first_depth: int, n: int) -> tuple[Floats, Floats]:
        grid = np.geomspace(1, n + 1, 120) - 1
        logs = np.maximum(np.log((first_depth + grid + OFFSET) / self.scale), 0)
        return grid, self.finds * np.exp(-POWERS[:, None] * logs - self.log_exposures[:, None])
