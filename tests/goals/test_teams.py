"""Promises where several people label, and err."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

from benchmarks.goals import teams
from benchmarks.goals.promises import honest, with_pocket
from benchmarks.people.team import NAMES, Team
from fewlabels.goals import settling
from fewlabels.goals.goal import TEAM_SPREAD
from fewlabels.goals.settling import BlindAnswers, settle
from fewlabels.store.goals import SINGLE_ANSWER_ROUNDS

ACCURACY = "accuracy:at_least=0.95"


def work(project, team, done, names=NAMES):
    while not done():
        batches = project.ask_many(dict.fromkeys(names, 16))
        assert any(batches.values()), project.status().goal
        for name, batch in batches.items():
            project.tell(team.answer(name, batch.ids), name)


def test_a_rows_doubt_is_the_posterior_of_people_who_answer_independently():
    accuracies, one_hot = np.array([0.95, 0.8, 0.7]), np.eye(3, dtype=bool)
    said = np.array(list(product(range(3), repeat=3)))
    rows, people = np.divmod(np.arange(said.size), 3)
    answers = BlindAnswers(rows, people, one_hot[said.ravel()], accuracies, np.zeros(len(said), bool))
    found = settle(answers, one_hot[said[:, 0]], most_doubt=0.01)
    chances = np.where(one_hot[said], accuracies[:, None], (1 - accuracies[:, None]) / 2).prod(axis=1)
    assert found.doubt == pytest.approx(1 - chances[np.arange(len(said)), said[:, 0]] / chances.sum(axis=1))
    assert (found.settled == (said[:, 1:] == said[:, :1]).any(axis=1)).all()
    assert (found.disputed == ~found.settled).all()


def test_a_teams_promise_is_seldom_broken_unless_single_answers_are_believed(monkeypatch):
    case = with_pocket(honest(np.random.default_rng(0), 300, 6, (0.25,) * 4), 33)

    def broken():
        return sum(teams.run("accuracy:at_least=0.9", case, "uneven", seed)[1] for seed in range(8))

    assert broken() <= 1

    def credulous(answers, labels, *_):
        everything = np.ones(len(labels), bool)
        return settling.Settlement(
            everything, ~everything, 0.0 * everything, 1 * everything, everything, 0, 0
        )

    monkeypatch.setattr("fewlabels.goals.accuracy.settle", credulous)
    assert broken() >= 4


@pytest.mark.parametrize("spec", [ACCURACY, "shares:within=0.06", "find:label=c,recall=0.8"])
def test_an_uneven_team_meets_each_goal_truly(spec, labelling, blobs):
    run = labelling(spec, *blobs(700, gap=4))
    project, truth = run.project, np.array(run.truth)
    work(project, Team("uneven", truth, 0), lambda: project.status().goal.met)
    goal = project.status().goal
    assert "agree with" not in goal.text and "going by" not in goal.text
    if goal.kind == "accuracy":
        assert run.accuracy() >= goal.low >= 0.95
    elif goal.kind == "find":
        assert (truth[project.labels().loc[lambda labels: labels == "c"].index] == "c").sum() >= 0.8 * sum(
            truth == "c"
        )
    else:
        assert project.shares()["share"]["a"] == pytest.approx(np.mean(truth == "a"), abs=0.06)


def test_a_team_seldom_needs_more_answers_than_the_most_that_was_forecast(blobs):
    points, truth = blobs(500, gap=2.8)
    ratios = []
    for seed in range(2):
        teams.run_project(points, np.array(truth), "ordinary", seed, ratios, model=GaussianNB())
    assert len(ratios) > 15
    assert np.mean(np.array(ratios) > TEAM_SPREAD) < 0.1
    assert 0.5 < np.median(ratios) < 1.5


def test_the_forecast_heeds_first_answers_that_contradict_the_tested_labels(labelling, blobs):
    def labels_left(contradicted):
        run = labelling("accuracy:at_least=0.85", *blobs(900, gap=2.5))
        for name in ("ana", "bo"):
            run.answer(range(200), name)
        project = run.project
        drawn = project.measuring(project.ask(20, "ana").ids)
        frozen = project.predict()["label"][drawn]
        frozen.iloc[:contradicted] = frozen.iloc[:contradicted].map({"a": "b", "b": "c", "c": "a"})
        project.tell(frozen, "ana")
        return project.status().goal.labels_left

    assert labels_left(6) > 3 * labels_left(0)


def test_one_persons_promise_is_agreement_and_a_colleague_starts_a_test_of_their_labels(labelling):
    run = labelling(ACCURACY)
    assert "agree with the answers of ana" in run.finish().text
    run.answer(run.project.labels().index[:3], "bo")
    assert not run.project.status().goal.met
    run.project.undo("bo")
    assert run.project.status().goal.met


def test_a_goal_met_on_single_answers_before_an_upgrade_is_worded_as_that_until_set_again(labelling):
    run = labelling(ACCURACY)
    run.finish()
    run.answer(run.project.labels().index[:3], "bo")
    with run.project._workspace.store.writing() as db:
        SINGLE_ANSWER_ROUNDS.set(db, db.execute("SELECT count(*) FROM rounds").fetchone()[0])
    goal = run.project.status().goal
    assert goal.met and "single answers that no second person checked" in goal.text
    run.project.set_goal(ACCURACY)
    assert not run.project.status().goal.met


def test_two_careless_people_hear_early_that_their_answers_cannot_meet_the_goal(labelling):
    run = labelling(ACCURACY)
    team = Team("uneven", np.array(run.truth), 0)
    names = [name for name in NAMES if team.accuracy[name] in (0.7, 0.9)]
    work(run.project, team, lambda: "cannot meet it" in run.project.status().goal.text, names)
    assert run.project.status().labelled < 250
    assert run.project.status().goal.labels_left is None


def test_a_teams_check_covers_peoples_labels_and_waits_for_second_answers(labelling, blobs):
    run = labelling(None, *blobs(400, gap=5))
    project, truth = run.project, np.array(run.truth)
    run.answer(range(100))
    wrong = {at: "abc"["abc".index(truth[at]) - 1] for at in range(100, 160)}
    project.tell(wrong | {at: truth[at] for at in range(160, 250)}, "bo")
    rows = project.check(120, "cy").ids
    assert not wrong.keys().isdisjoint(rows)
    run.answer(rows, "cy")
    assert project.status().check.answered < 120
    while project.status().check:
        for name in ("ana", "cy", "di"):
            run.answer(project.ask(30, name).ids, name)
    accuracy = project.status().accuracy
    assert accuracy.kind == "checked" and accuracy.low < 1 - 60 / 400 < accuracy.high < 0.95
    assert "Accuracy of the labels that were not settled" in str(project.status())


def test_a_team_waits_for_nobody_who_has_stopped_labelling(labelling, blobs):
    run = labelling(ACCURACY, *blobs(1500, shares=(0.5, 0.5), gap=5))
    run.answer(range(10), "owner")
    team = Team("ordinary", np.array(run.truth), 0)
    names = [name for name in NAMES if team.accuracy[name] in (0.9, 0.93)]

    def rule_and_look():
        run.project.settle({each.id: run.truth[each.id] for each in run.project.status().conflicts}, "owner")
        return run.project.status().goal.met

    work(run.project, team, rule_and_look, names)
    assert run.project.status().labelled < 600
    assert run.accuracy() >= 0.95


def test_agreeing_with_an_answer_that_is_in_view_settles_nothing(labelling):
    run = labelling("shares:within=0.1")
    run.answer([0], "bo")
    while "further person" not in run.project.status().goal.text:
        rows = run.step()
    waiting = run.project.status().goal.draws
    run.project.tell({at: run.truth[at] for at in rows}, "bo", origin="review")
    assert run.project.status().goal.draws == waiting
    run.answer(rows, "cy")
    assert run.project.status().goal.draws > waiting


def test_a_promise_that_takes_imported_labels_on_trust_says_so(labelling, blobs):
    run = labelling(ACCURACY, *blobs(), labels=dict(enumerate(blobs()[1][:100])))
    assert "agree with the answers of ana and the labels that came with the data" in run.finish().text


def test_a_teams_slips_in_numbers_do_not_move_the_promised_mean(labelling, blobs):
    points, rng = blobs(600)[0], np.random.default_rng(1)
    truth = 100 + 10 * points[:, 0] + rng.normal(size=600) * 3
    project = labelling("shares:within=1.5", points, truth, regression=True, model=LinearRegression()).project
    said = {
        name: truth + rng.normal(size=600) + 40 * (rng.random(600) < 0.08) * rng.random(600) for name in NAMES
    }
    team = SimpleNamespace(answer=lambda name, rows: {at: said[name][at] for at in rows})
    work(project, team, lambda: project.status().goal.met)
    assert project.shares().loc["mean", "share"] == pytest.approx(truth.mean(), abs=1.5)
    assert project.status().labelled < 450


def test_a_team_that_slips_meets_an_accuracy_goal_with_several_classes_to_a_row(labelling, blobs):
    points, rng = blobs(600, gap=6)[0], np.random.default_rng(1)
    masks, names = points[:, :2] > 3, np.array(["x", "y"])
    truth = [names[mask].tolist() for mask in masks]
    run = labelling("accuracy:at_least=0.9", points, truth, multi_label=True, classes=["x", "y"])
    said = {name: masks ^ (rng.random(masks.shape) < 0.06) for name in NAMES}
    team = SimpleNamespace(answer=lambda name, rows: {at: names[said[name][at]].tolist() for at in rows})
    work(run.project, team, lambda: run.project.status().goal.met)
    assert run.accuracy() >= 0.9 and run.project.status().labelled < 450


def test_shares_from_one_persons_check_stay_when_a_colleague_joins_and_say_what_they_rest_on(labelling):
    run = labelling(None)
    run.step(40)
    run.answer(run.project.check(100, "ana").ids)
    alone = run.project.shares()
    run.answer(run.project.labels().index[:1], "bo")
    assert run.project.shares().equals(alone)
    assert "single answers" in run.project.shares().attrs["note"] and not alone.attrs["note"]
