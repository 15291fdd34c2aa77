"""Dates and times in their usual spellings."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from fewlabels.files.cells import as_text, cast_or_raise

_GUESSES = 30
_SERIAL_DAY_OF_1970 = 25_569
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_DATE = (
    rf"\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|\d{{1,2}}[-/.] ?\d{{1,2}}[-/.] ?(?:\d{{4}}|\d\d)"
    r"|\d{4}-(?:0\d|1[0-2])"
    rf"|(?:{_DAY}[- /]{_MONTH}|{_MONTH}[- /]{_DAY}),?[- /](?:\d{{4}}|\d\d)|{_MONTH}[- ]\d{{4}}"
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)?"
_ZONE = r" ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)"
_SPELLING = rf"(?i)^\s*(?:(?:{_WEEKDAY})?(?:{_DATE})(?:(?:t|,? +){_TIME}(?:{_ZONE})?)?|{_TIME})\s*$"
_LEADING_PAIR = r"^\s*(?P<first>\d{1,2})(?P<mark>[-/.]) ?(?P<second>\d{1,2})[-/.]"


def looks_like_date(cells: pa.Array) -> pa.Array:
    return pc.match_substring_regex(cells, _SPELLING)


def shown_day_first(cells: pa.Array) -> bool | None:
    """Whether the day comes before the month, or None where no cell tells, as 01/02/2024 does not."""
    pairs = pc.extract_regex(cells, _LEADING_PAIR).drop_null()
    if not len(pairs):
        return None
    first, second = (
        pc.sum(pc.greater(pairs.field(at).cast(pa.int8()), 12)).as_py() for at in ("first", "second")
    )
    if first != second:
        return first > second
    return True if pairs.field("mark")[0].as_py() == "." else None


def is_ambiguous(cells: pa.Array) -> bool:
    return shown_day_first(cells) is None and bool(
        pc.any(pc.match_substring_regex(cells, _LEADING_PAIR)).as_py()
    )


def parse_dates(column: pd.Series, day_first: bool = False) -> NDArray[np.float64]:
    """Seconds since 1970 in UTC, or NaN. `day_first` holds unless the cells themselves show otherwise."""
    if column.dtype.kind == "M":
        return _seconds(pd.to_datetime(column, utc=True))
    cells = as_text(column)
    filled = pc.if_else(pc.equal(cells, ""), None, cells)
    for iso in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            return cast_or_raise(filled, iso).cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6
    coded = cells.dictionary_encode()
    is_date = looks_like_date(coded.dictionary).to_numpy(zero_copy_only=False)
    seconds = _from_serial_days(coded.dictionary)
    if is_date.any():
        seconds[is_date] = _parse_spellings(coded.dictionary.filter(is_date), day_first)
    return seconds[coded.indices.to_numpy()]


def _from_serial_days(cells: pa.Array) -> NDArray[np.float64]:
    """A spreadsheet that has lost a date's format shows the days since 1899, such as 45322."""
    days = pc.if_else(pc.match_substring_regex(cells, r"^[2-6]\d{4}(\.\d+)?$"), cells, None).cast(
        pa.float64()
    )
    return np.round((days.to_numpy(zero_copy_only=False) - _SERIAL_DAY_OF_1970) * 86_400)


def _parse_spellings(cells: pa.Array, day_first: bool) -> NDArray[np.float64]:
    shown = shown_day_first(cells)
    day_first = day_first if shown is None else shown
    # A time alone would be given today's date, and tomorrow another.
    spelt = pc.replace_substring_regex(
        pc.utf8_trim_whitespace(cells), r"^(\d{1,2}:)", r"1970-01-01 \1"
    ).to_pandas()
    year_first = spelt.str.match(r"\d{4}").to_numpy(bool)
    seconds = np.empty(len(spelt))
    for among, swapped in ((year_first, False), (~year_first, day_first)):
        if among.any():
            seconds[among] = _parse_alike(spelt[among], swapped)
    return seconds


def _parse_alike(spelt: pd.Series, day_first: bool) -> NDArray[np.float64]:
    """In bulk by the first format that pandas can name, and one at a time for those that it does not fit."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        guesses = (guess_datetime_format(cell, dayfirst=day_first) for cell in spelt.iloc[:_GUESSES])
        usual = next(filter(None, guesses), "ISO8601")
        seconds = _seconds(pd.to_datetime(spelt, format=usual, errors="coerce", utc=True))
        rest = np.isnan(seconds)
        seconds[rest] = _seconds(
            pd.to_datetime(spelt[rest], format="mixed", dayfirst=day_first, errors="coerce", utc=True)
        )
    return seconds


def _seconds(stamps: pd.Series) -> NDArray[np.float64]:
    return (stamps.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(
        1, "s"
    )
