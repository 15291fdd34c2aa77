"""The guesses of recent batches, kept as plain data until their answers arrive.

β is worked out afresh from these and today's labels, so answers may come back in part or be undone.
Classes may be renumbered between rounds, so a guess names its class by a few labelled rows of that class.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fewlabels.learning import Labels

BATCHES_KEPT = 10
EXAMPLES_KEPT = 5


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
