"""Ways to see a row, learnt from a sample of the pool. Each can place any row, in the pool or not."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, get_args

import numpy as np
from scipy import sparse

from fewlabels.learning.kernels import squared_norms, unit_length
from fewlabels.learning.mixtures import fit_mixture
from fewlabels.learning.operations import (
    Formula,
    Interpolation,
    NeighbourAverage,
    Pipeline,
    Projection,
    Ranks,
    Rescale,
    Softmax,
    StandardScores,
    Step,
    UnitLength,
    ViewMatrices,
    WeightedSum,
    apply,
    evaluate,
    features_of,
    neighbour_links,
    without_intermediates,
)
from fewlabels.pool import Bools, Floats, Ints, Matrix, Part, Pool, Rows, dense, is_sparse
from fewlabels.pool.rows import PICTURE_PARTS, SENTENCE_PARTS
from fewlabels.pool.sources import stack

T = TypeVar("T")

SAMPLE_SIZE = 10_000
# On a larger pool the sample must stay cheap beside one pass over the rows.
LARGE_POOL, LARGE_POOL_SAMPLE_SIZE = 50_000, 4_000
MOST_SAMPLE_VALUES, FEWEST_SAMPLED = 16_000_000, 2_000  # for a very wide table
NARROW, NARROWEST_SURE_EMBEDDING = 100, 255
WIDEST_TABLE = 2_000

# Tables.
LONE_COLUMN_WEIGHT = 0.03
FULLY_RELATED = 0.2  # the correlation beyond chance that earns a column its whole weight
SOFTENING = 0.7  # a power of the weights, for the members that learn which columns matter
NARROWEST_EMBEDDING = 120
_KNOTS = 256
WHITENING_FLOOR = 0.003  # as a share of the mean variance
MIXTURE_SIZES, MIXTURE_WIDTH = (4, 12, 36), 20
ROWS_PER_CLUSTER, MOST_CLUSTERED = 40, 2_000

# Embeddings and sparse counts.
WIDEST, WIDEST_JOINT = 1024, 384
TOPICS, TOPIC_WEIGHT = 96, 0.7
PART_VIEWS: dict[Part, str] = {part: f"{part} alone" for part in get_args(Part) if part != "words"}
"""The view of each part, in a pool that has several embeddings."""
_MAIN_PARTS: tuple[Part, ...] = ("vectors", "embedding", "tone", "picture", "picture_layout")
SMOOTHED_VIEWS = {"smoothed_pca": "embedding_pca", "smoothed_lsa": "embedding_lsa"} | {
    f"{part} smoothed": f"{part} pca" for part in _MAIN_PARTS
}
"""The view from which each smoothed view is made."""
_JOINT_WEIGHTS: dict[Part, float] = {"wording": 0.5, "attitude": 0.1, "opening": 0.25, "ending": 0.25}

# The sample's nearest-neighbour graph.
GRAPH_WIDTH = 128  # the most columns in which neighbours are sought
NEIGHBOURS = 8  # a row of the sample counts itself
SMOOTHING_STEPS = 6
KEPT = 0.2  # the row's own share at each step of smoothing
DIFFUSION_STEPS, DIFFUSION_WIDTH = 60, 64
MOST_DIFFUSED, LANDMARKS, NEAREST_LANDMARKS = 4_000, 512, 3


class FittedViews(NamedTuple):
    """All that fitting finds, in a form that an archive can hold."""

    positions: Ints
    sample: ViewMatrices
    plain: Mapping[str, Formula]
    on_graph: Mapping[str, Formula]


class Views:
    positions: Ints
    """The sample's rows, in order."""
    sample: ViewMatrices

    def __init__(self, pool: Pool, seed: int, fitted: FittedViews | None = None) -> None:
        """`fitted` saves the work. It must come from the same rows."""
        self.fitted = fitted or _fit_views(pool, np.random.default_rng([seed, 0]))
        self.positions, self.sample, self._plain, self._on_graph = self.fitted
        self._origin = pool.take(self.positions[:0]).origin

    def formulas(self, *, structure: bool = True) -> dict[str, Formula]:
        """What computes the views of `see` from a row's features."""
        return {**self._plain, **(self._on_graph if structure else {})}

    def see(self, rows: Rows, *, structure: bool = True) -> ViewMatrices:
        """The rows in every view or, without `structure`, in those that need no graph."""
        if not structure:
            return evaluate(self._plain, features_of(rows))
        in_sample, index = self.find(rows)
        known = {name: view[index] for name, view in self.sample.items()}
        if in_sample.all():
            return known
        seen = evaluate(self.formulas(), features_of(rows[~in_sample] if len(index) else rows))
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


class ViewedPool:
    """A pool, with all that is learnt from it without labels. That is worked out once, for all rounds."""

    def __init__(self, pool: Pool, seed: int, fit_views: Callable[[Pool, int], Views] = Views) -> None:
        self.pool, self.seed, self._fit_views = pool, seed, fit_views
        self._kept: dict[Callable[..., object], Any] = {}

    @cached_property
    def views(self) -> Views:
        return self._fit_views(self.pool, self.seed)

    def kept(self, make: Callable[["ViewedPool"], T]) -> T:
        """`make(self)`, worked out once. It is for a prior's work that needs no answers."""
        if make not in self._kept:
            self._kept[make] = make(self)
        return self._kept[make]


class _Fitter:
    """Adds views one by one, and keeps the sample in each, for the next to be fitted to."""

    def __init__(self, sample: Rows, rng: np.random.Generator) -> None:
        self.seen, self._rng = features_of(sample), rng
        self.formulas: dict[str, Formula] = {}

    def add(self, name: str, inputs: list[str], *steps: Step) -> Matrix:
        self.formulas[name] = Pipeline(inputs, steps)
        self.seen[name] = self.formulas[name](self.seen)
        return self.seen[name]

    def add_scaled(self, name: str, inputs: list[str], *steps: Step) -> Matrix:
        """The same, and then brought to unit spread."""
        rows = Pipeline(inputs, steps)(self.seen)
        scale = unit_spread(rows)
        self.formulas[name], self.seen[name] = Pipeline(inputs, (*steps, scale)), scale(rows)
        return self.seen[name]

    def add_reduced(self, name: str, source: str, width: int) -> None:
        self.add(name, [source], randomized_svd(self.seen[source], width, self._rng))

    def embedding(self, inputs: list[str], *steps: Step, widest: int = WIDEST) -> None:
        """One embedding, centred and scaled, and its principal components."""
        self.add_scaled("embedding/scaled", inputs, *steps)
        self.add_reduced("embedding", "embedding/scaled", widest)
        self.add_reduced("embedding_pca", "embedding", GRAPH_WIDTH)

    def embeddings(self, parts: list[Part]) -> None:
        """Several embeddings: each alone, and all as one with fixed weights."""
        widths = [self.add_scaled(PART_VIEWS[part], [f"features/{part}"]).shape[1] for part in parts]
        weights = np.repeat([_JOINT_WEIGHTS.get(part, 1.0) ** 0.5 for part in parts], widths)
        weighting = Rescale(scale=weights.astype(np.float32))
        self.embedding([PART_VIEWS[part] for part in parts], weighting, widest=WIDEST_JOINT)
        for part in parts:
            if part in _MAIN_PARTS:
                self.add_reduced(f"{part} pca", PART_VIEWS[part], GRAPH_WIDTH)

    def counts(self, inputs: list[str]) -> None:
        """Sparse counts, such as words, and their topics (latent semantic analysis)."""
        scaled = self.add_scaled("counts/scaled", inputs)
        # Common words such as "who" or "not" often decide the class, and IDF hides them. Topics keep the IDF.
        are_words = inputs == ["features/words"]
        self.add("terms", ["counts/scaled"], *([UnitLength(signs_only=True)] if are_words else []))
        topics = randomized_svd(scaled, TOPICS, self._rng)
        self.add_scaled("counts/topics", ["counts/scaled"], topics, UnitLength())

    def topics_beside_embedding(self) -> None:
        if "embedding_pca" in self.seen:
            self.add("counts/weighted topics", ["counts/topics"], Rescale(scale=TOPIC_WEIGHT))
            self.add("embedding_lsa", ["embedding_pca", "counts/weighted topics"])
        else:
            self.add("embedding_lsa", ["counts/topics"])

    def wide_columns(self, inputs: list[str]) -> None:
        """A wide matrix of one scale as it stands, for the members that find the few columns that matter."""
        self.add_scaled("columns", inputs)
        self.add("standard scores", ["columns"])

    def table(self, inputs: list[str]) -> bool:
        """Four views of a table: `values`, `ranks`, their sum `columns`, and `standard scores`.

        Returns whether the table looks like an embedding: many measurements, nearly all of them related.
        """
        cells = dense(self.add("table/cells", inputs))
        low, high = cells.min(axis=0).astype(np.float64), cells.max(axis=0).astype(np.float64)
        is_flag = ((cells == low) | (cells == high)).all(axis=0)
        kinds = np.where(low < high, (low + high) / 2, np.inf), np.flatnonzero(~is_flag)
        numbers = cells[:, kinds[1]].astype(np.float64)
        moments = numbers.mean(axis=0), numbers.std(axis=0)
        self.add("table/values", ["table/cells"], StandardScores(*kinds, *moments, bend=2))
        ranks = self.add("table/ranks", ["table/cells"], Ranks(*kinds, [_ranks(each) for each in numbers.T]))
        self.formulas["table/sum"] = WeightedSum(
            [(1, Pipeline([f"table/{name}"])) for name in ("values", "ranks")]
        )
        self.seen["table/sum"] = self.formulas["table/sum"](self.seen)

        relatedness = _relatedness(ranks, is_flag)
        weights = np.sqrt(relatedness).astype(np.float32)
        weighted, softly = Rescale(scale=weights), Rescale(scale=weights**SOFTENING)
        self.add_scaled("table/weighted", ["table/values"], weighted)
        self.add_reduced("values", "table/weighted", GRAPH_WIDTH)
        self.add_scaled("ranks", ["table/ranks"], weighted)
        self.add_scaled("columns", ["table/sum"], softly)
        # A number often follows a column far into its tail, where a class seldom does.
        self.add_scaled("standard scores", ["table/cells"], StandardScores(*kinds, *moments, bend=6), softly)
        related = ~is_flag & (relatedness > 0.3)
        return bool(related.sum() >= max(0.9 * len(related), NARROWEST_EMBEDDING))

    def whitened(self, name: str, source: str) -> None:
        """Every direction at about one spread, so that a small difference between related columns shows."""
        rows = self.seen[source].astype(np.float64)
        variances, directions = np.linalg.eigh(rows.T @ rows / len(rows))
        scales = (variances.clip(0) + WHITENING_FLOOR * (variances.mean() or 1)) ** -0.5
        self.add_scaled(name, [source], Projection((directions * scales).astype(np.float32)))

    def smoothed(self, name: str, source: str) -> None:
        """Each row averaged with its surroundings in the graph."""
        sample = smooth = self.seen[source]
        k = _n_neighbours(sample, NEIGHBOURS)
        walk = _random_walk(links := neighbour_links(sample, sample, k))
        for _ in range(SMOOTHING_STEPS - 1):
            smooth = KEPT * sample + (1 - KEPT) * (walk @ smooth)
        average = NeighbourAverage(sample, smooth, k, KEPT)
        placed = average.along(links, sample)
        steps = unit_spread(placed), UnitLength()  # smoothing shrinks the rows that lie between clusters
        self.formulas[name], self.seen[name] = Pipeline([source], (average, *steps)), apply(steps, placed)

    def diffused(self, name: str, source: str) -> None:
        """Each row's place in the graph alone. Diffused noise gives a diffusion map with no eigensolver.

        A row takes the place of its nearest landmarks, which are far quicker to search than the sample is.
        """
        sample = self.seen[source]
        some = sample[self._rng.permutation(len(sample))[:MOST_DIFFUSED]]
        walk = _random_walk(neighbour_links(some, some, _n_neighbours(some, NEIGHBOURS)))
        noise = self._rng.standard_normal((len(some), DIFFUSION_WIDTH), dtype=np.float32)
        for _ in range(DIFFUSION_STEPS):
            noise = walk @ noise
        landmarks, places = some[:LANDMARKS], unit_length(noise - noise.mean(axis=0))[:LANDMARKS]
        average = NeighbourAverage(landmarks, places, _n_neighbours(landmarks, NEAREST_LANDMARKS))
        self.add(name, [source], average, UnitLength())

    def clusters(self, name: str, source: str) -> None:
        """The square roots of each row's memberships in Gaussian mixtures of several sizes."""
        some = self._rng.permutation(len(self.seen[source]))[:MOST_CLUSTERED]
        rows = self.seen[source][some]
        directions = np.linalg.svd(rows.T @ rows, hermitian=True)[0][:, :MIXTURE_WIDTH].copy()
        points = self.add(f"{name}/points", [source], Projection(directions))[some]
        for size in MIXTURE_SIZES:
            mixture = fit_mixture(
                self._rng.permutation(points), min(size, len(some) // ROWS_PER_CLUSTER or 1)
            )
            self.add(f"{name}/{size}", [f"{name}/points"], mixture, Softmax(0.5), UnitLength())
        self.add(name, [f"{name}/{size}" for size in MIXTURE_SIZES], UnitLength())


def _fit_views(pool: Pool, rng: np.random.Generator) -> FittedViews:
    size = min(len(pool), SAMPLE_SIZE if len(pool) <= LARGE_POOL else LARGE_POOL_SAMPLE_SIZE)
    if "columns" in pool.parts:
        size = min(size, max(MOST_SAMPLE_VALUES // pool.parts["columns"].shape[1], FEWEST_SAMPLED))
    sample = pool.take(np.sort(rng.choice(len(pool), size, replace=False)))
    fitter, kinds = _Fitter(sample, rng), _parts_by_kind(sample)
    if "embedding" in sample.parts:
        fitter.add("sentence", ["features/embedding"])
    for kind, parts in kinds.items():
        inputs = [f"features/{part}" for part in parts]
        if kind == "sparse":
            fitter.counts(inputs)
        elif kind == "embedding" and len(parts) > 1:
            fitter.embeddings(parts)
        elif kind == "embedding":
            fitter.embedding(inputs)
        elif kind == "columns":
            fitter.wide_columns(inputs)
        elif fitter.table(inputs) and "embedding" not in kinds:
            fitter.embedding(inputs)
    if "sparse" in kinds:
        fitter.topics_beside_embedding()
    is_plain_table = list(kinds) == ["table"] and "embedding" not in fitter.seen
    if is_plain_table and fitter.seen["standard scores"].shape[1] <= GRAPH_WIDTH:
        fitter.whitened("whitened", "standard scores")

    plain, fitter.formulas, fitter.seen = fitter.formulas, {}, without_intermediates(fitter.seen)
    for name, source in SMOOTHED_VIEWS.items():
        if source in plain:
            fitter.smoothed(name, source)
    if "values" in plain:
        fitter.diffused("diffused values", "values")
    if is_plain_table:
        fitter.clusters("clusters", "values")
    return FittedViews(sample.positions, without_intermediates(fitter.seen), plain, fitter.formulas)


def _parts_by_kind(sample: Rows) -> dict[str, list[Part]]:
    """Parts of one kind, such as the user's embeddings and ours, are seen side by side."""
    kinds: dict[str, list[Part]] = {}
    for part, matrix in sample.parts.items():
        for kind in _kinds(part, matrix):
            kinds.setdefault(kind, []).append(part)
    if "table" in kinds:
        kinds["table"] += kinds.pop("columns", [])
    return kinds


def _kinds(part: Part, sample: Matrix) -> list[str]:
    """The families of views that suit a part. A matrix that may be a table or an embedding gets both."""
    width = sample.shape[1]
    if part == "words" or (is_sparse(sample) and width > NARROW):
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


def unit_spread(sample: Matrix) -> Rescale:
    """Moves rows to a mean of 0 and a mean squared norm of 1, as float32. Sparse rows are only scaled."""
    mean = None if is_sparse(sample) else sample.mean(axis=0, dtype=float).astype(sample.dtype)
    centred = sample if mean is None else sample - mean
    largest = float(max(centred.max(), -centred.min())) or 1.0
    spread = largest * np.sqrt(squared_norms(centred / largest).mean(dtype=float))
    return Rescale(mean, float(1 / (spread or 1.0)), to_float32=True)


def randomized_svd(sample: Matrix, rank: int, rng: np.random.Generator) -> Projection:
    """Projects onto about the top singular vectors of a sample, found by subspace iteration."""
    used = np.unique(sample.indices) if is_sparse(sample) and sample.nnz else None
    sample = sample if used is None else sample[:, used]
    if sample.shape[1] <= rank:
        return Projection(None, used)
    left = rng.standard_normal((sample.shape[0], min(rank, sample.shape[0])), dtype=np.float32)
    for _ in range(2):
        left = _orthonormal(sample @ (sample.T @ left))
    return Projection(_orthonormal(sample.T @ left), used)


def _orthonormal(tall: Floats) -> Floats:
    """Through the Gram matrix, which is several times faster than QR. The jitter copes with a low rank."""
    wide = tall.astype(np.float64)
    gram = wide.T @ wide
    gram[np.diag_indices_from(gram)] += 1e-11 * np.trace(gram) + 1e-30
    return tall @ np.linalg.inv(np.linalg.cholesky(gram, upper=True)).astype(tall.dtype)


def _ranks(cells: Floats) -> Interpolation:
    """From a column's values to ranks of unit variance."""
    ordered = np.sort(cells)
    knots = np.unique(ordered[np.linspace(0, len(cells) - 1, _KNOTS).astype(int)])
    middles = (ordered.searchsorted(knots, "left") + ordered.searchsorted(knots, "right")) / (2 * len(cells))
    return Interpolation(knots, np.sqrt(12) * (middles - 0.5))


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


def _n_neighbours(points: Floats, most: int) -> int:
    return min(most, 1 + len(points) // 20)


def _random_walk(links: sparse.csr_matrix) -> sparse.csr_matrix:
    both_ways = links + links.T
    return sparse.diags(1 / np.asarray(both_ways.sum(axis=1)).ravel()) @ both_ways
