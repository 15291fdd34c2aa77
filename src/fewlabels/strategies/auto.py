"""The default: DED's criterion, on what the rows asked so far leave unknown."""

from typing import TYPE_CHECKING

import numpy as np

from fewlabels.learning.gaussian_process import Covariance
from fewlabels.learning.kernels import nearest
from fewlabels.learning.views import ViewedPool
from fewlabels.pool import Floats, Ints
from fewlabels.pool.ranking import fingerprints
from fewlabels.strategies.context import ROWS_PER_PICK, Context, Picks, in_chunks
from fewlabels.strategies.greedy import greedy_design_dense
from fewlabels.strategies.weighting import RANDOM_ROWS, Design, weighting_for

if TYPE_CHECKING:
    from fewlabels.themes.clustering import Clustering

MANY_CLASSES, THEMED_PER_CLASS, MOST_THEMED, THEMES_PER_ROW = 20, 2, 400, 1.4
SHORTLIST, LONG_SHORTLIST = 600, 1_500
CHUNK = 250
RANDOM_SHARE, RANDOM_FROM = 0.1, 100  # of a batch, from that many labels on
MOST_KNOWN, MOST_SCORED = 1_000, 20_000
LONGEST_RUN, UNLIKELY_RUN = 20, 0.2


def auto(context: Context, n: int) -> Picks:
    """The rows whose answers would most lower a Gaussian process's weighted variance, and a few at random."""
    themed = _theme_examples(context, n)
    if len(themed):
        if left := n - len(themed):
            themed = np.concatenate([themed, _designed(context.with_pending(themed), left).positions])
        return Picks(themed, np.arange(n, 0, -1.0))  # the criterion does not rate the themes' rows
    random_rows = _random_rows(context, n)
    if len(random_rows) == n:
        return Picks(random_rows, np.zeros(n))
    picks = _designed(context.with_pending(random_rows), n - len(random_rows))
    return Picks(np.concatenate([picks.positions, random_rows]), np.pad(picks.scores, (0, len(random_rows))))


def cold_start(context: Context, n: int) -> Picks:
    """A spread-out batch, for any strategy that cannot work until two answers differ."""
    return _designed(context, n)


def _theme_examples(context: Context, n: int) -> Ints:
    """With many classes the first job is a typical row of each, so ask one from each theme that has none."""
    labels, asked = context.labels, np.concatenate([context.labelled, context.pending])
    room = min(n, min(THEMED_PER_CLASS * labels.n_classes, MOST_THEMED) - len(asked))
    if labels.n_classes < MANY_CLASSES or room <= 0 or labels.multi_label or context.learner.hinted:
        return np.empty(0, np.intp)
    if context.has_users_model or "embedding" not in context.learner.views.sample:
        return np.empty(0, np.intp)
    n_themes = int(THEMES_PER_ROW * (len(asked) + room))
    return context.learner.kept(_clustering).representatives(n_themes, asked, context.is_open)[:room]


def _clustering(viewed: ViewedPool) -> "Clustering":
    from fewlabels.themes.clustering import Clustering  # scikit-learn is slow to import

    return Clustering(viewed.pool, viewed.seed)


def _random_rows(context: Context, n: int) -> Ints:
    """Uncertain rows never test what the model is sure of. Random ones find pockets with no label."""
    size = context.rng.binomial(n, RANDOM_SHARE) if len(context.labels) >= RANDOM_FROM else 0
    if not size:
        return np.empty(0, np.intp)
    rows = context.sample(size)
    known = np.concatenate([context.skipped, context.labelled, context.pending])
    return rows[_copies(context.map_rows(fingerprints, rows), context.map_rows(fingerprints, known)) > 0]


def _designed(context: Context, n: int) -> Picks:
    answered = context.rng.permutation(context.labelled)
    weighting, least = weighting_for(context.labels), ROWS_PER_PICK * n
    wide = (
        weighting.worth_scoring(context, least) if context.has_model else context.sample(least + RANDOM_ROWS)
    )
    asked = np.concatenate([context.skipped, answered, context.pending])
    positions, copies = _without_copies(context, wide, asked, n)
    if context.has_model:
        design = weighting.design(context, positions, n)
    else:
        context.note("cold start: no two answers differ yet, so the batch is spread over the data")
        design = Design(np.ones(len(positions)), Covariance(context.learner.views))
    weights, by_position = np.sqrt(copies) * design.weights, np.argsort(positions)
    if len(context.skipped):
        weights = weights * _unlike_skipped(context, positions)

    def choose_among(context: Context, rows: Ints, size: int) -> Picks:
        index = by_position[positions.searchsorted(rows, sorter=by_position)]
        shortlist, masses = _weighted_sample(context, weights[index], size)
        known = np.concatenate([answered, context.pending])[-MOST_KNOWN:]
        kernel = design.covariance.posterior(context.pool.take(rows[shortlist]), context.pool.take(known))
        kernel *= np.sqrt(masses, dtype=np.float32)
        kernel *= np.sqrt(masses, dtype=np.float32)[:, None]
        best, gains = greedy_design_dense(kernel, size, float(kernel.diagonal().mean()))
        return Picks(rows[shortlist[best]], gains)

    first, others = positions[design.first], np.delete(positions, design.first)
    picks = in_chunks(
        context.with_pending(first),
        n - len(first),
        choose_among,
        max_rows=len(others),
        max_batch=CHUNK,
        shortlist=lambda size: others,
    )
    gains = np.concatenate([np.full(len(first), picks.scores[0]), picks.scores])
    return Picks(np.concatenate([first, picks.positions]), np.minimum.accumulate(gains))


def _unlike_skipped(context: Context, positions: Ints) -> Floats:
    """1 for most rows, and less for a row among more skipped ones than chance would put together.

    A skip teaches the model nothing, so the rows around it still need a label. But a cluster of rows that
    nobody can answer stays uncertain for ever, and would fill every batch.
    """
    asked = context.rng.permutation(np.concatenate([context.skipped, context.labelled]))[:MOST_KNOWN]
    is_skipped, layout = np.isin(asked, context.skipped), context.learner.views.layout
    points, k = layout(context.pool.take(asked)), min(len(asked), LONGEST_RUN)
    neighbours = context.map_rows(lambda rows: nearest(layout(rows), points, k), positions)
    # How many of a row's nearest asked rows were skipped before the first that was answered.
    runs = is_skipped[neighbours].cumprod(axis=1).sum(axis=1)
    return np.clip(is_skipped.mean() ** runs / UNLIKELY_RUN, 1e-12, 1)


def _without_copies(context: Context, positions: Ints, known: Ints, n: int) -> tuple[Ints, Floats]:
    """One row of each unknown set of equal rows, and each set's size. Copies fill up to n."""
    known_marks = context.map_rows(fingerprints, known)
    copies = _copies(context.map_rows(fingerprints, positions), known_marks)
    if np.count_nonzero(copies) < n and len(positions) < context.n_open:
        positions = context.candidates
        copies = _copies(context.pool.map_blocks(fingerprints, np.concatenate)[positions], known_marks)
    n_kept = max(min(np.count_nonzero(copies), ROWS_PER_PICK * n + MOST_SCORED), n)
    kept = np.argsort(copies == 0, kind="stable")[:n_kept]
    return positions[kept], np.maximum(copies[kept], 1e-12)


def _copies(marks: np.ndarray, known_marks: np.ndarray) -> Floats:
    """For the first row of each unknown fingerprint, how many rows have it. For the others, 0."""
    _, first, counts = np.unique(marks, return_index=True, return_counts=True)
    copies = np.zeros(len(marks))
    copies[first] = counts
    return copies * ~np.isin(marks, known_marks)


def _weighted_sample(context: Context, weights: Floats, n: int) -> tuple[Ints, Floats]:
    """A shortlist drawn by weight, with masses that stand for the rows left out too (priority sampling)."""
    least = max(30 * n, 30 * context.labels.n_classes, SHORTLIST) if context.has_model else LONG_SHORTLIST
    size = min(least, LONG_SHORTLIST)
    priorities = weights / (1 - context.rng.random(len(weights)))
    order = np.argsort(-priorities)[: min(size + 1, np.count_nonzero(weights))]
    cut = float(priorities[order[size]]) if len(order) > size else 0.0
    masses = np.maximum(weights[order[:size]], cut)
    return order[:size], masses / masses.max()
