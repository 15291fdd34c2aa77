"""Reasons to hold a file back, each a sign that a spreadsheet changed what people typed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabels.answers import Answer
from fewlabels.answers.classes import ClassList
from fewlabels.answers.spelling import as_number
from fewlabels.data.files.tables import has_typed_cells
from fewlabels.errors import InputError, option
from fewlabels.project.exchange.lines import Line
from fewlabels.project.exchange.returned import ReturnedFile
from fewlabels.store.classes import read_classes
from fewlabels.store.database import Database
from fewlabels.store.exports import read_guesses
from fewlabels.store.workspace import Workspace

FEWEST_CHECKED = 13
"""Fewer answers cannot reach `SURE`."""
FEWEST_LABELS = 6
"""With fewer, no model is worth comparing a batch with."""
SHIFTS = (1, -1, 2, -2)
SURE, UNSURE = 3.5, 1.5
"""In standard deviations. A sum of terms symmetric about 0 passes z with a chance below exp(-z²/2)."""


def require_numbers_as_typed(
    question: Workspace, file: ReturnedFile, lines: list[Line], classes: ClassList
) -> None:
    """A spreadsheet saves 0.42 as 42% if the column is formatted so, and the class 1.10 as 1.1."""
    if not lines or file.studio_aliases is not None or has_typed_cells(file.path):
        return
    columns, remedy = (
        file.answer_columns[question],
        f"If every cell is as it was typed, give {option('take')} all",
    )
    labels = file.table[columns.label] if columns.label else pd.Series([], dtype=str)
    if question.task.cells().choices(()) is None:
        percentages = [line for line in lines if line.export is not None and "%" in line.cell]
        if percentages and labels.str.contains("%").any():
            raise InputError(
                f"its labels were formatted as percentages, so {percentages[0].cell!r} in "
                f"{file.name_of(percentages[0].index)} can be read two ways: "
                f"format them as plain numbers. {remedy}"
            )
        return
    spellings = _spellings(str(each.name) for each in classes)
    for line in lines:
        cell = line.cell.strip().replace(",", ".")
        others = sorted(spellings.get(as_number(cell), set()) - {cell})
        if not others or cell != _as_saved(cell) or (len(others) == 1 and _means(cell, others[0], classes)):
            continue
        column = columns.correction if line.ruling and line.sent is None else columns.label
        if not _kept_as_text(file, column, labels):
            raise InputError(
                f"{line.cell!r} in {file.name_of(line.index)} may have been typed as {others[0]!r}, since a "
                f"spreadsheet saves that as a number: "
                f"use a workbook from fewlabels, where answers stay text. {remedy}"
            )
        return


def _spellings(names: Iterable[str]) -> dict[Decimal | str, set[str]]:
    """The names that are numbers, by their value."""
    spellings = defaultdict(set)
    for name in names:
        if isinstance(value := as_number(name), Decimal):
            spellings[value].add(name.strip().replace(",", "."))
    return spellings


def _as_saved(number: str) -> str:
    return f"{Decimal(number).normalize():f}"


def _means(cell: str, name: str, classes: ClassList) -> bool:
    return classes.find(cell, as_text=True) == classes.find(name, as_text=True)


def _kept_as_text(file: ReturnedFile, column: str | None, labels: pd.Series) -> bool:
    """A workbook says which cells are text. In a CSV file, two spellings of one number show it."""
    if file.path.suffix.lower() in (".xlsx", ".xlsm"):
        return not _has_number_cells(file.path, column)
    columns = (labels, file.table[column])
    return any(len(each) > 1 for cells in columns for each in _spellings(cells.unique()).values())


def _has_number_cells(path: Path, column: str | None) -> bool:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        sheets = [book.get_sheet_by_name(name).to_python() for name in book.sheet_names]
    columns = (cells for rows in sheets for cells in zip(*rows, strict=True) if column in cells)
    return any(isinstance(cell, int | float) for cells in columns for cell in cells)


def require_answers_beside_their_rows(
    db: Database, question: Workspace, file: ReturnedFile, answers: Mapping[Line, Answer | None]
) -> None:
    """Nothing protects a CSV batch from a deleted cell, or from a sort of its answers alone.

    So the model's guesses are kept when it goes out, and `add` compares them without fitting a model.
    """
    task, retired = question.task, read_classes(db).retired
    for batch in file.holders:
        guesses = read_guesses(db, batch)
        if guesses is None or not retired.isdisjoint(guesses.classes):
            continue
        columns = {number: place for place, number in enumerate(guesses.classes)}
        given = {
            line.index: answer
            for line, answer in answers.items()
            if line.batch == batch and answer is not None and columns.keys() >= {*task.classes_in(answer)}
        }
        if len(given) < FEWEST_CHECKED:
            continue
        indices = np.flatnonzero(file.keys.in_batch & (file.keys.numbers == batch))
        means = pd.DataFrame(guesses.means, guesses.positions).loc[file.positions[indices]].to_numpy()
        targets = np.full(means.shape, np.nan)
        targets[np.isin(indices, list(given))] = task.targets(list(given.values()), columns)
        if misplaced(targets, means):
            raise InputError(
                f"the answers in its column {file.answer_columns[question].label!r} do not fit the rows "
                "beside them, as after deleting a cell or sorting that column alone. Check them, from the "
                f"last row up. If every answer is right, give {option('take')} all"
            )


def misplaced(targets: np.ndarray, guesses: np.ndarray) -> bool:
    """Whether answers fit a sure model's guesses no better than chance, or fit nearby rows' guesses better.

    Both are lines × classes, in the file's order. A line with no answer has NaN as its targets.
    """
    answered = ~np.isnan(targets[:, 0])
    targets, guesses = (each - each[answered].mean(axis=0) for each in (targets, guesses))
    targets[~answered] = 0
    fit = (targets * guesses).sum(axis=1)
    expected_fit = (guesses**2).sum(axis=1) * answered
    if _deviations(fit)[-1] < UNSURE and _deviations(expected_fit - fit)[-1] > SURE:
        return True
    # A deleted or inserted cell moves all the answers below it, so each run up to the last line is tried.
    gains = ((targets * np.roll(guesses, shift, axis=0)).sum(axis=1) - fit for shift in SHIFTS)
    return any(_deviations(gain[::-1]).max() > SURE for gain in gains)


def _deviations(terms: np.ndarray) -> np.ndarray:
    """How many standard deviations above 0 the sum of the first 1, 2, … terms lies."""
    return np.cumsum(terms) / np.sqrt(np.cumsum(terms**2) + np.finfo(float).tiny)
