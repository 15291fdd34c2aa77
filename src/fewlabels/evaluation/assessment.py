"""One look at a model of classes and its labels."""

import numpy as np

from fewlabels.evaluation.advice import FEWEST_LABELS, advise, too_early
from fewlabels.evaluation.cross_validation import FoldError, held_out_scores
from fewlabels.evaluation.doubts import find_doubts
from fewlabels.evaluation.estimate import estimate_accuracy, estimate_classes
from fewlabels.evaluation.results import Assessment
from fewlabels.learning.calibration import comparable
from fewlabels.learning.labels import Labels
from fewlabels.learning.learner import Learner


def assess(learner: Learner, labels: Labels) -> Assessment:
    """Looks only at the labelled rows and a sample of the pool, so the pool's size costs nothing."""
    if len(labels) < FEWEST_LABELS:
        return too_early(f"it takes at least {FEWEST_LABELS} labels")
    if not labels.informative:
        return too_early("every answer so far is the same")
    if np.count_nonzero(comparable(labels.targets)) < len(labels) / 2:
        return too_early("most classes have only one example")
    try:
        evidence, scores = held_out_scores(learner, labels)
    except FoldError as error:
        return too_early(f"your model fails on a part of them ({error})")
    names = labels.names or tuple(range(labels.n_classes))
    per_class = estimate_classes(evidence, names)
    return Assessment(
        advise(evidence, labels, len(learner.pool)),
        estimate_accuracy(evidence),
        evidence.calibrator.largest_share(evidence.probabilities),
        per_class,
        doubted=find_doubts(labels, evidence.calibrator(scores), names),
    )
