"""How far to work ahead: so far that nobody waits, and no further, as early picks miss later answers."""

import math
from collections import deque
from itertools import pairwise
from statistics import median_high

BATCH = 5
LEAST_IN_HAND = 2
FIRST_HAND = 20  # lasts until a person's pace, and the model's, are known
MOST_IN_HAND = 400
GRID_PAGE = 20
SAFETY = 2.5
WINDOW = 8


class Pace:
    """When one person gave their last few answers, which after an outage is not when those arrived."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=WINDOW)

    def note_answer(self, now: float) -> None:
        self._times.append(now)

    @property
    def is_known(self) -> bool:
        return len(self._times) >= 3

    def reserve(self, deal_seconds: float) -> int:
        """When a hand is down to this many rows, more must be on their way."""
        if not self.is_known:
            return LEAST_IN_HAND
        # The median gap, so that neither a coffee break nor a double click counts.
        gap = median_high(later - earlier for earlier, later in pairwise(sorted(self._times)))
        answers_meanwhile = deal_seconds / max(gap, 0.05)
        return min(LEAST_IN_HAND + math.floor(SAFETY * answers_meanwhile), MOST_IN_HAND // 2)

    def top_up(self, in_hand: int, deal_seconds: float) -> int:
        """How many rows to deal this person, if there is a deal now."""
        reserve = self.reserve(deal_seconds)
        full = reserve + max(BATCH, reserve // 2) if self.is_known else FIRST_HAND
        return max(0, full - in_hand)


def grid_hand(n_classes: int) -> int:
    """So many rows that one guess is likely to fill a page of the grid."""
    return min(GRID_PAGE * max(n_classes, 3) // 2 + GRID_PAGE, MOST_IN_HAND // 2)
