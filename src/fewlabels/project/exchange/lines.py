"""The lines of a returned file that hold an answer, and which row of the project each one means."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fewlabels.errors import InputError
from fewlabels.files.names import match_name
from fewlabels.project.exchange.exported import find_corrections
from fewlabels.project.exchange.label_studio import exports
from fewlabels.project.store.workspace import Workspace
from fewlabels.tasks.spelling import is_blank

_KEY = re.compile(r"k([0-9a-f]{8})-(\d{1,18})-(\d{1,18})")


def row_key(project_id: str, batch: int, position: int) -> str:
    return f"k{project_id}-{batch}-{position}"


@dataclass(frozen=True)
class Line:
    """One row of a returned file."""

    name: str
    """What to call it in an error."""
    position: int
    batch: int | None
    label: Any
    person: str | None = None
    """Who answered, where the file says."""
    exported: bool = False
    was_guess: bool = False
    """Whether it corrects the model's label."""


@dataclass(frozen=True)
class Reading:
    lines: list[Line]
    blank: int
    guesses: int
    """Rows that still hold the model's label."""
    compared: bool
    """Whether those could be checked against the export that they came from."""


def read_lines(workspace: Workspace, table: pd.DataFrame, source: str) -> Reading:
    """The rows that hold an answer, and a count of the others."""
    people = [None] * len(table)
    if exports.is_export(table, [name for name, *_ in workspace.store.get("columns")]):
        table = exports.annotations_of(table, workspace.multi_label, source)
        people = table["person"].tolist()
    names = {name: match_name(name, table.columns) for name in ("row_id", "label", "row_key", "label_source")}
    if names["label_source"] != "label_source":  # a column of the user's own may look like it
        names["label_source"] = None
    if not names["label"] or not (names["row_id"] or names["row_key"]):
        lacking = "row_key or row_id" if names["label"] else "label"
        raise InputError(
            f"{source} has no column {lacking}: give a file from `fewlabels next`, with its header"
        )
    ids, labels, keys, sources = (
        table[name].tolist() if name else [None] * len(table) for name in names.values()
    )
    guessed = [str(source).strip().casefold() == "model" for source in sources]
    corrections = _corrections(workspace, table.assign(row_id=ids, label=labels), guessed)
    corrected = corrections or set()
    answered = [i for i, label in enumerate(labels) if i in corrected or not (guessed[i] or is_blank(label))]
    places = {i: _place(workspace, key, source) for i, key in enumerate(keys) if not is_blank(key)}
    _require_aligned(
        workspace, [ids[i] for i in places], [position for _, position in places.values()], source
    )
    keyless = [i for i in answered if i not in places]
    if any(is_blank(ids[i]) for i in keyless):
        raise InputError(
            f"{source} has an answer in a row with no row_key or row_id: delete it, or put its id back"
        )
    try:
        positions = workspace.positions_of(_as_id(ids[i]) for i in keyless)
    except InputError as error:
        raise InputError(f"nothing was stored from {source}: {error}") from error
    places |= {i: (None, position) for i, position in zip(keyless, positions, strict=True)}
    lines = [
        Line(
            f"row_key {keys[i]}" if is_blank(ids[i]) else f"row_id {ids[i]}",
            places[i][1],
            places[i][0],
            labels[i],
            people[i],
            exported=not is_blank(sources[i]),
            was_guess=guessed[i],
        )
        for i in answered
    ]
    guesses = sum(guessed) - len(corrected)
    return Reading(lines, len(table) - len(lines) - guesses, guesses, compared=corrections is not None)


def _corrections(workspace: Workspace, table: pd.DataFrame, guessed: list[bool]) -> set[int] | None:
    """None where the export is not recognised."""
    if not any(guessed):
        return set()
    rows = table.reset_index(drop=True).reindex(columns=["row_id", "label", "confidence"])[guessed]
    found = find_corrections(workspace, rows.assign(row_id=rows["row_id"].map(_as_id)))
    return None if found is None else {i for i in found if not is_blank(rows.at[i, "label"])}


def _place(workspace: Workspace, key: Any, source: str) -> tuple[int | None, int]:
    found = _KEY.fullmatch(str(key).strip().lower())
    if not found:
        raise InputError(
            f"{source} has a damaged row_key, {str(key)[:40]!r}: put it back, or empty that cell"
        )
    if found[1] != workspace.id:
        raise InputError(f"{source} is a batch of another project: name that one with --project")
    return int(found[2]), int(found[3])


def _require_aligned(workspace: Workspace, ids: list[Any], positions: list[int], source: str) -> None:
    """Sorting some columns without the others leaves the same ids and keys, in different orders."""
    by_id = workspace.lent_positions([_as_id(id_) for id_ in ids])
    if by_id != positions and None not in by_id and sorted(by_id, key=str) == sorted(positions, key=str):
        raise InputError(
            f"in {source}, row_id and row_key no longer line up, as after sorting only some columns: "
            "undo that sort, or delete whichever of the two was left behind"
        )


def _as_id(cell: Any) -> Any:
    return re.sub(r"^(\d+)[.,]0$", r"\1", cell.strip()) if isinstance(cell, str) else cell
