"""What a sample of one column shows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.answers.numbers import DecimalMark
from fewlabels.data.columns import dates, numbers
from fewlabels.data.files.cells import MISSING_MARKS, SPACELESS_SCRIPTS, as_text, fold
from fewlabels.data.files.names import NAME_JOINER, words_of

SAMPLE_ROWS = 10_000
_GLANCE_CELLS = 500
_READ_CHARACTERS = 200
_TYPED_SHARE = 0.9
_FEW_VALUES = 12
_UNFILLED = pa.array([*MISSING_MARKS, "-", "--", "–", "—", "."])
_TIME_NAMES = {
    *("timestamp", "ts", "date", "datetime", "epoch", "created", "updated", "opened", "closed", "resolved"),
    *("received", "submitted", "due", "dob", "datum", "fecha", "erstellt"),
}
_QUESTION = re.compile(r".*[?？]\s*(:.*)?|[QF]\d+\w*(:.*)?|(\S+ ){4}.*", re.DOTALL)
_PROPER_NAME = r"^\s*(?:\p{Lu}[\pL'’.-]*,? (?:(?:van|von|de|der|da|di|la) )*){1,3}\p{Lu}[\pL'’.-]*\s*$"
_WITH_UNIT = re.compile(r"\W*\d[\d.,\s]*[^\d.,\s].*")
_QUANTILES = 21
_LEVELS = 20
_Shown = TypeVar("_Shown")


def sample_positions(rows: int, size: int = SAMPLE_ROWS, seed: int = 0) -> NDArray[np.intp]:
    """In file order, so that a column which rises through the file rises through the sample."""
    return (
        np.arange(rows)
        if rows <= size
        else np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))
    )


def take(column: pd.Series, positions: NDArray[np.intp]) -> pd.Series:
    """Arrow filters a column where it lies, but joins all its chunks before it takes rows by position."""
    if isinstance(column.dtype, np.dtype):
        return column.iloc[positions]
    wanted = np.zeros(len(column), bool)
    wanted[positions] = True
    return column[wanted]


def agreed(shown: Iterable[_Shown | None]) -> _Shown | None:
    """The spelling of those columns that show one, if they all show the same."""
    spellings = {each for each in shown if each is not None}
    return spellings.pop() if len(spellings) == 1 else None


def is_filled(cells: pa.Array) -> pa.Array:
    return pc.invert(pc.is_in(pc.ascii_lower(pc.ascii_trim_whitespace(cells)), _UNFILLED))


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    column: pd.Series
    sample: pd.Series

    @classmethod
    def of(cls, name: str, column: pd.Series, positions: NDArray[np.intp]) -> "Profile":
        if len(positions) == len(column):
            return cls(name, column, column)
        sample = take(column, positions)
        if len(_comparable(sample).unique()) == 1:
            # A nearly constant column can hold its few other values outside the sample.
            codes = _comparable(column).dictionary_encode().indices.to_numpy()
            others = np.flatnonzero(codes != codes[positions[0]])[:_GLANCE_CELLS]
            sample = column.iloc[np.union1d(positions, others)]
        return cls(name, column, sample)

    @cached_property
    def name_words(self) -> list[str]:
        return words_of(self.name.partition(NAME_JOINER)[0]) or [""]

    @property
    def is_question(self) -> bool:
        return _QUESTION.fullmatch(self.name[:300]) is not None

    @property
    def has_time_name(self) -> bool:
        return bool(_TIME_NAMES & set(self.name_words)) or self.name_words[-1].endswith(
            ("datum", "timestamp")
        )

    @cached_property
    def folded(self) -> pa.Array:
        """Each cell in one spelling. A long cell is cut, and numbered so that it stays unlike the others."""
        coded = as_text(self.sample).dictionary_encode()
        values, starts = coded.dictionary, pc.utf8_slice_codeunits(coded.dictionary, 0, _READ_CHARACTERS)
        numbers = pa.array(np.arange(len(values))).cast(values.type)
        numbered = pc.binary_join_element_wise(starts, numbers, pa.scalar("…", values.type))
        return fold(pc.if_else(pc.equal(starts, values), values, numbered)).take(coded.indices)

    @cached_property
    def filled(self) -> pa.Array:
        return self.folded.filter(pc.not_equal(self.folded, ""))

    @cached_property
    def distinct(self) -> int:
        return len(self.counts)

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """How often each value occurs, in the order in which they first do."""
        return pc.value_counts(self.filled).field("counts").to_numpy()

    @cached_property
    def blank_share(self) -> float:
        return 1 - len(self.filled) / len(self.sample)

    @cached_property
    def glance(self) -> pa.Array:
        """A few filled cells from all over the column, as they were typed."""
        cells = as_text(self.sample)
        cells = cells.filter(is_filled(cells))
        return pc.utf8_slice_codeunits(cells[:: max(1, len(cells) // _GLANCE_CELLS)], 0, _READ_CHARACTERS)

    @cached_property
    def mean_words(self) -> float:
        spaced = pc.count_substring_regex(self.glance, r"\S+").to_numpy()
        spaceless = pc.count_substring_regex(self.glance, f"[{SPACELESS_SCRIPTS}]").to_numpy()
        return float(np.maximum(spaced, spaceless / 2).mean()) if len(spaced) else 0.0

    @cached_property
    def is_wordy(self) -> bool:
        """Whether the values are words, and not codes such as A-17."""
        values = self.filled.unique()[:_GLANCE_CELLS]
        return (
            bool(len(values))
            and pc.mean(pc.match_substring_regex(values, r"^[^\d_@]*\pL\pL[^\d_@]*$")).as_py() > 0.7
        )

    @cached_property
    def holds_names(self) -> bool:
        """Whether the cells are two to four words with capitals, as the names of people and places are."""
        cells = self.glance
        is_name = pc.and_not(pc.match_substring_regex(cells, _PROPER_NAME), pc.utf8_is_upper(cells))
        return bool(len(cells)) and pc.mean(is_name).as_py() > 0.8

    @property
    def share_with_common_words(self) -> float:
        """The share of the values that have a word in common with another value."""
        values = [set(value.split()) for value in self.filled.unique()[:_GLANCE_CELLS].to_pylist()]
        uses = Counter(word for words in values for word in words if len(word) > 1)
        return float(np.mean([any(uses[word] > 1 for word in words) for words in values]))

    @cached_property
    def is_number(self) -> bool:
        if self.sample.dtype.kind in "iufm":
            return True
        if self.sample.dtype.kind in "bM" or isinstance(self.sample.dtype, pd.CategoricalDtype):
            return False
        return self._is_mostly(np.isfinite(numbers.parse_numbers(self.glance.to_pandas(), ".", self.unit)))

    @cached_property
    def unit(self) -> str:
        some = self.glance[:: 1 + len(self.glance) // 20].to_pylist() if self.sample.dtype.kind == "O" else []
        return numbers.shown_unit(self.glance) if any(map(_WITH_UNIT.fullmatch, some)) else ""

    @property
    def first_limit(self) -> str | None:
        """A cell such as `<0.01`, which a laboratory writes for what it cannot measure."""
        cells = self.glance.to_pylist() if self.sample.dtype.kind == "O" else []
        return next((cell for cell in cells if cell.lstrip().startswith(("<", ">", "≤", "≥"))), None)

    @cached_property
    def values(self) -> NDArray[np.float64]:
        """The sample as numbers."""
        return numbers.parse_numbers(self.sample, self.decimal_mark or ".", self.unit)

    @cached_property
    def is_date(self) -> bool:
        if self.sample.dtype.kind == "M":
            return True
        # A spreadsheet turns only the dates that it understands into serial days.
        spelt = np.asarray(dates.looks_like_date(self.glance))
        return bool(spelt.any()) and self._is_mostly(
            spelt | np.asarray(dates.looks_like_serial_day(self.glance))
        )

    @cached_property
    def counts_time(self) -> str | None:
        """How the column's numbers stand for dates, if its name or their order suggests that they do."""
        known = self.values[~np.isnan(self.values)]
        if known.min() < 10_000:
            return None
        is_named = self.has_time_name or self.name_words[-1] in ("time", "day", "at", "on", "when")
        if dates.is_unix_time(known):
            is_sorted = len(known) >= _FEW_VALUES and abs(np.sign(np.diff(known)).mean()) > 0.9
            return "dates, as Unix time" if is_named or is_sorted else None
        if not is_named or np.isnan(self.seconds).sum() > len(self.sample) - len(known):
            return None
        return "dates, as a spreadsheet's serial days" if known.max() < 1e5 else "dates, as yyyymmdd"

    @cached_property
    def day_first(self) -> bool | None:
        return dates.shown_day_first(self.filled.unique()) if self.sample.dtype.kind == "O" else None

    @cached_property
    def seconds(self) -> NDArray[np.float64]:
        return dates.parse_dates(self.sample, bool(self.day_first))

    @cached_property
    def decimal_mark(self) -> DecimalMark | None:
        if self.sample.dtype.kind != "O" or not self.is_number:
            return None
        return numbers.shown_decimal_mark(as_text(self.sample))

    def _is_mostly(self, fits: NDArray[np.bool_]) -> bool:
        """A stray word among many numbers is a missing value, but among a few it is one more category."""
        return bool(
            fits.any() and (fits.all() or (fits.mean() >= _TYPED_SHARE and self.distinct > _FEW_VALUES))
        )


@dataclass(frozen=True)
class Summary:
    """What a column's cells are like, in a few numbers."""

    rows: int
    blank: float
    """The share of blanks and marks such as NA."""
    missing: float
    """The share of those and of cells that cannot be read."""
    misspelt: float = 0
    """The share of cells that have a digit but cannot be read."""
    quantiles: Sequence[float] = ()
    is_whole: bool = False
    levels: Sequence[str] = ()
    """A category's commonest values."""
    example: str = ""
    """A cell that cannot be read, preferably one with a digit."""

    @classmethod
    def of_values(cls, cells: pd.Series, values: NDArray[np.float64]) -> "Summary":
        """Of a column of numbers or dates, which were parsed as `values`."""
        rows, is_missing = len(cells), np.isnan(values)
        known = np.sort(values[~is_missing])
        places = np.linspace(0, len(known) - 1, _QUANTILES).round().astype(int)
        quantiles = known[places].tolist() if len(known) else []
        missing, is_whole = float(is_missing.mean()), bool((known == known.round()).all())
        summary = cls(rows, missing, missing, quantiles=quantiles, is_whole=is_whole)
        if len(known) == rows:
            return summary
        unread = as_text(cells[is_missing])
        unread = unread.filter(is_filled(unread))
        misspelt = unread.filter(pc.match_substring_regex(unread, r"\d"))
        example = next((each[0].as_py()[:60] for each in (misspelt, unread) if len(each)), "")
        return replace(
            summary,
            blank=summary.missing - len(unread) / rows,
            misspelt=len(misspelt) / rows,
            example=example,
        )

    @classmethod
    def of_words(cls, profile: Profile, with_levels: bool) -> "Summary":
        if not with_levels:
            blank = 1 - pc.mean(is_filled(as_text(profile.sample))).as_py()
            return cls(len(profile.sample), blank, blank)
        commonest = np.argsort(-profile.counts, kind="stable")[:_LEVELS]
        levels = profile.filled.unique().take(commonest).to_pylist()
        return cls(len(profile.sample), profile.blank_share, profile.blank_share, levels=levels)


def _comparable(column: pd.Series) -> pa.Array:
    return (
        pa.array(column.to_numpy(np.float64, na_value=np.nan))
        if column.dtype.kind == "f"
        else as_text(column)
    )
