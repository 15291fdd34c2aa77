"""The labels that come with the data, from an argument or a column. `select`, `simulate` and projects all
read them here."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.answers import Answer
from fewlabels.answers.classes import ClassList
from fewlabels.answers.spelling import NONE, folded, is_blank
from fewlabels.data.columns.numbers import table_decimal_mark
from fewlabels.data.dataset import Dataset
from fewlabels.data.files import AmbiguousInput
from fewlabels.data.files.cells import MISSING_MARKS
from fewlabels.data.ids import positions_of
from fewlabels.errors import InputError, option

NO_SEPARATOR = "none"
MOST_NOTES = 20
_SEPARATORS = "|#;,+/&"
_BLANK_MARKS = {*MISSING_MARKS, "-", "unlabeled", "unlabelled"} - {"none"}
_LIST = re.compile(r"""\s*\[\s*(['"\d-].{0,5000})?\]\s*""", re.DOTALL)


def read_labels(
    dataset: Dataset,
    labels: Any,
    classes: ClassList,
    label_map: Mapping[Any, Any] | None = None,
    *,
    usual_map: Iterable[tuple[Any, Any]] = (),
    all_known: bool = False,
) -> tuple[dict[int, Answer], list[str]]:
    """The answers by position, and notes on how they were read. New classes are added to `classes`.

    `labels` win over the dataset's own. `label_map` adds to `usual_map`, which a project was made with.
    `all_known` says that every row is expected to have a label.
    """
    whole_map = _joined(usual_map, label_map := label_map or {})
    given = match_labels(labels, dataset.ids)
    typed = {
        at: _unpacked(cell, dataset.label_separator) for at, cell in dataset.labels.items() if at not in given
    }
    if classes.task.has_classes and dataset.label_separator is None and not classes.closed:
        _require_unjoined(typed.values(), classes, whole_map)
    if not all_known:
        _require_no_placeholder(typed, given, len(dataset), classes, whole_map)
    decimal = dataset.spelling.decimal
    if dataset.table is not None and not classes.task.has_classes:
        decimal = table_decimal_mark(dataset.table, decimal)
    answers, notes = classes.task.import_labels(typed, given, classes, whole_map, decimal)
    return answers, _idle_keys(label_map, [*typed.values(), *given.values()], classes) + notes


def read_answers(
    dataset: Dataset,
    labels: Any,
    classes: ClassList,
    label_map: Mapping[Any, Any] | None,
    usual_map: Iterable[tuple[Any, Any]],
) -> tuple[dict[str | None, dict[int, Answer]], list[str]]:
    """`read_labels`, by person. Labels that come without a name are under None."""
    if not dataset.labels_by:
        nameless, notes = read_labels(dataset, labels, classes, label_map, usual_map=usual_map)
        return {None: nameless}, notes
    read = partial(read_labels, classes=classes, usual_map=_joined(usual_map, label_map or {}).items())
    cells = [cell for own in dataset.labels_by.values() for cell in own.values()]
    nameless, notes = read(replace(dataset, labels={}), labels)
    answers: dict[str | None, dict[int, Answer]] = {None: nameless}
    for person, own in dataset.labels_by.items():
        try:
            answers[person], own_notes = read(replace(dataset, labels=own), None)
        except InputError as error:  # changed in place, since its type tells the page what to ask
            error.args = (f"in the answers of {person!r}, {error}",)
            raise
        notes += [f"{person}: {note}" for note in own_notes]
    return answers, (_idle_keys(label_map or {}, cells, classes) + notes)[:MOST_NOTES]


def _joined(usual_map: Iterable[tuple[Any, Any]], label_map: Mapping[Any, Any]) -> dict[Any, Any]:
    renewed = set(map(folded, label_map))
    return {old: new for old, new in usual_map if folded(old) not in renewed} | dict(label_map)


def match_labels(labels: Any, ids: pd.Index) -> dict[int, Any]:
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
    pairs = sorted(zip(positions.tolist(), known.tolist(), strict=True))
    return {position: label for position, label in pairs if not is_blank(label)}


def _idle_keys(label_map: Mapping[Any, Any], labels: list[Any], classes: ClassList) -> list[str]:
    if not label_map:
        return []
    lists = (
        classes.names_in(each) if isinstance(each, str) else np.ravel(np.array(each, object))
        for each in labels
    )
    present = {folded(name) for names in lists for name in names} | {"*", NONE}
    return [f"there is no label {old!r} to map" for old in label_map if folded(old) not in present]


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


def _unpacked(cell: Any, separator: str | None) -> Any:
    """A cell that holds several labels, as a list."""
    if isinstance(cell, np.ndarray):
        return cell.tolist()
    if not isinstance(cell, str) or separator == NO_SEPARATOR:
        return cell
    if _LIST.fullmatch(cell):  # as pandas writes a list to CSV
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
            return list(ast.literal_eval(cell.strip()))
    if separator and separator in cell:
        return [name for name in cell.split(separator) if name.strip()]
    return cell


def _require_unjoined(cells: Iterable[Any], classes: ClassList, label_map: Mapping[Any, Any]) -> None:
    """`a#b` would start a class of its own. It looks like a list where its parts turn up in other labels."""
    texts = {folded(name) for cell in cells if isinstance(cell, str) for name in classes.names_in(cell)}
    texts -= set(map(folded, label_map))
    for mark in _SEPARATORS:
        parts = {text: set(filter(None, map(str.strip, text.split(mark)))) for text in texts}
        joined = sorted(text for text in texts if len(parts[text]) > 1)
        suspects = [text for text in joined if parts[text] & texts]
        if len(suspects) > max(len(joined) / 2, 1) or any(parts[text] <= texts for text in suspects):
            separator = option("label_separator")
            raise AmbiguousInput(
                f"the label {suspects[0]!r} may be several classes joined by {mark!r}: if so, give "
                f"{option('multi_label')} and {separator} {mark!r}; if not, {separator} {NO_SEPARATOR!r}",
                f"Is the label {suspects[0]!r} several classes?",
                [
                    (f"Yes, joined by {mark}", {"multi_label": True, "label_separator": mark}),
                    ("No, it is one class", {"label_separator": NO_SEPARATOR}),
                ],
            )


def _require_no_placeholder(
    typed: Mapping[int, Any],
    given: Mapping[int, Any],
    n_rows: int,
    classes: ClassList,
    label_map: Mapping[Any, Any],
) -> None:
    """Other tools fill the unlabelled rows with -1, NA or an empty list. Each may also be a real answer."""
    cells = Counter(map(str, typed.values()))
    counts = cells + Counter(map(str, given.values()))
    found = {"-1": counts["-1"] + counts["-1.0"] if not classes.find(-1) else 0}
    if len(typed) == n_rows and not classes.closed:  # else blanks mark those rows, or the classes tell
        found |= {cell: count for cell, count in cells.most_common(1) if folded(cell) in _BLANK_MARKS}
    if classes.allows_none:
        found[NONE] = sum(cell == [] for cell in typed.values())
    for mark, count in found.items():
        if count > n_rows / 2 and folded(mark) not in map(folded, label_map):
            shown = "an empty list of labels" if mark == NONE else f"the label {mark}"
            flag = option("label_map", "--map-label")
            pairs = (
                [f'"{mark}="', f'"{mark}={mark}"'] if flag != "label_map" else [{mark: None}, {mark: mark}]
            )
            raise AmbiguousInput(
                f"{count:,} of the {n_rows:,} rows have {shown}, which may stand for no label "
                f"yet: if so, give {flag} {pairs[0]}; if it is their answer, give {flag} {pairs[1]}",
                f"Most rows have {shown}. What does that mean?",
                [
                    ("They have no label yet", {"label_map": {mark: None}}),
                    ("It is their answer", {"label_map": {mark: mark}}),
                ],
            )
