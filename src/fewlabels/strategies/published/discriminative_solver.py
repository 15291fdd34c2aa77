"""The search for μ in `discriminative.py`: its constraints, its objective, and the ascent."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, floor

import numpy as np

from fewlabels.pool import Bools, Floats, Ints
from fewlabels.strategies.published.logistic import Logistic

NEWTON_STEPS = 3
NEGLIGIBLE_WEIGHT = 1e-9
"""μ soon sits on a few rows, and training need not visit the others."""

MAX_STEPS = 30
MAX_HALVINGS = 10
SMALLEST_GAIN = 1e-4

MAX_ITERATIONS = 50
TOLERANCE = 1e-9
SMALLEST_CURVATURE = 1e-8


# μ is not negative, and sums to m in all, to at most 1 for a row, and to at most a cap for a class.


@dataclass(frozen=True)
class Constraints:
    n_classes: int
    n_rows: int
    batch_size: int
    imbalance: float
    """The paper's ε: how far a class's share of the guesses may exceed an even one."""

    @property
    def cap(self) -> int:
        """Whole, and never so low that no batch exists."""
        allowed = floor((1 / self.n_classes + self.imbalance) * self.batch_size + 1e-9)
        return max(ceil(self.batch_size / self.n_classes), allowed)

    def uniform(self) -> Floats:
        return np.full((self.n_classes, self.n_rows), self.batch_size / (self.n_classes * self.n_rows))

    def round(self, mu: Floats) -> tuple[Ints, Ints]:
        """Rows and guessed classes: m times, take the largest μ whose row is free and class has room."""
        guesses: dict[int, int] = {}
        room = [self.cap] * self.n_classes
        for entry in np.argsort(-mu.T, axis=None, kind="stable").tolist():
            row, guess = divmod(entry, self.n_classes)
            if row not in guesses and room[guess]:
                guesses[row] = guess
                room[guess] -= 1
                if len(guesses) == self.batch_size:
                    break
        return np.array(list(guesses)), np.array(list(guesses.values()))


# f(μ) = Σ_L log P(yᵢ|xᵢ,w) + β Σⱼ vⱼ·μⱼ − α Σⱼ (1 − Σ_c μ_cj) Hⱼ, with w retrained for each μ.


class Objective:
    def __init__(self, model: Logistic, targets: Bools, alpha: float) -> None:
        """The model's first rows are the labelled ones, and `targets` holds their answers, class by class."""
        self._model = model
        self._targets = targets.astype(np.float64)
        self._alpha = alpha
        self._labelled_weights = model[: targets.shape[1]].fit(self._targets)

    def __call__(self, mu: Floats, beta: float) -> tuple[float, Floats]:
        """f, and its gradient with w held fixed."""
        return self.with_model(self.retrained(mu, beta), mu, beta)

    def retrained(self, mu: Floats, beta: float) -> Floats:
        """Every row's log-probabilities, once each guess has joined the labels with weight βμ."""
        counts = np.hstack([self._targets, beta * mu])
        used = np.flatnonzero(counts.sum(axis=0) > NEGLIGIBLE_WEIGHT)
        weights = self._model[used].fit(counts[:, used], self._labelled_weights, NEWTON_STEPS)
        return self._model.log_probabilities(weights)

    def with_model(self, log_p: Floats, mu: Floats, beta: float) -> tuple[float, Floats]:
        labelled, unlabelled = np.hsplit(log_p, [self._targets.shape[1]])
        entropy = -(np.exp(unlabelled) * unlabelled).sum(axis=0)
        gradient = beta * unlabelled + self._alpha * entropy
        value = np.vdot(self._targets, labelled) + np.vdot(gradient, mu) - self._alpha * entropy.sum()
        return float(value), gradient


# The quasi-Newton search for a local maximum of the relaxed problem.


def ascend(objective: Callable[[Floats], tuple[float, Floats]], constraints: Constraints) -> Floats:
    """μ, by BFGS on −f. Each step solves a quadratic programme for its direction, and backtracks."""
    mu = constraints.uniform()
    value, gradient = objective(mu)
    curvature = Curvature.identity(mu.size)
    for _ in range(MAX_STEPS):
        direction = solve_programme(curvature, gradient, mu, constraints) - mu
        for halvings in range(MAX_HALVINGS):
            step = direction / 2**halvings
            new_value, new_gradient = objective(mu + step)
            if new_value > value:
                break
        else:
            break
        curvature = curvature.updated(step.ravel(), (gradient - new_gradient).ravel())
        gain = new_value - value
        mu, value, gradient = mu + step, new_value, new_gradient
        if gain < SMALLEST_GAIN:
            break
    # A trace of the last direction orders equal entries for rounding; if no step succeeded, all are equal.
    return mu + 1e-9 * direction


# The quadratic programme that gives each direction, in time linear in the rows.
#
# It is solved by Mehrotra's interior-point method. With the constraints as Gμ + slack = h, a Newton step
# solves a system in H + Gᵀ diag(dual / slack) G. That is block diagonal, one block for each row, but for a
# few terms of rank one: BFGS's updates, the class caps and the sum. So no matrix over all of μ is ever
# formed.


@dataclass(frozen=True, eq=False)
class Curvature:
    """The BFGS matrix, as H = I + Σₖ signsₖ vectorsₖ vectorsₖᵀ."""

    vectors: Floats
    signs: Floats

    @classmethod
    def identity(cls, size: int) -> "Curvature":
        return cls(np.empty((0, size)), np.empty(0))

    def times(self, vector: Floats) -> Floats:
        return vector + (self.signs * (self.vectors @ vector)) @ self.vectors

    def updated(self, step: Floats, gradient_change: Floats) -> "Curvature":
        """Unchanged where the curvature yᵀs is not positive, so that H stays positive definite."""
        bent = self.times(step)
        found, expected = gradient_change @ step, bent @ step
        if not found > SMALLEST_CURVATURE * expected > 0:
            return self
        vectors = np.vstack([self.vectors, gradient_change / np.sqrt(found), bent / np.sqrt(expected)])
        return Curvature(vectors, np.append(self.signs, [1, -1]))


def solve_programme(
    curvature: Curvature, gradient: Floats, start: Floats, constraints: Constraints
) -> Floats:
    """The μ = start + d within the constraints that maximises gradientᵀd − ½ dᵀHd."""
    shape, m = start.shape, constraints.batch_size
    limits = np.repeat([0.0, 1.0, constraints.cap], [start.size, constraints.n_rows, constraints.n_classes])
    scale = max(float(np.abs(gradient).max()), 1.0)
    mu, sum_dual = constraints.uniform(), 0.0
    slack = np.maximum(limits - _constrained(mu), mu[0, 0])
    dual = scale * mu[0, 0] / slack
    for _ in range(MAX_ITERATIONS):
        bend = curvature.times((mu - start).ravel()).reshape(shape)
        imbalance = bend - gradient + _forces(dual, shape) + sum_dual
        excess = _constrained(mu) + slack - limits
        gap = slack @ dual
        if max(gap / scale, np.abs(excess).max()) < TOLERANCE * m:
            break
        newton = _NewtonSystem(curvature, slack, dual, imbalance, excess)
        _, _, d_slack, d_dual, length = newton.step(-slack * dual)
        shrinkage = (slack + length * d_slack) @ (dual + length * d_dual) / gap
        centre = shrinkage**3 * gap / len(slack)
        d_mu, d_sum, d_slack, d_dual, length = newton.step(centre - slack * dual - d_slack * d_dual)
        mu, sum_dual = mu + length * d_mu, sum_dual + length * d_sum
        slack, dual = slack + length * d_slack, dual + length * d_dual
    return np.maximum(mu, 0)


class _NewtonSystem:
    def __init__(self, curvature: Curvature, slack: Floats, dual: Floats, imbalance: Floats, excess: Floats):
        self._slack, self._dual, self._imbalance, self._excess = slack, dual, imbalance, excess
        entry_give, row_give, class_give = _by_kind(slack / dual, imbalance.shape)
        # By Sherman and Morrison, the inverse of a row's block is diag(d) − d dᵀ / (Σd + row_give).
        self._diagonal = entry_give / (1 + entry_give)
        self._shares = self._diagonal / (self._diagonal.sum(axis=0) + row_give)
        self._vectors = curvature.vectors
        rank, n_classes = len(curvature.signs), len(imbalance)
        among_classes = np.diag(self._diagonal.sum(axis=1)) - self._shares @ self._diagonal.T
        by_vector = self._terms(self._unblock(self._vectors.reshape(rank, *imbalance.shape)))
        by_class = np.hstack(
            [by_vector[:, rank:-1].T, among_classes, among_classes.sum(axis=1, keepdims=True)]
        )
        self._capacitance = np.vstack([by_vector, by_class, by_class.sum(axis=0)])
        # When every cap binds, the caps imply the sum: the small addition keeps the system regular.
        self._capacitance += np.diag(np.concatenate([curvature.signs, class_give + 1e-12, [1e-12]]))
        self._classes = slice(rank, rank + n_classes)

    def step(self, change: Floats) -> tuple[Floats, float, Floats, Floats, float]:
        """For a wanted change in slack · dual: the steps in μ, sum's dual, slack and dual, and a length."""
        slack, dual, shape = self._slack, self._dual, self._imbalance.shape
        force = -self._imbalance - _forces((change + dual * self._excess) / slack, shape)
        loads = np.linalg.solve(self._capacitance, self._terms(self._unblock(force)))
        force -= (loads[: self._classes.start] @ self._vectors).reshape(shape)
        d_mu = self._unblock(force - (loads[self._classes, None] + loads[-1]))
        d_slack = -self._excess - _constrained(d_mu)
        d_dual = (change - dual * d_slack) / slack
        steepest = -float(np.concatenate([d_slack / slack, d_dual / dual]).min())
        return d_mu, loads[-1], d_slack, d_dual, 1 / max(steepest / 0.995, 1)

    def _unblock(self, tables: Floats) -> Floats:
        scaled = self._diagonal * tables
        return scaled - self._shares * scaled.sum(axis=-2, keepdims=True)

    def _terms(self, tables: Floats) -> Floats:
        """Each table's products with the terms of rank one: BFGS's vectors, each class, and all entries."""
        flat = tables.reshape(*tables.shape[:-2], self._vectors.shape[1])
        by_class = tables.sum(axis=-1)
        return np.concatenate(
            [flat @ self._vectors.T, by_class, by_class.sum(axis=-1, keepdims=True)], axis=-1
        )


def _constrained(mu: Floats) -> Floats:
    """Gμ: minus each entry, then the sum of each row, then of each class."""
    return np.concatenate([-mu.ravel(), mu.sum(axis=0), mu.sum(axis=1)])


def _forces(duals: Floats, shape: tuple[int, ...]) -> Floats:
    """Gᵀ duals."""
    entries, rows, classes = _by_kind(duals, shape)
    return rows - entries + classes[:, None]


def _by_kind(values: Floats, shape: tuple[int, ...]) -> tuple[Floats, Floats, Floats]:
    size = shape[0] * shape[1]
    return values[:size].reshape(shape), values[size : -shape[0]], values[-shape[0] :]
