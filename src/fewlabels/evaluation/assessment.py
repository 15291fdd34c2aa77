"""One look at a model: its figures, the advice, and the answers that the others contradict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from fewlabels.evaluation.advice import FEWEST_LABELS, FINISHED, advise, too_early
from fewlabels.evaluation.cross_validation import FoldError, held_out_scores
from fewlabels.evaluation.estimate import ClassCounts, estimate_accuracy, estimate_classes
from fewlabels.evaluation.numbers import assess_numbers
from fewlabels.evaluation.results import Assessment, Doubt
from fewlabels.learning.calibration import Calibrator, HeldOutScores, comparable
from fewlabels.learning.labels import Labels
from fewlabels.learning.learner import Learner
from fewlabels.pool import Floats, Ints

# Slips flatten the calibrator, so each rate of slips is tried with sharper ones too.
SLIP_RATES, SHARPENINGS = (0.002, 0.01, 0.03, 0.1, 0.2), (1, 1.3, 1.7, 2.5)


def assess(learner: Learner, labels: Labels) -> Assessment:
    """Looks only at the labelled rows and a sample of the pool, so the pool's size costs nothing."""
    if len(labels) < FEWEST_LABELS:
        return too_early(f"there are fewer than {FEWEST_LABELS} labels")
    if not labels.informative:
        return too_early("every answer so far is the same")
    return (_assess_classes if labels.task.has_classes else assess_numbers)(learner, labels)


def _assess_classes(learner: Learner, labels: Labels) -> Assessment:
    if np.count_nonzero(comparable(labels.targets)) < len(labels) / 2:
        return too_early("most classes have only one example")
    try:
        evidence, scores = held_out_scores(learner, labels)
    except FoldError as error:
        return too_early(f"your model fails on a part of them ({error})")
    names = labels.names or tuple(range(labels.n_classes))
    assessment = summarise(evidence, labels.targets.sum(axis=0), names, len(labels), len(learner.pool))
    return replace(assessment, doubted=find_doubts(labels, scores, evidence.calibrator, names))


def summarise(
    evidence: HeldOutScores, examples: Ints, names: Sequence[Any], n_labels: int, n_rows: int
) -> Assessment:
    """The figures and the advice. `examples` counts the labels of each class."""
    if n_labels == n_rows:
        return Assessment(FINISHED)
    counts = ClassCounts.of(evidence, examples, n_rows - n_labels)
    return Assessment(
        advise(counts, names, evidence.unfamiliar, n_labels, n_rows - n_labels),
        estimate_accuracy(evidence, n_rows - n_labels),
        evidence.calibrator.largest_share(evidence.probabilities),
        estimate_classes(counts, names, evidence.unfamiliar),
    )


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
