"""Operations as a zip file of JSON and NumPy arrays. Unlike a pickle, reading one runs nothing from it.

An operation is stored under the name that `@operation` gives it, with its fields. So its class may be moved
or renamed freely, but the names and the meanings of its fields are a part of the model file's format.
"""

import json
import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, TypeAlias, TypeVar, dataclass_transform

import numpy as np
from scipy import sparse

T = TypeVar("T")
File: TypeAlias = Path | IO[bytes]

OPERATIONS: dict[str, type] = {}
NOT_STORED = {"stored": False}
"""The `metadata` of a field that matters only while the model is with its pool. It needs a default."""

_HEADER, _STATE = "header.json", "state.json"
_FAILURES = (
    *(zipfile.BadZipFile, EOFError, TokenError, SyntaxError),  # from the zip file, and an array's header
    *(LookupError, ValueError, TypeError, AttributeError, RuntimeError),
)


class Unstorable(TypeError):
    """An object that is no operation and no plain data, such as a user's own estimator."""


class Damaged(ValueError):
    """A file that is no archive, or that was cut short or altered."""


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def operation(name: str) -> Callable[[type[T]], type[T]]:
    """Makes a frozen dataclass that can be stored. Its fields hold arrays, plain values and operations."""

    def register(kind: type[T]) -> type[T]:
        OPERATIONS[name] = dataclass(frozen=True, eq=False)(kind)
        return kind

    return register


def stored_fields(kind: type) -> list[Field]:
    return [each for each in fields(kind) if each.metadata.get("stored", True)]


def write(file: File, header: dict[str, Any], state: object) -> None:
    """`header` is plain JSON, and can be read without the rest."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
        plain = _Writer(archive).plain(state)
        archive.writestr(zipfile.ZipInfo(_STATE), json.dumps(plain, indent=1, allow_nan=False))


def read_header(file: File) -> dict[str, Any]:
    with opened(file) as archive:
        return dict(json.loads(archive.read(_HEADER)))


def read_state(file: File) -> Any:
    """What was written, with each list as a tuple."""
    with opened(file) as archive:
        return _rebuilt(json.loads(archive.read(_STATE)), archive)


@contextmanager
def opened(file: File) -> Iterator[zipfile.ZipFile]:
    """Whatever goes wrong in making sense of the file is raised as `Damaged`."""
    try:
        with zipfile.ZipFile(file) as archive:
            # Nothing that we write is compressed, so a small file cannot ask for much memory.
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it was unpacked and zipped again")
            if any(member.header_offset < 0 for member in archive.infolist()):  # seeking there is an OSError
                raise ValueError("its list of contents is wrong")
            yield archive
    except _FAILURES as error:
        raise Damaged(str(error)) from error


def read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize > archive.getinfo(name).file_size:
            raise ValueError("an array is cut short")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def checked_csr(arrays: tuple[np.ndarray, ...], shape: list[int]) -> sparse.csr_matrix:
    matrix = sparse.csr_matrix(arrays, shape=tuple(shape))
    matrix.check_format()  # SciPy's compiled code trusts the indices
    return matrix


class _Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._names = {kind: name for name, kind in OPERATIONS.items()}
        self._arrays: dict[int, tuple[str, np.ndarray]] = {}

    def plain(self, value: Any) -> Any:
        """As JSON. The arrays go into the archive on the way."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple):
            return [self.plain(each) for each in value]
        if isinstance(value, dict):
            return {"named": {name: self.plain(each) for name, each in value.items()}}
        if isinstance(value, np.ndarray):
            return {"array": self._member(value)}
        if sparse.issparse(value):
            rows = sparse.csr_matrix(value)
            return {"csr": self.plain((rows.data, rows.indices, rows.indptr)), "shape": rows.shape}
        if (kind := type(value)) not in self._names:
            raise Unstorable(kind.__qualname__)
        settings = {each.name: self.plain(getattr(value, each.name)) for each in stored_fields(kind)}
        return {"operation": self._names[kind], **settings}

    def _member(self, array: np.ndarray) -> str:
        """An array that several operations share is stored once."""
        if id(array) not in self._arrays:
            name = f"{len(self._arrays)}.npy"
            self._arrays[id(array)] = name, array
            with self._archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        return self._arrays[id(array)][0]


def _rebuilt(plain: Any, archive: zipfile.ZipFile) -> Any:
    match plain:
        case list():
            return tuple(_rebuilt(each, archive) for each in plain)
        case {"operation": name, **settings}:
            if name not in OPERATIONS:
                raise ValueError(f"it names {name!r:.60}, which is no part of a model")
            return OPERATIONS[name](**{str(key): _rebuilt(each, archive) for key, each in settings.items()})
        case {"named": entries}:
            return {name: _rebuilt(each, archive) for name, each in entries.items()}
        case {"array": name}:
            return read_array(archive, name)
        case {"csr": arrays, "shape": shape}:
            return checked_csr(_rebuilt(arrays, archive), shape)
        case dict():
            return float(plain["float"])
    return plain
