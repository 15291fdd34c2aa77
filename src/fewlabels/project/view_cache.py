"""A project's fitted views, kept with its features. They do not depend on the labels, and take a second."""

import hashlib
import io
from contextlib import suppress
from functools import cache
from importlib.resources import files

import numpy as np

from fewlabels import archive
from fewlabels.learning.views import FittedViews, Views
from fewlabels.pool import Pool
from fewlabels.store.blobs import BlobStore

NAME = "cache/views"


def cached_views(blobs: BlobStore, pool_version: str, pool: Pool, seed: int) -> Views:
    """Like any cache, the file may be missing, damaged or impossible to write."""
    header = {"pool": pool_version, "code": _code_version()}
    if (stored := blobs.matrix(NAME)) is not None:
        file = io.BytesIO(np.asarray(stored).tobytes())
        with suppress(archive.Damaged):
            if archive.read_header(file) == header:
                return Views(pool, seed, FittedViews(*archive.read_state(file)))
    views, file = Views(pool, seed), io.BytesIO()
    archive.write(file, header, views.fitted)
    with suppress(OSError):
        blobs.put_matrix(NAME, np.frombuffer(file.getbuffer(), np.uint8)[None])
    return views


@cache
def _code_version() -> str:
    """Views that other code fitted may differ, so they are fitted again."""
    modules = (files("fewlabels.learning") / name for name in ("kernels.py", "operations.py", "views.py"))
    return hashlib.sha256(b"".join(each.read_bytes() for each in modules)).hexdigest()
