"""Spreadsheets, with their cells as text. Calamine reads the values, and the XML tells what it does not."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path, PurePosixPath
from typing import TypeAlias
from xml.etree import ElementTree

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fewlabels.data.files import limits
from fewlabels.data.files.content import check_unpacked_size, reading
from fewlabels.data.files.layout import UNCALCULATED, find_header, grid_of, to_table
from fewlabels.data.files.names import listed, match_name
from fewlabels.data.files.options import AmbiguousInput, ReadOptions
from fewlabels.errors import InputError, option

_SIDE_SHEET_SHARE = 0.25
_GROUPED = re.compile(r"\D{0,4}\d{1,3}[.,]\d{3}\D{0,8}$")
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
_CHUNK_ROWS = 5000

Place: TypeAlias = tuple[int, int]
"""A cell's row and column, from 0."""


def read_workbook(path: Path, options: ReadOptions) -> pd.DataFrame:
    _check_size(path)
    with reading(path, CalamineError), path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        if options.sheet is None:
            sheet, unread = _find_sheet(book, path)
        else:
            sheet, unread = _named_sheet(book, options.sheet), []
    with reading(path, ElementTree.ParseError, ValueError):
        formatted, uncalculated = _special_cells(path, sheet.name)
    # Numbers that the sheet holds as numbers are written with a point here. Only text can read both ways.
    cells = chain.from_iterable(sheet.iter_rows())
    in_doubt = any(isinstance(cell, str) and _GROUPED.match(cell) for cell in cells)
    rows = partial(_text_rows, sheet, _one_way if in_doubt else _as_typed, formatted, uncalculated, path.name)
    header = find_header(rows(), options)
    body, grids, blank_lines = islice(rows(), header.start, None), [], 0
    while chunk := list(islice(body, _CHUNK_ROWS)):  # as Python's objects, cells take five times the room
        filled = [row for row in chunk if "".join(row).strip()]
        blank_lines += len(chunk) - len(filled)
        if kept := chunk if options.all_rows else filled:
            grids.append(grid_of(kept, path.name))
    grid = pa.concat_tables(grids) if grids else grid_of([], path.name)
    table = to_table(grid, header, options, path.name, blank_lines)
    if uncalculated and (names := [name for name, column in table.items() if (column == UNCALCULATED).any()]):
        raise InputError(
            f"{path.name} has formulas that were never calculated, in {listed(names)}: "
            "open it in a spreadsheet program, and save it again"
        )
    if unread:
        table.attrs["notes"].append(
            f"Only the sheet {sheet.name!r} is read, and not {listed(unread)}. "
            f"To read another, give {option('sheet')}."
        )
    if not in_doubt:
        table.attrs["decimal"] = "."
    return table


def _text_rows(
    sheet: CalamineSheet,
    as_text: Callable[[object], str],
    formatted: Mapping[Place, str],
    uncalculated: list[Place],
    source: str,
) -> Iterator[list[str]]:
    """From A1 on, in rows of one length. A formula with no value may lie outside the filled cells."""
    height, width = (1 + max(ends) for ends in zip(sheet.end or (-1, -1), *uncalculated, strict=True))
    limits.PADDED_CELLS.check(height * width, source)
    margin, special = [""] * (sheet.start or (0, 0))[1], defaultdict(list)
    for (row, column), code in [*formatted.items(), *zip(uncalculated, repeat(UNCALCULATED))]:
        special[row].append((column, code))
    for number, own in zip(range(height), chain(sheet.iter_rows(), repeat([])), strict=False):
        cells = [*margin, *own, *[""] * (width - len(margin) - len(own))]
        texts = list(map(as_text, cells))
        for column, code in special.get(number, ()):
            if code == UNCALCULATED:
                texts[column] = code
            elif column < width and type(cells[column]) in (int, float):
                texts[column] = _as_shown(texts[column], code)
        yield texts


def _as_shown(digits: str, code: str) -> str:
    """A number as a format such as `00000`, `"T-"000` or `0%` shows it, but never rounded."""
    if "%" in code:
        return f"{Decimal(digits).scaleb(2):f}%"
    if not digits.isdecimal():
        return digits
    first, *others = re.sub(r'\\(.)|"([^"]*)"', r"\1\2", code).split("0")
    digits = digits.zfill(len(others))
    spare = len(digits) - len(others)
    return first + digits[:spare] + "".join(map(str.__add__, digits[spare:], others))


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _named_sheet(book: CalamineWorkbook, wanted: str | int) -> CalamineSheet:
    if name := match_name(wanted, book.sheet_names):
        return _sheet(book, name)
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(book.sheet_names):
        return _sheet(book, book.sheet_names[int(wanted) - 1])
    raise InputError(f"there is no sheet {wanted!r}: the sheets are {listed(book.sheet_names)}")


def _find_sheet(book: CalamineWorkbook, path: Path) -> tuple[CalamineSheet, list[str]]:
    """The sheet of a batch, or else by far the largest, with the names of others that may hold rows."""
    sheets = [
        _sheet(book, sheet.name)
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if not sheets:
        raise InputError(f"{path.name} shows no sheet of cells: choose one with {option('sheet')}")
    largest = max(sheet.height * sheet.width for sheet in sheets)
    batches = [sheet for sheet in sheets if any("row_key" in row for row in sheet.to_python(nrows=10))]
    tables = batches or [
        sheet for sheet in sheets if sheet.height * sheet.width >= _SIDE_SHEET_SHARE * largest
    ]
    if len(tables) > 1 and largest:
        names = listed(sheet.name for sheet in tables)
        raise AmbiguousInput(
            f"{path.name} has several sheets with data ({names}): choose one with {option('sheet')}",
            "Which sheet holds the rows?",
            [(f"{sheet.name} ({sheet.height:,} rows)", {"sheet": sheet.name}) for sheet in tables],
        )
    others = [] if batches else [sheet for sheet in sheets if sheet is not tables[0] and sheet.height > 1]
    return tables[0], [sheet.name for sheet in others]


def _one_way(cell: object) -> str:
    """A true number such as 1.125 gets a last 0, so that no decimal mark makes 1125 of it."""
    text = _as_typed(cell)
    return f"{text}0" if isinstance(cell, float) and abs(cell) >= 1 and _GROUPED.match(text) else text


def _as_typed(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell).removesuffix(".0")


def _check_size(path: Path) -> None:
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


def _special_cells(path: Path, sheet: str) -> tuple[dict[Place, str], list[Place]]:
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
