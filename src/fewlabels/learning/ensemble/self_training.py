"""One step of self-training: a Gaussian for each class, fitted to the sample's soft labels.

The unlabelled rows show each class's shape far better than its few labelled ones can.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg
from scipy.special import softmax

from fewlabels.learning.kernels import squared_norms
from fewlabels.learning.views import ViewMatrices, Views
from fewlabels.pool import Bools, Floats, Rows
from fewlabels.pool.threads import one_blas_thread

WEIGHT, LEAST_WEIGHT = 0.28, 0.005
INVERSE_TEMPERATURE = 15.0
ROWS_PER_CLASS = 300
LINEAR_SHRINKAGE, QUADRATIC_SHRINKAGE = 1.0, 0.15
QUADRATIC_TEMPERATURE = 2.5
WIDEST_QUADRATIC = 128
RARE_LIFT, RARE_BELOW = 0.4, 0.4


class SelfTraining:
    def __init__(self, views: Views, sample_scores: Floats, labelled: Rows, targets: Bools) -> None:
        sample, n_labels = views.sample, len(targets)
        soft_labels = softmax(INVERSE_TEMPERATURE * sample_scores, axis=1)
        in_sample, index = views.find(labelled)
        soft_labels[index] = targets[in_sample]
        self.lift = _lift_for_rare_classes(soft_labels.mean(axis=0), targets)
        # It tells less when classes have few rows each, and as the labels catch up with the sample.
        n_rows, n_classes = soft_labels.shape
        self._weight = WEIGHT * min(n_rows / (n_classes * ROWS_PER_CLASS), 1) / (1 + 4 * n_labels / n_rows)
        self._discriminant: Callable[[Floats], Floats]
        if self._weight < LEAST_WEIGHT:
            return
        if "embedding" in sample:
            self._view = "embedding"
            self._discriminant = LinearDiscriminant(sample["embedding"], views.embedding_moments, soft_labels)
        else:
            narrow_table = "ranks" in sample and sample["ranks"].shape[1] <= WIDEST_QUADRATIC
            self._view = (
                "embedding_lsa" if "embedding_lsa" in sample else "ranks" if narrow_table else "values"
            )
            self._discriminant = QuadraticDiscriminant(sample[self._view], soft_labels)
        self._offsets = _offsets_for_shares(self._discriminant(sample[self._view]), soft_labels.mean(axis=0))

    def refine(self, scores: Floats, seen: ViewMatrices) -> Floats:
        if self._weight < LEAST_WEIGHT:
            return scores + self.lift
        votes = softmax(self._discriminant(seen[self._view]) + self._offsets, axis=1)
        return scores + self._weight * (votes - scores) + self.lift


class LinearDiscriminant:
    """One covariance for all classes. `moments` is rowsᵀrows / n, which stays the same between rounds."""

    def __init__(self, rows: Floats, moments: Floats, soft_labels: Floats) -> None:
        shares, means = _shares_and_means(rows, soft_labels)
        within = moments - (means.T * shares) @ means
        within[np.diag_indices_from(within)] += LINEAR_SHRINKAGE * np.trace(within) / len(within) + 1e-5
        with one_blas_thread():
            weights = linalg.cho_solve(linalg.cho_factor(within), means.T)
        self._weights = weights.astype(np.float32)
        self._offsets = (np.log(shares) - (means.T * weights).sum(axis=0) / 2).astype(np.float32)

    def __call__(self, rows: Floats) -> Floats:
        return rows @ self._weights + self._offsets


class QuadraticDiscriminant:
    def __init__(self, rows: Floats, soft_labels: Floats) -> None:
        shares, means = _shares_and_means(rows, soft_labels)
        self._means = means.astype(np.float32)
        covariances = np.empty((len(shares), rows.shape[1], rows.shape[1]))
        for covariance, mean, weights in zip(covariances, self._means, soft_labels.T, strict=True):
            members = np.flatnonzero(weights > 1e-3)
            centred = (rows[members] - mean) * np.sqrt(weights[members, None])
            covariance[:] = centred.T @ centred / max(weights[members].sum(), 1e-3)
        spread = shares @ np.einsum("cii->c", covariances) / rows.shape[1]
        factors = np.linalg.cholesky(
            covariances + (QUADRATIC_SHRINKAGE * spread + 1e-5) * np.eye(rows.shape[1])
        )
        self._whiteners = np.linalg.inv(factors).transpose(0, 2, 1).astype(np.float32)
        self._offsets = (np.log(shares) - np.log(np.einsum("cii->ci", factors)).sum(axis=1)).astype(
            np.float32
        )

    def __call__(self, rows: Floats) -> Floats:
        whitened = (
            (rows - mean) @ whitener for mean, whitener in zip(self._means, self._whiteners, strict=True)
        )
        distances = np.column_stack([squared_norms(each) for each in whitened])
        return (self._offsets - distances / 2) / QUADRATIC_TEMPERATURE


def _shares_and_means(rows: Floats, soft_labels: Floats) -> tuple[Floats, Floats]:
    sizes = soft_labels.sum(axis=0, dtype=np.float64) + 1e-6
    return sizes / len(rows), (soft_labels.T @ rows) / sizes[:, None]


def _offsets_for_shares(logits: Floats, shares: Floats) -> Floats:
    """Keeps each class's share of the sample. A broad class would otherwise swallow its neighbours."""
    odds = softmax(logits.astype(np.float64), axis=1) + 1e-12
    factors = np.ones(len(shares))
    for _ in range(30):
        factors = (shares + 1e-9) * len(odds) / ((1 / (odds @ factors)) @ odds)
    return np.log(factors).astype(np.float32)


def _lift_for_rare_classes(shares: Floats, targets: Bools) -> Floats:
    """Squared error neglects small classes, so one with well under an even share wins close calls."""
    shortfall = np.maximum(1 - shares * len(shares) / RARE_BELOW, 0)
    return (RARE_LIFT / len(shares) * shortfall * targets.any(axis=0)).astype(np.float32)
