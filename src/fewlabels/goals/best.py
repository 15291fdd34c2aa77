"""The goal `best`: find the rows with the highest or lowest result. It forecasts, and promises nothing."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from fewlabels.answers import Task
from fewlabels.errors import InputError
from fewlabels.goals.goal import BestSoFar, Goal, Progress, Promising, Proposal
from fewlabels.goals.rounds import Round
from fewlabels.goals.situation import Situation
from fewlabels.goals.spec import spec_of
from fewlabels.learning import Learner
from fewlabels.learning.optimisation import Space, Surrogate
from fewlabels.pool import Bools, Floats, Ints
from fewlabels.wording import amount, counted, percent, shown

DIRECTIONS = {"highest": 1.0, "lowest": -1.0}
FEWEST_RESULTS, FEWEST_FOR_FORECAST = 3, 10
SHORTLIST, FORECAST_SHORTLIST, DRAWS_PER_PROCESS, LISTED = 2_000, 300, 100, 5
LIKELY_TO_WORK, LAST_RESORT = 0.7, 1e-9
METHOD = (
    "A mixture of Gaussian processes forecasts each row's result. Each batch takes the rows of highest "
    "expected improvement. The forecasts rest on that model, and no random sample has tested them."
)


@dataclass(frozen=True)
class Best(Goal):
    kind: ClassVar[str] = "best"
    direction: str = "highest"

    def __post_init__(self) -> None:
        if self.direction not in DIRECTIONS:
            raise InputError(f"direction is highest or lowest, not {self.direction!r}")

    @property
    def sign(self) -> float:
        """Results times this are better the higher they are."""
        return DIRECTIONS[self.direction]

    def require(self, task: Task) -> None:
        if task.has_classes:
            raise InputError("the goal best needs numbers as answers: for a class, use find:label=NAME")

    def is_met(self, situation: Situation) -> bool:
        """Only trying every row shows that none is better."""
        return bool(len(situation.labels)) and not _untried(situation).any()

    def propose(self, situation: Situation, n: int) -> Proposal:
        search = situation.kept(_Search, self)
        if not search.surrogate:
            return Proposal(from_strategy=n)
        rows = search.batch(n).tolist()
        return Proposal(rows, [Round(situation.n_rows, self.kind, chosen=rows)])

    def progress(self, situation: Situation) -> Progress:
        search, met = situation.kept(_Search, self), self.is_met(situation)
        best = search.best_so_far() if len(situation.labels) else None
        title = f"Find the row with the {self.direction} result"
        return Progress(
            kind=self.kind,
            spec=spec_of(self),
            title=title,
            target=0.0,
            met=met,
            text=_text(title, best, met, len(situation.labels)),
            labels_left=None,
            estimate=best.result if best else None,
            low=None,
            high=None,
            draws=0,
            method=METHOD,
            best=best,
        )


class _Search:
    """Inside it higher is better: results are multiplied by `sign`."""

    def __init__(self, goal: Best, situation: Situation) -> None:
        self.situation, self.sign = situation, goal.sign
        self.results = self.sign * situation.labels.targets[:, 0].astype(np.float64)
        self.rng = np.random.default_rng([situation.seed, len(self.results)])
        self.failed = np.flatnonzero(situation.mask(situation.skipped) & ~situation.labelled)

    @property
    def _learner(self) -> Learner:
        assert self.situation.learner
        return self.situation.learner

    @property
    def _space(self) -> Space:
        return self._learner.kept(Space)

    def points(self, positions: Ints) -> Floats:
        return self._space.points(self._learner.pool.take(positions))

    @cached_property
    def surrogate(self) -> Surrogate | None:
        """None until there is something to learn from."""
        labels = self.situation.labels
        if len(labels) < FEWEST_RESULTS or not labels.informative:
            return None
        return self._fit(labels.positions, self.results)

    @cached_property
    def _successes(self) -> Surrogate | None:
        """A model of which experiments work. It learns from the data whether failures lie together."""
        tried = np.concatenate([self.situation.labels.positions, self.failed])
        worked = self.situation.labelled[tried].astype(np.float64)
        return self._fit(tried, worked) if len(self.failed) else None

    def _fit(self, positions: Ints, results: Floats) -> Surrogate | None:
        if not self.situation.learner:
            return None
        return Surrogate(self.points(positions), results, self._space.spread, self.rng)

    def chance_to_work(self, points: Floats) -> Floats:
        return self._successes.chance_above(points, 0.5) if self._successes else np.ones(len(points))

    def shortlist(self, wanted: Bools, size: int) -> Ints:
        """The wanted rows in the seed's order or, of very many, those that a quick look finds best."""
        scores: Floats = np.zeros(len(wanted))
        if wanted.sum() > size and (surrogate := self.surrogate):
            space = self._space
            scores = self._learner.pool.map_blocks(
                lambda rows: surrogate.rough_improvement(space.points(rows)), np.concatenate, threaded=True
            )
        return self.situation.ranked(scores, wanted)[:size]

    def batch(self, n: int) -> Ints:
        assert self.surrogate
        untried = _untried(self.situation)
        rows = self.shortlist(untried & self.situation.is_open, max(SHORTLIST, 2 * n))
        if not len(rows):
            return rows
        points, running = self.points(rows), self.points(np.flatnonzero(untried & self.situation.is_out))
        # Where experiments fail, no result ever lowers the expected improvement. So such rows come last.
        works = self.chance_to_work(points)
        weights = np.where(works >= min(LIKELY_TO_WORK, float(np.median(works))), works, works * LAST_RESORT)
        return rows[self.surrogate.batch(points, running, min(n, len(rows)), weights)]

    def best_so_far(self) -> BestSoFar:
        situation, best = self.situation, self.results.max()
        (best_id,) = situation.ids([int(situation.labels.positions[self.results.argmax()])])
        untried = _untried(situation)
        if len(self.results) < FEWEST_FOR_FORECAST or not untried.any() or not self.surrogate:
            return BestSoFar(best_id, float(self.sign * best), None, [])
        rows = self.shortlist(untried, SHORTLIST)
        points = self.points(rows)
        works = self.chance_to_work(points)
        chances = works * self.surrogate.chance_above(points, best)
        top = np.argsort(-chances, kind="stable")[:FORECAST_SHORTLIST]
        draws = self.surrogate.draw_results(points[top], DRAWS_PER_PROCESS, self.rng)
        none_better = np.where(draws > best, 1 - works[top, None], 1.0).prod(axis=0).mean()
        quantiles = np.quantile(self.sign * draws[:LISTED], [0.5, 0.05, 0.95], axis=1).T.tolist()
        ids = situation.ids(rows[top[:LISTED]].tolist())
        promising = [
            Promising(id_, estimate, low, high, chance)
            for id_, (estimate, low, high), chance in zip(ids, quantiles, chances[top].tolist(), strict=False)
        ]
        return BestSoFar(best_id, float(self.sign * best), float(1 - none_better), promising)


def _untried(situation: Situation) -> Bools:
    """Running experiments have no result yet, so they are among them. Skipped ones have failed."""
    return ~(
        situation.labelled | situation.mask(situation.skipped) | situation.mask(situation.inapplicable or ())
    )


def _text(title: str, best: BestSoFar | None, met: bool, n_results: int) -> str:
    if best is None:
        return f"Goal: {title.lower()}. There is no result yet."
    found = f"row {shown(best.id)}, with {amount(best.result, False)}"
    if met:
        return f"Goal met: every row has been tried, and the best is {found}."
    text = f"Goal: {title.lower()}. The best of {counted(n_results, 'result')} so far is {found}."
    if best.chance_of_better is None:
        return f"{text} There is no forecast yet of whether a better row remains."
    chance = _rounded(best.chance_of_better)
    return f"{text} The chance that a better row remains is forecast at {chance}. That is no promise."


def _rounded(chance: float) -> str:
    """The forecast is too rough for finer steps, and is never certain."""
    if 0.1 <= chance <= 0.9:
        return f"about {percent(round(chance, 1))}"
    return "under 10%" if chance < 0.1 else "over 90%"
