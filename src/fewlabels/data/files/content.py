"""A file's bytes and text."""

import codecs
import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet

from fewlabels.data.files import limits
from fewlabels.errors import InputError, option

_GZIP_MARK = b"\x1f\x8b"


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def reading(path: Path, *damage: type[Exception]) -> Iterator[None]:
    """Turn a failure to read `path`, or a library's complaint about it, into one line that names the file."""
    failures: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error, zipfile.BadZipFile, *damage)
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist: check the name and the folder") from error
    except PermissionError as error:
        raise InputError(
            f"{path} cannot be opened: close it in other programs, or check its permissions"
        ) from error
    except failures as error:
        cause = " ".join(str(error).split())[:150]
        raise InputError(
            f"{path.name} is damaged or not what its name says ({cause}): save it again"
        ) from error


def read_bytes(path: Path) -> bytes:
    """The content, unpacked if it is gzipped."""
    with path.open("rb") as file:
        if not file.peek(2).startswith(_GZIP_MARK):
            return file.read()
        pieces, size = [], 0
        with gzip.open(file) as unpacked:
            while piece := unpacked.read(1 << 24):
                size += len(piece)
                limits.unpacked_limit(file.tell()).check(size, path.name)
                pieces.append(piece)
        return b"".join(pieces)


def read_as_utf8(path: Path, encoding: str | None) -> bytes:
    """The text as UTF-8, less a byte-order mark and the NULs with which some exports pad their cells."""
    content = read_bytes(path)
    if encoding is None and content.isascii() and b"\0" not in content:
        return content  # chardet would take a log with colour codes for a binary file
    era = chardet.EncodingEra.MODERN_WEB
    encoding = encoding or chardet.detect(content, encoding_era=era, max_bytes=len(content))["encoding"]
    if encoding is None:
        raise InputError(f"{path.name} is not text: save it as CSV or xlsx, or name its {option('encoding')}")
    try:
        return content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8).replace(b"\0", b"")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path.name} cannot be read as {encoding} ({error}): name its {option('encoding')}"
        ) from error


def check_unpacked_size(archive: zipfile.ZipFile, path: Path) -> None:
    size = sum(member.file_size for member in archive.infolist())
    limits.unpacked_limit(path.stat().st_size).check(size, path.name)
