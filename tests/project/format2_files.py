"""Makes the folder format2-files, when run with release 0.2.0 (commit 3c2d1b0)."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from conftest import WORDS, make_tickets

from fewlabels import Project

folder = Path(__file__).with_name("format2-files")
tickets, truth = make_tickets(30)
tickets = tickets.rename(columns={"text": "comment"}).assign(correction="none")
project = Project.create(tickets, folder / "project", list(WORDS), encoder="words")
project.tell(dict(enumerate(truth[:9])), "ana")
project.export(folder / "export.csv")
project.ask(4, "bo", "random", out=folder / "batch.xlsx")
with closing(sqlite3.connect(folder / "project" / "project.sqlite")) as db:
    db.executescript("UPDATE exports SET path = 'export.csv'; VACUUM")  # no path of whoever ran this
for name in ("cache", "locks"):
    shutil.rmtree(folder / "project" / name, ignore_errors=True)
