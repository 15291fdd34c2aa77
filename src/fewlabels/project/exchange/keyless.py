"""Lines with no `row_key`: from a file made by hand, an export of format 1, or one that lost that column.

Their cells must show that they are this project's rows. An export is then found among the recorded ones.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fewlabels.answers import Answer
from fewlabels.answers.classes import ClassList
from fewlabels.answers.form import as_cell, only_rounded, spells
from fewlabels.answers.spelling import as_number, is_blank
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.names import match_name
from fewlabels.data.files.own_columns import ESTIMATES, without_our_names
from fewlabels.errors import InputError, option
from fewlabels.project.exchange.keys import NotOurRows
from fewlabels.store import log
from fewlabels.store.exports import FORMAT_1_EXPORT, LAST_FORMAT_1_ENTRY, Export, recorded_exports
from fewlabels.store.workspace import Workspace

if TYPE_CHECKING:
    from fewlabels.project.exchange.lines import Line, Take

COMPARED_ROWS = 200
COMPARED_CHARACTERS = 200
MOSTLY = 0.8
"""The share of cells that must be as they went out. People edit a few, and spreadsheets spoil a few."""
WHOLE = 0.9
FEWEST_CONTRADICTIONS = 5
FEWEST_SUSPECT_GUESSES = 20
FEWEST_PREDICTIONS = 8
FEWEST_LEAST_SURE = 3
COPIED_DIGITS = 7


@dataclass(frozen=True)
class _Match:
    """How the lines compare with one recorded export."""

    export: Export
    labels: list[Any]
    """What went out in each line, or None."""
    was_guess: np.ndarray
    as_sent: np.ndarray
    same_confidences: bool | None
    """None where the file has none to compare."""
    whole: bool
    copied: bool
    """Whether some lines can hardly have come from anywhere else, however few they are."""

    @property
    def score(self) -> tuple[bool, int, bool]:
        return bool(self.same_confidences), int(self.as_sent.sum()), self.export.own_rows

    @property
    def fits(self) -> bool:
        """Labels for other rows agree with half of any list by chance, so they must fit more closely."""
        close = self.as_sent.mean() >= (0.5 if self.export.own_rows else MOSTLY)
        return bool(self.same_confidences or self.copied or close)


def identify(
    workspace: Workspace, lines: list[Line], table: pd.DataFrame, classes: ClassList, take: Take
) -> bool:
    """Marks the lines as an export's, with what went out in each, unless they are plain answers.

    Returns whether only their labels showed them to be an export's.
    """
    rows_proven = _require_same_cells(workspace, lines, table)
    own_columns = workspace.roles()
    marks = ["label_source", *(name for name in ESTIMATES if name not in own_columns)]
    exported = take == "changed" or any(match_name(name, table.columns) for name in marks)
    if take == "all":
        return False
    matches = [
        match for match in _matches(workspace, lines, table, classes) if match.same_confidences is not False
    ]
    matches = [match for match in matches if match.fits or (take and match.export.own_rows)]
    top = max((match.score for match in matches), default=None)
    best = [match for match in matches if match.score == top]
    if not (exported or rows_proven) and _may_be_foreign(workspace, lines, best, classes):
        raise InputError(
            "it has only ids and labels, and many differ from this project's, so it may be about other rows. "
            f"If these are the project's rows, give {option('take')} all, or for an export {option('take')} "
            "changed"
        )
    if not exported and not any(match.whole for match in best):
        copied = any(match.copied for match in matches)
        if not copied and (not best or _unasked_guesses(workspace, lines, best[-1]) < FEWEST_SUSPECT_GUESSES):
            return False
        if best[-1].export.own_rows:
            raise InputError(
                "it has no row_key, and it repeats the model's guesses in an export. If it was cut from that "
                f"export, give {option('take')} changed; if people gave every label, {option('take')} all"
            )
    proven = [match for match in best if rows_proven or match.same_confidences or match.whole or take]
    if not proven or not all(match.export.own_rows for match in proven):
        raise NotOurRows(
            "it has no row_key, and matches no recent export of this project's rows. If it came from "
            "`predict`, give it to `append`. If these are the project's rows, keep only those that a person "
            f"answered, with no label_source of model, and give {option('take')} all"
        )
    # Where several exports fit alike, a label is a correction only if none of them held it.
    as_sent = np.any([match.as_sent for match in proven], axis=0)
    last = proven[-1]
    for line, same, guess, sent in zip(
        lines, as_sent.tolist(), last.was_guess.tolist(), last.labels, strict=True
    ):
        line.export = FORMAT_1_EXPORT if last.export.revision is None else last.export.revision
        line.as_sent, line.was_guess, line.sent = same, guess, None if same else sent
    return not exported


def _may_be_foreign(workspace: Workspace, lines: list[Line], best: list[_Match], classes: ClassList) -> bool:
    """Whether a list of nearly all rows is far from the closest export, or from the answers that stand."""
    if len(lines) < WHOLE * len(workspace.contents()):
        return False
    if best:
        same = best[-1].as_sent.tolist()
    else:
        answers = workspace.snapshot().answers
        known = [line for line in lines if line.position in answers]
        same = [spells(line.label, answers[line.position].classes, classes) for line in known]
    return same.count(False) >= FEWEST_CONTRADICTIONS and bool(np.mean(same) < 2 / 3)


def _require_same_cells(workspace: Workspace, lines: list[Line], table: pd.DataFrame) -> bool:
    """Refuses a file of other rows. Returns whether it had any of the rows' own cells to compare."""
    if len(table.columns) == 2:
        return False
    sample = np.unique(np.linspace(0, len(lines) - 1, COMPARED_ROWS).astype(int))
    own = workspace.contents().table([lines[i].position for i in sample])
    roles = workspace.roles()
    shares: dict[str, dict[str, float]] = {"text": {}, "other": {}}
    renamed = without_our_names(
        own, also=[name for name in own if f"{name}_original" in table and f"{name}_original" not in own]
    )
    for name, written in zip(own.columns, renamed.columns, strict=True):
        if written in table and roles.get(name) in ("text", "picture", "number", "category"):
            pairs = zip(
                as_text(table[written].take(sample)).to_pylist(), as_text(own[name]).to_pylist(), strict=True
            )
            if same := [_is_same_cell(cell, ours) for cell, ours in pairs if cell]:
                shares["text" if roles[name] in ("text", "picture") else "other"][written] = float(
                    np.mean(same)
                )
    telling = shares["text"] or shares["other"]
    differing = [name for name, share in telling.items() if share < MOSTLY]
    if differing and 2 * len(differing) >= len(telling):
        raise NotOurRows(
            f"it has no row_key, and its column {differing[0]!r} differs from the project's rows with those "
            "ids. If these are other rows, give the file to `append`; if you edited that column, delete it"
        )
    return bool(telling)


def _is_same_cell(cell: str, ours: str) -> bool:
    a, b = (as_number(text.strip()[:COMPARED_CHARACTERS]) for text in (cell, ours))
    return a == b if isinstance(a, str) or isinstance(b, str) else math.isclose(a, b, rel_tol=1e-3)


def _matches(
    workspace: Workspace, lines: list[Line], table: pd.DataFrame, classes: ClassList
) -> list[_Match]:
    with workspace.store.reading() as db:
        exports, last_old = recorded_exports(db), LAST_FORMAT_1_ENTRY.get(db)
        entries = log.of_rows(db, (line.position for line in lines)) if exports and last_old else []
    if not exports:
        return []
    # A record of format 1 holds only guesses. Its other rows held one of the answers given by then.
    labels = {line.position: line.label for line in lines}
    old = {
        entry.position
        for entry in entries
        if entry.number <= last_old
        and entry.event in ("answer", "skip")
        and spells(labels[entry.position], entry.classes, classes)
    }
    was_answer = np.array([line.position in old for line in lines])
    ids = workspace.contents().ids_at([line.position for line in lines]).astype(str)
    confidence = match_name("confidence", table.columns)
    matches = []
    for export in exports:
        with suppress(InputError):  # a record that is lost matches nothing
            record = workspace.blobs.table(export.blob, np.arange(export.recorded_rows))
            sent = record.set_axis(record["row_id"].astype(str)).reindex(ids)
            was_guess = sent["label_source"] == "model" if "label_source" in sent else sent["label"].notna()
            sent_labels = [None if is_blank(label) else label for label in sent["label"].tolist()]
            size, as_sent = len(record), _as_sent(lines, sent_labels, classes)
            if export.revision is None and export.own_rows:
                size, as_sent = len(workspace.contents()), as_sent | was_answer
            guesses = was_guess.to_numpy(dtype=bool, na_value=False)
            same = None
            if confidence and "confidence" in sent:
                same = _same_confidences(table[confidence][guesses], sent["confidence"][guesses])
            whole = len(lines) >= WHOLE * size and (export.own_rows or len(lines) >= FEWEST_PREDICTIONS)
            kept = [line for line, is_kept in zip(lines, guesses & as_sent, strict=True) if is_kept]
            copied = bool(kept) and (_has_every_digit(kept, classes) or _are_least_sure(sent, record))
            matches.append(_Match(export, sent_labels, guesses, as_sent, same, whole, copied))
    return matches


def _has_every_digit(guesses: list[Line], classes: ClassList) -> bool:
    """Nobody measures the very number that a model guessed."""
    digits = (as_cell(line.label).strip("-0.").replace(".", "") for line in guesses)
    return not len(classes) and any(len(each) >= COPIED_DIGITS for each in digits)


def _are_least_sure(sent: pd.DataFrame, record: pd.DataFrame) -> bool:
    """Whether the lines are just the top of an export that was sorted by confidence."""
    if "confidence" not in record or not FEWEST_LEAST_SURE <= len(sent) <= len(record) / 4:
        return False
    return bool((record["confidence"] <= sent["confidence"].max(skipna=False)).sum() == len(sent))


def _as_sent(lines: list[Line], sent: list[Any], classes: ClassList) -> np.ndarray:
    same = np.zeros(len(lines), dtype=bool)
    changed: dict[int, Answer] = {}
    for i, (line, label) in enumerate(zip(lines, sent, strict=True)):
        if label is None:
            continue
        same[i] = as_cell(line.label) == as_cell(label)
        with suppress(InputError):  # its class was removed
            if not same[i] and (answer := classes.parse(label, typed=True, accept_new=False)) is not None:
                same[i] = spells(line.label, answer, classes)
                changed[i] = answer
    rounded = only_rounded([lines[i].label for i in changed], list(changed.values()), classes, len(lines))
    if any(rounded):
        for line in lines:
            line.in_rounded_column = True
    same[list(changed)] |= np.array(rounded, dtype=bool)
    return same


def _same_confidences(cells: pd.Series, sent: pd.Series) -> bool | None:
    """To as many decimals as the file still has. None where it has no fractions, which prove little."""
    numbers = pd.to_numeric(cells.astype(str).str.replace(",", "."), errors="coerce").to_numpy(dtype=float)
    usable = (numbers >= 0) & (numbers <= 1)
    numbers = numbers[usable]
    decimals = next((n for n in range(4) if np.allclose(numbers, numbers.round(n), rtol=0, atol=1e-9)), 4)
    if not decimals:
        return None
    gaps = np.abs(numbers - sent.to_numpy(dtype=float)[usable])
    return bool(np.mean(gaps <= 0.501 * 10**-decimals) >= MOSTLY)


def _unasked_guesses(workspace: Workspace, lines: list[Line], match: _Match) -> int:
    """A batch's rows do not count, since people mostly agree with the model there too."""
    asked = workspace.snapshot().rows
    suspect = (match.was_guess & match.as_sent).tolist()
    return sum(each and line.position not in asked for each, line in zip(suspect, lines, strict=True))
