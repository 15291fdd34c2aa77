"""`fewlabels export` and `predict`: a label for every row."""

from pathlib import Path
from typing import Any

import click

from fewlabels.cli import options
from fewlabels.cli.init import default_path
from fewlabels.cli.messages import counted, suggest

_out_option = click.option(
    "-o",
    "--out",
    type=options.PATH,
    help="The file to write: .csv (the default), .xlsx, .tsv, .parquet or .jsonl.",
)


@click.command("export")
@_out_option
@options.overwrite_option
@options.project_option
def export(out: Path | None, overwrite: bool, path: Path | None) -> None:
    """Write every row with row_id, label, label_source (person, imported or model) and confidence."""
    project = options.open_project(path)
    assert project.path
    out = out or _default_out(project.path)
    project.export(out, overwrite=overwrite)
    status = project.status()
    click.echo(
        f"Wrote {counted(status.rows, 'row')} to {out}: {status.labelled:,} answered, "
        f"{status.rows - status.labelled:,} labelled by the model."
    )
    suggest(project, "check", lead="To measure how many are right")


@click.command("predict")
@click.argument("data", type=options.PATH)
@_out_option
@options.features_option
@options.data_options
@options.overwrite_option
@options.project_option
def predict(data: Path, out: Path | None, features: str | None, path: Path | None, **choices: Any) -> None:
    """Label the new rows in DATA with the project's model. They do not join the project."""
    project = options.open_project(path)
    out = out or _default_out(data)
    project.export(out, data, features, **choices)
    click.echo(f"Wrote the rows of {data} with their labels to {out}.")
    suggest(project, "append", data, lead="To label some of them too")


def _default_out(source: Path) -> Path:
    return Path(f"{default_path(source).stem}-labelled.csv")
