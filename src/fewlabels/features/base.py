"""What every encoder does."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, ClassVar, Protocol, Self

import pandas as pd

from fewlabels.pool import Floats, Matrix, Part


class Encoder(Protocol):
    """A fitted way from some columns' cells to features. A row's features depend on no other row.

    An encoder is a frozen dataclass of plain data. It inherits the defaults below.
    """

    kind: ClassVar[str]
    """Names the class in stored JSON."""

    @property
    def columns(self) -> list[str]:
        """The columns that it reads."""

    @property
    def parts(self) -> dict[Part, int]:
        """The kinds of features that it makes, with their widths."""

    @property
    def cost(self) -> float:
        """About how many CPU-seconds a row takes, or 0 for an encoder that is too quick to wait for."""
        return 0

    @property
    def models(self) -> list[str]:
        """The pretrained models that it needs, by their names in `embedding.load_model`."""
        return []

    def transform(self, table: pd.DataFrame) -> dict[Part, Matrix]:
        """The features of a table that has `columns`."""

    def embed_classes(self, texts: Sequence[str]) -> Floats | None:
        """Vectors of class names that can be compared with the rows' "embedding" part, if it makes that."""
        return None

    def state(self) -> dict[str, Any]:
        """Everything that `from_state` needs, as JSON values."""
        this: Any = self
        return asdict(this)

    def identity(self) -> dict[str, Any]:
        """As much of the state as the features depend on. They are cached under it."""
        return self.state()

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)
