"""`fewlabels classes` and `questions`: what people are asked."""

from pathlib import Path
from typing import Any

import click

from fewlabels.cli import options
from fewlabels.cli.init import class_options, described_classes, read_questions
from fewlabels.cli.messages import echo_notes, echo_table, suggest
from fewlabels.wording import counted

_KINDS = {"single": "one class", "multi": "several classes", "number": "a number"}


@click.command("classes")
@click.option("--add", "added", metavar="'NAME: TEXT'", multiple=True, help="Add a class, or describe one.")
@click.option(
    "--rename", "renamed", metavar="OLD=NEW", multiple=True, help="Rename a class. Its answers follow."
)
@click.option(
    "--merge", "merged", metavar="OLD=INTO", multiple=True, help="Move a class's answers to another."
)
@click.option(
    "--split", metavar="OLD=A,B", multiple=True, help="Replace a class by several. Its rows are asked again."
)
@click.option(
    "--remove", "removed", metavar="NAME", multiple=True, help="Remove a class. Its rows are asked again."
)
@click.option(
    "--clear-description", "cleared", metavar="NAME", multiple=True, help="Clear a class's description."
)
@options.question_option
@options.project_option
def command(
    added: tuple[str, ...],
    renamed: tuple[str, ...],
    merged: tuple[str, ...],
    split: tuple[str, ...],
    removed: tuple[str, ...],
    cleared: tuple[str, ...],
    question: str | None,
    path: Path | None,
) -> None:
    """List the classes with their counts and descriptions, after any changes. If one fails, none is made."""
    project = options.open_question(path, question)
    project.task.with_classes("`fewlabels classes`")
    labelled = len(project.labels())
    if added or renamed or merged or split or removed or cleared:
        with project.editing_classes() as classes:
            for old, new in map(options.split_pair, renamed):
                classes.rename(old, new)
            for name, _, description in (text.partition(": ") for text in added):
                classes.add_distinct(name.strip(), description.strip())
            for old, into in (options.split_pair(text, "OLD=INTO") for text in merged):
                classes.merge(old, into)
            for old, parts in (options.split_pair(text, "OLD=A,B") for text in split):
                classes.split(old, [name.strip() for name in parts.split(",")])
            for name in cleared:
                classes.describe(name, "")
            for name in removed:
                classes.remove(name)
    if removed or split:
        lost = ", and lose their other classes until then" * project.multi_label
        click.echo(f"{counted(labelled - len(project.labels()), 'row')} can be asked again{lost}.")
    sizes = project.status().classes
    rows = [(name, f"{sizes[name]:,}", description) for name, description in project.descriptions.items()]
    echo_table([("class", "labelled", "description"), *rows])
    suggest(project, "next")


@click.command("questions")
@click.option("--add", "name", metavar="NAME", help="Add a question, which the options below describe.")
@click.option("--add-file", type=options.PATH, help="Add the questions in a file, as for `init --questions`.")
@class_options
@options.task_options
@click.option(
    "--only-if",
    metavar="QUESTION=CLASS",
    multiple=True,
    help="Ask it only of rows with this label. Repeat it to allow several classes.",
)
@click.option("--label-column", help="The column of its labels so far. By default, the one named like it.")
@click.option("--first-name", metavar="NAME", help="A name for the only question so far, in place of label.")
@options.project_option
def questions(
    name: str | None,
    add_file: Path | None,
    classes: list[str],
    classes_file: Path | None,
    only_if: tuple[str, ...],
    path: Path | None,
    **declared: Any,
) -> None:
    """List the questions that are asked of each row, after adding any. Earlier rows get a new one alone."""
    if name is None and any((classes, classes_file, only_if, *declared.values())):
        raise click.UsageError("These options describe a new question: name it with --add.")
    project = options.open_project(path)
    added = read_questions(add_file) if add_file else {}
    if name is not None:
        conditions: dict[str, list[str]] = {}
        for earlier, wanted in (options.split_pair(text, "QUESTION=CLASS") for text in only_if):
            conditions.setdefault(earlier, []).append(wanted)
        added[name] = declared | {"classes": described_classes(classes, classes_file), "only_if": conditions}
    for new, given in added.items():
        project.add_question(new, **given)
        echo_notes(project.notes)
    rows = [
        (
            each.name,
            _KINDS[each.task.name],
            f"{len(each.labels()):,}",
            "; ".join(
                f"{earlier} is {' or '.join(map(str, wanted))}" for earlier, wanted in each.only_if.items()
            ),
        )
        for each in map(project.question, project.questions)
    ]
    echo_table([("question", "answer", "labelled", "only if"), *rows])
    suggest(project, "next")
