"""Gaussian mixtures of the unlabelled rows. Unlike a distance, a cluster has a shape and a size."""

import numpy as np
from scipy.special import softmax

from fewlabels.learning.operations import Gaussians
from fewlabels.pool import Floats

EM_STEPS = 6  # a rough fit serves as well as an exact one
ADDED_VARIANCE = 0.01  # as a share of the rows' own, so that no cluster collapses onto repeated values


def fit_mixture(rows: Floats, size: int) -> Gaussians:
    """By expectation-maximisation, from clusters around the first rows. The rows have unit spread."""
    centres = rows[:size]
    memberships = np.eye(len(centres), dtype=np.float32)[
        (rows @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)
    ]
    mixture = _maximisation(rows, memberships)
    for _ in range(EM_STEPS - 1):
        # The floor keeps subnormal numbers, which are very slow, out of the products.
        mixture = _maximisation(rows, np.maximum(softmax(mixture(rows), axis=1), 1e-12))
    return mixture


def _maximisation(rows: Floats, memberships: Floats) -> Gaussians:
    sizes, width = memberships.sum(axis=0) + 1e-3, rows.shape[1]
    means = memberships.T @ rows / sizes[:, None]
    centred = rows - means[:, None]
    covariances = (centred * memberships.T[:, :, None]).transpose(0, 2, 1) @ centred / sizes[:, None, None]
    factors = np.linalg.cholesky(covariances + ADDED_VARIANCE / width * np.eye(width))
    offsets = np.log(sizes) - np.log(np.einsum("cii->ci", factors)).sum(axis=1)
    whiteners = np.linalg.inv(factors).transpose(0, 2, 1)
    return Gaussians(*(each.astype(np.float32) for each in (means, whiteners, offsets)))
