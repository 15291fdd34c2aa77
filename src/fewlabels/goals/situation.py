"""What a goal is given: the answers, the rows that are out, the rounds so far and the learner."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from fewlabels.answers.classes import ClassList
from fewlabels.goals.rounds import Draws, Round, draw, frame_changes
from fewlabels.goals.settling import Settlement
from fewlabels.learning import Labels, Learner, Predictions
from fewlabels.pool import Bools, Floats, Ints, Rows

G = TypeVar("G")
T = TypeVar("T")

SURVEYED = 10_000
DRAWING = int.from_bytes(b"draw")
# A pass over a pool this large is slow. So its rounds draw ahead, and the passes grow only as a logarithm.
LARGE_POOL, AHEAD = 50_000, 0.25
MOST_DRAWS_PER_NEW_ROW = 4
SETTLED = "settled"


@dataclass(frozen=True, eq=False)
class Groups:
    """A way to divide the rows, such as by region."""

    names: list[str]
    codes: Ints
    """For each row, the index of its group's name."""
    values: Sequence[object] = ()
    """Each group as users see it, such as the number that its name spells."""

    @cached_property
    def members(self) -> dict[str, Ints]:
        order = np.argsort(self.codes, kind="stable")
        starts = np.searchsorted(self.codes[order], np.arange(1, len(self.names)))
        return dict(zip(self.names, np.split(order, starts), strict=True))


@dataclass(frozen=True, eq=False)
class Situation:
    """Rows are named by position."""

    labels: Labels
    n_rows: int
    numbers: Sequence[int]
    """The class number of each column of the labels."""
    pending: Collection[int] = ()
    skipped: Collection[int] = ()
    rounds: Sequence[Round] = ()
    learner: Learner | None = None
    """None where no model can be fitted now. A goal can still say whether it is met."""
    seed: int = 0
    order: Callable[[], Sequence[int]] = tuple
    """The answered rows, in the order of their first answers."""
    classes: ClassList | None = None
    merged: Mapping[int, int] = field(default_factory=dict)
    """From the number of each class that was merged away to the one that stands for it."""
    guesses: Callable[[int], Predictions] | None = None
    """The guesses that the round with this index froze."""
    originals: Callable[[], Ints] | None = None
    """For each row, the first of its duplicates."""
    described: Callable[[str], Rows | None] | None = None
    """The features of a text, where the rows are texts."""
    people: Sequence[str] = ()
    """Those whose answers count."""
    has_imported: bool = False
    """Whether some labels came with the data."""
    settlement: Settlement | None = None
    """In a team, which labels a test may take as the truth. Otherwise it takes them all."""
    groups: Callable[[str], Groups] | None = None
    """The groups that a column, a date's period or the appended files make."""
    survey_weights: Floats | None = None
    forecasts: Callable[[int], Floats] | None = None
    """The forecast for every row that the round with this index stored."""
    ids: Callable[[list[int]], list[Any]] = list
    """From positions to the rows' ids."""
    inapplicable: Collection[int] | None = None
    """For a question with a condition: the rows that people's answers have ruled out."""
    likely_to_apply: Callable[[], Bools] | None = None

    @cached_property
    def _kept(self) -> dict[Any, Any]:
        return {}

    @cached_property
    def columns(self) -> dict[int, int]:
        """The column of each class number, former ones too."""
        columns = {number: column for column, number in enumerate(self.numbers)}
        return columns | {old: columns[new] for old, new in self.merged.items() if new in columns}

    @cached_property
    def draws(self) -> Draws:
        return Draws(self.rounds)

    @cached_property
    def labelled(self) -> Bools:
        return self.mask(self.labels.positions)

    @cached_property
    def settled(self) -> Bools:
        """The rows whose truth a test takes as known."""
        labelled = self.labels.positions[self.settlement.settled if self.settlement else slice(None)]
        return self.mask(labelled) | self.mask(self.inapplicable or ())

    @cached_property
    def disputed(self) -> Bools:
        """The rows that only a ruling can settle."""
        return self.mask(self.labels.positions[self.settlement.disputed] if self.settlement else ())

    @cached_property
    def is_stuck(self) -> Bools:
        """The rows that are not settled, and that nobody will be asked about."""
        return (self.mask(self.skipped) | self.disputed) & ~self.settled

    @cached_property
    def is_open(self) -> Bools:
        """The rows that can be asked now. In a team, that includes labelled ones that are not settled."""
        return ~(self.settled | self.is_stuck | self.mask(self.pending))

    @cached_property
    def is_out(self) -> Bools:
        """The rows that are not settled, and are in someone's batch."""
        return ~(self.settled | self.is_stuck | self.is_open)

    @cached_property
    def applies(self) -> Bools:
        """The rows that an export would label now. For a question with a condition, it takes a model."""
        if self.inapplicable is None:
            return np.ones(self.n_rows, dtype=bool)
        return self.likely_to_apply() if self.learner and self.likely_to_apply else self.labelled

    @property
    def answers_per_row(self) -> float:
        return self.settlement.answers_per_row if self.settlement else 1.0

    def grouped(self, by: str) -> Groups:
        assert self.groups
        return self.groups(by)

    def subject(self, name: str) -> str:
        """What a round is about. Settled rows and one person's answers make two different tests."""
        return f"{name} {SETTLED}".strip() if self.settlement else name

    @property
    def model(self) -> Any:
        assert self.learner
        return self.learner.fit(self.labels)

    def kept(self, make: Callable[[G, "Situation"], T], goal: G) -> T:
        """`make(goal, self)`, computed once, since a goal is asked several things about one situation."""
        if goal not in self._kept:
            self._kept[goal] = make(goal, self)
        return self._kept[goal]

    def mask(self, positions: Collection[int] | Ints) -> Bools:
        mask = np.zeros(self.n_rows, dtype=bool)
        mask[np.asarray(positions if isinstance(positions, np.ndarray) else list(positions), np.intp)] = True
        return mask

    def with_pending(self, positions: Collection[int]) -> "Situation":
        return replace(self, pending={*self.pending, *positions}) if positions else self

    def sample(self) -> Rows:
        """The open rows, or a random part of many, for a forecast."""
        assert self.learner
        rows = np.flatnonzero(self.is_open)
        if len(rows) > SURVEYED:
            rows = np.sort(np.random.default_rng([self.seed, 1]).choice(rows, SURVEYED, replace=False))
        return self.learner.pool.take(rows)

    def scan(self, function: Callable[..., Any], merge: Callable[[list[Any]], Any] = np.concatenate) -> Any:
        """`function(model, rows)` of every block of the pool."""
        assert self.learner
        model = self.model
        return self.learner.pool.map_blocks(partial(function, model), merge, threaded=model.thread_safe)

    def ranked(self, scores: Floats, wanted: Bools) -> Ints:
        """The wanted rows, highest first. The seed breaks ties, and not the order of the file."""
        shuffled = np.random.default_rng([self.seed, 4]).permutation(np.flatnonzero(wanted))
        return shuffled[np.argsort(-scores[shuffled], kind="stable")]

    def round_size(self, n: int, needed: float) -> int:
        ahead = min(AHEAD * len(self.labels), needed) if self.n_rows > LARGE_POOL else 0
        return max(n, int(ahead))

    def until_new(self, rows: Ints, n: int) -> Ints:
        """The first of the rows, up to the nth that has no label. The others wait for a second person."""
        return rows[: int(np.searchsorted(np.cumsum(~self.labelled[rows]), n)) + 1 if n else 0]

    def drawing(self, weights: Floats, frame: Bools, n: int, within: Bools | None = None) -> Round:
        """A round that draws n rows with no label, from the frame or the part of it `within` a group."""
        reachable = frame if within is None else frame & within
        if not n or not reachable.any():
            return Round(self.n_rows)
        drawn = draw(
            weights, reachable, n * (MOST_DRAWS_PER_NEW_ROW if self.settlement else 1), self.stream()
        )
        made = self.round_of(self.until_new(drawn, n), weights, frame)
        return replace(made, total=float(weights[reachable].sum(dtype=float)))

    def stream(self) -> np.random.Generator:
        """The next round's own random numbers, which nothing else has used."""
        return np.random.default_rng([self.seed, DRAWING, len(self.rounds), self.n_rows])

    def round_of(self, drawn: Ints, weights: Floats, frame: Bools) -> Round:
        closed, reopened = frame_changes(self.rounds, frame)
        return Round(
            self.n_rows,
            drawn=drawn.tolist(),
            weights=weights[drawn].tolist(),
            total=float(weights[frame].sum(dtype=float)),
            closed=closed,
            reopened=reopened,
        )
