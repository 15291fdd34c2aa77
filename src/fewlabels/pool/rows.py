"""Some rows of a pool, in memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fewlabels.errors import InputError
from fewlabels.pool.hints import Hints

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any
"""A 2-D float array or a SciPy CSR matrix."""

Part: TypeAlias = Literal[
    "vectors",
    "columns",
    "words",
    "embedding",
    "tone",
    "wording",
    "attitude",
    "opening",
    "ending",
    "picture",
    "picture_layout",
]
"""The kinds of features that a row can have.

vectors: the user's own matrix, dense or sparse, as given.
columns: a table's numbers and dates, standardised, and its categories as 0/1 columns. Dense.
words: the TF-IDF of the row's text. Sparse.
embedding: the text's sentence embedding, which knows its topic and can be compared with class names.
tone: a second model's sentence embedding, which also knows sentiment and stance.
wording: a middle layer of a sentence model, which knows how a text is put, such as the kind of a question.
attitude: a few numbers for sentiment, emotion and courtesy.
opening, ending: the sentence embeddings of a long text's first and last sentence.
picture: the embedding of a whole picture.
picture_layout: what lies where in the picture.

Words and embeddings have unit length. The parts after the words are dense, and zeros for a blank cell.
"""

SENTENCE_PARTS: tuple[Part, ...] = ("embedding", "tone", "wording", "attitude", "opening", "ending")
PICTURE_PARTS: tuple[Part, ...] = ("picture", "picture_layout")


def dense(matrix: Matrix) -> Floats:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@dataclass(frozen=True, eq=False)
class Rows:
    parts: Mapping[Part, Matrix]
    positions: Ints
    origin: str
    """Names the pool that `positions` refer to, so that work cached for its rows can be found again."""
    read_given: Callable[[Ints], Any] | None = None
    pool_hints: Mapping[str, Hints] = field(default_factory=dict)
    """By source, the hints of that whole pool. They are no features, so `matrix` leaves them out."""

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: Ints | Bools | slice) -> "Rows":
        parts = {name: part[index] for name, part in self.parts.items()}
        return replace(self, parts=parts, positions=self.positions[index])

    @cached_property
    def matrix(self) -> Matrix:
        """The parts side by side, for an estimator or a published rule. An embedding replaces the words."""
        covered = "words" if "embedding" in self.parts else None
        parts = [part for name, part in self.parts.items() if name != covered]
        if len(parts) == 1:
            return parts[0]
        return sparse.hstack(parts, format="csr") if any(map(sparse.issparse, parts)) else np.hstack(parts)

    @property
    def given(self) -> Any:
        """The rows as the user gave them, for a pipeline."""
        return self.matrix if self.read_given is None else self.read_given(self.positions)

    def require_finite(self) -> None:
        for part in self.parts.values():
            with np.errstate(invalid="ignore"):
                spoilt = np.isnan(part @ np.zeros(part.shape[1], part.dtype))
            if spoilt.any():
                raise InputError(
                    f"row {self.positions[spoilt][0]} of the features (counting from 0) holds NaN or "
                    "infinity: fill or drop it, or pass a DataFrame, whose missing cells are handled"
                )
