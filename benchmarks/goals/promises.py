"""Counts how often each goal's promise fails, on pools built to fool the model.

    python -m benchmarks.goals.promises --runs 200

The model is a cheap stand-in whose probabilities are fixed for a pool, since the promises must hold for any
model. Whether the goal is met is read after every batch, and a run ends the first time that it is.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from fewlabels.answers import task_for
from fewlabels.goals import parse_goal
from fewlabels.goals.pursuit import Pursuit
from fewlabels.learning import Labels, Model
from fewlabels.pool import Pool, Rows

GOALS = {
    "accuracy": "accuracy:at_least=0.97",
    "find": "find:label=1,recall=0.95",
    "shares": "shares:within=0.02",
}


@dataclass(frozen=True)
class Case:
    truth: np.ndarray
    probabilities: np.ndarray
    skips: np.ndarray | None = None
    """Rows that people skip."""
    slow: np.ndarray | None = None
    """Rows whose answers come three batches late."""


class Fixed(Model):
    def __init__(self, probabilities: np.ndarray) -> None:
        self.table = probabilities

    def probabilities(self, rows: Rows) -> np.ndarray:
        return self.table[rows.positions]


def stand_in(case: Case, seed: int) -> Any:
    """As much of a learner as the goals use."""
    model, n = Fixed(case.probabilities), len(case.truth)
    pool = Pool({"vectors": np.zeros((n, 1), np.float32)}, checked=True)
    views = SimpleNamespace(positions=np.arange(1))
    return SimpleNamespace(pool=pool, seed=seed, estimator=model, views=views, fit=lambda labels: model)


def honest(rng: np.random.Generator, n: int, gap: float, shares: tuple[float, ...]) -> Case:
    """Normal classes that lie `gap` apart, and their true probabilities."""
    truth = rng.choice(len(shares), n, p=shares)
    points = rng.normal(size=(n, len(shares))) + gap * np.eye(len(shares))[truth]
    odds = np.exp(gap * points) * shares
    return Case(truth, odds / odds.sum(axis=1, keepdims=True))


def with_pocket(case: Case, size: int) -> Case:
    """The rows most surely of class 0 are of class 1."""
    truth = case.truth.copy()
    truth[np.argsort(-case.probabilities[:, 0])[:size]] = 1
    return Case(truth, case.probabilities)


def with_pockets(case: Case, size: int) -> Case:
    """The rows most surely of each even class are of the next one."""
    truth = case.truth.copy()
    for number in range(0, case.probabilities.shape[1], 2):
        truth[np.argsort(-case.probabilities[:, number])[:size]] = number + 1
    return Case(truth, case.probabilities)


def with_noise(case: Case, share: float, rng: np.random.Generator) -> Case:
    flipped = rng.random(len(case.truth)) < share
    return Case(
        np.where(flipped, (case.truth + 1) % case.probabilities.shape[1], case.truth), case.probabilities
    )


def too_sure(case: Case) -> Case:
    """Also sorted by class."""
    order, sharp = np.argsort(case.truth, kind="stable"), case.probabilities**4
    return Case(case.truth[order], (sharp / sharp.sum(axis=1, keepdims=True))[order])


def awkward_team(case: Case, rng: np.random.Generator) -> Case:
    """The rows that the model has wrong come back late, and some of them are skipped."""
    wrong = case.truth != case.probabilities.argmax(axis=1)
    return Case(case.truth, case.probabilities, wrong & (rng.random(len(wrong)) < 0.03), wrong)


def cases(kind: str, n: int) -> dict[str, Case]:
    """Each pocket is just large enough to break the promise if it is missed."""
    rng = np.random.default_rng(0)
    if kind == "accuracy":
        easy, usual = honest(rng, n, 6, (0.5, 0.5)), honest(rng, n, 2.5, (0.5, 0.5))
        pocket = with_pocket(easy, int(0.033 * n))
        noisy = with_noise(easy, 0.04, rng)
    elif kind == "find":
        easy, usual = honest(rng, n, 4, (0.96, 0.04)), honest(rng, n, 1.8, (0.96, 0.04))
        pocket = with_pocket(easy, int(easy.truth.sum() / 19) + 1)
        noisy = with_noise(easy, 0.005, rng)
    else:
        easy, usual = honest(rng, n, 4, (0.5, 0.5)), honest(rng, n, 1.47, (0.5, 0.5))
        pocket = with_pocket(easy, int(0.025 * n))
        noisy = with_noise(honest(rng, n, 2.5, (0.3, 0.3, 0.2, 0.15, 0.05)), 0.05, rng)
    more = {"ten classes, five pockets": with_pockets(honest(rng, n, 6, (0.1,) * 10), int(0.022 * n))}
    return (more if kind == "shares" else {}) | {
        "honest model": usual,
        "rare pocket": pocket,
        "noisy answers": noisy,
        "too sure, sorted": too_sure(usual),
        "late and skipped": awkward_team(pocket, rng),
    }


def run(spec: str, case: Case, seed: int, batch_size: int = 50, to_the_end: bool = True) -> tuple[bool, int]:
    """Whether a promise was made and broken, and the labels given.

    Unless it goes `to_the_end`, a run also ends once the answers alone have made the promise true.
    """
    goal, task, n = parse_goal(spec), task_for(False, False), len(case.truth)
    pursuit, rng = Pursuit(goal, stand_in(case, seed)), np.random.default_rng([seed, 99])
    names = tuple(range(case.probabilities.shape[1]))
    targets, doubt = np.eye(len(names), dtype=bool)[case.truth], 1 - case.probabilities.max(axis=1)
    skips, slow = (np.zeros(n, bool) if mask is None else mask for mask in (case.skips, case.slow))
    due = np.full(n, np.inf)

    if goal.kind == "find":
        due[[case.probabilities[:, 1].argmax(), case.probabilities[:, 0].argsort()[n // 2]]] = 0
    for turn in range(n):
        back = due <= turn
        answered = np.flatnonzero(back & ~skips)
        out, skipped = (np.flatnonzero(mask).tolist() for mask in (np.isfinite(due) & ~back, back & skips))
        situation = pursuit.situation(Labels(answered, targets[answered], task, (), names), out, skipped)
        if goal.is_met(situation):
            return not KEPT[goal.kind](goal, situation, case), len(answered)
        if back.all() or (
            not to_the_end and goal.kind != "shares" and KEPT[goal.kind](goal, situation, case)
        ):
            break
        proposal = pursuit.plan(situation, batch_size)
        free = np.flatnonzero(situation.is_open & ~situation.mask(proposal.held))
        doubtful = free[np.argsort(-doubt[free] * rng.random(len(free)))[: proposal.from_strategy]]
        rows = proposal.rows + doubtful.tolist()
        due[rows] = turn + 1 + 3 * slow[rows]
    return False, len(answered)


def _accuracy_kept(goal: Any, situation: Any, case: Case) -> bool:
    predictions = situation.labels.task.decide(case.probabilities)
    goal.exported(situation, predictions)
    return ((predictions.classes == case.truth) | situation.labelled).mean() >= goal.at_least


def _find_kept(goal: Any, situation: Any, case: Case) -> bool:
    return case.truth[situation.labelled].sum() >= goal.recall * case.truth.sum()


def _shares_kept(goal: Any, situation: Any, case: Case) -> bool:
    truth = np.bincount(case.truth, minlength=case.probabilities.shape[1]) / len(case.truth)
    return np.abs(goal.intervals(situation)[""].means.values - truth).max() <= goal.within


KEPT: dict[str, Callable[..., bool]] = {
    "accuracy": _accuracy_kept,
    "find": _find_kept,
    "shares": _shares_kept,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--rows", type=int, default=2_000)
    parser.add_argument("--goals", nargs="+", default=list(GOALS), choices=list(GOALS))
    arguments = parser.parse_args()
    for kind in arguments.goals:
        for name, case in cases(kind, arguments.rows).items():
            broken = sum(run(GOALS[kind], case, seed, to_the_end=False)[0] for seed in range(arguments.runs))
            print(f"{kind}, {name}: broken in {broken} of {arguments.runs} runs", flush=True)


if __name__ == "__main__":
    main()
