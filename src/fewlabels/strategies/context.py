"""What a strategy is given, and what it gives back. Rows are named by their position in the pool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import ceil
from typing import Any, TypeAlias, cast

import numpy as np

from fewlabels.learning import Labels, Learner, Model
from fewlabels.learning.ensemble import Ensemble
from fewlabels.pool import Bools, Floats, Ints, Matrix, Pool, Rows

SCREENED = 1_500  # the fewest uncertain rows that a pass over a large pool keeps
FRESH = 500  # random rows added to them
VALUES_AT_ONCE = 8_000_000

ROWS_PER_PICK = 4
"""The least choice that a shortlist leaves to a large batch."""


@dataclass(frozen=True)
class Picks:
    positions: Ints
    """Most useful first."""
    scores: Floats
    state: Any = None
    """Plain data, which comes back as `context.state` in the next round."""

    @classmethod
    def highest(cls, positions: Ints, scores: Floats, n: int) -> "Picks":
        """The n best. A tie goes to the earlier entry, so pass positions shuffled, as a context does."""
        best = np.argsort(-scores, kind="stable")[:n]
        return cls(positions[best], scores[best])


Strategy: TypeAlias = Callable[["Context", int], Picks | Sequence[int] | Ints]


@dataclass(frozen=True, eq=False)
class Context:
    learner: Learner
    labels: Labels
    pending: Ints
    """Rows that someone is labelling now."""
    skipped: Ints
    rng: np.random.Generator
    state: Any = None
    given_model: Model | None = None
    notes: list[str] = field(default_factory=list)
    left_out: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    """Rows that may not be chosen this time. Unlike a skip, that says nothing of them."""

    @property
    def pool(self) -> Pool:
        return self.learner.pool

    @property
    def labelled(self) -> Ints:
        return self.labels.positions

    @cached_property
    def is_open(self) -> Bools:
        """For each row of the pool, whether it may be chosen."""
        mask = np.ones(len(self.pool), dtype=bool)
        mask[self._closed] = False
        return mask

    @property
    def _closed(self) -> Ints:
        return np.concatenate([self.labelled, self.pending, self.skipped, self.left_out])

    @cached_property
    def n_open(self) -> int:
        return int(np.count_nonzero(self.is_open))

    @cached_property
    def candidates(self) -> Ints:
        """Every row that may be chosen, shuffled, so that the seed breaks ties and not the file's order."""
        return self.sample(self.n_open)

    @property
    def has_model(self) -> bool:
        """False until two answers differ, unless the user gave probabilities or hints."""
        return self.given_model is not None or self.labels.informative or self.learner.hinted

    @property
    def has_users_model(self) -> bool:
        """Whether the user gave a model or its probabilities."""
        return self.given_model is not None or self.learner.estimator is not None

    @property
    def prefers_model(self) -> bool:
        """Whether a strategy should ask `model`, not fit its own: it is the user's, or rests on hints."""
        return self.has_users_model or not self.labels.informative

    @property
    def model(self) -> Model:
        """The model of classes, which is fitted on first use."""
        self.require_classes()
        return self.given_model or self.learner.classifier(self.labels)

    def require_classes(self, name: str = "") -> None:
        """Raises an InputError that names the strategy, unless the answers are classes."""
        subject = f"the strategy {name}" if name else "this strategy"
        self.labels.task.with_classes(f"unlike auto, random, ted and ded, {subject}")

    def features(self, positions: Ints) -> Matrix:
        """A dense array, or a CSR matrix where the pool is sparse. Do not write to it."""
        return self.pool.take(positions).matrix

    def probabilities(self, positions: Ints) -> Floats:
        """Rows × classes. The model is fitted on first use."""
        return self.model.probabilities(self.pool.take(positions))

    def sample(self, size: int) -> Ints:
        """Up to `size` open rows, uniformly at random."""
        ranks = self.rng.choice(self.n_open, min(size, self.n_open), replace=False)
        closed = np.unique(self._closed)
        # From a rank among the open rows to a position, without listing a large pool's open rows.
        return ranks + (closed - np.arange(len(closed))).searchsorted(ranks, side="right")

    def shortlist(self, size: int) -> Ints:
        """The candidates, shuffled; or, with a note, the `size` that the model is least sure of.

        They are random rows while there is no model, and where the answers are numbers.
        """
        if self.has_model and self.labels.task.has_classes and self.n_open > size:
            self.note(f"chose among {size:,} least certain rows of the {self.n_open:,} left")
            return self.rng.permutation(self.least_certain(size).positions)
        return self.random_shortlist(size)

    def random_shortlist(self, size: int) -> Ints:
        """`shortlist` for a strategy that never asks the model."""
        if self.n_open <= size:
            return self.candidates
        self.note(f"chose among {size:,} random rows of the {self.n_open:,} left")
        return self.sample(size)

    def least_certain(self, size: int) -> Picks:
        """The open rows with the smallest gap between their two likeliest answers."""
        return self.highest(partial(_closeness, self.labels.head.margins), size)

    def highest(self, score: Callable[[Floats], Floats], size: int) -> Picks:
        """The open rows whose probabilities score highest, at the cost of one pass over the pool."""
        score_rows = partial(_score_rows, self.model, score)
        if not self.model.screened:
            return self._highest_open(score_rows, size)
        positions = self.worth_scoring(size)
        return Picks.highest(positions, self.map_rows(score_rows, positions), size)

    def worth_scoring(self, size: int) -> Ints:
        """At least `size` open rows, shuffled: all of a small pool, or else the uncertain and some at random.

        This is the cascade: on a large pool, a linear model chooses the rows that the default model scores.
        """
        sample, size = self.learner.views.positions, max(size, SCREENED)
        if self.n_open <= len(sample) + 2 * (size + FRESH):
            return self.candidates
        if self.model.screened:
            self.note(f"a linear pass over all {len(self.pool):,} rows chose which to score in full")
            screen = cast(Ensemble, self.model).screen(self.pool, self.labels, self.rng)
            uncertain = self._highest_open(screen, size, linear=True)
        else:
            uncertain = self.least_certain(size)
        # The sample is scored already, and random rows show what a linear model cannot see.
        rows = [uncertain.positions, sample[self.is_open[sample]], self.sample(FRESH)]
        return self.rng.permutation(np.unique(np.concatenate(rows)))

    def map_rows(self, function: Callable[[Rows], np.ndarray], positions: Ints) -> np.ndarray:
        """`function` of these rows, without holding them all at once."""
        width = sum(part.shape[1] for part in self.pool.parts.values())
        # A sparse part is far wider than what it stores, hence the floor.
        blocks = np.array_split(positions, len(positions) // max(VALUES_AT_ONCE // width, 2_000) + 1)
        return np.concatenate([function(self.pool.take(block)) for block in blocks])

    def with_pending(self, positions: Ints) -> "Context":
        return replace(self, pending=np.concatenate([self.pending, positions]))

    def note(self, text: str) -> None:
        """Tell the user of anything done other than what was asked."""
        if text not in self.notes:
            self.notes.append(text)

    def _highest_open(self, score: Callable[[Rows], Floats], size: int, linear: bool = False) -> Picks:
        n_closed = len(self.pool) - self.n_open
        positions, scores = self.pool.highest(score, size + n_closed, self.rng, linear=linear)
        kept = np.flatnonzero(self.is_open[positions])[:size]
        return Picks(positions[kept], scores[kept])


def _closeness(margins: Callable[[Floats], Floats], probabilities: Floats) -> Floats:
    """1 for a toss-up between the two likeliest answers, 0 for a certain one."""
    return 1 - margins(probabilities)


def _score_rows(model: Model, score: Callable[[Floats], Floats], rows: Rows) -> Floats:
    return score(model.probabilities(rows))


def in_chunks(
    context: Context,
    n: int,
    choose_among: Callable[[Context, Ints, int], Picks],
    *,
    max_rows: int,
    max_batch: int,
    shortlist: Callable[[int], Ints] | None = None,
) -> Picks:
    """Runs a strategy within its limits: on a shortlist, and for a large batch on random shares of that.

    Args:
        context: The strategy's context.
        n: The size of the batch.
        choose_among: Takes a context in which the earlier chunks are pending, the rows to choose among,
            and how many to choose.
        max_rows: The most rows that `choose_among` can take.
        max_batch: The most rows that it can choose.
        shortlist: Gives about that many open rows, shuffled. By default it is `context.shortlist`.
    """
    rows = (shortlist or context.shortlist)(max(max_rows, ROWS_PER_PICK * n))
    n_chunks = min(max(ceil(len(rows) / max_rows), ceil(n / max_batch)), n)
    if n_chunks == 1:
        return choose_among(context, rows, n)
    context.note(f"chose the batch in {n_chunks:,} parts, each from its own random share of the rows")
    chunks = []
    for first in range(n_chunks):
        chunks.append(choose_among(context, rows[first::n_chunks], len(range(first, n, n_chunks))))
        context = context.with_pending(chunks[-1].positions)
    return Picks.highest(
        np.concatenate([chunk.positions for chunk in chunks]),
        np.concatenate([chunk.scores for chunk in chunks]),
        n,
    )
