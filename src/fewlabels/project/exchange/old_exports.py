"""Exports with no `row_key`: those of 0.1.0, and those of 0.2.0 that lost the column.

These releases kept a record of the labels that went out, from which the keys are made now.
"""

from collections import defaultdict
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from fewlabels.answers import Answer
from fewlabels.answers.classes import ClassList
from fewlabels.answers.form import as_cell, spells
from fewlabels.errors import InputError
from fewlabels.project.exchange import keys
from fewlabels.project.exchange.returned import ReturnedFile
from fewlabels.store import log
from fewlabels.store.classes import classes_when_sent, read_classes
from fewlabels.store.exports import FORMAT_1_EXPORT, LAST_FORMAT_1_ENTRY, RecordedExport, recorded_exports
from fewlabels.store.workspace import Workspace


def keys_for(workspace: Workspace, file: ReturnedFile) -> keys.Keys | None:
    """The keys that the file would have had, by the record that is closest to it. None with no record."""
    columns, lines = file.answer_columns[workspace], np.arange(len(file.table))
    cells = pd.DataFrame({"label": map(as_cell, file.cells(columns.label, lines))})
    cells["confidence"] = [str(cell).replace(",", ".") for cell in file.cells(columns.confidence, lines)]
    if not (records := _records(workspace, workspace.contents().ids_at(file.positions.clip(0)).astype(str))):
        return None
    export, record = max(reversed(records), key=lambda each: _likeness(each[1], cells))
    if not export.own_rows:
        raise keys.NotOurRows(
            "it holds predictions for new rows: to bring those rows in, give it to `append`"
        )
    revision = FORMAT_1_EXPORT if export.revision is None else export.revision
    with workspace.store.reading() as db:
        classes = classes_when_sent(db, None, revision) or read_classes(db)
        last_old, answers = LAST_FORMAT_1_ENTRY.get(db), defaultdict(list)
        for entry in log.of_rows(db, file.positions.tolist()):
            if entry.number <= last_old and entry.event == "answer" and entry.classes is not None:
                answers[entry.position].append(entry.classes)
    sources = record["label_source"] if "label_source" in record else ["model"] * len(record)
    codes = [
        _earlier_answer(cell, answers[at], classes)
        if pd.isna(sent)
        else _code(sent, source == "model", classes)
        for at, cell, sent, source in zip(
            file.positions, cells["label"], record["label"], sources, strict=True
        )
    ]
    return keys.Keys(file.positions, np.full(len(lines), revision), pa.array(codes))


def _records(workspace: Workspace, ids: pd.Index) -> list[tuple[RecordedExport, pd.DataFrame]]:
    """Each record that is not lost, with a line for each of the ids."""
    with workspace.store.reading() as db:
        exports = recorded_exports(db)
    records = []
    for export in exports:
        with suppress(InputError):
            record = workspace.blobs.table(export.blob, np.arange(export.rows))
            record = record.assign(label=record["label"].map(as_cell)).set_axis(record["row_id"].astype(str))
            records.append((export, record.reindex(ids).reset_index(drop=True)))
    return records


def _likeness(record: pd.DataFrame, cells: pd.DataFrame) -> tuple[int, int]:
    """Two exports often have the same labels, and hardly ever the same confidences."""
    gaps = pd.to_numeric(cells["confidence"], errors="coerce") - record.get("confidence", np.nan)
    return int((gaps.abs() < 1e-6).sum()), int((cells["label"] == record["label"]).sum())


def _code(sent: str, is_guess: bool, classes: ClassList) -> str:
    try:
        answer = classes.parse(sent, typed=True, accept_new=False)
    except InputError:  # its class was removed
        return keys.NO_LABEL
    return keys.label_code(sent, answer or (), is_guess)


def _earlier_answer(cell: str, answers: list[Answer], classes: ClassList) -> str:
    """A record of 0.1.0 holds only guesses. Its other rows held one of the answers given by then."""
    if not answers:
        return keys.NO_LABEL
    answer = next((each for each in answers if spells(cell, each, classes)), answers[-1])
    return keys.label_code(classes.label(answer), answer, is_guess=False)
