"""The mean of each column of the answers over a set of rows: the classes' shares, or the mean number.

Each draw gives an unbiased estimate of the totals: the answers outside its frame, plus the model's forecast
for the frame, plus the drawn row's residual divided by its chance. That is Des Raj's ordered estimator with
the difference estimator of survey sampling, also known as prediction-powered inference. The model may change
between rounds, and a bad model only widens the interval.

Not every draw could reach every row: some were confined to a group, and some came before rows were appended.
So the rows are divided into strata, each of which a draw could reach wholly or not at all. Each stratum is
estimated from the draws that could reach it, and the strata are added up. With survey weights, every row
counts by its weight.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from fewlabels.goals.rounds import Round
from fewlabels.goals.situation import SETTLED, Situation
from fewlabels.pool import Floats, Ints

FEWEST_DRAWS, MOST_CUTS = 10, 20
Z_95 = 1.96
MOST_UNKNOWN = 0.5
# The variance is reckoned as if this many more surprises had turned up among the rows least often drawn, as
# in Agresti and Coull's interval. So a class without an error in the sample still gets an interval.
SURPRISES = 3.0
# A class with a small error takes no more than this share of an even split of the chance of a miss.
SMALL_SHARE = 0.25


@dataclass(frozen=True)
class Means:
    """Arrays have an entry for each column."""

    values: Floats
    errors: Floats
    """Standard errors, from the scatter of the draws."""
    unseen: Floats
    """What the surprises add to them."""
    least: Floats
    """The estimate if every row that was needed but has no answer had the lowest value."""
    most: Floats
    floor: Floats
    """What the answers prove without any sampling."""
    ceiling: Floats
    draws: int
    """The answered random rows among these rows."""
    unknown: float
    """The share of the rows that no sample covers."""
    doubt: float = 0.0
    """How far a team's mistakes in settled labels may have moved any of the means."""

    @property
    def is_measured(self) -> bool:
        """Otherwise `values` only repeats the labels of other rows."""
        return self.unknown < MOST_UNKNOWN

    @property
    def margins(self) -> Floats:
        """For a 95% interval of each column by itself."""
        return np.hypot(self.errors, self.unseen) * stdtrit(max(self.draws - 1, 3), 0.975)

    def bounds(self, margins: Floats) -> tuple[Floats, Floats]:
        low = np.clip(self.least - margins, self.floor, self.ceiling)
        high = np.clip(self.most + margins, self.floor, self.ceiling)
        return np.minimum(low, self.values), np.maximum(high, self.values)

    def minus(self, other: "Means") -> "Means":
        """The difference from the means of other rows, none of which is among these."""
        return Means(
            self.values - other.values,
            np.hypot(self.errors, other.errors),
            np.hypot(self.unseen, other.unseen),
            self.least - other.most,
            self.most - other.least,
            self.floor - other.ceiling,
            self.ceiling - other.floor,
            min(self.draws, other.draws),
            max(self.unknown, other.unknown),
        )


def measures(situation: Situation, each: Round) -> bool:
    """Whether the round's draws count. Those made before a team formed could not test its labels."""
    return each.expected is not None and (not situation.settlement or each.subject == SETTLED)


def joint_margins(errors: Floats, alpha: float) -> Floats:
    """Margins that all hold at once but for a chance of `alpha`, with the widest as narrow as can be."""
    caps = errors * -ndtri(SMALL_SHARE * alpha / (2 * len(errors)))
    low, high = 0.0, float(caps.max())
    for _ in range(30 if high else 0):
        middle = (low + high) / 2
        missed = 2 * ndtr(-np.minimum(middle, caps)[errors > 0] / errors[errors > 0]).sum()
        low, high = (middle, high) if missed > alpha else (low, middle)
    return np.minimum(high, caps)


class _Totals(NamedTuple):
    """One stratum's part of the means."""

    known: Floats
    """With 0 for every row that has no answer."""
    unknown: float
    """The weight for which those rows stand."""
    variances: Floats
    unseen: Floats
    draws: int


class Estimator:
    """Gives the means of any set of rows in one situation."""

    def __init__(self, situation: Situation) -> None:
        self.situation, labels = situation, situation.labels
        self.weights = (
            np.ones(situation.n_rows) if situation.survey_weights is None else situation.survey_weights
        )
        # The last column marks the rows with no answer, for which the last row stands. The row before it
        # stands for those to which the question does not apply.
        settled = labels.subset(situation.settled[labels.positions])
        self._table = np.zeros((len(settled) + 2, labels.targets.shape[1] + 1))
        self._table[:-2, :-1], self._table[-1, -1] = settled.targets, 1
        self._index = np.where(situation.settled, len(settled), len(settled) + 1)
        self._index[settled.positions] = np.arange(len(settled))
        self._read: dict[int, Floats] = {}
        self._limits = (0.0, 1.0)
        if len(labels) and not labels.task.has_classes:
            sure = settled.targets if len(settled) else labels.targets  # a slip may be ten times too large
            self._limits = float(sure.min()), float(sure.max())
        self.adds_up = (
            labels.task.has_classes and not labels.task.multi_label and situation.inapplicable is None
        )

    def means(self, rows: Ints | None = None) -> Means | None:
        """Of these rows, or of all. None while nothing is labelled, or where the rows have no weight."""
        situation, (lowest, highest) = self.situation, self._limits
        rows = np.arange(situation.n_rows) if rows is None else rows
        if not len(situation.labels) or not (size := self.weights[rows].sum()):
            return None
        strata = self._strata[rows]
        parts = [self._stratum(rows[strata == each]) for each in np.unique(strata)]
        known = np.sum([part.known for part in parts], axis=0) / size
        unknown = sum(part.unknown for part in parts) / size
        proven = self._sum(rows) / size
        floor, ceiling = proven[:-1], proven[:-1] + proven[-1]
        if not situation.labels.task.has_classes and proven[-1]:
            floor, ceiling = floor - np.inf, ceiling + np.inf
        # The rows that no sample covers are taken to be like the others, or else like all the labels.
        like = known / (1 - unknown) if unknown < MOST_UNKNOWN else situation.labels.targets.mean(axis=0)
        values = np.clip(known + unknown * like, floor, ceiling)
        if self.adds_up:
            values = _adding_up(values, floor)
        below, above = self._doubt(rows, values)
        return Means(
            values,
            np.sqrt(np.sum([part.variances for part in parts], axis=0)) / size,
            np.max([part.unseen for part in parts], axis=0) / size,
            known + unknown * lowest - below,
            known + unknown * highest + above,
            np.maximum(floor - below, 0) if situation.labels.task.has_classes else floor - below,
            np.minimum(ceiling + above, 1) if situation.labels.task.has_classes else ceiling + above,
            sum(part.draws for part in parts),
            unknown,
            float(np.maximum(below, above).max()),
        )

    def draw_estimates(self, rows: Ints, used: Ints) -> tuple[Floats, Floats]:
        """Each used draw's estimate of the totals of these rows of one stratum, and its row's residual.

        The last column estimates the weight of the rows that have no answer.
        """
        draws, weights = self.situation.draws, self.weights * self.situation.mask(rows)
        drawn = draws.positions[used]
        outside = draws.outside(weights[draws.moved, None] * self._table[self._index[draws.moved]])[used]
        frames, forecasts = np.zeros((2, *outside.shape))
        frames[:, :-1], forecasts[:, :-1] = self._forecasts(rows, weights, used)
        residuals = self._table[self._index[drawn]] - forecasts
        scales = weights[drawn] * draws.totals[used] / draws.weights[used]
        return outside + frames + residuals * scales[:, None], residuals[:, :-1]

    def _sum(self, rows: Ints) -> Floats:
        return self._table.T @ np.bincount(self._index[rows], self.weights[rows], len(self._table)).astype(
            float
        )

    def _stratum(self, rows: Ints) -> _Totals:
        situation, draws, proven = self.situation, self.situation.draws, self._sum(rows)
        best = _Totals(proven[:-1], proven[-1], 0 * proven[:-1], 0 * proven[:-1], 0)
        reached = draws.of_rounds([self._reaches(each, rows[0]) for each in draws.rounds]).astype(bool)
        used = np.flatnonzero(reached & (self._precisions > 0))
        answered = situation.settled[draws.positions[used]]
        inside = answered & situation.mask(rows)[draws.positions[used]]
        if not proven[-1] or len(used) < FEWEST_DRAWS:
            return best._replace(draws=0 if proven[-1] else int(inside.sum()))
        estimates, residuals = self.draw_estimates(rows, used)
        reach = np.minimum(self._reach[used], self.weights[rows].max()) * draws.totals[used]
        # A run of draws is used up to a gap in the answers. The gaps grow denser towards the end.
        ends = np.flatnonzero(np.diff(answered.astype(int), append=0) < 0) + 1
        ends = ends[ends >= FEWEST_DRAWS]
        tried = np.geomspace(1, len(ends), MOST_CUTS // 2).astype(int) if len(ends) else ends
        candidates = []
        for end in {*ends[tried - 1], *ends[-tried]}:
            shares = self._precisions[used[:end]] / self._precisions[used[:end]].sum()
            known, unknown = estimates[:end, :-1], estimates[:end, -1]
            extremes = [known + unknown[:, None] * limit for limit in self._limits]
            scatter = np.max([shares**2 @ (each - shares @ each) ** 2 for each in extremes], axis=0)
            # A number has no bounds, so another residual as large as the largest stands in for surprises.
            largest = np.square(residuals[:end][answered[:end]]).max(axis=0)
            surprises = np.full_like(largest, SURPRISES) if situation.labels.task.has_classes else largest
            unseen = np.sqrt(surprises * (shares @ (shares * reach[:end]) ** 2))
            variances = scatter / (1 - shares @ shares)
            candidates.append(
                _Totals(shares @ known, shares @ unknown, variances, unseen, int(inside[:end].sum()))
            )
        span = self._limits[1] - self._limits[0]
        return min(
            candidates,
            key=lambda each: each.unknown * span + 4 * np.sqrt(each.variances + each.unseen**2).max(),
            default=best,
        )

    def _forecasts(self, rows: Ints, weights: Floats, used: Ints) -> tuple[Floats, Floats]:
        """For each used draw, the forecast for these rows in its frame, and that for its own row.

        A round records its forecast for the whole of what it could reach. For a part of that, the forecast
        is the latest that was stored for every row, or else the mean of the labels.
        """
        draws = self.situation.draws
        values, totals = self._recorded
        frames = (totals - draws.earlier(values * self.weights[draws.positions, None]))[used]
        forecasts, partial = values[used], self._sizes[used] != len(rows)
        for index in np.unique(self._stored[used][partial]):
            among = partial & (self._stored[used] == index)
            table = self._stored_forecast(int(index))
            outside = draws.outside(weights[draws.moved, None] * table.take(draws.moved, axis=0, mode="clip"))
            frames[among] = weights[rows] @ table.take(rows, axis=0, mode="clip") - outside[used[among]]
            forecasts[among] = table.take(draws.positions[used[among]], axis=0, mode="clip")
        return frames, forecasts

    def _stored_forecast(self, index: int) -> Floats:
        situation = self.situation
        if index < 0:
            return situation.labels.targets.mean(axis=0, keepdims=True)
        if index not in self._read:
            assert situation.forecasts
            self._read[index] = situation.forecasts(index) @ self._to_columns(situation.rounds[index])
        return self._read[index]

    def _doubt(self, rows: Ints, values: Floats) -> tuple[Floats, Floats]:
        """How far a team's mistakes in settled labels may have moved the means, down and up."""
        situation, (lowest, highest) = self.situation, self._limits
        if not (settlement := situation.settlement):
            return 0 * values, 0 * values
        doubts = np.zeros(situation.n_rows)
        doubts[situation.labels.positions] = settlement.doubt * settlement.settled
        shares = self.weights[rows] / self.weights[rows].sum()
        chance = Z_95 * np.sqrt(shares**2 @ doubts[rows]) * (highest - lowest)
        below, above = settlement.mean_doubt * np.array([values - lowest, highest - values]) + chance
        return below, above

    def _reaches(self, each: Round, row: int) -> bool:
        if row >= each.n_rows or not each.group:
            return row < each.n_rows
        groups = self.situation.grouped(each.group[0])
        return groups.names[groups.codes[row]] == each.group[1]

    def _to_columns(self, each: Round) -> Floats:
        """From a round's columns to today's. Numbers have one column, and no class."""
        assert each.expected
        columns = [self.situation.columns.get(number, -1) for number in each.expected.classes] or [0]
        return np.equal.outer(columns, np.arange(self._table.shape[1] - 1)).astype(float)

    @cached_property
    def _strata(self) -> Ints:
        situation = self.situation
        rounds = [each for each in situation.draws.rounds if measures(situation, each)]
        strata = np.searchsorted(
            sorted({each.n_rows for each in rounds}), np.arange(situation.n_rows), "right"
        )
        for by in {each.group[0] for each in rounds if each.group}:
            groups = situation.grouped(by)
            strata = strata * len(groups.names) + groups.codes
        return strata

    @cached_property
    def _sizes(self) -> Ints:
        """For each draw, the number of rows in the part of the pool to which it was confined."""
        sizes = []
        for each in self.situation.draws.rounds:
            if each.group:
                members = self.situation.grouped(each.group[0]).members.get(each.group[1], np.empty(0))
                sizes.append(int(np.searchsorted(members, each.n_rows)))
            else:
                sizes.append(each.n_rows)
        return self.situation.draws.of_rounds(sizes)

    @cached_property
    def _precisions(self) -> Floats:
        """How much each draw counts, which was fixed before it was made. It is 0 for one that does not."""
        situation, draws = self.situation, self.situation.draws
        precisions = [np.zeros(len(each.drawn)) for each in draws.rounds]
        for each, own in zip(draws.rounds, precisions, strict=True):
            if each.expected and measures(situation, each):
                own[: each.counted] = each.total**2 / each.expected.variance
        return np.concatenate([[], *precisions]) / draws.totals**2 * self._sizes

    @cached_property
    def _reach(self) -> Floats:
        draws = self.situation.draws
        return draws.of_rounds([each.expected.reach if each.expected else 0 for each in draws.rounds])

    @cached_property
    def _stored(self) -> Ints:
        """For each draw, the index of the round whose stored forecast serves it, or -1."""
        latest, indices = defaultdict[int, int](lambda: -1), []
        for index, each in enumerate(self.situation.rounds):
            if each.expected and each.expected.stored:
                latest[each.n_rows] = index
            indices += [latest[each.n_rows]] * len(each.drawn)
        return np.array(indices, dtype=np.intp)

    @cached_property
    def _recorded(self) -> tuple[Floats, Floats]:
        """For each draw, what its round expected of its row and of the whole frame."""
        values, totals = [], []
        for each in self.situation.draws.rounds:
            if each.expected:
                moving = self._to_columns(each)
                values.append(each.expected.values @ moving)
                totals.append(each.expected.totals @ moving)
            else:
                values.append(np.zeros((len(each.drawn), self._table.shape[1] - 1)))
                totals.append(values[-1][0])
        return np.concatenate(values), self.situation.draws.of_rounds(totals)


def _adding_up(shares: Floats, floor: Floats) -> Floats:
    """Raising an estimate to its floor leaves a sum above 1, which the other classes give back."""
    free = shares - floor
    return floor + free * (1 - floor.sum()) / free.sum() if free.sum() > 0 else shares
