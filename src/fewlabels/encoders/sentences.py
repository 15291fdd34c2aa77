"""The encoder of texts by a pretrained sentence model, and the choice of models for a pool."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.encoders import embedding
from fewlabels.encoders.base import Encoder
from fewlabels.encoders.models import BUILT_IN, prefix_for
from fewlabels.encoders.texts import foreign_share, joined, passages
from fewlabels.learning.views.projections import unit_length
from fewlabels.pool import Floats, Matrix, Part

AUTO, ENGLISH, MULTILINGUAL, MINILM, WORDS = "auto", "english", "multilingual", "minilm", "words"
NAMES = {
    AUTO: "english or multilingual, whichever the texts need",
    ENGLISH: "MiniLM and e5-small-v2 together",
    MULTILINGUAL: "one model for 50 languages",
    MINILM: "MiniLM alone, on the first 200 words or so",
    WORDS: "no pretrained model and no download",
}
# For each name, its models and the part that each layer of a model becomes.
_MODELS: dict[str, dict[str, list[Part]]] = {
    ENGLISH: {"minilm-int8": ["embedding"], "e5-int8": ["wording", "tone"]},
    MULTILINGUAL: {"multilingual-int8": ["wording", "embedding"]},
    MINILM: {"minilm": ["embedding"]},
    WORDS: {},
}
PASSAGE_BYTES = 500  # about 110 tokens, and never more than a model's 512
MULTILINGUAL_FROM = 0.05  # the share of texts in other languages
_SECONDS_PER_BYTE = 2e-6  # for each layer of a model 384 wide


@dataclass(frozen=True)
class SentenceEncoder(Encoder):
    """Each part is the unit-length mean of the embeddings of a text's passages. A blank text gets zeros."""

    kind: ClassVar[str] = "sentences"
    text_columns: list[str]
    model: str
    widths: dict[Part, int]
    seconds_per_row: float
    prefix: str = ""
    """Put before each passage, for a model that was trained so."""
    passage_bytes: int | None = None
    """With None a text is passed whole, and the model reads as much of it as it can."""

    @property
    def columns(self) -> list[str]:
        return self.text_columns

    @property
    def parts(self) -> dict[Part, int]:
        return self.widths

    @property
    def cost(self) -> float:
        return self.seconds_per_row

    @property
    def models(self) -> list[str]:
        return [self.model]

    def transform(self, table: pd.DataFrame) -> dict[Part, Matrix]:
        return self._embed(joined(table[self.text_columns]))

    def embed_classes(self, texts: Sequence[str]) -> Floats | None:
        if "embedding" not in self.widths:
            return None
        return self._embed(joined(pd.DataFrame({"text": list(texts)})))["embedding"]

    def _embed(self, texts: pa.Array) -> dict[Part, Matrix]:
        split = [self._passages(text) for text in texts.to_pylist()]
        rows = np.repeat(np.arange(len(split)), [len(each) for each in split])
        pieces = [piece for each in split for piece in each]
        result = {part: np.zeros((len(split), width), np.float32) for part, width in self.widths.items()}
        if pieces:
            vectors = embedding.embed([self.prefix + piece for piece in pieces], self.model)
            lengths = np.array([len(piece) for piece in pieces], np.float32)
            filled, firsts = np.unique(rows, return_index=True)
            for means, layer in zip(result.values(), np.hsplit(vectors, len(result)), strict=True):
                means[filled] = unit_length(np.add.reduceat(unit_length(layer) * lengths[:, None], firsts))
        return result

    def _passages(self, text: str) -> list[str]:
        return passages(text, self.passage_bytes) if self.passage_bytes else [text] * bool(text)


def resolve(name: str, texts: pa.Array) -> tuple[str, list[str]]:
    """Replaces "auto" by the name that suits a sample of the texts, with notes that tell the user why."""
    if name != AUTO:
        return name, []
    share = foreign_share(texts)
    if share < MULTILINGUAL_FROM:
        return ENGLISH, []
    megabytes = sum(BUILT_IN[model].checkpoint.megabytes for model in _MODELS[MULTILINGUAL])
    return MULTILINGUAL, [
        f"About {share:.0%} of the texts are not in English, so the multilingual encoder is used. "
        f"It is a download of {megabytes} MB, once on each machine."
    ]


def sentence_encoders(name: str, columns: list[str], texts: pa.Array) -> list[SentenceEncoder]:
    """The encoders that a name stands for. Only a model from sentence-transformers is loaded for this."""
    mean_bytes = 20 + (pc.mean(pc.binary_length(texts)).as_py() or 0)
    if name not in _MODELS:
        width = embedding.embed(["width"], name).shape[1]
        cost = 12 * (width / 384) ** 2 * 5 * _SECONDS_PER_BYTE * mean_bytes
        return [SentenceEncoder(columns, name, {"embedding": width}, cost, prefix_for(name), PASSAGE_BYTES)]
    return [
        SentenceEncoder(
            columns,
            model,
            dict.fromkeys(parts, 384),
            max(BUILT_IN[model].layers) * _SECONDS_PER_BYTE * mean_bytes,
            prefix_for(BUILT_IN[model].checkpoint.repository),
            None if name == MINILM else PASSAGE_BYTES,
        )
        for model, parts in _MODELS[name].items()
    ]
