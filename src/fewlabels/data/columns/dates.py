"""Dates and times in their usual spellings."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from fewlabels.data.files.cells import as_text, cast_or_raise
from fewlabels.data.files.options import AmbiguousInput
from fewlabels.errors import option

MEASURES = ("time", "weekday", "hour")
DAY = 86_400

_GUESSES = 30
_STRAY_SHARE = 0.05
_UNIX_YEARS = (0.9e9, 2.2e9)
_SERIAL_DAY_OF_1970 = 25_569
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_DATE = (
    rf"\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|\d{{1,2}}[-/.] ?\d{{1,2}}[-/.] ?(?:\d{{4}}|\d\d)"
    r"|\d{4}-(?:0\d|1[0-2])"
    rf"|(?:{_DAY}[- /]{_MONTH}|{_MONTH}[- /]{_DAY}),?[- /](?:\d{{4}}|\d\d)|{_MONTH}[- ]\d{{4}}"
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\p{Zs}?(?:[ap]\.?m\.?)?"
_OFFSET = r"[-+]\d\d?(?::?\d\d)?"
_ZONE_NAME = r"(?-i:[A-Z]{1,4}T|ME[S]?Z|MSK)|[a-z]+/[a-z_/-]+"
_ZONE = rf" ?\(?(?:z|(?:utc|gmt)? ?{_OFFSET}|utc|{_ZONE_NAME})\)?(?: \([a-z ]+\))?"
_SPELLING = (
    rf"(?i)^\s*(?:(?:{_WEEKDAY})?(?:{_DATE})(?:(?:t|:|,? +(?:at )?){_TIME}(?:{_ZONE})?)?|{_TIME}"
    rf"|{_WEEKDAY}{_MONTH} +\d\d? {_TIME}(?:{_ZONE})? \d{{4}})\s*$"
)
# Rewritten before pandas sees them, which would read GMT+1 as an hour behind, and knows no names of zones.
_PLAINER = (
    (r"^(\d{1,2}:)", r"1970-01-01 \1"),  # a time alone would be given today's date, and tomorrow another
    (r"^(\pL+ \pL+ +\d+) (\d+:.*) (\d{4})$", r"\1 \3 \2"),  # the year last, as in Twitter's data
    (r"(/\d{4}):| at |\p{Zs}", r"\1 "),
    (r"(\d) \([\pL ]+\)$", r"\1"),
    (rf"(?i) ?\(?(?:utc|gmt) ?({_OFFSET})\)?$", r" \1"),
    (r" ([-+])(\d(?::\d\d)?)$", r" \10\2"),
    (
        rf"(?i) \(?(?:{_ZONE_NAME})\)?$",
        "",
    ),  # a name such as CST fits several zones, so the clock time is kept
)
_LEADING_PAIR = r"^\s*(?P<first>\d{1,2})(?P<mark>[-/.]) ?(?P<second>\d{1,2})[-/.]"


def looks_like_date(cells: pa.Array) -> pa.Array:
    return pc.match_substring_regex(cells, _SPELLING)


def looks_like_serial_day(cells: pa.Array) -> pa.Array:
    """A spreadsheet that has lost a date's format shows the days since 1899, such as 45322."""
    return pc.match_substring_regex(cells, r"^[2-6]\d{4}([.,]\d+)?$")


def is_unix_time(values: NDArray[np.float64]) -> bool:
    return bool(np.isfinite(_from_unix_time(values[[values.argmin(), values.argmax()]])).all())


def shown_day_first(cells: pa.Array) -> bool | None:
    """Whether the day comes before the month. None where no cell tells, or where the cells disagree."""
    pairs = pc.extract_regex(cells, _LEADING_PAIR).drop_null()
    if not len(pairs):
        return None
    first, second = (
        pc.sum(pc.greater(pairs.field(at).cast(pa.int8()), 12)).as_py() for at in ("first", "second")
    )
    if first or second:
        return first > second if min(first, second) < _STRAY_SHARE * (first + second) else None
    return True if pairs.field("mark")[0].as_py() == "." else None


def day_order(name: str, column: pd.Series, otherwise: bool | None) -> bool | None:
    """Whether the day comes first, as the cells show or else `otherwise`. None where no cell depends on it.

    Raises:
        AmbiguousInput: Some cell reads both ways, and nothing tells which is meant.
    """
    cells = as_text(column if column.dtype.kind == "O" else column.iloc[:0]).unique()
    if (shown := shown_day_first(cells)) is not None:
        return shown
    if not len(doubtful := cells.filter(reads_both_ways(cells))):
        return None
    if otherwise is not None:
        return otherwise
    cell = doubtful[0].as_py().strip()
    seconds = {order: parse_dates(pd.Series([cell]), order == "dmy")[0] for order in ("dmy", "mdy")}
    days = {order: f"{pd.Timestamp(each, unit='s'):%d %B}".lstrip("0") for order, each in seconds.items()}
    raise AmbiguousInput(
        f"in {name!r}, {cell} may be {days['dmy']} or {days['mdy']}: give {option('date_order')} 'dmy' for "
        f"the first, or {option('date_order')} 'mdy' for the second",
        f"In {name!r}, which day is {cell}?",
        [(day, {"date_order": order}) for order, day in days.items()],
    )


def reads_both_ways(cells: pa.Array) -> NDArray[np.bool_]:
    pairs = pc.extract_regex(pc.if_else(looks_like_date(cells), cells, ""), _LEADING_PAIR)
    first, second = (
        pc.if_else(pairs.is_valid(), pairs.field(at), "0").cast(pa.int8()).to_numpy()
        for at in ("first", "second")
    )
    return (first != second) & (np.minimum(first, second) > 0) & (np.maximum(first, second) <= 12)


def repeated_cycles(seconds: NDArray[np.float64]) -> tuple[str, ...]:
    """The measures, other than the time itself, whose whole range the dates run through more than once."""
    known = seconds[~np.isnan(seconds)]
    periods = {"weekday": 7 * DAY, "hour": DAY}
    return tuple(
        name
        for name, period in periods.items()
        if np.ptp(known) >= 1.8 * period and np.ptp(measure(known, name))
    )


def measure(seconds: NDArray[np.float64], name: str) -> NDArray[np.float64]:
    if name == "weekday":
        return (np.floor(seconds / DAY) + 3) % 7  # 1970 began on a Thursday
    return seconds % DAY if name == "hour" else seconds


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
    seconds = _from_numbers(coded.dictionary)
    if is_date.any():
        seconds[is_date] = _parse_spellings(coded.dictionary.filter(is_date), day_first)
    return seconds[coded.indices.to_numpy()]


def _from_numbers(cells: pa.Array) -> NDArray[np.float64]:
    """Dates that are written as a spreadsheet's serial days, as Unix time, or as 20240131."""
    is_number = pc.match_substring_regex(cells, r"^\d{5,19}([.,]\d+)?$")
    if not pc.any(is_number).as_py():
        return np.full(len(cells), np.nan)
    digits = pc.if_else(is_number, pc.replace_substring(cells, ",", "."), None)
    values = digits.cast(pa.float64()).to_numpy(zero_copy_only=False)
    is_compact = pc.match_substring_regex(cells, r"^(19|20)\d{6}$")
    compact = pd.to_datetime(
        pc.if_else(is_compact, cells, None).to_pandas(), format="%Y%m%d", errors="coerce"
    )
    return np.select(
        [np.asarray(looks_like_serial_day(cells)), np.asarray(is_compact)],
        [np.round((values - _SERIAL_DAY_OF_1970) * DAY), _seconds(compact)],
        _from_unix_time(values),
    )


def _from_unix_time(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Seconds, from a count of seconds or of their thousandths, millionths or billionths."""
    first, last = _UNIX_YEARS
    units = (1, 1e3, 1e6, 1e9)
    fits = [(first * unit <= values) & (values <= last * unit) for unit in units]
    return np.select(fits, [values / unit for unit in units], np.nan)


def _parse_spellings(cells: pa.Array, day_first: bool) -> NDArray[np.float64]:
    shown = shown_day_first(cells)
    day_first = day_first if shown is None else shown
    cells = pc.utf8_trim_whitespace(cells)
    for pattern, plainer in _PLAINER:
        cells = pc.replace_substring_regex(cells, pattern, plainer)
    spelt = cells.to_pandas()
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
    since_1970 = stamps.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return since_1970 / np.timedelta64(1, "s")
