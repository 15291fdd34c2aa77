"""The encoder of texts by a pretrained sentence model, and the choice of models for a pool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.features import embedding
from fewlabels.features.attitudes import N_ATTITUDES, attitude_directions
from fewlabels.features.base import Encoder
from fewlabels.features.embedding import BUILT_IN, prefix_for
from fewlabels.features.texts import ending, foreign_share, joined, opening, passages
from fewlabels.learning.kernels import unit_length
from fewlabels.pool import Floats, Ints, Matrix, Part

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
    WORDS: {},
}
PASSAGE_BYTES = 500  # about 110 tokens, and never more than a model's 512
MULTILINGUAL_FROM = 0.05  # the share of texts in other languages
DOCUMENT_BYTES, DOCUMENT_PASSAGES = 10_000, 2
"""Where the mean text is longer, only its first passages are embedded. Words speak for the rest."""
_ENDS: dict[Part, Callable[[str], str]] = {"opening": opening, "ending": ending}
_WIDTH = 384
_SECONDS_PER_BYTE = 2e-6  # for each layer of a built-in model


@dataclass(frozen=True)
class SentenceEncoder(Encoder):
    """Embeds a text as the unit-length mean of its passages. A blank text gets zeros."""

    kind: ClassVar[str] = "sentences"
    text_columns: list[str]
    model: str
    layers: list[Part]
    """The part that each of the model's outputs becomes."""
    width: int
    seconds_per_row: float
    prefix: str = ""
    """Put before each passage, for a model that was trained so."""
    passage_bytes: int | None = None
    """With None a text is passed whole, and the model reads as much of it as it can."""
    with_attitude: bool = False
    with_ends: bool = False
    """Whether a text's first and last sentences are also embedded alone, as 0.2.0 had it for long texts."""
    most_passages: int | None = None
    """How many of a text's passages are read, if not all."""
    title: str | None = None
    """A column that is also embedded alone. A mean over an abstract drowns it, and some rows have no more."""

    @property
    def columns(self) -> list[str]:
        return self.text_columns

    @property
    def parts(self) -> dict[Part, int]:
        ends: list[Part] = list(_ENDS) if self.with_ends else ["opening"] if self.title else []
        widths = dict.fromkeys([*self.layers, *ends], self.width)
        return widths | {"attitude": N_ATTITUDES} if self.with_attitude else widths

    @property
    def cost(self) -> float:
        return self.seconds_per_row

    @property
    def models(self) -> list[str]:
        return [self.model]

    def transform(self, table: pd.DataFrame) -> dict[Part, Matrix]:
        texts = joined(table[self.text_columns]).to_pylist()
        parts = dict(zip(self.layers, self._embed(texts), strict=True))
        if self.with_ends:
            parts |= {part: self._embed(list(map(end, texts)))[-1] for part, end in _ENDS.items()}
        if self.title:
            title_first = table[sorted(self.text_columns, key=lambda column: column != self.title)]
            parts["opening"] = self._embed(list(map(opening, joined(title_first).to_pylist())))[-1]
        if self.with_attitude:
            # A matrix product would round a row differently by its place among the others.
            parts["attitude"] = np.einsum("rw,aw->ra", parts[self.layers[-1]], self._attitudes)
        return parts

    def embed_classes(self, texts: Sequence[str]) -> Floats | None:
        if "embedding" not in self.layers:
            return None
        return self._embed([text.strip() for text in texts])[self.layers.index("embedding")]

    @cached_property
    def _attitudes(self) -> Floats:
        return attitude_directions(lambda texts: self._embed(texts)[-1])

    def _embed(self, texts: Sequence[str]) -> list[Floats]:
        """The texts in each layer."""
        split = [self._passages(text) for text in texts]
        result: list[Floats] = [np.zeros((len(texts), self.width), np.float32) for _ in self.layers]
        if pieces := [piece for each in split for piece in each]:
            vectors = embedding.embed([self.prefix + piece for piece in pieces], self.model)
            lengths = np.array([len(piece) for piece in pieces], np.float32)
            owners = np.repeat(np.arange(len(texts)), list(map(len, split)))
            filled, firsts = np.unique(owners, return_index=True)
            for means, layer in zip(result, np.hsplit(vectors, len(result)), strict=True):
                means[filled] = unit_length(np.add.reduceat(unit_length(layer) * lengths[:, None], firsts))
        return result

    def _passages(self, text: str) -> list[str]:
        if not self.passage_bytes:
            return [text] * bool(text)
        head = text[: self.most_passages and self.most_passages * self.passage_bytes]
        return passages(head, self.passage_bytes)[: self.most_passages]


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
    sizes = pc.binary_length(texts).to_numpy()
    if name == MINILM:
        return [SentenceEncoder(columns, name, ["embedding"], _WIDTH, _cost(12, np.minimum(sizes, 1200)))]
    encoders = []
    models: dict[str, list[Part]] = _MODELS.get(name, {name: ["embedding"]})
    are_documents = bool(sizes.mean() > DOCUMENT_BYTES)
    if are_documents:
        sizes = np.minimum(sizes, DOCUMENT_PASSAGES * PASSAGE_BYTES)
        models = {model: layers for model, layers in models.items() if "embedding" in layers}
    is_long = len(columns) > 1 and sizes.mean() > PASSAGE_BYTES
    title = next((each for each in columns if is_long and each.casefold() == "title"), None)
    for model, layers in models.items():
        if built_in := BUILT_IN.get(model):
            width, depth, source = _WIDTH, max(built_in.layers), built_in.checkpoint.repository
        else:
            width, source = embedding.embed(["width"], model).shape[1], model
            depth = 60 * width**2 // _WIDTH**2  # as 12 layers, at a fifth of our speed
        encoders.append(
            SentenceEncoder(
                columns,
                model,
                layers,
                width,
                _cost(depth, sizes),
                prefix_for(source),
                PASSAGE_BYTES,
                with_attitude=model == list(models)[-1] and not are_documents,
                most_passages=DOCUMENT_PASSAGES if are_documents else None,
                title=title if "embedding" in layers else None,
            )
        )
    return encoders


def _cost(depth: int, sizes: Ints) -> float:
    return float(depth * _SECONDS_PER_BYTE * (sizes.mean() + 20))
