"""Makes the folder format2, when run with the last version that wrote format 2 (commit 3c2d1b0)."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from conftest import WORDS, make_tickets

from fewlabels import Project

folder = Path(__file__).with_name("format2")
tickets, truth = make_tickets(150)
states = {}
for name, goal, rounds in [
    ("accuracy", "accuracy:at_least=0.9", 20),
    ("find", "find:label=bug,recall=0.9", 8),
    ("shares", "shares:within=0.05", 4),
]:
    project = Project.create(tickets, folder / name, list(WORDS), encoder="words", goal=goal)
    project.set_hints({row: truth[row] for row in range(0, 150, 2)}, source="llm")
    for _ in range(rounds):
        if not project.status().goal.met:
            project.tell({row: truth[row] for row in project.ask(10, "ana")}, "ana")
    project.export(folder / f"{name}-export.csv")
    project.ask(4, "bo", out=folder / f"{name}-batch.csv")
    project.rename_class("billing", "money")  # since the hints and the files went out
    status = project.status()
    states[name] = {
        "labels": list(project.labels().items()),
        "predicted": project.predict()["label"].tolist(),
        "hints": project.hints()["llm"].dropna().tolist(),
        "pending": project.pending("bo"),
        "goal": {"spec": project.goal, "met": status.goal.met, "draws": status.goal.draws},
    }
    with closing(sqlite3.connect(folder / name / "project.sqlite")) as db:
        db.executescript("UPDATE exports SET path = NULL; VACUUM")  # where this ran is no part of the test
    for cache in ("cache", "locks"):
        shutil.rmtree(folder / name / cache, ignore_errors=True)
(folder / "states.json").write_text(json.dumps(states), "utf-8")
