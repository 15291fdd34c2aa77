"""A sample's nearest-neighbour graph, and two views in which rows that it joins lie close together."""

import numpy as np
from scipy import sparse

from fewlabels.learning.kernels import squared_norms
from fewlabels.learning.views.projections import UnitSpread, unit_length
from fewlabels.pool import Floats, Ints

GRAPH_WIDTH = 128  # the most columns in which neighbours are sought
NEIGHBOURS = 8  # a row of the sample counts itself
SMOOTHING_STEPS = 6
KEPT = 0.2  # the row's own share at each step of smoothing
DIFFUSION_STEPS, DIFFUSION_WIDTH = 60, 64
MOST_DIFFUSED, LANDMARKS, NEAREST_LANDMARKS = 4_000, 512, 3
_ENTRIES_AT_ONCE = 200_000


class Graph:
    def __init__(self, sample: Floats) -> None:
        self._sample = sample
        self.sample_links = self.links(sample)
        both_ways = self.sample_links + self.sample_links.T
        self.walk = sparse.diags(1 / np.asarray(both_ways.sum(axis=1)).ravel()) @ both_ways

    def links(self, rows: Floats) -> sparse.csr_matrix:
        """The matrix that averages each row's neighbours in the sample."""
        return _averaging(rows, self._sample, NEIGHBOURS)


class Smoothed:
    """Each row averaged with its surroundings."""

    def __init__(self, sample: Floats) -> None:
        self._graph = Graph(sample)
        self._smooth = sample
        for _ in range(SMOOTHING_STEPS - 1):
            self._smooth = KEPT * sample + (1 - KEPT) * (self._graph.walk @ self._smooth)
        placed = self._place(sample, self._graph.sample_links)
        self._rescale = UnitSpread(placed)
        self.sample = self._rescale(placed)

    def __call__(self, rows: Floats) -> Floats:
        return self._rescale(self._place(rows, self._graph.links(rows)))

    def _place(self, rows: Floats, links: sparse.csr_matrix) -> Floats:
        return KEPT * rows + (1 - KEPT) * (links @ self._smooth)


class Diffused:
    """Each row's place in the graph alone. Diffused noise gives a diffusion map with no eigensolver.

    A row takes the place of its nearest landmarks, which are far quicker to search than the sample is.
    """

    def __init__(self, sample: Floats, rng: np.random.Generator) -> None:
        some = sample[rng.permutation(len(sample))[:MOST_DIFFUSED]]
        walk, noise = Graph(some).walk, rng.standard_normal((len(some), DIFFUSION_WIDTH), dtype=np.float32)
        for _ in range(DIFFUSION_STEPS):
            noise = walk @ noise
        self._landmarks = some[:LANDMARKS]
        self._places = unit_length(noise - noise.mean(axis=0))[:LANDMARKS]
        self.sample = self(sample)

    def __call__(self, rows: Floats) -> Floats:
        return unit_length(_averaging(rows, self._landmarks, NEAREST_LANDMARKS) @ self._places)


def _averaging(rows: Floats, points: Floats, most: int) -> sparse.csr_matrix:
    """The matrix that averages each row's nearest points."""
    k = min(most, 1 + len(points) // 20)
    found = nearest(rows, points, k)
    entries = np.full(found.size, 1 / k, np.float32), found.ravel(), np.arange(0, found.size + 1, k)
    return sparse.csr_matrix(entries, (len(rows), len(points)))


def nearest(rows: Floats, points: Floats, k: int) -> Ints:
    """For each row, the indices of its k nearest points, exactly and nearest first.

    For a small k, taking the maximum k times is several times faster than a partial sort.
    """
    targets = np.column_stack([points, -0.5 * squared_norms(points)]).T.copy()
    rows = np.column_stack([rows, np.ones(len(rows), np.float32)])
    found, step = np.empty((len(rows), k), np.intp), max(_ENTRIES_AT_ONCE // len(points), 128)
    # Reused, since a Dask worker hands freed memory back to the system, and pays again for each page.
    scratch = np.empty((min(step, len(rows)), len(points)), np.result_type(rows, targets))
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        closeness, each_row = np.matmul(some, targets, out=scratch[: len(some)]), np.arange(len(some))
        for turn in range(k):
            found[start : start + step, turn] = best = closeness.argmax(axis=1)
            closeness[each_row, best] = -np.inf
    return found
