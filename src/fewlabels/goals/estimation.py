"""The mean of each column of the answers over the whole pool: the classes' shares, or the mean number.

Each draw gives an unbiased estimate of the totals: the answers outside its frame, plus the model's forecast
for the frame, plus the drawn row's residual divided by its chance. That is Des Raj's ordered estimator with
the difference estimator of survey sampling, also known as prediction-powered inference. The model may change
between rounds, and a bad model only widens the interval.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from fewlabels.goals.situation import Situation
from fewlabels.pool import Bools, Floats, Ints

FEWEST_DRAWS = 10
# The variance is reckoned as if this many more surprises had turned up among the rows least often drawn, as
# in Agresti and Coull's interval. So a class without an error in the sample still gets an interval.
SURPRISES = 3.0
# A class with a small error takes no more than this share of an even split of the chance of a miss.
SMALL_SHARE = 0.25


@dataclass(frozen=True)
class Estimate:
    """Arrays have an entry for each column."""

    means: Floats
    errors: Floats
    """Standard errors, from the scatter of the draws."""
    unseen: Floats | float
    """What the surprises add to them."""
    least: Floats
    """The estimate if every row that was needed but has no answer had the lowest value."""
    most: Floats
    floor: Floats
    """What the answers prove without any sampling."""
    ceiling: Floats
    draws: int

    def bounds(self, margins: Floats) -> tuple[Floats, Floats]:
        low = np.clip(self.least - margins, self.floor, self.ceiling)
        high = np.clip(self.most + margins, self.floor, self.ceiling)
        return np.minimum(low, self.means), np.maximum(high, self.means)


@dataclass(frozen=True)
class Table:
    """The means with their intervals."""

    means: Floats
    low: Floats
    high: Floats
    found: Estimate
    margin: float
    """The largest margin for sampling error."""
    met: bool = False


def plain_table(situation: Situation) -> Table | None:
    """From whatever random rows there are, with a 95% interval for each column by itself."""
    if (found := estimate(situation)) is None:
        return None
    margins = np.hypot(found.errors, found.unseen) * stdtrit(max(found.draws - 1, 1), 0.975)
    return Table(found.means, *found.bounds(margins), found, float(margins.max()))


def estimate(situation: Situation) -> Estimate | None:
    """None while too few random rows are answered."""
    labels, n_rows = situation.labels, situation.n_rows
    if not len(labels):
        return None
    is_share = labels.targets.dtype == bool
    lowest, highest = (0.0, 1.0) if is_share else (labels.targets.min(axis=0), labels.targets.max(axis=0))
    known, left = labels.targets.sum(axis=0) / n_rows, 1 - len(labels) / n_rows
    if not left:
        return Estimate(known, 0 * known, 0.0, known, known, known, known, 0)
    draws = _Estimates.of(situation)
    if draws is None:
        return None
    floor, ceiling = (known, known + left) if is_share else (known - np.inf, known + np.inf)
    candidates = []
    for part in draws.parts():
        shares = draws.weights[part] / draws.weights[part].sum()
        means, unknown = shares @ draws.estimates[part], float(shares @ draws.unknown[part])
        ends = [draws.estimates[part] + draws.unknown[part, None] * end for end in (lowest, highest)]
        scatter = np.max([shares**2 @ (end - shares @ end) ** 2 for end in ends], axis=0)
        # A number has no bounds, so one more residual as large as the largest stands in for the surprises.
        surprises = SURPRISES if is_share else np.square(draws.residuals[part]).max(axis=0)
        errors = np.sqrt(scatter / (1 - shares @ shares))
        unseen = np.sqrt(surprises * (shares @ (shares * draws.reach[part]) ** 2))
        centre = np.clip(means / max(1 - unknown, 1e-9), floor, ceiling)
        if is_share and (labels.targets.sum(axis=1) == 1).all():
            centre = _adding_up(centre, floor)
        least, most = means + unknown * lowest, means + unknown * highest
        candidates.append(Estimate(centre, errors, unseen, least, most, floor, ceiling, len(shares)))
    return min(
        candidates, key=lambda e: (e.most - e.least + 4 * np.hypot(e.errors, e.unseen)).max(), default=None
    )


def joint_margins(errors: Floats, alpha: float) -> Floats:
    """Margins that all hold at once but for a chance of `alpha`, with the widest as narrow as can be."""
    caps = errors * -ndtri(SMALL_SHARE * alpha / (2 * len(errors)))
    low, high = 0.0, float(caps.max())
    for _ in range(30 if high else 0):
        middle = (low + high) / 2
        missed = 2 * ndtr(-np.minimum(middle, caps)[errors > 0] / errors[errors > 0]).sum()
        low, high = (middle, high) if missed > alpha else (low, middle)
    return np.minimum(high, caps)


def _adding_up(shares: Floats, floor: Floats) -> Floats:
    """Raising an estimate to its floor leaves a sum above 1, which the other classes give back."""
    free = shares - floor
    return floor + free * (1 - floor.sum()) / free.sum() if free.sum() > 0 else shares


@dataclass(frozen=True)
class _Estimates:
    """Arrays with an entry for each draw, in order."""

    estimates: Floats
    """Of the means, with 0 for every row that has no answer."""
    unknown: Floats
    """The share of the pool for which those rows stand."""
    residuals: Floats
    reach: Floats
    """The share of the pool for which a row of the least weight would have stood."""
    weights: Floats
    answered: Bools
    pool_sizes: Ints

    @classmethod
    def of(cls, situation: Situation) -> "_Estimates | None":
        draws, labels, n_rows = situation.draws, situation.labels, situation.n_rows
        if not any(each.expected for each in draws.rounds):
            return None
        # A last column marks the rows with no answer, and a last row stands for all of them.
        table = np.zeros((len(labels) + 1, labels.targets.shape[1] + 1))
        table[:-1, :-1], table[-1, -1] = labels.targets, 1
        index = np.full(n_rows, len(labels))
        index[labels.positions] = np.arange(len(labels))

        @cache
        def to_columns(classes: tuple[int, ...]) -> Floats:
            """Numbers have one column, and no class."""
            columns = [situation.columns.get(number, -1) for number in classes] or [0]
            return np.equal.outer(columns, np.arange(table.shape[1])).astype(float)

        forecasts, totals = (
            np.zeros((len(draws.positions), table.shape[1])),
            np.zeros((len(draws.rounds), table.shape[1])),
        )
        weights, start = np.zeros(len(draws.positions)), 0
        for number, each in enumerate(draws.rounds):
            own = slice(start, start := start + len(each.drawn))
            if expected := each.expected:
                moving = to_columns(tuple(expected.classes))
                forecasts[own], totals[number] = expected.values @ moving, expected.totals @ moving
                weights[own][: each.counted] = each.total**2 / expected.variance
        answered, residuals = index[draws.positions] < len(labels), table[index[draws.positions]] - forecasts
        known = draws.outside(table, index) + draws.of_rounds(totals) - draws.earlier(forecasts)
        estimates = (known + residuals * (draws.totals / draws.weights)[:, None]) / n_rows
        arrays = (
            estimates[:, :-1],
            estimates[:, -1],
            residuals[:, :-1] * answered[:, None],
            draws.totals / n_rows,
            weights / draws.totals**2,
            answered,
            draws.pool_sizes,
        )
        return cls(*(array[weights > 0] for array in arrays))

    def parts(self) -> list[slice]:
        """Runs of draws that may be used: from a change of the pool's size, up to a gap in the answers."""
        starts = np.flatnonzero(np.diff(self.pool_sizes, prepend=0))
        ends = np.flatnonzero(np.diff(self.answered.astype(int), append=0) < 0) + 1
        # A team's gaps lie near the end. Cutting at an early one would gain nothing.
        ends = np.unique(np.concatenate([ends[:1], ends[-20:]]))
        return [slice(start, end) for start in starts[-5:] for end in ends if end - start >= FEWEST_DRAWS]
