"""The user's own matrix, from memory or from a .npy, .npz or svmlight file. No file is ever unpickled."""

import codecs
import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fewlabels.data.files import limits
from fewlabels.data.files.content import check_unpacked_size, read_bytes, reading, suffix_of
from fewlabels.data.files.names import listed
from fewlabels.errors import InputError
from fewlabels.pool import Source

SVMLIGHT_SUFFIXES = (".svm", ".svmlight", ".libsvm")


def is_dask_array(data: Any) -> bool:
    return hasattr(data, "dask") and hasattr(data, "chunks")


def as_vectors(data: Any) -> Source:
    """Arrays, memory maps, CSR matrices and Dask arrays are neither copied nor read."""
    if sparse.issparse(data):
        matrix = data.tocsr()
    elif is_dask_array(data):
        matrix = data.copy().compute_chunk_sizes() if np.isnan(data.shape).any() else data
    else:
        matrix = as_array(data)
        if matrix.dtype.kind in "OUS":
            matrix = _as_floats(matrix)
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise InputError(f"the features have the shape {matrix.shape}: reshape them to rows × columns")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"the features are of type {matrix.dtype}: convert them to real numbers")
    return matrix


def as_array(data: Any) -> np.ndarray:
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(float), np.nan)
    try:
        return data if isinstance(data, np.memmap) else np.asarray(data)
    except (ValueError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:150]
        raise InputError(
            f"the rows do not form an array ({cause}): give rows of one length, in memory"
        ) from error


def holds_embeddings(column: pd.Series) -> bool:
    first = column.iloc[0] if column.dtype.kind == "O" and len(column) else None
    return (
        isinstance(first, list | np.ndarray)
        and len(first) > 1
        and any(isinstance(x, float | np.floating) for x in first)
    )


def _as_floats(array: np.ndarray) -> np.ndarray:
    try:
        return array.astype(float)
    except (ValueError, TypeError) as error:
        raise InputError("the features are not all numbers: pass rows with text as a DataFrame") from error


def is_matrix_file(path: Path) -> bool:
    return suffix_of(path) in (".npy", ".npz", *SVMLIGHT_SUFFIXES)


def read_matrix(path: Path) -> tuple[Any, list[list[Any]] | None]:
    """The matrix, and each row's labels where the format has them."""
    with reading(path, ValueError, OverflowError, KeyError, MemoryError):
        if suffix_of(path) in SVMLIGHT_SUFFIXES:
            return _read_svmlight(path)
        if suffix_of(path) == ".npz":
            return _read_npz(path), None
        return np.lib.format.open_memmap(path, mode="r"), None


def _read_npz(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
            check_unpacked_size(archive, path)
    with np.load(path, allow_pickle=False) as arrays:
        if {"format", "shape", "data"} <= set(arrays):
            matrix = sparse.load_npz(path)
            if hasattr(matrix, "check_format"):
                matrix.check_format()  # SciPy trusts the indices, and would read outside its arrays
            return matrix
        matrices = {name: array for name, array in arrays.items() if np.ndim(array) == 2}
        if len(matrices) != 1:
            raise InputError(f"{path.name} holds {listed(arrays)}: save just one 2-D array in it")
        return matrices.popitem()[1]


def _read_svmlight(path: Path) -> tuple[Any, list[list[Any]]]:
    from sklearn.datasets import load_svmlight_file

    # Column j is always feature j, so that two files agree whether or not each happens to use feature 0.
    content = read_bytes(path).removeprefix(codecs.BOM_UTF8)
    matrix, labels = load_svmlight_file(io.BytesIO(content), multilabel=True, zero_based=True)
    limits.SPARSE_COLUMNS.check(matrix.shape[1], path.name)
    return matrix, [[int(label) if label.is_integer() else label for label in row] for row in labels]
