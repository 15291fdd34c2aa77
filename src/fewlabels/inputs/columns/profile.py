"""What a sample of one column shows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewlabels.files.cells import MISSING_MARKS, SPACELESS_SCRIPTS, as_text, fold
from fewlabels.files.names import words_of
from fewlabels.inputs.columns import dates, numbers

SAMPLE_ROWS = 10_000
_GLANCE_CELLS = 500
_TYPED_SHARE = 0.9
_FEW_VALUES = 12
_UNFILLED = pa.array([*MISSING_MARKS, "-", "--", "–", "—", "."])


def sample_positions(rows: int, size: int = SAMPLE_ROWS, seed: int = 0) -> NDArray[np.intp]:
    """In file order, so that a column which rises through the file rises through the sample."""
    return (
        np.arange(rows)
        if rows <= size
        else np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))
    )


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    column: pd.Series
    sample: pd.Series

    @classmethod
    def of(cls, name: str, column: pd.Series, positions: NDArray[np.intp]) -> "Profile":
        if len(positions) == len(column):
            return cls(name, column, column)
        # Arrow filters a column where it lies, but joins all its chunks before it takes rows by position.
        in_sample = np.zeros(len(column), bool)
        in_sample[positions] = True
        sample = column[in_sample]
        if len(_comparable(sample).unique()) == 1:
            # A nearly constant column can hold its few other values outside the sample.
            codes = _comparable(column).dictionary_encode().indices.to_numpy()
            others = np.flatnonzero(codes != codes[positions[0]])[:_GLANCE_CELLS]
            sample = column.iloc[np.union1d(positions, others)]
        return cls(name, column, sample)

    @cached_property
    def name_words(self) -> list[str]:
        return words_of(self.name) or [""]

    @cached_property
    def folded(self) -> pa.Array:
        coded = as_text(self.sample).dictionary_encode()
        return fold(pc.utf8_slice_codeunits(coded.dictionary, 0, 200)).take(coded.indices)

    @cached_property
    def filled(self) -> pa.Array:
        return self.folded.filter(pc.not_equal(self.folded, ""))

    @cached_property
    def distinct(self) -> int:
        return len(self.filled.unique())

    @cached_property
    def blank_share(self) -> float:
        return 1 - len(self.filled) / len(self.sample)

    @cached_property
    def glance(self) -> pa.Array:
        """A few filled cells from all over the column, as they were typed."""
        cells = as_text(self.sample)
        cells = cells.filter(pc.invert(pc.is_in(pc.ascii_lower(pc.ascii_trim_whitespace(cells)), _UNFILLED)))
        return pc.utf8_slice_codeunits(cells[:: max(1, len(cells) // _GLANCE_CELLS)], 0, 200)

    @cached_property
    def mean_words(self) -> float:
        spaced = pc.count_substring_regex(self.glance, r"\S+").to_numpy()
        spaceless = pc.count_substring_regex(self.glance, f"[{SPACELESS_SCRIPTS}]").to_numpy()
        return float(np.maximum(spaced, spaceless / 2).mean()) if len(spaced) else 0.0

    @cached_property
    def is_number(self) -> bool:
        if self.sample.dtype.kind in "iufm":
            return True
        if self.sample.dtype.kind in "bM" or isinstance(self.sample.dtype, pd.CategoricalDtype):
            return False
        return self._is_mostly(np.isfinite(numbers.parse_numbers(self.glance.to_pandas())))

    @cached_property
    def is_date(self) -> bool:
        return self.sample.dtype.kind == "M" or self._is_mostly(
            np.asarray(dates.looks_like_date(self.glance))
        )

    @cached_property
    def decimal_mark(self) -> numbers.DecimalMark | None:
        if self.sample.dtype.kind != "O" or not self.is_number:
            return None
        return numbers.shown_decimal_mark(as_text(self.sample))

    def _is_mostly(self, fits: NDArray[np.bool_]) -> bool:
        """A stray word among many numbers is a missing value, but among a few it is one more category."""
        return bool(
            fits.any() and (fits.all() or (fits.mean() >= _TYPED_SHARE and self.distinct > _FEW_VALUES))
        )


def _comparable(column: pd.Series) -> pa.Array:
    return (
        pa.array(column.to_numpy(np.float64, na_value=np.nan))
        if column.dtype.kind == "f"
        else as_text(column)
    )
