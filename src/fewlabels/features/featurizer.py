"""All of a pool's encoders: the fitted way from a table's cells to features."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fewlabels.data.columns.profile import sample_positions
from fewlabels.data.dataset import Dataset, arranged
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.names import DEFAULT_NAMES, listed, match_name, unique_names
from fewlabels.data.media import document_columns
from fewlabels.data.options import FEATURE_ROLES
from fewlabels.errors import InputError, option
from fewlabels.features import embedding, sentences
from fewlabels.features.base import Encoder
from fewlabels.features.passages import PassageEncoder, PassageVectors, PassageWords, passage_encoders
from fewlabels.features.pictures import PictureEncoder
from fewlabels.features.progress import embedding_bar
from fewlabels.features.table import TableEncoder
from fewlabels.features.texts import joined
from fewlabels.features.words import WordEncoder
from fewlabels.pool import Bools, Floats, Matrix, Part, Pool, Source

KINDS: dict[str, type[Encoder]] = {
    each.kind: each
    for each in (
        TableEncoder,
        sentences.SentenceEncoder,
        WordEncoder,
        PassageWords,
        PassageVectors,
        PictureEncoder,
    )
}
_SAMPLE_ROWS = 20_000
# Slow encoders take rows in chunks: large enough to fill the cores, and small enough to show progress.
_CHUNK_SECONDS, _CHUNK_ROWS = 4, (64, 2048)
_SECONDS_WORTH_A_BAR = 2


@dataclass(frozen=True)
class Featurizer:
    name: str = sentences.AUTO
    """The encoder of texts, as `fit` takes it. Where there are texts, "auto" is replaced by what it chose."""
    encoders: list[Encoder] = field(default_factory=list)
    vectors_width: int = 0
    """That of the user's own matrix, if there is one."""
    notes: list[str] = field(default_factory=list)
    """What the user should be told of the choice of encoders."""
    documents: dict[str, str] = field(default_factory=dict)
    """For each column of documents' paths, the column of their texts."""

    @classmethod
    def fit(cls, dataset: Dataset, name: str | None = None, seed: int = 0) -> "Featurizer":
        """Chooses the encoders for a dataset's columns, and fits them. No built-in model is downloaded yet.

        Args:
            dataset: The rows, with each column's role.
            name: The encoder of texts: a key of `encoders.NAMES`, or a sentence-transformers model or folder.
            seed: Draws the sample to which the encoders are fitted.
        """
        name = name or sentences.AUTO
        vectors_width = 0 if dataset.vectors is None else dataset.vectors.shape[1]
        columns = [column for column in dataset.columns if column.role in FEATURE_ROLES]
        if dataset.table is None or not columns:
            if not vectors_width:
                reasons = "; ".join(f"{column.name!r}: {column.reason}" for column in dataset.columns[:10])
                raise InputError(
                    f"no column can serve as a feature ({reasons}): name one with {option('use')}"
                )
            return cls(name, vectors_width=vectors_width)

        table, positions = dataset.table, sample_positions(len(dataset), _SAMPLE_ROWS, seed)
        encoders: list[Encoder] = []
        notes: list[str] = []
        if typed := [column for column in columns if column.role not in ("text", "picture")]:
            encoders.append(TableEncoder.fit(table, typed, positions))
        if text_columns := [column.name for column in columns if column.role == "text"]:
            texts = joined(table[text_columns].iloc[positions])
            name, notes = sentences.resolve(name, texts)
            encoders += _text_encoders(name, text_columns, texts)
            encoders.append(WordEncoder.fit(text_columns, texts))
        if pictures := [column.name for column in columns if column.role == "picture"]:
            encoders.append(PictureEncoder({each: str(dataset.folders[each]) for each in pictures}))
        documents = document_columns({column.name: column.role for column in dataset.columns})
        return cls(name, encoders, vectors_width, notes, documents)

    @property
    def parts(self) -> dict[Part, int]:
        """The parts that `transform` makes, with their widths."""
        return {part: width for encoder in self.encoders for part, width in encoder.parts.items()}

    @property
    def slow_parts(self) -> list[Part]:
        """Those that come from pretrained models."""
        return [part for encoder in self.encoders if encoder.cost for part in encoder.parts]

    @property
    def cost(self) -> float:
        """About how many CPU-seconds the slow parts of a row take."""
        return sum(encoder.cost for encoder in self.encoders)

    @property
    def text_columns(self) -> list[str]:
        return next((encoder.columns for encoder in self.encoders if isinstance(encoder, WordEncoder)), [])

    @property
    def pictures(self) -> PictureEncoder | None:
        return next((encoder for encoder in self.encoders if isinstance(encoder, PictureEncoder)), None)

    @property
    def passages(self) -> PassageEncoder | None:
        return next((encoder for encoder in self.encoders if isinstance(encoder, PassageEncoder)), None)

    @property
    def has_long_documents(self) -> bool:
        """Whether the texts are too long to read at a glance, or to embed sentence by sentence."""
        passages = self.passages
        return isinstance(passages, PassageWords) and passages.are_documents

    @property
    def reads_files(self) -> bool:
        return bool(self.pictures or self.documents)

    def unreadable(self, table: pd.DataFrame, picture_features: Floats | None) -> Bools:
        """The rows that name a picture or a document which could not be read."""
        found = np.zeros(len(table), bool)
        for paths, texts in self.documents.items():
            if paths in table:
                found |= _is_filled(table[paths]) & ~_is_filled(table[texts])
        if self.pictures and picture_features is not None:
            found |= self.pictures.unreadable(self._own_columns(table), picture_features)
        return found

    @property
    def embeds_classes(self) -> bool:
        return "embedding" in self.parts

    def plan(self) -> list[str]:
        """Sentences that say what was chosen, and what has yet to be downloaded. This makes no request."""
        needed = [embedding.BUILT_IN[name].checkpoint for name in self._models if name in embedding.BUILT_IN]
        missing = [each for each in needed if not each.cached_folder()]
        return self.notes + [f"The model {each} will be downloaded, once." for each in missing]

    def table_of(self, dataset: Dataset) -> pd.DataFrame:
        """The table of rows that need not be the fitted ones, after checking that they can be encoded.

        The models are fetched, so a failed download is met here. Paths of pictures are made to resolve.
        """
        if dataset.table is None:
            raise InputError(
                "the new rows are a matrix, but the first were a table: give them the same columns"
            )
        table, names = dataset.table, self._matching_columns(dataset.table)
        if self.pictures:
            folders = {name: dataset.folders.get(names[name], Path.cwd()) for name in self.pictures.columns}
            anchored = self.pictures.anchored(self._own_columns(table), folders)
            table = table.assign(**{names[name]: anchored[name] for name in folders})
            self.pictures.require_found(anchored)
        self.fetch_models()
        return table

    def fetch_models(self) -> None:
        """Downloads the pretrained models if need be."""
        for name in self._models:
            embedding.fetch_model(name)

    def with_text_encoder(self, name: str, sample: pd.DataFrame) -> "Featurizer":
        """The same with other sentence models, chosen by `name` for a sample of the rows."""
        texts = joined(self._own_columns(sample)[self.text_columns])
        name, notes = sentences.resolve(name, texts)
        kept = [
            each for each in self.encoders if not isinstance(each, sentences.SentenceEncoder | PassageEncoder)
        ]
        encoders = [*kept, *_text_encoders(name, self.text_columns, texts)]
        return replace(self, name=name, encoders=encoders, notes=notes)

    def with_columns(self, dataset: Dataset, seed: int) -> "Featurizer":
        """For the same rows with other roles. Texts and pictures that stay features keep their encoders."""
        new = Featurizer.fit(dataset, self.name, seed)
        if new.text_columns == self.text_columns:
            others = (TableEncoder, PictureEncoder)
            texts = [each for each in self.encoders if not isinstance(each, others)]
            encoders = [each for each in new.encoders if isinstance(each, others)] + texts
            new = replace(new, name=self.name, encoders=encoders, notes=[])
        if self.pictures and (pictures := new.pictures):
            kept = replace(pictures, moves=self.pictures.moves)
            new = replace(new, encoders=[kept if each is pictures else each for each in new.encoders])
        return new

    def transform(
        self,
        table: pd.DataFrame,
        parts: Iterable[Part] | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> dict[Part, Matrix]:
        """The features of some rows.

        Args:
            table: The rows. Their columns are matched by name to those that were fitted.
            parts: The parts wanted, by default all.
            progress: Is told the number of rows done since its last call.
        """
        wanted = self.parts.keys() if parts is None else self.parts.keys() & set(parts)
        table = self._own_columns(table)
        needed = [encoder for encoder in self.encoders if wanted & encoder.parts.keys()]
        slow = [encoder for encoder in needed if encoder.cost]
        result: dict[Part, Matrix] = {}
        for encoder in needed:
            if encoder.cost:
                result |= {part: np.empty((len(table), n), np.float32) for part, n in encoder.parts.items()}
            else:
                result |= encoder.transform(table)
        step = int(np.clip(_CHUNK_SECONDS / self.cost, *_CHUNK_ROWS)) if slow else max(len(table), 1)
        for start in range(0, len(table), step):
            chunk = table.iloc[start : start + step]
            for encoder in slow:
                for part, features in encoder.transform(chunk).items():
                    result[part][start : start + step] = features
            if progress:
                progress(len(chunk))
        return {part: features for part, features in result.items() if part in wanted}

    def embed_classes(self, texts: Sequence[str]) -> Floats | None:
        """Unit embeddings of class names or descriptions, where an encoder can compare them with rows."""
        return next(
            (found for each in self.encoders if (found := each.embed_classes(texts)) is not None), None
        )

    def to_json(self) -> str:
        return json.dumps(
            vars(self) | {"encoders": [{"kind": each.kind, **each.state()} for each in self.encoders]}
        )

    @classmethod
    def from_json(cls, text: str) -> "Featurizer":
        """Reads what `to_json` wrote."""
        try:
            plain = json.loads(text)
            plain.pop("cache_key", None)  # which 0.2.0 stored
            encoders = [KINDS[state.pop("kind")].from_state(state) for state in plain.pop("encoders")]
            return cls(encoders=encoders, **plain)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError("the stored encoder is damaged: restore the project from a copy") from error

    @property
    def _models(self) -> list[str]:
        return [name for encoder in self.encoders for name in encoder.models]

    def _matching_columns(self, table: pd.DataFrame) -> dict[str, str]:
        """For each column that was fitted, its name in a table whose names are unique."""
        needed = dict.fromkeys(column for encoder in self.encoders for column in encoder.columns)
        is_bare = len(table.columns) == 1 and table.columns[0] in DEFAULT_NAMES
        if is_bare and len(needed) == 1 and not self.parts.get("columns"):
            return dict.fromkeys(needed, table.columns[0])
        found = {name: name if name in table else match_name(name, table.columns) for name in needed}
        if missing := [name for name, match in found.items() if match is None]:
            raise InputError(
                f"the new rows lack {listed(missing)}: give them the columns that the first rows have"
            )
        return {name: match for name, match in found.items() if match is not None}

    def _own_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        """The columns that were fitted, under the names that they had then."""
        table = table.set_axis(unique_names(table.columns), axis="columns")
        names = self._matching_columns(table)
        return table[list(names.values())].set_axis(list(names), axis="columns")


def make_pool(dataset: Dataset, encoder: Featurizer, form: dict[str, Any] | None = None) -> Pool:
    """The dataset's features, in memory but for the user's own matrix, which stays where it is.

    Args:
        dataset: The rows, which need not be those that were fitted.
        encoder: The fitted encoders.
        form: The `given_form` of the rows that a pipeline was fitted to, if those were others.
    """
    parts: dict[Part, Source] = {}
    if encoder.vectors_width:
        parts["vectors"] = dataset.vectors_of_width(encoder.vectors_width)
    if encoder.parts:
        table = encoder.table_of(dataset)
        with embedding_bar(len(table), hidden=encoder.cost * len(table) < _SECONDS_WORTH_A_BAR) as advance:
            parts.update(encoder.transform(table, progress=advance))
    return Pool(
        parts,
        partial(_given, dataset, form),
        checked=not encoder.vectors_width,
        term_vectors=encoder.passages.term_vectors if encoder.passages else None,
    )


def _text_encoders(name: str, columns: list[str], texts: pa.Array) -> list[Encoder]:
    """Those that depend on the choice of models."""
    whole = sentences.sentence_encoders(name, columns, texts)
    is_quick = name == sentences.MINILM  # which is chosen for reading no more than the start
    return [*whole, *passage_encoders(columns, texts, [] if is_quick else whole)]


def _is_filled(cells: pd.Series) -> Bools:
    return np.asarray(as_text(cells).to_pandas().str.strip() != "")


def _given(dataset: Dataset, form: dict[str, Any] | None, positions: Any) -> Any:
    return arranged(dataset.given(positions), form)
