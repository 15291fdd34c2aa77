"""Keeps rows in each person's hand, choosing the next ones in the background while they answer.

The project is the only record of who holds what, so nothing here is updated after a lapse or a `release`.
"""

import logging
import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from statistics import median_high
from typing import Any

from fewlabels.errors import InputError
from fewlabels.project import Project
from fewlabels.web.cards import Card, CardMaker
from fewlabels.web.worker import Runner

IDLE_SECONDS = 30 * 60
ACTIVE_SECONDS = 60  # a page that is merely open gets no new rows, or it would hold some for ever
AWAY_SECONDS = 60  # someone inactive for this much longer loses a goal's random rows to those at work
RETRY_SECONDS = 2
FIRST_GUESS_SECONDS = 2.0  # for a deal, until some have been timed
LEAST_DEAL = 3

# How far to work ahead: so far that nobody waits, and no further, as early picks miss later answers.
BATCH = 5
LEAST_IN_HAND = 2
FIRST_HAND = 20  # lasts until a person's pace, and the model's, are known
MOST_IN_HAND = 400
GRID_PAGE = 20
SAFETY = 2.5
WINDOW = 8

logger = logging.getLogger(__name__)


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


@dataclass
class _Seat:
    pace: Pace = field(default_factory=Pace)
    active_until: float = -math.inf
    grid_rows: int = 0
    """How many rows to hold while this person uses the grid."""
    ran_dry_at: float = -math.inf
    """When a deal last brought this person nothing, or -inf if the last one brought rows."""


@dataclass(frozen=True)
class Queue:
    cards: list[Card]
    settled: dict[str, list[str]]
    """By id, the questions that this person is not asked of that row."""
    exhausted: bool
    """Whether the pool has no more for this person."""
    filling: bool
    """Whether more rows are on their way."""
    problem: str | None
    """Why no rows can be chosen, if so."""


class Prefetcher:
    def __init__(
        self,
        project: Project,
        runner: Runner,
        maker: CardMaker,
        when_free: Callable[[], None],
        people: Callable[[], Collection[str]],
        idle_seconds: float = IDLE_SECONDS,
    ) -> None:
        """`when_free` is other work for the model, done after a deal if nobody needs another at once.

        `people` gives those whose links are valid now. Nobody else is dealt rows.
        """
        self.idle_seconds = idle_seconds
        self._project = project
        self._runner = runner
        self._maker = maker
        self._when_free = when_free
        self._people = people
        self._seats: dict[str, _Seat] = defaultdict(_Seat)
        self._cards: dict[Any, Card] = {}
        self._durations: deque[float] = deque([FIRST_GUESS_SECONDS] * 2, maxlen=8)
        self._problem: str | None = None
        self._started = time.monotonic()
        self._wake = threading.Event()
        self._stopped = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._work, name="prefetcher", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._wake.set()

    def wake(self) -> None:
        """Run `when_free` soon, even if nobody needs rows."""
        self._wake.set()

    def note_answer(self, person: str, given_at: float) -> None:
        self._seats[person].pace.note_answer(given_at)

    def rest(self, person: str) -> None:
        """Deal no more to this person until they are next active."""
        self._seats[person].active_until = -math.inf

    def queue(self, person: str, *, active: bool, grid: bool, whole: bool) -> Queue:
        """The rows that this person holds now. If they are `active`, more are dealt in good time."""
        seat = self._seats[person]
        asked, names = self._project.open_questions(person, lapsing_only=True), self._project.questions
        ids = list(asked)
        if active:
            seat.active_until = time.monotonic() + ACTIVE_SECONDS
            seat.grid_rows = (
                grid_hand(max(len(self._project.question(name).classes) for name in names)) if grid else 0
            )
            if self._is_short(seat, len(ids)):
                self._wake.set()
        # Rows that were dealt a moment ago are still being read, and as a rule nobody waits for those.
        cards = self._cards
        ready = [cards[id_] for id_ in takewhile(cards.__contains__, ids)]
        if whole or not ready:
            ready = self._read(ids)
        is_dry = seat.ran_dry_at > -math.inf
        filling = len(ready) < len(ids) or (active and not is_dry and self._is_short(seat, len(ids)))
        settled = {str(id_): [name for name in names if name not in own] for id_, own in asked.items()}
        return Queue(ready, settled, is_dry and not ids, filling, self._problem)

    def _work(self) -> None:
        self._attempt(lambda: self._runner.run(len))  # starts the embedding before anyone asks
        while self._wake.wait() and not self._stopped.is_set():
            self._wake.clear()
            self._attempt(self._deal)

    def _attempt(self, step: Callable[[], object]) -> None:
        try:
            step()
            self._problem = None
        except Exception as error:  # the page says why no rows come, and its next request tries again
            if not isinstance(error, InputError | OSError):
                logger.exception("choosing rows failed")
            self._problem = getattr(error, "strerror", None) or str(error)
            self._stopped.wait(RETRY_SECONDS)

    def _deal(self) -> None:
        """One fit serves everyone, so all hands are filled whenever one is short."""
        started, is_first = time.monotonic(), not self._cards
        if wanted := self._wanted():
            self._release_absent()
            for person, n in self._runner.run(_deal_rows, wanted, self.idle_seconds).items():
                self._seats[person].ran_dry_at = -math.inf if n else time.monotonic()
            held = [id_ for person in list(self._seats) for id_ in self._held_by(person)]
            self._cards = dict(zip(held, self._read(held), strict=True))
        if not self._wanted():
            self._when_free()
        if wanted and not is_first:  # that one also waited for the texts to be embedded
            self._durations.append(time.monotonic() - started)

    def _release_absent(self) -> None:
        """A goal cannot be met while its random rows are out, so the others would label in vain."""
        if not any(self._project.question(name).goal for name in self._project.questions):
            return
        for person in self._people():
            last_active = max(self._seats[person].active_until, self._started)
            is_away = time.monotonic() > last_active + AWAY_SECONDS
            if is_away and self._project.measuring(self._held_by(person)):
                self._project.release(person, lapsing_only=True)

    def _wanted(self) -> dict[str, int]:
        """How many rows each active person has room for; nothing until one of them is short."""
        now, seconds = time.monotonic(), self._deal_seconds
        seats = {
            person: seat for person in self._people() if (seat := self._seats[person]).active_until > now
        }
        in_hand = {person: len(self._held_by(person)) for person in seats}
        if not any(self._is_short(seat, in_hand[person]) for person, seat in seats.items()):
            return {}
        # Someone who has only just begun may be as quick as anyone, and could not wait for the deal after.
        quickest = max((seat.pace for seat in seats.values()), key=lambda pace: pace.reserve(seconds))
        paces = {person: seat.pace if seat.pace.is_known else quickest for person, seat in seats.items()}
        room = {
            person: max(pace.top_up(in_hand[person], seconds), seats[person].grid_rows - in_hand[person])
            for person, pace in paces.items()
        }
        return {person: n for person, n in room.items() if n}

    @property
    def _deal_seconds(self) -> float:
        """The second slowest of the recent deals, since one stall or a laptop's sleep is an outlier."""
        return sorted(self._durations)[-2]

    def _is_short(self, seat: _Seat, in_hand: int) -> bool:
        worth_asking = time.monotonic() - seat.ran_dry_at > RETRY_SECONDS
        reserve = max(seat.pace.reserve(self._deal_seconds), seat.grid_rows - GRID_PAGE // 2)
        return worth_asking and in_hand <= reserve

    def _held_by(self, person: str) -> list[Any]:
        return self._project.pending(person, lapsing_only=True)

    def _read(self, ids: list[Any]) -> list[Card]:
        cards = self._cards
        if missing := [id_ for id_ in ids if id_ not in cards]:
            cards.update(zip(missing, self._maker.cards(missing), strict=True))
        return [cards[id_] for id_ in ids]


def _deal_rows(project: Project, wanted: dict[str, int], idle_seconds: float) -> dict[str, int]:
    """How many rows each person got. Nobody takes much of what is left, or a latecomer would get none."""
    status = project.status()
    most = max(LEAST_DEAL, (status.rows - status.labelled - status.skipped - status.pending) // 10)
    if status.labelled == status.rows:  # only second opinions are left, and a fit on every label is slow
        most = FIRST_HAND
    wanted = {person: min(n, most) for person, n in wanted.items()}
    return {
        person: len(batch) for person, batch in project.ask_many(wanted, idle_seconds=idle_seconds).items()
    }
