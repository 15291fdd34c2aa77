"""How the first rows were read, as plain data, so that later rows can be read in the same way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from fewlabels.data.columns.profile import Summary
from fewlabels.data.columns.roles import Column, read_columns
from fewlabels.data.options import FEATURE_ROLES, DataOptions


@dataclass(frozen=True)
class Schema:
    options: DataOptions = field(default_factory=DataOptions)
    columns: Sequence[Column] = ()
    folders: Mapping[str, Path] = field(default_factory=dict)
    """For each column of paths to pictures or documents, the folder from which they start."""
    text_ids: bool = False
    """Whether the ids are text. A file cannot say whether 100 is a number, but after "099" it is not."""

    @property
    def picture_folders(self) -> dict[str, Path]:
        documents = {column.name for column in self.columns if column.role == "document"}
        return {name: folder for name, folder in self.folders.items() if name not in documents}

    def to_plain(self) -> dict[str, Any]:
        """What `json.dumps` takes. It holds no row, but does hold quantiles and common values."""
        return {
            "options": vars(replace(self.options, picture_folder=None)),
            "columns": [asdict(replace(column, remark="")) for column in self.columns],
            "picture_folders": {name: str(folder) for name, folder in self.folders.items()},
            "text_ids": self.text_ids,
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "Schema":
        return cls(
            DataOptions.of(plain["options"]),
            [
                Column(**column | {"summary": column["summary"] and Summary(**column["summary"])})
                for column in plain["columns"]
            ],
            {name: Path(folder) for name, folder in plain["picture_folders"].items()},
            plain["text_ids"],
        )

    @classmethod
    def recovered(
        cls, table: pd.DataFrame, columns: Iterable[Sequence[str]], options: DataOptions, text_ids: bool
    ) -> "Schema":
        """The schema of a project that has stored only each column's name, role and reason.

        Args:
            table: The project's first rows, or a sample of them.
            columns: The name, role and reason of each column.
            options: The id and label columns.
            text_ids: Whether the project's ids are text.
        """
        stored = {name: Column(name, role, reason) for name, role, reason in columns}  # type: ignore[arg-type]
        roles = {name: column.role for name, column in stored.items() if column.role in FEATURE_ROLES}
        # Such projects took the point and month/day wherever the cells read both ways.
        reading = DataOptions(roles=roles, decimal=".", date_order="mdy")
        # They also strip whatever unit most cells have, and read 2.5k beside 900 as missing.
        read = {
            column.name: replace(column, is_adaptive=True)
            for column in read_columns(table[list(roles)], {}, reading)
        }
        return cls(options, list((stored | read).values()), text_ids=text_ids)
