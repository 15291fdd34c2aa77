"""Numbers as answers, in batch files and exports."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fewlabels import InputError, Project
from fewlabels.data import files
from fewlabels.errors import InputWarning


@pytest.fixture
def project():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["x", "low"])
    return Project.create(table, regression=True, labels={i: 100 * table.x[i] - 0.1 for i in range(12)})


def test_numbers_come_back_as_people_type_them(project, sheet):
    batch = sheet(project, 5)
    added = project.add(batch.fill(["3,5", "1,250", "12%", "-2", "(skip)"]))
    assert (added.answers, added.skips) == (4, 1)
    assert project.labels()[batch.ids[:4]].tolist() == [3.5, 1.25, 12, -2]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["3", "many"], r"row_id \d+: 'many' is not a number"),
        (["3", "1,250"], "two ways"),
        (["3,5", "1.250"], "two ways"),
        (["6.5", "5,750"], "two ways.*decimal"),
    ],
)
def test_a_word_or_a_number_that_reads_two_ways_is_refused(project, sheet, cells, cause):
    with pytest.raises(InputError, match=cause):
        project.add(sheet(project, 2).fill(cells))
    assert project.status().labelled == 12


def test_a_workbook_validates_the_cell(project, tmp_path):
    project.ask(3, strategy="random", out=tmp_path / "batch.xlsx")
    book = openpyxl.load_workbook(tmp_path / "batch.xlsx")
    (rule,) = book.active.data_validations.dataValidation
    assert (str(rule.sqref), rule.showErrorMessage, book.sheetnames) == ("B2:B4", True, ["Rows"])
    assert "ISNUMBER" in rule.formula1


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_an_export_has_intervals_and_holds_no_correction(project, tmp_path, suffix):
    project.export(path := tmp_path / f"out.{suffix}")
    table = files.read_table(path)
    assert list(table) == [
        "x",
        "low_original",
        "row_id",
        "label",
        "label_source",
        "low",
        "high",
        "correction",
        "conflict",
        "comment",
        "row_key",
    ]
    assert table.label.astype(float).tolist() == project.predict().label.tolist()
    assert project.add(path).answers == 0


@pytest.mark.parametrize(
    ("pattern", "changed"), [("{!r}", 0), ("{:.10g}", 0), ("{:.2f}", 38), ("{:.1E}", 38)]
)
def test_reformatted_labels_are_reported_and_only_corrections_are_stored(
    project, tmp_path, recwarn, pattern, changed
):
    project.export(path := tmp_path / "out.csv")
    table = pd.read_csv(path, dtype={"correction": str})
    table["label"] = [pattern.format(label).replace(".", ",") for label in table.label]
    table.loc[[3, 30], "correction"] = ["7", "-7,5"]
    table.to_csv(path, index=False, sep=";")
    added = project.add(path)
    assert (added.answers, len(added.changed), len(recwarn)) == (2, changed, bool(changed))
    assert project.labels()[[3, 30]].tolist() == [7, -7.5]


def test_labels_formatted_as_percentages_are_never_stored_a_hundred_times_too_large(project, tmp_path):
    project.export(path := tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(path)
    for cell in book.active["D"][1:]:
        cell.number_format = "0.0%"
    book.active["D32"] = 0.5
    book.save(path)
    with pytest.warns(InputWarning, match="40 changed labels"):
        assert project.add(path).answers == 0
    with pytest.raises(InputError, match="formatted as percentages"):
        project.add(path, take="changed")
    book.active["H32"] = "50%"
    book.save(path)
    with pytest.raises(InputError, match="'50%' in row_id 30 can be read two ways"):
        project.add(path)
    assert project.status().labelled == 12


def test_a_workbooks_percentages_mean_what_typed_ones_do(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["purity", "yield"])
    for at in range(12):
        book.active.append([(at * 7 % 12 + 0.5) / 20, 0.07 if at else 1])
        for cell, code in zip(book.active[at + 2], ["0.0%", "0%"], strict=True):
            cell.number_format = code
    book.save(tmp_path / "runs.xlsx")
    project = Project.create(tmp_path / "runs.xlsx", regression=True, label_column="yield")
    project.tell({2: "7%"})
    assert project.labels()[:3].tolist() == [100, 7, 7]
    project.export(tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A3"].value == 0.375
    assert files.read_table(tmp_path / "out.xlsx")["purity"][:2].tolist() == ["2.5%", "37.5%"]


@pytest.mark.parametrize(
    ("cells", "options", "numbers"),
    [(["1.250", "2.500"], {"decimal": "comma"}, [1250, 2500]), (["3,5", "3", "5"], {}, [3.5, 3, 5])],
)
def test_imported_numbers_follow_the_decimal_mark(tmp_path, cells, options, numbers):
    lines = [f"{size};{cell}" for size, cell in zip([7, 2, 9, 4], [*cells, "", ""], strict=False)]
    (tmp_path / "runs.csv").write_text("\n".join(["size;yield", *lines]), encoding="utf-8")
    project = Project.create(tmp_path / "runs.csv", regression=True, label_column="yield", **options)
    assert project.predict()["label"].tolist()[: len(numbers)] == numbers


def test_a_workbooks_true_numbers_never_follow_a_decimal_comma(tmp_path):
    table = pd.DataFrame({"size": [7, 2, 9, 4, 5], "yield": [1.125, "5,750", 6.5, None, None]})
    table.to_excel(path := tmp_path / "runs.xlsx", index=False)
    with pytest.raises(InputError, match=r"two ways.*decimal"):
        Project.create(path, regression=True, label_column="yield")
    project = Project.create(path, regression=True, label_column="yield", decimal="comma")
    pd.DataFrame({"row_id": [3, 4], "label": [2.375, "3,5"]}).to_excel(
        path := tmp_path / "more.xlsx", index=False
    )
    project.add(path, take="all", decimal="comma")
    assert project.labels().tolist() == [1.125, 5.75, 6.5, 2.375, 3.5]


def test_a_batch_that_was_added_with_a_decimal_mark_may_be_replaced(project, sheet):
    path = sheet(project, 2).fill(["5,750", "8,110"])
    project.add(path, decimal="comma")
    assert len(project.ask(3, out=path)) == 3


def test_an_answer_in_a_file_with_decimal_commas_follows_them(project, sheet):
    batch = sheet(project, 1)
    batch.rows.assign(label="1.250", x="0,5", low="2,25")[list(batch.rows)].to_csv(
        batch.path, sep=";", index=False
    )
    project.add(batch.path)
    assert project.labels()[batch.ids[0]] == 1250
