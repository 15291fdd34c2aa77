"""Matrices in .npy and .npz files, written a block at a time and read without unpickling."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from scipy import sparse

from fewlabels.pool import Matrix, Source
from fewlabels.pool.sources import stack

BLOCK_VALUES = 8_000_000
CHECKSUM_BYTES = 4


def blocks_of(source: Source) -> Iterator[Matrix]:
    """In the source's own type, so that float16 stays small."""
    if sparse.issparse(source):
        yield source
        return
    step = max(1, BLOCK_VALUES // source.shape[1])
    for start in range(0, source.shape[0], step):
        yield np.asarray(source[start : start + step])


def joined(blocks: Iterable[Matrix]) -> Matrix:
    pieces = list(blocks)
    return pieces[0] if len(pieces) == 1 else stack(pieces)


def write_matrix(blocks: Iterable[Matrix], n_rows: int, path: Path) -> None:
    """Dense rows as .npy and sparse ones as .npz, then a checksum, which readers of both ignore."""
    rest = iter(blocks)
    head = next(rest)
    with path.open("wb") as file:
        if sparse.issparse(head):
            sparse.save_npz(file, joined([head, *rest]), compressed=False)
        else:
            header = {"descr": head.dtype.str, "fortran_order": False, "shape": (n_rows, head.shape[1])}
            np.lib.format.write_array_header_1_0(file, header)
            for block in chain([head], rest):
                file.write(np.ascontiguousarray(block, dtype=head.dtype).data)
    checksum = _checksum(path, path.stat().st_size)
    with path.open("ab") as file:
        file.write(checksum)


def read_matrix(path: Path) -> Matrix | None:
    """None where the file is missing or damaged."""
    if not path.is_file() or (size := path.stat().st_size - CHECKSUM_BYTES) <= 0:
        return None
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
        file.seek(size)
        if file.read() != _checksum(path, size):
            return None
    return sparse.load_npz(path) if is_zip else np.asarray(np.load(path, mmap_mode="r"))


def _checksum(path: Path, size: int) -> bytes:
    crc = 0
    with path.open("rb") as file:
        while piece := file.read(min(1 << 20, size - file.tell())):
            crc = zlib.crc32(piece, crc)
    return crc.to_bytes(CHECKSUM_BYTES)
