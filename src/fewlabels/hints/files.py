"""Hints from a file that has a line for some or all of a project's rows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from fewlabels.data import files, load_dataset
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.names import listed, match_name, require_name
from fewlabels.data.files.own_columns import is_own
from fewlabels.errors import InputError, option

MOSTLY_DISTINCT = 0.9
ROWS_COMPARED = 200


class ProjectRows(Protocol):
    def __len__(self) -> int: ...

    def ids_at(self, positions: np.ndarray) -> pd.Index: ...

    def table(self, positions: np.ndarray) -> pd.DataFrame: ...


def read_hint_file(
    path: Path,
    rows: ProjectRows,
    roles: Mapping[str, str],
    id_column: str | None = None,
    hint_column: str | None = None,
    hint_confidence: str | None = None,
    **reading: Any,
) -> tuple[pd.Series, pd.Series, str]:
    """The hints and their confidences by id, and a note on which columns were read.

    `roles` are those of the project's columns. Blank cells are left out, so they remove no earlier hint.
    """
    table = files.read_table(path, files.ReadOptions.of(reading))
    own_ids = [name for name, role in roles.items() if role == "id"]
    # A column called id is the rows' ids only if it is not just one of their cells.
    ids = _column(table, id_column, ["row_id", *own_ids, *({"id"} - {name.casefold() for name in roles})])
    confidence = _column(table, hint_confidence, ["hint_confidence", "confidence"])
    names = table.columns
    new = [name for name in names if name not in (ids, confidence, *roles) and not is_own(name, names)]
    # The project's data, an export and a batch have a `label` of their own, and the hints are what was added.
    label_is_old = match_name("label", list(roles)) or "label_source" in table or "row_key" in table
    usual = new[: len(new) == 1] if label_is_old and new else ["label", *new[: len(new) == 1]]
    hints = _column(table, hint_column, ["hint", *usual])
    if hints is None:
        raise InputError(
            f"name the column of hints with {option('hint_column')}: {path.name} has {listed(table)}"
        )
    if ids is None:
        _require_same_order(rows, table.drop(columns=list(filter(None, [hints, confidence]))), path)
    named: dict[str, Any] = {"id_column": ids, "hint_column": hints, "hint_confidence": confidence}
    dataset = load_dataset(path, files.ReadOptions.of(reading), **named)
    cells = dataset.hint_cells[hints]
    index = rows.ids_at(cells.index.to_numpy()) if ids is None else dataset.ids[cells.index]
    matched = "their order" if ids is None else f"the ids in {ids!r}"
    note = f"The hints are the column {hints!r} of {path.name}, matched to the rows by {matched}."
    return cells["hint"].set_axis(index), cells["confidence"].set_axis(index), note


def _column(table: pd.DataFrame, named: str | None, usual: list[str]) -> str | None:
    if named is not None:
        return require_name(named, table.columns)
    return next(filter(None, (match_name(name, table.columns) for name in usual)), None)


def _require_same_order(rows: ProjectRows, table: pd.DataFrame, path: Path) -> None:
    """With no ids, the lines must be the project's rows, as far as their number and other columns show."""
    some = np.linspace(0, len(rows) - 1, min(len(rows), ROWS_COMPARED)).astype(np.intp)
    ours = rows.table(some)
    lines_up = len(table) == len(rows) and _lines_up(table, ours, some)
    shared = [name for name in table if name in ours]
    if not (lines_up and shared and (~ours[shared].astype(str).duplicated()).mean() > MOSTLY_DISTINCT):
        in_order = [np.arange(len(rows)), np.arange(len(rows)) + 1, rows.ids_at(np.arange(len(rows)))]
        for name in table:
            cells = pd.Series(as_text(table[name]).to_pylist(), dtype="string").fillna("")
            if (
                name not in shared
                and _may_be_ids(cells)
                and not any(_spells(cells, each) for each in in_order)
            ):
                raise InputError(
                    f"the column {name!r} of {path.name} seems to hold ids. If they are the rows', give "
                    f"{option('id_column')} {name!r}; if not, add a column row_id"
                )
    if not lines_up:
        raise InputError(
            f"{path.name} has no ids, and its lines are not the project's {len(rows):,} rows in their "
            f"order: add a column row_id, or name the ids with {option('id_column')}"
        )


def _may_be_ids(cells: pd.Series) -> bool:
    """Nearly all differ, and they are neither sentences nor fractions."""
    unlike_ids = cells.str.contains(r"\s\S+\s\S+\s|^-?\d*[.,]\d*[1-9]")
    return bool(cells.nunique() > MOSTLY_DISTINCT * len(cells) and unlike_ids.mean() < 0.5)


def _spells(cells: pd.Series, ids: Any) -> bool:
    return cells.tolist() == list(map(str, ids))


def _lines_up(table: pd.DataFrame, ours: pd.DataFrame, positions: np.ndarray) -> bool:
    """A column may have been edited or respelt. But one that has our cells on other lines was sorted."""
    shared = {name: as_text(ours[name]) for name in table if name in ours}
    differing = [name for name in shared if not as_text(table[name].iloc[positions]).equals(shared[name])]
    if shared and len(differing) == len(shared):
        return False
    return not any({*shared[name].to_pylist()} <= {*as_text(table[name]).to_pylist()} for name in differing)
