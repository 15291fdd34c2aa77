"""The Starlette apps of a project's page and of the start screen, each wholly behind the guard."""

import asyncio
import mimetypes
import socket
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Lifespan

from fewlabels.project import Project
from fewlabels.web import addresses
from fewlabels.web.addresses import Site
from fewlabels.web.api import Api
from fewlabels.web.guard import Guard
from fewlabels.web.links import Link, PageSettings, read_links
from fewlabels.web.prefetcher import IDLE_SECONDS
from fewlabels.web.setup_api import SetupApi
from fewlabels.web.shares_api import SharesApi
from fewlabels.web.worker import Runner

STATIC = Path(__file__).with_name("static")
MAX_REQUEST_BYTES = 1_000_000


def make_app(
    project: Project, runner: Runner, site: Site, settings: PageSettings, idle_seconds: float = IDLE_SECONDS
) -> Starlette:
    assert project.path
    api, network = Api(project, runner, settings, idle_seconds), _Network(site)
    setup = SetupApi(project, runner, network)

    @asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        api.prefetcher.start()
        yield
        api.prefetcher.stop()
        setup.close()

    routes = api.routes() + setup.routes() + SharesApi(project, runner).routes()
    links = partial(read_links, project.path)
    network.app = _app("index.html", routes, lambda: network.site, links, lifespan)
    return network.app


def make_start_app(routes: list[Route], site: Site, link: Link) -> Starlette:
    return _app("start.html", routes, lambda: site, lambda: [link])


def server_for(app: Starlette, lifespan: Literal["auto", "off"] = "auto") -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        access_log=False,  # it would print the tokens
        lifespan=lifespan,
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=2,
        timeout_keep_alive=60,
        ws="none",
    )
    return uvicorn.Server(config)


class _Network:
    """Opens a page that runs for this machine to the local network, with a second server for the same app."""

    app: Starlette

    def __init__(self, site: Site) -> None:
        self.site = self._usual_site = site
        self._server: uvicorn.Server | None = None
        self._lock = threading.Lock()

    @property
    def can_close(self) -> bool:
        return self._server is not None

    def open(self) -> None:
        with self._lock:
            if not self.site.is_local:
                return
            port = urlsplit(self.site.url).port or 80
            listeners = addresses.listen_on_network(port)
            shared = addresses.site_of(addresses.EVERYWHERE, port)
            self.site = Site(shared.url, shared.hosts | self.site.hosts)
            self._server = server_for(self.app, lifespan="off")
            threading.Thread(target=run_server, args=(self._server, listeners), daemon=True).start()

    def close(self) -> None:
        with self._lock:
            if self._server:
                self._server.should_exit = True
            self.site, self._server = self._usual_site, None


def run_server(server: uvicorn.Server, listeners: list[socket.socket]) -> None:
    # Windows' usual loop binds a socket to itself for good, and the page takes over the start screen's.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(server.serve(listeners))


def _app(
    page_name: str,
    routes: list[Route],
    site: Callable[[], Site],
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
