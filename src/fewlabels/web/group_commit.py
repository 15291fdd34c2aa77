"""Requests that come while the disk is busy share the next transaction.

A commit waits for the disk several times. On a busy machine that takes 20 ms or more, so a team's answers
would queue up if each had its own.
"""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

from fewlabels.errors import InputError
from fewlabels.project import Project

T = TypeVar("T")


class GroupCommit:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._thread = ThreadPoolExecutor(1, "commit")

    def run(self, job: Callable[[], T]) -> T:
        """The job's result, once its writes are on disk. If that fails, every job of its group fails."""
        outcome = Future[T]()
        self._waiting.append((partial(copy_context().run, job), outcome))
        self._thread.submit(self._commit_waiting)
        return outcome.result()

    def _commit_waiting(self) -> None:
        if not (group := [self._waiting.popleft() for _ in range(len(self._waiting))]):
            return
        results = {}
        try:
            with self._project.one_transaction():
                for job, outcome in group:
                    try:
                        results[outcome] = job()
                    except InputError as error:  # a bad request, which is no reason to fail the others
                        outcome.set_exception(error)
        except Exception as error:
            for _, outcome in group:
                if not outcome.done():
                    outcome.set_exception(error)
        else:
            for outcome, result in results.items():
                outcome.set_result(result)
