"""Labels that may be wrong, in the form that models take."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from fewlabels.pool.rows import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Hints:
    """One source's hints for some rows. Each distinct hint is held once, and the first is the blank one."""

    codes: Ints
    """For each row, which of the distinct hints it has. 0 is none."""
    confidence: Floats
    """For each row, how sure the source is, on any scale that rises. NaN where it does not say."""
    readable: Bools
    """For each distinct hint, whether it is a valid answer: a class, a set of classes or a number."""
    targets: np.ndarray
    """For each distinct hint, that answer as `Labels.targets` holds it. Zeros where it is none."""
    texts: np.ndarray
    """For each distinct hint that is no answer, the text under which its meaning is learnt."""

    @classmethod
    def blank(cls, n_rows: int, width: int) -> Hints:
        codes, confidence = np.zeros(n_rows, np.int32), np.full(n_rows, np.nan, np.float32)
        return cls(codes, confidence, np.zeros(1, bool), np.zeros((1, width)), np.array([""], dtype=object))

    @property
    def informative(self) -> bool:
        """Whether a model can be made from these hints before any answer."""
        answers = self.targets[self.readable]
        return bool(len(answers) and (answers.shape[1] > 1 or (answers != answers[0]).any()))

    def __getitem__(self, rows: Ints | Bools | slice) -> Hints:
        return replace(self, codes=self.codes[rows], confidence=self.confidence[rows])

    def __len__(self) -> int:
        return len(self.codes)
