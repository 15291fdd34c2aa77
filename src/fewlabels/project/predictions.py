"""A label for every row: the model's, except where a person gave one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fewlabels import inputs
from fewlabels.learning import Model, predict
from fewlabels.learning.model import overwrite, taken
from fewlabels.pool import Floats, Pool
from fewlabels.project.model_cache import ModelCache
from fewlabels.project.store.workspace import Workspace
from fewlabels.tasks import Task

SOURCES = ["model", "person", "imported"]


class LabelledRows:
    """Compact for any number of rows. Tables are made from it a slice at a time."""

    def __init__(self, task: Task, predictions: Any, names: list[Any]) -> None:
        self._task = task
        self._predictions = predictions
        self._sources = np.zeros(len(next(iter(vars(predictions).values()))), dtype=np.int8)
        self.names = names

    @classmethod
    def of_project(cls, workspace: Workspace, models: ModelCache) -> "LabelledRows":
        snapshot = workspace.snapshot()
        with models.training_set(snapshot, whole=True) as training_set:
            outcome = cls(
                workspace.task, training_set.predict(), [each.name for each in training_set.classes]
            )
        labels = training_set.labels
        overwrite(outcome._predictions, labels.positions, labels.task.known(labels.targets))
        imported = [snapshot.answers[at].person is None for at in labels.positions.tolist()]
        outcome._sources[labels.positions] = np.where(
            imported, SOURCES.index("imported"), SOURCES.index("person")
        )
        return outcome

    def __len__(self) -> int:
        return len(self._sources)

    def frame(self, rows: slice = slice(None)) -> pd.DataFrame:
        frame = self._task.frame(taken(self._predictions, rows), self.names)
        return frame.assign(label_source=pd.Series(SOURCES).array.take(self._sources[rows]))


def guess(workspace: Workspace, models: ModelCache, positions: list[int]) -> pd.DataFrame:
    ready = models.features().ready().positions
    whole = ready is None or not np.isin(positions, ready).all()
    with models.training_set(workspace.snapshot(), whole=whole) as training_set:
        known = training_set.ready.positions
        rows = training_set.learner.pool.take(
            positions if known is None else np.searchsorted(known, positions)
        )
        predictions = workspace.task.predict(training_set.fit(), rows)
    return workspace.task.frame(predictions, [each.name for each in training_set.classes])


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """The model as it stood when asked for. It takes new rows in any form that `Project.append` does."""

    classes_: list[Any]
    _model: Model
    _task: Task
    _load: Callable[..., inputs.Dataset]
    _pool_of: Callable[[inputs.Dataset], Pool]

    def predict(self, data: Any, features: Any = None) -> np.ndarray:
        return self.outcome(self._load(data, features)).frame()["label"].to_numpy()

    def predict_proba(self, data: Any, features: Any = None) -> Floats:
        """Rows × classes, in the order of `classes_`."""
        return self._pool_of(self._load(data, features)).map_blocks(self._model.probabilities, np.concatenate)

    def outcome(self, dataset: inputs.Dataset) -> LabelledRows:
        return LabelledRows(
            self._task, predict(self._model, self._pool_of(dataset), self._task), self.classes_
        )
