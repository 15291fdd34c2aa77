"""The text of PDF, Word, HTML, e-mail and plain text files. Nothing in a file is run or fetched."""

import email.policy
import mailbox
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from email.message import EmailMessage, Message
from pathlib import Path
from typing import cast

from fewlabels.data.files import limits
from fewlabels.data.files.content import check_unpacked_size, encoding_of, read_as_utf8
from fewlabels.data.files.pictures import is_file
from fewlabels.errors import InputError

MOST_FILE_BYTES, MOST_MAILBOX_BYTES = 200_000_000, 2_000_000_000
MOST_SECONDS = 60
"""For one file, or for each `MOST_FILE_BYTES` of a mailbox."""
PAGE_BREAK = "\f"
MAILBOX_SUFFIX = ".mbox"
UNREAD_SUFFIXES = (".doc", ".odt", ".rtf", ".pages", ".ppt", ".pptx", ".epub", ".msg", ".pst")

_FILES_PER_PROCESS = 40
_STAMP_CHARACTERS = 50  # a scanned page may still carry a page number or a stamp as text
_LOCKED_OFFICE_FILE = b"\xd0\xcf\x11\xe0"
_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_HTML_BLOCKS = (
    *("p", "div", "br", "li", "dd", "dt", "tr", "td", "th", "pre", "blockquote", "section", "article"),
    *("title", "h1", "h2", "h3", "h4", "h5", "h6"),
)
_DAMAGED = "is damaged, or is not what its name says"
_LOCKED = "is locked with a password"


@dataclass(frozen=True)
class Document:
    text: str = ""
    problem: str = ""
    """Why there is no text, as the end of a sentence that begins with the file's name."""


class _Unreadable(Exception):
    """Holds a `Document.problem`."""


def read_documents(paths: Sequence[Path]) -> list[list[Document]]:
    """For each file its one document, or for a mailbox one for each message."""
    from joblib import cpu_count

    n_processes = min(cpu_count(), 1 + len(paths) // _FILES_PER_PROCESS)
    with ThreadPoolExecutor(n_processes) as threads:
        shares = list(threads.map(_read_in_turn, (paths[i::n_processes] for i in range(n_processes))))
    return [shares[i % n_processes][i // n_processes] for i in range(len(paths))]


def _read_in_turn(paths: Sequence[Path]) -> list[list[Document]]:
    """A parser can hang or crash on a bad file, so it runs in a process that can be stopped and replaced."""
    from joblib.externals.loky import ProcessPoolExecutor

    results, process = [], ProcessPoolExecutor(1)
    try:
        for path in paths:
            if not is_file(path) or _READERS.get(path.suffix.lower()) in (None, _plain_text):
                results.append(_read(path))
                continue
            seconds = MOST_SECONDS * (1 + path.stat().st_size // MOST_FILE_BYTES)
            try:
                results.append(process.submit(_read, path.absolute()).result(seconds))
            except (TimeoutError, BrokenExecutor) as error:
                slow = f"takes more than {seconds} seconds to read"
                results.append([Document(problem=slow if isinstance(error, TimeoutError) else _DAMAGED)])
                process.shutdown(kill_workers=True)
                process = ProcessPoolExecutor(1)
    finally:
        process.shutdown(kill_workers=True)
    return results


def _read(path: Path) -> list[Document]:
    suffix = path.suffix.lower()
    most_bytes = MOST_MAILBOX_BYTES if suffix == MAILBOX_SUFFIX else MOST_FILE_BYTES
    if not is_file(path):
        return [Document(problem="is missing")]
    if suffix not in _READERS:
        return [Document(problem="is in a format that is not read")]
    if path.stat().st_size > most_bytes:
        return [Document(problem=f"is larger than {most_bytes // 10**6:,} MB")]
    try:
        return [_document(text) for text in _READERS[suffix](path)] or [_document("")]
    except _Unreadable as error:
        return [Document(problem=str(error))]
    except PermissionError:
        return [Document(problem="cannot be opened for lack of permission")]
    except Exception:  # the parsers raise errors of many types for damaged files
        return [Document(problem=_DAMAGED)]


def _document(text: str) -> Document:
    data = text.replace("\r\n", "\n").encode(errors="replace")
    if len(data) > limits.CELL_BYTES.most:
        return Document(problem=f"holds more than {limits.CELL_BYTES.most // 10**6} MB of text")
    # A last page break stays, since it may be all that shows a text to have pages.
    return Document(data.decode().rstrip(" \t\n")) if text.strip() else Document(problem="holds no text")


def _plain_text(path: Path) -> Iterator[str]:
    yield read_as_utf8(path, None).decode()


def _pdf(path: Path) -> Iterator[str]:
    import pypdfium2 as pdfium

    try:
        pdf = pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        raise _Unreadable(_LOCKED if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD else _DAMAGED) from error
    pages, n_scanned = [], 0
    with closing(pdf):
        for page in pdf:
            text = page.get_textpage().get_text_range()
            if len(text.strip()) < _STAMP_CHARACTERS:
                n_scanned += any(True for _ in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
            # PDFium puts U+FFFE where a word was hyphenated at the end of a line.
            pages.append(text.replace("\ufffe", "").replace(PAGE_BREAK, "\n") + PAGE_BREAK)
            page.close()
    if n_scanned > len(pages) / 2:
        raise _Unreadable("is a scan with no text")
    yield "".join(pages)


def _word(path: Path) -> Iterator[str]:
    """Goes through the XML, since python-docx's `paragraphs` omit tables, tracked insertions and notes."""
    import docx
    from docx.oxml import parse_xml
    from docx.oxml.ns import qn

    with path.open("rb") as file:
        if file.read(len(_LOCKED_OFFICE_FILE)) == _LOCKED_OFFICE_FILE:
            raise _Unreadable(_LOCKED)
    with zipfile.ZipFile(path) as archive:
        try:
            check_unpacked_size(archive, path)
        except InputError as error:
            raise _Unreadable("is too large once it is unpacked") from error
    document = docx.Document(str(path))
    notes = [part for part in document.part.package.iter_parts() if part.partname.endswith("notes.xml")]
    breaks = {qn("w:p"): "\n\n", qn("w:br"): "\n", qn("w:tab"): " ", qn("w:noBreakHyphen"): "-"}
    yield "".join(
        breaks.get(element.tag) or element.text or ""
        for root in [document.element.body, *(parse_xml(part.blob) for part in notes)]
        for element in root.iter(qn("w:t"), *breaks)
    ).strip()


def _html(path: Path) -> Iterator[str]:
    yield _visible_text(read_as_utf8(path, None))


def _visible_text(html: bytes) -> str:
    import lxml.etree
    import lxml.html

    parser = lxml.html.HTMLParser(encoding="utf-8", no_network=True, remove_comments=True, huge_tree=True)
    root = lxml.etree.fromstring(re.sub(rb"\s+", b" ", html) or b" ", parser)
    if root is None:
        return ""
    lxml.etree.strip_elements(root, "script", "style", "template", with_tail=False)
    for block in root.iter(*_HTML_BLOCKS):
        block.text, block.tail = f"\n{block.text or ''}", f"\n{block.tail or ''}"
    return re.sub(r"\s*\n\s*", "\n\n", root.text_content()).strip()


def _email(path: Path) -> Iterator[str]:
    yield _message_text(path.read_bytes())


def _mailbox(path: Path) -> Iterator[str]:
    with closing(mailbox.mbox(path, create=False)) as box:
        for key in box.iterkeys():
            try:
                yield _message_text(box.get_bytes(key))
            except Exception:  # one damaged message must not lose the others
                yield ""


def _message_text(data: bytes) -> str:
    """The usual headers, the names of any attachments, and the body."""
    message = email.message_from_bytes(data, policy=email.policy.default)
    assert isinstance(message, EmailMessage)
    lines = [f"{name}: {message[name]}" for name in _HEADERS if message[name]]
    if attached := [name for part in message.iter_attachments() if (name := part.get_filename())]:
        lines.append(f"Attachments: {', '.join(attached)}")
    if (body := message.get_body(("plain", "html"))) is not None:
        text = _body_text(body)
        lines += ["", _visible_text(text.encode()) if body.get_content_subtype() == "html" else text]
    return "\n".join(lines)


def _body_text(body: Message) -> str:
    """Many senders name no character set, or one that Python does not know."""
    content = cast(bytes, body.get_payload(decode=True))
    try:
        return content.decode(body.get_content_charset("ascii"))
    except (LookupError, UnicodeError):
        return content.decode(encoding_of(content) or "utf-8", errors="replace")


_READERS: dict[str, Callable[[Path], Iterator[str]]] = {
    ".pdf": _pdf,
    ".docx": _word,
    **dict.fromkeys((".txt", ".md", ".markdown"), _plain_text),
    **dict.fromkeys((".html", ".htm"), _html),
    ".eml": _email,
    MAILBOX_SUFFIX: _mailbox,
}
SUFFIXES = tuple(_READERS)
