"""How far to trust a source of hints: Bayesian model averaging over a mixture of Gaussian processes.

In each component, answers = terms · weights + codes · confusion + a smooth function of the row + noise. The
weights are shared by all classes, so a few answers settle them. The confusion matrix learns which classes the
source mixes up, and what a text means that is no class. `benchmarks.hints.tune` tests the constants.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from fewlabels.learning.ridge import inverse_and_log_determinant
from fewlabels.pool import Floats

NOISE = 0.2
# A component that fits a few chosen rows perfectly has not shown that it fits the others.
LEAST_NOISE = 0.15
# A row's one-hot columns are no independent evidence, so together they count as this many at most.
MOST_OUTCOMES = 2

# The terms of a guess: the hint; the hint that the features predict; the hint times its confidence's rank;
# the predicted hint where there is none; how much the source favours each class; and what other priors say.
HINT, PREDICTED, CONFIDENCE, PREDICTED_ALONE, BIAS, OTHER = range(6)
# The weights' prior means. With no answers, the predicted hint may not outweigh a class. A number that is off
# costs less, but gains less too.
CLASS_WEIGHTS = np.array([0.7, 0.3, 0.3, 1.0, -0.2, 0.3])
NUMBER_WEIGHTS = np.array([0.95, 0.05, 0.0, 1.0, -0.2, 0.3])
POOR_HINT, POOR_PREDICTED = 0.2, 0.65
# Their standard deviations: all together, in the split between hint and predicted hint, and each alone.
OVERALL_SD, SPLIT_SD = 0.07, 0.27
TERM_SDS = (0.0, 0.3, 0.27, 0.3, 0.55, 0.5)
# The confusion matrix's variances, in units of the noise.
HINT_CONFUSION, PREDICTED_CONFUSION, FREE_CONFUSION = 0.008, 0.09, 1.0
COMPONENT_PROBABILITIES = (0.98, 0.015, 0.004, 0.001)
ODDS_OF_NOISE = 6_000.0


@dataclass(frozen=True)
class Component:
    """One prior for the weights and the confusion."""

    probability: float
    weights: Floats
    covariance: Floats
    """Of the weights."""
    variances: Floats
    """The variance of each code's row of the confusion matrix, in units of the noise."""


@dataclass(frozen=True)
class Trust:
    weights: Floats
    confusion: Floats
    probabilities: Floats
    """Of each component, given the answers."""
    held_out: Floats
    """For each answered row, exactly the guess that the other answers would give."""

    def predict(self, terms: Floats, codes: Floats) -> Floats:
        return terms @ self.weights + codes @ self.confusion

    def towards(self, weights: Floats, terms: Floats, share: float) -> "Trust":
        """Moved by this share towards a guess from these weights alone. `terms` are the answered rows'."""
        return replace(
            self,
            weights=self.weights + share * (weights - self.weights),
            confusion=(1 - share) * self.confusion,
            held_out=self.held_out + share * (terms @ weights - self.held_out),
        )


def mixture(weights: Floats, width: int, n_codes: int, suspicion: float) -> list[Component]:
    """The hints are as good as most; or poor, but right on the whole; or mean something else; or are noise.

    `weights` are those of a source that is as good as most. The first `width` of a hint's `n_codes` codes
    are the answer that it names. `suspicion`, from 0 to 1, makes noise likelier.
    """
    unit = np.eye(len(weights))
    factors = np.vstack([OVERALL_SD * weights, SPLIT_SD * (unit[HINT] - unit[PREDICTED]), np.diag(TERM_SDS)])
    covariance, ignored = factors.T @ factors, unit[OTHER]
    poor = (weights + ignored) / 2
    poor[[HINT, PREDICTED]] = POOR_HINT, POOR_PREDICTED
    is_answer = np.tile(np.arange(n_codes) < width, 2)
    variances = np.where(is_answer, np.repeat([HINT_CONFUSION, PREDICTED_CONFUSION], n_codes), FREE_CONFUSION)
    good, bad, relabelled, noise = COMPONENT_PROBABILITIES
    return [
        Component(good, weights, covariance, variances),
        Component(bad, poor, covariance, variances),
        Component(relabelled, ignored, 0 * covariance, np.full(len(variances), FREE_CONFUSION)),
        Component(noise * ODDS_OF_NOISE**suspicion, ignored, 0 * covariance, 0 * variances),
    ]


def fit_trust(
    components: Sequence[Component], terms: Floats, codes: Floats, kernel: Floats, targets: Floats
) -> Trust:
    """`terms` is rows × outputs × terms, and `kernel` is the smooth function's, in units of the noise."""
    fits = [_fit(component, terms, codes, kernel, targets) for component in components]
    weights, confusion, guesses, evidence = map(np.array, zip(*fits, strict=True))
    n_outputs = targets.shape[1]
    tempered = evidence.T * np.clip(n_outputs - 1, 1, MOST_OUTCOMES) / n_outputs
    probabilities = softmax(np.log([component.probability for component in components]) + tempered, axis=1)
    held_out = np.einsum("na,ank->nk", probabilities[:-1], guesses)
    return Trust(
        probabilities[-1] @ weights,
        np.tensordot(probabilities[-1], confusion, 1),
        probabilities[-1],
        held_out,
    )


def _fit(
    component: Component, terms: Floats, codes: Floats, kernel: Floats, targets: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The weights, the confusion, the left-out guesses, and the log evidence less each row and with all."""
    n_rows, n_outputs, n_terms = terms.shape
    if not n_rows:
        return component.weights, np.zeros((codes.shape[1], n_outputs)), targets, np.zeros(1)
    alike = (codes * component.variances) @ codes.T
    precision, log_determinant = inverse_and_log_determinant(kernel + alike, 1.0)
    own = precision.diagonal()[:, None, None]
    both = np.concatenate([terms, (targets - terms @ component.weights)[:, :, None]], axis=2)
    solved = np.tensordot(precision, both, 1)
    # Generalised least squares. Leaving a row out takes one term from each sum. The last entry has all rows.
    sums = np.tensordot(both, solved, ([0, 1], [0, 1]))
    sums = np.concatenate([sums - solved.transpose(0, 2, 1) @ solved / own, sums[None]])
    scaled = component.covariance / NOISE
    system = np.eye(n_terms) + scaled @ sums[:, :-1, :-1]
    shifts = np.linalg.solve(system, scaled @ sums[:, :-1, -1:])
    to_residual = np.concatenate([-shifts, np.ones((n_rows + 1, 1, 1))], axis=1)

    meant = np.tensordot(alike, solved, 1) - (alike * precision).sum(axis=1)[:, None, None] * solved / own
    weights = component.weights[:, None] + shifts
    guesses = terms @ weights[:-1] + meant @ to_residual[:-1]
    confusion = (codes * component.variances).T @ (solved @ to_residual[-1])[:, :, 0]

    # The marginal likelihood, with the overall variance at its best value.
    squares = np.maximum((sums[:, -1:] @ to_residual).ravel(), 0)
    log_determinants = (
        n_outputs * (log_determinant + np.log(np.append(own, 1))) + np.linalg.slogdet(system)[1]
    )
    counts = n_outputs * np.append(np.full(n_rows, n_rows - 1), n_rows)
    evidence = -(counts * np.log(squares + NOISE + LEAST_NOISE * counts / n_outputs) + log_determinants) / 2
    return weights[-1, :, 0], confusion, guesses[:, :, 0], evidence
