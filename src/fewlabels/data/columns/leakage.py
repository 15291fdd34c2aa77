"""Columns that would mislead the model: ids, counters, earlier answers, and whatever follows the labels."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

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

_NO_LABEL = ("-1", "-1.0", "[]")

_ENOUGH_ROWS = 20
_MANY_PEOPLE = 64
_UNLIKELY_REPEATS = 8
_COMPARED_ROWS = 1000
_CHANCE = 1e-4


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """The labels that came with the rows, by position."""

    cells: Mapping[int, Any]
    rows: int

    @cached_property
    def labelled(self) -> NDArray[np.bool_]:
        """Other tools mark a row that has no label yet with -1 or an empty list."""
        labelled = np.zeros(self.rows, bool)
        labelled[list(self.cells)] = True
        some = list(self.cells.values())[:: 1 + self.rows // _COMPARED_ROWS]
        if sum(str(cell) in _NO_LABEL for cell in some) > len(some) / 2:
            labelled[[at for at, cell in self.cells.items() if str(cell) in _NO_LABEL]] = False
        return labelled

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


def why_answers(profile: Profile, role: str, beside_text: bool, labels: KnownLabels | None) -> str | None:
    """Why the column tells what someone has made of the row, rather than what the row is like."""
    words = {word.rstrip("0123456789o") if word.startswith("gpt") else word for word in profile.name_words}
    if role == "number" and words & _ANSWER_NAMES and profile.name_words[-1] in _CONFIDENCE_NAMES:
        return "the confidence of earlier answers"
    if role in ("category", "number") and _holds_answers(profile, words, role, beside_text):
        return OLD_ANSWERS
    if labels is None or not labels.cells:
        return None
    if beside_text and role == "category" and _copies_labels(profile, labels):
        return OLD_ANSWERS
    is_suspect = all(map(len, labels.samples)) and _may_follow_labels(profile, role, labels)
    return FOLLOWS_LABELS if is_suspect and _follows_labels(profile, labels) else None


def _holds_answers(profile: Profile, words: set[str], role: str, beside_text: bool) -> bool:
    if profile.name_words in (["class"], ["target"]) or words & _ANSWER_NAMES:
        return profile.distinct <= max(2, len(profile.filled) / 2) or profile.blank_share > 0.1
    if words & _CLASS_NAMES:
        return profile.blank_share >= (0.1 if beside_text else 0.25)
    if role == "number" and (not np.isnan(profile.values).any() or len(np.unique(profile.values)) > 4):
        return False
    if not 1 < profile.distinct <= len(profile.filled) / 2 or profile.blank_share < 0.1:
        return False
    # Someone who works down a file leaves its top filled and the rest blank.
    is_filled = pc.not_equal(profile.folded, "").to_numpy(zero_copy_only=False)
    is_begun = (
        len(profile.filled) >= 10 and is_filled[: len(profile.filled)].mean() > 1 - profile.blank_share / 5
    )
    is_decision = role == "number" and profile.distinct == 2
    return is_begun or (beside_text and (is_decision or profile.blank_share >= 0.3))


def _copies_labels(profile: Profile, labels: KnownLabels) -> bool:
    """Whether the column holds the classes' names, and mostly agrees with the labels."""
    if len(labels.samples[0]) < 10 or profile.distinct > 2 * len(labels.sampled_labels.unique()):
        return False
    cells = fold(as_text(take(profile.column, labels.samples[0])))
    agreed = cells.filter(pc.equal(cells, labels.sampled_labels))
    is_named = pc.any(pc.match_substring_regex(agreed, r"\pL{3}")).as_py()
    is_yes_or_no = set(agreed.unique().to_pylist()) <= {"yes", "no", "true", "false"}
    return bool(is_named) and not is_yes_or_no and len(agreed.unique()) > 1 and len(agreed) > len(cells) / 2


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


def _follows_labels(profile: Profile, labels: KnownLabels) -> bool:
    """Such a column, filled when a ticket is closed say, flatters the estimate and helps no other row.

    It may be left blank until then, or hold one value such as 0 or "open".
    """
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
    if is_apart and (1 - in_known + in_unknown) ** len(unknown) < _CHANCE and in_known * len(known) >= 3:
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
