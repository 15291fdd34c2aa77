"""`fewlabels label`."""

from __future__ import annotations

import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from fewlabels.cli import options
from fewlabels.cli.init import default_path, make_project, project_options
from fewlabels.cli.messages import echo_notes, shown, suggest
from fewlabels.errors import InputError

if TYPE_CHECKING:
    from fewlabels.project import Project


@click.command("label")
@click.argument("data", type=options.PATH, required=False)
@options.project_option
@options.people_option("Who is to label. With --share or --url, each gets a link beside the owner's.")
@click.option("--share", is_flag=True, help="Open the page to the local network.")
@click.option(
    "--owner", metavar="NAME", help="Who may export and change classes. By default, the login name."
)
@click.option(
    "--images",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of the pictures that a column names.",
)
@click.option("--port", type=click.IntRange(0, 65535), help="By default 8642, or any that is free.")
@click.option("--host", metavar="ADDRESS", help="Listen on this address only.")
@click.option("--url", help="The address of a proxy in front, such as https://labels.example.org.")
@click.option("--new-links", is_flag=True, help="Make every earlier link invalid.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@project_options
def command(
    data: Path | None,
    path: Path | None,
    people: list[str],
    share: bool,
    owner: str | None,
    images: Path | None,
    port: int | None,
    host: str | None,
    url: str | None,
    new_links: bool,
    no_browser: bool,
    **choices: Any,
) -> None:
    """Label in the browser, until Ctrl+C. With DATA, make the project first if it is not there yet.

    For a team: fewlabels label --share --by ana,bo
    """
    from fewlabels.project.store.workspace import person_named
    from fewlabels.web import addresses
    from fewlabels.web.links import issue_links
    from fewlabels.web.server import serve

    host = host or (addresses.EVERYWHERE if share else addresses.LOOPBACK)
    if len(people) == 1 and not (share or url or owner):
        owner = people[0]
    with addresses.listen(host, port) as listener:
        site = addresses.site_of(host, listener.getsockname()[1], url)
        project = _project(data, path, choices)
        assert project.path
        owner = person_named(owner)
        team = {name.casefold(): name for name in people if name.casefold() != owner.casefold()}
        links = issue_links(project.path, owner, list(team.values()), anew=new_links)
        urls = [f"{site.url}/?token={link.token}" for link in links]
        if len(links) == 1:
            click.echo(f"Label at {urls[0]}")
        else:
            click.echo("Send each person their own link:")
            for link, address in zip(links, urls, strict=True):
                click.echo(f"  {shown(link.person)}{' (owner)' if link.is_owner else ''}: {address}")
        echo_notes(_sharing_notes(len(links), share, url))
        click.echo("Answers are saved as they come. Press Ctrl+C to stop.")
        if not no_browser:
            # A browser in the terminal would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=urls[:1], daemon=True).start()
        serve(project, listener, site, links, images)
    suggest(project, "export")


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
    given = {name for name in choices if context.get_parameter_source(name) is ParameterSource.COMMANDLINE}
    if "overlap" in given:
        project.set_overlap(choices["overlap"])
    if set(choices["classes"]) == set(map(str, project.classes)):
        given.discard("classes")
    if fixed := [each.opts[0] for each in context.command.params if each.name in given - {"overlap"}]:
        echo_notes(
            [f"the project keeps the {', '.join(fixed)} that it has; classes can be edited on the page"]
        )


def _sharing_notes(n_links: int, share: bool, url: str | None) -> list[str]:
    notes = {
        "this link is the owner's; --by ana,bo makes one for each colleague": n_links == 1 and (share or url),
        "the links are plain HTTP: on a network that you do not trust, put TLS in front": share and not url,
        "these links work on this machine only; --share opens them to the network": (
            n_links > 1 and not (share or url)
        ),
    }
    return [note for note, applies in notes.items() if applies]
