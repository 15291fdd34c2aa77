"""Workbooks in which text stays text, laid out for reading and for filling in."""

import io
import math
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from fewlabels.answers.form import AnswerForm
from fewlabels.answers.spelling import JOINER, NONE, SKIP
from fewlabels.data.files.own_columns import NOT_ASKED, Layout
from fewlabels.data.files.pictures import UnreadablePicture, thumbnail
from fewlabels.errors import InputError

MAX_ROWS = 1_048_575
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767
EXACT_DIGITS = 15
FIRST_DATE = datetime(1900, 3, 1)  # spreadsheets disagree on the days before
WIDEST_COLUMN = 70
THUMBNAIL_PIXELS = 160
MOST_FROZEN_ANSWERS = 3

# The text format stops a spreadsheet from turning the answer 01 into 1, 1-2 into a date or 12% into 0.12.
_TO_FILL_IN = {"num_format": "@", "text_wrap": True, "valign": "top", "bg_color": "#FFF9E0", "locked": False}
_GREY = {"valign": "top", "font_color": "#888888"}
_DIGITS = re.compile(r"[+-]?\d[\d.,]*(e-\d+)?")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{3}000)?)?")


def write_workbook(chunks: Iterable[pd.DataFrame], path: Path, layout: Layout) -> None:
    rest = iter(chunks)
    head = next(rest)
    with _workbook(path) as book:
        sheet = book.add_worksheet("Rows")
        _lay_out(book, sheet, head, layout)
        n_rows = _write_rows(book, sheet, chain([head], rest), layout)
        _offer_answers(book, sheet, list(head.columns), n_rows, layout)
        if layout.guidelines:
            _write_guidelines(book, layout.guidelines)
        sheet.autofilter(0, 0, n_rows, head.shape[1] - 1)
        if layout.is_batch:
            # No cell can then be deleted, inserted or sorted, so every answer stays beside its row.
            sheet.protect(options={"format_columns": True, "format_rows": True, "autofilter": True})


def _write_rows(book: Workbook, sheet: Worksheet, chunks: Iterable[pd.DataFrame], layout: Layout) -> int:
    day, moment, percent = (
        book.add_format({"num_format": pattern, "valign": "top"})
        for pattern in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "0.0%")
    )
    locked, unlocked = book.add_format(_GREY), book.add_format(_TO_FILL_IN)
    as_they_are = {"row_id", "row_key", layout.comment, *layout.labels, *layout.forms}
    n_rows = 0
    for chunk in chunks:
        _require_room(chunk, n_rows, may_cut=layout.is_batch)
        columns = (
            cells.tolist() if name in as_they_are else _with_types(cells) for name, cells in chunk.items()
        )
        names = list(chunk.columns)
        for row in zip(*columns, strict=True):
            n_rows += 1
            for place, (name, cell) in enumerate(zip(names, row, strict=True)):
                if name in layout.pictures:
                    _show(sheet, n_rows, place, layout.pictures[name][n_rows - 1])
                if type(cell) is datetime and not cell.tzinfo and cell >= FIRST_DATE:
                    sheet.write_datetime(n_rows, place, cell, day if cell.time() == time() else moment)
                elif type(cell) is _Percentage:
                    sheet.write_number(n_rows, place, cell, percent)
                elif name in layout.forms and str(cell) == NOT_ASKED:
                    sheet.write_string(n_rows, place, cell, locked)
                elif layout.is_batch and (name in layout.forms or name == layout.comment):
                    sheet.write_blank(n_rows, place, None, unlocked)  # some programs ignore a column's format
                else:
                    _write_cell(sheet, n_rows, place, cell)
    return n_rows


@contextmanager
def _workbook(path: Path) -> Iterator[Workbook]:
    """Zipped in memory: on a full disk, XlsxWriter's open archive would print a traceback when collected."""
    archive = io.BytesIO()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = Workbook(archive, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        yield book
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError that it wraps
    path.write_bytes(archive.getbuffer())


def _require_room(chunk: pd.DataFrame, n_rows: int, may_cut: bool) -> None:
    if n_rows + len(chunk) > MAX_ROWS or chunk.shape[1] > MAX_COLUMNS:
        raise InputError(f"a sheet holds {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns: use .csv or .parquet")
    for name, column in () if may_cut else chunk.select_dtypes(exclude=["number", "bool"]).items():
        too_long = column.astype(str).str.len() > MAX_CELL_LENGTH
        if too_long.any():
            raise InputError(
                f"column {name!r} has a cell of over {MAX_CELL_LENGTH:,} characters, which no sheet holds, "
                f"at row_id {chunk['row_id'][too_long].iloc[0]}: use .csv or .parquet"
            )


def _lay_out(book: Workbook, sheet: Worksheet, head: pd.DataFrame, layout: Layout) -> None:
    plain = {"text_wrap": layout.is_batch, "valign": "top"}
    text = plain | {"num_format": "@"}
    styles: dict[str | None, Any] = dict.fromkeys(layout.labels, text)
    styles |= dict.fromkeys(layout.forms, _TO_FILL_IN)
    styles |= {layout.comment: _TO_FILL_IN, "row_key": _GREY}
    styles |= dict.fromkeys(layout.pictures, plain | {"text_wrap": False})
    header = book.add_format({"bold": True, "bottom": 1, "bg_color": "#E8EBF0"})
    for place, name in enumerate(head.columns):
        samples = [f"{name}  ", *head[name].head(200)]  # the spaces leave room for the filter's button
        if form := layout.forms.get(name):
            samples += ["a few words", *(choice for choice, _ in form.choices or ())]
        elif name == layout.comment:
            samples += ["room for a short sentence"]
        style = book.add_format(styles.get(name, plain))
        if name in layout.pictures:
            sheet.set_column_pixels(place, place, THUMBNAIL_PIXELS + 8, style)
        else:
            sheet.set_column(place, place, min(WIDEST_COLUMN, 3 + max(len(str(s)) for s in samples)), style)
        sheet.write_string(0, place, name, header)
    sheet.freeze_panes(1, 1 + min(len(layout.forms), MOST_FROZEN_ANSWERS) if layout.is_batch else 0)


def _show(sheet: Worksheet, row: int, place: int, picture: Path | None) -> None:
    """Inside its cell and below the path, so that it moves with its row when the sheet is sorted."""
    sheet.set_row_pixels(row, THUMBNAIL_PIXELS + 28)
    with suppress(UnreadablePicture):
        if picture:
            data = io.BytesIO(thumbnail(picture, THUMBNAIL_PIXELS))
            options = {"image_data": data, "x_offset": 4, "y_offset": 22, "object_position": 1}
            sheet.insert_image(row, place, "picture.jpg", options)


def _with_types(column: pd.Series) -> list[Any]:
    """The cells, with their types where most have one and reading the sheet gives the same text again.

    One cell such as 007 or 1.234,5 shows that the digits mean something else, and then all stay text.
    """
    cells = column.tolist()
    texts = [str(cell) if isinstance(cell, date) and cell is not pd.NaT else cell for cell in cells]
    typed = [_typed(text) if isinstance(text, str) else text for text in texts]
    left = [cell for cell in typed if isinstance(cell, str) and cell]
    n_typed = sum(new is not old for new, old in zip(typed, texts, strict=True))
    return typed if n_typed >= len(left) and not any(map(_DIGITS.fullmatch, left)) else cells


def _typed(text: str) -> Any:
    with suppress(ValueError):
        if _DIGITS.fullmatch(text):
            number = float(text)
            if abs(number) < 10**EXACT_DIGITS and repr(number).removesuffix(".0") == text != "-0":
                return _ExactFloat(number)
        elif text.endswith("%") and _DIGITS.fullmatch(text[:-1]):
            share = float(f"{text[:-1]}e-2")
            if f"{Decimal(repr(share).removesuffix('.0')).scaleb(2):f}%" == text:
                return _Percentage(share)
        elif _MOMENT.fullmatch(text) and (moment := datetime.fromisoformat(text)) >= FIRST_DATE:
            return moment
    return text


class _ExactFloat(float):
    """XlsxWriter formats a number to 16 digits, and some need 17."""

    def __format__(self, _: str) -> str:
        return repr(self).removesuffix(".0")


class _Percentage(_ExactFloat):
    """A share, which the sheet shows with a percent sign."""


def _write_cell(sheet: Worksheet, row: int, place: int, cell: Any) -> None:
    if isinstance(cell, str) or not _is_plain_number(cell):
        text = "" if pd.isna(cell) is True else str(cell)
        if text.startswith("<r>") and text.endswith("</r>"):
            text += " "  # XlsxWriter would take it for its own markup
        if text:
            sheet.write_string(
                row, place, text if len(text) <= MAX_CELL_LENGTH else text[: MAX_CELL_LENGTH - 1] + "…"
            )
    else:
        sheet.write_number(row, place, _ExactFloat(cell) if type(cell) is float else cell)


def _is_plain_number(cell: Any) -> bool:
    return (type(cell) is int and abs(cell) < 10**EXACT_DIGITS) or (
        isinstance(cell, float) and math.isfinite(cell)
    )


def _offer_answers(book: Workbook, sheet: Worksheet, names: list[str], n_rows: int, layout: Layout) -> None:
    """The classes lie on a sheet of their own, since a list within a rule holds only 255 characters."""
    lists = {name: _options(form) for name, form in layout.forms.items() if form.choices is not None}
    guide = book.add_worksheet("Classes") if lists else None
    if guide:
        widest = max(len(choice) for options in lists.values() for choice, _ in options)
        guide.set_column(0, 0, min(WIDEST_COLUMN, 3 + widest))
        guide.set_column(1, 1, WIDEST_COLUMN, book.add_format({"text_wrap": True}))
    row = 0
    for name, form in layout.forms.items():
        place = names.index(name)
        if guide and name in lists:
            if len(layout.forms) > 1:
                guide.write_string(row + bool(row), 0, name, book.add_format({"bold": True}))
                row += 1 + bool(row)
            rule = _class_rule(form, xl_range_abs(row, 0, row + len(lists[name]) - 1, 0))
            for choice, description in lists[name]:
                _write_cell(guide, row, 0, choice)
                _write_cell(guide, row, 1, description)
                row += 1
        else:
            rule = _number_rule(place)
        prompt = " ".join(filter(None, [form.condition, rule.get("input_message")]))
        sheet.data_validation(1, place, max(n_rows, 1), place, rule | {"input_message": prompt[:255]})


def _options(form: AnswerForm) -> list[tuple[str, str]]:
    none = [(NONE, "None of the classes fits")] if form.several else []
    return [*(form.choices or ()), *none, (SKIP, "Cannot say; do not ask again")]


def _number_rule(place: int) -> dict[str, Any]:
    """The cell is text, so that the number arrives as it was typed."""
    cell = xl_rowcol_to_cell(1, place)
    return {
        "validate": "custom",
        "value": f'=OR(ISNUMBER(VALUE({cell})),ISNUMBER(VALUE(SUBSTITUTE({cell},",","."))),{cell}="{SKIP}")',
        "input_message": f"Type a number, or {SKIP}",
        "error_message": f"Type a number such as 3.5, or {SKIP} if you cannot say.",
    }


def _class_rule(form: AnswerForm, cells: str) -> dict[str, Any]:
    rule = {
        "validate": "list",
        "source": f"=Classes!{cells}",
        "show_error": form.closed and not form.several,
        "error_type": "warning",
        "error_message": "That is not one of the classes on the sheet Classes.",
    }
    return rule | ({"input_message": f"Join several classes with {JOINER}"} if form.several else {})


def _write_guidelines(book: Workbook, guidelines: str) -> None:
    sheet = book.add_worksheet("Guidelines")
    sheet.set_column(0, 0, WIDEST_COLUMN, book.add_format({"text_wrap": True, "valign": "top"}))
    for row, paragraph in enumerate(guidelines.splitlines()):
        _write_cell(sheet, row, 0, paragraph)
