"""Hints as the model's first guess: hint, predicted hint and confidence, each weighed by the answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewlabels.archive import operation
from fewlabels.hints.hint_model import MEMBERS, HintModel, fit_hint_models
from fewlabels.hints.trust import CLASS_WEIGHTS, CONFIDENCE, HINT, NOISE, NUMBER_WEIGHTS, fit_trust, mixture
from fewlabels.learning import Intervals, Labels, Learner
from fewlabels.learning.kernels import rbf
from fewlabels.learning.model import Model, NumberModel
from fewlabels.learning.operations import ViewMatrices
from fewlabels.learning.priors import FirstGuess
from fewlabels.learning.views import ViewedPool
from fewlabels.pool import Bools, Floats, Pool, Rows

MOST_FITTED, MOST_TAUGHT = 800, 2_000
ANSWERS_TO_SUSPECT, ANSWERS_TO_BELIEVE = 30, 50
# An answer that mends a hint as the features foresaw counts for this much towards ANSWERS_TO_BELIEVE.
FORESEEN_WEIGHT = 0.25
UNCHECKED_CEILING, ANSWERS_TO_CHECK = 0.75, 20
GAMMA, SMOOTH_VARIANCE, INTERCEPT_VARIANCE = 0.5, 1.6, 0.5
# A source counts for this much on a row that it gave no hint, beside those that did.
ABSENT_WEIGHT = 0.05


@dataclass(frozen=True)
class HintPrior:
    """The `Prior` of the hints that come with a learner's pool. It comes last, since it weighs the others."""

    def improve(
        self, guess: FirstGuess, viewed: ViewedPool, rows: Rows, seen: ViewMatrices, targets: np.ndarray
    ) -> FirstGuess:
        if not (models := viewed.kept(fit_hint_models)):
            return guess
        if targets.dtype == bool:
            # The first answers are at the hints' likeliest mistakes, and tell nothing of the other rows.
            foreseen = max(_foreseen_mistakes(model, rows, seen, targets) for model in models)
            telling = len(targets) - (1 - FORESEEN_WEIGHT) * foreseen
            caution = 1 - min(telling / ANSWERS_TO_BELIEVE, 1) ** 0.5
            return _fit(
                guess, HintGuess(guess.level, 1.0, models), CLASS_WEIGHTS, caution, rows, seen, targets
            )
        fullest = max(models, key=lambda model: model.readable_rows)
        level = guess.level if len(targets) else float(fullest.mean[0])
        spread = float(targets.std() if len(targets) > 2 else 0) or fullest.spread
        return _fit(guess, HintGuess(level, spread, models), NUMBER_WEIGHTS, 0.0, rows, seen, targets)


def hint_priors(pool: Pool) -> tuple[HintPrior, ...]:
    return (HintPrior(),) if any(hints.codes.any() for hints in pool.hints.values()) else ()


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
            weight = weights[HINT] + weights[CONFIDENCE] * model.confidence_rank(hints)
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

    def combined(self, guesses: Sequence[Floats], rows: Rows) -> Floats:
        if len(guesses) == 1 or self.log_weights is None:
            return guesses[0]
        return _average(np.array(guesses), self.presence(rows), self.log_weights)

    def design(
        self, model: HintModel, rows: Rows, seen: ViewMatrices, other: Floats | float
    ) -> tuple[Floats, Floats]:
        """The terms, in the order that `trust` gives, and the codes."""
        hints, width = model.hints_of(rows), model.width
        given, expected = model.encode(hints), model.predict(rows, seen)
        readable = hints.readable[hints.codes][:, None]
        hint = (given[:, :width] - self.level) / self.spread * readable
        predicted = model.readable_share * (expected[:, :width] - self.level) / self.spread
        bias = model.readable_share * (model.mean[:width] - self.level) / self.spread
        confident = hint * model.confidence_rank(hints)[:, None]
        alone = model.reliability * predicted * ~readable
        terms = np.broadcast_arrays(
            hint, predicted * readable, confident, alone, model.reliability * bias, self.reliability * other
        )
        known = np.where((hints.codes > 0)[:, None], given, expected)
        return np.stack(terms, axis=2), np.hstack([model.standardised(known), model.standardised(expected)])


@operation("with_or_without_hints")
class WithOrWithoutHints(Model, NumberModel):
    """A model that leans on hints has learnt little else, and is too sure of a row that has none."""

    thread_safe = True
    hinted: Any
    unhinted: Any
    """Fitted and calibrated with the rows' own hints hidden."""

    @property
    def predictor(self) -> WithOrWithoutHints:
        return self

    def probabilities(self, rows: Rows) -> Floats:
        return self._each(rows, lambda model, some: model.probabilities(some))

    def intervals(self, rows: Rows) -> Intervals:
        def columns(model: NumberModel, some: Rows) -> Floats:
            return np.column_stack(list(vars(model.intervals(some)).values()))

        return Intervals(*self._each(rows, columns).T)

    def _each(self, rows: Rows, predict: Callable[[Any, Rows], np.ndarray]) -> np.ndarray:
        has_hint: Bools = np.zeros(len(rows), bool)
        for hints in rows.pool_hints.values():
            has_hint |= hints.codes[rows.positions] > 0
        if has_hint.all() or not has_hint.any():
            return predict(self.hinted if has_hint.all() else self.unhinted, rows)
        both = np.concatenate([predict(self.unhinted, rows[~has_hint]), predict(self.hinted, rows[has_hint])])
        return both[np.argsort(np.argsort(has_hint, kind="stable"))]


@operation("distilled")
class Distilled(Model):
    """A model of another model's labels. It is no surer of a class than that model was."""

    thread_safe = True
    student: Any
    meanings: Floats
    """For each class that the teacher gave, the mean chance of each true class."""

    def probabilities(self, rows: Rows) -> Floats:
        return self.student.probabilities(rows) @ self.meanings


def model_for_new_rows(learner: Learner, labels: Labels) -> Any:
    """The learner's model, and beside it one for rows that come with no hint."""
    model = learner.fit(labels)
    if learner.estimator is not None or not hint_priors(learner.pool):
        return model
    if labels.task.has_classes and not labels.task.multi_label:
        return WithOrWithoutHints(model.predictor, _distilled(learner, labels))
    learner.kept(fit_hint_models)
    return WithOrWithoutHints(model.predictor, learner.without_hints().fit(labels).predictor)


def _distilled(learner: Learner, labels: Labels) -> Distilled:
    """Learns from the mended hints too, since the answered rows alone are few, and the oddest of all."""
    answered = labels.subset(labels.trusted_rows)
    is_guessed = np.any([hints.codes > 0 for hints in learner.pool.hints.values()], axis=0)
    is_guessed[answered.positions] = False
    guessed = np.sort(
        np.random.default_rng(learner.seed).permutation(np.flatnonzero(is_guessed))[:MOST_TAUGHT]
    )
    chances = answered.targets.astype(float)
    if len(guessed):
        chances = np.vstack([chances, learner.classifier(labels).probabilities(learner.pool.take(guessed))])
    positions, unit = np.concatenate([answered.positions, guessed]), np.eye(labels.n_classes, dtype=bool)
    targets, order = unit[chances.argmax(axis=1)], np.argsort(positions)
    priors = tuple(each for each in labels.priors if not isinstance(each, HintPrior))
    taught = replace(labels, positions=positions[order], targets=targets[order], priors=priors, trusted=None)
    meanings = (targets.T @ chances + unit) / (targets.sum(axis=0)[:, None] + 1)
    return Distilled(learner.without_hints().classifier(taught).predictor, meanings.astype(np.float32))


def _foreseen_mistakes(model: HintModel, rows: Rows, seen: ViewMatrices, targets: Bools) -> float:
    """How many answers overrule a hint just as the other rows' hints did.

    A batch of those alone would suggest that a hint is wrong wherever the features disagree with it at all.
    """
    if not len(targets):
        return 0.0
    hints = model.hints_of(rows)
    given, expected = model.encode(hints)[:, : model.width], model.predict(rows, seen)[:, : model.width]
    is_wrong = hints.readable[hints.codes] & ((given > 0.5) != targets).any(axis=1)
    is_foreseen = ((expected > 0.5) == targets).all(axis=1)
    return (1 - model.noise_probability) * np.count_nonzero(is_wrong & is_foreseen)


def _fit(
    guess: FirstGuess,
    unfitted: HintGuess,
    weights: Floats,
    caution: float,
    rows: Rows,
    seen: ViewMatrices,
    targets: Floats,
) -> FirstGuess:
    """`caution` says how far the prior's `weights` are kept against what the answers say."""
    other = guess.held_out - guess.level
    base = unfitted.level + (1 - unfitted.reliability) * other
    standard, fitted = (targets - base) / unfitted.spread, slice(MOST_FITTED)
    view = next(seen[member.view][fitted] for member in MEMBERS if member.view in seen)
    kernel = SMOOTH_VARIANCE * rbf(view, view, GAMMA).astype(np.float64) + INTERCEPT_VARIANCE
    trusts, guesses, reliance = [], [], 0.0
    for model in unfitted.models:
        terms, codes = unfitted.design(model, rows, seen, other)
        # The features may be to blame, so hints with no pattern stand until there are answers.
        suspicion = model.noise_probability * min(len(targets) / ANSWERS_TO_SUSPECT, 1)
        components = mixture(weights, model.width, len(model.mean), suspicion)
        trust = fit_trust(components, terms[fitted], codes[fitted], kernel, standard[fitted])
        trusts.append(trust := trust.towards(weights, terms[fitted], caution))
        guesses.append(np.concatenate([trust.held_out, trust.predict(terms, codes)[MOST_FITTED:]]))
        # The last component says that the hints are noise. A few hints leave most rows to the answers.
        reliance = max(reliance, (1 - (1 - caution) * float(trust.probabilities[-1])) * model.reliability)
    by_row = replace(
        unfitted,
        weights=[trust.weights for trust in trusts],
        confusions=[trust.confusion for trust in trusts],
        log_weights=_source_weights(np.array(guesses), unfitted.presence(rows), standard),
    )
    return replace(
        guess,
        held_out=base + by_row.spread * by_row.combined(guesses, rows),
        by_row=by_row,
        reliance=reliance,
        # Before the first answers, the confidence says only how well the hints agree.
        ceiling=1 - (1 - UNCHECKED_CEILING) * max(1 - len(targets) / ANSWERS_TO_CHECK, 0),
    )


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
