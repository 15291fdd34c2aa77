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
    """Four views of the same columns: `values`, `ranks`, their mean `columns`, and `standard scores`."""

    def __init__(self, sample: Matrix, rng: np.random.Generator) -> None:
        sample = dense(sample)
        low, high = sample.min(axis=0).astype(np.float64), sample.max(axis=0).astype(np.float64)
        is_flag = ((sample == low) | (sample == high)).all(axis=0)
        self._cuts = np.where(low < high, (low + high) / 2, np.inf)
        self._numbers = np.flatnonzero(~is_flag)
        numbers = sample[:, self._numbers].astype(np.float64)
        self._mean, self._spread = numbers.mean(axis=0), numbers.std(axis=0)
        self._knots = [_rank_knots(cells) for cells in numbers.T]
        scores, values, ranks = self._standardised(sample)
        relatedness = _relatedness(ranks, is_flag)
        # As when embeddings come as the columns of a file: many measurements, nearly all entwined.
        entwined = ~is_flag & (relatedness > 0.3)
        self.resembles_an_embedding = entwined.sum() >= max(0.9 * len(entwined), NARROWEST_EMBEDDING)
        self._weights = np.sqrt(relatedness).astype(np.float32)
        weighted = self._weighted(scores, values, ranks)
        self._scales = {name: UnitSpread(view) for name, view in weighted.items()}
        self._reduce = RandomizedSVD(self._scales["values"](weighted["values"]), GRAPH_WIDTH, rng)

    def __call__(self, rows: Matrix) -> dict[str, Matrix]:
        weighted = self._weighted(*self._standardised(dense(rows)))
        views = {name: self._scales[name](view) for name, view in weighted.items()}
        return views | {"values": self._reduce(views["values"])}

    def _weighted(self, scores: Floats, values: Floats, ranks: Floats) -> dict[str, Floats]:
        softer = self._weights**SOFTENING
        return {
            "values": values * self._weights,
            "ranks": ranks * self._weights,
            "columns": (values + ranks) * softer,
            "standard scores": scores * softer,
        }

    def _standardised(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """Each column as barely clipped and as softly clipped standard scores, and as ranks of unit variance.

        A number often follows a column far into its tail, where a class seldom does. Flags stay flags.
        """
        ranks = np.float32(FLAG_HEIGHT) * (self._cuts[:, None] < rows.T).copy()
        scores, values = ranks.copy(), ranks.copy()
        numbers = rows.T[self._numbers]
        standard = (
            ((numbers - self._mean[:, None]) / self._spread[:, None]).clip(-1e30, 1e30).astype(np.float32)
        )
        scores[self._numbers], values[self._numbers] = (bend * np.arcsinh(standard / bend) for bend in (6, 2))
        for column, cells, knots in zip(self._numbers, numbers, self._knots, strict=True):
            ranks[column] = np.interp(cells, *knots)
        return scores.T.copy(), values.T.copy(), ranks.T.copy()


class ScaledColumns:
    """A wide matrix of one scale as it stands, for the members that can find the few columns that matter."""

    def __init__(self, sample: Floats) -> None:
        self._scale = UnitSpread(sample)

    def __call__(self, rows: Floats) -> dict[str, Matrix]:
        return dict.fromkeys(("columns", "standard scores"), self._scale(rows))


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
