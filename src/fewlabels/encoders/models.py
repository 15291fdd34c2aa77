"""The models that turn texts into vectors."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fewlabels.errors import InputError

Embedder: TypeAlias = Callable[[Sequence[str]], NDArray[np.float32]]

MINILM = "minilm"
MINILM_WIDTH = 384
_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_MOST_TOKENS = 256
_MOST_CHARACTERS = 20 * _MOST_TOKENS
_BATCH_TOKENS = 512


@lru_cache(maxsize=2)
def load_model(name: str) -> Embedder:
    return MiniLM() if name == MINILM else _sentence_transformer(name)


class MiniLM:
    """all-MiniLM-L6-v2 on ONNX Runtime: the mean of the token vectors."""

    def __init__(self) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, on import
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        threads = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
        self._session = onnxruntime.InferenceSession(
            _fetch("onnx/model.onnx"), options, ["CPUExecutionProvider"]
        )
        self._tokenizer = _tokenizer(_fetch("tokenizer.json"))

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Texts run with others of their length, so there is no padding and none affects another."""
        tokens = [
            each.ids for each in self._tokenizer.encode_batch([text[:_MOST_CHARACTERS] for text in texts])
        ]
        by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            by_length[len(ids)].append(row)
        vectors = np.empty((len(texts), MINILM_WIDTH), np.float32)
        for length, rows in by_length.items():
            size = _BATCH_TOKENS // length
            for start in range(0, len(rows), size):
                batch = rows[start : start + size]
                ids = np.array([tokens[row] for row in batch], np.int64)
                feed = {
                    "input_ids": ids,
                    "attention_mask": np.ones_like(ids),
                    "token_type_ids": np.zeros_like(ids),
                }
                vectors[batch] = self._session.run(None, feed)[0].mean(axis=1)
        return vectors


def _fetch(file: str) -> str:
    """From the Hugging Face cache, with no request once it is there."""
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(_REPOSITORY, file, revision=_REVISION)
    if isinstance(cached, str):
        return cached
    try:
        return huggingface_hub.hf_hub_download(_REPOSITORY, file, revision=_REVISION)
    except Exception as error:  # the hub's client lets through the errors of whichever HTTP library it uses
        raise _unavailable(_REPOSITORY, error) from error


def _tokenizer(path: str) -> Any:
    from tokenizers import Tokenizer

    settings = json.loads(Path(path).read_text(encoding="utf-8"))
    settings["padding"] = None
    settings["truncation"]["max_length"] = _MOST_TOKENS
    tokenizer = Tokenizer.from_str(json.dumps(settings))
    # Version 1 encodes only once compiled, and the sentence-transformers extra installs an earlier one.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _sentence_transformer(name: str) -> Embedder:
    # The name can come from someone else's project, and the library trusts the code in a local folder.
    if Path(name).is_dir() and any(Path(name).rglob("*.py")):
        raise InputError(
            f"the model folder {name} holds Python code, which is never run: use --features instead"
        )
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise InputError(
            f"the encoder {name!r} is neither minilm nor words, so it needs sentence-transformers: "
            "pip install sentence-transformers"
        ) from error
    try:
        model = SentenceTransformer(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise _unavailable(name, error) from error
    return lambda texts: model.encode(list(texts), show_progress_bar=False)


def _unavailable(name: str, error: Exception) -> InputError:
    return InputError(
        f"the text model {name} could not be downloaded ({type(error).__name__}): check the connection, "
        'or use --encoder words (encoder="words"), which needs no download'
    )
