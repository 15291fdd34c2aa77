"""Numbers, dates and categories as the "columns" part. Each field is plain data, fitted once on a sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.files.cells import as_text, fold
from fewlabels.inputs.columns.dates import parse_dates
from fewlabels.inputs.columns.numbers import DecimalMark, parse_numbers
from fewlabels.inputs.columns.roles import Column

MOST_LEVELS = 64
_RARELY_MISSING = 0.01
_FURTHEST_DEVIATION = 1e6
_DAY = 86_400
_TURNED_ROWS = 1000  # few enough to stay in the processor's cache while they change order
_BLOCK_VALUES = 8_000_000
_BLOCK_ROWS = (5000, 50_000)


@dataclass(frozen=True)
class Number:
    """Standardised, with 0 for a missing value and, unless that is rare, a 0/1 column that marks it."""

    column: str
    measure: str
    """One of "value" and, for a date, "time", "weekday" and "hour"."""
    decimal: DecimalMark
    day_first: bool
    mean: float
    deviation: float
    marks_missing: bool

    @property
    def width(self) -> int:
        return 1 + self.marks_missing

    def parse(self, cells: pd.Series) -> NDArray[Any]:
        return (
            parse_numbers(cells, self.decimal)
            if self.measure == "value"
            else parse_dates(cells, self.day_first)
        )

    def write(self, parsed: NDArray[Any], out: NDArray[np.float32]) -> None:
        values = _measure(parsed, self.measure)
        missing = np.isnan(values)
        scores = out[:, 0]
        with np.errstate(over="ignore"):
            np.divide(values - self.mean, self.deviation, out=scores, casting="same_kind")
        scores.clip(-_FURTHEST_DEVIATION, _FURTHEST_DEVIATION, out=scores)
        scores[missing] = 0
        if self.marks_missing:
            out[:, 1] = missing


@dataclass(frozen=True)
class Category:
    """A 0/1 column for each level. Missing is the level "", and a rare or new value has none."""

    column: str
    levels: list[str]

    @property
    def width(self) -> int:
        return len(self.levels)

    def parse(self, cells: pd.Series) -> NDArray[Any]:
        coded = as_text(cells).dictionary_encode()
        known = pc.index_in(fold(coded.dictionary), pa.array(self.levels)).fill_null(-1).to_numpy()
        return known.astype(np.int16)[coded.indices.to_numpy()]

    def write(self, parsed: NDArray[Any], out: NDArray[np.float32]) -> None:
        np.equal.outer(np.arange(self.width, dtype=np.int16), parsed, out=out.T, casting="unsafe")


Field: TypeAlias = Number | Category


def fit_fields(column: Column, sample: pd.Series) -> list[Field]:
    if column.role == "category":
        counts = fold(as_text(sample)).to_pandas().value_counts().sort_index()
        return [
            Category(
                column.name, sorted(counts.sort_values(ascending=False, kind="stable").index[:MOST_LEVELS])
            )
        ]
    fields: list[Field] = []
    is_date = column.role == "date"
    parsed = parse_dates(sample, column.day_first) if is_date else parse_numbers(sample, column.decimal)
    for measure in ("time", "weekday", "hour") if is_date else ("value",):
        values = _measure(parsed, measure)
        known = values[~np.isnan(values)]
        mean, deviation = _moments(known)
        is_main = measure in ("time", "value")
        marks_missing = is_main and (len(known) <= (1 - _RARELY_MISSING) * len(values) or not deviation)
        if is_main or deviation:
            spelling = (column.decimal, column.day_first)
            fields.append(Number(column.name, measure, *spelling, mean, deviation or 1.0, marks_missing))
    return fields


def field_from(plain: dict[str, Any]) -> Field:
    return Category(**plain) if "levels" in plain else Number(**plain)


def encode(fields: Sequence[Field], table: pd.DataFrame) -> NDArray[np.float32]:
    width = sum(field.width for field in fields)
    result = np.empty((len(table), width), np.float32)
    by_column = [(table[name], list(alike)) for name, alike in groupby(fields, attrgetter("column"))]
    block_rows = int(np.clip(_BLOCK_VALUES // width, *_BLOCK_ROWS))
    # Fields write whole columns, which is several times faster where those are contiguous.
    scratch = np.empty((min(block_rows, len(table)), width), np.float32, order="F")
    for start in range(0, len(table), block_rows):
        rows = result[start : start + block_rows]
        block, edge = scratch[: len(rows)], 0
        for cells, alike in by_column:
            parsed = alike[0].parse(cells.iloc[start : start + block_rows])
            for field in alike:
                field.write(parsed, block[:, edge : edge + field.width])
                edge += field.width
        for at in range(0, len(rows), _TURNED_ROWS):
            rows[at : at + _TURNED_ROWS] = block[at : at + _TURNED_ROWS]
    return result


def _measure(parsed: NDArray[np.float64], measure: str) -> NDArray[np.float64]:
    if measure == "weekday":
        return (np.floor(parsed / _DAY) + 3) % 7  # 1970 began on a Thursday
    return parsed % _DAY if measure == "hour" else parsed


def _moments(values: NDArray[np.float64]) -> tuple[float, float]:
    if not len(values) or values.min() == values.max():
        return (float(values[0]) if len(values) else 0.0), 0.0
    size = 2 ** np.floor(np.log2(np.abs(values).max()))  # keeps very large squares finite, and rounds nothing
    return float((values / size).mean() * size), float((values / size).std() * size)
