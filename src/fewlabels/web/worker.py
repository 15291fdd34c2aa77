"""A second process for all slow work, so that no fit ever holds up an answer by holding the GIL."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing.managers import BaseManager
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from threadpoolctl import threadpool_limits

from fewlabels.errors import naming_controls
from fewlabels.project import Project, Question
from fewlabels.web.calls import CONTROLS

P = ParamSpec("P")
T = TypeVar("T")

NICENESS = 5  # when every core is busy, answers and the browser go first


class Runner(Protocol):
    def run(self, job: Callable[Concatenate[Project, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """The result of `job(project, ...)`."""


def run_on(
    runner: Runner,
    question: Question,
    job: Callable[Concatenate[Question, P], T],
    /,
    *args: P.args,
    **kwargs: P.kwargs,
) -> T:
    """The result of `job(question, ...)`. The question travels by its name."""
    return runner.run(_on_question, question.name, job, args, kwargs)


def _on_question(
    project: Project, name: str, job: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> T:
    return job(project.question(name), *args, **kwargs)


class Local:
    """Runs jobs in the calling thread."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def run(self, job: Callable[Concatenate[Project, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return job(self._project, *args, **kwargs)


class Worker:
    """Runs jobs in the second process, those of different threads side by side. It also embeds the texts."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._manager: _Manager | None = None
        self._remote: Any = None
        self._closed = False

    def run(self, job: Callable[Concatenate[Project, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        remote = self._started()
        try:
            return remote.run(job, *args, **kwargs)
        except (EOFError, ConnectionError) as error:
            with self._lock:
                if self._remote is remote:
                    self._remote = None
            raise ChildProcessError("the model's process ended, perhaps for lack of memory") from error

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._manager:
                self._manager.shutdown()

    def _started(self) -> Any:
        with self._lock:
            if self._closed:
                raise ChildProcessError("the page is shutting down")
            if self._remote is None:
                self._manager = _Manager(ctx=multiprocessing.get_context("spawn"), shutdown_timeout=0.2)
                self._manager.start(_follow_parent)
                self._remote = self._manager.Resident(self._path)  # type: ignore[attr-defined]
            return self._remote


class _Resident(Local):
    """Keeps the project open in the second process, until that ends."""

    def __init__(self, path: Path) -> None:
        super().__init__(Project.open(path))
        self._held = ExitStack()
        self._held.enter_context(self._project)
        self._held.enter_context(self._project.preparing_in_background())

    def run(self, job: Callable[Concatenate[Project, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """On one thread: BLAS's threads spin while they wait, so on busy cores they make a fit crawl."""
        import scipy.linalg  # noqa: F401 (only a library that is loaded can be limited)

        threadpool_limits(1)
        with naming_controls(CONTROLS):
            return super().run(job, *args, **kwargs)


class _Manager(BaseManager):
    pass


_Manager.register("Resident", _Resident)


def _follow_parent() -> None:
    """Give way to the server, leave Ctrl+C to it, and end when it does, even if it is killed."""
    parent = multiprocessing.parent_process()
    assert parent
    if not parent.is_alive():
        os._exit(0)

    def watch() -> None:
        parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(NICENESS)
        os.setsid()  # Linux shares the cores by session, so a fit would use up the server's share
    threading.Thread(target=watch, daemon=True).start()
