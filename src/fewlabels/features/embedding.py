"""The pretrained models by name, and texts embedded by them.

A name always gives the same vectors, since stored projects and models rely on it.
"""

import json
import re
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from hashlib import blake2b
from pathlib import Path
from threading import Lock
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fewlabels.errors import InputError, option
from fewlabels.features import hub
from fewlabels.features.bert import Bert
from fewlabels.features.dinov2 import Dinov2
from fewlabels.pool import Floats

CACHE_BYTES = 256_000_000

Model: TypeAlias = Callable[..., Floats]
"""From a list of texts, or from one picture, to vectors."""


@dataclass(frozen=True)
class BuiltIn:
    checkpoint: hub.Checkpoint
    layers: tuple[int, ...]
    """The layers whose outputs are used, counting from 1."""
    load: Callable[[hub.Checkpoint, Sequence[int]], Model]


BUILT_IN = {
    "minilm": BuiltIn(hub.MINILM, (6,), partial(Bert, quantized=False, most_tokens=256)),
    "minilm-int8": BuiltIn(hub.MINILM, (6,), Bert),
    "e5-int8": BuiltIn(hub.E5, (10, 11), Bert),
    "multilingual-int8": BuiltIn(hub.MULTILINGUAL, (11, 12), Bert),
    "dinov2-int8": BuiltIn(hub.DINOV2, (11, 12), Dinov2),
}

# In memory only: users' texts and their embeddings go to no disk outside their project.
_recent: OrderedDict[tuple[str, bytes], NDArray[np.float32]] = OrderedDict()
_lock = Lock()
_loading = Lock()


def embed(texts: Sequence[str], model: str) -> NDArray[np.float32]:
    """A row for each text, with the model's layers side by side. There must be texts, and none empty."""
    keys = [(model, blake2b(text.encode(), digest_size=16).digest()) for text in texts]
    with _lock:
        vectors = {key: _recent[key] for key in keys if key in _recent}
    if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}:
        computed = np.asarray(load_model(model)(list(new.values())), np.float32)
        vectors |= {key: vector.flatten() for key, vector in zip(new, computed, strict=True)}
    result = np.stack([vectors[key] for key in keys])
    with _lock:
        for key, vector in vectors.items():
            _recent[key] = vector
            _recent.move_to_end(key)
        while len(_recent) * result[0].nbytes > CACHE_BYTES:
            _recent.popitem(last=False)
    return result


def load_model(name: str) -> Model:
    """A built-in model, or else one of sentence-transformers. It is downloaded if need be, and kept."""
    with _loading:
        return _load(name)


def fetch_model(name: str) -> None:
    """Downloads a model if need be. A built-in one is not loaded, since another process may use it."""
    if model := BUILT_IN.get(name):
        model.checkpoint.folder()
    else:
        load_model(name)


def prefix_for(name: str) -> str:
    """E5 models were trained with a prefix, and their authors advise this one for classification."""
    return "query: " if re.search(r"(?i)(?<![a-z0-9])e5[-_](small|base|large)(?!.*instruct)", name) else ""


@lru_cache(maxsize=4)
def _load(name: str) -> Model:
    if model := BUILT_IN.get(name):
        return model.load(model.checkpoint, model.layers)
    return _sentence_transformer(name)


def _sentence_transformer(name: str) -> Callable[[Sequence[str]], Floats]:
    if Path(name).is_dir():
        _require_no_custom_code(Path(name))
    hub.hub_client()  # turns its telemetry off
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise InputError(
            f"the encoder {name!r} is none of auto, english, multilingual, minilm and words, so it needs "
            "sentence-transformers: pip install sentence-transformers"
        ) from error
    try:
        model = SentenceTransformer(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise hub.unavailable(name, error) from error
    return lambda texts: model.encode(list(texts), show_progress_bar=False)


def _require_no_custom_code(folder: Path) -> None:
    """The name can come from someone else's project, and the library trusts a local folder's settings.

    Code runs only where those settings name it. A script that merely lies in the folder does no harm.
    """
    for path in (path for path in folder.rglob("*.json") if re.search("config|modules", path.name)):
        try:
            settings = json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path} is damaged: copy the model's folder again") from error
        if _names_code(settings):
            raise InputError(
                f"{path} names the model's own Python code, which is never run: embed the texts yourself, "
                f"and pass them as {option('features')}"
            )


def _names_code(settings: Any) -> bool:
    """Whether settings ask to trust code, or name a Python class outside the libraries' own."""
    if isinstance(settings, list):
        return any(map(_names_code, settings))
    if not isinstance(settings, dict):
        return False
    classes = [settings.get("type"), settings.get("activation_function"), settings.get("tokenizer_class")]
    if isinstance(settings.get("types"), dict):
        classes += settings["types"].values()
    foreign = any(
        isinstance(name, str) and "." in name and not name.startswith(("sentence_transformers.", "torch.nn."))
        for name in classes
    )
    asked = settings.get("auto_map") or settings.get("trust_remote_code")
    return bool(foreign or asked) or _names_code(list(settings.values()))
