"""A result that every open page polls for, and that costs more as the project grows."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

# Answers wait while the server computes, so polling gets only this share of its time.
POLLING_SHARE = 0.03
OLDEST_SECONDS = 3.0


class Recent(Generic[T]):
    _value: T

    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute = compute
        self._good_until = -1.0
        self._lock = threading.Lock()

    def get(self, *, fresh: bool) -> T:
        """Unless it must be `fresh`, the last result serves for a time that grows with its cost."""
        with self._lock:
            if fresh or time.monotonic() > self._good_until:
                started = time.thread_time()
                self._value = self._compute()
                cost = time.thread_time() - started
                self._good_until = time.monotonic() + min(cost / POLLING_SHARE, OLDEST_SECONDS)
            return self._value
