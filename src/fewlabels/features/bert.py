"""BERT sentence models, run from their publishers' weights: a text's vector is the mean of its tokens."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, partial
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
_ROWS_AT_ONCE = 4_096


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
        folder = checkpoint.folder()
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        self._weights = weights = _Weights(folder / "model.safetensors")

        def affine(name: str) -> Affine:
            return Affine(weights[f"{name}.weight"], weights[f"{name}.bias"])

        architecture = Architecture(
            (
                Layer(*(affine(f"encoder.layer.{n}.{part}") for part in _LAYER_PARTS))
                for n in range(max(layers))
            ),
            affine("embeddings.LayerNorm"),
            config["num_attention_heads"],
            config["layer_norm_eps"],
            norm_first=False,
        )
        self._transformer = Transformer(architecture, layers, quantized=quantized)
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
        used = np.unique(np.concatenate(tokens))
        words = self._weights.rows("embeddings.word_embeddings.weight", used)
        results = on_all_cores(
            lambda rows: self._means(words[used.searchsorted([tokens[row] for row in rows])]), batches
        )
        return np.concatenate(results)[np.argsort(np.concatenate(batches))]

    def _means(self, words: Floats) -> Floats:
        layers = self._transformer(words + self._positions[: words.shape[1]])
        return np.stack([tokens.mean(axis=1) for tokens in layers], axis=1)


class _Weights:
    """Reads from the file only what is asked for. Most of it is the vectors of words that no text has."""

    def __init__(self, path: Path) -> None:
        from safetensors import safe_open

        # What has been read counts as the process's memory until the file is closed.
        self._open = partial(safe_open, path, "numpy")

    def __getitem__(self, name: str) -> Floats:
        with self._open() as file:
            return file.get_tensor(name)

    def rows(self, name: str, numbers: Ints) -> Floats:
        """`numbers` are in order."""
        found = []
        for near in np.split(numbers, np.flatnonzero(np.diff(numbers // _ROWS_AT_ONCE)) + 1):
            with self._open() as file:
                matrix = file.get_slice(name)
                found += [matrix[number : number + 1] for number in near.tolist()]
        return np.concatenate(found)


def _tokenizer(folder: Path, most_tokens: int) -> Any:
    settings = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    settings["padding"] = None
    settings["truncation"] = {
        "direction": "Right",
        "max_length": most_tokens,
        "strategy": "LongestFirst",
        "stride": 0,
    }
    return _compiled(json.dumps(settings, sort_keys=True))


@lru_cache(maxsize=1)
def _compiled(settings: str) -> Any:
    """The two English models have the same tokenizer, and so share it."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(settings)
    # Version 1 encodes only once compiled, and the sentence-transformers extra installs an earlier one.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
