"""The encoders of a long text's passages. They let a model find the one passage that decides.

Each packs a row's passages side by side, in the part "passages". `pool.Passages` unpacks them.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from fewlabels.data.files.documents import PAGE_BREAK
from fewlabels.features.base import Encoder
from fewlabels.features.sentences import PASSAGE_BYTES, SentenceEncoder
from fewlabels.features.texts import PROSE_BREAKS, joined, passages, sentences
from fewlabels.features.words import WordEncoder
from fewlabels.learning.kernels import unit_length
from fewlabels.pool import Floats, Matrix, Part
from fewlabels.pool.passages import DENSE_SLOTS, SPARSE_SLOTS, pack

LONG_SHARE = 0.1
"""A pool's passages are encoded where this share of its texts are longer than one passage."""
MOST_BYTES_FOR_VECTORS = 3_000
"""Where the mean text is longer, embedding every sentence would take too long, and words stand in."""
_SAMPLED_PASSAGES = 25_000
_EMBEDDED_WORDS = 5_000
_ROWS_AT_ONCE = 200


class PassageEncoder(Encoder):
    @abstractmethod
    def split(self, text: str) -> list[str]:
        """All of the text's passages, in order."""

    @abstractmethod
    def features(self, passages: Sequence[str]) -> Matrix:
        """A row for each passage."""

    def term_vectors(self) -> Floats | None:
        """Where the features are terms, an embedding of each of the first ones."""
        return None


@dataclass(frozen=True)
class PassageWords(PassageEncoder):
    """The TF-IDF of every passage. Only the vocabulary is embedded, which tells which words mean the same."""

    kind: ClassVar[str] = "passage_words"
    words: WordEncoder
    embedder: SentenceEncoder | None
    are_documents: bool
    """Whether words stand in because of the texts' length, and not for want of a model."""

    @classmethod
    def fit(cls, columns: list[str], texts: pa.Array, embedder: SentenceEncoder | None) -> Self:
        step = 1 + texts.nbytes // (_SAMPLED_PASSAGES * PASSAGE_BYTES * 10)
        found = [passage for text in texts[::step].to_pylist() for passage in _split(text)]
        sample = pa.array(found[:: 1 + len(found) // _SAMPLED_PASSAGES], pa.large_string())
        words = WordEncoder.fit(columns, sample)
        # The commonest single words come first, since they are the ones that get a vector.
        order = sorted(range(len(words.terms)), key=lambda at: " " in words.terms[at])
        terms, counts = [words.terms[at] for at in order], [words.counts[at] for at in order]
        return cls(replace(words, terms=terms, counts=counts), embedder, _are_documents(texts))

    @property
    def columns(self) -> list[str]:
        return self.words.columns

    @property
    def parts(self) -> dict[Part, int]:
        return {"passages": SPARSE_SLOTS * len(self.words.terms)}

    def split(self, text: str) -> list[str]:
        return _split(text)

    def features(self, passages: Sequence[str]) -> Matrix:
        return self.words.tf_idf(pa.array(passages, pa.large_string()))

    def transform(self, table: pd.DataFrame) -> dict[Part, Matrix]:
        texts, blocks = joined(table[self.columns]), []
        for start in range(0, max(len(texts), 1), _ROWS_AT_ONCE):
            by_row = [_split(text) for text in texts[start : start + _ROWS_AT_ONCE].to_pylist()]
            features = self.features([passage for row in by_row for passage in row])
            blocks.append(pack(features, [len(row) for row in by_row]))
        return {"passages": sparse.vstack(blocks, "csr")}

    def term_vectors(self) -> Floats | None:
        if self.embedder is None:
            return None
        words = [term for term in self.words.terms[:_EMBEDDED_WORDS] if " " not in term]
        vectors = self.embedder.embed_classes(words)
        assert vectors is not None
        # Numbers and signs keep their own weights, and take no part in what words mean.
        return (vectors - vectors.mean(axis=0)) * np.array([[word.isalpha()] for word in words], np.float32)

    def state(self) -> dict[str, Any]:
        return vars(self) | {"words": self.words.state(), "embedder": self.embedder and self.embedder.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        embedder = state["embedder"] and SentenceEncoder(**state["embedder"])
        return cls(WordEncoder(**state["words"]), embedder, state["are_documents"])


@dataclass(frozen=True)
class PassageVectors(PassageEncoder):
    """The embeddings of the few sentences that differ most from a text's mean, and from each other."""

    kind: ClassVar[str] = "passage_vectors"
    embedder: SentenceEncoder

    @property
    def columns(self) -> list[str]:
        return self.embedder.columns

    @property
    def parts(self) -> dict[Part, int]:
        return {"passages": DENSE_SLOTS * self.embedder.width}

    @property
    def cost(self) -> float:
        return self.embedder.cost

    def split(self, text: str) -> list[str]:
        return sentences(text, PASSAGE_BYTES)

    def features(self, passages: Sequence[str]) -> Matrix:
        return self.embedder.embed_classes(passages)

    def transform(self, table: pd.DataFrame) -> dict[Part, Matrix]:
        by_row = [self.split(text) or [""] for text in joined(table[self.columns]).to_pylist()]
        vectors = self.features([sentence for row in by_row for sentence in row])
        rows = np.split(vectors, np.cumsum([len(row) for row in by_row]))[:-1]
        return {"passages": np.array([_most_distinct(row).ravel() for row in rows], np.float32)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(SentenceEncoder(**state["embedder"]))


def passage_encoders(
    columns: list[str], texts: pa.Array, whole: Sequence[SentenceEncoder]
) -> list[PassageEncoder]:
    """The one that suits a sample of the texts, if they are long. `whole` are their other encoders."""
    sizes = pc.binary_length(texts).to_numpy()
    if np.mean(sizes > PASSAGE_BYTES) < LONG_SHARE:
        return []
    embedder = next((each for each in whole if "embedding" in each.layers), None)
    if embedder and not _are_documents(texts):
        return [PassageVectors(embedder)]
    return [PassageWords.fit(columns, texts, embedder)]


def _are_documents(texts: pa.Array) -> bool:
    return pc.mean(pc.binary_length(texts)).as_py() > MOST_BYTES_FOR_VECTORS


def _split(text: str) -> list[str]:
    """Each passage lies on one page. A huge text gets longer passages, so that they fit the slots."""
    most_bytes = max(PASSAGE_BYTES, 4 * len(text.encode()) // SPARSE_SLOTS)
    pages = text.split(PAGE_BREAK, SPARSE_SLOTS // 4)
    return [passage for page in pages for passage in passages(page, most_bytes, PROSE_BREAKS)]


def _most_distinct(vectors: Floats) -> Floats:
    """Farthest-first traversal, starting from the mean."""
    nearness, chosen = vectors @ unit_length(vectors.mean(axis=0, keepdims=True))[0], []
    for _ in range(DENSE_SLOTS):
        chosen.append(vectors[nearness.argmin()])
        nearness = np.maximum(nearness, vectors @ chosen[-1])
    return np.stack(chosen)
