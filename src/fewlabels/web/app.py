"""The Starlette app: the page, its static files and its API, all behind the guard."""

import mimetypes
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from fewlabels.project import Project
from fewlabels.web.addresses import Site
from fewlabels.web.api import Api
from fewlabels.web.guard import Guard
from fewlabels.web.links import Link
from fewlabels.web.prefetcher import IDLE_SECONDS
from fewlabels.web.worker import Runner

STATIC = Path(__file__).with_name("static")
MAX_REQUEST_BYTES = 1_000_000


def make_app(
    project: Project,
    runner: Runner,
    site: Site,
    links: Sequence[Link],
    images: Path | None = None,
    idle_seconds: float = IDLE_SECONDS,
) -> Starlette:
    api = Api(project, runner, images, idle_seconds)
    page = (STATIC / "index.html").read_text(encoding="utf-8")
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers do not run

    async def index(request: Request) -> HTMLResponse:
        return HTMLResponse(page.replace("{token}", request.state.link.token))

    @asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        api.prefetcher.start()
        yield
        api.prefetcher.stop()

    return Starlette(
        routes=[
            Route("/", index),
            Mount("/{token}/api", routes=api.routes()),
            Mount("/{token}/static", StaticFiles(directory=STATIC)),
        ],
        middleware=[Middleware(Guard, site, links)],
        lifespan=lifespan,
        max_body_size=MAX_REQUEST_BYTES,
    )
