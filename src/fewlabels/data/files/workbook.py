"""Spreadsheets, with their cells as text."""

import re
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fewlabels.data.files.content import reading
from fewlabels.data.files.grid import UNCALCULATED, grid_of, to_table
from fewlabels.data.files.header import find_header
from fewlabels.data.files.names import listed, match_name
from fewlabels.data.files.options import AmbiguousInput, ReadOptions
from fewlabels.data.files.workbook_xml import check_workbook_size, special_cells
from fewlabels.errors import InputError, option

_SIDE_SHEET_SHARE = 0.25
_GROUPED = re.compile(r"\D{0,4}\d{1,3}[.,]\d{3}\D{0,8}$")


def read_workbook(path: Path, options: ReadOptions) -> pd.DataFrame:
    check_workbook_size(path)
    with reading(path, CalamineError), path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        if options.sheet is None:
            sheet, unread = _find_sheet(book, path)
        else:
            sheet, unread = _named_sheet(book, options.sheet), []
        cells = sheet.to_python(skip_empty_area=False)
    with reading(path, ParseError, ValueError):
        formatted, uncalculated = special_cells(path, sheet.name)
    # Numbers that the sheet holds as numbers are written with a point here. Only text can read both ways.
    in_doubt = any(isinstance(cell, str) and _GROUPED.match(cell) for row in cells for cell in row)
    rows = [list(map(_one_way if in_doubt else _as_typed, row)) for row in cells]
    for (row, column), code in formatted.items():
        if row < len(rows) and column < len(rows[row]) and type(cells[row][column]) in (int, float):
            rows[row][column] = _as_shown(rows[row][column], code)
    for row, column in uncalculated:
        rows += [[] for _ in range(row + 1 - len(rows))]
        rows[row] += [""] * (column + 1 - len(rows[row]))
        rows[row][column] = UNCALCULATED
    header = find_header(rows, options)
    body = rows[header.start :]
    filled = [row for row in body if "".join(row).strip()]
    grid = grid_of(body if options.all_rows else filled, path.name)
    table = to_table(grid, header, options, path.name, len(body) - len(filled))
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
