"""`fewlabels add`, `settle`, `undo`, `release` and `unskip`: answers coming in, and being taken back."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fewlabels.cli import options
from fewlabels.cli.messages import echo_notes, echo_table, suggest
from fewlabels.errors import InputError
from fewlabels.wording import counted, percent, shown

if TYPE_CHECKING:
    from fewlabels.project.exchange.adding import Added
    from fewlabels.project.exchange.lines import Take

LISTED_ROWS = 5


@click.command("add")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@click.option("--by", metavar="NAME", help="Who answered. By default, whoever the batch was for.")
@click.option("--new-classes", is_flag=True, help="Make a class of each label that is not one yet.")
@click.option(
    "--take",
    type=click.Choice(["changed", "all"]),
    help="changed: an export's changed labels too. all: a list with no row_key, or a held-back file.",
)
@options.reading_options
@options.decimal_option
@options.project_option
def add(
    files: tuple[Path, ...], by: str | None, new_classes: bool, take: Take, path: Path | None, **reading: Any
) -> None:
    """Store the answers and comments in batch files or exports. Adding a file again is harmless."""
    project = options.open_project(path)
    failures = []
    for file in files:
        add_file = partial(project.add, file, by, new_classes=new_classes or None, **reading)
        try:
            _report(file, added := add_file(take=take))
            question = f"Store {counted(len(added.changed), 'changed label')}?"
            if added.changed and sys.stdin.isatty() and click.confirm(question):
                _report(file, add_file(take="changed"))
        except InputError as error:
            failures.append(str(error) if file.name in str(error) else f"{file}: {error}")
    if failures:
        stored = ["The other files' answers are stored."] * (len(failures) < len(files))
        raise InputError(". ".join(failures + stored))
    suggest(project, "next")
    suggest(project, "status", lead="To see whether that is enough")


@click.command("settle")
@click.argument("rulings", metavar="[ROW_ID=LABEL]...", nargs=-1)
@options.by_option
@options.question_option
@options.project_option
def settle(rulings: tuple[str, ...], by: str | None, question: str | None, path: Path | None) -> None:
    """Give rows a final label, which overrides all other answers. With no rows, list the open conflicts."""
    from fewlabels.project.answers import COMMAND_ORIGIN
    from fewlabels.project.status_text import worded_answers

    project = options.open_question(path, question)
    _ = project.name  # with several questions, this asks for one
    if rulings:
        stored = project.settle(dict(map(_ruling, rulings)), by, origin=COMMAND_ORIGIN)
        click.echo(f"Stored {counted(stored, 'ruling')}.")
    conflicts = project.status().conflicts
    click.echo(f"{counted(len(conflicts), 'conflict')} left.")
    if conflicts and not rulings:
        rows = [
            (each.id, each.label, percent(each.confidence), worded_answers(each.answers))
            for each in conflicts
        ]
        echo_table([("row_id", "current label", "confidence", "answers"), *rows])
        suggest(project, "settle", "ROW_ID=LABEL")


@click.command("undo")
@options.by_option
@options.project_option
def undo(by: str | None, path: Path | None) -> None:
    """Take back the file or rulings that one person last added. The page has its own Undo."""
    from fewlabels.project.answers import PAGE_ORIGINS, undo_last
    from fewlabels.store.workspace import Workspace

    project = options.open_project(path)
    assert project.path
    workspace = Workspace.open(project.path)
    if not (entries := undo_last(workspace.questions(), workspace.person(by), PAGE_ORIGINS)):
        others = _others(project.status().people, "Answers came from")
        click.echo(f"Nothing to undo for {by or 'you'}. Answers given on the page are undone there.{others}")
        return
    answers = counted(len(entries), "answer")
    if entries[0].origin == "file":
        click.echo(f"Took back {answers} from {shown(Path(entries[0].path or 'a file').name)}.")
        suggest(project, "add", "FILE", lead="Next, correct the file and run")
    else:
        click.echo(f"Took back {answers}, last given by {shown(entries[0].person)}.")


@click.command("release")
@options.by_option
@options.project_option
def release(by: str | None, path: Path | None) -> None:
    """Return one person's unanswered rows to the pool. Their file can still be added later."""
    project = options.open_project(path)
    if ids := project.release(by):
        click.echo(f"Released {counted(len(ids), 'row')}.")
        suggest(project, "next")
    else:
        holders = _others(project.status().pending_by, "Rows are held by")
        click.echo(f"No rows are pending for {by or 'you'}.{holders}")


@click.command("unskip")
@click.argument("ids", metavar="[ROW_ID]...", nargs=-1)
@options.by_option
@options.project_option
def unskip(ids: tuple[str, ...], by: str | None, path: Path | None) -> None:
    """Bring skipped rows back, so that they can be asked for again: those named, or all."""
    project = options.open_project(path)
    click.echo(f"Brought back {counted(project.unskip(ids or None, by), 'row')}.")
    suggest(project, "next")


def _ruling(text: str) -> tuple[str, str]:
    """At the first `=`, since a label such as `<=50K` may hold another."""
    id_, _, label = text.partition("=")
    if not id_.strip() or not label.strip():
        raise InputError(f"{text!r} is not of the form ROW_ID=LABEL")
    return id_.strip(), label.strip()


def _report(file: Path, added: Added) -> None:
    click.echo(f"{file}: {added.summary}.")
    echo_notes(_notes(added))


def _notes(added: Added) -> list[str]:
    notes = []
    if added.guesses and not (added.answers or added.changed):
        notes.append("To correct or confirm a guess, type its label in the column correction.")
    if ids := added.differing:
        listed = ", ".join(map(shown, ids[:LISTED_ROWS])) + (", …" if len(ids) > LISTED_ROWS else "")
        notes.append(
            f"In {counted(len(ids), 'row')}, another correction or a more probable answer stands in "
            f"place of this file's label (row_id {listed}). Only if this file is right, run: "
            "fewlabels settle ROW_ID=LABEL"
        )
    return notes


def _others(people: dict[str, int], lead: str) -> str:
    return f" {lead} {', '.join(map(shown, people))}: name one with --by." if people else ""
