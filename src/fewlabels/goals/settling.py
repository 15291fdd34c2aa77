"""When the answers of several people settle a row, so that a test may take its label as the truth.

People are taken to answer independently, each right with a chance of their own. An answer then adds the log
of its person's odds to the evidence for that label, and a row is asked again until the doubt that is left is
small: Wald's sequential test. The model has no say, since its guesses are what is being tested.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fewlabels.pool import Bools, Floats, Ints

MOST_OPTIONS = 4
"""However many classes there are, wrong answers gather on a few, so they may well agree."""
MOST_ACCURATE = 0.99
LEAST_ODDS = 2.0
"""Nobody waits for the answer of a person whose word is worth less than this."""
DISPUTED = 0.3
"""A row that everyone has answered needs a ruling if more doubt than this is left."""
SIMULATED_ROWS = 4_000


@dataclass(frozen=True)
class BlindAnswers:
    """Every answer that a person gave without seeing the others. Rows count among the labelled ones."""

    rows: Ints
    people: Ints
    targets: np.ndarray
    """For each answer, in the form of `Labels.targets`, and then any classes that no label has."""
    accuracies: Floats
    """For each person."""
    ruled: Bools
    """For each row, whether its label is a ruling."""
    skips: tuple[Ints, Ints] = (np.empty(0, np.intp), np.empty(0, np.intp))
    """The rows that someone skipped, or answered with the label in view, and who did."""
    confidence: Floats | None = None
    """For each row, the chance that its label is right, by all that is known. It only aims the draws."""
    tolerance: float = 0.0
    """How far a number may lie from its row's label and still agree with it."""
    absent: tuple[int, ...] = ()
    """The people for whose answers no row waits."""

    def of_class(self, column: int) -> "BlindAnswers":
        """These answers as yes or no for one class."""
        return replace(self, targets=self.targets[:, [column]])


@dataclass(frozen=True)
class Settlement:
    """Arrays have an entry for each labelled row."""

    settled: Bools
    disputed: Bools
    """Not settled, and nobody is left to ask."""
    doubt: Floats
    """The chance that the label is wrong, by people's answers alone."""
    n_answers: Ints
    confidence: Floats
    most_doubt: float
    least_error: Callable[[], float]
    """The share of rows that would stay wrong or disputed if everyone answered them, at best."""

    @property
    def mean_doubt(self) -> float:
        """Of the rows that answers have settled."""
        counted = self.settled & (self.n_answers > 1)
        return float(self.doubt[counted].mean()) if counted.any() else 0.0

    @property
    def answers_per_row(self) -> float:
        """What it takes to settle a row. The first few rows count for little."""
        finished = self.n_answers[(self.settled | self.disputed) & (self.n_answers > 1)]
        return float((finished.sum() + 2.3 * 20) / (len(finished) + 20))


def settle(
    answers: BlindAnswers, labels: np.ndarray, most_doubt: Floats | float, odds_against: Floats | float = 1.0
) -> Settlement:
    """A row is settled by a ruling, or by two or more answers that agree and leave at most `most_doubt`.

    Once everyone has answered, a clear lead settles it too.

    Args:
        answers: What people said.
        labels: The targets of the labels that stand.
        most_doubt: How likely a settled label may still be wrong, while there is someone left to ask.
        odds_against: For each label, how much rarer it is than its rivals before anyone answers.
    """
    n_rows, n_options = len(labels), _n_options(labels)
    weights = _log_odds(answers.accuracies, n_options)
    codes = _answer_codes(answers, labels)
    width = max(int(codes.max(initial=0)) + 1, n_options)
    evidence = np.zeros((n_rows, width))
    np.add.at(evidence, (answers.rows, codes), weights[answers.people])
    rivals = np.exp(np.minimum(evidence[:, 1:] - evidence[:, :1], 50))
    odds = np.maximum(rivals.sum(axis=1) - (width - n_options) * np.exp(-evidence[:, 0]), 0) * odds_against
    doubt = np.where(answers.ruled, 0, odds / (1 + odds))

    present = ~np.isin(np.arange(len(weights)), answers.absent)
    useful = present & (weights >= np.log(LEAST_ODDS))
    rows, people = np.concatenate([(answers.rows, answers.people), answers.skips], axis=1)
    # Even a team of which little is expected gives every row two answers.
    n_answers = np.bincount(answers.rows, minlength=n_rows)
    everyone_asked = (np.bincount(rows, useful[people], n_rows) >= useful.sum()) & (
        (n_answers > 1) | (np.bincount(rows, present[people], n_rows) >= max(present.sum(), 2))
    )
    agreed = np.bincount(answers.rows, codes == 0, n_rows) > 1
    settled = answers.ruled | (agreed & (doubt <= np.where(everyone_asked, DISPUTED, most_doubt)))
    return Settlement(
        settled,
        everyone_asked & ~settled,
        doubt,
        n_answers,
        1 - doubt if answers.confidence is None else answers.confidence,
        float(np.max(most_doubt, initial=0)),
        partial(_least_error, answers, n_answers, n_options),
    )


def _n_options(labels: np.ndarray) -> int:
    """How many answers compete for a row."""
    return int(np.clip(labels.shape[1], 2, MOST_OPTIONS)) if labels.dtype == bool else MOST_OPTIONS


def _log_odds(accuracies: Floats, n_options: int) -> Floats:
    right = np.clip(accuracies, 1 / n_options, MOST_ACCURATE)
    return np.log(right * (n_options - 1) / (1 - right))


def _answer_codes(answers: BlindAnswers, labels: np.ndarray) -> Ints:
    """0 for an answer that agrees with its row's label. The row's other answers count up from 1."""
    standing = np.pad(labels[answers.rows], ((0, 0), (0, answers.targets.shape[1] - labels.shape[1])))
    differs = (np.abs(answers.targets.astype(float) - standing) > answers.tolerance).any(axis=1)
    keys = np.column_stack([answers.rows[differs], answers.targets[differs]])
    distinct, index = np.unique(keys, axis=0, return_inverse=True)
    ranks = np.arange(len(distinct)) - np.searchsorted(distinct[:, 0], distinct[:, 0])
    codes = np.zeros(len(differs), dtype=np.intp)
    codes[differs] = 1 + ranks[index.ravel()]
    return codes


def _least_error(answers: BlindAnswers, n_answers: Ints, n_options: int) -> float:
    """By simulation, with each person as accurate as the rows that they share with others still allow."""
    shared = np.bincount(answers.people, n_answers[answers.rows] > 1, len(answers.accuracies))
    error = np.sqrt(answers.accuracies * (1 - answers.accuracies) / np.maximum(shared, 1))
    accuracies = np.minimum(answers.accuracies + 2 * error, 1)
    rng = np.random.default_rng(0)
    evidence, votes = np.zeros((2, SIMULATED_ROWS, n_options))
    for accuracy, weight in zip(accuracies, _log_odds(accuracies, n_options), strict=True):
        said = (rng.random(SIMULATED_ROWS) > accuracy) * rng.integers(1, n_options, SIMULATED_ROWS)
        evidence[np.arange(SIMULATED_ROWS), said] += weight
        votes[np.arange(SIMULATED_ROWS), said] += 1
    doubt = 1 - 1 / np.exp(evidence - evidence.max(axis=1, keepdims=True)).sum(axis=1)
    return float(np.mean((evidence.argmax(axis=1) != 0) | (votes[:, 0] < 2) | (doubt > DISPUTED)))
