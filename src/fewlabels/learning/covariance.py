"""The covariance of rows under a Gaussian process that has seen some answers."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from fewlabels.learning.ensemble.ridge import KernelFunction
from fewlabels.learning.kernels import Radial
from fewlabels.learning.views import Views
from fewlabels.pool import Floats, Rows
from fewlabels.pool.threads import one_blas_thread

JITTER = 1e-3  # outweighs float32 rounding, on which the greedy solver would diverge


@dataclass(frozen=True)
class Covariance:
    views: Views
    view: str | None = None
    """The view that the kernel takes. By default it is the views' layout."""
    kernel: KernelFunction = Radial("rbf", 0.5)  # noqa: RUF009 (it is frozen)
    noise: float = 0.1
    """The variance of one answer."""

    def posterior(self, rows: Rows, known: Rows) -> Floats:
        """The covariance of `rows` once the answers to `known` have been seen."""
        points = self._points(rows)
        covariance = self.kernel(points, points)
        jitter = JITTER * covariance.diagonal().mean()
        if len(known):
            seen = self._points(known)
            exact = seen.astype(np.float64)
            gram = self.kernel(exact, exact) + self.noise * np.eye(len(seen))
            with one_blas_thread():
                factor = linalg.cholesky(gram, lower=True).astype(np.float32)
                explained = linalg.solve_triangular(factor, self.kernel(seen, points), lower=True)
            covariance -= explained.T @ explained
        covariance[np.diag_indices_from(covariance)] += jitter
        return covariance

    def _points(self, rows: Rows) -> Floats:
        return self.views.see(rows, structure=False)[self.view] if self.view else self.views.layout(rows)
