"""The goal that people have found a stated share of one class's rows.

The likeliest rows are read first. Once finds have grown rare, rows are drawn at random, likely ones more
often, to test that too few are left to spoil the share. Unlike a test on the ranked rows themselves, that
also holds where the model has overlooked a whole group. Duplicates count as one row, and are asked once.

In a team, every row that is read goes to further people until it is settled, as in double screening.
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
from fewlabels.goals.goal import (
    REMEDIES,
    STARTS_AGAIN,
    USUAL_DOUBT,
    Goal,
    Progress,
    Proposal,
    beyond_the_team,
    outlook,
    reference,
    what_is_assumed,
)
from fewlabels.goals.planning import RESTART, Plan, Risks, plan, plan_to_finish, planned_round
from fewlabels.goals.ranking import likelihoods
from fewlabels.goals.rounds import Round, awaited
from fewlabels.goals.settling import DISPUTED, BlindAnswers, Settlement, settle
from fewlabels.goals.situation import SETTLED, Situation
from fewlabels.goals.spec import require_share, spec_of
from fewlabels.learning import Predictions
from fewlabels.learning.model import overwrite
from fewlabels.pool import Bools, Floats, Ints
from fewlabels.wording import counted, percent, precise_percent, shown

FEWEST_RANKED = 20
"""Before so many ranked rows are read, their rate of finds says nothing."""
CURVE_POINTS = 400
FREQUENT = 0.3
"""Above this rate of finds their tail is unknown, and a plan would forecast far too many labels."""
SOON_FOUND = 0.7
"""The share of the forecast rows that a plan expects to find, since each find lets more be missed."""
SOON_READ = 0.5
DOUBT_SHARE = 0.2
"""The doubt that a settled label may keep, as a share of the rows that may be missed."""
DOUBT_OF_A_FIND = 0.05
"""A false find hides no row. It only swells the count, from which its doubt is taken off."""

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

    def renamed(self, classes: ClassList) -> "Find":
        sought = _class_named(classes, self.label)
        if sought is None and _has_all_classes(classes):
            classes.answer([self.label], as_text=isinstance(self.label, str), accept_new=False)
        return self if sought is None else replace(self, label=sought.name)

    def settle(self, answers: BlindAnswers, situation: Situation) -> Settlement:
        """Only whether a row is of the class matters. No row waits for a ruling: its doubt counts instead."""
        most_doubt = min(DOUBT_SHARE * (1 - self.recall), 2 * USUAL_DOUBT)
        if (column := _column(self, situation)) is None:
            return settle(answers, situation.labels.targets, most_doubt)
        sought = situation.labels.targets[:, [column]]
        # Slips on the many other rows could outnumber the true finds, so a find needs more evidence.
        # It is judged by the rows that will have been read, or early finds would come back one by one.
        read = max(len(sought), SOON_READ * situation.n_rows)
        rarity = max(read / max(int(sought.sum()), 1) - 1, 1)
        limits, odds = np.where(sought[:, 0], DOUBT_OF_A_FIND, most_doubt), np.where(sought[:, 0], rarity, 1)
        found = settle(answers.of_class(column), sought, limits, odds)
        return replace(found, settled=found.settled | found.disputed, disputed=np.zeros_like(found.disputed))

    def awaited(self, situation: Situation) -> list[int]:
        state = situation.kept(_State, self)
        step = state.next_step if state.test.first and state.test.first.n_rows < situation.n_rows else None
        rows = awaited(situation.rounds, state.test.counts, state.is_open) + (step.appended if step else [])
        return list(dict.fromkeys(rows + state.read_once))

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
            made = Round(situation.n_rows, chosen=situation.until_new(ranked, n).tolist())
        else:
            risks = np.zeros(situation.n_rows)
            risks[ranked] = state.risks
            bet = step.plan.bet(step.attempt, state.allowed(state.found) + 1 - state.n_skipped)
            made = planned_round(situation, step.plan, risks, ranked, n, bet)
        depths = np.zeros(situation.n_rows, dtype=int)
        depths[ranked] = state.depth + np.arange(len(ranked))
        rows = made.chosen + made.drawn
        return Proposal(rows, [replace(made, subject=state.subject, risks=depths[rows].tolist())])

    def progress(self, situation: Situation) -> Progress:
        state, sought = situation.kept(_State, self), f"the class {shown(self.label)}"
        found, judge = state.found, "" if situation.settlement else f", going by {reference(situation)}"
        title = f"find {precise_percent(self.recall)} of {sought}{judge}"
        most = state.test.most_claimed(state.allowed(found))
        left = state.left(most)
        twins = int(np.count_nonzero(state.originals != np.arange(situation.n_rows)))
        besides = f", besides {counted(twins, 'duplicate')}" if twins else ""
        so_far = f"{found:,} found in {len(situation.labels):,} rows read{besides}."
        labels_left: int | None = 0
        if state.met:
            is_all = state.recall(most) == 1
            part = "all" if is_all else f"at least {precise_percent(state.recall(most), math.floor)}"
            sure = ", at 95% confidence" if state.test.unanswered or not is_all else ""
            text = f"Goal met: {so_far} That is {part} of {sought}{judge}{sure}."
        elif state.is_gone:
            labels_left = None
            text = f"The goal is to find {sought}, which the project no longer has. Set another goal."
        else:
            warning = beyond_the_team(situation, 1 - self.recall)
            blocked = state.is_blocked(left[2] if left else most)
            labels_left, fewest = (None, 0.0) if blocked or warning else state.labels_left(left)
            parts = [
                f"Goal: {title}. {so_far}",
                warning,
                STARTS_AGAIN.format("finds") if state.test.void else "",
                "The rate of finds suggests {:,} more ({:,} to {:,}).".format(*left) if left else "",
                state.doubt_warning() if blocked and not warning else "",
                outlook(self, situation, labels_left, blocked, fewest),
            ]
            text = " ".join(filter(None, parts))
        high = state.recall(left[1]) if left else 1.0
        figures = labels_left, left and state.recall(left[0]), state.recall(most), high, state.test.draws
        method = f"{METHOD} {what_is_assumed(situation)}"
        return Progress(
            self.kind,
            spec_of(self),
            title,
            self.recall,
            state.met,
            text,
            *figures,
            method,
            state.curve(),
            left,
        )

    def exported(self, situation: Situation, predictions: Predictions) -> Ints:
        """A duplicate gets its twin's answer. The rows found come first, then the unread by likelihood."""
        state, labels = situation.kept(_State, self), situation.labels
        source = np.full(situation.n_rows, -1)
        source[state.originals[labels.positions]] = np.arange(len(labels))
        source = source[state.originals]
        source[labels.positions] = np.arange(len(labels))
        twins = np.flatnonzero((source >= 0) & ~situation.labelled)
        overwrite(predictions, twins, labels.task.known(labels.targets[source[twins]]))
        read, scores = source >= 0, np.zeros(situation.n_rows)
        if (ranking := state.scores(~read)) is not None:
            scores[:] = ranking
        scores[read] = -np.inf
        scores[np.isin(source, np.flatnonzero(state.sought))] = np.inf
        return np.argsort(-scores, kind="stable")


def _class_named(classes: ClassList, label: Any) -> Class | None:
    return classes.find(label, as_text=isinstance(label, str))


def _has_all_classes(classes: ClassList) -> bool:
    """Until a project has two classes, the one that is sought may be yet to come."""
    return classes.closed or bool(classes.retired) or len(list(classes)) > 1


def _column(goal: Find, situation: Situation) -> int | None:
    sought = _class_named(situation.classes, goal.label) if situation.classes else None
    return situation.columns.get(sought.number) if sought else None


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
        self.subject = situation.subject(f"find {sought and sought.number}")
        self.description = goal.description or (sought.description if sought else "")
        self.is_gone = sought is None and bool(situation.classes and _has_all_classes(situation.classes))
        self.column = _column(goal, situation)
        self.sought: Bools = (
            np.zeros(len(labels), bool) if self.column is None else labels.targets[:, self.column]
        )
        self.originals = (situation.originals() if situation.originals else np.arange(situation.n_rows))[
            : situation.n_rows
        ]
        gather = partial(_gathered, self.originals)
        settled, settlement = situation.settled[labels.positions], situation.settlement
        # A doubtful find is not missed, since it is exported as one. But it does not count as found.
        sure = settled & (settlement.doubt <= DISPUTED) if settlement else settled
        self.hits, self.finds = (gather(labels.positions[self.sought & each]) for each in (settled, sure))
        self.is_read = gather(np.flatnonzero(situation.settled)) | (
            self.originals != np.arange(situation.n_rows)
        )
        # Nor is a find that is not settled yet. Only a drawn one must wait, as it may count against the test.
        is_chosen = gather(labels.positions[self.sought]) & ~gather(situation.draws.positions)
        self.answered = self.is_read | is_chosen
        self.is_open = ~(self.is_read | gather(np.flatnonzero(~situation.is_open)))
        self.is_skipped = gather(np.flatnonzero(situation.is_stuck)) & ~self.answered
        self.n_skipped, self.found = int(self.is_skipped.sum()), int(self.finds.sum())
        self.read_once: list[int] = []
        self.miss_rate = 0.0
        """The chance that people settle a row of the class as something else."""
        self.precision = 1.0
        """The share of the finds that are truly of the class."""
        if settlement:
            read = labels.positions[self.sought | (settlement.n_answers > 0)]
            self.read_once = np.flatnonzero(gather(read) & self.is_open).tolist()
            # By symmetry, that is the mean doubt of the rows that they settled as something else.
            rejected = settled & ~self.sought
            self.miss_rate = float(settlement.doubt[rejected].mean()) if rejected.any() else 0.0
            self.precision -= float(settlement.doubt[self.sought & sure].mean()) if self.found else 0.0

    def lost(self, found: float) -> float:
        """The rows of the class that were read and wrongly rejected: the mean, plus a standard deviation."""
        mean = found * self.miss_rate / max(1 - self.miss_rate, 1e-9)
        return mean + math.sqrt(mean)

    def allowed(self, found: float) -> int:
        """How many unread rows may be of the class."""
        return math.floor(found * self.precision * (1 / self.goal.recall - 1) - self.lost(found) + 1e-9)

    def recall(self, unread: float) -> float:
        found, missed = self.found * self.precision, unread + self.lost(self.found)
        return found / (found + missed) if missed else 1.0

    def is_blocked(self, to_come: int) -> bool:
        """Whether reading more rows cannot meet the goal, even if it brings that many finds."""
        is_left = self.is_open.any() or self.situation.pending
        return self.n_skipped > self.allowed(self.found + to_come) or not is_left

    def doubt_warning(self) -> str:
        if self.allowed(self.found) >= 0:
            return ""
        return (
            f"People's answers leave too much doubt: they may have rejected {percent(self.miss_rate)} of the "
            f"class's rows by mistake. {REMEDIES}"
        )

    def labels_left(self, left: tuple[int, int, int] | None) -> tuple[int | None, float]:
        """A forecast of the answers, and the fewest rows that must be read however good the ranking is."""
        if (step := self.next_step) is None:
            return None, 0.0
        n_open, expected = int(self.is_open.sum()), left[0] if left else 0
        sample = 1 - ALPHA ** (1 / max(self.allowed(self.found + expected) + 1, 1))
        fewest = expected + (n_open - expected) * sample
        rows = min(step.labels_left, n_open, fewest if self.risks[:1].sum() > FREQUENT else math.inf)
        return max(math.ceil(rows * self.situation.answers_per_row), 1), fewest

    @cached_property
    def test(self) -> HitTest:
        test = partial(HitTest, self.situation.draws, self.subject, self.hits, self.answered)
        return test(void=True) if (latest := test()).refuted else latest

    @cached_property
    def met(self) -> bool:
        return self.test.rejects(self.allowed(self.found) + 1) and not self.is_gone

    @cached_property
    def depth(self) -> int:
        """How far down the ranking the reading has come. Random rows do not take it further."""
        drawn = sum(len(each.drawn) for each in self.situation.rounds)
        return max(int(np.count_nonzero(self.situation.labelled | ~self.situation.is_open)) - drawn, 0)

    @cached_property
    def decay(self) -> Decay | None:
        subject = self.subject.removesuffix(f" {SETTLED}")
        rounds = [
            each for each in self.situation.rounds if each.subject.removesuffix(f" {SETTLED}") == subject
        ]
        rows = np.array([position for each in rounds for position in each.chosen + each.drawn], dtype=np.intp)
        depths = np.array([depth for each in rounds for depth in each.risks], dtype=float)
        read = self.is_read[rows]
        return Decay.fit(depths[read], self.finds[rows[read]]) if read.sum() >= FEWEST_RANKED else None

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
        too_many = self.allowed(self.found + SOON_FOUND * risks.hits) + 1 - self.n_skipped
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
        read = np.flatnonzero(new & self.finds[order]) + 1
        points = [(int(at), found) for found, at in enumerate(read, 1)]
        kept = points[:: 1 + len(points) // CURVE_POINTS]
        return list(dict.fromkeys([(0, 0), *kept, (len(order), len(points))]))


def _gathered(originals: Ints, positions: Ints) -> Bools:
    mask = np.zeros(len(originals), dtype=bool)
    mask[originals[positions]] = True
    return mask
