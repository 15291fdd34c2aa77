"""Columns that would mislead the model: ids, counters, time stamps and earlier answers."""

import re

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.inputs.columns import dates
from fewlabels.inputs.columns.numbers import parse_numbers
from fewlabels.inputs.columns.profile import SAMPLE_ROWS, Profile

_ID_NAMES = {"id", "uuid", "guid"}
_SERIAL_NAMES = {"no", "nr", "num", "number", "nummer", "key", "ref", "index", "idx", "row", "serial", "code"}
_THINGS = "ticket|customer|client|user|order|invoice|account|record|case|item|patient|transaction|phone"
_NUMBERED_THING = re.compile(rf"({_THINGS})(id|no|nr|number)|.+nummer")
_MEASURE_NAMES = {
    *("age", "year", "amount", "price", "cost", "income", "salary", "weight", "height", "length", "size"),
    *("count", "score", "value", "distance", "depth", "duration", "temperature", "measurement"),
}
_TIME_NAMES = {"timestamp", "ts", "date", "datetime", "created", "updated", "epoch"}
_PERSON_NAMES = {"name", "customer", "author", "user", "username", "sender", "agent", "contact", "kunde"}
_PERSON_PREFIXES = {"first", "last", "full", *_PERSON_NAMES}
_ANSWER_NAMES = {"label", "labels", "prediction", "predicted", "annotation"}
_CLASS_NAMES = {"category", "class", "tag", "tags", "topic", "intent", "sentiment", "kategorie", "catégorie"}

_ENOUGH_ROWS = 20
_UNLIKELY_REPEATS = 8
_UNIX_YEARS = (0.9e9, 2.2e9)


def is_named_id(profile: Profile) -> bool:
    joined = "".join(profile.name_words)
    return profile.name_words[-1] in _ID_NAMES or _NUMBERED_THING.fullmatch(joined) is not None


def holds_answers(profile: Profile, role: str, beside_text: bool) -> bool:
    words = set(profile.name_words)
    if role in ("text", "date"):
        return False
    if profile.name_words in (["class"], ["target"]) or words & _ANSWER_NAMES:
        return profile.distinct <= max(2, len(profile.filled) / 2) or profile.blank_share > 0.1
    if words & _CLASS_NAMES:
        return profile.blank_share >= (0.1 if beside_text else 0.25)
    is_half_filled = beside_text and role == "category" and profile.blank_share >= 0.3
    return is_half_filled and 1 < profile.distinct <= len(profile.filled) / 2


def why_identifier(profile: Profile, role: str) -> str | None:
    """Why the column tells which row this is, or where it stands in the file, rather than what it is like."""
    if role == "number":
        return _why_serial_number(profile)
    if role == "date":
        seconds = dates.parse_dates(profile.sample, bool(dates.shown_day_first(profile.filled)))
        return "a time stamp that follows the order of the rows" if _follows_row_order(seconds) else None
    if role == "text":
        is_person = profile.name_words[-1] in _PERSON_NAMES and set(profile.name_words) <= _PERSON_PREFIXES
        return "people's names" if is_person and profile.mean_words < 5 else None
    counts = pc.value_counts(profile.filled).field("counts").to_numpy()
    if len(profile.filled) >= 5 and counts.max() == 1:
        return "an id: no value repeats"
    if len(counts) > _ENOUGH_ROWS and np.median(np.repeat(counts, counts)) < max(3, counts.sum() / 1000):
        return "an id: its values seldom repeat"
    return None


def _why_serial_number(profile: Profile) -> str | None:
    values = parse_numbers(profile.sample)
    values = values[~np.isnan(values)]
    if not len(values):
        return None
    if _follows_row_order(values) and (_TIME_NAMES & set(profile.name_words) or _is_unix_time(values)):
        return "a time stamp that follows the order of the rows"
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
    if len(values) < _ENOUGH_ROWS or _MEASURE_NAMES & set(profile.name_words):
        return None
    # Among this many measurements in so narrow a range, some would be equal by chance.
    if distinct == len(values) and distinct**2 / (2 * np.ptp(values)) > _UNLIKELY_REPEATS:
        return "an id: no value repeats"
    top = parse_numbers(profile.column.iloc[:SAMPLE_ROWS])
    if distinct > max(60, len(values) / 20) and np.mean(np.diff(top) == 1) > 0.9:
        return "a row counter"
    return None


def _follows_row_order(values: NDArray[np.float64]) -> bool:
    steps = np.sign(np.diff(values[~np.isnan(values)]))
    moves = int(np.count_nonzero(steps))
    return moves >= _ENOUGH_ROWS / 2 and abs(int(steps.sum())) >= 0.9 * moves


def _is_unix_time(values: NDArray[np.float64]) -> bool:
    first, last = _UNIX_YEARS
    return any(first * unit <= values.min() and values.max() <= last * unit for unit in (1, 1e3, 1e6, 1e9))
