"""BADGE (Ash, Zhang, Krishnamurthy, Langford and Agarwal 2020)."""

import numpy as np

from fewlabels.learning.kernels import inner_products, squared_norms
from fewlabels.pool import Floats
from fewlabels.strategies.auto import cold_start
from fewlabels.strategies.context import Context, Picks
from fewlabels.strategies.spreading import features_of, seed_centres

SHORTLIST = 20_000


def badge(context: Context, n: int) -> Picks:
    """k-means++ seeding on the gradients (p − ŷ) ⊗ x of a linear last layer at its own guess ŷ."""
    context.require_classes("badge")
    if not context.has_model:
        return cold_start(context, n)
    candidates = context.shortlist(max(SHORTLIST, n))
    rows = np.concatenate([candidates, context.pending])
    (points,) = features_of(context, rows)
    probabilities = context.probabilities(rows)
    residuals = probabilities - context.labels.class_task.chosen(probabilities)
    norms = squared_norms(residuals) * squared_norms(points)

    def distances_to(centre: int) -> Floats:
        # ⟨a ⊗ x, b ⊗ z⟩ = ⟨a, b⟩⟨x, z⟩, so the gradients are never formed.
        products = (residuals @ residuals[centre]) * inner_products(points, points[[centre]])[:, 0]
        return np.maximum(norms + norms[centre] - 2 * products, 0)[: len(candidates)]

    def draw(gaps: Floats) -> int:
        if np.isposinf(gaps[0]):  # no centre yet
            return int(norms[: len(candidates)].argmax())
        weights = np.maximum(gaps, 0)
        return int(
            context.rng.choice(len(gaps), p=weights / weights.sum()) if weights.any() else gaps.argmax()
        )

    nearest = np.full(len(candidates), np.inf)
    for pending in range(len(candidates), len(rows)):
        nearest = np.minimum(nearest, distances_to(pending))
    chosen, _ = seed_centres(nearest, distances_to, n, draw)
    return Picks(candidates[chosen], np.sqrt(norms[chosen]))
