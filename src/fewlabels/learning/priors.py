"""Priors: what is known before any answer. The members of a model learn what their first guess leaves over.

Class names are the prior that lives here. The others are in `hints.prior` and `themes.priors`.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from scipy.special import expit

from fewlabels.learning.operations import (
    Formula,
    Pipeline,
    Projection,
    Rescale,
    Softmax,
    ViewMatrices,
    WeightedSum,
)
from fewlabels.learning.views import ViewedPool
from fewlabels.pool import Bools, Floats, Ints, Rows

INVERSE_TEMPERATURE = 20.0
OWN_SHARE = 0.3
PRIOR_ROWS = 2.0
EXAMPLES_PER_NAME = 2.0
# With hints the first answers are the hardest rows, and what members learn from those spoils the easy ones.
FIRST_STEP, LAST_STEP, ANSWERS_HALFWAY, STEP_PULL = 0.25, 1.0, 80, 30.0
# The model of the hints already does most of what self-training does.
SELF_TRAINING_KEPT = 0.3


class RowGuess(Protocol):
    """A guess that draws on what came with each row, such as its hints. A model file can hold it."""

    @property
    def spread(self) -> float:
        """The standard deviation of the targets."""

    def predict(self, rows: Rows, seen: ViewMatrices, other: Floats | float = 0.0) -> Floats:
        """Estimates of the targets. `other` is what the formulas of other priors add."""

    def own_part(self, rows: Rows) -> Floats:
        """The part of that which needs no features."""


@dataclass(frozen=True)
class FirstGuess:
    """What the priors so far say, and how far the rest of the model should defer to it."""

    level: float
    """The estimate of a target before anything is known."""
    held_out: Floats
    """The guess for each answered row, made without its answer."""
    formulas: tuple[Formula, ...] = ()
    """Each adds to the level."""
    by_row: RowGuess | None = None
    """Takes the place of the level and the formulas, and weighs them itself."""
    reliance: float = 0.0
    """From 0 to 1: how much of the work `by_row` does."""
    ceiling: float = 1.0
    """On the model's confidence."""
    candidates: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    """By position in the pool, the only classes that some unanswered rows can have."""
    learnt: Floats | None = None
    """Classes × classes: projects onto what a prior has learnt already, from these answers and others."""

    def residuals(self, targets: np.ndarray) -> Floats:
        """What is left for the members to learn."""
        residuals = targets - self.held_out
        return residuals if self.learnt is None else residuals - residuals @ self.learnt

    def narrowed(self, probabilities: Floats, positions: Ints) -> Floats:
        """The probabilities of these rows of the pool, given their candidates."""
        for row in np.flatnonzero(np.isin(positions, list(self.candidates))):
            possible = list(self.candidates[int(positions[row])])
            kept = probabilities[row, possible] + 1e-9
            probabilities[row] = 0
            probabilities[row, possible] = kept / kept.sum()
        return probabilities

    @property
    def self_training(self) -> float:
        """The share of self-training's change to apply."""
        return 1 - (1 - SELF_TRAINING_KEPT) * self.reliance

    def step(self, residuals: Floats, corrections: Floats | float) -> float:
        """The share of the members' corrections to apply, given their held-out values for the first rows."""
        if not self.by_row:
            return 1.0
        n_rows, pull = len(residuals), STEP_PULL * self.by_row.spread**2
        expected = FIRST_STEP + (LAST_STEP - FIRST_STEP) * n_rows / (n_rows + ANSWERS_HALFWAY)
        moves = np.ravel(corrections)[: residuals.size]
        agreement = moves @ residuals.ravel()[: len(moves)]
        step = np.clip((agreement + pull * expected) / (moves @ moves + pull), 0, 1)
        return float(1 - self.reliance * (1 - step))


class Prior(Protocol):
    """Two that compare equal must guess alike, since a model is kept while its labels stay the same."""

    def improve(
        self, guess: FirstGuess, viewed: ViewedPool, rows: Rows, seen: ViewMatrices, targets: np.ndarray
    ) -> FirstGuess:
        """The guess with this prior added, trusted as far as the answered rows bear it out."""


def first_guess(
    priors: tuple[Prior, ...],
    level: float,
    viewed: ViewedPool,
    rows: Rows,
    seen: ViewMatrices,
    targets: np.ndarray,
) -> FirstGuess:
    """`rows` are the answered ones, shuffled, and `seen` is their views."""
    guess = FirstGuess(level, np.full((len(targets), 1), level))
    for prior in priors:
        guess = prior.improve(guess, viewed, rows, seen, targets)
    return guess


@dataclass(frozen=True, eq=False)
class ClassNames:
    """Class names as free labels: a guess from the nearest embedded name."""

    embeddings: Floats
    """The sentence embedding of each class's name and description."""

    def improve(
        self, guess: FirstGuess, viewed: ViewedPool, rows: Rows, seen: ViewMatrices, targets: Bools
    ) -> FirstGuess:
        if "sentence" not in seen or "smoothed_pca" not in seen:
            return guess
        formula = _name_guess(self.embeddings, viewed.views.sample, seen, targets)
        return replace(guess, held_out=guess.held_out + formula(seen), formulas=(*guess.formulas, formula))


def name_priors(embeddings: Floats | None) -> tuple[ClassNames, ...]:
    """None where the rows' encoder cannot embed names."""
    return () if embeddings is None or not len(embeddings) else (ClassNames(embeddings),)


def _name_guess(embeddings: Floats, sample: ViewMatrices, labelled: ViewMatrices, targets: Bools) -> Formula:
    """By the row's own nearness to each name, and by that of its surroundings, which is less noisy."""
    names = embeddings.astype(np.float32).T
    view = "embedding smoothed" if "embedding smoothed" in sample else "smoothed_pca"
    nearness, smoothed = sample["sentence"] @ names, sample[view]
    baseline = nearness.mean(axis=0)  # some names lie near every text, and only nearness beyond that counts
    moments = smoothed.T @ smoothed + 1e-4 * len(smoothed) * np.eye(smoothed.shape[1], dtype=np.float32)
    own = Pipeline(["sentence"], [Projection(names), Rescale(baseline)])
    around = Pipeline([view], [Projection(np.linalg.solve(moments, smoothed.T @ (nearness - baseline)))])
    guess = WeightedSum([(OWN_SHARE, own), (1 - OWN_SHARE, around)], [Softmax(INVERSE_TEMPERATURE)])
    shares = guess(sample).mean(axis=0)
    # A name is worth a few examples, so it gives way as they come.
    weight = EXAMPLES_PER_NAME / (EXAMPLES_PER_NAME + len(targets) / len(embeddings))
    trust = weight * _trust(guess(labelled), shares, targets)
    return replace(guess, steps=[*guess.steps, Rescale(shares, trust)])


def _trust(guesses: Floats, shares: Floats, targets: Bools) -> float:
    """The chance that the names mean something, times the slope of the answers on the guesses."""
    lift = (guesses / shares * targets).sum(axis=1) / np.maximum(targets.sum(axis=1), 1)
    meaningful = expit(np.log((1 + lift[targets.any(axis=1)]) / 2).sum())
    centred = guesses - shares
    prior = PRIOR_ROWS * shares @ (1 - shares) / 4
    agreement = (centred * (targets - targets.sum(axis=0) / max(len(targets), 1))).sum()
    return float(meaningful * np.clip((agreement + prior) / ((centred**2).sum() + prior), 0, 1))
