"""Changing how a column is read in a project that exists."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from fewlabels import InputError, Project
from fewlabels.cli import main

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"serial": range(200), "noise": RNG.normal(size=200), "zip": RNG.choice([10, 80], 200)})
TRUTH = np.where(TABLE.serial < 100, "early", "late")
LABELS = {at: TRUTH[at] for at in range(0, 200, 5)}


def roles(project):
    return {name: role for name, role, _ in project.columns}


def test_a_column_that_was_left_out_can_be_used_and_every_answer_stays(tmp_path):
    project = Project.create(TABLE, tmp_path / "p", labels=LABELS)
    elsewhere = Project.open(tmp_path / "p")
    assert (elsewhere.predict().label == TRUTH).mean() < 0.75
    project.set_columns(use=["Serial"], ignore=["noise"], roles={"zip": "category"})
    assert roles(elsewhere) == {"serial": "number", "noise": "left out", "zip": "category"}
    assert elsewhere.labels().to_dict() == LABELS
    assert (elsewhere.predict().label == TRUTH).mean() > 0.9
    assert project.predict(TABLE.loc[[0, 199], ["serial", "zip"]]).label.tolist() == ["early", "late"]


def test_a_text_column_can_be_left_out_and_brought_back():
    table = TABLE.assign(
        body=[f"this one came {when} in the day, number {at}" for at, when in enumerate(TRUTH)]
    )
    project = Project.create(table, labels=LABELS, encoder="words")
    project.append(table[:3].assign(extra="x").set_axis([300, 301, 302]))
    project.set_columns(ignore=["body"])
    assert (project.predict().label[:200] == TRUTH).mean() < 0.75
    project.set_columns(use=["body"])
    assert (project.encoder, (project.predict().label[:200] == TRUTH).mean()) == ("words", 1)


def test_a_column_can_join_your_own_features():
    project = Project.create(TABLE, labels=LABELS, features=RNG.normal(size=(200, 2)))
    project.set_columns(use=["serial"])
    assert [roles(project)[name] for name in ("serial", "noise", "features")] == [
        "number",
        "left out",
        "vectors",
    ]
    assert (project.predict().label == TRUTH).mean() > 0.9


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"use": ["label"]}, "column of labels"),
        ({"use": ["serail"]}, "did you mean 'serial'"),
        ({"ignore": ["noise", "zip"]}, "no column can serve"),
    ],
)
def test_a_refused_change_of_columns_changes_nothing(change, cause):
    project = Project.create(TABLE.assign(label=pd.Series(LABELS)))
    before = project.columns
    with pytest.raises(InputError, match=cause):
        project.set_columns(**change)
    assert project.columns == before


def test_the_columns_command_shows_and_changes_roles(tmp_path):
    project = Project.create(TABLE, tmp_path / "p")
    result = CliRunner().invoke(main, ["columns", "--as", "zip=category", "--project", str(project.path)])
    assert (result.exit_code, roles(project)["zip"]) == (0, "category")
    assert "an id: no value repeats" in result.output


def test_the_order_of_dates_can_be_changed_after_init():
    days = pd.DataFrame({"due": [f"0{day}/0{month}/2020" for month in (3, 1, 2) for day in (2, 1, 3)] * 3})
    project = Project.create(days, date_order="mdy", labels={0: "late", 3: "early"})
    project.set_columns(date_order="dmy")
    expected = Project.create(days, date_order="dmy", labels={0: "late", 3: "early"})
    pd.testing.assert_frame_equal(project.predict(), expected.predict())


def test_the_labels_of_a_later_question_cannot_become_a_feature():
    project = Project.create(TABLE.assign(mood=pd.Series(LABELS)), ignore=["mood"])
    project.add_question("mood")
    with pytest.raises(InputError, match="column of labels"):
        project.set_columns(use=["mood"])
