"""A project's hints: labels that may be wrong. They guide the model, and are never answers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fewlabels.answers.form import as_cell
from fewlabels.data import positions_of
from fewlabels.errors import InputError, unknown_argument
from fewlabels.hints.kinds import Names
from fewlabels.hints.reading import HintCells, HintReader, start_classes, unread_note
from fewlabels.store import hints as stored
from fewlabels.store.classes import read_classes, save_classes
from fewlabels.store.database import Database, Setting
from fewlabels.store.settings import COLUMNS, NOTES, OWN_MODEL
from fewlabels.store.workspace import Workspace

if TYPE_CHECKING:
    from fewlabels.answers.classes import ClassList
    from fewlabels.data import Dataset
    from fewlabels.pool import Ints, Pool
    from fewlabels.store.ledger import Snapshot

DEFAULT_SOURCE = "hints"
MAX_SOURCES = 20
MAX_SOURCE_LENGTH = 200
NAMES = Setting[dict[str, Names]]("hint_names", {}, per_question=True)
"""For each source, the class number of each name that it knew when classes were last edited."""


def set_hints(workspace: Workspace, hints: Any, confidence: Any, source: str | None, **reading: Any) -> int:
    """Store all of them or none, and return how many were not blank."""
    notes = []
    if isinstance(hints, str | PathLike):
        source = Path(Path(hints).name.removesuffix(".gz")).stem if source is None else source
        from fewlabels.hints.files import read_hint_file

        roles = {name: role for name, role, *_ in workspace.store.get(COLUMNS)}
        hints, stated, note = read_hint_file(Path(hints), workspace.contents(), roles, **reading)
        notes.append(note)
        confidence = stated if confidence is None else confidence
    elif reading:
        raise unknown_argument(next(iter(reading)), ("confidence", "source"))
    source = DEFAULT_SOURCE if source is None else source
    positions, given = _by_position(workspace, hints, "hints")
    cells = HintCells.of(given, _confidences(workspace, confidence, positions))
    with workspace.store.writing() as db:
        notes += _prepare_source(db, source, given)
        classes = read_classes(db)
        write(db, source, positions, cells, classes)
        NOTES.set(db, notes + unread_note(source, cells, HintReader(classes)))
    return int(np.count_nonzero(cells.codes))


def remove_hints(workspace: Workspace, source: str) -> None:
    n_rows = len(workspace.contents())
    with workspace.store.writing() as db:
        if source not in (known := stored.sources(db)):
            others = f"the sources are {', '.join(known)}" if known else "this project has no hints"
            raise InputError(f"there are no hints from {source!r}: {others}")
        stored.write_hints(db, source, np.arange(n_rows), HintCells.of([], []).spread([], n_rows))
        NAMES.set(db, {name: each for name, each in NAMES.get(db).items() if name != source})


def write(db: Database, source: str, positions: Ints, cells: HintCells, classes: ClassList) -> None:
    """Store hints that use the names in `classes`, whatever those names once meant for this source."""
    stored.write_hints(db, source, positions, _reader(db, source).tied(cells, HintReader(classes)))


def keep_class_names(db: Database) -> None:
    """Before classes are edited, ties the names that each source knows to the classes' numbers."""
    if names := {source: _reader(db, source).names for source in stored.sources(db)}:
        NAMES.set(db, names)


def class_columns(workspace: Workspace, snapshot: Snapshot) -> dict[str, Names]:
    """For each source, the model's column that each name stands for."""
    columns: dict[int | None, int] = {each.number: column for column, each in enumerate(snapshot.classes)}
    with workspace.store.reading() as db:
        names = {source: _reader(db, source).names for source in stored.sources(db)}
    return {source: {name: columns.get(each[name]) for name in each} for source, each in names.items()}


def _reader(db: Database, source: str) -> HintReader:
    return HintReader(read_classes(db), NAMES.get(db).get(source))


def _prepare_source(db: Database, source: str, given: pd.Series) -> list[str]:
    """Check its name, and start classes from its hints if none were declared. Returns notes for the user."""
    require_source(db, source)
    classes = read_classes(db)
    founders = stored.STARTED_CLASSES.get(db)
    if notes := start_classes(given, classes, again=source in founders):
        save_classes(db, classes)
        stored.STARTED_CLASSES.set(db, sorted({*founders, source}))
    return notes


def record_columns(db: Database, dataset: Dataset, start: int) -> list[str]:
    """The hints that came with rows whose first position is `start`. Returns notes for the user."""
    notes = []
    for source, frame in dataset.hint_cells.items():
        cells = HintCells.of(frame["hint"], frame["confidence"])
        notes += _prepare_source(db, source, frame["hint"])
        # A column goes on in the names that it began with, so its texts are stored as they are.
        stored.write_hints(db, source, start + frame.index.to_numpy(), cells)
        notes += unread_note(source, cells, _reader(db, source))
    return notes


def require_source(db: Database, source: str) -> None:
    if name := OWN_MODEL.get(db):
        raise InputError(
            f"this project uses your own {name}, which cannot learn from hints: make the project without a "
            "model, or give the hints to yours as a feature"
        )
    if not isinstance(source, str) or not re.fullmatch(rf"\S.{{0,{MAX_SOURCE_LENGTH - 1}}}", source):
        raise InputError(f"a source of hints is named by one short line of text, not by {source!r:.80}")
    if len({*stored.sources(db), source}) > MAX_SOURCES:
        raise InputError(f"a project holds hints from at most {MAX_SOURCES} sources: remove one first")


def sources(workspace: Workspace) -> list[str]:
    with workspace.store.reading() as db:
        return stored.sources(db)


def count(workspace: Workspace, source: str) -> tuple[int, int]:
    """How many rows have a hint from this source, and how many of those hints name no answer."""
    positions = np.arange(len(workspace.contents()))
    with workspace.store.reading() as db:
        read = _reader(db, source).read(stored.read_hints(db, source, positions), read_classes(db))
    rows = int(np.count_nonzero(read.codes))
    return rows, rows - int(np.count_nonzero(read.readable[read.codes]))


def hints_at(workspace: Workspace, positions: Sequence[int] | Ints) -> pd.DataFrame:
    """A column for each source, with a positional index. A hint that is no answer shows as its own text."""
    shown = {source: reader.shown(cells) for source, reader, cells in _read(workspace, positions)}
    return pd.DataFrame(shown, index=pd.RangeIndex(len(positions)))


def hint_table(workspace: Workspace, ids: Iterable[Any] | None) -> pd.DataFrame:
    contents = workspace.contents()
    positions = np.arange(len(contents)) if ids is None else np.array(workspace.positions_of(ids), np.intp)
    return hints_at(workspace, positions).set_axis(contents.ids_at(positions))


def export_columns(workspace: Workspace, positions: Ints) -> pd.DataFrame:
    """`hint_SOURCE` as text, and `hint_SOURCE_confidence` where the source states any for any row."""
    with workspace.store.reading() as db:
        confident = stored.confident_sources(db)
    columns = {}
    for source, reader, each in _read(workspace, positions):
        columns[f"hint_{source}"] = _texts(reader, each)
        if source in confident:
            columns[f"hint_{source}_confidence"] = pd.Series(each.confidence.astype(np.float64).round(6))
    return pd.DataFrame(columns, index=pd.RangeIndex(len(positions)))


class HintedPool:
    """Keeps a pool with the project's hints for as long as rows, hints and classes stay the same."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._kept: tuple[Any, Pool] | None = None

    def of(self, pool: Pool, positions: Ints | None, snapshot: Snapshot) -> Pool:
        """`positions` says which of the project's rows the pool holds, unless that is all."""
        with self._workspace.store.reading() as db:
            versions = stored.VERSIONS.get(db)
        if not versions:
            return pool
        key = pool, versions, [(each.number, each.name, each.former_names) for each in snapshot.classes]
        if self._kept is None or self._kept[0] != key:
            read = _read(self._workspace, np.arange(len(pool)) if positions is None else positions)
            hints = {source: reader.read(cells, snapshot.classes) for source, reader, cells in read}
            self._kept = key, pool.with_hints(hints)
        return self._kept[1]


def _read(workspace: Workspace, positions: Sequence[int] | Ints) -> list[tuple[str, HintReader, HintCells]]:
    at = np.asarray(positions, dtype=np.intp)
    with workspace.store.reading() as db:
        return [(each, _reader(db, each), stored.read_hints(db, each, at)) for each in stored.sources(db)]


def _texts(reader: HintReader, cells: HintCells) -> pd.Series:
    """One type for every part of an export, whatever the hints in that part are."""
    distinct = reader.shown(HintCells(cells.texts, np.arange(len(cells.texts)), cells.confidence)).iloc[1:]
    return pd.Series(pd.array([None, *map(as_cell, distinct)], dtype="string").take(cells.codes))


def _by_position(workspace: Workspace, values: Any, what: str) -> tuple[Ints, pd.Series]:
    """A mapping or a Series goes by id. Any other sequence has an entry for every row, in order."""
    contents = workspace.contents()
    if isinstance(values, Mapping):
        ids, values = list(values), pd.Series(list(values.values()), dtype=object)
    elif isinstance(values, pd.Series):
        ids = values.index.tolist()
    elif isinstance(values, list | tuple | np.ndarray | pd.Index) and len(values) == len(contents):
        flat = isinstance(values, np.ndarray) and values.ndim == 1
        return np.arange(len(contents)), pd.Series(values) if flat else pd.Series(list(values), dtype=object)
    else:
        raise InputError(
            f"give {what} as a mapping or a Series by id, or as a list with an entry for each of the "
            f"{len(contents):,} rows"
        )
    positions = positions_of(contents.ids, ids) if ids else np.empty(0, np.intp)
    if (repeated := pd.Index(positions).duplicated()).any():
        raise InputError(f"the id {ids[repeated.argmax()]!r} is repeated among the {what}: give each row one")
    return positions, values


def _confidences(workspace: Workspace, confidence: Any, positions: Ints) -> np.ndarray:
    if confidence is None or isinstance(confidence, Real):
        return np.full(len(positions), np.nan if confidence is None else confidence)
    if isinstance(confidence, list | tuple | np.ndarray) and len(confidence) == len(positions):
        at, values = positions, pd.Series(confidence)
    else:
        at, values = _by_position(workspace, confidence, "confidences")
    try:
        numbers = pd.to_numeric(values).to_numpy(np.float64, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise InputError(f"a confidence is a number, higher where the source is surer ({error})") from error
    return pd.Series(numbers, index=at).reindex(positions).to_numpy()
