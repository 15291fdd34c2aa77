"""The error, R², advice and doubts of a model of numbers, against the known truth."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from fewlabels.answers import REGRESSION
from fewlabels.evaluation import assess
from fewlabels.evaluation.advice import advise_on_numbers
from fewlabels.learning import Labels, Learner, predict
from fewlabels.pool import Pool


def surface(noise, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(800, 3))
    return rows, 50 + 8 * rows[:, 0] + 4 * np.sin(2 * rows[:, 1]) + noise * rng.normal(size=800)


def first(n, rows, values, estimator=None):
    return Learner(Pool({"vectors": rows}), estimator), Labels(np.arange(n), values[:n, None], REGRESSION)


@pytest.mark.parametrize("estimator", [None, Ridge()], ids=repr)
def test_the_intervals_of_the_error_and_of_r2_hold_the_truth(estimator):
    holds = []
    for seed, noise in enumerate([1, 2, 4, 8, 16, 64]):
        rows, values = surface(noise, seed)
        learner, labels = first(100, rows, values, estimator)
        said = assess(learner, labels)
        guesses, truth = predict(learner.fit(labels), learner.pool, REGRESSION).values[100:], values[100:]
        holds.append(said.error.low <= np.abs(guesses - truth).mean() <= said.error.high)
        holds.append(said.r2.low <= r2_score(truth, guesses) <= said.r2.high)
        assert said.error.high < 2 * said.error.low
    assert sum(holds) >= 11


@pytest.mark.parametrize("estimator", [None, Ridge()], ids=repr)
def test_slipped_decimal_points_are_the_most_doubted_answers(estimator):
    rows, values = surface(2)
    typed = values.copy()
    typed[[3, 40, 77]] *= [10, 0.1, 1000]
    said = assess(*first(100, rows, typed, estimator))
    doubted = said.doubted
    assert said.advice.text.startswith("Look at the doubted answers first")
    assert {doubt.id for doubt in doubted[:3]} == {3, 40, 77}
    assert len(doubted) <= 5
    assert [doubt.suggestion for doubt in doubted[:3]] == pytest.approx(
        [values[d.id] for d in doubted[:3]], abs=10
    )


def test_the_advice_is_to_go_on_while_labels_pay_and_then_to_stop():
    rows, values = surface(1)
    assert not assess(*first(40, rows, values)).advice.stop
    assert assess(*first(400, rows, values)).advice.stop


@pytest.mark.parametrize("r2", [0.0, 0.6, 0.95])
def test_the_forecast_gain_leaves_r2_short_of_perfect(r2):
    assert 0 < advise_on_numbers(np.ones(30), r2, 1000).gain < 0.7 * (1 - r2)
