"""Finds the rows that a model is least sure of, in one pass over a pool of any size."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fewlabels.learning import Model
from fewlabels.learning.screen import LinearScreen
from fewlabels.pool import Floats, Ints, Rows
from fewlabels.pool.blocks import BLOCK_ROWS

if TYPE_CHECKING:
    from fewlabels.strategies.context import Context

SCREENED = 1_500  # doubtful rows kept from the pass, at least
FRESH = 500  # random rows added to them


def highest(context: "Context", score: Callable[[Floats], Floats], size: int) -> tuple[Ints, Floats]:
    """The open rows whose probabilities score highest, best first, and those scores."""
    score_rows = partial(_score_rows, context.model, score)
    if not context.model.screened:
        return _highest_open(context, score_rows, size)
    positions = worth_scoring(context, size)
    scores = in_blocks(context, score_rows, positions)
    best = np.argsort(-scores, kind="stable")[:size]
    return positions[best], scores[best]


def worth_scoring(context: "Context", size: int) -> Ints:
    """At least `size` open rows, shuffled: all of a small pool, or else the doubtful and some at random."""
    sample, size = context.learner.views.positions, max(size, SCREENED)
    if context.n_open <= len(sample) + 2 * (size + FRESH):
        return context.candidates
    if context.model.screened:
        context.note(f"a linear pass over all {len(context.pool):,} rows chose which to score in full")
        screen = LinearScreen.fit(context.pool, context.learner.views, context.labels, context.rng)
        doubtful, _ = _highest_open(context, screen.uncertainty, size, linear=True)
    else:
        doubtful, _ = highest(context, partial(closeness, context.labels.class_task.margins), size)
    # The sample is scored already, and random rows show what a linear model cannot see.
    random_rows = [sample[context.is_open[sample]], context.sample(FRESH)]
    return context.rng.permutation(np.unique(np.concatenate([doubtful, *random_rows])))


def closeness(margins: Callable[[Floats], Floats], probabilities: Floats) -> Floats:
    """1 for a toss-up between the two likeliest answers, 0 for a certain one."""
    return 1 - margins(probabilities)


def in_blocks(context: "Context", function: Callable[[Rows], np.ndarray], positions: Ints) -> np.ndarray:
    """`function` of these rows, without holding them all at once."""
    blocks = np.array_split(positions, len(positions) // (4 * BLOCK_ROWS) + 1)
    return np.concatenate([function(context.pool.take(block)) for block in blocks])


def _highest_open(
    context: "Context", score: Callable[[Rows], Floats], size: int, linear: bool = False
) -> tuple[Ints, Floats]:
    n_closed = len(context.pool) - context.n_open
    positions, scores = context.pool.highest(score, size + n_closed, context.rng, linear=linear)
    kept = np.flatnonzero(context.is_open[positions])[:size]
    return positions[kept], scores[kept]


def _score_rows(model: Model, score: Callable[[Floats], Floats], rows: Rows) -> Floats:
    return score(model.probabilities(rows))
