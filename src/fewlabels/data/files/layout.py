"""From a grid of text cells to a table: which rows are a title, the header, the data and a footer."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain, islice, pairwise, repeat, takewhile, zip_longest
from statistics import median
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.answers.numbers import MARKS, cell_value
from fewlabels.data.files import limits
from fewlabels.data.files.cells import MISSING_MARKS
from fewlabels.data.files.names import NAME_JOINER, listed, plain_name, unique_names
from fewlabels.data.files.options import AmbiguousInput, ReadOptions
from fewlabels.data.files.own_columns import is_our_file
from fewlabels.errors import InputError, option

Cells: TypeAlias = Sequence[str]

UNCALCULATED = "#UNCALCULATED!"
"""Stands in a workbook's cell for a formula whose value was never stored."""

_TAIL_ROWS = 50
_FOOTER_ROWS = 10
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?|(gesamt)?summe:?|gesamt:?")
_HEAD_ROWS = 300
_HEAD_CELLS = 60_000
_TESTED_CELLS = 60
_TITLE_ROWS = 30
_HEADER_ROWS = 4
_MANY_ANSWERS = 20
# What Qualtrics and SurveyMonkey write below a question.
_SURVEY_MARK = re.compile(r"(?i)\W{1,6}ImportId\W.*|Open.Ended.Response")
_QUESTION_CODE = re.compile(r"[A-Za-z]{1,2}\d\w*")
_USUAL_NAMES = {"id", "row_id", "row_key", "label", "class", "text", "body", "subject"}
_FIGURE = re.compile(r"[-+($€£]*\.?\d[\d.,:/ T+\-eEZ]{0,40}[%)€]?")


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
    if sum(map(bool, upper)) < 2 or any(map(_FIGURE.fullmatch, upper)):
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
        if (cell in values and len(set(values)) > 1) or (_FIGURE.fullmatch(cell) and _are_figures(values)):
            return False
        is_question = cell.endswith("?") and not any(each.endswith("?") for each in values)
        is_new_level = cell not in values and len(set(values)) < len(values) / 4 and not _are_figures(values)
        is_code = _QUESTION_CODE.fullmatch(name) is not None
        may_be_asked = is_code or (len(values) >= _MANY_ANSWERS and name.casefold() not in _USUAL_NAMES)
        is_strong = (
            (all(map(_FIGURE.fullmatch, values)) and not re.match(r"\W*\d", cell))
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
    return sum(map(bool, map(_FIGURE.fullmatch, some))) > 0.8 * len(some)


def _counts_up(row: Cells) -> bool:
    """Columns named 2021, 2022, 2023, or 0, 1 beside a nameless index."""
    figures = list(filter(_FIGURE.fullmatch, row))
    if len(figures) < (3 if row[0] else 2) or not all(map(str.isdecimal, figures)):
        return False
    return all(int(after) == int(before) + 1 for before, after in pairwise(figures))


def _vote(cell: str, below: Sequence[str]) -> int:
    if cell.casefold() in _USUAL_NAMES and below.count(cell) < 2:
        return 10
    if not cell or not below:
        return 0
    if _are_figures(below):
        return -1 if _FIGURE.fullmatch(cell) or cell in below or cell.casefold() in MISSING_MARKS else 3
    if cell in below:
        return -2 if len(below) > 1 else 0
    if len(set(below)) < len(below) / 4:
        return 1
    if median(other.count(" ") + 1 for other in below) < 4:
        return 0
    words = cell.count(" ") + 1
    return 1 if words < 4 else -1


def grid_of(rows: Sequence[Cells], source: str) -> pa.Table:
    """Rows of any lengths as columns of text, padded with blanks."""
    width = max(map(len, rows), default=0)
    limits.COLUMNS.check(width, source)
    limits.PADDED_CELLS.check(width * len(rows) - sum(map(len, rows)), source)
    columns = [pa.array(cells, pa.large_string()) for cells in zip_longest(*rows, fillvalue="")]
    return pa.table(columns, names=[str(place) for place in range(width)])


def to_table(
    body: pa.Table, header: Header, options: ReadOptions, source: str, blank_lines: int = 0
) -> pd.DataFrame:
    """The data under their names, less columns that have neither name nor content.

    Empty rows and a footer are skipped too, unless `options.all_rows` is set, and `attrs["notes"]` says so.
    `blank_lines` is the number of empty rows that the caller has skipped already.
    """
    unfilled = max(0, len(header.names) - body.num_columns)
    limits.PADDED_CELLS.check(unfilled * len(body), source)
    blanks = [pa.repeat(pa.scalar("", pa.large_string()), len(body))] * unfilled
    named = zip_longest(header.names, body.columns + blanks, fillvalue="")
    kept = [(name, cells) for name, cells in named if name.strip() or pc.any(_filled(cells)).as_py()]
    table = pa.table([cells for _, cells in kept], names=unique_names(name for name, _ in kept))
    notes = list(header.notes)
    if not options.all_rows:
        if len(kept) > 1 and len(table) and not pc.all(_filled(table[0])).as_py():
            table = table.filter(reduce(pc.or_, map(_filled, table.columns)))
            blank_lines += len(body) - len(table)
        table = _without_footer(_without_repeated_header(table, notes), notes)
        if blank_lines:
            rows = "1 empty row is" if blank_lines == 1 else f"{blank_lines:,} empty rows are"
            notes.append(
                f"{rows} skipped, and not counted in row_id. To keep them, give {option('all_rows')}."
            )
    frame = table.to_pandas()
    frame.attrs["notes"] = notes
    return frame


def _filled(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.and_not(pc.not_equal(cells, ""), pc.utf8_is_space(cells))


def _without_repeated_header(table: pa.Table, notes: list[str]) -> pa.Table:
    """Files that were joined end to end bring a header each."""
    names = table.column_names
    if len(names) < 2 or not len(table) or not pc.any(pc.equal(table[1], names[1])).as_py():
        return table
    is_header = reduce(pc.and_, (pc.equal(table[name], name) for name in names[1:]))
    is_header = pc.and_(is_header, pc.is_in(pc.utf8_ltrim(table[0], "\ufeff"), pa.array([names[0], ""])))
    if repeats := pc.sum(is_header).as_py():
        notes.append(f"The header is repeated in {repeats:,} of the rows, which are skipped.")
    return table.filter(pc.invert(is_header))


def _without_footer(table: pa.Table, notes: list[str]) -> pa.Table:
    """Skips closing lines and a row of totals, and adds to `notes`. A row that could be data is kept."""
    tail = table.slice(max(0, len(table) - _TAIL_ROWS))
    columns = ([cell.strip() for cell in cells.to_pylist()] for cells in tail.columns)
    rows: list[Cells] = list(zip(*columns, strict=True))
    remedy = f"If it is data, give {option('all_rows')}."
    if lines := _count_closing_lines(rows):
        first_line = f"{rows[-lines][0]!r:.60}"
        if _is_unlike(rows[-lines:], rows[:-lines]):
            rows, table = rows[:-lines], table.slice(0, len(table) - lines)
            notes.append(f"{first_line} and what follows is skipped as a footer. {remedy}")
        elif _count_filled(rows[-lines - 1]) > 2:
            notes.append(f"{first_line} is kept as a row. If it is a footer, delete it.")
    if len(rows) > 2 and _is_headed_total(rows[-1]):
        above = table.slice(0, len(table) - 1)
        if _breaks_pattern(rows[-1], rows[:-1]) or any(map(_is_sum, rows[-1], above.columns)):
            notes.append(f"The last row is skipped as a total. {remedy}")
            return above
        notes.append(
            "The last row is kept, since it does not add up the others. If it is a total, delete it."
        )
    return table


def _count_closing_lines(rows: Sequence[Cells]) -> int:
    """Rows at the end that fill only their first cell, below rows that all fill more."""
    lines = len(list(takewhile(lambda row: row[0] and _count_filled(row) == 1, reversed(rows))))
    above = rows[: len(rows) - lines]
    is_set_apart = len(above) > max(2, lines) and min(map(_count_filled, above)) > 1
    return lines if is_set_apart and lines <= _FOOTER_ROWS else 0


def _is_unlike(lines: Sequence[Cells], above: Sequence[Cells]) -> bool:
    """Phrases, below a column of figures or single words."""
    firsts = [row[0] for row in above if not _is_headed_total(row)]
    is_plain = all(_FIGURE.fullmatch(cell) or " " not in cell for cell in firsts)
    return is_plain and all(" " in row[0] and not _FIGURE.fullmatch(row[0]) for row in lines)


def _is_headed_total(row: Cells) -> bool:
    word, *figures = list(filter(None, row)) or [""]
    is_heading = _TOTAL.fullmatch(word) and not word.islower()
    return bool(is_heading and figures) and all(
        _FIGURE.fullmatch(each) or each == UNCALCULATED for each in figures
    )


def _breaks_pattern(row: Cells, above: Sequence[Cells]) -> bool:
    """Whether some cell is blank where all above it are filled, or a word where all are figures."""
    return any(
        (not cell and all(column)) or (not _FIGURE.fullmatch(cell) and all(map(_FIGURE.fullmatch, column)))
        for cell, column in zip(row, zip(*above, strict=True), strict=True)
    )


def _is_sum(cell: str, column: pa.ChunkedArray) -> bool:
    if not _FIGURE.fullmatch(cell):
        return False
    for decimal in MARKS:
        values = np.nan_to_num([cell_value(each, decimal, "") for each in (*column.to_pylist(), cell)])
        if np.count_nonzero(values) > 2 and np.isclose(values[:-1].sum(), values[-1], rtol=1e-3):
            return True
    return False


def _count_filled(row: Cells) -> int:
    return sum(map(bool, row))
