"""What can be known of a model's accuracy without new labels.

Actively chosen rows are the hard ones, so their held-out accuracy is far too low. How a score turns into
being right carries over much better: it is learnt on the labelled rows and averaged over the unanswered.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit, logit

from fewlabels.learning.calibration.calibrator import Calibrator, SigmoidCalibrator, SoftmaxCalibrator
from fewlabels.pool import Bools, Floats, Ints

if TYPE_CHECKING:
    from fewlabels.tasks.classification import Classification

SAMPLE_SIZE = 2_000
SPREAD_RANGE = (0.2, 0.9)
# Margins that are all alike show well-parted classes only if they are also wide.
LEAST_DEVIATION = 0.1


class Biases(NamedTuple):
    """Signs that the mean confidence is off; or how much each adds to its log-odds."""

    shortfall: float = 0.0
    """How much more often the held-out rows are right than the calibrator says."""
    fewness: float = 0.0
    """With few labels, the model is tuned on the rows that also test it."""
    selection: float = 0.0
    """Where a row was chosen depends on the earlier answers, which so leak into their own held-out scores."""
    early_selection: float = 0.0
    overlap: float = 0.0
    """That leak flatters overlapping classes, whose margins vary widely, and not well-parted ones."""


# Fitted to labelling runs on some thirty data sets: see docs/accuracy.md.
DEFAULT_LEARNER = Biases(shortfall=0.35, fewness=-0.2, selection=-0.7, early_selection=-0.45, overlap=-1.35)
MULTI_LABEL = Biases(shortfall=1.15)
OTHER_MODEL = Biases(shortfall=0.1, selection=-0.9, overlap=-1.55)


@dataclass(frozen=True, eq=False)
class HeldOutScores:
    held_out: Floats
    """Scores of labelled rows, each from a model fitted without that row."""
    targets: Bools
    unanswered: Floats
    """Scores of a random sample of the unanswered rows."""
    task: Classification
    default_learner: bool = True

    @cached_property
    def calibrator(self) -> Calibrator:
        """As it holds on the labelled rows."""
        return calibrator_of(self.task).fit(self.held_out, self.targets)

    @cached_property
    def probabilities(self) -> Floats:
        """Of the unanswered rows."""
        return self.pool_calibrator(self.unanswered)

    @cached_property
    def pool_calibrator(self) -> Calibrator:
        """As it holds on the unanswered rows."""
        return self.calibrator.matched(self.unanswered, self.accuracy)

    @cached_property
    def accuracy(self) -> float:
        """On the unanswered rows."""
        confidence = float(self.calibrator.confidence(self.unanswered).mean())
        if not len(self.held_out):
            return confidence
        weights = (
            MULTI_LABEL if self.task.multi_label else DEFAULT_LEARNER if self.default_learner else OTHER_MODEL
        )
        corrected = float(expit(logit(np.clip(confidence, 0.001, 0.999)) + np.dot(weights, self.biases())))
        return corrected if self.task.multi_label else max(corrected, 1 / self.targets.shape[1])

    @cached_property
    def margins(self) -> Floats:
        return self.task.margins(self.unanswered)

    @cached_property
    def selection(self) -> float:
        """0 where the labelled rows are as easy as the rest, and 1 where each is harder than all the rest."""
        ranked, labelled = np.sort(self.margins), self.task.margins(self.held_out)
        twice_the_rank = ranked.searchsorted(labelled, "left") + ranked.searchsorted(labelled, "right")
        return max(1 - float(twice_the_rank.mean()) / len(ranked), 0.0)

    def biases(self) -> Biases:
        n = len(self.held_out)
        right = (self.calibrator.answers(self.held_out) == self.targets).all(axis=1).sum()
        expected = self.calibrator.confidence(self.held_out).sum()
        shortfall = logit((right + 1) / (n + 2)) - logit((expected + 1) / (n + 2))
        fewness = min(10 / np.sqrt(n), 2)
        deviation = max(float(self.margins.std()), LEAST_DEVIATION)
        spread = np.clip(deviation / (self.margins.mean() + 1e-9), *SPREAD_RANGE)
        return Biases(shortfall, fewness, *(self.selection * np.array([1, fewness, np.log(spread)])))


def calibrator_of(task: Classification) -> type[Calibrator]:
    return SigmoidCalibrator if task.multi_label else SoftmaxCalibrator


def unanswered_rows(sample: Ints, labelled: Ints, seed: int) -> Ints:
    """Indices into `sample` of a few thousand of its unanswered rows; of any rows, once all are answered."""
    order = np.random.default_rng([seed, 2]).permutation(len(sample))
    is_open = ~np.isin(sample[order], labelled)
    return (order[is_open] if is_open.any() else order)[:SAMPLE_SIZE]
