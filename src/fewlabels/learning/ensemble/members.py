"""The members of the default model, and the stack of them that predicts left-out rows best."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from fewlabels.learning.ensemble.relevance import RelevanceRidge
from fewlabels.learning.ensemble.ridge import KernelRidge
from fewlabels.learning.ensemble.trees import Trees
from fewlabels.learning.kernels import laplace, rbf
from fewlabels.learning.views import ViewMatrices
from fewlabels.pool import Floats, Matrix
from fewlabels.pool.threads import one_blas_thread


class Regression(Protocol):
    held_out: Floats

    def predict(self, rows: Matrix) -> Floats: ...


@dataclass(frozen=True)
class Member:
    view: str
    fit: Callable[[Matrix, Floats], Regression]


def _ridge(
    kernel: Callable[..., Floats], gamma: float, ridge: float
) -> Callable[[Matrix, Floats], Regression]:
    return partial(KernelRidge, partial(kernel, gamma=gamma), ridge)


# A pool has the members whose views it has.
TABLE_MEMBERS = {
    "relevant columns": Member("columns", RelevanceRidge),
    "trees": Member("columns", Trees),
    "ranks": Member("ranks", _ridge(laplace, 0.7, 0.02)),
    "diffused values": Member("diffused values", _ridge(rbf, 0.5, 0.1)),
    "clusters": Member("clusters", _ridge(rbf, 0.3, 0.1)),
}
VECTOR_MEMBERS = {
    "embedding": Member("embedding", _ridge(rbf, 0.5, 0.05)),
    "smoothed_pca": Member("smoothed_pca", _ridge(rbf, 0.5, 0.05)),
    "smoothed_lsa": Member("smoothed_lsa", _ridge(rbf, 0.5, 0.05)),
    "terms": Member("terms", _ridge(rbf, 0.1, 0.01)),
}
PULL_TO_SHARES = 5.0


class Stack:
    def __init__(self, seen: ViewMatrices, targets: Floats) -> None:
        vectors, table = (
            {name: member for name, member in family.items() if member.view in seen}
            for family in (VECTOR_MEMBERS, TABLE_MEMBERS)
        )
        members = vectors | table
        fitted = [member.fit(seen[member.view], targets) for member in members.values()]
        # Beside text or embeddings, a table starts with no say, and earns it.
        shares = np.array([name in (vectors or table) for name in members], dtype=float)
        weights = _weights([each.held_out for each in fitted], targets, shares / shares.sum())
        self._terms = [
            (member.view, regression, weight)
            for member, regression, weight in zip(members.values(), fitted, weights.tolist(), strict=True)
            if weight > 0
        ]
        self.held_out = sum(weight * regression.held_out for _, regression, weight in self._terms)

    def predict(self, seen: ViewMatrices) -> Floats:
        return np.sum(
            [weight * regression.predict(seen[view]) for view, regression, weight in self._terms], 0
        )


@one_blas_thread()
def _weights(held_out: list[Floats], targets: Floats, shares: Floats) -> Floats:
    """Non-negative least squares on the left-out predictions, pulled towards the shares."""
    from scipy.optimize import nnls

    pull = np.sqrt(PULL_TO_SHARES)
    design = np.vstack([np.column_stack([scores.ravel() for scores in held_out]), pull * np.eye(len(shares))])
    weights = nnls(design, np.concatenate([targets[: len(held_out[0])].ravel(), pull * shares]))[0]
    return weights / weights.sum() if weights.any() else shares
