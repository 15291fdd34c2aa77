"""μ is not negative, and sums to m in all, to at most 1 for a row, and to at most a cap for a class."""

from dataclasses import dataclass
from math import ceil, floor

import numpy as np

from fewlabels.pool import Floats, Ints


@dataclass(frozen=True)
class Constraints:
    n_classes: int
    n_rows: int
    batch_size: int
    imbalance: float
    """The paper's ε: how far a class's share of the guesses may exceed an even one."""

    @property
    def cap(self) -> int:
        """Whole, and never so low that no batch exists."""
        allowed = floor((1 / self.n_classes + self.imbalance) * self.batch_size + 1e-9)
        return max(ceil(self.batch_size / self.n_classes), allowed)

    def uniform(self) -> Floats:
        return np.full((self.n_classes, self.n_rows), self.batch_size / (self.n_classes * self.n_rows))

    def round(self, mu: Floats) -> tuple[Ints, Ints]:
        """Rows and guessed classes: m times, take the largest μ whose row is free and class has room."""
        guesses: dict[int, int] = {}
        room = [self.cap] * self.n_classes
        for entry in np.argsort(-mu.T, axis=None, kind="stable").tolist():
            row, guess = divmod(entry, self.n_classes)
            if row not in guesses and room[guess]:
                guesses[row] = guess
                room[guess] -= 1
                if len(guesses) == self.batch_size:
                    break
        return np.array(list(guesses)), np.array(list(guesses.values()))
