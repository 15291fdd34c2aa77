"""How an answer is asked for in a file, written into a cell, and recognised there again."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabels.answers.classes import Class, ClassList
from fewlabels.answers.spelling import JOINER, NONE, is_skip
from fewlabels.answers.task import Answer


@dataclass(frozen=True)
class AnswerForm:
    """What a workbook or another tool offers to the person who answers."""

    choices: list[tuple[str, str]] | None
    """Each class's name and description, or None where a number is typed."""
    several: bool = False
    closed: bool = False
    condition: str = ""
    """A sentence that says which rows need an answer, unless all do."""

    @classmethod
    def of(cls, classes: ClassList, offered: Iterable[Class] = (), condition: str = "") -> AnswerForm:
        return cls(classes.task.cells().choices(offered), classes.allows_none, classes.closed, condition)


def as_cell(label: Any) -> str:
    """A label as the text of one cell."""
    return (JOINER.join(map(str, label)) or NONE) if isinstance(label, list | np.ndarray) else str(label)


def spells(cell: Any, answer: Answer | None, classes: ClassList) -> bool:
    """Whether a cell still holds that answer, or with None a skip."""
    return is_skip(cell) if answer is None else classes.task.cells().spells(cell, answer, classes)
