"""Refuse a small workbook that would fill the memory, before the reader opens it."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from fewlabels.files import limits
from fewlabels.files.content import check_unpacked_size

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c [^<>]*?\br=["']([A-Z]{1,7})(\d{1,10})["'][^<>/]*>""")
_UNPLACED_CELL = re.compile(rb"<(?:\w+:)?c(?![^<>]*\br=)[\s>]")
_ROW_OR_CELL = re.compile(
    rb"""<(?:\w+:)?(row|c)(?=[\s/>])(?:[^<>]*?\br=["']([A-Z]{0,7})(\d{1,10})["'])?[^<>]*?(/?)>"""
)
_SHARED_TEXT_USE = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,10})<""")
_SHARED_TEXT_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
_PIECE_BYTES = 1 << 22


def check_workbook_size(path: Path) -> None:
    """A sheet is loaded as a full rectangle, and a shared text is copied into every cell that uses it."""
    with zipfile.ZipFile(path) as archive:
        check_unpacked_size(archive, path)
        names = archive.namelist()
        shared = b"".join(
            piece for name in names if "sharedstrings" in name.lower() for piece in _pieces(archive, name)
        )
        lengths = {b"%d" % at: len(text) for at, text in enumerate(_SHARED_TEXT_END.split(shared))}
        text_limit, text_bytes = limits.unpacked_limit(path.stat().st_size), 0
        for name in names:
            height = width = 0
            has_unplaced_cells = False
            for piece in _pieces(archive, name):
                if cells := _FILLED_CELL.findall(piece):
                    letters, numbers = zip(*cells, strict=True)
                    width = max(width, *map(_column_number, set(letters)))
                    height = max(height, *map(int, set(numbers)))
                    limits.PADDED_CELLS.check(height * width, f"a sheet of {path.name}")
                text_bytes += sum(lengths.get(number, 0) for number in _SHARED_TEXT_USE.findall(piece))
                text_limit.check(text_bytes, path.name)
                has_unplaced_cells |= bool(_UNPLACED_CELL.search(piece))
            if has_unplaced_cells:
                limits.PADDED_CELLS.check(_walk_rectangle(_pieces(archive, name)), f"a sheet of {path.name}")


def _walk_rectangle(pieces: Iterable[bytes]) -> int:
    """The slow way to a sheet's size, for rows and cells that name no place and just follow the last."""
    row = column = height = width = 0
    for piece in pieces:
        for tag, letters, number, is_empty in _ROW_OR_CELL.findall(piece):
            if tag == b"row":
                row, column = int(number or row + 1), 0
                continue
            column = _column_number(letters) or column + 1
            if not is_empty:
                height, width = max(height, int(number or row)), max(width, column)
    return height * width


def _pieces(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """The member in pieces that end between cells. Reading to its end proves the size that it declares."""
    with archive.open(name) as content:
        rest = b""
        while piece := content.read(_PIECE_BYTES):
            whole, end, after = (rest + piece).rpartition(b"c>")
            whole, rest = (whole + end, after) if len(after) < _PIECE_BYTES else (whole + end + after, b"")
            yield whole
        yield rest


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
