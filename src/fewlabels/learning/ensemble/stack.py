"""Stacking: the weighted sum of members that predicts left-out rows best."""

from collections.abc import Sequence

import numpy as np

from fewlabels.learning.ensemble.member import Member
from fewlabels.learning.views import ViewMatrices
from fewlabels.pool import Floats
from fewlabels.pool.threads import one_blas_thread

PULL_TO_SHARES = 5.0


class Stack:
    def __init__(self, members: Sequence[Member], seen: ViewMatrices, targets: Floats) -> None:
        fitted = [member.fit(seen[member.view], targets) for member in members]
        shares = np.array([member.share for member in members])
        weights = _weights([each.held_out for each in fitted], targets, shares / shares.sum())
        self._terms = [
            (member.view, regression, weight)
            for member, regression, weight in zip(members, fitted, weights.tolist(), strict=True)
            if weight > 0
        ]
        self.held_out: Floats = np.sum([weight * each.held_out for _, each, weight in self._terms], 0)

    def predict(self, seen: ViewMatrices) -> Floats:
        return np.sum([weight * each.predict(seen[view]) for view, each, weight in self._terms], 0)


@one_blas_thread()
def _weights(held_out: list[Floats], targets: Floats, shares: Floats) -> Floats:
    """Non-negative least squares on the left-out predictions, pulled towards the shares."""
    from scipy.optimize import nnls

    pull = np.sqrt(PULL_TO_SHARES)
    design = np.vstack([np.column_stack([scores.ravel() for scores in held_out]), pull * np.eye(len(shares))])
    weights = nnls(design, np.concatenate([targets[: len(held_out[0])].ravel(), pull * shares]))[0]
    return weights / weights.sum() if weights.any() else shares
