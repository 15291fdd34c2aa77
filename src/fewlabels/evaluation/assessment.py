"""One look at a model and its labels."""

from dataclasses import dataclass, field

import numpy as np

from fewlabels.evaluation.advice import Advice, advise
from fewlabels.evaluation.cross_validation import FoldError, cross_validated
from fewlabels.evaluation.doubts import Doubt, find_doubts
from fewlabels.evaluation.estimate import Accuracy, estimate_accuracy, largest_share
from fewlabels.learning.calibration import comparable
from fewlabels.learning.ensemble import Ensemble
from fewlabels.learning.labels import Labels
from fewlabels.learning.learner import Learner
from fewlabels.pool import Floats, Pool

FEWEST_LABELS = 30


@dataclass(frozen=True)
class Assessment:
    advice: Advice
    accuracy: Accuracy | None = None
    largest_share: float | None = None
    doubted: list[Doubt] = field(default_factory=list)


def assess(learner: Learner, labels: Labels) -> Assessment:
    """Looks only at the labelled rows and a sample of the pool, so the pool's size costs nothing."""
    if len(labels) == len(learner.pool) < FEWEST_LABELS:
        return Assessment(Advice(False, 0.0, "Every row is labelled."))
    if len(labels) < FEWEST_LABELS:
        return _too_early(f"it takes at least {FEWEST_LABELS} labels")
    if not labels.informative:
        return _too_early("every answer so far is the same")
    if np.count_nonzero(comparable(labels.targets)) < len(labels) / 2:
        return _too_early("most classes have only one example")
    model = learner.fit(labels)
    if isinstance(model, Ensemble):
        evidence, held_out = model.evidence, _scores_of_labelled(model, learner.pool, labels)
    else:
        try:
            evidence = cross_validated(learner, labels)
        except FoldError as error:
            return _too_early(f"your model fails on a part of them ({error})")
        held_out = evidence.held_out
    return Assessment(
        advise(evidence, labels, len(learner.pool)),
        estimate_accuracy(evidence),
        largest_share(evidence),
        find_doubts(labels, held_out, evidence.calibrator),
    )


def _too_early(reason: str) -> Assessment:
    return Assessment(Advice(False, None, f"Go on: too few labels to judge the model, since {reason}."))


def _scores_of_labelled(model: Ensemble, pool: Pool, labels: Labels) -> Floats:
    """Held out where the model has that. Past a few thousand labels, one row sways it little."""
    scores = np.empty(labels.targets.shape)
    scores[model.held_out_rows] = model.held_out
    others = np.setdiff1d(np.arange(len(labels)), model.held_out_rows)
    if len(others):
        scores[others] = model.scores(pool.take(labels.positions[others]))
    return scores
