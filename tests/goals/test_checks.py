"""A check from start to end, and the shares that it gives."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression


@pytest.fixture
def run(labelling):
    run = labelling(None)
    run.step(40)
    return run


def progress(project):
    check = project.status().check
    return check and (check.answered, check.size, check.by)


def test_a_running_check_is_shown_and_never_doubled_or_lost(run):
    project = run.project
    rows = project.check(40, "ana", idle_seconds=60).ids
    run.answer(rows[:15])
    assert progress(project) == (15, 40, "ana")
    assert not project.status().advice.stop
    assert project.measuring([*rows[:3], *project.ask(3, "cy").ids]) == rows[:3]

    second = project.check(40, "bo")
    assert (second.ids, "is running" in second.notes[0]) == ([], True)
    assert project.check(40, "ana").ids == rows[15:]
    project.release("ana")
    assert project.ask(10, "bo").ids == rows[15:25]
    more = project.ask(20, "bo").ids
    assert (more[:15], len(set(more))) == (rows[25:], 20)
    project.skip(rows[15])
    run.answer(rows[16:])
    assert progress(project) is None
    assert project.status().accuracy.kind == "checked"
    assert project.accuracy_history().query("kind == 'checked'")["labelled"].tolist() == [40]


def test_a_cancelled_check_frees_its_rows_and_does_not_spoil_the_next(run):
    project = run.project
    assert not project.cancel_check()
    rows = project.check(200, "ana").ids
    run.answer(rows[:5])
    assert project.cancel_check()
    assert (progress(project), project.status().pending) == (None, 0)
    run.answer(project.check(150, "ana").ids)
    table = project.shares()
    assert (table["high"] - table["low"]).max() < 0.12


def test_shares_from_a_check_hold_the_truth_where_the_model_has_missed_a_class(labelling, blobs):
    points, truth = blobs(600)
    known = {at: label for at, label in enumerate(truth[:30]) if label != "c"}
    shares, held = [], 0
    for seed in range(40):
        run = labelling(None, points, truth, labels=known, seed=seed)
        run.answer(run.project.check(80).ids)
        share, low, high = run.project.shares().loc["c"]
        shares.append(share)
        held += low <= truth.count("c") / 600 <= high
    assert held >= 36
    assert np.mean(shares) == pytest.approx(truth.count("c") / 600, abs=0.02)


def test_a_class_with_no_error_in_the_sample_still_has_an_interval(labelling, blobs):
    run = labelling(None, *blobs(gap=30), classes=["a", "b", "c", "unseen"])
    run.step(40)
    run.answer(run.project.check(100).ids)
    table = run.project.shares()
    assert (table["high"] - table["share"]).min() > 0.025
    assert table.loc["unseen", "low"] == 0


def test_a_check_of_numbers_measures_the_error_and_the_mean(labelling, blobs):
    points, _ = blobs()
    truth = points[:, 0] + np.random.default_rng(1).normal(size=len(points))
    run = labelling(None, points, truth, regression=True, model=LinearRegression())
    run.step(30)
    guesses = run.project.predict().query("label_source == 'model'")["label"]
    errors = truth[guesses.index] - guesses
    run.answer(run.project.check(150).ids)
    status = run.project.status()
    assert (status.error.kind, status.r2.kind) == ("checked", "checked")
    assert status.error.low < errors.abs().mean() < status.error.high
    assert status.r2.low < 1 - (errors**2).mean() / truth[guesses.index].var() < status.r2.high
    assert run.project.shares().loc["mean", "low"] < truth.mean() < run.project.shares().loc["mean", "high"]
