"""No output takes the place of someone's work."""

from pathlib import Path

import pandas as pd

from fewlabels.data import files
from fewlabels.data.files.writers import format_of
from fewlabels.errors import InputError, option
from fewlabels.project.exchange.adding import has_unadded_work
from fewlabels.project.exchange.returned import NoAnswerColumns, ReturnedFile, examine
from fewlabels.store.exports import was_exported
from fewlabels.store.files import digest_of
from fewlabels.store.settings import SOURCES
from fewlabels.store.workspace import Workspace
from fewlabels.wording import counted


def require_writable(
    workspace: Workspace | None, path: Path, *, reading: object = None, overwrite: bool = False
) -> None:
    """An untouched export may be replaced, and so may a batch with no answers left to add or to come.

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
    if has_unadded_work(workspace, path, table):
        raise InputError(
            f"{path} holds work not yet added: run `fewlabels add` on it, or choose another name"
        )
    if not overwrite and (problem := _unlike_a_finished_batch(workspace, path, table)):
        raise InputError(f"{path} {problem}: {remedy}")


def _unlike_a_finished_batch(workspace: Workspace, path: Path, table: pd.DataFrame) -> str | None:
    edited = "is a file of labels that was edited, or not made by this project"
    try:
        file = examine(workspace, path, table)
    except NoAnswerColumns:
        return "exists, and is neither a batch nor an export"
    except InputError:
        return edited
    # Someone may have typed their answers in a column of their own, where `add` does not look.
    unanswered = ~file.filled(*(each.label for each in file.answer_columns.values()))
    is_batch = file.keys.in_batch.any() and not file.keys.in_export.any()
    if not is_batch or (file.filled(*file.other_columns) & unanswered).any():
        return edited
    # The file is the only place for a late answer. One that nobody has begun is simply asked for anew.
    if not unanswered.all() and (late := _count_still_lent(file)):
        return f"is still waiting for {counted(late, 'answer')}"
    return None


def _count_still_lent(file: ReturnedFile) -> int:
    lines = set(zip(file.keys.numbers.tolist(), file.keys.positions.tolist(), strict=True))
    loans = (loan for question in file.answer_columns for loan in question.snapshot().loans)
    return len(lines & {(loan.batch, loan.position) for loan in loans})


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
