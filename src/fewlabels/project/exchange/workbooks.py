"""Workbooks in which text stays text, laid out for reading and for filling in."""

import math
import tempfile
from collections.abc import Iterable, Sequence
from datetime import datetime, time
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from fewlabels.errors import InputError
from fewlabels.project.exchange.typed_cells import EXACT_DIGITS, FIRST_DATE, with_types
from fewlabels.tasks.classes import Class
from fewlabels.tasks.spelling import JOINER, NONE, SKIP

MAX_ROWS = 1_048_575
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767
WIDEST_COLUMN = 70
MATCHED_COLUMNS = ("row_id", "label", "row_key")


def write_workbook(
    chunks: Iterable[pd.DataFrame],
    path: Path,
    choices: Sequence[Class] | None = None,
    multi_label: bool = False,
    closed: bool = False,
) -> None:
    """With `choices` it is a batch: they are offered in a drop-down, and very long text is cut short."""
    rest = iter(chunks)
    head = next(rest)
    with tempfile.TemporaryDirectory() as scratch:
        book = Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = book.add_worksheet("Rows")
        _lay_out(book, sheet, head, choices)
        day, moment = (
            book.add_format({"num_format": form, "valign": "top"})
            for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")
        )
        n_rows = 0
        for chunk in chain([head], rest):
            if n_rows + len(chunk) > MAX_ROWS or chunk.shape[1] > MAX_COLUMNS:
                raise InputError(
                    f"a sheet holds {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns: use .csv or .parquet"
                )
            for row in zip(*(_cells(name, column) for name, column in chunk.items()), strict=True):
                n_rows += 1
                for place, cell in enumerate(row):
                    if type(cell) is datetime and not cell.tzinfo and cell >= FIRST_DATE:
                        sheet.write_datetime(n_rows, place, cell, day if cell.time() == time() else moment)
                    else:
                        _write_cell(sheet, n_rows, place, cell, may_cut=choices is not None)
        if choices is not None:
            _offer(book, sheet, list(head.columns).index("label"), n_rows, choices, multi_label, closed)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError that it wraps, such as a full disk


def _lay_out(book: Workbook, sheet: Worksheet, head: pd.DataFrame, choices: Sequence[Class] | None) -> None:
    wrapped = {"text_wrap": choices is not None, "valign": "top"}
    plain, header = (
        book.add_format(wrapped),
        book.add_format({"bold": True, "bottom": 1, "bg_color": "#E8EBF0"}),
    )
    # The text format stops a spreadsheet from turning the answer 01 into 1, or 1-2 into a date.
    special = {
        "label": book.add_format(
            wrapped | {"num_format": "@"} | ({} if choices is None else {"bg_color": "#FFF9E0"})
        ),
        "row_key": book.add_format({"valign": "top", "font_color": "#888888"}),
    }
    for place, (name, column) in enumerate(head.items()):
        samples = [name, *column.head(200).tolist()]
        if name == "label":
            samples += ["a few words", *(each.name for each in choices or ())]
        width = min(WIDEST_COLUMN, 3 + max(len(str(sample)) for sample in samples))
        sheet.set_column(place, place, width, special.get(name, plain))
        sheet.write_string(0, place, name, header)
    sheet.freeze_panes(1, 0 if choices is None else 2)


def _cells(name: object, column: pd.Series) -> list[Any]:
    return column.tolist() if name in MATCHED_COLUMNS else with_types(column)


def _write_cell(sheet: Worksheet, row: int, place: int, cell: Any, may_cut: bool) -> None:
    if isinstance(cell, str) or not _is_plain_number(cell):
        text = "" if pd.isna(cell) is True else str(cell)
        if len(text) > MAX_CELL_LENGTH and not may_cut:
            raise InputError(
                f"row {row + 1} has a cell of over {MAX_CELL_LENGTH:,} characters: use .csv or .parquet"
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            text += " "  # XlsxWriter would take it for its own markup
        if text:
            sheet.write_string(
                row, place, text if len(text) <= MAX_CELL_LENGTH else text[: MAX_CELL_LENGTH - 1] + "…"
            )
    else:
        sheet.write_number(row, place, cell)


def _is_plain_number(cell: Any) -> bool:
    return (type(cell) is int and abs(cell) < 10**EXACT_DIGITS) or (
        isinstance(cell, float) and math.isfinite(cell)
    )


def _offer(
    book: Workbook,
    sheet: Worksheet,
    place: int,
    n_rows: int,
    choices: Sequence[Class],
    multi_label: bool,
    closed: bool,
) -> None:
    """The list lies on a sheet of its own, since one written into the rule holds only 255 characters."""
    options = [(str(each.name), each.description) for each in choices]
    options += [(NONE, "None of the classes fits")] * multi_label + [(SKIP, "Cannot say; do not ask again")]
    guide = book.add_worksheet("Classes")
    guide.set_column(0, 0, min(WIDEST_COLUMN, 3 + max(len(name) for name, _ in options)))
    guide.set_column(1, 1, WIDEST_COLUMN, book.add_format({"text_wrap": True}))
    for row, option in enumerate(options):
        for column, text in enumerate(option):
            _write_cell(guide, row, column, text, may_cut=True)
    rule = {
        "validate": "list",
        "source": f"=Classes!$A$1:$A${len(options)}",
        "show_error": closed and not multi_label,
        "error_type": "warning",
        "error_message": "That is not one of the classes on the sheet Classes.",
    }
    if multi_label:
        rule["input_message"] = f"Join several classes with {JOINER}"
    sheet.data_validation(1, place, max(n_rows, 1), place, rule)
