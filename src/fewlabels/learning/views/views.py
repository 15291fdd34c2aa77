"""Chooses the views that suit a pool, fits them to a sample, and remembers that sample's."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from fewlabels.learning.views.graph import Diffused
from fewlabels.learning.views.projections import unit_length
from fewlabels.learning.views.table import ScaledColumns, TableViews
from fewlabels.learning.views.vectors import (
    SMOOTHED_VIEWS,
    EmbeddingViews,
    JointViews,
    SmoothedDirections,
    SparseViews,
)
from fewlabels.pool import Bools, Floats, Ints, Matrix, Part, Pool, Rows, dense
from fewlabels.pool.rows import PICTURE_PARTS, SENTENCE_PARTS
from fewlabels.pool.sources import stack

ViewMatrices: TypeAlias = dict[str, Matrix]
"""Some rows in each view, by the view's name."""

SAMPLE_SIZE = 10_000
# On a larger pool the sample must stay cheap beside one pass over the rows.
LARGE_POOL, LARGE_POOL_SAMPLE_SIZE = 50_000, 4_000
MOST_SAMPLE_VALUES, FEWEST_SAMPLED = 16_000_000, 2_000  # for a very wide table
NARROW, NARROWEST_SURE_EMBEDDING = 100, 255
WIDEST_TABLE = 2_000
TOPIC_WEIGHT = 0.7


class Views:
    def __init__(self, pool: Pool, seed: int) -> None:
        rng = np.random.default_rng([seed, 0])
        size = min(len(pool), SAMPLE_SIZE if len(pool) <= LARGE_POOL else LARGE_POOL_SAMPLE_SIZE)
        if "columns" in pool.parts:
            size = min(size, max(MOST_SAMPLE_VALUES // pool.parts["columns"].shape[1], FEWEST_SAMPLED))
        self.positions = np.sort(rng.choice(len(pool), size, replace=False))
        sample = pool.take(self.positions)
        self._origin = sample.origin
        self._projections = _fit_projections(sample.parts, rng)
        self.sample = self._project(sample)
        self._structures: dict[str, tuple[str, SmoothedDirections | Diffused]] = {
            name: (base, SmoothedDirections(self.sample[base]))
            for name, base in SMOOTHED_VIEWS.items()
            if base in self.sample
        }
        if "values" in self.sample:
            self._structures["diffused values"] = "values", Diffused(self.sample["values"], rng)
        self.sample |= {name: view.sample for name, (_, view) in self._structures.items()}

    def attach(self, pool: Pool) -> None:
        """Makes stored views those of `pool`, which must hold the rows that they were fitted to."""
        self._origin = pool.take(self.positions[:0]).origin

    def see(self, rows: Rows, *, structure: bool = True) -> ViewMatrices:
        """The rows in every view or, without `structure`, in those that need no graph."""
        if not structure:
            return self._project(rows)
        in_sample, index = self.find(rows)
        known = {name: view[index] for name, view in self.sample.items()}
        if in_sample.all():
            return known
        seen = self._project(rows[~in_sample] if len(index) else rows)
        seen |= {name: view(seen[base]) for name, (base, view) in self._structures.items()}
        if not len(index):
            return seen
        order = np.argsort(np.argsort(~in_sample, kind="stable"))
        return {name: stack([known[name], seen[name]])[order] for name in seen}

    def layout(self, rows: Rows) -> Floats:
        """The rows in the one dense view over which a batch is spread."""
        name = next(name for name in ("smoothed_lsa", "smoothed_pca", "ranks") if name in self.sample)
        in_sample, index = self.find(rows)
        return self.sample[name][index] if in_sample.all() else self.see(rows)[name]

    def find(self, rows: Rows) -> tuple[Bools, Ints]:
        """Which rows belong to the sample, and where in it those lie."""
        index = np.minimum(self.positions.searchsorted(rows.positions), len(self.positions) - 1)
        in_sample = (self.positions[index] == rows.positions) & (rows.origin == self._origin)
        return in_sample, index[in_sample]

    @cached_property
    def embedding_moments(self) -> Floats:
        embedding = self.sample["embedding"]
        return (embedding.T @ embedding).astype(np.float64) / len(embedding)

    def _project(self, rows: Rows) -> ViewMatrices:
        seen: ViewMatrices = {"sentence": rows.parts["embedding"]} if "embedding" in rows.parts else {}
        for parts, project in self._projections:
            seen |= project(_side_by_side([rows.parts[part] for part in parts]))
        if "topics" in seen:
            topics = seen.pop("topics")
            seen["embedding_lsa"] = (
                np.hstack([seen["embedding_pca"], TOPIC_WEIGHT * topics])
                if "embedding_pca" in seen
                else topics
            )
        return seen


def _fit_projections(
    sample: Mapping[Part, Matrix], rng: np.random.Generator
) -> list[tuple[list[Part], Callable[[Matrix], ViewMatrices]]]:
    """Parts of one kind, such as the user's embeddings and ours, are seen side by side."""
    kinds: dict[str, list[Part]] = {}
    for part, matrix in sample.items():
        for kind in _kinds(part, matrix):
            kinds.setdefault(kind, []).append(part)
    if "table" in kinds:
        kinds["table"] += kinds.pop("columns", [])
    projections: list[tuple[list[Part], Callable[[Matrix], ViewMatrices]]] = []
    for kind, parts in kinds.items():
        matrix = _side_by_side([sample[part] for part in parts])
        if kind == "sparse":
            projections.append((parts, SparseViews(matrix, rng, are_words=parts == ["words"])))
        elif kind == "embedding" and len(parts) > 1:
            projections.append((parts, JointViews(matrix, {p: sample[p].shape[1] for p in parts}, rng)))
        elif kind == "embedding":
            projections.append((parts, EmbeddingViews(matrix, rng)))
        elif kind == "columns":
            projections.append((parts, ScaledColumns(matrix)))
        else:
            projections.append((parts, table := TableViews(matrix, rng)))
            if table.resembles_an_embedding and "embedding" not in kinds:
                projections.append((parts, EmbeddingViews(matrix, rng)))
    return projections


def _kinds(part: Part, sample: Matrix) -> list[str]:
    """The families of views that suit a part. A matrix that may be a table or an embedding gets both."""
    width = sample.shape[1]
    if part == "words" or (sparse.issparse(sample) and width > NARROW):
        return ["sparse"]
    if part in SENTENCE_PARTS + PICTURE_PARTS or width > WIDEST_TABLE:
        return ["embedding"]
    if part == "columns" or width <= NARROW:
        return ["table"]
    some = sample[:: max(len(sample) // 500, 1)]
    ranges = np.ptp(some, axis=0)
    if ranges.max() > 8 * np.median(ranges) or np.isin(sample[:50], (0, 1)).all():
        return ["table"]
    if width <= NARROWEST_SURE_EMBEDDING:
        return ["embedding", "table"]
    # All of a table's views would cost more than a pass over a million such rows.
    return ["embedding"] if _all_correlated(some) else ["embedding", "columns"]


def _all_correlated(sample: Floats) -> bool:
    """Whether nearly every column goes with another beyond chance, so that none decides a class alone."""
    columns = unit_length((sample - sample.mean(axis=0)).T)
    correlations = np.abs(columns @ columns.T)
    np.fill_diagonal(correlations, 0)
    chance = np.sqrt(2 * np.log(10 * len(columns)) / len(sample))
    return bool((correlations.max(axis=1) > chance).mean() > 0.9)


def _side_by_side(matrices: list[Matrix]) -> Matrix:
    if len(matrices) == 1:
        return matrices[0]
    if all(map(sparse.issparse, matrices)):
        return sparse.hstack(matrices, format="csr")
    return np.hstack([dense(matrix) for matrix in matrices])
