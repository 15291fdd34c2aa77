"""Projects of format 1 open whole, and their files that are still out come back."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from fewlabels import InputError, Project
from fewlabels.store import migrations

HERE = Path(__file__).parent
STATE = json.loads((HERE / "format1-team" / "state.json").read_bytes())
LABELS = dict(STATE["labels"])


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(HERE / "format1-team", tmp_path / "team")


@pytest.fixture
def project(folder):
    return Project.open(folder / "project")


def schema(project):
    with closing(sqlite3.connect(project.path / "project.sqlite")) as db:
        return sorted(db.execute("SELECT name, sql FROM sqlite_master"), key=str)


def test_nothing_changes_and_the_schema_is_a_new_projects(project, on_disk):
    status = project.status()
    assert project.labels().to_dict() == LABELS
    assert (status.pending_by, len(project.history())) == (STATE["pending"], STATE["answers"])
    assert [conflict.id for conflict in status.conflicts] == STATE["conflicts"]
    assert schema(project) == schema(on_disk)


def test_the_majority_counts_from_the_next_answer_to_that_row(project):
    assert LABELS[3] == "other"
    project.tell({3: "billing"}, "di")
    assert project.labels()[3] == "bug"


def test_a_batch_and_a_check_come_back(project, folder, opened, truth):
    batch, check = opened(folder / "batch.csv"), opened(folder / "check.csv")
    assert project.add(batch.path).answers == 0
    assert (project.status().check.size, project.status().check.answered) == (20, 0)
    added = project.add(check.fill([truth[int(id_)] for id_ in check.rows.row_id]))
    assert (added.answers, added.people, project.status().pending) == (20, ["cy"], 3)
    assert project.status().accuracy.kind == "checked"
    assert (project.history().chosen_by == "check").sum() == 20
    assert project.add(batch.fill(["other", "bug", "bug", "bug"])).answers == 3


@pytest.mark.parametrize(
    "dropped", [[], ["confidence"], ["label_source"], ["label_source", "confidence", "text"]]
)
def test_an_export_comes_back(project, folder, opened, dropped):
    export = opened(folder / "export.csv")
    assert project.add(export.path).answers == 0
    export.rows = export.rows.drop(columns=dropped)
    for changes in ({1: "other", 30: "billing"}, {1: "billing", 30: "billing"}):
        export.rows.loc[list(changes), "label"] = list(changes.values())
        project.add(export.save(), take="changed")
        assert project.labels().to_dict() == LABELS | changes


def test_predictions_are_refused_and_an_untouched_export_is_replaced(project, folder, opened):
    predicted = opened(folder / "predicted.csv")
    predicted.rows["label_source"] = "person"
    with pytest.raises(InputError, match="`append`"):
        project.add(predicted.save())
    project.export(folder / "export.csv")
    assert "row_key" in pd.read_csv(folder / "export.csv")


def test_an_upgrade_that_fails_at_its_end_leaves_format_1(folder, monkeypatch):
    store = folder / "project" / "project.sqlite"
    before = store.read_bytes()
    monkeypatch.setattr(migrations, "STEPS", (migrations.STEPS[0], migrations.STEPS[1] + "; no SQL"))
    with pytest.raises(InputError):
        Project.open(store.parent)
    assert store.read_bytes() == before


def test_answers_in_a_write_ahead_log_that_a_kill_left_are_folded_in(folder):
    store = folder / "project" / "project.sqlite"
    script = f"""import os, sqlite3
db = sqlite3.connect({str(store)!r})
db.executescript("PRAGMA journal_mode = WAL; UPDATE classes SET description = 'kept'")
os._exit(0)"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert store.with_name("project.sqlite-wal").exists()
    assert Project.open(store.parent).descriptions["bug"] == "kept"
    assert [path.name for path in store.parent.glob("project.*")] == ["project.sqlite"]


READER = """
import os, sys
from fewlabels import Project

Project.open(sys.argv[2]).export(sys.argv[3] + ".warm.csv")  # imports everything while that is allowed
if os.getuid() == 0:  # who may write anywhere
    os.setuid(65534)
project = Project.open(sys.argv[1])
project.export(sys.argv[3])
try:
    project.tell({40: "bug"})
except OSError:
    print("refused", len(project.labels()))
"""


@pytest.mark.skipif(os.name == "nt", reason="a folder's permissions differ on Windows")
def test_a_read_only_project_opens_and_exports_and_refuses_answers(project, opened):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o777)
        frozen = shutil.copytree(HERE / "format1-team" / "project", Path(scratch, "project"))
        for path in [frozen, *frozen.rglob("*")]:
            path.chmod(0o555)
        out = Path(scratch, "out.csv")
        done = subprocess.run(
            [sys.executable, "-c", READER, frozen, project.path, out], capture_output=True, text=True
        )
        assert done.stdout.split() == ["refused", str(len(LABELS))], done.stderr
        export = opened(out)
    export.rows.loc[1, "correction"] = "other"
    assert project.add(export.save(project.path.with_name("back.csv"))).answers == 1


def test_a_project_with_appended_rows_and_a_renamed_class(tmp_path):
    project = Project.open(shutil.copytree(HERE / "format1", tmp_path / "p"))
    status = project.status()
    assert (status.rows, status.labelled, status.pending, status.skipped, status.imported) == (26, 7, 2, 1, 3)
    assert project.descriptions == {"defect": "Something is broken", "billing": ""}
    assert [conflict.answers for conflict in status.conflicts] == [{"ana": "defect", "bo": "billing"}]
    assert project.rows(["new-1"]).text.tolist() == ["please refund the invoice that I was charged twice"]
    assert project.predict().label["new-1"] == "billing"
    assert project.add(HERE / "format1-batch.csv").answers == 2
    assert len(project.ask(3)) == 3
