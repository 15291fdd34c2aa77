"""Hints as a first guess: each hint, a second opinion on it and its confidence, weighted by the answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fewlabels.archive import operation
from fewlabels.learning.kernels import rbf
from fewlabels.learning.operations import ViewMatrices
from fewlabels.learning.priors.accounts import HINT, SURENESS, Usual, accounts
from fewlabels.learning.priors.opinion import MEMBERS, HintModel, fit_hint_model
from fewlabels.learning.priors.trust import NOISE, fit_trust
from fewlabels.pool import Floats, Rows

if TYPE_CHECKING:
    from fewlabels.learning import Learner

# With no answers, no opinion may outweigh a class. A number that is off costs less, but gains less too.
OF_CLASSES = Usual(hint=0.7, opinion=0.3, sureness=0.3)
OF_NUMBERS = Usual(hint=0.95, opinion=0.05, sureness=0.0)
MOST_FITTED = 800
ANSWERS_TO_SUSPECT, ANSWERS_TO_BELIEVE = 30, 50
UNCHECKED_CEILING, ANSWERS_TO_CHECK = 0.75, 20
GAMMA, SMOOTH_VARIANCE, INTERCEPT_VARIANCE = 0.5, 1.6, 0.5
# The first answers are the hardest rows, and what the members learn from them spoils the easy ones.
FIRST_STEP, LAST_STEP, ANSWERS_HALFWAY, STEP_PULL = 0.25, 1.0, 80, 30.0
# The opinion already does most of what self-training does.
SELF_TRAINING_KEPT = 0.3
# A source counts for this much on a row that it gave no hint, beside those that did.
ABSENT_WEIGHT = 0.05


class HintPrior:
    """The hints of a learner's pool."""

    def __init__(self, learner: Learner) -> None:
        self._opinions = [
            fit_hint_model(learner, source)
            for source, hints in learner.pool.hints.items()
            if hints.codes.any()
        ]

    def for_classes(
        self, rows: Rows, seen: ViewMatrices, targets: Floats, level: float, other: Floats
    ) -> FittedHints:
        """`level` is a class's score before anything is known, and `other` what other priors add to it."""
        # The first answers are all at the hints' likeliest mistakes, and tell nothing of their other rows.
        caution = 1 - min(len(targets) / ANSWERS_TO_BELIEVE, 1) ** 0.5
        return FittedHints(
            self._opinions, _Scale(level, 1.0, OF_CLASSES, caution), rows, seen, targets, other
        )

    def for_numbers(self, rows: Rows, seen: ViewMatrices, targets: Floats) -> FittedHints:
        """`targets` is one column of answers in their own units, and may be empty."""
        fullest = max(self._opinions, key=lambda opinion: opinion.readable_rows)
        level = float(targets.mean() if len(targets) else fullest.mean[0])
        spread = float(targets.std() if len(targets) > 2 else 0) or fullest.spread
        return FittedHints(self._opinions, _Scale(level, spread, OF_NUMBERS), rows, seen, targets)


@dataclass(frozen=True)
class _Scale:
    level: float
    spread: float
    usual: Usual
    caution: float = 0.0
    """How far the usual weights are kept against what the answers say."""


@operation("hint_guess")
class HintGuess:
    """Estimates of the targets from all sources together. The sequences have an entry for each source."""

    level: float
    spread: float
    models: Sequence[HintModel]
    weights: Sequence[Floats] = ()
    """Of the terms of `design`."""
    confusions: Sequence[Floats] = ()
    """What each code of `design` adds to each target."""
    log_weights: Floats | None = None
    """Of the sources, where there are several."""

    @property
    def reliability(self) -> float:
        """Beside a few hints the other priors stand as they are. Beside many, they must earn their weight."""
        return max(model.reliability for model in self.models)

    def predict(self, rows: Rows, seen: ViewMatrices, other: Floats | float = 0.0) -> Floats:
        designs = (self.design(model, rows, seen, other) for model in self.models)
        guesses = [
            terms @ weights + codes @ confusion
            for (terms, codes), weights, confusion in zip(designs, self.weights, self.confusions, strict=True)
        ]
        return self.level + (1 - self.reliability) * other + self.spread * self.combined(guesses, rows)

    def own_part(self, rows: Rows) -> Floats:
        """What each row's own hints add to its guess. Unlike the rest, it needs no pass over the features."""
        parts = []
        for model, weights, confusion in zip(self.models, self.weights, self.confusions, strict=True):
            hints = model.hints_of(rows)
            codes, inverse = np.unique(hints.codes, return_inverse=True)
            given = model.encode(replace(hints, codes=codes))
            hint = (given[:, : model.width] - self.level) * hints.readable[codes, None]
            meant = model.standardised(given) @ confusion[: given.shape[1]]
            weight = weights[HINT] + weights[SURENESS] * model.confidence_rank(hints)
            parts.append(weight[:, None] * hint[inverse] + meant[inverse])
        return self.combined(parts, rows)

    def presence(self, rows: Rows) -> Floats:
        """Sources × rows."""
        return np.array(
            [
                np.where(each.hints_of(rows).codes > 0, 1, ABSENT_WEIGHT * each.reliability)
                for each in self.models
            ]
        )

    def combined(self, guesses: list[Floats], rows: Rows) -> Floats:
        if len(guesses) == 1 or self.log_weights is None:
            return guesses[0]
        return _average(np.array(guesses), self.presence(rows), self.log_weights)

    def design(
        self, model: HintModel, rows: Rows, seen: ViewMatrices, other: Floats | float
    ) -> tuple[Floats, Floats]:
        """The terms, in the order of `accounts`, and the codes of `fit_trust`."""
        hints, width = model.hints_of(rows), model.width
        given, expected = model.encode(hints), model.predict(rows, seen)
        readable = hints.readable[hints.codes][:, None]
        hint = (given[:, :width] - self.level) / self.spread * readable
        second = model.readable_share * (expected[:, :width] - self.level) / self.spread
        bias = model.readable_share * (model.mean[:width] - self.level) / self.spread
        sure = hint * model.confidence_rank(hints)[:, None]
        alone = model.reliability * second * ~readable
        terms = np.broadcast_arrays(
            hint, second * readable, sure, alone, model.reliability * bias, self.reliability * other
        )
        known = np.where((hints.codes > 0)[:, None], given, expected)
        return np.stack(terms, axis=2), np.hstack([model.standardised(known), model.standardised(expected)])


class FittedHints:
    """Fits a `HintGuess` to the answers, and says how far the rest of the model should defer to it."""

    guess: HintGuess
    held_out: Floats
    """The guess for each answered row, made without its answer."""

    def __init__(
        self,
        models: list[HintModel],
        scale: _Scale,
        rows: Rows,
        seen: ViewMatrices,
        targets: Floats,
        other: Floats | float = 0.0,
    ) -> None:
        """The rows must come shuffled, since only the first few hundred set the weights."""
        unfitted = HintGuess(scale.level, scale.spread, models)
        base = scale.level + (1 - unfitted.reliability) * other
        standard, fitted = (targets - base) / scale.spread, slice(MOST_FITTED)
        view = next(seen[member.view][fitted] for member in MEMBERS if member.view in seen)
        kernel = SMOOTH_VARIANCE * rbf(view, view, GAMMA).astype(np.float64) + INTERCEPT_VARIANCE
        trusts, guesses = [], []
        for model in models:
            terms, codes = unfitted.design(model, rows, seen, other)
            # The features may be to blame, so hints with no pattern stand until there are answers.
            suspicion = model.noise_probability * min(len(targets) / ANSWERS_TO_SUSPECT, 1)
            priors = accounts(scale.usual, model.width, len(model.mean), suspicion)
            trust = fit_trust(priors, terms[fitted], codes[fitted], kernel, standard[fitted])
            trust = trust.towards(priors[0].weights, terms[fitted], scale.caution)
            trusts.append(trust)
            guesses.append(np.concatenate([trust.held_out, trust.predict(terms, codes)[MOST_FITTED:]]))
        self.guess = replace(
            unfitted,
            weights=[trust.weights for trust in trusts],
            confusions=[trust.meanings for trust in trusts],
            log_weights=_source_weights(np.array(guesses), unfitted.presence(rows), standard),
        )
        self.held_out = base + scale.spread * self.guess.combined(guesses, rows)
        # The last account says that the hints are noise. A few hints leave most rows to the answers.
        self._reliance = max(
            (1 - (1 - scale.caution) * float(trust.chances[-1])) * model.reliability
            for trust, model in zip(trusts, models, strict=True)
        )

    @property
    def self_training(self) -> float:
        """The share of self-training's change to apply."""
        return 1 - (1 - SELF_TRAINING_KEPT) * self._reliance

    @property
    def ceiling(self) -> float:
        """On the confidence, which before the first answers says only how well the hints agree."""
        return 1 - (1 - UNCHECKED_CEILING) * max(1 - len(self.held_out) / ANSWERS_TO_CHECK, 0)

    def step(self, residuals: Floats, corrections: Floats | float) -> float:
        """The share of the members' corrections to apply, given their held-out values for the first rows."""
        n_rows, pull = len(residuals), STEP_PULL * self.guess.spread**2
        usual = FIRST_STEP + (LAST_STEP - FIRST_STEP) * n_rows / (n_rows + ANSWERS_HALFWAY)
        moves = np.ravel(corrections)[: residuals.size]
        agreement = moves @ residuals.ravel()[: len(moves)]
        step = np.clip((agreement + pull * usual) / (moves @ moves + pull), 0, 1)
        return float(1 - self._reliance * (1 - step))


def _average(guesses: Floats, presence: Floats, log_weights: Floats) -> Floats:
    weights = presence * np.exp(log_weights)[:, None]
    return np.einsum("sn,snk->nk", weights / weights.sum(axis=0), guesses)


def _source_weights(guesses: Floats, presence: Floats, targets: Floats) -> Floats:
    """Stacking: the log-weights whose average of held-out guesses fits best, pulled towards equal ones."""
    equal = np.zeros(len(guesses))
    if len(guesses) == 1 or not len(targets):
        return equal
    from scipy.optimize import minimize

    def loss(log_weights: Floats) -> float:
        errors = _average(guesses, presence, log_weights) - targets
        return float(np.vdot(errors, errors) / NOISE + log_weights @ log_weights / 2)

    return minimize(loss, equal, method="L-BFGS-B", bounds=[(-5, 5)] * len(guesses)).x
