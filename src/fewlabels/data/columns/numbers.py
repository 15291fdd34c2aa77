"""Numbers as people write them: 1,234.5 or 1.234,5, with a currency, a unit, a percent sign or a k."""

from contextlib import suppress
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.data.files.cells import MISSING_MARKS, as_text, cast_or_raise
from fewlabels.data.files.options import AmbiguousInput
from fewlabels.errors import option

DecimalMark: TypeAlias = Literal[".", ","]

_OTHER: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
_CURRENCY = r"(?:US|R|A|C)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč"
_DECORATION = rf"{_CURRENCY}|[\s\p{{Zs}}%'’]"
_UNIT = r"^[-−+]?[\d.,]+(?P<unit>[\pL°][\pL/]{0,6})$"
_MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "Mio": 1e6, "bn": 1e9}
_ROUGH = (
    r"^(?i:ca\.?|circa|approx\.?|about|[~≈])?"
    rf"(?P<number>[-+]?[\d.,]+)(?P<multiplier>{'|'.join(_MULTIPLIERS)})?$"
)
_TWO_WAY = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}(?:[^\d.,eE]\D*)?$"

_ENOUGH_GROUPED = 10
_MARKED_CELLS = 1000
_USUAL_MARKS = pa.array(sorted({spelt for mark in MISSING_MARKS for spelt in (mark, mark.upper())}))


def parse_numbers(
    column: pd.Series, decimal: DecimalMark = ".", unit: str | None = None
) -> NDArray[np.float64]:
    """NaN where a cell is no finite number.

    Args:
        column: Cells of any type.
        decimal: The mark of cells that read both ways, as 1,234 does.
        unit: What may follow each number, or "" for nothing. With None, the cells' own commonest unit and
            decimal mark are taken, so that a cell's value can depend on the others.
    """
    if column.dtype.kind in "iufb":
        values = column.to_numpy(np.float64, na_value=np.nan)
    elif column.dtype.kind == "m":
        values = column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    else:
        values = _parse_text(as_text(column), decimal, unit)
    return values if np.isfinite(values).all() else np.where(np.isfinite(values), values, np.nan)


def shown_decimal_mark(cells: pa.Array) -> DecimalMark | None:
    """The mark that the cells prove, or None where they read either way, as 1,234 does."""
    marked = cells.filter(pc.match_substring_regex(cells, "[.,]"))
    bare = _undecorated(marked[:: 1 + len(marked) // _MARKED_CELLS], None)
    points, commas = (pc.sum(_fits(bare, mark)).as_py() or 0 for mark in _OTHER)
    return None if points == commas else "." if points > commas else ","


def shown_unit(cells: pa.Array) -> str:
    """What follows most of the numbers, unless that is a multiplier such as k."""
    if not _is_decorated(cells):
        return ""
    bare = _without_signs(cells)
    unit = _commonest_unit(bare)
    has_thousands = pc.any(pc.match_substring_regex(bare, r"\d[kK]$")).as_py()
    return "" if unit in _MULTIPLIERS or has_thousands else unit  # beside 900k, 1.2m is not in metres


def two_way_cells(column: pd.Series) -> pa.Array:
    """The cells in which a point or a comma could be the decimal mark, or could set off thousands."""
    if column.dtype.kind != "O":
        return pa.array([], pa.large_string())
    cells = as_text(column)
    return cells.filter(pc.match_substring_regex(cells, _TWO_WAY))


def assumed_decimal_mark(name: str, column: pd.Series) -> DecimalMark:
    """The point, for a column that shows no mark, if that is safe. Otherwise the user is asked."""
    if not len(doubtful := two_way_cells(column)):
        return "."
    has_points, has_commas = (pc.any(pc.match_substring(doubtful, mark)).as_py() for mark in _OTHER)
    # Standardising hides a factor of 1,000 that all cells share, so only 987 beside 1.234 is in doubt.
    is_common = len(doubtful) == np.count_nonzero(np.nan_to_num(parse_numbers(column)))
    # Whoever writes 987 would write 1,5 too. So many commas, all before three digits, set off thousands.
    is_grouped = not has_points and len(doubtful.unique()) >= _ENOUGH_GROUPED
    if is_grouped or (is_common and not (has_points and has_commas)):
        return "."
    raise decimal_question(name, doubtful[0].as_py())


def decimal_question(name: str, cell: str) -> AmbiguousInput:
    values = {mark: f"{parse_numbers(pd.Series([cell]), mark)[0]:g}" for mark in _OTHER}
    return AmbiguousInput(
        f"in {name!r}, {cell} may be {values['.']} or {values[',']}: give {option('decimal')} '.' for the "
        f"first, or {option('decimal')} ',' for the second",
        f"In {name!r}, which number is {cell}?",
        [(f"{value} (the decimal mark is {mark!r})", {"decimal": mark}) for mark, value in values.items()],
    )


def _parse_text(cells: pa.Array, decimal: DecimalMark, unit: str | None) -> NDArray[np.float64]:
    with suppress(pa.ArrowInvalid):
        return _parse_plain(cells, decimal)
    coded = cells.dictionary_encode()
    bare = _undecorated(coded.dictionary, unit)
    scales = np.where(pc.match_substring(coded.dictionary, "%").to_numpy(zero_copy_only=False), 100.0, 1.0)
    factors: Any = 1
    if unit is not None and _is_decorated(bare):
        parts = pc.extract_regex(bare, _ROUGH)
        known = pc.index_in(parts.field("multiplier"), pa.array(list(_MULTIPLIERS))).fill_null(-1)
        factors = np.array([*_MULTIPLIERS.values(), 1])[known.to_numpy()]
        bare = pc.if_else(parts.is_valid(), parts.field("number"), bare)
    fits = {mark: _fits(bare, mark) for mark in (decimal, _OTHER[decimal])}
    marks = sorted(fits, key=lambda mark: -(pc.sum(fits[mark]).as_py() or 0)) if unit is None else list(fits)
    plain = [pc.if_else(fits[mark], _with_point(bare, mark), None) for mark in marks]
    return (_to_floats(pc.coalesce(*plain)) * factors / scales)[coded.indices.to_numpy()]


def _parse_plain(cells: pa.Array, decimal: DecimalMark) -> NDArray[np.float64]:
    """The fast way, for bare numbers and the usual missing marks. It raises at anything else."""
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "not plain"), ",", ".")
    with suppress(pa.ArrowInvalid):
        return _to_floats(cells)
    return _to_floats(pc.if_else(pc.is_in(cells, _USUAL_MARKS), None, cells))


def _with_point(cells: pa.Array, decimal: DecimalMark) -> pa.Array:
    return pc.replace_substring(pc.replace_substring(cells, _OTHER[decimal], ""), decimal, ".")


def _is_decorated(cells: pa.Array) -> bool:
    """Asked first, because the other patterns take milliseconds to compile, which tells in a wide table."""
    return bool(pc.any(pc.match_substring_regex(cells, r"[^-\d.,]|\d-$")).as_py())


def _without_signs(cells: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKC"), _DECORATION, "")


def _commonest_unit(cells: pa.Array) -> str:
    units = pc.value_counts(pc.extract_regex(cells, _UNIT).drop_null().field("unit")).to_pylist()
    figures = pc.sum(pc.match_substring_regex(cells, r"\d")).as_py()
    return next((unit["values"] for unit in units if unit["counts"] > figures / 2), "")


def _undecorated(cells: pa.Array, unit: str | None) -> pa.Array:
    if not _is_decorated(cells):
        return cells
    bare = _without_signs(cells)
    if unit := _commonest_unit(bare) if unit is None else unit:  # a figure in any other unit is no number
        bare = pc.replace_substring_regex(bare, rf"\Q{unit}\E$", "")
    bare = pc.replace_substring_regex(bare, r"^[−–]", "-")
    return pc.replace_substring_regex(bare, r"^\((.+)\)$|^(.+)-$", r"-\1\2")  # accountants' negatives


def _fits(cells: pa.Array, decimal: DecimalMark) -> pa.Array:
    group = _OTHER[decimal]
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}"
    number = rf"^[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,3}})?$"
    return pc.match_substring_regex(cells, number)


def _to_floats(cells: pa.Array) -> NDArray[np.float64]:
    return cast_or_raise(cells, pa.float64()).to_numpy(zero_copy_only=False)
