"""Any tabular file as a DataFrame."""

import os
from pathlib import Path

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
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_OTHER_REFERENCES = (".bib", ".bibtex", ".enw", ".enl")
_OTHER_REFERENCE_STARTS = (b"%0 ", b"@article{", b"@ARTICLE{")  # EndNote and BibTeX, often saved as .txt


def is_parquet(path: Path) -> bool:
    return bool(parquet_files(path)) if path.is_dir() else suffix_of(path) in (".parquet", ".pq")


def has_typed_cells(path: Path) -> bool:
    return is_parquet(path) or suffix_of(path) in _JSON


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
    if suffix in _OTHER_SPREADSHEETS + _OTHER_REFERENCES:
        better = "xlsx or CSV" if suffix in _OTHER_SPREADSHEETS else "RIS"
        raise InputError(f"{suffix} files are not read: save {path.name} as {better}")
    content = read_as_utf8(path, options.encoding)
    if content[:100].lstrip().startswith(_OTHER_REFERENCE_STARTS):
        raise InputError(f"references in this format are not read: save {path.name} as RIS")
    if suffix in references.SUFFIXES or references.holds_references(content):
        return references.read_references([content.decode()], path.name)
    table = read_delimited(content, path, options)
    if references.is_web_of_science_table(table):
        return references.from_web_of_science_table(table, path.name)
    return table


def _read_folder_of_references(folder: Path, options: ReadOptions) -> pd.DataFrame:
    """Databases export a search in several files, and a review searches several databases."""
    texts, skipped = [], []
    for file in sorted(filter(Path.is_file, folder.glob("[!.]*"))):
        is_text = suffix_of(file) in (*references.SUFFIXES, ".txt")
        content = read_as_utf8(file, options.encoding) if is_text else b""
        if references.holds_references(content):
            texts.append(content.decode())
        else:
            skipped.append(file.name)
    if not texts:
        raise InputError(
            f"the folder {folder} holds no pictures, references or .parquet files: give the path of a file"
        )
    table = references.read_references(texts, folder.name)
    if skipped:
        table.attrs["notes"] = [
            f"Only RIS, PubMed and Web of Science files are read, and not {listed(skipped)}."
        ]
    return table
