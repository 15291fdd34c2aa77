"""Whether the columns of later rows still mean what those of the first rows did.

Rows drift, and that is allowed. What is refused is a column that the model would misread with confidence:
one that has gone blank, changed its spelling or scale, or changed places with another.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from fewlabels.data.columns import dates, numbers
from fewlabels.data.columns.profile import Profile, Summary, agreed, sample_positions
from fewlabels.data.columns.roles import Column, parse
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.names import listed
from fewlabels.data.options import DataOptions
from fewlabels.errors import InputError, option

_CHANCE = 1e-5
_RARE_BLANKS = 0.05  # the least share of blanks that any column is allowed by chance
# How much of a column may go blank. A blank number passes for an average one, and so misleads the most.
_LOST = {"number": 1 / 3, "date": 1 / 3, "category": 1 / 2, "text": 3 / 4, "picture": 3 / 4}
_FEW_ROWS = 5
_FEW_LEVELS = 12
_YES_OR_NO = {"yes", "no", "y", "n", "true", "false", "t", "f", "1", "0", "ja", "nein", "wahr", "falsch"}
_FAR = 10
_MOVED = 0.25  # in Kolmogorov-Smirnov distance
_MOST_SWAPPED = 50


def conform(
    table: pd.DataFrame, first: Sequence[Column], options: DataOptions
) -> tuple[dict[str, pd.Series], list[str]]:
    """The columns that had to be respelt for the first rows' encoder to read them rightly, and notes.

    Raises:
        InputError: A column has changed its meaning, and `options.use` does not accept that.
    """
    positions = sample_positions(len(table))
    first = [column for column in first if column.summary is not None]
    profiles = {column.name: Profile.of(column.name, table[column.name], positions) for column in first}
    decimal = options.decimal or agreed(
        profiles[each.name].decimal_mark for each in first if each.role == "number"
    )
    day_first = agreed(profiles[each.name].day_first for each in first if each.role == "date")
    respelt, notes, compared = {}, [], {}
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
        if name not in options.use:
            if change := _change(column, now, profile):
                raise _refusal(change, name)
            compared[name] = (_summary(column), now)
        notes += _drift(name, _summary(column), now)
    if swapped := _swapped(compared):
        raise _refusal(f"{listed(swapped)} seem to have changed places", swapped[0])
    return respelt, notes


def _drift(name: str, before: Summary, now: Summary) -> list[str]:
    if now.missing > before.missing + _RARE_BLANKS and (now.rows >= _FEW_ROWS or not before.missing):
        return [
            f"{name!r} is missing in {now.missing:.0%} of the new rows, "
            f"and was missing in {before.missing:.0%} of the first."
        ]
    if 0 < len(before.levels) <= _FEW_LEVELS and _distance(before, now) == 1:
        return [f"{name!r} holds only values that the model has not seen, such as {now.levels[0]!r}."]
    return []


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
    mark: numbers.DecimalMark = "," if (profile.decimal_mark or usual or column.decimal) == "," else "."
    if profile.decimal_mark or is_stated or not len(doubtful := numbers.two_way_cells(profile.column)):
        return replace(column, decimal=mark)
    marks: list[numbers.DecimalMark] = [mark, "," if mark == "." else "."]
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
        if (first.decimal, first.unit) == (now.decimal, now.unit) and not first.is_adaptive:
            return None
        read = numbers.parse_numbers(cells, first.decimal, None if first.is_adaptive else first.unit)
        wrong = (read != values) & ~np.isnan(values)
        if first.decimal != now.decimal:  # an adaptive encoder reads these by whichever rows are beside them
            wrong |= cells.isin(numbers.two_way_cells(cells)).to_numpy() & ~np.isnan(values)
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


def _change(column: Column, now: Summary, profile: Profile) -> str | None:
    """What has happened to the column, if it is more than drift."""
    name, before = repr(column.name), _summary(column)
    if now.misspelt and _is_unlikely(now.misspelt, now.rows, 2 * before.misspelt):
        return f"{name} has cells such as {now.example!r}, unlike the first rows' {column.role}s"
    is_gone = before.missing < 0.5 and now.missing > before.missing + _LOST[column.role] * (
        1 - before.missing
    )
    if is_gone and _is_unlikely(now.missing, now.rows, max(before.missing, _RARE_BLANKS)):
        what = f"holds cells such as {now.example!r}" if now.example else "is blank"
        return f"{name} {what} in {now.missing:.0%} of the new rows, though the first have it filled in"
    if column.role == "number" and now.quantiles and before.quantiles:
        first = f"went from {before.quantiles[0]:g} to {before.quantiles[-1]:g} in the first"
        if now.rows >= _FEW_ROWS and now.quantiles[0] == now.quantiles[-1] <= 0 < before.quantiles[0]:
            return f"{name} is {now.quantiles[0]:g} in all new rows, but {first}, so that may mean a blank"
        has_new_unit = profile.unit and not column.unit and _distance(before, now) >= _MOVED
        if has_new_unit or _is_rescaled(before, now):
            span = f"goes from {now.quantiles[0]:g} to {now.quantiles[-1]:g}"
            return f"{name} {span} in the new rows, but {first}, so its unit may have changed"
    old, new = set(before.levels) - {""}, set(now.levels) - {""}
    if _is_respelt(old, new):
        return f"{name} holds {listed(sorted(new), 3)}, where the first rows have {listed(sorted(old), 3)}"
    return None


def _is_respelt(old: set[str], new: set[str]) -> bool:
    """Whether a category's values are the old ones in another spelling: TRUE for yes, or F for female."""
    if not 1 < len(old) <= _FEW_LEVELS or not new or not old.isdisjoint(new):
        return False
    words = all(map(str.isalpha, old | new))
    is_shortened = words and all(any(a.startswith(b) or b.startswith(a) for b in old) for a in new)
    is_coded = all(map(str.isdecimal, new)) and not any(map(str.isdigit, "".join(old)))
    return is_shortened or is_coded or (old | new) <= _YES_OR_NO


def _is_unlikely(share: float, rows: int, usual: float) -> bool:
    """Whether so many rows would seldom come by chance, if each had the `usual` probability."""
    return bool(bdtrc(round(share * rows) - 1, rows, min(usual, 1)) < _CHANCE)


def _is_rescaled(before: Summary, now: Summary) -> bool:
    old, new = np.abs(before.quantiles), np.abs(now.quantiles)
    if not old.any() or not new.any():
        return False
    typical, is_many = np.median(new), now.rows * (1 - now.missing) >= _FEW_ROWS
    if typical > (_FAR / 2.5 if is_many else _FAR) * old.max():
        return True
    is_away_from_zero = before.quantiles[0] > np.median(old) / _FAR
    if is_away_from_zero and np.mean((new > 0) & (new < old.min() / _FAR)) > (0.1 if is_many else 0.5):
        return True
    is_dense = min(np.count_nonzero(old), np.count_nonzero(new)) >= len(old) / 3
    return bool(is_many and is_dense and new.max() < np.median(old[old > 0]) / (3 * _FAR))


def _distance(before: Summary, now: Summary) -> float:
    """From 0 to 1: how far apart two columns' distributions are."""
    if before.levels and now.levels:
        return 1 - len(set(now.levels) & set(before.levels)) / len(now.levels)
    if not before.quantiles or not now.quantiles:
        return np.nan
    old, new = np.asarray(before.quantiles), np.asarray(now.quantiles)
    points = np.concatenate([old, new])
    return float(
        np.abs(old.searchsorted(points, "right") - new.searchsorted(points, "right")).max() / len(old)
    )


def _swapped(columns: Mapping[str, tuple[Summary, Summary]]) -> list[str]:
    """Columns that are now unlike themselves, and each as like another of them as chance allows."""
    own = {name: _distance(*pair) for name, pair in columns.items() if pair[1].rows >= _FEW_ROWS}
    moved = sorted((name for name in own if own[name] >= _MOVED), key=lambda name: -own[name])
    # Where many columns have moved, some may well have taken each other's place by chance.
    if len(moved) > max(4, len(own) / 4):
        moved = [name for name in moved if own[name] == 1 and columns[name][1].rows >= 4 * _FEW_ROWS]
    moved = moved[:_MOST_SWAPPED]
    takes_place = np.zeros((len(moved), len(moved)), bool)
    for (at, name), (to, other) in permutations(enumerate(moved), 2):
        before, now = columns[other][0], columns[name][1]
        noise = 0.05 + 1.5 * np.sqrt(1 / now.rows + 1 / before.rows)
        takes_place[at, to] = _distance(before, now) <= min(noise, own[name] - max(noise / 1.5, _MOVED / 2))
    if not takes_place.any():
        return []
    _, circles = connected_components(takes_place, connection="strong")
    return [name for name, circle in zip(moved, circles, strict=True) if (circles == circle).sum() > 1]
