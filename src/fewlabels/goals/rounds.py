"""The record of what a goal or a check picked, and of the chance with which each random row was drawn.

Rounds are only ever added. Every figure is computed again from them and from the answers that stand now, so
undo, corrections and late answers need no bookkeeping.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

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
    """Summed over the rows that could be drawn."""
    values: list[list[float]]
    """For each drawn row."""
    variance: float
    """A forecast for one draw's estimate of the totals. It only weighs rounds against each other."""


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
    counted: int | None = None
    """For a check that was given up: how many of its first draws count."""

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> "Round":
        bet, expected = plain.get("bet"), plain.get("expected")
        return cls(**{**plain, "bet": bet and Bet(**bet), "expected": expected and Expected(**expected)})

    @property
    def totals_left(self) -> Floats:
        """The weight of the frame at each draw."""
        return self.total - sums_before(np.array(self.weights))


def sums_before(values: np.ndarray) -> Floats:
    return np.cumsum(values, axis=0, dtype=float) - values


def draw(weights: Floats, frame: Bools, n: int, rng: np.random.Generator) -> Ints:
    """Up to n rows of the frame, as if drawn one by one: each waits an exponential time for its turn."""
    rows = np.flatnonzero(frame)
    turns = rng.exponential(size=len(rows)) / weights[rows]
    first = np.argpartition(turns, n)[:n] if n < len(rows) else np.arange(len(rows))
    return rows[first[np.argsort(turns[first])]]


def frame_changes(rounds: Sequence[Round], frame: Bools) -> tuple[list[int], list[int]]:
    """`closed` and `reopened` for a new round that draws from `frame`."""
    before = np.ones(len(frame), dtype=bool)
    for each in rounds:
        before[each.reopened] = True
        before[each.closed + each.drawn] = False
    return np.flatnonzero(before & ~frame).tolist(), np.flatnonzero(frame & ~before).tolist()


def sums_outside(
    rounds: Sequence[Round], values: Callable[[Ints], np.ndarray], n_rows: int
) -> Iterator[tuple[Round, Floats]]:
    """Each round with draws, and for each draw the sum of `values` over the rows that it could not reach."""

    def total(positions: Sequence[int] | Ints) -> Floats:
        return values(np.asarray(positions, dtype=np.intp)).sum(axis=0, dtype=float)

    running = total([])
    appended = {size: total(np.arange(size, n_rows)) for size in {each.n_rows for each in rounds}}
    for each in rounds:
        if each.drawn:
            running = running + total(each.closed) - total(each.reopened)
            drawn = values(np.array(each.drawn))
            yield each, running + appended[each.n_rows] + sums_before(drawn)
            running = running + drawn.sum(axis=0, dtype=float)


def awaited(rounds: Sequence[Round], counts: Callable[[Round], bool], is_open: Bools) -> list[int]:
    """Open rows that the rounds which count need an answer to: their draws, and what lay outside them."""
    outside: dict[int, None] = {}
    drawn: list[int] = []
    missed: dict[int, None] = {}
    for each in rounds:
        for position in each.reopened:
            outside.pop(position, None)
        outside.update((position, None) for position in each.closed if is_open[position])
        if each.drawn and counts(each):
            missed.update(outside)
            drawn += [position for position in each.drawn[: each.counted] if is_open[position]]
        outside.update((position, None) for position in each.drawn if is_open[position])
    return list(dict.fromkeys([*drawn, *missed]))
