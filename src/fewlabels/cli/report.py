"""`fewlabels report`."""

from pathlib import Path

import click

from fewlabels.cli import options


@click.command("report")
@click.option("-o", "--out", type=options.PATH, help="The .html file to write.")
@click.option("--by", metavar="GROUPS", help="Also give the shares of these groups. See `shares --help`.")
@options.overwrite_option
@options.question_option
@options.project_option
def command(
    out: Path | None, by: str | None, overwrite: bool, question: str | None, path: Path | None
) -> None:
    """Write a report as one HTML page: the data, who labelled it, the goal, its test and the result."""
    project = options.open_question(path, question)
    assert project.path
    out = out or Path(f"{project.path.stem}-report.html")
    project.report(out, overwrite=overwrite, by=by)
    click.echo(f"Wrote {out}. It names classes, columns, groups and people, and holds none of the rows.")
