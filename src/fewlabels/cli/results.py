"""`fewlabels export` and `predict`: a label for every row."""

from pathlib import Path
from typing import Any

import click

from fewlabels.cli import options
from fewlabels.cli.init import default_path
from fewlabels.cli.messages import suggest
from fewlabels.wording import counted, shown

_output_options = options.together(
    click.option(
        "-o",
        "--out",
        type=options.PATH,
        help="The file to write: .csv (the default), .xlsx, .tsv, .parquet, .jsonl or .ris.",
    ),
    click.option("--probabilities", is_flag=True, help="Add a column with each class's probability."),
    options.overwrite_option,
)


@click.command("export")
@_output_options
@click.option("--model", type=options.PATH, help="Write the model to this file, for `predict --model`.")
@options.question_option
@options.project_option
def export(
    out: Path | None,
    probabilities: bool,
    overwrite: bool,
    model: Path | None,
    question: str | None,
    path: Path | None,
) -> None:
    """Write every row with its label, its label_source (person, imported or model) and its confidence.

    With --model and no --out, write only the model.
    """
    project = options.open_question(path, question)
    assert project.path
    if model:
        project.model().save(model, overwrite=overwrite)
        click.echo(f"Wrote the model to {model}. It holds features of your rows, so guard it like the data.")
        if not (out or probabilities):
            return
    out = out or _default_out(project.path)
    project.export(out, probabilities=probabilities, overwrite=overwrite)
    status = project.status()
    if status.questions:
        answered = ", ".join(f"{shown(name)} {each.labelled:,}" for name, each in status.questions.items())
        click.echo(f"Wrote {counted(status.rows, 'row')} to {out}. Answered: {answered}.")
    else:
        unread = len(status.unreadable)
        click.echo(
            f"Wrote {counted(status.rows, 'row')} to {out}: {status.labelled:,} answered, "
            f"{status.rows - status.labelled - unread:,} labelled by the model"
            + (f", {unread:,} unreadable and without a label." if unread else ".")
        )
    if conflicts := sum(len(each.conflicts) for each in status.questions.values() or [status]):
        click.echo(f"{counted(conflicts, 'conflict')} open, marked in the column conflict.")
        suggest(project, "settle", lead="To list them")
    goals = [each.goal for each in status.questions.values() or [status] if each.goal]
    for goal in goals:
        click.echo(shown(goal.text))
    if not (goals or status.questions) and status.labelled < status.rows:
        suggest(project, "check", lead="To measure the model")


@click.command("predict")
@click.argument("data", type=options.PATH)
@_output_options
@click.option("--model", type=options.PATH, help="A file from `export --model`. Then no project is needed.")
@options.features_option
@options.use_option
@options.hint_options
@options.data_options
@options.project_option
def predict(
    data: Path,
    out: Path | None,
    probabilities: bool,
    overwrite: bool,
    model: Path | None,
    path: Path | None,
    **reading: Any,
) -> None:
    """Label the new rows in DATA with the project's model, or a saved one. They do not join the project."""
    out = out or _default_out(data)
    if model and path:
        raise click.UsageError("Give --model or --project, not both.")
    from fewlabels.project.exchange import exporting, overwriting
    from fewlabels.project.trained import load_model

    if model:
        trained = load_model(model)
        overwriting.require_writable(None, out, reading=data, overwrite=overwrite)
        dataset = trained.read(data, **reading)
        labelled = trained.outcomes(dataset, probabilities=probabilities)
        exporting.export_new_rows(None, labelled, dataset, out)
    else:
        project = options.open_project(path)
        project.export(out, data, probabilities=probabilities, overwrite=overwrite, **reading)
    click.echo(f"Wrote the rows of {data} with their labels to {out}.")
    if not model:
        suggest(project, "append", data, lead="To label some of them too")


def _default_out(source: Path) -> Path:
    return Path(f"{default_path(source).stem}-labelled.csv")


@click.command("passages")
@click.argument("row_id")
@click.option("-n", "n", default=3, show_default=True, type=click.IntRange(1), help="How many passages.")
@options.question_option
@options.project_option
def passages(row_id: str, n: int, question: str | None, path: Path | None) -> None:
    """Show the passages of a row's text that most likely decide its label, best first."""
    found = options.open_question(path, question).passages(row_id, n)
    for each in found:
        place = f"page {each.page}" if each.page else f"characters {each.start:,} to {each.end:,}"
        click.echo(f"Score {each.score:.2f}, {place}:\n{shown(' '.join(each.text.split()))}\n")
    if not found:
        click.echo("This row has no text.")
