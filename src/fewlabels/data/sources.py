"""Each kind of file and object that people bring, as a Dataset whose columns have no meaning yet."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fewlabels.data import media
from fewlabels.data.columns.roles import Column
from fewlabels.data.dataset import Dataset
from fewlabels.data.files import limits, references
from fewlabels.data.files.names import listed, match_name, unique_names
from fewlabels.data.files.options import AmbiguousInput
from fewlabels.data.files.own_columns import RIS_RECORD, is_own
from fewlabels.data.files.parquet import (
    ParquetVectors,
    dataset_features,
    embedding_columns,
    from_arrow,
    pandas_index,
    read_parquet,
)
from fewlabels.data.files.tables import has_typed_cells, is_parquet, read_table
from fewlabels.data.options import DataOptions
from fewlabels.data.vectors import (
    as_array,
    as_vectors,
    holds_embeddings,
    is_dask_array,
    is_matrix_file,
    read_matrix,
)
from fewlabels.errors import InputError, option

_SNIFFED_BYTES = 20_000


def read_source(data: Any, options: DataOptions) -> Dataset:
    """The rows of `data`, with the user's own features if there are any."""
    path = Path(data) if isinstance(data, str | os.PathLike) else None
    dataset = _from_memory(data) if path is None else _from_path(path, options)
    if not len(dataset):
        raise InputError(f"{path.name if path else 'the data'} has no rows: give at least one")
    if dataset.table is not None:
        dataset = media.with_pictures_unpacked(dataset, path, options)
    return replace(_with_features(dataset, options), options=options, path=path)


def _from_memory(data: Any) -> Dataset:
    if isinstance(data, pd.DataFrame):
        return _from_table(data)
    if isinstance(data, pd.Series):
        if pd.api.types.infer_dtype(data) == "string":
            texts = _from_texts(data.tolist(), "text" if data.name is None else str(data.name))
            return replace(texts, index=data.index)
        return _from_table(data.to_frame())
    if sparse.issparse(data) or is_dask_array(data):
        return _from_matrix(data)
    if (dataset := _from_other_library(data)) is not None:
        return dataset
    if isinstance(data, Mapping) and any(hasattr(split, "features") for split in data.values()):
        raise InputError(
            f"the data has the splits {listed(data)}: pass one, as in data[{next(iter(data))!r}]"
        )
    if isinstance(data, Mapping) or not (isinstance(data, Sequence) or hasattr(data, "__array__")):
        raise InputError(
            f"data cannot be a {type(data).__name__}: pass a path, a DataFrame, a list or an array"
        )
    if isinstance(data, Sequence):
        if pd.api.types.infer_dtype(pd.Series(data, dtype=object)) in ("string", "empty"):
            return _from_texts(list(data))
        if isinstance(data[0], os.PathLike):
            kind = media.kind_of(str(data[0])) or media.PICTURES
            return _from_table(pd.DataFrame({kind.role: list(map(str, data))}))
        if isinstance(data[0], Mapping):
            return _from_table(pd.DataFrame(data))
    array = as_array(data)
    if array.ndim == 1 and array.dtype.kind in "OUT":
        return _from_memory(array.tolist() if array is data else pd.Series(array))
    if array.dtype.names or (array.ndim == 2 and array.dtype.kind in "OUT"):
        return _from_table(pd.DataFrame(data if isinstance(data, list) else array).infer_objects())
    return _from_matrix(array)


def _from_other_library(data: Any) -> Dataset | None:
    """A table or column of Dask, polars, Arrow or Hugging Face `datasets`. None of them is imported."""
    if hasattr(data, "npartitions") and hasattr(data, "compute"):
        frame = data.compute()
        # Each partition that Dask reads from a file counts its rows from 0.
        return _from_memory(frame if frame.index.is_unique else frame.reset_index(drop=True))
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):
        data = data.collect()
    if hasattr(data, "features") and hasattr(data, "with_format"):
        if not hasattr(data, "__len__"):
            raise InputError("a streamed data set has no fixed rows: load it without streaming")
        return _from_hugging_face(
            from_arrow(data.with_format("arrow")[:], len(data)), data.features.to_dict()
        )
    if hasattr(data, "to_arrow") and hasattr(data, "columns"):
        return _from_table(from_arrow(data.to_arrow(), len(data)))
    return _from_memory(data.to_pandas()) if hasattr(data, "to_pandas") else None


def _from_hugging_face(table: pd.DataFrame, features: Mapping[str, Any]) -> Dataset:
    """A `ClassLabel` gives its names for its numbers, and -1 is no label. An `Image` may be a path."""
    declared = {}
    for name, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if name in table and isinstance(inner, dict) and inner.get("_type") == "ClassLabel":
            declared[name] = inner["names"]
            table[name] = pd.Series(
                [_class_names(cell, inner["names"]) for cell in table[name]], dtype=object
            )
        elif name in table and isinstance(feature, dict) and feature.get("_type") == "Image":
            table[name] = [cell if cell is None or cell["bytes"] else cell["path"] for cell in table[name]]
    return replace(_from_table(table), declared_classes=declared)


def _class_names(cell: Any, names: list[str]) -> Any:
    if isinstance(cell, np.ndarray):
        return [_class_names(each, names) for each in cell]
    return names[int(cell)] if pd.notna(cell) and 0 <= cell < len(names) else None


def _from_path(path: Path, options: DataOptions) -> Dataset:
    if is_matrix_file(path):
        matrix, answers = read_matrix(path)
        dataset = replace(_from_matrix(matrix), vectors_path=path, open_width=answers is not None)
        return dataset if answers is None else replace(dataset, labels=dict(enumerate(map(list, answers))))
    if is_parquet(path):
        return _from_parquet(path, options)
    if (files := _from_files(path, options)) is not None:
        return files
    table = read_table(path, options)
    notes, decimal = tuple(table.attrs.pop("notes", ())), table.attrs.pop("decimal", None)
    return replace(
        _from_table(table),
        original=None,
        numbers_as_text=not has_typed_cells(path),
        reading_notes=notes,
        defaults=_reference_columns(list(table.columns)),
        decimal=decimal,
    )


def _from_files(path: Path, options: DataOptions) -> Dataset | None:
    """A folder of pictures or documents, or one such file. A text file alone is a list of rows."""
    if path.is_dir():
        is_references = any(map(_holds_references, path.glob("[!.]*")))
        return None if is_references else media.read_files(path, media.list_files(path), options)
    is_document = path.is_file() and path.suffix.lower() != ".txt"
    return media.read_files(path.parent, [path.name], options) if is_document else None


def _holds_references(path: Path) -> bool:
    if path.suffix.lower() != ".txt" or not path.is_file():
        return path.suffix.lower() in references.SUFFIXES
    with suppress(OSError), path.open("rb") as file:
        # Without the NULs, the ASCII tags of a file in UTF-16 are found too.
        return references.holds_references(file.read(_SNIFFED_BYTES).replace(b"\0", b""))
    return False


def _reference_columns(names: Sequence[str]) -> dict[str, Column]:
    """References are screened by their titles and abstracts."""
    if not {RIS_RECORD, *references.TEXT_COLUMNS} <= set(names):
        return {}
    details = [Column(name, "left out", "a detail of the reference") for name in references.DETAIL_COLUMNS]
    texts = [Column(name, "text", "free text") for name in references.TEXT_COLUMNS]
    record = Column(RIS_RECORD, "left out", "the whole record, for writing RIS")
    return {column.name: column for column in (*details, *texts, record) if column.name in names}


def _from_parquet(path: Path, options: DataOptions) -> Dataset:
    names = embedding_columns(path)
    table = read_parquet(path, without=tuple(names)) if names else read_table(path)
    index = pandas_index(path)
    is_ids = index is not None and index.is_unique and not index.to_flat_index().hasnans
    dataset = _from_hugging_face(table, dataset_features(path))
    dataset = replace(dataset, original=None, unread_columns=tuple(names), index=index if is_ids else None)
    if (name := _embedding_column(names, options)) is None:
        return dataset
    return replace(dataset, vectors=ParquetVectors(path, name), vectors_path=path, vectors_column=name)


def _from_table(frame: pd.DataFrame) -> Dataset:
    limits.COLUMNS.check(frame.shape[1], "the table")
    table = frame.set_axis(unique_names(frame.columns), axis="columns").reset_index(drop=True)
    for name, dtype in table.dtypes.items():
        if dtype.kind == "U":  # pandas' Arrow strings, the only text whose kind is not "O"
            table[name] = table[name].astype("string[pyarrow]")
    return Dataset(pd.RangeIndex(len(table)), table=table, original=frame, index=frame.index)


def _from_texts(texts: list[str], name: str = "text") -> Dataset:
    dataset = _from_table(pd.DataFrame({name: pd.Series(texts, dtype=object)}))
    return replace(dataset, original=texts, defaults={name: Column(name, "text", "free text")})


def _from_matrix(matrix: Any) -> Dataset:
    vectors = as_vectors(matrix)
    return Dataset(pd.RangeIndex(vectors.shape[0]), vectors=vectors)


def _embedding_column(names: list[str], options: DataOptions) -> str | None:
    if options.features is not None:
        return match_name(options.features, names) if isinstance(options.features, str) else None
    names = [name for name in names if name not in options.ignore]
    if len(names) > 1:
        raise AmbiguousInput(
            f"several columns hold embeddings ({listed(names)}): choose one with {option('features')}",
            "Which column holds the embeddings to learn from?",
            [(name, {"features": name}) for name in names],
        )
    return names[0] if names else None


def _with_features(dataset: Dataset, options: DataOptions) -> Dataset:
    table, features = dataset.table, options.features
    if dataset.vectors_column is not None:
        return dataset
    if table is not None:
        names = [name for name in table.columns if holds_embeddings(table[name])]
        if (name := _embedding_column(names, options)) is not None:
            vectors = as_vectors(table[name].tolist())
            return replace(dataset, table=table.drop(columns=name), vectors=vectors, vectors_column=name)
    if features is None:
        return dataset
    if table is not None and isinstance(features, str) and features in table:
        raise InputError(
            f"column {features!r} holds no embeddings: {option('features')} takes lists of numbers, or a file"
        )
    is_file = isinstance(features, str | os.PathLike)
    own = read_source(features, DataOptions()) if is_file else _from_matrix(features)
    if own.vectors is None:
        own = _from_matrix(_without_keys(own.cells))
    if len(own) != len(dataset):
        raise InputError(
            f"there are {len(own):,} rows of features for {len(dataset):,} rows: give one for each"
        )
    return replace(dataset, vectors=own.vectors, vectors_path=own.vectors_path)


def _without_keys(table: pd.DataFrame) -> pd.DataFrame:
    """A table of features, less its labels and the nameless row numbers that pandas writes before it."""
    has_index = "column_1" in table and "column_2" not in table and table.shape[1] > 1
    return table.drop(columns=[*filter(is_own, table.columns), *(["column_1"] if has_index else [])])
