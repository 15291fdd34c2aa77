"""A team of simulated people who err: second opinions, confidence, who is how good, and setting aside."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from benchmarks.people.team import NAMES, Team
from fewlabels import InputError, Project
from fewlabels.cli import main
from fewlabels.project.mending import advise_on_mending

RNG = np.random.default_rng(0)
TRUTH = np.array(["a", "b", "c"])[CODES := RNG.integers(0, 3, 500)]
ROWS = pd.DataFrame(RNG.normal(size=(500, 3)) + 4 * np.eye(3)[CODES], columns=["x", "y", "z"])


def work(project, answer, rounds=6):
    for _ in range(rounds):
        for name, batch in project.ask_many(dict.fromkeys(NAMES, 8)).items():
            project.tell(answer(name, batch.ids), name)
    return project


def run(project, *words):
    result = CliRunner().invoke(main, [*map(str, words), "-p", str(project.path)], catch_exceptions=False)
    return result.output


@pytest.fixture(scope="module")
def team():
    return Team("uneven", TRUTH, 0)


@pytest.fixture(scope="module")
def worked(team, tmp_path_factory):
    path = tmp_path_factory.mktemp("team") / "rows.fewlabels"
    return work(Project.create(ROWS, path, classes=["a", "b", "c"]), team.answer)


def test_second_opinions_mend_most_slips_and_go_to_the_reliable(worked, team):
    answers = worked.history()
    first, again = answers.drop_duplicates("id"), answers[answers.duplicated("id")]
    labels = worked.labels()
    assert (labels != TRUTH[labels.index]).sum() < (first["label"] != TRUTH[first["id"]]).sum() / 2
    assert not answers.duplicated(["id", "by"]).any()
    mending = again[again["id"].isin(first["id"][first["label"] != TRUTH[first["id"]]])].drop_duplicates("id")
    assert mending["by"].map(team.accuracy).mean() > 0.9


def test_new_rows_go_to_two_people_once_the_model_is_much_better_than_one():
    rows, team = ROWS + 4 * np.eye(3)[CODES], Team("ordinary", TRUTH, 0)
    project = work(Project.create(rows, classes=["a", "b", "c"]), team.answer, rounds=7)
    labelled, batches = project.labels().index, project.ask_many(dict.fromkeys(NAMES, 8))
    assert [len(set(batch.ids)) for batch in batches.values()] == [8] * len(NAMES)
    dealt = pd.Series([at for batch in batches.values() for at in batch.ids]).value_counts()
    assert (dealt.drop(labelled, errors="ignore") == 2).sum() > 10
    assert (dealt.drop(labelled, errors="ignore") == 1).sum() <= 1
    for name, batch in batches.items():
        assert project.pending(name) == batch.ids  # the first answer to a row leaves the other's loan
        project.tell(team.answer(name, batch.ids), name)
    assert len(project.history()) == 8 * 40


def test_an_unreliable_person_is_given_rows_that_others_have_answered(worked, team):
    answers = worked.history()
    latest = answers.duplicated("id")[answers["by"] == min(team.accuracy, key=team.accuracy.get)].tail(8)
    assert latest.all()


def test_the_learner_leaves_out_labels_that_are_probably_wrong():
    project = Project.create(ROWS.assign(label=np.where(ROWS.index % 10, TRUTH, np.roll(TRUTH, 1))))
    project.ask(5)
    with project._models.training_set(project._workspace.snapshot()) as training_set:
        labels = training_set.labels
    right = np.array(labels.names)[labels.classes] == TRUTH[labels.positions]
    assert np.delete(right, labels.trusted_rows).mean() < 0.7 < 0.95 < right[labels.trusted_rows].mean()


def test_an_export_marks_conflicts_and_its_confidence_counts_the_wrong_labels(worked, tmp_path):
    table = worked.export(probabilities=True)
    conflicts = worked.status().conflicts
    assert set(table["row_id"][table["conflict"]]) == {each.id for each in conflicts} != set()
    assert table["confidence"][table["conflict"]].max() < 1
    people = table[table["label_source"] == "person"]
    assert (1 - people["confidence"]).sum() == pytest.approx(
        (people["label"] != TRUTH[people.index]).sum(), abs=6
    )
    probabilities = people.filter(like="probability_")
    assert probabilities.sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-4)
    assert f"{len(conflicts)} conflicts open" in run(worked, "export", "-o", tmp_path / "out.csv")
    assert worked.add(tmp_path / "out.csv").other_columns == []


def test_annotators_finds_the_careless_person(worked, team):
    people, worst = worked.annotators(), min(team.accuracy, key=team.accuracy.get)
    assert people["answers"].to_dict() == dict.fromkeys(NAMES, 48)
    assert people["accuracy"].idxmin() == worst
    assert people["low"][worst] < people["accuracy"][worst] < people["high"][worst] < 0.7
    assert str(people["confusions"][worst][0]) in run(worked, "annotators")


def test_status_counts_the_doubts_that_it_lists(worked):
    status = worked.status()
    assert f"{len(status.to_dict()['doubted'])} answers worth a second look" in str(status)


@pytest.mark.parametrize("kind", ["multi_label", "regression"])
def test_sets_of_classes_and_numbers_get_second_opinions(kind):
    truth = (
        (ROWS["x"] + ROWS["y"]).tolist()
        if kind == "regression"
        else [[name for name in "xy" if row[name] > 2] for row in ROWS.to_dict("records")]
    )

    def answer(name, ids):
        return {at: truth[at - (name == "ed")] for at in ids}  # ed reads the row above

    project = work(Project.create(ROWS, **{kind: True}), answer, rounds=5)
    answers, labels = project.history(), project.labels()
    slips = [at for at in answers["id"][answers["by"] == "ed"] if truth[at] != truth[at - 1]]
    assert sum(labels[at] == truth[at] for at in slips) > len(slips) / 3
    assert project.annotators()["accuracy"].idxmin() == "ed"
    disputed = project.export().query("conflict")
    is_unsure = disputed["low"] < disputed["high"] if kind == "regression" else disputed["confidence"] < 1
    assert set(is_unsure) == {True}


def test_one_person_alone_is_never_asked_twice(team):
    project = Project.create(ROWS, classes=["a", "b", "c"])
    for _ in range(3):
        project.tell(team.answer("ana", project.ask(20, "ana").ids), "ana")
    assert len(project.labels()) == 60


def test_setting_aside_withdraws_answers_rulings_and_loans_and_can_be_undone(on_disk):
    on_disk.tell({0: "bug", 1: "bug"}, "ana")
    on_disk.tell({2: "other"}, "ed")
    on_disk.settle({0: "other"}, "ed")
    on_disk.ask(2, "ed", "random")
    assert "no longer count" in run(on_disk, "set-aside", "ED")
    assert (on_disk.labels().to_dict(), on_disk.pending("ed")) == ({0: "bug", 1: "bug"}, [])
    assert on_disk.annotators()["set_aside"].to_dict() == {"ana": False, "ed": True}
    batch = on_disk.ask(2, "ed", "random")
    assert (batch.ids, batch.notes) == ([], ["ed is set aside, and so gets no rows"])
    assert 2 in on_disk.ask(90, "ana", "random").ids
    on_disk.set_aside("ed", False)
    assert on_disk.labels().to_dict() == {0: "other", 1: "bug", 2: "other"}
    with pytest.raises(InputError, match=r"nobody named 'eddy'.*'ana', 'ed'"):
        on_disk.set_aside("eddy")


def test_setting_aside_withdraws_a_goal_that_rested_on_those_answers():
    project = Project.create(ROWS, classes=["a", "b", "c"], goal="accuracy:at_least=0.8")
    while not project.status().goal.met:
        project.tell({at: TRUTH[at] for at in project.ask(40, "ed").ids}, "ed")
    project.set_aside("ed")
    assert not project.status().goal.met
    project.set_aside("ed", False)
    assert project.status().goal.met


def test_guidelines_are_written_from_a_file_and_removed(on_disk, tmp_path):
    (path := tmp_path / "rules.txt").write_bytes("Lisez tout.\r\nRemboursé: billing.\r\n".encode("utf-8-sig"))
    assert "--file" in run(on_disk, "guidelines", path)
    run(on_disk, "guidelines", "--file", path)
    assert on_disk.guidelines == "Lisez tout.\nRemboursé: billing."
    assert "no guidelines" in run(on_disk, "guidelines", "")


def test_a_column_for_each_person_is_imported_and_appended(tmp_path):
    rows = ROWS.assign(ana=TRUTH, bo=np.where(ROWS.index < 9, np.roll(TRUTH, 1), TRUTH))
    rows.loc[50:, "bo"] = None
    rows[:100].to_csv(tmp_path / "rows.csv", index=False)
    rows[100:110].drop(columns="bo").to_csv(tmp_path / "more.csv", index=False)
    project = Project.create(tmp_path / "rows.csv", tmp_path / "p", label_column=["ana", "BO"])
    run(project, "append", tmp_path / "more.csv")
    status = project.status()
    assert status.people == {"ana": 110, "bo": 50}
    assert len(status.conflicts) == (rows["ana"] != rows["bo"])[:50].sum()
    assert [role for _, role, _ in project.columns] == ["number"] * 3 + ["label"] * 2


@pytest.fixture
def lines(tickets, truth):
    said = [(f"t{at}", tickets.text[at], name, truth[at]) for name in ("ana", "bo") for at in range(20)]
    said += [("t0", tickets.text[0], "cy", "other"), ("t20", tickets.text[20], "", "")]
    return pd.DataFrame(said, columns=["item", "text", "worker", "label"])


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_line_for_each_answer_is_gathered_into_rows(lines, truth, with_ids):
    data, ids = (lines.assign(seconds=range(42)), "item") if with_ids else (lines, None)
    project = Project.create(data, id_column=ids, person_column="worker", encoder="words")
    status, roles = project.status(), {name: role for name, role, _ in project.columns}
    assert (status.rows, status.people) == (21, {"ana": 20, "bo": 20, "cy": 1})
    assert project.labels().tolist() == truth[:20]
    assert status.conflicts[0].answers == {"ana": "bug", "bo": "bug", "cy": "other"}
    assert (roles["worker"], roles.get("seconds", "left out"), roles["text"]) == (
        "left out",
        "left out",
        "text",
    )
    project.append(data[:1].assign(item="new", text="it crashes", worker="Cy"))
    assert project.status().people["cy"] == 2


def test_names_and_rows_that_look_alike_are_the_same(lines):
    lines["worker"] = lines["worker"].replace("bo", "bo é")
    lines.loc[[1, 21, 22], "worker"] = ["Ana ", "bo\xa0é", "bo e\u0301"]
    lines.loc[23, "text"] = lines["text"][23].replace(" ", "\xa0")
    status = Project.create(lines, person_column="worker", encoder="words").status()
    assert (status.rows, status.people) == (21, {"ana": 20, "bo é": 20, "cy": 1})


def test_a_cell_that_splits_a_row_in_two_is_named(lines, tmp_path):
    lines["amount"] = np.where(lines.index == 3, "", lines["item"].str[1:])
    lines.to_csv(tmp_path / "lines.csv", index=False)
    words = ["init", tmp_path / "lines.csv", "--person-column", "worker", "--encoder", "words"]
    output = CliRunner().invoke(main, [*map(str, words), "-p", str(tmp_path / "p")]).output
    assert "Only 'amount' tells 1 row from another" in " ".join(output.split())


def test_lines_may_answer_several_questions(lines):
    data = lines.rename(columns={"label": "topic"}).assign(urgency=np.arange(42.0))
    questions = {"topic": {}, "urgency": {"regression": True}}
    with pytest.raises(InputError, match=r"line 41 .* nobody in 'worker'"):
        Project.create(data, person_column="worker", questions=questions, encoder="words")
    project = Project.create(data[:41], person_column="worker", questions=questions, encoder="words")
    assert project.annotators()["answers"].to_dict() == {"ana": 40, "bo": 40, "cy": 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"person_column": "worker"}, "give id_column"),
        ({"person_column": "worker", "label_column": ["label", "item"]}, "for each person"),
        ({"person_column": "worker", "id_column": "item", "classes": ["bug"]}, "answers of 'ana'.*not among"),
    ],
)
def test_lines_that_cannot_be_read_name_the_remedy(lines, options, message):
    with pytest.raises(InputError, match=message):
        Project.create(lines.assign(seconds=range(42)), **options)


def test_a_fully_labelled_file_is_mended_by_its_doubted_rows_until_status_says_stop(tmp_path):
    project = Project.create(ROWS.assign(label=np.where(ROWS.index % 10, TRUTH, np.roll(TRUTH, 1))))
    n_wrong, status = (project.labels() != TRUTH).sum(), project.status()
    assert int(re.search(r"about (\d+) of the doubted", status.advice.text)[1]) == pytest.approx(
        n_wrong, rel=0.4
    )
    assert set(project.ask(10, "ana", out=tmp_path / "batch.csv").ids) == {
        each.id for each in status.doubted[:10]
    }
    assert pd.read_csv(tmp_path / "batch.csv").filter(like="label").columns.tolist() == ["label"]
    project.release("ana")
    while not project.status().advice.stop:
        project.tell({at: TRUTH[at] for at in project.ask(15, "ana").ids}, "ana")
    assert (project.labels() != TRUTH).sum() <= 4
    assert project.status().people["ana"] < 2 * n_wrong


def test_mending_from_hints_ends_though_a_class_has_only_two_rows():
    truth = np.where(ROWS.index < 2, "d", TRUTH)
    rows = ROWS.assign(x=ROWS["x"] + 4 * (CODES == 0) - 20 * (truth == "d"), y=ROWS["y"] + 4 * (CODES == 1))
    project = Project.create(
        rows.assign(label=np.where(rows.index % 10 < 9, truth, "a")), hint_column="label"
    )
    for _ in range(3):
        project.tell({at: truth[at] for at in project.ask(50).ids})
    assert project.status().advice.stop
    assert (project.predict()["label"] != truth).sum() <= 2


def test_init_leads_a_fully_labelled_file_to_both_ways_of_mending(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.assign(label=TRUTH).to_csv("rows.csv", index=False)
    said = CliRunner().invoke(main, ["init", "rows.csv"]).output
    assert "doubted label yourself: fewlabels next" in said
    hinted = re.search(r"fewlabels (init .*--hint-column label.*)", said)[1].split()
    assert "0 labelled" in CliRunner().invoke(main, hinted).output


def test_mending_says_to_stop_while_a_few_doubts_remain():
    advice = advise_on_mending(1.4, 2500)
    assert advice.stop
    assert re.match(r"You can stop: .* fewer than 3 labels", advice.text)
