"""One step of self-training: a Gaussian for each class, fitted to the sample's soft labels.

The unlabelled rows show each class's shape far better than its few labelled ones can.
"""

from dataclasses import replace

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
# For texts, chosen on the seeds from 100 up of benchmarks/labels.
MANY_CLASSES, MANY_INVERSE_TEMPERATURE, MANY_VOTE_SHARPNESS, EVENING = 15, 40.0, 0.3, 0.3
STANDS_OUT, LEAST_SCORE, EXAMPLES_HALFWAY = 1.7, 0.3, 2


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
    is_text, n_classes = "sentence" in views.sample, targets.shape[1]
    if is_text and n_classes >= MANY_CLASSES and len(targets) < len(sample_scores):
        return _for_many_classes(views, sample_scores, labelled, targets, share)
    trained = _for_few_classes(views, sample_scores, labelled, targets, share)
    if is_text and n_classes == 2:
        scores = replace(trained, lift=np.zeros(2, np.float32), share=1.0)(sample_scores, views.sample)
        trained = replace(trained, lift=np.maximum(trained.lift, _lift_to_stand_out(scores, targets)))
    return trained


def _for_many_classes(
    views: Views, sample_scores: Floats, labelled: Rows, targets: Bools, share: float
) -> SelfTraining:
    """With few examples each, some classes swallow their neighbours, so their shares are made more even."""
    logits, rows = MANY_INVERSE_TEMPERATURE * sample_scores, views.sample["embedding"]
    in_sample, index = views.find(labelled)

    def soft_labels(offsets: Floats | float) -> Floats:
        chances = softmax(logits + offsets, axis=1)
        chances[index] = targets[in_sample]
        return chances

    shares, is_found = soft_labels(0.0).mean(axis=0), targets.any(axis=0)
    evened = (shares[is_found] + 1e-6) ** (1 - EVENING)
    shares[is_found] = evened * shares[is_found].sum() / evened.sum()
    labels = soft_labels(offsets := _offsets_for_shares(logits, shares))
    steps = linear_discriminant(rows, views.embedding_moments, labels)
    steps += (Rescale(scale=MANY_VOTE_SHARPNESS),)
    weight = WEIGHT / (1 + len(targets) / len(rows))
    lift = (1 - weight) * (offsets - offsets.mean()) / MANY_INVERSE_TEMPERATURE
    return SelfTraining(_votes(views, "embedding", steps, labels), weight, lift, share)


def _for_few_classes(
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
    return SelfTraining(_votes(views, view, logits, soft_labels), weight, lift, share)


def _votes(views: Views, view: str, logits: tuple[Step, ...], soft_labels: Floats) -> Formula:
    offsets = _offsets_for_shares(apply(logits, views.sample[view]), soft_labels.mean(axis=0))
    return Pipeline([view], (*logits, Rescale(-offsets), Softmax()))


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


def _lift_to_stand_out(scores: Floats, targets: Bools) -> Floats:
    """Of two classes, one wins where its score is `STANDS_OUT` standard deviations above its mean.

    The scores of a rare class seldom reach a half, so it would hardly ever be given. Where the class is very
    rare that deviation is mere noise, so the score that it needs rises with its examples to `LEAST_SCORE`.
    """
    chances, counts = (1 + scores - scores[:, ::-1]) / 2, targets.sum(axis=0)
    least = LEAST_SCORE * counts / (counts + EXAMPLES_HALFWAY)
    needed = np.maximum(chances.mean(axis=0) + STANDS_OUT * chances.std(axis=0), least)
    return (np.maximum(1 - 2 * needed, 0) * counts.all()).astype(np.float32)
