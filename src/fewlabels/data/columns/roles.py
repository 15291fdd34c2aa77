"""Decide how each column is read, and say why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, cast

import numpy as np
import pandas as pd

from fewlabels.answers.numbers import DecimalMark
from fewlabels.data.columns import dates, leakage, numbers
from fewlabels.data.columns.profile import Profile, Summary, agreed, sample_positions
from fewlabels.data.files.cells import is_chat
from fewlabels.data.files.own_columns import is_own
from fewlabels.data.options import FEATURE_ROLES, DataOptions
from fewlabels.errors import InputError, option

Role: TypeAlias = Literal[
    "number", "date", "category", "text", "picture", "document", "vectors",
    "id", "label", "hint", "weight", "left out",
]  # fmt: skip

FOLDER_NAMES = "names of folders"

_OURS = "a column that fewlabels writes"
_EMPTY = "empty"
_CONSTANT = "the same in every row"

_TEXT_NAMES = {
    *("text", "body", "subject", "title", "message", "comment", "comments", "description", "content"),
    *("summary", "abstract", "review", "sentence", "question", "query", "utterance", "tweet", "headline"),
}
_SENTENCE_WORDS = 6
_FEW_VALUES = 12
_MANY_VALUES = 100


@dataclass(frozen=True)
class Column:
    name: str
    role: Role
    reason: str
    decimal: DecimalMark = "."
    unit: str = ""
    """What follows most of the numbers, such as kg."""
    day_first: bool | None = None
    """None where the dates have no order to choose, as 2024-01-31 has none."""
    measures: Sequence[str] = dates.MEASURES
    """Which parts of a date are features."""
    summary: Summary | None = None
    """What a feature's cells are like, so that later rows can be compared with them."""
    remark: str = ""

    @property
    def note(self) -> str:
        """What the user should know of the column, if anything."""
        label, hint, use = (
            f"{option(each)} {self.name!r}" for each in ("label_column", "hint_column", "use")
        )
        offer = f"Start from them with {label} if they are right, or with {hint} if some may be wrong"
        name, keep = repr(self.name), f"To keep it, give {use}."
        return {
            leakage.OLD_ANSWERS: f"{name} {self.reason} and is left out. {offer}. {keep}",
            leakage.FOLLOWS_LABELS: f"{name} is left out, because it is filled in differently where a "
            f"row has a label, and so would make the accuracy look better than it is. {keep}",
            leakage.SERIAL: f"{name} looks like a serial number, and is left out. {keep}",
            leakage.TIME_STAMP: f"The model does not use the times in {name}, because they follow the order "
            f"of the rows, which in a sorted file gives the answers away. To use them, give {use}.",
            FOLDER_NAMES: f"The names of the subfolders may be labels. {offer}.",
        }.get(self.reason, self.remark)


def read_columns(
    table: pd.DataFrame,
    settled: Mapping[str, Column],
    options: DataOptions,
    labels: leakage.KnownLabels | None = None,
) -> list[Column]:
    """A role for each column that is not `settled`.

    Raises:
        AmbiguousInput: The numbers or dates of a feature read both ways.
    """
    positions = sample_positions(len(table))
    profiles = {
        name: Profile.of(name, table[name], positions) for name in table.columns if name not in settled
    }
    typed = _read_types(list(profiles.values()), options.roles)
    beside_text = any(column.role == "text" for column in [*typed, *settled.values()])
    roles = [(profiles[column.name], column.role) for column in typed]
    answers = leakage.answer_columns(roles, beside_text, labels or leakage.KnownLabels({}, len(table)))
    columns = dict(settled)
    for column in typed:
        if column.name in options.use or column.name in options.roles:
            columns[column.name] = column
        elif is_own(column.name, beside=table.columns):
            columns[column.name] = Column(column.name, "left out", _OURS)
        elif column.name in answers:
            columns[column.name] = Column(column.name, "left out", answers[column.name])
        else:
            columns[column.name] = _screened(profiles[column.name], column)
    if not any(column.role in FEATURE_ROLES for column in columns.values()):
        unusable = (_OURS, leakage.OLD_ANSWERS, _EMPTY)
        spare = [column for column in typed if columns[column.name].reason not in unusable]
        columns |= {column.name: column for column in _last_resort(spare)}
    decimal = options.decimal or agreed(profile.decimal_mark for profile in profiles.values())
    shown = agreed(profiles[column.name].day_first for column in typed if column.role == "date")
    day_first = options.day_first if options.date_order else shown
    for name, profile in profiles.items():
        if columns[name].role in FEATURE_ROLES:
            columns[name] = _described(profile, columns[name], cast("DecimalMark | None", decimal), day_first)
    return [columns[name] for name in table.columns]


def _read_types(profiles: list[Profile], stated: Mapping[str, str]) -> list[Column]:
    columns = [
        Column(each.name, cast("Role", stated[each.name]), "as asked")
        if each.name in stated
        else _read_type(each)
        for each in profiles
    ]
    # Whether phrases are text also depends on what else the table has to learn from.
    useful = [pair for pair in zip(profiles, columns, strict=True) if pair[1].role != "left out"]
    has_prose = any(
        column.role == "text" and not (profile.holds_names or leakage.names_people(profile))
        for profile, column in useful
    )
    is_alone = (
        len(useful) <= _FEW_VALUES
        and sum(not leakage.why_identifier(profile, column.role) for profile, column in useful) <= 1
    )
    for at, (profile, column) in enumerate(zip(profiles, columns, strict=True)):
        if column.name in stated or column.role not in ("text", "category"):
            continue
        if leakage.names_people(profile) or (
            has_prose and profile.holds_names and not _has_text_name(profile)
        ):
            columns[at] = _category(profile)
        elif column.role == "category" and _holds_open_answers(profile, is_alone):
            columns[at] = Column(column.name, "text", "short answers")
    return columns


def _read_type(profile: Profile) -> Column:
    name = profile.name
    if profile.is_number:
        distinct = len(np.unique(profile.values))
        if distinct == 1:
            return Column(name, "left out", _EMPTY if np.isnan(profile.values[0]) else _CONSTANT)
        if counted := profile.counts_time:
            return Column(name, "date", counted)
        if leakage.is_named_id(profile) and distinct <= min(_MANY_VALUES, len(profile.sample) / 5):
            return Column(name, "category", f"{distinct} codes")
        return Column(name, "number", "numbers")
    if not profile.distinct:
        return Column(name, "left out", _EMPTY)
    if profile.distinct == 1 and not profile.blank_share:
        return Column(name, "left out", _CONSTANT)
    if profile.is_date:
        return Column(name, "date", "dates or times")
    if is_chat(profile.sample.dropna().iloc[0]):
        return Column(name, "text", "conversations")
    return Column(name, "text", "free text") if _is_free_text(profile) else _category(profile)


def _category(profile: Profile) -> Column:
    return Column(profile.name, "category", f"{profile.distinct:,} value{'s' * (profile.distinct != 1)}")


def _has_text_name(profile: Profile) -> bool:
    return profile.name_words[-1] in _TEXT_NAMES


def _is_free_text(profile: Profile) -> bool:
    seldom_repeats = profile.distinct > len(profile.filled) / 2
    if profile.name.casefold() == "text" or (profile.mean_words >= _SENTENCE_WORDS and profile.distinct > 5):
        return True
    if _has_text_name(profile):
        return seldom_repeats or (profile.mean_words >= 2 and profile.distinct > 10)
    if profile.mean_words >= 3 and profile.distinct > _MANY_VALUES:
        return True
    return seldom_repeats and profile.mean_words >= (1.5 if profile.distinct > 20 else 3)


def _holds_open_answers(profile: Profile, is_alone: bool) -> bool:
    """Typed answers, unlike choices from a list, have a tail of rare values, which reuse common words."""
    if profile.distinct <= _FEW_VALUES or not profile.is_wordy:
        return False
    has_tail = bool(np.mean(profile.counts <= 2) >= 0.3)
    is_asked = profile.is_question or profile.name_words[-1] in (*_TEXT_NAMES, "answer", "response", "other")
    shares_words = profile.share_with_common_words >= 0.5 and not profile.holds_names
    is_varied = has_tail or profile.distinct > 2 * _FEW_VALUES
    return is_alone or (is_asked and has_tail) or (shares_words and (is_asked or is_varied))


def _screened(profile: Profile, column: Column) -> Column:
    """The column, or as much of it as does not just tell one row from another."""
    if column.role == "left out":
        return column
    reason = leakage.why_identifier(profile, column.role)
    if reason is None and column.role == "date" and leakage.follows_row_order(profile.seconds):
        # In a file sorted by class the time gives the class away. Cycles that it runs through again do not.
        if cycles := dates.repeated_cycles(profile.seconds):
            return replace(
                column, measures=cycles, reason=f"time stamps in order: only the {' and '.join(cycles)}"
            )
        reason = leakage.TIME_STAMP
    return Column(column.name, "left out", reason) if reason else column


def _last_resort(spare: list[Column]) -> list[Column]:
    """With nothing else, what looked like ids are the data: single words before counters, then constants."""
    reason = "used because no other column can be"
    words = [column for column in spare if column.role in ("category", "text")]
    return (
        [replace(column, role="text", reason=reason) for column in words]
        or [replace(column, reason=reason) for column in spare if column.role != "left out"]
        or [replace(column, role="category", reason=reason) for column in spare]
    )


def _described(
    profile: Profile, column: Column, decimal: DecimalMark | None, day_first: bool | None
) -> Column:
    """With its spelling and its summary. `decimal` and `day_first` hold where its own cells show neither."""
    if column.role == "number":
        decimal = profile.decimal_mark or decimal or numbers.assumed_decimal_mark(column.name, profile.sample)
        column = replace(column, decimal=decimal, unit=profile.unit)
        values = profile.values if decimal == (profile.decimal_mark or ".") else parse(column, profile.sample)
    elif column.role == "date":
        column = replace(column, day_first=dates.day_order(column.name, profile.sample, day_first))
        values = parse(column, profile.sample)
    else:
        return replace(column, summary=Summary.of_words(profile, with_levels=column.role == "category"))
    summary = Summary.of_values(profile.sample, values)
    if column.reason == "as asked" and summary.missing - summary.blank > (1 - summary.blank) / 2:
        raise InputError(
            f"{column.name!r} holds cells such as {summary.example!r}, which is not a {column.role}: "
            f"give it another role in {option('roles', '--as')}"
        )
    missing = f", {max(summary.missing, 0.01):.0%} missing" if summary.missing else ""
    remark = summary.example and f"In {column.name!r}, cells such as {summary.example!r} are read as missing."
    if column.role == "number" and (limit := profile.first_limit):
        remark = f"{remark} In {column.name!r}, a limit such as {limit!r} is read as its number.".lstrip()
    return replace(
        column, reason=column.reason + missing, summary=replace(summary, example=""), remark=remark
    )


def parse(column: Column, cells: pd.Series) -> np.ndarray:
    """The cells of a column of numbers or dates, as numbers."""
    if column.role == "date":
        return dates.parse_dates(cells, bool(column.day_first))
    return numbers.parse_numbers(cells, column.decimal, column.unit)
