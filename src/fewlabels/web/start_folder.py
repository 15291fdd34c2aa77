"""The folder in which the start screen runs. A request can name only what lies directly in it."""

import filecmp
import itertools
import os
from collections.abc import AsyncIterator, Iterator
from pathlib import Path, PureWindowsPath

from starlette.concurrency import run_in_threadpool

from fewlabels.data.files.drafts import draft_of
from fewlabels.data.files.pictures import is_picture_path
from fewlabels.errors import InputError
from fewlabels.store.database import FILE_NAME

PROJECT_SUFFIX = ".fewlabels"
DATA_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".parquet", ".pq", ".jsonl", ".ndjson", ".json"),
    *(".ris", ".nbib", ".ciw", ".bib", ".enw", ".dta", ".sav", ".sas7bdat"),
    *(".npy", ".npz", ".svm", ".libsvm", ".svmlight"),
)
MAX_UPLOAD_BYTES = 1_000_000_000
MOST_LISTED = 100
MOST_SUBFOLDERS = 20  # looked into, to tell whether a folder holds rows


class StartFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._uploads: set[Path] = set()
        self._kept: set[Path] = set()

    def projects(self) -> list[Path]:
        return _newest_first([entry for entry in self._entries() if _is_project(entry)])

    def data_files(self) -> list[Path]:
        """Files of rows, and folders of pictures, Parquet files or references."""
        return _newest_first([entry for entry in self._entries() if self._is_data(entry)])

    def project(self, name: str) -> Path:
        return self._named(name, self.projects())

    def data_file(self, name: str) -> Path:
        return self._named(name, [it for it in self._entries() if it.name == name and self._is_data(it)])

    def new_project_path(self, data: Path) -> Path:
        name = Path(data.name.removesuffix(".gz")).stem + PROJECT_SUFFIX
        return next(path for path in self._numbered(name, PROJECT_SUFFIX) if not os.path.lexists(path))

    async def receive(self, name: str, chunks: AsyncIterator[bytes]) -> Path:
        """Save an upload beside the other files, over none of them. One that is there already is reused."""
        name = PureWindowsPath(name).name.lstrip(".")
        if not name or not name.isprintable() or ":" in name or len(name.encode()) > 200:
            raise InputError("that file's name cannot be used here: rename the file")
        with draft_of(self.path / name) as draft:
            with draft.open("wb") as file:
                async for chunk in chunks:
                    file.write(chunk)
            return await run_in_threadpool(self._place, draft, name)

    def keep(self, data: Path) -> None:
        """A project was made from this file."""
        self._kept.add(data)

    def discard_unused_uploads(self) -> None:
        for path in self._uploads - self._kept:
            path.unlink(missing_ok=True)

    def _place(self, draft: Path, name: str) -> Path:
        ending = "".join(Path(name).suffixes[-2 if name.lower().endswith(".gz") else -1 :])
        for path in self._numbered(name, ending):
            if not os.path.lexists(path):
                self._uploads.add(draft.rename(path))
                break
            if self._is_data(path) and path.is_file() and filecmp.cmp(draft, path, shallow=False):
                break
        return path

    def _numbered(self, name: str, ending: str) -> Iterator[Path]:
        yield self.path / name
        for number in itertools.count(2):
            yield self.path / f"{name.removesuffix(ending)}-{number}{ending}"

    def _entries(self) -> list[Path]:
        entries = (entry for entry in self.path.iterdir() if entry.name.isprintable() and entry.exists())
        return [entry for entry in entries if not entry.name.startswith((".", "~$"))]

    def _is_data(self, entry: Path) -> bool:
        if not entry.is_dir():
            return entry in self._uploads or entry.name.lower().removesuffix(".gz").endswith(DATA_SUFFIXES)
        walk = itertools.islice(os.walk(entry), MOST_SUBFOLDERS)
        names = (name for _, _, names in walk for name in names)
        return not _is_project(entry) and any(
            is_picture_path(name) or name.lower().endswith((".parquet", ".ris")) for name in names
        )

    def _named(self, name: str, entries: list[Path]) -> Path:
        for entry in entries:
            if entry.name == name:
                return entry
        raise InputError(f"{name[:80]!r} is not in {self.path}: reload the page, and choose again")


def _is_project(entry: Path) -> bool:
    return os.path.isfile(entry / FILE_NAME)  # noqa: PTH113 (Path.is_file raises for a folder we may not read)


def _newest_first(entries: list[Path]) -> list[Path]:
    return sorted(entries, key=lambda entry: -entry.stat().st_mtime)[:MOST_LISTED]
