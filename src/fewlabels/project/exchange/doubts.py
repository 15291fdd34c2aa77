"""Reasons to hold a file back, each a sign that a spreadsheet changed what people typed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabels.answers import Answer, Task
from fewlabels.answers.classes import ClassList
from fewlabels.answers.numbers import cell_value
from fewlabels.answers.spelling import as_number
from fewlabels.data.files.tables import has_typed_cells
from fewlabels.errors import InputError, option
from fewlabels.project.exchange.lines import Line
from fewlabels.project.exchange.returned import ReturnedFile
from fewlabels.store.classes import read_classes
from fewlabels.store.database import Database
from fewlabels.store.exports import read_guesses
from fewlabels.store.workspace import Workspace

FEWEST_CHECKED, FEWEST_LABELS = 10, 6
"""The fewest answers that are compared with guesses, and the fewest labels from which those are made."""
SHIFTS = (1, -1, 2, -2)
SLIP_RATE = 0.1
"""The share of answers that may have nothing to do with their rows."""
ODDS, ODDS_WITH_LAST_BLANK = 100, 2
_TINY = 1e-300


def require_numbers_as_typed(
    db: Database, question: Workspace, file: ReturnedFile, lines: list[Line], classes: ClassList
) -> None:
    """A spreadsheet saves 0.42 as 42% if the column is formatted so, and the class 1.10 as 1.1."""
    if not lines or file.studio_aliases is not None or has_typed_cells(file.path):
        return
    columns = file.answer_columns[question]
    labels = file.table[columns.label] if columns.label else pd.Series([], dtype=str)
    # For an export, that option would also store whatever the spreadsheet has made of its labels.
    is_export = file.keys.in_export.any()
    remedy = "" if is_export else f". If every cell is as it was typed, give {option('take all')}"
    if not question.task.has_classes:
        is_formatted = bool(is_export and labels.str.contains("%").any())
        if line := _doubtful_percentage(db, question, lines, is_formatted):
            raise InputError(
                f"{line.cell!r} in {file.name_of(line.index)} can be read two ways, since a spreadsheet "
                f"shows 0.42 as 42% when it is formatted as percentages: write plain numbers{remedy}"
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
                f"use a workbook from fewlabels, where answers stay text{remedy}"
            )
        return


def _doubtful_percentage(
    db: Database, question: Workspace, lines: list[Line], is_formatted: bool
) -> Line | None:
    """42% is read as 42, which is in doubt if the labels were formatted so, or earlier answers are small."""
    if not (percentages := [line for line in lines if "%" in line.cell]):
        return None
    if is_formatted:
        return percentages[0]
    earlier = question.ledger.snapshot(db).answers.values()
    largest = max((abs(each.classes[0]) for each in earlier if each.classes), default=0) or np.inf
    limit = 1 if largest <= 1 else 10 * largest
    return next((line for line in percentages if 100 * abs(cell_value(line.cell, ".", "")) > limit), None)


def _spellings(names: Iterable[str]) -> dict[Decimal | str, set[str]]:
    """The names that are numbers, by their value."""
    spellings = defaultdict[Decimal | str, set[str]](set)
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
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names
        ]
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
        if len(given) < FEWEST_CHECKED or len(set(given.values())) == 1:
            continue
        indices = np.flatnonzero(file.keys.in_batch & (file.keys.numbers == batch))
        means = pd.DataFrame(guesses.means, guesses.positions).loc[file.positions[indices]].to_numpy()
        targets = np.full(means.shape, np.nan)
        targets[np.isin(indices, list(given))] = task.targets(list(given.values()), columns)
        if misplaced(task, targets, means):
            raise InputError(
                f"the answers in its column {file.answer_columns[question].label!r} do not fit the rows "
                "beside them, as after deleting a cell or sorting that column alone. Check them, from the "
                f"last row up. If every answer is right, give {option('take all')}"
            )


def misplaced(task: Task, targets: np.ndarray, guesses: np.ndarray) -> bool:
    """Whether the answers are far likelier to have been moved than to stand beside their own rows.

    Both arrays are lines × classes, in the file's order. A line with no answer has NaN as its targets.

    Each rival says that from some line down, the answers follow the guesses of a nearby line, or of none.
    The mean of their likelihood ratios has expectation 1 for honest answers and a calibrated model, so by
    Markov's inequality it reaches `ODDS` in at most one such batch in `ODDS`.

    A deleted cell leaves just the last line blank, which people seldom do. Then lower odds are enough.
    """
    variance = np.nanmean((targets - guesses) ** 2) + _TINY

    def likelihoods(means: np.ndarray) -> np.ndarray:
        if not task.has_classes:
            return np.exp(-((targets - means) ** 2) / (2 * variance))[:, 0]
        if task.multi_label:
            return (targets * means + (1 - targets) * (1 - means)).prod(axis=1)
        return (targets * means).sum(axis=1)

    by_chance = likelihoods(guesses.mean(axis=0)) + _TINY
    own, *shifted = (
        (1 - SLIP_RATE) * likelihoods(np.roll(guesses, shift, axis=0)) + SLIP_RATE * by_chance
        for shift in (0, *SHIFTS)
    )
    from_the_end = np.nancumsum(np.log(np.array([*shifted, by_chance]) / own)[:, ::-1], axis=1)
    is_blank = np.isnan(targets[:, 0])
    ends_early, moved_up = is_blank[-1] and is_blank.sum() == 1, from_the_end[SHIFTS.index(-1)]
    if ends_early and _exceeds(moved_up, ODDS_WITH_LAST_BLANK):
        return True
    return _exceeds(from_the_end, ODDS)


def _exceeds(log_ratios: np.ndarray, odds: float) -> bool:
    """Whether the mean of the ratios does."""
    return bool(np.logaddexp.reduce(log_ratios, axis=None) > np.log(odds * log_ratios.size))
