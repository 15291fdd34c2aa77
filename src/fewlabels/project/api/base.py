"""What every group of a project's methods works on."""

from __future__ import annotations

from contextlib import ExitStack
from functools import cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from fewlabels.answers import MULTI_LABEL
from fewlabels.store.database import REVISION
from fewlabels.store.workspace import Workspace

if TYPE_CHECKING:
    from fewlabels.answers import Task
    from fewlabels.project.model_cache import ModelCache


AnyPath: TypeAlias = str | PathLike[str]


class ProjectBase:
    def __init__(self, workspace: Workspace, model: Any = None) -> None:
        """Use `Project.create` or `Project.open`."""
        self._workspace = workspace
        self._estimator = model
        self._held_open = ExitStack()

    @property
    def path(self) -> Path | None:
        return self._workspace.blobs.folder

    @property
    def task(self) -> Task:
        """What an answer is. Its `name` is "single", "multi" or "number"."""
        return self._workspace.task

    @property
    def multi_label(self) -> bool:
        return self.task is MULTI_LABEL

    @property
    def revision(self) -> int:
        """A number that grows with every write that could change a figure."""
        return self._workspace.store.get(REVISION)

    @cached_property
    def _models(self) -> ModelCache:
        from fewlabels.project.model_cache import ModelCache

        return ModelCache(self._workspace, self._estimator)

    def __len__(self) -> int:
        return len(self._workspace.contents())

    def __enter__(self) -> Self:
        self._held_open.enter_context(self._workspace.store.kept_open())
        return self

    def __exit__(self, *_: object) -> None:
        self._held_open.close()


def as_list(ids: Any) -> list[Any]:
    return [ids] if isinstance(ids, str | Integral) else list(ids)
