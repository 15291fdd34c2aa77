"""How far to trust a source: Bayesian model averaging over a Gaussian process for each account of its hints.

Under one account, answers = terms · weights + codes · meanings + a smooth function of the row + noise. The
weights are shared by all classes, so they are learnt from a few answers. The meanings are a matrix, which
learns the source's confusions, and what a text means that is no class.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from fewlabels.learning.ridge import inverse_and_log_determinant
from fewlabels.pool import Floats

NOISE = 0.2
# An account that fits a few chosen rows perfectly has not shown that it fits the others.
LEAST_NOISE = 0.15
# A row's one-hot columns are no independent evidence, so together they count as this many at most.
MOST_OUTCOMES = 2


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
    """For each answered row, exactly the guess that the other answers would give."""

    def predict(self, terms: Floats, codes: Floats) -> Floats:
        return terms @ self.weights + codes @ self.meanings

    def towards(self, weights: Floats, terms: Floats, share: float) -> "Trust":
        """Moved by this share towards a guess from these weights alone. `terms` are the answered rows'."""
        return replace(
            self,
            weights=self.weights + share * (weights - self.weights),
            meanings=(1 - share) * self.meanings,
            held_out=self.held_out + share * (terms @ weights - self.held_out),
        )


def fit_trust(
    accounts: Sequence[Account], terms: Floats, codes: Floats, kernel: Floats, targets: Floats
) -> Trust:
    """`terms` is rows × outputs × terms, and `kernel` is the smooth function's, in units of the noise."""
    fits = [_fit(account, terms, codes, kernel, targets) for account in accounts]
    weights, meanings, guesses, evidence = map(np.array, zip(*fits, strict=True))
    n_outputs = targets.shape[1]
    tempered = evidence.T * np.clip(n_outputs - 1, 1, MOST_OUTCOMES) / n_outputs
    chances = softmax(np.log([account.chance for account in accounts]) + tempered, axis=1)
    held_out = np.einsum("na,ank->nk", chances[:-1], guesses)
    return Trust(chances[-1] @ weights, np.tensordot(chances[-1], meanings, 1), chances[-1], held_out)


def _fit(
    account: Account, terms: Floats, codes: Floats, kernel: Floats, targets: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The weights, the meanings, the left-out guesses, and the log evidence without each row and with all."""
    n_rows, n_outputs, n_terms = terms.shape
    if not n_rows:
        return account.weights, np.zeros((codes.shape[1], n_outputs)), targets, np.zeros(1)
    alike = (codes * account.freedom) @ codes.T
    precision, log_determinant = inverse_and_log_determinant(kernel + alike, 1.0)
    own = precision.diagonal()[:, None, None]
    both = np.concatenate([terms, (targets - terms @ account.weights)[:, :, None]], axis=2)
    solved = np.tensordot(precision, both, 1)
    # Generalised least squares. Leaving a row out takes one term from each sum. The last entry has all rows.
    sums = np.tensordot(both, solved, ([0, 1], [0, 1]))
    sums = np.concatenate([sums - solved.transpose(0, 2, 1) @ solved / own, sums[None]])
    scaled = account.covariance / NOISE
    system = np.eye(n_terms) + scaled @ sums[:, :-1, :-1]
    shifts = np.linalg.solve(system, scaled @ sums[:, :-1, -1:])
    to_residual = np.concatenate([-shifts, np.ones((n_rows + 1, 1, 1))], axis=1)

    meant = np.tensordot(alike, solved, 1) - (alike * precision).sum(axis=1)[:, None, None] * solved / own
    weights = account.weights[:, None] + shifts
    guesses = terms @ weights[:-1] + meant @ to_residual[:-1]
    meanings = (codes * account.freedom).T @ (solved @ to_residual[-1])[:, :, 0]

    # The marginal likelihood, with the overall variance at its best value.
    squares = np.maximum((sums[:, -1:] @ to_residual).ravel(), 0)
    log_determinants = (
        n_outputs * (log_determinant + np.log(np.append(own, 1))) + np.linalg.slogdet(system)[1]
    )
    counts = n_outputs * np.append(np.full(n_rows, n_rows - 1), n_rows)
    evidence = -(counts * np.log(squares + NOISE + LEAST_NOISE * counts / n_outputs) + log_determinants) / 2
    return weights[-1, :, 0], meanings, guesses[:, :, 0], evidence
