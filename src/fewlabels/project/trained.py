"""A fitted model that needs no project, and its file. docs/models.md describes that."""

from __future__ import annotations

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from fewlabels import archive
from fewlabels.answers import TASKS, Task
from fewlabels.answers.classes import ClassList
from fewlabels.data import DataOptions, Dataset, Schema, load_dataset
from fewlabels.data.files.drafts import replacing
from fewlabels.data.files.names import listed
from fewlabels.errors import InputError, InputWarning, option
from fewlabels.features import Featurizer, make_pool
from fewlabels.hints.kinds import Names
from fewlabels.hints.prior import model_for_new_rows
from fewlabels.hints.reading import with_hints
from fewlabels.learning import Model, NumberModel
from fewlabels.learning.novelty import Novelty, NoveltyDetector
from fewlabels.pool import Bools, Floats, Pool
from fewlabels.project import model_format_1
from fewlabels.project.hints import class_columns
from fewlabels.project.ingest import schema_of
from fewlabels.project.model_cache import ModelCache
from fewlabels.project.predictions import LabelledRows, side_by_side
from fewlabels.project.tested_labels import TestedLabels, row_keys
from fewlabels.store import settings
from fewlabels.store.workspace import Workspace, with_earlier

KIND, FORMAT = "fewlabels model", 2


@dataclass(frozen=True, eq=False)
class QuestionModel:
    """What one question has learnt. All but `model` and `tested` is plain data."""

    name: str
    task: str
    classes: list[Any]
    model: Model | NumberModel = field(repr=False)
    only_if: dict[str, list[Any]] = field(default_factory=dict)
    """By earlier question, the classes of which a row needs one for this question to apply to it."""
    hint_names: dict[str, Names] = field(default_factory=dict)
    """For each source of hints, the class's column that each name stands for, former names too."""
    tested: TestedLabels | None = field(default=None, repr=False)

    @classmethod
    def fit(cls, models: ModelCache) -> QuestionModel:
        workspace = models.workspace
        snapshot = workspace.snapshot()
        with models.training_set(snapshot, whole=True) as training_set:
            learner, labels = training_set.learner, training_set.labels
            model = model_for_new_rows(learner, labels)
        if not (labels.informative or learner.hinted):
            message = f"no two answers to {workspace.name!r} differ yet, so its model can only guess"
            warnings.warn(f"{message}: label a few batches first", InputWarning, stacklevel=4)
        names = class_columns(workspace, snapshot)
        only_if = workspace.conditions(snapshot)
        tested = TestedLabels.of(models)
        return cls(workspace.name, workspace.task.name, list(labels.names), model, only_if, names, tested)

    def predicted(self, pool: Pool, dataset: Dataset, schema: Schema, probabilities: bool) -> LabelledRows:
        task = TASKS[self.task]
        classes = ClassList.declared(task, self.classes)
        hinted = with_hints(pool, dataset.hint_cells, classes, classes, self.hint_names)
        rows = LabelledRows.predicted(task, self.model, hinted, self.classes, probabilities)
        return (
            self.tested.applied(rows, row_keys(dataset.table, schema.columns, pool)) if self.tested else rows
        )


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """The model as it stood when it was asked for.

    Its methods take new rows in any form that `Project.append` does, with the same `features` and options
    for reading them.
    """

    questions: list[str]
    """The questions that it answers."""
    _models: list[QuestionModel] = field(repr=False)
    """Theirs, and those of the earlier questions that decide whether they apply."""
    _featurizer: Featurizer = field(repr=False)
    _schema: Schema = field(repr=False)
    _given_form: dict[str, Any] | None = field(default=None, repr=False)
    _novelty: NoveltyDetector | None = field(default=None, repr=False)
    """None in a file of format 1."""

    @classmethod
    def fit(cls, questions: Sequence[Workspace], models: ModelCache) -> TrainedModel:
        fitted = [QuestionModel.fit(models.about(each)) for each in with_earlier(questions)]
        schema, given_form = schema_of(questions[0]), questions[0].store.get(settings.GIVEN)
        names, encoder = [each.name for each in questions], models.features().encoder
        return cls(names, fitted, encoder, schema, given_form, novelty_detector(questions, models))

    def question(self, name: str) -> TrainedModel:
        """The model of one of several questions."""
        if name not in self.questions:
            raise InputError(f"there is no question {name!r}: choose from {listed(self.questions)}")
        return replace(self, questions=[name])

    @property
    def _only(self) -> QuestionModel:
        if self.questions[1:]:
            raise InputError(f"this model answers {listed(self.questions)}: choose one with question(NAME)")
        return next(each for each in self._models if each.name in self.questions)

    @property
    def task(self) -> Task:
        return TASKS[self._only.task]

    @property
    def classes_(self) -> list[Any]:
        """The classes, in the order of `predict_proba`'s columns. Numbers have none."""
        return self._only.classes

    def predict(self, data: Any, features: Any = None, **reading: Any) -> np.ndarray:
        """Each row's label. With several questions, a column for each."""
        frame = self.predict_frame(data, features, **reading)
        return frame[self.questions if self.questions[1:] else "label"].to_numpy()

    def predict_frame(self, data: Any, features: Any = None, **reading: Any) -> pd.DataFrame:
        """By id, each row's `label`, `label_source` and `confidence`, and whether it is `unfamiliar`.

        `attrs["differs"]` says whether the rows as a whole differ from those that the model learnt from. If
        they do, there is also an `InputWarning`.
        """
        dataset = self.read(data, features, **reading)
        outcomes = self.outcomes(dataset)
        frame = side_by_side({name: rows.frame() for name, rows in outcomes.items()}).set_axis(dataset.ids)
        frame.attrs["differs"] = any(rows.novelty and rows.novelty.differs for rows in outcomes.values())
        return frame

    def predict_proba(self, data: Any, features: Any = None, **reading: Any) -> Floats:
        """Rows × classes, in the order of `classes_`."""
        self.task.with_classes("predict_proba")
        dataset = self.read(data, features, **reading)
        pool = make_pool(dataset, self._featurizer, self._given_form)
        return cast(Floats, self._only.predicted(pool, dataset, self._schema, True).probabilities)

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
        header = {
            "kind": KIND,
            "format": FORMAT,
            "questions": self.questions,
            "models": [
                {key: value for key, value in vars(each).items() if key not in ("model", "tested")}
                for each in self._models
            ],
            "schema": self._schema.to_plain(),
            "given_form": self._given_form,
            "featurizer": json.loads(self._featurizer.to_json()),
        }
        try:
            with replacing(path) as draft:
                predictors = [each.model.predictor for each in self._models]
                tested = [each.tested for each in self._models]
                archive.write(
                    draft, header, {"predictors": predictors, "novelty": self._novelty, "tested": tested}
                )
        except archive.Unstorable as error:
            raise InputError(
                "a model file holds no code, so it cannot hold your own estimator: pickle this model instead"
            ) from error

    def read(self, data: Any, features: Any = None, **reading: Any) -> Dataset:
        """New rows, read as the project's own were. Each gets a label, so none is dropped as a footer."""
        options = DataOptions(all_rows=True).updated({**reading, "features": features})
        dataset = load_dataset(data, options, like=self._schema)
        for note in dataset.reading_notes:
            warnings.warn(note, InputWarning, stacklevel=3)
        return dataset

    def outcomes(self, dataset: Dataset, *, probabilities: bool = False) -> dict[str, LabelledRows]:
        """By question. The rows are encoded once for all of them."""
        pool = make_pool(dataset, self._featurizer, self._given_form)
        unreadable = np.zeros(len(pool), bool)
        if self._featurizer.reads_files:
            pictures = pool.parts["picture"][:] if "picture" in pool.parts else None
            unreadable = self._featurizer.unreadable(dataset.cells, pictures)
        novelty = self._judged(pool, ~(dataset.empty_rows | unreadable))
        outcomes: dict[str, LabelledRows] = {}
        for each in self._models:
            task = TASKS[each.task]
            wanted = (
                probabilities and each.name in self.questions and (task.has_classes or not self.questions[1:])
            )
            rows = each.predicted(pool, dataset, self._schema, wanted)
            rows.mark_unreadable(unreadable)
            if novelty is not None:
                rows = replace(rows, predictions=rows.predictions.doubted(novelty.unfamiliar))
            ruled_out = (~outcomes[name].naming(classes) for name, classes in each.only_if.items())
            outcomes[each.name] = replace(rows, empty=np.logical_or.reduce([dataset.empty_rows, *ruled_out]))
        last = self.questions[-1]  # one column serves them all
        outcomes[last] = replace(outcomes[last], novelty=novelty)
        return {name: outcomes[name] for name in self.questions}

    def _judged(self, pool: Pool, considered: Bools) -> Novelty | None:
        if self._novelty is None:
            return None
        novelty = self._novelty.judge(pool, considered)
        if novelty.differs:
            warnings.warn(
                "these rows differ from those that the model learnt from, and "
                f"{novelty.unfamiliar.sum():,} of the {considered.sum():,} are marked as unfamiliar. They "
                "may hold a class that it has not seen, or a column may have changed: read some of them, "
                "then append the rows and label some",
                InputWarning,
                stacklevel=5,
            )
        return novelty


def novelty_detector(questions: Sequence[Workspace], models: ModelCache) -> NoveltyDetector:
    """A row counts as labelled if it has an answer to any of the questions."""
    pool = models.features().whole().pool
    labelled = {at for each in questions for at in each.snapshot().answers if at < len(pool)}
    return NoveltyDetector.fit(pool, np.array(sorted(labelled), np.intp), questions[0].seed)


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
        if header["format"] == 1:
            return _from_file(*model_format_1.convert(path, header))
        if header["format"] <= FORMAT:
            return _from_file(header, **archive.read_state(path))
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path} is damaged, or is not a fewlabels model ({error}): copy it again, or save it again"
        ) from error
    raise InputError(
        f"{path} was saved by a newer version of fewlabels (format {header['format']}; this one reads "
        f"{FORMAT}): upgrade fewlabels"
    )


def _from_file(
    header: dict[str, Any],
    predictors: Sequence[Model | NumberModel],
    novelty: NoveltyDetector | None = None,
    tested: Sequence[TestedLabels | None] = (),
) -> TrainedModel:
    models = [
        QuestionModel(**each, model=predictor, tested=labels)
        for each, predictor, labels in zip(
            header["models"], predictors, tested or [None] * len(predictors), strict=True
        )
    ]
    featurizer = Featurizer.from_json(json.dumps(header["featurizer"]))
    schema = Schema.from_plain(header["schema"])
    return TrainedModel(header["questions"], models, featurizer, schema, header["given_form"], novelty)


def _holds_model(path: Path) -> bool:
    try:
        return archive.read_header(path).get("kind") == KIND
    except archive.Damaged:
        return False
