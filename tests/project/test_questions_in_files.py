"""Several questions and comments, in batch files and exports."""

import json

import openpyxl
import pytest
from click.testing import CliRunner

from fewlabels import InputError, Project
from fewlabels.cli import main
from fewlabels.data import files

QUESTIONS = {
    "topic": {"classes": ["bug", "billing", "other"]},
    "parts": {"classes": ["app", "site"], "multi_label": True, "only_if": {"topic": "bug"}},
    "urgency": {"regression": True},
}


@pytest.fixture
def several(tmp_path, tickets, truth):
    project = Project.create(tickets, tmp_path / "several.fewlabels", questions=QUESTIONS, encoder="words")
    project.tell({row: {"topic": truth[row], "urgency": row % 3} for row in range(9)}, "ana")
    project.tell({0: {"parts": ["app"]}, 3: {"parts": ["app", "site"]}, 6: {"parts": []}}, "ana")
    return project


def test_a_batch_has_a_column_for_each_question_and_is_stored_whole_or_not_at_all(several, sheet):
    batch = sheet(several, 2, "bo")
    assert list(batch.rows) == ["row_id", "topic", "parts", "urgency", "text", "comment", "row_key"]
    batch.rows = batch.rows.assign(
        topic=["bug", "other"], parts=["site|app", ""], urgency=["2,5", "high"], comment="hm"
    )
    with pytest.raises(InputError, match="'high' is not a number"):
        several.add(batch.save())
    assert (several.pending("bo"), len(several.comments())) == (batch.ids, 0)
    batch.rows["urgency"] = ["2,5", "1"]
    added = several.add(batch.save())
    assert (added.answers, added.comments, added.people, several.pending("bo")) == (5, 2, ["bo"], [])
    assert several.question("parts").labels()[batch.ids[0]] == ["app", "site"]
    assert several.undo("bo") == batch.ids == several.pending("bo")


def test_a_workbook_offers_each_questions_classes_and_says_when_one_applies(several, tmp_path):
    several.ask(2, strategy="random", out=tmp_path / "batch.xlsx")
    book = openpyxl.load_workbook(tmp_path / "batch.xlsx")
    topic, parts, urgency = book.active.data_validations.dataValidation
    offered = [
        [row[0].value for row in book["Classes"][rule.formula1.split("!")[1]]] for rule in (topic, parts)
    ]
    assert offered == [["bug", "billing", "other", "(skip)"], ["app", "site", "(none)", "(skip)"]]
    assert (parts.prompt.startswith("Only if topic is bug."), urgency.type) == (True, "custom")


def test_files_that_went_out_before_a_question_was_added_come_back(
    make, tickets, truth, sheet, opened, tmp_path
):
    project = make(
        tickets.assign(mood=[""] * 45 + ["sad"] * 45), labels=dict(enumerate(truth[:9])), ignore="mood"
    )
    batch = sheet(project, 1)
    project.export(tmp_path / "out.csv")
    project.add_question("mood", classes=["sad", "glad"])
    export = opened(tmp_path / "out.csv")
    export.rows.loc[0, "correction"] = "other"
    assert [project.add(path).answers for path in (batch.fill("bug"), export.save())] == [1, 1]
    assert project.question("mood").history().origin.nunique() == 1  # only what the column brought
    everything = sheet(project, 90)
    asked = everything.rows.set_index("row_id").filter(regex="label|mood")
    assert asked.loc["0"].to_dict() == {"label": "(not asked)", "mood": ""}
    assert project.add(everything.path).answers == 0


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_an_export_has_each_questions_columns_and_no_label_where_one_does_not_apply(
    several, tmp_path, suffix
):
    several.export(path := tmp_path / f"out.{suffix}")
    table = files.read_table(path)
    assert list(table) == [
        *(
            "text",
            "row_id",
            "topic",
            "topic_source",
            "topic_confidence",
            "topic_correction",
            "topic_conflict",
        ),
        *("parts", "parts_source", "parts_confidence", "parts_correction", "parts_conflict"),
        *(
            "urgency",
            "urgency_source",
            "urgency_low",
            "urgency_high",
            "urgency_correction",
            "urgency_conflict",
            "comment",
            "row_key",
        ),
    ]
    assert (table.parts_source.fillna("") != "").tolist() == (table.topic == "bug").tolist()
    added = several.add(path)
    assert (added.answers, added.changed, added.other_columns) == (0, [], [])


def test_an_exports_corrections_and_changed_labels_reach_their_own_questions(several, opened, tmp_path):
    several.export(tmp_path / "out.csv")
    export = opened(tmp_path / "out.csv")
    export.rows.loc[1, ["topic_correction", "parts_correction", "urgency"]] = ["bug", "site", "9"]
    assert several.add(export.save(), take="changed").answers == 3
    assert several.predict().loc[1, list(QUESTIONS)].tolist() == ["bug", ["site"], 9]


def test_an_export_of_one_question_comes_back_to_that_question(several, opened, tmp_path):
    words = ["export", "--question", "urgency", "-o", str(tmp_path / "out.csv"), "-p", str(several.path)]
    assert "9 answered" in CliRunner().invoke(main, words).output
    assert "Answered: topic 9, parts 3, urgency 9" in CliRunner().invoke(main, words[:1] + words[3:]).output
    several.question("urgency").export(tmp_path / "out.csv")
    export = opened(tmp_path / "out.csv")
    export.rows.loc[20, "urgency_correction"] = "7"
    several.add(export.save())
    assert several.question("urgency").labels()[20] == 7


def test_no_column_of_an_export_becomes_a_feature_of_a_new_project(several, tmp_path):
    several.comment(0, "a remark of some length that would count as text")
    several.export(tmp_path / "out.csv")
    again = Project.create(tmp_path / "out.csv", classes=["a", "b"], encoder="words")
    assert [name for name, role, _ in again.columns if role in ("text", "number", "category")] == ["text"]


def test_label_studio_gets_a_control_for_each_question(several, tmp_path):
    (row,) = several.ask(1, strategy="random", out=tmp_path / "tasks.json").ids
    assert all(f'name="{name}"' in (tmp_path / "tasks.xml").read_text("utf-8") for name in QUESTIONS)
    (task,) = json.loads((tmp_path / "tasks.json").read_bytes())
    values = {"topic": {"choices": ["other"]}, "urgency": {"number": 4}}
    result = [{"from_name": name, "value": value} for name, value in values.items()]
    task["annotations"] = [{"id": 1, "completed_by": 3, "result": result}]
    (tmp_path / "back.json").write_text(json.dumps([task]), "utf-8")
    added = several.add(tmp_path / "back.json")
    assert (added.answers, added.blank, added.people) == (2, 0, ["label-studio-3"])
    assert several.predict().loc[row, ["topic", "urgency"]].tolist() == ["other", 4]


def test_a_comment_is_stored_once_and_goes_out_in_the_export(project, sheet, opened, tmp_path):
    batch = sheet(project, 2, "ana")
    batch.rows["comment"] = ["sarcasm?", "=unsure"]
    with pytest.raises(InputError, match="not yet added"):
        project.ask(1, out=batch.save(), overwrite=True)
    assert [project.add(batch.fill(["bug", ""])).comments for _ in range(2)] == [2, 0]
    project.export(tmp_path / "out.csv")
    assert project.add(tmp_path / "out.csv", "bo").comments == 0
    export = opened(tmp_path / "out.csv")
    export.rows.loc[batch.ids[0], "comment"] += "\nno, it is meant"
    project.add(export.save(), "bo")
    said = project.comments()[["row_id", "person", "text"]].to_numpy().tolist()
    first, second = batch.ids
    assert said == [[first, "ana", "sarcasm?"], [second, "ana", "=unsure"], [first, "bo", "no, it is meant"]]


def test_the_datas_own_comment_column_keeps_its_name(make, tickets, sheet):
    project = make(tickets.rename(columns={"text": "Comment"}), classes=["bug"])
    batch = sheet(project, 1)
    assert list(batch.rows) == ["row_id", "label", "Comment", "fewlabels_comment", "row_key"]
    batch.rows["fewlabels_comment"] = "odd"
    project.add(batch.save())
    assert project.comments().text.tolist() == ["odd"]


def test_a_chat_is_written_out_for_people_to_read(make, sheet, tmp_path):
    chats = [{"messages": [{"role": "user", "content": f"question {i} is about this"}]} for i in range(9)]
    (tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, chats)), "utf-8")
    (text,) = sheet(make(tmp_path / "chats.jsonl"), 1).rows.messages
    assert "is about this" in text and "{" not in text


def test_settle_export_and_report_take_one_question(several, tmp_path):
    def run(*words):
        result = CliRunner().invoke(main, [*map(str, words), "-q", "urgency", "-p", str(several.path)])
        assert result.exit_code == 0, result.output

    run("settle", "20=7")
    run("export", "-o", tmp_path / "out.csv")
    run("report", "-o", tmp_path / "report.html")
    table = files.read_table(tmp_path / "out.csv")
    assert (float(table.urgency[20]), table.urgency_source[20], "topic" in table) == (7, "person", False)
    assert "billing" not in (tmp_path / "report.html").read_text("utf-8")
