"""The goal that a stated share of all exported labels is right.

The model learns until a test of its guesses looks cheaper than more learning. Then the guesses are frozen,
and rows drawn at random test that few enough of them are wrong. The model goes on learning, but only to say
where the wrong ones may be. Each answer mends its row, which counts. If the frozen guesses turn out poor,
new ones are frozen, and the new attempt has less of the 5% to spend.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import gammaincinv

from fewlabels.answers import Task
from fewlabels.answers.classification import Classification
from fewlabels.goals.betting import HitTest
from fewlabels.goals.goal import STARTS_AGAIN, Goal, Progress, Proposal, outlook
from fewlabels.goals.planning import RESTART, Plan, Risks, plan, plan_to_finish, planned_round
from fewlabels.goals.rounds import awaited
from fewlabels.goals.situation import Situation
from fewlabels.goals.spec import require_share, spec_of
from fewlabels.learning import Model, Predictions, predict
from fewlabels.learning.model import overwrite
from fewlabels.pool import Bools, Floats, Ints, Rows
from fewlabels.wording import precise_percent

# These constants decide only the cost. `python -m benchmarks.goals` shows their effect.
FEWEST_LABELS = 40
"""Before this many, the model's confidence says too little to plan by."""
LEARNING = 0.6
"""Apart from the rows that are mended, errors fall as the labels to this power."""
GROWTH = (1.15, 1.5, 2.2, 3.5, 6, 12, 30)
HOPE = 0.65
"""The share of the errors that the model expects which a first plan takes to be real."""
HIDDEN = 0.05
"""Errors that the model cannot see, spread over all rows, as a share of those allowed."""
TRUST = (3.0, 1.0)
"""How many wrong draws the belief in the model's risks is worth, and the belief in the hidden errors."""

METHOD = (
    "The model's guesses were frozen, and rows were then drawn at random with known chances. A betting test "
    "for sampling without replacement, which may be read after every answer, bounds the wrong guesses that "
    "are left. Skipped rows count as wrong. The export holds the frozen guesses, and people's answers count "
    "as right."
)


@dataclass(frozen=True)
class Accuracy(Goal):
    kind: ClassVar[str] = "accuracy"
    at_least: float

    def __post_init__(self) -> None:
        require_share("at_least", self.at_least)

    def require(self, task: Task) -> None:
        task.with_classes("the goal accuracy")

    def awaited(self, situation: Situation) -> list[int]:
        return awaited(situation.rounds, situation.kept(_State, self).test.counts, situation.is_open)

    def is_met(self, situation: Situation) -> bool:
        return situation.kept(_State, self).met

    def propose(self, situation: Situation, n: int) -> Proposal:
        state = situation.kept(_State, self)
        best, freezes, _ = state.next_step
        if best is None or (freezes and best.chosen >= n):
            return Proposal(from_strategy=n)
        assert situation.learner
        guesses = predict(situation.model, situation.learner.pool, state.task) if freezes else None
        if guesses is None:
            risks = situation.scan(partial(_risks_of, state.task, state.frozen))
        else:
            risks = 1 - guesses.confidence
        risks = state.likeliest(risks)
        ranked = situation.ranked(risks, situation.is_open)
        bet = best.bet(state.test.attempt + freezes, state.too_many)
        size = situation.round_size(n, best.cost)
        made = planned_round(situation, best, state.corrected(risks, HOPE), ranked, size, bet)
        rows = made.chosen + made.drawn
        if freezes and not made.drawn:
            return Proposal(rows)
        frozen = list(situation.numbers) if freezes else None
        made = replace(made, subject=self.kind, risks=risks[rows].tolist(), frozen=frozen)
        return Proposal(rows, made, guesses)

    def progress(self, situation: Situation) -> Progress:
        state = situation.kept(_State, self)
        estimate, low, high = state.figures()
        blocked, labels_left = state.too_many <= 0, 0 if state.met else None
        if not state.met and not blocked and state.can_plan:
            labels_left = max(math.ceil(state.next_step.labels_left), 1)
        if state.met:
            shown = (
                f"at least {precise_percent(low, math.floor)} of all {situation.n_rows:,} labels are right"
            )
            text = f"Goal met: {shown}, at 95% confidence."
        else:
            tested = (
                f"{precise_percent(low, math.floor)} is proven so far"
                if state.test.draws
                else "that is not tested yet"
            )
            hope = (
                ""
                if estimate is None
                else f"The model expects {precise_percent(estimate, math.floor)}; {tested}. "
            )
            ahead = outlook(situation, labels_left, blocked)
            hope = f"{STARTS_AGAIN.format('wrong guesses')} {hope}" if state.refuted else hope
            text = f"Goal: {precise_percent(self.at_least)} of all labels right. {hope}{ahead}".strip()
        figures = labels_left, estimate, low, high, state.test.draws
        return Progress(self.kind, spec_of(self), self.at_least, state.met, text, *figures, METHOD)

    def exported(self, situation: Situation, predictions: Any) -> None:
        if (frozen := situation.kept(_State, self).frozen) is not None:
            overwrite(predictions, np.arange(len(frozen.confidence)), frozen)


class _Step(NamedTuple):
    plan: Plan | None
    """None while the model should go on learning."""
    freezes: bool
    labels_left: float


class _State:
    """The goal in one situation."""

    def __init__(self, goal: Accuracy, situation: Situation) -> None:
        self.situation = situation
        self.task = situation.labels.task.with_classes("the goal accuracy")
        self.allowed = math.floor((1 - goal.at_least) * situation.n_rows + 1e-9)
        self.too_many = self.allowed + 1 - len(situation.skipped)
        self.frozen = _frozen_guesses(situation)
        # A row without a frozen guess counts as wrong.
        self.wrong = np.ones(situation.n_rows, dtype=bool)
        if self.frozen is not None:
            labels = situation.labels.subset(situation.labels.positions < len(self.frozen.confidence))
            guessed = _as_mask(self.frozen.classes[labels.positions], labels.n_classes)
            self.wrong[labels.positions] = (guessed != labels.targets).any(axis=1)
        test = partial(HitTest, situation.draws, Accuracy.kind, self.wrong, situation.answered)
        self.test = test(void=self.frozen is None)
        self.refuted = self.test.refuted
        if self.refuted:
            self.frozen, self.test = None, test(void=True)
        self.met = self.test.rejects(self.allowed + 1)
        self.can_plan = situation.learner is not None and len(situation.labels) >= FEWEST_LABELS

    @cached_property
    def next_step(self) -> _Step:
        """The cheapest of learning more, freezing the guesses now, and going on with the test."""
        situation, labelled, too_many = self.situation, len(self.situation.labels), self.too_many
        if not self.can_plan or too_many <= 0:
            return _Step(None, False, math.inf)
        risks = self.risks(None, HOPE)
        fresh = plan(risks, too_many, self.test.next_threshold)
        step = _Step(fresh, True, fresh.cost)
        for growth in GROWTH:
            if (more := labelled * (growth - 1)) < step.labels_left:
                later = plan(risks.after(more, growth**-LEARNING), too_many, self.test.next_threshold)
                step = _Step(None, False, more + later.cost) if more + later.cost < step.labels_left else step
        if self.frozen is None:
            return step
        # Rows that are out are expected back, and right.
        out = ~(situation.answered | situation.is_open | situation.is_skipped)
        hoped = HitTest(situation.draws, Accuracy.kind, self.wrong & ~out, situation.answered | out)
        going_on = plan_to_finish(hoped, self.risks(self.frozen, HOPE), too_many, len(situation.skipped))
        return step if step.labels_left < RESTART * going_on.cost else _Step(going_on, False, going_on.cost)

    def figures(self) -> tuple[float | None, float, float]:
        """The estimate, the proven lower bound, and an upper end as wide as the wrong draws are few."""
        n_rows, hits = self.situation.n_rows, self.test.hits
        low = 1 - self.test.most_claimed(self.allowed) / n_rows
        if not self.test.unanswered or not self.can_plan:
            return None if self.test.unanswered else 1.0, low, 1.0
        risks, margin = self.risks(self.frozen, 1), self.situation.model.surprise
        # The estimate keeps the margin until there are enough draws to have shown the surprises.
        unseen = risks.sizes.sum() * margin / (1 + margin * self.test.draws)
        wrong = float(risks.hits + unseen + len(self.situation.skipped) / 2) / n_rows
        high = max(1 - wrong * float(gammaincinv(hits, 0.01)) / (hits + TRUST[0]), low) if hits else 1.0
        return min(max(1 - wrong, low), high), low, high

    def risks(self, guesses: Predictions | None, hope: float) -> Risks:
        """Of these guesses, or of the model's own, on the open rows."""
        n_open = int(self.situation.is_open.sum())
        if not n_open:
            return Risks.of(np.empty(0), 0)
        rows, probabilities = self._survey
        if guesses is None:
            risks = 1 - self.task.decide(probabilities).confidence
        else:
            risks = _chance_of_wrong(self.task, guesses, probabilities, rows)
        return Risks.of(self.corrected(self.likeliest(risks), hope), n_open)

    def likeliest(self, risks: Floats) -> Floats:
        """Without the confidence's margin for surprises, which alone can exceed the errors allowed."""
        return risks - np.minimum(self.situation.model.surprise * (1 - risks), risks)

    def corrected(self, risks: Floats, hope: float) -> Floats:
        """Risk × scale + hidden, fitted to the answered draws by EM with gamma priors."""
        forecasts, wrong = self._outcomes
        usual = HIDDEN * (self.allowed + 1) / self.situation.n_rows
        scale, hidden = hope, usual
        for _ in range(20 if len(wrong) else 0):
            explained = wrong @ (scale * forecasts / (scale * forecasts + hidden))
            scale = (TRUST[0] + explained) / (TRUST[0] / hope + forecasts.sum())
            hidden = (TRUST[1] + wrong.sum() - explained) / (TRUST[1] / usual + len(wrong))
        return np.where(risks < 1, np.minimum(scale * risks + hidden, np.maximum(risks, 0.9)), 1)

    @cached_property
    def _survey(self) -> tuple[Ints, Floats]:
        rows = self.situation.sample()
        return rows.positions, self.situation.model.probabilities(rows)

    @cached_property
    def _outcomes(self) -> Floats:
        """The risk of each answered draw, and whether it was wrong."""
        draws = [
            (risk, self.wrong[position])
            for each in self.situation.rounds
            if self.test.counts(each)
            for position, risk in zip(each.drawn, each.risks[len(each.chosen) :], strict=True)
            if self.situation.answered[position] and risk < 1
        ]
        return np.array(draws).reshape(-1, 2).T


def _frozen_guesses(situation: Situation) -> Predictions | None:
    """The latest, in today's columns. None if there are none, or if they name a class that is gone."""
    freezes = [(index, each.frozen) for index, each in enumerate(situation.rounds) if each.frozen is not None]
    if not freezes:
        return None
    assert situation.guesses
    index, numbers = freezes[-1]
    guesses = situation.guesses(index)
    columns = np.array([situation.columns.get(number, -1) for number in numbers], dtype=np.intp)
    if guesses.classes.ndim == 1:
        classes = columns[guesses.classes]
        return None if (classes < 0).any() else Predictions(classes, guesses.confidence)
    if guesses.classes[:, columns < 0].any():
        return None
    return Predictions(guesses.classes @ _as_mask(columns, len(situation.numbers)), guesses.confidence)


def _as_mask(classes: Ints | Bools, n_classes: int) -> Any:
    return classes if classes.ndim == 2 else classes[:, None] == np.arange(n_classes)


def _risks_of(task: Classification, guesses: Any, model: Model, rows: Rows) -> Floats:
    return _chance_of_wrong(task, guesses, model.probabilities(rows), rows.positions)


def _chance_of_wrong(task: Classification, guesses: Predictions, probabilities: Floats, rows: Ints) -> Floats:
    guessed = rows < len(guesses.confidence)
    mask = _as_mask(guesses.classes[rows[guessed]], probabilities.shape[1])
    risks = np.ones(len(rows))
    risks[guessed] = np.minimum(1 - task.likelihood(probabilities[guessed], mask), 0.999)
    return risks
