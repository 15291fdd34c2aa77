"""Counts how often each goal's promise fails where five simulated people err.

    python -m benchmarks.goals.teams --runs 200
    python -m benchmarks.goals.teams --runs 10 --data DATA    # through a real project, on a real table

The model is the stand-in of `promises.py`. People's accuracies and the labels that stand are estimated as in
a project, and nobody ever rules. A promise is judged against the true classes when it is first made.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.goals.promises import Case, honest, stand_in, with_pocket
from benchmarks.goals.sets import read_set
from benchmarks.people.team import ACCURACIES, NAMES, Team
from fewlabels import Project
from fewlabels.answers import SINGLE_LABEL
from fewlabels.answers.reliability import Guesses, Votes
from fewlabels.goals import Goal, Situation, parse_goal, unsettled
from fewlabels.goals.pursuit import Pursuit
from fewlabels.goals.settling import BlindAnswers
from fewlabels.learning import Labels

GOALS = {
    "accuracy": "accuracy:at_least=0.95",
    "find": "find:label=1,recall=0.9",
    "shares": "shares:within=0.04",
}
Said = dict[int, dict[str | None, tuple[int]]]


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


def situation_of(pursuit: Pursuit, case: Case, said: Said) -> Situation:
    rows, classes = np.array(sorted(said), np.intp), tuple(range(case.probabilities.shape[1]))
    guesses = Guesses(rows, case.probabilities[rows], classes)
    reliability = SINGLE_LABEL.reliability(Votes(said, {}, classes), guesses)
    given = [list(dict.fromkeys(said[row].values())) for row in rows.tolist()]
    best = [
        reliability.best(row, own) if own[1:] else own[0]
        for row, own in zip(rows.tolist(), given, strict=True)
    ]
    one_hot = np.eye(len(classes), dtype=bool)
    situation = pursuit.situation(
        Labels(rows, one_hot[np.ravel(best).astype(int)], SINGLE_LABEL, (), classes)
    )
    if not said:
        return situation
    votes = [
        (i, NAMES.index(by), *answer)
        for i, row in enumerate(rows.tolist())
        for by, answer in said[row].items()
    ]
    at, who, what = np.transpose(votes)
    answers = BlindAnswers(
        at,
        who,
        one_hot[what],
        np.array([reliability.accuracy[name] for name in NAMES]),
        np.zeros(len(rows), bool),
        confidence=np.array(
            [reliability.chance(row, label) for row, label in zip(rows.tolist(), best, strict=True)]
        ),
    )
    return replace(situation, people=NAMES, settlement=pursuit.goal.settle(answers, situation))


def run(
    spec: str, case: Case, kind: str, seed: int, together: bool = False, batch_size: int = 100
) -> tuple[bool, bool, int]:
    """Whether the goal was met within three answers a row, whether its promise was false, and the answers."""
    goal, rng = parse_goal(spec), np.random.default_rng([seed, 7])
    pursuit, doubt = Pursuit(goal, stand_in(case, seed)), 1 - case.probabilities.max(axis=1)
    team, n_answers = Team(kind, case.truth, seed, doubt if together else None), 0
    said: Said = defaultdict(dict)
    while n_answers < 3 * len(case.truth):
        situation = situation_of(pursuit, case, said)
        if goal.is_met(situation):
            return True, not _is_true(goal, situation, case), n_answers
        again = unsettled(goal, situation)[:batch_size]
        proposal = pursuit.plan(situation, batch_size - len(again))
        free = np.flatnonzero(~(situation.labelled | situation.mask(proposal.held)))
        doubtful = free[np.argsort(-doubt[free] * rng.random(len(free)))[: proposal.from_strategy]]
        if not (rows := [*again, *proposal.rows, *doubtful.tolist(), *proposal.again][:batch_size]):
            break
        for row in rows:
            others = [name for name in NAMES if name not in said[row]]
            name = others[rng.integers(len(others))]
            said[row][name] = (int(team.answers[name][row]),)
        n_answers += len(rows)
    return False, False, n_answers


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
    rows: object, truth: np.ndarray, kind: str, seed: int, **options: object
) -> tuple[bool, bool, int]:
    """The same for the accuracy goal in a real project, where each person asks for 8 rows in turn."""
    project, team = (
        Project.create(rows, goal=GOALS["accuracy"], seed=seed, **options),
        Team(kind, truth, seed),
    )
    n_answers, before = 0, -1
    while before < n_answers < 3 * len(truth):
        before = n_answers
        for name, batch in project.ask_many(dict.fromkeys(NAMES, 8)).items():
            project.tell(team.answer(name, batch.ids), name)
            n_answers += len(batch)
        if project.status().goal.met:
            return True, (project.predict()["label"].to_numpy() == truth).mean() < 0.95, n_answers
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

    for team in ACCURACIES:
        if arguments.data:
            rows, truth = (each[:2_000] for each in read_set(arguments.data, arguments.table))
            report(f"{arguments.table}, {team}", [run_project(rows, truth, team, seed) for seed in seeds])
            continue
        for kind in arguments.goals:
            for name, case in cases(kind, arguments.rows).items():
                report(
                    f"{kind}, {name}, {team}",
                    [run(GOALS[kind], case, team, seed, arguments.together) for seed in seeds],
                )


if __name__ == "__main__":
    main()
