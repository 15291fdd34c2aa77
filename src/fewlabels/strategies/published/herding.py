"""The rules that cover the pool with kernels around the chosen rows."""

from dataclasses import dataclass

import numpy as np

from fewlabels.learning.kernels import rbf, squared_distances, unit_length
from fewlabels.pool import Floats, Ints, Matrix
from fewlabels.strategies.context import Context, Picks, in_chunks
from fewlabels.strategies.greedy import greedy_coverage
from fewlabels.strategies.published.common import features_of, require_positive, taken, to_nearest

SHORTLIST = 4000
CHUNK = 1000
MOST_TAKEN = 20_000

# Unit rows closer than this, squared, are copies as far as float32 can tell.
COPY_DISTANCE = 1e-5


@dataclass(frozen=True)
class MaxHerding:
    """MaxHerding (Bae, Noh and Sutherland 2024).

    Greedily maximise the rows' mean similarity to their nearest labelled, pending or chosen row.

    Args:
        radius: σ in the similarity exp(−‖x − z‖² / σ²) of rows scaled to unit length.
    """

    radius: float = 1.0

    def __post_init__(self) -> None:
        require_positive(radius=self.radius)

    def __call__(self, context: Context, n: int) -> Picks:
        return in_chunks(
            context, n, self._chunk, max_rows=SHORTLIST, max_batch=CHUNK, shortlist=context.random_shortlist
        )

    def _chunk(self, context: Context, rows: Ints, n: int) -> Picks:
        return herd(context, rows, np.ones(len(rows)), self.radius, n)


def herd(context: Context, rows: Ints, weights: Floats, radius: float, n: int) -> Picks:
    """The n of `rows` that most raise their weighted coverage."""
    units = unit_rows(context, np.concatenate([rows, taken(context, MOST_TAKEN)]))
    points, centres = units[: len(rows)], units[len(rows) :]
    covered = np.exp(-to_nearest(points, centres) / radius**2)
    chosen, gains = greedy_coverage(rbf(points, points, radius**-2), weights / len(rows), covered, n)
    return Picks(rows[chosen], gains)


def unit_rows(context: Context, positions: Ints) -> Matrix:
    return unit_length(features_of(context, positions)[0])


@dataclass(frozen=True)
class UncertaintyHerding:
    """Uncertainty Herding (Bae, Oliveira and Sutherland 2025).

    MaxHerding with each row weighted by 1 − margin. As labels grow, it turns into margin sampling.

    Args:
        radius: As in `MaxHerding`. By default it is the least distance between two different labelled rows.
    """

    radius: float | None = None

    def __post_init__(self) -> None:
        if self.radius is not None:
            require_positive(radius=self.radius)

    def __call__(self, context: Context, n: int) -> Picks:
        context.require_classes("uncertainty-herding")
        if context.has_model:
            return in_chunks(context, n, self._chunk, max_rows=SHORTLIST, max_batch=CHUNK)
        context.note("cold start: no two answers differ yet, so every row counts as equally uncertain")
        return MaxHerding(self.radius or 1.0)(context, n)

    def _chunk(self, context: Context, rows: Ints, n: int) -> Picks:
        uncertainty = 1 - context.labels.head.margins(context.probabilities(rows))
        return herd(context, rows, uncertainty, self.radius or _closest_labelled_pair(context), n)


def _closest_labelled_pair(context: Context) -> float:
    if len(context.labelled) < 2:
        return 1.0
    if len(context.labelled) > SHORTLIST:
        context.note(f"took the radius from {SHORTLIST:,} of the labelled rows")
    units = unit_rows(context, context.rng.permutation(context.labelled)[:SHORTLIST])
    distances = squared_distances(units, units)
    apart = distances[distances > COPY_DISTANCE]
    return float(np.sqrt(apart.min())) if len(apart) else 1.0
