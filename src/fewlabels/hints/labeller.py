"""Asks for many rows at once, and finds out which optional parts of the protocol a server has."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from fewlabels.hints.client import ChatClient, LLMError, NoReply, Rejected, RowFailed, TooLong
from fewlabels.hints.prompt import LONGEST_ROW, NO_ANSWER, Cells, Prompt, length, read_reply

REPLY_TOKENS, REASONING_TOKENS = 200, 4_000
SHORTEST_ROW = 200
MOST_FAILURES_IN_A_ROW = 6
REFUSED = "(refused)"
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
    position: int
    label: Any = None
    """None where the row is to be asked again in a later run."""
    confidence: float = math.nan
    cut: bool = False
    failure: RowFailed | None = None


class Labeller:
    def __init__(self, client: ChatClient, prompt: Prompt, parallel: int) -> None:
        self._client, self._prompt, self._parallel = client, prompt, parallel
        self._fields: dict[str, Any] = {
            "response_format": prompt.response_format(),
            "logprobs": True,
            "temperature": 0,
            "max_tokens": REPLY_TOKENS,
        }
        self._accepted: dict[str, Any] | None = None
        """The first request that succeeded. Until then they go one by one, and may change the fields."""
        self._failures = 0

    def label(self, rows: Iterable[tuple[int, Cells]], keep: Callable[[list[Outcome]], None]) -> None:
        """`keep` gets each reply as it arrives, also those that are under way when the run is stopped."""
        waiting, running = iter(rows), set[Future[Outcome]]()
        with ThreadPoolExecutor(self._parallel) as threads:
            try:
                while True:
                    room = (self._parallel if self._accepted else 1) - len(running)
                    running |= {threads.submit(self._ask, *row) for row in islice(waiting, room)}
                    if not running:
                        return
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    keep(_outcomes(done))
                    for future in done:
                        self._count(future.result())
            except BaseException:
                self._client.stopped.set()
                keep(_outcomes(wait(running).done))
                raise

    def _count(self, outcome: Outcome) -> None:
        """Gives up once the failures are evidently the server's, and not those of a few rows."""
        if outcome.label is not None:
            self._failures = 0
            return
        self._failures += 3 if isinstance(outcome.failure, NoReply) else 1 if self._accepted else 2
        if self._failures >= MOST_FAILURES_IN_A_ROW:
            raise LLMError(str(outcome.failure))

    def _ask(self, position: int, row: Cells) -> Outcome:
        fields, longest = dict(self._fields), LONGEST_ROW
        while True:
            request = {"messages": self._prompt.messages(row, longest), **fields}
            try:
                choice = self._client.complete(request)
            except TooLong as error:
                if longest <= SHORTEST_ROW:
                    return self._refused(position, error)
                longest = max(min(longest, length(row)) // 2, SHORTEST_ROW)
                continue
            except Rejected as error:
                if self._accepted or not fields:
                    return self._refused(position, error)
                fields = _fewer(fields, str(error))
                continue
            except RowFailed as error:
                return Outcome(position, failure=error)
            label, confidence = read_reply(choice)
            limit = next((name for name in fields if fields[name] == REPLY_TOKENS), None)
            if limit and label == NO_ANSWER and choice.get("finish_reason") == "length":
                fields[limit] = REASONING_TOKENS  # it spent them all on reasoning
                continue
            if not self._accepted:
                self._fields, self._accepted = fields, request
            return Outcome(position, label, confidence, cut=length(row) > longest)

    def _refused(self, position: int, error: Rejected) -> Outcome:
        """A server that still takes another row will refuse this one again, so the refusal is its hint."""
        if self._accepted:
            with suppress(RowFailed):  # some servers refuse every request once a key or the credit runs out
                self._client.complete(self._accepted)
                return Outcome(position, REFUSED, failure=error)
        return Outcome(position, failure=error)


def _outcomes(futures: Iterable[Future[Outcome]]) -> list[Outcome]:
    return [future.result() for future in futures if future.exception() is None]


def _fewer(fields: dict[str, Any], error: str) -> dict[str, Any]:
    """Without the field that the error names, or else without the least common one."""
    present = [name for name in _OPTIONAL if name in fields]
    dropped = next((name for name in present if any(word in error for word in _OPTIONAL[name])), present[0])
    # OpenAI's reasoning models take only the newer name, and many other servers only the older.
    renamed = {"max_completion_tokens": REASONING_TOKENS} if dropped == "max_tokens" else {}
    return {name: value for name, value in fields.items() if name != dropped} | renamed
