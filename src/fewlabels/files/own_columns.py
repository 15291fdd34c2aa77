"""The columns that fewlabels writes into batches and exports, and how to read such a file again."""

import re
from collections.abc import Iterable, Mapping

import pandas as pd

OWN_COLUMNS = ("row_id", "label", "label_source", "confidence", "row_key")

FORMULA_START = r"'*[=+\-@\t\r]"
_GUARD = f"^'({FORMULA_START})"


def is_own(name: str) -> bool:
    return name.casefold().removesuffix("_original") in OWN_COLUMNS


def is_our_file(names: Iterable[str]) -> bool:
    present = set(names)
    return "row_key" in present or {"row_id", "label"} <= present or {"label_source", "confidence"} <= present


def remove_guard(table: pd.DataFrame) -> pd.DataFrame:
    """Take off the `'` that our CSV files put before text which a spreadsheet would run as a formula."""
    table = table.rename(columns=lambda name: re.sub(_GUARD, r"\1", name))
    for name, cells in table.items():
        if cells.str.startswith("'").any():
            table[name] = cells.str.replace(_GUARD, r"\1", regex=True)
    return table


def columns_to_show(names: Iterable[str], roles: Mapping[str, str]) -> list[str]:
    """Not the label that came with a row, nor a guess in an earlier export: they would sway the answer."""
    return [
        name
        for name in names
        if roles.get(name) != "label" and not (is_own(name) and roles.get(name) == "left out")
    ]
