"""Answers with classes in the cells of a file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from fewlabels.answers.form import as_cell
from fewlabels.answers.spelling import JOINER, NONE, as_number
from fewlabels.errors import InputError

if TYPE_CHECKING:
    from fewlabels.answers.classes import Class, ClassList
    from fewlabels.answers.task import Answer


class ClassCells:
    def choices(self, offered: Iterable[Class]) -> list[tuple[str, str]]:
        return [(str(each.name), each.description) for each in offered]

    def read_column(self, cells: Sequence[Any], decimal: str | None) -> list[Any]:
        return list(cells)

    def spells(self, cell: Any, answer: Answer, classes: ClassList) -> bool:
        try:
            meant = classes.parse(cell, typed=True, accept_new=False)
        except InputError:
            names = [_loosely([classes[at].name, *classes[at].former_names]) for at in answer]
            parts = _loosely(cell)
            return all(parts & own for own in names) and parts <= set().union(*names)
        return meant is not None and meant == classes.current_answer(answer)


def _loosely(label: Any) -> set[Decimal | str]:
    """The names in a label, in a form that a spreadsheet cannot change, as from `01` to `1`."""
    return {as_number(part) for part in as_cell(label).split(JOINER)} - {NONE}
