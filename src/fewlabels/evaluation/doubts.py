"""The answers that the other answers contradict."""

from dataclasses import dataclass

import numpy as np

from fewlabels.learning.calibration import Calibrator, comparable
from fewlabels.learning.labels import Labels
from fewlabels.pool import Floats

MOST_DOUBTS = 50
# How much likelier than the answer given the suggestion must be.
LEAST_LEAD = 0.6


@dataclass(frozen=True)
class Doubt:
    position: int
    suggested: list[int]
    probability: float
    """How likely the suggestion is, going by the other answers."""


def find_doubts(labels: Labels, held_out: Floats, calibrator: Calibrator) -> list[Doubt]:
    """The most doubtful first. `held_out` has the scores of each row of `labels`."""
    chances, suggested, confidence = (
        calibrator(held_out),
        calibrator.answers(held_out),
        calibrator.confidence(held_out),
    )
    as_given = labels.class_task.likelihood(chances, labels.targets)
    lead = (confidence - as_given) * comparable(labels.targets)
    return [
        Doubt(int(labels.positions[row]), np.flatnonzero(suggested[row]).tolist(), float(confidence[row]))
        for row in np.argsort(-lead, kind="stable")[:MOST_DOUBTS]
        if lead[row] > LEAST_LEAD
    ]
