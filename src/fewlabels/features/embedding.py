"""Sentence embeddings, each text computed once."""

from collections import OrderedDict
from collections.abc import Sequence
from hashlib import blake2b
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from fewlabels.features.models import load_model

CACHE_BYTES = 256_000_000

# In memory only: users' texts and their embeddings go to no disk outside their project.
_recent: OrderedDict[tuple[str, bytes], NDArray[np.float32]] = OrderedDict()
_lock = Lock()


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
