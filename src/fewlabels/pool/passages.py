"""The passages of long texts. A pool holds each row's side by side in one matrix row, in numbered slots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from fewlabels.pool.rows import Floats, Ints, Matrix, is_sparse

DENSE_SLOTS = 6
SPARSE_SLOTS = 16_384  # times the most terms, that is within a 32-bit index


def pack(passages: sparse.csr_matrix, counts: Sequence[int]) -> sparse.csr_matrix:
    """From a row for each passage to a row for each text. `counts` has each text's number of passages."""
    starts, width = np.cumsum([0, *counts]), passages.shape[1]
    slots = np.arange(starts[-1]) - np.repeat(starts[:-1], counts)
    columns = passages.indices + np.repeat(slots * width, np.diff(passages.indptr))
    shape = len(counts), SPARSE_SLOTS * width
    return sparse.csr_matrix((passages.data, columns, passages.indptr[starts]), shape)


@dataclass(frozen=True, eq=False)
class Passages:
    """Some rows' passages, unpacked. Every row has at least one, which for a blank text is all zeros."""

    features: Matrix
    """A row for each passage."""
    counts: Ints
    """How many passages each row has."""

    @classmethod
    def unpack(cls, packed: Matrix) -> Self:
        n_rows = packed.shape[0]
        if not is_sparse(packed):
            features = packed.reshape(n_rows * DENSE_SLOTS, packed.shape[1] // DENSE_SLOTS)
            return cls(features, np.full(n_rows, DENSE_SLOTS))
        width, sizes = packed.shape[1] // SPARSE_SLOTS, np.diff(packed.indptr)
        slots, terms = np.divmod(packed.indices, width)
        counts = np.ones(n_rows, np.intp)
        counts[sizes > 0] += slots[packed.indptr[1:][sizes > 0] - 1]
        numbers = slots + np.repeat(counts.cumsum() - counts, sizes)
        edges = numbers.searchsorted(np.arange(counts.sum() + 1))
        return cls(sparse.csr_matrix((packed.data, terms, edges), (counts.sum(), width)), counts)

    @cached_property
    def starts(self) -> Ints:
        return self.counts.cumsum() - self.counts

    def for_each_passage(self, by_row: np.ndarray) -> np.ndarray:
        return np.repeat(by_row, self.counts, axis=0)

    def soft_maximum(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each row's log-sum-exp of its passages' scores, and each passage's share in that."""
        highest = np.maximum.reduceat(scores, self.starts)
        odds = np.exp(scores - self.for_each_passage(highest))
        totals = np.add.reduceat(odds, self.starts)
        return highest + np.log(totals), odds / self.for_each_passage(totals)
