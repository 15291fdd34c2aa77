"""Folders and columns of documents become rows of text, and what cannot be read is named."""

import io
import os
import time
import zipfile
from email.message import EmailMessage

import docx
import pandas as pd
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

from fewlabels import InputError
from fewlabels.data import load_dataset
from fewlabels.data.files import documents

CLAUSE = "The buyer may audit the café twice a year."
# One empty page, encrypted with a password that is not the empty one.
LOCKED_PDF = b"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>>endobj
4 0 obj<</Filter/Standard/V 1/R 2/P -4/O<KEY>/U<KEY>>>endobj
trailer<</Root 1 0 R/Encrypt 4 0 R/ID[<00><00>]>>""".replace(b"KEY", b"ab" * 32)


def write_pdf(path, *pages):
    with PdfPages(path) as pdf:
        for text in pages:
            figure = Figure()
            figure.text(0.05, 0.5, text)
            pdf.savefig(figure)


def message(body, subtype="plain"):
    mail = EmailMessage()
    mail["Subject"], mail["From"] = "Prüfung", "a@example.org"
    mail.set_content(body, subtype, charset="latin-1")
    mail.add_attachment(b"secret", "application", "octet-stream", filename="terms.bin")
    return mail.as_bytes()


def texts_in(dataset, column="document"):
    return dict(zip(dataset.ids, dataset.table[f"{column}_text"], strict=True))


def test_each_format_gives_its_text_and_each_message_a_row(tmp_path):
    write_pdf(tmp_path / "a.pdf", "", "Terms", CLAUSE)
    word = docx.Document()
    word.add_paragraph("Terms")
    word.add_table(1, 2).cell(0, 1).text = CLAUSE
    word.save(tmp_path / "b.DOCX")
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/c.txt").write_text(CLAUSE, "utf-16")
    (tmp_path / "d.md").write_text(f"# Terms\n{CLAUSE}", "utf-8")
    page = "<style>p{}</style><script>secret()</script><h1>Terms</h1>" + CLAUSE.replace(
        " may", "\n<b>may</b>"
    )
    (tmp_path / "e.html").write_text(page, "utf-8")
    (tmp_path / "f.eml").write_bytes(message(page, "html"))
    (tmp_path / "g.mbox").write_bytes(b"".join(b"From a\n" + message(CLAUSE) + b"\n" for _ in range(2)))
    texts = texts_in(load_dataset(tmp_path))
    assert list(texts) == ["a.pdf", "b.DOCX", "d.md", "e.html", "f.eml", "g.mbox#1", "g.mbox#2", "sub/c.txt"]
    assert all(CLAUSE in text and "secret" not in text for text in texts.values())
    assert texts["a.pdf"].split(documents.PAGE_BREAK) == ["", "Terms", CLAUSE, ""]
    assert texts["e.html"] == f"Terms\n\n{CLAUSE}"
    assert "Subject: Prüfung\nAttachments: terms.bin" in texts["f.eml"]


@pytest.mark.parametrize("named", ["", "; charset=unknown-8bit", "; charset=us-ascii", "; charset=utf-8"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_email_is_read_whatever_character_set_it_names(tmp_path, named, encoding):
    body = "Viele Grüße aus Köln. Wir möchten die Bücher für das nächste Jahr prüfen."
    (tmp_path / "a.eml").write_bytes(
        f"Subject: Hi\nContent-Type: text/plain{named}\n\n{body}".encode(encoding)
    )
    assert texts_in(load_dataset(tmp_path)) == {"a.eml": f"Subject: Hi\n\n{body}"}


def test_unreadable_documents_keep_their_rows_and_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MOST_FILE_BYTES", 100_000)
    Image.effect_noise((60, 60), 40).save(tmp_path / "scan.pdf")
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("word/document.xml", bytes(101_000_000))
    files = {
        "locked.pdf": (LOCKED_PDF, "is locked"),
        "cut.pdf": (b"%PDF-1.4 1 0", "is damaged"),
        "old.doc": (b"\xd0\xcf", "is in a format that is not read"),
        "huge.txt": (b"word " * 30_000, "is larger than"),
        "empty.md": (b" \n", "holds no text"),
        "bomb.docx": (bomb.getvalue(), "is too large once it is unpacked"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=r"no document in .* can be read"):
        load_dataset(tmp_path)
    (tmp_path / "good.txt").write_text(CLAUSE, "utf-8")
    dataset = load_dataset(tmp_path)
    assert texts_in(dataset) == dict.fromkeys([*files, "scan.pdf"], "") | {"good.txt": CLAUSE}
    assert dataset.notes[0].startswith("7 of the documents cannot be read")
    for name, (_, problem) in (files | {"scan.pdf": (b"", "is a scan")}).items():
        assert f"{name!r} {problem}" in dataset.notes[0]


def test_a_parser_that_hangs_or_crashes_does_not_stop_the_rest(tmp_path, monkeypatch):
    def read(path):
        if path.stem == "slow":
            time.sleep(600)
        return os._exit(1) if path.stem == "crash" else [documents.Document("fine")]

    monkeypatch.setattr(documents, "_read", read)
    monkeypatch.setattr(documents, "MOST_SECONDS", 6)
    paths = [tmp_path / f"{name}.pdf" for name in ("slow", "crash", "good")]
    for path in paths:
        path.touch()
    slow, crashed, good = (found[0] for found in documents.read_documents(paths))
    assert ("6 seconds" in slow.problem, "damaged" in crashed.problem, good.text) == (True, True, "fine")


def test_a_folder_is_read_as_the_commoner_kind_and_the_rest_is_named(tmp_path):
    for number in range(3):
        (tmp_path / f"{number}.txt").write_text(CLAUSE, "utf-8")
    (tmp_path / "prices.xlsx").touch()
    Image.new("RGB", (9, 9)).save(tmp_path / "logo.png")
    dataset = load_dataset(tmp_path)
    assert len(dataset) == 3
    assert "2 in all: 'logo.png', 'prices.xlsx'" in dataset.notes[0]
    assert load_dataset(tmp_path, roles={"picture": "picture"}).ids.tolist() == ["logo.png"]


def test_captions_beside_pictures_do_not_make_a_folder_of_documents(tmp_path):
    Image.new("RGB", (9, 9)).save(tmp_path / "cat.png")
    for name in ("cat.txt", "classes.txt"):
        (tmp_path / name).write_text("cat", "utf-8")
    assert load_dataset(tmp_path).ids.tolist() == ["cat.png"]


def test_a_column_of_paths_is_read_as_documents_and_so_are_later_rows(tmp_path):
    (tmp_path / "files").mkdir()
    for name in "abc":
        (tmp_path / f"files/{name}.txt").write_text(f"{name}: {CLAUSE}", "utf-8")
    pd.DataFrame({"file": ["a.txt", "b.txt", "gone.txt"]}).to_csv(tmp_path / "rows.csv", index=False)
    first = load_dataset(tmp_path / "rows.csv")
    assert {column.name: column.role for column in first.columns} == {"file": "document", "file_text": "text"}
    assert texts_in(first, "file") == {0: f"a: {CLAUSE}", 1: f"b: {CLAUSE}", 2: ""}
    assert "'gone.txt' is missing" in first.notes[0]
    for later in (pd.DataFrame({"File": ["c.txt"]}), tmp_path / "files", [f"c: {CLAUSE}"]):
        assert load_dataset(later, like=first.schema).table["file_text"].iloc[-1] == f"c: {CLAUSE}"


def test_paths_of_documents_that_are_not_there_are_never_learnt_from_as_text():
    with pytest.raises(InputError, match="the documents that 'file' names"):
        load_dataset(pd.DataFrame({"file": [f"my old report {n}.pdf" for n in range(9)]})).columns  # noqa: B018
