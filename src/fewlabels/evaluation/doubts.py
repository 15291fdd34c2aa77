"""The answers that the other answers contradict."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fewlabels.evaluation.results import Doubt
from fewlabels.learning.calibration import comparable
from fewlabels.learning.labels import Labels
from fewlabels.pool import Floats


def find_doubts(labels: Labels, probabilities: Floats, names: Sequence[Any]) -> list[Doubt]:
    """Every answer that is not the likeliest by its held-out `probabilities`, the least likely first."""
    task = labels.class_task
    differs = (task.chosen(probabilities) != labels.targets).any(axis=1)
    rows = np.flatnonzero(differs & comparable(labels.targets))
    rows = rows[np.argsort(task.likelihood(probabilities[rows], labels.targets[rows]), kind="stable")]
    suggested = task.decide(probabilities[rows])
    columns = (
        labels.positions[rows],
        task.names_of(task.known(labels.targets[rows]).classes, names),
        task.names_of(suggested.classes, names),
        suggested.confidence,
    )
    return [Doubt(*fields) for fields in zip(*(column.tolist() for column in columns), strict=True)]
