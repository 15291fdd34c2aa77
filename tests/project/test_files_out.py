"""Batches and exports as files."""

import errno
import io
import json
import shutil
import subprocess
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from fewlabels import InputError, Project
from fewlabels.data import files
from fewlabels.project.exchange import exporting

FORMATS = ["csv", "tsv", "csv.gz", "xlsx", "parquet", "jsonl"]
HOSTILE = ["=1+1", "@x", "+cmd|' /C calc'!A0", "-2+3", "'=quoted", "<script>", "<r>x</r>"]
IDS = ["007", "7", "1234567890123456789", "1234567890123456788", "1E5", "=A1"]


@pytest.fixture
def awkward(tmp_path, tickets):
    """Ids and classes that a spreadsheet would like to turn into numbers, dates and formulas."""
    data = tickets[:6].assign(key=IDS)
    classes = ["01", "1.5", "négatif", "-x", "true", "1-2"]
    return Project.create(data, tmp_path / "p", classes, id_column="key", encoder="words")


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_batch_has_our_columns_around_the_rows_own(make, tickets, tmp_path, suffix):
    project = make(tickets.assign(confidence="high", Label=None))
    batch = project.ask(3, out=tmp_path / f"batch.{suffix}")
    table = files.read_table(tmp_path / f"batch.{suffix}")
    assert list(table) == ["row_id", "label", "text", "confidence_original", "comment", "row_key"]
    assert table.row_id.astype(int).tolist() == batch.ids
    assert table.text.tolist() == tickets.text[batch.ids].tolist()
    assert table.row_key.str.match("[a-z]").all()


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_export_in_chunks_equals_the_predictions(on_disk, truth, tickets, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(exporting, "CHUNK_ROWS", 32)
    on_disk.tell(dict(enumerate(truth[:9])))
    on_disk.export(tmp_path / f"out.{suffix}")
    table, predicted = files.read_table(tmp_path / f"out.{suffix}"), on_disk.predict()
    assert list(table) == [
        "text",
        "row_id",
        "label",
        "label_source",
        "confidence",
        "correction",
        "conflict",
        "comment",
        "row_key",
    ]
    assert table.text.tolist() == tickets.text.tolist()
    assert table.label.tolist() == predicted.label.tolist()
    assert table.label_source.tolist() == predicted.label_source.tolist()
    assert table.confidence.astype(float).tolist() == pytest.approx(predicted.confidence.tolist(), abs=1e-4)


def test_a_workbook_has_a_drop_down_wrapped_text_and_a_frozen_header(make, tmp_path):
    classes = {f"a rather long class name {i}": f"about {i}" for i in range(150)}
    make(classes=classes).ask(5, out=tmp_path / "batch.xlsx")
    book = openpyxl.load_workbook(tmp_path / "batch.xlsx")
    sheet = book.active
    (rule,) = sheet.data_validations.dataValidation
    name, cells = rule.formula1.split("!")
    assert [row[0].value for row in book[name][cells]] == [*classes, "(skip)"]
    assert (rule.type, str(rule.sqref), sheet.freeze_panes[1:]) == ("list", "B2:B6", "2")
    assert sheet["C2"].alignment.wrap_text
    assert book[name]["B1"].value == "about 0"


def test_text_is_never_a_formula_and_a_number_is_never_guarded(make, tickets, tmp_path):
    data = tickets[:7].assign(**{"=note": HOSTILE, "amount": ["-5", "+1.5", "-1e-3", "-1,5", "0", "1", "2"]})
    project = make(data, classes=["-", "b"])
    for suffix in ("csv", "xlsx", "parquet", "jsonl"):
        project.export(tmp_path / f"out.{suffix}")
        assert files.read_table(tmp_path / f"out.{suffix}")["=note"].str.strip().tolist() == HOSTILE
    raw = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert raw["'=note"].tolist() == ["'" + text for text in HOSTILE[:5]] + HOSTILE[5:]
    assert raw.amount.tolist() == data.amount.tolist()
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active for cell in row]
    assert not any(cell.data_type == "f" for cell in cells)
    assert json.loads((tmp_path / "out.jsonl").read_text("utf-8").splitlines()[0])["=note"] == "=1+1"


def test_a_cell_too_long_for_a_sheet_is_cut_in_a_batch_and_refused_in_an_export(make, tickets, tmp_path):
    long = "line\r\nand\rmore " * 20_000
    project = make(pd.concat([pd.DataFrame({"text": [long]}), tickets[:5]], ignore_index=True), classes=["a"])
    project.ask(6, out=tmp_path / "batch.xlsx")
    assert files.read_table(tmp_path / "batch.xlsx").text.str.endswith("…").sum() == 1
    with pytest.raises(InputError, match=r"column .text.*row_id 0: use \.csv"):
        project.export(tmp_path / "out.xlsx")
    project.export(tmp_path / "out.csv")
    assert files.read_table(tmp_path / "out.csv").text[0] == long
    assert not list(tmp_path.glob("*out.xlsx*"))


def fill_workbook(path, labels):
    book = openpyxl.load_workbook(path)
    for row in book.active.iter_rows(min_row=2):
        row[1].value = labels[row[0].value]
    book.save(path)


def test_awkward_ids_and_classes_come_back_through_a_workbook(awkward, tmp_path):
    labels = dict(zip(IDS, awkward.classes, strict=True))
    awkward.ask(6, out=tmp_path / "batch.xlsx")
    fill_workbook(tmp_path / "batch.xlsx", labels)
    awkward.add(tmp_path / "batch.xlsx")
    assert awkward.labels().to_dict() == labels


GERMAN = 1031
PROFILE = """<?xml version="1.0"?><oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Setup/L10N">
<prop oor:name="ooSetupSystemLocale" oor:op="fuse"><value>de-DE</value></prop></item></oor:items>"""


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.parametrize(("out", "back"), [("xlsx", "xlsx"), ("xlsx", "csv"), ("csv", "csv")])
def test_a_batch_survives_a_german_libreoffice(awkward, tmp_path, tmp_path_factory, out, back):
    labels = dict(zip(IDS, awkward.classes, strict=True))
    path = tmp_path / f"batch.{out}"
    ids = awkward.ask(6, out=path).ids
    if out == "xlsx":
        fill_workbook(path, labels)
    else:
        pd.read_csv(path, dtype=str).assign(label=[labels[i] for i in ids]).replace("-x", "'-x").to_csv(
            path, index=False
        )
    profile = tmp_path_factory.getbasetemp() / "libreoffice"
    (profile / "user").mkdir(parents=True, exist_ok=True)
    (profile / "user" / "registrymodifications.xcu").write_text(PROFILE, "utf-8")
    # Saved with semicolons in Windows-1252, as a German spreadsheet does it.
    target = f"csv:Text - txt - csv (StarCalc):59,34,1,1,,{GERMAN}" if back == "csv" else "xlsx"
    opening = [f"--infilter=CSV:44,34,76,1,,{GERMAN}"] if out == "csv" else []
    command = ["soffice", f"-env:UserInstallation={profile.as_uri()}", "--headless", *opening, "--convert-to"]
    subprocess.run([*command, target, "--outdir", tmp_path / "saved", path], check=True, timeout=180)
    awkward.add(tmp_path / "saved" / f"batch.{back}")
    assert awkward.labels().to_dict() == labels


def test_the_source_is_never_overwritten_even_after_a_move(tmp_path, tickets):
    tickets.to_csv(tmp_path / "data.csv", index=False)
    project = Project.create(tmp_path / "data.csv", tmp_path / "p", ["a", "b"], encoder="words")
    moved = shutil.copy(tmp_path / "data.csv", tmp_path / "moved.csv")
    tickets[:5].to_csv(tmp_path / "data.csv", index=False)
    for path in (tmp_path / "data.csv", moved):
        with pytest.raises(InputError, match="the data itself"):
            project.export(path, overwrite=True)
        with pytest.raises(InputError, match="the data itself"):
            project.ask(2, out=path)
    with pytest.raises(InputError, match="project's own files"):
        project.export(tmp_path / "p" / "rows" / "0.parquet", overwrite=True)
    assert project.status().pending == 0


def test_a_batch_file_is_replaced_only_once_its_answers_are_in(project, sheet):
    batch = sheet(project, 2)
    for labels in (["bug", ""], ["bug", "bgu"], ["other", ""]):
        content = batch.fill(labels).read_bytes()
        for write in (project.export, lambda path, **_: project.ask(2, out=path)):
            with pytest.raises(InputError, match="not yet added"):
                write(batch.path, overwrite=True)
        assert batch.path.read_bytes() == content
        project.add(batch.fill(["bug", ""]))
    project.add(batch.fill(["bug", "other"]))
    assert len(project.ask(2, out=batch.path)) == 2


@pytest.mark.parametrize("way_out", ["release", "overwrite"])
def test_a_batch_that_waits_for_a_late_answer_is_not_replaced(project, sheet, way_out):
    batch = sheet(project, 2)
    project.add(batch.fill(["bug", ""]))
    with pytest.raises(InputError, match="still waiting for 1 answer"):
        project.ask(2, out=batch.path)
    if way_out == "release":
        project.release(*project.status().pending_by)
    assert len(project.ask(2, out=batch.path, overwrite=way_out == "overwrite")) == 2


def test_a_batch_has_no_second_column_that_invites_the_answer(tmp_path):
    runs = pd.DataFrame({"heat": np.linspace(0, 1, 20), "yield": [1.5, 2.5] + [None] * 18})
    Project.create(runs, regression=True, label_column="yield").ask(3, out=tmp_path / "runs.csv")
    assert list(files.read_table(tmp_path / "runs.csv")) == ["row_id", "label", "heat", "comment", "row_key"]


def test_an_export_is_replaced_but_a_strangers_file_only_when_asked(project, tmp_path):
    (tmp_path / "out.csv").write_text("my,notes\n1,2\n", "utf-8")
    with pytest.raises(InputError, match="give overwrite"):
        project.export(tmp_path / "out.csv")
    project.export(tmp_path / "out.csv", overwrite=True)
    project.tell({0: "other"})
    project.export(tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").label_source[0] == "person"


def test_a_batch_that_cannot_be_written_is_not_lent(project, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="file"):
        project.ask(3, out=tmp_path / "file" / "batch.csv")
    with pytest.raises(InputError, match="which format"):
        project.ask(3, out=tmp_path / "batch.doc")
    assert project.status().pending == 0


@pytest.mark.parametrize("names", [{"ana": "a.csv", "bo": "a.csv"}, {"ana": "a.csv", "cy": "c.csv"}])
def test_each_file_is_for_one_of_those_who_get_a_batch(project, tmp_path, names):
    with pytest.raises(InputError, match="a file of their own"):
        project.ask_many({"ana": 2, "bo": 2}, "random", out={by: tmp_path / to for by, to in names.items()})
    assert project.status().pending == 0


@pytest.mark.parametrize("source", ["xlsx", "frame"])
def test_a_workbook_keeps_the_types_of_numbers_and_dates_but_codes_stay_text(make, tickets, tmp_path, source):
    data = tickets[:4].assign(
        opened=[
            datetime(2024, 1, 31),
            datetime(2024, 2, 1, 9, 30, 1),
            datetime(1999, 12, 31, 23, 59, 59),
            None,
        ],
        amount=[12, -0.25, 1e-7, "n/a"],
        zip=["01234", "12345", "54321", "99999"],
        long=["1234567890123456789", "1", "2", "3"],
    )
    data.to_excel(tmp_path / "data.xlsx", index=False)
    project = make(data if source == "frame" else tmp_path / "data.xlsx", classes=["1", "2"])
    project.export(tmp_path / "out.xlsx")
    project.ask(4, out=tmp_path / "batch.xlsx")
    for name in ("out.xlsx", "batch.xlsx"):
        header, *rows = openpyxl.load_workbook(tmp_path / name).active.values
        written = pd.DataFrame(rows, columns=header, dtype=object).sort_values("row_id")
        for column in data:
            assert written[column].dropna().tolist() == data[column].dropna().tolist()
    again = files.read_table(tmp_path / "out.xlsx")[data.columns]
    pd.testing.assert_frame_equal(again, files.read_table(tmp_path / "data.xlsx"))


def test_a_number_read_as_text_keeps_every_digit_in_a_workbook(make, tickets, tmp_path):
    make(tickets[:2].assign(share=[repr(0.1 + 0.2), "2"]), classes=["a"]).export(tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["B2"].value == 0.1 + 0.2


@pytest.fixture
def photos(tmp_path):
    for number in range(6):
        (folder := tmp_path / "photos" / ("dark", "light")[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (400, 300), (40 * number, 0, 0)).save(folder / f"{number}.png")
    return Project.create(tmp_path / "photos", classes=["a", "b"], features=np.eye(6))


def test_a_workbook_and_label_studio_show_each_rows_picture_but_not_its_folder(photos, tmp_path):
    ids = photos.ask(3, strategy="random", out=tmp_path / "batch.xlsx").ids
    sheet = openpyxl.load_workbook(tmp_path / "batch.xlsx").active
    assert [cell.value for cell in sheet[1]] == ["row_id", "label", "picture", "comment", "row_key"]
    with zipfile.ZipFile(tmp_path / "batch.xlsx") as book:
        pictures = [Image.open(io.BytesIO(book.read(f"xl/media/image{n}.jpeg"))) for n in (1, 2, 3)]
    assert [round(each.getpixel((9, 9))[0] / 40) for each in pictures] == [int(id_[-5]) for id_ in ids]
    assert {each.size for each in pictures} == {(160, 120)}
    photos.ask(1, strategy="random", out=tmp_path / "tasks.json")
    (task,) = json.loads((tmp_path / "tasks.json").read_bytes())
    assert task["data"]["row_picture"].startswith("data:image/jpeg;base64,")


def test_references_go_out_as_ris_with_their_labels_and_come_back(tmp_path, tickets):
    records = (f"TY  - JOUR\nTI  - {text}\nVL  - {n}\nER  - \n\n" for n, text in enumerate(tickets.text))
    (tmp_path / "in.ris").write_text("".join(records), "utf-8")
    project = Project.create(tmp_path / "in.ris", labels={0: "include", 1: "exclude"}, encoder="words")
    project.ask(2, strategy="random", out=tmp_path / "batch.csv")
    assert "ris" not in [*project.export(), *files.read_table(tmp_path / "batch.csv")]
    project.export(path := tmp_path / "out.ris")
    assert "VL  - 0\nKW  - fewlabels: include\n" in path.read_text("utf-8")
    assert project.add(path).answers == 0


def test_hints_and_probabilities_stand_beside_the_label_and_never_in_a_batch(make, tickets, truth, tmp_path):
    data = tickets.assign(gpt=truth)
    project = make(data, classes=["bug", "billing", "other"], hint_column="gpt", labels={0: "bug"})
    project.ask(2, strategy="random", out=tmp_path / "batch.csv")
    assert list(files.read_table(tmp_path / "batch.csv")) == ["row_id", "label", "text", "comment", "row_key"]
    project.export(tmp_path / "out.csv", probabilities=True)
    table = pd.read_csv(tmp_path / "out.csv")
    assert table.hint_gpt.tolist() == truth
    assert table.filter(like="probability_").sum(axis=1).tolist() == pytest.approx([1] * 90, abs=1e-3)
    assert project.add(tmp_path / "out.csv").answers == 0

    table.drop(columns=["label_source", "gpt"]).to_csv(tmp_path / "again.csv", index=False)
    again = make(tmp_path / "again.csv")
    assert again.labels().to_dict() == {0: "bug"}
    assert [name for name, role, _ in again.columns if role in ("text", "number", "category")] == ["text"]


def test_an_export_needs_no_room_on_the_projects_disk(on_disk, truth, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    on_disk.tell(dict(enumerate(truth[:9])))
    shutil.rmtree(on_disk.path / "cache")
    with monkeypatch.context() as patch:
        patch.setattr("fewlabels.store.blobs.replacing", full)
        patch.setattr("fewlabels.store.database.Store.writing", full)
        Project.open(on_disk.path).export(tmp_path / "out.csv")
    pd.read_csv(tmp_path / "out.csv").assign(correction="bug")[2:3].to_csv(tmp_path / "out.csv", index=False)
    assert on_disk.add(tmp_path / "out.csv").answers == 1
