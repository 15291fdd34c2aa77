"""The requests of the owner's Setup screen: colleagues, more rows, columns, questions and an LLM."""

import tempfile
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse
from starlette.routing import Route

from fewlabels.data.files import AmbiguousInput
from fewlabels.errors import InputError, StrayLabels, naming_controls
from fewlabels.project import Project, Question
from fewlabels.store.workspace import person_named
from fewlabels.web.addresses import Site
from fewlabels.web.calls import CONTROLS, Call, errors_as_replies, routes_for
from fewlabels.web.links import PageSettings, read_links, set_team
from fewlabels.web.start_folder import MAX_UPLOAD_BYTES, StartFolder
from fewlabels.web.wire import PREVIEW_ROWS, about_strays, asked, column_preview, question_from_fields
from fewlabels.web.workbooks_api import WorkbooksApi
from fewlabels.web.worker import Runner, run_on

if TYPE_CHECKING:
    from fewlabels.project.hint_llm import Plan

LONGEST_NAME = 60
# The arguments of `Project.append` that the page may set.
_READING = (
    *("sheet", "header_row", "data_row", "separator", "encoding", "decimal", "date_order", "all_rows"),
    *("label_separator", "label_map", "picture_folder", "features", "again"),
)
_ONLY_APPENDING = {"label_map", "again"}
# And those of `Project.set_columns`.
_COLUMN_CHANGES = ("ignore", "roles", "decimal", "date_order", "picture_folder")


class Network(Protocol):
    """Where the page can be reached, which the owner may widen while it runs."""

    site: Site

    @property
    def can_close(self) -> bool: ...

    def open(self) -> None: ...

    def close(self) -> None: ...


class SetupApi:
    def __init__(self, project: Project, runner: Runner, network: Network) -> None:
        assert project.path
        self._project, self._path = project, project.path
        self._runner = runner
        self._network = network
        self._folder = StartFolder(project.path.parent)
        self._team_lock = threading.Lock()
        self._downloads = tempfile.TemporaryDirectory(prefix="fewlabels-", ignore_cleanup_errors=True)
        self._predictions: dict[str, Path] = {}

    def routes(self) -> list[Route]:
        posts = (
            *(self.invite, self.withdraw, self.share, self.append, self.set_columns, self.add_question),
            *(self.predict, self.plan_llm, self.start_llm, self.stop_llm),
        )
        upload = Route("/upload", self.upload, methods=["POST"], max_body_size=MAX_UPLOAD_BYTES)
        reads = (self.setup, self.predictions, self.llm_run)
        workbooks = WorkbooksApi(self._project, self._runner, self._folder, Path(self._downloads.name))
        return [upload, *routes_for(reads=reads, posts=posts, owner_only=True), *workbooks.routes()]

    def close(self) -> None:
        self._network.close()
        self._folder.discard_unused_uploads()
        self._downloads.cleanup()

    def setup(self, _call: Call) -> dict[str, Any]:
        from fewlabels.features import NAMES  # only now, since it takes a while to load

        site = self._network.site
        return {
            "team": [
                [link.person, site.link(link.token)] for link in read_links(self._path) if not link.is_owner
            ],
            "isLocal": site.is_local,
            "canClose": self._network.can_close,
            "rows": len(self._project),
            **column_preview(self._project.columns, self._project.rows(limit=PREVIEW_ROWS)),
            "folder": str(self._folder.path),
            "files": [path.name for path in self._folder.data_files()],
            "uploadLimit": MAX_UPLOAD_BYTES,
            "names": {name: CONTROLS[name] for name in (*_READING, "encoder")},
            "takeAll": CONTROLS["take all"],
            "encoders": [pair for pair in NAMES.items() if pair[0] != "auto"],
        }

    def invite(self, call: Call) -> None:
        if len(name := person_named(call.get("name", str))) > LONGEST_NAME:
            raise InputError(f"a name has at most {LONGEST_NAME} characters: shorten it")
        with self._team_lock:
            people = [link.person for link in read_links(self._path)]
            if name.casefold() in map(str.casefold, people):
                raise InputError(f"{name} has a link already: give each person a name of their own")
            self._set_people([*people, name])

    def withdraw(self, call: Call) -> None:
        with self._team_lock:
            owner, *team = (link.person for link in read_links(self._path))
            self._set_people([owner, *(person for person in team if person != call.get("name", str))])

    def share(self, call: Call) -> None:
        """It lasts until the page stops, so a later start is never open by surprise."""
        if call.get("open", bool):
            self._network.open()
        else:
            self._network.close()

    async def upload(self, request: Request) -> JSONResponse:
        Call(request.state.link, {}).require_owner()
        with errors_as_replies():
            path = await self._folder.receive(request.query_params.get("name", ""), request.stream())
        return JSONResponse({"name": path.name})

    def append(self, call: Call) -> dict[str, Any]:
        """How many rows were added, or the question that must be answered first."""
        data, choices = self._folder.data_file(call.get("file", str)), call.get("choices", dict, {})
        try:
            ids = self._runner.run(
                Project.append, data, **{name: choices[name] for name in _READING if name in choices}
            )
        except StrayLabels as strays:
            return asked(about_strays(strays.counts, []))
        except AmbiguousInput as question:
            return asked(question)
        self._folder.keep(data)
        return {"rows": len(ids), "notes": self._project.notes}

    def predict(self, call: Call) -> dict[str, Any]:
        """Labels a file's rows without adding them. The result then waits under its `name` in the reply."""
        data, choices = self._folder.data_file(call.get("file", str)), call.get("choices", dict, {})
        suffix = ".xlsx" if data.suffix.lower() == ".xlsx" else ".csv"
        out = Path(self._downloads.name, f"{Path(data.name.removesuffix('.gz')).stem}-labelled{suffix}")
        reading = {name: choices[name] for name in (choices.keys() & _READING) - _ONLY_APPENDING}
        try:
            outcome = self._runner.run(_predict, data, out, reading)
        except AmbiguousInput as question:
            return asked(question)
        self._predictions[out.name] = out
        return outcome | {"name": out.name}

    def predictions(self, call: Call) -> FileResponse:
        if (path := self._predictions.get(call.get("name", str))) is None:
            raise InputError("those labels are gone, since the page was restarted: label the file again")
        return FileResponse(path, filename=path.name)

    def set_columns(self, call: Call) -> dict[str, Any]:
        """The notes on the new reading, or the question that must be answered first."""
        try:
            self._runner.run(_change_reading, call.get("choices", dict))
        except AmbiguousInput as question:
            return asked(question)
        return {"notes": self._project.notes}

    def add_question(self, call: Call) -> None:
        self._runner.run(_add_question, question_from_fields(call.get("declared", dict)))

    def plan_llm(self, call: Call) -> str:
        """What would be sent, and where. Nothing is sent yet."""
        return run_on(self._runner, call.question(self._project), _plan, _llm_arguments(call))

    def start_llm(self, call: Call) -> None:
        run_on(self._runner, call.question(self._project), _start, _llm_arguments(call))

    def llm_run(self, _call: Call) -> dict[str, Any] | None:
        return self._runner.run(_follow, stop=False)

    def stop_llm(self, _call: Call) -> None:
        self._runner.run(_follow, stop=True)

    def _set_people(self, people: list[str]) -> None:
        set_team(self._project, replace(PageSettings.read(self._path), owner=people[0], team=people[1:]))


def _predict(project: Project, data: Path, out: Path, reading: dict[str, Any]) -> dict[str, Any]:
    from fewlabels.project.exchange.exporting import export_new_rows

    model = project.model()
    dataset = model.read(data, **reading)
    labelled = model.outcomes(dataset)
    export_new_rows(None, labelled, dataset, out)
    novelty = next(each.novelty for each in labelled.values() if each.novelty)
    return {
        "rows": len(dataset),
        "unfamiliar": int(novelty.unfamiliar.sum()),
        "differs": novelty.differs,
        "notes": list(dataset.reading_notes),
    }


def _change_reading(project: Project, choices: dict[str, Any]) -> None:
    changes = {name: choices[name] for name in _COLUMN_CHANGES if choices.get(name)}
    # Unless a column starts to hold pictures, a folder says where the project's own have moved to.
    if "picture_folder" in changes and "picture" not in changes.get("roles", {}).values():
        project.set_picture_folder(changes.pop("picture_folder"))
    if "encoder" in choices:
        project.set_encoder(choices["encoder"])
    if changes:
        project.set_columns(**changes)


def _add_question(project: Project, declared: dict[str, Any]) -> None:
    project.add_question(**declared)  # the `Question` that it returns cannot leave the model's process


def _llm_arguments(call: Call) -> dict[str, Any]:
    """The key is only ever held in memory, for the length of one run."""
    texts = {name: call.get(name, str, "").strip() for name in ("url", "model", "instructions")}
    optional = {
        **{name: call.get(name, str, "").strip() for name in ("key", "proxy")},
        **{name: call.get(name, int, 0) for name in ("n", "timeout")},
    }
    return texts | {name: value for name, value in optional.items() if value}


@dataclass
class _Run:
    """An LLM's run, which goes on in the model's process while people label."""

    done: int = 0
    total: int = 0
    stopping: bool = False
    outcome: str | None = None
    failed: bool = False


_runs: dict[Path | None, _Run] = {}  # the latest of each project


def _plan(question: Question, arguments: dict[str, Any]) -> str:
    plans = []

    def decline(plan: "Plan") -> bool:
        plans.append(str(plan))
        return False

    question.ask_llm(**arguments, confirm=decline)
    if not plans:
        raise InputError(
            "that many rows have this model's hints already: ask for more rows, or another model"
        )
    return plans[0]


def _start(question: Question, arguments: dict[str, Any]) -> None:
    if (earlier := _runs.get(question.path)) and earlier.outcome is None:
        raise InputError("an LLM is being asked already: stop that first")
    _runs[question.path] = run = _Run()

    def progress(done: int, total: int) -> bool:
        run.done, run.total = done, total
        return not run.stopping

    def ask() -> None:
        try:
            with naming_controls(CONTROLS):
                run.outcome = str(question.ask_llm(**arguments, confirm=lambda _: True, progress=progress))
        except Exception as error:  # the page must learn that the run has ended, whatever the cause
            run.failed, run.outcome = True, str(error)

    threading.Thread(target=ask, name="llm", daemon=True).start()


def _follow(project: Project, *, stop: bool) -> dict[str, Any] | None:
    if not (run := _runs.get(project.path)):
        return None
    run.stopping |= stop
    return vars(run).copy()
