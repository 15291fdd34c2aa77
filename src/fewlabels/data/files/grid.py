"""From a grid of text cells, as a sheet shows it, to a table with named columns and no footer."""

import re
from collections.abc import Sequence
from functools import reduce
from itertools import takewhile, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.answers.numbers import MARKS, cell_value
from fewlabels.data.files import limits
from fewlabels.data.files.header import FIGURE, Cells, Header
from fewlabels.data.files.names import unique_names
from fewlabels.data.files.options import ReadOptions
from fewlabels.errors import option

UNCALCULATED = "#UNCALCULATED!"
"""Stands in a workbook's cell for a formula whose value was never stored."""

_TAIL_ROWS = 50
_FOOTER_ROWS = 10
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?|(gesamt)?summe:?|gesamt:?")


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
    is_plain = all(FIGURE.fullmatch(cell) or " " not in cell for cell in firsts)
    return is_plain and all(" " in row[0] and not FIGURE.fullmatch(row[0]) for row in lines)


def _is_headed_total(row: Cells) -> bool:
    word, *figures = list(filter(None, row)) or [""]
    is_heading = _TOTAL.fullmatch(word) and not word.islower()
    return bool(is_heading and figures) and all(
        FIGURE.fullmatch(each) or each == UNCALCULATED for each in figures
    )


def _breaks_pattern(row: Cells, above: Sequence[Cells]) -> bool:
    """Whether some cell is blank where all above it are filled, or a word where all are figures."""
    return any(
        (not cell and all(column)) or (not FIGURE.fullmatch(cell) and all(map(FIGURE.fullmatch, column)))
        for cell, column in zip(row, zip(*above, strict=True), strict=True)
    )


def _is_sum(cell: str, column: pa.ChunkedArray) -> bool:
    if not FIGURE.fullmatch(cell):
        return False
    for decimal in MARKS:
        values = np.nan_to_num([cell_value(each, decimal, "") for each in (*column.to_pylist(), cell)])
        if np.count_nonzero(values) > 2 and np.isclose(values[:-1].sum(), values[-1], rtol=1e-3):
            return True
    return False


def _count_filled(row: Cells) -> int:
    return sum(map(bool, row))
