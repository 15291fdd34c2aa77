"""The Starlette apps of a project's page and of the start screen, each wholly behind the guard."""

import mimetypes
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Lifespan

from fewlabels.project import Project
from fewlabels.web.addresses import Site
from fewlabels.web.api import Api
from fewlabels.web.guard import Guard
from fewlabels.web.links import Link, read_links
from fewlabels.web.prefetcher import IDLE_SECONDS
from fewlabels.web.settings import PageSettings
from fewlabels.web.worker import Runner

STATIC = Path(__file__).with_name("static")
MAX_REQUEST_BYTES = 1_000_000


def make_app(
    project: Project, runner: Runner, site: Site, settings: PageSettings, idle_seconds: float = IDLE_SECONDS
) -> Starlette:
    assert project.path
    api = Api(project, runner, settings, idle_seconds)

    @asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        api.prefetcher.start()
        yield
        api.prefetcher.stop()

    return _app("index.html", api.routes(), site, partial(read_links, project.path), lifespan)


def make_start_app(routes: list[Route], site: Site, link: Link) -> Starlette:
    return _app("start.html", routes, site, lambda: [link])


def _app(
    page_name: str,
    routes: list[Route],
    site: Site,
    links: Callable[[], Sequence[Link]],
    lifespan: Lifespan[Starlette] | None = None,
) -> Starlette:
    page = (STATIC / page_name).read_text(encoding="utf-8")
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers do not run

    async def index(request: Request) -> HTMLResponse:
        return HTMLResponse(page.replace("{token}", request.state.link.token))

    return Starlette(
        routes=[
            Route("/", index),
            Mount("/{token}/api", routes=routes),
            Mount("/{token}/static", StaticFiles(directory=STATIC)),
        ],
        middleware=[Middleware(Guard, site, links)],
        lifespan=lifespan,
        max_body_size=MAX_REQUEST_BYTES,
    )
