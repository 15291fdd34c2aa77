"""The owner's requests for colleagues who work in Excel: a batch goes out, and its answers come back."""

import re
import tempfile
from pathlib import Path
from typing import Any

from starlette.responses import FileResponse
from starlette.routing import Route

from fewlabels.data import files
from fewlabels.data.files import AmbiguousInput
from fewlabels.errors import InputError
from fewlabels.project import Project
from fewlabels.web.calls import Call, routes_for
from fewlabels.web.start_folder import StartFolder
from fewlabels.web.wire import asked
from fewlabels.web.worker import Runner
from fewlabels.wording import counted, shown

# The arguments of `Project.add` that the answer to one of its questions may set.
_READING = ("sheet", "header_row", "data_row", "separator", "encoding", "decimal")
LISTED = 5


class WorkbooksApi:
    def __init__(self, project: Project, runner: Runner, uploads: StartFolder, downloads: Path) -> None:
        self._project = project
        self._runner = runner
        self._uploads = uploads
        self._downloads = downloads
        self._written: dict[str, Path] = {}

    def routes(self) -> list[Route]:
        return routes_for(
            reads=(self.workbook,), posts=(self.make_workbook, self.add_answers), owner_only=True
        )

    def make_workbook(self, call: Call) -> dict[str, Any]:
        """The workbook then waits under its `name` in the reply. There is none if it would have no `rows`."""
        person, path = call.get("person", str), Path(tempfile.mkdtemp(dir=self._downloads), "batch.xlsx")
        number, rows, notes = self._runner.run(_write_batch, call.get("n", int), person, path)
        if not rows:
            return {"rows": 0, "notes": notes}
        safe_name = re.sub(r"\W+", "_", person.strip())
        self._written[name := f"batch-{number}-{safe_name}.xlsx"] = path
        return {"name": name, "rows": rows, "notes": notes}

    def workbook(self, call: Call) -> FileResponse:
        if (path := self._written.get(name := call.get("name", str))) is None:
            raise InputError("that workbook is gone: release its rows under Progress, and make another")
        return FileResponse(path, filename=name)

    def add_answers(self, call: Call) -> dict[str, Any]:
        """What a batch or a corrected export brought, or the question that must be answered first."""
        path, choices = self._uploads.data_file(call.get("file", str)), call.get("choices", dict, {})
        reading = {name: choices[name] for name in _READING if name in choices}
        try:
            return self._runner.run(_add, path, call.person, choices.get("take"), reading)
        except AmbiguousInput as question:
            return asked(question)


def _write_batch(project: Project, n: int, person: str, path: Path) -> tuple[int | None, int, list[str]]:
    batch = project.ask(n, person, out=path)
    return batch.number, len(batch), list(batch.notes)


def _add(project: Project, path: Path, owner: str, take: Any, reading: dict[str, Any]) -> dict[str, Any]:
    from fewlabels.project.exchange.keys import is_batch

    # The owner's name on the page need not be the login name, under which `add` would store corrections.
    by = None if is_batch(files.read_table(path, files.ReadOptions(**reading))) else owner
    added = project.add(path, by, take=take, **reading)
    notes = [
        f"Row {shown(each.id)}: {each.column} was changed from “{shown(each.before)}” to “{shown(each.now)}”."
        for each in added.changed[:LISTED]
    ]
    if added.guesses and not (added.answers or added.changed):
        notes.append("To correct or confirm a guess, type its label in the column correction.")
    if added.differing:
        rows = counted(len(added.differing), "row")
        notes.append(f"In {rows}, a ruling or a more probable answer stands in place of this file's.")
    if added.other_columns:
        notes.append(f"These added columns were not stored: {', '.join(map(shown, added.other_columns))}.")
    return {"summary": added.summary, "notes": notes, "changed": len(added.changed)}
