"""`fewlabels init`. `label` makes its project by the same options and function."""

from __future__ import annotations

import json
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fewlabels.cli import options
from fewlabels.cli.messages import command_line, echo_notes, echo_table, suggest
from fewlabels.errors import InputError
from fewlabels.wording import WIDEST_COLUMN, counted, largest_and_smallest, shown

if TYPE_CHECKING:
    from fewlabels.project import Project

class_options = options.together(
    click.option(
        "--classes",
        metavar="A,B",
        multiple=True,
        callback=options.split_commas,
        help="The only labels allowed.",
    ),
    click.option(
        "--classes-file",
        type=options.PATH,
        help="Classes with descriptions: two columns, or `name: text` lines.",
    ),
)
project_options = options.together(
    class_options,
    click.option(
        "--questions", type=options.PATH, help="Several questions for each row: a JSON or TOML file."
    ),
    options.task_options,
    options.label_options,
    options.label_map_option,
    options.column_options,
    click.option("--weight-column", help="The column of survey weights, which count in `shares`."),
    click.option(
        "--overlap", type=click.FloatRange(0, 1), default=0.0, help="The share of rows that go to two people."
    ),
    click.option(
        "--seed", type=click.IntRange(min=0), default=0, help="The same seed gives the same batches."
    ),
    options.data_options,
)


@click.command("init")
@click.argument("data", type=options.PATH)
@options.project_option
@project_options
def command(data: Path, path: Path | None, **choices: Any) -> None:
    """Make a project from DATA, and show how each column was read.

    DATA is a CSV, TSV, xlsx, Parquet, JSON Lines, text, RIS, .npy, .npz or svmlight file, or a folder of
    pictures, documents, references or Parquet files. The project is ./DATA.fewlabels unless --project says
    otherwise. If the embedding is interrupted, the same command goes on with it.
    """
    project = make_project(data, path or default_path(data), **choices)
    embed(project)
    if (status := project.status()).imported == status.rows and not status.questions:
        _lead_to_mending(project, data)
        return
    suggest(project, "next")
    suggest(project, "label", lead="Or label in the browser")


def _lead_to_mending(project: Project, data: Path) -> None:
    click.echo("Every row has a label already, so what is left is to find the wrong ones.")
    for name in [name for name, role, _ in project.columns if role == "label"][:1]:
        path = f"{default_path(data).stem}-mended{options.PROJECT_SUFFIX}"
        hinted = command_line("init", data, "--hint-column", name, "-p", path)
        click.echo(f"To check a few rows and let the model mend the rest: {hinted}")
    suggest(project, "next", lead="To check each doubted label yourself")


def default_path(data: Path) -> Path:
    name = data.resolve().name
    return Path(Path(name[:-3] if name.lower().endswith(".gz") else name).stem + options.PROJECT_SUFFIX)


def make_project(
    data: Path,
    path: Path,
    *,
    classes: list[str],
    classes_file: Path | None,
    questions: Path | None,
    **choices: Any,
) -> Project:
    """Takes the values of `project_options`, and says what it read. The features are not yet computed."""
    from fewlabels.project import Project

    described = described_classes(classes, classes_file)
    asked = read_questions(questions) if questions else None
    project = Project.create(data, path, described, questions=asked, prepare=False, **choices)
    status = project.status()
    found = f", {counted(len(status.classes), 'class')}" if status.classes else ""
    click.echo(f"Made {path}: {counted(status.rows, 'row')}, {status.labelled:,} labelled{found}.")
    columns = [(_shortened(name), role, why) for name, role, why in project.columns]
    echo_table([("column", "read as", "why"), *columns])
    if status.classes:
        click.echo(f"Classes: {largest_and_smallest(status.classes)}")
    for name, own in status.questions.items():
        classes_of = f" ({largest_and_smallest(own.classes)})" if own.classes else ""
        click.echo(f"Question {shown(name)}: {own.labelled:,} labelled{classes_of}")
    echo_notes(project.notes)
    return project


def described_classes(classes: list[str], classes_file: Path | None) -> dict[str, str]:
    from fewlabels.project.exchange.class_files import read_classes

    return dict.fromkeys(classes, "") | (read_classes(classes_file) if classes_file else {})


def read_questions(path: Path) -> dict[str, dict[str, Any]]:
    """From each question's name to its settings."""
    from fewlabels.data.files.content import read_as_utf8, reading

    form, parse = ("TOML", tomllib.loads) if path.suffix.lower() == ".toml" else ("JSON", json.loads)
    example = '{"topic": {"classes": ["billing", "bug"]}, "urgency": {"regression": true}}'
    with reading(path):
        text = read_as_utf8(path, None).decode()
    try:
        questions = parse(text)
    except ValueError as error:
        raise InputError(
            f"{path} cannot be read as {form} ({error}): mend that. In JSON, questions look like {example}"
        ) from error
    if not isinstance(questions, dict) or not all(isinstance(each, dict) for each in questions.values()):
        raise InputError(f"{path} must give each question's settings under its name, as in {example}")
    return questions


def _shortened(name: str) -> str:
    """A survey's column may be named by a whole question."""
    return name if len(name) <= WIDEST_COLUMN else f"{name[: WIDEST_COLUMN - 1]}…"


def embed(project: Project) -> None:
    """The slow step happens now, under its progress bar. Other features are quick, and wait until needed."""
    is_slow = any(role in ("text", "picture") for _, role, _ in project.columns)
    if is_slow and project.prepared() < len(project):
        known = project.notes
        project.prepare()
        echo_notes(note for note in project.notes if note not in known)
