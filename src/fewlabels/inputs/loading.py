"""Any accepted kind of data as a Dataset."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import sparse

from fewlabels.errors import InputError
from fewlabels.files import limits
from fewlabels.files.matrices import is_matrix_file, read_matrix
from fewlabels.files.names import listed, match_name, require_name, unique_names
from fewlabels.files.options import DEFAULT_OPTIONS, ReadOptions
from fewlabels.files.parquet import ParquetVectors, embedding_columns, read_parquet
from fewlabels.files.tables import has_typed_cells, is_parquet, read_table
from fewlabels.inputs.columns.roles import Column
from fewlabels.inputs.dataset import Dataset
from fewlabels.inputs.ids import make_ids
from fewlabels.inputs.vectors import as_array, as_vectors, holds_embeddings, is_dask_array
from fewlabels.tasks.spelling import is_blank


def load(
    data: Any,
    *,
    id_column: Any = None,
    label_column: Any = None,
    use: Iterable[Any] = (),
    ignore: Iterable[Any] = (),
    features: Any = None,
    options: ReadOptions = DEFAULT_OPTIONS,
    later: bool = False,
) -> Dataset:
    """Read and check `data`.

    `features` is the user's own matrix: an array, a path, or the name of a column of embeddings.
    `later` rows join a pool that exists already, and may lack its id and label columns.
    """
    use, ignore = ([names] if isinstance(names, str) else list(names) for names in (use, ignore))
    path = Path(data) if isinstance(data, str | os.PathLike) else None
    dataset = _from_memory(data) if path is None else _from_file(path, features, ignore, options)
    if not len(dataset):
        raise InputError(f"{path.name if path else 'the data'} has no rows: give at least one")
    dataset = replace(_with_features(dataset, features, ignore), label_separator=options.label_separator)
    if path is not None and is_parquet(path):
        ignore = [name for name in ignore if name not in embedding_columns(path)]
    if later:
        names = [] if dataset.table is None else dataset.table.columns
        id_column, label_column = (
            None if name is None else match_name(name, names) for name in (id_column, label_column)
        )
    if dataset.table is None:
        if named := [name for name in (id_column, label_column, *use, *ignore) if name is not None]:
            raise InputError(
                f"a matrix has no column {named[0]!r}: pass a table, and the matrix as its features"
            )
        return dataset
    if id_column is not None:
        name = require_name(id_column, dataset.table.columns)
        ids = make_ids(dataset.table[name], f"column {name!r}", dataset.numbers_as_text)
        settled = dataset.settled | {name: Column(name, "id", "the rows' ids")}
        dataset = replace(dataset, ids=ids, default_ids=False, settled=settled)
    elif isinstance(data, pd.DataFrame | pd.Series) and not data.index.equals(dataset.ids):
        dataset = replace(dataset, ids=make_ids(data.index, "the index"), default_ids=False)
    return _with_choices(_with_labels(dataset, label_column), use, ignore)


def _from_memory(data: Any) -> Dataset:
    if isinstance(data, pd.DataFrame):
        return _from_table(data)
    if isinstance(data, pd.Series):
        if pd.api.types.infer_dtype(data) == "string":
            return _from_texts(data.tolist(), "text" if data.name is None else str(data.name))
        return _from_table(data.to_frame())
    if sparse.issparse(data) or is_dask_array(data):
        return _from_matrix(data)
    if hasattr(data, "to_pandas"):
        return _from_memory(data.to_pandas())
    if isinstance(data, Mapping) or not (isinstance(data, Sequence) or hasattr(data, "__array__")):
        raise InputError(
            f"data cannot be a {type(data).__name__}: pass a path, a DataFrame, a list or an array"
        )
    if isinstance(data, Sequence):
        if pd.api.types.infer_dtype(pd.Series(data, dtype=object)) in ("string", "empty"):
            return _from_texts(list(data))
        if isinstance(data[0], Mapping):
            return _from_table(pd.DataFrame(data))
    array = as_array(data)
    if array.ndim == 1 and array.dtype.kind in "OUT":
        return _from_memory(array.tolist() if array is data else pd.Series(array))
    if array.dtype.names or (array.ndim == 2 and array.dtype.kind in "OUT"):
        return _from_table(pd.DataFrame(data if isinstance(data, list) else array).infer_objects())
    return _from_matrix(array)


def _from_file(path: Path, features: Any, ignore: list[Any], options: ReadOptions) -> Dataset:
    if is_matrix_file(path):
        matrix, answers = read_matrix(path)
        dataset = replace(_from_matrix(matrix), vectors_path=path, open_width=answers is not None)
        if answers is None:
            return dataset
        return replace(dataset, labels=dict(enumerate(map(list, answers))))
    if is_parquet(path) and (names := embedding_columns(path)):
        dataset = replace(_from_table(read_parquet(path, without=tuple(names))), original=None)
        if (name := _embedding_column(names, features, ignore)) is None:
            return dataset
        return replace(dataset, vectors=ParquetVectors(path, name), vectors_path=path, vectors_column=name)
    table = read_table(path, options)
    notes = tuple(table.attrs.pop("notes", ()))
    return replace(
        _from_table(table), original=None, numbers_as_text=not has_typed_cells(path), reading_notes=notes
    )


def _from_table(frame: pd.DataFrame) -> Dataset:
    limits.COLUMNS.check(frame.shape[1], "the table")
    table = frame.set_axis(unique_names(frame.columns), axis="columns").reset_index(drop=True)
    return Dataset(pd.RangeIndex(len(table)), table=table, original=frame)


def _from_texts(texts: list[str], name: str = "text") -> Dataset:
    dataset = _from_table(pd.DataFrame({name: pd.Series(texts, dtype=object)}))
    return replace(dataset, original=texts, settled={name: Column(name, "text", "free text")})


def _from_matrix(matrix: Any) -> Dataset:
    vectors = as_vectors(matrix)
    return Dataset(pd.RangeIndex(vectors.shape[0]), vectors=vectors)


def _embedding_column(names: list[str], features: Any, ignore: list[Any]) -> str | None:
    if features is not None:
        return match_name(features, names) if isinstance(features, str) else None
    names = [name for name in names if name not in ignore]
    if len(names) > 1:
        raise InputError(f"several columns hold embeddings ({listed(names)}): choose one with --features")
    return names[0] if names else None


def _with_features(dataset: Dataset, features: Any, ignore: list[Any]) -> Dataset:
    if dataset.vectors_column is not None:
        return dataset
    if (table := dataset.table) is not None:
        names = [name for name, column in table.items() if holds_embeddings(column)]
        if (name := _embedding_column(names, features, ignore)) is not None:
            vectors = as_vectors(table[name].tolist())
            return replace(dataset, table=table.drop(columns=name), vectors=vectors, vectors_column=name)
    if features is None:
        return dataset
    if table is not None and isinstance(features, str) and features in table:
        raise InputError(
            f"column {features!r} holds no embeddings: --features takes lists of numbers, or a file"
        )
    own = load(features) if isinstance(features, str | os.PathLike) else _from_matrix(features)
    if own.vectors is None:
        own = _from_matrix(own.table)
    if len(own) != len(dataset):
        raise InputError(
            f"there are {len(own):,} rows of features for {len(dataset):,} rows: give one for each"
        )
    return replace(dataset, vectors=own.vectors, vectors_path=own.vectors_path)


def _with_labels(dataset: Dataset, label_column: Any) -> Dataset:
    table = dataset.table
    assert table is not None
    name = (
        match_name("label", table.columns)
        if label_column is None
        else require_name(label_column, table.columns)
    )
    if name is None or name in dataset.settled:
        return dataset
    cells = table[name]
    if name == match_name("label", table.columns) and (source := match_name("label_source", table.columns)):
        cells = cells[table[source].astype(str).str.strip().str.lower() != "model"]
    cells = cells[cells.notna() & ~cells.isin([""])]
    labels = {
        at: cell for at, cell in zip(cells.index.tolist(), cells.tolist(), strict=True) if not is_blank(cell)
    }
    settled = dataset.settled | {name: Column(name, "label", "the labels known so far")}
    return replace(dataset, labels=labels, label_column=name, settled=settled)


def _with_choices(dataset: Dataset, use: list[Any], ignore: list[Any]) -> Dataset:
    assert dataset.table is not None
    names = list(dataset.table.columns)
    used = frozenset(require_name(name, names) for name in use)
    ignored = {require_name(name, names) for name in ignore}
    if both := used & ignored:
        raise InputError(f"{listed(sorted(both))} cannot be both used and ignored: name it once")
    left_out = {name: Column(name, "left out", "ignored as asked") for name in ignored}
    if dataset.vectors is not None:
        left_out = {
            name: Column(name, "left out", "your own features stand for it") for name in names
        } | left_out
    chosen = {name: column for name, column in dataset.settled.items() if column.role != "text"}
    settled = dataset.settled | left_out | chosen
    return replace(
        dataset, settled={name: column for name, column in settled.items() if name not in used}, use=used
    )
