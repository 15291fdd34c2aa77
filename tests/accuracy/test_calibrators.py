"""The calibrator from scores to probabilities, against plain optimisers."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, softmax

from benchmarks.logistic import logistic_regression
from fewlabels.answers import task_for
from fewlabels.learning.calibration import HeldOutScores, SigmoidCalibrator, SoftmaxCalibrator


def drawn(rng, n_rows, n_classes, inverse_temperature):
    """Scores, and labels that follow their softmax exactly."""
    scores = rng.dirichlet(np.full(n_classes, 1 / n_classes), n_rows)
    return scores, rng.multinomial(1, softmax(inverse_temperature * scores, axis=1)).astype(bool)


@pytest.mark.parametrize(("n_classes", "inverse_temperature"), [(2, 1.5), (5, 6), (40, 12)])
def test_many_rows_give_the_likeliest_sharpness(n_classes, inverse_temperature):
    scores, targets = drawn(np.random.default_rng(0), 4000, n_classes, inverse_temperature)
    best = minimize_scalar(lambda t: -log_softmax(t * scores, axis=1)[targets].sum(), bounds=(0.1, 50)).x
    assert SoftmaxCalibrator.fit(scores, targets).inverse_temperature == pytest.approx(best, rel=0.03)


def test_the_multi_label_link_is_a_logistic_regression_that_decides_at_one_half():
    rng = np.random.default_rng(1)
    scores = rng.random((3000, 6)) ** 3
    targets = rng.random(scores.shape) < expit(11 * (scores - 0.4))
    calibrator = SigmoidCalibrator.fit(scores, targets)
    plain = logistic_regression(1e6, tol=1e-8).fit(scores.reshape(-1, 1), targets.ravel())
    assert calibrator(scores).ravel() == pytest.approx(
        plain.predict_proba(scores.reshape(-1, 1))[:, 1], abs=0.01
    )
    assert np.array_equal(calibrator(scores) > 0.5, calibrator.answers(scores))


@pytest.mark.parametrize("calibrator", [SoftmaxCalibrator(5.0), SigmoidCalibrator(5.0, threshold=0.4)])
@pytest.mark.parametrize("accuracy", [0.5, 0.9])
def test_matching_moves_the_mean_confidence_and_no_answer(calibrator, accuracy):
    scores, _ = drawn(np.random.default_rng(2), 500, 4, 5)
    matched = calibrator.matched(scores, accuracy)
    assert matched.confidence(scores).mean() == pytest.approx(accuracy, abs=0.01)
    assert np.array_equal(matched.answers(scores), calibrator.answers(scores))


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("n_labels", [0, 1, 50])
@pytest.mark.parametrize("kind", ["always right", "always wrong", "all equal"])
def test_extreme_scores_still_give_probabilities_in_the_scores_order(kind, n_labels, multi_label):
    targets = np.eye(3, dtype=bool)[np.arange(50) % 2]  # the third class has no example
    scores = {"always right": targets, "always wrong": ~targets, "all equal": targets & False}[kind] * 1.0
    calibrator = HeldOutScores(
        scores[:n_labels], targets[:n_labels], scores, task_for(multi_label)
    ).pool_calibrator
    probabilities = calibrator(np.array([[0.1, 0.6, 0.3]]))[0]
    assert 0 < probabilities[0] < probabilities[2] < probabilities[1] <= 1


def test_rows_chosen_for_being_hard_count_for_fewer_than_random_ones():
    scores, targets = drawn(np.random.default_rng(3), 3000, 2, 4)
    chosen = np.concatenate([np.argsort(np.ptp(scores, axis=1))[:95], np.arange(5)])
    assert 65 < HeldOutScores(scores[:100], targets[:100], scores, task_for()).weights.sum() < 85
    assert HeldOutScores(scores[chosen], targets[chosen], scores, task_for()).weights.sum() < 20


@pytest.mark.parametrize("calibrator", [SoftmaxCalibrator(50.0), SigmoidCalibrator(50.0, threshold=0.5)])
def test_hedging_caps_the_confidence_and_changes_no_answer(calibrator):
    task = task_for(isinstance(calibrator, SigmoidCalibrator))
    scores = np.eye(3)
    hedged = task.decide(calibrator.hedged(calibrator(scores), np.array([0.99, 0.6, 0.0])))
    assert hedged.confidence[:2] == pytest.approx([0.99, 0.6])
    assert np.array_equal(hedged.classes, task.decide(scores).classes)


@pytest.mark.parametrize("multi_label", [False, True])
def test_answers_that_are_all_the_same_make_no_row_sure(multi_label):
    task, scores = task_for(multi_label), np.tile([1.0, 0, 0], (60, 1))
    evidence = HeldOutScores(scores, scores == 1, scores, task)
    predictions = task.decide(evidence.probabilities)
    assert predictions.confidence.max() <= 0.5
    assert np.array_equal(predictions.classes, task.decide(scores).classes)
