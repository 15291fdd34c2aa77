"""From an HTTP request to a plain function's arguments, and from its result or error to a reply."""

import json
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from fewlabels.errors import InputError, naming_controls
from fewlabels.project import Project, Question
from fewlabels.web.links import Link

T = TypeVar("T")

# What the page calls the library's arguments, so that no message names an option of a command.
CONTROLS = {
    "sheet": "Sheet",
    "header_row": "Header row",
    "data_row": "First row of data",
    "separator": "Column separator",
    "encoding": "Character encoding",
    "decimal": "Decimal mark",
    "date_order": "Date order",
    "all_rows": "Empty rows and totals",
    "label_separator": "Label separator",
    "label_map": "Labels that do not fit",
    "picture_folder": "Folder of the pictures",
    "features": "Column or file of embeddings",
    "encoder": "Text encoder",
    "classes": "Classes",
    "multi_label": "Several classes, or none",
    "regression": "A number",
    "id_column": "Row id",
    "weight_column": "Survey weights",
    "label_column": "Labels so far",
    "person_column": "Who answered this line",
    "hint_column": "Hints",
    "hint_confidence": "The hints' confidence",
    "ignore": "Left out",
    "again": "Rows that are there already",
    "add": "Drop answers here",
    "take all": "Store the answers as they are",
    "url": "Address",
    "key": "Key",
    "instructions": "Instructions",
    "proxy": "Proxy",
    "timeout": "Seconds to wait for a reply",
    "project.set_picture_folder(FOLDER)": "Setup > Columns > More options",
    **dict.fromkeys(("use", "roles"), "Role"),
}


@dataclass(frozen=True)
class Call:
    link: Link
    values: dict[str, Any]

    @property
    def person(self) -> str:
        return self.link.person

    def get(self, name: str, kind: type[T], default: T | None = None) -> T:
        value = self.values.get(name, default)
        if not isinstance(value, kind):
            raise InputError(f"the request needs {name}, of type {kind.__name__}: reload the page")
        return value

    def ids(self, name: str = "ids") -> list[str]:
        ids = self.get(name, list, [])
        if not all(isinstance(id_, str) for id_ in ids):
            raise InputError(f"the request needs {name} as text: reload the page")
        return ids

    def question(self, project: Project) -> Question:
        """The one that the request names, or else the first."""
        return project.question(self.get("question", str, "") or project.questions[0])

    def require_owner(self) -> None:
        if not self.link.is_owner:
            raise HTTPException(403, "Only the owner's link can do that.")


Handler: TypeAlias = Callable[[Call], Any]


def routes_for(
    *, reads: Iterable[Handler] = (), posts: Iterable[Handler] = (), owner_only: bool = False
) -> list[Route]:
    """Each handler answers under its own name."""
    return [
        Route(f"/{handler.__name__}", _endpoint(handler, owner_only), methods=[method])
        for method, handlers in (("GET", reads), ("POST", posts))
        for handler in handlers
    ]


@contextmanager
def errors_as_replies() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise HTTPException(400, str(error)) from error
    except OSError as error:  # such as a full disk: the page keeps the answer and tries again
        raise HTTPException(503, error.strerror or str(error)) from error


def _endpoint(handler: Handler, owner_only: bool) -> Callable[[Request], Awaitable[Response]]:
    """The handler runs in a thread. It returns a response, or data to send as JSON."""

    def reply(call: Call) -> Response:
        if owner_only:
            call.require_owner()
        with errors_as_replies(), naming_controls(CONTROLS):
            result = handler(call)
        return result if isinstance(result, Response) else JSONResponse(result)

    async def respond(request: Request) -> Response:
        values = _parsed(await request.body()) if request.method == "POST" else dict(request.query_params)
        return await run_in_threadpool(reply, Call(request.state.link, values))

    return respond


def _parsed(body: bytes) -> dict[str, Any]:
    try:
        values = json.loads(body)
        json.dumps(values, ensure_ascii=False).encode()  # half of a surrogate pair could not be stored
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise HTTPException(400, "the request is not a JSON object: reload the page")
    return values
