"""What can be known of a model's accuracy without new labels.

Actively chosen rows are the hard ones, so their held-out accuracy is far too low. How a score turns into
being right carries over much better: it is learnt on the labelled rows and averaged over the unanswered.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from fewlabels.learning.calibration.calibrator import OTHER_CORRECTION, Calibrator, Correction
from fewlabels.learning.calibration.coverage import unfamiliar_share
from fewlabels.pool import Bools, Floats, Ints

if TYPE_CHECKING:
    from fewlabels.answers.classification import Classification

SAMPLE_SIZE = 2_000

# The chance that even the surest guess is wrong, as a share of the held-out error.
SURPRISE = 0.07
# It is also at least the error of the held-out rows that look sure, where a labeller's slips show. Since
# those rows were asked for being odd, they overstate it, and count only up to a limit.
LOOKS_SURE, PRIOR_ROWS, MOST_SEEN = 0.95, 10, 0.025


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
        ceiling = np.broadcast_to(support * (1 - self.surprise), len(scores))
        return self.calibrator.hedged(self.pool_calibrator(scores), ceiling)

    @cached_property
    def probabilities(self) -> Floats:
        """Of the unanswered rows."""
        return self.calibrated(self.unanswered, self.support)

    @cached_property
    def calibrator(self) -> Calibrator:
        """As it holds on the labelled rows."""
        return self.task.calibrator().fit(self.held_out, self.targets)

    @cached_property
    def pool_calibrator(self) -> Calibrator:
        """As it holds on the unanswered rows."""
        if not len(self.held_out):
            return self.calibrator
        correction = self.biases @ self.correction.weights
        error = float(expit(-logit(self.mean_confidence) - correction))
        # The surprises are a part of that error, but never explain it all away.
        return self.calibrator.matched(self.unanswered, 1 - max(error - self.surprise, error / 2))

    @property
    def correction(self) -> Correction:
        return OTHER_CORRECTION if self.own_model else self.calibrator.correction

    @cached_property
    def right(self) -> Bools:
        return (self.calibrator.answers(self.held_out) == self.targets).all(axis=1)

    @cached_property
    def surprise(self) -> float:
        """Few labels test the surest rows, so these are not taken to be safer than the noise allows."""
        surprise = SURPRISE * (int(np.count_nonzero(~self.right)) + 2) / (len(self.right) + 4)
        sure = self.calibrator.confidence(self.held_out) >= LOOKS_SURE
        seen = np.count_nonzero(sure & ~self.right) / (np.count_nonzero(sure) + PRIOR_ROWS)
        surprise = max(surprise, min(float(seen), MOST_SEEN))
        if len(self.targets) and (self.targets == self.targets[0]).all():
            # Answers that are all the same test nothing, and a model that repeats them is only guessing.
            repeats = (self.calibrator.answers(self.unanswered) == self.targets[0]).all(axis=1)
            return max(surprise, float(repeats.mean()) / 2)
        return surprise

    @cached_property
    def mean_confidence(self) -> float:
        """On the unanswered rows, before any correction."""
        return float(np.clip(self.calibrator.confidence(self.unanswered).mean(), 0.001, 0.999))

    @property
    def unfamiliar(self) -> float:
        """The share of the unanswered rows that the labels do not speak for."""
        return unfamiliar_share(self.support)

    @cached_property
    def ranks(self) -> Floats:
        """For each held-out row, the share of the unanswered rows that are harder than it."""
        ranked, labelled = np.sort(self.task.margins(self.unanswered)), self.task.margins(self.held_out)
        twice = ranked.searchsorted(labelled, "left") + ranked.searchsorted(labelled, "right")
        return (twice + 1) / (2 * len(ranked) + 2)

    @cached_property
    def weights(self) -> Floats:
        """The rare easy labels stand for many unanswered rows. The sum is the effective sample size."""
        return self.ranks * self.ranks.sum() / (self.ranks @ self.ranks)

    @cached_property
    def biases(self) -> Floats:
        """Three signs that the mean confidence is off."""
        # How much more often the weighted held-out rows are right than the calibrator says, in log-odds.
        counts = np.array([self.right, self.calibrator.confidence(self.held_out)]) @ self.weights
        right, expected = logit((counts + 2 * self.mean_confidence) / (self.weights.sum() + 2))
        # With few labels, the model is tuned on the rows that also test it.
        fewness = min(10 / len(self.held_out) ** 0.5, 2)
        # Leaving out a row that was chosen for being hard costs more than leaving out any row.
        selection = max(1 - 2 * self.ranks.mean(), 0)
        return np.array([right - expected, fewness, selection])


def unanswered_rows(sample: Ints, labelled: Ints, seed: int) -> Ints:
    """Indices into `sample` of a few thousand of its unanswered rows; of any rows, once all are answered."""
    order = np.random.default_rng([seed, 2]).permutation(len(sample))
    is_open = ~np.isin(sample[order], labelled)
    return (order[is_open] if is_open.any() else order)[:SAMPLE_SIZE]
