"""Discriminative batch mode active learning (Guo and Schuurmans 2007).

Choose the rows, with guessed labels, that would leave logistic regression surest of the other rows.
The variable μ picks rows and guesses their labels at once. Here it is a table of classes × unlabelled rows.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fewlabels.learning import Labels
from fewlabels.pool import Ints
from fewlabels.strategies.auto import cold_start
from fewlabels.strategies.context import Context, Picks, in_chunks
from fewlabels.strategies.published.common import (
    note_own_model,
    require_flag,
    require_not_negative,
    require_positive,
    require_share,
    rows_holding,
    training_labels,
)
from fewlabels.strategies.published.discriminative_solver import Constraints, Objective, ascend
from fewlabels.strategies.published.logistic import Logistic

BATCHES_KEPT = 10
EXAMPLES_KEPT = 5

MAX_VARIABLES = 20_000
MAX_VALUES = 1_000_000
MAX_BATCH = 500
MAX_COMBINATIONS = 30
BETAS = [2.0**-halvings for halvings in range(11)]


# The guesses of recent batches, kept as plain data until their answers arrive.
#
# β is worked out afresh from these and today's labels, so answers may come back in part or be undone.
# Classes may be renumbered between rounds, so a guess names its class by a few labelled rows of that class.


class CheckedGuess(NamedTuple):
    row: int
    guess: int
    truth: int


@dataclass(frozen=True)
class Guesses:
    batches: list[list[dict[str, list[int]]]]
    """Oldest first. For each class of a batch: the `rows` guessed to have it, and labelled `examples`."""

    @classmethod
    def from_state(cls, state: Any) -> "Guesses":
        return cls(state.get("guesses", []) if isinstance(state, dict) else [])

    def latest_outcomes(self, labels: Labels) -> list[CheckedGuess]:
        """For the answered rows of the latest batch that has any."""
        return next(filter(None, reversed(self._outcomes(labels))), [])

    def with_batch(self, guessed: dict[int, int], labels: Labels) -> "Guesses":
        """Adds guesses, from position to class. Old batches are forgotten, except the one that β rests on."""
        rows, classes = np.array(list(guessed)), np.array(list(guessed.values()))
        batch = [
            {
                "rows": rows[classes == number].tolist(),
                "examples": labels.positions[labels.targets[:, number]][:EXAMPLES_KEPT].tolist(),
            }
            for number in np.unique(classes)
        ]
        answered = [number for number, outcomes in enumerate(self._outcomes(labels)) if outcomes]
        recent = range(len(self.batches))[1 - BATCHES_KEPT :]
        return Guesses([*(self.batches[number] for number in sorted({*answered[-1:], *recent})), batch])

    def _outcomes(self, labels: Labels) -> list[list[CheckedGuess]]:
        answers = dict(zip(labels.positions.tolist(), labels.classes.tolist(), strict=True))
        return [[outcome for group in batch for outcome in _judged(group, answers)] for batch in self.batches]


def _judged(group: dict[str, list[int]], answers: dict[int, int]) -> list[CheckedGuess]:
    votes = Counter(answers[row] for row in group["examples"] if row in answers)
    if not votes:
        return []
    return [
        CheckedGuess(row, votes.most_common(1)[0][0], answers[row]) for row in group["rows"] if row in answers
    ]


@dataclass(frozen=True)
class Discriminative:
    """Guo and Schuurmans' discriminative batch mode active learning (2007).

    Args:
        alpha: The weight of the other rows' entropy.
        epsilon: How far a class's share of the guesses may exceed an even one.
        ridge: The logistic regression's penalty.
        intercept: Whether that model has an intercept.
        beta: The trust in the guesses. By default it follows how the last ones fared.
    """

    alpha: float = 1.0
    epsilon: float = 0.1
    ridge: float = 1.0
    intercept: bool = True
    beta: float | None = None

    def __post_init__(self) -> None:
        require_not_negative(alpha=self.alpha)
        require_share(epsilon=self.epsilon, beta=0 if self.beta is None else self.beta)
        require_positive(ridge=self.ridge)
        require_flag(intercept=self.intercept)

    def __call__(self, context: Context, n: int) -> Picks:
        context.require_classes("discriminative")
        if not context.labels.informative:
            return replace(cold_start(context, n), state=context.state)
        note_own_model(context, "logistic regression")
        answers = _one_class_each(context)
        labels = training_labels(context, answers)
        max_rows = min(MAX_VARIABLES // labels.n_classes, rows_holding(context, MAX_VALUES))
        earlier = Guesses.from_state(context.state)
        beta = self.beta
        if beta is None:
            beta = self._adjusted_beta(context, labels, earlier.latest_outcomes(answers)[:max_rows], max_rows)
        guessed: dict[int, int] = {}

        def choose_among(context: Context, rows: Ints, size: int) -> Picks:
            objective = self._objective(context, labels, rows)
            constraints = Constraints(labels.n_classes, len(rows), size, self.epsilon)
            mu = ascend(partial(objective, beta=beta), constraints)
            chosen, guesses = constraints.round(mu)
            guessed.update(zip(rows[chosen], guesses, strict=True))
            return Picks(rows[chosen], mu[guesses, chosen])

        picks = in_chunks(context, n, choose_among, max_rows=max_rows, max_batch=MAX_BATCH)
        return replace(
            picks, state={"beta": float(beta), "guesses": earlier.with_batch(guessed, answers).batches}
        )

    def _objective(self, context: Context, labels: Labels, rows: Ints) -> Objective:
        features = context.features(np.concatenate([labels.positions, rows]))
        return Objective(Logistic.of(features, self.ridge, self.intercept), labels.targets.T, self.alpha)

    def _adjusted_beta(
        self, context: Context, labels: Labels, outcomes: list[CheckedGuess], max_rows: int
    ) -> float:
        """1 if every guess was right; else the first of 1, ½, … at which the truth gives the higher f."""
        if all(outcome.guess == outcome.truth for outcome in outcomes):
            return 1.0
        answered, guesses, truths = np.array(outcomes).T
        labels = labels.subset(~np.isin(labels.positions, answered))
        rows = np.concatenate([answered, context.sample(max_rows)])
        objective = self._objective(context, labels, rows)

        def value(classes: Ints, beta: float) -> float:
            mu = np.zeros((labels.n_classes, len(rows)))
            mu[classes, range(len(answered))] = 1
            return objective(mu, beta)[0]

        return next((beta for beta in BETAS if value(truths, beta) > value(guesses, beta)), BETAS[-1])


def _one_class_each(context: Context) -> Labels:
    """Each distinct answer as a class. Of multi-label answers, the rarest combinations share one."""
    labels = context.labels
    _, classes, counts = np.unique(
        np.packbits(labels.targets, axis=1), axis=0, return_inverse=True, return_counts=True
    )
    if (labels.targets.sum(axis=1) != 1).any():
        context.note(
            "discriminative guesses one class for a row, so each combination of labels counted as a class"
        )
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        classes = np.minimum(ranks, MAX_COMBINATIONS)[classes]
    return Labels(labels.positions, classes[:, None] == np.unique(classes), labels.task)
