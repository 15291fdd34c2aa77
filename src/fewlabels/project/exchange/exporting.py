"""Files that go out: a batch to fill in, and every row with its label."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabels.inputs import Dataset
from fewlabels.pool import Ints
from fewlabels.project.assignments import LentBatch, release
from fewlabels.project.exchange.exported import CONFIDENCE_DECIMALS, guesses_in, remember
from fewlabels.project.exchange.label_studio import tasks
from fewlabels.project.exchange.lines import row_key
from fewlabels.project.exchange.overwriting import require_writable
from fewlabels.project.exchange.writers import without_our_names, write
from fewlabels.project.model_cache import ModelCache
from fewlabels.project.predictions import LabelledRows
from fewlabels.project.store.files import digest_of
from fewlabels.project.store.workspace import Workspace
from fewlabels.project.trained import TrainedModel

CHUNK_ROWS = 131_072


def send_out(
    workspace: Workspace,
    choose: Callable[[], dict[str, LentBatch]],
    paths: Mapping[str, Path],
    overwrite: bool,
) -> dict[str, LentBatch]:
    """Write each batch that has a path. An empty one makes no file, and one not written is not lent."""
    for path in paths.values():
        require = tasks.require_writable if tasks.is_for_tasks(path) else require_writable
        require(workspace, path, overwrite=overwrite)
    batches = choose()
    unwritten = [person for person in paths if batches[person].ids]
    try:
        while unwritten:
            write_batch(workspace, batches[unwritten[-1]], paths[unwritten[-1]])
            unwritten.pop()
    finally:
        for person in unwritten:
            release(workspace, batch=batches[person].number)
    return batches


def write_batch(workspace: Workspace, batch: LentBatch, path: Path) -> None:
    assert batch.number is not None
    positions = workspace.positions_of(batch.ids)
    keys = [row_key(workspace.id, batch.number, position) for position in positions]
    rows = workspace.contents().table(positions)
    if tasks.is_for_tasks(path):
        tasks.write(workspace, path, batch.ids, keys, rows)
        return
    front = pd.DataFrame({"row_id": batch.ids, "label": ""})
    frame = pd.concat([front, without_our_names(rows), pd.Series(keys, name="row_key")], axis="columns")
    snapshot = workspace.snapshot()
    write(
        [frame], path, snapshot.classes, multi_label=workspace.multi_label, closed=snapshot.class_list.closed
    )


def export_project(workspace: Workspace, models: ModelCache, path: Path | None) -> pd.DataFrame | None:
    outcome = LabelledRows.of_project(workspace, models)
    contents = workspace.contents()
    return _deliver(workspace, _chunks(outcome, contents.table, contents.ids_at), path, own_rows=True)


def export_new_rows(
    workspace: Workspace, model: TrainedModel, dataset: Dataset, path: Path | None
) -> pd.DataFrame | None:
    table = pd.DataFrame(index=range(len(dataset))) if dataset.table is None else dataset.table
    chunks = _chunks(model.outcome(dataset), table.take, dataset.ids.take)
    return _deliver(workspace, chunks, path, own_rows=False)


def _chunks(
    outcome: LabelledRows, table_at: Callable[[Ints], pd.DataFrame], ids_at: Callable[[Ints], pd.Index]
) -> Iterator[pd.DataFrame]:
    for start in range(0, len(outcome), CHUNK_ROWS):
        rows = slice(start, min(start + CHUNK_ROWS, len(outcome)))
        positions = np.arange(rows.start, rows.stop)
        ours = outcome.frame(rows).round({"confidence": CONFIDENCE_DECIMALS}).assign(row_id=ids_at(positions))
        own = without_our_names(table_at(positions)).reset_index(drop=True)
        yield pd.concat(
            [own, ours[list(dict.fromkeys(["row_id", "label", "label_source", *ours]))]], axis="columns"
        )


def _deliver(
    workspace: Workspace, chunks: Iterator[pd.DataFrame], path: Path | None, own_rows: bool
) -> pd.DataFrame | None:
    if path is None:
        return pd.concat(chunks, ignore_index=True)
    guesses = []

    def noted(chunk: pd.DataFrame) -> pd.DataFrame:
        guesses.append(guesses_in(chunk))
        return chunk

    def record(file: Path) -> None:
        remember(workspace, digest_of(file), pd.concat(guesses, ignore_index=True), own_rows)

    write(map(noted, chunks), path, when_whole=record)
    return None
