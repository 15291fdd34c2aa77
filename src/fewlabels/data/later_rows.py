"""Rows for `append` and `predict`, which must mean what the first rows did."""

from dataclasses import fields, replace
from typing import Any

import pandas as pd

from fewlabels.data.columns.roles import Column
from fewlabels.data.dataset import Dataset
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.names import DEFAULT_NAMES, listed, match_name
from fewlabels.data.files.options import DEFAULT_OPTIONS
from fewlabels.data.media import document_columns, rebased, text_column
from fewlabels.data.options import FEATURE_ROLES, DataOptions
from fewlabels.data.schema import Schema
from fewlabels.data.sources import read_source
from fewlabels.errors import InputError


def read_later(data: Any, options: DataOptions, first: Schema) -> Dataset:
    """The rows under the first rows' column names.

    The first file's layout options are used only if this one cannot be read without them, since a sheet or
    an encoding that was right for one file would silently misread another.
    """
    layout = {each.name: getattr(first.options, each.name) for each in fields(DEFAULT_OPTIONS)}
    layout |= {"features": first.options.features, "all_rows": None}
    layout = {name: value for name, value in layout.items() if getattr(options, name) is None}
    try:
        return _named_like(read_source(data, options), first)
    except InputError as error:
        if all(value is None for value in layout.values()):
            raise
        try:
            return _named_like(read_source(data, options.updated(layout)), first)
        except InputError:
            raise error from None


def _named_like(dataset: Dataset, first: Schema) -> Dataset:
    """So that `Subject` goes on in the column `subject`, and a list of texts in the text column."""
    needed = [column.name for column in first.columns if column.role in FEATURE_ROLES]
    if (table := dataset.table) is None:
        if needed:
            raise InputError(
                f"the new rows are a matrix, but the first were a table: give them {listed(needed)}"
            )
        return dataset
    known = [column.name for column in first.columns]
    names = {match_name(name, table.columns): name for name in known if name not in table}
    names = {old: new for old, new in names.items() if old is not None and old not in known}
    if len(needed) == 1 and needed[0] not in table and (lone := _lone_feature(dataset)):
        names[lone] = needed[0]
        names |= dict(zip(["document"], _documents(first), strict=False))
    table = table.rename(columns=names)
    # The texts of a table's documents are read later.
    unread = [texts for paths, texts in _documents(first).items() if paths in table]
    if missing := [name for name in needed if name not in table and name not in unread]:
        paths_of = {texts: paths for paths, texts in _documents(first).items()}
        raise InputError(
            f"the new rows lack {listed(paths_of.get(name, name) for name in missing)}: give them the "
            "columns that the first rows have"
        )
    folders = {names.get(name, name): folder for name, folder in dataset.folders.items()}
    return replace(dataset, table=table, folders=folders, defaults={})


def _lone_feature(dataset: Dataset) -> str | None:
    """The one column to learn from, where its name is ours: in a list of texts, or a folder of files."""
    columns = dataset.cells.columns
    if "document" in dataset.folders:
        return text_column("document")
    return columns[0] if (len(columns) == 1 or dataset.folders) and columns[0] in DEFAULT_NAMES else None


def _documents(schema: Schema) -> dict[str, str]:
    return document_columns({column.name: column.role for column in schema.columns})


def inherited(dataset: Dataset, first: Schema) -> Dataset:
    """With the first rows' id, label and hint columns, where these rows have them and no others are named."""
    old, new = first.options, dataset.options
    names = [] if dataset.table is None else dataset.table.columns
    kept: dict[str, Any] = {
        key: getattr(old, key)
        for key in ("id_column", "label_column")
        if getattr(new, key) is None and getattr(old, key) in names
    }
    if new.all_rows and new.id_column is None and "id_column" in kept:
        ids = as_text(dataset.cells[old.id_column]).to_pandas().str.strip()
        if not ids.is_unique or (ids == "").any():  # a total or an empty row has no id, and needs none
            del kept["id_column"]
    if not new.hint_column:
        pairs = zip(old.hint_column, old.hint_confidence or [None] * len(old.hint_column), strict=True)
        hints = {hint: each if each in names else None for hint, each in pairs if hint in names}
        kept |= {"hint_column": list(hints), "hint_confidence": list(hints.values())}
    kept["label_separator"] = new.label_separator or old.label_separator
    # Without its role, a feature named `label` would be read as the labels.
    kept["roles"] = {
        column.name: column.role
        for column in first.columns
        if column.role == "picture" or (column.role in FEATURE_ROLES and match_name("label", [column.name]))
    } | {paths: "document" for paths, texts in _documents(first).items() if texts not in names}
    return replace(dataset, options=new.updated(kept))


def conformed(dataset: Dataset, first: Schema) -> Dataset:
    """With the first rows' roles, and with cells that the first rows' encoder reads rightly."""
    from fewlabels.data.columns.changes import conform  # which imports much of SciPy

    if (table := dataset.table) is None:
        return dataset
    ids = dataset.ids
    if first.text_ids and dataset.numbers_as_text and not dataset.default_ids:
        ids = ids.astype(str)
    empty = dataset.empty_rows
    filled = table[~empty].reset_index(drop=True) if 0 < empty.sum() < len(table) else table
    respelt, notes = conform(filled, first.columns, dataset.spelling)
    if filled is not table:
        respelt = {
            name: table[name].mask(~empty, cells.set_axis(table.index[~empty]))
            for name, cells in respelt.items()
        }
    for name, folder in dataset.folders.items():
        first_folder = first.folders.get(name, folder)
        respelt[name] = rebased(table[name], folder, first_folder)
        if dataset.path and folder == dataset.path.resolve() and folder.is_relative_to(first_folder):
            ids = pd.Index(respelt[name]).rename(None)
    settled = {name: Column(name, "left out", "not among the first rows' features") for name in table.columns}
    settled |= {name: each for name, each in dataset.settled.items() if each.role in ("id", "label", "hint")}
    settled |= {each.name: replace(each, remark="") for each in first.columns if each.role in FEATURE_ROLES}
    settled |= {each.name: each for each in first.columns if each.role == "document" and each.name in table}
    return replace(
        dataset,
        ids=ids,
        table=table.assign(**respelt),
        as_typed=table,
        settled=settled,
        folders=dataset.folders | dict(first.folders),
        reading_notes=(*dataset.reading_notes, *notes),
        lost_files=None,
    )
