"""The running estimate with its interval, and the baseline to read it against."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from fewlabels.learning.calibration import HeldOutScores

Z_90 = 1.645
# Standard deviations, in log-odds, of what more labels do not average out: see docs/accuracy.md.
SELECTION_ERROR, LINK_ERROR, LESS_TUNED_LINK_ERROR = 0.55, 0.15, 0.35
LEAST_VARIANCE = 0.04
# A few mistakes among the surest rows leave no trace in the labelled ones.
SLACK = 0.012


@dataclass(frozen=True)
class Accuracy:
    estimate: float
    low: float
    high: float
    kind: Literal["estimated", "checked"]
    """Estimated, with a 90% interval; or checked on a random sample, with a 95% interval."""


def estimate_accuracy(evidence: HeldOutScores) -> Accuracy:
    estimate = evidence.accuracy
    rows = 1 / (1 / len(evidence.held_out) + 1 / len(evidence.unanswered))
    sampling_error = (rows * max(estimate * (1 - estimate), LEAST_VARIANCE)) ** -0.5
    link_error = (
        LINK_ERROR if evidence.default_learner and not evidence.multi_label else LESS_TUNED_LINK_ERROR
    )
    reach = Z_90 * np.linalg.norm([sampling_error, SELECTION_ERROR * evidence.selection, link_error])
    low, high = expit(logit(estimate) + np.array([-reach, reach])).tolist()
    return Accuracy(estimate, max(low - SLACK, 0.0), min(high + SLACK, 1.0), "estimated")


def largest_share(evidence: HeldOutScores) -> float:
    """What always giving the most common answer would score. The labelled rows' shares would mislead."""
    calibrator = evidence.pool_calibrator
    chances = calibrator(evidence.unanswered)
    if not evidence.multi_label:
        return float(chances.mean(axis=0).max())
    answers, counts = np.unique(calibrator.answers(evidence.unanswered), axis=0, return_counts=True)
    return float(np.where(answers[counts.argmax()], chances, 1 - chances).prod(axis=1).mean())
