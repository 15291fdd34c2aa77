"""Projects of format 2 open whole, with their goals, their hints and the files that are out."""

import json
import shutil
from pathlib import Path

import pytest

from fewlabels import Project

STORED = Path(__file__).with_name("format2")
STATES = json.loads((STORED / "states.json").read_bytes())

pytestmark = pytest.mark.parametrize("name", STATES)


@pytest.fixture
def project(name, tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    return Project.open(tmp_path / name)


def test_labels_hints_loans_and_the_goal_are_as_they_were(project, name):
    state, goal = STATES[name], project.status().goal
    assert project.labels().to_dict() == dict(state["labels"])
    assert project.predict()["label"].tolist() == state["predicted"]
    assert project.hints()["llm"].dropna().tolist() == state["hints"]
    assert project.pending("bo") == state["pending"]
    assert {"spec": project.goal, "met": goal.met, "draws": goal.draws} == state["goal"]


def test_a_batch_and_an_export_from_before_a_rename_come_back(project, name, tmp_path, opened):
    batch, export = (opened(tmp_path / f"{name}-{kind}.csv") for kind in ("batch", "export"))
    assert project.add(batch.fill("billing")).answers == 4
    assert set(project.labels()[STATES[name]["pending"]]) == {"money"}
    assert project.add(export.path).answers == 0
    export.rows.loc[export.rows["row_id"] == "0", "label"] = "other"
    assert project.add(export.save(), take="changed").answers == 1
    assert project.labels()[0] == "other"


def test_the_goal_can_be_finished_and_a_question_added(project):
    truth = ["bug", "money", "other"] * 50
    project.release("bo")
    while not project.status().goal.met:
        project.tell({row: truth[row] for row in project.ask(20, "ana")}, "ana")
    project.add_question("urgency", regression=True)
    assert project.status().questions["label"].goal.met
