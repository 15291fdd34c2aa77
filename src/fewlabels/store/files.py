"""Recognising a file or folder again."""

import hashlib
from pathlib import Path

from fewlabels.data.files.pictures import is_picture_path

FINGERPRINT_SAMPLES = 64
SAMPLE_BYTES = 1 << 16


def files_under(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("[!._]*") if file.is_file()) if path.is_dir() else [path]


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(path: Path) -> str:
    """A digest of a file or folder that survives copying. A file above 4 MB is sampled evenly."""
    digest = hashlib.sha256()
    for member in files_under(path):
        size = member.stat().st_size
        digest.update(str(size).encode("ascii"))
        if member != path and is_picture_path(member.name):
            continue  # reading 50,000 photos would take minutes
        step = max(SAMPLE_BYTES, size // FINGERPRINT_SAMPLES)
        with member.open("rb") as file:
            for offset in [*range(0, size, step), max(0, size - SAMPLE_BYTES)]:
                file.seek(offset)
                digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()
