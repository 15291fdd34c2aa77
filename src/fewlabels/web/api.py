"""What the page can ask of the server. Quick things use the project here, and slow ones go to the runner."""

import hashlib
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse
from starlette.routing import Route

from fewlabels.errors import InputError
from fewlabels.project import Project
from fewlabels.web import listings
from fewlabels.web.assessor import Assessor
from fewlabels.web.calls import Call, endpoint
from fewlabels.web.cards import IMAGE_TYPES, CardMaker
from fewlabels.web.prefetcher import Prefetcher
from fewlabels.web.wire import class_key, keys_of, label_of
from fewlabels.web.worker import Runner

CHECK_ROWS = 100
EXPORT_FORMATS = ("xlsx", "csv")


class Api:
    def __init__(self, project: Project, runner: Runner, images: Path | None, idle_seconds: float) -> None:
        self._project = project
        self._runner = runner
        self._maker = CardMaker(project, images)
        self._assessor = Assessor(project, runner)
        self._name = project.path.stem if project.path else "project"
        self.prefetcher = Prefetcher(project, runner, self._maker, self._assessor.keep_up, idle_seconds)

    def routes(self) -> list[Route]:
        reads = (
            self.state,
            self.preparation,
            self.assessment,
            self.card,
            self.guess,
            self.image,
            self.export,
        )
        posts = (self.turn, self.review, self.add_class, self.rename_class, self.check)
        return [
            Route(f"/{handler.__name__}", endpoint(handler), methods=[method])
            for method, handlers in (("GET", reads), ("POST", posts))
            for handler in handlers
        ]

    def turn(self, call: Call) -> dict[str, Any]:
        """Store one `action`, if there is one, and reply with the person's rows. Safe to send twice.

        Cards come only for the rows that the page does not `have`.
        """
        action = call.get("action", str, "")
        stored = bool(action) and self._act(action, call)
        hand = self.prefetcher.hand(call.person, active=bool(action) or call.get("active", bool, False))
        have = set(map(str, call.get("have", list, [])))
        return {
            "stored": stored,
            "queue": [card.id for card in hand.cards],
            "cards": [vars(card) for card in hand.cards if card.id not in have],
            "exhausted": hand.exhausted,
            "problem": hand.problem,
        }

    def state(self, call: Call) -> dict[str, Any]:
        """All that costs no fit."""
        status, descriptions = self._project.status(), self._project.descriptions
        return {
            "project": self._name,
            # Names a browser's unsent answers, so that they go only to this project, under this name.
            "seat": hashlib.sha256(repr((self._project.path, call.person)).encode()).hexdigest()[:16],
            "person": call.person,
            "isOwner": call.link.is_owner,
            "multiLabel": self._project.multi_label,
            "rows": status.rows,
            "labelled": status.labelled,
            "imported": status.imported,
            "skipped": status.skipped,
            "classes": [
                {
                    "key": class_key(name),
                    "name": str(name),
                    "description": descriptions.get(name, ""),
                    "count": n,
                }
                for name, n in status.classes.items()
            ],
            "people": list(status.people.items()),
            "conflicts": len(status.conflicts),
            "agreement": status.agreement and asdict(status.agreement),
            "advice": self._assessor.latest and self._assessor.latest["advice"],
        }

    def preparation(self, _call: Call) -> dict[str, int]:
        return {"embedded": self._runner.run(Project.prepared), "rows": len(self._project)}

    def assessment(self, _call: Call) -> dict[str, Any]:
        return self._assessor.current()

    def card(self, call: Call) -> dict[str, Any]:
        return vars(self._maker.cards([call.get("id", str)])[0])

    def guess(self, call: Call) -> dict[str, Any]:
        guess = self._runner.run(Project.guess, [call.get("id", str)])
        return {"label": keys_of(guess["label"].tolist()[0]), "confidence": guess["confidence"].tolist()[0]}

    def image(self, call: Call) -> FileResponse:
        path = self._maker.image(call.get("id", str), call.get("column", str))
        if not path:
            raise HTTPException(404, "That cell names no picture in the --images folder.")
        headers = {"Cache-Control": "private, max-age=600"}  # the page fetches the next rows' pictures early
        return FileResponse(path, headers=headers, media_type=IMAGE_TYPES[path.suffix.lower()])

    def review(self, call: Call) -> dict[str, Any]:
        entries, total = self._page(call, max(0, call.get("start", int, 0)))
        cards = self._maker.cards([entry["id"] for entry in entries], preview=True)
        entries = [entry | {"card": vars(card)} for entry, card in zip(entries, cards, strict=True)]
        return {"entries": entries, "total": total}

    def export(self, call: Call) -> FileResponse:
        call.require_owner()
        if (suffix := call.get("format", str)) not in EXPORT_FORMATS:
            raise InputError(f"the page exports {' or '.join(EXPORT_FORMATS)}: use `fewlabels export`")
        path = Path(tempfile.mkdtemp(prefix="fewlabels-")) / f"{self._name}-labelled.{suffix}"
        try:
            self._runner.run(Project.export, path)
        except BaseException:
            shutil.rmtree(path.parent)
            raise
        return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, path.parent))

    def add_class(self, call: Call) -> dict[str, Any]:
        """Or describe one that is there already."""
        call.require_owner()
        typed = call.get("name", str).strip()
        name = next((name for name in self._project.classes if str(name) == typed), typed)
        self._project.add_class(name, call.get("description", str, "").strip())
        return {"key": class_key(name)}

    def rename_class(self, call: Call) -> dict[str, Any]:
        call.require_owner()
        name = call.get("name", str).strip()
        self._project.rename_class(label_of([call.get("key", str)], multi_label=False), name)
        return {"key": class_key(name)}

    def check(self, call: Call) -> dict[str, int]:
        """Add random rows to the person's hand, to measure the model."""
        batch = self._runner.run(
            Project.check, CHECK_ROWS, call.person, idle_seconds=self.prefetcher.idle_seconds
        )
        return {"rows": len(batch)}

    def _act(self, action: str, call: Call) -> bool:
        """Whether it changed anything. Either way it is on disk."""
        project, id_ = self._project, call.get("id", str)
        match action:
            case "answer":
                label = label_of(call.get("label", list), project.multi_label)
                changed = project.tell({id_: label}, call.person, origin="page", new_classes=False)
            case "skip":
                changed = project.skip([id_], call.person, origin="page")
            case "unskip":
                return bool(project.unskip([id_], call.person))
            case "undo":
                return bool(project.undo(call.person, row=id_))
            case _:
                raise InputError(f"there is no action {action[:40]!r}: reload the page")
        self.prefetcher.note_answer(call.person)
        return bool(changed)

    def _page(self, call: Call, start: int) -> listings.Page:
        match call.get("list", str):
            case "history":
                return self._runner.run(
                    listings.history, start, call.get("by", str, ""), call.get("class", str, "")
                )
            case "search":
                return self._runner.run(listings.search, start, call.get("query", str))
            case "conflicts":
                return listings.conflicts(self._project, start)
            case "doubted":
                return listings.page_of(self._assessor.current()["doubted"], start)
            case other:
                raise InputError(f"there is no list {other[:40]!r}: reload the page")
