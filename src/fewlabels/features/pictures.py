"""The encoder of picture files by DINOv2. Only the pixels count, never a file's name or folder."""

import logging
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from fewlabels.data.files.cells import as_text
from fewlabels.data.files.pictures import UnreadablePicture, is_file, open_picture
from fewlabels.errors import InputError, option
from fewlabels.features.base import Encoder
from fewlabels.features.dinov2 import Dinov2
from fewlabels.features.embedding import load_model
from fewlabels.features.onnx_graph import on_all_cores
from fewlabels.learning.kernels import unit_length
from fewlabels.pool import Bools, Floats, Ints, Matrix, Part
from fewlabels.pool.threads import one_blas_thread

_WIDTH, _LAYOUT_WIDTH = 384, 4 * 384
_SECONDS_PER_PICTURE = 0.03
_LOOKED_FOR = 100  # if none of this many pictures is there, their folder has moved

CHECKSUM = slice(2, None, 3)
"""The columns of `stamp_files` that hold checksums."""

_log = logging.getLogger("fewlabels")


@dataclass(frozen=True)
class PictureEncoder(Encoder):
    """Gives what each picture shows, and what lies in each quarter of it. An unreadable one gets zeros."""

    kind: ClassVar[str] = "pictures"
    folders: dict[str, str]
    """For each column, the folder against which its paths resolve."""
    moves: list[list[str]] = field(default_factory=list)
    """Each folder that has moved since, and where to, in order."""
    model: str = "dinov2-int8"

    @property
    def columns(self) -> list[str]:
        return list(self.folders)

    @property
    def parts(self) -> dict[Part, int]:
        count = len(self.folders)
        return {"picture": count * _WIDTH, "picture_layout": count * _LAYOUT_WIDTH}

    @property
    def cost(self) -> float:
        return _SECONDS_PER_PICTURE * len(self.folders)

    @property
    def models(self) -> list[str]:
        return [self.model]

    def transform(self, table: pd.DataFrame) -> dict[Part, Matrix]:
        by_column = [self._embed(paths) for paths in self.paths(table).values()]
        return {
            part: unit_length(np.hstack([unit_length(vectors) for vectors in columns]))
            for part, columns in zip(self.parts, zip(*by_column, strict=True), strict=True)
        }

    def paths(self, table: pd.DataFrame) -> dict[str, list[Path | None]]:
        """For each column, where each row's picture is now. A blank cell gives None."""
        return {
            column: [self._located(folder, cell) if cell else None for cell in _cells(table[column])]
            for column, folder in self.folders.items()
        }

    def anchored(self, table: pd.DataFrame, folders: Mapping[str, Path]) -> pd.DataFrame:
        """New rows whose paths resolve against other folders, with those paths written in full."""
        return table.assign(
            **{
                column: [cell and str(Path(folder, cell)) for cell in _cells(table[column])]
                for column, folder in folders.items()
                if column in self.folders and Path(folder) != Path(self.folders[column])
            }
        )

    def require_found(self, table: pd.DataFrame) -> None:
        """Refuses rows of whose pictures none is there, so that a moved folder does not become zeros."""
        if lost := self._lost(table):
            folder = next((each for each in lost[0].parents[::-1] if not each.is_dir()), lost[0].parent)
            raise InputError(
                f"the pictures are not in {folder}: put them back, or name their new folder with "
                f"{option('project.set_picture_folder(FOLDER)', '`fewlabels encoder --pictures FOLDER`')}"
            )

    def moved_to(self, folder: Path, tables: Iterable[pd.DataFrame]) -> Self:
        """The encoder that finds the tables' lost pictures in `folder`, at whichever depth they lie."""
        lost = [path for table in tables for path in self._lost(table)]
        if not lost:
            raise InputError("the pictures are still where the project has them: move them first")
        found = Counter(
            old for path in lost for old in path.parents if is_file(folder / path.relative_to(old))
        )
        if not found:
            raise InputError(f"{folder} lacks the pictures, such as {lost[0]}: name the folder that has them")
        return replace(self, moves=[*self.moves, [str(found.most_common(1)[0][0]), str(folder)]])

    def identity(self) -> dict[str, Any]:
        return {"columns": self.columns, "model": self.model}

    def unreadable(self, table: pd.DataFrame, features: Floats) -> Bools:
        """The rows that name a picture which has got zeros in their "picture" part."""
        is_zero = (features.reshape(len(table), len(self.folders), _WIDTH) == 0).all(axis=2)
        is_named = np.array([_cells(table[column]) for column in self.folders]).T != ""
        return (is_zero & is_named).any(axis=1)

    def problems(self, table: pd.DataFrame) -> list[str]:
        """What is wrong with each of these rows' pictures that cannot be decoded."""
        problems = []
        for path in (path for paths in self.paths(table).values() for path in paths if path):
            try:
                open_picture(path, 1)
            except UnreadablePicture as error:
                problems.append(str(error))
        return problems

    def _lost(self, table: pd.DataFrame) -> list[Path]:
        """Some paths of the first column that has pictures but none in its place."""
        for column in self.folders:
            filled = np.flatnonzero(_cells(table[column]))
            some = table.iloc[filled[:: 1 + len(filled) // _LOOKED_FOR]]
            paths = [path for path in self.paths(some)[column] if path]
            if paths and not any(is_file(path) for path in paths):
                return paths
        return []

    def _located(self, folder: str, cell: str) -> Path:
        path = self._moved(Path(folder, cell))
        return self._moved(Path(folder, cell.lstrip())) if cell[0].isspace() and not is_file(path) else path

    def _moved(self, path: Path) -> Path:
        for old, new in self.moves:
            if path.is_relative_to(old) and not is_file(path):
                path = new / path.relative_to(old)
        return path

    def _embed(self, paths: list[Path | None]) -> list[Floats]:
        vectors = np.zeros((len(paths), _WIDTH + _LAYOUT_WIDTH), np.float32)
        if filled := {row: path for row, path in enumerate(paths) if path}:
            vectors[list(filled)] = embed(list(filled.values()), self.model)
        return np.hsplit(vectors, [_WIDTH])


def embed(paths: Sequence[Path], name: str) -> Floats:
    """A row for each file. One that cannot be decoded is named in the log, and gets zeros."""
    model = load_model(name)

    def embed_one(path: Path) -> Floats:
        try:
            return model(open_picture(path, Dinov2.size))
        except UnreadablePicture as error:
            _log.warning("Skipped: %s.", error)
            return np.zeros(_WIDTH + _LAYOUT_WIDTH, np.float32)

    with one_blas_thread():  # every core has a picture already
        return np.stack(on_all_cores(embed_one, paths))


def stamp_files(rows: Sequence[Sequence[Path | None]], earlier: Ints | None = None) -> Ints:
    """Each row's files by their size, time and checksum. Only those that differ from `earlier` are read.

    A file that is missing keeps its earlier stamp, since the features that were made from it still hold.
    """
    stamps = np.zeros((len(rows), 3 * len(rows[0])), np.int64) if earlier is None else np.array(earlier)
    for paths, row in zip(rows, stamps.reshape(len(rows), -1, 3), strict=True):
        for path, stamp in zip(paths, row, strict=True):
            with suppress(OSError, ValueError):
                if path and [(file := path.stat()).st_size, file.st_mtime_ns] != stamp[:2].tolist():
                    stamp[:] = file.st_size, file.st_mtime_ns, zlib.crc32(path.read_bytes())
    return stamps


def _cells(column: pd.Series) -> list[str]:
    """Spaces after a path are never part of it, but a file's name may begin with one."""
    return [cell.rstrip() for cell in as_text(column).to_pylist()]
