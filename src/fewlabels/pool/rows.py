"""Some rows of a pool, in memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fewlabels.errors import InputError

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Floats | sparse.csr_matrix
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
    "passages",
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
opening: the sentence embedding of a long text's title or, from 0.2.0, of its first sentence.
ending: that of its last sentence, from 0.2.0.
passages: the features of a long text's passages, as `pool.passages` packs them. `Rows` keeps them apart.
picture: the embedding of a whole picture.
picture_layout: what lies where in the picture.

Words and embeddings have unit length. The parts after the words are dense, and zeros for a blank cell.
"""

SENTENCE_PARTS: tuple[Part, ...] = ("embedding", "tone", "wording", "attitude", "opening", "ending")
PICTURE_PARTS: tuple[Part, ...] = ("picture", "picture_layout")


def is_sparse(matrix: Matrix) -> TypeGuard[sparse.csr_matrix]:
    return sparse.issparse(matrix)


def dense(matrix: Matrix) -> Floats:
    return matrix.toarray() if is_sparse(matrix) else matrix


@dataclass(frozen=True, eq=False)
class Hints:
    """One source's hints for some rows. Each distinct hint is held once, and the first is the blank one."""

    codes: Ints
    """For each row, which of the distinct hints it has. 0 is none."""
    confidence: Floats
    """For each row, how sure the source is, on any scale that rises. NaN where it does not say."""
    readable: Bools
    """For each distinct hint, whether it is a valid answer: a class, a set of classes or a number."""
    targets: np.ndarray
    """For each distinct hint, that answer as `Labels.targets` holds it. Zeros where it is none."""
    texts: np.ndarray
    """For each distinct hint that is no answer, the text under which its meaning is learnt."""

    @classmethod
    def blank(cls, n_rows: int, width: int) -> "Hints":
        codes, confidence = np.zeros(n_rows, np.int32), np.full(n_rows, np.nan, np.float32)
        return cls(codes, confidence, np.zeros(1, bool), np.zeros((1, width)), np.array([""], dtype=object))

    @property
    def informative(self) -> bool:
        """Whether a model can be made from these hints before any answer."""
        answers = self.targets[self.readable]
        return bool(len(answers) and (answers.shape[1] > 1 or (answers != answers[0]).any()))

    def __getitem__(self, rows: Ints | Bools | slice) -> "Hints":
        return replace(self, codes=self.codes[rows], confidence=self.confidence[rows])

    def __len__(self) -> int:
        return len(self.codes)


@dataclass(frozen=True, eq=False)
class Rows:
    parts: Mapping[Part, Matrix]
    positions: Ints
    origin: str
    """Names the pool that `positions` refer to, so that work cached for its rows can be found again."""
    read_given: Callable[[Ints], Any] | None = None
    pool_hints: Mapping[str, Hints] = field(default_factory=dict)
    """By source, the hints of that whole pool. They are no features, so `matrix` leaves them out."""
    passages: Matrix | None = None
    """Where the texts are long, the part "passages". Only a model that unpacks it can use it."""

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: Ints | Bools | slice) -> "Rows":
        parts = {name: part[index] for name, part in self.parts.items()}
        passages = None if self.passages is None else self.passages[index]
        return replace(self, parts=parts, positions=self.positions[index], passages=passages)

    @cached_property
    def matrix(self) -> Matrix:
        """The parts side by side, for an estimator or a published rule. An embedding replaces the words."""
        covered = "words" if "embedding" in self.parts else None
        parts = [part for name, part in self.parts.items() if name != covered]
        if len(parts) == 1:
            return parts[0]
        return sparse.hstack(parts, format="csr") if any(map(is_sparse, parts)) else np.hstack(parts)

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
