"""Whole columns of numbers: their values, their unit and their decimal mark."""

import re
from collections import Counter
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.answers.numbers import (
    MARKS,
    MULTIPLIERS,
    UNCLEAR,
    DecimalMark,
    Numeral,
    cell_value,
    shown_marks,
)
from fewlabels.data.files.cells import as_text, cast_or_raise
from fewlabels.data.files.options import AmbiguousInput
from fewlabels.errors import option

_UNIT = re.compile(r"(?:[^\W\d_]|°)(?:[^\W\d_]|/){0,6}")
_ENOUGH_GROUPED = 10
_MARKED_CELLS = 1000


def parse_numbers(column: pd.Series, decimal: DecimalMark = ".", unit: str = "") -> NDArray[np.float64]:
    """NaN where a cell is no finite number.

    Args:
        column: Cells of any type.
        decimal: The mark of cells that read two ways, as 1,234 does.
        unit: What may follow each number, such as kg.
    """
    if column.dtype.kind in "iufb":
        values = column.to_numpy(np.float64, na_value=np.nan)
    elif column.dtype.kind == "m":
        values = column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    else:
        values = _parse_text(as_text(column), decimal, unit)
    return values if np.isfinite(values).all() else np.where(np.isfinite(values), values, np.nan)


def shown_decimal_mark(cells: pa.Array) -> DecimalMark | None:
    """The mark that more of the cells prove, or None where they read either way, as 1,234 does."""
    counts = shown_marks(_marked(cells))
    return None if counts["."] == counts[","] else counts.most_common(1)[0][0]


def table_decimal_mark(table: pd.DataFrame, stated: str | None = None) -> str | None:
    """The decimal mark of the answers in a table, as `number_in` takes it.

    Spreadsheets that write decimal commas put `;` between cells, so that separator is a sign of them, and a
    comma between cells is a sign against them.
    """
    if settled := table.attrs.get("decimal") or stated:
        return settled
    columns = (as_text(cells) for _, cells in table.items() if cells.dtype.kind == "O")
    cells = [
        cell for column in columns for cell in _marked(column) if not np.isnan(cell_value(cell, ".", ""))
    ]
    shown, separator = set(shown_marks(cells)), table.attrs.get("separator")
    if shown == {","} and separator != ",":
        return ","
    if "," in shown or separator == ";":
        return UNCLEAR
    # A plain 6.5 does not prove that commas set off thousands, since a workbook's true numbers all come so.
    return "." if shown_marks(cell for cell in cells if "," in cell) else None


def shown_unit(cells: pa.Array) -> str:
    """What follows most of the numbers, unless that is a multiplier such as k."""
    texts = cells.filter(pc.match_substring_regex(cells, r"\d")).to_pylist()
    units = Counter(each.after for each in map(Numeral.of, texts) if each and _UNIT.fullmatch(each.after))
    unit = next((unit for unit, count in units.items() if count > len(texts) / 2), "")
    return "" if unit in MULTIPLIERS or units["k"] or units["K"] else unit  # beside 900k, 1.2m is not metres


def two_way_cells(column: pd.Series) -> list[str]:
    """The cells in which a point or a comma could be the decimal mark, or could set off thousands."""
    if column.dtype.kind != "O":
        return []
    cells = as_text(column)
    cells = cells.filter(pc.match_substring_regex(cells, r"\d[.,]\d{3}(\D|$)")).to_pylist()
    return [cell for cell in cells if (numeral := Numeral.of(cell)) and numeral.reads_two_ways]


def assumed_decimal_mark(name: str, column: pd.Series) -> DecimalMark:
    """The point, for a column that shows no mark, if that is safe. Otherwise the user is asked."""
    if not (doubtful := two_way_cells(column)):
        return "."
    has_points, has_commas = (any(mark in cell for cell in doubtful) for mark in MARKS)
    # Standardising hides a factor of 1,000 that all cells share, so only 987 beside 1.234 is in doubt.
    is_common = len(doubtful) == np.count_nonzero(
        np.nan_to_num(parse_numbers(column, ".", shown_unit(as_text(column))))
    )
    # Whoever writes 987 would write 1,5 too. So many commas, all before three digits, set off thousands.
    is_grouped = not has_points and len(set(doubtful)) >= _ENOUGH_GROUPED
    if is_grouped or (is_common and not (has_points and has_commas)):
        return "."
    raise decimal_question(name, doubtful[0])


def decimal_question(name: str, cell: str) -> AmbiguousInput:
    unit = shown_unit(pa.array([cell]))
    values = {mark: f"{cell_value(cell, mark, unit):g}" for mark in MARKS}
    return AmbiguousInput(
        f"in {name!r}, {cell} may be {values['.']} or {values[',']}: give {option('decimal')} '.' for the "
        f"first, or {option('decimal')} ',' for the second",
        f"In {name!r}, which number is {cell}?",
        [(f"{value} (the decimal mark is {mark!r})", {"decimal": mark}) for mark, value in values.items()],
    )


def _marked(cells: pa.Array) -> list[str]:
    """Some of the short cells that hold a point or a comma, from all over the column."""
    cells = cells.filter(pc.less(pc.binary_length(cells), 40))
    cells = cells.filter(pc.or_(*(pc.match_substring(cells, mark) for mark in MARKS)))
    return cells[:: 1 + len(cells) // _MARKED_CELLS].to_pylist()


def _parse_text(cells: pa.Array, decimal: DecimalMark, unit: str) -> NDArray[np.float64]:
    """Arrow converts bare digits, which is far faster. Every other spelling goes once through the parser."""
    bare = cells
    if decimal == ",":
        bare = pc.replace_substring(pc.replace_substring(cells, ".", "not bare"), ",", ".")
    with suppress(pa.ArrowInvalid):
        return _to_floats(bare)
    is_bare = pc.match_substring_regex(bare, r"^-?[0-9]+(\.[0-9]+)?$")
    values = np.array(_to_floats(pc.if_else(is_bare, bare, None)))
    others = cells.filter(pc.invert(is_bare)).dictionary_encode()
    parsed = np.array([cell_value(cell, decimal, unit) for cell in others.dictionary.to_pylist()], np.float64)
    values[~is_bare.to_numpy(zero_copy_only=False)] = parsed[others.indices.to_numpy()]
    return values


def _to_floats(cells: pa.Array) -> NDArray[np.float64]:
    return cast_or_raise(cells, pa.float64()).to_numpy(zero_copy_only=False)
