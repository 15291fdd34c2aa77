"""A goal pursued with no project, as in a simulation: its rounds stay in memory."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fewlabels.answers.classes import Class, ClassList
from fewlabels.goals.goal import Goal, Proposal, plan_batch
from fewlabels.goals.rounds import Round
from fewlabels.goals.situation import Situation
from fewlabels.learning import Labels, Learner, Predictions
from fewlabels.pool import Floats
from fewlabels.strategies import Context, Picks, Strategy, choose


@dataclass
class Pursuit:
    goal: Goal
    learner: Learner
    rounds: list[Round] = field(default_factory=list)
    guesses: dict[int, Predictions] = field(default_factory=dict)
    forecasts: dict[int, Floats] = field(default_factory=dict)

    def situation(
        self, labels: Labels, pending: Collection[int] = (), skipped: Collection[int] = ()
    ) -> Situation:
        return Situation(
            labels,
            len(self.learner.pool),
            range(len(labels.names)),
            pending,
            skipped,
            tuple(self.rounds),
            self.learner,
            self.learner.seed,
            labels.positions.tolist,
            _class_list(labels),
            guesses=self.guesses.__getitem__,
            forecasts=self.forecasts.__getitem__,
        )

    def plan(self, situation: Situation, n: int) -> Proposal:
        proposal = plan_batch(self.goal, situation, n)
        if proposal.guesses is not None:
            self.guesses[len(self.rounds)] = proposal.guesses
        if proposal.forecasts is not None:
            self.forecasts[len(self.rounds)] = proposal.forecasts
        self.rounds += proposal.rounds
        return proposal


def pursuing(goal: Goal, rule: str | Strategy = "auto") -> Strategy:
    """A strategy that asks what a project with this goal would. `rule` chooses the rows that only teach."""
    return _Pursuing(goal, rule)


@dataclass(frozen=True)
class _Pursuing:
    goal: Goal
    rule: str | Strategy

    def __call__(self, context: Context, n: int) -> Picks:
        labels = context.labels
        self.goal.require(labels.task)
        state: Mapping[str, Any] = context.state or {}
        pursuit = state.get("pursuit") or Pursuit(self.goal.renamed(_class_list(labels)), context.learner)
        situation = pursuit.situation(labels, context.pending.tolist(), context.skipped.tolist())
        proposal = pursuit.plan(situation, n)
        added = choose(
            self.rule,
            context.learner,
            labels,
            proposal.from_strategy,
            pending=proposal.held,
            skipped=context.skipped,
            state=state.get("rule"),
        )
        rows = np.array(proposal.rows + added.ids)
        return Picks(rows, np.arange(n, 0, -1.0), {"pursuit": pursuit, "rule": added.state})


def _class_list(labels: Labels) -> ClassList:
    return ClassList(
        labels.task, [Class(number, name) for number, name in enumerate(labels.names)], closed=True
    )
