"""The goal that every class's share, or the mean number, is known to within a stated distance.

After a few rows that only teach, every row is drawn at random, more often where the model is unsure. So each
one both teaches and measures. The goal is met when the intervals are narrow enough. That moment depends on
their width and not on where they lie, as in Chow and Robbins's fixed-width interval, so looking after every
batch does not bias it. Until then the intervals are widened, since they are read many times.

With `by`, each group has the goal for itself, and rows are drawn only from the groups that have not met it.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from scipy.special import stdtrit

from fewlabels.answers import Task
from fewlabels.errors import InputError
from fewlabels.goals.betting import ALPHA
from fewlabels.goals.estimation import SURPRISES, Z_95, Estimator, Means, joint_margins, measures
from fewlabels.goals.goal import (
    REMEDIES,
    USUAL_DOUBT,
    Goal,
    Progress,
    Proposal,
    beyond_the_team,
    outlook,
    reference,
    what_is_assumed,
)
from fewlabels.goals.rounds import Expected, Round, awaited
from fewlabels.goals.settling import BlindAnswers, Settlement, settle
from fewlabels.goals.situation import Situation
from fewlabels.goals.spec import spec_of
from fewlabels.learning.model import Model, NumberModel
from fewlabels.pool import Bools, Floats, Ints, Rows
from fewlabels.wording import amount, counted, shown

FEWEST_LABELS, FEWEST_DRAWS, MANY_STUCK = 20, 40, 10
FINAL_SHARE = 0.9
"""Of the 5%, for the intervals that meet the goal. The rest is left for the looks before."""
WIDEST = 1.7
"""How much wider the intervals are while the goal is far."""
DOUBT_SHARE = 0.2
"""The doubt that a settled label may keep, as a share of the distance allowed."""
# These constants decide only the cost.
TEACHING = 0.1
"""The share of the labels that only teach."""
FLOORS = (0.6, 0.8, 1.1, 1.6, 2.5, 4)
"""Rows less doubtful than this multiple of the mean are all drawn alike. The cheapest is taken."""
LIGHTEST = 0.2
"""So are rows whose survey weight is below this share of the mean."""
NARROWING = 1.5
"""Draws grow as the precision to this power. It is below 2 since the model improves meanwhile."""
DISTRUST = 0.1
"""Added to every row's variance when rounds are weighed, as a share of a toss-up's."""
STORING_GROWTH, MOST_STORED = 1.4, 20_000_000
"""Each row's forecast is stored whenever the labels have grown so much, up to that many cells."""

METHOD = (
    "Rows were drawn at random with known chances. The model's forecast for all rows is corrected by its "
    "errors on the drawn ones (the difference estimator), so a poor model only widens the intervals. They "
    "hold for all classes at once{}, by a normal approximation that allows for errors not yet seen. A "
    "skipped row may be anything. The intervals cover the labelling of these rows, not how they were sampled."
)


@dataclass(frozen=True)
class Interval:
    """The means of some rows, with the ends of their intervals."""

    means: Means
    low: Floats
    high: Floats
    margin: float = 0.0
    """The largest margin for sampling error."""
    met: bool = False

    @classmethod
    def plain(cls, means: Means) -> "Interval":
        """With a 95% interval for each column by itself."""
        return cls(means, *means.bounds(means.margins))

    @property
    def distances(self) -> Floats:
        return np.maximum(self.high - self.means.values, self.means.values - self.low)


@dataclass(frozen=True)
class Shares(Goal):
    kind: ClassVar[str] = "shares"
    within: float
    by: str = ""

    def __post_init__(self) -> None:
        if not 0 < self.within < math.inf:
            raise InputError(
                f"within is a distance above 0, such as 0.02 for two points, not {self.within:g}"
            )
        if not isinstance(self.by, str):
            raise InputError(f"by is the name of one column, not {self.by!r}")

    def require(self, task: Task) -> None:
        if task.has_classes and self.within >= 0.5:
            raise InputError(
                f"within={self.within:g} says nothing of a share: for two points, write 0.02 or 2%"
            )

    def settle(self, answers: BlindAnswers, situation: Situation) -> Settlement:
        labels = situation.labels
        most_doubt = DOUBT_SHARE * self.within if labels.task.has_classes else USUAL_DOUBT
        return settle(answers, labels.targets, min(most_doubt, USUAL_DOUBT))

    def awaited(self, situation: Situation) -> list[int]:
        """A few appended rows are labelled, so that the earlier draws still count. Many need new draws."""
        state = situation.kept(_State, self)
        rows = awaited(situation.rounds, partial(measures, situation), situation.is_open)
        wanted = situation.mask(np.concatenate([np.empty(0, np.intp), *state.unmet.values()]))
        rows = [row for row in rows if wanted[row]]
        for members in state.unmet.values():
            is_member, is_open = situation.mask(members), members[situation.is_open[members]]
            sizes = Counter[int]()
            for each in situation.rounds:
                sizes[each.n_rows] += int(is_member[each.drawn].sum()) if measures(situation, each) else 0
            few = [size for size, draws in sizes.items() if np.count_nonzero(is_open >= size) <= draws]
            rows += is_open[is_open >= min(few, default=situation.n_rows)].tolist()
        return list(dict.fromkeys(rows))

    def is_met(self, situation: Situation) -> bool:
        return not situation.kept(_State, self).unmet

    def intervals(self, situation: Situation) -> dict[str, Interval]:
        """For each group, intervals that hold for all classes at once. With no `by`, its name is empty."""
        return situation.kept(_State, self).intervals

    def propose(self, situation: Situation, n: int) -> Proposal:
        if len(situation.labels) < FEWEST_LABELS and not situation.labelled.all():
            return Proposal(from_strategy=n)
        state = situation.kept(_State, self)
        needed = {name: state.draws_needed(name) for name in state.unmet}
        teaching = len(situation.labels) + len(situation.pending) < TEACHING * sum(needed.values())
        if teaching and not any(each.expected for each in situation.rounds):
            return Proposal(from_strategy=n)
        frame, scan = situation.is_open, _Scan(situation, state.forecast.focus)
        weights = _draw_weights(scan.spreads, state.forecast.floor, frame)
        survey_weights = state.estimator.weights
        weights *= np.maximum(survey_weights / max(LIGHTEST * survey_weights.mean(), survey_weights.min()), 1)
        rounds: list[Round] = []
        for name, size in state.allocation(needed, situation.round_size(n, sum(needed.values()))).items():
            members = situation.mask(state.unmet[name])
            made = replace(situation, rounds=[*situation.rounds, *rounds]).drawing(
                weights, frame, size, members
            )
            made = scan.completed(made, weights, frame & members, is_first=not rounds)
            rounds.append(replace(made, group=[self.by, name] if self.by else None))
            frame = frame & ~situation.mask(made.drawn)
        rows = [row for each in rounds for row in each.drawn]
        if not rows:
            return Proposal(from_strategy=n)
        return Proposal(rows, rounds, forecasts=scan.to_store)

    def progress(self, situation: Situation) -> Progress:
        state, has_classes = situation.kept(_State, self), situation.labels.task.has_classes
        distance = partial(_distance, has_classes)
        what = "each class's share" if has_classes else "the mean"
        what += " of all rows" if situation.inapplicable is not None else ""
        what += f" in each group by {shown(self.by)}" if self.by else ""
        within = f"to within {distance(self.within)}"
        judge = "" if situation.settlement else f", going by {reference(situation)}"
        measured = {name: each for name, each in state.intervals.items() if each.means.is_measured}
        share = low = high = None
        if widest := max(measured.values(), key=lambda each: each.distances.max(), default=None):
            column = widest.distances.argmax()
            share, low, high = (
                float(each[column]) for each in (widest.means.values, widest.low, widest.high)
            )
        labels_left: int | None = 0
        if state.unmet:
            warning = beyond_the_team(situation, self.within) if has_classes else ""
            if any(each.means.doubt > self.within for each in measured.values()):
                warning = warning or f"People's answers leave more doubt than the goal allows. {REMEDIES}"
            labels_left, blocked = (None, False) if warning else state.labels_left()
            parts = [f"Goal: know {what} {within}{judge}.", warning]
            if (n_groups := len(state.groups)) > 1:
                parts.append(f"It is met in {n_groups - len(state.unmet):,} of {counted(n_groups, 'group')}.")
            elif widest:
                parts.append(f"So far it is within {distance(widest.distances.max())}.")
            text = " ".join(filter(None, [*parts, outlook(self, situation, labels_left, blocked)]))
        else:
            text = f"Goal met: {what} is known {within}{judge}, at 95% confidence."
        draws = sum(each.means.draws for each in state.intervals.values())
        method = (
            f"{METHOD.format(', in each group by itself' if self.by else '')} {what_is_assumed(situation)}"
        )
        title, figures = f"know {what} {within}{judge}", (labels_left, share, low, high, draws)
        return Progress(self.kind, spec_of(self), title, self.within, not state.unmet, text, *figures, method)


def _distance(has_classes: bool, distance: float) -> str:
    """Rounded up. "Within 5%" could be read as a twentieth of the share."""
    text = amount(distance, has_classes, math.ceil)
    return text.replace("%", " percentage point" + "s" * (text != "1%"))


def check_proposal(situation: Situation, drawn: list[int]) -> Proposal:
    """The round of a check, which gave every open row the same chance."""
    width, weights = situation.labels.targets.shape[1], np.ones(situation.n_rows)
    scan = _Scan(situation, np.full(width, 1 / width))
    made = situation.round_of(np.array(drawn), weights, situation.is_open)
    made = scan.completed(made, weights, situation.is_open, is_first=True)
    return Proposal(drawn, [made], forecasts=scan.to_store)


class _State:
    """The goal in one situation."""

    def __init__(self, goal: Shares, situation: Situation) -> None:
        self.within, self.situation, self.estimator = goal.within, situation, Estimator(situation)
        everything = {"": np.arange(situation.n_rows)}
        groups = situation.grouped(goal.by).members if goal.by and situation.groups else everything
        self.groups = {name: rows for name, rows in groups.items() if self.estimator.weights[rows].any()}
        self.intervals = {
            name: self._interval(means)
            for name, rows in self.groups.items()
            if (means := self.estimator.means(rows))
        }
        met = {name for name, each in self.intervals.items() if each.met}
        self.unmet = {name: rows for name, rows in self.groups.items() if name not in met}

    @cached_property
    def forecast(self) -> "_Forecast":
        return _Forecast(self, max(self.unmet.values(), key=len))

    def margins(self, errors: Floats, unseen: Floats | float) -> Floats:
        """The surprises get no correction for the number of classes, since the same draws look for all."""
        # Where two classes exclude each other, a miss of one is the same event as a miss of the other.
        mirrored = len(errors) == 2 and self.estimator.adds_up
        return np.hypot(joint_margins(errors, FINAL_SHARE * ALPHA * (2 if mirrored else 1)), Z_95 * unseen)

    def draws_needed(self, name: str) -> float:
        """How many more a group needs besides those that are out, by its draws or else by the model."""
        situation, rows, interval = self.situation, self.groups[name], self.intervals.get(name)
        n_open, n_out = (int(mask[rows].sum()) for mask in (situation.is_open, situation.is_out))
        drawn = interval.means.draws if interval else 0
        if interval and drawn >= FEWEST_DRAWS and (room := self._room(interval)) > 0:
            more = drawn * max((interval.margin / room) ** NARROWING - 1, 0)
            needed = more * (n_open + n_out) / max(more + n_open + n_out + drawn, 1)
        else:
            needed = self.forecast.draws(rows, self.forecast.floor) - drawn * (drawn < FEWEST_DRAWS)
        return min(max(needed - n_out, 1), n_open)

    def allocation(self, needed: dict[str, float], n: int) -> dict[str, int]:
        """n draws, shared among the groups by their need, and beyond that by the rows that they have left."""
        names, wanted = list(needed), np.ceil(list(needed.values())).astype(np.intp)
        left = np.array([self.situation.is_open[self.groups[name]].sum() for name in names]) - wanted
        sizes = _shared_out(n, wanted)
        sizes += _shared_out(n - sizes.sum(), left)
        return {name: int(size) for name, size in zip(names, sizes, strict=True) if size}

    def labels_left(self) -> tuple[int | None, bool]:
        """A forecast, and whether rows that are skipped or disputed put the goal out of reach."""
        situation = self.situation
        for name, rows in self.unmet.items():
            interval, n_stuck = self.intervals.get(name), situation.is_stuck[rows].sum()
            no_room = interval and interval.means.draws >= FEWEST_DRAWS and self._room(interval) <= 0
            if (no_room and n_stuck >= MANY_STUCK) or (situation.settled | situation.is_stuck)[rows].all():
                return None, True
        if not situation.learner or len(situation.labels) < FEWEST_LABELS:
            return None, False
        return max(math.ceil(sum(map(self.draws_needed, self.unmet)) * situation.answers_per_row), 1), False

    def _room(self, interval: Interval) -> float:
        """What missing answers and doubt leave of the distance allowed."""
        means = interval.means
        return self.within - float(np.maximum(means.most - means.values, means.values - means.least).max())

    def _interval(self, means: Means) -> Interval:
        student = float(stdtrit(max(means.draws - 1, 3), 0.99) / stdtrit(1e9, 0.99))
        margins = self.margins(means.errors, means.unseen) * student
        interval = Interval(means, *means.bounds(margins), float(margins.max()))
        distance = interval.distances.max()
        proved = not margins.any() or (means.ceiling - means.floor).max() <= self.within
        if distance <= self.within and (means.draws >= FEWEST_DRAWS or proved):
            return replace(interval, met=True)
        low, high = means.bounds(margins * np.clip((distance / self.within) ** 3, 1, WIDEST))
        return replace(interval, low=low, high=high)


class _Forecast:
    """What the model expects of the open rows. It is tuned for the largest group."""

    def __init__(self, state: _State, largest: Ints) -> None:
        self._state, situation = state, state.situation
        self._variances: Floats = np.zeros((1, situation.labels.targets.shape[1]))
        if situation.is_open.any():
            self._variances = situation.model.moments(situation.sample())[1]
        # The classes that are hardest to count decide when the goal is met.
        hardness = self._variances.mean(axis=0, dtype=float)
        self.focus = (hardness / max(hardness.max(), 1e-300)) ** 2 + 1e-9
        self.focus /= self.focus.sum()
        self._per_draw = {floor: self._one_draw(floor) for floor in FLOORS}
        self.floor = min(FLOORS, key=partial(self.draws, largest))

    def draws(self, rows: Ints, floor: float) -> float:
        """The draws that a group of rows needs in all."""
        n_open = int(self._state.situation.is_open[rows].sum())
        # The squared margin, as a share of the one allowed, is scatter / n + unseen / n².
        scatter, unseen = self._per_draw[floor] * (n_open / len(rows) / self._state.within) ** 2
        n = float(scatter / 2 + math.sqrt(scatter**2 / 4 + unseen))
        return float(min(max(n / (1 + n / max(n_open, 1)), FEWEST_DRAWS), n_open))

    def _one_draw(self, floor: float) -> Floats:
        weights = _draw_weights(np.sqrt(self._variances @ self.focus), floor, slice(None))
        variances = weights.mean() * (self._variances / weights[:, None]).mean(axis=0)
        unseen = self._state.situation.labels.task.has_classes * SURPRISES * (Z_95 * weights.mean()) ** 2
        return np.array([self._state.margins(np.sqrt(variances), 0).max() ** 2, unseen])


class _Scan:
    """The model's forecast for every row of the pool, and how unsure it is."""

    def __init__(self, situation: Situation, focus: Floats) -> None:
        self._situation = situation
        table = situation.scan(partial(_means_and_spread, focus))
        self._means, self.spreads = table[:, :-1], table[:, -1].astype(float)
        self._means[~situation.applies] = 0
        earlier = [each.expected for each in situation.rounds if each.n_rows == situation.n_rows]
        stored = max((each.stored for each in earlier if each), default=0)
        is_due = len(situation.labels) > STORING_GROWTH * stored and self._means.size <= MOST_STORED
        self.to_store = self._means if is_due else None

    def completed(self, made: Round, weights: Floats, frame: Bools, is_first: bool) -> Round:
        """The round with what the model expects of it."""
        situation, labels = self._situation, self._situation.labels
        counts = np.ones(situation.n_rows) if situation.survey_weights is None else situation.survey_weights
        toss_up = 0.25 if labels.task.has_classes else float(labels.targets.var()) or 1.0
        variances = (self.spreads**2 + DISTRUST * toss_up) * counts**2 / weights
        expected = Expected(
            list(situation.numbers),
            np.einsum("i,ij->j", counts * frame, self._means).tolist(),
            self._means[made.drawn].tolist(),
            float(made.total * variances[frame].sum()) or 1.0,
            float((counts / weights)[frame].max()),
            len(labels) if is_first and self.to_store is not None else 0,
        )
        return replace(made, subject=situation.subject(""), expected=expected)


def _means_and_spread(focus: Floats, model: Model | NumberModel, rows: Rows) -> Floats:
    means, variances = model.moments(rows)
    return np.column_stack([means, np.sqrt(variances @ focus).astype(means.dtype)])


def _draw_weights(spreads: Floats, floor: float, frame: Bools | slice) -> Floats:
    return np.maximum(spreads / max(floor * float(spreads[frame].mean()), 1e-30), 1)


def _shared_out(n: int, limits: Ints) -> Ints:
    """Up to n, in proportion to the limits and within them."""
    if limits.sum() <= n:
        return limits.copy()
    return np.diff(np.cumsum(limits) * n // limits.sum(), prepend=0)
