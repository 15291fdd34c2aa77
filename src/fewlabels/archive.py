"""Fitted objects as a zip file of JSON and NumPy arrays. Unlike a pickle, reading one runs nothing from it.

An object is stored as its class's name and its attributes. Only the classes of fewlabels' own models can be
named, and they are rebuilt without calling them.
"""

import json
import math
import zipfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from scipy import sparse

ALLOWED_PACKAGES = ("fewlabels.learning.", "fewlabels.answers.")
_HEADER, _STATE = "header.json", "state.json"
_CONTAINERS: dict[str, type] = {"list": list, "tuple": tuple}
_FAILURES = (
    *(zipfile.BadZipFile, EOFError, TokenError, SyntaxError),  # from the zip file, and an array's header
    *(LookupError, ValueError, TypeError, AttributeError, ImportError, RuntimeError),
)


class Unstorable(TypeError):
    """An object that is not plain data, such as a user's own estimator."""


class Damaged(ValueError):
    """A file that is no archive, or that was cut short or altered."""


def write(
    file: Path | IO[bytes], header: dict[str, Any], state: Any, trim: Callable[[Any], Any] | None = None
) -> None:
    """`header` is plain JSON, and is read without the rest. `trim` gives what to store for an object."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
        writer = _Writer(archive, trim)
        root = writer.plain(state)
        archive.writestr(zipfile.ZipInfo(_STATE), json.dumps({"root": root, "objects": writer.objects}))


def read_header(file: Path | IO[bytes]) -> dict[str, Any]:
    return _reading(file, lambda archive: dict(json.loads(archive.read(_HEADER))))


def read_state(file: Path | IO[bytes]) -> Any:
    return _reading(file, lambda archive: _Reader(archive).root())


def _reading(file: Path | IO[bytes], read: Callable[[zipfile.ZipFile], Any]) -> Any:
    try:
        with zipfile.ZipFile(file) as archive:
            # Nothing that we write is compressed, so a small file cannot ask for much memory.
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it was unpacked and zipped again")
            if any(member.header_offset < 0 for member in archive.infolist()):  # seeking there is an OSError
                raise ValueError("its list of contents is wrong")
            return read(archive)
    except _FAILURES as error:
        raise Damaged(str(error)) from error


class _Writer:
    def __init__(self, archive: zipfile.ZipFile, trim: Callable[[Any], Any] | None) -> None:
        self._archive = archive
        self._trim = trim
        self._numbers: dict[int, tuple[int, Any]] = {}
        self.objects: list[Any] = []

    def plain(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return {"scalar": value.item(), "dtype": value.dtype.str}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if type(value) in _CONTAINERS.values():
            return {type(value).__name__: [self.plain(each) for each in value]}
        if type(value) is dict:
            return {"dict": [[self.plain(key), self.plain(each)] for key, each in value.items()]}
        if id(value) not in self._numbers:  # what is shared is stored once
            number = len(self.objects)
            self._numbers[id(value)] = number, value
            self.objects.append(None)
            self.objects[number] = self._record(self._trim(value) if self._trim else value, number)
        return {"object": self._numbers[id(value)][0]}

    def _record(self, value: Any, number: int) -> dict[str, Any]:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            with self._archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)
            return {"array": f"{number}.npy"}
        if sparse.issparse(value):
            rows = sparse.csr_matrix(value)
            return {"csr": self.plain((rows.data, rows.indices, rows.indptr)), "shape": rows.shape}
        kind = type(value)
        if not kind.__module__.startswith(ALLOWED_PACKAGES) or not hasattr(value, "__dict__"):
            raise Unstorable(f"{kind.__module__}.{kind.__qualname__}")
        attributes = {name: self.plain(each) for name, each in (value.__getstate__() or {}).items()}
        return {"class": f"{kind.__module__}:{kind.__qualname__}", "attributes": attributes}


class _Reader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._state = json.loads(archive.read(_STATE))
        self._built: dict[int, Any] = {}

    def root(self) -> Any:
        return self._value(self._state["root"])

    def _value(self, plain: Any) -> Any:
        if not isinstance(plain, dict):
            return plain
        if "scalar" in plain:
            return np.dtype(plain["dtype"]).type(plain["scalar"])
        ((tag, content),) = plain.items()
        if tag == "dict":
            return {self._value(key): self._value(each) for key, each in content}
        if tag != "object":
            return _CONTAINERS[tag](map(self._value, content))
        if content not in self._built:
            self._built[content] = self._object(self._state["objects"][content])
        return self._built[content]

    def _object(self, record: dict[str, Any]) -> Any:
        if "array" in record:
            return self._array(record["array"])
        if "csr" in record:
            matrix = sparse.csr_matrix(self._value(record["csr"]), shape=tuple(record["shape"]))
            matrix.check_format()  # SciPy's compiled code trusts the indices
            return matrix
        module, name = record["class"].replace("fewlabels.tasks.", "fewlabels.answers.").split(":")
        kind = vars(import_module(module))[name] if module.startswith(ALLOWED_PACKAGES) else None
        if not isinstance(kind, type) or kind.__module__ != module:
            raise ValueError(f"it names {record['class']}, which is no part of a model")
        built: Any = object.__new__(kind)
        vars(built).update({key: self._value(each) for key, each in record["attributes"].items()})
        return built

    def _array(self, name: str) -> np.ndarray:
        with self._archive.open(name) as member:
            np.lib.format.read_magic(member)
            shape, _, dtype = np.lib.format.read_array_header_1_0(member)
            if math.prod(shape) * dtype.itemsize > self._archive.getinfo(name).file_size:
                raise ValueError("an array is cut short")
            member.seek(0)
            return np.lib.format.read_array(member, allow_pickle=False)
