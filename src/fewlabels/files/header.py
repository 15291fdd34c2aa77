"""Which rows of a sheet are its header, and which are titles or units around it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise, repeat, zip_longest
from statistics import median
from typing import TypeAlias

from fewlabels.errors import InputError
from fewlabels.files import limits
from fewlabels.files.cells import MISSING_MARKS

Cells: TypeAlias = Sequence[str]

_HEAD_ROWS = 300
_HEAD_CELLS = 60_000
_TITLE_ROWS = 30
_USUAL_NAMES = {"id", "row_id", "row_key", "label", "text", "body", "subject"}
FIGURE = re.compile(r"[-+($€£]*\.?\d[\d.,:/ T+\-eEZ]{0,40}[%)€]?")


@dataclass(frozen=True)
class Header:
    names: Cells
    """Empty where the table has no header."""
    start: int
    """The first row of data."""
    notes: tuple[str, ...] = ()


def find_header(sheet: Iterable[Cells], header_row: int | None) -> Header:
    """Only the top of the sheet is read. `header_row` is the user's word, from 1, or 0 for none."""
    if header_row is not None:
        head = list(islice(sheet, header_row))
        if header_row > len(head):
            raise InputError(f"--header-row {header_row} is past the end of the table: give a smaller number")
        return Header(head[header_row - 1] if header_row else (), header_row)
    if not (filled := _head(sheet)):
        return Header((), 0)
    places, rows = list(filled), list(filled.values())
    top = _count_rows_set_apart(rows, places) or _count_short_rows(rows)
    names, start, notes = rows[top], places[top] + 1, []
    if top:
        notes.append(
            f"What stands above row {start} is skipped as a title. If it is not one, give --header-row."
        )
    if header_score(names, rows[top + 1 :]) < 0:
        notes.append(
            "The first row looks like data, so the columns are numbered. If it is not, give --header-row."
        )
        return Header((), places[top], tuple(notes))
    if len(rows) > top + 3 and _holds_units(rows[top + 1], rows[top + 2 :]):
        notes.append("The row below the header is skipped as units. If it is data, give --header-row.")
        start = places[top + 1] + 1
    return Header(names, start, tuple(notes))


def header_score(row: Cells, body: Sequence[Cells]) -> int:
    """Positive where the row looks like names for the rows below, negative where it is like them."""
    if _counts_up(row):
        return len(row)
    columns = chain(_columns([other for other in body if other != row]), repeat([]))
    return sum(map(_vote, row, columns))


def _head(sheet: Iterable[Cells]) -> dict[int, Cells]:
    """The first rows that are not empty, by their place."""
    head: dict[int, Cells] = {}
    for at, row in enumerate(sheet):
        if "".join(row).strip():
            limits.COLUMNS.check(len(row), f"row {at + 1}")
            head[at] = [cell.strip() for cell in row]
            if len(head) >= min(_HEAD_ROWS, 10 + _HEAD_CELLS // len(row)):
                break
    return head


def _count_rows_set_apart(rows: Sequence[Cells], places: Sequence[int]) -> int:
    """Rows that an empty row or a leading # parts from a better header than the first."""
    for at in range(1, min(len(rows) - 1, _TITLE_ROWS // 3)):
        ends_comments = all(row[0].startswith("#") for row in rows[:at]) and not rows[at][0].startswith("#")
        if ends_comments or places[at] > places[at - 1] + 1:
            body = rows[at + 1 :]
            if header_score(rows[at], body) >= max(1, *(header_score(row, body) for row in rows[:at])):
                return at
    return 0


def _count_short_rows(rows: Sequence[Cells]) -> int:
    """A title fills fewer cells than the table below it, and stops short of its right edge."""
    counts = [sum(map(bool, row)) for row in rows]
    edges = [max(place for place, cell in enumerate(row) if cell) for row in rows]
    usual_count, usual_edge = median(counts[len(rows) // 2 :]), median(edges[len(rows) // 2 :])
    for at in range(min(len(rows) - 1, _TITLE_ROWS)):
        if counts[at] >= usual_count or (edges[at] >= usual_edge and 2 * counts[at] >= usual_count):
            # A table whose other columns are mostly blank is no wider than its title.
            is_outdone = counts[at + 1] > counts[at] and header_score(rows[at + 1], rows[at + 2 :]) > 0
            if not is_outdone:
                return at
        elif counts[at] > 1 and header_score(rows[at], rows[at + 1 :]) > max(
            0, header_score(rows[at + 1], rows[at + 2 :])
        ):
            return at
    return len(rows) - 1 if len(rows) == 2 and counts[0] == 1 < counts[1] else 0


def _holds_units(row: Cells, body: Sequence[Cells]) -> bool:
    """No digit, and words only above columns of figures."""
    above = [(cell, below) for cell, below in zip(row, _columns(body), strict=False) if cell]
    return (
        any(cell.casefold() not in (*MISSING_MARKS, "-") for cell, _ in above)
        and not re.search(r"\b\d", " ".join(row))
        and all(_are_figures(below) and cell not in below for cell, below in above)
    )


def _columns(rows: Sequence[Cells]) -> list[list[str]]:
    return [list(filter(None, column)) for column in zip_longest(*rows)]


def _are_figures(cells: Sequence[str]) -> bool:
    return sum(bool(FIGURE.fullmatch(cell)) for cell in cells) > 0.8 * len(cells)


def _counts_up(row: Cells) -> bool:
    """Columns named 2021, 2022, 2023, or 0, 1 beside a nameless index."""
    figures = list(filter(FIGURE.fullmatch, row))
    if len(figures) < (3 if row[0] else 2) or not all(map(str.isdecimal, figures)):
        return False
    return all(int(after) == int(before) + 1 for before, after in pairwise(figures))


def _vote(cell: str, below: Sequence[str]) -> int:
    if cell.casefold() in _USUAL_NAMES and below.count(cell) < 2:
        return 10
    if not cell or not below:
        return 0
    if _are_figures(below):
        return -1 if FIGURE.fullmatch(cell) or cell in below or cell.casefold() in MISSING_MARKS else 3
    if cell in below:
        return -2 if len(below) > 1 else 0
    if len(set(below)) < len(below) / 4:
        return 1
    if median(other.count(" ") + 1 for other in below) < 4:
        return 0
    words = cell.count(" ") + 1
    return 1 if words < 4 else -1
