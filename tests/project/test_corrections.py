"""Exports that people correct and hand back."""

import openpyxl
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from fewlabels import InputError, files


def edit(path, labels, **columns):
    table = pd.read_csv(path, dtype=str).assign(**columns)
    table.loc[list(labels), "label"] = list(labels.values())
    table[::-1].to_csv(path, index=False, sep=";")


@pytest.fixture
def taught(project, truth):
    project.tell(dict(enumerate(truth[:9])))
    return project


def test_a_corrected_workbook_gives_answers_and_is_never_replaced_by_default(taught, tmp_path):
    path = tmp_path / "out.xlsx"
    taught.export(path)
    book = openpyxl.load_workbook(path)
    book.active["C32"], book.active["C33"], book.active["C34"] = "Other", "bug", None
    book.save(path)
    content = path.read_bytes()
    with pytest.raises(InputError, match="not yet added"):
        taught.export(path, overwrite=True)
    added = taught.add(path)
    assert (added.answers, added.guesses, taught.add(path).answers) == (2, 79, 0)
    assert taught.labels().iloc[9:].to_dict() == {30: "other", 31: "bug"}
    with pytest.raises(InputError, match=r"edited.*--overwrite"):
        taught.export(path)
    assert path.read_bytes() == content
    taught.export(path, overwrite=True)


def test_an_older_export_is_compared_with_its_own_guesses(project, truth, tmp_path):
    project.tell({0: "other", 1: "bug", 2: "billing"})
    project.export(tmp_path / "old.csv")
    project.tell(dict(enumerate(truth[:9])))
    project.export(tmp_path / "new.csv")
    edit(tmp_path / "old.csv", {30: "(skip)"})
    added = project.add(tmp_path / "old.csv")
    assert (added.answers, added.skips) == (0, 1)


def test_guesses_never_become_labels_even_where_all_confidences_are_equal(make, tickets, truth, tmp_path):
    project = make(model=DecisionTreeClassifier(), labels={0: "other", 1: "bug", 2: "billing"})
    project.export(tmp_path / "old.csv")
    project.tell(dict(enumerate(truth[:9])))
    project.export(tmp_path / "new.csv")
    project.export(tmp_path / "others.csv", tickets[::-1].reset_index(drop=True))
    others = pd.read_csv(tmp_path / "others.csv")
    others[20:].to_csv(tmp_path / "others.csv", index=False)
    assert [project.add(tmp_path / f"{name}.csv").answers for name in ("old", "new", "others")] == [0, 0, 0]


def test_a_guess_that_a_spreadsheet_respelt_is_no_correction(make, tmp_path):
    project = make(labels={0: "01", 1: "true", 2: "1-2"})
    path = tmp_path / "out.csv"
    project.export(path)
    edit(path, {}, label=lambda rows: rows.label.replace({"01": "1", "true": "TRUE"}))
    pd.read_csv(path, sep=";", dtype=str).query("label_source == 'model'").to_csv(path, index=False)
    assert project.add(path).answers == 0
    edit(path, {}, label=lambda rows: rows.label.replace("1-2", "02-Jan"))
    with pytest.raises(InputError, match="'02-Jan' is not a class"):
        project.add(path)


def test_an_unrecognised_export_says_so_and_label_source_still_counts(taught, tmp_path):
    path = tmp_path / "out.csv"
    taught.export(path)
    sources = ["person"] * 9 + ["model"] * 80 + ["person"]
    edit(path, {30: "other", 89: "bug"}, confidence="high", label_source=sources)
    assert not taught.add(path).compared
    assert taught.labels().iloc[9:].to_dict() == {89: "bug"}


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_an_untouched_multi_label_export_adds_nothing_and_is_replaced(make, tmp_path, suffix):
    project = make(multi_label=True, labels={0: ["a", "b"], 1: [], 2: ["b"], 3: ["a", "b"]})
    path = tmp_path / f"out.{suffix}"
    project.export(path)
    added = project.add(path)
    assert (added.answers, added.compared) == (0, True)
    project.tell({4: []})
    project.export(path)
    assert files.read_table(path).label_source[4] == "person"
