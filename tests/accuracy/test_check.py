"""The check, on predictions whose true accuracy is known."""

import json

import numpy as np
import pytest
from scipy import stats

from fewlabels.evaluation.check import ClassCheck, NumberCheck
from fewlabels.learning import Intervals, Predictions

ROWS = np.arange(3000)
CONFIDENCE = 1 - np.random.default_rng(0).beta(0.25, 1.5, len(ROWS)) * 0.8
PREDICTIONS = Predictions(np.zeros(len(ROWS), int), CONFIDENCE)


def outcomes(chance_of_right):
    return np.random.default_rng(1).random(len(ROWS)) < chance_of_right


def answers(positions, right):
    return {position: [0 if right[position] else 1] for position in positions}


def measure(audit, given):
    return audit.figures(given, range(3)).get("accuracy")


def measured(right, n=100, answered=100, draws=400):
    """Estimates, lows and highs."""
    rng = np.random.default_rng(2)
    audits = (ClassCheck.draw(PREDICTIONS, ROWS, n, rng) for _ in range(draws))
    results = [measure(audit, answers(audit.positions[:answered], right)) for audit in audits]
    return np.array([(result.estimate, result.low, result.high) for result in results]).T


@pytest.mark.parametrize(
    "chance_of_right",
    [CONFIDENCE, CONFIDENCE * 0.8, CONFIDENCE**0.1, 0.7, 1.5 - CONFIDENCE],
    ids=["calibrated", "too sure", "too modest", "meaningless", "reversed"],
)
@pytest.mark.parametrize(("answered", "coverage"), [(100, 0.93), (40, 0.9)])
def test_the_check_is_unbiased_and_holds_the_truth_whatever_the_confidence(
    chance_of_right, answered, coverage
):
    right = outcomes(chance_of_right)
    estimates, lows, highs = measured(right, answered=answered)
    assert abs(estimates.mean() - right.mean()) < 3.5 * stats.sem(estimates)
    assert np.mean((lows <= right.mean()) & (right.mean() <= highs)) >= coverage


def test_every_row_has_the_same_chance_so_plain_counts_are_unbiased():
    rng, doubtful = np.random.default_rng(0), CONFIDENCE < 0.8
    counted = [doubtful[ClassCheck.draw(PREDICTIONS, ROWS, 100, rng).positions].mean() for _ in range(100)]
    assert np.mean(counted) == pytest.approx(doubtful.mean(), abs=0.005)


def test_a_good_confidence_saves_a_sixth_of_the_labels():
    right = outcomes(CONFIDENCE)
    _, lows, highs = measured(right)
    plain = stats.binomtest(round(120 * right.mean()), 120).proportion_ci(method="wilson")
    assert np.mean(highs - lows) < plain.high - plain.low


def test_with_one_stratum_it_is_close_to_jeffreys_interval():
    rows = np.arange(200_000)
    audit = ClassCheck.draw(
        Predictions(rows * 0, np.full(len(rows), 0.8)), rows, 11, np.random.default_rng(0)
    )
    result = measure(audit, {position: [int(i < 3)] for i, position in enumerate(audit.positions)})
    assert result.estimate == pytest.approx(8 / 11)
    assert (result.low, result.high) == pytest.approx(stats.beta.interval(0.95, 8.5, 3.5), abs=0.01)


@pytest.mark.parametrize("n_open", [1, 7, 60, 500])
def test_any_size_gives_distinct_open_rows_and_all_of_them_the_exact_figure(n_open):
    right, open_rows, rng = outcomes(CONFIDENCE), ROWS[::3][:n_open], np.random.default_rng(0)
    for n in (1, (n_open + 1) // 2, max(n_open - 1, 1), n_open):
        audit = ClassCheck.draw(PREDICTIONS, open_rows, n, rng)
        assert len(set(audit.positions) & set(open_rows.tolist())) == len(audit.positions) == n
    result = measure(audit, answers(audit.positions, right))
    assert [result.low, result.estimate, result.high] == pytest.approx([right[open_rows].mean()] * 3)


def test_too_few_answers_give_no_figure_and_a_stratum_left_out_may_be_anything():
    audit, right = ClassCheck.draw(PREDICTIONS, ROWS, 100, np.random.default_rng(0)), outcomes(1.0)
    assert measure(audit, answers(audit.positions[:9], right)) is None
    surest = max(audit.strata)
    others = [position for position, at in zip(audit.positions, audit.strata, strict=True) if at != surest]
    result = measure(audit, answers(others, right))
    assert result.low < 1 - audit.sizes[surest] / len(ROWS) < result.estimate < result.high


def test_a_multi_label_check_survives_json_and_counts_whole_answers():
    predictions = Predictions(np.tile([True, False, True], (20, 1)), np.linspace(0, 1, 20))
    audit = ClassCheck.draw(predictions, np.arange(20), 20, np.random.default_rng(0))
    stored = ClassCheck.from_dict(json.loads(json.dumps(audit.to_dict())))
    assert stored == audit
    given = [[2, 0], [0], [], [0, 1, 2]] * 5
    assert measure(stored, dict(enumerate(given))).estimate == pytest.approx(0.25)


@pytest.mark.parametrize("errors", [stats.norm(), stats.t(4)], ids=["normal", "heavy tails"])
def test_a_check_of_numbers_holds_the_true_error_and_r2(errors):
    rng = np.random.default_rng(0)
    guesses = rng.lognormal(size=len(ROWS))
    truth = guesses + errors.rvs(len(ROWS), random_state=rng)
    true = {"error": np.abs(truth - guesses).mean(), "r2": 1 - np.mean((truth - guesses) ** 2) / truth.var()}
    audits = [NumberCheck.draw(Intervals(guesses, guesses, guesses), ROWS, 80, rng) for _ in range(100)]
    results = [audit.figures({at: (truth[at],) for at in audit.positions}, ()) for audit in audits]
    for name, value in true.items():
        assert np.mean([each[name].low <= value <= each[name].high for each in results]) >= 0.88
    assert np.median([each["error"].high / each["error"].low for each in results]) < 1.8
