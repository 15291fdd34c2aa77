"""Each text is embedded once and kept in the results folder, for the peers and the product alike."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.labels.tasks import Task
from fewlabels import encoders, inputs
from fewlabels.encoders import embedding


def embeddings_of(task: Task, results: Path) -> np.ndarray | None:
    """The product's own MiniLM embedding of every row of a text set, in file order."""
    if "text" not in getattr(task.rows, "columns", ()):
        return None
    path = results / "embeddings" / f"{task.name}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        dataset = inputs.load(task.rows)
        partial = path.with_suffix(".partial.npy")
        np.save(partial, encoders.make_pool(dataset, encoders.Featurizer.fit(dataset)).parts["embedding"])
        partial.replace(path)
    return np.load(path)


@contextmanager
def reusing(task: Task, embeddings: np.ndarray | None) -> Iterator[None]:
    """The product still gets the raw texts, but finds their embeddings here."""
    known = {} if embeddings is None else dict(zip(map(_plain, task.rows["text"]), embeddings, strict=True))
    compute = embedding.embed

    def look_up(texts: Sequence[str], model: str) -> np.ndarray:
        keys = [_plain(text) for text in texts]
        if new := [key for key in keys if key not in known]:
            known.update(zip(new, compute(new, model), strict=True))
        return np.array([known[key] for key in keys], dtype=np.float32)

    with patch.object(embedding, "embed", look_up):
        yield


def _plain(text: str) -> str:
    return text.replace("\r\n", "\n").strip()
