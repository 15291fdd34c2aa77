"""Tables in Parquet files, of which a few rows can be read without the rest."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from fewlabels.data.files.writers import plain_cell

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

    from fewlabels.pool import Ints

GROUP_ROWS, COLUMNS_AT_ONCE = 8192, 256
JSON_COLUMNS = b"fewlabels.json_columns"
# In groups this small, dictionaries and statistics double the time and save no room.
_LAYOUT = {
    "row_group_size": GROUP_ROWS,
    "use_dictionary": False,
    "write_statistics": False,
    "write_page_checksum": True,
}


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """A column of mixed types, which Parquet cannot hold, is written as JSON."""
    import pyarrow.parquet as pq

    mixed = [str(name) for name, column in frame.items() if not fits_arrow(column)]
    as_json = {str(name): [json.dumps(cell, default=plain_cell) for cell in frame[name]] for name in mixed}
    table = pa.Table.from_pandas(frame.assign(**as_json), preserve_index=False)
    note = {JSON_COLUMNS: json.dumps(mixed)}
    pq.write_table(table.replace_schema_metadata(table.schema.metadata | note), path, **_LAYOUT)


def read_rows(path: Path, positions: Ints) -> pd.DataFrame:
    """Reads only the row groups that hold those rows."""
    import pyarrow.parquet as pq

    groups, within = np.divmod(positions, GROUP_ROWS)
    needed, rank = np.unique(groups, return_inverse=True)
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        mixed = json.loads(file.schema_arrow.metadata[JSON_COLUMNS])
        pieces = [file.schema_arrow.empty_table()]
        order = np.argsort(rank, kind="stable")
        for group, members in zip(needed, np.split(order, np.cumsum(np.bincount(rank))[:-1]), strict=False):
            pieces.append(_rows_of_group(file, int(group), within[members]))
    frame = pa.concat_tables(pieces).to_pandas(use_threads=False, integer_object_nulls=True)
    for name in mixed:
        frame[name] = pd.Series([json.loads(cell) for cell in frame[name]], dtype=object)
    if (np.diff(order) < 0).any():
        frame = frame.take(np.argsort(order)).reset_index(drop=True)
    return frame


def _rows_of_group(file: ParquetFile, group: int, rows: Ints) -> pa.Table:
    """A wide group is read a few columns at a time, so that a few rows never cost the whole of it."""
    schema, whole = (
        file.schema_arrow,
        np.array_equal(rows, np.arange(file.metadata.row_group(group).num_rows)),
    )
    if whole or len(schema) <= COLUMNS_AT_ONCE:
        piece = file.read_row_group(group, use_threads=False)
        return piece if whole else piece.take(rows)
    columns = []
    for start in range(0, len(schema), COLUMNS_AT_ONCE):
        names = schema.names[start : start + COLUMNS_AT_ONCE]
        columns += file.read_row_group(group, names, use_threads=False).select(names).take(rows).columns
    return pa.Table.from_arrays(columns, schema=schema)


def fits_arrow(column: pd.Series) -> bool:
    if column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed"):
        return False
    try:
        pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return False
    return True
