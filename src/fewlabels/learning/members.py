"""The members of the ensemble, each a way to regress the targets on one view, and their weighted sum."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy.special import boxcox1p, log_ndtr

from fewlabels.learning.gaussian_process import FOR_NUMBERS, fit_kernel, gaussian_process
from fewlabels.learning.kernels import Kernel
from fewlabels.learning.naive_bayes import naive_bayes
from fewlabels.learning.operations import (
    Clip,
    Interpolation,
    Pipeline,
    Ramps,
    Rescale,
    ViewMatrices,
    WeightedSum,
)
from fewlabels.learning.ridge import (
    INTERCEPT_VARIANCE,
    MOST_EXACT,
    Fitted,
    basis_size,
    inverse_and_log_determinant,
    kernel_ridge,
)
from fewlabels.learning.trees import extra_trees
from fewlabels.learning.views import PART_VIEWS, SMOOTHED_VIEWS
from fewlabels.pool import Floats, Matrix
from fewlabels.pool.threads import one_blas_thread

PULL_TO_SHARES = 5.0
MOST_TABLE_TARGETS, MOST_WIDE_TARGETS = 20_000, 200_000
STEP_GAMMA, STEP_RIDGE = 0.7, 0.02
ADDITIVE_RIDGE = 0.15
MOST_STEPS, MOST_RAMPS = 4, 512
FEWEST_AT_BOUND, SHARE_AT_BOUND = 3, 0.04
IMPUTATIONS = 10
LINEAR_RIDGE = 0.02
POWERS = np.linspace(-1, 3, 41)


@dataclass(frozen=True)
class Member:
    name: str
    view: str
    fit: Callable[[Matrix, Floats], Fitted]
    share: float = 1.0
    """Its weight in the stack, relative to the others', before the answers say more."""
    pull: float = PULL_TO_SHARES
    """How firmly the weights are held to the shares. The stack takes the largest of its members' pulls."""
    most_targets: float = np.inf
    """With more labels × classes than this, it adds too little to be worth its time and memory."""


Members: TypeAlias = Callable[[Collection[str]], list[Member]]
"""From the names of a pool's views to its members."""


class Stack:
    """Stacking: the weighted sum of members that predicts left-out rows best."""

    predict: WeightedSum
    held_out: Floats

    def __init__(
        self, members: Sequence[Member], seen: ViewMatrices, targets: Floats, pull_in_rows: float = 0.0
    ) -> None:
        """The weights are pulled towards the members' shares.

        The pull suits one-hot targets. The errors of numbers vary too widely for that, so `pull_in_rows`
        sets it to that many times the best member's mean squared error.
        """
        members = [member for member in members if targets.size <= member.most_targets]
        fitted = [member.fit(seen[member.view], targets) for member in members]
        held_out = np.stack([each.held_out for each in fitted])
        targets = targets[: held_out.shape[1]]
        pull = pull_in_rows and pull_in_rows * np.square(held_out - targets).mean(axis=(1, 2)).min()
        shares = np.array([member.share for member in members])
        pull = pull or max(member.pull for member in members)
        weights = _weights(held_out, targets, shares / shares.sum(), pull)
        self._kept = [each for each in zip(weights.tolist(), members, fitted, strict=True) if each[0] > 0]
        self.predict = WeightedSum(
            [(weight, Pipeline([member.view], each.steps)) for weight, member, each in self._kept]
        )
        self.held_out = np.tensordot(weights.astype(held_out.dtype), held_out, 1)

    def process(self, least_weight: float) -> tuple[Kernel, float] | None:
        """The kernel and noise of the Gaussian process among the members, if it has that much weight."""
        return next(
            (each.process for weight, _, each in self._kept if each.process and weight >= least_weight), None
        )


@one_blas_thread()
def _weights(held_out: Floats, targets: Floats, shares: Floats, pull: float) -> Floats:
    """Non-negative least squares on the left-out predictions, pulled towards the shares."""
    from scipy.optimize import nnls

    # Through the normal equations, whose size does not grow with the rows and the classes.
    columns = held_out.reshape(len(shares), -1)
    normal = (columns @ columns.T).astype(np.float64)
    pull += 1e-6 * np.trace(normal)  # outweighs rounding where members agree
    factor = np.linalg.cholesky(normal + pull * np.eye(len(shares)))
    right_side = columns @ targets.ravel().astype(columns.dtype) + pull * shares
    weights = nnls(factor.T, np.linalg.solve(factor, right_side))[0]
    return weights / weights.sum() if weights.any() else shares


def kernel_member(view: str, kernel: Kernel, ridge: float) -> Member:
    return Member(view, view, partial(kernel_ridge, kernel, ridge))


def step_ridge(rows: Floats, targets: Floats) -> Fitted:
    """Kernel ridge regression on the Manhattan distance, for classes that follow rules on single columns."""
    ramps = fit_ramps(rows)
    ridge = kernel_ridge(Kernel("laplace", STEP_GAMMA), STEP_RIDGE, ramps(rows), targets)
    return replace(ridge, steps=(ramps, *ridge.steps))


def fit_ramps(rows: Floats) -> Ramps:
    """Each column becomes ramps between its quantiles, whose squared distance is about the Manhattan one.

    A column of a few codes gets a ramp between each two, so that its middle values can have their own effect.
    """
    n_steps = int(np.clip(MOST_RAMPS // rows.shape[1], 1, MOST_STEPS))
    rows = rows[:MOST_EXACT]  # they come shuffled, and more would hardly move a quantile
    ordered = np.sort(rows, axis=0)
    ranks = np.cumsum(np.diff(ordered, axis=0, prepend=ordered[:1]) > 0, axis=0)
    quantiles = np.linspace(0, len(rows) - 1, n_steps + 1).round().astype(int)
    distinct = (ranks[:, None] < np.arange(n_steps + 1)[:, None]).sum(axis=0).clip(max=len(rows) - 1)
    edges = np.take_along_axis(ordered, np.where(ranks[-1] <= n_steps, distinct, quantiles[:, None]), 0)
    step, columns = np.nonzero(np.diff(edges, axis=0))
    low, high = edges[step, columns], edges[step + 1, columns]
    ramps = Ramps(columns, low, high, 1 / np.sqrt(high - low))
    return replace(ramps, scales=ramps.scales / (np.sqrt(ramps(rows).var(axis=0).sum()) or 1))


def additive_ridge(rows: Floats, targets: Floats) -> Fitted:
    """Ridge regression on the ramps: a curve for each column, and no interactions."""
    ramps = fit_ramps(rows)
    centre = Rescale(ramps(rows).mean(axis=0))
    ridge = kernel_ridge(Kernel("linear"), ADDITIVE_RIDGE, centre(ramps(rows)), targets)
    return replace(ridge, steps=(ramps, centre, *ridge.steps))


def binned_naive_bayes(rows: Floats, targets: Floats) -> Fitted:
    fitted = naive_bayes(fit_ramps(rows), rows, targets)
    return replace(fitted, held_out=fitted.held_out[: basis_size(len(rows))])


def censored_process(rows: Floats, targets: Floats) -> Fitted:
    """A Gaussian process that reads a number at a bound as "there or beyond", as a Tobit model does."""
    kernel, noise = fit_kernel(rows, targets, FOR_NUMBERS)
    bounds = Clip(*bounds_of(targets))
    sides = (targets == bounds.high).astype(float) - (targets == bounds.low)
    if sides.any() and len(rows) <= MOST_EXACT:
        exact = rows.astype(np.float64)
        targets = _imputed(kernel(exact, exact), noise, targets, sides)
    ridge = kernel_ridge(kernel, noise, rows, targets, factors=(1,))
    return Fitted((*ridge.steps, bounds), bounds(ridge.held_out), (kernel, noise))


def bounds_of(values: Floats) -> tuple[float, float]:
    """The lowest and highest answer where many rows share it, as at 0 or 100%, and else infinity."""
    enough = max(FEWEST_AT_BOUND, SHARE_AT_BOUND * len(values))
    low, high = float(values.min()), float(values.max())
    return (
        low if (values == low).sum() >= enough else -np.inf,
        high if (values == high).sum() >= enough else np.inf,
    )


def _imputed(gram: Floats, noise: float, targets: Floats, sides: Floats) -> Floats:
    """Moves each answer at a bound to the mean of its left-out prediction's tail beyond that bound."""
    inverse, _ = inverse_and_log_determinant(gram + INTERCEPT_VARIANCE, noise)
    precisions = inverse.diagonal()[:, None]
    deviations = np.sqrt(np.mean(targets * (inverse @ targets)) / precisions)
    imputed = targets
    for _ in range(IMPUTATIONS):
        held_out = imputed - inverse @ imputed / precisions
        beyond = sides * (held_out - targets) / deviations
        mills_ratios = np.exp(-(beyond**2) / 2 - log_ndtr(beyond)) / np.sqrt(2 * np.pi)
        imputed = (imputed + np.where(sides, held_out + sides * deviations * mills_ratios, targets)) / 2
    return imputed


def transformed_linear(rows: Floats, targets: Floats) -> Fitted:
    """Ridge regression on Yeo and Johnson's power of the numbers, which straightens prices and counts."""
    # No power can spread out answers that pile up at a bound.
    power = 1.0 if np.isfinite(bounds_of(targets)).any() else _likeliest_power(targets)
    transformed = yeo_johnson(targets, power)
    ridge = kernel_ridge(Kernel("linear"), LINEAR_RIDGE, rows, transformed)
    # The way back averages over the errors (Duan's smearing), to give a mean and not a median.
    errors = np.quantile(transformed[: len(ridge.held_out)] - ridge.held_out, np.arange(0.05, 1, 0.1))
    grid = np.linspace(targets.min() - 1, targets.max() + 1, 200)
    knots = yeo_johnson(grid, power)
    back = Interpolation(knots, np.interp(knots[:, None] + errors, knots, grid).mean(axis=1))
    return Fitted((*ridge.steps, back), back(ridge.held_out))


def yeo_johnson(values: Floats, power: Floats | float) -> Floats:
    """scipy.stats has this too, but takes longer to import than a command takes to run."""
    return np.sign(values) * boxcox1p(np.abs(values), np.where(values >= 0, power, 2 - power))


def _likeliest_power(values: Floats) -> float:
    stretch = np.mean(np.sign(values) * np.log1p(np.abs(values)))
    variances = yeo_johnson(values, POWERS).var(axis=0) + 1e-12
    return float(POWERS[np.argmax((POWERS - 1) * stretch - np.log(variances) / 2)])


TABLE_MEMBERS = [
    Member("relevant columns", "columns", gaussian_process),
    Member("steps", "columns", step_ridge),
    kernel_member("diffused values", Kernel("rbf", 0.5), ridge=0.1),
]
PLAIN_TABLE_MEMBERS = [
    replace(member, pull=2 * PULL_TO_SHARES, most_targets=MOST_TABLE_TARGETS)
    for member in (
        Member("class trees", "columns", extra_trees),
        Member("naive bayes", "columns", binned_naive_bayes),
        Member("additive", "columns", additive_ridge),
        kernel_member("whitened", Kernel("rbf", 0.3), ridge=0.03),
        kernel_member("clusters", Kernel("rbf", 0.3), ridge=0.1),
    )
]
"""These join the others for a table with no text or embedding beside it."""
PROCESS_VIEW = "standard scores"
NUMBER_MEMBERS = [
    Member("process", PROCESS_VIEW, censored_process),
    Member("linear", "standard scores", transformed_linear),
    Member("trees", "standard scores", extra_trees),
]
_GAMMAS = {"attitude": 0.1}  # its few directions act almost linearly
VECTOR_MEMBERS = [
    *(kernel_member(view, Kernel("rbf", _GAMMAS.get(part, 0.5)), 0.05) for part, view in PART_VIEWS.items()),
    *(kernel_member(view, Kernel("rbf", 0.5), ridge=0.05) for view in ("embedding", *SMOOTHED_VIEWS)),
    kernel_member("terms", Kernel("rbf", 0.1), ridge=0.01),
]


def default_members(views: Collection[str]) -> list[Member]:
    """Those whose views the pool has."""
    # Several embeddings get a member each: together they only do as well as their average.
    joint = "embedding" if any(view in views for view in PART_VIEWS.values()) else None
    vectors = [member for member in VECTOR_MEMBERS if member.view in views and member.view != joint]
    table = TABLE_MEMBERS if vectors else TABLE_MEMBERS + PLAIN_TABLE_MEMBERS
    if "values" not in views:
        # The columns are then an embedding's own, of which a few are unlikely to tell many classes apart.
        table = [replace(member, most_targets=MOST_WIDE_TARGETS) for member in table]
    return _beside(vectors, table, views)


def for_numbers(members: list[Member], views: Collection[str]) -> list[Member]:
    """The same members, but with a table's replaced by those that suit a number."""
    names = {member.name for member in TABLE_MEMBERS + PLAIN_TABLE_MEMBERS}
    return _beside([member for member in members if member.name not in names], NUMBER_MEMBERS, views)


def _beside(vectors: list[Member], table: list[Member], views: Collection[str]) -> list[Member]:
    """Beside text or embeddings, a table's members start with no weight, and earn it."""
    table = [member for member in table if member.view in views]
    return vectors + [replace(member, share=0.0) for member in table] if vectors else table
