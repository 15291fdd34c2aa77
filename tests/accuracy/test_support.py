"""What the labels do not support is not claimed: sure rows, unfamiliar rows and rare classes."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support

from fewlabels.answers import REGRESSION, SINGLE_LABEL
from fewlabels.evaluation import assess
from fewlabels.learning import Labels, Learner, predict
from fewlabels.learning.calibration import HeldOutScores
from fewlabels.pool import Pool


def labelled(positions, classes):
    return Labels(
        np.array(positions),
        np.eye(classes[positions].max() + 1, dtype=bool)[classes[positions]],
        SINGLE_LABEL,
    )


def digits_with_new_classes_last():
    rows, classes = load_digits(return_X_y=True)
    order = np.argsort(classes >= 6, kind="stable")
    return rows[order], classes[order], np.count_nonzero(classes < 6)


@pytest.mark.parametrize("estimator", [None, LogisticRegression(max_iter=1000)], ids=repr)
def test_appended_rows_of_new_classes_lower_the_estimate_and_forbid_stopping(estimator):
    rows, classes, n_old = digits_with_new_classes_last()
    learner, labels = Learner(Pool({"vectors": rows}), estimator), labelled(np.arange(0, n_old, 6), classes)
    said, predictions = assess(learner, labels), predict(learner.fit(labels), learner.pool, SINGLE_LABEL)
    truth = np.delete(predictions.classes == classes, labels.positions).mean()
    assert said.accuracy.low <= truth <= said.accuracy.high
    assert said.accuracy.estimate == pytest.approx(truth, abs=0.15)
    assert not said.advice.stop
    assert "unlike the labelled ones" in said.advice.text
    if estimator is None:
        assert np.median(predictions.confidence[n_old:]) < 0.4
        assert np.median(predictions.confidence[:n_old]) > 0.95


def test_appended_rows_like_the_old_ones_change_nothing():
    rows, classes = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(rows))
    learner = Learner(Pool({"vectors": rows[order]}))
    assert learner.fit(labelled(np.arange(0, 900, 5), classes[order])).evidence.unfamiliar < 0.005


def test_an_easy_last_class_in_a_sorted_file_is_not_taken_for_new():
    rng = np.random.default_rng(0)
    classes = np.repeat([0, 1, 2], 500)
    learner = Learner(Pool({"vectors": rng.normal(size=(1500, 4)) + np.array([0, 1, 9])[classes, None]}))
    labels = labelled([*range(0, 1000, 4), 1050, 1150, 1300], classes)
    assert learner.fit(labels).evidence.unfamiliar < 0.02


def test_numbers_get_no_figure_while_many_rows_are_unfamiliar():
    rows, classes, n_old = digits_with_new_classes_last()
    positions = np.arange(0, n_old, 20)
    said = assess(
        Learner(Pool({"vectors": rows})), Labels(positions, 1.0 * classes[positions, None], REGRESSION)
    )
    assert (said.r2, said.error, said.advice.stop) == (None, None, False)


def test_a_new_row_far_from_every_label_is_not_sure():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=600)
    rows = rng.normal(size=(600, 4)) + 6 * classes[:, None]
    model = Learner(Pool({"vectors": rows})).fit(labelled(np.arange(0, 600, 6), classes))
    new = Pool({"vectors": np.array([[6.0, 6, 6, 6], [30, 30, 30, 30]])})
    near, far = predict(model, new, SINGLE_LABEL).confidence
    assert near > 0.95
    assert far < 0.6


@pytest.mark.parametrize(("wrong", "any_sure"), [(6, True), (70, False)])
def test_no_row_is_sure_where_the_labels_show_much_noise(wrong, any_sure):
    """The labelled rows are all hard, so they say little of the easy unanswered ones."""
    targets = np.eye(8, dtype=bool)[np.arange(200) % 8]
    guessed = np.concatenate([np.roll(targets[:wrong], 1, axis=1), targets[wrong:]])
    held_out = 0.2 * targets + np.where(np.arange(200) < wrong, 0.25, 0.4)[:, None] * guessed
    evidence = HeldOutScores(held_out, targets, np.eye(8)[np.arange(1000) % 8], SINGLE_LABEL)
    assert evidence.calibrator.confidence(evidence.unanswered).min() > 0.99
    assert (evidence.probabilities.max() >= 0.98) == any_sure


def test_no_row_is_sure_where_labellers_slip_on_easy_rows():
    targets = np.eye(20, dtype=bool)[np.arange(400) % 20]
    held_out = np.concatenate([np.roll(targets[:16], 1, axis=1), targets[16:]]) * 1.0
    assert HeldOutScores(held_out, targets, held_out, SINGLE_LABEL).probabilities.max() < 0.98


def rare_class(seed):
    rng = np.random.default_rng(seed)
    classes = (rng.random(3000) < 0.04).astype(int)
    return rng.normal(size=(3000, 6)) + 0.9 * classes[:, None], classes


def test_a_rare_class_that_is_mostly_missed_is_named_and_forbids_stopping():
    holds = []
    for seed in range(4):
        rows, classes = rare_class(seed)
        learner, labels = Learner(Pool({"vectors": rows})), labelled(np.arange(250), classes)
        said, guesses = (
            assess(learner, labels),
            predict(learner.fit(labels), learner.pool, SINGLE_LABEL).classes,
        )
        assert said.accuracy.estimate > 0.9
        assert not said.advice.stop
        assert "the class 1" in said.advice.text
        precisions, recalls, *_ = precision_recall_fscore_support(
            classes[250:], guesses[250:], average=None, zero_division=0
        )
        for each, precision, recall in zip(said.per_class, precisions, recalls, strict=True):
            pairs = (each.precision, precision), (each.recall, recall)
            holds += [figure.low <= true <= figure.high for figure, true in pairs if figure]
    assert np.mean(holds) >= 0.85


def test_a_class_with_few_examples_gets_a_wide_interval_and_with_one_gets_none():
    rng = np.random.default_rng(0)
    classes = np.repeat([0, 1, 2], 400)[rng.permutation(1200)]
    rows = rng.normal(size=(1200, 3)) + 7 * np.eye(3)[classes]
    positions = np.concatenate([np.flatnonzero(classes == c)[:n] for c, n in enumerate([100, 3, 1])])
    many, few, one = assess(Learner(Pool({"vectors": rows})), labelled(np.sort(positions), classes)).per_class
    assert few.recall.estimate - few.recall.low > 2 * (many.recall.estimate - many.recall.low)
    assert (one.precision, one.recall) == (None, None)


def test_a_suggestion_is_likely_only_where_the_answers_show_slips():
    rows, classes = load_digits(return_X_y=True)
    learner, slipped = Learner(Pool({"vectors": rows})), classes.copy()
    slipped[:1790:90] = (slipped[:1790:90] + np.random.default_rng(0).integers(1, 10, 20)) % 10
    clean, noisy = (
        assess(learner, labelled(np.arange(0, 1790, 9), each)).doubted for each in (classes, slipped)
    )
    assert sum(doubt.probability > 0.5 for doubt in clean) <= 2
    assert sum(doubt.probability > 0.5 for doubt in noisy if doubt.id % 90 == 0) >= 15
