"""Linear maps fitted to a sample: to unit spread, and onto its main directions."""

import numpy as np
from scipy import sparse

from fewlabels.learning.kernels import squared_norms
from fewlabels.learning.kernels import unit_length as unit_length
from fewlabels.pool import Floats, Matrix, dense


class UnitSpread:
    """Moves rows to a mean of 0 and a mean squared norm of 1, as float32. Sparse rows are only scaled."""

    def __init__(self, sample: Matrix) -> None:
        self._mean = (
            None if sparse.issparse(sample) else sample.mean(axis=0, dtype=float).astype(sample.dtype)
        )
        centred = self._centred(sample)
        largest = float(max(centred.max(), -centred.min())) or 1.0
        self._scale = 1 / (largest * np.sqrt(squared_norms(centred / largest).mean(dtype=float)) or 1.0)

    def __call__(self, rows: Matrix) -> Matrix:
        return (self._centred(rows) * float(self._scale)).astype(np.float32, copy=False)

    def _centred(self, rows: Matrix) -> Matrix:
        return rows if self._mean is None else rows - self._mean


class RandomizedSVD:
    """Projects onto about the top singular vectors of a sample, found by subspace iteration."""

    def __init__(self, sample: Matrix, rank: int, rng: np.random.Generator) -> None:
        self._used = np.unique(sample.indices) if sparse.issparse(sample) else None
        sample = self._narrowed(sample)
        self._basis = None
        if sample.shape[1] > rank:
            left = rng.standard_normal((sample.shape[0], min(rank, sample.shape[0])), dtype=np.float32)
            for _ in range(2):
                left = _orthonormal(sample @ (sample.T @ left))
            self._basis = _orthonormal(sample.T @ left)

    def __call__(self, rows: Matrix) -> Floats:
        rows = self._narrowed(rows)
        return dense(rows) if self._basis is None else rows @ self._basis

    def _narrowed(self, rows: Matrix) -> Matrix:
        return rows if self._used is None or not len(self._used) else rows[:, self._used]


def _orthonormal(tall: Floats) -> Floats:
    """Through the Gram matrix, which is several times faster than QR. The jitter copes with a low rank."""
    wide = tall.astype(np.float64)
    gram = wide.T @ wide
    gram[np.diag_indices_from(gram)] += 1e-11 * np.trace(gram) + 1e-30
    return tall @ np.linalg.inv(np.linalg.cholesky(gram, upper=True)).astype(tall.dtype)
