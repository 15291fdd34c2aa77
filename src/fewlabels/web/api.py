"""What the page can ask of the server. Quick things use the project here, and slow ones go to the runner."""

import hashlib
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from fewlabels.data.files.own_columns import RIS_RECORD
from fewlabels.errors import InputError
from fewlabels.project import Project, Status
from fewlabels.web import listings
from fewlabels.web.assessor import Assessor
from fewlabels.web.calls import Call, routes_for
from fewlabels.web.cards import CardMaker
from fewlabels.web.classes import ClassApi
from fewlabels.web.links import read_links
from fewlabels.web.prefetcher import Prefetcher
from fewlabels.web.settings import PageSettings
from fewlabels.web.turns import Turns
from fewlabels.web.wire import LabelWriter, goal_settings, plain
from fewlabels.web.worker import Runner

CHECK_ROWS = 100


def _save_model(project: Project, path: Path) -> None:
    project.model().save(path)


# By format: how the file's name ends, and the job that writes it.
DOWNLOADS: dict[str, tuple[str, Callable[[Project, Path], object]]] = {
    "xlsx": ("-labelled.xlsx", Project.export),
    "csv": ("-labelled.csv", Project.export),
    "ris": ("-labelled.ris", Project.export),
    "report": ("-report.html", Project.report),
    "model": (".model", _save_model),
}


class Api:
    def __init__(self, project: Project, runner: Runner, settings: PageSettings, idle_seconds: float) -> None:
        self._project = project
        self._runner = runner
        self._page_id = settings.id
        self._maker = CardMaker(project, Path(settings.images) if settings.images else None)
        self._assessor = Assessor(project, runner)
        self._name = project.path.stem if project.path else "project"
        self.prefetcher = Prefetcher(
            project, runner, self._maker, self._assessor.keep_up, self._people, idle_seconds
        )

    def routes(self) -> list[Route]:
        reads = (
            self.state,
            self.preparation,
            self.assessment,
            self.card,
            self.hints,
            self.image,
            self.export,
        )
        posts = (self.guesses, self.review, self.check, self.cancel_check, self.release, self.set_goal)
        turns = Turns(self._project, self.prefetcher, self._maker)
        return routes_for(reads=reads, posts=(turns.turn, *posts)) + ClassApi(self._project).routes()

    def state(self, call: Call) -> dict[str, Any]:
        """All that costs no fit."""
        project = self._project
        if not all(each.declared for each in project.class_list):
            with suppress(OSError):  # the page also opens on a full disk
                project.fix_classes()  # or they would move, or vanish with their last answer
        status = project.status()
        if self._assessor.is_outdated(status):
            self.prefetcher.wake()
        return {
            "project": self._name,
            # Names a browser's unsent answers, so that they go only to this project, under this name.
            "seat": _digest(self._page_id, call.person.casefold()),
            "now": time.time(),
            "person": call.person,
            "isOwner": call.link.is_owner,
            "holders": list(status.pending_by.items()),
            "labelled": status.labelled,
            "check": plain(status.check),
            "hasReferences": any(name == RIS_RECORD for name, _, _ in project.columns),
            "questions": [self._question_state(status)],
        }

    def _question_state(self, status: Status) -> dict[str, Any]:
        project = self._project
        return {
            "name": "label",
            "task": project.task.name,
            "onlyIf": {},
            "rows": status.rows,
            "labelled": status.labelled,
            "imported": status.imported,
            "skipped": status.skipped,
            "classes": [
                {
                    "key": each.number,
                    "name": str(each.name),
                    "description": each.description,
                    "count": status.classes.get(each.name, 0),
                }
                for each in project.class_list
            ],
            "people": list(status.people.items()),
            "conflicts": len(status.conflicts),
            "agreement": plain(status.agreement),
            "goalSpec": project.goal,
            "goalSettings": plain(goal_settings(project.goal)),
            "hasHints": bool(project.hint_sources),
        } | self._assessor.verdict(status)

    def preparation(self, _call: Call) -> dict[str, int]:
        return self._runner.run(_preparation)

    def assessment(self, _call: Call) -> dict[str, Any]:
        return self._assessor.current().progress

    def card(self, call: Call) -> dict[str, Any]:
        """With the label that stands now, which a list on the page may no longer show."""
        ids = [call.get("id", str)]
        write, standing = LabelWriter(self._project), self._project.standing(ids).to_dict("records")
        return {
            "card": vars(self._maker.cards(ids)[0]),
            "standing": {"label": plain(standing[0] | {"label": write(standing[0]["label"])})}
            if standing
            else {},
        }

    def guesses(self, call: Call) -> dict[str, Any]:
        """By id. The rows of a random sample get none, so that nothing sways their answers."""
        ids = self._unmeasured(call.ids())
        guesses = self._runner.run(Project.guess, ids).to_dict("records") if ids else []
        write = LabelWriter(self._project)
        return {id_: plain(it | {"label": write(it["label"])}) for id_, it in zip(ids, guesses, strict=True)}

    def hints(self, call: Call) -> list[tuple[str, Any]]:
        """Each source that has a hint for the row, with that hint."""
        hints = self._project.hints(self._unmeasured([call.get("id", str)]))
        write = LabelWriter(self._project)
        return [(str(source), write(hint)) for source in hints for hint in hints[source].dropna().tolist()]

    def image(self, call: Call) -> Response:
        reply = self._maker.image(call.get("id", str), call.get("column", str), small="small" in call.values)
        if not reply:
            raise HTTPException(404, "That cell names no picture.")
        reply.headers["Cache-Control"] = "private, max-age=600"  # the page fetches the next rows' early
        return reply

    def review(self, call: Call) -> dict[str, Any]:
        page = self._page(call, set(call.ids("shown")))
        cards = self._maker.cards([entry["id"] for entry in page.entries], preview=True)
        entries = [entry | {"card": vars(card)} for entry, card in zip(page.entries, cards, strict=True)]
        return {"entries": entries, "total": page.total, "more": page.more}

    def export(self, call: Call) -> FileResponse:
        call.require_owner()
        if (kind := call.get("format", str)) not in DOWNLOADS:
            raise InputError(f"the page gives {', '.join(DOWNLOADS)}: for more, use `fewlabels export`")
        ending, job = DOWNLOADS[kind]
        path = Path(tempfile.mkdtemp(prefix="fewlabels-")) / f"{self._name}{ending}"
        try:
            self._runner.run(job, path)
        except BaseException:
            shutil.rmtree(path.parent)
            raise
        return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, path.parent))

    def check(self, call: Call) -> None:
        """Add random rows to the person's hand, to measure the model."""
        self._runner.run(Project.check, CHECK_ROWS, call.person, idle_seconds=self.prefetcher.idle_seconds)

    def cancel_check(self, call: Call) -> None:
        call.require_owner()
        self._project.cancel_check()

    def release(self, call: Call) -> dict[str, int]:
        """Return someone's unanswered rows to the pool. A colleague may release only their own."""
        if (person := call.get("person", str)).casefold() != call.person.casefold():
            call.require_owner()
        self.prefetcher.rest(person)
        return {"rows": len(self._project.release(person))}

    def set_goal(self, call: Call) -> None:
        call.require_owner()
        goal = call.values.get("goal")
        if not isinstance(goal, str | dict | None):
            raise InputError("that is no goal: reload the page")
        self._runner.run(Project.set_goal, goal)

    def _people(self) -> list[str]:
        assert self._project.path
        return [link.person for link in read_links(self._project.path)]

    def _unmeasured(self, ids: list[str]) -> list[str]:
        measuring = set(map(str, self._project.measuring(ids)))
        return [id_ for id_ in ids if id_ not in measuring]

    def _page(self, call: Call, shown: set[str]) -> listings.Page:
        match call.get("list", str):
            case "history":
                wanted = call.values.get("class", "")
                return self._runner.run(listings.history, shown, call.get("by", str, ""), wanted)
            case "search":
                return self._runner.run(listings.search, shown, call.get("query", str))
            case "conflicts":
                return listings.conflicts(self._project, shown)
            case "doubted":
                return listings.page_of(self._assessor.current().doubted, shown)
            case "overruled":
                return self._runner.run(listings.overruled, shown)
            case other:
                raise InputError(f"there is no list {other[:40]!r}: reload the page")


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _preparation(project: Project) -> dict[str, int]:
    return {"embedded": project.prepared(), "rows": len(project), "needed": project.rows_to_start}
