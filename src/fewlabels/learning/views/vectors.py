"""Views of features whose columns share one scale: embeddings, and sparse counts such as words."""

import numpy as np

from fewlabels.learning.views.graph import GRAPH_WIDTH
from fewlabels.learning.views.projections import RandomizedSVD, UnitSpread, unit_length
from fewlabels.pool import Floats, Matrix

WIDEST = 1024
TOPICS = 96


class EmbeddingViews:
    def __init__(self, sample: Floats, rng: np.random.Generator) -> None:
        self._scale = UnitSpread(sample)
        scaled = self._scale(sample)
        self._narrow = RandomizedSVD(scaled, WIDEST, rng)
        self._reduce = RandomizedSVD(self._narrow(scaled), GRAPH_WIDTH, rng)

    def __call__(self, rows: Floats) -> dict[str, Matrix]:
        embedding = self._narrow(self._scale(rows))
        return {"embedding": embedding, "embedding_pca": self._reduce(embedding)}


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
