"""Files that go out: a batch to fill in, and every row with its label."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from fewlabels.answers.form import AnswerForm, as_cell
from fewlabels.data.files import writers
from fewlabels.data.files.own_columns import RIS_RECORD, columns_to_withhold, without_our_names
from fewlabels.project import hints
from fewlabels.project.assignments import LentBatch, release
from fewlabels.project.exchange import keys
from fewlabels.project.exchange.label_studio import tasks
from fewlabels.project.exchange.overwriting import require_writable
from fewlabels.project.predictions import LabelledRows
from fewlabels.store.exports import Export, add_export
from fewlabels.store.files import digest_of
from fewlabels.store.workspace import Workspace

if TYPE_CHECKING:
    from fewlabels.data import Dataset
    from fewlabels.pool import Ints
    from fewlabels.project.model_cache import ModelCache
    from fewlabels.project.trained import TrainedModel

CHUNK_ROWS = 131_072
CONFIDENCE_DECIMALS = 4
_RECORDED = ["row_id", "label", "label_source", "confidence"]

PicturePaths: TypeAlias = Callable[[list[Any]], Mapping[str, list[Path | None]]]
"""From ids to the files that each column of pictures names."""


def send_out(
    workspace: Workspace,
    choose: Callable[[], dict[str, LentBatch]],
    paths: Mapping[str, Path],
    overwrite: bool,
    picture_paths: PicturePaths | None = None,
) -> dict[str, LentBatch]:
    """Writes each batch that has a path. An empty one makes no file, and one not written is not lent."""
    for path in paths.values():
        if tasks.is_for_tasks(path):
            tasks.require_writable(workspace, path, bool(picture_paths and picture_paths([])), overwrite)
        else:
            writers.format_of(path, to_fill_in=True)
            require_writable(workspace, path, overwrite=overwrite)
    batches = choose()
    unwritten = [person for person in paths if batches[person].ids]
    try:
        while unwritten:
            batch = batches[unwritten[-1]]
            _write_batch(
                workspace, batch, paths[unwritten[-1]], picture_paths(batch.ids) if picture_paths else {}
            )
            unwritten.pop()
    finally:
        for person in unwritten:
            release(workspace, batch=batches[person].number)
    return batches


def export_project(
    workspace: Workspace,
    models: ModelCache,
    path: Path | None,
    probabilities: bool = False,
) -> pd.DataFrame | None:
    """Every row with its label and hints, written to `path` or else returned."""
    labelled = LabelledRows.of_project(workspace, models, probabilities)
    contents = workspace.contents()
    roles = workspace.roles()

    def chunks() -> Iterator[pd.DataFrame]:
        for positions in _slices(np.arange(len(labelled)) if labelled.order is None else labelled.order):
            ours = _our_columns(labelled, positions, contents.ids_at(positions))
            ours = ours.join(hints.export_columns(workspace, positions).reset_index(drop=True))
            own = contents.table(positions)
            own = own.drop(columns=[name for name in ours if roles.get(name) == "hint" and name in own])
            if path:
                texts = [as_cell(label) for label in ours["label"].tolist()]
                ours["row_key"] = _export_keys(workspace, labelled, positions, ours, texts)
            yield _side_by_side(own, ours, path)

    return _deliver(workspace, chunks(), path, labelled.revision, own_rows=True)


def export_new_rows(
    workspace: Workspace | None,
    model: TrainedModel,
    dataset: Dataset,
    path: Path | None,
    probabilities: bool = False,
) -> pd.DataFrame | None:
    """The same columns for rows from outside. A saved model has no `workspace`."""
    labelled = model.outcome(dataset, probabilities=probabilities)
    table = pd.DataFrame(index=range(len(dataset))) if dataset.as_typed is None else dataset.as_typed

    def chunks() -> Iterator[pd.DataFrame]:
        for positions in _slices(np.arange(len(labelled))):
            ours = _our_columns(labelled, positions, dataset.ids.take(positions))
            if path:
                ours["row_key"] = [f"{keys.NEW_ROW}{position}" for position in positions.tolist()]
            yield _side_by_side(table.take(positions), ours, path)

    return _deliver(workspace, chunks(), path, revision=0, own_rows=False)


def _write_batch(
    workspace: Workspace, batch: LentBatch, path: Path, pictures: Mapping[str, list[Path | None]]
) -> None:
    assert batch.number is not None
    positions = workspace.positions_of(batch.ids)
    row_keys = [keys.batch_key(workspace.id, batch.number, position) for position in positions]
    rows = workspace.contents().table(positions)
    rows = rows.drop(columns=columns_to_withhold(workspace.roles()), errors="ignore")
    if tasks.is_for_tasks(path):
        tasks.write(workspace, path, batch.ids, row_keys, rows, pictures)
        return
    front = pd.DataFrame({"row_id": batch.ids, "label": ""})
    frame = pd.concat([front, without_our_names(rows), pd.Series(row_keys, name="row_key")], axis="columns")
    snapshot = workspace.snapshot()
    writers.write([frame], path, AnswerForm.of(snapshot.class_list, snapshot.classes), pictures)


def _slices(positions: Ints) -> Iterator[Ints]:
    return (positions[start : start + CHUNK_ROWS] for start in range(0, len(positions), CHUNK_ROWS))


def _our_columns(labelled: LabelledRows, positions: Ints, ids: pd.Index) -> pd.DataFrame:
    frame = labelled.frame(positions).round({"confidence": CONFIDENCE_DECIMALS}).assign(row_id=ids)
    return frame[list(dict.fromkeys(["row_id", "label", "label_source", *frame]))]


def _export_keys(
    workspace: Workspace, labelled: LabelledRows, positions: Ints, ours: pd.DataFrame, texts: list[str]
) -> list[str]:
    assert labelled.classes is not None
    labels = dict(zip(texts, ours["label"].tolist(), strict=True))
    codes = {text: keys.label_code(label, labelled.classes) for text, label in labels.items()}
    guessed = (ours["label_source"] == "model").tolist()
    return [
        keys.export_key(workspace.id, labelled.revision, position, is_guess, codes[text])
        for position, is_guess, text in zip(positions.tolist(), guessed, texts, strict=True)
    ]


def _side_by_side(own: pd.DataFrame, ours: pd.DataFrame, path: Path | None) -> pd.DataFrame:
    if RIS_RECORD in own and not (path and writers.format_of(path) == ".ris"):
        records = own[RIS_RECORD].dropna().astype(str)
        own = own.drop(columns=RIS_RECORD) if records.str.startswith("TY  - ").all() else own
    return pd.concat([without_our_names(own, also=list(ours)).reset_index(drop=True), ours], axis="columns")


def _deliver(
    workspace: Workspace | None,
    chunks: Iterator[pd.DataFrame],
    path: Path | None,
    revision: int,
    own_rows: bool,
) -> pd.DataFrame | None:
    if path is None:
        return pd.concat(chunks, ignore_index=True)
    recorded = []

    def written() -> Iterator[pd.DataFrame]:
        for chunk in chunks:
            texts = [as_cell(label) for label in chunk["label"].tolist()]
            recorded.append(chunk.filter(_RECORDED).assign(label=texts))
            yield chunk

    def record(file: Path) -> None:
        if workspace:
            labels = pd.concat(recorded, ignore_index=True)
            _record(workspace, Export(digest_of(file), revision, own_rows, len(labels)), path, labels)

    writers.write(written(), path, when_whole=record)
    return None


def _record(workspace: Workspace, export: Export, path: Path, labels: pd.DataFrame) -> None:
    """Lets an untouched export be replaced, and one that loses its keys be recognised.

    The keys need no record, so a full or read-only project disk does not stop the export.
    """
    with suppress(OSError):
        workspace.blobs.put_table(export.blob, labels)
        with workspace.store.writing(revises=False) as db:
            forgotten = add_export(db, export, path)
        for old in forgotten:
            workspace.blobs.discard(old.blob)
