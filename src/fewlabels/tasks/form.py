"""How an answer is asked for in a file, written into a cell, and recognised there again."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from fewlabels.errors import InputError, option
from fewlabels.tasks.classes import Class, ClassList
from fewlabels.tasks.regression import Regression, decimal_mark, number_in
from fewlabels.tasks.spelling import JOINER, NONE, as_number, is_blank
from fewlabels.tasks.task import Answer

# A spreadsheet saves about ten digits of a number.
SAVED_PRECISION = 1e-8
FEWEST_ROUNDED = 5


@dataclass(frozen=True)
class AnswerForm:
    """What a workbook or another tool offers to the person who answers."""

    choices: list[tuple[str, str]] | None
    """Each class's name and description, or None where a number is typed."""
    several: bool = False
    closed: bool = False

    @classmethod
    def of(cls, classes: ClassList, offered: Iterable[Class] = ()) -> AnswerForm:
        if _holds_numbers(classes):
            return cls(None)
        choices = [(str(each.name), each.description) for each in offered]
        return cls(choices, classes.allows_none, classes.closed)


def as_cell(label: Any) -> str:
    """A label as the text of one cell."""
    return (JOINER.join(map(str, label)) or NONE) if isinstance(label, list | np.ndarray) else str(label)


def read_column(cells: Sequence[Any], classes: ClassList, decimal: str | None) -> list[Any]:
    """The label cells of one file. For numbers, the cells that can be read only one way settle `1,250`."""
    if not _holds_numbers(classes):
        return list(cells)
    mark = decimal or decimal_mark(cells)

    def read(cell: Any) -> Any:
        number, plain = _number(cell, mark), _number(cell, None)
        if number is not None and plain not in (None, number) and not decimal:
            # In a workbook, 1.250 may be a true number beside the text 3,5.
            raise InputError(
                f"{cell!r} can be read two ways, since other labels have a decimal comma: "
                f"write it again, or give {option('decimal')}"
            )
        return cell if number is None else number

    return [read(cell) if isinstance(cell, str) and not is_blank(cell) else cell for cell in cells]


def spells(cell: Any, answer: Answer | None, classes: ClassList) -> bool:
    """Whether a cell still holds that answer, though a spreadsheet respelt it or its class has changed."""
    if answer is not None and _holds_numbers(classes):
        number = _number(cell, None)
        return number is not None and math.isclose(number, answer[0], rel_tol=SAVED_PRECISION)
    try:
        meant = classes.parse(cell, typed=True, accept_new=False)
    except InputError:
        if answer is None:
            return False
        names = [loosely([classes[at].name, *classes[at].former_names]) for at in answer]
        parts = loosely(cell)
        return all(parts & own for own in names) and parts <= set().union(*names)
    return meant is None if answer is None else meant is not None and meant == classes.current_answer(answer)


def only_rounded(
    cells: Sequence[Any], sent: Sequence[Answer], classes: ClassList, n_guesses: int
) -> list[bool]:
    """Which cells are numbers that were rounded with their whole column, and so are no corrections."""
    if not _holds_numbers(classes):
        return [False] * len(cells)
    rounded = []
    for cell, (old,) in zip(cells, sent, strict=True):
        new = _number(cell, None)
        digits = 0 if new is None or new.is_integer() else -int(Decimal(repr(new)).as_tuple().exponent)
        rounded.append(new is not None and new != old and abs(new - old) <= 0.50001 * 10**-digits)
    whole_column = sum(rounded) >= max(FEWEST_ROUNDED, n_guesses / 2)
    return [each and whole_column for each in rounded]


def loosely(label: Any) -> set[Decimal | str]:
    """The names in a label, in a form that a spreadsheet cannot change, as from `01` to `1`."""
    return {as_number(part) for part in as_cell(label).split(JOINER)} - {NONE}


def _holds_numbers(classes: ClassList) -> bool:
    return isinstance(classes.task, Regression)


def _number(cell: Any, decimal: str | None) -> float | None:
    try:
        return number_in(cell, decimal)
    except InputError:
        return None
