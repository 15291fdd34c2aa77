"""How a delimited file is written: what parts its cells, and whether its quotation marks mean anything."""

import csv
import io
from collections import Counter
from itertools import islice
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.files import limits
from fewlabels.files.header import Cells, header_score

if TYPE_CHECKING:
    from _csv import Reader

NO_SEPARATOR = "\x1f"
_SEPARATORS = "\t;|,"  # in a tie the comma loses, since it is also a decimal mark and part of prose
_SAMPLE_BYTES = 1_000_000
_SAMPLE_ROWS = 100
_EVEN_SHARE = 0.8


def split_rows(content: bytes, separator: str, padded: bool = False) -> "Reader":
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_BYTES.most))
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", errors="replace", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded)


def is_tabbed(content: bytes) -> bool:
    rows = _sample(content, "\t")
    return sum(len(row) > 1 for row in rows) > _EVEN_SHARE * len(rows)


def find_separator(content: bytes) -> str:
    """The mark that cuts the most rows to one length. Commas in prose cut them to many."""
    scores = {mark: _evenness(_sample(content, mark)) for mark in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else NO_SEPARATOR


def is_padded(content: bytes, separator: str) -> bool:
    """Whether a space follows the separators, in the first row as in the rest."""
    sample, mark = content[:_SAMPLE_BYTES], separator.encode()
    first_line = sample.partition(b"\n")[0]
    return all(part.count(mark + b" ") > _EVEN_SHARE * part.count(mark) for part in (first_line, sample))


def quotes_are_text(content: bytes, separator: str) -> bool:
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
        row for row in split_rows(content[:_SAMPLE_BYTES], separator, padded=True) if "".join(row).strip()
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
    return count / len(rows) if is_even or is_even_below_title or has_header else 0
