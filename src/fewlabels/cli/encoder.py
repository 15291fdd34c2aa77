"""`fewlabels columns` and `encoder`: what the model learns from."""

from pathlib import Path
from typing import Any

import click

from fewlabels.cli import options
from fewlabels.cli.messages import echo_notes, echo_table, suggest
from fewlabels.wording import shown


@click.command("columns")
@options.role_options
@options.cell_options
@options.project_option
def columns(path: Path | None, **changes: Any) -> None:
    """Show how each column is read, or change that. Every answer stays."""
    project = options.open_project(path)
    if any(changes.values()):
        project.set_columns(**changes)
    echo_table([("column", "read as", "why"), *project.columns])
    if any(changes.values()):
        echo_notes(project.notes)
        suggest(project, "next")


@click.command("encoder")
@click.argument("name", required=False)
@click.option(
    "--pictures",
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder to which the project's pictures have moved.",
)
@options.project_option
def command(name: str | None, pictures: Path | None, path: Path | None) -> None:
    """Show the encoder of texts, or switch to the encoder NAME. Every answer stays.

    NAME is auto, english, multilingual, minilm, words, or a sentence-transformers model.
    """
    project = options.open_project(path)
    if pictures:
        project.set_picture_folder(pictures)
        click.echo(f"The pictures are now read from {shown(pictures)}.")
    if name:
        project.set_encoder(name)
    if name or not pictures:
        has_text = any(role == "text" for _, role, _ in project.columns)
        click.echo(f"Texts are encoded by {shown(project.encoder)}." if has_text else "No column is text.")
    suggest(project, "next")
