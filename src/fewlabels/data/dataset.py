"""The user's data, checked once and in one shape."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fewlabels.data.columns.leakage import KnownLabels
from fewlabels.data.columns.numbers import parse_numbers
from fewlabels.data.columns.profile import Summary
from fewlabels.data.columns.roles import Column, read_columns
from fewlabels.data.files.names import match_name, unique_names
from fewlabels.data.options import FEATURE_ROLES, DataOptions
from fewlabels.data.vectors import as_vectors
from fewlabels.errors import InputError, option
from fewlabels.pool import Ints, Source


@dataclass(frozen=True)
class Schema:
    """How the first rows were read, as plain data, so that later rows can be read in the same way."""

    options: DataOptions = field(default_factory=DataOptions)
    columns: Sequence[Column] = ()
    folders: Mapping[str, Path] = field(default_factory=dict)
    """For each column of paths to pictures or documents, the folder from which they start."""
    text_ids: bool = False
    """Whether the ids are text. A file cannot say whether 100 is a number, but after "099" it is not."""

    @property
    def picture_folders(self) -> dict[str, Path]:
        documents = {column.name for column in self.columns if column.role == "document"}
        return {name: folder for name, folder in self.folders.items() if name not in documents}

    def to_plain(self) -> dict[str, Any]:
        """What `json.dumps` takes. It holds no row, but does hold quantiles and common values."""
        return {
            "options": vars(replace(self.options, picture_folder=None)),
            "columns": [asdict(replace(column, remark="")) for column in self.columns],
            "picture_folders": {name: str(folder) for name, folder in self.folders.items()},
            "text_ids": self.text_ids,
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "Schema":
        columns: list[dict[str, Any]] = [
            {key: value for key, value in column.items() if key != "is_adaptive"}  # which 0.2.0 stored
            | {"summary": column["summary"] and Summary(**column["summary"])}
            for column in plain["columns"]
        ]
        return cls(
            DataOptions.of(plain["options"]),
            [Column(**column) for column in columns],
            {name: Path(folder) for name, folder in plain["picture_folders"].items()},
            plain["text_ids"],
        )


class AnswerLines(NamedTuple):
    """The lines of a file that has one for each answer."""

    table: pd.DataFrame
    positions: Ints
    """The row that each line answers."""
    people: pd.Series


@dataclass(frozen=True, eq=False)
class Dataset:
    ids: pd.Index
    default_ids: bool = True
    """Whether the ids are just positions."""
    table: pd.DataFrame | None = None
    """The rows' own columns but for embeddings, by position and with unique text names."""
    vectors: Source | None = None
    """The user's own matrix, uncopied."""
    vectors_path: Path | None = None
    vectors_column: str | None = None
    """The column that the vectors come from, if any."""
    labels: dict[int, Any] = field(default_factory=dict)
    """By position, as the cells hold them. `read_labels` makes answers of them."""
    labels_by: dict[str, dict[int, Any]] = field(default_factory=dict)
    """Each person's, where the data says who answered. `labels` then has each row's commonest."""
    lines: AnswerLines | None = None
    given_labels: dict[int, Any] = field(default_factory=dict)
    """The labels that the caller passes beside the data. They serve to find columns that give them away."""
    given_classes: Sequence[object] = ()
    label_map: Mapping[Any, Any] = field(default_factory=dict)
    """Like the classes, it serves only to find such columns. Labels that it drops are placeholders."""
    label_column: str | None = None
    declared_classes: dict[str, list[str]] = field(default_factory=dict)
    """The classes that the source declares for a column, in order, as a `ClassLabel` does."""
    hint_cells: dict[str, pd.DataFrame] = field(default_factory=dict)
    """For each source, the columns `hint` (as typed) and `confidence`, by position. Blanks are left out."""
    folders: dict[str, Path] = field(default_factory=dict)
    """For each column of paths to pictures or documents, the absolute folder from which they start."""
    options: DataOptions = field(default_factory=DataOptions)
    path: Path | None = None
    original: pd.DataFrame | list[str] | None = None
    """The object that the user passed, unless that was a path or a matrix."""
    as_typed: pd.DataFrame | None = None
    """For later rows, the table before any cell was rewritten in the spelling of the first rows."""
    index: pd.Index | None = None
    """The source's own names for its rows, which are the ids unless a column is named."""
    numbers_as_text: bool = False
    """Whether the format has only text cells, as CSV has."""
    decimal: str | None = None
    """The decimal mark, where the format leaves no doubt of it."""
    open_width: bool = False
    """Whether the format leaves out trailing columns of zeros, as svmlight does."""
    unread_columns: tuple[str, ...] = ()
    """Columns of embeddings, which stay on disk."""
    reading_notes: tuple[str, ...] = ()
    lost_files: InputError | None = None
    """Why a column of paths is left out."""
    defaults: dict[str, Column] = field(default_factory=dict)
    """The roles that the kind of source implies, as a list of texts does."""
    settled: dict[str, Column] = field(default_factory=dict)
    """The columns whose roles need not be worked out from their cells."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def cells(self) -> pd.DataFrame:
        """The table, where there is known to be one."""
        assert self.table is not None
        return self.table

    @property
    def label_separator(self) -> str | None:
        return self.options.label_separator

    @property
    def class_names(self) -> list[str]:
        """The classes that the source declares for the labels, including any that no row has yet."""
        return self.declared_classes.get(self.label_column or "", [])

    @property
    def spelling(self) -> DataOptions:
        """The options, with what the format itself tells."""
        return self.options.updated({"decimal": self.decimal})

    @cached_property
    def empty_rows(self) -> NDArray[np.bool_]:
        """The rows of a file that have no cell filled in, and were kept only because of `all_rows`."""
        empty = np.full(len(self), bool(self.options.all_rows and self.numbers_as_text))
        for _, cells in self.cells.items() if empty.any() else ():
            empty[empty] = (cells[empty].str.strip() == "").to_numpy(bool)
        return empty

    def settle(self, *columns: Column) -> "Dataset":
        return replace(self, settled=self.settled | {column.name: column for column in columns})

    @cached_property
    def columns(self) -> list[Column]:
        labels = KnownLabels(
            self.labels | self.given_labels, len(self), self.given_classes or self.class_names, self.label_map
        )
        columns = [] if self.table is None else read_columns(self.table, self.settled, self.spelling, labels)
        if self.vectors is not None:
            columns.append(
                Column(self.vectors_column or "features", "vectors", f"{self.vectors.shape[1]:,} numbers")
            )
        elif self.lost_files and not any(column.role in FEATURE_ROLES for column in columns):
            raise self.lost_files
        return columns

    @property
    def schema(self) -> Schema:
        """What `load_dataset` needs to read later rows as it read these."""
        options = replace(self.options, features=self.vectors_column)
        text_ids = not self.default_ids and isinstance(self.ids[0], str)
        return Schema(options, self.columns, self.folders, text_ids)

    @property
    def notes(self) -> list[str]:
        notes = [*self.reading_notes, *(column.note for column in self.columns if column.note)]
        if self.lost_files and self.vectors is None:
            notes.append(f"A column is left out, because {self.lost_files}.")
        return notes

    @cached_property
    def given_form(self) -> dict[str, Any] | None:
        """What `as_given` needs beside the cells, as plain data. None where the rows are just vectors."""
        if self.table is None or (self.vectors_column and self.original is None):
            return None
        own = self.original.columns if isinstance(self.original, pd.DataFrame) else self.table.columns
        names = {
            name: given if isinstance(given, str | int) else name
            for name, given in zip(unique_names(own), own.tolist(), strict=True)
            if name not in self._never_given
        }
        columns = self.columns if self.numbers_as_text else []
        numbers = {each.name: [each.decimal, each.unit] for each in columns if each.role == "number"}
        return {"texts": isinstance(self.original, list), "names": names, "numbers": numbers}

    @property
    def _never_given(self) -> set[str | None]:
        options = self.options
        return {self.label_column, *options.label_columns, options.person_column, options.weight_column}

    def given(self, positions: Ints) -> Any:
        """The rows as the user gave them, less their labels and weights, for a pipeline."""
        if isinstance(self.original, pd.DataFrame):
            is_given = [name not in self._never_given for name in unique_names(self.original.columns)]
            return self.original.iloc[positions].loc[:, is_given]
        if self.table is not None and self.given_form is not None:
            return as_given(self.table.iloc[positions], self.given_form)
        assert self.vectors is not None
        rows = self.vectors[positions]
        return rows.compute() if hasattr(rows, "compute") else rows

    def vectors_of_width(self, width: int) -> Source:
        """The vectors of new rows, which must be as wide as the pool's."""
        vectors: Any = self.vectors
        if vectors is None and self.table is not None:
            others = [name for name, column in self.settled.items() if column.role in ("id", "label", "hint")]
            numbers = self.table.drop(columns=others).select_dtypes("number")
            vectors = as_vectors(numbers.to_numpy()) if numbers.shape[1] == width else None
        if vectors is None:
            raise InputError(
                f"the first rows came with {width:,} features of your own: "
                f"give those of the new rows as {option('features')}"
            )
        if self.open_width:
            vectors = sparse.csr_matrix(vectors, copy=True)
            vectors.resize(len(self), width)
        if vectors.shape[1] != width:
            raise InputError(
                f"the new rows have {vectors.shape[1]:,} features: give them the first rows' {width:,}"
            )
        return vectors


def as_given(table: pd.DataFrame, form: dict[str, Any]) -> pd.DataFrame | list[str]:
    """`form` is `Dataset.given_form`. Numbers that a file held as text are parsed, as pandas would have."""
    if form["texts"]:
        return table.iloc[:, 0].tolist()
    columns = {
        name: parse_numbers(table[name], *form["numbers"][name]) if name in form["numbers"] else table[name]
        for name in form["names"]
        if name in table
    }
    return pd.DataFrame(columns, index=table.index).rename(columns=form["names"])


def arranged(rows: Any, form: dict[str, Any] | None) -> Any:
    """Later rows with the columns of the first, which have that `form`: in their order and spelling."""
    if form is None or not isinstance(rows, pd.DataFrame):
        return rows
    if form["texts"] and rows.shape[1] == 1:
        return rows.iloc[:, 0].tolist()
    rows = rows.set_axis(unique_names(rows.columns), axis="columns")
    names = {
        name if name in rows else match_name(name, rows.columns): given
        for name, given in form["names"].items()
    }
    names.pop(None, None)
    return rows[list(names)].rename(columns=names)
