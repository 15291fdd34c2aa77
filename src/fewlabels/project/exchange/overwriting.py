"""No output takes the place of someone's work."""

from pathlib import Path

import pandas as pd

from fewlabels import files
from fewlabels.errors import InputError
from fewlabels.files.names import match_name
from fewlabels.project.exchange.exported import is_untouched
from fewlabels.project.exchange.returned import has_unadded_answers
from fewlabels.project.exchange.writers import format_of
from fewlabels.project.store.files import digest_of
from fewlabels.project.store.workspace import Workspace

EXPORT_COLUMNS = {"label_source", "confidence"}


def require_writable(
    workspace: Workspace, path: Path, *, reading: object = None, overwrite: bool = False
) -> None:
    """An untouched export may be replaced, and so may a batch with no answers left to add.

    `overwrite` allows any other file too, but never the data, the project, or answers not yet added.
    """
    format_of(path)
    folder = workspace.blobs.folder
    if folder and path.resolve().is_relative_to(folder.resolve() / "rows"):
        raise InputError(f"{path} is among the project's own files: write it somewhere else")
    sources = workspace.store.get("sources")
    held = [Path(source["path"]) for source in sources] + (
        [Path(reading)] if isinstance(reading, str | Path) else []
    )
    if any(source.is_dir() and path.resolve().is_relative_to(source.resolve()) for source in held):
        raise InputError(f"{path} is inside the folder that the data came from: write it somewhere else")
    if path.is_dir():
        raise InputError(f"{path} is a folder: name a file")
    if not path.exists() or not path.stat().st_size:
        return
    if workspace.has_source(path) or any(source.exists() and source.samefile(path) for source in held):
        raise InputError(f"{path} is the data itself, and is never overwritten: choose another name")
    if is_untouched(workspace, digest_of(path)):
        return
    try:
        table = files.read_table(path)
    except InputError:
        table = pd.DataFrame()
    has_id = any(match_name(name, table.columns) for name in ("row_key", "row_id"))
    has_answers = has_id and match_name("label", table.columns)
    if has_answers and has_unadded_answers(workspace, table):
        raise InputError(
            f"{path} holds answers not yet added: run `fewlabels add` on it, or choose another name"
        )
    if overwrite:
        return
    if not has_answers:
        raise InputError(
            f"{path} exists, and is neither a batch nor an export: choose another name, or --overwrite"
        )
    if not EXPORT_COLUMNS.isdisjoint(table.columns):
        raise InputError(
            f"{path} is an export that was edited, or not made by this project: "
            "choose another name, or --overwrite"
        )
