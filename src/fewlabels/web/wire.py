"""Labels and figures as the browser holds them.

An id is text, since JavaScript rounds long numbers. A label is a list of class numbers, which outlast a
rename, or else a number as text.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fewlabels.data.files.cells import as_text
from fewlabels.data.files.options import AmbiguousInput, Choice
from fewlabels.errors import InputError
from fewlabels.project import Question
from fewlabels.wording import counted

WireLabel: TypeAlias = list[int] | str

MOST_STRAYS = 8
PREVIEW_ROWS, PREVIEW_COLUMNS, PREVIEW_CHARACTERS = 5, 200, 160


class LabelWriter:
    """Turns labels into their form in the browser, by the question's classes of the moment."""

    def __init__(self, question: Question) -> None:
        self._numbers = {each.name: each.number for each in question.class_list}

    def __call__(self, label: Any) -> WireLabel:
        names = label if isinstance(label, list) else [label]
        if all(name in self._numbers for name in names):
            return [self._numbers[name] for name in names]
        return ", ".join(map(str, names))


def read_label(question: Question, label: Any) -> Any:
    """The label to tell the question. Its task refuses one of the wrong kind."""
    if isinstance(label, str) and label.strip():
        return label
    if not isinstance(label, list):
        raise InputError("that answer holds no label: reload the page")
    return [class_named(question, number) for number in label]


def class_named(question: Question, number: Any) -> Any:
    if type(number) is not int or number < 0:
        raise InputError("that names no class: reload the page")
    return question.class_name(number)


def question_from_fields(values: dict[str, Any]) -> dict[str, Any]:
    """A question's arguments, from the page's fields. Its classes come as pairs, to keep their order."""
    pairs = values.get("classes", [])
    if not (
        isinstance(pairs, list)
        and all(isinstance(pair, list) and list(map(type, pair)) == [str, str] for pair in pairs)
    ):
        raise InputError("each class needs a name and a description: reload the page")
    return values | {"classes": dict(pairs) or None}


def goal_settings(spec: str | dict[str, Any] | None) -> dict[str, Any] | None:
    """A goal as the page's fields hold it: its `kind` and its settings."""
    if not spec:
        return None
    from fewlabels.goals import parse_goal

    goal: Any = parse_goal(spec)  # a dataclass, which the protocol `Goal` does not say
    return {"kind": goal.kind} | {each.name: getattr(goal, each.name) for each in fields(goal) if each.repr}


def column_preview(columns: Sequence[tuple[str, str, str]], table: pd.DataFrame | None) -> dict[str, Any]:
    """Each column's name, role and reason, with its first cells."""

    def cells(name: str) -> list[str]:
        if table is None or name not in table:
            return []
        return [text[:PREVIEW_CHARACTERS] for text in as_text(table[name].head(PREVIEW_ROWS)).to_pylist()]

    return {
        "columns": [
            {"name": name, "role": role, "reason": reason, "cells": cells(name)}
            for name, role, reason in columns[:PREVIEW_COLUMNS]
        ],
        "moreColumns": max(0, len(columns) - PREVIEW_COLUMNS),
    }


def about_strays(counts: dict[str, int], classes: list[str]) -> AmbiguousInput:
    listed = ", ".join(
        f"“{label[:60]}” ({counted(n, 'row')})" for label, n in list(counts.items())[:MOST_STRAYS]
    )
    more = f" and {len(counts) - MOST_STRAYS:,} more" if len(counts) > MOST_STRAYS else ""
    question = f"Some labels in the file are not among your classes: {listed}{more}. What should happen?"
    choices: list[Choice] = [
        ("Leave those rows unlabelled", {"label_map": {"*": None}}),
    ]
    if classes:  # with several questions, it is not known whose labels these are
        choices.append(("Add them as classes", {"classes": [[label, ""] for label in counts]}))
    if len(counts) == 1:
        choices += [
            (f"Read it as {name}", {"label_map": dict.fromkeys(counts, name)})
            for name in classes[:MOST_STRAYS]
        ]
    return AmbiguousInput(question, question, choices)


def asked(question: AmbiguousInput) -> dict[str, Any]:
    return {"question": question.question, "answers": plain(question.choices)}


def plain(value: Any) -> Any:
    """Dataclasses and NumPy's values as JSON's, with null for what is not finite and names in camel case."""
    if is_dataclass(value):
        return {_camel(each.name): plain(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _camel(name: str) -> str:
    return re.sub(r"_(\w)", lambda found: found[1].upper(), name)
