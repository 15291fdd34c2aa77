"""Binary TF-IDF of words and pairs of words, in any language and at any length."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from fewlabels.data.files.cells import SPACELESS_SCRIPTS
from fewlabels.features.base import Encoder
from fewlabels.features.texts import joined
from fewlabels.pool import Matrix, Part

MOST_TERMS = 100_000
_SAMPLE_BYTES = 30_000_000
_ROWS_AT_ONCE = 8192
_FEW_TEXTS = 200
_LONGEST_WORD = 40
_STANDS_ALONE = rf"([{SPACELESS_SCRIPTS}\p{{Sc}}\p{{So}}!?])"
_PARTS_WORDS = r"[^\pL\pM\pN\p{Sc}\p{So}!?\s]+"


@dataclass(frozen=True)
class WordEncoder(Encoder):
    kind: ClassVar[str] = "words"
    text_columns: list[str]
    terms: list[str]
    counts: list[int]
    """For each term, how many of the sampled texts hold it."""
    texts: int

    @classmethod
    def fit(cls, columns: list[str], texts: pa.Array) -> Self:
        """Fitted to a sample of the columns' joined texts."""
        texts = texts[:: 1 + texts.nbytes // _SAMPLE_BYTES]
        rows, terms = _terms(texts)
        coded = terms.dictionary_encode()
        presence = _presence(rows, coded.indices.to_numpy(), (len(texts), len(coded.dictionary)))
        counts = np.bincount(presence.indices, minlength=presence.shape[1])
        ranked = pa.table({"term": coded.dictionary, "count": counts})
        if len(texts) > _FEW_TEXTS and counts.max(initial=0) > 1:
            ranked = ranked.filter(counts > 1)
        ranked = ranked.sort_by([("count", "descending"), ("term", "ascending")])[:MOST_TERMS]
        return cls(
            columns, ranked["term"].to_pylist() or [""], ranked["count"].to_pylist() or [0], len(texts)
        )

    @property
    def columns(self) -> list[str]:
        return self.text_columns

    @property
    def parts(self) -> dict[Part, int]:
        return {"words": len(self.terms)}

    def transform(self, table: pd.DataFrame) -> dict[Part, Matrix]:
        texts = joined(table[self.text_columns])
        starts = range(0, max(len(texts), 1), _ROWS_AT_ONCE)
        return {"words": sparse.vstack([self.tf_idf(texts[at : at + _ROWS_AT_ONCE]) for at in starts], "csr")}

    def state(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # `asdict` copies each term

    def tf_idf(self, texts: pa.Array) -> sparse.csr_matrix:
        rows, terms = _terms(texts)
        columns = pc.index_in(terms, self._vocabulary).fill_null(-1).to_numpy()
        matrix = _presence(rows[columns >= 0], columns[columns >= 0], (len(texts), len(self.terms)))
        weights = self._weights[matrix.indices]
        owners = np.repeat(np.arange(len(texts)), np.diff(matrix.indptr))
        matrix.data = (weights / np.sqrt(np.bincount(owners, weights**2))[owners]).astype(np.float32)
        return matrix

    @cached_property
    def _vocabulary(self) -> pa.Array:
        return pa.array(self.terms, pa.large_string())

    @cached_property
    def _weights(self) -> NDArray[np.float64]:
        return 1 + np.log((1 + self.texts) / (1 + np.array(self.counts)))


def _terms(texts: pa.Array) -> tuple[NDArray[np.int64], pa.Array]:
    """Every word and pair of neighbours, with its row. In a script without spaces, a character is a word."""
    spaced = pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))
    spaced = pc.replace_substring_regex(spaced, _PARTS_WORDS, " ")
    split = pc.utf8_split_whitespace(pc.replace_substring_regex(spaced, _STANDS_ALONE, r" \1 "))
    words = pc.utf8_slice_codeunits(split.flatten(), 0, _LONGEST_WORD)
    is_word = pc.not_equal(words, "")
    words, rows = words.filter(is_word), pc.list_parent_indices(split).filter(is_word).to_numpy()
    neighbours = rows[:-1] == rows[1:]
    pairs = pc.binary_join_element_wise(words[:-1], words[1:], pa.scalar(" ", words.type)).filter(neighbours)
    return np.concatenate([rows, rows[1:][neighbours]]), pa.concat_arrays([words, pairs])


def _presence(
    rows: NDArray[np.int64], columns: NDArray[np.int32], shape: tuple[int, int]
) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(rows), bool), (rows, columns)), shape=shape)
