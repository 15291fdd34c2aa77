"""What a strategy is given, and what it gives back. Rows are named by their position in the pool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np

from fewlabels.learning import Labels, Learner, Model
from fewlabels.pool import Bools, Floats, Ints, Matrix, Pool
from fewlabels.strategies import cascade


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
        mask[np.concatenate([self.labelled, self.pending, self.skipped])] = False
        return mask

    @cached_property
    def n_open(self) -> int:
        return int(np.count_nonzero(self.is_open))

    @cached_property
    def candidates(self) -> Ints:
        """Every row that may be chosen, shuffled, so that the seed breaks ties and not the file's order."""
        return self.sample(self.n_open)

    @property
    def has_model(self) -> bool:
        """False until two answers differ, unless the user gave probabilities."""
        return self.given_model is not None or self.labels.informative

    @property
    def model(self) -> Model:
        self.labels.task.with_classes("this strategy")
        return self.given_model or self.learner.fit(self.labels)

    def features(self, positions: Ints) -> Matrix:
        """A dense array, or a CSR matrix where the pool is sparse. Do not write to it."""
        return self.pool.take(positions).matrix

    def probabilities(self, positions: Ints) -> Floats:
        """Rows × classes. The model is fitted on first use."""
        return self.model.probabilities(self.pool.take(positions))

    def sample(self, size: int) -> Ints:
        """Up to `size` open rows, uniformly at random."""
        ranks = self.rng.choice(self.n_open, min(size, self.n_open), replace=False)
        closed = np.unique(np.concatenate([self.labelled, self.pending, self.skipped]))
        # From a rank among the open rows to a position, without listing a large pool's open rows.
        return ranks + (closed - np.arange(len(closed))).searchsorted(ranks, side="right")

    def shortlist(self, size: int) -> Ints:
        """The candidates, shuffled; or, with a note, the `size` that the model is least sure of."""
        if self.n_open <= size:
            return self.candidates
        kind = "least certain" if self.has_model else "random"
        self.note(f"chose among {size:,} {kind} rows of the {self.n_open:,} left")
        if not self.has_model:
            return self.sample(size)
        return self.rng.permutation(self.least_certain(size).positions)

    def least_certain(self, size: int) -> Picks:
        """The open rows with the smallest gap between their two likeliest answers."""
        return self.highest(partial(cascade.closeness, self.labels.class_task.margins), size)

    def highest(self, score: Callable[[Floats], Floats], size: int) -> Picks:
        """The open rows whose probabilities score highest, at the cost of one pass over the pool."""
        return Picks(*cascade.highest(self, score, size))

    def with_pending(self, positions: Ints) -> "Context":
        return replace(self, pending=np.concatenate([self.pending, positions]))

    def note(self, text: str) -> None:
        """Tell the user of anything done other than what was asked."""
        if text not in self.notes:
            self.notes.append(text)
