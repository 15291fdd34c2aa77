"""One step of self-training: a Gaussian for each class, fitted to the sample's soft labels.

The unlabelled rows show each class's shape far better than its few labelled ones can.
"""

import numpy as np
from scipy import linalg
from scipy.special import softmax

from fewlabels.archive import operation
from fewlabels.learning.operations import (
    Formula,
    Gaussians,
    Pipeline,
    Projection,
    Rescale,
    Softmax,
    Step,
    ViewMatrices,
    apply,
)
from fewlabels.learning.views import Views
from fewlabels.pool import Bools, Floats, Rows
from fewlabels.pool.threads import one_blas_thread

WEIGHT, LEAST_WEIGHT = 0.28, 0.005
INVERSE_TEMPERATURE = 15.0
ROWS_PER_CLASS = 300
LINEAR_SHRINKAGE, QUADRATIC_SHRINKAGE = 1.0, 0.15
QUADRATIC_TEMPERATURE = 2.5
WIDEST_QUADRATIC = 128
RARE_LIFT, RARE_BELOW = 0.4, 0.4


@operation("self_training")
class SelfTraining:
    """Moves scores by `weight` towards the Gaussians' votes, and adds `lift`. Both count `share` times."""

    votes: Formula | None
    weight: float
    lift: Floats
    share: float

    def __call__(self, scores: Floats, seen: ViewMatrices) -> Floats:
        moved = scores + self.weight * (self.votes(seen) - scores) if self.votes else scores
        return scores + self.share * (moved + self.lift - scores)


def self_train(
    views: Views, sample_scores: Floats, labelled: Rows, targets: Bools, share: float
) -> SelfTraining:
    sample, n_labels = views.sample, len(targets)
    soft_labels = softmax(INVERSE_TEMPERATURE * sample_scores, axis=1)
    in_sample, index = views.find(labelled)
    soft_labels[index] = targets[in_sample]
    lift = _lift_for_rare_classes(soft_labels.mean(axis=0), targets)
    # It tells less when classes have few rows each, and as the labels catch up with the sample.
    n_rows, n_classes = soft_labels.shape
    weight = WEIGHT * min(n_rows / (n_classes * ROWS_PER_CLASS), 1) / (1 + 4 * n_labels / n_rows)
    if weight < LEAST_WEIGHT:
        return SelfTraining(None, 0.0, lift, share)
    if "embedding" in sample:
        view, logits = (
            "embedding",
            linear_discriminant(sample["embedding"], views.embedding_moments, soft_labels),
        )
    else:
        narrow_table = "ranks" in sample and sample["ranks"].shape[1] <= WIDEST_QUADRATIC
        view = "embedding_lsa" if "embedding_lsa" in sample else "ranks" if narrow_table else "values"
        logits = quadratic_discriminant(sample[view], soft_labels)
    offsets = _offsets_for_shares(apply(logits, sample[view]), soft_labels.mean(axis=0))
    return SelfTraining(Pipeline([view], (*logits, Rescale(-offsets), Softmax())), weight, lift, share)


def linear_discriminant(rows: Floats, moments: Floats, soft_labels: Floats) -> tuple[Step, ...]:
    """One covariance for all classes. `moments` is rowsᵀrows / n, which stays the same between rounds."""
    shares, means = _shares_and_means(rows, soft_labels)
    within = moments - (means.T * shares) @ means
    within[np.diag_indices_from(within)] += LINEAR_SHRINKAGE * np.trace(within) / len(within) + 1e-5
    with one_blas_thread():
        weights = linalg.cho_solve(linalg.cho_factor(within), means.T)
    offsets = np.log(shares) - (means.T * weights).sum(axis=0) / 2
    return Projection(weights.astype(np.float32)), Rescale(-offsets.astype(np.float32))


def quadratic_discriminant(rows: Floats, soft_labels: Floats) -> tuple[Step, ...]:
    shares, means = _shares_and_means(rows, soft_labels)
    means = means.astype(np.float32)
    covariances = np.empty((len(shares), rows.shape[1], rows.shape[1]))
    for covariance, mean, weights in zip(covariances, means, soft_labels.T, strict=True):
        members = np.flatnonzero(weights > 1e-3)
        centred = (rows[members] - mean) * np.sqrt(weights[members, None])
        covariance[:] = centred.T @ centred / max(weights[members].sum(), 1e-3)
    spread = shares @ np.einsum("cii->c", covariances) / rows.shape[1]
    factors = np.linalg.cholesky(covariances + (QUADRATIC_SHRINKAGE * spread + 1e-5) * np.eye(rows.shape[1]))
    whiteners = np.linalg.inv(factors).transpose(0, 2, 1).astype(np.float32)
    offsets = np.log(shares) - np.log(np.einsum("cii->ci", factors)).sum(axis=1)
    return Gaussians(means, whiteners, offsets.astype(np.float32)), Rescale(scale=1 / QUADRATIC_TEMPERATURE)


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
