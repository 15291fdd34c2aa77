"""The encoder of a table's numbers, dates and categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewlabels.data.columns.profile import Profile
from fewlabels.data.columns.roles import Column
from fewlabels.features.base import Encoder
from fewlabels.features.table import Field, encode, field_from, fit_fields
from fewlabels.pool import Matrix, Part


@dataclass(frozen=True)
class TableEncoder(Encoder):
    kind: ClassVar[str] = "table"
    fields: list[Field]

    @classmethod
    def fit(cls, table: pd.DataFrame, columns: Sequence[Column], positions: NDArray[np.intp]) -> Self:
        """Fitted to the rows at `positions`."""
        samples = (Profile.of(column.name, table[column.name], positions).sample for column in columns)
        return cls([field for pair in zip(columns, samples, strict=True) for field in fit_fields(*pair)])

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(field.column for field in self.fields))

    @property
    def parts(self) -> dict[Part, int]:
        return {"columns": sum(field.width for field in self.fields)}

    def transform(self, table: pd.DataFrame) -> dict[Part, Matrix]:
        return {"columns": encode(self.fields, table)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls([field_from(field) for field in state["fields"]])
