"""The Progress screen's shares: of all rows or by group, and the difference between two groups."""

from typing import Any

import pandas as pd
from starlette.routing import Route

from fewlabels.data.columns.leakage import TIME_STAMP
from fewlabels.data.files.own_columns import columns_to_show
from fewlabels.errors import InputError
from fewlabels.goals import Shares, parse_goal
from fewlabels.project import Project, Question
from fewlabels.web.calls import Call, routes_for
from fewlabels.web.wire import PREVIEW_COLUMNS, plain
from fewlabels.web.worker import Runner, run_on
from fewlabels.wording import shown


class SharesApi:
    def __init__(self, project: Project, runner: Runner) -> None:
        self._project = project
        self._runner = runner

    def routes(self) -> list[Route]:
        return routes_for(reads=[self.groupings, self.shares])

    def groupings(self, _call: Call) -> list[tuple[str, str]]:
        """What `by` can be, each with its words."""
        columns = self._project.columns
        roles = {name: role for name, role, _ in columns}
        visible, offered = set(columns_to_show(roles, roles)), []
        for name, role, reason in columns[:PREVIEW_COLUMNS]:
            if role == "date" or reason == TIME_STAMP:
                offered += [
                    (f"{name}:{each}", f"{name}, by {each}") for each in ("day", "week", "month", "year")
                ]
            elif role in ("category", "number", "left out") and name in visible:
                offered.append((name, name))
        if "file" not in roles:
            offered.append(("file", "the file that a row came in"))
            offered += [
                (f"file,{name}", f"file and {name}") for name, _ in offered if roles.get(name) == "category"
            ]
        # A goal that was set elsewhere may name groups that are not among these.
        goals = [parse_goal(self._project.question(name).goal) for name in self._project.questions]
        stated = {goal.by for goal in goals if isinstance(goal, Shares) and goal.by}
        return offered + [(by, by) for by in sorted(stated - dict(offered).keys())]

    def shares(self, call: Call) -> dict[str, Any] | None:
        """None while there is no random sample."""
        by, *pair = (call.get(name, str, "") for name in ("by", "first", "second"))
        return run_on(self._runner, call.question(self._project), _shares, by, pair)


def _shares(question: Question, by: str, pair: list[str]) -> dict[str, Any] | None:
    try:
        table = question.shares()
    except InputError:
        return None
    difference = _lines(question.shares(by, pair)) if by and all(pair) and pair[0] != pair[1] else []
    lines = _lines(question.shares(by) if by else table)
    return {"lines": lines, "difference": difference, "note": table.attrs["note"]}


def _lines(table: pd.DataFrame) -> list[dict[str, Any]]:
    keys = ("group", "name")[-table.index.nlevels :]
    return [
        dict(zip(keys, map(shown, names), strict=True))
        | plain(dict(zip(("estimate", "low", "high"), values, strict=True)))
        for names, values in zip(table.index.to_frame().to_numpy(object), table.to_numpy(), strict=True)
    ]
