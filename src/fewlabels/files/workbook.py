"""Spreadsheets, with their cells as text."""

from datetime import datetime
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fewlabels.errors import InputError
from fewlabels.files.content import reading
from fewlabels.files.grid import grid_of, to_table
from fewlabels.files.header import find_header
from fewlabels.files.names import listed, match_name
from fewlabels.files.options import ReadOptions
from fewlabels.files.workbook_size import check_workbook_size

_SIDE_SHEET_SHARE = 0.25


def read_workbook(path: Path, options: ReadOptions) -> pd.DataFrame:
    check_workbook_size(path)
    with reading(path, CalamineError), path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheet = _find_sheet(book, path) if options.sheet is None else _named_sheet(book, options.sheet)
        rows = [[_as_typed(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    header = find_header(rows, options.header_row)
    body = [row for row in rows[header.start :] if "".join(row).strip()]
    return to_table(grid_of(body, path.name), header)


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _named_sheet(book: CalamineWorkbook, wanted: str | int) -> CalamineSheet:
    if name := match_name(wanted, book.sheet_names):
        return _sheet(book, name)
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(book.sheet_names):
        return _sheet(book, book.sheet_names[int(wanted) - 1])
    raise InputError(f"there is no sheet {wanted!r}: the sheets are {listed(book.sheet_names)}")


def _find_sheet(book: CalamineWorkbook, path: Path) -> CalamineSheet:
    """The sheet of a batch, or else the one beside which the others are mere notes."""
    sheets = [
        _sheet(book, sheet.name)
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if not sheets:
        raise InputError(f"{path.name} shows no sheet of cells: choose one with --sheet")
    largest = max(sheet.height * sheet.width for sheet in sheets)
    batches = [sheet for sheet in sheets if any("row_key" in row for row in sheet.to_python(nrows=10))]
    tables = batches or [
        sheet for sheet in sheets if sheet.height * sheet.width >= _SIDE_SHEET_SHARE * largest
    ]
    if len(tables) > 1 and largest:
        names = listed(sheet.name for sheet in tables)
        raise InputError(f"{path.name} has several sheets with data ({names}): choose one with --sheet")
    return tables[0]


def _as_typed(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell).removesuffix(".0")
