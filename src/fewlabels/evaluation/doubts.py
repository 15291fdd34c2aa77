"""The answers that the other answers contradict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from fewlabels.evaluation.results import Doubt
from fewlabels.learning.calibration import Calibrator, comparable
from fewlabels.learning.labels import Labels
from fewlabels.pool import Floats

# Slips flatten the calibrator, so each rate of slips is tried with sharper ones too.
SLIP_RATES, SHARPENINGS = (0.002, 0.01, 0.03, 0.1, 0.2), (1, 1.3, 1.7, 2.5)


def find_doubts(
    labels: Labels, held_out: Floats, calibrator: Calibrator, names: Sequence[Any]
) -> list[Doubt]:
    """Every answer that is not the likeliest by its `held_out` scores, the least likely first."""
    task, probabilities = labels.class_task, calibrator(held_out)
    judged = np.flatnonzero(comparable(labels.targets))
    chances = np.zeros(len(labels))
    chances[judged] = _chances_of_suggestions(labels.subset(judged), held_out[judged], calibrator)
    rows = judged[(calibrator.answers(held_out) != labels.targets).any(axis=1)[judged]]
    rows = rows[np.argsort(task.likelihood(probabilities[rows], labels.targets[rows]), kind="stable")]
    columns = (
        labels.positions[rows],
        task.names_of(task.known(labels.targets[rows]).classes, names),
        task.names_of(task.decide(probabilities[rows]).classes, names),
        chances[rows],
    )
    return [Doubt(*fields) for fields in zip(*(column.tolist() for column in columns), strict=True)]


def _chances_of_suggestions(labels: Labels, held_out: Floats, calibrator: Calibrator) -> Floats:
    """The chance that the model is right and the person slipped, with the rate of slips integrated out."""
    task, others = labels.class_task, max(int(labels.targets.any(axis=0).sum()) - 1, 1)
    chances, log_likelihoods = [], []
    for sharpening in SHARPENINGS:
        sharper = replace(calibrator, inverse_temperature=sharpening * calibrator.inverse_temperature)
        probabilities = sharper(held_out)
        as_given, best = task.likelihood(probabilities, labels.targets), task.decide(probabilities).confidence
        for rate in SLIP_RATES:
            likelihoods = (1 - rate) * as_given + rate / others * (1 - as_given)
            chances.append(rate / others * best / likelihoods)
            log_likelihoods.append(np.log(likelihoods).sum())
    return softmax(log_likelihoods) @ np.array(chances)
