"""Splitting a class, and other changes to the classes, while people label."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from fewlabels import InputError, Project, load_model
from fewlabels.cli import main
from tests.hints.test_project import merge, rename, reuse, swap
from tests.themes.conftest import tickets_of

PARTS = ["crash", "delivery"]


@pytest.fixture
def coarse(tickets):
    """Half of the rows are answered, and the class `fault` hides two topics."""
    tickets.labels = np.where(tickets.truth == "billing", "billing", "fault").astype(object)
    tickets.project.tell(dict(enumerate(tickets.labels[:60])))
    tickets.former = np.flatnonzero(tickets.labels[:60] == "fault").tolist()
    return tickets


def test_old_answers_narrow_the_guesses_until_their_rows_are_answered_again(coarse):
    odd = int(np.flatnonzero(coarse.truth == "billing")[0])
    coarse.project.settle({odd: "fault"})
    coarse.project.split_class("fault", into=PARTS)
    project = Project.open(coarse.project.path)
    assert project.classes == ["billing", *PARTS]
    assert set(project.labels()) == {"billing"}
    guessed = project.predict()["label"].isin(PARTS)
    assert guessed[odd]
    assert guessed.drop(odd).tolist() == np.delete(coarse.labels == "fault", odd).tolist()


def test_a_split_class_s_rows_come_first_and_a_few_answers_part_them(coarse):
    coarse.project.split_class("fault", into=PARTS)
    asked = coarse.project.ask(6).ids
    assert set(asked) <= set(coarse.former)
    coarse.project.tell({row: coarse.truth[row] for row in asked})
    assert (coarse.project.predict()["label"] == coarse.truth).mean() > 0.97


def test_a_part_may_keep_the_name_and_be_split_again(coarse):
    coarse.project.split_class("fault", into={"fault": "the program fails", "delivery": ""})
    assert "fault" not in set(coarse.project.labels())
    coarse.project.split_class("fault", into=["crash", "slow"])
    assert coarse.project.predict()["label"][coarse.former].isin([*PARTS, "slow"]).all()


@pytest.mark.parametrize("into", ["crash", ["crash"], ["crash", "Crash"], ["crash", "(skip)"]])
def test_a_split_that_is_refused_changes_nothing(coarse, into):
    with pytest.raises(InputError):
        coarse.project.split_class("fault", into)
    assert (coarse.project.classes, len(coarse.project.labels())) == (["billing", "fault"], 60)


def test_hints_of_the_old_class_still_help(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.choice(["billing", *PARTS], 300).astype(object)
    old = np.where(truth == "billing", "billing", "fault")
    project = Project.create(
        pd.DataFrame({"x": rng.normal(size=300) + 6 * (truth == "crash"), "gpt": old}), hint_column="gpt"
    )
    project.split_class("fault", into=PARTS)
    project.tell(dict(enumerate(truth[:60])))
    assert (project.predict()["label"] == truth).mean() > 0.95


@pytest.mark.parametrize("parts", [PARTS, ["fault", "delivery"]])
def test_a_batch_from_before_a_split_is_taken_and_its_outdated_rows_are_asked_again(coarse, tmp_path, parts):
    project, path = coarse.project, tmp_path / "batch.csv"
    ids = project.ask(12, out=path).ids
    project.split_class("fault", into=parts)
    pd.read_csv(path).assign(label=coarse.labels[ids]).to_csv(path, index=False)
    outdated = [row for row in ids if coarse.labels[row] == "fault"]
    added = project.add(path)
    assert (added.answers, added.outdated) == (12 - len(outdated), len(outdated))
    assert (set(project.labels()), project.classes) == ({"billing"}, ["billing", *parts])
    assert project.add(path).repeated == 12
    assert set(project.ask(len(coarse.former + outdated)).ids) == {*coarse.former, *outdated}


def test_an_export_from_before_a_split_brings_only_its_corrections(coarse, tmp_path):
    project, path = coarse.project, tmp_path / "export.csv"
    project.export(path)
    project.split_class("fault", into=PARTS)
    table = pd.read_csv(path, dtype=str)
    table.loc[coarse.former[0], "correction"] = "crash"
    table.to_csv(path, index=False)
    added = project.add(path)
    assert (added.answers, added.outdated, added.changed) == (1, 0, [])


def test_a_goal_to_find_the_old_class_says_that_it_is_gone(coarse):
    coarse.project.set_goal("find:label=fault,recall=0.9")
    coarse.project.split_class("fault", into=PARTS)
    assert "fault, which the project no longer has" in str(coarse.project.status())


@pytest.mark.parametrize("goal", ["accuracy:at_least=0.8", "shares:within=0.15"])
def test_a_goal_that_was_met_is_withdrawn_by_a_split_and_met_again(goal):
    table, truth = tickets_of(["billing", *PARTS], rows_each=150)
    project = Project.create(table, encoder="words", goal=goal)

    def label_until_met(labels):
        while not project.status().goal.met:
            project.tell({row: labels[row] for row in project.ask(20).ids})

    label_until_met(np.where(truth == "billing", "billing", "fault").astype(object))
    project.split_class("fault", into=PARTS)
    assert not project.status().goal.met
    assert "fault" not in set(project.predict()["label"])
    label_until_met(truth)
    assert len(project.labels()) < len(project)
    assert (project.predict()["label"] == truth).mean() > 0.9


def test_a_split_keeps_guessing_the_parts_where_rows_have_several_classes(tickets):
    project = Project.create(tickets.table, encoder="words", multi_label=True)
    project.tell({row: ["billing" if tickets.truth[row] == "billing" else "fault"] for row in range(60)})
    project.split_class("fault", into=PARTS)
    project.tell({row: [tickets.truth[row]] for row in project.ask(10).ids})
    guesses = project.predict()["label"]
    assert np.mean([list(guess) == [name] for guess, name in zip(guesses, tickets.truth, strict=True)]) > 0.9


def test_the_command_splits_a_class(coarse):
    words = ["classes", "--split", "fault=crash, delivery", "-p", str(coarse.project.path)]
    assert f"{len(coarse.former)} rows can be asked again" in CliRunner().invoke(main, words).output
    assert coarse.project.classes == ["billing", *PARTS]


@pytest.mark.parametrize("edit", [swap, rename, reuse, merge])
def test_a_batch_that_is_out_keeps_its_meaning_when_classes_are_edited(tickets, tmp_path, edit):
    project, path = tickets.project, tmp_path / "batch.csv"
    labels = pd.Series(tickets.truth).replace({"crash": "bug", "delivery": "other"})
    project.tell(labels[:9])
    ids = project.ask(12, out=path).ids
    expected = labels.replace(edit(project))
    pd.read_csv(path).assign(label=labels[ids].tolist()).to_csv(path, index=False)
    assert project.add(path).answers == 12
    assert project.labels()[ids].tolist() == expected[ids].tolist()


def test_a_question_that_was_asked_for_the_old_class_is_asked_for_its_parts(coarse):
    project, row = coarse.project, coarse.former[0]
    project.add_question("urgent", classes=["yes", "no"], only_if={"label": "fault"})
    project.tell({row: {"urgent": "yes"}})
    project.question("label").split_class("fault", into=PARTS)
    assert project.question("urgent").only_if == {"label": PARTS}
    project.tell({row: {"label": "crash"}})
    assert project.question("urgent").labels().to_dict() == {row: "yes"}


@pytest.mark.parametrize("kind", ["text", "table"])
def test_a_model_that_is_saved_after_a_split_still_knows_the_old_class_s_rows(coarse, tmp_path, kind):
    shifts = 5.0 * pd.get_dummies(coarse.truth)
    rows = coarse.table if kind == "text" else shifts + np.random.default_rng(0).normal(size=(120, 3))
    project = Project.create(rows, encoder="words", labels=pd.Series(coarse.labels[:60]))
    project.split_class("fault", into=PARTS)
    project.tell({int(np.argmax(coarse.truth == name)): name for name in PARTS})
    project.model().save(tmp_path / "model")
    guesses = load_model(tmp_path / "model").predict(rows[60:])
    assert (np.isin(guesses, PARTS) == (coarse.labels[60:] == "fault")).mean() > 0.95
