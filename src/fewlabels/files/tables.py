"""Any tabular file as a DataFrame."""

import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import InputError
from fewlabels.files import limits
from fewlabels.files.content import reading, suffix_of
from fewlabels.files.delimited import read_delimited
from fewlabels.files.options import DEFAULT_OPTIONS, ReadOptions
from fewlabels.files.parquet import read_parquet
from fewlabels.files.records import read_records
from fewlabels.files.workbook import read_workbook

_JSON = (".jsonl", ".ndjson", ".json")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")


def is_parquet(path: Path) -> bool:
    return path.is_dir() or suffix_of(path) in (".parquet", ".pq")


def has_typed_cells(path: Path) -> bool:
    return is_parquet(path) or suffix_of(path) in _JSON


def read_table(path: str | os.PathLike[str], options: ReadOptions = DEFAULT_OPTIONS) -> pd.DataFrame:
    """Text files and workbooks give each cell as text, as it was typed. Parquet and JSON keep their types."""
    path = Path(path)
    with reading(path, UnicodeError):
        table = _read(path, options)
    for name, cells in table.items():
        if pd.api.types.infer_dtype(cells) == "string":
            longest = pc.max(pc.binary_length(pa.array(cells))).as_py()
            limits.CELL_BYTES.check(longest or 0, f"column {str(name)[:60]!r} of {path.name}")
    return table


def _read(path: Path, options: ReadOptions) -> pd.DataFrame:
    suffix = suffix_of(path)
    if is_parquet(path):
        return read_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        return read_workbook(path, options)
    if suffix in _JSON:
        return read_records(path, options)
    if suffix in _OTHER_SPREADSHEETS:
        raise InputError(f"{suffix} files are not read: save {path.name} as xlsx or CSV")
    return read_delimited(path, options)
