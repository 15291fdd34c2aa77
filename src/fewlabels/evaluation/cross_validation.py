"""Predictions for labelled rows from models that have not seen their answers."""

from collections.abc import Callable
from typing import cast

import numpy as np

from fewlabels.learning.calibration import HeldOutScores, calibrator_for, comparable, unanswered_rows
from fewlabels.learning.coverage import fit_coverage
from fewlabels.learning.ensemble import Ensemble
from fewlabels.learning.labels import Labels
from fewlabels.learning.learner import Learner
from fewlabels.learning.model import AnyModel, Model, NumberModel
from fewlabels.learning.regression import RegressionEnsemble
from fewlabels.learning.user_model import FOLDS, UserRegressor
from fewlabels.pool import Floats, Rows

POOL_SAMPLE_SIZE = 10_000
WITHIN_ONE_DEVIATION = 0.68  # of a normal distribution


class FoldError(Exception):
    """The estimator takes all the labels but not a fold's, as when it needs more rows of a class."""

    def __init__(self, cause: ValueError) -> None:
        super().__init__(" ".join(str(cause).split()))


def held_out_scores(learner: Learner, labels: Labels) -> tuple[HeldOutScores, Floats]:
    """What the calibration rests on, and the held-out scores of every row of `labels`."""
    model = learner.classifier(labels)
    if isinstance(model, Ensemble):
        return model.evidence, _completed(learner, labels, model, model.scores)
    task, held_out = labels.class_task, _cross_validated(learner, labels)
    rows = sample_of_unanswered(learner, labels)
    unanswered, support = model.probabilities(rows), support_of(rows, learner, labels)
    labelled, unanswered = (calibrator_for(task).as_scores(each, held_out) for each in (held_out, unanswered))
    return HeldOutScores(labelled, labels.targets, unanswered, task, support, own_model=True), labelled


def held_out_values(learner: Learner, labels: Labels, model: NumberModel) -> Floats:
    """The held-out prediction of a model of numbers for every row of `labels`."""
    assert isinstance(model, RegressionEnsemble | UserRegressor)
    return _completed(learner, labels, model, lambda rows: model.intervals(rows).values)


def held_out_guesses(learner: Learner, labels: Labels) -> Floats:
    """What the model expects of each labelled row without its answer, by which people can be judged."""
    return (_held_out_probabilities if labels.task.has_classes else _held_out_numbers)(learner, labels)


def _held_out_probabilities(learner: Learner, labels: Labels) -> Floats:
    """NaN for a class's only example, which no model can guess without having seen it."""
    evidence, scores = held_out_scores(learner, labels)
    return np.where(comparable(labels.targets)[:, None], evidence.calibrator(scores), np.nan)


def _held_out_numbers(learner: Learner, labels: Labels) -> Floats:
    """Each row's held-out prediction, and the standard deviation of such predictions' errors, slips aside."""
    values = held_out_values(learner, labels, learner.regressor(labels))
    deviation = np.quantile(np.abs(values - labels.targets[:, 0]), WITHIN_ONE_DEVIATION)
    return np.column_stack([values, np.full(len(values), deviation)])


def sample_of_unanswered(learner: Learner, labels: Labels) -> Rows:
    pool, rng = learner.pool, np.random.default_rng([learner.seed, 3])
    sample = rng.choice(len(pool), min(len(pool), POOL_SAMPLE_SIZE), replace=False)
    return pool.take(np.sort(sample[unanswered_rows(sample, labels.positions, learner.seed)]))


def support_of(rows: Rows, learner: Learner, labels: Labels) -> Floats:
    """How far the labels speak for these rows, for a model that does not keep a `Coverage` of its own."""
    views, shuffled = learner.views, np.random.default_rng([learner.seed, 1]).permutation(labels.positions)
    labelled = views.see(learner.pool.take(shuffled), structure=False)
    return fit_coverage(views, labelled, shuffled)(views.see(rows, structure=False))


def fit_part(learner: Learner, part: Labels) -> AnyModel:
    """A model of some of the labels. The learner keeps its model of them all."""
    try:
        return learner.fit_aside(part)
    except ValueError as error:
        raise FoldError(error) from error


def _completed(
    learner: Learner,
    labels: Labels,
    model: Ensemble | RegressionEnsemble | UserRegressor,
    predict: Callable[[Rows], Floats],
) -> Floats:
    """The default model leaves out up to a few thousand rows. Past that, one row sways it little."""
    held_out = np.empty((len(labels), *model.held_out.shape[1:]))
    held_out[model.held_out_rows] = model.held_out
    others = np.setdiff1d(np.arange(len(labels)), model.held_out_rows)
    if len(others):
        held_out[others] = predict(learner.pool.take(labels.positions[others]))
    return held_out


def _cross_validated(learner: Learner, labels: Labels) -> Floats:
    shuffled = np.random.default_rng([learner.seed, 4]).permutation(len(labels))
    by_class = shuffled[np.argsort(labels.classes[shuffled], kind="stable")]
    held_out = np.empty(labels.targets.shape)
    for fold in range(FOLDS):
        left_out = by_class[fold::FOLDS]
        model = cast(Model, fit_part(learner, labels.subset(np.setdiff1d(by_class, left_out))))
        try:
            held_out[left_out] = model.probabilities(learner.pool.take(labels.positions[left_out]))
        except ValueError as error:
            raise FoldError(error) from error
    return held_out
