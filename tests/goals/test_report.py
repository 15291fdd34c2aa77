"""The commands `goal`, `shares` and `report`, and the page that the last one writes."""

import json

import pandas as pd
import pytest

from fewlabels import InputError, Project


def test_a_report_holds_everything_and_keeps_users_text_as_text(labelling, studies, read_report):
    table, truth = studies
    name = "<script>alert(1)</script>"
    truth = [name if label == "include" else label for label in truth]
    goal = {"kind": "find", "label": name, "recall": 0.8, "description": "children"}
    run = labelling(goal, table, truth, encoder="words", model=None)
    assert "Not met yet" in read_report(run.project).text

    while not (progress := run.project.status().goal).met:
        for person in ("ana", "<b>bo</b>"):
            run.answer(run.project.ask(30, person).ids, person)
    page = read_report(run.project)
    for expected in (progress.text, progress.method, "<b>bo</b>", "Agreement: 100%", "abstract"):
        assert expected in page.text
    assert page.tags.isdisjoint({"script", "b", "link"})
    assert len(page.addresses) >= 2
    assert all(address.startswith("data:image/svg+xml") for address in page.addresses)
    assert "word1" not in page.text


def test_a_report_says_what_the_classes_mean_and_whose_answers_were_set_aside(labelling, read_report):
    run = labelling(None, classes={"a": "the first blob", "b": "", "c": ""})
    run.answer(range(20), "ana")
    run.answer(range(20, 25), "cy")
    assert "set aside" not in read_report(run.project).text
    run.project.set_aside("cy")
    text = read_report(run.project).text
    assert "The answers of cy were set aside" in text and "the first blob" in text


def test_a_report_replaces_no_other_file(labelling, tmp_path):
    project, path = labelling(None).project, tmp_path / "mine.html"
    path.write_text("mine")
    with pytest.raises(InputError, match="is no report"):
        project.report(path)
    with pytest.raises(InputError, match="one HTML file"):
        project.report(tmp_path / "data.csv", overwrite=True)
    assert path.read_text() == "mine"
    project.report(path, overwrite=True)
    assert "makes no promise" in path.read_text()


def test_the_commands_set_a_goal_and_give_its_result(command, blobs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    points, truth = blobs(300)
    pd.DataFrame(points, columns=list("xyz")).to_csv("rows.csv", index=False)
    command("init", "rows.csv", "--classes", "a,b,c")
    assert "There is no goal" in command("goal")
    assert "need a random sample" in command("shares", code=1)
    assert "within 8 percentage points" in command("goal", "shares:within=8%")
    project = Project.open("rows.fewlabels")
    while not project.status().goal.met:
        project.tell({id_: truth[id_] for id_ in project.ask(30)})
    assert "Goal met" in command("status")
    *lines, caveat = command("shares").splitlines()
    assert [line.split()[0] for line in lines] == ["estimate", "a", "b", "c"]
    assert "not how the rows were sampled" in caveat
    assert json.loads(command("shares", "--json"))[0]["share"] == pytest.approx(
        truth.count("a") / 300, abs=0.08
    )
    command("report")
    assert "rows.csv" in (tmp_path / "rows-report.html").read_text(encoding="utf-8")
    assert "There is no goal" in command("goal", "learn")


def test_under_a_met_goal_the_report_counts_the_delivered_labels_and_gives_no_untested_figure(
    labelling, read_report
):
    run = labelling("accuracy:at_least=0.95")
    goal = run.finish()
    text, labels = read_report(run.project).text, run.project.predict()
    guessed = (labels["label"] == "c") & (labels["label_source"] == "model")
    total = (labels["label"] == "c").sum()
    assert f"c{total}{total - guessed.sum()}{guessed.sum()}" in text and goal.title in text
    for shown in (text, str(run.project.status())):
        assert not any(words in shown for words in ("at_least", "unanswered rows", "a check", "recall"))
