"""`fewlabels append`."""

from pathlib import Path
from typing import Any

import click

from fewlabels.cli import options
from fewlabels.cli.init import embed
from fewlabels.cli.messages import echo_notes, suggest
from fewlabels.wording import counted, shown


@click.command("append")
@click.argument("data", type=options.PATH)
@click.option("--id-column", help="The column that names each row. By default, as at init.")
@options.label_options
@click.option("--again", is_flag=True, help="Add the rows even if this file was added before.")
@options.label_map_option
@options.use_option
@options.hint_options
@options.features_option
@options.data_options
@options.project_option
def command(data: Path, path: Path | None, **choices: Any) -> None:
    """Add the rows of DATA to the project. Earlier ids and answers keep their meaning."""
    project = options.open_project(path)
    ids = project.append(data, **choices)
    span = f"{shown(ids[0])} to {shown(ids[-1])}"
    click.echo(f"Added {counted(len(ids), 'row')}, ids {span}. There are now {len(project):,}.")
    echo_notes(project.notes)
    embed(project)
    has_classes = any(project.question(name).classes for name in project.questions)
    if has_classes and (themes := project.themes(new=True)):
        rows = counted(sum(each.size for each in themes), "appended row")
        suggest(project, "themes", "--new", lead=f"{rows} may need a new class, as none before was like them")
    suggest(project, "next")
