"""Tells exact copies of a row apart from other rows."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fewlabels.pool.ranking import scramble
from fewlabels.pool.rows import SENTENCE_PARTS, Rows


def fingerprints(rows: Rows) -> NDArray[np.uint64]:
    """Equal for equal rows. In integers, since a float product may round a row differently by its place."""
    # An embedding's last digits may depend on what it was batched with, and its words say the same.
    parts = [
        part for name, part in rows.parts.items() if name not in SENTENCE_PARTS or "words" not in rows.parts
    ]
    total = np.zeros(len(rows), np.uint64)
    for part in parts:
        values = np.ascontiguousarray(part.data if sparse.issparse(part) else part)
        bits = values.view(f"u{values.itemsize}")
        if sparse.issparse(part):
            terms = scramble(bits + scramble(part.indices.astype(np.uint64))) * (bits != 0)
            sums = np.diff(np.concatenate([np.zeros(1, np.uint64), terms.cumsum()])[part.indptr])
        else:
            # The high bits of a float say the most, and a product would push them out.
            bits = bits ^ (bits >> bits.dtype.type(32)) if values.itemsize == 8 else bits
            factors = scramble(np.arange(1, part.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
            sums = np.einsum("ij,j->i", bits, factors)
        total = scramble(total + sums)
    return total
