"""A folder of pictures as a table, and the folder from which a column of pictures' paths starts."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

import pandas as pd

from fewlabels.data.files.cells import filled_sample
from fewlabels.data.files.names import listed
from fewlabels.data.files.options import AmbiguousInput
from fewlabels.data.files.pictures import UnreadablePicture, check_picture, is_picture_path
from fewlabels.errors import InputError, option

PICTURE_COLUMN = "picture"
FOLDER_COLUMN = "folder"

_REMEDY = "save them as JPEG or PNG"
_NAMED_FILES = 5
_TRIED_PATHS = 20
_TRIED_FOLDERS = 200


def table_of_pictures(folder: Path, paths: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The readable pictures' paths and the name of each one's subfolder, and a note on the others."""
    readable: list[str] = []
    skipped: dict[str, list[str]] = {}
    for path in paths:
        try:
            check_picture(folder / path)
            readable.append(path)
        except UnreadablePicture as error:
            skipped.setdefault(error.reason, []).append(path)
    account = "; ".join(
        f"{'each of ' * (len(files) > 1)}{listed(files, _NAMED_FILES)} {reason}"
        for reason, files in skipped.items()
    )
    if not readable:
        raise InputError(f"no picture in {folder} can be read ({account}): {_REMEDY}")
    table = pd.DataFrame({PICTURE_COLUMN: readable})
    if any(subfolders := [PurePosixPath(path).parent.name for path in readable]):
        table[FOLDER_COLUMN] = subfolders
    count = f"{len(paths) - len(readable):,} of the {len(paths):,} pictures"
    return table, [f"{count} cannot be used: {account}. To include them, {_REMEDY}."] if skipped else []


def holds_picture_paths(column: pd.Series) -> bool:
    """Web addresses do not count, because nothing is ever downloaded."""
    ends = [cell for cell in (column.iat[0], column.iat[-1]) if isinstance(cell, str) and cell]
    if column.dtype.kind != "O" or (len(ends) == 2 and not any(map(is_picture_path, ends))):
        return False
    cells = filled_sample(column)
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


def pictures_not_read(column: str, example: str) -> InputError:
    return InputError(
        f"the pictures that {column!r} names, such as {example!r}, are in a format that is not read: "
        f"{_REMEDY}, and change their paths to match"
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
    return sum(map(os.path.isfile, (folder / path.strip() for path in paths))) > len(paths) / 4
