"""From a model's scores to probabilities that hold on the pool, although the labels are no random sample."""

from fewlabels.learning.calibration.calibrator import (
    Calibrator,
    SigmoidCalibrator,
    SoftmaxCalibrator,
    comparable,
)
from fewlabels.learning.calibration.coverage import Coverage
from fewlabels.learning.calibration.held_out import HeldOutScores, unanswered_rows

__all__ = [
    "Calibrator",
    "Coverage",
    "HeldOutScores",
    "SigmoidCalibrator",
    "SoftmaxCalibrator",
    "comparable",
    "unanswered_rows",
]
