"""CSV, TSV and files with one text on each line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fewlabels.data.files import limits
from fewlabels.data.files.content import suffix_of
from fewlabels.data.files.layout import Cells, Header, find_header, grid_of, header_score, to_table
from fewlabels.data.files.options import ReadOptions
from fewlabels.data.files.own_columns import is_our_file, remove_guard
from fewlabels.errors import InputError, option

if TYPE_CHECKING:
    from _csv import Reader

_NO_SEPARATOR = "\x1f"
_SEPARATORS = "\t;|,"  # in a tie the comma loses, since it is also a decimal mark and part of prose
_SAMPLE_BYTES = 1_000_000
_SAMPLE_ROWS = 100
_EVEN_SHARE = 0.8
_WRAPPED = r'^="([^"]*)"$'
_BLOCK_BYTES = 1 << 22
_DECLARATION = re.compile(rb'(?i)"?sep=([,;\t|])"?[,;\t|]*\r?\n')


def read_delimited(content: bytes, path: Path, options: ReadOptions) -> pd.DataFrame:
    """`content` is the file's text as UTF-8."""
    separator = options.separator
    if content.startswith(b"```"):  # pasted with its Markdown fence
        content = content.partition(b"\n")[2].rstrip().removesuffix(b"```")
    if declared := _DECLARATION.match(content):
        content, separator = content[declared.end() :], separator or declared[1].decode()
    if not re.search(rb"[^\s,;|]", content):
        return pd.DataFrame()
    if separator is None and suffix_of(path) in (".txt", ".tsv") and _is_tabbed(content):
        separator = "\t"
    if separator is None and suffix_of(path) == ".txt":
        start = options.data_row - 1 if options.data_row else options.header_row or 0
        rows: list[Cells] = [[line] if line.strip() else [] for line in _lines(content)]
        return _from_rows(rows, Header(["text"], start), options, path)
    separator = separator or _find_separator(content)
    table = _parse(content, separator, options, path)
    table.attrs["separator"] = separator
    if b'"' in content:
        table = _without_formula_wrappers(table)
    return remove_guard(table) if is_our_file(table.columns) else table


def _without_formula_wrappers(table: pd.DataFrame) -> pd.DataFrame:
    """Some exports write `="007"`, so that a spreadsheet shows 007 and not 7."""
    table = table.rename(columns=lambda name: re.sub(_WRAPPED, r"\1", name))
    for name, cells in table.items():
        if cells.str.startswith('="').any():
            table[name] = cells.str.replace(_WRAPPED, r"\1", regex=True)
    return table


def _lines(content: bytes) -> list[str]:
    """Split as bytes, which leaves form feeds and Unicode's own separators inside their line."""
    return [line.decode() for line in content.splitlines()]


def _parse(content: bytes, separator: str, options: ReadOptions, path: Path) -> pd.DataFrame:
    by_line = _quotes_are_text(content, separator)
    padded = _is_padded(content, separator)
    try:
        rows = _parse_by_line(content, separator, path) if by_line else None
        header = find_header(rows or _split_rows(content, separator, padded), options)
        is_plain = not (by_line or padded or separator == _NO_SEPARATOR)
        if is_plain and (table := _parse_rectangle(content, separator, header, options, path)) is not None:
            return table
        rows = rows or list(_split_rows(content, separator, padded))
    except csv.Error as error:
        raise limits.CELL_BYTES.error(path.name) from error
    _refuse_overflow(rows, header, separator, path)
    return _from_rows(rows, header, options, path)


def _from_rows(rows: list[Cells], header: Header, options: ReadOptions, path: Path) -> pd.DataFrame:
    rows = rows[header.start :]
    while rows and _is_blank_line(rows[-1]):
        rows.pop()
    # Only in a file of one column is a blank line a row with an empty cell.
    keeps_blanks = options.all_rows and max(len(header.names), _usual_width(rows)) == 1
    body = rows if keeps_blanks else [row for row in rows if not _is_blank_line(row)]
    return to_table(grid_of(body, path.name), header, options, path.name, len(rows) - len(body))


def _is_blank_line(row: Cells) -> bool:
    """A lone "" is not one: it is how programs write an empty text in a file of one column."""
    return not row or (len(row) == 1 and row[0].isspace())


def _parse_rectangle(
    content: bytes, separator: str, header: Header, options: ReadOptions, path: Path
) -> pd.DataFrame | None:
    """The fast way, where every row of data is as long as the header."""
    reader = _split_rows(content, separator)
    skipped_lines = max((reader.line_num for _ in islice(reader, header.start)), default=0)
    names = [str(place) for place in range(len(header.names or next(reader, ())))]
    if len(names) < 2:
        return None
    has_quotes = b'"' in content
    try:
        body = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=skipped_lines, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    # Arrow skips blank lines. They are the lines that neither a row nor a break within a cell accounts for.
    last_breaks = len(content[-1000:]) - len(content[-1000:].rstrip(b"\r\n"))
    spare = content.count(b"\n", 0, len(content) - last_breaks) + 1 - skipped_lines - len(body)
    if spare > 0 and has_quotes:
        spare -= sum(pc.sum(pc.count_substring(cells, "\n")).as_py() or 0 for cells in body.columns)
    return to_table(body, header, options, path.name, max(0, spare))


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
                f"text that holds {separator!r}, or give {option('separator')} or {option('header_row')}"
            )


def _split_rows(content: bytes, separator: str, padded: bool = False) -> "Reader":
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_BYTES.most))
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", errors="replace", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded)


def _is_tabbed(content: bytes) -> bool:
    rows = _sample(content, "\t")
    return sum(len(row) > 1 for row in rows) > _EVEN_SHARE * len(rows)


def _find_separator(content: bytes) -> str:
    """The mark that cuts the most rows to fit the header. Commas in prose cut them to many lengths."""
    scores = {mark: score for mark in _SEPARATORS if (score := _evenness(_sample(content, mark)))}
    if len(scores) > 1 and b'"' in content:  # a mark that would cut into quoted cells is part of their text
        even = (mark for mark, score in scores.items() if score >= _EVEN_SHARE)
        scores = {mark: scores[mark] for mark in even if _quotes_pair_up(content, mark)} or scores
    return max(scores, key=scores.__getitem__, default=_NO_SEPARATOR)


def _is_padded(content: bytes, separator: str) -> bool:
    """Whether a space follows the separators, in the first row as in the rest."""
    sample, mark = content[:_SAMPLE_BYTES], separator.encode()
    first_line = sample.partition(b"\n")[0]
    return all(part.count(mark + b" ") > _EVEN_SHARE * part.count(mark) for part in (first_line, sample))


def _quotes_are_text(content: bytes, separator: str) -> bool:
    """Whether the quotation marks were typed by someone, rather than put around cells by a program."""
    if b'"' not in content:
        return False
    if not _quotes_pair_up(content, separator):
        return True
    if separator != "\t":
        return False
    # Two stray marks can pair up by chance, across lines that are each a whole row.
    lines = [line for line in content.splitlines() if line]
    is_rectangle = b"\t" in lines[0] and len({line.count(b"\t") for line in lines}) == 1
    return is_rectangle and any(line.count(b'"') % 2 for line in lines)


def _quotes_pair_up(content: bytes, separator: str) -> bool:
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?: *"(?:[^"]|"")*" *|(?:[^"{mark}\r\n][^{mark}\r\n]*)?)'
    quoted = pa.scalar(content[: content.rindex(b'"') + 100], pa.large_binary())
    return pc.match_substring_regex(quoted, rf"\A{cell}(?:[{mark}\r\n]{cell})*\z").as_py()


def _sample(content: bytes, separator: str) -> list[Cells]:
    rows = (
        row for row in _split_rows(content[:_SAMPLE_BYTES], separator, padded=True) if "".join(row).strip()
    )
    return list(islice(rows, _SAMPLE_ROWS))


def _evenness(rows: list[Cells]) -> float:
    widths = [len(row) for row in rows]
    if max(widths, default=0) < 2 or rows[0] == ["text"]:
        return 0
    usual, count = Counter(width for width in widths if width > 1).most_common(1)[0]
    top = widths.index(usual)
    is_even = count >= _EVEN_SHARE * len(rows)
    is_even_below_title = (
        count >= max(2, _EVEN_SHARE * (len(rows) - top)) and header_score(rows[top], rows[top + 1 :]) > 0
    )
    has_header = (
        widths[0] > 1 and all(cell.count(" ") < 3 for cell in rows[0]) and header_score(rows[0], rows[1:]) > 0
    )
    if has_header and widths[0] > usual:  # some programs leave off the blank cells at the end of a row
        return sum(1 < width <= widths[0] for width in widths) / len(rows)
    return count / len(rows) if is_even or is_even_below_title or has_header else 0
