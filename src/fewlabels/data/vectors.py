"""The user's own matrix, in whatever form, as a source of rows."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fewlabels.errors import InputError
from fewlabels.pool import Source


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
