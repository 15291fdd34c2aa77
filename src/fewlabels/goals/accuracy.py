"""The goal that a stated share of all exported labels is right.

The model learns until a test of its guesses looks cheaper than more learning. Then the guesses are frozen,
and rows drawn at random test that few enough of them are wrong. In a team, the labels that people gave but
have not settled are frozen and tested with them. The model goes on learning, but only to say where the wrong
labels may be. Each settled row is mended, which counts. If the frozen labels turn out poor, new ones are
frozen, and the new attempt has less of the 5% to spend.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import gammaincinv

from fewlabels.answers import Task
from fewlabels.answers.classification import Classification
from fewlabels.goals.betting import HitTest
from fewlabels.goals.goal import (
    STARTS_AGAIN,
    USUAL_DOUBT,
    Goal,
    Progress,
    Proposal,
    beyond_the_team,
    outlook,
    reference,
    unsettled,
    what_is_assumed,
)
from fewlabels.goals.planning import RESTART, Plan, Risks, plan, plan_to_finish, planned_round
from fewlabels.goals.rounds import awaited
from fewlabels.goals.settling import BlindAnswers, Settlement, settle
from fewlabels.goals.situation import MOST_DRAWS_PER_NEW_ROW, Situation
from fewlabels.goals.spec import require_share, spec_of
from fewlabels.learning import Model, Predictions, predict
from fewlabels.learning.model import overwrite
from fewlabels.pool import Bools, Floats, Ints, Rows
from fewlabels.wording import precise_percent

# These constants decide only the cost. `python -m benchmarks.goals` shows their effect.
FEWEST_LABELS = 40
"""Before this many, the model's confidence says too little to plan by."""
LEARNING_RATE = 0.6
"""Apart from the rows that are mended, errors fall as the labels to this power."""
GROWTH = (1.15, 1.5, 2.2, 3.5, 6, 12, 30)
PRIOR_SCALE = 0.65
"""The share of the errors that the model expects which a first plan takes to be real."""
PRIOR_HIDDEN = 0.05
"""Errors that the model cannot see, spread over all rows, as a share of those allowed."""
PRIOR_STRENGTH = (3.0, 1.0)
"""How many wrong draws each of those two priors is worth."""
PRIOR_APPLIES = 0.15
"""The chance that a question with a condition applies to a row to which it is not expected to."""
DOUBT_SHARE = 0.2
"""The doubt that a settled label may keep, as a share of the errors allowed."""

ONLY_IF = "Whether this question applies to a row is up to the earlier question, and was not tested."
METHOD = (
    "The labels were frozen, and rows were then drawn at random with known chances. A betting test for "
    "sampling without replacement, which may be read after every answer, bounds the wrong labels that are "
    "left. Skipped rows count as wrong. The export holds the frozen labels, and the answers given since."
)


@dataclass(frozen=True)
class Accuracy(Goal):
    kind: ClassVar[str] = "accuracy"
    at_least: float

    def __post_init__(self) -> None:
        require_share("at_least", self.at_least)

    def require(self, task: Task) -> None:
        task.with_classes("the goal accuracy")

    def settle(self, answers: BlindAnswers, situation: Situation) -> Settlement:
        return settle(answers, situation.labels.targets, min(DOUBT_SHARE * (1 - self.at_least), USUAL_DOUBT))

    def awaited(self, situation: Situation) -> list[int]:
        state = situation.kept(_State, self)
        changed = np.flatnonzero(state.changed & situation.is_open).tolist()
        return list(dict.fromkeys(awaited(situation.rounds, state.test.counts, situation.is_open) + changed))

    def is_met(self, situation: Situation) -> bool:
        return situation.kept(_State, self).met

    def propose(self, situation: Situation, n: int) -> Proposal:
        state = situation.kept(_State, self)
        if spare := state.spare_rows():
            return Proposal(spare[: MOST_DRAWS_PER_NEW_ROW * n])
        best, freezes, _ = state.next_step
        can_learn = (situation.is_open & ~situation.labelled).any()
        if best is None or (freezes and best.chosen >= n and can_learn):
            return Proposal(from_strategy=n)
        assert situation.learner
        guesses = predict(situation.model, situation.learner.pool, state.task) if freezes else None
        if guesses is None:
            assert state.frozen is not None
            risks = situation.scan(partial(_risks_of, state.task, state.frozen))
        else:
            risks = 1 - guesses.confidence
        risks = state.likeliest(risks, np.arange(situation.n_rows))
        ranked = situation.ranked(risks, situation.is_open)
        bet = best.bet(state.test.attempt + freezes, state.too_many)
        size = situation.round_size(n, best.cost)
        made = planned_round(situation, best, state.corrected(risks, PRIOR_SCALE), ranked, size, bet)
        rows = made.chosen + made.drawn
        if freezes and not made.drawn:
            return Proposal(rows)
        made = replace(made, subject=state.subject, risks=risks[rows].tolist())
        if freezes:
            covered = None if situation.inapplicable is None else int(situation.applies.sum())
            made = replace(
                made, frozen=list(situation.numbers), answers=_unsettled_answers(situation), covered=covered
            )
        return Proposal(rows, [made], guesses)

    def progress(self, situation: Situation) -> Progress:
        state = situation.kept(_State, self)
        estimate, low, high = state.figures()
        claim = "are right" if situation.settlement else f"agree with {reference(situation)}"
        title = f"{precise_percent(self.at_least)} of all labels {claim}"
        proven, labels_left = precise_percent(low, math.floor), 0 if state.met else None
        if state.met:
            text = f"Goal met: at least {proven} of all {state.n_labels:,} labels {claim}, at 95% confidence."
            text += "" if situation.inapplicable is None else f" {ONLY_IF}"
        else:
            blocked, warning = state.too_many <= 0, beyond_the_team(situation, 1 - self.at_least)
            if state.can_plan and not (blocked or warning):
                labels_left = max(math.ceil(state.labels_left(len(unsettled(self, situation)))), 1)
            parts = [f"Goal: {title}.", warning, STARTS_AGAIN.format("wrong labels") if state.refuted else ""]
            if estimate is not None:
                tested = f"{proven} is proven so far" if low > 0.5 else "that is not proven yet"
                parts.append(f"The model expects {precise_percent(estimate, math.floor)}; {tested}.")
            text = " ".join(filter(None, [*parts, outlook(self, situation, labels_left, blocked)]))
        figures = labels_left, estimate, low, high, state.test.draws
        method = f"{METHOD} {what_is_assumed(situation)}"
        return Progress(self.kind, spec_of(self), title, self.at_least, state.met, text, *figures, method)

    def exported(self, situation: Situation, predictions: Predictions) -> None:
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
        self.situation, self.subject = situation, situation.subject(goal.kind)
        self.task = situation.labels.task.with_classes("the goal accuracy")
        self.frozen, answers, covered = _frozen(situation, self.subject)
        self.n_labels = _n_labels(situation, covered)
        self.wrong = _differs(situation, self.frozen, answers)
        test = partial(HitTest, situation.draws, self.subject, self.wrong, situation.settled)
        self.test = test(void=self.frozen is None)
        self.refuted = self.test.refuted
        if self.refuted:
            self.frozen, self.test = None, test(void=True)

        # The test is of the frozen labels. One that has changed since counts as wrong until it is settled.
        self.changed = np.zeros(situation.n_rows, dtype=bool)
        if self.frozen is not None:
            self.changed = self.wrong & (situation.labelled | situation.mask(answers)) & ~situation.settled
            self.changed[len(self.frozen.confidence) :] = False
        self.doubt = _doubt_in_the_truth(situation)
        self.allowed = math.floor((1 - goal.at_least) * self.n_labels - self.doubt + 1e-9)
        self.n_stuck, self.n_changed = int(situation.is_stuck.sum()), int(self.changed.sum())
        self.too_many = self.allowed + 1 - self.n_stuck
        self.met = self.test.rejects(self.allowed + 1 - self.n_changed)
        self.can_plan = situation.learner is not None and (
            len(situation.labels) >= FEWEST_LABELS or bool(situation.labelled.all())
        )

    @cached_property
    def next_step(self) -> _Step:
        """The cheapest of learning more, freezing the guesses now, and going on with the test."""
        situation, labelled, too_many = self.situation, len(self.situation.labels), self.too_many
        if not self.can_plan or too_many <= 0:
            return _Step(None, False, math.inf)
        risks, per_row = self.risks(None, PRIOR_SCALE), situation.answers_per_row
        fresh = plan(risks, too_many, self.test.next_threshold)
        step, unlabelled = _Step(fresh, True, fresh.cost * per_row), situation.n_rows - labelled
        # In a team an answer does not mend its row. It leaves the risk that the labels so far have.
        guessed, answered = (
            self.risks(None, PRIOR_SCALE, each) for each in (~situation.labelled, situation.labelled)
        )
        for growth in GROWTH:
            if (more := labelled * (growth - 1)) < min(step.labels_left, unlabelled):
                later = guessed.after(more, growth**-LEARNING_RATE)
                later = later.joined(answered, growth) if answered.sizes.any() else later
                testing = plan(later, too_many, self.test.next_threshold).cost * per_row
                if (cost := more * per_row**0.5 + testing) < step.labels_left:
                    step = _Step(None, False, cost)
        if self.frozen is None:
            return step
        going_on = self._going_on(self.wrong & ~self._out)  # rows that are out are expected back, and right
        assert going_on.plan
        return step if step.labels_left < RESTART * going_on.plan.cost * per_row else going_on

    def labels_left(self, waiting: int) -> float:
        """The next step's forecast. Its plan hopes for the best of the rows that are `waiting` in a team.

        But some of them will show a frozen label to be wrong. And unless the rows drawn so far are
        enough, as many will wait after the last draw that the test needs, while people go on to other rows.
        """
        step, situation = self.next_step, self.situation
        if not situation.settlement:
            return step.labels_left
        settling = waiting * situation.answers_per_row
        if step.plan and not step.freezes:
            rows, sure = situation.labels.positions, situation.settlement.confidence
            wrong = self.wrong & ~self._out
            chances = np.where(self.wrong[rows], sure, 1 - sure) * self._out[rows]
            wrong[rows[np.argsort(-chances)[: round(chances.sum())]]] = True
            if self._expected(wrong).rejects(self.allowed + 1 - self.n_changed):
                return settling
            step = self._going_on(wrong)
        return step.labels_left + settling

    @cached_property
    def _out(self) -> Bools:
        situation = self.situation
        return situation.is_out | situation.mask(
            awaited(situation.rounds, self.test.counts, situation.is_open)
        )

    def _expected(self, wrong: Bools) -> HitTest:
        """The running test, if these rows are wrong once those that are out have come back."""
        return HitTest(self.situation.draws, self.subject, wrong, self.situation.settled | self._out)

    def _going_on(self, wrong: Bools) -> _Step:
        situation, out, expected = self.situation, self._out, self._expected(wrong)
        rest = plan_to_finish(expected, self.risks(self.frozen, PRIOR_SCALE), self.too_many, self.n_stuck)
        awaiting = np.count_nonzero(out & ~situation.is_out)
        return _Step(rest, False, rest.cost * situation.answers_per_row + awaiting)

    def spare_rows(self) -> list[int]:
        """Unsettled labels to look at again while only changed labels hold the goal back.

        First answers on new rows would keep bringing more of those.
        """
        situation, lasting = self.situation, np.count_nonzero(self.changed & self.situation.is_stuck)
        if not situation.settlement or not self.test.rejects(self.allowed + 1 - int(lasting)):
            return []
        rows = situation.labels.positions[np.argsort(situation.settlement.confidence)]
        return rows[situation.is_open[rows]].tolist()

    def figures(self) -> tuple[float | None, float, float]:
        """The estimate, the proven lower bound, and an upper end as wide as the wrong draws are few."""
        n_rows, hits = self.n_labels, self.test.hits
        most = self.test.most_claimed(self.allowed - self.n_changed) + self.n_changed
        low = max(1 - (most + self.doubt) / n_rows, 0)
        if not self.test.unanswered or not self.can_plan:
            return None if self.test.unanswered else low, low, 1.0
        risks, margin = self.risks(self.frozen, 1), self.situation.model.error_floor
        # The estimate keeps the margin until there are enough draws to have shown such errors.
        unseen = risks.sizes.sum() * margin / (1 + margin * self.test.draws)
        wrong = float(risks.hits + unseen + self.n_stuck / 2) / n_rows
        high = (
            max(1 - wrong * float(gammaincinv(hits, 0.01)) / (hits + PRIOR_STRENGTH[0]), low) if hits else 1.0
        )
        return min(max(1 - wrong, low), high), low, high

    def risks(self, guesses: Predictions | None, prior_scale: float, among: Bools | None = None) -> Risks:
        """Of these guesses, or of the model's own, on the open rows, or on those of them `among` some."""
        wanted = self.situation.is_open if among is None else self.situation.is_open & among
        n_open = int(wanted.sum())
        if not n_open:
            return Risks.of(np.empty(0), 0)
        rows, probabilities = self._survey
        if guesses is None:
            risks = 1 - self.task.decide(probabilities).confidence
        else:
            risks = _chance_of_wrong(self.task, guesses, probabilities, rows)
        return Risks.of(self.corrected(self.likeliest(risks, rows), prior_scale)[wanted[rows]], n_open)

    def likeliest(self, risks: Floats, rows: Ints) -> Floats:
        """Without the model's error floor, which alone can exceed the errors allowed.

        A labelled row has the risk of its own label instead.
        """
        situation = self.situation
        risks = risks - np.minimum(situation.model.error_floor * (1 - risks), risks)
        risks = np.where(situation.applies[rows], risks, risks * PRIOR_APPLIES)
        if situation.settlement:
            confidence = np.zeros(situation.n_rows)
            confidence[situation.labels.positions] = situation.settlement.confidence
            risks = np.where(situation.labelled[rows], np.minimum(1 - confidence[rows], 0.999), risks)
        return risks

    def corrected(self, risks: Floats, prior_scale: float) -> Floats:
        """Risk × scale + hidden, fitted to the settled draws by EM with gamma priors."""
        forecasts, wrong = self._outcomes
        prior_hidden = PRIOR_HIDDEN * max(self.allowed + 1, 1) / self.situation.n_rows
        (of_scale, of_hidden), scale, hidden = PRIOR_STRENGTH, prior_scale, prior_hidden
        for _ in range(20 if len(wrong) else 0):
            explained = wrong @ (scale * forecasts / (scale * forecasts + hidden))
            scale = (of_scale + explained) / (of_scale / prior_scale + forecasts.sum())
            hidden = (of_hidden + wrong.sum() - explained) / (of_hidden / prior_hidden + len(wrong))
        return np.where(risks < 1, np.minimum(scale * risks + hidden, np.maximum(risks, 0.9)), 1)

    @cached_property
    def _survey(self) -> tuple[Ints, Floats]:
        rows = self.situation.sample()
        return rows.positions, self.situation.model.probabilities(rows)

    @cached_property
    def _outcomes(self) -> Floats:
        """The risk of each settled draw, and whether it was wrong."""
        draws = [
            (risk, self.wrong[position])
            for each in self.situation.rounds
            if self.test.counts(each)
            for position, risk in zip(each.drawn, each.risks[len(each.chosen) :], strict=True)
            if self.situation.settled[position] and risk < 1
        ]
        return np.array(draws).reshape(-1, 2).T


def _doubt_in_the_truth(situation: Situation) -> float:
    """The wrong labels that the test takes for right, because answers have settled them or would."""
    if not (settlement := situation.settlement):
        return 0.0
    to_come = np.minimum(settlement.doubt, max(settlement.most_doubt, settlement.mean_doubt))
    return float(np.where(settlement.settled, settlement.doubt, to_come * (settlement.n_answers > 0)).sum())


def _unsettled_answers(situation: Situation) -> list[list[int]]:
    labels, numbers = situation.labels, np.array(situation.numbers)
    labels = labels.subset(~situation.settled[labels.positions])
    return [
        [int(row), *numbers[mask].tolist()]
        for row, mask in zip(labels.positions, labels.targets, strict=True)
    ]


def _n_labels(situation: Situation, frozen: int | None) -> int:
    """How many labels the promise is about. A question with a condition labels only some of the rows."""
    if situation.inapplicable is None:
        return situation.n_rows
    if frozen is None:
        frozen = int(situation.applies.sum())
    return max(min(frozen, situation.n_rows - len(situation.inapplicable)), len(situation.labels), 1)


def _frozen(
    situation: Situation, subject: str
) -> tuple[Predictions | None, dict[int, list[int]], int | None]:
    """The latest frozen guesses and answers, in today's columns, and how many labels they covered.

    There are no guesses if they name a class that is gone.
    """
    freezes = [
        i for i, each in enumerate(situation.rounds) if each.frozen is not None and each.subject == subject
    ]
    if not freezes:
        return None, {}, None
    assert situation.guesses
    made, guesses = situation.rounds[freezes[-1]], situation.guesses(freezes[-1])
    answers = {
        row: [situation.columns.get(number, -1) for number in numbers] for row, *numbers in made.answers
    }
    columns = np.array([situation.columns.get(number, -1) for number in made.frozen or ()], dtype=np.intp)
    if situation.labels.task.multi_label:
        classes = guesses.classes @ np.equal.outer(columns, np.arange(len(situation.numbers)))
        is_gone = guesses.classes[:, columns < 0].any()
    else:
        classes = columns[guesses.classes]
        is_gone = (classes < 0).any()
    return None if is_gone else Predictions(classes, guesses.confidence), answers, made.covered


def _differs(situation: Situation, guesses: Predictions | None, answers: dict[int, list[int]]) -> Bools:
    """Whether each row's label differs from its frozen one. It does where either is missing."""
    differs = np.ones(situation.n_rows, dtype=bool)
    if guesses is not None:
        labels = situation.labels.subset(situation.labels.positions < len(guesses.confidence))
        guessed = _as_mask(labels.class_task, guesses.classes[labels.positions], labels.n_classes)
        differs[labels.positions] = (guessed != labels.targets).any(axis=1)
        answered = labels.subset(situation.mask(answers)[labels.positions])
        # A class that is gone has the column -1, which is a spare one.
        frozen = np.zeros((len(answered), labels.n_classes + 1), dtype=bool)
        for line, row in enumerate(answered.positions.tolist()):
            frozen[line, answers[row]] = True
        differs[answered.positions] = (frozen[:, :-1] != answered.targets).any(axis=1) | frozen[:, -1]
    return differs & ~situation.mask(situation.inapplicable or ())


def _as_mask(task: Classification, classes: Ints | Bools, n_classes: int) -> Bools:
    return classes.astype(bool) if task.multi_label else classes[:, None] == np.arange(n_classes)


def _risks_of(task: Classification, guesses: Predictions, model: Model, rows: Rows) -> Floats:
    return _chance_of_wrong(task, guesses, model.probabilities(rows), rows.positions)


def _chance_of_wrong(task: Classification, guesses: Predictions, probabilities: Floats, rows: Ints) -> Floats:
    guessed = rows < len(guesses.confidence)
    mask = _as_mask(task, guesses.classes[rows[guessed]], probabilities.shape[1])
    risks = np.ones(len(rows))
    risks[guessed] = np.minimum(1 - task.likelihood(probabilities[guessed], mask), 0.999)
    return risks
