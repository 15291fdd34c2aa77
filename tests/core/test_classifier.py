import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import parametrize_with_checks

from fewlabels import Classifier


@parametrize_with_checks([Classifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("unknown", [None, np.nan])
def test_unlabelled_rows_help(unknown):
    rows, numbers = load_digits(return_X_y=True)
    truth = np.array(list("abcdefghij"))[numbers]
    alone = Classifier().fit(rows[:20], truth[:20])
    helped = Classifier().fit(rows, [*truth[:20], *[unknown] * (len(rows) - 20)])
    assert helped.classes_.tolist() == list("abcdefghij")
    assert helped.score(rows, truth) > alone.score(rows, truth) + 0.05


def test_minus_one_is_a_class():
    rows = np.arange(20.0)[:, None]
    assert Classifier().fit(rows, [-1] * 10 + [0] * 10).predict([[1], [18]]).tolist() == [-1, 0]


def test_a_mixed_table_and_texts():
    rng = np.random.default_rng(0)
    kinds = rng.choice(["refund", "crash"], 120)
    texts = [f"please help with my {kind} today, order {rng.integers(30)} again" for kind in kinds]
    table = pd.DataFrame({"queue": kinds, "amount": np.where(rng.random(120) < 0.2, np.nan, rng.random(120))})
    for data in (texts, table):
        model = Classifier(encoder="words").fit(data[:100], [*kinds[:20], *[None] * 80])
        assert model.predict(data[100:]).tolist() == kinds[100:].tolist()


def test_one_useful_column_is_found_among_many():
    rows = np.random.default_rng(0).normal(size=(1000, 40))
    truth = rows[:, 13] > 0.3
    assert Classifier().fit(rows, [*truth[:60], *[None] * 940]).score(rows, truth) > 0.93
