"""`load_dataset`: read the data, and give its columns the meanings that the user states."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.answers.numbers import TwoReadings, number_in, shown_marks
from fewlabels.answers.spelling import is_blank
from fewlabels.data.answer_lines import gathered, with_answers_of
from fewlabels.data.columns.numbers import parse_numbers, table_decimal_mark, two_way_cells
from fewlabels.data.columns.roles import Column
from fewlabels.data.columns.weights import weight_column
from fewlabels.data.dataset import Dataset, Schema
from fewlabels.data.files.cells import as_text, filled_sample, fold
from fewlabels.data.files.names import match_name, require_name
from fewlabels.data.files.options import ReadOptions
from fewlabels.data.files.own_columns import guessed_rows, is_our_file
from fewlabels.data.ids import make_ids
from fewlabels.data.labels import match_labels
from fewlabels.data.later_rows import conformed, inherited, read_later
from fewlabels.data.media import with_file_columns
from fewlabels.data.options import DataOptions
from fewlabels.data.sources import read_source
from fewlabels.errors import InputError, option

_REFUSALS = ("reject", "ignore")
_EXPORTED_HINT = "hint_"
_EXPORTED_CONFIDENCE = "_confidence"


def load_dataset(
    data: Any,
    options: ReadOptions | None = None,
    *,
    like: Schema | None = None,
    labels: Any = None,
    classes: Sequence[object] = (),
    label_map: Mapping[Any, Any] | None = None,
    answer_columns: Sequence[Any] = (),
    **arguments: Any,
) -> Dataset:
    """Read and check `data`.

    Args:
        data: A path, a table, a list of texts or a matrix.
        options: How to read it.
        like: For new rows, the `schema` of the first ones. The new rows get their columns' names and roles,
            may lack their id, label and hint columns, and are refused if a column has changed its meaning.
        labels: Labels that the caller holds beside the data. A column that gives them away is left out.
        classes: The declared classes. A column that holds their names is left out.
        label_map: Tells which labels are only placeholders for an answer.
        answer_columns: The columns of several questions' labels, in a file with a line for each answer.
        **arguments: Fields of `DataOptions`, which take the place of those in `options`.

    Raises:
        InputError: The data cannot be used. It is an `AmbiguousInput` if an option would settle that.
    """
    options = DataOptions(**vars(options or DataOptions())).updated(arguments)
    dataset = read_source(data, options) if like is None else read_later(data, options, like)
    if like is not None:
        dataset = inherited(dataset, like)
    dataset = _with_column_names(dataset)
    if dataset.options.person_column is not None:
        dataset = gathered(dataset, answer_columns, like)
    if dataset.table is not None:
        dataset = _with_hints(_with_labels(_with_weights(_with_ids(dataset)), like))
        dataset = _with_choices(with_file_columns(dataset, like))
        given = match_labels(labels, dataset.ids)
        dataset = replace(dataset, given_labels=given, given_classes=classes, label_map=label_map or {})
    return dataset if like is None else conformed(dataset, like)


def reread(table: pd.DataFrame, first: Schema, options: DataOptions, vectors_width: int) -> Dataset:
    """A project's rows, with the columns that `options` name read anew and all others as before."""
    if table.columns.empty:
        raise InputError("the project's rows are a matrix, which has no columns to change")
    vectors = np.empty((0, vectors_width)) if vectors_width else None  # only their width matters here
    before = {name: Column(name, "left out", "not among the first rows' columns") for name in table.columns}
    before |= {column.name: column for column in first.columns if column.name in table}
    dataset = _with_column_names(Dataset(pd.RangeIndex(len(table)), table=table, options=options))
    options = dataset.options
    respelt = {"number": options.decimal, "date": options.date_order}
    roles = {
        name: each.role
        for name, each in before.items()
        if respelt.get(each.role) and name not in options.ignore
    }
    options = replace(
        options,
        roles=roles | dict(options.roles),
        decimal=options.decimal or first.options.decimal,
        date_order=options.date_order or first.options.date_order,
    )
    named = {*options.use, *options.ignore, *options.roles}
    for name in named:
        role = options.roles.get(name, before[name].role)
        if role == "document" or before[name].role in ("id", "label", "hint", "weight", "document"):
            what = "document" if role == "document" else before[name].role
            raise InputError(
                f"{name!r} would stop or start being a column of {what}s: that takes a new project"
            )
    dataset = replace(
        dataset,
        options=options,
        vectors=vectors,
        vectors_column=first.options.features,
        folders={name: folder for name, folder in first.folders.items() if name not in named},
        settled={name: column for name, column in before.items() if name not in named},
    )
    return _with_choices(with_file_columns(dataset, first))


def answers_in(dataset: Dataset, question: str, named: Mapping[str, Any]) -> Dataset:
    """The rows with one of several questions' labels and hints. Only the columns of those are `settled`.

    `named` has that question's `label_column`, which by default is named after it, and its hints' columns.
    """
    options = replace(dataset.options, label_column=None, hint_column=(), hint_confidence=()).updated(named)
    own = replace(
        dataset, options=options, labels={}, labels_by={}, label_column=None, hint_cells={}, settled={}
    )
    own = _with_column_names(own)
    if own.table is None:
        return own
    if own.options.hint_column:
        own = _with_hints(own)
    name = own.options.label_column or match_name(question, own.cells.columns)
    if name is None or name in own.settled:
        return own
    own = _with_labels(_with_column_names(replace(own, options=replace(own.options, label_column=name))))
    # An export's guesses are no labels.
    if not own.labels_by and (source := match_name(f"{name}_source", own.cells.columns)):
        guessed = set(np.flatnonzero(own.cells[source].isin(["model"])).tolist())
        ours = [each for each in own.cells.columns if each.startswith(f"{name}_") and guessed]
        own = replace(own, labels={at: cell for at, cell in own.labels.items() if at not in guessed})
        own = own.settle(
            *(Column(each, "left out", "written by an export") for each in ours if each not in own.settled)
        )
    return own


def _with_column_names(dataset: Dataset) -> Dataset:
    """Spell each column that the options name as the table does, and refuse one that has two meanings."""
    options = dataset.options

    def spelt(name: Any) -> str | None:
        if name is not None and dataset.table is None:
            raise InputError(f"a matrix has no column {name!r}: pass a table, and the matrix as its features")
        return None if name is None or dataset.table is None else require_name(name, dataset.table.columns)

    options = replace(
        options,
        id_column=spelt(options.id_column),
        label_column=list(map(spelt, options.label_columns)),
        person_column=spelt(options.person_column),
        weight_column=spelt(options.weight_column),
        use=list(map(spelt, options.use)),
        ignore=[spelt(name) for name in options.ignore if name not in dataset.unread_columns],
        roles={spelt(name): role for name, role in options.roles.items()},
        hint_column=list(map(spelt, options.hint_column)),
        hint_confidence=[spelt(name or None) for name in options.hint_confidence],
    )
    used, hints = {*options.use, *options.roles}, {*options.hint_column, *options.hint_confidence} - {None}
    labels = set(options.label_columns)
    answers = {options.id_column, *labels, *hints} - {None}
    for both, meanings in (
        (used & {*options.ignore}, "used and ignored"),
        (labels & {*options.ignore}, "the labels and ignored"),
        (used & hints, "a feature and a hint"),
        (used & labels, "a feature and the labels"),
        (hints & labels, "a hint and the labels"),
        ({options.id_column} & labels, "the ids and the labels"),
        (answers & {options.person_column}, "who answered and ids, labels or hints"),
        (used & {options.weight_column}, "a feature and the weights"),
        (answers & {options.weight_column}, "the weights and ids, labels or hints"),
    ):
        if both:
            raise InputError(f"{min(both)!r} cannot be both {meanings}: name it once")
    return replace(dataset, options=options)


def _with_ids(dataset: Dataset) -> Dataset:
    if (name := dataset.options.id_column) is not None:
        ids = make_ids(dataset.cells[name], f"column {name!r}", dataset.numbers_as_text)
        return replace(dataset, ids=ids, default_ids=False).settle(Column(name, "id", "the rows' ids"))
    if dataset.index is None or dataset.index.equals(dataset.ids):
        return dataset
    saved = [str(name) for name in dataset.index.names if dataset.path and name in dataset.cells]
    dataset = replace(dataset, ids=make_ids(dataset.index, "the index"), default_ids=False)
    return dataset.settle(*(Column(name, "id", "the saved table's index") for name in saved))


def _with_weights(dataset: Dataset) -> Dataset:
    if (name := dataset.options.weight_column) is None:
        return dataset
    return dataset.settle(weight_column(dataset.cells[name], dataset.spelling.decimal))


def _with_labels(dataset: Dataset, like: Schema | None = None) -> Dataset:
    table, options = dataset.cells, dataset.options
    usual = match_name("label", table.columns)
    people = like.options.label_columns if like else ()
    if options.label_columns[1:] or (people[1:] and options.label_column in people):
        return with_answers_of(dataset, options.label_columns)
    name = options.label_column or usual
    if name is None or name in (*dataset.settled, *options.hint_column, *options.roles, *options.ignore):
        return dataset
    if dataset.lines:
        return with_answers_of(dataset, [name])
    cells = table[name]
    if name == usual:
        cells = cells[~guessed_rows(table)]
    cells = cells[cells.notna() & ~cells.isin([""])]
    if (verdicts := _verdicts(table)) is not None and verdicts.name != name:
        refused = cells.index[verdicts[cells.index].isin(_REFUSALS)]
        cells = cells.drop(refused)
        dataset = dataset.settle(Column(str(verdicts.name), "left out", "whether each label was accepted"))
        if len(refused):
            note = (
                f"{len(refused):,} labels are left out, because they were rejected or ignored. To learn "
                f"accept and reject themselves, give {option('label_column')} {verdicts.name!r}."
            )
            dataset = replace(dataset, reading_notes=(*dataset.reading_notes, note))
    labels = {
        at: cell for at, cell in zip(cells.index.tolist(), cells.tolist(), strict=True) if not is_blank(cell)
    }
    dataset = replace(dataset, labels=labels, label_column=name)
    return dataset.settle(Column(name, "label", "the labels known so far"))


def _verdicts(table: pd.DataFrame) -> pd.Series | None:
    """Prodigy puts a label to a person as a question, and stores their reply as `answer`."""
    name = match_name("answer", table.columns)
    if name is None or not {each.strip().lower() for each in filled_sample(table[name])} <= {
        "accept",
        *_REFUSALS,
    }:
        return None
    verdicts = fold(as_text(table[name])).to_pandas().rename(name)
    return verdicts if (verdicts != "").any() else None


def _with_hints(dataset: Dataset) -> Dataset:
    table, options = dataset.cells, dataset.options
    confidences = options.hint_confidence or [None] * len(options.hint_column)
    named = {name: (name, each) for name, each in zip(options.hint_column, confidences, strict=True)}
    spoken_for = {*named, *confidences, *options.use, *options.roles, *options.ignore, *dataset.settled}
    sources = _exported_hints([name for name in table.columns if name not in spoken_for], table) | named
    cells = {}
    for source, (name, confidence) in sources.items():
        is_given = table[name].notna() & (as_text(table[name]).to_pandas().str.strip() != "")
        cells[source] = pd.DataFrame({"hint": _in_plain_numbers(dataset, name), "confidence": np.nan})[
            is_given
        ]
        dataset = dataset.settle(Column(name, "hint", "labels that may be wrong"))
        if confidence is not None:
            cells[source]["confidence"] = _confidences(table[confidence], options)[is_given]
            dataset = dataset.settle(Column(confidence, "hint", f"the confidence of {name!r}"))
    return replace(dataset, hint_cells=cells)


def _in_plain_numbers(dataset: Dataset, name: str) -> pd.Series:
    """Hints are read later, without their file. So one such as 1.250 is settled now, as an answer is."""
    cells = dataset.cells[name]
    if not (doubtful := set(two_way_cells(cells))):
        return cells
    decimal = table_decimal_mark(dataset.cells, dataset.spelling.decimal)
    shown, plain = shown_marks(cells.unique()), {}
    for cell in doubtful:
        try:
            plain[cell] = repr(number_in(cell, decimal, shown)).removesuffix(".0")
        except TwoReadings as error:
            raise InputError(f"in {name!r}, {error.in_file()}") from error
        except InputError:  # such as `v1.250`, which names a class
            continue
    return cells.replace(plain)


def _exported_hints(names: list[str], table: pd.DataFrame) -> dict[str, tuple[str, str | None]]:
    """An export holds each source's hints as `hint_SOURCE`, and perhaps `hint_SOURCE_confidence`."""
    ours = [name for name in names if f"{name}_".startswith(_EXPORTED_HINT) and is_our_file(table.columns)]
    confidences = {name: name + _EXPORTED_CONFIDENCE for name in ours if name + _EXPORTED_CONFIDENCE in ours}
    return {
        name.removeprefix(_EXPORTED_HINT): (name, confidences.get(name))
        for name in ours
        if name not in confidences.values()
    }


def _confidences(cells: pd.Series, options: DataOptions) -> pd.Series:
    values = pd.Series(parse_numbers(cells, "," if options.decimal == "," else "."))
    if values.isna().all() and (examples := filled_sample(cells)):
        raise InputError(
            f"{cells.name!r} holds {examples[0][:40]!r}, but {option('hint_confidence')} takes a column of "
            "numbers: name another column, or none"
        )
    return values


def _with_choices(dataset: Dataset) -> Dataset:
    """What the user says of a column comes first, then their own features, and then its source's default."""
    options = dataset.options
    settled = dict(dataset.defaults)
    if dataset.vectors is not None:
        unused = [name for name in dataset.cells.columns if name not in options.use]
        settled |= {name: Column(name, "left out", "your own features are used instead") for name in unused}
    settled |= {name: Column(name, "left out", "ignored as asked") for name in options.ignore}
    settled |= dataset.settled
    for name in {*options.use, *options.roles} & settled.keys():
        if name in dataset.folders:
            settled[name] = dataset.defaults[name]
        elif name in options.roles or settled[name].role not in ("text", "label"):
            del settled[name]
    return replace(dataset, settled=settled)
