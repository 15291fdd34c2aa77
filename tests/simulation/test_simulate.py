import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.logistic import logistic_regression
from fewlabels import InputError, simulate
from fewlabels.simulation import Method
from fewlabels.strategies import Picks

TRUTH = np.repeat(["a", "b", "c"], [60, 40, 20])
# The last column numbers the rows, so that a rule can tell which it was shown.
ROWS = np.column_stack(
    [
        np.random.default_rng(0).normal(size=(120, 3)) + 2 * (TRUTH[:, None] == list("abc")),
        np.arange(120) / 1e6,
    ]
)
SMALL = {"model": GaussianNB(var_smoothing=0.1), "batch_size": 5, "rounds": 3, "repeats": 2}


def run(strategies="margin", data=ROWS, truth=TRUTH, **settings):
    return simulate(data, truth, strategies, **(SMALL | settings))


class Spy:
    """A rule that records, for each call, the rows of the pool and the labelled ones."""

    def __init__(self):
        self.pools, self.labelled, self.sizes = [], [], []

    def __call__(self, context, n):
        numbers = np.rint(context.features(np.arange(len(context.pool)))[:, -1] * 1e6).astype(int)
        self.pools.append(set(numbers))
        self.labelled.append(numbers[context.labelled].tolist())
        self.sizes.append(n)
        return context.candidates[:n]


def test_margin_sampling_saves_labels_on_the_digits():
    rows, truth = load_digits(return_X_y=True)
    result = simulate(rows / 16, truth, ["margin"], LogisticRegression(), rounds=12, repeats=3, initial=20)
    saving, low, high = result.saving(over="random").loc["margin"]
    assert 1 < low < saving < high
    assert result.summary().loc["margin", "final"] > 0.9


def test_the_table_is_tidy_and_names_the_users_rules():
    def mine(context, n):
        return context.candidates[:n]

    result = run(["auto", mine, lambda context, n: mine(context, n), lambda context, n: mine(context, n)])
    assert list(result.curves.columns) == ["strategy", "repeat", "round", "labels", "score"]
    assert list(result.curves["strategy"].unique()) == ["auto", "mine", "lambda", "lambda #2", "random"]
    assert result.curves["labels"].tolist() == [5, 10, 15] * 2 * 5
    assert list(result.seconds.index) == list(result.summary().index)
    assert "lambda #2" in repr(result)


def test_strategies_share_split_and_starting_labels_and_repeats_do_not():
    one, other = Spy(), Spy()
    run({"one": one, "other": other}, initial=6, rounds=1)
    assert (one.pools, one.labelled) == (other.pools, other.labelled)
    assert one.pools[0] != one.pools[1]
    assert one.labelled[0] != one.labelled[1]


def test_scores_are_those_of_the_model_on_rows_that_the_pool_never_held():
    spy, model = Spy(), KNeighborsClassifier(1)
    curves = run(spy, model=model, initial=9, repeats=1, baseline=None).curves
    test = sorted(set(range(120)) - spy.pools[0])
    assert len(test) == (120 - 9) // 3
    expected = [model.fit(ROWS[known], TRUTH[known]).score(ROWS[test], TRUTH[test]) for known in spy.labelled]
    assert curves["score"].tolist()[:3] == pytest.approx(expected)


def test_with_no_test_rows_the_unlabelled_ones_are_scored():
    spy, model = Spy(), KNeighborsClassifier(1)
    score = run(spy, model=model, initial=9, test=0, repeats=1).curves["score"][0]
    known, rest = spy.labelled[0], np.setdiff1d(range(120), spy.labelled[0])
    assert score == pytest.approx(model.fit(ROWS[known], TRUTH[known]).score(ROWS[rest], TRUTH[rest]))


def test_starting_labels_for_each_class_and_test_rows_in_proportion():
    spy = Spy()
    run(spy, initial=2, per_class=True, test=0.5, repeats=1)
    assert TRUTH[spy.labelled[0]].tolist() == list("aabbcc")
    assert np.unique(np.delete(TRUTH, list(spy.pools[0])), return_counts=True)[1].tolist() == [29, 19, 9]


def test_a_method_may_refit_within_a_round_and_bring_its_own_model():
    spy = Spy()
    methods = {"stepwise": Method(spy, refit_every=2), "constant": Method("random", model=DummyClassifier())}
    curves = run(methods, initial=30, rounds=2, repeats=1).curves.groupby("strategy")
    assert spy.sizes == [2, 2, 1, 2, 2, 1]
    assert curves.get_group("stepwise")["labels"].tolist() == [30, 35, 40]
    assert curves["score"].max()["constant"] < 0.6 < curves["score"].min()["random"]


def test_the_state_comes_back_and_every_note_is_recorded():
    def counting(context, n):
        calls = (context.state or 0) + 1
        context.note(f"call {calls}")
        return Picks(context.candidates[:n], np.zeros(n), calls)

    notes = run(counting).notes
    expected = [["counting", repeat, number, f"call {number}"] for repeat in (0, 1) for number in (1, 2, 3)]
    assert notes.to_numpy().tolist() == expected


def test_a_curve_depends_on_the_seed_and_not_on_the_other_strategies():
    def curve(strategies, seed):
        curves = run(strategies, model=None, seed=seed).curves
        return curves[curves["strategy"] == "auto"]["score"].tolist()

    assert curve(["auto"], 0) == curve(["margin", "auto"], 0) != curve(["auto"], 1)


def test_parallel_runs_give_the_same_table_also_for_a_lambda():
    strategies = ["margin", lambda context, n: context.candidates[:n]]
    pd.testing.assert_frame_equal(run(strategies, jobs=2).curves, run(strategies).curves)


def test_a_pool_that_runs_out_ends_the_curves_with_a_note():
    result = run(batch_size=30, rounds=10)
    assert result.curves["labels"].unique().tolist() == [30, 60, 80]
    assert "the pool ran out after 3 of the 10 rounds" in result.notes["note"].tolist()


def test_rows_without_a_true_label_are_left_out():
    spy = Spy()
    result = run(spy, truth=[None] * 30 + TRUTH[30:].tolist())
    assert min(spy.pools[0]) >= 30
    assert "left out 30 rows whose label is not known" in result.notes["note"].tolist()


def test_the_true_labels_are_never_a_feature():
    table = pd.DataFrame({"noise": np.random.default_rng(0).normal(size=120), "kind": TRUTH})
    for truth in (table["kind"], TRUTH, "kind"):
        assert run(data=table, truth=truth, initial=30).curves["score"].max() < 0.7


def test_a_pipeline_gets_the_rows_as_they_were_given(tmp_path):
    pd.DataFrame({"colour": np.char.upper(TRUTH), "size": ROWS[:, 0], "label": TRUTH}).to_csv(
        tmp_path / "rows.csv"
    )
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["colour"]))
    model = make_pipeline(encode, logistic_regression(100))
    result = run(data=tmp_path / "rows.csv", truth=None, model=model, initial=2, per_class=True)
    assert (result.curves["score"] == 1).all()


def test_multi_label():
    truth = [[name for name, value in zip("xyz", row, strict=False) if value > 1] for row in ROWS]
    result = run(truth=truth, multi_label=True, initial=30, batch_size=15)
    assert result.metric == "micro-f1"
    assert result.summary()["final"].min() > 0.85


def test_the_plot_shows_each_mean_curve(tmp_path):
    result = run({"_cost in $, $": "margin"}, metric="auc")
    (ax,) = result.plot(ax=Figure().subplots()).axes
    means = result.curves.groupby(["strategy", "labels"], sort=False)["score"].mean()
    assert np.concatenate([line.get_ydata() for line in ax.lines]) == pytest.approx(100 * means.to_numpy())
    assert (ax.get_ylabel(), len(ax.get_legend().texts)) == ("AUC (%)", 2)
    result.plot(tmp_path / "curves.pdf")
    assert b"/Type3" not in (tmp_path / "curves.pdf").read_bytes()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strategies": []}, "at least one strategy"),
        ({"strategies": ["margn"]}, "did you mean 'margin'"),
        ({"strategies": Method("margin", refit_every=0)}, "refit_every must be"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"repeats": 2.5}, "repeats must be"),
        ({"test": 1}, "share of rows held out"),
        ({"metric": "f2"}, "no metric 'f2'"),
        ({"initial": 120}, "too few"),
        ({"test": 0, "rounds": 24}, "too few"),
        ({"truth": None}, "needs the true labels"),
        ({"truth": ["a"] * 120}, "the same label"),
        ({"truth": TRUTH[:5]}, "5 labels for 120 rows"),
    ],
)
def test_bad_input_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        run(**settings)
