"""Logistic regression on fractional labels, by Newton steps from any start.

Tables here are classes × rows, since NumPy is slow along a short last axis.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fewlabels.learning.kernel_matrix import Index, centre_full_columns, compact, effective_ridge
from fewlabels.pool import Floats, Matrix, is_sparse

MAX_DIRECT_WIDTH = 128
INTERCEPT_PENALTY = 1e-6
"""As good as none, but a class without examples keeps a finite intercept."""


@dataclass(frozen=True, eq=False)
class Logistic:
    """A softmax model with the penalty λ‖W‖², which for two classes is the usual ½λ‖w‖² on w = W₁ − W₂."""

    rows: Matrix
    penalty: Floats
    """Its second derivative in each column's weight."""

    @classmethod
    def of(cls, rows: Matrix, ridge: float, intercept: bool = True) -> "Logistic":
        rows = compact(rows)
        if intercept:
            rows = centre_full_columns(rows)  # the intercept absorbs the shift
        sizes = np.asarray(_squared(rows).sum(axis=0)).ravel()
        penalty = np.full(rows.shape[1], 2 * effective_ridge(ridge, sizes))
        if not intercept:
            return cls(rows, penalty)
        ones = np.ones((rows.shape[0], 1))
        rows = sparse.hstack([rows, ones], "csr") if is_sparse(rows) else np.hstack([rows, ones])
        return cls(rows, np.append(penalty, INTERCEPT_PENALTY))

    def __getitem__(self, index: Index) -> "Logistic":
        return Logistic(self.rows[index], self.penalty)

    def log_probabilities(self, weights: Floats) -> Floats:
        scores = np.ascontiguousarray(weights @ self.rows.T)
        scores -= scores.max(axis=0)
        return scores - np.log(np.exp(scores).sum(axis=0))

    def fit(self, counts: Floats, start: Floats | None = None, steps: int = 50) -> Floats:
        """The weights, where counts[c, j] is how much row j counts as a case of class c."""
        weights = np.zeros((len(counts), len(self.penalty))) if start is None else start
        totals = counts.sum(axis=0)
        log_p = self.log_probabilities(weights)
        for _ in range(steps):
            p = np.exp(log_p)
            gradient = (totals * p - counts) @ self.rows + self.penalty * weights
            step = self._newton_step(p, totals, gradient)
            if np.vdot(step, gradient) < 1e-12:
                break
            loss = self._loss(counts, weights, log_p)
            for halvings in range(30):
                trial = weights - step / 2**halvings
                trial_log_p = self.log_probabilities(trial)
                if self._loss(counts, trial, trial_log_p) <= loss:
                    weights, log_p = trial, trial_log_p
                    break
            else:
                break
        return weights

    def _loss(self, counts: Floats, weights: Floats, log_p: Floats) -> float:
        return float(np.vdot(self.penalty * weights, weights) / 2 - np.vdot(counts, log_p))

    def _newton_step(self, p: Floats, totals: Floats, gradient: Floats) -> Floats:
        if len(p) == 2 and len(self.penalty) <= MAX_DIRECT_WIDTH and not is_sparse(self.rows):
            hessian = (self.rows.T * (2 * totals * p[0] * p[1])) @ self.rows + np.diag(self.penalty)
            step = np.linalg.solve(hessian, gradient[0])
            return np.array([step, -step])
        return self._inexact_step(p, totals, gradient)

    def _inexact_step(self, p: Floats, totals: Floats, gradient: Floats) -> Floats:
        """Conjugate gradients, which need only the Hessian's products."""
        from scipy.sparse.linalg import LinearOperator, cg

        rows, columns, weighted = self.rows, self.rows.T, totals * p

        def times_hessian(flat: Floats) -> Floats:
            direction = flat.reshape(gradient.shape)
            change = (rows @ direction.T).T
            pull = weighted * (change - (p * change).sum(axis=0))
            return ((columns @ pull.T).T + self.penalty * direction).ravel()

        diagonal = ((weighted * (1 - p)) @ _squared(rows) + self.penalty).ravel()
        hessian = LinearOperator((gradient.size, gradient.size), times_hessian, dtype=np.float64)
        step, _ = cg(hessian, gradient.ravel(), rtol=0.01, maxiter=25, M=sparse.diags(1 / diagonal))
        return step.reshape(gradient.shape)


def _squared(rows: Matrix) -> Matrix:
    return rows.power(2) if is_sparse(rows) else rows * rows
