"""The goal that people have found a stated share of one class's rows.

The likeliest rows are read first. Once finds have grown rare, rows are drawn at random, likely ones more
often, to test that too few are left to spoil the share. Unlike a test on the ranked rows themselves, that
also holds where the model has overlooked a whole group. Duplicates count as one row, and are asked once.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fewlabels.answers import Task
from fewlabels.answers.classes import Class, ClassList
from fewlabels.errors import InputError
from fewlabels.goals.betting import ALPHA, HitTest
from fewlabels.goals.decay import Decay
from fewlabels.goals.goal import STARTS_AGAIN, Goal, Progress, Proposal, outlook
from fewlabels.goals.planning import RESTART, Plan, Risks, plan, plan_to_finish, planned_round
from fewlabels.goals.ranking import likelihoods
from fewlabels.goals.rounds import Round, awaited
from fewlabels.goals.situation import Situation
from fewlabels.goals.spec import require_share, spec_of
from fewlabels.learning.model import overwrite
from fewlabels.pool import Bools, Floats, Ints
from fewlabels.wording import counted, precise_percent, shown

FEWEST_RANKED = 20
"""Before so many ranked rows are read, their rate of finds says nothing."""
CURVE_POINTS = 400
FREQUENT = 0.3
"""Above this rate of finds their tail is unknown, and a plan would forecast far too many labels."""
SOON_FOUND = 0.7
"""The share of the forecast rows that a plan expects to find, since each find lets more be missed."""

METHOD = (
    "The likeliest rows were read first, and then rows were drawn at random with known chances. A betting "
    "test for sampling without replacement, which may be read after every answer, bounds the rows of the "
    "class that are left unread. It does not assume that the ranking is good. Duplicates count once, and "
    "skipped rows count as missed."
)


@dataclass(frozen=True)
class Find(Goal):
    kind: ClassVar[str] = "find"
    label: Any
    recall: float = 0.95
    description: str = ""
    """What is sought, in words. It defaults to the description of the class."""

    def __post_init__(self) -> None:
        require_share("recall", self.recall)
        if not isinstance(self.label, str | Real | np.bool_) or not isinstance(self.description, str):
            raise InputError(f"the goal find takes the name of one class and a text, not {self!r}")

    def require(self, task: Task) -> None:
        task.with_classes("the goal find")

    def settled(self, classes: ClassList) -> "Find":
        sought = _class_named(classes, self.label)
        # Until a project has two classes, the one that is sought may be yet to come.
        if sought is None and (classes.closed or len(list(classes)) > 1):
            classes.answer([self.label], as_text=isinstance(self.label, str), accept_new=False)
        return self if sought is None else replace(self, label=sought.name)

    def awaited(self, situation: Situation) -> list[int]:
        state = situation.kept(_State, self)
        step = state.next_step if state.test.first and state.test.first.n_rows < situation.n_rows else None
        rows = awaited(situation.rounds, state.test.counts, state.is_open) + (step.appended if step else [])
        return list(dict.fromkeys(rows))

    def is_met(self, situation: Situation) -> bool:
        return situation.kept(_State, self).met

    def available(self, situation: Situation) -> Bools:
        return situation.kept(_State, self).is_open

    def propose(self, situation: Situation, n: int) -> Proposal:
        state = situation.kept(_State, self)
        if (scores := state.scores(state.is_open)) is None:
            return Proposal(from_strategy=n)
        ranked = situation.ranked(scores, state.is_open)
        if (step := state.next_step) is None:
            made = Round(situation.n_rows, chosen=ranked[:n].tolist())
        else:
            risks = np.zeros(situation.n_rows)
            risks[ranked] = state.risks
            bet = step.plan.bet(step.attempt, _allowed(state.found, self.recall) + 1 - state.n_skipped)
            made = planned_round(situation, step.plan, risks, ranked, n, bet)
        depths = np.zeros(situation.n_rows, dtype=int)
        depths[ranked] = state.depth + np.arange(len(ranked))
        rows = made.chosen + made.drawn
        return Proposal(rows, replace(made, subject=state.subject, risks=depths[rows].tolist()))

    def progress(self, situation: Situation) -> Progress:
        state = situation.kept(_State, self)
        found, n_open = state.found, int(state.is_open.sum())
        most = state.test.most_claimed(_allowed(found, self.recall))
        left = state.left(most)
        hoped_for = found + (left[2] if left else most)
        blocked = state.n_skipped > _allowed(hoped_for, self.recall) or not (n_open or situation.pending)
        step = None if state.met or blocked else state.next_step
        labels_left = 0 if state.met else step and min(max(math.ceil(step.labels_left), 1), max(n_open, 1))
        # However good the ranking, the expected rows must be read and so large a sample drawn.
        expected = left[0] if left else 0
        fewest = expected + (n_open - expected) * (
            1 - ALPHA ** (1 / (_allowed(found + expected, self.recall) + 1))
        )
        if labels_left and len(state.risks) and state.risks[0] > FREQUENT:
            labels_left = min(labels_left, max(math.ceil(fewest), 1))

        def recall(missed: int) -> float:
            return found / (found + missed) if missed else 1.0

        sought = f"the class {shown(self.label)}"
        twins = int(np.count_nonzero(state.originals != np.arange(situation.n_rows)))
        besides = f", besides {counted(twins, 'duplicate')}" if twins else ""
        so_far = f"{found:,} found in {len(situation.labels):,} rows read{besides}."
        if state.met:
            part = f"at least {precise_percent(recall(most), math.floor)}" if most else "all"
            sure = ", at 95% confidence" if state.test.unanswered else ""
            text = f"Goal met: {so_far} That is {part} of {sought}{sure}."
        else:
            forecast = "The rate of finds suggests {:,} more ({:,} to {:,}). ".format(*left) if left else ""
            forecast = f"{STARTS_AGAIN.format('finds')} {forecast}" if state.test.void else forecast
            ahead = outlook(situation, labels_left, blocked, fewest)
            text = f"Goal: find {precise_percent(self.recall)} of {sought}. {so_far} {forecast}{ahead}"
        high = recall(left[1]) if left else 1.0
        figures = labels_left, left and recall(left[0]), recall(most), high, state.test.draws
        result = Progress(self.kind, spec_of(self), self.recall, state.met, text.strip(), *figures, METHOD)
        return replace(result, curve=state.curve(), left=left)

    def exported(self, situation: Situation, predictions: Any) -> Ints:
        """A duplicate gets its twin's answer. The rows found come first, then the unread by likelihood."""
        state, labels = situation.kept(_State, self), situation.labels
        source = np.full(situation.n_rows, -1)
        source[state.originals[labels.positions]] = np.arange(len(labels))
        source = source[state.originals]
        source[labels.positions] = np.arange(len(labels))
        twins = np.flatnonzero((source >= 0) & ~situation.answered)
        overwrite(predictions, twins, labels.task.known(labels.targets[source[twins]]))
        read, scores = source >= 0, np.zeros(situation.n_rows)
        if (ranking := state.scores(~read)) is not None:
            scores[:] = ranking
        scores[read] = -np.inf
        scores[np.isin(source, np.flatnonzero(state.sought))] = np.inf
        return np.argsort(-scores, kind="stable")


def _class_named(classes: ClassList, label: Any) -> Class | None:
    return classes.find(label, as_text=isinstance(label, str))


def _allowed(found: float, recall: float) -> int:
    """How many rows may be missed."""
    return math.floor(found / recall - found + 1e-9)


class _Step(NamedTuple):
    plan: Plan
    attempt: int
    appended: list[int]
    """To be read before the plan goes on."""
    labels_left: float


class _State:
    """The goal in one situation. Each set of duplicates is one row, at the place of its first."""

    def __init__(self, goal: Find, situation: Situation) -> None:
        self.goal, self.situation, labels = goal, situation, situation.labels
        sought = _class_named(situation.classes, goal.label) if situation.classes else None
        self.subject = f"find {sought and sought.number}"
        self.description = goal.description or (sought.description if sought else "")
        self.column = situation.columns.get(sought.number) if sought else None
        self.sought: Bools = (
            np.zeros(len(labels), bool) if self.column is None else labels.targets[:, self.column]
        )
        self.originals = (situation.originals() if situation.originals else np.arange(situation.n_rows))[
            : situation.n_rows
        ]
        gather = partial(_gathered, self.originals)
        self.hits = gather(labels.positions[self.sought])
        self.answered = gather(labels.positions) | (self.originals != np.arange(situation.n_rows))
        self.is_open = ~(self.answered | gather(np.flatnonzero(~situation.is_open)))
        self.is_skipped = gather(np.flatnonzero(situation.is_skipped)) & ~self.answered
        self.n_skipped, self.found = int(self.is_skipped.sum()), int(self.hits.sum())

    @cached_property
    def test(self) -> HitTest:
        test = partial(HitTest, self.situation.draws, self.subject, self.hits, self.answered)
        return test(void=True) if (latest := test()).refuted else latest

    @cached_property
    def met(self) -> bool:
        return self.test.rejects(_allowed(self.found, self.goal.recall) + 1)

    @cached_property
    def depth(self) -> int:
        """How far down the ranking the reading has come. Random rows do not take it further."""
        drawn = sum(len(each.drawn) for each in self.situation.rounds)
        return max(int(np.count_nonzero(~self.situation.is_open)) - drawn, 0)

    @cached_property
    def decay(self) -> Decay | None:
        rounds = [each for each in self.situation.rounds if each.subject == self.subject]
        rows = np.array([position for each in rounds for position in each.chosen + each.drawn], dtype=np.intp)
        depths = np.array([depth for each in rounds for depth in each.risks], dtype=float)
        read = self.answered[rows]
        return Decay.fit(depths[read], self.hits[rows[read]]) if read.sum() >= FEWEST_RANKED else None

    @cached_property
    def risks(self) -> Floats:
        """Of the open rows, likeliest first."""
        assert self.decay
        return self.decay.risks(self.depth, int(self.is_open.sum()))

    @cached_property
    def next_step(self) -> _Step | None:
        """None until there is a rate of finds to plan by."""
        if not self.found or self.decay is None:
            return None
        risks, first = Risks.of(self.risks, len(self.risks)), self.test.first
        too_many = _allowed(self.found + SOON_FOUND * risks.hits, self.goal.recall) + 1 - self.n_skipped
        fresh = plan(risks, too_many, self.test.next_threshold)
        if first is None or self.test.void:
            return _Step(fresh, self.test.attempt + 1, [], fresh.cost)
        # Earlier draws could not reach appended rows, so going on means reading all of those.
        appended = (first.n_rows + np.flatnonzero(self.is_open[first.n_rows :])).tolist()
        # They, and the rows that are out, are expected not to be of the class.
        out = ~(self.is_open | self.is_skipped) | self.situation.mask(appended)
        hoped = HitTest(self.situation.draws, self.subject, self.hits, self.answered | out)
        going_on = plan_to_finish(hoped, risks, too_many, self.n_skipped)
        if fresh.cost < RESTART * (cost := going_on.cost + len(appended)):
            return _Step(fresh, self.test.attempt + 1, [], fresh.cost)
        return _Step(going_on, self.test.attempt, appended, cost)

    def left(self, most: int) -> tuple[int, int, int] | None:
        """The forecast of the rows still to be found and its ends, within what the test has proven."""
        if not most or not self.found or self.decay is None:
            return None if most else (0, 0, 0)
        low, high = (min(end, most) for end in self.decay.interval(self.depth, self.test.unanswered))
        expected = round(float(self.decay.risks(self.depth, self.test.unanswered).sum()))
        return min(max(expected, low), high), low, high

    def scores(self, wanted: Bools) -> Floats | None:
        """None while nothing is known of what is sought."""
        situation = self.situation
        assert situation.learner
        described = (
            situation.described(self.description) if self.description and situation.described else None
        )
        return likelihoods(situation.learner, situation.labels, self.column, described, wanted)

    def curve(self) -> list[tuple[int, int]]:
        order = self.originals[np.array(self.situation.order(), dtype=np.intp)]
        new = np.zeros(len(order), dtype=bool)
        new[np.unique(order, return_index=True)[1]] = True
        read = np.flatnonzero(new & self.hits[order]) + 1
        points = [(int(at), found) for found, at in enumerate(read, 1)]
        kept = points[:: 1 + len(points) // CURVE_POINTS]
        return list(dict.fromkeys([(0, 0), *kept, (len(order), len(points))]))


def _gathered(originals: Ints, positions: Ints) -> Bools:
    mask = np.zeros(len(originals), dtype=bool)
    mask[originals[positions]] = True
    return mask
