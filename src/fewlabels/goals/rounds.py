"""The record of what a goal or a check picked, and of the chance with which each random row was drawn.

Rounds are only ever added. Every figure is computed again from them and from the answers that stand now, so
undo, corrections and late answers need no bookkeeping.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from fewlabels.pool import Bools, Floats, Ints


@dataclass(frozen=True)
class Bet:
    """How a round's draws count in a test. See `betting.py`."""

    attempt: int
    stake: float
    caution: float


@dataclass(frozen=True)
class Expected:
    """What the model expected of a round before its answers came. See `estimation.py`."""

    classes: list[int]
    """The class number of each column."""
    totals: list[float]
    """Summed over the rows that could be drawn, each times its survey weight."""
    values: list[list[float]]
    """For each drawn row."""
    variance: float
    """A forecast for one draw's estimate of the totals. It only weighs rounds against each other."""
    reach: float = 1.0
    """The largest ratio of a row's survey weight to its weight in the draw."""
    stored: int = 0
    """If the round stored a forecast for every row, the number of labels that the model then had."""


@dataclass(frozen=True)
class Round:
    n_rows: int
    subject: str = ""
    """What the risks and the bet are about."""
    chosen: list[int] = field(default_factory=list)
    """Rows picked on purpose. They prove nothing about the others."""
    drawn: list[int] = field(default_factory=list)
    """Rows drawn one by one from the frame, without replacement, in proportion to their weights."""
    weights: list[float] = field(default_factory=list)
    """Of the drawn rows. No row of the frame has less than 1."""
    total: float = 0.0
    """The weight of the whole frame."""
    closed: list[int] = field(default_factory=list)
    """Rows that have left the frame since the last round with draws."""
    reopened: list[int] = field(default_factory=list)
    """Rows that have come back into it, such as those whose answer was undone."""
    risks: list[float] = field(default_factory=list)
    """The goal's forecast for each chosen row and then each drawn row, to be corrected by the answers."""
    bet: Bet | None = None
    expected: Expected | None = None
    frozen: list[int] | None = None
    """Where this round froze the guesses: the class number of each of their columns."""
    answers: list[list[int]] = field(default_factory=list)
    """The unsettled labels that were frozen with them: each a position, and then its class numbers."""
    covered: int | None = None
    """For a question with a condition: how many rows had a label when they were frozen."""
    group: list[str] | None = None
    """A grouping and one of its groups, if the draws were confined to that part of the frame."""
    counted: int | None = None
    """For a check that was given up: how many of its first draws count."""

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> "Round":
        bet, expected = plain.get("bet"), plain.get("expected")
        return cls(**{**plain, "bet": bet and Bet(**bet), "expected": expected and Expected(**expected)})


def draw(weights: Floats, frame: Bools, n: int, rng: np.random.Generator) -> Ints:
    """Up to n rows of the frame, as if drawn one by one: each waits an exponential time for its turn."""
    rows = np.flatnonzero(frame)
    turns = rng.exponential(size=len(rows)) / weights[rows]
    first = np.argpartition(turns, n)[:n] if n < len(rows) else np.arange(len(rows))
    return rows[first[np.argsort(turns[first])]]


def frame_changes(rounds: Sequence[Round], frame: Bools) -> tuple[list[int], list[int]]:
    """`closed` and `reopened` for a new round that draws from `frame`."""
    before = frame_after(rounds, len(frame))
    return np.flatnonzero(before & ~frame).tolist(), np.flatnonzero(frame & ~before).tolist()


def frame_after(rounds: Sequence[Round], n_rows: int) -> Bools:
    """The rows that the last of these rounds could have drawn next."""
    # A row leaves the frame and comes back by turns, so an odd number of moves leaves it outside.
    moves = np.fromiter(
        chain.from_iterable(each.closed + each.reopened + each.drawn for each in rounds), np.intp
    )
    return np.bincount(moves, minlength=n_rows) % 2 == 0


class Draws:
    """The draws of all rounds, in order. Each array has an entry for every draw."""

    def __init__(self, rounds: Sequence[Round]) -> None:
        self.rounds = [each for each in rounds if each.drawn]
        self._all_rounds = rounds
        self._sizes = np.array([len(each.drawn) for each in self.rounds], dtype=np.intp)
        self._firsts = np.cumsum(self._sizes) - self._sizes
        self.positions = self._joined("drawn", np.intp)
        self.weights = self._joined("weights", float)
        self.totals = self.of_rounds([each.total for each in self.rounds]) - self.earlier(self.weights)
        """The weight of the frame at the draw."""
        self.pool_sizes = self.of_rounds([each.n_rows for each in self.rounds]).astype(np.intp)

    def picked(self) -> list[int]:
        """Every row that a round asked for, drawn or chosen."""
        return [position for each in self._all_rounds for position in each.chosen + each.drawn]

    def of_rounds(self, values: Any) -> np.ndarray:
        """From an entry for each round to one for each draw."""
        return np.repeat(np.asarray(values), self._sizes, axis=0)

    def earlier(self, values: np.ndarray) -> Floats:
        """The sum of the values of the draws that came before in the same round."""
        before = np.cumsum(values, axis=0, dtype=float) - values
        return before - self.of_rounds(before[self._firsts])

    @property
    def moved(self) -> Ints:
        """The rows that have ever left the frame, in order."""
        return self._moves[0]

    def outside(self, values: Floats) -> Floats:
        """For each draw, the sum over the rows that had left the frame. `values` are those of `moved`."""
        return np.cumsum(self._moves[1] @ values, axis=0)[:-1]

    @cached_property
    def _moves(self) -> tuple[Ints, sparse.csr_array]:
        """Draws × moved rows: 1 where the row left just before the draw, and -1 where it came back."""
        n = len(self.positions)
        changed = [self._joined(name, np.intp) for name in ("closed", "reopened")]
        counts = ([len(getattr(each, name)) for each in self.rounds] for name in ("closed", "reopened"))
        moments = np.concatenate([*(np.repeat(self._firsts, each) for each in counts), np.arange(n) + 1])
        signs = np.repeat([1.0, -1.0, 1.0], [*map(len, changed), n])
        moved, columns = np.unique(np.concatenate([*changed, self.positions]), return_inverse=True)
        return moved, sparse.csr_array((signs, (moments, columns)), (n + 1, len(moved)))

    def _joined(self, name: str, dtype: Any) -> np.ndarray:
        return np.fromiter(chain.from_iterable(getattr(each, name) for each in self.rounds), dtype)


def searched_rows(rounds: Sequence[Round]) -> list[int]:
    """The rows that `find` or `best` picked for their likely answers, whatever the goal is now."""
    return [row for each in rounds if each.subject.startswith(("find", "best")) for row in each.chosen]


def awaited(rounds: Sequence[Round], counts: Callable[[Round], bool], is_open: Bools) -> list[int]:
    """Open rows that the rounds which count still need: their own, and what lay outside their frames."""
    outside: dict[int, None] = {}
    picked: list[int] = []
    missed: dict[int, None] = {}
    for each in rounds:
        for position in each.reopened:
            outside.pop(position, None)
        outside.update((position, None) for position in each.closed if is_open[position])
        if counts(each):
            missed.update(outside if each.drawn else {})
            picked += [position for position in each.chosen + each.drawn[: each.counted] if is_open[position]]
        outside.update((position, None) for position in each.drawn if is_open[position])
    return list(dict.fromkeys([*picked, *missed]))
