"""Decide how each column is read, and say why."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fewlabels.errors import option
from fewlabels.files.cells import as_text
from fewlabels.files.own_columns import is_own
from fewlabels.inputs.columns import dates, leakage
from fewlabels.inputs.columns.numbers import DecimalMark, parse_numbers
from fewlabels.inputs.columns.profile import Profile, sample_positions
from fewlabels.inputs.options import FEATURE_ROLES, DataOptions

Role: TypeAlias = Literal[
    "number", "date", "category", "text", "picture", "vectors", "id", "label", "hint", "left out"
]

FOLDER_NAMES = "names of folders"
OLD_ANSWERS = "looks like earlier answers"

_OURS = "a column that fewlabels writes"
_EMPTY = "empty"
_CONSTANT = "the same in every row"

_TEXT_NAMES = {
    *("text", "body", "subject", "title", "message", "comment", "comments", "description", "content"),
    *("summary", "abstract", "review", "sentence", "question", "query", "utterance", "tweet", "headline"),
}
_SENTENCE_WORDS = 6
_MANY_VALUES = 100


@dataclass(frozen=True)
class Column:
    name: str
    role: Role
    reason: str
    decimal: DecimalMark = "."
    day_first: bool = False
    doubt: str = ""
    """What had to be assumed, and how the user can settle it."""

    @property
    def note(self) -> str:
        """What the user should know of the column, if anything."""
        label, hint, use = (
            f"{option(each)} {self.name!r}" for each in ("label_column", "hint_column", "use")
        )
        offer = f"Start from them with {label} if they are right, or with {hint} if some may be wrong"
        if self.reason == OLD_ANSWERS:
            return f"{self.name!r} {OLD_ANSWERS} and is left out. {offer}. To keep it, give {use}."
        if self.reason == FOLDER_NAMES:
            return f"The names of the subfolders may be labels. {offer}."
        return self.doubt and f"In {self.name!r}, {self.doubt} if that is wrong."


def read_columns(table: pd.DataFrame, settled: Mapping[str, Column], options: DataOptions) -> list[Column]:
    """A role for each column that is not `settled`. Those in `use` are features whatever they look like."""
    positions = sample_positions(len(table))
    profiles = [Profile.of(name, table[name], positions) for name in table.columns if name not in settled]
    marks = {profile.decimal_mark for profile in profiles} - {None}
    typed = [_read_type(profile, "," if marks == {","} else ".") for profile in profiles]
    typed = [
        replace(column, role=options.roles[column.name], reason="as asked")  # type: ignore[arg-type]
        if column.name in options.roles
        else column
        for column in typed
    ]
    use = {*options.use, *options.roles}
    beside_text = any(column.role == "text" for column in typed)
    columns = dict(settled)
    for profile, column in zip(profiles, typed, strict=True):
        reason = None if column.name in use else _why_left_out(profile, column, beside_text)
        columns[column.name] = Column(column.name, "left out", reason) if reason else column
    if not any(column.role in FEATURE_ROLES for column in columns.values()):
        spare = [
            column for column in typed if columns[column.name].reason not in (_OURS, OLD_ANSWERS, _EMPTY)
        ]
        columns |= {column.name: column for column in _last_resort(spare)}
    return [columns[name] for name in table.columns]


def _why_left_out(profile: Profile, column: Column, beside_text: bool) -> str | None:
    if is_own(column.name):
        return _OURS
    if column.role == "left out":
        return None
    if leakage.holds_answers(profile, column.role, beside_text):
        return OLD_ANSWERS
    return leakage.why_identifier(profile, column.role)


def _last_resort(spare: list[Column]) -> list[Column]:
    """With nothing else, what looked like ids are the data: single words before counters, then constants."""
    reason = "nothing else is left"
    return (
        [
            replace(column, role="text", reason=reason)
            for column in spare
            if column.role in ("category", "text")
        ]
        or [replace(column, reason=reason) for column in spare if column.role != "left out"]
        or [replace(column, role="category", reason=reason) for column in spare]
    )


def _read_type(profile: Profile, usual_decimal: DecimalMark) -> Column:
    name = profile.name
    if profile.is_number:
        return _read_number(profile, usual_decimal)
    if not profile.distinct:
        return Column(name, "left out", _EMPTY)
    if profile.distinct == 1 and not profile.blank_share:
        return Column(name, "left out", _CONSTANT)
    if profile.is_date:
        cells = profile.filled.unique()
        doubt = (
            f"{cells[0]} is read as month/day: write dates as 2024-01-31" if dates.is_ambiguous(cells) else ""
        )
        return Column(
            name, "date", "dates or times", day_first=bool(dates.shown_day_first(cells)), doubt=doubt
        )
    if _is_free_text(profile):
        return Column(name, "text", "free text")
    return Column(name, "category", f"{profile.distinct:,} values")


def _read_number(profile: Profile, usual_decimal: DecimalMark) -> Column:
    decimal = profile.decimal_mark or usual_decimal
    values = parse_numbers(profile.sample, decimal)
    distinct = len(np.unique(values))
    if distinct == 1:
        return Column(profile.name, "left out", _EMPTY if np.isnan(values[0]) else _CONSTANT)
    if leakage.is_named_id(profile) and distinct <= min(_MANY_VALUES, len(values) / 5):
        return Column(profile.name, "category", f"{distinct} codes")
    missing = np.isnan(values).mean()
    reason = f"numbers, {max(missing, 0.01):.0%} missing" if missing else "numbers"
    return Column(profile.name, "number", reason, decimal, doubt=_doubt_of_mark(profile, decimal))


def _doubt_of_mark(profile: Profile, decimal: DecimalMark) -> str:
    """Standardising hides a factor of 1,000 common to all cells, so only 987 beside 1.234 is in doubt."""
    if profile.decimal_mark or profile.sample.dtype.kind != "O":
        return ""
    cells = as_text(profile.sample)
    marked = cells.filter(pc.match_substring_regex(cells, r"\d[.,]\d"))
    if not len(marked) or len(marked) == len(profile.filled):
        return ""
    value = parse_numbers(marked[:1].to_pandas(), decimal)[0]
    return f"{marked[0]} is read as {value:g}: save the numbers without thousands separators"


def _is_free_text(profile: Profile) -> bool:
    seldom_repeats = profile.distinct > len(profile.filled) / 2
    if profile.name.casefold() == "text" or (profile.mean_words >= _SENTENCE_WORDS and profile.distinct > 5):
        return True
    if profile.name_words[-1] in _TEXT_NAMES:
        return seldom_repeats or (profile.mean_words >= 2 and profile.distinct > 10)
    if profile.mean_words >= 3 and profile.distinct > _MANY_VALUES:
        return True
    return seldom_repeats and profile.mean_words >= (1.5 if profile.distinct > 20 else 3)
