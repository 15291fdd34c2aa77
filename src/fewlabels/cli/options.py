"""Options that several commands share."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from fewlabels.errors import InputError

if TYPE_CHECKING:
    from fewlabels.project import Project, Question

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path)
PROJECT_SUFFIX = ".fewlabels"


def together(*options: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def split_commas(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    """For an option that may be repeated, or list several values."""
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


def _one_or_several(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> Any:
    return list(values) if values[1:] else next(iter(values), None)


def _label_map(
    _context: click.Context, _option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str | None]:
    return {old: new or None for old, new in map(split_pair, values)}


def _roles(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    return dict(split_pair(value, "COLUMN=ROLE") for value in values)


def split_pair(text: str, form: str = "OLD=NEW") -> tuple[str, str]:
    """At the last `=`, unless `==` marks the place, as it must for `<=50K==low`."""
    old, mark, new = text.partition("==") if "==" in text else text.rpartition("=")
    if not mark or not old.strip():
        raise InputError(f"{text!r} is not of the form {form}")
    return old.strip(), new.strip()


def people_option(help_text: str) -> Decorator:
    return click.option(
        "--by", "people", metavar="NAMES", multiple=True, callback=split_commas, help=help_text
    )


project_option = click.option(
    "-p",
    "--project",
    "path",
    type=PATH,
    help="The project's folder. By default, the only one in this folder.",
)
question_option = click.option(
    "-q", "--question", metavar="NAME", help="The question, in a project that has several."
)
by_option = click.option("--by", metavar="NAME", help="Whose work this is. By default, the login name.")
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace an edited export, or a file that fewlabels did not write."
)
features_option = click.option(
    "--features", metavar="FILE", help="Your own features: a .npy or .npz file, or a column of embeddings."
)
label_map_option = click.option(
    "--map-label",
    "label_map",
    metavar="OLD=NEW",
    multiple=True,
    callback=_label_map,
    help='Rename an imported label. OLD= drops it, and "*=" drops all that are not classes.',
)
label_options = together(
    click.option(
        "--label-column",
        multiple=True,
        callback=_one_or_several,
        help="The column of labels known so far, if it is not `label`. Repeat it for one column a person.",
    ),
    click.option("--person-column", help="The column that says who answered, with a line for each answer."),
)
use_option = click.option(
    "--use",
    metavar="COLUMNS",
    multiple=True,
    callback=split_commas,
    help="Use these columns as features, whatever they look like.",
)
hint_options = together(
    click.option(
        "--hint-column", multiple=True, help="A column of labels that may be wrong, such as an LLM's."
    ),
    click.option("--hint-confidence", multiple=True, help="The column of each hint column's confidences."),
)
task_options = together(
    click.option(
        "--goal", metavar="SPEC", help="What to prove, such as accuracy:at_least=0.97. See `goal --help`."
    ),
    click.option("--multi-label", is_flag=True, help="A row may have several classes, or none."),
    click.option("--regression", is_flag=True, help="Each answer is a number."),
)
role_options = together(
    use_option,
    click.option(
        "--ignore",
        metavar="COLUMNS",
        multiple=True,
        callback=split_commas,
        help="Leave these columns out of the features.",
    ),
    click.option(
        "--as",
        "roles",
        metavar="COLUMN=ROLE",
        multiple=True,
        callback=_roles,
        help="Read a column as text, number, date, category, picture or document.",
    ),
)
column_options = together(
    click.option("--id-column", help="The column that names each row. By default, rows are numbered from 0."),
    role_options,
    hint_options,
    features_option,
    click.option(
        "--encoder",
        help="For text: auto (the default), english, multilingual, minilm, words (no download), "
        "or a sentence-transformers model.",
    ),
)
reading_options = together(
    click.option("--sheet", help="A workbook's sheet, by name or number."),
    click.option(
        "--header-row", type=click.IntRange(min=0), help="The row of column names, from 1; 0 for none."
    ),
    click.option("--data-row", type=click.IntRange(min=1), help="The first row of data, from 1."),
    click.option("--separator", help="What separates the cells, such as ; or tab."),
    click.option("--encoding", help="The text's encoding, such as cp1252."),
)
decimal_option = click.option(
    "--decimal", metavar="point|comma", help="The decimal mark of ambiguous numbers, such as 1,250."
)
cell_options = together(
    decimal_option,
    click.option("--date-order", metavar="dmy|mdy", help="The order of ambiguous dates, such as 03/04/2020."),
    click.option("--picture-folder", type=PATH, help="Where the paths of pictures or documents start."),
)
data_options = together(
    reading_options,
    cell_options,
    click.option("--all-rows", is_flag=True, default=None, help="Keep empty rows, and a last row of totals."),
    click.option("--label-separator", help="What joins several classes in the label column, or none."),
)


def open_project(path: Path | None) -> Project:
    from fewlabels.project import Project

    return Project.open(path or only_project())


def open_question(path: Path | None, name: str | None) -> Question:
    """Without a name this is the whole project, whose methods ask for one where they need it."""
    project = open_project(path)
    return project if name is None else project.question(name)


def only_project() -> Path:
    found = projects_here()
    if not found:
        raise InputError(
            "there is no project in this folder: run `fewlabels init DATA`, or name one with --project"
        )
    if len(found) > 1:
        raise InputError(
            f"there are several projects here ({', '.join(map(str, found))}): choose one with --project"
        )
    return found[0]


def projects_here() -> list[Path]:
    from fewlabels.store.database import FILE_NAME

    stores = Path().glob(f"*/{FILE_NAME}")
    return sorted(store.parent for store in stores if not store.parent.name.startswith("."))


def import_from_here() -> None:
    """Let `module:name` find a strategy in this folder. It comes last, so it hides no installed module."""
    sys.path.append(str(Path.cwd()))
