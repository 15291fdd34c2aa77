"""The fitted way from a table's cells to features."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from fewlabels.encoders import embedding
from fewlabels.encoders.models import MINILM, MINILM_WIDTH
from fewlabels.encoders.progress import embedding_bar
from fewlabels.encoders.table import Field, encode, field_from, fit_fields
from fewlabels.encoders.words import Words
from fewlabels.errors import InputError
from fewlabels.files.cells import as_text
from fewlabels.files.names import listed, match_name, unique_names
from fewlabels.inputs.columns.profile import Profile, sample_positions
from fewlabels.inputs.columns.roles import FEATURE_ROLES
from fewlabels.inputs.dataset import Dataset
from fewlabels.inputs.given import arranged
from fewlabels.pool import Floats, Matrix, Part, Pool, Source

WORDS_ONLY = "words"
_SAMPLE_ROWS = 20_000
_SAMPLE_BYTES = 30_000_000
_EMBEDDING_ROWS = 512
_WORDS_ROWS = 8192
_ROWS_WORTH_A_BAR = 1000


@dataclass(frozen=True)
class Featurizer:
    name: str = MINILM
    fields: list[Field] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    words: Words | None = None
    embedding_width: int = 0
    vectors_width: int = 0

    @classmethod
    def fit(cls, dataset: Dataset, name: str | None = None, seed: int = 0) -> "Featurizer":
        """`name` is "minilm" (the default), "words", or a sentence-transformers model."""
        name = name or MINILM
        vectors_width = 0 if dataset.vectors is None else dataset.vectors.shape[1]
        columns = [column for column in dataset.columns if column.role in FEATURE_ROLES]
        if dataset.table is None or not columns:
            if not vectors_width:
                reasons = "; ".join(f"{column.name!r}: {column.reason}" for column in dataset.columns[:10])
                raise InputError(f"no column can serve as a feature ({reasons}): name one with --use")
            return cls(name, vectors_width=vectors_width)

        table = dataset.table
        positions = sample_positions(len(table), _SAMPLE_ROWS, seed)
        fields = [
            fitted
            for column in columns
            if column.role != "text"
            for fitted in fit_fields(column, Profile.of(column.name, table[column.name], positions).sample)
        ]
        text_columns = [column.name for column in columns if column.role == "text"]
        if not text_columns:
            return cls(name, fields, vectors_width=vectors_width)
        texts = _joined(table[text_columns].iloc[positions])
        words = Words.fit(texts[:: 1 + texts.nbytes // _SAMPLE_BYTES])
        return cls(name, fields, text_columns, words, _embedding_width(name), vectors_width)

    @property
    def parts(self) -> dict[Part, int]:
        """The parts that `transform` makes, with their widths."""
        widths: dict[Part, int] = {
            "columns": sum(field.width for field in self.fields),
            "embedding": self.embedding_width,
            "words": len(self.words.terms) if self.words else 0,
        }
        return {part: width for part, width in widths.items() if width}

    def transform(
        self,
        table: pd.DataFrame,
        parts: Iterable[Part] | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> dict[Part, Matrix]:
        """`progress` is told the number of rows done since its last call."""
        wanted = self.parts.keys() if parts is None else self.parts.keys() & set(parts)
        table = self._own_columns(table)
        result: dict[Part, Matrix] = {}
        if "columns" in wanted:
            result["columns"] = encode(self.fields, table)
        if wanted & {"embedding", "words"}:
            texts = _joined(table[self.text_columns])
            if "embedding" in wanted:
                result["embedding"] = self._embed(texts, progress)
            if "words" in wanted and self.words:
                starts = range(0, max(len(texts), 1), _WORDS_ROWS)
                pieces = [self.words.transform(texts[start : start + _WORDS_ROWS]) for start in starts]
                result["words"] = sparse.vstack(pieces, format="csr")
        if progress and "embedding" not in wanted:
            progress(len(table))
        return result

    def embed_classes(self, texts: Sequence[str]) -> Floats | None:
        """Unit embeddings of class names or descriptions, where the rows have embeddings too."""
        return self._embed(_joined(pd.DataFrame({"text": list(texts)}))) if self.embedding_width else None

    def to_json(self) -> str:
        plain = vars(self) | {"fields": [asdict(field) for field in self.fields], "words": None}
        if self.words:
            plain["words"] = {
                "terms": self.words.terms,
                "counts": self.words.counts,
                "texts": self.words.texts,
            }
        return json.dumps(plain)

    @classmethod
    def from_json(cls, text: str) -> "Featurizer":
        try:
            plain = json.loads(text)
            plain["fields"] = [field_from(field) for field in plain["fields"]]
            plain["words"] = plain["words"] and Words(**plain["words"])
            return cls(**plain)
        except (ValueError, TypeError, KeyError) as error:
            raise InputError("the stored encoder is damaged: restore the project from a copy") from error

    def _own_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        """The columns that were fitted, under the names that they had then."""
        table = table.set_axis(unique_names(table.columns), axis="columns")
        needed = dict.fromkeys([*(field.column for field in self.fields), *self.text_columns])
        found = {name: name if name in table else match_name(name, table.columns) for name in needed}
        if len(needed) == 1 == len(self.text_columns) and list(table.columns) in (["text"], ["column_1"]):
            found = dict.fromkeys(needed, table.columns[0])
        if missing := [name for name, match in found.items() if match is None]:
            raise InputError(f"the new rows lack {listed(missing)}: give them the columns that the pool has")
        return table[list(found.values())].set_axis(list(found), axis="columns")

    def _embed(self, texts: pa.Array, progress: Callable[[int], object] | None = None) -> Floats:
        coded = texts.dictionary_encode()
        copies = np.bincount(coded.indices.to_numpy())
        lengths = pc.binary_length(coded.dictionary).to_numpy()
        vectors = np.zeros((len(lengths), self.embedding_width), np.float32)
        order = np.argsort(-lengths, kind="stable")
        for start in range(0, len(order), _EMBEDDING_ROWS):
            chunk = order[start : start + _EMBEDDING_ROWS]
            if len(filled := chunk[lengths[chunk] > 0]):
                vectors[filled] = embedding.embed(coded.dictionary.take(filled).to_pylist(), self.name)
            if progress:
                progress(int(copies[chunk].sum()))
        return vectors if len(vectors) == len(texts) else vectors[coded.indices.to_numpy()]


def _given(dataset: Dataset, form: dict[str, Any] | None, positions: Any) -> Any:
    return arranged(dataset.given(positions), form)


def make_pool(dataset: Dataset, encoder: Featurizer, form: dict[str, Any] | None = None) -> Pool:
    """The dataset's features, in memory but for the user's own matrix, which stays where it is.

    `form` is the `given_form` of the rows that a pipeline was fitted to, if those were others.
    """
    parts: dict[Part, Source] = {}
    if encoder.vectors_width:
        parts["vectors"] = dataset.vectors_of_width(encoder.vectors_width)
    if encoder.parts:
        if dataset.table is None:
            raise InputError(
                "the new rows are a matrix, but the pool is a table: give them the pool's columns"
            )
        parts.update(_transform_under_bar(encoder, dataset.table))
    return Pool(parts, partial(_given, dataset, form), checked=not encoder.vectors_width)


def _transform_under_bar(encoder: Featurizer, table: pd.DataFrame) -> dict[Part, Matrix]:
    if not encoder.embedding_width or len(table) < _ROWS_WORTH_A_BAR:
        return encoder.transform(table)
    with embedding_bar(len(table)) as advance:
        return encoder.transform(table, progress=advance)


def _embedding_width(name: str) -> int:
    known = {WORDS_ONLY: 0, MINILM: MINILM_WIDTH}
    return known[name] if name in known else embedding.embed(["width"], name).shape[1]


def _joined(table: pd.DataFrame) -> pa.Array:
    cells = [pc.replace_substring(as_text(column), "\r\n", "\n") for _, column in table.items()]
    joined = pc.binary_join_element_wise(
        *map(pc.utf8_trim_whitespace, cells), pa.scalar("\n", pa.large_string())
    )
    return pc.utf8_trim_whitespace(joined)
