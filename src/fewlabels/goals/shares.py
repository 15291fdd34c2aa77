"""The goal that every class's share, or the mean number, is known to within a stated distance.

After a few rows that only teach, every row is drawn at random, more often where the model is unsure. So each
one both teaches and measures. The goal is met when the intervals are narrow enough. That moment depends on
their width and not on where they lie, as in Chow and Robbins's fixed-width interval, so looking after every
batch does not bias it. Until then the intervals are widened, since they are read many times.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.special import stdtrit

from fewlabels.answers import Task
from fewlabels.errors import InputError
from fewlabels.goals.betting import ALPHA
from fewlabels.goals.estimation import SURPRISES, Estimate, Table, estimate, joint_margins
from fewlabels.goals.goal import Goal, Progress, Proposal, amount, outlook
from fewlabels.goals.rounds import Expected, Round, awaited
from fewlabels.goals.situation import Situation
from fewlabels.goals.spec import spec_of
from fewlabels.pool import Bools, Floats, Rows

FEWEST_LABELS, FEWEST_DRAWS, MANY_SKIPPED = 20, 40, 10
FINAL_SHARE = 0.9
"""Of the 5%, for the intervals that meet the goal. The rest is left for the looks before."""
Z_95 = 1.96
WIDEST = 1.7
"""How much wider the intervals are while the goal is far."""
# These constants decide only the cost.
TEACHING = 0.1
"""The share of the labels that only teach."""
FLOORS = (0.6, 0.8, 1.1, 1.6, 2.5, 4)
"""Rows less doubtful than this multiple of the mean are all drawn alike. The cheapest is taken."""
NARROWING = 1.5
"""Draws grow as the precision to this power. It is below 2 since the model improves meanwhile."""
DISTRUST = 0.1
"""Added to every row's variance when rounds are weighed, as a share of a toss-up's."""

METHOD = (
    "Rows were drawn at random with known chances. The model's forecast for all rows is corrected by its "
    "errors on the drawn ones (the difference estimator), so a poor model only widens the intervals. They "
    "hold for all classes at once, by a normal approximation that allows for errors not yet seen. A skipped "
    "row may be anything."
)


@dataclass(frozen=True)
class Shares(Goal):
    kind: ClassVar[str] = "shares"
    within: float

    def __post_init__(self) -> None:
        if not 0 < self.within < math.inf:
            raise InputError(
                f"within is a distance above 0, such as 0.02 for two points, not {self.within:g}"
            )

    def require(self, task: Task) -> None:
        if self.within >= task.largest_distance / 2:
            raise InputError(
                f"within={self.within:g} says nothing of a share: for two points, write 0.02 or 2%"
            )

    def awaited(self, situation: Situation) -> list[int]:
        """A few appended rows are labelled, so that the earlier draws still count. Many need new draws."""
        sizes = Counter(each.n_rows for each in situation.rounds if each.expected for _ in each.drawn)
        worth_it = (size for size, draws in sizes.items() if situation.is_open[size:].sum() <= draws)
        covered = min(worth_it, default=situation.n_rows)
        rows = awaited(situation.rounds, partial(_counts, covered), situation.is_open)
        return list(dict.fromkeys(rows + (covered + np.flatnonzero(situation.is_open[covered:])).tolist()))

    def is_met(self, situation: Situation) -> bool:
        return bool((table := self.table(situation)) and table.met)

    def table(self, situation: Situation) -> Table | None:
        """With intervals that hold all at once."""
        if (found := estimate(situation)) is None:
            return None
        margins = _margins(found.errors, found.unseen, situation) * _small_sample(found)
        low, high = found.bounds(margins)
        distance = np.maximum(high - found.means, found.means - low).max()
        proved = (found.ceiling - found.floor).max() <= self.within
        met = bool(distance <= self.within and (found.draws >= FEWEST_DRAWS or proved))
        if not met:
            low, high = found.bounds(margins * np.clip((distance / self.within) ** 3, 1, WIDEST))
        return Table(found.means, low, high, found, float(margins.max()), met)

    def propose(self, situation: Situation, n: int) -> Proposal:
        if len(situation.labels) < FEWEST_LABELS:
            return Proposal(from_strategy=n)
        forecast = _Forecast(situation, self.within)
        needed = forecast.draws_needed
        labelled = len(situation.labels) + len(situation.pending)
        if labelled < TEACHING * needed and not any(each.expected for each in situation.rounds):
            return Proposal(from_strategy=n)
        made = _measuring_round(situation, situation.round_size(n, needed), forecast)
        return Proposal(made.drawn, made)

    def progress(self, situation: Situation) -> Progress:
        table, task = self.table(situation), situation.labels.task
        is_share = math.isfinite(task.largest_distance)
        shown = partial(amount, task, rounding=math.ceil)  # a distance must not look smaller than it is
        what = "each class's share" if is_share else "the mean"
        met = bool(table and table.met)
        labels_left, blocked = (0, False) if met else self._labels_left(situation, table)
        text = f"Goal: {what} to within {shown(self.within)}. "
        share = low = high = None
        if table:
            distances = np.maximum(table.high - table.means, table.means - table.low)
            share, low, high = (
                float(each[distances.argmax()]) for each in (table.means, table.low, table.high)
            )
            text += f"So far it is within {shown(distances.max())}. "
        if met:
            text = f"Goal met: {what} is known to within {shown(self.within)}, at 95% confidence."
        else:
            text = (text + outlook(situation, labels_left, blocked)).strip()
        draws = table.found.draws if table else 0
        return Progress(
            self.kind, spec_of(self), self.within, met, text, labels_left, share, low, high, draws, METHOD
        )

    def _labels_left(self, situation: Situation, table: Table | None) -> tuple[int | None, bool]:
        """From the draws so far, or else from the model; and whether skips put the goal out of reach."""
        if table and table.found.draws >= FEWEST_DRAWS:
            found, n_open = table.found, situation.n_rows - len(situation.labels) - len(situation.skipped)
            room = self.within - np.maximum(found.most - found.means, found.means - found.least).max()
            if room > 0:
                more = found.draws * max((table.margin / room) ** NARROWING - 1, 0)
                return max(math.ceil(more * n_open / (more + n_open + found.draws)), 1), False
            if len(situation.skipped) >= MANY_SKIPPED:
                return None, True
        if situation.skipped and not (situation.is_open.any() or situation.pending):
            return None, True
        if not situation.learner or len(situation.labels) < FEWEST_LABELS:
            return None, False
        drawn = table.found.draws if table and table.found.draws < FEWEST_DRAWS else 0
        return max(math.ceil(_Forecast(situation, self.within).draws_needed) - drawn, 1), False


def _measuring_round(situation: Situation, n: int, forecast: "_Forecast") -> Round:
    frame = situation.is_open
    spreads, totals = situation.scan(
        partial(_spreads_and_totals, situation.labels.task, forecast.focus, frame), _joined
    )
    weights = _weights(spreads, forecast.floor, frame)
    made = situation.drawing(weights, frame, n)
    return replace(made, expected=_expected(situation, made, totals, spreads[frame], weights[frame]))


def check_round(situation: Situation, drawn: list[int]) -> Round:
    """The round of a check, which gave every open row the same chance."""
    frame, width = situation.is_open, situation.labels.targets.shape[1]
    function = partial(_spreads_and_totals, situation.labels.task, np.full(width, 1 / width), frame)
    spreads, totals = situation.scan(function, _joined)
    made = situation.round_of(np.array(drawn), np.ones(situation.n_rows), frame)
    return replace(made, expected=_expected(situation, made, totals, spreads[frame], np.ones(frame.sum())))


class _Forecast:
    """What the model expects of the open rows."""

    def __init__(self, situation: Situation, within: float) -> None:
        self._situation, self._n_open = situation, int(situation.is_open.sum())
        width = situation.labels.targets.shape[1]
        self._variances: Floats = np.zeros((1, width))
        if self._n_open:
            self._variances = situation.labels.task.moments(situation.model, situation.sample())[1]
        # The classes that are hardest to count decide when the goal is met.
        hardness = self._variances.mean(axis=0, dtype=float)
        self.focus = (hardness / max(hardness.max(), 1e-300)) ** 2 + 1e-9
        self.focus /= self.focus.sum()
        self.draws_needed, self.floor = min((self._draws(within, floor), floor) for floor in FLOORS)

    def _draws(self, within: float, floor: float) -> float:
        situation, open_share = self._situation, self._n_open / self._situation.n_rows
        weights = _weights(np.sqrt(self._variances @ self.focus), floor, slice(None))
        variances = weights.mean() * (self._variances / weights[:, None]).mean(axis=0)
        # The squared margin, as a share of the one allowed, is scatter / n + unseen / n².
        scatter = (_margins(np.sqrt(variances), 0, situation).max() * open_share / within) ** 2
        is_share = math.isfinite(situation.labels.task.largest_distance)
        unseen = is_share * SURPRISES * (Z_95 * weights.mean() * open_share / within) ** 2
        n = float(scatter / 2 + math.sqrt(scatter**2 / 4 + unseen))
        return float(min(max(n / (1 + n / max(self._n_open, 1)), FEWEST_DRAWS), self._n_open))


def _weights(spreads: Floats, floor: float, frame: Bools | slice) -> Floats:
    return np.maximum(spreads / max(floor * float(spreads[frame].mean()), 1e-30), 1)


def _counts(n_rows: int, each: Round) -> bool:
    return each.expected is not None and each.n_rows >= n_rows


def _small_sample(found: Estimate) -> float:
    """Student's correction."""
    return float(stdtrit(max(found.draws - 1, 1), 0.99) / stdtrit(1e9, 0.99))


def _margins(errors: Floats, unseen: Floats | float, situation: Situation) -> Floats:
    """The surprises get no correction for the number of classes, since the same draws look for all."""
    # Where two classes exclude each other, a miss of one is the same event as a miss of the other.
    mirrored = len(errors) == 2 and (situation.labels.targets.sum(axis=1) == 1).all()
    return np.hypot(joint_margins(errors, FINAL_SHARE * ALPHA * (2 if mirrored else 1)), Z_95 * unseen)


def _expected(
    situation: Situation, made: Round, totals: Floats, spreads: Floats, weights: Floats
) -> Expected:
    assert situation.learner
    labels = situation.labels
    values = labels.task.moments(situation.model, situation.learner.pool.take(made.drawn))[0]
    toss_up = 0.25 if math.isfinite(labels.task.largest_distance) else float(labels.targets.var()) or 1.0
    variance = made.total * ((spreads.astype(float) ** 2 + DISTRUST * toss_up) / weights).sum()
    return Expected(list(situation.numbers), totals.tolist(), values.tolist(), float(variance))


def _spreads_and_totals(
    task: Task, focus: Floats, frame: Bools, model: Any, rows: Rows
) -> tuple[Floats, Floats]:
    means, variances = task.moments(model, rows)
    return np.sqrt(variances @ focus), means[frame[rows.positions]].sum(axis=0, dtype=float)


def _joined(pieces: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    spreads, totals = zip(*pieces, strict=True)
    return np.concatenate(spreads), np.sum(totals, axis=0)
