"""`fewlabels status` and `comments`."""

from __future__ import annotations

import json
from pathlib import Path

import click

from fewlabels.cli import options
from fewlabels.cli.messages import echo_table, suggest


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print every field as JSON.")
@options.question_option
@options.project_option
def command(as_json: bool, question: str | None, path: Path | None) -> None:
    """Show progress, the model's accuracy, and whether more labels are worth their cost."""
    project = options.open_question(path, question)
    status = project.status()
    if as_json:
        click.echo(json.dumps(status.to_dict(), indent=2))
        return
    click.echo(status)
    if status.goal and status.goal.met:
        suggest(project, "report", lead="To write a report")
    if status.advice.stop or (status.skipped and status.labelled + status.skipped == status.rows):
        suggest(project, "export")
    else:
        suggest(project, "next")


@click.command("comments")
@click.argument("row_id", required=False)
@click.argument("text", required=False)
@options.by_option
@options.project_option
def comments(row_id: str | None, text: str | None, by: str | None, path: Path | None) -> None:
    """List the comments on one row, or on all. With TEXT, first add that comment to the row."""
    project = options.open_project(path)
    if text is not None:
        project.comment(row_id, text, by)
    found = project.comments(row_id)
    if found.empty:
        click.echo("There are no comments.")
    else:
        echo_table(
            [("row_id", "person", "comment"), *found[["row_id", "person", "text"]].to_numpy().tolist()]
        )
