import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from fewlabels import Classifier, InputError, Project, Regressor


@parametrize_with_checks([Classifier(), Regressor()])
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


def frame(rows=120):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 3)), columns=["target", "b", "c"])
    return table, (table["target"] > 0).to_numpy().astype(int)


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize("missing_in_fit", [False, True])
def test_every_column_is_a_feature_and_any_cell_may_be_missing(words, missing_in_fit):
    table, y = frame()
    if words:
        table["colour"] = ["red", "blue"] * 60
    table.index = [0, 1] * 60
    holed = table.copy()
    holed.iloc[0, :2] = np.nan
    model = Classifier(random_state=np.random.RandomState(0)).fit(holed if missing_in_fit else table, y)
    fresh = holed.assign(b=holed["b"].to_numpy()[::-1], c=holed["c"].to_numpy()[::-1])
    assert model.score(fresh, y) > 0.9


def test_minus_one_means_unlabelled_unless_it_must_be_a_class():
    table, y = frame()
    assert Classifier().fit(table, np.where(np.arange(120) < 30, y, -1)).classes_.tolist() == [0, 1]
    assert Classifier().fit(table, 2 * y - 1).classes_.tolist() == [-1, 1]
    three = np.sign(table["target"].round()).astype(int)
    with pytest.raises(InputError, match="minus_one"):
        Classifier().fit(table, three)
    assert Classifier(minus_one="class").fit(table, three).classes_.tolist() == [-1, 0, 1]
    assert Classifier(minus_one="unlabelled").fit(table, three).classes_.tolist() == [0, 1]


def test_the_regressor_learns_from_a_few_rows_and_gives_intervals():
    held = []
    for seed in range(6):
        table = frame(300)[0].sample(frac=1, random_state=seed).reset_index(drop=True)
        truth = 100 + 10 * table["target"] + table["b"]
        model = Regressor().fit(table, truth.where(table.index < 60))
        low, high = model.predict_interval(table).T
        assert model.score(table, truth) > 0.9
        held.append(((low <= truth) & (truth <= high))[60:].mean())
    assert 0.85 < np.mean(held) < 0.97


@pytest.mark.parametrize("names", [[1, 2], [2, 1], ["rare", "usual"], ["usual", "rare"], [True, False]])
def test_a_users_model_is_fitted_on_the_classes_names(names):
    table, y = frame()
    labels, weights = [names[each] for each in y], {names[0]: 30, names[1]: 1}
    model = LogisticRegression(class_weight=weights)
    ours = Project.create(table.to_numpy(), classes=names, labels=labels, model=model).model()
    theirs = model.fit(table.to_numpy(), labels)
    columns = [theirs.classes_.tolist().index(name) for name in names]
    expected = theirs.predict_proba(table.to_numpy())[:, columns]
    assert ours.predict_proba(table.to_numpy()) == pytest.approx(expected)


def test_a_model_that_takes_only_numbers_from_zero_gets_those():
    class Strict(LogisticRegression):
        def fit(self, X, y):
            if set(y) != set(range(len(set(y)))):
                raise ValueError("Invalid classes")
            return super().fit(X, y)

    table, y = frame()
    labels = np.array(["no", "yes"])[y]
    model = Project.create(table.to_numpy(), classes=["yes", "no"], labels=labels, model=Strict()).model()
    assert (model.predict(table.to_numpy()) == labels).mean() > 0.95


def test_a_vote_of_text_pipelines_gets_the_texts():
    texts = [f"{word} number {i}" for i in range(20) for word in ("refund", "crash")]
    pipelines = [(name, make_pipeline(CountVectorizer(), LogisticRegression())) for name in "ab"]
    vote = VotingClassifier(pipelines, voting="soft")
    project = Project.create(
        texts, labels={0: "fee", 1: "bug", 2: "fee", 3: "bug"}, model=vote, encoder="words"
    )
    assert project.predict().label.tolist() == ["fee", "bug"] * 20
