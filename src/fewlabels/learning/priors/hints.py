"""Hints as a first guess: each hint, a second opinion on it and its confidence, weighted by the answers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fewlabels.learning.kernels import rbf
from fewlabels.learning.priors.opinion import MEMBERS, Opinion
from fewlabels.learning.priors.trust import Account, fit_trust
from fewlabels.learning.views import ViewMatrices
from fewlabels.pool import Floats, Rows

if TYPE_CHECKING:
    from fewlabels.learning import Learner

MOST_FITTED = 800
SMOOTH = 1.5
CONFUSION, MEANING = 0.02, 1.0
CHANCES = (0.95, 0.02, 0.01, 0.02)
CLASS_WEIGHTS = (0.58, 0.42, 0.3)
NUMBER_WEIGHTS = (0.95, 0.05, 0.0)
SD_TOTAL, SD_SPLIT, SD_SURE, SD_OTHER = 0.15, 0.25, 0.2, 0.3
OTHER = 0.1
STEP, STEP_PULL = 0.4, 20.0


class HintPrior:
    """The hints of a learner's pool."""

    def __init__(self, learner: Learner) -> None:
        self._opinions = [
            Opinion(learner, source, hints.targets.shape[1])
            for source, hints in learner.pool.hints.items()
            if hints.codes.any()
        ]

    def for_classes(
        self, rows: Rows, seen: ViewMatrices, targets: Floats, level: float, other: Floats
    ) -> HintGuess:
        """`level` is a class's score before anything is known, and `other` what other priors add to it."""
        return HintGuess(self._opinions, _Scale(level, 1.0, CLASS_WEIGHTS), rows, seen, targets, other)

    def for_numbers(self, rows: Rows, seen: ViewMatrices, targets: Floats) -> HintGuess:
        """`targets` is one column of answers in their own units, and may be empty."""
        first = self._opinions[0]
        level = float(targets.mean() if len(targets) else first.mean[0])
        spread = float(targets.std() if len(targets) > 2 else 0) or first.spread
        return HintGuess(self._opinions, _Scale(level, spread, NUMBER_WEIGHTS), rows, seen, targets)


@dataclass(frozen=True)
class _Scale:
    level: float
    spread: float
    weights: tuple[float, float, float]
    """For a source that is as good as most: of the hint, the opinion, and the confidence's rank."""


class HintGuess:
    """Estimates of the targets from all sources together."""

    held_out: Floats
    """The guess for each answered row, made without its answer."""
    trust: float
    """From 0 to 1: the chance that the hints tell something."""

    def __init__(
        self,
        opinions: list[Opinion],
        scale: _Scale,
        rows: Rows,
        seen: ViewMatrices,
        targets: Floats,
        other: Floats | float = 0.0,
    ) -> None:
        """The rows come shuffled, since only the first few hundred set the weights."""
        self._opinions, self._scale, self.spread = opinions, scale, scale.spread
        standard, fitted = (targets - scale.level) / scale.spread, slice(MOST_FITTED)
        view = next(seen[member.view][fitted] for member in MEMBERS if member.view in seen)
        kernel = SMOOTH * (rbf(view, view, 0.5).astype(np.float64) + 0.3)
        self._trusts, guesses = [], []
        for opinion in opinions:
            terms, codes = self._design(opinion, rows, seen, other)
            accounts = _accounts(scale.weights, opinion)
            trust = fit_trust(accounts, terms[fitted], codes[fitted], kernel, standard[fitted])
            self._trusts.append(trust)
            guesses.append(np.concatenate([trust.held_out, trust.predict(terms, codes)[MOST_FITTED:]]))
        self._shares = np.full(len(opinions), 1 / len(opinions))
        self.held_out = scale.level + scale.spread * np.tensordot(self._shares, guesses, 1)
        self.trust = float(self._shares @ [1 - trust.chances[-1] for trust in self._trusts])

    def predict(self, rows: Rows, seen: ViewMatrices, other: Floats | float = 0.0) -> Floats:
        guesses = [
            trust.predict(*self._design(opinion, rows, seen, other))
            for opinion, trust in zip(self._opinions, self._trusts, strict=True)
        ]
        return self._scale.level + self._scale.spread * np.tensordot(self._shares, guesses, 1)

    def own_part(self, rows: Rows) -> Floats:
        """What each row's own hints add to its guess. Unlike the rest, it needs no pass over the features."""
        parts = []
        for opinion, trust in zip(self._opinions, self._trusts, strict=True):
            hints = opinion.hints_of(rows)
            codes, inverse = np.unique(hints.codes, return_inverse=True)
            given = opinion.encode(replace(hints, codes=codes))
            hint = (given[:, : opinion.width] - self._scale.level) * hints.readable[codes, None]
            meant = opinion.standardised(given) @ trust.meanings[: given.shape[1]]
            weights = trust.weights[0] + trust.weights[2] * opinion.sureness(hints)
            parts.append(weights[:, None] * hint[inverse] + meant[inverse])
        return np.tensordot(self._shares, parts, 1)

    def step(self, residuals: Floats, corrections: Floats) -> float:
        """The share of the members' corrections to apply, given their held-out values for the first rows."""
        corrections = np.reshape(corrections, (-1, residuals.shape[1])) if len(residuals) else residuals
        usual, pull = 1 - (1 - STEP) * self.trust, STEP_PULL * self._scale.spread**2
        agreement = np.vdot(corrections, residuals[: len(corrections)])
        return float(np.clip((agreement + pull * usual) / (np.vdot(corrections, corrections) + pull), 0, 1))

    def _design(
        self, opinion: Opinion, rows: Rows, seen: ViewMatrices, other: Floats | float
    ) -> tuple[Floats, Floats]:
        """The terms and the codes of `fit_trust`."""
        hints, width = opinion.hints_of(rows), opinion.width
        given, expected = opinion.encode(hints), opinion.predict(rows, seen)
        readable = hints.readable[hints.codes][:, None]
        hint = (given[:, :width] - self._scale.level) / self._scale.spread * readable
        second = opinion.readable_share * (expected[:, :width] - self._scale.level) / self._scale.spread
        sure = hint * opinion.sureness(hints)[:, None]
        terms = [hint, second * readable, sure, second * ~readable, np.broadcast_to(other, hint.shape)]
        known = np.where((hints.codes > 0)[:, None], given, expected)
        return np.stack(terms, axis=2), np.hstack(
            [opinion.standardised(known), opinion.standardised(expected)]
        )


def _accounts(weights: tuple[float, float, float], opinion: Opinion) -> list[Account]:
    """The hints are as good as most, or half as good, or name other classes than they mean, or are noise."""
    usual = np.array([*weights, 1.0, OTHER])
    ways = np.array(
        [
            SD_TOTAL * usual * [1, 1, 1, 1, 0],
            SD_SPLIT * np.array([1, -1, 0, 0, 0]),
            SD_SURE * np.eye(5)[2],
            SD_OTHER * np.eye(5)[3],
            SD_OTHER * np.eye(5)[4],
        ]
    )
    covariance, nothing = ways.T @ ways, np.eye(5)[4]
    is_answer = np.tile(np.arange(len(opinion.mean)) < opinion.width, 2)
    confused = np.where(is_answer, CONFUSION, MEANING)
    return [
        Account(CHANCES[0], usual, covariance, confused),
        Account(CHANCES[1], (usual + nothing) / 2, covariance, confused),
        Account(CHANCES[2], nothing, 0 * covariance, np.full(len(confused), MEANING)),
        Account(CHANCES[3], nothing, 0 * covariance, 0 * confused),
    ]
