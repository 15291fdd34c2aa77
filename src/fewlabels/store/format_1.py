"""The part of the migration from format 1 that must look at the rows.

That format stored only each column's role, and its encoder took a number's unit from the cells at hand.
"""

import json
import sqlite3
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.answers.numbers import Numeral
from fewlabels.data.columns.roles import Column, read_columns
from fewlabels.data.dataset import Schema
from fewlabels.data.files.cells import filled_sample
from fewlabels.data.options import FEATURE_ROLES, DataOptions
from fewlabels.store.blobs import Folder
from fewlabels.store.contents import Contents

_READ_ROWS = 10_000


def describe_rows(db: sqlite3.Connection, folder: Path) -> None:
    """Stores the schema, and the encoder in today's form. The caller holds the transaction."""
    stored = {key: json.loads(value) for key, value in db.execute("SELECT key, value FROM settings")}
    contents = Contents(Folder(folder), stored["parts"])
    table = contents.table_of_part(0, np.arange(min(contents.parts[0].rows, _READ_ROWS)))
    columns = _columns(table, stored["columns"])
    options = DataOptions(id_column=stored.get("id_column"), label_column=stored.get("label_column"))
    schema = Schema(options, list(columns.values()), text_ids=isinstance(contents.ids_at([0])[0], str))
    changed = {
        "schema": stored.get("schema") or schema.to_plain(),
        "encoder": json.dumps(_encoder(json.loads(stored["encoder"]), table)),
    }
    if given := stored.get("given"):
        numbers = {name: [mark, _unit(table[name])] for name, mark in given["numbers"].items()}
        changed["given"] = given | {"numbers": numbers}
    db.execute("DELETE FROM settings WHERE key IN ('id_column', 'label_column')")
    db.executemany(
        "INSERT OR REPLACE INTO settings VALUES (?, ?)",
        [(key, json.dumps(it)) for key, it in changed.items()],
    )


def _columns(table: pd.DataFrame, stored: list[Any]) -> dict[str, Column]:
    columns = {name: Column(name, role, reason) for name, role, reason in stored}
    roles = {name: column.role for name, column in columns.items() if column.role in FEATURE_ROLES}
    # Where cells read two ways, format 1 took the decimal point, and the month before the day.
    reading = DataOptions(use=list(roles), roles=roles, decimal=".", date_order="mdy")
    for column in read_columns(table[list(roles)], {}, reading):
        columns[column.name] = replace(column, unit=_unit(table[column.name]) * (column.role == "number"))
    return columns


def _unit(cells: pd.Series) -> str:
    """What follows most of the numbers. Format 1 took even a k for a unit, and not for a thousand."""
    numerals = list(filter(None, map(Numeral.of, filled_sample(cells, _READ_ROWS))))
    endings = Counter(each.after for each in numerals if each.after[:1].isalpha() or each.after[:1] == "°")
    return next((unit for unit, count in endings.items() if count > len(numerals) / 2), "")


def _encoder(old: dict[str, Any], table: pd.DataFrame) -> dict[str, Any]:
    """The same features as then: whole texts, with no prefix. Release 0.2.0 may have rewritten the rest."""
    if "encoders" not in old:
        texts = {"text_columns": old["text_columns"]}
        encoders = [{"kind": "table", "fields": old["fields"]}] if old["fields"] else []
        if width := old["embedding_width"]:
            model = {"model": old["name"], "layers": ["embedding"], "width": width, "seconds_per_row": 0.001}
            encoders.append({"kind": "sentences", **texts, **model})
        if old["words"]:
            encoders.append({"kind": "words", **texts, **old["words"]})
        old = {"name": old["name"], "encoders": encoders, "vectors_width": old["vectors_width"]}
    for field in (field for encoder in old["encoders"] for field in encoder.get("fields", ())):
        if "measure" in field:
            field["unit"] = _unit(table[field["column"]]) if field["measure"] == "value" else ""
    return old
