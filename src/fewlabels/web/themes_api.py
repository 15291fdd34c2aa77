"""The requests of the owner's Themes screen.

A theme may have a million rows, so it stays in the model's process, and the browser names it by a key.
"""

import secrets
import threading
from typing import Any

from starlette.routing import Route

from fewlabels.errors import InputError
from fewlabels.project import Project, Question
from fewlabels.project.themes import Theme
from fewlabels.web.calls import Call, routes_for
from fewlabels.web.cards import CardMaker
from fewlabels.web.wire import class_named
from fewlabels.web.worker import Runner, run_on

MOST_IDS_KEPT = 3_000_000


class ThemesApi:
    def __init__(self, project: Project, runner: Runner, maker: CardMaker) -> None:
        self._project = project
        self._runner = runner
        self._maker = maker

    def routes(self) -> list[Route]:
        posts = (self.themes, self.accept_themes, self.plan_theme_names, self.name_themes)
        return routes_for(posts=posts, owner_only=True)

    def themes(self, call: Call) -> dict[str, Any]:
        """Of all rows, or of those of a `theme`, of a `class` or that are `new`."""
        question = call.question(self._project)
        label = class_named(question, call.values["class"]) if "class" in call.values else None
        scope = call.get("theme", str, ""), label, call.get("new", bool, False)
        rows, embedded = len(self._project), self._project.prepared()
        themes = run_on(self._runner, question, _find, call.get("n", int, 0) or None, *scope)
        # Themes may be of fewer rows than are embedded by now. Only the whole's size is known.
        is_whole = scope == ("", None, False)
        is_partial = (sum(each["size"] for each in themes) if is_whole else embedded) < rows
        return {"themes": self._with_cards(themes), "isPartial": is_partial}

    def accept_themes(self, call: Call) -> None:
        """The `examples` are rows that the person has read, and says are of this class."""
        question, name = call.question(self._project), call.get("name", str).strip()
        description = call.get("description", str, "").strip()
        run_on(self._runner, question, _accept, call.ids("themes"), name, description)
        if examples := call.ids("examples"):
            question.tell(dict.fromkeys(examples, name), call.person, origin="page")

    def plan_theme_names(self, call: Call) -> str:
        """What would be sent, and where. Nothing is sent yet."""
        return run_on(self._runner, call.question(self._project), _plan, call.ids("themes"), _server(call))

    def name_themes(self, call: Call) -> list[dict[str, Any]]:
        question = call.question(self._project)
        return self._with_cards(run_on(self._runner, question, _name, call.ids("themes"), _server(call)))

    def _with_cards(self, themes: list[dict[str, Any]]) -> list[dict[str, Any]]:
        cards = iter(self._maker.cards([id_ for each in themes for id_ in each["examples"]], preview=True))
        return [each | {"examples": [vars(next(cards)) for _ in each["examples"]]} for each in themes]


def _server(call: Call) -> dict[str, Any]:
    texts = {name: call.get(name, str, "").strip() for name in ("url", "model", "key")}
    return texts | {"key": texts["key"] or None}


class _Shown:
    """The themes that were last shown or used."""

    def __init__(self) -> None:
        self._themes: dict[str, Theme] = {}
        self._lock = threading.Lock()

    def add(self, themes: list[Theme]) -> list[dict[str, Any]]:
        """Returns what the browser is told of each."""
        new = {secrets.token_hex(8): each for each in themes}
        with self._lock:
            kept = sum(each.size for each in self._themes.values())
            while kept > MOST_IDS_KEPT:
                kept -= self._themes.pop(next(iter(self._themes))).size
            self._themes |= new
        return [
            {name: getattr(theme, name) for name in ("name", "description", "words", "size", "examples")}
            | {"key": key, "label": None if theme.label is None else str(theme.label)}
            for key, theme in new.items()
        ]

    def __getitem__(self, key: str) -> Theme:
        with self._lock:
            if key not in self._themes:
                raise InputError("those themes are out of date: reload the page")
            self._themes[key] = self._themes.pop(key)
            return self._themes[key]


_shown = _Shown()


def _find(question: Question, n: int | None, key: str, label: Any, new: bool) -> list[dict[str, Any]]:
    return _shown.add(question.themes(n, _shown[key] if key else label, new=new))


def _accept(question: Question, keys: list[str], name: str, description: str) -> None:
    question.accept_themes([_shown[key] for key in keys], name, description)


def _plan(question: Question, keys: list[str], server: dict[str, Any]) -> str:
    plans: list[object] = []

    def decline(plan: object) -> bool:
        plans.append(plan)
        return False

    question.name_themes([_shown[key] for key in keys], **server, confirm=decline)
    return str(plans[0])


def _name(question: Question, keys: list[str], server: dict[str, Any]) -> list[dict[str, Any]]:
    return _shown.add(question.name_themes([_shown[key] for key in keys], **server, confirm=lambda _: True))
