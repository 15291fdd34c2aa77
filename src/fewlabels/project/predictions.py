"""A label for every row: the model's, except where a person gave one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fewlabels import inputs
from fewlabels.learning import Model, Predictions, predict
from fewlabels.learning.model import decide
from fewlabels.pool import Floats, Pool
from fewlabels.project.model_cache import ModelCache
from fewlabels.project.store.workspace import Workspace

SOURCES = ["model", "person", "imported"]


class LabelledRows:
    """Compact for any number of rows. Tables are made from it a slice at a time."""

    def __init__(self, predictions: Predictions, names: list[Any]) -> None:
        self._classes = predictions.classes
        self._confidence = predictions.confidence
        self._sources = np.zeros(len(predictions.classes), dtype=np.int8)
        self.names = names

    @classmethod
    def of_project(cls, workspace: Workspace, models: ModelCache) -> "LabelledRows":
        snapshot = workspace.snapshot()
        with models.training_set(snapshot, whole=True) as training_set:
            outcome = cls(training_set.predict(), [each.name for each in training_set.classes])
        labels = training_set.labels
        outcome._classes[labels.positions] = labels.targets if labels.multi_label else labels.classes
        outcome._confidence[labels.positions] = 1
        imported = [snapshot.answers[at].person is None for at in labels.positions.tolist()]
        outcome._sources[labels.positions] = np.where(
            imported, SOURCES.index("imported"), SOURCES.index("person")
        )
        return outcome

    def __len__(self) -> int:
        return len(self._sources)

    def frame(self, rows: slice = slice(None)) -> pd.DataFrame:
        chosen = self._classes[rows]
        if chosen.ndim == 2:
            labels = pd.Series(
                [[self.names[i] for i in np.flatnonzero(mask)] for mask in chosen], dtype=object
            )
        else:
            one_type = len(set(map(type, self.names))) == 1
            labels = (
                pd.Series(self.names, dtype=None if one_type else object).take(chosen).reset_index(drop=True)
            )
        return pd.DataFrame(
            {
                "label": labels,
                "confidence": self._confidence[rows].astype(np.float64),
                "label_source": pd.Series(SOURCES).array.take(self._sources[rows]),
            }
        )


def guess(workspace: Workspace, models: ModelCache, positions: list[int]) -> pd.DataFrame:
    ready = models.features().ready().positions
    whole = ready is None or not np.isin(positions, ready).all()
    with models.training_set(workspace.snapshot(), whole=whole) as training_set:
        known = training_set.ready.positions
        rows = training_set.learner.pool.take(
            positions if known is None else np.searchsorted(known, positions)
        )
        predictions = decide(training_set.fit().probabilities(rows), workspace.multi_label)
    return LabelledRows(predictions, [each.name for each in training_set.classes]).frame()[
        ["label", "confidence"]
    ]


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """The model as it stood when asked for. It takes new rows in any form that `Project.append` does."""

    classes_: list[Any]
    _model: Model
    _multi_label: bool
    _load: Callable[..., inputs.Dataset]
    _pool_of: Callable[[inputs.Dataset], Pool]

    def predict(self, data: Any, features: Any = None) -> np.ndarray:
        return self.outcome(self._load(data, features)).frame()["label"].to_numpy()

    def predict_proba(self, data: Any, features: Any = None) -> Floats:
        """Rows × classes, in the order of `classes_`."""
        return self._pool_of(self._load(data, features)).map_blocks(self._model.probabilities, np.concatenate)

    def outcome(self, dataset: inputs.Dataset) -> LabelledRows:
        return LabelledRows(predict(self._model, self._pool_of(dataset), self._multi_label), self.classes_)
