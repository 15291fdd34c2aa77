"""`fewlabels label`."""

from __future__ import annotations

import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from fewlabels.cli import options
from fewlabels.cli.init import default_path, make_project, project_options, read_questions
from fewlabels.cli.messages import echo_notes, suggest
from fewlabels.errors import InputError
from fewlabels.wording import shown

if TYPE_CHECKING:
    from fewlabels.project import Project
    from fewlabels.web.launch import Launch, PageOptions


@click.command("label")
@click.argument("data", type=options.PATH, required=False)
@options.project_option
@click.option("--start", is_flag=True, help="Show the start screen, even if this folder has one project.")
@options.people_option('The team, which is remembered. Each gets a link. --by "" withdraws them all.')
@click.option("--share", is_flag=True, help="Open the page to the local network.")
@click.option(
    "--owner", metavar="NAME", help="Who may export and change classes. By default, the login name."
)
@click.option(
    "--images",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Also show the pictures in this folder that any cell names.",
)
@click.option(
    "--lapse",
    metavar="MINUTES",
    type=click.FloatRange(0, 10**6, min_open=True),
    default=30,
    help="Rows return to the pool after so long with no answer from their holder. By default, 30.",
)
@click.option("--port", type=click.IntRange(0, 65535), help="By default the project's last, or else 8642.")
@click.option("--host", metavar="ADDRESS", help="Listen on this address only.")
@click.option("--url", help="The address of a proxy in front, such as https://labels.example.org.")
@click.option("--new-links", is_flag=True, help="Make every earlier link invalid, also on a running page.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@project_options
def command(
    data: Path | None,
    path: Path | None,
    start: bool,
    people: list[str],
    share: bool,
    owner: str | None,
    images: Path | None,
    lapse: float,
    port: int | None,
    host: str | None,
    url: str | None,
    new_links: bool,
    no_browser: bool,
    **choices: Any,
) -> None:
    """Label in the browser, until Ctrl+C. With DATA, make the project first if it is not there yet.

    With no DATA, a start screen asks for a file or a project, unless this folder has exactly one project.

    For a team: fewlabels label --share --by ana,bo
    """
    from fewlabels.web import addresses, server
    from fewlabels.web.launch import PageOptions, prepare

    host = host or (addresses.EVERYWHERE if share else None)
    team = people if _is_given("people") else None
    page = PageOptions(host, port, url, owner, team, images, new_links, 60 * lapse)
    needs_start_screen = not data and not path and (start or len(options.projects_here()) != 1)

    def browse(link: str) -> None:
        if not no_browser:
            # A browser in the terminal would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    def announce_start_screen(link: str) -> None:
        click.echo(f"Choose a file or a project at {link}\nPress Ctrl+C to stop.")
        browse(link)

    with ExitStack() as held:
        if needs_start_screen:
            launch = server.serve_start_screen(page, _form_values(choices), held, announce_start_screen)
        else:
            launch = prepare(_project(data, path, choices), page, held)
        if not launch:
            return
        _announce(launch, page)
        if not needs_start_screen:
            browse(launch.site.link(launch.links[0].token))
        if launch.listeners:
            server.serve(launch)
            suggest(launch.project, "export")


def _is_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def _form_values(choices: dict[str, Any]) -> dict[str, Any]:
    """The options of `init` that were given, as arguments of `Project.create`."""
    from fewlabels.project.exchange.class_files import read_classes

    given = {name: value for name, value in choices.items() if _is_given(name)}
    described = read_classes(given.pop("classes_file")) if "classes_file" in given else {}
    if "questions" in given:
        given["questions"] = read_questions(given["questions"])
    return given | {"classes": dict.fromkeys(choices["classes"], "") | described}


def _project(data: Path | None, path: Path | None, choices: dict[str, Any]) -> Project:
    """The same command again goes on with the project that it made."""
    if data:
        path = path or default_path(data)
        if not path.is_dir() or not any(path.iterdir()):
            return make_project(data, path, **choices)
    project = options.open_project(path)
    if data and not project.made_from(data):
        raise InputError(
            f"{path} was not made from {data} as it is now: go on with `fewlabels label -p {path}`, add rows "
            "with `fewlabels append`, or start another project with --project"
        )
    _bring_up_to_date(project, choices)
    return project


def _bring_up_to_date(project: Project, choices: dict[str, Any]) -> None:
    context = click.get_current_context()
    given = set(filter(_is_given, choices))
    setters: dict[str, Callable[[Any], None]] = {
        "overlap": project.set_overlap,
        "goal": project.set_goal,
        "picture_folder": project.set_picture_folder,
    }
    for name in given & setters.keys():
        setters[name](choices[name])
    if "classes" in given and set(choices["classes"]) == set(map(str, project.classes)):
        given.discard("classes")
    if fixed := [each.opts[0] for each in context.command.params if each.name in given - setters.keys()]:
        echo_notes(
            [
                f"The project exists already, and keeps the {', '.join(fixed)} that it has. "
                "Classes can be edited on the page."
            ]
        )


def _announce(launch: Launch, page: PageOptions) -> None:
    urls = [launch.site.link(link.token) for link in launch.links]
    if len(urls) == 1:
        click.echo(f"Label at {urls[0]}")
    else:
        click.echo("Send each person their own link:")
        for link, address in zip(launch.links, urls, strict=True):
            click.echo(f"  {shown(link.person)}{' (owner)' if link.is_owner else ''}: {address}")
    echo_notes(launch.notes)
    if launch.listeners:
        echo_notes(_sharing_notes(len(urls), page))
        click.echo("Answers are saved as they come. Press Ctrl+C to stop.")
    else:
        click.echo(
            "The page is running already, and now takes only these links. "
            "To change any other option, stop it there with Ctrl+C first."
        )


def _sharing_notes(n_links: int, page: PageOptions) -> Iterator[str]:
    from fewlabels.web.addresses import LOCAL

    on_network = page.listen_host not in LOCAL
    is_shared = on_network or page.url
    if n_links == 1 and is_shared:
        yield "This link is the owner's. To make one for each colleague, give --by ana,bo."
    if on_network and not page.url:
        yield "The links use plain HTTP. On a network that you do not trust, put an HTTPS proxy in front."
    if n_links > 1 and not is_shared:
        yield "These links work on this machine only. To open them to the network, give --share."
