"""Each row has a number."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from fewlabels.answers.numbers import TwoReadings, number_in, shown_marks
from fewlabels.answers.predictions import Intervals
from fewlabels.answers.spelling import folded, is_blank, is_skip
from fewlabels.errors import InputError, option

if TYPE_CHECKING:
    import pandas as pd

    from fewlabels.answers.classes import Class, ClassList
    from fewlabels.answers.reliability import Guesses, Reliability, Votes
    from fewlabels.answers.task import Answer
    from fewlabels.pool import Floats

SAVED_PRECISION = 1e-8  # a spreadsheet saves about ten digits of a number


class Regression:
    name = "number"
    has_classes = multi_label = False

    def parse(self, label: Any, classes: ClassList, *, typed: bool, accept_new: bool | None) -> Answer:
        return (number_in(label),)

    def import_labels(
        self,
        typed: Mapping[int, Any],
        given: Mapping[int, Any],
        classes: ClassList,
        label_map: Mapping[Any, Any],
        decimal: str | None = None,
    ) -> tuple[dict[int, Answer], list[str]]:
        mapped = {folded(old): new for old, new in label_map.items()}
        labels = {at: mapped.get(folded(label), label) for at, label in sorted({**typed, **given}.items())}
        labels = {at: label for at, label in labels.items() if not (is_blank(label) or is_skip(label))}
        shown = shown_marks(labels.values())
        answers: dict[int, Answer] = {}
        for position, label in labels.items():
            try:
                answers[position] = (number_in(label, decimal, shown),)
            except TwoReadings as error:
                raise InputError(f"row {position:,} (counting from 0): {error.in_file()}") from error
            except InputError as error:
                if "*" not in label_map:
                    remedy = f"or drop such labels with {option('label_map', '--map-label')}"
                    raise InputError(f"row {position:,} (counting from 0): {error}, {remedy}") from error
        dropped = len(labels) - len(answers)
        return answers, [f"dropped the labels that are not numbers ({dropped:,})"] * bool(dropped)

    def label(self, answer: Answer, classes: ClassList) -> float:
        return answer[0]

    def classes_in(self, answer: Answer) -> tuple[int, ...]:
        return ()

    def targets(self, answers: Sequence[Answer], columns: Mapping[int, int]) -> Floats:
        return np.array(answers, dtype=np.float64).reshape(len(answers), 1)

    def reliability(self, votes: Votes, guesses: Guesses | None) -> Reliability:
        from fewlabels.answers.number_reliability import NumberReliability

        return NumberReliability(votes, guesses)

    def known(self, targets: Floats) -> Intervals:

        return Intervals(targets[:, 0], targets[:, 0], targets[:, 0])

    def frame(self, predictions: Intervals, names: Sequence[Any]) -> pd.DataFrame:
        import pandas as pd

        columns = {"label": predictions.values, "low": predictions.low, "high": predictions.high}
        return pd.DataFrame(columns, dtype=np.float64)

    def cells(self) -> NumberCells:
        return NumberCells()

    def with_classes(self, feature: str) -> NoReturn:
        raise InputError(f"{feature} needs classes, and these answers are numbers")


class NumberCells:
    def choices(self, offered: Iterable[Class]) -> None:
        return None

    def read_column(self, cells: Sequence[Any], decimal: str | None) -> list[Any]:
        """The cells that can be read only one way settle `1,250`."""
        shown = shown_marks(cells)

        def read(cell: str) -> float | str:
            try:
                return number_in(cell, decimal, shown)
            except TwoReadings as error:
                raise error.in_file() from error
            except InputError:
                return cell

        return [read(cell) if isinstance(cell, str) and not is_blank(cell) else cell for cell in cells]

    def spells(self, cell: Any, answer: Answer, classes: ClassList) -> bool:
        numbers = (_number(cell, mark) for mark in ".,")
        return any(n is not None and math.isclose(n, answer[0], rel_tol=SAVED_PRECISION) for n in numbers)


def _number(cell: Any, decimal: str | None) -> float | None:
    try:
        return number_in(cell, decimal)
    except InputError:
        return None
