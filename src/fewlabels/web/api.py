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
from fewlabels.project import Project, Question, Status
from fewlabels.web import listings
from fewlabels.web.assessor import Assessor
from fewlabels.web.calls import Call, routes_for
from fewlabels.web.cards import CardMaker
from fewlabels.web.links import PageSettings, read_links
from fewlabels.web.owner import OwnerApi
from fewlabels.web.prefetcher import Prefetcher
from fewlabels.web.recent import Recent
from fewlabels.web.team import TeamApi
from fewlabels.web.themes_api import ThemesApi
from fewlabels.web.turns import Turns, correction_effect
from fewlabels.web.wire import LabelWriter, goal_settings, plain
from fewlabels.web.worker import Runner, run_on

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
        self._assessors: dict[str, Assessor] = {}
        self._counts = Recent(self._count)
        self._name = project.path.stem if project.path else "project"
        self.prefetcher = Prefetcher(project, runner, self._maker, self._keep_up, self._people, idle_seconds)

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
        posts = (self.guesses, self.passages, self.review, self.check, self.cancel_check, self.release)
        turns = Turns(self._project, self.prefetcher, self._maker)
        return (
            routes_for(reads=reads, posts=(turns.turn, *posts))
            + OwnerApi(self._project, self._runner).routes()
            + TeamApi(self._project, self._runner).routes()
            + ThemesApi(self._project, self._runner, self._maker).routes()
        )

    def state(self, call: Call) -> dict[str, Any]:
        """All that costs no fit. With `lately`, as in a page's polling, it may be a moment old."""
        counts = self._counts.get(fresh="lately" not in call.values)
        return counts | {
            "isSetAside": call.person.casefold() in map(str.casefold, counts["setAside"]),
            "setAside": counts["setAside"] if call.link.is_owner else [],
            # Names a browser's unsent answers, so that they go only to this project, under this name.
            "seat": _digest(self._page_id, call.person.casefold()),
            "now": time.time(),
            "person": call.person,
            "isOwner": call.link.is_owner,
        }

    def _count(self) -> dict[str, Any]:
        project = self._project
        questions = self._questions()
        for question in questions:
            if not all(each.declared for each in question.class_list):
                with suppress(OSError):  # the page also opens on a full disk
                    question.fix_classes()  # or they would move, or vanish with their last answer
        status = project.status()
        return {
            "project": self._name,
            "setAside": status.set_aside,
            "guidelines": project.guidelines,
            "holders": list(status.pending_by.items()),
            "labelled": status.labelled,
            "check": plain(status.check),
            "hasReferences": any(name == RIS_RECORD for name, _, _ in project.columns),
            "questions": [
                self._question_state(each, status.questions.get(each.name, status)) for each in questions
            ],
        }

    def _question_state(self, question: Question, status: Status) -> dict[str, Any]:
        assessor = self._assessor(question)
        if assessor.is_outdated(status):
            self.prefetcher.wake()
        conditions = question.only_if.items()
        return {
            "name": question.name,
            "task": question.task.name,
            "onlyIf": {name: LabelWriter(self._project.question(name))(names) for name, names in conditions},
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
                for each in question.class_list
            ],
            "people": list(status.people.items()),
            "conflicts": len(status.conflicts),
            "agreement": plain(status.agreement),
            "goalSpec": question.goal,
            "goalSettings": plain(goal_settings(question.goal)),
            "hasHints": bool(question.hint_sources),
        } | assessor.verdict(status)

    def preparation(self, _call: Call) -> dict[str, int]:
        return self._runner.run(_preparation)

    def assessment(self, call: Call) -> dict[str, Any]:
        return self._assessor(call.question(self._project)).current().progress

    def card(self, call: Call) -> dict[str, Any]:
        """With its comments, and by question the label that stands now, which a list may no longer show."""
        ids = [call.get("id", str)]
        if ids[0] in self._to_answer_blind(call):
            raise InputError("this row waits for your second opinion, so answer it under Label first")
        standing = {
            question.name: plain(each | {"label": LabelWriter(question)(each["label"])})
            for question in self._questions()
            for each in question.standing(ids).to_dict("records")
        }
        card = self._maker.cards(ids)[0]
        return {
            "card": vars(card),
            "standing": standing,
            "answers": {each.name: _answers_to(each, card.id, call) for each in self._questions()},
            "comments": self._comments(ids).get(card.id, []),
        }

    def guesses(self, call: Call) -> dict[str, Any]:
        """By id. A random sample and second opinions get none, so that nothing sways their answers."""
        question, ids = call.question(self._project), self._assisted(call, call.ids())
        guesses = run_on(self._runner, question, Question.guess, ids).to_dict("records") if ids else []
        write = LabelWriter(question)
        return {id_: plain(it | {"label": write(it["label"])}) for id_, it in zip(ids, guesses, strict=True)}

    def passages(self, call: Call) -> list[dict[str, Any]]:
        """Those to highlight, the likeliest first."""
        return [
            vars(each) | {"label": None} for each in self._runner.run(Project.highlights, call.get("id", str))
        ]

    def hints(self, call: Call) -> list[tuple[str, Any]]:
        """Each source that has a hint for the row, with that hint."""
        question = call.question(self._project)
        hints, write = question.hints(self._assisted(call, [call.get("id", str)])), LabelWriter(question)
        return [(str(source), write(hint)) for source in hints for hint in hints[source].dropna().tolist()]

    def image(self, call: Call) -> Response:
        reply = self._maker.image(call.get("id", str), call.get("column", str), small="small" in call.values)
        if not reply:
            raise HTTPException(404, "That cell names no picture.")
        reply.headers["Cache-Control"] = "private, max-age=600"  # the page fetches the next rows' early
        return reply

    def review(self, call: Call) -> dict[str, Any]:
        page = self._page(call, {*call.ids("shown"), *self._to_answer_blind(call)})
        ids = [entry["id"] for entry in page.entries]
        cards, comments = self._maker.cards(ids, preview=True), self._comments(ids)
        entries = [
            entry | {"card": vars(card), "comments": comments.get(card.id, [])}
            for entry, card in zip(page.entries, cards, strict=True)
        ]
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
        question, idle_seconds = call.question(self._project), self.prefetcher.idle_seconds
        run_on(self._runner, question, Question.check, CHECK_ROWS, call.person, idle_seconds=idle_seconds)

    def cancel_check(self, call: Call) -> None:
        call.require_owner()
        self._project.cancel_check()

    def release(self, call: Call) -> dict[str, int]:
        """Return someone's unanswered rows to the pool. A colleague may release only their own."""
        if (person := call.get("person", str)).casefold() != call.person.casefold():
            call.require_owner()
        self.prefetcher.rest(person)
        return {"rows": len(self._project.release(person))}

    def _questions(self) -> list[Question]:
        return [self._project.question(name) for name in self._project.questions]

    def _assessor(self, question: Question) -> Assessor:
        return self._assessors.setdefault(question.name, Assessor(question, self._runner))

    def _keep_up(self) -> None:
        for question in self._questions():
            self._assessor(question).keep_up()

    def _comments(self, ids: list[str]) -> dict[str, list[tuple[str, str]]]:
        """By id, each person and text."""
        comments: dict[str, list[tuple[str, str]]] = {}
        for each in self._project.comments(ids).to_dict("records"):
            comments.setdefault(str(each["row_id"]), []).append((each["person"], each["text"]))
        return comments

    def _people(self) -> list[str]:
        assert self._project.path
        return [link.person for link in read_links(self._project.path)]

    def _assisted(self, call: Call, ids: list[str]) -> list[str]:
        blind = set(map(str, [*self._project.measuring(ids), *self._project.second_opinions(call.person)]))
        return [id_ for id_ in ids if id_ not in blind]

    def _to_answer_blind(self, call: Call) -> set[str]:
        """Review hides these rows from a colleague. The owner sees everything."""
        return set() if call.link.is_owner else set(map(str, self._project.second_opinions(call.person)))

    def _page(self, call: Call, shown: set[str]) -> listings.Page:
        question, runner = call.question(self._project), self._runner
        match call.get("list", str):
            case "history":
                wanted = call.values.get("class", "")
                return run_on(runner, question, listings.history, shown, call.get("by", str, ""), wanted)
            case "search":
                return runner.run(listings.search, question.name, shown, call.get("query", str))
            case "comments":
                return runner.run(listings.commented, question.name, shown)
            case "conflicts":
                return listings.conflicts(question, shown)
            case "doubted":
                return listings.page_of(self._assessor(question).current().doubted, shown)
            case "overruled":
                return runner.run(listings.overruled, question.name, shown)
            case other:
                raise InputError(f"there is no list {other[:40]!r}: reload the page")


def _answers_to(question: Question, id_: str, call: Call) -> dict[str, Any]:
    """Everyone's answers to a row, and what a correction by this person would be."""
    told, write = question.answers_to(id_), LabelWriter(question)
    answers = told[~told["ruling"]]
    return {
        "told": [
            [by or "(imported)", write(label)]
            for by, label in zip(answers["by"], answers["label"], strict=True)
        ],
        "effect": correction_effect(told, call.link),
    }


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _preparation(project: Project) -> dict[str, int]:
    return {"embedded": project.prepared(), "rows": len(project), "needed": project.rows_to_start}
