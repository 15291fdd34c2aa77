"""A project's rows and their features."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.data import DataOptions, load_dataset
from fewlabels.project.api.base import AnyPath, ProjectBase, as_list
from fewlabels.store import settings


class RowMethods(ProjectBase):
    def append(
        self,
        data: Any,
        labels: Any = None,
        features: Any = None,
        *,
        id_column: str | None = None,
        label_column: str | None = None,
        label_map: Mapping[Any, Any] | None = None,
        again: bool = False,
        **reading: Any,
    ) -> list[Any]:
        """Add rows, and return their ids. They are read as the first rows were.

        Args:
            data: The rows, in any form that `create` takes.
            labels: Their known labels, by the ids that the rows have in `data`.
            features: Their features, if the project has your own.
            id_column: Their column of ids, if it differs from the project's.
            label_column: Their column of labels, if it differs from the project's.
            label_map: Adds to the map that the project was made with.
            again: Whether to add a file whose rows are in the project already.
            **reading: `hint_column`, `hint_confidence`, and how to read an ambiguous file, as in `create`.

        Raises:
            InputError: A column is missing or has changed its meaning, or an id is taken. Nothing is added.
        """
        from fewlabels.project import ingest

        named = {"features": features, "id_column": id_column, "label_column": label_column}
        options = DataOptions.of(reading | named)
        dataset = load_dataset(data, options, like=ingest.schema_of(self._workspace))
        intake = ingest.Intake(dataset, labels, label_map or {}, (data, features))
        return ingest.append(self._workspace, self._models, intake, again).tolist()

    def rows(self, ids: Iterable[Any] | None = None) -> pd.DataFrame:
        """The rows' own columns, by id: these, or all."""
        contents = self._workspace.contents()
        positions = range(len(contents)) if ids is None else self._workspace.positions_of(as_list(ids))
        return contents.table(positions).set_axis(contents.ids_at(positions))

    @property
    def columns(self) -> list[tuple[str, str, str]]:
        """How each column was read: its name, its role and the reason."""
        return [(name, role, reason) for name, role, reason in self._workspace.store.get(settings.COLUMNS)]

    @property
    def notes(self) -> list[str]:
        """Remarks on the rows last read."""
        return self._workspace.store.get(settings.NOTES)

    def made_from(self, path: AnyPath) -> bool:
        """Whether that file, wherever it lies now, is one that the project's rows were read from."""
        return self._workspace.has_source(Path(path))

    def set_features(self, features: Any) -> None:
        """Use these features from now on, such as a tuned network's: one row for each, in order."""
        from fewlabels.project import ingest

        ingest.set_features(self._workspace, self._models, features)

    def set_encoder(self, name: str) -> None:
        """Embed the texts with another encoder from now on. Every answer stays.

        Args:
            name: An encoder, as `create` takes it.
        """
        from fewlabels.project import encoder_changes

        encoder_changes.set_encoder(self._workspace, self._models, name)
        self.prepare()

    @property
    def encoder(self) -> str:
        """The name of the encoder of texts."""
        return self._models.features().encoder.name

    def picture_paths(self, ids: Iterable[Any]) -> dict[str, list[Path | None]]:
        """For each column of pictures, the files of these rows."""
        positions = np.array(self._workspace.positions_of(as_list(ids)), dtype=np.intp)
        paths = self._models.features().picture_paths(positions)
        for name, folder in self.picture_folders.items():
            if name not in paths:  # the user's own features stand for these, but people still look at them
                cells = self._workspace.contents().table(positions)[name].fillna("")
                paths[name] = [Path(folder, cell) if cell else None for cell in cells]
        return paths

    @property
    def picture_folders(self) -> dict[str, Path]:
        """For each column of pictures, the folder from which its paths started when it was first read."""
        from fewlabels.project.ingest import schema_of

        return dict(schema_of(self._workspace).picture_folders)

    def set_picture_folder(self, folder: AnyPath) -> None:
        """Say where the pictures have moved to. Their features are kept."""
        from fewlabels.project import encoder_changes

        encoder_changes.set_picture_folder(self._workspace, self._models, Path(folder))

    def prepare(self) -> None:
        """Compute any features that are missing now, not when first needed. An interrupted run is resumed."""
        self._models.features().compute()

    def preparing_in_background(self) -> AbstractContextManager[None]:
        """In this block a thread embeds the texts, while `ask` and `status` use a random part of them."""
        return self._models.features().computing_in_background()

    def prepared(self) -> int:
        """How many rows have their text embedded."""
        return self._models.features().n_embedded()

    @property
    def rows_to_start(self) -> int:
        """How many rows must be embedded before `ask` can work on a part of them."""
        return self._models.features().rows_to_start
