"""Row ids: integers or strings, each naming one row."""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewlabels.errors import InputError, option

# What a spreadsheet or JavaScript can hold as a number and give back unchanged: not 007, nor 19 digits.
_PLAIN_INTEGER = r"(?:0|-?[1-9][0-9]{0,14})(?:\.0)?"


def make_ids(values: pd.Index | pd.Series, source: str, typed_as_text: bool = False) -> pd.Index:
    """`typed_as_text` says that the values come from a file that cannot tell 17 from "17"."""
    ids = values.to_flat_index() if isinstance(values, pd.Index) else pd.Index(values)
    if isinstance(ids, pd.RangeIndex):
        return ids.rename(None)
    if typed_as_text:
        ids = ids.str.strip()
    blank = ids.isna() if pd.api.types.is_numeric_dtype(ids) else ids.isna() | (ids.astype(str) == "")
    if blank.any():
        raise InputError(f"row {blank.argmax()} (counting from 0) has no id in {source}: give every row one")
    if typed_as_text and ids.str.fullmatch(_PLAIN_INTEGER).all():
        ids = ids.str.removesuffix(".0").astype(np.int64)
    ids = _integers_or_strings(ids).rename(None)
    if not ids.is_unique:
        remedy = f"choose another id column or, if each line is one answer, give {option('person_column')}"
        remedy = "call reset_index(drop=True)" if isinstance(values, pd.Index) else remedy
        raise InputError(f"the id {ids[ids.duplicated()].tolist()[0]!r} is repeated in {source}: {remedy}")
    return ids


def _integers_or_strings(ids: pd.Index) -> pd.Index:
    if isinstance(ids, pd.CategoricalIndex):
        ids = ids.astype(ids.categories.dtype)
    kind = pd.api.types.infer_dtype(ids)
    if kind == "integer":
        return ids.astype(np.int64) if ids.min() >= -(2**63) and ids.max() < 2**63 else ids
    if kind == "floating" and all(value.is_integer() and abs(value) <= 2**53 for value in ids.tolist()):
        return ids.astype(np.int64)
    if kind == "string":
        return ids
    return pd.Index([value if isinstance(value, int) else str(value) for value in ids.tolist()])


def positions_of(ids: pd.Index, wanted: Iterable[Any]) -> NDArray[np.intp]:
    """Where the wanted ids are. An id that is not there as given may be there as text, or as a number."""
    wanted = [wanted] if isinstance(wanted, str) else list(wanted)
    try:
        positions = ids.get_indexer(pd.Index(wanted, tupleize_cols=False))
    except TypeError as error:
        raise InputError(f"these ids cannot be looked up ({error}): give integers or strings") from error
    for at in np.flatnonzero(positions < 0):
        text = str(wanted[at])
        other = (
            int(text) if pd.api.types.is_integer_dtype(ids) and text.removeprefix("-").isdecimal() else text
        )
        if other not in ids:
            shown = wanted[at].item() if isinstance(wanted[at], np.generic) else wanted[at]
            raise InputError(f"no row has the id {shown!r}: ids here look like {ids[:3].tolist()}")
        positions[at] = cast(int, ids.get_loc(other))  # ids are unique
    return positions
