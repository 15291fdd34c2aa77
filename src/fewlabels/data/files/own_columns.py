"""The columns that fewlabels writes into batches and exports, and how to read such a file again."""

import re
from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from fewlabels.data.files.names import match_name

OWN_COLUMNS = ("row_id", "label", "label_source", "confidence", "row_key")
ESTIMATES = ("confidence", "low", "high")
"""How sure an export's label is: the first for classes, the others for a number."""
PROBABILITY = "probability_"
RIS_RECORD = "ris"
"""Holds each whole reference as RIS, so that none of its fields is lost when it is written back."""

FORMULA_START = r"'*[=+\-@\t\r]"
_GUARD = f"^'({FORMULA_START})"
_KEY_OF_A_GUESS = r"(?i)\s*(?:new-\d+|x[0-9a-f]{8}-\d+-\d+-g)"


def is_own(name: str, beside: Collection[str] = ()) -> bool:
    """Whether we wrote this column. `low` or `probability_bug` is ours only `beside` an export's columns."""
    plain = name.casefold().removesuffix("_original")
    if plain in OWN_COLUMNS:
        return True
    if "label_source" not in beside and "row_key" not in beside:
        return False
    return name.startswith(PROBABILITY) or (name in ESTIMATES and "confidence" not in beside)


def is_our_file(names: Iterable[str]) -> bool:
    present = set(names)
    return "row_key" in present or {"row_id", "label"} <= present or {"label_source", "confidence"} <= present


def guessed_rows(table: pd.DataFrame) -> pd.Series:
    """Where an export's label went out as the model's: by `label_source`, or without it by `row_key`."""
    if source := match_name("label_source", table.columns):
        return table[source].astype(str).str.strip().str.lower() == "model"
    if key := match_name("row_key", table.columns):
        return table[key].astype(str).str.match(_KEY_OF_A_GUESS).fillna(False)
    return pd.Series(False, table.index)


def without_our_names(table: pd.DataFrame, also: Collection[str] = ()) -> pd.DataFrame:
    """A source column that has one of our names, or one in `also`, becomes `<name>_original`."""
    names = list(table.columns)
    for place, name in enumerate(names):
        if name.casefold() in OWN_COLUMNS or name in also:
            while name in names:
                name += "_original"
            names[place] = name
    return table.set_axis(names, axis="columns")


def remove_guard(table: pd.DataFrame) -> pd.DataFrame:
    """Take off the `'` that our CSV files put before text which a spreadsheet would run as a formula."""
    table = table.rename(columns=lambda name: re.sub(_GUARD, r"\1", name))
    for name, cells in table.items():
        if cells.str.startswith("'").any():
            table[name] = cells.str.replace(_GUARD, r"\1", regex=True)
    return table


def columns_to_withhold(roles: Mapping[str, str]) -> list[str]:
    """Hints and pictures' folders would sway an answer, and a reference's raw record only repeats it."""
    unused = {RIS_RECORD, *(["folder"] if "picture" in roles else [])}
    return [name for name, role in roles.items() if role == "hint" or (role == "left out" and name in unused)]


def columns_to_show(names: Iterable[str], roles: Mapping[str, str]) -> list[str]:
    """Not the withheld ones, nor the label that came with a row, nor a guess in an earlier export."""
    withheld = columns_to_withhold(roles)
    return [
        name
        for name in names
        if name not in withheld
        and roles.get(name) != "label"
        and not (is_own(name, roles) and roles.get(name) == "left out")
    ]
