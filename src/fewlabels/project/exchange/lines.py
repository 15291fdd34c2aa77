"""The lines of a returned file that hold a label, and which row of the project each one means."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import pandas as pd

from fewlabels.answers.classes import ClassList
from fewlabels.answers.form import AnswerForm, only_rounded
from fewlabels.answers.spelling import is_blank
from fewlabels.data.files.names import match_name
from fewlabels.errors import InputError, option
from fewlabels.project.exchange import keyless, keys, sorting
from fewlabels.project.exchange.keys import Key
from fewlabels.project.exchange.label_studio import exports
from fewlabels.store.classes import read_classes
from fewlabels.store.log import corrected_in_exports
from fewlabels.store.settings import COLUMNS
from fewlabels.store.workspace import Workspace

Take: TypeAlias = Literal["changed", "all"] | None
_WHOLE = re.compile(r"^(\d+)[.,]0$")


@dataclass(slots=True)
class Line:
    """One row of a returned file."""

    name: str
    """What to call it in an error."""
    position: int
    label: Any
    batch: int | None = None
    person: str | None = None
    """Who answered, where the file says."""
    ruling: bool = False
    export: int | None = None
    """The revision at which it went out, if in an export."""
    was_guess: bool = False
    as_sent: bool = False
    """Whether the export's cell is unchanged. It may yet take back an earlier correction in that file."""
    sent: Any = None
    """The label that went out, where the export's cell has changed."""
    in_rounded_column: bool = False
    confidence: Any = None


@dataclass
class Reading:
    lines: list[Line] = field(default_factory=list)
    blank: int = 0
    guesses: int = 0
    """Rows left out of `lines` because they still hold the model's label."""
    unchanged: int = 0
    """Rows left out of `lines` because they still hold the answer that went out."""
    by_resemblance: bool = False
    sorting_slip: str | None = None
    """Why its labels seem to stand beside the wrong rows, if they do."""
    aliases: dict[str, str] = field(default_factory=dict)
    """What the file showed of who is who in Label Studio."""


def read_lines(
    workspace: Workspace, table: pd.DataFrame, take: Take = None, decimal: str | None = None
) -> Reading:
    if take not in (None, "changed", "all"):
        raise InputError(f"{option('take')} is 'changed' or 'all', not {take!r}")
    reading = Reading()
    with workspace.store.reading() as db:
        classes, watched = read_classes(db), corrected_in_exports(db)
        own_columns = [name for name, *_ in COLUMNS.get(db)]
        if annotated := exports.is_export(table, own_columns):
            table = exports.annotations_of(table, classes, AnswerForm.of(classes), own_columns)
            table["person"], reading.aliases = exports.people_of(db, table)
    found = {name: match_name(name, table.columns) for name in ("row_id", "label", "row_key", "label_source")}
    if not found["label"] or not (found["row_id"] or found["row_key"]):
        lacking = "row_key or row_id" if found["label"] else "label"
        raise InputError(f"it has no column {lacking}: give a file from `fewlabels next`, with its header")
    ids, labels, key_cells, source_cells = (
        table[name].tolist() if name else [None] * len(table) for name in found.values()
    )
    ids = [_as_id(cell) for cell in ids]
    sources = [str(cell).strip().casefold() for cell in source_cells]
    labels = classes.task.cells().read_column(labels, table.attrs.get("decimal", decimal))

    n_rows = len(workspace.contents())
    keyed = {
        i: keys.read_key(cell, workspace.id, n_rows) for i, cell in enumerate(key_cells) if not is_blank(cell)
    }
    sorting.require_aligned_ids(workspace, [ids[i] for i in keyed], [key.position for key in keyed.values()])
    filled = [i for i, label in enumerate(labels) if not is_blank(label)]
    reading.blank = len(table) - len(filled)
    lines = {i: _keyed_line(keyed[i], ids[i], key_cells[i], labels[i]) for i in filled if i in keyed}
    _compare_with_sent({i: line for i, line in lines.items() if keyed[i].sent}, keyed, classes)
    if by_id := [i for i in filled if i not in keyed]:
        if any(is_blank(ids[i]) for i in by_id):
            raise InputError(
                "it has an answer in a row with no row_key or row_id: delete it, or put its id back"
            )
        positions = workspace.positions_of(ids[i] for i in by_id)
        lines |= {i: Line(f"row_id {ids[i]}", at, labels[i]) for i, at in zip(by_id, positions, strict=True)}
        if not annotated:
            reading.by_resemblance = keyless.identify(
                workspace, [lines[i] for i in by_id], table.take(by_id), classes, take
            )
    if annotated:
        for i, line in lines.items():
            line.person, line.ruling = table["person"].iat[i], bool(table["ground_truth"].iat[i])
    elif take is None:
        if name := match_name("confidence", table.columns):
            confidences = table[name].tolist()
            for i, line in lines.items():
                line.confidence = confidences[i]
        reading.sorting_slip = _sorting_slip(workspace, table, keyed, [lines[i] for i in filled], sources)
    for i in filled:
        _enter(reading, lines[i], sources[i], watched)
    return reading


def _enter(reading: Reading, line: Line, source: str, watched: Collection[int]) -> None:
    if line.export is not None:
        line.ruling = True
        line.as_sent &= not (line.was_guess and source == "person")  # which confirms a guess
    elif source == "model":
        reading.guesses += 1
        return
    if not line.as_sent or line.position in watched:
        reading.lines.append(line)
    elif line.was_guess:
        reading.guesses += 1
    else:
        reading.unchanged += 1


def _keyed_line(key: Key, id_: Any, key_cell: Any, label: Any) -> Line:
    name = f"row_key {key_cell}" if is_blank(id_) else f"row_id {id_}"
    if key.sent is None:
        return Line(name, key.position, label, batch=key.number)
    return Line(name, key.position, label, export=key.number, was_guess=key.is_guess)


def _compare_with_sent(lines: dict[int, Line], keyed: dict[int, Key], classes: ClassList) -> None:
    compared: dict[tuple[str, str], bool] = {}
    sent = [keyed[i].sent or "" for i in lines]
    for line, code in zip(lines.values(), sent, strict=True):
        if (pair := (repr(line.label), code)) not in compared:
            compared[pair] = keys.is_as_sent(line.label, code, classes)
        line.as_sent = compared[pair]
    changed = [(line, code) for line, code in zip(lines.values(), sent, strict=True) if not line.as_sent]
    answers = [keys.sent_answer(code, classes) for _, code in changed]
    guesses = sum(line.was_guess for line in lines.values())
    rounded = only_rounded([line.label for line, _ in changed], answers, classes, guesses)
    if any(rounded):
        for line in lines.values():
            line.in_rounded_column = True
    for (line, _), answer, is_rounded in zip(changed, answers, rounded, strict=True):
        line.as_sent, line.sent = is_rounded, None if is_rounded else classes.label(answer)


def _sorting_slip(
    workspace: Workspace, table: pd.DataFrame, keyed: dict[int, Key], lines: list[Line], sources: list[str]
) -> str | None:
    """The refusal for a file in which some columns were sorted without the others, or None."""
    exported = [line for line in lines if line.export is not None]
    take = "changed" if exported else "all"
    positions = [key.position for key in keyed.values()]
    if keyed and (column := sorting.moved_column(workspace, table.take(list(keyed)), positions)):
        return sorting.sorted_apart(column, take)
    lent = [line for line in lines if line.batch is not None]
    if sorting.export_labels_moved(exported, len(workspace.contents())) or sorting.batch_labels_moved(
        workspace, lent
    ):
        return sorting.sorted_apart("label", take)
    marks = {(key.is_guess, sources[i]) for i, key in keyed.items() if key.sent}
    return (
        sorting.sorted_apart("label_source", take) if {(True, "person"), (False, "model")} <= marks else None
    )


def _as_id(cell: Any) -> Any:
    return _WHOLE.sub(r"\1", cell.strip()) if isinstance(cell, str) else cell
