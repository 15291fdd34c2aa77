"""`fewlabels annotators`, `set-aside` and `guidelines`: running a team."""

from __future__ import annotations

from pathlib import Path

import click

from fewlabels.cli import options
from fewlabels.cli.messages import echo_table, suggest
from fewlabels.errors import InputError
from fewlabels.wording import counted, percent, shown

CONFUSIONS_LISTED = 2


@click.command("annotators")
@options.question_option
@options.project_option
def annotators(question: str | None, path: Path | None) -> None:
    """Show how many answers each person gave, how often they are right, and what they confuse."""
    from fewlabels.project.status_text import worded_agreement

    project = options.open_question(path, question)
    if (people := project.annotators()).empty:
        click.echo("Nobody has answered yet.")
        return
    rows = [
        (
            f"{shown(name)}{' (set aside)' * each['set_aside']}",
            f"{each['answers']:,}",
            f"{percent(each['accuracy'])} ({percent(each['low'])} to {percent(each['high'])})",
            "; ".join(map(str, each["confusions"][:CONFUSIONS_LISTED])),
        )
        for name, each in people.to_dict("index").items()
    ]
    echo_table([("person", "answers", "right (90% interval)", "usual confusions"), *rows])
    if agreement := project.status().agreement:
        click.echo(worded_agreement(agreement))
    else:
        click.echo("No row has two answers, so these figures rest on the model's opinion alone.")
    if len(people) > 1:
        suggest(project, "set-aside", "NAME", lead="To stop counting one person's answers")


@click.command("set-aside")
@click.argument("name")
@click.option("--undo", is_flag=True, help="Count this person's answers again.")
@options.project_option
def set_aside(name: str, undo: bool, path: Path | None) -> None:
    """Stop counting one person's answers. They are kept, and --undo brings them back."""
    project = options.open_project(path)
    before = project.status().labelled
    project.set_aside(name, not undo)
    now = f"{counted(project.status().labelled, 'row')} labelled now, and {before:,} before"
    click.echo(f"The answers of {shown(name)} {'count again' if undo else 'no longer count'}: {now}.")
    suggest(project, "status")


@click.command("guidelines")
@click.argument("text", required=False)
@click.option("--file", type=options.PATH, help="Read the guidelines from this UTF-8 text file.")
@options.project_option
def guidelines(text: str | None, file: Path | None, path: Path | None) -> None:
    """Show the guidelines, or replace them with TEXT. An empty text removes them.

    They are shown beside each row on the page and in batch workbooks, and go into an LLM's prompt.
    """
    if file and text is not None:
        raise click.UsageError("Give TEXT or --file, not both.")
    if text and Path(text).is_file():
        raise InputError(f"{text} is a file: to use what it says, give --file {text}")
    project = options.open_project(path)
    if file:
        try:
            text = file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise InputError(f"{file} cannot be read ({error}): name a plain text file in UTF-8") from error
    if text is not None:
        project.set_guidelines(text)
    click.echo("\n".join(map(shown, project.guidelines.splitlines())) or "There are no guidelines.")
