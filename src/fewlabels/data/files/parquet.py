"""A Parquet file or a folder of them: the cells in memory, and a column of embeddings left on disk."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from threading import Lock
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.data.files import limits
from fewlabels.data.files.content import reading
from fewlabels.data.files.names import unique_names
from fewlabels.errors import InputError

_BATCH_VALUES = 1 << 19
_BUFFER_BYTES = 1 << 20
_INDEXES = ("__index_level_", "__null_dask_index__")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")


def parquet_files(path: Path) -> list[Path]:
    """A folder's files in natural order, so that part-10 follows part-9."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in path.rglob("*")
        if file.suffix.lower() in (".parquet", ".pq")
        and file.is_file()
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
    ]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.as_posix()))


def embedding_columns(path: Path) -> list[str]:
    import pyarrow.parquet as pq

    with reading(path, pa.ArrowException):
        schema = pq.read_schema(parquet_files(path)[0])
    return [
        field.name
        for field in schema
        if pa.types.is_nested(field.type)
        and pa.types.is_floating(getattr(field.type, "value_type", pa.null()))
    ]


def read_parquet(path: Path, without: tuple[str, ...] = ()) -> pd.DataFrame:
    """The cells, with the columns that a folder's partitions stand for, such as `year=2024/`."""
    with reading(path, pa.ArrowException):
        files = parquet_files(path)
        pieces = [_read_cells(file, without) for file in files]
        table = from_arrow(pa.concat_tables(pieces, promote_options="permissive"), sum(map(len, pieces)))
    partitions = pd.DataFrame([_partition(file.relative_to(path)) for file in files], dtype=object)
    for name, values in partitions.items():
        known = values.dropna()
        typed = values.astype("Int64") if all(map(_PLAIN_INTEGER.fullmatch, known)) else values
        if name not in table:
            table[name] = typed.repeat([len(piece) for piece in pieces]).reset_index(drop=True)
    return table


def from_arrow(table: pa.Table, rows: int) -> pd.DataFrame:
    """Whole numbers beside nulls stay whole, since a float would round a long id."""
    columns = [cells.to_pandas(integer_object_nulls=True) for cells in table.columns]
    named = dict(zip(unique_names(table.column_names), columns, strict=True))
    return pd.DataFrame(named, index=pd.RangeIndex(rows), copy=False)


def pandas_index(path: Path) -> pd.Index | None:
    """The index of the DataFrames that were saved, if every file has one."""
    import pyarrow.parquet as pq

    indexes = []
    with reading(path, pa.ArrowException, ValueError):
        for file in parquet_files(path):
            if not (pq.read_schema(file).pandas_metadata or {}).get("index_columns"):
                return None
            with pq.ParquetFile(file) as parquet:
                indexes.append(parquet.read([], use_pandas_metadata=True).to_pandas().index)
    return indexes[0].append(indexes[1:])


def dataset_features(path: Path) -> dict[str, Any]:
    """The types that Hugging Face `datasets` has stored for each column, if it wrote the file."""
    import pyarrow.parquet as pq

    with reading(path, pa.ArrowException, ValueError):
        stored = (pq.read_schema(parquet_files(path)[0]).metadata or {}).get(b"huggingface", b"{}")
        return json.loads(stored).get("info", {}).get("features", {})


def _partition(file: Path) -> dict[str, str | None]:
    pairs = (map(unquote, folder.split("=", 1)) for folder in file.parent.parts if "=" in folder)
    return {name: None if value == _NULL_PARTITION else value for name, value in pairs}


def _read_cells(file: Path, without: tuple[str, ...]) -> pa.Table:
    import pyarrow.parquet as pq

    with pq.ParquetFile(file) as parquet:
        names = parquet.schema_arrow.names
        limits.COLUMNS.check(len(names), file.name)
        return parquet.read([name for name in names if name not in without and not name.startswith(_INDEXES)])


class ParquetVectors:
    """A list column as a matrix. It holds one batch of rows at a time, however large the row groups are."""

    def __init__(self, path: Path, column: str) -> None:
        import pyarrow.parquet as pq

        self._path, self._column = path, column
        self._groups: list[tuple[Path, int]] = []
        sizes = []
        with reading(path, pa.ArrowException):
            for file in parquet_files(path):
                metadata = pq.read_metadata(file)
                for group in range(metadata.num_row_groups):
                    if size := metadata.row_group(group).num_rows:
                        self._groups.append((file, group))
                        sizes.append(size)
            if not sizes:
                raise InputError(f"{path.name} has no rows: give at least one")
            first = next(self._lists(0, batch_rows=1))
        self._starts = np.cumsum([0, *sizes])
        self.shape = (int(self._starts[-1]), len(first.flatten()))
        self.dtype = np.dtype(first.type.value_type.to_pandas_dtype())
        self._lock = Lock()
        self._rest: Iterator[pa.Array] = iter(())
        self._batch, self._batch_start, self._group = np.empty((0, 0)), 0, -1

    def __reduce__(self) -> tuple[Any, ...]:
        return ParquetVectors, (self._path, self._column)

    def __getitem__(self, rows: Any) -> np.ndarray:
        positions = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else np.asarray(rows)
        order = np.argsort(positions, kind="stable")
        wanted = positions[order]
        result = np.empty((len(wanted), self.shape[1]), self.dtype)
        done = 0
        with self._lock, reading(self._path, pa.ArrowException):
            while done < len(wanted):
                self._seek(int(wanted[done]))
                stop = int(np.searchsorted(wanted, self._batch_start + len(self._batch)))
                result[order[done:stop]] = self._batch[wanted[done:stop] - self._batch_start]
                done = stop
        return result

    def _seek(self, position: int) -> None:
        """Go on to the batch that holds `position`. A pass in order reads every row once."""
        group = int(np.searchsorted(self._starts, position, side="right")) - 1
        if group != self._group or position < self._batch_start:
            self._rest = self._lists(group, batch_rows=max(1, _BATCH_VALUES // max(1, self.shape[1])))
            self._batch, self._batch_start = self._batch[:0], int(self._starts[group])
        self._group = -1  # after a failure, start the group again
        while position >= self._batch_start + len(self._batch):
            self._batch_start += len(self._batch)
            self._batch = self._as_matrix(next(self._rest))
        self._group = group

    def _lists(self, group: int, batch_rows: int) -> Iterator[pa.Array]:
        import pyarrow.parquet as pq

        file, number = self._groups[group]
        with pq.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False) as parquet:
            if self._column not in parquet.schema_arrow.names:
                raise InputError(f"{file.name} has no column {self._column!r}: take it out of the folder")
            for batch in parquet.iter_batches(batch_rows, [number], [self._column], use_threads=False):
                yield batch.column(0)

    def _as_matrix(self, lists: pa.Array) -> np.ndarray:
        lengths = pc.list_value_length(lists).fill_null(-1).to_numpy()
        if len(odd := np.flatnonzero(lengths != self.shape[1])):
            raise InputError(
                f"row {self._batch_start + odd[0]} of {self._column!r} (counting from 0) is missing "
                "or not as long as the first: give every row an embedding of one length"
            )
        return lists.flatten().to_numpy(zero_copy_only=False).reshape(len(lists), -1)
