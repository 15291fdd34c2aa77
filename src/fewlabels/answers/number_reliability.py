"""How precise each person's numbers are, and the most probable number where their answers differ.

An answer is the true number plus normal noise of that person's own size. Or, at a rate of their own, it is a
slip, which says nothing of the row. The learner's held-out guess counts as one more voter, who can show that
an answer is a slip but never moves a label. All this is fitted by expectation maximisation.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fewlabels.answers.reliability import MOST_STEPS, TIE, Annotator, Guesses, Person, Votes
from fewlabels.answers.task import Answer

if TYPE_CHECKING:  # the pool loads SciPy, for which storing an answer must not wait
    from fewlabels.pool import Floats, Ints

# All sizes are in units of the answers' spread.
TOLERANCE = 0.5
"""A number counts as right within this distance of the truth."""
USUAL_NOISE, LEAST_NOISE, USUAL_SLIPS = 0.1, 1e-3, 0.05
NOISE_PRIOR, SLIP_PRIOR = 2.0, 8.0  # how many answers each prior is worth
WILDEST, SETTLED = 1e6, 1e-3
DOMINANT = 0.99
"""An answer with this share of the weight stands as it was given."""


class _Rows:
    """The rows that have the same number of votes, each sorted by value. Arrays are rows × votes.

    A hypothesis says which votes are no slips. Those lie together, so only runs of neighbours are tried.
    """

    def __init__(self, votes: Floats) -> None:
        """`votes` holds a value, a voter and a factor on that voter's noise, for each vote."""
        self.values, self.voters, self.scales = votes[..., 0], votes[..., 1].astype(np.intp), votes[..., 2]
        n = self.values.shape[1]
        runs = [(0, 0), *((first, end) for first in range(n) for end in range(first + 1, n + 1))]
        self.members = np.array([[first <= i < end for i in range(n)] for first, end in runs], dtype=float)

    def expect(self, noise: Floats, slips: Floats) -> None:
        """Each hypothesis's probability, and the mean and variance of the truth under it."""
        self.precisions = precisions = (noise[self.voters] * self.scales) ** -2.0
        rates, members = slips[self.voters], self.members[1:].T
        total = precisions @ members
        means = (precisions * self.values) @ members / total
        self.misses = np.square(self.values[:, None, :] - means[:, :, None]) * members.T
        noisy = np.log1p(-rates) + np.log(precisions / (2 * np.pi)) / 2
        fits = noisy @ members - (self.misses * precisions[:, None, :]).sum(axis=2) / 2
        fits += np.log(2 * np.pi / total) / 2 + _log_density(means)
        slipped = (np.log(rates) + _log_density(self.values)) @ (1 - self.members.T)
        joint = np.column_stack([np.zeros(len(fits)), fits]) + slipped
        weights = np.exp(joint - joint.max(axis=1, keepdims=True))
        self.weights, self.means, self.variances = (
            weights / weights.sum(axis=1, keepdims=True),
            means,
            1 / total,
        )

    def counts(self, n_voters: int) -> Floats:
        """For each voter: their votes, those that are no slips, and the latter's squared errors."""
        kept = self.weights @ self.members
        squares = np.einsum("rh,rhv->rv", self.weights[:, 1:], self.misses)
        squares += (self.weights[:, 1:] * self.variances) @ self.members[1:]
        columns = np.ones_like(kept), kept, squares / self.scales**2
        return np.array([np.bincount(self.voters.ravel(), each.ravel(), n_voters) for each in columns])

    def chance_near(self, row: int, value: float) -> float:
        """That the truth lies within the tolerance of this value."""
        hypotheses = zip(self.weights[row, 1:], self.means[row], self.variances[row], strict=True)
        return float(sum(weight * _within(value - mean, variance) for weight, mean, variance in hypotheses))


class NumberReliability:
    def __init__(self, votes: Votes, guesses: Guesses | None) -> None:
        self._votes = votes
        self._people = {person: i for i, person in enumerate(votes.people)}
        learner, judge = len(self._people), len(self._people) + 1
        values = np.array([answer[0] for said in votes.answers.values() for answer in said.values()] or [0.0])
        self._centre = float(np.median(values))
        distances = np.abs(values[values != self._centre] - self._centre)
        self.spread = 1.5 * float(np.median(distances)) if len(distances) else 1.0
        guessed = (
            dict(zip(guesses.positions.tolist(), guesses.table.tolist(), strict=True)) if guesses else {}
        )
        by_size: dict[int, list[list[tuple[float, int, float]]]] = defaultdict(list)
        self._places: dict[int, tuple[int, int]] = {}
        for at, said in votes.answers.items():
            cast = [(self._scaled(answer[0]), self._people[person], 1.0) for person, answer in said.items()]
            if at in votes.rulings:
                cast.append((self._scaled(votes.rulings[at][0]), judge, 1.0))
            if at in guessed:
                guess, deviation = guessed[at]
                cast.append((self._scaled(guess), learner, max(deviation / self.spread, LEAST_NOISE)))
            if len(cast) > 1:  # a lone answer says nothing of its person
                self._places[at] = len(cast), len(by_size[len(cast)])
                by_size[len(cast)].append(sorted(cast))
        self._groups = {size: _Rows(np.array(rows)) for size, rows in by_size.items()}
        self._fit()
        self.tolerance = TOLERANCE * self.spread
        self.accuracy = {
            person: float((1 - self.slips[i]) * _within(0, self.noise[i] ** 2))
            for person, i in self._people.items()
        }

    def best(self, position: int, answers: Sequence[Answer]) -> Answer:
        """Of the answers that are no slips: a number that most of them are, or their weighted mean."""
        size, row = self._places[position]
        rows = self._groups[size]
        given = {self._scaled(answer[0]): answer[0] for answer in answers}
        voters: Ints = rows.voters[row]
        offered = np.isin(rows.values[row], list(given)) & (voters < len(self._people))
        subsets = (rows.members * offered).astype(bool)
        chances = (subsets[:, None] == subsets).all(axis=2) @ rows.weights[row] * subsets.any(axis=1)
        likeliest = subsets[chances >= chances.max() * (1 - TIE)]
        with_last = likeliest[(likeliest & (rows.values[row] == self._scaled(answers[-1][0]))).any(axis=1)]
        kept = (with_last if len(with_last) else likeliest)[0]
        numbers = [given[value] for value in rows.values[row, kept].tolist()]
        commonest, count = Counter(numbers).most_common(1)[0]
        if 2 * count > len(numbers):
            return (commonest,)
        weights = rows.precisions[row, kept]
        if weights.max() > DOMINANT * weights.sum():
            return (numbers[weights.argmax()],)
        digits = 1 - math.floor(math.log10(max(numbers) - min(numbers)))
        return (round(float(np.average(numbers, weights=weights)), digits),)

    def chance(self, position: int, label: Answer) -> float:
        if position in self._votes.rulings:
            return float(label == self._votes.rulings[position])
        if position not in self._places:
            return self.accuracy[next(iter(self._votes.answers[position]))]
        size, row = self._places[position]
        return self._groups[size].chance_near(row, self._scaled(label[0]))

    def annotator(self, person: Person) -> Annotator:
        """An answer narrows the interval as far as the other votes settle whether it is right."""
        from scipy.special import betaincinv

        own = (at for at in self._places if person in self._votes.answers[at])
        chances = np.array([self.chance(at, self._votes.answers[at][person]) for at in own])
        accuracy = float(chances.sum() + min(self.accuracy[person], 0.9)) / (len(chances) + 1)
        settled = max(len(chances) - (chances * (1 - chances)).sum() / (accuracy * (1 - accuracy)), 0) + 2
        low, high = betaincinv(
            settled * accuracy + 0.5, settled * (1 - accuracy) + 0.5, [0.05, 0.95]
        ).tolist()
        error = float(self.noise[self._people[person]]) * self.spread
        return Annotator(accuracy, low, high, error=error)

    def _scaled(self, value: float) -> float:
        return min(max((value - self._centre) / self.spread, -WILDEST), WILDEST)

    def _fit(self) -> None:
        """The last two voters are the learner and whoever rules. The second is all but exact."""
        usual = np.array([USUAL_NOISE] * len(self._people) + [1.0, LEAST_NOISE])
        self.noise, self.slips = usual, np.append(np.full(len(usual) - 1, USUAL_SLIPS), 1e-9)
        for _ in range(MOST_STEPS):
            counts = np.zeros((3, len(usual)))
            for rows in self._groups.values():
                rows.expect(self.noise, self.slips)
                counts += rows.counts(len(usual))
            cast, kept, squares = counts
            noise = np.sqrt((squares + NOISE_PRIOR * usual**2) / (kept + NOISE_PRIOR))
            slips = (cast - kept + SLIP_PRIOR * USUAL_SLIPS) / (cast + SLIP_PRIOR)
            noise[-1], slips[-1] = self.noise[-1], self.slips[-1]
            if np.abs([np.log(noise / self.noise), slips - self.slips]).max() < SETTLED:
                break
            self.noise, self.slips = noise, slips


def _log_density(values: Floats) -> Floats:
    """Of a true number or a slip, before anything is known of the row: Cauchy's, for its long tails."""
    return -np.log(np.pi * (1 + values**2))


def _within(offset: float, variance: float) -> float:
    """The chance that a normal variable with this mean and variance lies within the tolerance of 0."""
    unit = math.sqrt(2 * variance)
    return (math.erf((TOLERANCE - offset) / unit) + math.erf((TOLERANCE + offset) / unit)) / 2
