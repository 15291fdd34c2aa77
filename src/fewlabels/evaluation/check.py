"""A check: a random sample of the open rows, which measures the predictions as they stood.

Every open row has the same chance to be in it, so whatever is counted from its answers is unbiased.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import betaincinv, expit, logit

from fewlabels.answers import Task
from fewlabels.evaluation.results import Estimate
from fewlabels.learning import Intervals, Predictions
from fewlabels.pool import Floats, Ints

TAILS = (0.025, 0.975)
DRAWS_PER_STRATUM, MOST_STRATA = 6, 25
PRIOR_DRAWS = 5
FEWEST_ANSWERS = 10
# No row is taken to be safer than this share of the mean error, since the confidence may be wrong.
DISTRUST = 0.2
RESAMPLES, RESAMPLED_ROWS = 2_000, 2_000_000


@dataclass(frozen=True)
class Sample:
    positions: list[int]
    """In an order whose first few are a random sample too."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> Self:
        return cls(**plain)

    def _too_few(self, answers: Collection[int]) -> bool:
        return sum(position in answers for position in self.positions) < min(
            FEWEST_ANSWERS, len(self.positions)
        )


@dataclass(frozen=True)
class ClassCheck(Sample):
    """Stratified by confidence, in proportion, so that the sample has its fair share of doubtful rows."""

    predicted: list[list[int]]
    strata: list[int]
    """The stratum of each position."""
    sizes: list[int]
    """The open rows in each stratum."""
    risks: list[float]
    """The share of wrong predictions that the model expected in each stratum."""

    @classmethod
    def draw(cls, predictions: Predictions, open_positions: Ints, n: int, rng: np.random.Generator) -> Self:
        shuffled = rng.permutation(open_positions)
        ranked = shuffled[np.argsort(predictions.confidence[shuffled], kind="stable")]
        risks = np.clip(1 - predictions.confidence[ranked].astype(float), 1e-3, 1 - 1e-3)
        risks += DISTRUST * (risks.mean() - risks)
        n_strata = int(np.clip(n // DRAWS_PER_STRATUM, 1, MOST_STRATA))
        strata = rng.permutation(n_strata)[np.arange(n) % n_strata]
        ends = np.cumsum(np.bincount(strata)) * len(ranked) // n
        positions = np.empty(n, dtype=np.intp)
        for stratum, members in enumerate(np.split(ranked, ends[:-1])):
            positions[strata == stratum] = rng.choice(members, np.sum(strata == stratum), replace=False)
        return cls(
            positions.tolist(),
            [predictions.columns_of(row) for row in positions.tolist()],
            strata.tolist(),
            np.diff(ends, prepend=0).tolist(),
            [float(some.mean()) for some in np.split(risks, ends[:-1])],
        )

    def figures(
        self, answers: Mapping[int, Collection[int]], numbers: Sequence[int | None]
    ) -> dict[str, Estimate]:
        """The accuracy with a 95% interval, or nothing while too few are answered.

        `answers` hold class numbers, and `numbers` gives the one that each predicted column has today.
        """
        if self._too_few(answers):
            return {}
        sizes, risks = np.array(self.sizes), np.array(self.risks)
        answered, wrong = np.zeros((2, len(sizes)))
        for position, predicted, stratum in zip(self.positions, self.predicted, self.strata, strict=True):
            if position in answers:
                answered[stratum] += 1
                wrong[stratum] += set(answers[position]) != {numbers[column] for column in predicted}
        heard = answered > 0
        error, least, most = _error_rate(sizes[heard], answered[heard], wrong[heard], risks[heard])
        # A stratum with no answer at all may be anything.
        share, guess = sizes[heard].sum() / sizes.sum(), sizes[~heard] @ (1 - risks[~heard]) / sizes.sum()
        figures = share * (1 - error) + guess, share * (1 - most), 1 - share * least
        return {"accuracy": _checked(*figures)}


@dataclass(frozen=True)
class NumberCheck(Sample):
    """A simple random sample."""

    predicted: list[float]
    size: int
    """The open rows from which it was drawn."""

    @classmethod
    def draw(cls, predictions: Intervals, open_positions: Ints, n: int, rng: np.random.Generator) -> Self:
        positions = rng.choice(open_positions, n, replace=False)
        return cls(positions.tolist(), predictions.values[positions].tolist(), len(open_positions))

    def figures(
        self, answers: Mapping[int, Collection[float]], numbers: Sequence[int | None]
    ) -> dict[str, Estimate]:
        """The mean absolute error and R², with 95% intervals. R² has no value while all answers are equal."""
        if self._too_few(answers):
            return {}
        pairs = zip(self.positions, self.predicted, strict=True)
        truth, predicted = np.array([(*answers[at], value) for at, value in pairs if at in answers]).T
        errors, n = np.abs(truth - predicted), len(truth)
        figures = {"error": _checked(*_ratio(errors, np.ones(n), self.size))}
        if np.ptp(truth) > 0:
            unbiased = n / (n - 1) * (self.size - 1) / self.size
            ratio, least, most = _ratio(errors**2, unbiased * (truth - truth.mean()) ** 2, self.size)
            figures["r2"] = _checked(1 - ratio, 1 - most, 1 - least)
        return figures


def check_for(task: Task) -> type[ClassCheck | NumberCheck]:
    return ClassCheck if task.has_classes else NumberCheck


def _checked(estimate: float, low: float, high: float) -> Estimate:
    return Estimate(float(estimate), float(low), float(high), "checked")


def _ratio(above: Floats, below: Floats, size: int) -> tuple[float, float, float]:
    """The ratio of two means, with a bootstrap-t interval for its logarithm, which bears skewed errors."""
    ratio, n = float(above.mean() / below.mean()), len(above)
    if not ratio or n == size:
        return ratio, ratio, ratio

    def log_and_error(above: Floats, below: Floats) -> tuple[Floats, Floats]:
        top, bottom = above.mean(axis=-1, keepdims=True), below.mean(axis=-1, keepdims=True)
        return np.log(top / bottom)[..., 0], (above / top - below / bottom).std(axis=-1) / np.sqrt(n)

    rows = np.random.default_rng(0).integers(n, size=(max(min(RESAMPLES, RESAMPLED_ROWS // n), 100), n))
    with np.errstate(divide="ignore", invalid="ignore"):
        (centre, error), (centres, errors) = (
            log_and_error(above, below),
            log_and_error(above[rows], below[rows]),
        )
        pivots = np.abs(centres - centre) / errors
    pivots = pivots[np.isfinite(pivots)]
    margin = float(np.quantile(pivots, 0.97) * error * np.sqrt(1 - n / size)) if len(pivots) else 0.0
    return ratio, ratio * np.exp(-min(margin, 30)), ratio * np.exp(min(margin, 30))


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
