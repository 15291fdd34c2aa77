"""The status, the goal, predictions and exports."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fewlabels.errors import InputWarning
from fewlabels.project import answers as answer_log
from fewlabels.project.api.base import AnyPath, ProjectBase, as_list
from fewlabels.project.status import Status, status_of
from fewlabels.store import settings
from fewlabels.store.goals import GOAL

if TYPE_CHECKING:
    from fewlabels.project.trained import TrainedModel


class ResultMethods(ProjectBase):
    def status(self) -> Status:
        """Counts at once; accuracy and advice on first use, since they fit the model."""
        return status_of(self._workspace, lambda: self._models)

    def accuracy_history(self) -> pd.DataFrame:
        """Each accuracy that `status` has given, by number of labels."""
        return answer_log.accuracy_history(self._workspace)

    def set_goal(self, spec: str | Mapping[str, Any] | None) -> None:
        """State what the labelling must prove. Go on with `ask` and `tell` until `status().goal.met`.

        Args:
            spec: "accuracy:at_least=0.97", "find:label=include,recall=0.95", "shares:within=0.02", or None
                for no goal. Each promise holds with 95% confidence.
        """
        from fewlabels.project import goal

        goal.set_goal(self._workspace, spec)

    @property
    def goal(self) -> str | None:
        """The goal, as `set_goal` takes it."""
        return self._workspace.store.get(GOAL)

    def shares(self) -> pd.DataFrame:
        """By class, its `share` of all rows with a 95% interval from `low` to `high`. For numbers, the mean.

        Raises:
            InputError: Too few random rows are answered. They come from a `check` or a goal.
        """
        from fewlabels.project import goal

        return goal.shares(self._workspace, self._models)

    def report(self, path: AnyPath, *, overwrite: bool = False) -> None:
        """Write one HTML page to hand on: the data, the people, the goal, how it was tested, and the result.

        Args:
            path: The page's file.
            overwrite: Whether to replace a file that is not an earlier report.
        """
        from fewlabels.project import report

        report.write_report(self._workspace, self._models, self.status(), Path(path), overwrite)

    def predict(self, new_data: Any = None, features: Any = None, **reading: Any) -> pd.DataFrame:
        """By id: `label`, its `confidence` or for a number `low` and `high`, and `label_source`.

        Args:
            new_data: Rows from outside the project. By default, the project's own, where people's answers
                stand.
            features: The new rows' features, if the project has your own.
            **reading: How to read an ambiguous file, as in `create`.
        """
        from fewlabels.project.predictions import LabelledRows

        if new_data is not None:
            return self.model().predict_frame(new_data, features, **reading)
        outcome = LabelledRows.of_project(self._workspace, self._models)
        return outcome.frame().set_axis(self._workspace.contents().ids[: len(outcome)])

    def guess(self, ids: Iterable[Any]) -> pd.DataFrame:
        """The model's own `label` and `confidence` for a few of the project's rows, answered or not."""
        from fewlabels.project import predictions

        positions = self._workspace.positions_of(as_list(ids))
        return predictions.guess(self._workspace, self._models, positions).set_axis(
            self._workspace.ids_at(positions)
        )

    def export(
        self,
        path: AnyPath | None = None,
        new_data: Any = None,
        features: Any = None,
        *,
        probabilities: bool = False,
        overwrite: bool = False,
        **reading: Any,
    ) -> pd.DataFrame | None:
        """Each row's own columns with its label, written to a file or else returned.

        Args:
            path: The file. Its ending decides the format: .csv, .tsv, .xlsx, .parquet, .jsonl or .ris.
            new_data: Rows from outside the project, in place of its own.
            features: The new rows' features, if the project has your own.
            probabilities: Whether to add a column `probability_CLASS` for each class.
            overwrite: Whether to replace an edited export, or a file that is not ours. The data itself, and
                answers that were not added, are never replaced.
            **reading: How to read an ambiguous file, as in `create`.
        """
        from fewlabels.project.exchange import exporting, overwriting

        out = None if path is None else Path(path)
        if out:
            overwriting.require_writable(self._workspace, out, reading=new_data, overwrite=overwrite)
        if new_data is None:
            return exporting.export_project(self._workspace, self._models, out, probabilities)
        model = self.model()
        dataset = model.read(new_data, features, **reading)
        return exporting.export_new_rows(self._workspace, model, dataset, out, probabilities)

    def model(self) -> TrainedModel:
        """The model fitted to every answer so far, with `classes_`, `predict`, `predict_proba` and `save`."""
        from fewlabels.project.ingest import schema_of
        from fewlabels.project.trained import TrainedModel

        workspace = self._workspace
        with self._models.training_set(workspace.snapshot(), whole=True) as training_set:
            names, model = list(training_set.labels.names), training_set.fit()
        if not (training_set.labels.informative or training_set.learner.hinted):
            message = "no two answers differ yet, so this model can only guess: label a few batches first"
            warnings.warn(message, InputWarning, stacklevel=2)
        featurizer = self._models.features().encoder
        return TrainedModel(
            self.task, names, model, featurizer, schema_of(workspace), workspace.store.get(settings.GIVEN)
        )
