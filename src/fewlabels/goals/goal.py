"""The protocol that every goal follows, and the one way in which a batch is made for any of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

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
    """A goal's part of a batch: its own rows first, and then as many as the strategy is to add."""

    rows: list[int] = field(default_factory=list)
    """To be asked, in order. Those beyond the batch wait for the next one."""
    round: Round | None = None
    """To be stored before any of the rows is handed out."""
    guesses: Predictions | None = None
    """To be stored with a round that freezes them."""
    is_met: bool = False
    from_strategy: int = 0
    """How many rows the strategy should add. Fewer may be left."""
    held: list[int] = field(default_factory=list)
    """What the strategy must take as pending: the rows that are out, `rows`, and any not to be asked."""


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

    def propose(self, situation: Situation, n: int) -> Proposal:
        """At least n more rows, if so many are left."""
        return Proposal(from_strategy=n)

    def progress(self, situation: Situation) -> Progress | None:
        return None

    def table(self, situation: Situation) -> Table | None:
        """Each class's share, or the mean number. None while there is no random sample for it."""
        return plain_table(situation)

    def exported(self, situation: Situation, predictions: Any) -> Ints | None:
        """Changes the model's predictions into those that the promise is about, and gives the rows' order."""
        return None


@dataclass(frozen=True)
class Learn(Goal):
    """The default, which promises nothing. The strategy picks every row, for the sake of the model."""

    kind: ClassVar[str] = "learn"


def plan_batch(goal: Goal, situation: Situation, n: int) -> Proposal:
    """A batch of n rows: first those that the goal's test is waiting for, then new ones."""
    is_met = goal.is_met(situation)
    awaited = [] if is_met else goal.awaited(situation)[:n]
    rest, room = situation.with_pending(awaited), n - len(awaited)
    available = goal.available(rest)
    if is_met or not room or not available.any():
        new = Proposal(from_strategy=0 if awaited else n)
    else:
        new = goal.propose(rest, room)
    held = np.flatnonzero(~(available | rest.answered | rest.is_skipped)).tolist()
    return replace(new, rows=(awaited + new.rows)[:n], is_met=is_met, held=held)


def next_rows(goal: Goal, situation: Situation, n: int, teach: Callable[[int, Bools], list[int]]) -> Proposal:
    """`plan_batch`, with the strategy's rows added."""
    proposal = plan_batch(goal, situation, n)
    if not proposal.from_strategy and n:
        return proposal
    available = situation.is_open & ~situation.mask(proposal.held)
    return replace(proposal, rows=proposal.rows + teach(proposal.from_strategy, available))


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
