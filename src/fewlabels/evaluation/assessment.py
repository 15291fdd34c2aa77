"""One look at a model of classes and its labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fewlabels.evaluation.advice import FEWEST_LABELS, FINISHED, advise, too_early
from fewlabels.evaluation.cross_validation import FoldError, held_out_scores
from fewlabels.evaluation.doubts import find_doubts
from fewlabels.evaluation.estimate import estimate_accuracy
from fewlabels.evaluation.per_class import ClassCounts, estimate_classes
from fewlabels.evaluation.results import Assessment
from fewlabels.learning.calibration import HeldOutScores, comparable
from fewlabels.learning.labels import Labels
from fewlabels.learning.learner import Learner
from fewlabels.pool import Ints


def assess(learner: Learner, labels: Labels) -> Assessment:
    """Looks only at the labelled rows and a sample of the pool, so the pool's size costs nothing."""
    if len(labels) < FEWEST_LABELS:
        return too_early(f"there are fewer than {FEWEST_LABELS} labels")
    if not labels.informative:
        return too_early("every answer so far is the same")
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
        estimate_accuracy(evidence),
        evidence.calibrator.largest_share(evidence.probabilities),
        estimate_classes(counts, names, evidence.unfamiliar),
    )
