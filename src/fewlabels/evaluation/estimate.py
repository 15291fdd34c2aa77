"""The running estimates of the accuracy, and of each class's precision and recall."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from fewlabels.evaluation.results import ClassFigures, Estimate
from fewlabels.learning.calibration import HeldOutScores
from fewlabels.pool import Floats, Ints

Z_90 = 1.645
# Estimates near a half are less sure than sampling alone explains. It is a power of 4p(1 − p).
MIDDLE_POWER = 0.15
# A kind of mistake that n labels have not met may still be this many rows in n.
UNSEEN_ERRORS = 0.5

# A row is a close call for a class whose score is within this of changing the answer.
CLOSE_CALL = 0.25
# The calibrator's word on a class's precision counts as this many held-out rows.
PRIOR_ROWS = 5
# Standard deviations in log-odds: of one example, and of what more examples do not average out.
EXAMPLE_ERROR, CLASS_ERROR = 1.5, 0.5


def estimate_accuracy(evidence: HeldOutScores, n_unanswered: int) -> Estimate:
    estimate = float(evidence.task.decide(evidence.probabilities).confidence.mean())
    sizes = len(evidence.held_out), evidence.selection_bias, n_unanswered
    low, high = accuracy_interval(likely_accuracies(evidence), *sizes, evidence.correction.errors)
    # Unfamiliar rows may be as right as the others, or all wrong.
    return Estimate(estimate, float(np.clip(low * (1 - evidence.unfamiliar), 0, estimate)), float(high))


def likely_accuracies(evidence: HeldOutScores) -> Floats:
    """Two estimates, the lower first: with the cautious cap on each row's confidence, and without it."""
    capped = evidence.task.decide(evidence.calibrated(evidence.unanswered)).confidence.mean()
    return np.sort([capped, evidence.corrected_confidence])


def accuracy_interval(
    accuracies: Floats, n_labels: int, selection_bias: float, n_unanswered: int, errors: Sequence[float]
) -> tuple[float, float]:
    """A 90% interval that reaches below the first of two estimates, and above the second.

    On the arcsine scale, n random rows give any share a standard deviation of 0.5 / √n. `errors` holds what
    takes the place of that 0.5, what selection bias adds to it, and what more labels do not average out.
    """
    of_labels = np.hypot((errors[0] + errors[1] * selection_bias) / n_labels**0.5, errors[2])
    of_labels = of_labels * (4 * accuracies * (1 - accuracies)) ** MIDDLE_POWER
    below, above = Z_90 * np.hypot(of_labels, 0.5 / n_unanswered**0.5)
    lower, upper = np.arcsin(accuracies**0.5)
    low, high = np.sin(np.clip([lower - below, upper + above], 0, np.pi / 2)) ** 2
    return low - UNSEEN_ERRORS / n_labels, high


def around(share: float, deviation: float) -> tuple[float, float]:
    """A 90% interval for a share whose log-odds have this standard deviation."""
    low, high = expit(logit(share) + Z_90 * deviation * np.array([-1, 1])).tolist()
    return low, high


@dataclass(frozen=True, eq=False)
class ClassCounts:
    """For each class, expected numbers of rows among the unanswered ones."""

    hits: Floats
    guessed: Floats
    members: Floats
    close_calls: Floats
    examples: Ints
    """The labelled rows of the class."""
    tested: Ints
    """The held-out rows that were guessed as the class."""

    @classmethod
    def of(cls, evidence: HeldOutScores, examples: Ints, n_unanswered: int) -> "ClassCounts":
        calibrator, probabilities = evidence.calibrator, evidence.probabilities
        answers = evidence.task.chosen(probabilities)
        guessed, said = answers.sum(axis=0), (probabilities * answers).sum(axis=0)

        # One calibrator serves all classes, and flatters one that the model cannot find.
        tested = calibrator.answers(evidence.held_out)
        right, expected = (
            logit(((tested * each).sum(axis=0) + PRIOR_ROWS / 2) / (tested.sum(axis=0) + PRIOR_ROWS))
            for each in (evidence.targets, calibrator(evidence.held_out))
        )
        hits = guessed * expit(logit(said / np.maximum(guessed, 1)) + right - expected)

        missed = probabilities.sum(axis=0) - said
        close_calls = (calibrator.gaps(evidence.unanswered) < CLOSE_CALL).sum(axis=0)
        counts = np.array([hits, guessed, hits + missed, close_calls]) * n_unanswered / len(probabilities)
        return cls(counts[0], counts[1], counts[2], counts[3], examples, tested.sum(axis=0))

    @property
    def mentions(self) -> Floats:
        """The denominator of F1 over all rows, where the labelled ones count as right."""
        return np.maximum(self.members + self.guessed + 2 * self.examples, 1)

    @property
    def f1(self) -> Floats:
        return 2 * (self.hits + self.examples) / self.mentions

    @property
    def missed(self) -> Floats:
        """The share of the class's rows, labelled or not, that an export would miss."""
        return (self.members - self.hits) / np.maximum(self.members + self.examples, 1)


def estimate_classes(counts: ClassCounts, names: Sequence[Any], unfamiliar: float) -> list[ClassFigures]:
    figures = []
    for c, name in enumerate(names):
        precision = _share(
            counts.hits[c], counts.guessed[c], min(counts.tested[c], counts.examples[c]), unfamiliar
        )
        recall = _share(counts.hits[c], counts.members[c], counts.examples[c], unfamiliar)
        # No model can get the only example of a class right without having seen it.
        figures.append(ClassFigures(name, *((precision, recall) if counts.examples[c] > 1 else (None, None))))
    return figures


def _share(hits: float, total: float, n_rows: int, unfamiliar: float) -> Estimate | None:
    """`n_rows` labelled rows bear on it."""
    if total <= 0:
        return None
    estimate, slack = float(hits / total), 1 / (n_rows + 2) + 1 / (total + 2)
    low, high = around(estimate, float(np.hypot(EXAMPLE_ERROR / (n_rows + 1) ** 0.5, CLASS_ERROR)))
    low, high = low * (1 - unfamiliar) - slack, high + unfamiliar + slack
    return Estimate(estimate, float(max(low, 0)), float(min(high, 1)))
