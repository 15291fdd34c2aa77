"""How far to trust a source: a Gaussian process for each account of its hints, averaged by how well each
predicts the answers. Every figure for an answered row is computed without that row's answer.

Under one account, answers = terms · weights + codes · meanings + a smooth function of the row + noise. The
weights are shared by all classes, so they are learnt from a few answers. The meanings are a matrix, which
learns the source's confusions, and what a text means that is no class.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from fewlabels.learning.ensemble.ridge import inverse_and_log_determinant
from fewlabels.pool import Floats

NOISE = 0.2
EVIDENCE = 1.0


@dataclass(frozen=True)
class Account:
    """One prior for the weights and the meanings."""

    chance: float
    weights: Floats
    covariance: Floats
    """Of the weights."""
    freedom: Floats
    """The variance of each code's meaning, in units of the noise."""


@dataclass(frozen=True)
class Trust:
    weights: Floats
    meanings: Floats
    chances: Floats
    """Of each account, given the answers."""
    held_out: Floats
    """The guess for each answered row."""

    def predict(self, terms: Floats, codes: Floats) -> Floats:
        return terms @ self.weights + codes @ self.meanings


def fit_trust(
    accounts: Sequence[Account], terms: Floats, codes: Floats, kernel: Floats, targets: Floats
) -> Trust:
    """`terms` is rows × outputs × terms, and `kernel` is the smooth function's, in units of the noise."""
    fits = [_fit(account, terms, codes, kernel, targets) for account in accounts]
    weights, meanings, guesses, errors = map(np.array, zip(*fits, strict=True))
    log_prior, n_rows = np.log([account.chance for account in accounts]), len(targets)
    # The likelihood of the left-out errors, with their variance at its best value.
    total = errors.sum(axis=1) + NOISE
    chances = softmax(log_prior - EVIDENCE * n_rows * np.log(total))
    others = softmax(log_prior - EVIDENCE * (n_rows - 1) * np.log(total - errors.T), axis=1)
    held_out = np.einsum("na,ank->nk", others, guesses)
    return Trust(chances @ weights, np.tensordot(chances, meanings, 1), chances, held_out)


def _fit(
    account: Account, terms: Floats, codes: Floats, kernel: Floats, targets: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The weights and meanings, and for each row its left-out guess and its left-out squared error."""
    n_rows, n_outputs, n_terms = terms.shape
    if not n_rows:
        return account.weights, np.zeros((codes.shape[1], n_outputs)), targets, np.empty(0)
    alike = (codes * account.freedom) @ codes.T
    precision, _ = inverse_and_log_determinant(kernel + alike, 1.0)
    own = precision.diagonal()[:, None, None]
    both = np.concatenate([terms, (targets - terms @ account.weights)[:, :, None]], axis=2)
    solved = np.tensordot(precision, both, 1)
    # Generalised least squares. Leaving a row out takes one term from each sum.
    sums = np.tensordot(both, solved, ([0, 1], [0, 1]))
    sums = np.concatenate([sums - solved.transpose(0, 2, 1) @ solved / own, sums[None]])
    scaled = account.covariance / NOISE
    shifts = np.linalg.solve(np.eye(n_terms) + scaled @ sums[:, :-1, :-1], scaled @ sums[:, :-1, -1:])
    to_residual = np.concatenate([-shifts, np.ones((n_rows + 1, 1, 1))], axis=1)

    errors = (solved / own) @ to_residual[:-1]
    meant = np.tensordot(alike, solved, 1) - (alike * precision).sum(axis=1)[:, None, None] * solved / own
    weights = account.weights[:, None] + shifts
    guesses = terms @ weights[:-1] + meant @ to_residual[:-1]
    meanings = (codes * account.freedom).T @ (solved @ to_residual[-1])[:, :, 0]
    return weights[-1, :, 0], meanings, guesses[:, :, 0], np.square(errors).sum(axis=(1, 2))
