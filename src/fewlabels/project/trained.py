"""A fitted model that needs no project, and its file. docs/models.md describes that."""

import warnings
from copy import copy
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewlabels import archive
from fewlabels.answers import TASKS, Task
from fewlabels.answers.classes import ClassList
from fewlabels.answers.hints import with_hints
from fewlabels.data import DataOptions, Dataset, Schema, load_dataset
from fewlabels.data.files.drafts import replacing
from fewlabels.errors import InputError, InputWarning, option
from fewlabels.features import Featurizer, make_pool
from fewlabels.learning.model import class_probabilities
from fewlabels.learning.views import Views
from fewlabels.pool import Floats, Pool
from fewlabels.project.predictions import LabelledRows

KIND, FORMAT = "fewlabels model", 1


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """The model as it stood when it was asked for.

    Its methods take new rows in any form that `Project.append` does, with the same `features` and options
    for reading them.
    """

    task: Task
    classes_: list[Any]
    """The classes, in the order of `predict_proba`'s columns. Numbers have none."""
    _model: Any = field(repr=False)
    _featurizer: Featurizer = field(repr=False)
    _schema: Schema = field(repr=False)
    _given_form: dict[str, Any] | None = field(default=None, repr=False)

    def predict(self, data: Any, features: Any = None, **reading: Any) -> np.ndarray:
        """Each row's label."""
        return self.predict_frame(data, features, **reading)["label"].to_numpy()

    def predict_frame(self, data: Any, features: Any = None, **reading: Any) -> pd.DataFrame:
        """By id: `label`, its `confidence` or for a number `low` and `high`, and `label_source`."""
        dataset = self.read(data, features, **reading)
        return self.outcome(dataset).frame().set_axis(dataset.ids)

    def predict_proba(self, data: Any, features: Any = None, **reading: Any) -> Floats:
        """Rows × classes, in the order of `classes_`."""
        self.task.with_classes("predict_proba")
        pool = self._pool(self.read(data, features, **reading))
        return class_probabilities(self._model, pool)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model to one file, which `fewlabels.load_model` reads.

        The file holds the features of the labelled rows and of a sample of the others, so guard it as you
        guard the data. It does not hold a pretrained encoder.

        Args:
            path: The file. An earlier model there is replaced.
            overwrite: Whether to replace any other file too.

        Raises:
            InputError: The file is in the way, or the model is your own estimator, which only pickles.
        """
        path = Path(path)
        if path.is_dir() or (path.exists() and path.stat().st_size and not (overwrite or _holds_model(path))):
            raise InputError(
                f"{path} exists, and is not a model: choose another name, or give {option('overwrite')}"
            )
        header = {"kind": KIND, "format": FORMAT, "task": self.task.name, "classes": self.classes_}
        state = {
            "model": self._model,
            "featurizer": self._featurizer.to_json(),
            "schema": self._schema.to_plain(),
            "given_form": self._given_form,
        }
        try:
            with replacing(path) as draft:
                archive.write(draft, header, state, _without_sample)
        except archive.Unstorable as error:
            raise InputError(
                f"a model file holds no code, so it cannot hold your own {error}: pickle this model instead"
            ) from error

    def read(self, data: Any, features: Any = None, **reading: Any) -> Dataset:
        """New rows, read as the project's own were. Each gets a label, so none is dropped as a footer."""
        options = DataOptions(all_rows=True).updated({**reading, "features": features})
        dataset = load_dataset(data, options, like=self._schema)
        for note in dataset.reading_notes:
            warnings.warn(note, InputWarning, stacklevel=3)
        return dataset

    def outcome(self, dataset: Dataset, *, probabilities: bool = False) -> LabelledRows:
        pool = self._pool(dataset)
        rows = LabelledRows.predicted(self.task, self._model, pool, self.classes_, probabilities)
        return replace(rows, empty=dataset.empty_rows)

    def _pool(self, dataset: Dataset) -> Pool:
        pool = make_pool(dataset, self._featurizer, self._given_form)
        classes = ClassList.declared(self.task, self.classes_)
        return with_hints(pool, dataset.hint_cells, classes, classes)


def load_model(path: str | PathLike[str]) -> TrainedModel:
    """Read a model that `project.model().save(path)` or `fewlabels export --model` wrote.

    This runs no code from the file, and needs no project. A pretrained encoder is downloaded when first used.

    Args:
        path: The model's file.

    Raises:
        InputError: The file is missing, damaged, or from a newer version of fewlabels.

    Example:
        labels = fewlabels.load_model("tickets.model").predict("new-tickets.csv")
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(
            f"there is no file {path}: write a model with `fewlabels export --model {path.name}`"
        )
    try:
        header = archive.read_header(path)
        if header["kind"] != KIND:
            raise archive.Damaged("it holds something else")
        if header["format"] <= FORMAT:
            state = archive.read_state(path)
            return TrainedModel(
                TASKS[header["task"]],
                header["classes"],
                state["model"],
                Featurizer.from_json(state["featurizer"]),
                Schema.from_plain(state["schema"]),
                state["given_form"],
            )
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path} is damaged, or is not a fewlabels model ({error}): copy it again, or save it again"
        ) from error
    raise InputError(
        f"{path} was saved by a newer version of fewlabels (format {header['format']}; this one reads "
        f"{FORMAT}): upgrade fewlabels"
    )


def _without_sample(part: Any) -> Any:
    """The views remember the pool's sample only so that it need not be computed again."""
    if isinstance(part, Views):
        part = copy(part)
        part.sample = {name: view[:0] for name, view in part.sample.items()}
    return part


def _holds_model(path: Path) -> bool:
    try:
        return archive.read_header(path).get("kind") == KIND
    except archive.Damaged:
        return False
