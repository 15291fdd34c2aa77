"""`fewlabels status`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fewlabels.cli import options
from fewlabels.cli.messages import counted, echo_table, largest_and_smallest, shown, suggest

if TYPE_CHECKING:
    from fewlabels.project import Status

LISTED = 5


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print every field as JSON.")
@options.project_option
def command(as_json: bool, path: Path | None) -> None:
    """Show progress, the model's accuracy, and whether more labels are worth their cost."""
    project = options.open_project(path)
    status = project.status()
    if as_json:
        click.echo(json.dumps(status.to_dict(), indent=2))
        return
    _echo_counts(status)
    _echo_second_looks(status)
    click.echo(_accuracy(status))
    click.echo(shown(status.advice.text))
    if status.advice.stop or status.labelled + status.skipped == status.rows:
        suggest(project, "export")
    else:
        suggest(project, "next")


def _echo_counts(status: Status) -> None:
    imported = f" ({status.imported:,} imported)" if status.imported else ""
    click.echo(
        f"{counted(status.rows, 'row')}: {status.labelled:,} labelled{imported}, {status.pending:,} pending, "
        f"{status.skipped:,} skipped"
    )
    for title, counts in {
        "Classes": status.classes,
        "Answered by": status.people,
        "Held by": status.pending_by,
    }.items():
        if counts:
            click.echo(f"{title}: {largest_and_smallest(counts)}")
    if agreement := status.agreement:
        click.echo(
            f"Agreement: {agreement.share:.0%} of {counted(agreement.rows, 'row')} answered by two or more"
        )


def _echo_second_looks(status: Status) -> None:
    if status.conflicts:
        click.echo(f"{counted(len(status.conflicts), 'conflict')} (the later answer stands):")
        echo_table(
            [
                (f"row {each.id}", ", ".join(f"{by}: {shown(label)}" for by, label in each.answers.items()))
                for each in status.conflicts[:LISTED]
            ]
        )
    if status.doubted:
        click.echo("Answers worth a second look:")
        echo_table(
            [
                (
                    f"row {each.id}",
                    each.label,
                    f"the model suggests {shown(each.suggestion)} ({each.probability:.0%})",
                )
                for each in status.doubted[:LISTED]
            ]
        )


def _accuracy(status: Status) -> str:
    if not (accuracy := status.accuracy):
        return "Accuracy: no figure yet."
    baseline = f" The largest class alone is {status.largest_share:.0%}." if status.largest_share else ""
    return (
        f"Accuracy on the unanswered rows: {accuracy.estimate:.0%} "
        f"({accuracy.low:.0%} to {accuracy.high:.0%}), {accuracy.kind}.{baseline}"
    )
