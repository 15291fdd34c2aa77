"""A question's shares as a table: of all rows, of each group, or the difference between two groups."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.data.files.names import listed
from fewlabels.errors import InputError
from fewlabels.goals import Goal, Learn, Shares, Situation, parse_goal
from fewlabels.goals.estimation import Estimator, Means, measures
from fewlabels.goals.goal import reference
from fewlabels.goals.shares import Interval
from fewlabels.goals.situation import Groups
from fewlabels.project.goal import goal_of, require_a_mean, situation_of
from fewlabels.project.goal_rows import Grouping
from fewlabels.project.model_cache import ModelCache
from fewlabels.store.goals import GOAL
from fewlabels.store.workspace import Workspace
from fewlabels.wording import percent, shown

NOTABLY_UNKNOWN = 0.05
SAMPLING_COMES_ON_TOP = "The intervals cover the labelling of these rows, and not how the rows were sampled."


def share_table(
    workspace: Workspace, models: ModelCache, by: str | None = None, difference: Sequence[Any] | None = None
) -> pd.DataFrame:
    """`share`, `low` and `high` for each group and class. Numbers have one class, named `mean`.

    The estimate is NaN where no random sample covers most of the rows. `attrs["note"]` says so, and also if
    a team's figures rest on single answers.
    """
    require_a_mean(workspace)
    if difference is not None and by is None:
        raise InputError("a difference is between two groups: say by which column the rows are grouped")
    by = "" if by is None else str(Grouping.named(by, list(workspace.roles())))
    snapshot = workspace.snapshot()
    goal = goal_of(workspace, snapshot)
    situation = situation_of(workspace, models, snapshot, goal if isinstance(goal, Shares) else Learn())
    is_unchecked = bool(situation.settlement) and not isinstance(goal, Shares) and _drawn_alone(situation)
    if is_unchecked:
        situation = replace(situation, settlement=None)
    estimator = Estimator(situation)
    if (overall := estimator.means()) is None or (overall.unknown and not overall.draws):
        remedy = (
            "go on labelling, and the goal will draw them"
            if isinstance(goal, Shares)
            else "answer a `check`, or set the goal shares:within=0.02 and go on labelling"
        )
        raise InputError(f"shares need a random sample, and too few of its rows are answered: {remedy}")
    table, notes = _table(estimator, overall, goal, by, difference), []
    if is_unchecked:
        notes.append(f"These figures go by {reference(situation)}.")
    if overall.unknown > NOTABLY_UNKNOWN:
        notes.append(
            f"The random sample does not cover {percent(overall.unknown)} of the rows yet, as happens when "
            "rows are appended or skipped. The intervals allow for any answers in those rows."
        )
    table.attrs["note"] = " ".join(notes)
    return table


def _drawn_alone(situation: Situation) -> bool:
    """Whether every random row was drawn before there was a team, so that nobody is asked to settle them."""
    drawn = [each for each in situation.rounds if each.expected]
    return bool(drawn) and not any(measures(situation, each) for each in drawn)


def _table(
    estimator: Estimator, overall: Means, goal: Goal, by: str, difference: Sequence[Any] | None
) -> pd.DataFrame:
    situation = estimator.situation
    names = situation.labels.names or ["mean"]

    def table(interval: Interval, value: str = "share") -> pd.DataFrame:
        estimates = interval.means.values if interval.means.is_measured else np.full(len(names), np.nan)
        columns = {value: estimates, "low": interval.low, "high": interval.high}
        return pd.DataFrame(columns, index=pd.Index(names, name="label"))

    # The goal's own intervals are those that its promise is about.
    of_goal = goal.intervals(situation) if isinstance(goal, Shares) and goal.by == by else {}
    if not by:
        return table(of_goal.get("") or Interval.plain(overall))
    groups = situation.grouped(by)
    means = {name: found for name, rows in groups.members.items() if (found := estimator.means(rows))}
    if difference is not None:
        first, second = _two_of(groups, means, difference)
        return table(Interval.plain(means[first].minus(means[second])), "difference")
    tables = [table(of_goal.get(name) or Interval.plain(each)) for name, each in means.items()]
    values = dict(zip(groups.names, groups.values, strict=True))
    return pd.concat(tables, keys=[values[name] for name in means], names=[by, "label"])


def goal_grouping(workspace: Workspace) -> str | None:
    goal = parse_goal(workspace.store.get(GOAL))
    return goal.by or None if isinstance(goal, Shares) else None


def _two_of(groups: Groups, known: Collection[str], pair: Sequence[Any]) -> list[str]:
    """A group may be given by its name, or as the table shows it."""
    by_value = dict(zip(map(shown, groups.values), groups.names, strict=True))
    given = pair if isinstance(pair, list | tuple) else ()
    names = [by_value.get(shown(each), shown(each)) for each in given]
    if len(names) != 2 or names[0] == names[1]:
        raise InputError(f"a difference is between two groups: name two different ones, not {pair!r}")
    for name in names:
        if name not in known:
            raise InputError(f"there is no group {name!r}: the groups are {listed(known)}")
    return names
