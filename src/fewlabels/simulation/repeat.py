"""One repeat of a simulation: a split, and every method's run on it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from fewlabels.errors import InputError
from fewlabels.evaluation.metrics import TOP_FOUND, score, top_found
from fewlabels.learning import Labels, Learner
from fewlabels.pool import Ints, Pool, Rows
from fewlabels.strategies import Strategy, choose


@dataclass(frozen=True)
class Method:
    """A strategy that is run differently from the others in its simulation."""

    strategy: str | Strategy
    model: Any = None
    """Its own estimator, in place of the simulation's."""
    refit_every: int | None = None
    """Gets its answers, and a refitted model, after this many rows of a round; 1 is one row at a time."""


class CurvePoint(NamedTuple):
    number: int
    labels: int
    score: float
    seconds: float
    notes: list[str]


@dataclass(frozen=True)
class Settings:
    """What all methods and repeats of a simulation have in common."""

    batch_size: int
    rounds: int
    initial: int
    per_class: bool
    test: float
    metric: str
    sign: float = 1.0
    """For the metric `top-found`: -1 if the lowest results are the best."""


def run_repeat(
    pool: Pool, truth: Labels, methods: Mapping[str, Method], settings: Settings, seed: int
) -> dict[str, list[CurvePoint]]:
    """Every method gets the same pool, test rows, starting labels and seed."""
    start, rest, test = _split(truth, settings, np.random.default_rng(seed))
    visible = np.sort(np.concatenate([start, rest]))
    repeat = _Repeat(
        settings,
        start=np.searchsorted(visible, start),
        truth=replace(truth.subset(visible), positions=np.arange(len(visible))),
        test_rows=pool.take(truth.positions[test]) if len(test) else None,
        test_truth=truth.subset(test),
    )
    visible_pool = pool.subset(truth.positions[visible])
    # Methods with the same model share a learner, and so the work that does not depend on the labels.
    learners = {id(method.model): Learner(visible_pool, method.model, seed) for method in methods.values()}
    return {name: list(repeat.run(method, learners[id(method.model)])) for name, method in methods.items()}


@dataclass(frozen=True)
class _Repeat:
    settings: Settings
    start: Ints
    truth: Labels
    test_rows: Rows | None
    test_truth: Labels

    def run(self, method: Method, learner: Learner) -> Iterator[CurvePoint]:
        labels, state = self.truth.subset(np.sort(self.start)), None
        if len(labels):
            yield CurvePoint(0, len(labels), self._score(learner, labels), 0.0, [])
        for number in range(1, self.settings.rounds + 1):
            goal = min(len(labels) + self.settings.batch_size, len(self.truth))
            if goal == len(labels):
                return
            notes, seconds = [], 0.0
            while missing := goal - len(labels):
                began = perf_counter()
                size = min(method.refit_every or missing, missing)
                batch = choose(method.strategy, learner, labels, size, state=state)
                seconds += perf_counter() - began
                labels, state = self.truth.subset(np.union1d(labels.positions, batch.ids)), batch.state
                notes += batch.notes
            yield CurvePoint(number, goal, self._score(learner, labels), seconds, list(dict.fromkeys(notes)))

    def _score(self, learner: Learner, labels: Labels) -> float:
        if self.settings.metric == TOP_FOUND:
            return top_found(self.settings.sign * self.truth.targets[:, 0], labels.positions)
        rows, truth = self.test_rows, self.test_truth
        if rows is None:
            unlabelled = np.setdiff1d(self.truth.positions, labels.positions)
            rows, truth = learner.pool.take(unlabelled), self.truth.subset(unlabelled)
        return score(self.settings.metric, learner, labels, rows, truth.targets)


def _split(truth: Labels, settings: Settings, rng: np.random.Generator) -> tuple[Ints, Ints, Ints]:
    """Indices into `truth`: the starting labels, then what is left as pool and as test rows."""
    order = rng.permutation(len(truth))
    start = order[: settings.initial]
    if settings.per_class:
        truth.task.with_classes("per_class")
        start = np.unique(np.concatenate([order[has[order]][: settings.initial] for has in truth.targets.T]))
    left = order[~np.isin(order, start)]
    if settings.metric == TOP_FOUND:
        return start, left, left[:0]
    n_test = round(settings.test * len(left))
    # With no test rows, the rows never asked for are scored, so some must remain.
    too_few = (
        n_test in (0, len(left)) if settings.test else len(left) <= settings.rounds * settings.batch_size
    )
    if too_few:
        raise InputError(
            f"{len(truth):,} labelled rows are too few to leave both rows to ask for and rows to score on: "
            "lower initial or rounds, or change test"
        )
    # Evenly spaced picks from the rows in class order give the test rows each class's share.
    strata = truth.classes if truth.task.has_classes else truth.targets[:, 0]
    by_class = left[np.argsort(strata[left], kind="stable")]
    picks = ((np.arange(n_test) + rng.random()) * len(left) / max(n_test, 1)).astype(np.intp)
    return start, np.delete(by_class, picks), by_class[picks]
