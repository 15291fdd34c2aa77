"""BERT sentence models, run from their publishers' weights: a text's vector is the mean of its tokens."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewlabels.features.pretrained.backends import load_transformer
from fewlabels.features.pretrained.hub import Checkpoint
from fewlabels.features.pretrained.runtime import on_all_cores, start_session
from fewlabels.features.pretrained.transformer import Affine, Architecture, Layer
from fewlabels.pool import Floats, Ints

_LAYER_PARTS = (
    *("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "output.dense", "output.LayerNorm"),
)


class Bert:
    """Turns texts into texts × layers × width.

    Args:
        checkpoint: The publisher's files.
        layers: The layers whose means are returned, counting from 1. Later layers are not run.
        quantized: Whether to use 8-bit arithmetic on the CPU.
    """

    def __init__(self, checkpoint: Checkpoint, layers: Sequence[int], *, quantized: bool = True) -> None:
        from safetensors.numpy import load_file

        folder = checkpoint.folder()
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        weights = load_file(folder / "model.safetensors")

        def affine(name: str) -> Affine:
            return Affine(weights[f"{name}.weight"], weights[f"{name}.bias"])

        architecture = Architecture(
            [
                Layer(*(affine(f"encoder.layer.{n}.{part}") for part in _LAYER_PARTS))
                for n in range(max(layers))
            ],
            affine("embeddings.LayerNorm"),
            config["num_attention_heads"],
            config["layer_norm_eps"],
            norm_first=False,
        )
        self._transformer = load_transformer(architecture, layers, quantized=quantized)
        self._words = weights["embeddings.word_embeddings.weight"]
        first_segment = weights["embeddings.token_type_embeddings.weight"][0]
        self._positions = weights["embeddings.position_embeddings.weight"] + first_segment
        self._tokenizer = _tokenizer(folder, len(self._positions))

    def __call__(self, texts: Sequence[str]) -> Floats:
        return _by_length(self._tokenizer, texts, self._means, self._transformer.batch_tokens)

    def _means(self, ids: Ints) -> Floats:
        layers = self._transformer(self._words[ids] + self._positions[: ids.shape[1]])
        return np.stack([tokens.mean(axis=1) for tokens in layers], axis=1)


class OnnxMiniLM:
    """all-MiniLM-L6-v2 from a ready-made graph, in full precision. It reads a text's first 256 tokens."""

    _MOST_TOKENS = 256

    def __init__(self, checkpoint: Checkpoint) -> None:
        folder = checkpoint.folder()
        self._session = start_session(str(folder / "onnx" / "model.onnx"))
        self._tokenizer = _tokenizer(folder, self._MOST_TOKENS)

    def __call__(self, texts: Sequence[str]) -> Floats:
        openings = [text[: 20 * self._MOST_TOKENS] for text in texts]
        return _by_length(self._tokenizer, openings, self._means, 2 * self._MOST_TOKENS)

    def _means(self, ids: Ints) -> Floats:
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return self._session.run(None, feed)[0].mean(axis=1, keepdims=True)


def _by_length(
    tokenizer: Any, texts: Sequence[str], run: Callable[[Ints], Floats], batch_tokens: int
) -> Floats:
    """Runs each text with others of its length, so that there is no padding and none affects another."""
    tokens = [each.ids for each in tokenizer.encode_batch(list(texts))]
    alike = defaultdict(list)
    for row, ids in enumerate(tokens):
        alike[len(ids)].append(row)
    batches = [
        batch
        for length, rows in alike.items()
        for batch in np.array_split(rows, min(-(-len(rows) * length // batch_tokens), len(rows)))
    ]
    results = on_all_cores(lambda rows: run(np.array([tokens[row] for row in rows], np.int64)), batches)
    return np.concatenate(results)[np.argsort(np.concatenate(batches))]


def _tokenizer(folder: Path, most_tokens: int) -> Any:
    from tokenizers import Tokenizer

    settings = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    settings["padding"] = None
    settings["truncation"] = {
        "direction": "Right",
        "max_length": most_tokens,
        "strategy": "LongestFirst",
        "stride": 0,
    }
    tokenizer = Tokenizer.from_str(json.dumps(settings))
    # Version 1 encodes only once compiled, and the sentence-transformers extra installs an earlier one.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
