"""Signs that a spreadsheet sorted or moved some columns without the others, which mislabels rows."""

from __future__ import annotations

import math
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import pairwise, starmap
from operator import gt, lt
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from fewlabels.answers.form import as_cell
from fewlabels.answers.spelling import as_number, folded, is_blank, is_skip
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.own_columns import without_our_names
from fewlabels.errors import InputError, option
from fewlabels.store import log
from fewlabels.store.workspace import Workspace

if TYPE_CHECKING:
    from fewlabels.project.exchange.lines import Line

SortKey: TypeAlias = tuple[float, str]

COMPARED_COLUMNS = 3
SHIFTS, FEWEST_SHIFTED, MISFIT = (1, -1, 2, -2, 3, -3), 10, 3
FEWEST_MOVED, FEWEST_SHUFFLED = 4, 10
UNLIKELY, VERY_UNLIKELY = math.log(1e3), math.log(1e6)
"""The log odds against labels being in order by chance: beside other signs, and as the only one."""


def require_aligned_ids(workspace: Workspace, ids: list[Any], positions: list[int]) -> None:
    """Sorting some columns without the others leaves the same ids and keys, in different orders."""
    if all(is_blank(id_) for id_ in ids):
        return
    expected = [str(id_) for id_ in workspace.contents().ids_at(positions).tolist()]
    # A spreadsheet may have made 7 of the id 007, which shows nothing unless 7 is another line's id.
    rightful = set(expected)
    if any(
        cell != own and cell in rightful and as_number(cell) != as_number(own)
        for cell, own in zip(map(str, ids), expected, strict=True)
    ):
        raise InputError(
            "row_id and row_key no longer line up, as after sorting only some columns: "
            "undo that sort, or delete whichever of the two was left behind"
        )


def moved_column(workspace: Workspace, table: pd.DataFrame, positions: list[int]) -> str | None:
    """One of the rows' own columns in which most lines hold another line's cell. Edits do not count."""
    roles = workspace.roles()
    texts = [name for name, role in roles.items() if role in ("text", "picture") and name in table]
    others = [name for name, role in roles.items() if role in ("number", "category") and name in table]
    if not (names := (texts or others)[:COMPARED_COLUMNS]):
        return None
    with suppress(InputError):  # damaged rows must not keep answers out
        own = without_our_names(workspace.contents().table(positions))
        for name in own.columns.intersection(names):
            found, sent = (as_text(each[name]).to_pylist() for each in (table, own))
            if _moved(found, sent) > max(1, len(sent) / 2):
                return name
    return None


def export_labels_moved(lines: list[Line], n_rows: int) -> bool:
    changed = [i for i, line in enumerate(lines) if line.sent is not None]
    if len(changed) < FEWEST_MOVED:
        return False
    found = _sort_keys(line.label for line in lines)
    sent = _sort_keys(line.label if line.sent is None else line.sent for line in lines)
    edited = slice(changed[0], changed[-1] + 1)
    # Sorting whole rows gathers honest corrections in one place, so then only the whole file is judged.
    unsorted = _in_row_order(lines)
    stretch = edited if unsorted else slice(None)
    return (
        _rearranged(found[stretch], sent[stretch], unsorted, n_rows)
        or _shifted(found, sent)
        or _sorted_beside_confidence(found[edited], sent[edited], lines[edited])
    )


def _rearranged(found: list[SortKey], sent: list[SortKey], unsorted: bool, n_rows: int) -> bool:
    """Whether labels agree with those that went out no better than by chance, yet are much the same ones.

    Honest corrections can balance too, so the labels must also be in order, or be those of most rows.
    """
    if not _unrelated(found, sent):
        return False
    changed = _changed(found, sent)
    moved = _moved(found, sent) / changed
    if _odds_of_order(found) > UNLIKELY and moved >= (0.5 if unsorted else 0.9):
        return True
    return moved >= 0.9 and changed >= FEWEST_SHUFFLED and 2 * len(found) >= n_rows


def _shifted(found: list[SortKey], sent: list[SortKey]) -> bool:
    """Whether a run of lines holds what went out just above or below, as after deleting a cell."""
    numbers = {key: number for number, key in enumerate({*found, *sent})}
    now, before = (np.array([numbers[key] for key in keys]) for keys in (found, sent))
    for shift in SHIFTS:
        # A changed label counts for the shift where it fits, and any label that does not fit counts against.
        totals = np.cumsum(np.append(0, np.where(now == np.roll(before, shift), now != before, -MISFIT)))
        if (totals - np.minimum.accumulate(totals)).max() >= FEWEST_SHIFTED:
            return True
    return False


def _sorted_beside_confidence(found: list[SortKey], sent: list[SortKey], lines: list[Line]) -> bool:
    """Whether a run of labels is in order where the rows are in order of confidence. No sort does both."""
    for out_of_order in (lt, gt):
        starts = [0, *(i for i in range(1, len(found)) if out_of_order(found[i], found[i - 1])), len(found)]
        for run in starmap(slice, pairwise(starts)):
            if run.stop - run.start < FEWEST_SHUFFLED or _odds_of_order(found[run]) < VERY_UNLIKELY:
                continue
            confidences = _sort_keys(str(line.confidence).replace(",", ".") for line in lines[run])
            if _odds_of_order(confidences) > VERY_UNLIKELY and _unrelated(found[run], sent[run]):
                return True
    return False


def _unrelated(found: list[SortKey], sent: list[SortKey]) -> bool:
    """Whether nearly as many labels changed as would by chance."""
    sizes, changed = Counter(sent), _changed(found, sent)
    return changed > 0 and changed >= 0.75 * (len(found) - sum(sizes[key] for key in found) / len(found))


def batch_labels_moved(workspace: Workspace, lines: list[Line]) -> bool:
    """Whether the labels are in order while the rows are still as they went out.

    That is no sign with two classes, which a ranked batch puts in order, nor where the data is in order.
    """
    lines = [line for line in lines if not is_skip(line.label)]
    labels = _sort_keys(line.label for line in lines)
    if len(set(labels)) < 3 or _odds_of_order(labels) < VERY_UNLIKELY or _in_row_order(lines):
        return False
    with workspace.store.reading() as db:
        entries = log.of_rows(db, (line.position for line in lines))
    lent = {(each.batch, each.position): each.number for each in entries if each.event in ("lend", "share")}
    order = [lent.get((line.batch, line.position), 0) for line in lines]
    return order == sorted(order)


def sorted_apart(column: str, take: str) -> str:
    return (
        f"its column {column!r} seems to have been sorted or moved without the others, so that labels stand "
        f"beside the wrong rows: undo that, and sort whole rows only. If every label is right, give "
        f"{option('take')} {take}"
    )


def _changed(found: Sequence[Hashable], sent: Sequence[Hashable]) -> int:
    return sum(a != b for a, b in zip(found, sent, strict=True))


def _moved(found: Sequence[Hashable], sent: Sequence[Hashable]) -> int:
    """How many of the cells that changed hold what another one lost."""
    return _changed(found, sent) - (Counter(found) - Counter(sent)).total()


def _in_row_order(lines: list[Line]) -> bool:
    positions = [line.position for line in lines]
    return positions == sorted(positions)


def _odds_of_order(keys: list[SortKey]) -> float:
    """The log of the number of ways to arrange labels that are sorted either way. For others, 0."""
    if sorted(keys) not in (keys, keys[::-1]):
        return 0.0
    return math.lgamma(len(keys) + 1) - sum(math.lgamma(n + 1) for n in Counter(keys).values())


def _sort_keys(labels: Iterable[Any]) -> list[SortKey]:
    """As a spreadsheet sorts: numbers, of which it may save fewer digits, then text by its base letters."""
    cells = list(map(as_cell, labels))
    keys = {}
    for cell in set(cells):
        keys[cell] = math.inf, unicodedata.normalize("NFKD", folded(cell))
        with suppress(ValueError):
            if math.isfinite(number := float(cell)):
                keys[cell] = float(f"{number:.6g}"), ""
    return [keys[cell] for cell in cells]
