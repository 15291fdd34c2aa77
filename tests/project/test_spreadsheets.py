"""What spreadsheets and slips of the hand do to files, and the files of 0.2.0 that are still out."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from fewlabels import InputError, Project
from fewlabels.answers import SINGLE_LABEL
from fewlabels.answers.form import as_cell
from fewlabels.cli import main
from fewlabels.errors import InputWarning
from fewlabels.project.exchange.doubts import misplaced

needs_libreoffice = pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")


@pytest.fixture
def libreoffice(tmp_path, tmp_path_factory):
    """Opens files and saves them in a format, with each cell as it is shown."""

    def save(suffix, *paths):
        profile = f"-env:UserInstallation={(tmp_path_factory.getbasetemp() / 'english').as_uri()}"
        target = (
            "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true" if suffix == "csv" else suffix
        )
        command = ["soffice", profile, "--headless", "--convert-to", target, "--outdir", tmp_path / "saved"]
        subprocess.run([*command, *paths], check=True, timeout=180)
        return [tmp_path / "saved" / f"{path.stem}.{suffix}" for path in paths]

    return save


def type_into(path, cells):
    book = openpyxl.load_workbook(path)
    for name, text in cells.items():
        book.active[name] = text
    book.save(path)
    return path


@needs_libreoffice
@pytest.mark.parametrize("saved_as", ["csv", "xlsx"])
def test_libreoffice_never_makes_the_class_1_1_of_1_10(tickets, sheet, tmp_path, libreoffice, saved_as):
    labels = {row: ["1.1", "1.10"][row % 2] for row in range(40)}
    project = Project.create(tickets, classes=["1.1", "1.10"], labels=labels, encoder="words")
    project.export(export := tmp_path / "export.csv")
    batch = sheet(project, 2).fill(["1.1", "1.10"])
    ids = project.ask(2, "bo", "random", out=tmp_path / "book.xlsx").ids
    book = type_into(tmp_path / "book.xlsx", {"B2": "1.1", "B3": "1.10"})
    export, batch, book = libreoffice(saved_as, export, batch, book)
    with pytest.warns(InputWarning, match="'1.10' to '1.1'"):
        assert project.add(export).answers == 0
    for path in (export, batch):
        with pytest.raises(InputError, match=r"'1.1' in row_id \d+ may have been typed as '1.10'"):
            project.add(path, take="changed")
    project.add(book)
    assert project.labels().to_dict() == labels | dict(zip(ids, ["1.1", "1.10"], strict=True))


@needs_libreoffice
def test_a_number_format_that_libreoffice_saves_stores_only_the_correction(tmp_path, libreoffice):
    rows = np.random.default_rng(0).random((60, 2))
    project = Project.create(rows, regression=True, labels=dict(enumerate(rows[:20, 0])))
    for name, code in {"percent": "0%", "scientific": "0.0E+00"}.items():
        project.export(path := tmp_path / f"{name}.xlsx")
        book = openpyxl.load_workbook(path)
        for cell in book.active["B"][1:]:
            cell.number_format = code
        book.active["F32"] = "0.25"
        book.save(path)
    for path in libreoffice("csv", tmp_path / "percent.xlsx", tmp_path / "scientific.xlsx"):
        with pytest.warns(InputWarning, match="59 changed labels"):
            project.add(path)
        assert project.labels().to_dict() == dict(enumerate(rows[:20, 0])) | {30: 0.25}


@pytest.mark.parametrize("goes_out_as", ["batch", "export"])
def test_a_percentage_is_held_back_only_where_earlier_answers_are_shares(goes_out_as, tmp_path):
    rows = np.random.default_rng(0).random((60, 2))

    def answered_with_a_percentage(scale):
        project = Project.create(rows, regression=True, labels=dict(enumerate(scale * rows[:5, 0])))
        path = tmp_path / f"{scale}.csv"
        project.ask(3, out=path) if goes_out_as == "batch" else project.export(path)
        table = pd.read_csv(path, dtype=str)
        table.loc[2, "label" if goes_out_as == "batch" else "correction"] = "42%"
        table.to_csv(path, index=False)
        project.add(path)
        return project.labels().tolist()

    assert 42 in answered_with_a_percentage(100)
    with pytest.raises(InputError, match=r"'42%' in row_id \d+ can be read two ways"):
        answered_with_a_percentage(1)


def test_twin_classes_come_back_where_the_file_shows_that_they_stayed_text(make, sheet, tmp_path):
    project = make(classes=["1.1", "1.10"])
    assert project.add(sheet(project, 2).fill(["1.1", "1.10"])).answers == 2
    project.ask(1, strategy="random", out=(book := tmp_path / "book.xlsx"))
    assert project.add(type_into(book, {"B2": "1.1"})).answers == 1
    with pytest.raises(InputError, match="take all"):
        project.add(path := sheet(project, 1).fill("1.1"))
    assert project.add(path, take="all").answers == 1


@needs_libreoffice
def test_only_a_batchs_answers_and_comments_can_be_edited_even_after_a_save(on_disk, tmp_path, libreoffice):
    on_disk.set_guidelines("Read it all.\n=A refund is billing.")
    on_disk.ask(3, strategy="random", out=(path := tmp_path / "batch.xlsx"))
    book = openpyxl.load_workbook(path)
    protection = openpyxl.load_workbook(*libreoffice("xlsx", path)).active.protection
    assert (protection.sheet, protection.password, protection.sort, protection.deleteRows) == (
        True,
        None,
        True,
        True,
    )
    locked = [[cell.protection.locked for cell in row] for row in book.active["A1:E4"]]
    assert locked == [[True] * 5] + [[True, False, True, False, True]] * 3
    assert [cell.value for cell in book["Guidelines"]["A"]] == ["Read it all.", "=A refund is billing."]


SLIPS = {
    "a cell deleted at the top": lambda cells: [*cells[:2], *cells[3:], ""],
    "a cell deleted halfway": lambda cells: [*cells[:20], *cells[21:], ""],
    "a cell inserted": lambda cells: [*cells[:2], "", *cells[2:-1]],
    "the column sorted alone": sorted,
}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_csv_batch_whose_answers_moved_is_held_back(on_disk, sheet, truth, slip):
    on_disk.tell(dict(enumerate(truth[:18])))
    batch = sheet(on_disk, 50)
    labels = [truth[id_] for id_ in batch.ids]
    with pytest.raises(InputError, match=r"do not fit the rows beside them.*take all"):
        on_disk.add(batch.fill(SLIPS[slip](labels)))
    batch.rows = batch.rows.assign(label=labels).sort_values("label")
    assert on_disk.add(batch.save()).answers == 50


@pytest.mark.parametrize("kind", ["regression", "multi_label"])
def test_moved_numbers_and_sets_of_classes_are_held_back_too(sheet, kind):
    rows = np.random.default_rng(0).normal(size=(200, 2))
    truth = rows[:, 0].round(3).tolist()
    if kind == "multi_label":
        truth = [[name for name, x in zip("ab", row, strict=True) if x > 0] for row in rows]
    project = Project.create(rows, labels=dict(enumerate(truth[:60])), **{kind: True})
    batch = sheet(project, 40)
    cells = [as_cell(truth[id_]) for id_ in batch.ids]
    with pytest.raises(InputError, match="do not fit"):
        project.add(batch.fill([*cells[1:], ""]))
    assert project.add(batch.fill(cells), decimal="point").answers == 40


@pytest.mark.parametrize("n_classes", [2, 3, 20])
@pytest.mark.parametrize("concentration", [0.1, 1, 30], ids=["a sure model", "a fair one", "an unsure one"])
def test_honest_batches_of_people_who_err_are_hardly_ever_held_back(n_classes, concentration):
    rng, held = np.random.default_rng(0), 0
    for _ in range(500):
        guesses = rng.dirichlet([concentration] * n_classes, 50)
        answers = rng.multinomial(1, 0.8 * guesses + 0.2 / n_classes).astype(float)
        held += misplaced(SINGLE_LABEL, answers, guesses)
    assert held <= 5


def test_a_deleted_cell_is_mostly_found_even_by_a_weak_model():
    rng, held = np.random.default_rng(0), {"deleted": 0, "honest": 0}
    for _ in range(200):
        guesses = rng.dirichlet([3, 3], 50)
        answers = np.vstack([rng.multinomial(1, guesses), [np.nan] * 2])
        held["deleted"] += misplaced(SINGLE_LABEL, np.delete(answers, 4, axis=0), guesses)
        held["honest"] += misplaced(SINGLE_LABEL, np.delete(answers, 49, axis=0), guesses)
    assert held["deleted"] > 170
    assert held["honest"] < 30


def swap(project):
    for old, new in [("bug", "swapping"), ("other", "bug"), ("swapping", "other")]:
        project.rename_class(old, new)


@pytest.mark.parametrize(
    ("change", "meant"),
    [
        (swap, ["other", "bug"]),
        (
            lambda project: (project.rename_class("bug", "defect"), project.add_class("bug")),
            ["defect", "other"],
        ),
        (
            lambda project: (project.merge_classes("bug", "billing"), project.add_class("bug")),
            ["billing", "other"],
        ),
    ],
    ids=["swapped", "renamed and reused", "merged and reused"],
)
def test_a_name_in_a_batch_means_the_class_that_had_it_when_it_went_out(project, sheet, change, meant):
    earlier = sheet(project, 2)
    change(project)
    later = sheet(project, 2)
    for batch in (earlier, later):
        assert [project.add(batch.fill(["bug", "other "])).answers for _ in range(2)] == [2, 0]
    assert project.labels()[earlier.ids + later.ids].tolist() == [*meant, "bug", "other"]


@pytest.fixture
def old(tmp_path):
    """Files of 0.2.0, whose data has columns named `comment` and `correction`."""
    folder = shutil.copytree(Path(__file__).with_name("format2-files"), tmp_path / "old")
    return Project.open(folder / "project"), folder


def test_a_batch_of_0_2_0_comes_back_after_a_swap_and_its_own_column_is_no_comment(old):
    project, folder = old
    ids = project.pending("bo")
    swap(project)
    added = project.add(type_into(folder / "batch.xlsx", {"B2": "bug", "B3": "billing"}))
    assert (added.people, added.comments, project.labels()[ids[:2]].tolist()) == (
        ["bo"],
        0,
        ["other", "billing"],
    )


@pytest.mark.parametrize("dropped", [[], ["row_key"], ["row_key", "label_source"]])
def test_an_export_of_0_2_0_brings_its_changed_labels_when_asked(old, opened, dropped):
    project, folder = old
    before, export = project.labels().to_dict(), opened(folder / "export.csv")
    export.rows = export.rows.drop(columns=dropped)
    export.rows.loc[[0, 21], "label"] = "other"
    with pytest.warns(InputWarning, match="2 changed labels"):
        assert project.add(export.save()).answers == 0
    project.add(export.path, take="changed")
    assert (project.labels().to_dict(), len(project.comments())) == (before | {0: "other", 21: "other"}, 0)


@pytest.mark.parametrize(("reply", "label"), [("y", "other"), ("n", "bug")])
def test_the_command_asks_before_it_stores_changed_labels(old, monkeypatch, reply, label):
    project, folder = old
    table = pd.read_csv(folder / "export.csv")
    table.loc[0, "label"] = "other"
    table.to_csv(folder / "export.csv", index=False)
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: True, raising=False)
    output = (
        CliRunner().invoke(main, ["add", str(folder / "export.csv"), "-p", str(project.path)], reply).output
    )
    assert "row_id 0: 'bug' to 'other'" in output
    assert project.labels()[0] == label
