"""The start screen's requests: choose a file or a project, see how the file is read, and begin."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from fewlabels.data import DataOptions, Dataset
from fewlabels.data.columns.leakage import OLD_ANSWERS
from fewlabels.data.columns.roles import FOLDER_NAMES
from fewlabels.data.files import AmbiguousInput
from fewlabels.errors import InputError, StrayLabels
from fewlabels.features import NAMES, Featurizer
from fewlabels.features.sentences import AUTO
from fewlabels.project import Project
from fewlabels.project.ingest import read_rows
from fewlabels.project.question_specs import QuestionSpec, specs_of
from fewlabels.store.questions import ONLY_QUESTION
from fewlabels.web.calls import CONTROLS, Call, errors_as_replies, routes_for
from fewlabels.web.start_folder import MAX_UPLOAD_BYTES, StartFolder
from fewlabels.web.wire import about_strays, asked, column_preview, goal_settings, plain, question_from_fields

MOST_CLASSES = 200  # offered for the goal of finding one

# The arguments of `Project.create` that the form may set, by their type in a request.
_FORM: dict[str, Any] = {
    **dict.fromkeys(("id_column", "person_column", "features", "encoder", "picture_folder"), str),
    "weight_column": str,
    **dict.fromkeys(("separator", "label_separator", "encoding", "decimal", "date_order"), str),
    **dict.fromkeys(("questions", "classes", "use", "ignore", "hint_column", "hint_confidence"), list),
    **dict.fromkeys(("roles", "label_map"), dict),
    **dict.fromkeys(("multi_label", "regression", "all_rows"), bool),
    **dict.fromkeys(("header_row", "data_row"), int),
    "label_column": str | list,
    "goal": dict | str,
    "sheet": str | int,
}
_DATA_OPTIONS = {each.name for each in fields(DataOptions)}
# The library's own notes on these name the options of a command.
_OFFER = "In its menu, choose “Labels so far” if they are right, or “Hints” if some may be wrong."
_ALL_LABELLED = (
    "Every row has a label, so you will be asked about those that the model doubts. To check fewer rows and "
    "let the model mend the rest, choose “Hints” in the menu of the labels' column."
)
_NOTES = {
    OLD_ANSWERS: "{} looks like earlier answers. " + _OFFER,
    FOLDER_NAMES: "{} holds the subfolders, which may be classes. " + _OFFER,
}


class StartApi:
    def __init__(self, folder: Path, given: dict[str, Any], launch: Callable[[Project], str]) -> None:
        """The start screen of one folder.

        Args:
            folder: Its files and projects are offered, and new ones go there.
            given: Arguments of `Project.create` from the command line. The form starts with those it has.
            launch: Makes a project's page ready, and returns the owner's link.
        """
        self._folder = StartFolder(folder)
        given = _for_fields(given)
        if questions := given.get("questions"):
            given["questions"] = [_for_fields(each) | {"name": name} for name, each in questions.items()]
        self._in_form = {name: it for name, it in given.items() if isinstance(plain(it), _FORM.get(name, ()))}
        self._fixed = {name: value for name, value in given.items() if name not in self._in_form}
        self._launch = launch
        self._seat = secrets.token_hex(8)  # under which a browser keeps its form, for this run alone
        self._link: str | None = None
        self._lock = threading.Lock()

    def routes(self) -> list[Route]:
        upload = Route("/upload", self.upload, methods=["POST"], max_body_size=MAX_UPLOAD_BYTES)
        return [upload, *routes_for(reads=[self.start], posts=[self.preview, self.create, self.open])]

    def close(self) -> None:
        self._folder.discard_unused_uploads()

    def start(self, _call: Call) -> dict[str, Any]:
        return {
            "folder": str(self._folder.path),
            "projects": [_described(path) for path in self._folder.projects()],
            "files": [_described(path) for path in self._folder.data_files()],
            "choices": plain(self._in_form),
            "seat": self._seat,
            "options": {
                "names": {name: words for name, words in CONTROLS.items() if name in _FORM},
                "encoders": [pair for pair in NAMES.items() if pair[0] != AUTO],
            },
            "uploadLimit": MAX_UPLOAD_BYTES,
        }

    async def upload(self, request: Request) -> JSONResponse:
        with errors_as_replies():
            path = await self._folder.receive(request.query_params.get("name", ""), request.stream())
        return JSONResponse({"name": path.name})

    def preview(self, call: Call) -> dict[str, Any]:
        """The first rows as they are read, or the question that must be answered first."""
        data, choices = self._folder.data_file(call.get("file", str)), self._choices(call)
        try:
            reading = DataOptions.of({name: choices[name] for name in _DATA_OPTIONS & choices.keys()})
            only = QuestionSpec(ONLY_QUESTION, choices.get("classes"), label_map=choices.get("label_map"))
            specs = specs_of(choices["questions"]) if "questions" in choices else [only]
            dataset, answered = read_rows(data, reading, specs)
            return _preview(dataset, answered) | {
                "plan": Featurizer.fit(dataset, choices.get("encoder")).plan()
            }
        except AmbiguousInput as question:
            return asked(question)

    def create(self, call: Call) -> dict[str, Any]:
        data, choices = self._folder.data_file(call.get("file", str)), self._choices(call)

        def make() -> Project:
            project = Project.create(data, self._folder.new_project_path(data), prepare=False, **choices)
            self._folder.keep(data)
            return project

        try:
            return self._begin(make)
        except StrayLabels as strays:
            return asked(about_strays(strays.counts, list(choices.get("classes") or ())))
        except AmbiguousInput as question:
            return asked(question)

    def open(self, call: Call) -> dict[str, Any]:
        return self._begin(lambda: Project.open(self._folder.project(call.get("project", str))))

    def _begin(self, get_project: Callable[[], Project]) -> dict[str, Any]:
        """Only the first request counts, so a second click or tab makes no second project."""
        with self._lock:
            self._link = self._link or self._launch(get_project())
            return {"link": self._link}

    def _choices(self, call: Call) -> dict[str, Any]:
        form = Call(call.link, call.get("choices", dict, {}))
        if wrong := [name for name, it in form.values.items() if not isinstance(it, _FORM.get(name, ()))]:
            raise InputError(f"the form cannot set {wrong[0][:40]!r} so: reload the page")
        choices = self._fixed | form.values
        if not (declared := choices.pop("questions", None)):
            return question_from_fields(choices)
        if not all(isinstance(each, dict) and isinstance(each.get("name"), str) for each in declared):
            raise InputError("each question needs a name: reload the page")
        shared = {"label_map": label_map} if (label_map := choices.pop("label_map", None)) else {}
        questions = {each.pop("name"): question_from_fields(shared | each) for each in declared}
        if len(questions) < len(declared):
            raise InputError("two questions have the same name: give each its own")
        return choices | {"questions": questions}


def _for_fields(question: dict[str, Any]) -> dict[str, Any]:
    """A question's arguments as the page's fields hold them."""
    classes = question.get("classes") or ()
    pairs = classes.items() if isinstance(classes, dict) else ((name, "") for name in classes)
    return question | {
        "goal": goal_settings(question.get("goal")),
        "classes": [[str(name), it] for name, it in pairs],
    }


def _preview(dataset: Dataset, answered: list[Dataset]) -> dict[str, Any]:
    reworded = {
        it.note: _NOTES[it.reason].format(f"“{it.name}”") for it in dataset.columns if it.reason in _NOTES
    }
    is_all_labelled = len(dataset.labels) == len(dataset) and not dataset.labels_by
    return {
        "rows": len(dataset),
        "labelled": len({position for own in answered for position in own.labels}),
        "classes": [sorted(set(map(str, own.labels.values())))[:MOST_CLASSES] for own in answered],
        **column_preview([(each.name, each.role, each.reason) for each in dataset.columns], dataset.table),
        "notes": [reworded.get(note, note) for note in dataset.notes] + [_ALL_LABELLED] * is_all_labelled,
    }


def _described(path: Path) -> dict[str, Any]:
    about = path.stat()
    return {"name": path.name, "bytes": None if path.is_dir() else about.st_size, "changed": about.st_mtime}
