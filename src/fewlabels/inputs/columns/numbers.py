"""Numbers as people write them: 1,234.5 or 1.234,5, with a currency, a unit or a percent sign."""

from contextlib import suppress
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.files.cells import MISSING_MARKS, as_text, cast_or_raise

DecimalMark: TypeAlias = Literal[".", ","]

_OTHER: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
_CURRENCY = r"(?:US|R|A|C)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč"
_DECORATION = rf"{_CURRENCY}|[\s\p{{Zs}}%'’]"
_UNIT = r"^[-−+]?[\d.,]+(?P<unit>[\pL°][\pL/]{0,6})$"

_MARKED_CELLS = 1000
_USUAL_MARKS = pa.array(sorted({spelt for mark in MISSING_MARKS for spelt in (mark, mark.upper())}))


def parse_numbers(column: pd.Series, decimal: DecimalMark = ".") -> NDArray[np.float64]:
    """NaN where a cell is no finite number. `decimal` holds unless the cells show the other mark."""
    if column.dtype.kind in "iufb":
        values = column.to_numpy(np.float64, na_value=np.nan)
    elif column.dtype.kind == "m":
        values = column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    else:
        values = _parse_text(as_text(column), decimal)
    return values if np.isfinite(values).all() else np.where(np.isfinite(values), values, np.nan)


def shown_decimal_mark(cells: pa.Array) -> DecimalMark | None:
    """The mark that the cells prove, or None where they read either way, as 1,234 does."""
    bare = _undecorated(cells.filter(pc.match_substring_regex(cells, "[.,]"))[:_MARKED_CELLS])
    points, commas = (pc.sum(_fits(bare, mark)).as_py() or 0 for mark in _OTHER)
    return None if points == commas else "." if points > commas else ","


def _parse_text(cells: pa.Array, decimal: DecimalMark) -> NDArray[np.float64]:
    with suppress(pa.ArrowInvalid):
        return _parse_plain(cells, decimal)
    coded = cells.dictionary_encode()
    bare = _undecorated(coded.dictionary)
    fits = {mark: _fits(bare, mark) for mark in (decimal, _OTHER[decimal])}
    marks = sorted(fits, key=lambda mark: -(pc.sum(fits[mark]).as_py() or 0))
    plain = [pc.if_else(fits[mark], _with_point(bare, mark), None) for mark in marks]
    values = _to_floats(pc.coalesce(*plain))
    is_percent = pc.match_substring(coded.dictionary, "%").to_numpy(zero_copy_only=False)
    return np.where(is_percent, values / 100, values)[coded.indices.to_numpy()]


def _parse_plain(cells: pa.Array, decimal: DecimalMark) -> NDArray[np.float64]:
    """The fast way, for bare numbers and the usual missing marks. It raises at anything else."""
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "not plain"), ",", ".")
    with suppress(pa.ArrowInvalid):
        return _to_floats(cells)
    return _to_floats(pc.if_else(pc.is_in(cells, _USUAL_MARKS), None, cells))


def _with_point(cells: pa.Array, decimal: DecimalMark) -> pa.Array:
    return pc.replace_substring(pc.replace_substring(cells, _OTHER[decimal], ""), decimal, ".")


def _undecorated(cells: pa.Array) -> pa.Array:
    if not pc.any(pc.match_substring_regex(cells, r"[^-\d.,]|\d-$")).as_py():
        return cells  # the patterns below take milliseconds to compile, which tells in a wide table
    bare = pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKC"), _DECORATION, "")
    units = pc.extract_regex(bare, _UNIT).drop_null().field("unit")
    figures = pc.sum(pc.match_substring_regex(bare, r"\d")).as_py()
    for unit in pc.value_counts(units).to_pylist():
        if unit["counts"] > figures / 2:  # a figure in any other unit is no number of this column
            bare = pc.replace_substring_regex(bare, rf"\Q{unit['values']}\E$", "")
    bare = pc.replace_substring_regex(bare, r"^[−–]", "-")
    return pc.replace_substring_regex(bare, r"^\((.+)\)$|^(.+)-$", r"-\1\2")  # accountants' negatives


def _fits(cells: pa.Array, decimal: DecimalMark) -> pa.Array:
    group = _OTHER[decimal]
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}"
    number = rf"^[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,3}})?$"
    return pc.match_substring_regex(cells, number)


def _to_floats(cells: pa.Array) -> NDArray[np.float64]:
    return cast_or_raise(cells, pa.float64()).to_numpy(zero_copy_only=False)
