"""Asks a language model about many rows, adapting to the server's speed and to the fields that it takes."""

import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

from fewlabels.hints.client import (
    ChatClient,
    Filtered,
    LLMError,
    NoReply,
    Rejected,
    RowFailed,
    TimedOut,
    TooLong,
)
from fewlabels.hints.prompt import LONGEST_ROW, Cells, CutOff, Prompt, length, read_reply

REPLY_TOKENS, REASONING_TOKENS = 200, 4_000
SHORTEST_ROW = 200
MOST_FAILURES_IN_A_ROW, MOST_SILENCES_IN_A_ROW = 5, 2
SHARE_OF_TIMEOUT = 0.6
"""Requests are sent no faster than lets each be answered within this share of the timeout."""
# The words by which a server's error names each optional field, in the order in which they are given up.
_OPTIONAL = {
    "logprobs": ("logprobs",),
    "response_format": ("response_format", "schema", "structured", "grammar"),
    "temperature": ("temperature",),
    "max_tokens": ("max_tokens",),
    "max_completion_tokens": ("max_completion_tokens",),
}


@dataclass(frozen=True)
class Outcome:
    """A row's label, or the failure that leaves it without one."""

    position: int
    label: Any = None
    confidence: float = math.nan
    cut: bool = False
    failure: RowFailed | None = None


@dataclass(frozen=True)
class _Sent:
    row: tuple[int, Cells]
    time: float
    place: int
    """How many requests were under way, this one included."""


class Labeller:
    def __init__(self, client: ChatClient, prompt: Prompt, parallel: int) -> None:
        self._client, self._prompt, self._parallel = client, prompt, parallel
        self._fields: dict[str, Any] = {
            "response_format": prompt.response_format(),
            "logprobs": True,
            "temperature": 0,
            "max_tokens": REPLY_TOKENS,
        }
        self._fields_accepted = False
        self._window = 1
        """How many requests may be under way."""
        self._failures: list[RowFailed] = []
        self.stopped = False
        """Set it to send no more rows."""

    def label(self, rows: Iterable[tuple[int, Cells]], keep: Callable[[Outcome], None]) -> None:
        """`keep` gets each outcome as it arrives, also those that are under way when the run is stopped."""
        waiting, again = iter(rows), list[tuple[int, Cells]]()
        running: dict[Future[Outcome], _Sent] = {}
        with ThreadPoolExecutor(self._parallel) as threads:
            try:
                while True:
                    while len(running) < self._window and not self.stopped:
                        if not (row := again.pop() if again else next(waiting, None)):
                            break
                        sent = _Sent(row, time.monotonic(), place=len(running) + 1)
                        running[threads.submit(self._ask, *row)] = sent
                    if not running:
                        return
                    future = wait(running, return_when=FIRST_COMPLETED).done.pop()
                    sent, outcome = running.pop(future), future.result()
                    self._adapt(sent, outcome)
                    if isinstance(outcome.failure, TimedOut) and sent.place > 1:
                        again.append(sent.row)  # it may only have waited in the server's queue
                    else:
                        keep(outcome)
                        self._stop_if_failing(outcome.failure)
            except BaseException:
                self._client.stopped.set()
                for future in wait(running).done:
                    if future.exception() is None:
                        keep(future.result())
                raise

    def _adapt(self, sent: _Sent, outcome: Outcome) -> None:
        """A server that answers one request at a time keeps the others waiting, and their time runs."""
        if isinstance(outcome.failure, TimedOut):
            self._window = max(min(self._window, sent.place) // 2, 1)
        elif outcome.failure is None:
            seconds_each = max(time.monotonic() - sent.time, 1e-6) / sent.place
            in_time = int(SHARE_OF_TIMEOUT * self._client.timeout / seconds_each)
            self._window = max(min(in_time, self._parallel), 1)

    def _stop_if_failing(self, failure: RowFailed | None) -> None:
        """Several failures in a row are the server's or the model's. A filter's are always the rows' own."""
        if failure is None:
            self._failures.clear()
        elif not isinstance(failure, Filtered):
            self._failures.append(failure)
            silences = sum(isinstance(each, NoReply) for each in self._failures)
            if len(self._failures) >= MOST_FAILURES_IN_A_ROW or silences >= MOST_SILENCES_IN_A_ROW:
                raise LLMError(str(failure))

    def _ask(self, position: int, row: Cells) -> Outcome:
        fields, longest, repeated = self._fields, LONGEST_ROW, False
        while True:
            try:
                choice = self._client.complete({"messages": self._prompt.messages(row, longest), **fields})
                if not self._fields_accepted:
                    self._fields, self._fields_accepted = fields, True
                return Outcome(position, *read_reply(choice), cut=length(row) > longest)
            except RowFailed as error:
                if isinstance(error, CutOff) and (raised := _with_more_tokens(fields)) != fields:
                    self._fields = fields = raised
                elif isinstance(error, TooLong) and longest > SHORTEST_ROW:
                    longest = max(min(longest, length(row)) // 2, SHORTEST_ROW)
                elif type(error) is not Rejected:
                    return Outcome(position, failure=error)
                elif not repeated and not _named_field(fields, str(error)):
                    repeated = True  # the refusal may pass, and must not cost a field
                elif fields and not self._fields_accepted:
                    fields = _without_one(fields, str(error))
                else:
                    return Outcome(position, failure=error)


def _with_more_tokens(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"max_tokens": REASONING_TOKENS} if "max_tokens" in fields else fields


def _named_field(fields: dict[str, Any], error: str) -> str | None:
    named = (name for name, words in _OPTIONAL.items() if any(word in error for word in words))
    return next((name for name in named if name in fields), None)


def _without_one(fields: dict[str, Any], error: str) -> dict[str, Any]:
    """Without the field that the error names, or else without the least common one."""
    dropped = _named_field(fields, error) or next(name for name in _OPTIONAL if name in fields)
    # OpenAI's reasoning models take only the newer name, and many other servers only the older.
    renamed = {"max_completion_tokens": REASONING_TOKENS} if dropped == "max_tokens" else {}
    return {name: value for name, value in fields.items() if name != dropped} | renamed
