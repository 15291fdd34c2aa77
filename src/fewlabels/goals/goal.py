"""The protocol that every goal follows, and the one way in which a batch is made for any of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, TypeAlias

import numpy as np

from fewlabels.answers import Task
from fewlabels.answers.classes import ClassList
from fewlabels.goals.estimation import Table, plain_table
from fewlabels.goals.rounds import Round
from fewlabels.goals.situation import Situation
from fewlabels.learning import Predictions
from fewlabels.pool import Bools, Ints
from fewlabels.wording import precise_percent

NEARLY_ALL = 0.8
STARTS_AGAIN = "The answers show more {} than the random rows allowed for, so the test starts again."

Teach: TypeAlias = Callable[[int, Bools], list[int]]
"""Gives that many of the rows in the mask, chosen by the strategy."""


@dataclass(frozen=True)
class Progress:
    """How far a goal is."""

    kind: str
    spec: str
    target: float
    met: bool
    text: str
    labels_left: int | None
    """A forecast. None where there is none yet, or where labels alone cannot meet the goal."""
    estimate: float | None
    """The accuracy, the recall, or the share that is least well known."""
    low: float | None
    high: float | None
    draws: int
    """The answered random rows on which the promise rests."""
    method: str
    """How the promise is tested, in words."""
    curve: list[tuple[int, int]] = field(default_factory=list)
    """For `find`: rows read and rows found."""
    left: tuple[int, int, int] | None = None
    """For `find`: a forecast of the rows still to be found, with its low and high ends. It is no promise."""


@dataclass(frozen=True)
class Proposal:
    rows: list[int]
    """To be asked, in order. Those beyond the batch wait for the next one."""
    round: Round | None = None
    """To be stored before any of the rows is handed out."""
    guesses: Predictions | None = None
    """To be stored with a round that freezes them."""
    is_met: bool = False


class Goal(Protocol):
    """A goal that inherits from this gets the defaults, which are those of plain learning."""

    kind: ClassVar[str]

    def require(self, task: Task) -> None:
        """Raises an InputError if the goal has no meaning for the task."""
        return

    def settled(self, classes: ClassList) -> "Goal":
        """This goal, with any class under the name that it has now. An unknown one raises an InputError."""
        return self

    def awaited(self, situation: Situation) -> list[int]:
        """Open rows whose answers the test needs: drawn ahead, released, lapsed or undone."""
        return []

    def is_met(self, situation: Situation) -> bool:
        """Needs no model."""
        return False

    def available(self, situation: Situation) -> Bools:
        """The rows that may be asked."""
        return situation.is_open

    def propose(self, situation: Situation, n: int, teach: Teach) -> Proposal:
        """At least n more rows, if so many are left."""
        return Proposal(teach(n, self.available(situation)))

    def progress(self, situation: Situation) -> Progress | None:
        return None

    def table(self, situation: Situation) -> Table | None:
        """Each class's share, or the mean number. None while there is no random sample for it."""
        return plain_table(situation)

    def exported(self, situation: Situation, predictions: Any) -> Ints | None:
        """Changes the model's predictions into those that the promise is about, and gives the rows' order."""
        return None


def next_rows(goal: Goal, situation: Situation, n: int, teach: Teach) -> Proposal:
    """Exactly the batch: first what the test is waiting for, then new rows."""
    if goal.is_met(situation):
        return Proposal(teach(n, goal.available(situation)), is_met=True)
    awaited = goal.awaited(situation)[:n]
    rest = situation.with_pending(awaited)
    if awaited and (len(awaited) == n or not goal.available(rest).any()):
        return Proposal(awaited)
    if not n or not goal.available(rest).any():
        return Proposal(teach(n, goal.available(rest)))
    new = goal.propose(rest, n - len(awaited), teach)
    return Proposal((awaited + new.rows)[:n], new.round, new.guesses)


def amount(task: Task, value: float, rounding: Callable[[float], int] = round) -> str:
    """A share, with that rounding, or a number in the answers' own unit."""
    if math.isfinite(task.largest_distance):
        return precise_percent(value, rounding)
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"


def outlook(situation: Situation, labels_left: int | None, blocked: bool, fewest: float = np.inf) -> str:
    """What stands between the project and its goal, for the end of a goal's text.

    `fewest` is a more cautious count of the labels left, by which the warning of nearly all rows goes.
    """
    parts = []
    out = set(situation.pending) & {position for each in situation.rounds for position in each.drawn}
    if labels_left is not None:
        rounded = int(float(f"{labels_left:.2g}"))
        besides = ", besides the random rows that are out" if out else ""
        parts.append(
            f"About {rounded:,} more {'label' if rounded == 1 else 'labels'} should meet it{besides}."
        )
        labelled = len(situation.labels)
        if labelled + min(labels_left, fewest) > NEARLY_ALL * situation.n_rows > labelled:
            parts.append(
                f"That is nearly all of the {situation.n_rows:,} rows: a looser goal would take fewer."
            )
    if skipped := len(situation.skipped):
        effect = "it cannot be met until some are" if blocked else "it comes sooner if they are"
        parts.append(
            f"Skipped rows ({skipped:,}) count against the goal, so {effect} unskipped and answered."
        )
    if out:
        parts.append(f"Random rows that are out ({len(out):,}) hold the goal back: answer or release them.")
    tested = max((each.n_rows for each in situation.rounds if each.drawn), default=situation.n_rows)
    if appended := situation.n_rows - tested:
        parts.append(f"The test so far does not cover the rows appended since ({appended:,}).")
    return " ".join(parts)
