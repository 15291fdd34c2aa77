"""The default: DED's criterion, on what the rows asked so far leave unknown."""

import numpy as np
from scipy import linalg

from fewlabels.learning.kernels import rbf
from fewlabels.pool import Floats, Ints
from fewlabels.pool.copies import fingerprints
from fewlabels.pool.threads import one_blas_thread
from fewlabels.strategies import cascade
from fewlabels.strategies.context import Context, Picks
from fewlabels.strategies.greedy import greedy_design_dense
from fewlabels.strategies.thin_classes import likely_examples

GAMMA, NOISE = 0.5, 0.1  # of the Gaussian process: its RBF kernel, and an answer's variance
JITTER = 1e-3  # outweighs float32 rounding, on which the greedy solver would diverge
SHARPEST, LABELS_PER_POWER = 5, 18
SHORTLIST, LONG_SHORTLIST = 600, 1_500
CHUNK = 250
MOST_KNOWN, MOST_SCORED = 1_000, 20_000
ROWS_PER_PICK, COLD_START_ROWS = 3, 4_000


def auto(context: Context, n: int) -> Picks:
    known = np.concatenate([context.skipped, context.rng.permutation(context.labelled), context.pending])
    least = ROWS_PER_PICK * n
    wide = (
        cascade.worth_scoring(context, least)
        if context.has_model
        else context.sample(least + COLD_START_ROWS)
    )
    positions, copies = _without_copies(context, wide, known, n)
    weights = np.sqrt(copies)
    chosen: Ints = np.empty(0, np.intp)
    if context.has_model:
        scores = cascade.in_blocks(context, context.model.scores, positions)
        # An early model's doubts mean little, so they count for more as the labels grow.
        power = SHARPEST if context.given_model else min(len(context.labels) / LABELS_PER_POWER, SHARPEST)
        weights *= np.clip(1 - context.labels.class_task.margins(scores), 1e-3, 1) ** power
        chosen = likely_examples(context.labels, scores, n)
    else:
        context.note("cold start: no two answers differ yet, so the batch is spread over the data")
    sought, gains = len(chosen), np.empty(0)
    while len(chosen) < n:
        weights[chosen] = 0
        size = min(n - len(chosen), CHUNK)
        shortlist, masses = _weighted_sample(context, weights, size)
        kernel = _unexplained(context, positions[shortlist], np.concatenate([known, positions[chosen]]))
        kernel *= np.sqrt(masses, dtype=np.float32)
        kernel *= np.sqrt(masses, dtype=np.float32)[:, None]
        best, more_gains = greedy_design_dense(kernel, size, kernel.diagonal().mean())
        chosen, gains = np.concatenate([chosen, shortlist[best]]), np.concatenate([gains, more_gains])
    return Picks(positions[chosen], np.minimum.accumulate(np.concatenate([np.full(sought, gains[0]), gains])))


def cold_start(context: Context, n: int) -> Picks:
    """A spread-out batch, for any strategy that cannot work until two answers differ."""
    return auto(context, n)


def _without_copies(context: Context, positions: Ints, known: Ints, n: int) -> tuple[Ints, Floats]:
    """One row of each unknown set of equal rows, and each set's size. Copies fill up to n."""
    known_marks = cascade.in_blocks(context, fingerprints, known)

    def distinct(marks: np.ndarray) -> Floats:
        _, first, counts = np.unique(marks, return_index=True, return_counts=True)
        copies = np.zeros(len(marks))
        copies[first] = counts
        return copies * ~np.isin(marks, known_marks)

    copies = distinct(cascade.in_blocks(context, fingerprints, positions))
    if np.count_nonzero(copies) < n and len(positions) < context.n_open:
        positions = context.candidates
        copies = distinct(context.pool.map_blocks(fingerprints, np.concatenate)[positions])
    n_kept = max(min(np.count_nonzero(copies), ROWS_PER_PICK * n + MOST_SCORED), n)
    kept = np.argsort(copies == 0, kind="stable")[:n_kept]
    return positions[kept], np.maximum(copies[kept], 1e-12)


def _weighted_sample(context: Context, weights: Floats, n: int) -> tuple[Ints, Floats]:
    """A shortlist drawn by weight, with masses that stand for the rows left out too (priority sampling)."""
    size = (
        np.clip(30 * max(n, context.labels.n_classes), SHORTLIST, LONG_SHORTLIST)
        if context.has_model
        else LONG_SHORTLIST
    )
    priorities = weights / (1 - context.rng.random(len(weights)))
    order = np.argsort(-priorities)[: min(size + 1, np.count_nonzero(weights))]
    masses = np.maximum(weights[order[:size]], priorities[order[size]] if len(order) > size else 0)
    return order[:size], masses / masses.max()


def _unexplained(context: Context, positions: Ints, known: Ints) -> Floats:
    """The covariance of these rows under a Gaussian process that has seen the known ones."""
    rows = context.learner.views.layout(context.pool.take(positions))
    kernel = rbf(rows, rows, GAMMA)
    if len(known):
        seen = context.learner.views.layout(context.pool.take(known[-MOST_KNOWN:]))
        gram = rbf(seen, seen, GAMMA) + NOISE * np.eye(len(seen), dtype=np.float32)
        with one_blas_thread():
            factor = linalg.cholesky(gram, lower=True)
            explained = linalg.solve_triangular(factor, rbf(seen, rows, GAMMA), lower=True)
        kernel -= explained.T @ explained
    kernel[np.diag_indices_from(kernel)] += JITTER
    return kernel
