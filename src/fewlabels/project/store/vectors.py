"""The user's own features. They are data: copied into the project or, when large, referenced."""

import os
import secrets
from mmap import mmap
from pathlib import Path
from typing import Any

import numpy as np

from fewlabels import inputs
from fewlabels.errors import InputError
from fewlabels.files.parquet import ParquetVectors
from fewlabels.pool import Pool, Source
from fewlabels.project.store.blobs import BlobStore
from fewlabels.project.store.files import files_under, fingerprint

LARGEST_COPY_BYTES = 1 << 30


def write_vectors(blobs: BlobStore, dataset: inputs.Dataset, width: int) -> dict[str, Any]:
    """Returns their record."""
    vectors = dataset.vectors_of_width(width)
    path = (dataset.vectors_path or _mapped_file(vectors)) if vectors is dataset.vectors else None
    Pool({"vectors": vectors}).require_finite()
    if blobs.folder and path and sum(file.stat().st_size for file in files_under(path)) > LARGEST_COPY_BYTES:
        beside = (
            os.path.relpath(path, blobs.folder)
            if path.resolve().drive == blobs.folder.resolve().drive
            else path
        )
        paths = [Path(beside).as_posix(), str(path.resolve())]
        return {"paths": paths, "column": dataset.vectors_column, "fingerprint": fingerprint(path)}
    name = secrets.token_hex(4)
    blobs.put_matrix(f"vectors/{name}", vectors)
    return {"name": name}


def read_vectors(blobs: BlobStore, records: list[dict[str, Any]]) -> list[Source]:
    return [
        _copied(blobs, record["name"]) if "name" in record else _referenced(blobs, record)
        for record in records
    ]


def discard_vectors(blobs: BlobStore, records: list[dict[str, Any]]) -> None:
    for record in records:
        if "name" in record:
            blobs.discard(f"vectors/{Path(record['name']).name}")


def _mapped_file(vectors: Any) -> Path | None:
    """The .npy file that this array maps, where it is that file's whole content and in its order."""
    if (
        isinstance(vectors, np.memmap)
        and isinstance(getattr(vectors, "base", None), mmap)
        and vectors.mode != "c"
    ):
        path = Path(vectors.filename or "")
        return path if path.suffix == ".npy" and np.load(path, mmap_mode="r").shape == vectors.shape else None
    return None


def _copied(blobs: BlobStore, name: str) -> Source:
    vectors = blobs.matrix(f"vectors/{name}")
    if vectors is None:
        raise InputError(
            f"vectors/{name}.matrix in {blobs.folder} is missing or damaged: restore it from a copy of the "
            "project, or give the features again with set_features"
        )
    return vectors


def _referenced(blobs: BlobStore, record: dict[str, Any]) -> Source:
    assert blobs.folder
    for path in (blobs.folder / path for path in record["paths"]):
        if path.exists() and fingerprint(path) == record["fingerprint"]:
            column = record["column"]
            vectors = ParquetVectors(path, column) if column else inputs.load(path).vectors
            assert vectors is not None
            return vectors
    raise InputError(
        f"the project reads its features from {record['paths'][-1]}, which has moved or changed: "
        "put it back, or name the new file with set_features"
    )
