"""The user's data, checked once and in one shape."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fewlabels.errors import InputError
from fewlabels.files.names import unique_names
from fewlabels.inputs.columns.roles import OLD_ANSWERS, Column, read_columns
from fewlabels.inputs.given import as_given
from fewlabels.inputs.vectors import as_vectors
from fewlabels.pool import Ints, Source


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
    label_separator: str | None = None
    label_column: str | None = None
    original: pd.DataFrame | list[str] | None = None
    """The object that the user passed, unless that was a path or a matrix."""
    numbers_as_text: bool = False
    """Whether the format has only text cells, as CSV has."""
    reading_notes: tuple[str, ...] = ()
    settled: dict[str, Column] = field(default_factory=dict)
    """The columns whose role the user has set."""
    use: frozenset[str] = frozenset()
    open_width: bool = False
    """Whether the format leaves out trailing columns of zeros, as svmlight does."""

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def columns(self) -> list[Column]:
        columns = [] if self.table is None else read_columns(self.table, self.settled, self.use)
        if self.vectors is not None:
            columns.append(
                Column(self.vectors_column or "features", "vectors", f"{self.vectors.shape[1]:,} numbers")
            )
        return columns

    @property
    def notes(self) -> list[str]:
        notes = list(self.reading_notes) + [
            f"In {column.name!r}, {column.doubt} if that is wrong." for column in self.columns if column.doubt
        ]
        return notes + [
            f"{column.name!r} {OLD_ANSWERS} and is left out. "
            f"Start from them with --label-column {column.name!r}, or keep it with --use {column.name!r}."
            for column in self.columns
            if column.reason == OLD_ANSWERS
        ]

    @cached_property
    def given_form(self) -> dict[str, Any] | None:
        """What `as_given` needs beside the cells, as plain data. None where the rows are just vectors."""
        if self.table is None or (self.vectors_column and self.original is None):
            return None
        own = self.original.columns if isinstance(self.original, pd.DataFrame) else self.table.columns
        names = {
            name: given if isinstance(given, str | int) else name
            for name, given in zip(unique_names(own), own.tolist(), strict=True)
            if name != self.label_column
        }
        columns = self.columns if self.numbers_as_text else []
        numbers = {column.name: column.decimal for column in columns if column.role == "number"}
        return {"texts": isinstance(self.original, list), "names": names, "numbers": numbers}

    def given(self, positions: Ints) -> Any:
        """The rows as the user gave them, less their labels, for a pipeline."""
        if isinstance(self.original, pd.DataFrame):
            is_label = [name == self.label_column for name in unique_names(self.original.columns)]
            return self.original.iloc[positions].loc[:, np.logical_not(is_label)]
        if self.table is not None and self.given_form is not None:
            return as_given(self.table.iloc[positions], self.given_form)
        assert self.vectors is not None
        rows = self.vectors[positions]
        return rows.compute() if hasattr(rows, "compute") else rows

    def vectors_of_width(self, width: int) -> Source:
        """The vectors of new rows, which must be as wide as the pool's."""
        vectors: Any = self.vectors
        if vectors is None and self.table is not None:
            numbers = self.table.drop(columns=list(self.settled)).select_dtypes("number")
            vectors = as_vectors(numbers.to_numpy()) if numbers.shape[1] == width else None
        if vectors is None:
            raise InputError(
                f"the pool's rows have {width:,} features of your own: give the new rows theirs too"
            )
        if self.open_width:
            vectors = sparse.csr_matrix(vectors, copy=True)
            vectors.resize(len(self), width)
        if vectors.shape[1] != width:
            raise InputError(
                f"the new rows have {vectors.shape[1]:,} features: they need the pool's {width:,}"
            )
        return vectors
