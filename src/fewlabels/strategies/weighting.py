"""How strategies weigh rows by what the model does not know of them. Classes and numbers differ in that."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, cast

import numpy as np

from fewlabels.learning import Labels
from fewlabels.learning.gaussian_process import Covariance
from fewlabels.learning.regression import RegressionEnsemble
from fewlabels.pool import Floats, Ints
from fewlabels.strategies.context import Context

SHARPEST, LABELS_PER_POWER = 5, 18
SHARPEST_WITH_HINTS = 10  # most rows are then right already, and only the doubtful ones pay
RANDOM_ROWS = 4_000

# A class is rare with fewer examples than ENOUGH, and SHORT_BY times fewer than the mean class.
ENOUGH, SHORT_BY = 5, 4
SHARE_OF_BATCH = 0.3


@dataclass(frozen=True)
class Design:
    """What `auto` needs to choose among some rows."""

    weights: Floats
    covariance: Covariance
    first: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    """The indices of rows to ask in any case."""


class Weighting(Protocol):
    """Every method needs `context.has_model`."""

    def worth_scoring(self, context: Context, size: int) -> Ints:
        """At least `size` open rows, shuffled, for `auto` to choose among."""

    def design(self, context: Context, positions: Ints, n: int) -> Design:
        """The design for a batch of n among these rows."""

    def certainty(self, context: Context, positions: Ints, svm_scores: Callable[[], Floats]) -> Floats:
        """DED's |f| of these rows. `svm_scores` fits the paper's own classifier."""


class ByMargin:
    """For classes: a row counts as far as its two likeliest answers are close."""

    def worth_scoring(self, context: Context, size: int) -> Ints:
        return context.worth_scoring(size)

    def design(self, context: Context, positions: Ints, n: int) -> Design:
        scores = context.map_rows(context.model.scores, positions)
        # An early model's uncertainty means little, so it counts for more as the labels grow.
        power = SHARPEST if context.given_model else min(len(context.labels) / LABELS_PER_POWER, SHARPEST)
        if context.learner.hinted and not context.given_model:
            power = SHARPEST_WITH_HINTS
        weights = np.clip(1 - context.labels.head.margins(scores), 1e-3, 1) ** power
        return Design(weights, Covariance(context.learner.views), likely_examples(context.labels, scores, n))

    def certainty(self, context: Context, positions: Ints, svm_scores: Callable[[], Floats]) -> Floats:
        if context.prefers_model:
            return users_distances(context, positions)
        return context.labels.head.boundary_distances(svm_scores())


class BySpread:
    """For numbers: a row counts as far as its interval is wide. There is no boundary to search a pool for."""

    def worth_scoring(self, context: Context, size: int) -> Ints:
        return context.sample(size + RANDOM_ROWS)

    def design(self, context: Context, positions: Ints, n: int) -> Design:
        if context.has_users_model:  # its intervals all have one width
            return Design(np.ones(len(positions)), Covariance(context.learner.views))
        model = cast(RegressionEnsemble, context.learner.fit(context.labels))
        return Design(context.map_rows(model.uncertainty, positions), model.covariance)

    def certainty(self, context: Context, positions: Ints, svm_scores: Callable[[], Floats]) -> Floats:
        weights = self.design(context, positions, 0).weights
        return np.median(weights) / weights


def weighting_for(labels: Labels) -> Weighting:
    return ByMargin() if labels.task.has_classes else BySpread()


def users_distances(context: Context, rows: Ints) -> Floats:
    """|f| as half the log-odds, which for a model with only a decision function is that function again."""
    p = np.clip(context.probabilities(rows).astype(np.float64), 1e-12, 1 - 1e-12)
    head = context.labels.head
    return head.boundary_distances(head.svm_scores(p))


def likely_examples(labels: Labels, scores: Floats, n: int) -> Ints:
    """The rows that score highest for the rare classes, taken in turn, up to a share of the batch.

    A class with no example scores highest far from every labelled row, which is where to look for it.
    """
    if scores.shape[1] != labels.n_classes:
        return np.empty(0, np.intp)
    counts = labels.targets.sum(axis=0)
    rare = np.flatnonzero((counts < ENOUGH) & (SHORT_BY * (counts + 0.5) < counts.mean()))
    room = min(int(SHARE_OF_BATCH * n), int((ENOUGH - counts[rare]).sum()))
    in_turn = np.argsort(-scores[:, rare[np.argsort(counts[rare])]], axis=0)[:room].ravel()
    return in_turn[np.sort(np.unique(in_turn, return_index=True)[1])][:room]
