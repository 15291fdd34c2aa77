"""A file's bytes and text."""

import codecs
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewlabels.data.files import limits
from fewlabels.errors import InputError, option

_GZIP_MARK = b"\x1f\x8b"
# How files begin that people take for tables, and what to do with each.
_NOT_TEXT = {
    (b"%PDF-",): "a PDF: give a table, or a folder of documents",
    (b"SQLite format 3\0", b"\0\x01\0\0Standard "): "a database: export one of its tables as CSV",
    (b"PK\x03\x04",): "a zip archive or an Office file: unpack it, or end a workbook's name in .xlsx",
    (b"\xd0\xcf\x11\xe0",): "an old Office file: save it as xlsx or CSV",
    (b"RDX2\n", b"RDX3\n", b"X\n\0\0\0"): "a file of R: save its table with write.csv",
    (b"ARROW1\0",): "an Arrow or Feather file: save it as Parquet",
}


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
    for starts, kind in _NOT_TEXT.items():
        if content.startswith(starts):
            raise InputError(f"{path.name} is {kind}")
    if encoding is None and content.isascii() and b"\0" not in content:
        return content  # chardet would take a log with colour codes for a binary file
    encoding = encoding or encoding_of(content)
    if encoding is None:
        raise InputError(f"{path.name} is not text, nor in a format that is read: save it as CSV or xlsx")
    try:
        # In pieces, since one emoji would make Python hold the whole text at four bytes a character.
        text, recoded = io.TextIOWrapper(io.BytesIO(content), encoding, newline=""), io.BytesIO()
        while piece := text.read(1 << 20):
            recoded.write(piece.encode())
        return recoded.getvalue().removeprefix(codecs.BOM_UTF8).replace(b"\0", b"")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path.name} cannot be read as {encoding} ({error}): name its {option('encoding')}"
        ) from error


def encoding_of(content: bytes) -> str | None:
    """None for bytes that are no text."""
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(content, encoding_era=era, max_bytes=len(content))["encoding"]


def check_unpacked_size(archive: zipfile.ZipFile, path: Path) -> None:
    size = sum(member.file_size for member in archive.infolist())
    limits.unpacked_limit(path.stat().st_size).check(size, path.name)
