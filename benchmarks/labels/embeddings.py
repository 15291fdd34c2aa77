"""A disk cache for the product's own embeddings, so that a benchmark embeds each text or picture once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from hashlib import blake2b
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import numpy as np

from fewlabels.features import embedding, pictures


@contextmanager
def cached_in(folder: Path) -> Iterator[None]:
    """In this block the product gets raw rows as ever, but finds the vectors that it has made before."""
    embed_texts, embed_pictures = embedding.embed, pictures.embed

    def texts_once(texts: Sequence[str], model: str) -> np.ndarray:
        return _look_up(folder / model, texts, str.encode, lambda new: embed_texts(new, model))

    def pictures_once(paths: Sequence[Path], model: str) -> np.ndarray:
        return _look_up(folder / model, paths, Path.read_bytes, lambda new: embed_pictures(new, model))

    with patch.object(embedding, "embed", texts_once), patch.object(pictures, "embed", pictures_once):
        yield


def _look_up(folder: Path, items: Sequence, content: Callable, compute: Callable) -> np.ndarray:
    known = _stored(folder)
    keys = [blake2b(content(item), digest_size=16).hexdigest() for item in items]
    if new := {key: item for key, item in zip(keys, items, strict=True) if key not in known}:
        vectors = compute(list(new.values()))
        known.update(zip(new, vectors, strict=True))
        # Each call adds a file of its own, so that several processes can share the folder.
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / f"{uuid4().hex}.partial"
        with partial.open("wb") as file:
            np.savez(file, keys=list(new), vectors=vectors)
        partial.replace(partial.with_suffix(".npz"))
    return np.stack([known[key] for key in keys])


@cache
def _stored(folder: Path) -> dict[str, np.ndarray]:
    known = {}
    for path in folder.glob("*.npz"):
        with np.load(path) as stored:
            known.update(zip(stored["keys"].tolist(), stored["vectors"], strict=True))
    return known
