"""Getting a project's page ready to serve: its team, its links and its ports."""

import socket
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from fewlabels.errors import InputError
from fewlabels.project import Project
from fewlabels.store.workspace import person_named
from fewlabels.web import addresses
from fewlabels.web.addresses import Site, port_of
from fewlabels.web.links import Link, PageSettings, set_team
from fewlabels.web.prefetcher import IDLE_SECONDS


@dataclass(frozen=True)
class PageOptions:
    """The options of `fewlabels label`. Where one is None, the project's earlier choice stands."""

    host: str | None = None
    port: int | None = None
    url: str | None = None
    owner: str | None = None
    people: list[str] | None = None
    images: Path | None = None
    new_links: bool = False
    idle_seconds: float = IDLE_SECONDS

    @property
    def listen_host(self) -> str:
        return self.host or addresses.LOOPBACK


@dataclass(frozen=True)
class Launch:
    project: Project
    settings: PageSettings
    site: Site
    links: list[Link]
    """The owner's first."""
    listeners: list[socket.socket]
    """Empty where another process serves this page already."""
    notes: list[str]
    idle_seconds: float


def prepare(
    project: Project, options: PageOptions, held: ExitStack, listening: socket.socket | None = None
) -> Launch:
    """Bind the page's ports and issue its links.

    Args:
        project: A project in a folder.
        options: What the command line says.
        held: Takes the sockets and the lock, to be let go when the page stops.
        listening: The start screen's socket, which serves again if it has the right port.
    """
    folder = project.path
    assert folder
    before = PageSettings.read(folder)
    settings = _with_team(before, options)
    if options.images:
        settings = replace(settings, images=str(options.images.resolve()))
    is_first = _take_lock(folder, held)
    if not is_first and before.address and options.port in (None, *before.ports):
        site, listeners, notes = Site(before.address, frozenset()), [], []
        _require_same_reach(site, options)
    else:
        listeners = _listen(options, before.ports, held, listening)
        ports = [port_of(listener) for listener in listeners]
        site = addresses.site_of(options.listen_host, ports[0], options.url)
        kept = before.ports if options.port is None else []
        notes = _port_notes(kept, ports[0])
        if is_first:
            settings = replace(settings, ports=list(dict.fromkeys([*kept, *ports])), address=site.url)
    links, withdrawn = set_team(project, settings, anew=options.new_links)
    if withdrawn:
        notes.append(
            f"the links of {', '.join(withdrawn)} no longer work, since --by names the whole team. To add "
            "someone and keep the others, name them all, or use Setup on the page"
        )
    if settings.images and not Path(settings.images).is_dir():
        notes.append(f"the pictures are no longer in {settings.images}: name their folder with --images")
    return Launch(project, settings, site, links, listeners, notes, options.idle_seconds)


def _with_team(before: PageSettings, options: PageOptions) -> PageSettings:
    people = before.team if options.people is None else options.people
    # Someone who works alone names themselves with --by. A colleague never becomes the owner that way.
    is_alone = len(people) == 1 and not (options.host or options.url or before.team)
    owner = person_named(options.owner or (people[0] if is_alone else before.owner))
    team = {name.casefold(): name for name in people if name.casefold() != owner.casefold()}
    return replace(before, owner=owner, team=list(team.values()))


def _require_same_reach(running: Site, options: PageOptions) -> None:
    """Links that were asked for the network must not turn out to work on this machine only."""
    wanted = options.url or options.listen_host
    if running.is_local and wanted not in addresses.LOCAL:
        raise InputError(
            "this project's page is running already, for this machine only: open it to the network "
            "under Setup, or stop it there with Ctrl+C and give this command again"
        )


def _take_lock(folder: Path, held: ExitStack) -> bool:
    """Whether no other process serves this project's page."""
    with suppress(Timeout):
        held.enter_context(FileLock(folder / "locks" / "page", timeout=0, thread_local=False))
        return True
    return False


def _listen(
    options: PageOptions, earlier: list[int], held: ExitStack, listening: socket.socket | None
) -> list[socket.socket]:
    """On every earlier port that is free, since a browser can send its answers only where it got the page."""
    host = options.listen_host
    if options.port is not None:
        return [held.enter_context(listening.dup() if listening else addresses.listen(host, options.port))]
    found = [
        listening.dup() if listening and port == port_of(listening) else addresses.listen_if_free(host, port)
        for port in earlier or [port_of(listening) if listening else addresses.USUAL_PORT]
    ]
    return [held.enter_context(each) for each in [*filter(None, found)] or [addresses.listen(host, 0)]]


def _port_notes(earlier: list[int], port: int) -> list[str]:
    if not earlier or earlier[0] == port:
        return []
    return [
        f"another program has this project's port, {earlier[0]}. Earlier links work again, and send any "
        "answers that they hold, once you start the page while that port is free"
    ]
