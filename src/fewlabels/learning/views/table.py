"""Views of a table, whose columns have scales of their own and may be useless."""

import numpy as np

from fewlabels.learning.views.graph import GRAPH_WIDTH
from fewlabels.learning.views.projections import RandomizedSVD, UnitSpread
from fewlabels.pool import Floats, Matrix, dense

FLAG_HEIGHT = 1.4  # what a yes counts for, beside columns of unit variance
LONE_COLUMN_WEIGHT = 0.03
FULLY_RELATED = 0.2  # the correlation beyond chance that earns a column its whole weight
SOFTENING = 0.7  # a power of the weights, for the members that learn which columns matter
NARROWEST_EMBEDDING = 120
_KNOTS = 256


class TableViews:
    def __init__(self, sample: Matrix, rng: np.random.Generator) -> None:
        sample = dense(sample).astype(np.float64)
        self._low, self._high = sample.min(axis=0), sample.max(axis=0)
        self._is_flag = ((sample == self._low) | (sample == self._high)).all(axis=0)
        self._mean, self._spread = sample.mean(axis=0), sample.std(axis=0)
        self._knots = {column: _rank_knots(sample[:, column]) for column in np.flatnonzero(~self._is_flag)}
        values, ranks = self._standardised(sample)
        relatedness = _relatedness(ranks, self._is_flag)
        # As when embeddings come as the columns of a file: many measurements, nearly all entwined.
        entwined = ~self._is_flag & (relatedness > 0.3)
        self.resembles_an_embedding = entwined.sum() >= max(0.9 * len(entwined), NARROWEST_EMBEDDING)
        self._weights = np.sqrt(relatedness).astype(np.float32)
        self._scale_values = UnitSpread(values * self._weights)
        self._scale_ranks = UnitSpread(ranks * self._weights)
        self._scale_columns = UnitSpread((values + ranks) * self._weights**SOFTENING)
        self._scale_scores = UnitSpread(self._barely_clipped(values))
        self._reduce = RandomizedSVD(self._scale_values(values * self._weights), GRAPH_WIDTH, rng)

    def __call__(self, rows: Matrix) -> dict[str, Matrix]:
        values, ranks = self._standardised(dense(rows))
        return {
            "values": self._reduce(self._scale_values(values * self._weights)),
            "ranks": self._scale_ranks(ranks * self._weights),
            "columns": self._scale_columns((values + ranks) * self._weights**SOFTENING),
            "standard scores": self._scale_scores(self._barely_clipped(values)),
        }

    def _barely_clipped(self, values: Floats) -> Floats:
        """For numbers, which often follow a column in a straight line far into its tail."""
        return (
            np.where(self._is_flag, values, 6 * np.arcsinh(np.sinh(values / 2) / 3))
            * self._weights**SOFTENING
        )

    def _standardised(self, rows: Floats) -> tuple[Floats, Floats]:
        """Each column as softly clipped standard scores, and as ranks of unit variance. Flags stay flags."""
        ranks = (FLAG_HEIGHT * (rows > (self._low + self._high) / 2)).astype(np.float32)
        ranks[:, self._low == self._high] = 0
        values = ranks.copy()
        for column, knots in self._knots.items():
            cells = rows[:, column].astype(np.float64)
            values[:, column] = 2 * np.arcsinh((cells - self._mean[column]) / (2 * self._spread[column]))
            ranks[:, column] = np.interp(cells, *knots)
        return values, ranks


def _rank_knots(cells: Floats) -> tuple[Floats, Floats]:
    ordered = np.sort(cells)
    knots = np.unique(ordered[np.linspace(0, len(cells) - 1, _KNOTS).astype(int)])
    middles = (ordered.searchsorted(knots, "left") + ordered.searchsorted(knots, "right")) / (2 * len(cells))
    return knots, np.sqrt(12) * (middles - 0.5)


def _relatedness(ranks: Floats, is_flag: np.ndarray) -> Floats:
    """How far each column goes with some other, beyond chance. Columns that tell of the class mostly do."""
    centred = ranks - ranks.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    correlations = centred.T @ centred
    np.fill_diagonal(correlations, 0)
    # The flags of one categorical column exclude each other, which says nothing.
    correlations[np.outer(is_flag, is_flag) & (correlations < 0)] = 0
    chance = np.sqrt(2 * np.log(ranks.shape[1] + 1) / len(ranks))
    return np.clip((np.abs(correlations).max(axis=1) - chance) / FULLY_RELATED, LONE_COLUMN_WEIGHT, 1)
