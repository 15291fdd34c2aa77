"""A file that has come back: which of its columns hold answers, and which row each line means."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fewlabels.answers.spelling import as_number, is_blank
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.names import listed, match_name
from fewlabels.data.files.own_columns import COMMENT, CONFLICT, CORRECTION, QuestionColumns, free_name
from fewlabels.errors import InputError
from fewlabels.project.exchange import label_studio_exports
from fewlabels.project.exchange.keys import Keys, read_keys
from fewlabels.store import log
from fewlabels.store.contents import Contents
from fewlabels.store.files import digest_of, fingerprint
from fewlabels.store.log import Entry
from fewlabels.store.workspace import Workspace

_WHOLE = re.compile(r"^(\d+)[.,]0$")


class NoAnswerColumns(InputError):
    """The file is neither a batch, an export nor a list of answers."""


class AnswerColumns(NamedTuple):
    """The names of one question's columns in the file. None for one that it lacks."""

    label: str | None
    source: str | None
    correction: str | None
    confidence: str | None


@dataclass(frozen=True)
class ReturnedFile:
    path: Path
    digest: str
    contents: Contents
    """The project's rows."""
    table: pd.DataFrame
    ids: pd.Series
    keys: Keys
    positions: np.ndarray
    """Each line's row: by its key or, where something is filled in, by its id. Otherwise -1."""
    holders: dict[int, str | None]
    """Who each of the file's batches was for."""
    answer_columns: dict[Workspace, AnswerColumns]
    comment_column: str | None
    other_columns: list[str]
    """Those that somebody added and wrote in."""
    studio_aliases: dict[str, str] | None
    """Who is who in Label Studio. None unless this is one of its exports."""

    def filled(self, *columns: str | None) -> np.ndarray:
        return _filled(self.table, *columns)

    def cells(self, column: str | None, lines: np.ndarray) -> list[Any]:
        return self.table[column].take(lines).tolist() if column else [None] * len(lines)

    def holder_of(self, line: int) -> str | None:
        """Who the line's batch was for."""
        return self.holders.get(int(self.keys.numbers[line])) if self.keys.in_batch[line] else None

    def name_of(self, line: int) -> str:
        """What to call a line in a message."""
        id_ = self.ids.iat[line]
        return f"line {line + 1:,} below the header" if is_blank(id_) else f"row_id {_as_id(id_)}"

    @property
    def blank_lines(self) -> int:
        columns = (name for each in self.answer_columns.values() for name in (each.label, each.correction))
        return int((~self.filled(*columns)).sum())


def examine(workspace: Workspace, path: Path, table: pd.DataFrame) -> ReturnedFile:
    questions, own, aliases = workspace.questions(), list(workspace.roles()), None
    if label_studio_exports.is_export(table, own):
        table, aliases = label_studio_exports.as_batch(questions, table, own)
    id_column, key_column = (match_name(name, table.columns) for name in ("row_id", "row_key"))
    if not (id_column or key_column):
        raise NoAnswerColumns(
            "it has no column row_key or row_id: give a file from `fewlabels next`, with its header"
        )
    ids, key_cells = (table[name] if name else pd.Series("", table.index) for name in (id_column, key_column))
    keys = read_keys(key_cells, workspace.id, len(workspace.contents()))
    _require_ids_beside_their_keys(workspace, ids, keys)
    loans = _loans(questions, keys)
    asked = {loan.question for loan in loans}.union(range(keys.count_questions()))
    if aliases is not None or not asked:
        asked = {question.number for question in questions}
    answer_columns = _answer_columns(questions, table, keys, asked, own)
    comment_column = _our_column(COMMENT, table, own)
    read = [name for each in answer_columns.values() for name in (each.label, each.correction)]
    return ReturnedFile(
        path,
        fingerprint(path) if path.is_dir() else digest_of(path),
        workspace.contents(),
        table,
        ids,
        keys,
        _positions(workspace, ids, keys, _filled(table, *read, comment_column)),
        {loan.batch: loan.person for loan in loans if loan.batch is not None},
        answer_columns,
        comment_column,
        [] if aliases is not None else _other_columns(table, answer_columns, [*read, comment_column], own),
        aliases,
    )


def _loans(questions: Sequence[Workspace], keys: Keys) -> list[Entry]:
    """The log's entries that lent the file's rows, one for each question that a row was asked."""
    lent = set(zip(keys.numbers[keys.in_batch].tolist(), keys.positions[keys.in_batch].tolist(), strict=True))
    with questions[0].store.reading() as db:
        entries = [
            entry
            for each in questions
            for entry in log.of_rows(db.about(each.number), (at for _, at in lent))
        ]
    loans = [
        each for each in entries if each.event in ("lend", "share") and (each.batch, each.position) in lent
    ]
    if lent - {(each.batch, each.position) for each in loans}:
        raise InputError(
            "a row_key was changed, or comes from a copy of this project: use the file as it went out"
        )
    return loans


def _answer_columns(
    questions: Sequence[Workspace], table: pd.DataFrame, keys: Keys, asked: set[int], own: list[str]
) -> dict[Workspace, AnswerColumns]:
    """Only for the questions that the file asked. A later question may be named like a column of the data."""
    has_keys = bool((keys.positions >= 0).any())
    found = {}
    for question in questions:
        namings = [QuestionColumns.among_several(question.name)]
        if question is questions[0] and (has_keys or len(questions) == 1):
            # The file may have gone out while this was the only question.
            namings = [QuestionColumns()] * all(each.name != "label" for each in questions[1:]) + namings
        candidates = [
            AnswerColumns(
                match_name(naming.label, table.columns),
                match_name(naming.name_of("label_source"), table.columns),
                None if keys.in_batch.any() else _our_column(naming.name_of(CORRECTION), table, own),
                _our_column(naming.name_of("confidence"), table, own),
            )
            for naming in namings
        ]
        usable = [each for each in candidates if each.label or each.correction]
        if usable and question.number in asked:
            found[question] = max(usable, key=lambda each: bool(each.correction))
    if not found:
        names = "label" if len(questions) == 1 else listed(each.name for each in questions)
        raise NoAnswerColumns(f"it has no column {names}: give a file from `fewlabels next`, with its header")
    return found


def _our_column(name: str, table: pd.DataFrame, own: list[str]) -> str | None:
    """Never a column of the data that has the same name."""
    ours = free_name(name, own)
    return match_name(ours, [each for each in table.columns if each == ours or each not in own])


def _other_columns(
    table: pd.DataFrame, answers: dict[Workspace, AnswerColumns], read: list[str | None], own: list[str]
) -> list[str]:
    namings = [QuestionColumns(), *(QuestionColumns.among_several(question.name) for question in answers)]
    known = {*read, *own, *(match_name(name, table.columns) for name in ("row_id", "row_key"))}
    known.update(_our_column(naming.name_of(CONFLICT), table, own) for naming in namings)
    known.update(name for columns in answers.values() for name in columns)
    return [
        name
        for name in table.columns
        if not {name, name.removesuffix("_original")} & known
        and not any(naming.describes_label(name) for naming in namings)
        and _filled(table, name).any()
    ]


def _require_ids_beside_their_keys(workspace: Workspace, ids: pd.Series, keys: Keys) -> None:
    """Sorting some columns without the others leaves the same ids and keys, in different orders."""
    keyed = np.flatnonzero(keys.positions >= 0)
    found = as_text(ids.take(keyed)).to_pandas()
    expected = as_text(workspace.contents().ids_at(keys.positions[keyed]).to_series()).to_pandas()
    # A spreadsheet may have made 7 of the id 007, which shows nothing unless 7 is another line's id.
    suspects = found[found != expected]
    suspects = suspects[suspects.isin(expected)] if len(suspects) else suspects
    if any(as_number(cell) != as_number(expected[line]) for line, cell in suspects.items()):
        raise InputError(
            "row_id and row_key no longer line up, as after sorting only some columns: "
            "undo that sort, or delete whichever of the two was left behind"
        )


def _positions(workspace: Workspace, ids: pd.Series, keys: Keys, needed: np.ndarray) -> np.ndarray:
    positions = keys.positions.copy()
    by_id = np.flatnonzero(needed & (positions < 0))
    cells = ids.take(by_id).tolist()
    if any(map(is_blank, cells)):
        raise InputError("it has an answer in a row with no row_key or row_id: delete it, or put its id back")
    positions[by_id] = workspace.positions_of(map(_as_id, cells))
    return positions


def _filled(table: pd.DataFrame, *columns: str | None) -> np.ndarray:
    """The lines in which any of these columns is not blank."""
    filled = np.zeros(len(table), dtype=bool)
    for cells in (table[name] for name in columns if name):
        is_text = isinstance(cells.dtype, pd.StringDtype)
        blank = cells.fillna("").str.strip() == "" if is_text else cells.map(is_blank)
        filled |= ~blank.to_numpy(dtype=bool)
    return filled


def _as_id(cell: Any) -> Any:
    return _WHOLE.sub(r"\1", cell.strip()) if isinstance(cell, str) else cell
