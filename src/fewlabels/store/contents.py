"""The rows of a project: their ids and cells, in parts that never change."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fewlabels.data.files.cells import as_text
from fewlabels.store.blobs import BlobStore

if TYPE_CHECKING:
    from fewlabels.pool import Ints

GLANCED_COLUMNS = 8


@dataclass(frozen=True)
class Segment:
    """The rows of one `create` or `append`."""

    rows: int
    first_id: int | None
    """Where the ids count up from here. Other ids are kept in a file."""
    has_table: bool
    layout: str | None = None
    """A digest of its columns and their types. Format 1 has none."""
    first_row: int | None = None
    """From `row_hashes`, so that `append` need read no part to see that its rows are new."""


def write_part(blobs: BlobStore, number: int, ids: pd.Index, table: pd.DataFrame | None) -> dict[str, Any]:
    """Returns the part's record. Until that is in the store, the files are not part of the project."""
    counted = isinstance(ids, pd.RangeIndex) and ids.step == 1
    if not counted:
        blobs.put_table(f"rows/{number}-ids", pd.DataFrame({"id": ids}))
    has_table, first_row = False, None
    if table is not None and len(table.columns):
        blobs.put_table(f"rows/{number}", table)
        has_table, first_row = True, int(row_hashes(table[:1], GLANCED_COLUMNS)[0])
    first_id = int(ids[0]) if counted else None
    return asdict(Segment(len(ids), first_id, has_table, _layout(ids, table), first_row))


def row_hashes(table: pd.DataFrame, columns: int | None = None) -> np.ndarray:
    """Of the cells as text, in all columns or in the first few by name."""
    cells = table[sorted(table.columns)[:columns]].items()
    texts = pd.DataFrame({name: as_text(column).to_pandas() for name, column in cells})
    return pd.util.hash_pandas_object(texts, index=False).to_numpy()


def _layout(ids: pd.Index, table: pd.DataFrame | None) -> str:
    columns = [(None, ids), *(() if table is None else table.items())]
    types = [(name, str(cells.dtype), pd.api.types.infer_dtype(cells)) for name, cells in columns]
    return hashlib.sha256(repr(types).encode(errors="replace")).hexdigest()[:16]


class Contents:
    def __init__(self, blobs: BlobStore, records: list[dict[str, Any]]) -> None:
        self._blobs = blobs
        self.records = records
        self.parts = [Segment(**record) for record in records]
        self.starts = np.cumsum([0, *(part.rows for part in self.parts)])

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def counted(self) -> bool:
        """Whether each id is its row's position."""
        return all(part.first_id == start for part, start in zip(self.parts, self.starts, strict=False))

    @cached_property
    def ids(self) -> pd.Index:
        return pd.RangeIndex(len(self)) if self.counted else self.ids_at(np.arange(len(self)))

    def ids_at(self, positions: Sequence[int] | Ints) -> pd.Index:
        if self.counted or not len(positions):
            return pd.Index(positions, dtype=np.int64)
        return pd.Index(self._gather(positions, self._ids_of_part)["id"]).rename(None)

    def table(self, positions: Sequence[int] | Ints) -> pd.DataFrame:
        """The rows' own columns, with a positional index. There are none where the data was a matrix."""
        return self._gather(positions, self.table_of_part)

    def _gather(
        self, positions: Sequence[int] | Ints, read: Callable[[int, Ints], pd.DataFrame]
    ) -> pd.DataFrame:
        positions = np.asarray(positions, dtype=np.intp)
        owners = np.searchsorted(self.starts, positions, side="right") - 1
        # One part of each layout is read, even for no rows, so that the columns never depend on the rows.
        samples = {*{part.layout or n: n for n, part in reversed(list(enumerate(self.parts)))}.values()}
        by_part = np.argsort(owners, kind="stable")
        members = np.split(positions[by_part], owners[by_part].searchsorted(range(1, len(self.parts))))
        pieces = [read(n, own - self.starts[n]) for n, own in enumerate(members) if len(own) or n in samples]
        if len(pieces) == 1:
            return pieces[0]
        # Left to itself, pandas would round long integers to floats where a part lacks the column.
        alike = set.intersection(*({*piece.dtypes.items()} for piece in pieces))
        for at, piece in enumerate(pieces):
            if unlike := {*piece.dtypes.items()} - alike:
                pieces[at] = piece.astype({name: object for name, _ in unlike})
        return pd.concat(pieces, ignore_index=True).take(np.argsort(by_part)).reset_index(drop=True)

    def _ids_of_part(self, number: int, positions: Ints) -> pd.DataFrame:
        first_id = self.parts[number].first_id
        if first_id is None:
            return self._blobs.table(f"rows/{number}-ids", positions)
        return pd.DataFrame({"id": positions + first_id})

    def table_of_part(self, number: int, positions: Ints) -> pd.DataFrame:
        if self.parts[number].has_table:
            return self._blobs.table(f"rows/{number}", positions)
        return pd.DataFrame(index=pd.RangeIndex(len(positions)))
