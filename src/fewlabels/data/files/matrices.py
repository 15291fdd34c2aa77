"""Files of numbers: .npy, .npz and svmlight. None is ever unpickled."""

import codecs
import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fewlabels.data.files import limits
from fewlabels.data.files.content import check_unpacked_size, read_bytes, reading, suffix_of
from fewlabels.data.files.names import listed
from fewlabels.errors import InputError

SVMLIGHT_SUFFIXES = (".svm", ".svmlight", ".libsvm")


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
