"""Hints from a file that has a line for some or all of a project's rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.data import files, load_dataset
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.names import listed, match_name, require_name
from fewlabels.data.files.own_columns import is_own
from fewlabels.errors import InputError, option
from fewlabels.store.settings import COLUMNS
from fewlabels.store.workspace import Workspace


def read_hint_file(
    workspace: Workspace,
    path: Path,
    id_column: str | None = None,
    hint_column: str | None = None,
    hint_confidence: str | None = None,
    **reading: Any,
) -> tuple[pd.Series, pd.Series]:
    """The hints and their confidences by id. Blank cells are left out, so they remove no earlier hint."""
    table = files.read_table(path, files.ReadOptions.of(reading))
    roles, contents = {name: role for name, role, *_ in workspace.store.get(COLUMNS)}, workspace.contents()
    own_ids = [name for name, role in roles.items() if role == "id"]
    # A column called id is the rows' ids only if it is not just one of their cells.
    ids = _column(table, id_column, ["row_id", *own_ids, *({"id"} - {name.casefold() for name in roles})])
    confidence = _column(table, hint_confidence, ["hint_confidence", "confidence"])
    others = [name for name in table if name not in (ids, confidence, *roles) and not is_own(name)]
    hints = _column(table, hint_column, ["hint", "label", *others[: len(others) == 1]])
    if hints is None:
        raise InputError(
            f"name the column of hints with {option('hint_column')}: {path.name} has {listed(table)}"
        )
    if ids is None:
        _require_same_order(workspace, table.drop(columns=[hints]), path)
    named: dict[str, Any] = {"id_column": ids, "hint_column": hints, "hint_confidence": confidence}
    dataset = load_dataset(path, files.ReadOptions.of(reading), **named)
    cells = dataset.hint_cells[hints]
    index = contents.ids_at(cells.index.to_numpy()) if ids is None else dataset.ids[cells.index]
    return cells["hint"].set_axis(index), cells["confidence"].set_axis(index)


def _column(table: pd.DataFrame, named: str | None, usual: list[str]) -> str | None:
    if named is not None:
        return require_name(named, table.columns)
    return next(filter(None, (match_name(name, table.columns) for name in usual)), None)


def _require_same_order(workspace: Workspace, table: pd.DataFrame, path: Path) -> None:
    """With no ids, the lines must be the project's rows, as far as their number and shared columns show."""
    contents = workspace.contents()
    some = np.linspace(0, len(contents) - 1, min(len(contents), 200)).astype(np.intp)
    ours = contents.table(some)
    if len(table) != len(contents) or not _lines_up(table, ours, some):
        raise InputError(
            f"{path.name} has no ids, and its lines are not the project's {len(contents):,} rows in their "
            f"order: add a column row_id, or name the ids with {option('id_column')}"
        )


def _lines_up(table: pd.DataFrame, ours: pd.DataFrame, positions: np.ndarray) -> bool:
    """A column may have been edited or respelt. But one that has our cells on other lines was sorted."""
    shared = {name: as_text(ours[name]) for name in table if name in ours}
    differing = [name for name in shared if not as_text(table[name].iloc[positions]).equals(shared[name])]
    if shared and len(differing) == len(shared):
        return False
    return not any({*shared[name].to_pylist()} <= {*as_text(table[name]).to_pylist()} for name in differing)
