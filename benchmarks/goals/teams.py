"""Counts how often each goal's promise fails where five simulated people err.

    python -m benchmarks.goals.teams --runs 200
    python -m benchmarks.goals.teams --runs 10 --data DATA    # through a real project, on a real table

The model is the stand-in of `promises.py`. People's accuracies and the labels that stand are estimated as in
a project, and nobody ever rules. A promise is judged against the true classes when it is first made.
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.goals.promises import Case, honest, stand_in, with_pocket
from benchmarks.goals.sets import read_set
from benchmarks.people.team import ACCURACIES, NAMES, Team
from fewlabels import Project
from fewlabels.answers import SINGLE_LABEL
from fewlabels.answers.reliability import ClassReliability, Guesses, Votes
from fewlabels.goals import Goal, Situation, parse_goal, unsettled
from fewlabels.goals.goal import TEAM_SPREAD
from fewlabels.goals.pursuit import Pursuit
from fewlabels.goals.settling import BlindAnswers
from fewlabels.learning import Labels

GOALS = {
    "accuracy": "accuracy:at_least=0.95",
    "find": "find:label=1,recall=0.9",
    "shares": "shares:within=0.04",
}
UNASKED = -1
BATCH_SHARE = 0.15
"""Batches of 100 grow to this share of the answers so far."""


def cases(kind: str, n: int) -> dict[str, Case]:
    """A pocket is just large enough to break the promise if it is missed."""
    rng, five = np.random.default_rng(0), (0.2,) * 5
    if kind == "accuracy":
        pocket = with_pocket(honest(rng, n, 6, (0.5, 0.5)), int(0.053 * n))
        return {"five classes": honest(rng, n, 2.9, five), "two classes, a pocket": pocket}
    if kind == "find":
        easy = honest(rng, n, 4, (0.9, 0.1))
        return {
            "two classes": honest(rng, n, 2.5, (0.9, 0.1)),
            "a pocket": with_pocket(easy, easy.truth.sum() // 9 + 1),
        }
    return {
        "five classes": honest(rng, n, 2.5, five),
        "two uneven classes": honest(rng, n, 1.8, (0.85, 0.15)),
    }


def situation_of(pursuit: Pursuit, case: Case, said: np.ndarray) -> Situation:
    """`said` is rows × people."""
    rows, classes = np.flatnonzero((said != UNASKED).any(axis=1)), tuple(range(case.probabilities.shape[1]))
    one_hot, given = np.eye(len(classes), dtype=bool), said[rows]
    if not len(rows):
        return pursuit.situation(Labels(rows, one_hot[rows], SINGLE_LABEL, (), classes))
    votes = {
        row: {name: (answer,) for name, answer in zip(NAMES, own, strict=True) if answer != UNASKED}
        for row, own in zip(rows.tolist(), given.tolist(), strict=True)
    }
    guesses = Guesses(rows, case.probabilities[rows], classes)
    reliability = ClassReliability(Votes(votes, {}, classes), guesses, several=False)
    # The label that stands is the most probable of the answers.
    chances = reliability.posterior * (reliability.candidates[:, :, None] == given[:, None]).any(axis=2)
    best = reliability.candidates[np.arange(len(rows)), chances.argmax(axis=1)]
    situation = pursuit.situation(Labels(rows, one_hot[best], SINGLE_LABEL, (), classes))
    at, who = np.nonzero(given != UNASKED)
    accuracies = np.array([reliability.accuracy[name] for name in NAMES])
    answers = BlindAnswers(
        at,
        who,
        one_hot[given[at, who]],
        accuracies,
        np.zeros(len(rows), bool),
        confidence=chances.max(axis=1),
    )
    return replace(situation, people=NAMES, settlement=pursuit.goal.settle(answers, situation))


def run(spec: str, case: Case, kind: str, seed: int, together: bool = False) -> tuple[bool, bool, int]:
    """Whether the goal was met, whether its promise was false, and the answers."""
    goal, rng = parse_goal(spec), np.random.default_rng([seed, 7])
    pursuit, doubt = Pursuit(goal, stand_in(case, seed)), 1 - case.probabilities.max(axis=1)
    team, n_answers = Team(kind, case.truth, seed, doubt if together else None), 0
    would_say = np.column_stack([team.answers[name] for name in NAMES])
    said = np.full(would_say.shape, UNASKED)
    while not goal.is_met(situation := situation_of(pursuit, case, said)):
        size = max(100, int(BATCH_SHARE * n_answers))
        again = unsettled(goal, situation)[:size]
        proposal = pursuit.plan(situation, size - len(again))
        free = np.flatnonzero(~(situation.labelled | situation.mask(proposal.held)))
        doubtful = free[np.argsort(-doubt[free] * rng.random(len(free)))[: proposal.from_strategy]]
        rows = list(dict.fromkeys([*again, *proposal.rows, *doubtful.tolist(), *proposal.again]))[:size]
        if not rows:
            return False, False, n_answers
        people = np.argmax((said[rows] == UNASKED) + rng.random((len(rows), len(NAMES))), axis=1)
        said[rows, people] = would_say[rows, people]
        n_answers += len(rows)
    return True, not _is_true(goal, situation, case), n_answers


def _is_true(goal: Goal, situation: Situation, case: Case) -> bool:
    labels = situation.labels
    if goal.kind == "shares":
        shares = np.bincount(case.truth, minlength=labels.n_classes) / len(case.truth)
        return np.abs(goal.intervals(situation)[""].means.values - shares).max() <= goal.within
    if goal.kind == "find":
        return case.truth[labels.positions[labels.classes == 1]].sum() >= goal.recall * case.truth.sum()
    predictions = labels.task.decide(case.probabilities)
    goal.exported(situation, predictions)
    predictions.classes[labels.positions] = labels.classes
    return (predictions.classes == case.truth).mean() >= goal.at_least


def run_project(
    rows: object, truth: np.ndarray, kind: str, seed: int, ratios: list[float], **options: object
) -> tuple[bool, bool, int]:
    """The same for the accuracy goal in a real project, where each person asks for 8 rows in turn.

    For each forecast, the answers that were still to come over those forecast are added to `ratios`.
    """
    project, team = (
        Project.create(rows, goal=GOALS["accuracy"], seed=seed, **options),
        Team(kind, truth, seed),
    )
    n_answers, before, forecasts = 0, -1, {}
    while before < n_answers < 3 * len(truth):
        before = n_answers
        for name, batch in project.ask_many(dict.fromkeys(NAMES, 8)).items():
            project.tell(team.answer(name, batch.ids), name)
            n_answers += len(batch)
        if (goal := project.status().goal).met:
            ratios += [(n_answers - then) / left for then, left in forecasts.items() if left]
            return True, (project.predict()["label"].to_numpy() == truth).mean() < 0.95, n_answers
        forecasts[n_answers] = goal.labels_left
    return False, False, n_answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--rows", type=int, default=1_000)
    parser.add_argument("--goals", nargs="+", default=list(GOALS), choices=list(GOALS))
    parser.add_argument(
        "--together", action="store_true", help="Errors gather on hard rows, and on one class."
    )
    parser.add_argument("--data", type=Path, help="The folder of data sets.")
    parser.add_argument("--table", default="pendigits")
    arguments = parser.parse_args()
    seeds = range(arguments.runs)

    def report(title: str, results: list[tuple[bool, bool, int]]) -> None:
        met, broken, answers = np.transpose(results)
        print(
            f"{title}: met {met.sum()}, broken {broken.sum()}; cost {np.median(answers):.0f}",
            flush=True,
        )

    if arguments.data:
        rows, truth = (each[:2_000] for each in read_set(arguments.data, arguments.table))
        for team in ACCURACIES:
            ratios: list[float] = []
            results = [run_project(rows, truth, team, seed, ratios) for seed in seeds]
            report(f"{arguments.table}, {team}", results)
            print(
                f"  true / forecast at 10, 50 and 90%: {np.percentile(ratios, [10, 50, 90]).round(1)}; "
                f"above {TEAM_SPREAD}: {np.sum(np.array(ratios) > TEAM_SPREAD)} of {len(ratios)}"
            )
        return
    for kind in arguments.goals:
        for (name, case), team in product(cases(kind, arguments.rows).items(), ACCURACIES):
            results = [run(GOALS[kind], case, team, seed, arguments.together) for seed in seeds]
            report(f"{kind}, {name}, {team}", results)


if __name__ == "__main__":
    main()
