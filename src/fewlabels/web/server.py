"""Running the start screen until a project is chosen, and a project's page until it is told to stop."""

import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import uvicorn

from fewlabels.project import Project
from fewlabels.web import addresses
from fewlabels.web.app import make_app, make_start_app, run_server, server_for
from fewlabels.web.launch import Launch, PageOptions, prepare
from fewlabels.web.links import Link, new_token
from fewlabels.web.worker import Worker


def serve(launch: Launch) -> None:
    project = launch.project
    assert project.path
    with project, closing(Worker(project.path)) as worker:
        app = make_app(project, worker, launch.site, launch.settings, launch.idle_seconds)
        _run(server_for(app), launch.listeners)


def serve_start_screen(
    options: PageOptions, choices: dict[str, Any], held: ExitStack, announce: Callable[[str], None]
) -> Launch | None:
    """The launch of the project that the user makes or opens, or None after Ctrl+C.

    Args:
        options: What the command line says of the page.
        choices: Arguments of `Project.create` with which the form starts.
        held: As for `launch.prepare`.
        announce: Gets the start screen's link, which is the only one and lasts for this run.
    """
    from fewlabels.web.start import StartApi  # it loads every reader, which a project's page never needs

    host, link, launches = options.listen_host, Link("", new_token(), True), []

    def launch(project: Project) -> str:
        with ExitStack() as attempt:
            launches.append(ready := prepare(project, options, attempt, listener))
            held.push(attempt.pop_all())
        server.should_exit = True
        return ready.site.link(ready.links[0].token)

    usual = addresses.listen_if_free(host, addresses.USUAL_PORT) if options.port is None else None
    with (
        usual or addresses.listen(host, options.port or 0) as listener,
        closing(StartApi(Path.cwd(), choices, launch)) as api,
    ):
        site = addresses.site_of(host, addresses.port_of(listener), options.url)
        server = server_for(make_start_app(api.routes(), site, link))
        announce(site.link(link.token))
        _run(server, [listener])
    return launches[0] if launches else None


def _run(server: uvicorn.Server, listeners: list[socket.socket]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # leave as tidily as after Ctrl+C
    with suppress(KeyboardInterrupt):
        run_server(server, listeners)
