"""The running estimate of the accuracy, with its interval."""

import numpy as np
from scipy.special import expit, logit

from fewlabels.evaluation.results import Estimate
from fewlabels.learning.calibration import HeldOutScores

Z_90 = 1.645
LEAST_VARIANCE = 0.04
# A kind of mistake that n labels have not met may still be this many rows in n (the rule of three).
UNMET = 3


def estimate_accuracy(evidence: HeldOutScores) -> Estimate:
    estimate = float(evidence.task.decide(evidence.probabilities).confidence.mean())
    # Unfamiliar rows may be as right as the others, or all wrong.
    familiar = float(evidence.task.decide(evidence.calibrated(evidence.unanswered)).confidence.mean())
    rows = 1 / (1 / evidence.weights.sum() + 1 / len(evidence.unanswered))
    sampling_error = (rows * max(familiar * (1 - familiar), LEAST_VARIANCE)) ** -0.5
    low, high = around(familiar, float(np.hypot(sampling_error, evidence.correction.error)))
    slack = UNMET / len(evidence.held_out)
    # The upper end does without the ceiling, and allows for a rare class whose rows were nearly all found.
    low, high = low * (1 - evidence.unfamiliar) - slack, high + evidence.surprise + 2 * slack
    return Estimate(estimate, float(np.clip(low, 0, estimate)), min(high, 1.0))


def around(share: float, deviation: float) -> tuple[float, float]:
    """A 90% interval for a share whose log-odds have this standard deviation."""
    low, high = expit(logit(share) + Z_90 * deviation * np.array([-1, 1])).tolist()
    return low, high
