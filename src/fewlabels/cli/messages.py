"""How commands word their results."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fewlabels.cli.options import projects_here
from fewlabels.tasks.spelling import JOINER, NONE

if TYPE_CHECKING:
    from fewlabels.project import Project

MOST_LISTED = 12


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 'es' if noun.endswith('s') else 's'}"


def shown(value: object) -> str:
    """Users' text, on one line and without the control characters that a terminal would obey."""
    text = JOINER.join(map(str, value)) or NONE if isinstance(value, list) else str(value)
    return "".join(character if character.isprintable() else " " for character in text)


def largest_and_smallest(counts: Mapping[Any, int]) -> str:
    entries = [f"{shown(name)} {n:,}" for name, n in sorted(counts.items(), key=lambda item: -item[1])]
    if len(entries) > MOST_LISTED:
        half = MOST_LISTED // 2
        entries[half:-half] = [f"({len(entries) - MOST_LISTED} more)"]
    return ", ".join(entries)


def echo_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"Note: {shown(note)}")


def echo_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[shown(cell) for cell in row] for row in rows]
    widths = [min(40, max(map(len, column))) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo(("  " + "  ".join(map(str.ljust, row, widths))).rstrip())


def command_line(project: Project, *words: object) -> str:
    """A command that can be pasted. It names the project unless that is the only one here."""
    assert project.path
    if [found.resolve() for found in projects_here()] != [project.path.resolve()]:
        here = project.path.is_relative_to(Path.cwd())
        words += ("-p", project.path.relative_to(Path.cwd()) if here else project.path)
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["fewlabels", *map(str, words)])


def suggest(project: Project, *words: object, lead: str = "Next") -> None:
    click.echo(f"{lead}: {command_line(project, *words)}")
