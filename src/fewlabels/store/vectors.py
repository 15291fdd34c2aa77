"""The user's own features. They are data: copied into the project or, when large, referenced."""

import hashlib
import os
import secrets
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from mmap import mmap
from pathlib import Path
from typing import Any

import numpy as np

from fewlabels.data import Dataset, load_dataset
from fewlabels.data.files.parquet import ParquetVectors
from fewlabels.errors import InputError
from fewlabels.pool import Pool, Source
from fewlabels.store.blobs import BlobStore
from fewlabels.store.files import files_under, fingerprint

LARGEST_COPY_BYTES = 1 << 30


def write_vectors(blobs: BlobStore, dataset: Dataset, width: int) -> dict[str, Any]:
    """Returns their record."""
    vectors = dataset.vectors_of_width(width)
    path = (dataset.vectors_path or _mapped_file(vectors)) if vectors is dataset.vectors else None
    if blobs.folder and path and sum(file.stat().st_size for file in files_under(path)) > LARGEST_COPY_BYTES:
        on_one_drive = path.resolve().drive == blobs.folder.resolve().drive
        beside = os.path.relpath(path, blobs.folder) if on_one_drive else path
        paths = [Path(beside).as_posix(), str(path.resolve())]
        stamp = _stamp(path)
        with ThreadPoolExecutor(1) as thread:  # both passes read the whole file, so they go side by side
            checksum = thread.submit(_checksum, path)
            Pool({"vectors": vectors}).require_finite()
        content = {"fingerprint": fingerprint(path), "checksum": checksum.result(), "stamp": stamp}
        return {"paths": paths, "column": dataset.vectors_column, **content}
    Pool({"vectors": vectors}).require_finite()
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
        if path.exists() and _is_unchanged(blobs.folder, path, record):
            column = record["column"]
            vectors = ParquetVectors(path, column) if column else load_dataset(path).vectors
            assert vectors is not None
            return vectors
    raise InputError(
        f"the project reads its features from {record['paths'][-1]}, which has moved or changed: "
        "put it back, or name the new file with set_features"
    )


def _is_unchanged(project: Path, path: Path, record: dict[str, Any]) -> bool:
    """The file is read whole only once after each time that it is written, copied or moved.

    A format 1 record has no checksum, so that only its sampled fingerprint can be compared.
    """
    if fingerprint(path) != record["fingerprint"]:
        return False
    stamp = _stamp(path)
    if "checksum" not in record or stamp == record["stamp"]:
        return True
    verified = project / "vectors" / f"{record['checksum']:x}-{stamp}.verified"
    if not verified.exists():
        if _checksum(path) != record["checksum"]:
            return False
        with suppress(OSError):  # a project on a read-only disk just checks again
            verified.parent.mkdir(exist_ok=True)
            verified.touch()
    return True


def _stamp(path: Path) -> str:
    """Changes with any write. The change time counts too, since a program can put the other time back."""
    states = [file.stat() for file in files_under(path)]
    times = [(state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in states]
    return hashlib.sha256(repr(times).encode()).hexdigest()[:16]


def _checksum(path: Path) -> int:
    """CRC-32, which is several times faster than a cryptographic digest and as good against an edit."""
    checksum = 0
    for member in files_under(path):
        with member.open("rb") as file:
            while piece := file.read(1 << 22):
                checksum = zlib.crc32(piece, checksum)
    return checksum
