"""From a model's scores to probabilities that hold on the pool, although the labels are no random sample."""

from fewlabels.learning.calibration.calibrator import Calibrator
from fewlabels.learning.calibration.held_out import HeldOutScores, comparable, unanswered_rows

__all__ = ["Calibrator", "HeldOutScores", "comparable", "unanswered_rows"]
