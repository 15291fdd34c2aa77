"""`fewlabels themes`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fewlabels.cli import options
from fewlabels.cli.hints import confirmation
from fewlabels.cli.messages import suggest
from fewlabels.errors import InputError
from fewlabels.wording import counted, shown

if TYPE_CHECKING:
    from fewlabels.project import Question
    from fewlabels.project.themes import Theme

EXAMPLES_SHOWN, LONGEST_EXAMPLE = 3, 100


@click.command("themes")
@click.option("-n", type=click.IntRange(1), help="How many themes. By default, as many as the rows suggest.")
@click.option("--within", metavar="CLASS", help="Group only the rows of this class.")
@click.option("--new", is_flag=True, help="Group only the last appended rows that are unlike all before.")
@click.option(
    "--accept",
    "accepted",
    metavar="1,3=NAME",
    multiple=True,
    help="Make a class of the themes with these numbers. Give the other options as when you listed them.",
)
@click.option("--out", type=options.PATH, help="Write the themes to a file that --classes-file reads.")
@options.overwrite_option
@click.option("--llm", "model", metavar="MODEL", help="Let this language model name and describe the themes.")
@click.option("--url", default="", help="Its server, as for `hints`.")
@click.option("--proxy", metavar="URL", help="Go through this proxy.")
@click.option("-y", "--yes", is_flag=True, help="Send to the language model without asking first.")
@options.question_option
@options.project_option
def command(
    n: int | None,
    within: str | None,
    new: bool,
    accepted: tuple[str, ...],
    out: Path | None,
    overwrite: bool,
    model: str | None,
    url: str,
    proxy: str | None,
    yes: bool,
    question: str | None,
    path: Path | None,
) -> None:
    """Group the rows into themes, to find out which classes you need."""
    if (url or proxy) and model is None:
        raise click.UsageError("--url and --proxy go with --llm.")
    if out and out.exists() and not overwrite:
        raise InputError(f"{out} exists: choose another name, or give --overwrite")
    project = options.open_question(path, question)
    themes = project.themes(n, within, new=new)
    if not themes:
        click.echo("No appended rows form a new theme." if new else "No row has that class.")
        return
    choices = [_choice(text, themes) for text in accepted]
    if model is not None:
        themes = project.name_themes(themes, url, model, proxy=proxy, confirm=confirmation(yes))
    for numbers, name in choices:
        chosen = [themes[number - 1] for number in numbers]
        project.accept_themes(chosen, name)
        rows = counted(sum(each.size for each in chosen), "row")
        click.echo(f"The class {shown(name or chosen[0].name)} is now the first guess for {rows}.")
    if not choices:
        echo_themes(project, themes)
    if out:
        _write(themes, out)
        click.echo(f"Wrote {shown(out)}. Edit it, and give it to `fewlabels init` with --classes-file.")
    elif choices:
        suggest(project, "next")
    else:
        same = [*["-n", n] * bool(n), *["--within", within] * bool(within), *["--new"] * new]
        same += ["--question", question] * bool(question)
        suggest(project, "themes", *same, "--accept", "1=NAME", lead="To make a class")


def echo_themes(project: Question, themes: list[Theme]) -> None:
    for number, theme in enumerate(themes, 1):
        accepted = "" if theme.label is None else f", accepted as {shown(theme.label)}"
        click.echo(f"{number}. {shown(theme.name)} ({counted(theme.size, 'row')}{accepted})")
        if about := theme.description or ", ".join(theme.words):
            click.echo(f"   {shown(about)}")
        rows = project.rows(theme.examples[:EXAMPLES_SHOWN])
        for id_, *cells in rows.astype("string").fillna("").itertuples():
            text = " ".join(" | ".join(sorted(cells, key=len, reverse=True)).split())
            click.echo(
                f"   {shown(id_)}: {shown(text[:LONGEST_EXAMPLE])}{'…' * (len(text) > LONGEST_EXAMPLE)}"
            )


def _choice(text: str, themes: list[Theme]) -> tuple[list[int], str | None]:
    numbers, _, name = text.partition("=")
    valid = {str(number) for number in range(1, len(themes) + 1)}
    if not {each.strip() for each in numbers.split(",")} <= valid:
        raise click.UsageError(
            f"--accept takes numbers from 1 to {len(themes)} and a name, as in 1,2=billing, not {text!r}."
        )
    return list(map(int, numbers.split(","))), name.strip() or None


def _write(themes: list[Theme], path: Path) -> None:
    import pandas as pd

    from fewlabels.data.files.own_columns import Layout
    from fewlabels.data.files.writers import write

    lines = [(each.name, each.description or ", ".join(each.words)) for each in themes]
    write([pd.DataFrame(lines, columns=["class", "description"])], path, Layout(labels=()))
