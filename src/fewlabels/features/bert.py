"""BERT sentence models, run from their publishers' weights: a text's vector is the mean of its tokens."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewlabels.features.hub import Checkpoint
from fewlabels.features.onnx_graph import Affine, Architecture, Layer, Transformer, on_all_cores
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
        most_tokens: How much of a text is read.
    """

    def __init__(
        self, checkpoint: Checkpoint, layers: Sequence[int], *, quantized: bool = True, most_tokens: int = 512
    ) -> None:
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
        self._transformer = Transformer(architecture, layers, quantized=quantized)
        self._words = weights["embeddings.word_embeddings.weight"]
        first_segment = weights["embeddings.token_type_embeddings.weight"][0]
        self._positions = weights["embeddings.position_embeddings.weight"] + first_segment
        self._tokenizer = _tokenizer(folder, most_tokens)
        self._most_characters = 20 * most_tokens

    def __call__(self, texts: Sequence[str]) -> Floats:
        """Runs each text with others of its length, so that there is no padding and none affects another."""
        encoded = self._tokenizer.encode_batch([text[: self._most_characters] for text in texts])
        tokens = [each.ids for each in encoded]
        by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            by_length[len(ids)].append(row)
        batches = []
        for length, rows in by_length.items():
            n_batches = math.ceil(len(rows) * length / self._transformer.batch_tokens)
            batches += np.array_split(rows, min(n_batches, len(rows)))
        results = on_all_cores(lambda rows: self._means(np.array([tokens[row] for row in rows])), batches)
        return np.concatenate(results)[np.argsort(np.concatenate(batches))]

    def _means(self, ids: Ints) -> Floats:
        layers = self._transformer(self._words[ids] + self._positions[: ids.shape[1]])
        return np.stack([tokens.mean(axis=1) for tokens in layers], axis=1)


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
