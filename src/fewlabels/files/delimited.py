"""CSV, TSV and files with one text on each line."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fewlabels.errors import InputError
from fewlabels.files import dialect, limits
from fewlabels.files.content import read_as_utf8, suffix_of
from fewlabels.files.grid import grid_of, to_table
from fewlabels.files.header import Cells, Header, find_header
from fewlabels.files.options import ReadOptions
from fewlabels.files.own_columns import is_our_file, remove_guard

_BLOCK_BYTES = 1 << 22
_DECLARATION = re.compile(rb'(?i)"?sep=([,;\t|])"?[,;\t|]*\r?\n')


def read_delimited(path: Path, options: ReadOptions) -> pd.DataFrame:
    content, separator = read_as_utf8(path, options.encoding), options.separator
    if content.startswith(b"```"):  # pasted with its Markdown fence
        content = content.partition(b"\n")[2].rstrip().removesuffix(b"```")
    if declared := _DECLARATION.match(content):
        content, separator = content[declared.end() :], separator or declared[1].decode()
    if not re.search(rb"[^\s,;|]", content):
        return pd.DataFrame()
    if separator is None and suffix_of(path) in (".txt", ".tsv") and dialect.is_tabbed(content):
        separator = "\t"
    if separator is None and suffix_of(path) == ".txt":
        return _read_texts(content, options.header_row)
    table = to_table(*_parse(content, separator or dialect.find_separator(content), options.header_row, path))
    return remove_guard(table) if is_our_file(table.columns) else table


def _read_texts(content: bytes, header_row: int | None) -> pd.DataFrame:
    return pd.DataFrame({"text": [line for line in _lines(content)[header_row or 0 :] if line.strip()]})


def _lines(content: bytes) -> list[str]:
    """Split as bytes, which leaves form feeds and Unicode's own separators inside their line."""
    return [line.decode() for line in content.splitlines()]


def _parse(content: bytes, separator: str, header_row: int | None, path: Path) -> tuple[pa.Table, Header]:
    """The rows of data as columns of text, and their header."""
    by_line = dialect.quotes_are_text(content, separator)
    padded = dialect.is_padded(content, separator)
    try:
        rows = _parse_by_line(content, separator, path) if by_line else None
        header = find_header(rows or dialect.split_rows(content, separator, padded), header_row)
        is_plain = not (by_line or padded or separator == dialect.NO_SEPARATOR)
        if is_plain and (grid := _parse_rectangle(content, separator, header)) is not None:
            return grid, header
        rows = rows or list(dialect.split_rows(content, separator, padded))
    except csv.Error as error:
        raise limits.CELL_BYTES.error(path.name) from error
    _refuse_overflow(rows, header, separator, path)
    # A lone "" is how programs write an empty text in a file of one column.
    body = [row for row in rows[header.start :] if row == [""] or "".join(row).strip()]
    return grid_of(body, path.name), header


def _parse_rectangle(content: bytes, separator: str, header: Header) -> pa.Table | None:
    """The fast way, where every row of data is as long as the header."""
    reader = dialect.split_rows(content, separator)
    skipped_lines = max((reader.line_num for _ in islice(reader, header.start)), default=0)
    names = [str(place) for place in range(len(header.names or next(reader, ())) or 1)]
    with suppress(pa.ArrowInvalid):
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=skipped_lines, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in content),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    return None


def _parse_by_line(content: bytes, separator: str, path: Path) -> list[Cells]:
    """Each line is a row, so that a quotation mark left open swallows nothing."""
    rows = [_split_line(line, separator) for line in _lines(content)]
    widths = [len(row) for row in rows]
    usual = _usual_width(rows)
    for at in range(widths.index(usual), len(rows)):
        if widths[at] < usual and "".join(rows[at]).strip():
            raise InputError(
                f"{path.name} has a stray quotation mark, and line {at + 1} has too few cells to be a row: "
                'write each " inside a quoted cell as "", or save the file as xlsx'
            )
    return rows


def _split_line(line: str, separator: str) -> Cells:
    if separator != "\t":
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=separator, strict=True))
    return line.split(separator) if line else []


def _usual_width(rows: Sequence[Cells]) -> int:
    return max(Counter(map(len, filter(None, rows))).items(), key=lambda pair: pair[::-1], default=(0, 0))[0]


def _refuse_overflow(rows: Sequence[Cells], header: Header, separator: str, path: Path) -> None:
    """A row with more cells than the header has a separator inside a cell, and its columns have slipped."""
    width = len(header.names) or _usual_width(rows[header.start :])
    for number, row in enumerate(rows[header.start :], header.start + 1):
        if len(row) > width and "".join(row[width:]).strip():
            raise InputError(
                f"row {number} of {path.name} has {len(row)} cells, not {width}: put quotation marks around "
                f"text that holds {separator!r}, or give --separator or --header-row"
            )
