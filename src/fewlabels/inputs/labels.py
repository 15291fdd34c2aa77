"""Known labels, from an argument or a column, matched to rows and numbered."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.errors import InputError
from fewlabels.files.names import listed
from fewlabels.inputs.ids import positions_of
from fewlabels.tasks.spelling import JOINER, NONE, SKIP, folded

_SEVERAL = (list, tuple, set, frozenset, np.ndarray)


def match_labels(labels: Any, ids: pd.Index, multi_label: bool = False) -> dict[int, Any]:
    """Labels by position, from a mapping or Series by id, or a sequence with None or NaN where unknown."""
    if labels is None:
        return {}
    if isinstance(labels, Mapping):
        labels = pd.Series(list(labels.values()), pd.Index(list(labels), tupleize_cols=False), dtype=object)
    if isinstance(labels, pd.Series):
        known = labels[labels.notna()]
        positions = positions_of(ids, known.index)
        if len(set(positions)) < len(positions):
            repeated = known.index[pd.Index(positions).duplicated()].tolist()[0]
            raise InputError(f"labels names the id {repeated!r} twice: give each row one answer")
    else:
        column = _as_column(labels, len(ids))
        positions = np.flatnonzero(column.notna())
        known = column.iloc[positions]
    answers = [_answer(label, multi_label) for label in known.tolist()]
    return dict(sorted(zip(positions.tolist(), answers, strict=True)))


def labels_in_column(cells: pd.Series, multi_label: bool) -> dict[int, Any]:
    """As a file holds them: blank where unknown, several joined by `|`, and `(none)` for the empty set."""
    answers = {}
    known = cells[cells.notna() & ~cells.isin([""])]
    for position, cell in zip(known.index.tolist(), known.tolist(), strict=True):
        if isinstance(cell, str):
            cell = cell.strip()
            if cell.lower() in ("", SKIP):
                continue
            if multi_label:
                cell = [name for name in map(str.strip, cell.split(JOINER)) if name.lower() not in ("", NONE)]
        answers[position] = _answer(cell, multi_label)
    return answers


def merge_labels(
    typed: Mapping[int, Any],
    given: Mapping[int, Any],
    multi_label: bool,
    classes: Iterable[Any] | None = None,
) -> dict[int, Any]:
    """The labels `typed` into a column, with each class spelt one way, and those `given`, which win.

    The spelling is that of `classes`, or else of `given`, or else the commonest.
    """
    fits: dict[str, list[Any]] = {}
    for name in number_classes(given, multi_label)[0] if classes is None else classes:
        fits.setdefault(folded(name), []).append(name)
    rows = {at: answer if multi_label else [answer] for at, answer in typed.items()}
    counts = Counter(label for labels in rows.values() for label in labels if isinstance(label, str))
    meant = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        names = fits.setdefault(folded(label), [label])
        if len(names) == 1:
            meant[label] = names[0]
    rows = {at: [meant.get(label, label) for label in labels] for at, labels in rows.items()}
    return {at: labels if multi_label else labels[0] for at, labels in rows.items()} | dict(given)


def number_classes(
    answers: Mapping[int, Any], multi_label: bool = False, classes: Iterable[Any] | None = None
) -> tuple[list[Any], dict[int, list[int]]]:
    """The classes, sorted unless they are declared, and each row's class numbers."""
    rows = {
        at: [_plain(label) for label in (answer if multi_label else [answer])]
        for at, answer in answers.items()
    }
    found = {_identity(label): label for labels in rows.values() for label in labels}
    if classes is None:
        classes = sorted(found.values(), key=_order)
    classes = list({_identity(label): label for label in map(_plain, classes)}.values())
    numbers = {_identity(label): number for number, label in enumerate(classes)}
    if unknown := [label for identity, label in found.items() if identity not in numbers]:
        raise InputError(
            f"the labels {listed(unknown)} are not among the classes {listed(classes)}: add them"
        )
    return classes, {
        at: sorted({numbers[_identity(label)] for label in labels}) for at, labels in rows.items()
    }


def _as_column(labels: Any, rows: int) -> pd.Series:
    if isinstance(labels, str | set | pd.DataFrame) or not isinstance(labels, Iterable):
        raise InputError(
            f"labels cannot be a {type(labels).__name__}: pass a mapping from id to label, or a list"
        )
    if isinstance(labels, np.ndarray) and labels.ndim != 1:
        raise InputError(
            f"labels has the shape {labels.shape}: pass one label, or one list of labels, for each row"
        )
    column = pd.Series(labels) if isinstance(labels, np.ndarray) else pd.Series(list(labels), dtype=object)
    if len(column) != rows:
        raise InputError(
            f"there are {len(column):,} labels for {rows:,} rows: "
            "put None where a label is unknown, or pass a mapping from id to label"
        )
    return column


def _answer(label: Any, multi_label: bool) -> Any:
    if multi_label:
        return [_plain(one) for one in (label if isinstance(label, _SEVERAL) else [label])]
    if isinstance(label, (*_SEVERAL, dict)):
        raise InputError(
            f"the answer {label!r} is not one label: use --multi-label (multi_label=True) for lists"
        )
    return _plain(label)


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label


def _identity(label: Any) -> tuple[bool, Any]:
    """Python holds True equal to 1, but as classes they differ."""
    return isinstance(label, bool), label


def _order(label: Any) -> tuple[str, Any]:
    is_number = isinstance(label, int | float) and not isinstance(label, bool)
    return ("", label) if is_number else (type(label).__name__, str(label))
