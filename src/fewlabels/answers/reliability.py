"""How often each person is right, and so which label is the most probable where their answers differ.

For classes this is the model of Dawid and Skene (1979), fitted by expectation maximisation: a row has one
true answer, and each person answers by a confusion matrix of their own. Three things are added.
The matrices are shrunk towards the team's, since few people answer enough rows to fill one. Where the learner
has a held-out guess for a row, that is the row's prior, so that a lone answer can be judged too. And some
rows are hard for everyone, so that people who agree may be wrong together.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np

from fewlabels.answers.correlation import Likelihoods
from fewlabels.answers.task import Answer

if TYPE_CHECKING:  # the pool loads SciPy, for which storing an answer must not wait
    from fewlabels.pool import Floats, Ints

Person: TypeAlias = str | None
"""None stands for whoever made the labels that came with the data."""

USUAL_ACCURACY = 0.9
# A label that is more likely than this to be wrong is worth another answer.
# `python -m benchmarks.people tune` compares other values.
DOUBTED = 0.25
# How many answers each prior is worth: the usual accuracy for the team, the team's for a person, and so on.
# `python -m benchmarks.people priors` compares other values of these and of `SPREAD_PRIOR`.
TEAM_PRIOR, PERSON_PRIOR, CLASS_PRIOR, BIAS_PRIOR, CONFUSION_PRIOR = 10.0, 4.0, 60.0, 4.0, 20.0
# People's slips flatten the learner's probabilities, so these are raised to a power. A share of each is then
# spread evenly, for rows that the learner gets wholly wrong. Every pair is weighed by how well it fits.
CALIBRATIONS = tuple(product((0.6, 1.0, 1.3, 1.7, 2.3, 3.0), (0.003, 0.02, 0.1)))
# Lone answers cannot tell those rows from people's slips. Slips are the commoner, so a pair is less likely by
# this power of its share.
SPREAD_PRIOR = 2.0
MOST_STEPS, SETTLED = 60, 1e-2
# The people are fitted again while the correlation of their errors moves by more than this.
MOST_REFITS, SAME_CORRELATION = 3, 0.03
# Past this many rows, the people and the calibration are fitted to a sample, and a few steps do the rest.
MOST_ROWS, FEW_STEPS = 5_000, 3
TIE = 1e-6


@dataclass(frozen=True)
class Votes:
    """What people have said of the rows, by position."""

    answers: Mapping[int, Mapping[Person, Answer]]
    """Each person's own answer, given without seeing the others."""
    rulings: Mapping[int, Answer] = field(default_factory=dict)
    """These are taken as true."""
    classes: Sequence[int] = ()
    """The numbers of the classes that people could choose from."""

    @property
    def people(self) -> list[Person]:
        return list(dict.fromkeys(person for said in self.answers.values() for person in said))


@dataclass(frozen=True, eq=False)
class Guesses:
    """The learner's predictions for labelled rows, each made without that row's label."""

    positions: Ints
    table: Floats
    """For each row, the probability of each class; or a number and the standard deviation of its error."""
    classes: tuple[int, ...] = ()
    """The class number of each column."""


@dataclass(frozen=True)
class Annotator:
    accuracy: float
    low: float
    high: float
    """The ends of a 90% interval."""
    confusions: list[tuple[Answer, Answer, int]] = field(default_factory=list)
    """The probable truth, the answer that they gave instead, and how often; the commonest first."""
    error: float | None = None
    """For numbers, the standard deviation of their answers around the truth, slips aside."""


class Reliability(Protocol):
    accuracy: dict[Person, float]
    tolerance: float
    """How far apart two answers' targets may lie and still agree."""

    def best(self, position: int, answers: Sequence[Answer]) -> Answer:
        """The most probable label that these answers to a row support. A tie goes to the last."""

    def chance(self, position: int, label: Answer) -> float:
        """The probability that this label of an answered row is right."""

    def annotator(self, person: Person) -> Annotator: ...


class ClassReliability:
    """With several classes to a row, each set of classes counts as one possible answer.

    A row weighs only a few candidates: its answers, the likeliest others, and last "none of these". So the
    cost does not grow with the number of classes. Arrays are rows × candidates, or votes × candidates.
    """

    _likelihoods: Likelihoods

    def __init__(self, votes: Votes, guesses: Guesses | None, *, several: bool) -> None:
        self._votes = votes
        guessed = _usable(guesses, votes)
        # A lone answer with no guess beside it says nothing of its person.
        judged = [
            at for at, said in votes.answers.items() if len(said) > 1 or at in guessed or at in votes.rulings
        ]
        self._index = {position: row for row, position in enumerate(judged)}
        self._people = {person: i for i, person in enumerate(votes.people)}
        cast = [(row, *vote) for row, at in enumerate(judged) for vote in votes.answers[at].items()]
        rulings = {self._index[at]: answer for at, answer in votes.rulings.items() if at in self._index}
        kinds = (
            {(number,) for number in votes.classes} | {answer for *_, answer in cast} | {*rulings.values()}
        )
        self._kinds = sorted(kinds | ({()} if several else set()))
        self._codes = {answer: code for code, answer in enumerate(self._kinds)}
        self.accuracy, self.tolerance = dict.fromkeys(self._people, USUAL_ACCURACY), 0.0
        self._rows = np.array([row for row, *_ in cast], dtype=np.intp)
        self._who = np.array([self._people[person] for _, person, _ in cast], dtype=np.intp)
        self._said = np.array([self._codes[answer] for *_, answer in cast], dtype=np.intp)
        self._expected, self.correlation = np.full(len(self._people), USUAL_ACCURACY), 0.0
        if not cast:
            return
        self._guessed = np.array([at in guessed for at in judged])
        expected = np.tile(np.bincount(self._said, minlength=len(self._kinds)) + 1.0, (len(judged), 1))
        expected /= expected.sum(axis=1, keepdims=True)
        if guesses and guessed:
            table = guesses.table[[guessed[at] for at in judged if at in guessed]]
            expected[self._guessed] = _chances_of(self._kinds, table, guesses.classes, several)
        self._calibrations, steps = CALIBRATIONS if guessed else CALIBRATIONS[:1], MOST_STEPS
        if guessed and len(judged) > MOST_ROWS:
            sample = {at: votes.answers[at] for at in judged[:: len(judged) // MOST_ROWS + 1]}
            pilot = ClassReliability(replace(votes, answers=sample), guesses, several=several)
            self._calibrations, steps = (pilot._calibrations[pilot._log_weights.argmax()],), FEW_STEPS
            self.accuracy |= pilot.accuracy
        self._choose_candidates(expected, {row: self._codes[answer] for row, answer in rulings.items()})
        self._fit(steps)

    def best(self, position: int, answers: Sequence[Answer]) -> Answer:
        chances = [self.chance(position, answer) for answer in answers]
        least = max(chances) * (1 - TIE)
        return [answer for answer, chance in zip(answers, chances, strict=True) if chance >= least][-1]

    def chance(self, position: int, label: Answer) -> float:
        if position in self._votes.rulings:
            return float(label == self._votes.rulings[position])
        if (row := self._index.get(position)) is None:
            return self.accuracy[next(iter(self._votes.answers[position]))]
        candidates, code = self.candidates[row].tolist(), self._codes.get(label)
        fitted = self.posterior.item(row, candidates.index(code)) if code in candidates else 0.0
        return fitted * (1 - self._misled.item(row))

    def annotator(self, person: Person) -> Annotator:
        """From the likelihood of each accuracy, given all that is known of their rows but their answers."""
        accuracies = np.linspace(0, 1, 401)[1:-1]
        expected = self._expected[self._people[person]]
        right, wrong = PERSON_PRIOR * expected, PERSON_PRIOR * (1 - expected)
        log_chances = np.atleast_2d((right - 1) * np.log(accuracies) + (wrong - 1) * np.log1p(-accuracies))
        own = np.flatnonzero(self._who == self._people[person])
        if len(own):
            rows = self._rows[own]
            posteriors = self._priors[:, rows] * self._evidence[rows] / self._totals[:, rows, None]
            others = posteriors / self._likelihoods.of_votes()[own] ** self._worth[rows]
            if_right = (others * self._matches[own]).sum(axis=2)
            if_wrong = (others * ~self._matches[own] * self._likelihoods.slips[own]).sum(axis=2)
            fits = [np.log(each * if_right + (1 - each) * if_wrong).sum(axis=1) for each in accuracies]
            log_chances = log_chances + self._log_weights[:, None] + np.transpose(fits)
        chances = _normalised(np.exp(log_chances - log_chances.max()).sum(axis=0))
        low, high = accuracies[np.searchsorted(np.cumsum(chances), [0.05, 0.95])].tolist()
        return Annotator(float(chances @ accuracies), low, high, self._confusions(own))

    def _confusions(self, own: Ints) -> list[tuple[Answer, Answer, int]]:
        if not len(own):
            return []
        rows = self._rows[own]
        truths = self.candidates[rows, self.posterior[rows].argmax(axis=1)]
        pairs = Counter(zip(truths.tolist(), self._said[own].tolist(), strict=True))
        return [
            (self._kinds[truth], self._kinds[said], count)
            for (truth, said), count in pairs.most_common()
            if truth not in (said, len(self._kinds))
        ]

    def _choose_candidates(self, expected: Floats, rulings: dict[int, int]) -> None:
        n_rows, n_kinds = expected.shape
        named = np.zeros(expected.shape, dtype=bool)
        named[self._rows, self._said] = named[list(rulings), list(rulings.values())] = True
        width = min(n_kinds, int(named.sum(axis=1).max()) + 2)
        likeliest = np.argpartition(-(expected + 2 * named), width - 1, axis=1)[:, :width]
        self.candidates = np.column_stack([likeliest, np.full(n_rows, n_kinds)])
        self._allowed = np.ones(self.candidates.shape, dtype=bool)
        for row, code in rulings.items():
            self._allowed[row] = self.candidates[row] == code
        self._matches = self.candidates[self._rows] == self._said[:, None]

        even = np.append(np.ones(width), n_kinds - width) / n_kinds
        unheard = np.maximum(1 - expected.sum(axis=1), 1e-12)  # sets of classes that nobody has given

        @cache
        def sharpened(power: float) -> Floats:
            weights = expected**power
            chosen = np.take_along_axis(weights, likeliest, axis=1)
            rest = np.maximum(weights.sum(axis=1) - chosen.sum(axis=1), 0)
            rest += unheard * np.minimum(unheard, 1 / n_kinds) ** (power - 1)
            return _normalised(np.column_stack([chosen, rest]))

        self._log_priors = -SPREAD_PRIOR * np.log([spread + 1e-9 for _, spread in self._calibrations])
        self._priors = np.array(
            [(1 - spread) * sharpened(power) + spread * even for power, spread in self._calibrations]
        )

    def _fit(self, steps: int) -> None:
        truths, who, said = np.broadcast_arrays(
            self.candidates[self._rows], self._who[:, None], self._said[:, None]
        )
        groups = _Groups(who, truths, said, len(self._kinds) + 1)
        self._overlap = max((np.bincount(self._rows) > 1)[self._rows].mean(), 0.01)
        slips = np.full(truths.shape, 1 / max(len(self._kinds) - 1, 1))
        right = np.array(list(self.accuracy.values()))[self._who, None]
        self.posterior, following = np.zeros(self.candidates.shape), (right, slips)
        for refit in range(MOST_REFITS + 1):
            if refit:
                priors = self._priors[self._log_weights.argmax()] * self._allowed
                found = self._likelihoods.correlation(priors, MOST_ROWS)
                if abs(found - self.correlation) < SAME_CORRELATION:
                    break
                self.correlation = found
            for _ in range(steps):
                self._likelihoods, before = Likelihoods(self._rows, self._matches, *following), self.posterior
                self._expect(self._likelihoods.of_rows(self.correlation))
                mass = self.posterior[self._rows]
                following = self._accuracies(mass, groups), self._slip_chances(mass, groups)
                if np.abs(self.posterior - before).max() < SETTLED:
                    break
        # Correlated answers count as fewer, so that a crowd is not certain just by its size.
        self._worth = self._likelihoods.worth(self.correlation)
        self._expect(self._worth * self._likelihoods.of_rows())
        # A row that misleads everyone looks like an easy one, so no fit finds it. The correlated part of the
        # usual person's errors is taken to be of that kind. `python -m benchmarks.people crowd` checks this.
        error = 1 - np.median(np.array(list(self.accuracy.values()))[self._who])
        self._misled = self.correlation * error * (np.bincount(self._rows) > 1)

    def _expect(self, log_likelihoods: Floats) -> None:
        """Each row's posterior, averaged over the calibrations by how well each explains all the answers."""
        n_kinds, unguessed = len(self._kinds), ~self._guessed
        if unguessed.any():
            counts = np.bincount(self.candidates[unguessed].ravel(), self.posterior[unguessed].ravel())
            shares = np.append(_normalised(counts[:n_kinds] + CLASS_PRIOR / n_kinds), 0)
            priors = shares[self.candidates[unguessed]]
            priors[:, -1] = np.maximum(1 - priors.sum(axis=1), 1e-12)
            self._priors[:, unguessed] = priors
        log_likelihoods = np.where(self._allowed, log_likelihoods, -np.inf)
        self._evidence = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True))
        self._totals = np.einsum("grc,rc->gr", self._priors, self._evidence)
        self._log_weights = np.log(self._totals).sum(axis=1) + self._log_priors
        weights = _normalised(np.exp(self._log_weights - self._log_weights.max()))
        self.posterior = self._evidence * np.einsum(
            "gr,grc->rc", weights[:, None] / self._totals, self._priors
        )

    def _accuracies(self, mass: Floats, groups: _Groups) -> Floats:
        """Each voter's chance to be right, if the truth is that candidate."""
        hits, n_people = mass * self._matches, len(self._people)
        right, answered = (
            np.bincount(self._who, hits.sum(axis=1), n_people),
            np.bincount(self._who, None, n_people),
        )
        # A person is compared with the rest of the team, or their own answers would count twice.
        team = (right.sum() - right + TEAM_PRIOR * USUAL_ACCURACY) / (len(mass) - answered + TEAM_PRIOR)
        self._expected, overall = team, (right + PERSON_PRIOR * team) / (answered + PERSON_PRIOR)
        self.accuracy = dict(zip(self._people, overall.tolist(), strict=True))
        # Where the truth is none of the candidates, the miss is shared among all classes.
        unplaced = np.bincount(self._who, mass[:, -1], n_people) / len(self._kinds)
        team = team[self._who, None]
        on_class = (_sums(hits, groups.truth) - _sums(hits, groups.own_truth) + CLASS_PRIOR * team) / (
            _sums(mass, groups.truth)
            - _sums(mass, groups.own_truth)
            + CLASS_PRIOR
            + (unplaced.sum() - unplaced)[self._who, None]
        )
        odds = _odds(overall)[self._who, None] * _odds(on_class) / _odds(team)
        usual = odds / (1 + odds)
        # Lone answers say little of a person's bias, so the prior counts for more where they are many.
        worth, own_unplaced = BIAS_PRIOR / self._overlap**2, unplaced[self._who, None]
        own = _shrunk(hits, groups.own_truth, mass, groups.own_truth, usual, worth, own_unplaced)
        own[:, -1] = overall[self._who]
        return own

    def _slip_chances(self, mass: Floats, groups: _Groups) -> Floats:
        """The chance that a wrong answer is the one given: by the person's habits and the team's mix-ups."""
        misses, n_kinds = mass * ~self._matches, len(self._kinds)
        own = misses.sum(axis=1)
        habits = np.full((len(self._people), n_kinds + 1), CONFUSION_PRIOR / n_kinds)
        np.add.at(habits, (self._who, self._said), own)
        others = (habits[:, :-1].sum(axis=1)[self._who] - own)[:, None]
        others = others - np.where(self._matches, 0, habits[self._who[:, None], self.candidates[self._rows]])
        by_habit = (habits[self._who, self._said] - own)[:, None] / np.maximum(others, 1e-9)
        by_team = _shrunk(
            misses, groups.mix_up, misses, groups.truth, 1 / max(n_kinds - 1, 1), CONFUSION_PRIOR
        )
        usual = (np.minimum(by_habit, 1) + by_team) / 2
        return _shrunk(misses, groups.own_mix_up, misses, groups.own_truth, usual, CONFUSION_PRIOR)


class _Groups:
    """For each vote and candidate, its cell in the tables of the team and of its own person."""

    def __init__(self, who: Ints, truths: Ints, said: Ints, size: int) -> None:
        keys = truths, truths * size + said, who * size + truths, (who * size + truths) * size + said
        self.truth, self.mix_up, self.own_truth, self.own_mix_up = (
            np.unique(each, return_inverse=True)[1].reshape(each.shape) for each in keys
        )


def _usable(guesses: Guesses | None, votes: Votes) -> dict[int, int]:
    """Each row's line in the guesses, unless an answer names a class that is newer than they are."""
    if guesses is None:
        return {}
    known = set(guesses.classes)
    return {
        at: line
        for line, at in enumerate(guesses.positions.tolist())
        if at in votes.answers and all(map(known.issuperset, votes.answers[at].values()))
    }


def _chances_of(kinds: list[Answer], table: Floats, classes: tuple[int, ...], several: bool) -> Floats:
    """Rows × kinds: the learner's probability of each whole answer."""
    named = np.array([[number in kind for kind in kinds] for number in classes])
    table = np.clip(table.astype(float), 1e-6, 1 - 1e-6)
    if not several:
        return _normalised(table) @ named
    known = named.sum(axis=0) == [len(kind) for kind in kinds]
    return known * np.exp(np.log(table) @ named + np.log1p(-table) @ ~named)


def _shrunk(
    part: Floats,
    cell: Ints,
    whole: Floats,
    group: Ints,
    prior: Floats | float,
    worth: float,
    beyond: Floats | float = 0.0,
) -> Floats:
    """The share of a group that falls in a cell. Each vote is left out, or it would back itself."""
    return (_sums(part, cell) - part + worth * prior) / (_sums(whole, group) - whole + worth + beyond)


def _sums(values: Floats, cells: Ints) -> Floats:
    """For each value, the total of its cell."""
    return np.bincount(cells.ravel(), values.ravel()).astype(float, copy=False)[cells]


def _odds(chances: Floats | float) -> Floats:
    return np.divide(chances, 1 - chances)


def _normalised(weights: Floats) -> Floats:
    return weights / weights.sum(axis=-1, keepdims=True)
