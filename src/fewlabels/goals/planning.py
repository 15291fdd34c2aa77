"""The cheapest way to pass the test of `betting.py`, if the model's risks are right.

A plan only decides the cost. The test is valid whatever the plan, and however wrong the risks.

Give each row an exposure H, so that it is drawn with chance p = 1 - exp(-H), and let t be the bet times the
least exposure. If each row is a hit with its risk r, the log of the capital against d hits left is on average

    t * d + sum of r * (p * (t / H + log(1 - t / H)) - t * (1 - p))

and the cost is the sum of p. A Lagrange multiplier splits that into a choice of H for each row. A row whose
best exposure is endless is simply labelled.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from fewlabels.goals.betting import HitTest, bet_for
from fewlabels.goals.rounds import Bet, Round
from fewlabels.goals.situation import MOST_DRAWS_PER_NEW_ROW, Situation
from fewlabels.pool import Floats, Ints

RESTART = 0.75
"""A new attempt must look this much cheaper than going on."""
BINS = 40
_SCALES = np.geomspace(1.02, 40, 28)
_BETS = np.append(1 / (1 + np.geomspace(0.02, 30, 17)), 1e-9)
"""t / H. The last stands for labelling the row."""
_HALVINGS = 11


@dataclass(frozen=True)
class Risks:
    """The open rows in bins, riskiest first."""

    rates: Floats
    sizes: Floats

    @classmethod
    def of(cls, sample: Floats, n_rows: int) -> "Risks":
        """From the risks of a random sample of the rows. The riskiest bins are the smallest."""
        if not len(sample):
            return cls(np.zeros(1), np.zeros(1))
        starts = np.unique((np.linspace(0, 1, BINS, endpoint=False) ** 2 * len(sample)).astype(int))
        sizes = np.diff(starts, append=len(sample))
        return cls(np.add.reduceat(np.sort(sample)[::-1], starts) / sizes, sizes * n_rows / len(sample))

    @property
    def hits(self) -> float:
        return float(self.rates @ self.sizes)

    def after(self, labelled: float, factor: float) -> "Risks":
        """Once that many of the riskiest rows are labelled, and the other risks have shrunk by `factor`."""
        return Risks(self.rates * factor, np.clip(np.cumsum(self.sizes) - labelled, 0, self.sizes))

    def joined(self, other: "Risks", factor: float) -> "Risks":
        """With `factor` times as many of the other's rows."""
        rates, sizes = np.append(self.rates, other.rates), np.append(self.sizes, other.sizes * factor)
        order = np.argsort(-rates)
        return Risks(rates[order], sizes[order])


@dataclass(frozen=True)
class Plan:
    cost: float
    """The labels that it is expected to take."""
    chosen: float
    """How many of the riskiest rows to label before drawing any."""
    found: float
    """The hits that it is expected to turn up."""
    risks: Risks
    bets: Floats
    too_many: float

    def weights(self, risks: Floats) -> Floats:
        """At least 1 for every row."""
        weights = self.bets.max() / np.maximum(self.bets, _BETS[-2])
        return np.interp(risks, self.risks.rates[::-1], weights[::-1])

    def bet(self, attempt: int, too_many: int) -> Bet:
        return bet_for(attempt, float(self.bets.max()), self.too_many + self.found, max(too_many, 1))


def plan(risks: Risks, too_many: float, evidence: float) -> Plan:
    """How to gain that much log capital against `too_many` hits among the rows that stay unanswered."""
    everything = float(risks.sizes.sum())
    if too_many <= 0 or not everything:
        return Plan(everything, everything, risks.hits, risks, np.full_like(risks.rates, _BETS[-1]), 1)
    scales = _SCALES * max(evidence, 0.05) / too_many
    chances = -np.expm1(-scales[:, None] / _BETS)
    losses = scales[:, None] * (1 - chances) - chances * (_BETS + np.log1p(-_BETS))
    spare = scales * too_many - evidence
    weighted = losses[:, None, :] * risks.rates[:, None]

    def best(log_prices: Floats) -> np.ndarray:
        totals = chances[:, None, :] + np.exp(log_prices)[:, None, None] * weighted
        return len(_BETS) - 1 - totals[..., ::-1].argmin(axis=2)  # a tie goes to labelling

    low, high = np.full((2, len(scales)), [[-2.0], [20.0]])
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        enough = np.take_along_axis(losses, best(middle), 1) @ (risks.rates * risks.sizes) <= spare
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    choices = best(high)
    read = np.take_along_axis(chances, choices, 1) * risks.sizes
    cheapest = read.sum(axis=1).argmin()
    bets = _BETS[choices[cheapest]]
    # Only so many rows need be labelled that too few are left to hold that many hits.
    cost = min(float(read[cheapest].sum()), max(everything - too_many + 1, 0))
    chosen = float(risks.sizes[bets == _BETS[-1]].sum())
    return Plan(cost, chosen, float(read[cheapest] @ risks.rates), risks, bets, too_many)


def plan_to_finish(test: HitTest, risks: Risks, too_many: float, stuck: int) -> Plan:
    """A plan for an attempt under way. `stuck` unanswered rows are not among the risks.

    Earlier draws count for more with each hit that is found later, so the plan is made twice.
    """
    first = plan(risks, too_many, test.threshold - test.evidence(too_many + stuck))
    return plan(risks, too_many, test.threshold - test.evidence(too_many + stuck + first.found))


def planned_round(situation: Situation, best: Plan, risks: Floats, ranked: Ints, n: int, bet: Bet) -> Round:
    """The next rows of a plan: the first of `ranked` while it wants those labelled, and then draws."""
    first = situation.until_new(ranked[: MOST_DRAWS_PER_NEW_ROW * n], n)
    if best.chosen >= len(first):
        return Round(situation.n_rows, chosen=first.tolist(), bet=bet)
    chosen, frame = np.split(ranked, [math.ceil(best.chosen)])
    size = situation.round_size(n, best.cost) - int(np.count_nonzero(~situation.labelled[chosen]))
    made = situation.drawing(best.weights(risks), situation.mask(frame), size)
    return replace(made, chosen=chosen.tolist(), bet=bet)
