"""`Project`: the labelling loop with its state. Its methods are in `api/`, grouped by job."""

from __future__ import annotations

import html
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pandas as pd

from fewlabels.data import DataOptions
from fewlabels.errors import InputWarning
from fewlabels.project.api.answers import AnswerMethods
from fewlabels.project.api.base import AnyPath
from fewlabels.project.api.batches import BatchMethods, checked_overlap
from fewlabels.project.api.classes import ClassMethods
from fewlabels.project.api.hints import HintMethods
from fewlabels.project.api.results import ResultMethods
from fewlabels.store.workspace import Workspace


class Project(BatchMethods, AnswerMethods, ClassMethods, HintMethods, ResultMethods):
    """Rows, answers and batches, in a folder or in memory. Threads and processes may share one.

    `by` names a person, and defaults to the login name. A project needs no closing; a `with` block keeps its
    store open, which suits a server's many small writes.
    """

    @classmethod
    def create(
        cls,
        data: Any,
        path: AnyPath | None = None,
        classes: Sequence[Any] | Mapping[Any, str] | None = None,
        labels: Any = None,
        label_column: str | None = None,
        id_column: str | None = None,
        use: Sequence[str] = (),
        ignore: Sequence[str] = (),
        features: Any = None,
        encoder: str | None = None,
        multi_label: bool = False,
        model: Any = None,
        seed: int = 0,
        *,
        regression: bool = False,
        goal: str | Mapping[str, Any] | None = None,
        roles: Mapping[str, str] | None = None,
        hint_column: str | Sequence[str] | None = None,
        hint_confidence: str | Sequence[str | None] | None = None,
        label_map: Mapping[Any, Any] | None = None,
        overlap: float = 0.0,
        prepare: bool = True,
        **reading: Any,
    ) -> Self:
        """Make a project.

        Args:
            data: A file, a folder of pictures, a DataFrame, a list of texts, or a dense, sparse or Dask
                array.
            path: The project's folder, which must be new or empty. With None it stays in memory.
            classes: The only labels allowed: a list, or a mapping from name to description. By default any
                label starts a class.
            labels: Labels known so far: by id, or as long as `data` with None where unknown.
            label_column: The column of labels known so far. By default, `label`.
            id_column: The column of ids. By default, the DataFrame's index, or else the position from 0.
            use: Columns that are features, whatever they look like.
            ignore: Columns to leave out.
            features: Your own matrix, a path to one, or the name of a column of embeddings.
            encoder: For texts: "auto" (the default), "english", "multilingual", "minilm", "words", or a
                sentence-transformers model.
            multi_label: Whether an answer is a list of classes, where `[]` means none of them.
            model: Your own scikit-learn estimator. It is never stored, so pass it to `open` again.
            seed: The same data, labels and seed give the same batch.
            regression: Whether an answer is a number.
            goal: What the labelling must prove, as `set_goal` takes it.
            roles: Says how to read a column: "text", "number", "date", "category" or "picture".
            hint_column: One or several columns of labels that may be wrong, such as an LLM's.
            hint_confidence: The column of confidences for each hint column.
            label_map: Renames known labels, or with None drops them. The key "*" stands for all outside
                `classes`.
            overlap: The share of rows that go to two people.
            prepare: With False, features are computed when they are first needed.
            **reading: For an ambiguous file: `sheet`, `header_row`, `data_row`, `all_rows`, `separator`,
                `encoding`, `decimal`, `date_order`, `label_separator` and `picture_folder`.

        Raises:
            InputError: The data cannot be used, or can be read in two ways. Nothing is stored.

        Example:
            project = Project.create("tickets.csv", "tickets.fewlabels", classes=["billing", "bug"])
            project.tell({row: ask_someone(row) for row in project.ask(20)})
        """
        from fewlabels.project import ingest

        columns: dict[str, Any] = {
            "label_column": label_column,
            "id_column": id_column,
            "use": use,
            "ignore": ignore,
        }
        columns |= {"roles": roles, "hint_column": hint_column, "hint_confidence": hint_confidence}
        config = ingest.ProjectConfig(
            classes=classes,
            encoder=encoder,
            multi_label=bool(multi_label),
            regression=bool(regression),
            goal=goal,
            own_model=None if model is None else type(model).__name__,
            seed=seed,
            label_map=label_map or {},
            overlap=checked_overlap(overlap),
            reading=DataOptions.of({**reading, **columns, "features": features}),
        )
        workspace = ingest.create(None if path is None else Path(path).absolute(), data, labels, config)
        project = cls(workspace, model)
        if prepare:
            project.prepare()
        return project

    @classmethod
    def open(cls, path: AnyPath, model: Any = None) -> Self:
        """Open a project. One that an earlier release made is upgraded in place.

        Args:
            path: Its folder.
            model: Your own estimator again, if it was made with one.
        """
        project = cls(Workspace.open(Path(path).absolute()), model)
        if model is not None and project.hint_sources:
            message = "only the default model learns from hints, so yours leaves them unused"
            warnings.warn(message, InputWarning, stacklevel=2)
        return project

    def __repr__(self) -> str:
        return f"<Project of {len(self):,} rows in {self.path or 'memory'}>"

    def _repr_html_(self) -> str:
        """For notebooks. It fits no model."""
        status = self.status()
        counts = f"{status.labelled:,} labelled, {status.pending:,} pending, {status.skipped:,} skipped"
        columns = pd.DataFrame(self.columns, columns=["column", "read as", "why"])
        title = html.escape(repr(self).strip("<>"))
        return f"<p><b>{title}</b>: {counts}</p>{columns.to_html(index=False, max_rows=20, justify='left')}"
