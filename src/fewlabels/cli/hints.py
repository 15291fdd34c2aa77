"""`fewlabels hints`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fewlabels.cli import options
from fewlabels.cli.messages import echo_notes, suggest
from fewlabels.wording import counted, shown

if TYPE_CHECKING:
    from fewlabels.project import Question
    from fewlabels.project.hint_llm import Plan

_FOR_LLM = ("url", "n", "instructions", "columns", "examples", "parallel", "timeout", "proxy")


@click.command("hints")
@click.argument("file", type=options.PATH, required=False)
@click.option(
    "--source", metavar="NAME", help="Names these hints. By default, the file's or the model's name."
)
@click.option("--id-column", help="FILE's column of ids. By default row_id, or the project's own.")
@click.option("--hint-column", help="FILE's column of hints. By default hint, label, or the only other one.")
@click.option(
    "--hint-confidence", help="FILE's column of confidences. By default hint_confidence or confidence."
)
@options.reading_options
@click.option("--llm", "model", metavar="MODEL", help="Ask this language model for hints.")
@click.option(
    "--url", help="Its server, such as http://localhost:11434/v1. Any key is read from FEWLABELS_LLM_KEY."
)
@click.option("-n", type=click.IntRange(0), help="Stop once this many rows have its hints. By default, all.")
@click.option("--instructions", metavar="TEXT", help="Tell the model what the task is.")
@click.option(
    "--columns",
    multiple=True,
    callback=options.split_commas,
    help="The columns to send. By default, the features.",
)
@click.option("--examples", type=click.IntRange(0), help="Answered rows to show the model. By default 8.")
@click.option("--parallel", type=click.IntRange(1), help="Requests at a time. By default 8.")
@click.option("--timeout", type=float, metavar="SECONDS", help="How long to wait for a reply. By default 60.")
@click.option("--proxy", metavar="URL", help="Go through this proxy. Proxy variables are ignored.")
@click.option("-y", "--yes", is_flag=True, help="Send without asking first.")
@click.option("--remove", metavar="NAME", help="Forget every hint from this source.")
@options.question_option
@options.project_option
def command(
    file: Path | None,
    model: str | None,
    remove: str | None,
    yes: bool,
    question: str | None,
    path: Path | None,
    **choices: Any,
) -> None:
    """Add labels that may be wrong, from FILE or from a language model. They only guide the model.

    With neither, show the accuracy of each source of hints.
    """
    given = {name: value for name, value in choices.items() if value not in (None, [])}
    if sum(each is not None for each in (file, model, remove)) > 1:
        raise click.UsageError("Give only one of FILE, --llm and --remove.")
    chosen = "FILE" if file else "--llm" if model else None
    for name in given:
        takers = ["FILE", "--llm"] if name == "source" else ["--llm" if name in _FOR_LLM else "FILE"]
        if chosen not in takers:
            flag = "-n" if name == "n" else f"--{name.replace('_', '-')}"
            raise click.UsageError(f"{flag} goes with {' or '.join(takers)}.")
    project = options.open_question(path, question)
    if file:
        click.echo(f"Stored {counted(project.set_hints(file, **given), 'hint')}.")
        echo_notes(project.notes)
    elif model is not None:
        _ask(project, model, given.pop("url", ""), yes, given)
    elif remove is not None:
        project.remove_hints(remove)
        click.echo(f"Removed the hints from {shown(remove)}.")
    else:
        lines = [f"Hints from {shown(each)}" for each in project.status().hints]
        click.echo("\n".join(lines) or "There are no hints: give a FILE, or --llm and --url.")
    suggest(project, "next")


def confirmation(yes: bool) -> Callable[[Plan], bool]:
    """Shows what is about to be sent and, in a terminal, asks whether to go on."""

    def confirm(plan: Plan) -> bool:
        click.echo(shown(plan))
        return yes or not sys.stdin.isatty() or click.confirm("Go on?", abort=True)

    return confirm


def _ask(project: Question, model: str, url: str, yes: bool, choices: dict[str, Any]) -> None:
    asked = project.ask_llm(url, model, confirm=confirmation(yes), **choices)
    for line in str(asked).splitlines():
        click.echo(shown(line))
    if not asked.hints and "n" in choices:
        click.echo("-n counts the hints that this source has given already: raise it to ask for more.")
