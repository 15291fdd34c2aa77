"""HeldOutScores about the user's own estimator, which has no leave-one-out scores of its own."""

import numpy as np

from fewlabels.learning.calibration import HeldOutScores, unanswered_rows
from fewlabels.learning.labels import Labels
from fewlabels.learning.learner import Learner
from fewlabels.pool import Floats

FOLDS = 5
POOL_SAMPLE_SIZE = 10_000
# The default learner's scores lie about this far from their row's mean.
USUAL_SPREAD = 0.55


class FoldError(Exception):
    """The estimator takes all the labels but not a fold's, as when it needs more rows of a class."""


def cross_validated(learner: Learner, labels: Labels) -> HeldOutScores:
    pool, rng = learner.pool, np.random.default_rng([learner.seed, 3])
    sample = rng.choice(len(pool), min(len(pool), POOL_SAMPLE_SIZE), replace=False)
    sample = np.sort(sample[unanswered_rows(sample, labels.positions, learner.seed)])
    unanswered = learner.fit(labels).probabilities(pool.take(sample))
    held_out = _held_out(learner, labels, rng)
    # A timid model's probabilities are nearly even, however often it is right.
    spread = np.sqrt(held_out.var(axis=1).mean() * labels.n_classes)
    scale = 1 if labels.multi_label else USUAL_SPREAD / max(spread, 1e-6)
    return HeldOutScores(
        scale * held_out, labels.targets, scale * unanswered, labels.class_task, default_learner=False
    )


def _held_out(learner: Learner, labels: Labels, rng: np.random.Generator) -> Floats:
    shuffled = rng.permutation(len(labels))
    by_class = shuffled[np.argsort(labels.classes[shuffled], kind="stable")]
    held_out = np.empty(labels.targets.shape)
    for fold in range(FOLDS):
        left_out = by_class[fold::FOLDS]
        kept = np.setdiff1d(by_class, left_out)
        rest = labels.subset(kept)
        try:
            model = Learner(learner.pool, learner.estimator, learner.seed).fit(rest)
            held_out[left_out] = model.probabilities(learner.pool.take(labels.positions[left_out]))
        except ValueError as error:
            raise FoldError(" ".join(str(error).split())) from error
    return held_out
