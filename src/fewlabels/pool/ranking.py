"""Ranks rows and tells copies apart, by hashes that do not depend on how the pool is cut up."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewlabels.pool.rows import SENTENCE_PARTS, Floats, Ints, Rows, is_sparse


@dataclass(frozen=True)
class Ranking:
    """The best rows of a pool, gathered block by block. A hash of the position breaks ties."""

    positions: Ints
    scores: Floats
    salt: int

    def best(self, size: int) -> "Ranking":
        if len(self.scores) <= size:
            return self
        cut = np.partition(self.scores, -size)[-size]
        above, tied = np.flatnonzero(self.scores > cut), np.flatnonzero(self.scores == cut)
        room = size - len(above)
        kept = np.concatenate([above, tied[self._lots(tied).argpartition(room - 1)[:room]]])
        return Ranking(self.positions[kept], self.scores[kept], self.salt)

    def in_order(self) -> tuple[Ints, Floats]:
        order = np.lexsort((self._lots(slice(None)), -self.scores))
        return self.positions[order], self.scores[order]

    def _lots(self, which: Ints | slice) -> NDArray[np.uint64]:
        return scramble(self.positions[which].astype(np.uint64) + np.uint64(self.salt))


def score_block(score: Callable[[Rows], Floats], salt: int, rows: Rows) -> Ranking:
    scores = score(rows)
    if not np.isfinite(scores).all():
        rows.require_finite()
        scores = np.nan_to_num(scores, nan=-np.inf)
    return Ranking(rows.positions, scores, salt)


def merge_rankings(size: int, rankings: list[Ranking]) -> Ranking:
    positions, scores = (
        np.concatenate([getattr(r, field) for r in rankings]) for field in ("positions", "scores")
    )
    return Ranking(positions, scores, rankings[0].salt).best(size)


def scramble(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A one-to-one map that looks random: the last step of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    return numbers ^ (numbers >> np.uint64(31))


def fingerprints(rows: Rows) -> NDArray[np.uint64]:
    """Equal for equal rows. In integers, since a float product may round a row differently by its place."""
    # An embedding's last digits may depend on what it was batched with, and its words say the same.
    parts = [
        part for name, part in rows.parts.items() if name not in SENTENCE_PARTS or "words" not in rows.parts
    ]
    total = np.zeros(len(rows), np.uint64)
    for part in parts:
        values = np.ascontiguousarray(part.data if is_sparse(part) else part)
        bits = values.view(f"u{values.itemsize}")
        if is_sparse(part):
            terms = scramble(bits + scramble(part.indices.astype(np.uint64))) * (bits != 0)
            sums = np.diff(np.concatenate([np.zeros(1, np.uint64), terms.cumsum()])[part.indptr])
        else:
            # The high bits of a float say the most, and a product would push them out.
            bits = bits ^ (bits >> bits.dtype.type(32)) if values.itemsize == 8 else bits
            factors = scramble(np.arange(1, part.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
            sums = np.einsum("ij,j->i", bits, factors)
        total = scramble(total + sums)
    return total
