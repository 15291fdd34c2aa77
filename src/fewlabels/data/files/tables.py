"""Any tabular file as a DataFrame."""

import os
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.data.files import limits, references
from fewlabels.data.files.content import read_as_utf8, reading, suffix_of
from fewlabels.data.files.delimited import read_delimited
from fewlabels.data.files.names import listed
from fewlabels.data.files.options import DEFAULT_OPTIONS, ReadOptions
from fewlabels.data.files.parquet import parquet_files, read_parquet
from fewlabels.data.files.records import read_records
from fewlabels.data.files.workbook import read_workbook
from fewlabels.errors import InputError

_JSON = (".jsonl", ".ndjson", ".json")
_STATISTICS = (".dta", ".sav", ".zsav", ".sas7bdat")
_UNREAD = {
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), "as xlsx or CSV"),
    **dict.fromkeys((".enl", ".enlx"), "as RIS"),
    **dict.fromkeys((".xml", ".rdf"), "as CSV or, if it holds references, as RIS"),
    **dict.fromkeys((".db", ".sqlite", ".duckdb", ".mdb", ".accdb", ".sql"), "as CSV, one table at a time"),
}


def is_parquet(path: Path) -> bool:
    return bool(parquet_files(path)) if path.is_dir() else suffix_of(path) in (".parquet", ".pq")


def has_typed_cells(path: Path) -> bool:
    return is_parquet(path) or suffix_of(path) in _JSON + _STATISTICS


def read_table(path: str | os.PathLike[str], options: ReadOptions = DEFAULT_OPTIONS) -> pd.DataFrame:
    """Text files and workbooks give each cell as text, as it was typed. Parquet and JSON keep their types.

    `attrs["notes"]` says what was skipped. `attrs["decimal"]` is the decimal mark if the format fixes it, and
    `attrs["separator"]` is what stood between the cells.
    """
    path = Path(path)
    with reading(path, UnicodeError):
        table = _read(path, options)
    for name, cells in table.items():
        if pd.api.types.infer_dtype(cells) == "string":
            longest = pc.max(pc.binary_length(pa.array(cells))).as_py()
            limits.CELL_BYTES.check(longest or 0, f"column {str(name)[:60]!r} of {path.name}")
    return table


def _read(path: Path, options: ReadOptions) -> pd.DataFrame:
    suffix = suffix_of(path)
    if is_parquet(path):
        return read_parquet(path)
    if path.is_dir():
        return _read_folder_of_references(path, options)
    if suffix in (".xlsx", ".xlsm"):
        return read_workbook(path, options)
    if suffix in _JSON:
        return read_records(path, options)
    if suffix in _STATISTICS:
        return _read_statistics(path)
    if suffix in _UNREAD:
        raise InputError(f"{suffix} files are not read: save {path.name} {_UNREAD[suffix]}")
    content = read_as_utf8(path, options.encoding)
    if references.holds_references(content):
        return references.read_references({path.name: content.decode()}, path.name)
    if content.startswith(b"<?xml"):
        raise InputError(f"{path.name} is XML, which is not read: save it {_UNREAD['.xml']}")
    if options.header_row is None:
        references.refuse_other_formats(content, path.name)
    if suffix in references.SUFFIXES:
        return references.read_references({path.name: content.decode()}, path.name)
    table = read_delimited(content, path, options)
    if references.is_web_of_science_table(table):
        return references.from_web_of_science_table(table, path.name)
    return table


def _read_statistics(path: Path) -> pd.DataFrame:
    """A file of Stata, SPSS or SAS, with the labels of its values in place of their codes."""
    import pyreadstat

    readers: dict[str, Any] = {".dta": pyreadstat.read_dta, ".sas7bdat": pyreadstat.read_sas7bdat}
    with reading(path, pyreadstat.ReadstatError, pyreadstat.PyreadstatError), path.open("rb") as file:
        table, about = readers.get(suffix_of(path), pyreadstat.read_sav)(file)
    for name, labels in about.variable_value_labels.items():
        table[name] = table[name].astype(object).replace(labels)
    return table


def _read_folder_of_references(folder: Path, options: ReadOptions) -> pd.DataFrame:
    """Databases export a search in several files, and a review searches several databases."""
    texts, skipped = {}, []
    for file in sorted(filter(Path.is_file, folder.glob("[!.]*"))):
        is_text = suffix_of(file) in (*references.SUFFIXES, ".txt")
        content = read_as_utf8(file, options.encoding) if is_text else b""
        if references.holds_references(content):
            texts[file.name] = content.decode()
        else:
            skipped.append(file.name)
    if not texts:
        raise InputError(
            f"the folder {folder} holds no pictures, references or .parquet files: give the path of a file"
        )
    table = references.read_references(texts, folder.name)
    if skipped:
        table.attrs["notes"] = [f"These hold no references in a format that is read: {listed(skipped)}."]
    return table
