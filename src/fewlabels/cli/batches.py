"""`fewlabels next` and `check`: batches that go out as files."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fewlabels.cli import options
from fewlabels.cli.messages import echo_notes, suggest
from fewlabels.errors import InputError
from fewlabels.wording import counted

if TYPE_CHECKING:
    from fewlabels.batch import Batch
    from fewlabels.project import Question

TASKS_SUFFIX = ".json"

_out_option = click.option(
    "-o",
    "--out",
    type=options.PATH,
    help="The file to write: .xlsx (the default), .csv, .tsv, .parquet or .jsonl.",
)
_format_option = click.option(
    "--format",
    "tool",
    type=click.Choice(["label-studio"]),
    help="Write tasks for Label Studio (.json), and their labelling configuration (.xml).",
)


@click.command("next")
@click.option("-n", type=click.IntRange(min=0), default=20, show_default=True, help="Rows for each person.")
@_out_option
@_format_option
@options.people_option("Who is to label: one file each.")
@click.option("--strategy", default="auto", show_default=True, help="A name, name:key=value, or module:name.")
@options.overwrite_option
@options.question_option
@options.project_option
def next_command(
    n: int,
    out: Path | None,
    tool: str | None,
    people: list[str],
    strategy: str,
    overwrite: bool,
    question: str | None,
    path: Path | None,
) -> None:
    """Write the rows most worth labelling to a file. They stay that person's until added or released."""
    project = options.open_question(path, question)
    options.import_from_here()
    files = _files(out, tool, "batch", people)
    earlier = sum(len(project.pending(person)) for person in files)
    batches = project.ask_many(dict.fromkeys(files, n), strategy, out=files, overwrite=overwrite)
    held = (
        f"Earlier batches still hold {counted(earlier, 'row')}. Store their answers with `fewlabels add`, or "
        "free them with `fewlabels release`."
    )
    _report(project, {files[person]: batches[person] for person in files}, [held] if earlier else [])


@click.command("check")
@click.option("-n", type=click.IntRange(min=0), default=100, show_default=True, help="Rows to check.")
@_out_option
@_format_option
@click.option("--cancel", is_flag=True, help="Cancel the running check. Its answers are kept.")
@options.by_option
@options.overwrite_option
@options.question_option
@options.project_option
def check(
    n: int,
    out: Path | None,
    tool: str | None,
    cancel: bool,
    by: str | None,
    overwrite: bool,
    question: str | None,
    path: Path | None,
) -> None:
    """Write a random batch that measures how often the model is right. Its answers also train the model."""
    project = options.open_question(path, question)
    if cancel:
        click.echo("Cancelled the running check." if project.cancel_check() else "No check is running.")
        suggest(project, "status")
        return
    (file,) = _files(out, tool, "check", [by] if by else []).values()
    _report(project, {file: project.check(n, by, out=file, overwrite=overwrite)}, [])


def _files(out: Path | None, tool: str | None, stem: str, people: list[str]) -> dict[str, Path]:
    from fewlabels.store.workspace import person_named

    if out and bool(tool) != (out.suffix.lower() == TASKS_SUFFIX):
        raise InputError(
            f"tasks for Label Studio take both --format label-studio and a name that ends in {TASKS_SUFFIX}: "
            "give both, or for a table name a .xlsx, .csv or .jsonl file"
        )
    if out is None:
        number = next(n for n in count(1) if not any(Path().glob(f"{stem}-{n}[.-]*")))
        out = Path(f"{stem}-{number}{TASKS_SUFFIX if tool else '.xlsx'}")
    elif len(people) == 1:
        return {people[0]: out}
    if not people:
        return {person_named(None): out}
    stem = Path(out.name.removesuffix(".gz")).stem
    safe_names = {person: re.sub(r"\W+", "_", person) for person in people}
    if len({name.casefold() for name in safe_names.values()}) < len(people):
        raise InputError(
            f"some of the names {', '.join(people)} are too alike to name files: make them differ"
        )
    return {
        person: out.with_name(f"{stem}-{name}{out.name.removeprefix(stem)}")
        for person, name in safe_names.items()
    }


def _report(project: Question, batches: Mapping[Path, Batch], notes: list[str]) -> None:
    written = [file for file, batch in batches.items() if batch.ids]
    for file, batch in batches.items():
        click.echo(
            f"Wrote {counted(len(batch), 'row')} to {file}."
            if batch.ids
            else f"There are no rows for {file}, so it was not written."
        )
    echo_notes([*dict.fromkeys(note for batch in batches.values() for note in batch.notes), *notes])
    if written and written[0].suffix.lower() == TASKS_SUFFIX:
        configuration = written[0].with_suffix(".xml")
        click.echo(f"In Label Studio, paste {configuration} as the labelling setup, and import the tasks.")
        suggest(project, "add", "EXPORT", lead="Next, export the annotations as JSON and run")
    elif written:
        suggest(project, "add", *written, lead="Next, fill in the answers and run")
    else:
        suggest(project, "status")
