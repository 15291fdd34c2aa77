"""A fitted model that needs no project, and its file. docs/models.md describes that."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewlabels import archive
from fewlabels.answers import TASKS, Task
from fewlabels.answers.classes import ClassList
from fewlabels.data import DataOptions, Dataset, Schema, load_dataset
from fewlabels.data.files.drafts import replacing
from fewlabels.errors import InputError, InputWarning, option
from fewlabels.features import Featurizer, make_pool
from fewlabels.hints.reading import with_hints
from fewlabels.learning import Model, NumberModel
from fewlabels.learning.model import class_probabilities
from fewlabels.pool import Floats, Pool
from fewlabels.project import model_format_1
from fewlabels.project.predictions import LabelledRows

KIND, FORMAT = "fewlabels model", 2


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
    name: str | None = None
    """The question's name, in a project that has named ones."""
    only_if: dict[str, list[Any]] = field(default_factory=dict)
    """By question, the classes of which a row needs one for this question to apply to it."""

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
        save_models(path, [self], overwrite=overwrite)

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
        if self._featurizer.reads_files:
            pictures = pool.parts["picture"][:] if "picture" in pool.parts else None
            rows.mark_unreadable(self._featurizer.unreadable(dataset.cells, pictures))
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
    return load_models(path)[0]


def save_models(
    path: str | PathLike[str], models: Sequence[TrainedModel], *, overwrite: bool = False
) -> None:
    """One file for the models of a project's questions, which read and encode their rows in the same way."""
    path = Path(path)
    if path.is_dir() or (path.exists() and path.stat().st_size and not (overwrite or _holds_model(path))):
        raise InputError(
            f"{path} exists, and is not a model: choose another name, or give {option('overwrite')}"
        )
    header = {
        "kind": KIND,
        "format": FORMAT,
        "questions": [
            {"name": each.name, "task": each.task.name, "classes": each.classes_, "only_if": each.only_if}
            for each in models
        ],
        "schema": models[0]._schema.to_plain(),
        "given_form": models[0]._given_form,
        "featurizer": json.loads(models[0]._featurizer.to_json()),
    }
    try:
        with replacing(path) as draft:
            archive.write(draft, header, [each._model.predictor for each in models])
    except archive.Unstorable as error:
        raise InputError(
            "a model file holds no code, so it cannot hold your own estimator: pickle this model instead"
        ) from error


def load_models(path: str | PathLike[str]) -> list[TrainedModel]:
    """The model of each question in a file."""
    path = Path(path)
    if not path.is_file():
        raise InputError(
            f"there is no file {path}: write a model with `fewlabels export --model {path.name}`"
        )
    try:
        header = archive.read_header(path)
        if header["kind"] != KIND:
            raise archive.Damaged("it holds something else")
        if header["format"] == 1:
            return _models(*model_format_1.convert(path, header))
        if header["format"] <= FORMAT:
            return _models(header, archive.read_state(path))
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path} is damaged, or is not a fewlabels model ({error}): copy it again, or save it again"
        ) from error
    raise InputError(
        f"{path} was saved by a newer version of fewlabels (format {header['format']}; this one reads "
        f"{FORMAT}): upgrade fewlabels"
    )


def _models(header: dict[str, Any], predictors: Sequence[Model | NumberModel]) -> list[TrainedModel]:
    featurizer = Featurizer.from_json(json.dumps(header["featurizer"]))
    reading = featurizer, Schema.from_plain(header["schema"]), header["given_form"]
    return [
        TrainedModel(TASKS[each["task"]], each["classes"], predictor, *reading, each["name"], each["only_if"])
        for each, predictor in zip(header["questions"], predictors, strict=True)
    ]


def _holds_model(path: Path) -> bool:
    try:
        return archive.read_header(path).get("kind") == KIND
    except archive.Damaged:
        return False
