"""What may be true of a source of hints before any answer. `python -m benchmarks.hints.tune` tests these."""

from dataclasses import dataclass

import numpy as np

from fewlabels.learning.priors.trust import Account

# The terms of a guess: the hint; the opinion; the hint times its confidence's rank; the opinion where there
# is no hint; how much the source favours each class; and what other priors say.
HINT, OPINION, SURENESS, OPINION_ALONE, BIAS, OTHER = range(6)
CHANCES = (0.98, 0.015, 0.004, 0.001)
ODDS_OF_NOISE = 6_000.0
POOR_HINT, POOR_OPINION = 0.2, 0.65
USUAL_BIAS, USUAL_OTHER = -0.2, 0.3
# Standard deviations: of all weights together, of the split between hint and opinion, and of each term.
OVERALL, SPLIT = 0.07, 0.27
EACH = (0.0, 0.3, 0.27, 0.3, 0.55, 0.5)
# Variances of a code's meaning, in units of the noise.
HINT_CONFUSION, OPINION_CONFUSION, FREE_MEANING = 0.008, 0.09, 1.0


@dataclass(frozen=True)
class Usual:
    """The weights for a source that is as good as most."""

    hint: float
    opinion: float
    sureness: float


def accounts(usual: Usual, width: int, n_codes: int, suspicion: float) -> list[Account]:
    """The hints are as good as most; or poor, but right on the whole; or mean something else; or are noise.

    The first `width` of a hint's `n_codes` codes are the answer that it names. `suspicion`, from 0 to 1,
    makes noise likelier.
    """
    unit = np.eye(len(EACH))
    weights = np.array([usual.hint, usual.opinion, usual.sureness, 1.0, USUAL_BIAS, USUAL_OTHER])
    ways = np.vstack([OVERALL * weights, SPLIT * (unit[HINT] - unit[OPINION]), np.diag(EACH)])
    covariance, ignored = ways.T @ ways, unit[OTHER]
    poor = (weights + ignored) / 2
    poor[[HINT, OPINION]] = POOR_HINT, POOR_OPINION
    is_answer = np.tile(np.arange(n_codes) < width, 2)
    confused = np.where(is_answer, np.repeat([HINT_CONFUSION, OPINION_CONFUSION], n_codes), FREE_MEANING)
    return [
        Account(CHANCES[0], weights, covariance, confused),
        Account(CHANCES[1], poor, covariance, confused),
        Account(CHANCES[2], ignored, 0 * covariance, np.full(len(confused), FREE_MEANING)),
        Account(CHANCES[3] * ODDS_OF_NOISE**suspicion, ignored, 0 * covariance, 0 * confused),
    ]
