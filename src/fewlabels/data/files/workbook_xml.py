"""What a workbook's XML tells and its reader does not: its size in memory, its formats and its formulas."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import TypeAlias
from xml.etree import ElementTree

from fewlabels.data.files import limits
from fewlabels.data.files.content import check_unpacked_size

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c [^<>]*?\br=["']([A-Z]{1,7})(\d{1,10})["'][^<>/]*>""")
_UNPLACED_CELL = re.compile(rb"<(?:\w+:)?c(?![^<>]*\br=)[\s>]")
_ROW_OR_CELL = re.compile(
    rb"""<(?:\w+:)?(row|c)(?=[\s/>])(?:[^<>]*?\br=["']([A-Z]{0,7})(\d{1,10})["'])?[^<>]*?(/?)>"""
)
_SHARED_TEXT_USE = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,10})<""")
_SHARED_TEXT_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
_FORMULA_END = re.compile(rb"</(?:\w+:)?f>(?!\s*<(?:\w+:)?v>(?!0?<))")  # with no value, or the value 0
_PADDING_FORMAT = re.compile(r"""(?=.*0.*0)(?:0|\\.|"[^"0]*"|[- ])+""")
_PERCENT_FORMAT = re.compile(r"[#0,.]+(?:\\? )?%")
_BUILT_IN_FORMATS: dict[str | None, str] = {"9": "0%", "10": "0.00%"}
_PIECE_BYTES = 1 << 22

Place: TypeAlias = tuple[int, int]
"""A cell's row and column, from 0."""


def check_workbook_size(path: Path) -> None:
    """Refuse a small workbook that would fill the memory.

    A sheet is loaded as a full rectangle, and a shared text is copied into every cell that uses it.
    """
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


def special_cells(path: Path, sheet: str) -> tuple[dict[Place, str], list[Place]]:
    """The cells with a format such as `00000` or `0%`, and those whose formula has no value."""
    with zipfile.ZipFile(path) as archive:
        if (member := _sheet_member(archive, sheet)) is None:
            return {}, []
        formats = _telling_formats(archive)
        if not formats and not any(map(_FORMULA_END.search, _pieces(archive, member))):
            return {}, []
        formatted, results = {}, {}
        for place, cell in _cells(archive, member):
            if (style := cell.get("s")) in formats:
                formatted[place] = formats[style]
            if cell.find("{*}f") is not None:
                value = cell.findtext("{*}v")
                results[place] = value if cell.get("t") == "str" else value or None
        # XlsxWriter stores 0 for every formula, and asks the spreadsheet to calculate them on opening.
        if set(results.values()) == {"0"} and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml"):
            return formatted, list(results)
        return formatted, [place for place, value in results.items() if value is None]


def _sheet_member(archive: zipfile.ZipFile, sheet: str) -> str | None:
    links = {
        link.get("Id"): link.get("Target") for link in _elements(archive, "xl/_rels/workbook.xml.rels", "*")
    }
    for each in _elements(archive, "xl/workbook.xml", "{*}sheets/*"):
        link = next((links.get(value) for key, value in each.items() if key.endswith("}id")), None)
        if each.get("name") == sheet and link:
            member = str(PurePosixPath("xl", link)).lstrip("/")
            return member if member in archive.namelist() else None
    return None


def _telling_formats(archive: zipfile.ZipFile) -> dict[str | None, str]:
    """The formats that show other digits than a cell holds, by the number of each style that has one."""
    codes = _BUILT_IN_FORMATS | {
        each.get("numFmtId"): each.get("formatCode", "")
        for each in _elements(archive, "xl/styles.xml", "{*}numFmts/*")
    }
    styles = [
        codes.get(each.get("numFmtId"), "") for each in _elements(archive, "xl/styles.xml", "{*}cellXfs/*")
    ]
    return {
        str(at): code
        for at, code in enumerate(styles)
        if _PADDING_FORMAT.fullmatch(code[:100]) or _PERCENT_FORMAT.match(code)
    }


def _elements(archive: zipfile.ZipFile, member: str, query: str) -> list[ElementTree.Element]:
    return ElementTree.fromstring(archive.read(member)).findall(query) if member in archive.namelist() else []


def _cells(archive: zipfile.ZipFile, member: str) -> Iterator[tuple[Place, ElementTree.Element]]:
    row = 0
    with archive.open(member) as content:
        for _, element in ElementTree.iterparse(content):
            if element.tag.rpartition("}")[2] == "row":
                row, column = int(element.get("r", row + 1)), 0
                for cell in element:
                    column = _column_number(cell.get("r", "").rstrip("0123456789").encode()) or column + 1
                    yield (row - 1, column - 1), cell
                element.clear()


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
