"""The running estimate with its interval, and the baseline to read it against."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit, logit

from fewlabels.evaluation.results import ClassFigures, Estimate
from fewlabels.learning.calibration import HeldOutScores

Z_90 = 1.645
# Standard deviations, in log-odds, of what more labels do not average out: see docs/accuracy.md.
SELECTION_ERROR, LINK_ERROR, LESS_TUNED_LINK_ERROR = 0.55, 0.15, 0.35
LEAST_VARIANCE = 0.04
# A few mistakes among the surest rows leave no trace in the labelled ones.
SLACK = 0.012


def estimate_accuracy(evidence: HeldOutScores) -> Estimate:
    estimate = evidence.accuracy
    rows = 1 / (1 / len(evidence.held_out) + 1 / len(evidence.unanswered))
    sampling_error = (rows * max(estimate * (1 - estimate), LEAST_VARIANCE)) ** -0.5
    link_error = LINK_ERROR if evidence.default_learner else LESS_TUNED_LINK_ERROR
    reach = Z_90 * np.linalg.norm([sampling_error, SELECTION_ERROR * evidence.selection, link_error])
    low, high = expit(logit(estimate) + np.array([-reach, reach])).tolist()
    return Estimate(estimate, max(low - SLACK, 0.0), min(high + SLACK, 1.0), "estimated")


def estimate_classes(evidence: HeldOutScores, names: Sequence[Any]) -> list[ClassFigures]:
    """Each class's precision and recall, from the expected confusions of the unanswered rows."""
    probabilities = evidence.probabilities
    guessed = evidence.task.chosen(probabilities)
    hits, examples = (probabilities * guessed).sum(axis=0), evidence.targets.sum(axis=0)

    def share(hit: float, total: float, n: int) -> Estimate | None:
        if not total or n < 2:
            return None
        estimate = hit / total
        reach = Z_90 * np.hypot(2.5 / n**0.5, 0.7)
        low, high = expit(logit((hit + 1) / (total + 2)) + np.array([-reach, reach])).tolist()
        return Estimate(float(estimate), min(low, float(estimate)), max(high, float(estimate)))

    return [
        ClassFigures(name, share(hit, n_guessed, n), share(hit, size, n))
        for name, hit, n_guessed, size, n in zip(
            names, hits, guessed.sum(axis=0), probabilities.sum(axis=0), examples, strict=True
        )
    ]
