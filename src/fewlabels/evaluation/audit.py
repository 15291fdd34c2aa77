"""A check: a random sample, stratified by confidence, that measures the predictions as they stood."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv, expit, logit

from fewlabels.evaluation import Accuracy
from fewlabels.learning.model import Predictions
from fewlabels.pool import Floats, Ints

TAILS = (0.025, 0.975)
DRAWS_PER_STRATUM, MOST_STRATA = 6, 25
PRIOR_DRAWS = 5
FEWEST_ANSWERS = 10
# No row is taken to be safer than this share of the mean error, since the confidence may be wrong.
DISTRUST = 0.2


@dataclass(frozen=True)
class Audit:
    positions: list[int]
    """In turns from each stratum, so that the first few are a stratified sample too."""
    predicted: list[list[int]]
    strata: list[int]
    """The stratum of each position."""
    sizes: list[int]
    """The open rows in each stratum."""
    risks: list[float]
    """The share of wrong predictions that the model expected in each stratum."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> "Audit":
        return cls(**plain)

    def measure(self, answers: Mapping[int, Collection[int]]) -> Accuracy | None:
        """With a 95% interval; None while too few are answered. Rows without an answer are left out."""
        sizes, risks = np.array(self.sizes), np.array(self.risks)
        answered, wrong = np.zeros((2, len(sizes)))
        for position, predicted, stratum in zip(self.positions, self.predicted, self.strata, strict=True):
            if position in answers:
                answered[stratum] += 1
                wrong[stratum] += set(answers[position]) != set(predicted)
        if answered.sum() < min(FEWEST_ANSWERS, len(self.positions)):
            return None
        heard = answered > 0
        error, least, most = _error_rate(sizes[heard], answered[heard], wrong[heard], risks[heard])
        # A stratum with no answer at all may be anything.
        share, guess = sizes[heard].sum() / sizes.sum(), sizes[~heard] @ (1 - risks[~heard]) / sizes.sum()
        return Accuracy(
            float(share * (1 - error) + guess), float(share * (1 - most)), float(1 - share * least), "checked"
        )


def draw_audit(predictions: Predictions, open_positions: Ints, n: int, rng: np.random.Generator) -> Audit:
    """`n` of the open rows, more of them where the outcome is in doubt (Neyman's allocation)."""
    shuffled = rng.permutation(open_positions)
    ranked = shuffled[np.argsort(predictions.confidence[shuffled], kind="stable")]
    risks = np.clip(1 - predictions.confidence[ranked].astype(float), 1e-3, 1 - 1e-3)
    risks += DISTRUST * (risks.mean() - risks)
    n_strata = int(np.clip(n // DRAWS_PER_STRATUM, 1, MOST_STRATA))
    strata = np.arange(n) % n_strata
    ends = _ends_of_strata(np.sqrt(risks * (1 - risks)), np.bincount(strata))
    positions = np.empty(n, dtype=np.intp)
    for stratum, members in enumerate(np.split(ranked, ends[:-1])):
        positions[strata == stratum] = rng.choice(members, np.count_nonzero(strata == stratum), replace=False)
    classes = predictions.classes[positions]
    return Audit(
        positions.tolist(),
        [np.flatnonzero(row).tolist() for row in classes] if classes.ndim == 2 else classes[:, None].tolist(),
        strata.tolist(),
        np.diff(ends, prepend=0).tolist(),
        [float(some.mean()) for some in np.split(risks, ends[:-1])],
    )


def _ends_of_strata(spreads: Floats, draws: Ints) -> Ints:
    """Cuts that give each draw the same total spread, and each stratum at least as many rows as draws."""
    total, drawn = np.cumsum(spreads), np.cumsum(draws)
    ends = np.searchsorted(total, total[-1] * (drawn / drawn[-1])) + 1
    return drawn + np.maximum.accumulate(np.clip(ends - drawn, 0, len(spreads) - drawn[-1]))


def _error_rate(sizes: Ints, answered: Floats, wrong: Floats, risks: Floats) -> tuple[float, float, float]:
    """The stratified estimate, and Jeffreys' interval for the plain sample that would be as precise."""
    from scipy.optimize import brentq

    shares, n = sizes / sizes.sum(), answered.sum()
    estimate = float(sizes @ (wrong / answered) / sizes.sum())
    if n == sizes.sum():
        return estimate, estimate, estimate
    # A stratum whose few answers were all right still varies. The model's risks say how the errors are
    # spread over the strata, and the answers alone how many there are.
    overall = (estimate * n + 0.5) / (n + 1)
    shape = logit((wrong + PRIOR_DRAWS * risks) / (answered + PRIOR_DRAWS))
    rates = expit(shape + brentq(lambda shift: shares @ expit(shape + shift) - overall, -40, 40))
    unseen = (sizes - answered) / np.maximum(sizes - 1, 1)
    bessel = 1 - answered / (answered + PRIOR_DRAWS) ** 2
    variances = rates * (1 - rates) / bessel
    effective = overall * (1 - overall) / (variances @ (shares**2 * unseen / answered))
    least, most = betaincinv(effective * estimate + 0.5, effective * (1 - estimate) + 0.5, TAILS)
    return estimate, min(float(least), estimate), max(float(most), estimate)
