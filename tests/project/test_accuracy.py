"""Which accuracy `status` gives, and when."""

import json

import numpy as np
import pytest

from fewlabels import Project


@pytest.fixture
def noisy():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 600)
    return rng.normal(size=(600, 3)) + truth[:, None], np.array(["no", "yes"])[truth]


def answer(project, batch, truth):
    project.tell({i: truth[i] for i in batch.ids})


def test_counts_need_no_fitting(make, noisy):
    class Unfit:
        def __getattr__(self, name):
            raise AssertionError(name)

    data, truth = noisy
    assert make(data, labels=dict(enumerate(truth[:50])), model=Unfit()).status().labelled == 50


def test_too_few_labels_give_no_figure(make, noisy):
    data, truth = noisy
    status = make(data, labels=dict(enumerate(truth[:3]))).status()
    assert (status.accuracy, status.advice.stop) == (None, False)


def test_a_check_of_every_row_measures_the_predictions_as_they_stood(make, noisy):
    data, truth = noisy
    project = make(data[:200], labels=dict(enumerate(truth[:40])))
    before = (project.predict().label == truth[:200])[40:].mean()
    answer(project, project.check(500), truth)
    accuracy = project.status().accuracy
    assert (accuracy.kind, accuracy.estimate) == ("checked", pytest.approx(before))


def test_a_check_stands_until_the_model_has_outgrown_it(make, noisy):
    data, truth = noisy
    project = make(data, labels=dict(enumerate(truth[:60])))
    held = project.ask(5, "bo", "random")
    check = project.check(60)
    assert set(check.ids).isdisjoint([*range(60), *held.ids])
    kinds = [project.status().accuracy.kind]
    for batch in (check, held, project.ask(60, strategy="random")):
        answer(project, batch, truth)
        kinds.append(project.status().accuracy.kind)
    assert kinds == ["estimated", "checked", "checked", "estimated"]
    history = project.accuracy_history()
    assert history.labelled[history.kind == "checked"].tolist() == [60]
    assert history.labelled[history.kind == "estimated"].tolist() == [60, 120, 125, 185]


def test_a_doubted_answer_is_named_by_id_and_class(make, tickets, truth):
    ids = [f"t{i}" for i in range(90)]
    project = make(tickets.set_axis(ids), labels=dict(zip(ids, truth[:60], strict=False)) | {"t3": "other"})
    status = json.loads(json.dumps(project.status().to_dict()))
    assert [status["doubted"][0][key] for key in ("id", "label", "suggestion")] == ["t3", "other", "bug"]


@pytest.fixture
def clear():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 400)
    return rng.normal(size=(400, 3)) + 8 * truth[:, None], np.array(["no", "yes"])[truth]


def test_no_one_is_told_to_stop_in_the_middle_of_a_check(make, clear):
    data, truth = clear
    project = make(data, labels=dict(enumerate(truth[:120])))
    assert project.status().advice.stop
    ids = list(project.check(30).ids)
    project.tell({i: truth[i] for i in ids[:12]})
    advice = project.status().advice
    assert (advice.stop, advice.text) == (False, "Finish the check first: 12 of 30 answered.")
    project.tell({i: truth[i] for i in ids[12:]})
    assert project.status().advice.stop


def test_a_finished_project_says_so_and_gives_no_accuracy(make, clear):
    data, truth = clear
    status = make(data[:50], labels=dict(enumerate(truth[:50]))).status()
    assert (status.advice.stop, status.accuracy, status.per_class) == (True, None, [])


def test_confirmed_answers_and_rulings_are_doubted_no_more(make, clear):
    data, truth = clear
    wrong = {i: "no" if truth[i] == "yes" else "yes" for i in (3, 7, 11)}
    project = make(data, labels=dict(enumerate(truth[:80])) | wrong)
    assert {doubt.id for doubt in project.status().doubted} == {3, 7, 11}
    project.confirm([3])
    project.settle({7: wrong[7]})
    assert [doubt.id for doubt in project.status().doubted] == [11]


def test_there_is_no_advice_to_go_on_when_only_skipped_rows_are_left(make, clear):
    data, truth = clear
    project = make(data[:50], labels=dict(enumerate(truth[:48])))
    project.tell({48: "(skip)", 49: "(skip)"})
    assert project.status().advice.stop


def test_a_search_for_the_best_row_gives_no_error_until_other_rows_outnumber_its_own():
    settings = np.random.default_rng(0).random((400, 2))
    results = np.sin(3 * settings).sum(axis=1)
    project = Project.create(settings, regression=True, goal="best", labels=dict(enumerate(results[:10])))
    answer(project, project.ask(22), results)
    project.set_goal("learn")
    status = project.status()
    assert (status.error, status.r2) == (None, None)
    assert "search for the best row" in status.advice.text
    answer(project, project.ask(14), results)
    assert project.status().r2.estimate > 0.5
