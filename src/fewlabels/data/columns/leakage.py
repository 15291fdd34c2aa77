"""Columns that would mislead the model: ids, counters, earlier answers, and whatever follows the labels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.answers.spelling import SKIP, folded
from fewlabels.data.columns.numbers import parse_numbers
from fewlabels.data.columns.profile import SAMPLE_ROWS, Profile, sample_positions, take
from fewlabels.data.files.cells import as_text, fold

OLD_ANSWERS = "looks like earlier answers"
FOLLOWS_LABELS = "filled in only where the label is, or only where it is not"
SERIAL = "a serial number, by its values"
TIME_STAMP = "a time stamp that follows the order of the rows"

_ID_NAMES = {"id", "uuid", "guid", "hash"}
_SERIAL_NAMES = {"no", "nr", "num", "number", "nummer", "key", "ref", "index", "idx", "row", "serial", "code"}
_THINGS = "ticket|customer|client|user|order|invoice|account|record|case|item|patient|transaction|phone"
_NUMBERED_THING = re.compile(rf"({_THINGS})(id|no|nr|number)|.+nummer")
_MEASURE_NAMES = {
    *("age", "year", "amount", "price", "cost", "income", "salary", "weight", "height", "length", "size"),
    *("count", "score", "value", "distance", "depth", "duration", "temperature", "measurement"),
    *("population", "revenue", "sales", "total", "area", "volume", "speed", "dose", "pressure"),
    *("temp", "mass", "width", "diameter", "thickness", "angle", "wavelength", "frequency", "voltage"),
    *("power", "rate", "concentration", "rpm", "seconds", "minutes", "hours", "days", "kg", "mg", "mm", "nm"),
}
_NAME_WITH_UNIT = re.compile(r".*\w ?(\(.{1,8}\)|\[.{1,8}\])")
_PERSON_NAMES = {
    *("name", "customer", "author", "authors", "user", "username", "sender", "agent", "contact", "kunde"),
    *("assignee", "reporter", "requester", "creator", "owner", "reviewer", "recipient", "bearbeiter"),
}
_PERSON_PREFIXES = {"first", "last", "full", "display", *_PERSON_NAMES}
_ANSWER_NAMES = {
    *("label", "labels", "prediction", "predicted", "pred", "annotation", "hint", "guess"),
    *("llm", "gpt", "chatgpt", "claude", "gemini", "llama"),
}
_CONFIDENCE_NAMES = {"confidence", "conf", "probability", "prob", "proba", "p"}
_CLASS_NAMES = {
    *("category", "class", "tag", "tags", "topic", "intent", "sentiment", "kategorie", "catégorie"),
    *("included", "include", "excluded", "relevant", "decision", "verdict"),
}

_NO_LABEL = ("-1", "[]", "")
_GENERAL_ANSWERS = {"yes", "no", "y", "n", "true", "false"}
_PARTLY_BLANK = 0.1
_FEW_COLUMNS = 2
_MOST_CODES = 12

_ENOUGH_ROWS = 20
_MANY_PEOPLE = 64
_UNLIKELY_REPEATS = 8
_COMPARED_ROWS = 1000
_CHANCE = 1e-4
_FEWEST_DIFFERING = 3


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """The labels that came with the rows, by position, and what the user has said of them."""

    cells: Mapping[int, Any]
    rows: int
    classes: Sequence[object] = ()
    label_map: Mapping[Any, Any] = field(default_factory=dict)

    @cached_property
    def labelled(self) -> NDArray[np.bool_]:
        """Not where the label is a placeholder: one that the user drops, or -1 or [] in most rows."""
        names = self._names
        is_dropped = {folded(old): new is None for old, new in self.label_map.items()}
        placeholders = names.isin([name for name, dropped in is_dropped.items() if dropped] + [SKIP])
        if is_dropped.get("*"):
            is_class = names.str.split("|").str[0].isin(list(map(folded, self.classes)))
            is_answer = is_class if self.classes else ~np.isnan(parse_numbers(names, ".", ""))
            placeholders |= ~(is_answer | names.isin(list(is_dropped)))
        if (is_mark := names.isin(_NO_LABEL)).mean() > 0.5:
            placeholders |= is_mark
        labelled = np.zeros(self.rows, bool)
        labelled[names.index[~placeholders]] = True
        return labelled

    @cached_property
    def class_names(self) -> set[str]:
        """Those that are declared, or else the labels' own."""
        names = as_text(pd.Series(self.classes, dtype=object))
        return set((fold(names) if len(names) else self.sampled_labels).to_pylist()) - {""}

    @cached_property
    def _names(self) -> pd.Series:
        cells = as_text(pd.Series(list(self.cells.values()), dtype=object)).dictionary_encode()
        names = pa.array([folded(name) for name in cells.dictionary.to_pylist()], pa.string())
        return names.take(cells.indices).to_pandas().set_axis(pd.Index(list(self.cells), dtype=np.intp))

    @cached_property
    def samples(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The positions of some labelled rows, and of some others."""
        known, unknown = np.flatnonzero(self.labelled), np.flatnonzero(~self.labelled)
        return (
            known[sample_positions(len(known), _COMPARED_ROWS)],
            unknown[sample_positions(len(unknown), _COMPARED_ROWS)],
        )

    @cached_property
    def sampled_labels(self) -> pa.Array:
        return fold(as_text(pd.Series([self.cells[at] for at in self.samples[0].tolist()], dtype=object)))


def is_named_id(profile: Profile) -> bool:
    joined = "".join(profile.name_words)
    return profile.name_words[-1] in _ID_NAMES or _NUMBERED_THING.fullmatch(joined) is not None


def is_named_measure(profile: Profile) -> bool:
    return bool(_MEASURE_NAMES.intersection(profile.name_words) or _NAME_WITH_UNIT.fullmatch(profile.name))


def names_people(profile: Profile) -> bool:
    words = profile.name_words
    is_named = (words[-1] in _PERSON_NAMES and set(words) <= _PERSON_PREFIXES) or words[-1] == "by"
    return (is_named or words == ["assigned", "to"]) and profile.mean_words < 5


def answer_columns(
    columns: Sequence[tuple[Profile, str]], beside_text: bool, labels: KnownLabels
) -> dict[str, str]:
    """The columns that tell what someone has made of a row, rather than what it is like, each with why.

    `columns` has each one's profile and role. Blanks alone prove nothing, since any question may be optional.
    """
    choices = [each for each, role in columns if role == "category" or (role == "number" and _is_coded(each))]
    partly_filled = [each for each in choices if each.blank_share >= _PARTLY_BLANK]
    # Where several columns show the same sign, that is how the table was made, as in a survey.
    is_lone = len(partly_filled) <= _FEW_COLUMNS
    suspects = [each for each in partly_filled if is_lone and not each.is_question and _is_begun(each)]
    candidates = choices if beside_text else partly_filled
    like_labels = [
        each for each in candidates if _holds_classes(each, labels, is_lone and each in partly_filled)
    ]
    suspects += [
        each for each in like_labels if len(like_labels) <= _FEW_COLUMNS or _copies_labels(each, labels)
    ]
    reasons = {each.name: OLD_ANSWERS for each in suspects}
    for profile, role in columns:
        if role in ("category", "number") and (reason := _why_named_answers(profile, role, beside_text)):
            reasons[profile.name] = reason
        elif profile.name not in reasons and role != "left out" and _follows_labels(profile, role, labels):
            reasons[profile.name] = FOLLOWS_LABELS
    return reasons


def _why_named_answers(profile: Profile, role: str, beside_text: bool) -> str | None:
    words = {word.rstrip("0123456789o") if word.startswith("gpt") else word for word in profile.name_words}
    if profile.is_question:
        return None
    if role == "number" and words & _ANSWER_NAMES and profile.name_words[-1] in _CONFIDENCE_NAMES:
        return "the confidence of earlier answers"
    if profile.name_words in (["class"], ["target"]) or words & _ANSWER_NAMES:
        repeats = profile.distinct <= max(2, len(profile.filled) / 2)
        return OLD_ANSWERS if repeats or profile.blank_share > _PARTLY_BLANK else None
    is_unfinished = words & _CLASS_NAMES and profile.blank_share >= (_PARTLY_BLANK if beside_text else 0.25)
    return OLD_ANSWERS if is_unfinished else None


def _is_coded(profile: Profile) -> bool:
    """Whether the numbers may be codes of classes, which some rows lack."""
    return bool(np.isnan(profile.values).any()) and len(np.unique(profile.values)) <= _MOST_CODES


def _is_begun(profile: Profile) -> bool:
    """Someone who works down a file leaves its top filled and the rest blank."""
    filled = len(profile.filled)
    is_filled = pc.not_equal(profile.folded, "").to_numpy(zero_copy_only=False)
    repeats = filled >= 10 and 1 < profile.distinct <= filled / 2
    return bool(repeats and is_filled[:filled].mean() > 1 - profile.blank_share / 5)


def _holds_classes(profile: Profile, labels: KnownLabels, is_unfinished: bool) -> bool:
    """Any column may hold yes and no, or 0 and 1. Such classes count only in the one that is unfinished."""
    values = set(profile.filled.unique().to_pylist())
    if not values or len(values & labels.class_names) <= len(values) * 2 / 3:
        return False
    is_named = any(value not in _GENERAL_ANSWERS and re.search(r"[^\W\d]{2}", value) for value in values)
    return is_named or (is_unfinished and not profile.is_question)


def _copies_labels(profile: Profile, labels: KnownLabels) -> bool:
    cells = fold(as_text(take(profile.column, labels.samples[0])))
    return len(cells) >= 10 and pc.mean(pc.equal(cells, labels.sampled_labels)).as_py() > 2 / 3


def _may_follow_labels(profile: Profile, role: str, labels: KnownLabels) -> bool:
    """A quick look at the sample, which clears nearly every column."""
    if role == "number":
        values, is_blank = profile.values, np.isnan(profile.values)
    else:
        values = profile.folded.dictionary_encode().indices.to_numpy()
        is_blank = pc.equal(profile.folded, "").to_numpy(zero_copy_only=False)
    is_known = labels.labelled[profile.sample.index]
    others = values[~is_known]
    return bool((others == others[:1]).all() or is_blank[~is_known].mean() > 0.8 or is_blank[is_known].all())


def _follows_labels(profile: Profile, role: str, labels: KnownLabels) -> bool:
    """Such a column, filled when a ticket is closed say, flatters the estimate and helps no other row.

    It may be left blank until then, or hold one value such as 0 or "open".
    """
    if not all(map(len, labels.samples)) or not _may_follow_labels(profile, role, labels):
        return False
    known, unknown = (_comparable(take(profile.column, positions)) for positions in labels.samples)
    usual = unknown.mode(dropna=False).iloc[0]
    in_known, in_unknown = (float(_differs(cells, usual).mean()) for cells in (known, unknown))
    is_blank = pd.isna(usual)
    if is_blank and in_known >= 0.25:
        is_apart = in_unknown <= in_known / 10
    else:  # a rare value may be common among rows that were chosen for labelling, so every row counts
        is_apart = (
            (is_blank or in_known >= 0.25)
            and in_known > in_unknown == 0
            and not _differs(_comparable(profile.column[~labels.labelled]), usual).any()
        )
    # How likely the unlabelled rows are to be so alike by chance. One of them has set the usual value.
    n_differing = round(in_known * len(known))
    chance = (1 - n_differing / (len(known) + 1) + in_unknown) ** (len(unknown) - 1)
    # One or two differing rows are a sign only if no unlabelled row is like them.
    is_sign = n_differing >= _FEWEST_DIFFERING or (in_unknown == 0 and (is_blank or in_known == 1))
    if is_apart and is_sign and chance < _CHANCE:
        return True
    return (
        bool(known.isna().all())
        and float(unknown.isna().mean()) ** len(known) < _CHANCE
        and len(known) >= _ENOUGH_ROWS
    )


def _comparable(cells: pd.Series) -> pd.Series:
    """With NaN for whatever is missing."""
    if cells.dtype.kind != "O":
        return cells
    coded = as_text(cells).dictionary_encode()
    folded = fold(pc.utf8_slice_codeunits(coded.dictionary, 0, 40))
    return pc.if_else(pc.equal(folded, ""), None, folded).take(coded.indices).to_pandas()


def _differs(cells: pd.Series, value: Any) -> pd.Series:
    return cells.notna() if pd.isna(value) else cells.isna() | (cells != value)


def why_identifier(profile: Profile, role: str) -> str | None:
    """Why the column tells which row this is, or where it stands in the file, rather than what it is like."""
    if role == "number":
        return _why_serial_number(profile)
    if role != "category":
        return None
    counts = profile.counts
    is_unique = len(profile.filled) >= 5 and counts.max() == 1
    if names_people(profile) and (is_unique or len(counts) > _MANY_PEOPLE):
        return "people's names"
    if is_unique:
        return "an id: no value repeats"
    if len(counts) > _ENOUGH_ROWS and np.median(np.repeat(counts, counts)) < max(3, counts.sum() / 2000):
        return "an id: its values seldom repeat"
    return None


def _why_serial_number(profile: Profile) -> str | None:
    values = profile.values[~np.isnan(profile.values)]
    if not len(values):
        return None
    if profile.has_time_name and follows_row_order(values):
        return TIME_STAMP
    if (values != np.round(values)).any():
        return None
    if is_named_id(profile):
        return "an id, by its name"
    distinct = len(np.unique(values))
    if values.min() >= 2**53 and values.max() < 10**24:
        return "an id: too many digits for a measurement"
    is_named_serial = profile.name_words[-1] in _SERIAL_NAMES or profile.name_words[0] == "unnamed"
    if (
        distinct == len(values) >= 5
        and is_named_serial
        and (len(profile.name_words) == 1 or distinct >= _ENOUGH_ROWS)
    ):
        return "an id: no value repeats"
    if len(values) < _ENOUGH_ROWS or is_named_measure(profile):
        return None
    # Among this many measurements in so narrow a range, some would be equal by chance.
    if distinct == len(values) and distinct**2 / (2 * np.ptp(values)) > _UNLIKELY_REPEATS:
        return SERIAL
    if distinct <= max(_ENOUGH_ROWS - 1, len(values) / 20):
        return None
    if distinct >= 0.95 * len(values) and follows_row_order(values) and _has_even_gaps(values):
        return SERIAL
    top = values if len(profile.column) <= SAMPLE_ROWS else parse_numbers(profile.column.iloc[:SAMPLE_ROWS])
    return "a row counter" if distinct > 60 and np.mean(np.diff(top) == 1) > 0.9 else None


def _has_even_gaps(values: NDArray[np.float64]) -> bool:
    """A serial number's gaps are alike throughout. A sorted measurement's widen towards an end."""
    parts = np.array_split(np.abs(np.diff(values)), 3)
    typical = [np.median(part) for part in parts]
    return bool(max(typical) <= 4 * min(typical))


def follows_row_order(values: NDArray[np.float64]) -> bool:
    steps = np.sign(np.diff(values[~np.isnan(values)]))
    moves = int(np.count_nonzero(steps))
    return moves >= _ENOUGH_ROWS / 2 and abs(int(steps.sum())) >= 0.9 * moves
