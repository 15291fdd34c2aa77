"""How right a source of hints is, although the answered rows were chosen for being its likely mistakes.

Its record on those rows would be far too poor. So its mistakes there are regressed on the model's held-out
doubt of each hint, which is what the rows were chosen by, and the regression is averaged over the others.

That cannot correct for rows that were picked for their answer, as in a search for one class: there a hint
that names the class is nearly always right, and any other is wrong. Such rows speak only for themselves.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from fewlabels.evaluation.cross_validation import FoldError, held_out_scores, held_out_values
from fewlabels.evaluation.results import Estimate
from fewlabels.hints.prior import ANSWERS_TO_BELIEVE
from fewlabels.learning.calibration import logistic_posterior
from fewlabels.learning.labels import Labels
from fewlabels.learning.learner import Learner
from fewlabels.pool import Bools, Floats, Ints

FEWEST_ANSWERED = 30
COMMON, FEWEST_OF_A_KIND = 0.2, 3
"""Answers are one-sided if a class, or half the range, has this share of the hints and fewer answers."""
SAMPLE_SIZE = 2_000
DRAWS = 1_000
TAILS = (0.05, 0.95)
# The prior of the logistic regression: the intercept, and the slope on the model's log-odds.
PRIOR_MEAN, PRIOR_SPREAD = np.array([0.0, 1.0]), np.array([1.5, 0.5])
EXTRAPOLATION_ERROR = 0.4


def hint_accuracy(learner: Learner, labels: Labels, source: str, searched: Bools) -> Estimate | None:
    """The share of the source's hints that are right, among those that name an answer.

    `searched` says of each label whether a search picked its row for the answer that it was likely to get.
    """
    hints, task = learner.pool.hints[source], labels.class_task
    answered, others, n_others = _split(learner, labels, source)
    given = hints.targets[hints.codes[labels.positions[answered]]]
    right = (given == labels.targets[answered]).all(axis=1)
    if len(answered) and not n_others:
        return Estimate(float(right.mean()), float(right.mean()), float(right.mean()), "checked")
    telling, hinted = ~searched[answered], hints.targets[hints.codes[others]]
    if telling.sum() < FEWEST_ANSWERED or not (labels.informative or learner.hinted):
        return None
    if _are_one_sided(labels.targets, hinted):
        return None
    try:
        evidence, scores = held_out_scores(learner, labels)
    except FoldError:
        return None
    other_scores = learner.classifier(labels).scores(learner.pool.take(others))
    known = _log_odds(task.likelihood(evidence.calibrator(scores[answered]), given))[telling]
    unknown = _log_odds(task.likelihood(evidence.calibrator(other_scores), hinted))
    rng, seen = np.random.default_rng([learner.seed, 5]), right[telling]
    weights = rng.multivariate_normal(*logistic_posterior(known, seen, PRIOR_MEAN, PRIOR_SPREAD**-2), DRAWS)
    # The further the other rows lie from the answered ones, the less the regression is to be relied on.
    distance = min(float(abs(unknown.mean() - known.mean()) / (unknown.std() + 1e-9)), 1)
    weights[:, 0] += EXTRAPOLATION_ERROR * distance * rng.standard_normal(DRAWS)
    shares = expit(weights @ _design(unknown).T).mean(axis=1)
    figure = _estimate((right.sum() + rng.binomial(n_others, shares)) / (len(answered) + n_others))
    if len(labels) >= ANSWERS_TO_BELIEVE:
        return figure
    # The model still favours the hints, so the others may be as bad as the answered rows.
    as_answered = np.quantile(rng.beta(seen.sum() + 0.5, (~seen).sum() + 0.5, DRAWS), TAILS[0])
    return replace(figure, low=min(figure.low, float(as_answered)))


def hint_error(learner: Learner, labels: Labels, source: str, searched: Bools) -> Estimate | None:
    """For numbers, the mean absolute error of the source's hints."""
    hints = learner.pool.hints[source]
    answered, others, n_others = _split(learner, labels, source)
    given = hints.targets[hints.codes[labels.positions], 0]
    errors = np.abs(given - labels.targets[:, 0])
    if len(answered) and not n_others:
        error = float(errors[answered].mean())
        return Estimate(error, error, error, "checked")
    telling, hinted = answered[~searched[answered]], hints.targets[hints.codes[others], 0]
    if len(telling) < FEWEST_ANSWERED:
        return None
    middle = np.median(hinted)
    if _are_one_sided(
        *(np.column_stack([each < middle, each > middle]) for each in (given[answered], hinted))
    ):
        return None
    model = learner.regressor(labels)
    guesses = held_out_values(learner, labels, model)
    known = _design(np.abs(given - guesses)[telling])
    gaps = hinted - model.intervals(learner.pool.take(others)).values
    # A Bayesian bootstrap of a least-squares line, since errors are far from normal.
    weights = np.random.default_rng([learner.seed, 5]).exponential(size=(DRAWS, len(telling)))
    moments = np.einsum("dn,ni,nj->dij", weights, known, known)
    lines = np.linalg.pinv(moments) @ (weights @ (known * errors[telling, None]))[:, :, None]
    means = np.maximum(lines[:, :, 0] @ _design(np.abs(gaps)).mean(axis=0), 0)
    return _estimate((errors[answered].sum() + n_others * means) / (len(answered) + n_others))


def _split(learner: Learner, labels: Labels, source: str) -> tuple[Ints, Ints, int]:
    """Of the rows whose hint names an answer: indices into `labels`, a sample of the rest, and how many."""
    hints = learner.pool.hints[source]
    readable = hints.readable[hints.codes]
    answered = np.flatnonzero(readable[labels.positions])
    readable[labels.positions] = False
    others = np.flatnonzero(readable)
    sample = np.random.default_rng([learner.seed, 6]).choice(
        others, min(len(others), SAMPLE_SIZE), replace=False
    )
    return answered, np.sort(sample), len(others)


def _are_one_sided(answered: Bools, hinted: Bools) -> bool:
    """Whether the answers hardly show a kind of row that many hints name. Both are rows × kinds."""
    return bool(((hinted.mean(axis=0) >= COMMON) & (answered.sum(axis=0) < FEWEST_OF_A_KIND)).any())


def _log_odds(chances: Floats) -> Floats:
    return logit(np.clip(chances, 1e-3, 1 - 1e-3))


def _design(covariate: Floats) -> Floats:
    return np.column_stack([np.ones(len(covariate)), covariate])


def _estimate(draws: Floats) -> Estimate:
    low, high = np.quantile(draws, TAILS).tolist()
    return Estimate(float(np.median(draws)), low, high, "estimated")
