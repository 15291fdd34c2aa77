"""Tables to files, a chunk at a time. The format follows the name, and a file appears only when whole."""

import gzip
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fewlabels.answers.form import as_cell
from fewlabels.data.files.cells import as_text, is_chat
from fewlabels.data.files.content import suffix_of
from fewlabels.data.files.drafts import replacing
from fewlabels.data.files.own_columns import FORMULA_START, Layout
from fewlabels.errors import InputError

TEXT_FORMATS = (".csv", ".tsv", ".jsonl")
_NUMBER = r"[+-]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][+-]?\d+)?"


def format_of(path: Path, *, to_fill_in: bool = False) -> str:
    suffix = suffix_of(path)
    whole = (".xlsx", ".parquet") if to_fill_in else (".xlsx", ".parquet", ".ris")
    if suffix in TEXT_FORMATS or path.suffix.lower() in whole:
        return suffix
    raise InputError(
        f"cannot tell which format to give {path.name}: end it in one of {', '.join(TEXT_FORMATS + whole)}"
    )


def write(
    chunks: Iterable[pd.DataFrame],
    path: Path,
    layout: Layout,
    *,
    when_whole: Callable[[Path], None] | None = None,
) -> None:
    """Writes tables with the same columns one below the other. `when_whole` sees the finished draft."""
    suffix = format_of(path)
    if suffix not in (".parquet", ".jsonl"):
        chunks = (_without_lists(chunk, layout) for chunk in chunks)
    with replacing(path) as draft:
        if suffix == ".parquet":
            _write_parquet(iter(chunks), draft)
        elif suffix == ".xlsx":
            from fewlabels.data.files.workbook_writer import write_workbook

            write_workbook(chunks, draft, layout)
        elif suffix == ".ris":
            from fewlabels.data.files.references import write_ris

            write_ris(pd.concat(chunks, ignore_index=True), draft)
        else:
            _write_text(chunks, draft, suffix, gzip.open if path.suffix.lower() == ".gz" else open)
        if when_whole:
            when_whole(draft)


def plain_cell(cell: Any) -> Any:
    """For `json.dumps`: what to write for a cell of a type that JSON lacks."""
    if isinstance(cell, np.ndarray | np.generic):
        return cell.tolist()
    return None if pd.isna(cell) is True else str(cell)


def _without_lists(chunk: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """For a format whose cells hold no lists: several classes are joined, and a chat is written out."""
    texts: dict[Any, Any] = {}
    for name, cells in chunk.items():
        if cells.dtype == object and len(filled := cells.dropna()):
            if name in layout.labels and isinstance(filled.iloc[0], list):
                texts[name] = filled.map(as_cell)
            elif is_chat(filled.iloc[0]):
                texts[name] = as_text(cells).to_pylist()
    return chunk.assign(**texts)


def _write_text(
    chunks: Iterable[pd.DataFrame], path: Path, suffix: str, opener: Callable[..., IO[str]]
) -> None:
    # Without the byte-order mark, Excel misreads every accent.
    with opener(path, "wt", encoding="utf-8" if suffix == ".jsonl" else "utf-8-sig", newline="") as file:
        for number, chunk in enumerate(chunks):
            if suffix == ".jsonl":
                _write_records(chunk, file)
            else:
                _write_delimited(chunk, file, "\t" if suffix == ".tsv" else ",", header=number == 0)


def _write_delimited(chunk: pd.DataFrame, file: IO[str], separator: str, header: bool) -> None:
    guarded = pd.DataFrame({name: _guarded(column) for name, column in chunk.items()})
    names = _guarded(pd.Series(chunk.columns)).tolist()
    guarded.to_csv(file, sep=separator, header=header and names, index=False, lineterminator="\r\n")


def _guarded(column: pd.Series) -> pd.Series:
    """A `'` before any text that a spreadsheet would run as a formula. A number stays as it is."""
    if column.dtype.kind in "biufmM":
        return column
    text = column.astype("string[pyarrow]")
    suspects = text[text.str.match(FORMULA_START).fillna(False)]
    formulas = suspects[~suspects.str.fullmatch(_NUMBER)]
    return text.mask(text.index.isin(formulas.index), "'" + text) if len(formulas) else column


def _write_records(chunk: pd.DataFrame, file: IO[str]) -> None:
    cells = chunk.astype(object).where(chunk.notna(), None)
    for row in cells.itertuples(index=False, name=None):
        record = dict(zip(chunk.columns, row, strict=True))
        file.write(json.dumps(record, ensure_ascii=False, default=plain_cell) + "\n")


def _write_parquet(chunks: Iterator[pd.DataFrame], path: Path) -> None:
    import pyarrow.parquet as pq

    head = next(chunks)
    # A Parquet column has one type. Where the first rows show none or several, it is text.
    texts = {name: "string" for name, column in head.items() if column.dtype == object and _is_text(column)}
    tables = (
        pa.Table.from_pandas(chunk.astype(texts), preserve_index=False) for chunk in chain([head], chunks)
    )
    try:
        first = next(tables)
        with pq.ParquetWriter(path, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table.cast(first.schema))
    except pa.ArrowException as error:
        raise InputError(f"a column mixes types, which Parquet cannot hold ({error}): use .jsonl") from error


def _is_text(column: pd.Series) -> bool:
    try:
        return pa.array(column, from_pandas=True).type in (pa.null(), pa.string())
    except (pa.ArrowException, OverflowError):
        return True
