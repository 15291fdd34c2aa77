"""How commands word their results."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fewlabels.cli.options import projects_here
from fewlabels.wording import aligned, shown

if TYPE_CHECKING:
    from fewlabels.project import Question


def echo_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"Note: {shown(note)}")


def echo_table(rows: Sequence[Sequence[object]]) -> None:
    for line in aligned(rows):
        click.echo(line)


def command_line(*words: object) -> str:
    """A command that can be pasted."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["fewlabels", *map(str, words)])


def suggest(project: Question, *words: object, lead: str = "Next") -> None:
    """The command names the project, unless that is the only one here."""
    assert project.path
    if [found.resolve() for found in projects_here()] != [project.path.resolve()]:
        here = project.path.is_relative_to(Path.cwd())
        words += ("-p", project.path.relative_to(Path.cwd()) if here else project.path)
    click.echo(f"{lead}: {command_line(*words)}")
