"""Shares by airline and by day: how often the intervals hold, and the labels beside a plain sample's.

    python -m benchmarks.goals.groups DATA --runs 200

The classes and groups are those of `questions/airline`, with 20 rows split off as a group of their own. The
model is the stand-in of `promises.py`, and is 85% right. The made-up weights depend on the class.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.stats import norm

from benchmarks.goals.promises import Case, stand_in
from fewlabels.answers import SINGLE_LABEL
from fewlabels.goals import Shares, Situation
from fewlabels.goals.estimation import Estimator, Means
from fewlabels.goals.pursuit import Pursuit
from fewlabels.goals.shares import Interval, check_proposal
from fewlabels.goals.situation import Groups
from fewlabels.learning import Labels

WITHIN, MODEL_ACCURACY, SMALL, CHECKED = 0.05, 0.85, 20, 300


class Survey:
    def __init__(self, truth: np.ndarray, columns: pd.DataFrame, weighted: bool) -> None:
        rng = np.random.default_rng(0)
        self.targets = np.eye(truth.max() + 1, dtype=bool)[truth]
        self.case = Case(truth, _probabilities(self.targets, rng))
        self.weights = (
            rng.lognormal(0, 0.3, len(truth)) * (1 + truth / 2) if weighted else np.ones(len(truth))
        )
        self.groups = {}
        for name, column in columns.items():
            codes, names = pd.factorize(column.mask(rng.permutation(len(truth)) < SMALL, "small"))
            self.groups[name] = Groups(names.tolist(), codes)

    def shares(self, rows: np.ndarray) -> np.ndarray:
        return np.average(self.targets[rows], axis=0, weights=self.weights[rows])

    def situation(self, pursuit: Pursuit, answered: np.ndarray) -> Situation:
        rows, classes = np.flatnonzero(answered), tuple(range(self.targets.shape[1]))
        situation = pursuit.situation(Labels(rows, self.targets[rows], SINGLE_LABEL, (), classes))
        return replace(situation, groups=self.groups.__getitem__, survey_weights=self.weights)

    def plain_sample(self, by: str) -> float:
        """The fewest rows that put all classes within the distance, given each group's true variances."""
        total = 0.0
        for rows in self.groups[by].members.values():
            weights = self.weights[rows, None] / self.weights[rows].mean()
            spreads = (weights * (self.targets[rows] - self.shares(rows))).std(axis=0, ddof=1) + 1e-9
            margin = brentq(lambda each, s=spreads: 2 * norm.sf(each / s).sum() - 0.05, 0, 100)
            total += 1 / ((WITHIN / margin) ** 2 + 1 / len(rows))
        return total


def _probabilities(targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    noise = rng.normal(size=targets.shape)

    def at(gap: float) -> np.ndarray:
        odds = np.exp(gap * (noise + gap * targets)) * targets.mean(axis=0)
        return odds / odds.sum(axis=1, keepdims=True)

    right = lambda gap: np.mean(at(gap).argmax(axis=1) == targets.argmax(axis=1))  # noqa: E731
    return at(brentq(lambda gap: right(gap) - MODEL_ACCURACY, 0.1, 6))


def _holds(interval: Interval, truth: np.ndarray) -> np.ndarray:
    return (interval.low - 1e-9 <= truth) & (truth <= interval.high + 1e-9)


def _plain_intervals(survey: Survey, situation: Situation, by: str) -> dict[str, float]:
    """How many hold of the intervals that `shares` gives for groups that were no part of a goal."""
    estimator, members = Estimator(situation), survey.groups[by].members
    means: dict[str, Means] = {name: estimator.means(rows) for name, rows in members.items()}
    truth = {name: survey.shares(rows) for name, rows in members.items()}
    held = {name: _holds(Interval.plain(each), truth[name]).mean() for name, each in means.items()}
    first, *others = members
    apart = [_holds(Interval.plain(means[first].minus(means[b])), truth[first] - truth[b]) for b in others]
    large = [held[name] for name, rows in members.items() if len(rows) > SMALL]
    return {"large groups": np.mean(large), "20 rows": held["small"], "differences": np.mean(apart)}


def with_goal(survey: Survey, by: str, seed: int, batch_size: int = 100) -> dict[str, float]:
    goal = Shares(WITHIN, by)
    pursuit, rng = Pursuit(goal, stand_in(survey.case, seed)), np.random.default_rng([seed, 5])
    answered = np.zeros(len(survey.targets), bool)
    while not goal.is_met(situation := survey.situation(pursuit, answered)):
        # Like a user, it asks for smaller batches once the end is near.
        left = goal.progress(situation).labels_left or batch_size
        proposal = pursuit.plan(situation, min(batch_size, max(left, 20)))
        answered[proposal.rows] = True
        answered[rng.choice(np.flatnonzero(~answered), proposal.from_strategy, replace=False)] = True
    members, intervals = survey.groups[by].members, goal.intervals(situation)
    held = {name: _holds(intervals[name], survey.shares(rows)).all() for name, rows in members.items()}
    large = np.mean([held[name] for name, rows in members.items() if len(rows) > SMALL])
    result = {"labels": answered.sum(), "promise, large groups": large, "promise, 20 rows": held["small"]}
    other = next(name for name in survey.groups if name != by)
    return result | _plain_intervals(survey, situation, other)


def with_check(survey: Survey, by: str, seed: int) -> dict[str, float]:
    pursuit = Pursuit(Shares(WITHIN), stand_in(survey.case, seed))
    rows = np.random.default_rng([seed, 6]).permutation(len(survey.targets))
    proposal = check_proposal(
        survey.situation(pursuit, rows < SMALL), np.argsort(rows)[SMALL:][:CHECKED].tolist()
    )
    pursuit.rounds, pursuit.forecasts = proposal.rounds, {0: proposal.forecasts}
    return _plain_intervals(survey, survey.situation(pursuit, rows < SMALL + CHECKED), by)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    rows = pd.read_csv(arguments.data / "questions" / "airline.csv.gz")
    for weighted in (False, True):
        survey = Survey(pd.factorize(rows["sentiment"], sort=True)[0], rows[["airline", "day"]], weighted)
        for by in survey.groups:
            for run in (with_goal, with_check):
                means = pd.DataFrame(run(survey, by, seed) for seed in range(arguments.runs)).mean()
                if "labels" in means:
                    means["plain sample"] = survey.plain_sample(by)
                    means["saving"] = means["plain sample"] / means["labels"]
                print(f"by {by}, {weighted=}, {run.__name__}: {means.round(3).to_dict()}", flush=True)


if __name__ == "__main__":
    main()
