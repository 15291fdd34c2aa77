"""The rules that choose rows near the boundary of a support vector machine."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from fewlabels.learning.kernel_matrix import (
    ALL,
    KernelChoice,
    StoredKernel,
    cosines,
    hinge_scores,
    kernel_matrix,
)
from fewlabels.pool import Floats, Ints, Pool
from fewlabels.strategies.auto import cold_start
from fewlabels.strategies.context import Context, Picks, in_chunks
from fewlabels.strategies.published.common import (
    MAX_STORED_ROWS,
    kernel_row_limit,
    note_own_model,
    require_count,
    require_kernel,
    require_not_negative,
    require_positive,
    require_share,
    training_labels,
)
from fewlabels.strategies.weighting import users_distances

DIVERSITY_MAX_BATCH = 100

SVM_MAX_BATCH = 200

# The deformed kernel costs O(n³) and ignores the labels, so a pool that is small enough keeps its last one.
_last_kernels: WeakKeyDictionary[Pool, tuple["SVMBatch", Floats]] = WeakKeyDictionary()


@dataclass(frozen=True)
class SVMDiversity:
    """Brinker (2003): rows near the SVM's boundary, at wide angles to one another.

    Greedily minimises (1 − diversity) |f(x)| + diversity · max over chosen s of |cos(x, s)|.

    Args:
        diversity: From 0 to 1, the weight of the angles against the distance from the boundary.
        c: The SVM's C.
        kernel: "linear", "rbf", or a function from two sets of rows to their kernel values.
        gamma: The RBF kernel's γ. By default it is 1 over the rows' mean squared distance from their centre.
    """

    diversity: float = 0.5
    c: float = 1.0
    kernel: KernelChoice = "linear"
    gamma: float | None = None

    def __post_init__(self) -> None:
        require_share(diversity=self.diversity)
        require_positive(c=self.c)
        require_kernel(self.kernel, self.gamma)

    def __call__(self, context: Context, n: int) -> Picks:
        context.require_classes("svm-diversity")
        if not context.has_model:
            return cold_start(context, n)
        labels = training_labels(context, context.labels)

        def choose_among(context: Context, rows: Ints, size: int) -> Picks:
            positions = np.concatenate([labels.positions, rows])
            kernel = kernel_matrix(context.features(positions), self.kernel, self.gamma)
            if context.prefers_model:
                distances = users_distances(context, rows)
            else:
                scores = hinge_scores(kernel.centred(), labels.targets, self.c)
                distances = labels.head.boundary_distances(scores)
            own_costs, likeness = (1 - self.diversity) * distances, np.zeros(len(rows))
            chosen, costs = np.empty(size, dtype=np.intp), np.empty(size)
            for step in range(size):
                totals = own_costs + self.diversity * likeness
                best = chosen[step] = totals.argmin()
                costs[step], own_costs[best] = totals[best], np.inf
                angles = cosines(kernel, np.array([len(labels) + best]))[0, len(labels) :]
                likeness = np.maximum(likeness, np.abs(angles))
            return Picks(rows[chosen], -costs)

        max_rows = kernel_row_limit(context, self.kernel)
        return in_chunks(context, n, choose_among, max_rows=max_rows, max_batch=DIVERSITY_MAX_BATCH)


@dataclass(frozen=True)
class SVMBatch:
    """Hoi, Jin, Zhu and Lyu (2008): a batch for an SVM whose kernel the pool's neighbour graph deforms.

    With K̃ = (I + rKL)⁻¹K, minimises qᵀ|f| + ½λ qᵀK̃q over 0 ≤ q ≤ 1 and Σq = n, and takes the largest q.

    Args:
        diversity: λ.
        deformation: r.
        neighbours: How many rows each is joined to in the graph whose Laplacian is L.
        c: The SVM's C.
        kernel: "linear", "rbf", or a function from two sets of rows to their kernel values.
        gamma: The RBF kernel's γ. By default it is 1 over the rows' mean squared distance from their centre.
    """

    diversity: float = 1.0
    deformation: float = 1.0
    neighbours: int = 10
    c: float = 1.0
    kernel: KernelChoice = "linear"
    gamma: float | None = None

    def __post_init__(self) -> None:
        require_not_negative(diversity=self.diversity, deformation=self.deformation)
        require_count(neighbours=self.neighbours)
        require_positive(c=self.c)
        require_kernel(self.kernel, self.gamma)

    def __call__(self, context: Context, n: int) -> Picks:
        context.require_classes("svm-batch")
        if not context.labels.informative:
            return cold_start(context, n)
        note_own_model(context, "SVM")
        labels = training_labels(context, context.labels)

        def choose_among(context: Context, rows: Ints, size: int) -> Picks:
            kernel = self._kernel_of(context, np.concatenate([labels.positions, rows]))
            scores = hinge_scores(StoredKernel(kernel), labels.targets, self.c)
            distances = labels.head.boundary_distances(scores)
            q = relaxed_batch(distances, kernel[len(labels) :, len(labels) :], self.diversity, size)
            chosen = np.lexsort((distances, -q))[:size]
            return Picks(rows[chosen], q[chosen])

        max_rows = MAX_STORED_ROWS
        if len(context.pool) > max_rows:
            max_rows //= 2  # this kernel cannot be kept, so each batch pays for it
        return in_chunks(context, n, choose_among, max_rows=max_rows, max_batch=SVM_MAX_BATCH)

    def _kernel_of(self, context: Context, positions: Ints) -> Floats:
        pool = context.pool
        if len(pool) > MAX_STORED_ROWS:
            return self._deformed(context, positions)
        if pool not in _last_kernels or _last_kernels[pool][0] != self:
            _last_kernels[pool] = self, self._deformed(context, np.arange(len(pool)))
        return _last_kernels[pool][1].take(positions, axis=0).take(positions, axis=1)

    def _deformed(self, context: Context, positions: Ints) -> Floats:
        kernel = kernel_matrix(context.features(positions), self.kernel, self.gamma).centred().block(ALL, ALL)
        kernel /= kernel.diagonal().mean() or 1  # so that r, λ and C do not depend on the data's units
        system = self.deformation * (graph_laplacian(kernel, int(self.neighbours)) @ kernel).T
        system[np.diag_indices_from(system)] += 1
        return np.linalg.solve(system, kernel)


def graph_laplacian(kernel: Floats, neighbours: int) -> sparse.csr_matrix:
    """I − D^−½ W D^−½, where W joins two rows if either is among the other's nearest in feature space."""
    size, neighbours = len(kernel), min(neighbours, len(kernel) - 1)
    distances = kernel.diagonal() - 2 * kernel  # less a constant in each row
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, neighbours - 1, axis=1)[:, :neighbours].ravel()
    edges = sparse.csr_matrix(
        (np.ones(nearest.size), nearest, np.arange(size + 1) * neighbours), kernel.shape
    )
    edges = edges.maximum(edges.T)
    scale = sparse.diags(1 / np.sqrt(np.diff(edges.indptr)))
    return sparse.identity(size, format="csr") - scale @ edges @ scale


def relaxed_batch(distances: Floats, kernel: Floats, diversity: float, n: int) -> Floats:
    """The q of the quadratic programme, by moving weight between two rows at a time, as SVM solvers do."""
    q = np.zeros(len(distances))
    q[np.argsort(distances, kind="stable")[:n]] = 1
    slopes, diagonal = distances + diversity * (q @ kernel), kernel.diagonal().copy()
    for _ in range(2000 + 100 * n):
        giver = np.where(q > 0, slopes, -np.inf).argmax()
        drops = np.where(q < 1, np.maximum(slopes[giver] - slopes, 0), 0)
        if drops.max() < 1e-6:
            break
        bends = np.maximum(diversity * (diagonal + diagonal[giver] - 2 * kernel[giver]), 1e-12)
        taker = (drops**2 / bends).argmax()
        moved = min(drops[taker] / bends[taker], q[giver], 1 - q[taker])
        q[giver] -= moved
        q[taker] += moved
        slopes += diversity * moved * (kernel[taker] - kernel[giver])
    return q
