"""A goal pursued with no project, as in a simulation: its rounds stay in memory."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fewlabels.answers.classes import Class, ClassList
from fewlabels.goals.goal import Goal, Teach, next_rows
from fewlabels.goals.rounds import Round
from fewlabels.goals.situation import Situation
from fewlabels.learning import Labels, Learner, Predictions
from fewlabels.pool import Bools
from fewlabels.strategies import Context, Picks, Strategy, choose


@dataclass
class Pursuit:
    goal: Goal
    learner: Learner
    rounds: list[Round] = field(default_factory=list)
    guesses: dict[int, Predictions] = field(default_factory=dict)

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
        )

    def ask(self, situation: Situation, n: int, teach: Teach) -> list[int]:
        proposal = next_rows(self.goal, situation, n, teach)
        if proposal.guesses is not None:
            self.guesses[len(self.rounds)] = proposal.guesses
        if proposal.round is not None:
            self.rounds.append(proposal.round)
        return proposal.rows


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
        pursuit = state.get("pursuit") or Pursuit(self.goal.settled(_class_list(labels)), context.learner)
        kept = {"pursuit": pursuit, "rule": state.get("rule")}

        def teach(n: int, available: Bools) -> list[int]:
            pending = [*context.pending, *np.flatnonzero(context.is_open & ~available)]
            batch = choose(
                self.rule,
                context.learner,
                labels,
                n,
                pending=pending,
                skipped=context.skipped,
                state=kept["rule"],
            )
            kept["rule"] = batch.state
            return batch.ids

        rows = pursuit.ask(
            pursuit.situation(labels, context.pending.tolist(), context.skipped.tolist()), n, teach
        )
        return Picks(np.array(rows), np.arange(n, 0, -1.0), kept)


def _class_list(labels: Labels) -> ClassList:
    return ClassList(
        labels.task, [Class(number, name) for number, name in enumerate(labels.names)], closed=True
    )
