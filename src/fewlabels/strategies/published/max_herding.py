"""MaxHerding (Bae, Noh and Sutherland 2024)."""

from dataclasses import dataclass

import numpy as np

from fewlabels.learning.kernels import rbf, unit_length
from fewlabels.pool import Floats, Ints, Matrix
from fewlabels.strategies.chunks import in_chunks
from fewlabels.strategies.context import Context, Picks
from fewlabels.strategies.greedy import greedy_coverage
from fewlabels.strategies.parameters import require_positive
from fewlabels.strategies.spreading import features_of, taken, to_nearest

SHORTLIST = 4000
CHUNK = 1000
MOST_TAKEN = 20_000


@dataclass(frozen=True)
class MaxHerding:
    """Greedily maximise the rows' mean similarity to their nearest labelled, pending or chosen row.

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
