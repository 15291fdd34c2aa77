"""Cells that name a file, such as a picture or a document: a folder of them, or a table's column of paths.

A picture stays on disk, and is read when it is embedded or shown. A document's text is read once, and
becomes a column of text beside its path.
"""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import pandas as pd

from fewlabels.data.columns.roles import FOLDER_NAMES, Column, Role
from fewlabels.data.dataset import Dataset, Schema
from fewlabels.data.files import documents, pictures
from fewlabels.data.files.cells import as_text, filled_sample
from fewlabels.data.files.names import listed, match_name
from fewlabels.data.files.options import AmbiguousInput
from fewlabels.data.options import DataOptions
from fewlabels.errors import InputError, option

FOLDER_COLUMN = "folder"

_TRIED_PATHS, _TRIED_FOLDERS = 20, 200
_SYSTEM_NAMES = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "Thumbs.db", "desktop.ini")
_PICTURE_STARTS = {
    **{".jpg": rb"\xff\xd8\xff", ".png": rb"\x89PNG", ".webp": rb"RIFF....WEBP", ".gif": rb"GIF8"},
    **{".tif": rb"II\*\0|MM\0\*", ".bmp": rb"BM....\0\0\0\0", ".avif": rb"....ftypavif"},
}
_HIDDEN = (".", "~$")  # Word keeps a file ~$name.docx beside one that is open


@dataclass(frozen=True)
class FileKind:
    role: Role
    """The role of a column of such paths. In a table made from a folder, it is also the column's name."""
    suffixes: tuple[str, ...]
    unread_suffixes: tuple[str, ...]
    """Formats that are not read, and are known so that the user can be told."""
    remedy: str

    def matches(self, path: str) -> bool:
        """By the name alone. Web addresses do not count, because nothing is ever downloaded."""
        return path.strip().lower().endswith(self.suffixes + self.unread_suffixes) and "://" not in path

    @property
    def column(self) -> Column:
        return Column(self.role, self.role, f"{self.role}s")


PICTURES = FileKind("picture", pictures.SUFFIXES, pictures.UNREAD_SUFFIXES, "save them as JPEG or PNG")
DOCUMENTS = FileKind(
    "document", documents.SUFFIXES, documents.UNREAD_SUFFIXES, "save them as PDF or docx with text in them"
)
KINDS = (PICTURES, DOCUMENTS)


def kind_of(path: str) -> FileKind | None:
    return next((kind for kind in KINDS if kind.matches(path)), None)


def text_column(column: str) -> str:
    """The name of the column that holds the texts of the documents in `column`."""
    return f"{column}_text"


def document_columns(roles: Mapping[str, str]) -> dict[str, str]:
    """For each column of documents' paths, the column of their texts."""
    return {name: text_column(name) for name, role in roles.items() if role == DOCUMENTS.role}


def list_files(folder: Path) -> list[str]:
    """The sorted paths of the files within a folder, at any depth, with `/` between their parts.

    Hidden files and folders, such as `._cat.jpg` and `.thumbnails`, are left out, and so are projects. A
    link to a folder elsewhere is followed.
    """
    found, root, seen = [], folder.resolve(), set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        within, real = Path(parent).relative_to(folder), Path(parent).resolve()
        if real in seen or (real.is_relative_to(root) and real != root / within) or "project.sqlite" in files:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(filter(_is_visible, folders))
        found += [(within / name).as_posix() for name in filter(_is_visible, files)]
    return sorted(found)


def read_files(folder: Path, paths: Sequence[str], options: DataOptions) -> Dataset | None:
    """A row for each picture or each document among these files, or None where there is neither."""
    by_kind = {kind: [path for path in paths if kind.matches(path)] for kind in KINDS}
    # Sets of pictures often come with a caption or an annotation for each, under the same name.
    captioned = {PurePosixPath(path).stem for path in by_kind[PICTURES]}
    n_documents = sum(PurePosixPath(path).stem not in captioned for path in by_kind[DOCUMENTS])
    kind = DOCUMENTS if n_documents > len(by_kind[PICTURES]) else PICTURES
    kind = next((each for each in KINDS if each.role in options.roles.values()), kind)
    if not by_kind[kind]:
        return None
    read = _rows_of_pictures if kind is PICTURES else _rows_of_documents
    table, problems = read(folder, by_kind[kind])
    if set(table[kind.role]) <= problems.keys():
        raise InputError(f"no {kind.role} in {folder} can be read ({_account(problems)}): {kind.remedy}")
    columns = [kind.column, Column(FOLDER_COLUMN, "left out", FOLDER_NAMES), _texts_of(kind.role)]
    if any(subfolders := [PurePosixPath(path).parent.name for path in table[kind.role]]):
        table[FOLDER_COLUMN] = subfolders
    notes = [_unread_note(kind, problems)] if problems else []
    if others := [path for path in paths if not kind.matches(path)]:
        notes.append(_others_note(kind, others))
    return Dataset(
        pd.RangeIndex(len(table)),
        table=table,
        index=pd.Index(table[kind.role]).rename(None),
        reading_notes=tuple(notes),
        folders={kind.role: folder.resolve()},
        defaults={column.name: column for column in columns if column.name in table},
    )


def with_file_columns(dataset: Dataset, like: Schema | None) -> Dataset:
    """Finds the folder of each column of paths, and reads any documents. A file's name is never a feature."""
    options = dataset.options
    homes = [
        *([dataset.path.parent] if dataset.path else []),
        Path(),
        *(like.folders.values() if like else ()),
    ]
    if options.picture_folder is not None:
        homes = [Path(options.picture_folder)]
    for name in dataset.cells.columns:
        if name in dataset.folders or (kind := _kind_of_column(dataset, name)) is None:
            continue
        try:
            folder = _find_folder(kind, name, filled_sample(dataset.cells[name]), homes, options)
        except InputError as error:
            if name in options.roles or options.picture_folder or isinstance(error, AmbiguousInput):
                raise
            lost = Column(name, "left out", f"names of {kind.role}s that cannot be opened")
            dataset = replace(dataset, lost_files=error, defaults=dataset.defaults | {name: lost})
            continue
        dataset = replace(
            dataset,
            folders=dataset.folders | {name: folder},
            defaults=dataset.defaults | {name: replace(kind.column, name=name)},
            settled={each: column for each, column in dataset.settled.items() if each != name},
        )
        if kind is DOCUMENTS:
            dataset = _with_texts(dataset, name)
    return dataset


def with_pictures_unpacked(dataset: Dataset, path: Path | None, options: DataOptions) -> Dataset:
    """Pictures inside a table, as Hugging Face stores them, become files, and their cells become paths."""
    beside = path and path.resolve().with_name(f"{path.resolve().stem}-pictures")
    folder = Path(options.picture_folder).resolve() if options.picture_folder else beside
    for name in dataset.cells.columns:
        cells = dataset.cells[name]
        first = cells.first_valid_index() if cells.dtype == object else None
        if first is None or not _picture_suffix(_picture_bytes(cells[first])):
            continue
        if folder is None or any(match_name(each, [name]) for each in options.ignore):
            paths = [(isinstance(cell, dict) and cell.get("path")) or "unsaved.png" for cell in cells]
        else:
            paths = [_unpacked(_picture_bytes(cell), folder) for cell in cells]
            note = (
                f"The pictures in {name!r} were unpacked into {folder}. Keep it, since they are read there."
            )
            dataset = replace(
                dataset,
                folders=dataset.folders | {name: folder},
                defaults=dataset.defaults | {name: replace(PICTURES.column, name=name)},
                reading_notes=(*dataset.reading_notes, note),
            )
        dataset = replace(dataset, table=dataset.cells.assign(**{name: paths}))
    return dataset


def _picture_bytes(cell: object) -> bytes:
    content = cell.get("bytes") if isinstance(cell, dict) else cell
    return content if isinstance(content, bytes) else b""


def _picture_suffix(content: bytes) -> str | None:
    return next((suffix for suffix, start in _PICTURE_STARTS.items() if re.match(start, content, re.S)), None)


def _unpacked(content: bytes, folder: Path) -> str:
    """The file is named by its content, so that unpacking again changes nothing."""
    if not content:
        return ""
    file = folder / (hashlib.sha256(content).hexdigest()[:24] + (_picture_suffix(content) or ".png"))
    try:
        if not file.is_file() or file.stat().st_size != len(content):
            folder.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    except OSError as error:
        raise InputError(
            f"the pictures cannot be unpacked into {folder} ({error.strerror}): "
            f"give another folder as {option('picture_folder')}"
        ) from error
    return file.name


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


def _is_visible(name: str) -> bool:
    return not name.startswith(_HIDDEN) and name not in _SYSTEM_NAMES


def _rows_of_pictures(folder: Path, paths: list[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """Also returns what is wrong with each unreadable file. Nobody could label it, so it has no row."""
    problems = {}
    for path in paths:
        try:
            pictures.check_picture(folder / path)
        except pictures.UnreadablePicture as error:
            problems[path] = error.reason
    return pd.DataFrame({PICTURES.role: [path for path in paths if path not in problems]}), problems


def _rows_of_documents(folder: Path, paths: list[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """A document that cannot be read keeps its row, since a person may still read a scan."""
    rows = {
        f"{path}#{number}" if path.lower().endswith(documents.MAILBOX_SUFFIX) else path: document
        for path, found in zip(
            paths, documents.read_documents([folder / each for each in paths]), strict=True
        )
        for number, document in enumerate(found, 1)
    }
    texts = [document.text for document in rows.values()]
    table = pd.DataFrame({DOCUMENTS.role: list(rows), text_column(DOCUMENTS.role): texts})
    return table, {path: document.problem for path, document in rows.items() if document.problem}


def _with_texts(dataset: Dataset, name: str) -> Dataset:
    cells = [cell.strip() for cell in as_text(dataset.cells[name]).to_pylist()]
    paths = list(dict.fromkeys(filter(None, cells)))
    files = [dataset.folders[name] / path.replace("\\", "/") for path in paths]
    found = dict(zip(paths, documents.read_documents(files), strict=True))
    texts = {path: "\n\n".join(each.text for each in found[path] if each.text) for path in paths}
    problems = {path: found[path][0].problem for path in paths if not texts[path]}
    return replace(
        dataset,
        table=dataset.cells.assign(**{text_column(name): [texts.get(cell, "") for cell in cells]}),
        defaults=dataset.defaults | {text_column(name): _texts_of(name)},
        reading_notes=(*dataset.reading_notes, *([_unread_note(DOCUMENTS, problems)] if problems else [])),
    )


def _texts_of(name: str) -> Column:
    return Column(text_column(name), "text", "the documents' text")


def _unread_note(kind: FileKind, problems: Mapping[str, str]) -> str:
    fate = "are left out" if kind is PICTURES else "get no label from the model"
    return (
        f"{len(problems):,} of the {kind.role}s cannot be read, and {fate}: {_account(problems)}. "
        f"To include them, {kind.remedy}."
    )


def _others_note(kind: FileKind, others: list[str]) -> str:
    note = f"Files that are not {kind.role}s are left out, {len(others):,} in all: {listed(others)}."
    if other := next(filter(None, map(kind_of, others)), None):
        choice = option(f"roles={ {other.role: other.role} }", f"--as {other.role}={other.role}")
        note += f" To label the {other.role}s instead, give {choice}."
    return note


def _account(problems: Mapping[str, str]) -> str:
    by_problem = defaultdict(list)
    for path, problem in problems.items():
        by_problem[problem].append(path)
    return "; ".join(
        f"{'each of ' * (len(paths) > 1)}{listed(paths)} {problem}" for problem, paths in by_problem.items()
    )


def _kind_of_column(dataset: Dataset, name: str) -> FileKind | None:
    """The kind that the user states, or else that which most of the cells name."""
    options, cells = dataset.options, dataset.cells[name]
    if name in options.roles:
        return next((kind for kind in KINDS if kind.role == options.roles[name]), None)
    if name in options.ignore or (name in dataset.settled and name != options.id_column):
        return None
    ends = [cell for cell in (cells.iat[0], cells.iat[-1]) if isinstance(cell, str) and cell]
    if cells.dtype.kind != "O" or (len(ends) == 2 and not any(map(kind_of, ends))):
        return None
    paths = filled_sample(cells)
    kind = next((kind for kind in KINDS if sum(map(kind.matches, paths)) > len(paths) / 2), None)
    # A name that many rows share says which file they came from, and is a category.
    return None if kind is DOCUMENTS and len(set(paths)) <= len(paths) / 2 else kind


def _find_folder(
    kind: FileKind, column: str, paths: Sequence[str], homes: Sequence[Path], options: DataOptions
) -> Path:
    """The first of `homes` from which the paths lead to files, or else a folder just within one."""
    if not paths:
        raise InputError(f"{column!r} is blank, so it names no {kind.role}s: fill in their paths")
    files = f"the {kind.role}s that {column!r} names"
    if all(path.strip().lower().endswith(kind.unread_suffixes) for path in paths):
        raise InputError(
            f"{files}, such as {paths[0]!r}, are in a format that is not read: {kind.remedy}, and change "
            "their paths to match"
        )
    tried = paths[:: max(1, len(paths) // _TRIED_PATHS)]
    if found := _holding(homes, tried):
        return found[0]
    for home in homes if options.picture_folder is None else ():
        found = _holding(sorted(filter(os.path.isdir, home.glob("[!.]*")))[:_TRIED_FOLDERS], tried)
        if len(found) > 1:
            raise AmbiguousInput(
                f"{files} are in several folders ({listed(folder.name for folder in found)}): "
                f"choose one with {option('picture_folder')}",
                f"Which folder holds {files}?",
                [(folder.name, {"picture_folder": str(folder)}) for folder in found],
            )
        if found:
            return found[0]
    places = " or ".join(dict.fromkeys(str(home.resolve()) for home in homes))
    raise InputError(
        f"{files}, such as {paths[0]!r}, are not in {places}: give their folder as {option('picture_folder')}"
    )


def _holding(folders: Iterable[Path], paths: Sequence[str]) -> list[Path]:
    """Some files may be lost, so a quarter of them will do."""
    return [
        folder.resolve()
        for folder in folders
        if sum(pictures.is_file(folder / path.strip()) for path in paths) > len(paths) / 4
    ]
