"""`fewlabels classes`."""

from pathlib import Path

import click

from fewlabels.cli import options
from fewlabels.cli.messages import echo_table, suggest
from fewlabels.wording import counted


@click.command("classes")
@click.option("--add", "added", metavar="'NAME: TEXT'", multiple=True, help="Add a class, or describe one.")
@click.option(
    "--rename", "renamed", metavar="OLD=NEW", multiple=True, help="Rename a class. Its answers follow."
)
@click.option(
    "--merge", "merged", metavar="OLD=INTO", multiple=True, help="Move a class's answers to another."
)
@click.option(
    "--remove", "removed", metavar="NAME", multiple=True, help="Remove a class. Its rows are asked again."
)
@click.option(
    "--clear-description", "cleared", metavar="NAME", multiple=True, help="Clear a class's description."
)
@options.project_option
def command(
    added: tuple[str, ...],
    renamed: tuple[str, ...],
    merged: tuple[str, ...],
    removed: tuple[str, ...],
    cleared: tuple[str, ...],
    path: Path | None,
) -> None:
    """List the classes with their counts and descriptions, after any changes. If one fails, none is made."""
    from fewlabels.project.answers import editing_classes
    from fewlabels.store.workspace import Workspace

    project = options.open_project(path)
    assert project.path
    project.task.with_classes("`fewlabels classes`")
    labelled = len(project.labels())
    if added or renamed or merged or removed or cleared:
        with editing_classes(Workspace.open(project.path)) as classes:
            for old, new in map(options.split_pair, renamed):
                classes.rename(old, new)
            for name, _, description in (text.partition(": ") for text in added):
                classes.add_distinct(name.strip(), description.strip())
            for old, into in (options.split_pair(text, "OLD=INTO") for text in merged):
                classes.merge(old, into)
            for name in cleared:
                classes.describe(name, "")
            for name in removed:
                classes.remove(name)
    if removed:
        click.echo(f"{counted(labelled - len(project.labels()), 'row')} can be asked again.")
    sizes = project.status().classes
    rows = [(name, f"{sizes[name]:,}", description) for name, description in project.descriptions.items()]
    echo_table([("class", "labelled", "description"), *rows])
    suggest(project, "next")
