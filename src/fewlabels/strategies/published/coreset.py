"""Core-set selection (Sener and Savarese 2018), by the greedy k-centre rule."""

import numpy as np

from fewlabels.learning.kernels import inner_products, squared_norms
from fewlabels.pool import Floats
from fewlabels.strategies.context import Context, Picks
from fewlabels.strategies.spreading import features_of, seed_centres, taken, to_nearest

SHORTLIST = 20_000


def coreset(context: Context, n: int) -> Picks:
    """Again and again, take the row farthest from every labelled, pending and chosen one."""
    rows = context.random_shortlist(max(SHORTLIST, n))
    points, centres = features_of(context, rows, taken(context, SHORTLIST), centred=True)
    norms = squared_norms(points)

    def distances_to(centre: int) -> Floats:
        return norms + norms[centre] - 2 * inner_products(points, points[[centre]])[:, 0]

    # With no centre yet, all rows are equally far, and the first of the shuffled rows is taken.
    nearest = to_nearest(points, centres) if centres.shape[0] else np.full(len(rows), 4.0 * norms.max())
    chosen, distances = seed_centres(nearest, distances_to, n, lambda gaps: int(gaps.argmax()))
    return Picks(rows[chosen], distances)
