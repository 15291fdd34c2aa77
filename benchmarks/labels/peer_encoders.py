"""The peers' embeddings, from sentence-transformers and transformers, and kept in the results folder."""

from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.labels.tasks import Task

MODELS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "e5": "intfloat/e5-small-v2",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "dinov2": "facebook/dinov2-small",
}


def peer_embeddings(task: Task, encoder: str, results: Path) -> np.ndarray:
    """Every row's embedding, centred on the pool and of unit length. Making them needs PyTorch."""
    path = results / "peer-embeddings" / f"{task.name}-{encoder}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        embed = embed_pictures if encoder == "dinov2" else embed_texts
        partial = path.with_suffix(".partial.npy")
        np.save(partial, embed(task.rows.iloc[:, 0].tolist(), encoder))
        partial.replace(path)
    vectors = _unit(np.load(path))
    return _unit(vectors - vectors[task.pool].mean(axis=0))


def class_embeddings(task: Task, encoder: str, results: Path) -> np.ndarray:
    """Each class's name and description, centred on their own mean, since they are worded unlike the rows."""
    path = results / "peer-embeddings" / f"{task.name}-classes-{encoder}.npy"
    if not path.exists():
        texts = [f"{name}: {text}" if text else name for name, text in task.descriptions.items()]
        np.save(path, embed_texts([text.replace("_", " ") for text in texts], encoder))
    vectors = _unit(np.load(path))
    return _unit(vectors - vectors.mean(axis=0))


def embed_texts(texts: list[str], encoder: str) -> np.ndarray:
    return _sentence_transformer(encoder).encode(texts, prompt="query: " if encoder == "e5" else None)


def embed_pictures(paths: list[str], encoder: str) -> np.ndarray:
    """The class token, of the whole picture at 224 pixels."""
    import torch
    from PIL import Image

    processor, model = _vision_model(encoder)
    tokens = []
    for start in range(0, len(paths), 16):
        pictures = [Image.open(path).convert("RGB") for path in paths[start : start + 16]]
        pixels = processor(
            pictures, size={"height": 224, "width": 224}, do_center_crop=False, return_tensors="pt"
        )
        with torch.inference_mode():
            tokens.append(model(**pixels).pooler_output.numpy())
    return np.concatenate(tokens)


@cache
def _sentence_transformer(encoder: str):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MODELS[encoder], device="cpu")


@cache
def _vision_model(encoder: str):
    from transformers import AutoImageProcessor, AutoModel

    return AutoImageProcessor.from_pretrained(MODELS[encoder]), AutoModel.from_pretrained(MODELS[encoder])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
