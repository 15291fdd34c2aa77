"""One look at a model of numbers: its error and R², the answers that it doubts, and whether to go on."""

from typing import cast

import numpy as np

from fewlabels.evaluation.advice import (
    FEWEST_LABELS,
    MOST_UNFAMILIAR,
    advise_on_numbers,
    advise_on_unfamiliar,
    too_early,
)
from fewlabels.evaluation.cross_validation import (
    FoldError,
    fit_part,
    held_out_values,
    sample_of_unanswered,
    support_of,
)
from fewlabels.evaluation.estimate import Z_90
from fewlabels.evaluation.results import Advice, Assessment, Doubt, Estimate
from fewlabels.learning.coverage import unfamiliar_share
from fewlabels.learning.labels import Labels
from fewlabels.learning.learner import Learner
from fewlabels.learning.model import NumberModel
from fewlabels.learning.regression import RegressionEnsemble
from fewlabels.pool import Floats

# The standard deviation, in the error's logarithm, of what more labels do not average out.
SELECTION_ERROR = 0.15
# Limits on the two corrections for that choice of rows, since a few odd answers can sway either.
LEAST_ERROR_RATIO, STEEPEST_SLOPE = 0.3, 1.5
# The chances, before a look at the other answers, of a slipped decimal point and of any other blunder.
SLIP_CHANCE, BLUNDER_CHANCE = 0.01, 0.002
SLIPS = np.array([0.001, 0.01, 0.1, 10, 100, 1000])
DEGREES_OF_FREEDOM = 4
LEAST_DOUBT = 0.1
MOST_REFITS, MOST_SUSPECT = 3, 0.2
# Doubted answers with this share of all the answers' variation make every figure meaningless.
OUTLIER_SHARE = 0.5


def assess_numbers(learner: Learner, labels: Labels) -> Assessment:
    values, model = labels.targets[:, 0], learner.regressor(labels)
    held_out = held_out_values(learner, labels, model)
    try:
        last_gains = _gains_of_last_doubling(learner, labels, held_out)
        doubted = _find_doubts(learner, labels, held_out)
    except FoldError as error:
        return too_early(f"your model fails on a part of them ({error})")
    rows = sample_of_unanswered(learner, labels)
    if (unfamiliar := unfamiliar_share(support_of(rows, learner, labels))) > MOST_UNFAMILIAR:
        # An error has no upper bound, so no interval would be honest.
        return Assessment(advise_on_unfamiliar(unfamiliar, None), doubted=doubted)
    unanswered = model.intervals(rows)
    # The rows that were asked are harder than the rest, by about as much as their intervals are wider.
    widths = unanswered.high - unanswered.low
    asked = model.held_out_widths if isinstance(model, RegressionEnsemble) else widths
    error_ratio, squared_ratio = (
        max(float(np.mean(widths**p) / np.mean(asked**p)), LEAST_ERROR_RATIO**p) if asked.any() else 1.0
        for p in (1, 2)
    )
    variance = _variance_of_pool(values, held_out, unanswered.values, squared_ratio)
    r2 = _r2(squared_ratio * (values - held_out) ** 2 / variance)
    gains = squared_ratio * last_gains / variance
    advice = advise_on_numbers(gains, r2.estimate, len(learner.pool) - len(labels))
    if sum((doubt.label - doubt.suggestion) ** 2 for doubt in doubted) > OUTLIER_SHARE * values.var() * len(
        values
    ):
        advice = Advice(
            False, None, "Look at the doubted answers first: they are far enough off to spoil the model."
        )
    return Assessment(
        advice,
        error=_mean_error(error_ratio * np.abs(values - held_out), SELECTION_ERROR),
        r2=r2,
        doubted=doubted,
    )


def _r2(errors: Floats) -> Estimate:
    """From squared errors in units of the answers' variance."""
    # Where the model explains little, a wrong scale of its errors is as wrong for the variance, and cancels.
    unexplained = _mean_error(errors, 2 * SELECTION_ERROR * max(1 - float(errors.mean()), 0))
    return Estimate(1 - unexplained.estimate, 1 - unexplained.high, 1 - unexplained.low)


def _mean_error(errors: Floats, selection_error: float) -> Estimate:
    """With an interval that is even on a log scale, since errors are skewed."""
    mean = float(errors.mean())
    sampling_error = float((errors / (mean or 1)).std()) / len(errors) ** 0.5
    factor = float(np.exp(Z_90 * np.hypot(sampling_error, selection_error)))
    return Estimate(mean, mean / factor, mean * factor)


def _variance_of_pool(values: Floats, held_out: Floats, unanswered: Floats, error_ratio: float) -> float:
    """The labelled rows vary more than the pool does, so only their line from guess to answer is used."""
    if len(unanswered) < FEWEST_LABELS:
        return float(values.var())
    guesses, answers = held_out - held_out.mean(), values - values.mean()
    slope = np.clip(guesses @ answers / (guesses @ guesses or 1), 0, STEEPEST_SLOPE)
    return float(slope**2 * unanswered.var() + error_ratio * (answers - slope * guesses).var()) or float(
        values.var()
    )


def _gains_of_last_doubling(learner: Learner, labels: Labels, held_out: Floats) -> Floats:
    """How much each row's squared error grows when the model has only half of the labels."""
    values, halved = labels.targets[:, 0], np.empty(len(labels))
    first = np.random.default_rng([learner.seed, 4]).permutation(len(labels)) % 2 == 0
    for kept in (first, ~first):
        halved[~kept] = _predicted_without(learner, labels, ~kept)
    return (values - halved) ** 2 - (values - held_out) ** 2


def _find_doubts(learner: Learner, labels: Labels, held_out: Floats) -> list[Doubt]:
    values, guesses = labels.targets[:, 0], held_out.copy()
    odds, suspect = _odds_of_error(values, guesses), np.zeros(len(labels), dtype=bool)
    # One outlier spoils the guesses for the others, so all are judged again without the suspects.
    for _ in range(MOST_REFITS):
        before, suspect = suspect, odds > max(LEAST_DOUBT, float(np.quantile(odds, 1 - MOST_SUSPECT)))
        if np.array_equal(before, suspect) or not suspect.any():
            break
        rest = labels.subset(~suspect)
        model = cast(NumberModel, fit_part(learner, rest))
        guesses[~suspect] = held_out_values(learner, rest, model)
        guesses[suspect] = model.intervals(learner.pool.take(labels.positions[suspect])).values
        odds = _odds_of_error(values, guesses)
    rows = np.argsort(-odds, kind="stable")[: np.count_nonzero(odds > LEAST_DOUBT)]
    return [Doubt(int(labels.positions[row]), float(values[row]), float(guesses[row]), None) for row in rows]


def _odds_of_error(values: Floats, guesses: Floats) -> Floats:
    """The odds that each answer is a slip or a blunder, and not the guess plus Student's t noise."""
    from scipy.stats import t

    misses = np.abs(values - guesses)
    spread = float(np.mean(np.abs(values - np.median(values))))
    # The upper quartile, since many answers may be one value, such as 0, that the model hits exactly.
    scale = max(float(np.quantile(misses, 0.75) / t.ppf(0.875, DEGREES_OF_FREEDOM)), 1e-3 * spread)

    def density(meant: Floats) -> Floats:
        return t.pdf((meant - guesses[:, None]) / scale, DEGREES_OF_FREEDOM)

    # A slip explains only an answer that is out of line as it stands, so small answers get no extra weight.
    slipped = density(values[:, None] * SLIPS).max(axis=1)
    wrong = SLIP_CHANCE * slipped + BLUNDER_CHANCE * min(scale / spread, 1)
    return wrong / np.maximum(density(values[:, None])[:, 0], 1e-300)


def _predicted_without(learner: Learner, labels: Labels, left_out: np.ndarray) -> Floats:
    model = cast(NumberModel, fit_part(learner, labels.subset(~left_out)))
    return model.intervals(learner.pool.take(labels.positions[left_out])).values
