"""Rows in the form that the user gave them, for a pipeline, made again from the table's cells."""

from typing import Any

import pandas as pd

from fewlabels.data.columns.numbers import parse_numbers
from fewlabels.data.files.names import match_name, unique_names


def as_given(table: pd.DataFrame, form: dict[str, Any]) -> pd.DataFrame | list[str]:
    """`form` is `Dataset.given_form`. Numbers that a file held as text are parsed, as pandas would have."""
    if form["texts"]:
        return table.iloc[:, 0].tolist()
    # Each spelling is a decimal mark and a unit, or in format 1 just the mark.
    columns = {
        name: parse_numbers(table[name], *form["numbers"][name]) if name in form["numbers"] else table[name]
        for name in form["names"]
        if name in table
    }
    return pd.DataFrame(columns, index=table.index).rename(columns=form["names"])


def arranged(rows: Any, form: dict[str, Any] | None) -> Any:
    """Later rows with the columns of the first, which have that `form`: in their order and spelling."""
    if form is None or not isinstance(rows, pd.DataFrame):
        return rows
    if form["texts"] and rows.shape[1] == 1:
        return rows.iloc[:, 0].tolist()
    rows = rows.set_axis(unique_names(rows.columns), axis="columns")
    names = {
        name if name in rows else match_name(name, rows.columns): given
        for name, given in form["names"].items()
    }
    names.pop(None, None)
    return rows[list(names)].rename(columns=names)
