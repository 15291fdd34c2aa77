"""A folder of pictures as a table, and the folder from which a column of pictures' paths starts."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

import pandas as pd

from fewlabels.errors import InputError, option
from fewlabels.files.names import listed
from fewlabels.files.options import AmbiguousInput
from fewlabels.files.pictures import is_picture_path

PICTURE_COLUMN = "picture"
FOLDER_COLUMN = "folder"

_TRIED_PATHS = 20
_TRIED_FOLDERS = 200


def table_of_pictures(paths: list[str]) -> pd.DataFrame:
    """The paths and, where there are subfolders, the name of the one that each picture is in."""
    table = pd.DataFrame({PICTURE_COLUMN: paths})
    folders = [PurePosixPath(path).parent.name for path in paths]
    return table.assign(**{FOLDER_COLUMN: folders}) if any(folders) else table


def are_picture_paths(cells: Sequence[str]) -> bool:
    """Web addresses are not, because nothing is ever downloaded."""
    return sum(is_picture_path(cell) and "://" not in cell for cell in cells) > len(cells) / 2


def find_folder(column: str, paths: Sequence[str], homes: Sequence[Path], search: bool) -> Path | None:
    """The first of `homes` from which the paths lead to files or, with `search`, a folder just within one."""
    paths = paths[:: max(1, len(paths) // _TRIED_PATHS)]
    for home in homes:
        if _holds(home, paths):
            return home.resolve()
    for home in homes if search else ():
        inner = sorted(filter(os.path.isdir, home.glob("[!.]*")))[:_TRIED_FOLDERS]
        found = [folder.resolve() for folder in inner if _holds(folder, paths)]
        if len(found) > 1:
            raise AmbiguousInput(
                f"the pictures that {column!r} names are in several folders "
                f"({listed(folder.name for folder in found)}): choose one with {option('picture_folder')}",
                f"Which folder holds the pictures that {column!r} names?",
                [(folder.name, {"picture_folder": str(folder)}) for folder in found],
            )
        if found:
            return found[0]
    return None


def pictures_not_found(column: str, example: str, homes: Iterable[Path]) -> InputError:
    places = " or ".join(dict.fromkeys(str(home.resolve()) for home in homes))
    return InputError(
        f"the pictures that {column!r} names, such as {example!r}, are not in {places}: "
        f"give their folder as {option('picture_folder')}"
    )


def rebased(paths: pd.Series, folder: Path, first_folder: Path) -> pd.Series:
    """Paths that start from `folder`, rewritten to be found from `first_folder`."""
    if folder == first_folder:
        return paths

    def rebase(path: object) -> object:
        if not isinstance(path, str) or not path.strip():
            return path
        whole = folder / path.strip()
        return (whole.relative_to(first_folder) if whole.is_relative_to(first_folder) else whole).as_posix()

    return paths.map(rebase)


def _holds(folder: Path, paths: Sequence[str]) -> bool:
    """Some pictures may be lost, so a quarter of them will do."""
    return sum(os.path.isfile(folder / path.strip()) for path in paths) > len(paths) / 4
