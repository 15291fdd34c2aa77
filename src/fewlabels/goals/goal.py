"""The protocol that every goal follows, and the one way in which a batch is planned for any of them."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

import numpy as np

from fewlabels.answers import Task
from fewlabels.answers.classes import ClassList
from fewlabels.goals.rounds import Round
from fewlabels.goals.settling import BlindAnswers, Settlement, settle
from fewlabels.goals.situation import Situation
from fewlabels.learning import Predictions
from fewlabels.pool import Bools, Floats, Ints
from fewlabels.wording import counted, percent, shown

NEARLY_ALL = 0.8
TEAM_SPREAD = 4
"""A team seldom needs more than this many times its forecast. `benchmarks.goals.teams` counts how seldom."""
USUAL_DOUBT = 0.01
"""The most doubt that a settled label may keep, unless the goal needs less."""
REMEDIES = "Rule on the conflicts, add a careful colleague, or loosen the goal."
STARTS_AGAIN = "The answers show more {} than the test allowed, so a new test starts."


@dataclass(frozen=True)
class Promising:
    """An untried row, and a forecast of its result with a 90% interval."""

    id: Any
    estimate: float
    low: float
    high: float
    chance: float
    """That it beats the best result so far."""
    settings: str = ""
    """The row's cells that the model reads, in words."""


@dataclass(frozen=True)
class BestSoFar:
    id: Any
    result: float
    chance_of_better: float | None
    """A forecast that some untried row has a better result. None while there are too few results."""
    promising: list[Promising]
    settings: str = ""


@dataclass(frozen=True)
class Progress:
    """How far a goal is. `status`, the page and the report all show this."""

    kind: str
    spec: str
    title: str
    """The goal in words."""
    target: float
    met: bool
    text: str
    labels_left: int | None
    """A forecast of the answers still needed. None if there is none yet, or they cannot meet the goal."""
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
    best: BestSoFar | None = None
    """For `best`, once there is a result."""


@dataclass(frozen=True)
class Proposal:
    """A goal's part of a batch: its own rows first, and then as many as the strategy is to add."""

    rows: list[int] = field(default_factory=list)
    """To be asked, in order. Those beyond the batch wait for the next one."""
    rounds: list[Round] = field(default_factory=list)
    """To be stored before any of the rows is handed out."""
    guesses: Predictions | None = None
    """To be stored with the first round, which freezes them."""
    forecasts: Floats | None = None
    """Rows × classes, to be stored with the first round."""
    is_met: bool = False
    from_strategy: int = 0
    """How many rows the strategy should add. Fewer may be left."""
    held: list[int] = field(default_factory=list)
    """What the strategy must take as pending: the rows that are out, `rows`, and any not to be asked."""
    again: list[int] = field(default_factory=list)
    """Labelled rows that the new rounds picked. Each needs an answer from a further person."""


class Goal(Protocol):
    """A goal that inherits from this gets the defaults, which are those of plain learning."""

    kind: ClassVar[str]

    def require(self, task: Task) -> None:
        """Raises an InputError if the goal has no meaning for the task."""
        return

    def renamed(self, classes: ClassList) -> "Goal":
        """This goal, with any class under the name that it has now. An unknown one raises an InputError."""
        return self

    def settle(self, answers: BlindAnswers, situation: Situation) -> Settlement:
        """Which of a team's labels are sure enough to be this goal's truth."""
        return settle(answers, situation.labels.targets, USUAL_DOUBT)

    def awaited(self, situation: Situation) -> list[int]:
        """Open rows whose answers the test needs: drawn ahead, released, lapsed, undone or unsettled."""
        return []

    def is_met(self, situation: Situation) -> bool:
        """Needs no model."""
        return False

    def available(self, situation: Situation) -> Bools:
        """The rows that may be asked."""
        return situation.is_open

    def propose(self, situation: Situation, n: int) -> Proposal:
        """At least n more rows that have no label, if so many are left."""
        return Proposal(from_strategy=n)

    def progress(self, situation: Situation) -> Progress | None:
        return None

    def exported(self, situation: Situation, predictions: Predictions) -> Ints | None:
        """Changes the model's predictions into those that the promise is about, and gives the rows' order."""
        return None


@dataclass(frozen=True)
class Learn(Goal):
    """The default, which promises nothing. The strategy picks every row, for the sake of the model."""

    kind: ClassVar[str] = "learn"


def plan_batch(goal: Goal, situation: Situation, n: int) -> Proposal:
    """A batch of n rows with no label: first those that the goal's test is waiting for, then new ones."""
    is_met = goal.is_met(situation)
    awaited = [] if is_met else goal.awaited(situation)
    first = [row for row in awaited if not situation.labelled[row]][:n]
    rest, room = situation.with_pending(awaited), n - len(first)
    available = goal.available(rest)
    if is_met or not room or not available.any():
        new = Proposal(from_strategy=0 if first else n)
    else:
        new = goal.propose(rest, room)
    return replace(
        new,
        rows=(first + [row for row in new.rows if not situation.labelled[row]])[:n],
        again=[row for row in new.rows if situation.labelled[row]],
        is_met=is_met,
        held=np.flatnonzero(~(available | rest.labelled | rest.mask(rest.skipped))).tolist(),
    )


def unsettled(goal: Goal, situation: Situation) -> list[int]:
    """The labelled rows on which the goal needs a further person's answer, the most urgent first."""
    if not situation.settlement or goal.is_met(situation):
        return []
    return [row for row in goal.awaited(situation) if situation.labelled[row]]


def reference(situation: Situation) -> str:
    """What a goal takes as the truth where no team settles it, as in "they agree with …"."""
    if len(situation.people) > 1:
        return "single answers that no second person checked"
    sources = [f"the answers of {shown(person)}" for person in situation.people]
    sources += ["the labels that came with the data"] * situation.has_imported
    return " and ".join(sources) or "the answers given"


def what_is_assumed(situation: Situation) -> str:
    """The end of every goal's description of its method."""
    if situation.settlement:
        return (
            "A test row's truth is what two or more people's independent answers settle, or a ruling. The "
            "doubt that they leave counts against the goal. No test can see a mistake that everyone makes."
        )
    return f"The test takes {reference(situation)} as the truth. It cannot see mistakes in them."


def outlook(
    goal: Goal, situation: Situation, labels_left: int | None, blocked: bool, fewest: float = np.inf
) -> str:
    """What stands between the project and its goal, for the end of a goal's text.

    `fewest` is a more cautious count of the labels left, by which the warning of nearly all rows goes.
    """
    parts = []
    if labels_left is not None:
        highest = min(TEAM_SPREAD * labels_left, int(np.sum(~situation.settled)) * len(situation.people))
        about, most = (int(float(f"{each:.2g}")) for each in (labels_left, highest))
        noun = "more answer" if situation.settlement else "more label"
        caution = f", but it may take {most:,}" if situation.settlement and most > about else ""
        parts.append(f"About {counted(about, noun)} should meet it{caution}.")
        labelled, more = len(situation.labels), min(labels_left / situation.answers_per_row, fewest)
        if labelled + more > NEARLY_ALL * situation.n_rows > labelled:
            parts.append(
                f"That is nearly all of the {situation.n_rows:,} rows: a looser goal would take fewer."
            )
    effect = "it cannot be met until some are" if blocked else "it comes sooner if they are"
    if skipped := len(situation.skipped):
        parts.append(
            f"Skipped rows ({skipped:,}) count against the goal, so {effect} unskipped and answered."
        )
    if disputed := int(situation.disputed.sum()):
        parts.append(f"Rows on which people disagree ({disputed:,}) count against it, so {effect} ruled on.")
    if waiting := len(unsettled(goal, situation)):
        parts.append(f"The test needs an answer from a further person on {counted(waiting, 'row')}.")
        if len(situation.people) == 2:
            parts.append("If only one of you is still labelling, invite a colleague or set the other aside.")
    if out := int(situation.is_out[np.unique(situation.draws.positions)].sum()):
        parts.append(f"The test is waiting for {counted(out, 'random row')} in people's batches.")
    tested = max((each.n_rows for each in situation.rounds if each.drawn), default=situation.n_rows)
    if appended := situation.n_rows - tested:
        parts.append(f"The test so far does not cover the rows appended since ({appended:,}).")
    return " ".join(parts)


def beyond_the_team(situation: Situation, allowed: float) -> str:
    """A warning, if the team's answers leave more than the `allowed` share of rows wrong or disputed."""
    if not situation.settlement or (least := situation.settlement.least_error()) <= allowed:
        return ""
    return (
        "This team's answers alone cannot meet it: they disagree so often that, even if everyone answered a "
        f"row, about {percent(least)} of rows would stay wrong or disputed. {REMEDIES}"
    )
