"""Views of features whose columns share one scale: embeddings, and sparse counts such as words."""

from typing import get_args

import numpy as np

from fewlabels.learning.views.graph import GRAPH_WIDTH, Smoothed
from fewlabels.learning.views.projections import RandomizedSVD, UnitSpread, unit_length
from fewlabels.pool import Floats, Matrix, Part

WIDEST, WIDEST_JOINT = 1024, 384
TOPICS = 96
PART_VIEWS: dict[Part, str] = {part: f"{part} alone" for part in get_args(Part) if part != "words"}
"""The view of each part, in a pool that has several embeddings."""
_MAIN_PARTS: tuple[Part, ...] = ("vectors", "embedding", "tone", "picture", "picture_layout")
SMOOTHED_VIEWS = {"smoothed_pca": "embedding_pca", "smoothed_lsa": "embedding_lsa"} | {
    f"{part} smoothed": f"{part} pca" for part in _MAIN_PARTS
}
"""The view from which each smoothed view is made."""
_JOINT_WEIGHTS: dict[Part, float] = {"wording": 0.5, "attitude": 0.1, "opening": 0.25, "ending": 0.25}


class EmbeddingViews:
    """One embedding, centred and scaled, and its principal components."""

    def __init__(self, sample: Floats, rng: np.random.Generator, widest: int = WIDEST) -> None:
        self._scale = UnitSpread(sample)
        scaled = self._scale(sample)
        self._narrow = RandomizedSVD(scaled, widest, rng)
        self._reduce = RandomizedSVD(self._narrow(scaled), GRAPH_WIDTH, rng)

    def __call__(self, rows: Floats) -> dict[str, Matrix]:
        embedding = self._narrow(self._scale(rows))
        return {"embedding": embedding, "embedding_pca": self._reduce(embedding)}


class JointViews:
    """Several embeddings that lie side by side: each alone, and all as one with fixed weights."""

    def __init__(self, sample: Floats, widths: dict[Part, int], rng: np.random.Generator) -> None:
        self._names = [PART_VIEWS[part] for part in widths]
        self._edges = np.cumsum(list(widths.values()))[:-1]
        self._weights = [_JOINT_WEIGHTS.get(part, 1.0) ** 0.5 for part in widths]
        self._scales = [UnitSpread(each) for each in np.hsplit(sample, self._edges)]
        scaled = self._scaled(sample)
        self._joint = EmbeddingViews(self._joined(scaled), rng, WIDEST_JOINT)
        self._reductions = [
            (f"{part} pca", index, RandomizedSVD(scaled[index], GRAPH_WIDTH, rng))
            for index, part in enumerate(widths)
            if part in _MAIN_PARTS
        ]

    def __call__(self, rows: Floats) -> dict[str, Matrix]:
        scaled = self._scaled(rows)
        reduced = {name: reduce(scaled[index]) for name, index, reduce in self._reductions}
        return dict(zip(self._names, scaled, strict=True)) | reduced | self._joint(self._joined(scaled))

    def _scaled(self, rows: Floats) -> list[Floats]:
        return [scale(each) for scale, each in zip(self._scales, np.hsplit(rows, self._edges), strict=True)]

    def _joined(self, scaled: list[Floats]) -> Floats:
        return np.hstack([weight * each for weight, each in zip(self._weights, scaled, strict=True)])


class SmoothedDirections(Smoothed):
    """Rows smoothed over the graph, at unit length. Smoothing shrinks those that lie between clusters."""

    def __init__(self, sample: Floats) -> None:
        super().__init__(sample)
        self.sample = unit_length(self.sample)

    def __call__(self, rows: Floats) -> Floats:
        return unit_length(super().__call__(rows))


class SparseViews:
    def __init__(self, sample: Matrix, rng: np.random.Generator, *, are_words: bool) -> None:
        self._are_words = are_words
        self._scale = UnitSpread(sample)
        scaled = self._scale(sample)
        self._reduce = RandomizedSVD(scaled, TOPICS, rng)
        self._scale_topics = UnitSpread(unit_length(self._reduce(scaled)))

    def __call__(self, rows: Matrix) -> dict[str, Matrix]:
        scaled = self._scale(rows)
        # Common words such as "who" or "not" often decide the class, and IDF hides them. Topics keep the IDF.
        terms = unit_length(scaled.sign()) if self._are_words else scaled
        return {"terms": terms, "topics": self._scale_topics(unit_length(self._reduce(scaled)))}
