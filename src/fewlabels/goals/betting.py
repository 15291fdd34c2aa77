"""A test that few hits are left among the unanswered rows. It stays valid however often it is read.

A hit is a wrong guess, or a row of the class that is sought. Suppose that the frame holds m hits, that its
weights add up to W, and that a row of weight w is drawn. For any bet b in [0, 1) made before the draw,

    (1 - b * hit / w) / (1 - b * m / W)

has mean 1. So the product over the draws is a martingale, and by Ville's inequality the chance that it ever
reaches 1 / alpha is at most alpha (Waudby-Smith and Ramdas 2020; Stark's ALPHA, 2023). Each factor grows with
m and is smaller for a hit, so a row without an answer can safely be counted as a hit. In a team, a row
counts as answered once it is settled.
"""

from bisect import bisect_left
from collections.abc import Sequence
from math import log

import numpy as np

from fewlabels.goals.rounds import Bet, Draws, Round, frame_after
from fewlabels.pool import Bools, Floats

ALPHA = 0.05
FIRST_SHARE = 0.9
BOLDEST = 0.995


def alpha_of(attempt: int) -> float:
    """The chance of a false pass that each attempt may take. Over all attempts it adds up to `ALPHA`."""
    return ALPHA * (FIRST_SHARE if attempt == 0 else (1 - FIRST_SHARE) / (attempt * (attempt + 1)))


def bet_size(stake: Floats, caution: Floats, hits: Floats) -> Floats:
    """Falls as the supposed hits grow, while bet × hits does not, since `caution` is at most 1."""
    return np.minimum(stake / (stake + caution * np.maximum(hits - stake, 0)), BOLDEST)


def attempts(rounds: Sequence[Round], subject: str) -> list[Round]:
    """The first round of each attempt."""
    firsts: dict[int, Round] = {}
    for each in rounds:
        if each.bet and each.subject == subject:
            firsts.setdefault(each.bet.attempt, each)
    return list(firsts.values())


def threshold(earlier: Sequence[Round], n_rows: int) -> float:
    """The log of the capital that an attempt needs after these. A pool that has grown is a new question."""
    return -log(alpha_of(sum(each.n_rows == n_rows for each in earlier)))


class HitTest:
    """The latest attempt on a subject, judged by the answers that stand now."""

    def __init__(self, draws: Draws, subject: str, hits: Bools, answered: Bools, void: bool = False) -> None:
        """The draws of a `void` attempt do not count."""
        begun = attempts(draws.rounds, subject)
        self.subject, self.attempt, self.void = subject, len(begun) - 1, void
        self.first = begun[-1] if begun else None
        self.threshold = threshold(begun[:-1], begun[-1].n_rows if begun else len(hits))
        self.next_threshold = threshold(begun, len(hits))
        self.unanswered = int(np.count_nonzero(~answered))
        self._draws, self._found = draws, hits & answered

        possible = hits | ~answered
        mine = draws.of_rounds([self.counts(each) for each in draws.rounds]).astype(bool)
        outside = draws.outside(possible[draws.moved].astype(float))
        for size in {each.n_rows for each in draws.rounds}:
            outside[draws.pool_sizes == size] += np.count_nonzero(possible[size:])  # appended later
        # What each frame held, beside the hits among the rows that are unanswered now.
        self._inside = np.count_nonzero(self._found) - outside[mine]
        self._possible, heard = possible[draws.positions[mine]], answered[draws.positions[mine]]
        self._weights, self._totals = draws.weights[mine], draws.totals[mine]
        bets = [(each.bet.stake, each.bet.caution) if each.bet else (0, 0) for each in draws.rounds]
        self._bets = draws.of_rounds(np.reshape(bets, (-1, 2)))[mine].T
        self.draws, self.hits = int(heard.sum()), int((self._possible & heard).sum())

    def counts(self, each: Round) -> bool:
        mine = each.bet is not None and (each.subject, each.bet.attempt) == (self.subject, self.attempt)
        return mine and not self.void

    def rejects(self, left: int) -> bool:
        """Whether the answers rule out that `left` or more of the unanswered rows are hits."""
        return left > self.unanswered or (left > 0 and bool(self._log_capital(left).max() >= self.threshold))

    @property
    def refuted(self) -> bool:
        """Whether the draws rule out even the hits that are known, so that the attempt proves nothing."""
        return bool(self._log_capital(0).max() >= self.threshold)

    def most_left(self) -> int:
        """The upper confidence bound on the hits among the unanswered rows."""
        return max(bisect_left(range(self.unanswered + 2), True, key=self.rejects) - 1, 0)

    def most_claimed(self, allowed: int) -> int:
        """The bound to show. Hits that people found on their own help to pass the test, and no further.

        Each lowers `most_left` by one, so a bulk correction would seem to leave hardly any.
        """
        most = self.most_left()
        if self.first is None or self.void:
            return most
        until_first = self._draws.rounds[: self._draws.rounds.index(self.first) + 1]
        volunteered = self._found & frame_after(until_first, len(self._found))
        volunteered[self._draws.picked()] = False
        more = int(np.count_nonzero(volunteered[: self.first.n_rows]))
        claimed = min(most + more, self.unanswered)
        return min(claimed, allowed) if most <= allowed else claimed

    def evidence(self, left: float) -> float:
        """The log of the capital against `left` hits, after the last draw."""
        return float(self._log_capital(left)[-1])

    def _log_capital(self, left: float) -> Floats:
        supposed = np.clip(left + self._inside, 0, self._totals)
        bets = bet_size(self._bets[0], self._bets[1], supposed)
        gains = np.log1p(-bets * self._possible / self._weights) - np.log1p(-bets * supposed / self._totals)
        return np.concatenate([[0], np.cumsum(gains)])


def bet_for(attempt: int, size: float, supposed: float, too_many: float) -> Bet:
    """The bet that has this size where the frame is supposed to hold that many hits.

    It may stake all where the frame holds just `too_many`: after one more hit, that count no longer matters.
    """
    stake = min(size * supposed, too_many)
    caution = (1 / size - 1) * stake / max(supposed - stake, 1e-9)
    return Bet(attempt, float(stake), float(min(caution, 1)))
