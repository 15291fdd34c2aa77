"""Stacking: the weighted sum of members that predicts left-out rows best."""

from collections.abc import Sequence

import numpy as np

from fewlabels.learning.ensemble.member import Fitted, Member
from fewlabels.learning.views import ViewMatrices
from fewlabels.pool import Floats
from fewlabels.pool.threads import one_blas_thread

PULL_TO_SHARES = 5.0
FEW_ROWS = 256


class Stack:
    held_out: Floats

    def __init__(
        self, members: Sequence[Member], seen: ViewMatrices, targets: Floats, pull_in_rows: float = 0.0
    ) -> None:
        """The weights are pulled towards the members' shares.

        The pull suits one-hot targets. The errors of numbers vary too widely for that, so `pull_in_rows`
        sets it to that many times the best member's mean squared error.
        """
        fitted = [member.fit(seen[member.view], targets) for member in members]
        held_out = np.stack([each.held_out for each in fitted])
        targets = targets[: held_out.shape[1]]
        pull = pull_in_rows and pull_in_rows * np.square(held_out - targets).mean(axis=(1, 2)).min()
        shares = np.array([member.share for member in members])
        weights = _weights(held_out, targets, shares / shares.sum(), pull or PULL_TO_SHARES)
        self._terms = {
            member.name: (member.view, regression, weight)
            for member, regression, weight in zip(members, fitted, weights.tolist(), strict=True)
            if weight > 0
        }
        self.held_out = np.tensordot(weights.astype(held_out.dtype), held_out, 1)

    def predict(self, seen: ViewMatrices) -> Floats:
        first, *others = (weight * each.predict(seen[view]) for view, each, weight in self._terms.values())
        return sum(others, first)

    def member(self, name: str, least_weight: float) -> Fitted | None:
        """The fitted member of that name, if it has that much weight."""
        _, fitted, weight = self._terms.get(name, ("", None, 0.0))
        return fitted if weight >= least_weight else None


def exact_if_few(seen: ViewMatrices) -> ViewMatrices:
    """In float32, a row alone would be rounded differently from the same row among a few others."""
    return {
        name: view.astype(np.float64) if view.shape[0] <= FEW_ROWS else view for name, view in seen.items()
    }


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
