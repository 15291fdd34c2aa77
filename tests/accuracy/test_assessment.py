"""The estimate, the advice and the doubts, in real labelling runs whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.logistic import logistic_regression
from fewlabels.answers import SINGLE_LABEL, task_for
from fewlabels.evaluation import assess
from fewlabels.learning import Labels, Learner, predict
from fewlabels.pool import Pool
from fewlabels.strategies import choose


def blobs(spread, sizes=(600, 600, 600), seed=0):
    rows, classes = make_blobs(sizes, centers=np.eye(len(sizes), 5), cluster_std=spread, random_state=seed)
    return rows, np.eye(len(sizes), dtype=bool)[classes]


def digits():
    rows, classes = load_digits(return_X_y=True)
    return rows / 16, np.eye(10, dtype=bool)[classes]


def run(rows, truth, n, strategy="auto", estimator=None, multi_label=False):
    learner = Learner(Pool({"vectors": rows}), estimator)
    labels = Labels(np.empty(0, int), truth[:0], task_for(multi_label))
    while len(labels) < n:
        batch = choose(strategy, learner, labels, min(25, n - len(labels)))
        positions = np.union1d(labels.positions, batch.ids)
        labels = Labels(positions, truth[positions], task_for(multi_label))
    return learner, labels


def on_unanswered(learner, labels, truth):
    """Whether each prediction is right, and its confidence."""
    predictions = predict(learner.fit(labels), learner.pool, labels.task)
    answers = predictions.classes if labels.multi_label else np.eye(labels.n_classes)[predictions.classes]
    right = (answers == truth).all(axis=1)
    return np.delete(right, labels.positions), np.delete(predictions.confidence, labels.positions)


@pytest.mark.parametrize("strategy", ["auto", "random"])
def test_the_estimate_and_the_confidence_follow_the_truth_from_easy_to_noisy_classes(strategy):
    errors, holds, calibration_errors = [], [], []
    for seed, spread in enumerate(np.linspace(0.25, 0.8, 10)):
        rows, truth = blobs(spread, seed=seed)
        learner, labels = run(rows, truth, 150, strategy)
        accuracy = assess(learner, labels).accuracy
        right, confidence = on_unanswered(learner, labels, truth)
        assert confidence.mean() == pytest.approx(accuracy.estimate, abs=0.01)
        errors.append(abs(accuracy.estimate - right.mean()))
        holds.append(accuracy.low <= right.mean() <= accuracy.high)
        gaps = np.bincount((confidence * 10).astype(int), confidence - right)
        calibration_errors.append(np.abs(gaps).sum() / len(right))
    assert np.mean(errors) < 0.05
    assert np.mean(calibration_errors) < 0.06
    assert sum(holds) >= 8


@pytest.mark.parametrize("estimator", [None, logistic_regression(0.1), DecisionTreeClassifier()], ids=repr)
@pytest.mark.parametrize("multi_label", [False, True])
def test_any_model_is_judged_with_one_label_or_several(estimator, multi_label):
    rows, truth = blobs(0.4)
    if multi_label:
        truth = np.column_stack([truth[:, :2], rows[:, 4] > 0])
    learner, labels = run(rows, truth, 200, estimator=estimator, multi_label=multi_label)
    accuracy, (right, _) = assess(learner, labels).accuracy, on_unanswered(learner, labels, truth)
    assert accuracy.low <= right.mean() <= accuracy.high


def test_features_that_say_nothing_are_judged_no_better_than_chance():
    targets = np.eye(2, dtype=bool)[np.random.default_rng(0).integers(2, size=200)]
    assessment = assess(
        Learner(Pool({"vectors": np.ones((1000, 3))})), Labels(np.arange(200), targets, SINGLE_LABEL)
    )
    assert assessment.accuracy.estimate == pytest.approx(0.5, abs=0.1)


def test_the_largest_share_is_the_pools_and_not_that_of_the_labels():
    rows, truth = blobs(0.25, sizes=(1800, 250))
    balanced = np.concatenate([np.flatnonzero(members)[:50] for members in truth.T])
    learner, labels = Learner(Pool({"vectors": rows})), Labels(balanced, truth[balanced], SINGLE_LABEL)
    assert assess(learner, labels).largest_share == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(
    ("classes", "estimator", "reason"),
    [
        (np.arange(29) % 2, None, "fewer than 30 labels"),
        (np.zeros(40, int), None, "every answer so far is the same"),
        (np.arange(40) % 35, None, "only one example"),
        (np.arange(40) % 2, KNeighborsClassifier(38), "n_neighbors"),
    ],
)
def test_too_few_labels_give_a_reason_and_no_number(classes, estimator, reason):
    labels = Labels(np.arange(len(classes)), np.eye(40, dtype=bool)[classes], SINGLE_LABEL)
    assessment = assess(Learner(Pool({"vectors": blobs(0.3)[0]}), estimator), labels)
    assert (assessment.accuracy, assessment.advice.stop, assessment.advice.gain) == (None, False, None)
    assert reason in assessment.advice.text


def test_the_advice_is_to_go_on_while_labels_pay_and_then_to_stop():
    rows, truth = digits()
    early, late = (
        assess(*run(rows, truth, n, strategy)).advice for n, strategy in [(90, "random"), (300, "auto")]
    )
    assert (early.stop, late.stop) == (False, True)
    assert early.gain > 0.004 > 0.002 > late.gain


@pytest.mark.parametrize("examples", [0, 4, 5])
@pytest.mark.parametrize("n_labels", [100, 400])
def test_it_never_says_stop_while_a_class_has_under_five_examples(examples, n_labels):
    rows, truth = blobs(0.05, sizes=(206, 206, examples))
    order = np.argsort(~truth[:, 2], kind="stable")
    positions = np.sort(order[: n_labels + examples])
    advice = assess(
        Learner(Pool({"vectors": rows})), Labels(positions, truth[positions], SINGLE_LABEL)
    ).advice
    assert advice.stop == (examples == 5)


def test_a_model_that_is_never_in_doubt_is_not_told_to_stop_while_it_errs():
    assert not assess(*run(*digits(), 150, "random", DecisionTreeClassifier())).advice.stop


@pytest.mark.parametrize("n_labels", [200, 2600])
def test_the_most_doubted_answers_are_the_flipped_ones(n_labels):
    rows, truth = blobs(0.2, sizes=(1000, 1000, 1000))
    targets, flipped = truth[:n_labels].copy(), np.arange(0, n_labels, n_labels // 20)
    targets[flipped] = np.roll(targets[flipped], 1, axis=1)
    doubted = assess(
        Learner(Pool({"vectors": rows})), Labels(np.arange(n_labels), targets, SINGLE_LABEL)
    ).doubted
    found = [doubt for doubt in doubted[:20] if doubt.id in flipped]
    assert len(found) >= 16
    assert all(doubt.suggestion == truth[doubt.id].argmax() for doubt in found)


def test_the_only_example_of_a_class_is_not_doubted():
    learner, labels = run(*blobs(0.1), 60, "random")
    targets = np.pad(labels.targets, [(0, 0), (0, 1)])
    targets[0] = [False, False, False, True]
    assert assess(learner, replace(labels, targets=targets)).doubted == []
