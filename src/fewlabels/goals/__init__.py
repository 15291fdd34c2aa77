"""Goals: which rows come next, what is reported, and when the work is done. Nothing here reads or writes."""

from collections.abc import Mapping
from typing import Any

from fewlabels.goals.accuracy import Accuracy
from fewlabels.goals.best import Best
from fewlabels.goals.find import Find
from fewlabels.goals.goal import Goal, Learn, Progress, Proposal, plan_batch, unsettled
from fewlabels.goals.shares import Shares
from fewlabels.goals.situation import Situation
from fewlabels.goals.spec import read_spec, spec_of

GOALS: dict[str, type] = {goal.kind: goal for goal in (Learn, Accuracy, Find, Shares, Best)}


def parse_goal(spec: str | Mapping[str, Any] | None) -> Goal:
    """The goal that a user named.

    Args:
        spec: Text such as `accuracy:at_least=0.97`, a mapping with `kind` and the same settings, or None.

    Raises:
        InputError: If it names no goal, or a setting is unknown, missing or out of range.
    """
    return Learn() if spec is None else read_spec(spec, GOALS)


__all__ = [
    "GOALS",
    "Best",
    "Goal",
    "Learn",
    "Progress",
    "Proposal",
    "Shares",
    "Situation",
    "parse_goal",
    "plan_batch",
    "spec_of",
    "unsettled",
]
