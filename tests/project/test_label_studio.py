"""Tasks out and exports back, shaped as Label Studio 1.23 has them. benchmarks/ has the real round trip."""

import json
from xml.etree import ElementTree

import pandas as pd
import pytest
from click.testing import CliRunner

from fewlabels import InputError
from fewlabels.cli import main

FORMS = ["json", "json-min", "csv"]


class Studio:
    """Takes a project's tasks, and exports what people made of them."""

    def __init__(self, project, folder, n=6):
        self._folder = folder
        self.ids = project.ask(n, "lead", "random", out=folder / "tasks.json").ids
        tasks = json.loads((folder / "tasks.json").read_bytes())
        self.tasks = [task | {"id": 900 + i, "annotations": []} for i, task in enumerate(tasks)]
        self.configuration = ElementTree.parse(folder / "tasks.xml")
        self._count = 0

    def annotate(self, task, user, choices=None, **fields):
        self._count += 1
        part = {"from_name": "label", "to_name": "row_text", "type": "choices", "value": {"choices": choices}}
        annotation = {
            "id": self._count,
            "completed_by": user,
            "result": [part] if choices else [],
            "was_cancelled": choices is None,
            "updated_at": f"2026-03-01T10:00:{self._count:02}.000000Z",
        }
        self.tasks[task]["annotations"].insert(0, annotation | fields)

    def export(self, form):
        path = self._folder / ("export.csv" if form == "csv" else "export.json")
        lines = [line for task in self.tasks for line in self._lines(task, form)]
        if form == "csv":
            pd.DataFrame(lines, dtype=object).to_csv(path, index=False)
        else:
            path.write_text(json.dumps(self.tasks if form == "json" else lines), encoding="utf-8")
        return path

    def _lines(self, task, form):
        if not task["annotations"]:
            yield task["data"] | {"id": task["id"], "annotator": None, "annotation_id": None}
        for each in task["annotations"]:
            line = {
                "annotator": user["email"] if isinstance(user := each["completed_by"], dict) else user,
                "annotation_id": each["id"],
                "updated_at": each["updated_at"],
            }
            for part in each["result"] or ():
                (given,) = part["value"].values()
                whole = part["value"] if isinstance(given, list) else [part["value"]]
                whole = json.dumps(whole) if form == "csv" else whole
                line[part["from_name"]] = given[0] if isinstance(given, list) and len(given) == 1 else whole
            if not each["was_cancelled"]:
                yield task["data"] | {"id": task["id"]} | line


def test_tasks_keep_their_order_their_ids_and_their_text(make, tickets, tmp_path):
    rows = tickets.assign(id=[10**18 + i for i in range(len(tickets))], label="")
    classes = {"<b> & co": 'say "so"', "$text": ""}
    studio = Studio(make(rows, classes=classes, id_column="id"), tmp_path)
    assert [task["data"]["row_id"] for task in studio.tasks] == list(map(str, studio.ids))
    data = studio.tasks[0]["data"]
    assert data["row_text"] == f"{tickets.text[studio.ids[0] - 10**18]}\n\nid: {studio.ids[0]}"
    assert not {"id", "label"} & set(data)
    assert studio.configuration.find("Text").get("value") == "$row_text"
    choices = studio.configuration.findall("Choices/Choice")
    assert {each.get("alias", each.get("value")): each.get("hint", "") for each in choices} == classes
    assert "$text" not in choices[1].get("value")


@pytest.mark.parametrize("form", FORMS)
def test_several_annotations_with_who_made_each(on_disk, tmp_path, form):
    studio = Studio(on_disk, tmp_path)
    for task, user, choice in [
        *[(0, 1, "bug"), (0, 2, "other")],
        *[(1, 2, "bug"), (1, 1, "billing")],
        *[(2, 1, "bug"), (2, 1, "other")],
        (3, 2, "bug"),
    ]:
        studio.annotate(task, user, [choice])
    studio.annotate(3, 1)
    studio.annotate(4, 1)
    added = on_disk.add(studio.export(form))
    assert on_disk.labels().to_dict() == dict(
        zip(studio.ids, ["other", "billing", "other", "bug"], strict=False)
    )
    status = on_disk.status()
    assert status.people == {"label-studio-1": 3, "label-studio-2": 3}
    assert (len(status.conflicts), status.skipped, added.blank) == (2, form == "json", 1)

    on_disk.tell({studio.ids[0]: "billing"}, "lead")
    studio.annotate(5, 2, ["bug"])
    assert [on_disk.add(studio.export(again)).answers for again in FORMS] == [1, 0, 0]
    assert on_disk.labels()[studio.ids[0]] == "billing"


@pytest.mark.parametrize("form", FORMS)
def test_multi_label(make, tmp_path, form):
    project = make(classes=["01", "1", "a,b"], multi_label=True)
    studio = Studio(project, tmp_path)
    for task, choices in enumerate([["01", "a,b"], ["1"], ["(none)"], []]):
        studio.annotate(task, 1, choices)
    project.add(studio.export(form))
    assert project.labels().to_dict() == dict(zip(studio.ids, [["01", "a,b"], ["1"], [], []], strict=False))


def part(control, **value):
    return {"from_name": control, "to_name": "row_text", "value": value}


def test_a_ground_truth_is_a_ruling_even_if_starred_later(on_disk, tmp_path):
    studio = Studio(on_disk, tmp_path)
    for user, choice in [(1, "bug"), (2, "other"), (3, "other")]:
        studio.annotate(0, user, [choice])
    on_disk.add(studio.export("json"))
    studio.tasks[0]["annotations"][-1]["ground_truth"] = True
    assert [on_disk.add(studio.export(form)).answers for form in ("json", "json", "csv")] == [1, 0, 0]
    assert (on_disk.labels().tolist(), on_disk.status().conflicts) == (["bug"], [])


@pytest.mark.parametrize("form", FORMS)
def test_other_controls_and_comments_are_no_answers_and_block_nothing(make, tmp_path, form):
    project = make(labels={0: "bug", 1: "other"})
    studio = Studio(project, tmp_path)
    studio.annotate(0, 1, ["bug"])
    studio.annotate(0, 1, [], result=[part("comment", text=["odd"])])
    studio.annotate(1, 1, [], result=[part("urgent", choices=["other"])])
    studio.annotate(2, 1, [], result=[part("urgent", choices=["yes"]), part("label", choices=["other"])])
    if form == "json":
        studio.annotate(3, 1, [], result=None)
    added = project.add(studio.export(form))
    assert (added.answers, added.skips, added.blank) == (2, 0, 4)
    assert project.labels()[[studio.ids[0], studio.ids[2]]].tolist() == ["bug", "other"]


def test_a_teams_own_control_is_taken_only_if_it_offers_our_classes(on_disk, tmp_path):
    studio = Studio(on_disk, tmp_path)
    studio.annotate(0, 1, [], result=[part("urgent", choices=["yes"])])
    with pytest.raises(InputError, match="no control named `label`"):
        on_disk.add(studio.export("json"), new_classes=True)
    studio.annotate(0, 1, [], result=[part("urgent", choices=["yes"]), part("topic", choices=["bug"])])
    assert on_disk.add(studio.export("json")).answers == 1


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("step", [1, -1])
def test_a_plain_export_and_a_snapshot_name_one_person(on_disk, tmp_path, form, step):
    studio = Studio(on_disk, tmp_path)
    for task, user in enumerate([4, {"id": 4, "email": "ana@example.org"}][::step]):
        studio.annotate(task, user, ["bug"])
        studio.tasks[0]["annotations"][0]["completed_by"] = user
        assert on_disk.add(studio.export(form)).answers == 1
    assert list(on_disk.status().people.values()) == [2]


@pytest.mark.parametrize("form", FORMS)
def test_numbers(make, tmp_path, form):
    project = make(regression=True)
    studio = Studio(project, tmp_path)
    assert studio.configuration.find("Number").get("name") == "label"
    for task, number in enumerate([0, -1.25]):
        studio.annotate(task, 1, [], result=[part("label", number=number)])
    project.add(studio.export(form))
    assert project.labels()[studio.ids[:2]].tolist() == [0, -1.25]


def test_an_export_with_only_row_id_and_an_address(on_disk, tmp_path):
    studio = Studio(on_disk, tmp_path)
    for task in studio.tasks:
        task["data"] = {"row_id": task["data"]["row_id"]}
    studio.annotate(0, {"id": 4, "email": "ana@example.org"}, ["bug"])
    on_disk.add(studio.export("json"))
    assert on_disk.history()[["id", "by"]].to_numpy().tolist() == [[studio.ids[0], "ana@example.org"]]


@pytest.mark.parametrize(
    ("form", "old", "new", "cause"),
    [
        ("json", '"bug"', '"bgu"', "did you mean 'bug'"),
        ("json", '"row_', '"other_', "has no row_id"),
        ("json", '"choices"', '"labels"', "not as Label Studio exports it"),
        ("csv", ",label", ",topic", "no field `label`"),
    ],
)
def test_a_wrong_export_is_refused_whole(on_disk, tmp_path, form, old, new, cause):
    studio = Studio(on_disk, tmp_path)
    studio.annotate(0, 1, ["other"])
    studio.annotate(1, 1, ["bug"])
    path = studio.export(form)
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        on_disk.add(path)
    assert on_disk.history().empty


def test_rows_that_once_came_from_label_studio_make_an_ordinary_batch(make, tickets, sheet):
    project = make(tickets.assign(id=range(len(tickets)), annotator=3, annotation_id=5))
    project.add(sheet(project, 2, "ana").fill(["bug", ""]))
    assert (project.status().people, project.status().skipped) == ({"ana": 1}, 0)


def test_tasks_replace_only_earlier_tasks(on_disk, tmp_path):
    studio = Studio(on_disk, tmp_path)
    on_disk.ask(2, strategy="random", out=tmp_path / "tasks.json")
    with pytest.raises(InputError, match="other than earlier tasks"):
        on_disk.ask(2, out=studio.export("json"), overwrite=True)
    (tmp_path / "tasks.xml").write_text("<View>my own</View>", encoding="utf-8")
    with pytest.raises(InputError, match="another configuration"):
        on_disk.ask(2, out=tmp_path / "tasks.json")
    assert on_disk.status().pending == 8


def test_the_command_line(on_disk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = ["next", "-n", "3", "--strategy", "random", "--format", "label-studio"]
    assert "batch-1.xml" in CliRunner().invoke(main, words).output
    tasks = json.loads((tmp_path / "batch-1.json").read_bytes())
    assert [task["data"]["row_id"] for task in tasks] == on_disk.pending()
    assert "ends in .json" in CliRunner().invoke(main, [*words, "--out", "tasks.csv"]).output


def test_an_annotation_with_no_result_field_blocks_nothing(on_disk, tmp_path):
    studio = Studio(on_disk, tmp_path)
    studio.annotate(0, 1, ["bug"])
    studio.annotate(1, 1, ["bug"])
    path = studio.export("json")
    tasks = json.loads(path.read_text())
    del next(task for task in tasks if task["annotations"])["annotations"][0]["result"]
    path.write_text(json.dumps(tasks))
    assert on_disk.add(path).answers == 1
