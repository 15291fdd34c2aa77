"""What a goal is given: the answers, the rows that are out, the rounds so far and the learner."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from fewlabels.answers.classes import ClassList
from fewlabels.goals.rounds import Draws, Round, draw, frame_changes
from fewlabels.learning import Labels, Learner, Predictions
from fewlabels.pool import Bools, Floats, Ints, Rows

G = TypeVar("G")
T = TypeVar("T")

SURVEYED = 10_000
DRAWING = int.from_bytes(b"draw")
# A pass over a pool this large is slow. So its rounds draw ahead, and the passes grow only as a logarithm.
LARGE_POOL, AHEAD = 50_000, 0.25


@dataclass(frozen=True, eq=False)
class Situation:
    """Rows are named by position."""

    labels: Labels
    n_rows: int
    numbers: Sequence[int]
    """The class number of each column of the labels."""
    pending: Collection[int] = ()
    skipped: Collection[int] = ()
    rounds: Sequence[Round] = ()
    learner: Learner | None = None
    """None where no model can be fitted now. A goal can still say whether it is met."""
    seed: int = 0
    order: Callable[[], Sequence[int]] = tuple
    """The answered rows, in the order of their first answers."""
    classes: ClassList | None = None
    merged: Mapping[int, int] = field(default_factory=dict)
    """From the number of each class that was merged away to the one that stands for it."""
    guesses: Callable[[int], Predictions] | None = None
    """The guesses that the round with this index froze."""
    originals: Callable[[], Ints] | None = None
    """For each row, the first of its duplicates."""
    described: Callable[[str], Rows | None] | None = None
    """The features of a text, where the rows are texts."""

    @cached_property
    def _kept(self) -> dict[Any, Any]:
        return {}

    @cached_property
    def columns(self) -> dict[int, int]:
        """The column of each class number, former ones too."""
        columns = {number: column for column, number in enumerate(self.numbers)}
        return columns | {old: columns[new] for old, new in self.merged.items() if new in columns}

    @cached_property
    def draws(self) -> Draws:
        return Draws(self.rounds, self.n_rows)

    @cached_property
    def answered(self) -> Bools:
        return self.mask(self.labels.positions)

    @cached_property
    def is_skipped(self) -> Bools:
        return self.mask(self.skipped)

    @cached_property
    def is_open(self) -> Bools:
        return ~(self.answered | self.is_skipped | self.mask(self.pending))

    @property
    def model(self) -> Any:
        assert self.learner
        return self.learner.fit(self.labels)

    def kept(self, make: Callable[[G, "Situation"], T], goal: G) -> T:
        """`make(goal, self)`, computed once, since a goal is asked several things about one situation."""
        if goal not in self._kept:
            self._kept[goal] = make(goal, self)
        return self._kept[goal]

    def mask(self, positions: Collection[int] | Ints) -> Bools:
        mask = np.zeros(self.n_rows, dtype=bool)
        mask[np.asarray(positions if isinstance(positions, np.ndarray) else list(positions), np.intp)] = True
        return mask

    def with_pending(self, positions: Collection[int]) -> "Situation":
        return replace(self, pending={*self.pending, *positions}) if positions else self

    def sample(self) -> Rows:
        """The open rows, or a random part of many, for a forecast."""
        assert self.learner
        rows = np.flatnonzero(self.is_open)
        if len(rows) > SURVEYED:
            rows = np.sort(np.random.default_rng([self.seed, 1]).choice(rows, SURVEYED, replace=False))
        return self.learner.pool.take(rows)

    def scan(self, function: Callable[..., Any], merge: Callable[[list[Any]], Any] = np.concatenate) -> Any:
        """`function(model, rows)` of every block of the pool."""
        assert self.learner
        model = self.model
        return self.learner.pool.map_blocks(partial(function, model), merge, threaded=model.thread_safe)

    def ranked(self, scores: Floats, wanted: Bools) -> Ints:
        """The wanted rows, highest first. The seed breaks ties, and not the order of the file."""
        shuffled = np.random.default_rng([self.seed, 4]).permutation(np.flatnonzero(wanted))
        return shuffled[np.argsort(-scores[shuffled], kind="stable")]

    def round_size(self, n: int, needed: float) -> int:
        ahead = min(AHEAD * len(self.labels), needed) if self.n_rows > LARGE_POOL else 0
        return max(n, int(ahead))

    def drawing(self, weights: Floats, frame: Bools, n: int) -> Round:
        """A round of n draws, with no forecast or bet yet."""
        if not n or not frame.any():
            return Round(self.n_rows)
        return self.round_of(draw(weights, frame, n, self.stream()), weights, frame)

    def stream(self) -> np.random.Generator:
        """The next round's own random numbers, which nothing else has used."""
        return np.random.default_rng([self.seed, DRAWING, len(self.rounds), self.n_rows])

    def round_of(self, drawn: Ints, weights: Floats, frame: Bools) -> Round:
        closed, reopened = frame_changes(self.rounds, frame)
        return Round(
            self.n_rows,
            drawn=drawn.tolist(),
            weights=weights[drawn].tolist(),
            total=float(weights[frame].sum(dtype=float)),
            closed=closed,
            reopened=reopened,
        )
