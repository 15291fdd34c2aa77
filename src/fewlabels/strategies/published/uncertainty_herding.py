"""Uncertainty Herding (Bae, Oliveira and Sutherland 2025)."""

from dataclasses import dataclass

import numpy as np

from fewlabels.learning.kernels import squared_distances
from fewlabels.pool import Ints
from fewlabels.strategies.chunks import in_chunks
from fewlabels.strategies.context import Context, Picks
from fewlabels.strategies.parameters import require_positive
from fewlabels.strategies.published.max_herding import CHUNK, SHORTLIST, MaxHerding, herd, unit_rows

# Unit rows closer than this, squared, are copies as far as float32 can tell.
COPY_DISTANCE = 1e-5


@dataclass(frozen=True)
class UncertaintyHerding:
    """MaxHerding with each row weighted by 1 − margin. As labels grow, it turns into margin sampling.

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
        uncertainty = 1 - context.labels.class_task.margins(context.probabilities(rows))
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
