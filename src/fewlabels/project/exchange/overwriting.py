"""No output takes the place of someone's work."""

from pathlib import Path

import pandas as pd

from fewlabels.answers.spelling import is_blank
from fewlabels.data import files
from fewlabels.data.files.names import match_name
from fewlabels.data.files.own_columns import is_own
from fewlabels.data.files.writers import format_of
from fewlabels.errors import InputError, option
from fewlabels.project.exchange.returned import has_unadded_answers
from fewlabels.store.exports import was_exported
from fewlabels.store.files import digest_of
from fewlabels.store.settings import SOURCES
from fewlabels.store.workspace import Workspace


def require_writable(
    workspace: Workspace | None, path: Path, *, reading: object = None, overwrite: bool = False
) -> None:
    """An untouched export may be replaced, and so may a batch with no answers left to add.

    `overwrite` allows any other file too, but never the data, the project, or answers not yet added.
    `reading` is the data that is being labelled. A saved model has no `workspace`.
    """
    format_of(path)
    _require_no_data(workspace, path, reading)
    if not path.exists() or not path.stat().st_size:
        return
    remedy = f"choose another name, or give {option('overwrite')}"
    if workspace is None:
        if not overwrite:
            raise InputError(f"{path} exists: {remedy}")
        return
    with workspace.store.reading() as db:
        if was_exported(db, digest_of(path)):
            return
    try:
        table = files.read_table(path)
    except InputError:
        table = pd.DataFrame()
    key, id_, label = (match_name(name, table.columns) for name in ("row_key", "row_id", "label"))
    has_answers = label and (key or id_)
    if has_answers and has_unadded_answers(workspace, path, table):
        raise InputError(
            f"{path} holds answers not yet added: run `fewlabels add` on it, or choose another name"
        )
    if overwrite:
        return
    if not has_answers:
        raise InputError(f"{path} exists, and is neither a batch nor an export: {remedy}")
    if not key or not table[key].astype(str).str.match("k|$").all() or _has_added_columns(workspace, table):
        raise InputError(f"{path} is a file of labels that was edited, or not made by this project: {remedy}")


def _has_added_columns(workspace: Workspace, batch: pd.DataFrame) -> bool:
    """Someone may have typed their answers beside the label column, where `add` does not look."""
    own = workspace.contents().table([]).columns
    added = [name for name in batch if name not in own and not is_own(name)]
    unanswered = batch[batch[match_name("label", batch.columns)].map(is_blank)]
    return not unanswered[added].map(is_blank).to_numpy().all()


def _require_no_data(workspace: Workspace | None, path: Path, reading: object) -> None:
    held = [Path(reading)] if isinstance(reading, str | Path) else []
    if workspace:
        held += [Path(source["path"]) for source in workspace.store.get(SOURCES)]
        folder = workspace.blobs.folder
        if folder and any(
            path.resolve().is_relative_to(folder.resolve() / own) for own in ("rows", "exports")
        ):
            raise InputError(f"{path} is among the project's own files: write it somewhere else")
    if any(source.is_dir() and path.resolve().is_relative_to(source.resolve()) for source in held):
        raise InputError(f"{path} is inside the folder that the data came from: write it somewhere else")
    if path.is_dir():
        raise InputError(f"{path} is a folder: name a file")
    if path.exists() and path.stat().st_size:
        moved = workspace and workspace.has_source(path)
        if moved or any(source.exists() and source.samefile(path) for source in held):
            raise InputError(f"{path} is the data itself, and is never overwritten: choose another name")
