"""Rows for `append` and `predict`, which are read as the first rows were.

Their values may drift: the model marks rows that are unlike any it knows. A column is refused only where the
model could not tell, because its cells cannot be read and would pass for ordinary ones.
"""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewlabels.answers.numbers import DecimalMark
from fewlabels.data.columns import dates, numbers
from fewlabels.data.columns.profile import Profile, Summary, agreed, sample_positions, take
from fewlabels.data.columns.roles import Column, parse
from fewlabels.data.columns.weights import weight_column
from fewlabels.data.dataset import Dataset, Schema
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.names import DEFAULT_NAMES, listed, match_name
from fewlabels.data.files.options import DEFAULT_OPTIONS
from fewlabels.data.media import document_columns, rebased, text_column
from fewlabels.data.options import FEATURE_ROLES, DataOptions
from fewlabels.data.sources import read_source
from fewlabels.errors import InputError, option

_CHANCE = 1e-5
_RARE_BLANKS = 0.05  # the least share of blanks that any column is allowed by chance
# How much of a column may go blank. A blank number passes for an average one, and so misleads the most.
_MOST_BLANK = {"number": 1 / 3, "date": 1 / 3, "category": 1 / 2, "text": 3 / 4, "picture": 3 / 4}
_FEW_ROWS = 5
_FEW_LEVELS = 12
_MOST_NOTES = 3
_YES_OR_NO = {"yes", "no", "y", "n", "true", "false", "t", "f", "1", "0", "ja", "nein", "wahr", "falsch"}
_UNIT_FACTOR = 10


def read_later(data: Any, options: DataOptions, first: Schema) -> Dataset:
    """The rows under the first rows' column names.

    The first file's layout options are used only if this one cannot be read without them, since a sheet or
    an encoding that was right for one file would silently misread another.
    """
    layout = {each.name: getattr(first.options, each.name) for each in fields(DEFAULT_OPTIONS)}
    layout |= {"features": first.options.features, "all_rows": None}
    layout = {name: value for name, value in layout.items() if getattr(options, name) is None}
    try:
        return _named_like(read_source(data, options), first)
    except InputError as error:
        if all(value is None for value in layout.values()):
            raise
        try:
            return _named_like(read_source(data, options.updated(layout)), first)
        except InputError:
            raise error from None


def _named_like(dataset: Dataset, first: Schema) -> Dataset:
    """So that `Subject` goes on in the column `subject`, and a list of texts in the text column."""
    needed = [column.name for column in first.columns if column.role in FEATURE_ROLES]
    if (table := dataset.table) is None:
        if needed:
            raise InputError(
                f"the new rows are a matrix, but the first were a table: give them {listed(needed)}"
            )
        return dataset
    known = [column.name for column in first.columns]
    table = _with_objects_whole(table, needed)
    names = {match_name(name, table.columns): name for name in known if name not in table}
    names = {old: new for old, new in names.items() if old is not None and old not in known}
    if len(needed) == 1 and needed[0] not in table and (lone := _lone_feature(dataset)):
        names[lone] = needed[0]
        names |= dict(zip(["document"], _documents(first), strict=False))
    table = table.rename(columns=names)
    # The texts of a table's documents are read later.
    unread = [texts for paths, texts in _documents(first).items() if paths in table]
    if missing := [name for name in needed if name not in table and name not in unread]:
        paths_of = {texts: paths for paths, texts in _documents(first).items()}
        raise InputError(
            f"the new rows lack {listed(paths_of.get(name, name) for name in missing)}: give them the "
            "columns that the first rows have"
        )
    folders = {names.get(name, name): folder for name, folder in dataset.folders.items()}
    return replace(dataset, table=table, folders=folders, defaults={})


def _with_objects_whole(table: pd.DataFrame, needed: list[str]) -> pd.DataFrame:
    """A few rows do not show that an object's keys differ by row, so they have given a column for each."""
    for name in needed:
        if name not in table and (keys := [each for each in table.columns if each.startswith(f"{name}.")]):
            rows = table[keys].rename(columns={key: key[len(name) + 1 :] for key in keys}).to_dict("records")
            objects = [{key: cell for key, cell in row.items() if pd.isna(cell) is not True} for row in rows]
            table = table.drop(columns=keys).assign(**{name: pd.Series(objects, table.index)})
    return table


def _lone_feature(dataset: Dataset) -> str | None:
    """The one column to learn from, where its name is ours: in a list of texts, or a folder of files."""
    columns = dataset.cells.columns
    if "document" in dataset.folders:
        return text_column("document")
    return columns[0] if (len(columns) == 1 or dataset.folders) and columns[0] in DEFAULT_NAMES else None


def _documents(schema: Schema) -> dict[str, str]:
    return document_columns({column.name: column.role for column in schema.columns})


def inherited(dataset: Dataset, first: Schema) -> Dataset:
    """With the first rows' id, label and hint columns, where these rows have them and no others are named."""
    old, new = first.options, dataset.options
    names = [] if dataset.table is None else list(dataset.table.columns)
    kept: dict[str, Any] = {
        key: getattr(old, key)
        for key in ("id_column", "person_column")
        if getattr(new, key) is None and getattr(old, key) in names
    }
    if not new.label_columns and (labels := [name for name in old.label_columns if name in names]):
        kept["label_column"] = labels
    if new.all_rows and new.id_column is None and "id_column" in kept:
        ids = as_text(dataset.cells[old.id_column]).to_pandas().str.strip()
        if not ids.is_unique or (ids == "").any():  # a total or an empty row has no id, and needs none
            del kept["id_column"]
    if not new.hint_column:
        pairs = zip(old.hint_column, old.hint_confidence or [None] * len(old.hint_column), strict=True)
        hints = {hint: each if each in names else None for hint, each in pairs if hint in names}
        kept |= {"hint_column": list(hints), "hint_confidence": list(hints.values())}
    kept["label_separator"] = new.label_separator or old.label_separator
    # Without its role, a feature named `label` would be read as the labels.
    kept["roles"] = {
        column.name: column.role
        for column in first.columns
        if column.role == "picture" or (column.role in FEATURE_ROLES and match_name("label", [column.name]))
    } | {paths: "document" for paths, texts in _documents(first).items() if texts not in names}
    return replace(dataset, options=new.updated(kept))


def conformed(dataset: Dataset, first: Schema) -> Dataset:
    """With the first rows' roles, and with cells that the first rows' encoder reads rightly."""
    if (table := dataset.table) is None:
        return dataset
    ids = dataset.ids
    if first.text_ids and dataset.numbers_as_text and not dataset.default_ids:
        ids = ids.astype(str)
    empty = dataset.empty_rows
    filled = table[~empty].reset_index(drop=True) if 0 < empty.sum() < len(table) else table
    respelt, notes = _compare_columns(filled, first.columns, dataset.spelling)
    if filled is not table:
        respelt = {
            name: table[name].mask(~empty, cells.set_axis(table.index[~empty]))
            for name, cells in respelt.items()
        }
    for name, folder in dataset.folders.items():
        first_folder = first.folders.get(name, folder)
        respelt[name] = rebased(table[name], folder, first_folder)
        if dataset.path and folder == dataset.path.resolve() and folder.is_relative_to(first_folder):
            ids = pd.Index(respelt[name]).rename(None)
    settled = {name: Column(name, "left out", "not among the first rows' features") for name in table.columns}
    settled |= {name: each for name, each in dataset.settled.items() if each.role in ("id", "label", "hint")}
    settled |= {each.name: replace(each, remark="") for each in first.columns if each.role in FEATURE_ROLES}
    settled |= {each.name: each for each in first.columns if each.role == "document" and each.name in table}
    return replace(
        dataset,
        ids=ids,
        table=table.assign(**respelt),
        as_typed=table,
        settled=settled,
        folders=dataset.folders | dict(first.folders),
        reading_notes=(*dataset.reading_notes, *notes),
        lost_files=None,
    )


def with_weights(dataset: Dataset, first: Schema) -> Dataset:
    """Appended rows count in the shares, so they need weights if the first rows had them."""
    if not (column := next((each for each in first.columns if each.role == "weight"), None)):
        return dataset
    if dataset.table is None or column.name not in dataset.table:
        raise InputError(
            f"nothing was added: the new rows lack {column.name!r}, so give them their survey weights"
        )
    cells = dataset.table[column.name]
    own = weight_column(cells, dataset.spelling.decimal or column.decimal)
    respelt = _respelt(column, own, cells, parse(own, cells))
    return dataset if respelt is None else replace(dataset, table=dataset.table.assign(**{own.name: respelt}))


def require_same_units(dataset: Dataset) -> None:
    """Appended rows cannot be taken out again, so numbers that are mostly on another scale are refused."""
    for name, column in dataset.settled.items():
        if column.role != "number" or not column.summary or name in dataset.options.use:
            continue
        values = parse(column, take(dataset.cells[name], sample_positions(len(dataset))))
        values, old = values[~np.isnan(values)], column.summary.quantiles
        if len(values) < _FEW_ROWS or not any(old):
            continue
        typical = np.median(values)
        if abs(typical) > _UNIT_FACTOR * np.abs(old).max() or typical < old[0] / _UNIT_FACTOR > 0:
            raise _refusal(f"{_outside_range(name, typical, old)}, so its unit may have changed", name)


def _compare_columns(
    table: pd.DataFrame, first: Sequence[Column], options: DataOptions
) -> tuple[dict[str, pd.Series], list[str]]:
    """The columns that had to be respelt for the first rows' encoder to read them rightly, and notes.

    Raises:
        InputError: A column cannot be read as the first rows' was, and `options.use` does not accept that.
    """
    positions = sample_positions(len(table))
    first = [column for column in first if column.summary is not None]
    profiles = {column.name: Profile.of(column.name, table[column.name], positions) for column in first}
    decimal = options.decimal or agreed(
        profiles[each.name].decimal_mark for each in first if each.role == "number"
    )
    day_first = agreed(profiles[each.name].day_first for each in first if each.role == "date")
    respelt, drifted = {}, dict[str, str]()
    for column in first:
        name, profile = column.name, profiles[column.name]
        if column.role in ("number", "date"):
            spelt = (
                _spelt_number(column, profile, decimal, is_stated=options.decimal is not None)
                if column.role == "number"
                else _spelt_date(column, profile, options.day_first, day_first)
            )
            values = parse(spelt, profile.column)
            now = Summary.of_values(profile.column, values)
            if (cells := _respelt(column, spelt, profile.column, values)) is not None:
                respelt[name] = cells
        else:
            now = Summary.of_words(profile, with_levels=column.role == "category")
        if name not in options.use and (reason := _why_unreadable(column, now)):
            raise _refusal(reason, name)
        drifted |= dict.fromkeys(_drift(column, now), name)
    notes, others = list(drifted)[:_MOST_NOTES], list(drifted.values())[_MOST_NOTES:]
    if others:
        notes.append(f"The values have also changed in {listed(others)}.")
    return respelt, notes


def _why_unreadable(column: Column, now: Summary) -> str | None:
    name, before = repr(column.name), _summary(column)
    if now.misspelt and _is_unlikely(now.misspelt, now.rows, 2 * before.misspelt):
        return f"{name} has cells such as {now.example!r}, unlike the first rows' {column.role}s"
    most_missing = before.missing + _MOST_BLANK[column.role] * (1 - before.missing)
    is_gone = before.missing < 0.5 and now.missing > most_missing
    if is_gone and _is_unlikely(now.missing, now.rows, max(before.missing, _RARE_BLANKS)):
        what = f"holds cells such as {now.example!r}" if now.example else "is blank"
        return f"{name} {what} in {now.missing:.0%} of the new rows, though the first have it filled in"
    old, new = set(before.levels) - {""}, set(now.levels) - {""}
    if len(old) > 1 and new and old.isdisjoint(new) and old | new <= _YES_OR_NO:
        return f"{name} holds {listed(sorted(new), 3)}, where the first rows have {listed(sorted(old), 3)}"
    return None


def _drift(column: Column, now: Summary) -> list[str]:
    """A note that names the column, where it has plainly changed."""
    name, before = column.name, _summary(column)
    if now.missing > before.missing + _RARE_BLANKS and (now.rows >= _FEW_ROWS or not before.missing):
        return [
            f"{name!r} is missing in {now.missing:.0%} of the new rows, "
            f"and was missing in {before.missing:.0%} of the first."
        ]
    if 0 < len(before.levels) <= _FEW_LEVELS and now.levels and set(now.levels).isdisjoint(before.levels):
        return [f"{name!r} holds only values that the model has not seen, such as {now.levels[0]!r}."]
    if column.role == "number" and now.rows >= _FEW_ROWS and now.quantiles and before.quantiles:
        typical = np.median(now.quantiles)
        if not before.quantiles[0] <= typical <= before.quantiles[-1]:
            return [f"{_outside_range(name, typical, before.quantiles)}."]
    return []


def _outside_range(name: str, typical: float, quantiles: Sequence[float]) -> str:
    first = f"went from {quantiles[0]:g} to {quantiles[-1]:g} in the first"
    return f"{name!r} is typically {typical:g} in the new rows, but {first}"


def _summary(column: Column) -> Summary:
    assert column.summary is not None
    return column.summary


def _refusal(change: str, name: str) -> InputError:
    return InputError(
        f"{change}: mend the new rows or, if they are right as they are, give {option('use')} {name!r}"
    )


def _spelt_number(column: Column, profile: Profile, usual: str | None, is_stated: bool) -> Column:
    """The first rows' mark holds for cells such as 1.234, unless the other mark fits those rows better."""
    column = replace(column, unit=column.unit or profile.unit)
    mark: DecimalMark = "," if (profile.decimal_mark or usual or column.decimal) == "," else "."
    if profile.decimal_mark or is_stated or not len(doubtful := numbers.two_way_cells(profile.column)):
        return replace(column, decimal=mark)
    marks: list[DecimalMark] = [mark, "," if mark == "." else "."]
    own, other = (
        Summary.of_values(profile.sample, numbers.parse_numbers(profile.sample, each, column.unit))
        for each in marks
    )
    before = _summary(column)
    is_newly_fractional = before.is_whole and other.is_whole and not own.is_whole
    if is_newly_fractional or _distance(before, other) < _distance(before, own) - 0.1:
        raise numbers.decimal_question(column.name, doubtful[0])
    return replace(column, decimal=mark)


def _spelt_date(column: Column, profile: Profile, stated: bool | None, usual: bool | None) -> Column:
    otherwise = next((each for each in (stated, usual, column.day_first) if each is not None), None)
    return replace(column, day_first=dates.day_order(column.name, profile.column, otherwise))


def _respelt(first: Column, now: Column, cells: pd.Series, values: NDArray[np.float64]) -> pd.Series | None:
    """The cells, with those that the first rows' spelling would misread written out plainly."""
    if cells.dtype.kind != "O":
        return None
    if first.role == "date":
        if bool(first.day_first) == bool(now.day_first):
            return None
        wrong = dates.reads_both_ways(as_text(cells)) & ~np.isnan(values)
        plain = pd.to_datetime(values[wrong], unit="s").astype(str).tolist()
    else:
        if (first.decimal, first.unit) == (now.decimal, now.unit):
            return None
        read = numbers.parse_numbers(cells, first.decimal, first.unit)
        wrong = (read != values) & ~np.isnan(values)
        # Without its trailing zero, 1.2340 would read both ways again.
        plain = [
            np.format_float_positional(value, trim="-").replace(".", first.decimal) for value in values[wrong]
        ]
        plain = [cell + "0" * (cell[-4:-3] == first.decimal) for cell in plain]
    if not wrong.any():
        return None
    result = cells.astype(object)
    result[wrong] = plain
    return result.astype(cells.dtype) if isinstance(cells.dtype, pd.StringDtype) else result


def _is_unlikely(share: float, rows: int, usual: float) -> bool:
    """Whether so many rows would seldom come by chance, if each had the `usual` probability."""
    from scipy.special import bdtrc

    return bool(bdtrc(round(share * rows) - 1, rows, min(usual, 1)) < _CHANCE)


def _distance(before: Summary, now: Summary) -> float:
    """The Kolmogorov-Smirnov distance between two columns of numbers, from 0 to 1."""
    if not before.quantiles or not now.quantiles:
        return np.nan
    old, new = np.asarray(before.quantiles), np.asarray(now.quantiles)
    points = np.concatenate([old, new])
    return float(
        np.abs(old.searchsorted(points, "right") - new.searchsorted(points, "right")).max() / len(old)
    )
