"""A question's shares as a table: of all rows, of each group, or the difference between two groups."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fewlabels.data.files.names import listed
from fewlabels.errors import InputError
from fewlabels.goals import Goal, Learn, Shares, Situation, parse_goal
from fewlabels.goals.estimation import Estimator, measures
from fewlabels.goals.goal import reference
from fewlabels.goals.shares import Interval
from fewlabels.goals.situation import Groups
from fewlabels.project.goal import goal_of, require_a_mean, situation_of
from fewlabels.project.goal_rows import Grouping
from fewlabels.project.model_cache import ModelCache
from fewlabels.store.goals import GOAL
from fewlabels.store.workspace import Workspace
from fewlabels.wording import shown


def share_table(
    workspace: Workspace, models: ModelCache, by: str | None = None, difference: Sequence[Any] | None = None
) -> pd.DataFrame:
    """`share`, `low` and `high` for each group and class. Numbers have one class, named `mean`.

    `attrs["note"]` says if a team's figures rest on single answers.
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
    table = _table(situation, goal, by, difference)
    table.attrs["note"] = f"These figures go by {reference(situation)}." if is_unchecked else ""
    return table


def _drawn_alone(situation: Situation) -> bool:
    """Whether every random row was drawn before there was a team, so that nobody is asked to settle them."""
    drawn = [each for each in situation.rounds if each.expected]
    return bool(drawn) and not any(measures(situation, each) for each in drawn)


def _table(situation: Situation, goal: Goal, by: str, difference: Sequence[Any] | None) -> pd.DataFrame:
    estimator, names = Estimator(situation), situation.labels.names or ["mean"]
    if (overall := estimator.means()) is None or (overall.unknown and not overall.draws):
        raise InputError(
            "shares need a random sample, and too few of its rows are answered: answer a `check`, or set the "
            "goal shares:within=0.02 and go on labelling"
        )

    def table(interval: Interval, value: str = "share") -> pd.DataFrame:
        columns = {value: interval.means.values, "low": interval.low, "high": interval.high}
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
