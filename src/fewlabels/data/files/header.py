"""Which rows of a sheet are its header, which may take several, and which are titles or units around it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise, repeat, zip_longest
from statistics import median
from typing import TypeAlias

from fewlabels.data.files import limits
from fewlabels.data.files.cells import MISSING_MARKS
from fewlabels.data.files.names import NAME_JOINER, listed, plain_name
from fewlabels.data.files.options import AmbiguousInput, ReadOptions
from fewlabels.data.files.own_columns import is_our_file
from fewlabels.errors import InputError, option

Cells: TypeAlias = Sequence[str]

_HEAD_ROWS = 300
_HEAD_CELLS = 60_000
_TESTED_CELLS = 60
_TITLE_ROWS = 30
_HEADER_ROWS = 4
_MANY_ANSWERS = 20
# What Qualtrics and SurveyMonkey write below a question.
_SURVEY_MARK = re.compile(r'(?i)\{"ImportId".*|Open.Ended.Response')
_QUESTION_CODE = re.compile(r"[A-Za-z]{1,2}\d\w*")
_USUAL_NAMES = {"id", "row_id", "row_key", "label", "text", "body", "subject"}
FIGURE = re.compile(r"[-+($€£]*\.?\d[\d.,:/ T+\-eEZ]{0,40}[%)€]?")


@dataclass(frozen=True)
class Header:
    names: Cells
    """Empty where the table has no header."""
    start: int
    """The first row of data."""
    notes: tuple[str, ...] = ()


def find_header(sheet: Iterable[Cells], options: ReadOptions) -> Header:
    """Only the top of the sheet is read."""
    filled = _head(sheet, max(0, (options.header_row or 0) - 1))
    places, rows = list(filled), list(filled.values())
    if options.header_row and not rows:
        raise InputError(
            f"{option('header_row')} {options.header_row} is past the end of the table: give a smaller number"
        )
    if options.header_row == 0 or not rows:
        return Header((), (options.data_row or 1) - 1)
    if options.header_row and places[0] >= options.header_row:
        return Header((), options.header_row)
    top, notes = 0, []
    if options.header_row is None:
        top = _count_rows_set_apart(rows, places) or _count_short_rows(rows)
        if top and places[top] == places[top - 1] + 1 and _spans(rows[top - 1], rows[top]):
            top -= 1
        if top:
            notes.append(
                f"Everything above row {places[top] + 1} is skipped as a title. "
                f"If the column names are there, give their row as {option('header_row')}."
            )
        is_named = options.data_row is not None or any(map(_is_survey, rows[top : top + _HEADER_ROWS]))
        if not is_named and header_score(rows[top], rows[top + 1 :]) < 0:
            notes.append(
                f"Row {places[top] + 1} looks like data, so the columns are numbered. "
                f"If it holds their names, give {option('header_row')} {places[top] + 1}."
            )
            return Header((), places[top], tuple(notes))
    if options.data_row is not None:
        if options.data_row <= places[top] + 1:
            raise InputError(
                f"{option('data_row')} must come after the header, which is row {places[top] + 1}: "
                "give a larger number"
            )
        named = [row for at, row in filled.items() if places[top] <= at < options.data_row - 1]
        return Header(_joined_names(named), options.data_row - 1, tuple(notes))
    if is_our_file(rows[top]):
        return Header(rows[top], places[top] + 1, tuple(notes))
    end = top + 1
    remedy = f"If it is data, give {option('data_row')} {places[top] + 2}."
    if (
        options.header_row is None
        and len(rows) > end + 2
        and _holds_units(rows[end], rows[end + 1 :], rows[top])
    ):
        notes.append(f"The row below the header seems to hold units, and is skipped. {remedy}")
        return Header(rows[top], places[end] + 1, tuple(notes))
    while end < min(len(rows), top + _HEADER_ROWS) and _continues_header(rows[top:], end - top, places[end]):
        notes.append(f"Row {places[end] + 1} is read as part of the header. {remedy}")
        end += 1
    return Header(_joined_names(rows[top:end]), places[end - 1] + 1, tuple(notes))


def header_score(row: Cells, body: Sequence[Cells]) -> int:
    """Positive where the row looks like names for the rows below, negative where it is like them."""
    if _counts_up(row):
        return len(row)
    columns = chain(_columns([other for other in body if other != row]), repeat([]))
    return sum(map(_vote, row, columns))


def _head(sheet: Iterable[Cells], start: int) -> dict[int, Cells]:
    """The first rows from `start` on that are not empty, by their place."""
    head: dict[int, Cells] = {}
    for at, row in islice(enumerate(sheet), start, None):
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
        if (ends_comments or places[at] > places[at - 1] + 1) and not _is_survey(rows[at]):
            body = rows[at + 1 :]
            score, above = header_score(rows[at], body), [header_score(row, body) for row in rows[:at]]
            # Below a header and some data, a short answer such as "Good" is no second header.
            follows_data = min(above[1:], default=0) < 0 and all(map(all, rows[:at]))
            is_table = follows_data and min(map(len, rows[:at])) >= len(rows[at]) >= score
            if score >= max(1, *above) and not is_table:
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


def _spans(upper: Cells, lower: Cells) -> bool:
    """Whether `upper` is the top of the header and no title: `lower` cannot name the columns by itself."""
    if sum(map(bool, upper)) < 2 or any(map(FIGURE.fullmatch, upper)):
        return False
    names = list(filter(None, lower))
    fills_gap = any(above and not cell for above, cell in zip(upper[1:], lower[1:], strict=False))
    return fills_gap or len(set(names)) < len(names) or _is_survey(lower)


def _is_survey(row: Cells) -> bool:
    return any(map(_SURVEY_MARK.fullmatch, row))


def _continues_header(rows: Sequence[Cells], at: int, place: int) -> bool:
    """Whether `rows[at]` is more of the header `rows[0]`. It is data if any cell is like those below it.

    The column's name again settles it. A word above figures, or a question above answers, is a strong sign
    of a header. A value that its category never has, or a cell in a column with no name, is a weak one.
    """
    row = rows[at]
    if any(map(_is_survey, rows[at:_HEADER_ROWS])):
        return True
    body = rows[max(at + 1, min(_HEADER_ROWS, len(rows) - 3)) :]
    strong = weak = 0
    for name, cell, below in zip(chain(rows[0], repeat("")), row, _columns(body), strict=False):
        values = [each for each in below if each.casefold() not in MISSING_MARKS]
        if cell.casefold() in (*MISSING_MARKS, "-") or len(values) < 3:
            continue
        if (cell in values and len(set(values)) > 1) or (FIGURE.fullmatch(cell) and _are_figures(values)):
            return False
        is_question = cell.endswith("?") and not any(each.endswith("?") for each in values)
        is_new_level = cell not in values and len(set(values)) < len(values) / 4 and not _are_figures(values)
        is_code = _QUESTION_CODE.fullmatch(name) is not None
        may_be_asked = is_code or (len(values) >= _MANY_ANSWERS and name.casefold() not in _USUAL_NAMES)
        is_strong = (
            (all(map(FIGURE.fullmatch, values)) and not re.match(r"\W*\d", cell))
            or (is_question and may_be_asked)
            or (is_new_level and (cell == "Response" or (is_code and " " in cell)))
        )
        strong += 2 if _is_same_name(cell, name) and cell not in values else is_strong
        weak += not name or (is_new_level and not is_strong)
    if (strong == 1 and not weak) or (not strong and weak > 2):
        raise AmbiguousInput(
            f"row {place + 1} ({listed(filter(None, row), 3)}) is unlike the rows below it: give "
            f"{option('data_row')} {place + 2} if it is part of the header, or {place + 1} if it is data",
            f"Is row {place + 1} ({listed(filter(None, row), 3)}) part of the header?",
            [("It is part of the header", {"data_row": place + 2}), ("It is data", {"data_row": place + 1})],
        )
    return strong > 0


def _is_same_name(one: str, other: str) -> bool:
    return plain_name(one) == plain_name(other) != ""


def _joined_names(rows: Sequence[Cells]) -> Cells:
    """`Q3` above `Why?` gives `Q3: Why?`. A name also stands over the blank cells to its right."""
    if len(rows) == 1:
        return rows[0]
    names, spanning = [], ""
    for first, *others in zip_longest(*rows, fillvalue=""):
        spanning = first or spanning
        parts = [spanning] if spanning and (first or any(others)) else []
        for cell in others:
            says_nothing = not cell or cell.casefold() == "response" or _SURVEY_MARK.fullmatch(cell)
            if not says_nothing and not any(_is_same_name(cell, part) for part in parts):
                parts.append(" ".join(cell.split()))
        names.append(NAME_JOINER.join(parts))
    return names


def _holds_units(row: Cells, body: Sequence[Cells], names: Cells) -> bool:
    """No digit, and words only between a column's name and its figures."""
    above = [(cell, below) for cell, below in zip(row, _columns(body), strict=False) if cell]
    return (
        any(cell.casefold() not in (*MISSING_MARKS, "-") for cell, _ in above)
        and all(name for name, cell in zip(names, row, strict=False) if cell)
        and not any(map(_is_same_name, names, row))
        and not re.search(r"\b\d", " ".join(row))
        and all(_are_figures(below) and cell not in below for cell, below in above)
    )


def _columns(rows: Sequence[Cells]) -> list[list[str]]:
    return [list(filter(None, column)) for column in zip_longest(*rows)]


def _are_figures(cells: Sequence[str]) -> bool:
    some = cells[:: 1 + len(cells) // _TESTED_CELLS]
    return sum(map(bool, map(FIGURE.fullmatch, some))) > 0.8 * len(some)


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
