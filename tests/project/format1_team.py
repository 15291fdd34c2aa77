"""Makes the folder format1-team, when run with the last version that wrote format 1 (commit 38168a5)."""

import json
import shutil
from pathlib import Path

import pandas as pd
from conftest import WORDS, make_tickets

from fewlabels import Project

folder = Path(__file__).with_name("format1-team")
tickets, truth = make_tickets(60)
project = Project.create(tickets, folder / "project", list(WORDS), {0: "bug"}, encoder="words")
project.tell({row: truth[row] for row in range(1, 12)}, "ana")
project.tell({3: "bug", 4: "billing"}, "bo")
project.tell({3: "other"}, "cy")  # the latest answer, against a majority
project.export(folder / "export.csv")
project.export(folder / "predicted.csv", tickets[::-1].reset_index(drop=True))
project.tell({5: "bug"}, "ana")  # since the export went out
project.ask(4, "bo", "random", out=folder / "batch.csv")
batch = pd.read_csv(folder / "batch.csv")
batch.assign(label=["other", None, None, None]).to_csv(folder / "batch.csv", index=False)
project.add(folder / "batch.csv")
project.check(20, "cy", out=folder / "check.csv")
status = project.status()
state = {
    "labels": list(project.labels().items()),
    "pending": status.pending_by,
    "conflicts": [conflict.id for conflict in status.conflicts],
    "answers": len(project.history()),
}
(folder / "state.json").write_text(json.dumps(state), "utf-8")
for name in ("cache", "locks"):
    shutil.rmtree(folder / "project" / name, ignore_errors=True)
