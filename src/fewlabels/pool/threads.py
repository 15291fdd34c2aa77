"""Limits on threads. NumPy and SciPy each bring a BLAS, whose idle threads spin and starve the other's."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

S = TypeVar("S")
T = TypeVar("T")

MOST_THREADS = 8  # each holds a block, and more would only wait for memory


class _SharedLimit:
    """The limit is the whole process's, so the first caller sets it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._limit = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._callers:
                self._limit.enter_context(_blas().limit(limits=1))
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._limit.close()


one_blas_thread = _SharedLimit()


def map_on_threads(function: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """`map`, on as many threads as the BLAS may use. Items are drawn in order, and only a few ahead."""
    n_threads = min(max((library["num_threads"] for library in _blas().info()), default=1), MOST_THREADS)
    if n_threads == 1:
        yield from map(function, items)
        return
    with one_blas_thread(), ThreadPoolExecutor(n_threads) as threads:
        running: deque[Future[T]] = deque()
        for item in items:
            running.append(threads.submit(function, item))
            if len(running) > 2 * n_threads:
                yield running.popleft().result()
        yield from (each.result() for each in running)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (only a library that is loaded can be limited)

    return ThreadpoolController().select(user_api="blas")
