"""Numbers, dates and categories as the "columns" part. Each field is plain data, fitted once on a sample."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.answers.numbers import DecimalMark
from fewlabels.data.columns.dates import measure, parse_dates
from fewlabels.data.columns.numbers import parse_numbers
from fewlabels.data.columns.profile import Profile
from fewlabels.data.columns.roles import Column, parse
from fewlabels.data.files.cells import as_text, fold
from fewlabels.features.base import Encoder
from fewlabels.pool import Matrix, Part

MOST_LEVELS = 64
_CODE_WIDTH = 64
_CODE_BITS = 3
_MOST_CODED = 10_000
_RARELY_MISSING = 0.01
_FURTHEST_DEVIATION = 1e6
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
    unit: str

    @property
    def width(self) -> int:
        return 1 + self.marks_missing

    def parse(self, cells: pd.Series) -> NDArray[Any]:
        return (
            parse_numbers(cells, self.decimal, self.unit)
            if self.measure == "value"
            else parse_dates(cells, self.day_first)
        )

    def write(self, parsed: NDArray[Any], out: NDArray[np.float32]) -> None:
        values = measure(parsed, self.measure)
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
    """A 0/1 column for each common level. Missing is the level "", and a new value has none."""

    column: str
    levels: list[str]
    coded: Sequence[str] = ()
    """Rarer levels, each of which sets a few of 64 shared columns: feature hashing, as in a Bloom filter."""

    @property
    def width(self) -> int:
        return len(self.levels) + (_CODE_WIDTH if self.coded else 0)

    def parse(self, cells: pd.Series) -> NDArray[Any]:
        coded = as_text(cells).dictionary_encode()
        known = pc.index_in(fold(coded.dictionary), pa.array([*self.levels, *self.coded], pa.string()))
        return known.fill_null(-1).to_numpy().astype(np.int16)[coded.indices.to_numpy()]

    def write(self, parsed: NDArray[Any], out: NDArray[np.float32]) -> None:
        common = len(self.levels)
        np.equal.outer(np.arange(common, dtype=np.int16), parsed, out=out.T[:common], casting="unsafe")
        if self.coded:
            rows = np.flatnonzero(parsed >= common)
            present, which = np.unique(parsed[rows], return_inverse=True)
            codes = np.array([_code(self.coded[level - common]) for level in present], np.intp)
            out[:, common:] = 0
            out[rows[:, None], common + codes.reshape(-1, _CODE_BITS)[which]] = 1


Field: TypeAlias = Number | Category


@dataclass(frozen=True)
class TableEncoder(Encoder):
    kind: ClassVar[str] = "table"
    fields: list[Field]

    @classmethod
    def fit(cls, table: pd.DataFrame, columns: Sequence[Column], positions: NDArray[np.intp]) -> Self:
        """Fitted to the rows at `positions`."""
        samples = (Profile.of(column.name, table[column.name], positions).sample for column in columns)
        return cls([field for pair in zip(columns, samples, strict=True) for field in fit_fields(*pair)])

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(field.column for field in self.fields))

    @property
    def parts(self) -> dict[Part, int]:
        return {"columns": sum(field.width for field in self.fields)}

    def transform(self, table: pd.DataFrame) -> dict[Part, Matrix]:
        return {"columns": encode(self.fields, table)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls([field_from(field) for field in state["fields"]])


def fit_fields(column: Column, sample: pd.Series) -> list[Field]:
    if column.role == "category":
        return [_fit_category(column.name, sample)]
    fields: list[Field] = []
    parsed = parse(column, sample)
    names = column.measures if column.role == "date" else ["value"]
    for name in names:
        values = measure(parsed, name)
        known = values[~np.isnan(values)]
        mean, deviation = _moments(known)
        is_main = name == names[0]
        marks_missing = is_main and (len(known) <= (1 - _RARELY_MISSING) * len(values) or not deviation)
        if is_main or deviation:
            spelling = (column.decimal, bool(column.day_first))
            fields.append(
                Number(column.name, name, *spelling, mean, deviation or 1.0, marks_missing, column.unit)
            )
    return fields


def _fit_category(name: str, sample: pd.Series) -> Category:
    counts = fold(as_text(sample)).to_pandas().value_counts().sort_index()
    counts = counts.sort_values(ascending=False, kind="stable")
    common, others = counts.index[:MOST_LEVELS].tolist(), counts.iloc[MOST_LEVELS:_MOST_CODED]
    rare = others.index[others > 1].tolist()  # a value that one row has says nothing of any other
    if len(rare) <= _CODE_WIDTH:
        return Category(name, sorted(common + rare))
    return Category(name, sorted(common), sorted(rare))


def _code(level: str) -> list[int]:
    digest = hashlib.sha256(level.encode()).digest()
    return list(dict.fromkeys(byte % _CODE_WIDTH for byte in digest))[:_CODE_BITS]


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


def _moments(values: NDArray[np.float64]) -> tuple[float, float]:
    if not len(values) or values.min() == values.max():
        return (float(values[0]) if len(values) else 0.0), 0.0
    size = 2 ** np.floor(np.log2(np.abs(values).max()))  # keeps very large squares finite, and rounds nothing
    return float((values / size).mean() * size), float((values / size).std() * size)
