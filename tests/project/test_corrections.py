"""Exports that people correct and hand back, and files that must be refused."""

import getpass
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from fewlabels import InputError
from fewlabels.data import files


def read(path):
    return pd.read_csv(
        path, dtype=str, keep_default_na=False, sep=None, engine="python", encoding="utf-8-sig"
    )


def edit(path, labels=(), change=lambda table: table, to=None):
    """Corrects labels by row_id, turns the rows upside down, and saves them with semicolons."""
    table = read(path)
    for id_, label in dict(labels).items():
        table.loc[table.row_id == str(id_), "label"] = label
    change(table)[::-1].to_csv(to or path, index=False, sep=";")
    return to or path


@pytest.fixture
def taught(project, truth):
    project.tell(dict(enumerate(truth[:9])), "ana")
    return project


@pytest.fixture
def out(taught, tmp_path):
    taught.export(tmp_path / "out.csv")
    return tmp_path / "out.csv"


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
    assert (added.answers, added.guesses, added.blank, taught.add(path).answers) == (2, 78, 1, 0)
    assert taught.labels().iloc[9:].to_dict() == {30: "other", 31: "bug"}
    with pytest.raises(InputError, match=r"edited.*overwrite"):
        taught.export(path)
    assert path.read_bytes() == content
    taught.export(path, overwrite=True)


CHANGES = {
    "no source": lambda table: table.drop(columns="label_source"),
    "source retyped": lambda table: table.rename(columns={"label_source": "Label_Source"}),
    "no confidence": lambda table: table.drop(columns="confidence"),
    "rounded": lambda table: table.assign(confidence=table.confidence.astype(float).round(1)),
    "neither": lambda table: table.drop(columns=["confidence", "label_source"]),
    "bare": lambda table: table.filter(["row_id", "label", "row_key"]),
    "cut": lambda table: table[table.row_id.isin(["0", "1", "30", "31", "32", "33"])],
}


@pytest.mark.parametrize("keys", ["keys", "no keys"])
@pytest.mark.parametrize("change", CHANGES)
def test_exactly_the_changed_cells_count_whatever_became_of_the_other_columns(
    on_disk, truth, tmp_path, change, keys
):
    on_disk.tell(dict(enumerate(truth[:9])), "ana")
    on_disk.export(path := tmp_path / "out.csv")
    edit(path, {0: "billing", 30: "other"}, CHANGES[change])
    edit(path, change=lambda table: table if keys == "keys" else table.drop(columns="row_key"))
    assert [on_disk.add(path).answers for _ in range(2)] == [2, 0]
    assert on_disk.labels().to_dict() == dict(enumerate(truth[:9])) | {0: "billing", 30: "other"}


@pytest.mark.parametrize("row", [0, 30], ids=["an answer", "a guess"])
@pytest.mark.parametrize("exported_again", [False, True])
def test_there_and_back_again_the_last_change_stands(taught, out, row, exported_again):
    for label in ("other", "bug", "other", "bug"):
        edit(out, {row: label})
        with pytest.raises(InputError, match="not yet added"):
            taught.export(out, overwrite=True)
        assert (taught.add(out).answers, taught.labels()[row]) == (1, label)
        if exported_again:
            taught.export(out, overwrite=True)


@pytest.mark.parametrize("names", ["aaa", "abc"])
def test_there_and_back_again_in_a_batch(project, sheet, tmp_path, names):
    batch = sheet(project, 1)
    for name, label in zip(names, ("bug", "other", "bug"), strict=True):
        batch.rows["label"] = label
        assert project.add(batch.save(tmp_path / f"{name}.csv")).answers == 1
        assert project.labels().tolist() == [label]


def test_a_correction_settles_a_conflict_under_the_name_of_whoever_adds_it(taught, tmp_path):
    (held,) = taught.ask(1, "cy", "random").ids
    taught.tell({0: "other"}, "bo")
    taught.export(path := tmp_path / "out.csv")
    taught.add(edit(path, {0: "bug", held: "(skip)"}))
    status = taught.status()
    assert (taught.labels()[0], status.conflicts, status.agreement.share) == ("bug", [], 0)
    assert taught.history().tail(2)[["by", "ruling"]].to_numpy().tolist() == [[getpass.getuser(), True]] * 2


def test_an_old_export_and_other_copies_of_it_take_nothing_back(taught, out, tmp_path):
    ana = edit(out, {30: "other"}, to=tmp_path / "ana.csv")
    bo = edit(out, {31: "other"}, to=tmp_path / "bo.csv")
    taught.settle({0: "billing"})
    assert [taught.add(path).answers for path in (ana, bo, out, ana)] == [1, 1, 0, 0]
    taught.settle({30: "billing"})
    added = taught.add(ana)
    assert (added.answers, sorted(added.differing)) == (0, [30, 31])
    assert taught.labels()[[0, 30, 31]].tolist() == ["billing", "billing", "other"]


def test_a_second_copy_under_the_same_name_is_refused_as_it_may_undo_the_first(taught, out, tmp_path):
    taught.add(edit(out, {30: "other", 31: "other"}, to=tmp_path / "back.csv"))
    path = edit(out, {33: "other"}, to=tmp_path / "back.csv")
    with pytest.raises(InputError, match="another copy"):
        taught.add(path)
    assert taught.add(shutil.copy(path, tmp_path / "second.csv")).answers == 1
    assert taught.add(path, take="changed").answers == 2


@pytest.mark.parametrize("others", [{}, {31: "other"}], ids=["alone", "beside one that stays"])
def test_a_correction_changed_back_in_a_copy_is_never_passed_over(taught, out, tmp_path, others):
    first = edit(out, {30: "other"} | others, to=tmp_path / "first.csv")
    taught.add(first)
    second = edit(first, {30: "bug"}, to=tmp_path / "second.csv")
    with pytest.raises(InputError, match=r"lacks 1 correction that first.csv.*take changed.*by"):
        taught.add(second)
    with pytest.raises(InputError, match="not yet added"):
        taught.export(second, overwrite=True)
    assert [taught.add(second, take="changed").answers, taught.labels()[30]] == [1, "bug"]
    assert [taught.add(path).answers for path in (first, second, out)] == [0, 0, 0]


def test_a_colleagues_copy_with_some_of_the_same_corrections_undoes_none(taught, out, tmp_path):
    taught.add(edit(out, {30: "other", 31: "other"}, to=tmp_path / "ana.csv"), "ana")
    added = taught.add(edit(out, {31: "other", 33: "other"}, to=tmp_path / "bo.csv"), "bo")
    assert (added.answers, added.differing) == (1, [30])


def test_a_file_that_two_people_work_in_keeps_the_last_change(taught, out):
    taught.add(edit(out, {30: "other", 33: "other"}), "ana")
    assert taught.add(edit(out, {30: "bug"}), "bo").answers == 1
    with pytest.raises(InputError, match="another copy"):
        taught.add(edit(out, {33: "bug"}), "cy")


def test_a_second_opinion_can_be_added_again_after_undo(make, sheet):
    project = make(classes=["bug", "other"], overlap=1)
    ana, bo = sheet(project, 1, "ana"), sheet(project, 1, "bo")
    assert [project.add(batch.fill("bug")).answers for batch in (ana, bo)] == [1, 1]
    assert project.undo("bo") == ana.ids
    assert project.add(bo.path).answers == 1


def test_a_guess_is_confirmed_by_its_label_source(taught, out):
    edit(
        out,
        change=lambda table: table.assign(
            label_source=table.label_source.mask(table.row_id == "30", "Person")
        ),
    )
    assert (taught.add(out).answers, taught.labels()[30]) == (1, "bug")


def test_changes_to_the_classes_since_the_export_make_no_corrections(taught, out):
    taught.rename_class("bug", "defect")
    taught.add_class("bug")
    taught.merge_classes("billing", into="defect")
    taught.remove_class("other")
    assert taught.add(edit(out, {30: "(skip)", 32: "bug"})).answers == 1
    assert taught.status().classes == {"defect": 6, "bug": 1}


@pytest.mark.parametrize("dropped", [[], ["row_key"], ["row_key", "label_source", "confidence"]])
def test_predictions_and_another_projects_export_are_refused(taught, out, make, tickets, tmp_path, dropped):
    others = tickets[::-1].reset_index(drop=True)
    taught.export(tmp_path / "new.csv", others)
    make(others, labels={0: "bug", 1: "other"}).export(tmp_path / "foreign.csv")
    for name in ("new.csv", "foreign.csv"):
        path = edit(
            tmp_path / name, change=lambda table: table.assign(label_source="person").drop(columns=dropped)
        )
        with pytest.raises(InputError, match=r"nothing was stored.*(`append`|another project)"):
            taught.add(path)
        taught.export(path, overwrite=True)
    assert len(taught.history()) == 9


def test_predictions_for_a_matrix_are_refused_even_without_keys(make, tmp_path):
    rng = np.random.default_rng(0)
    project = make(rng.normal(size=(60, 3)), labels={0: "a", 1: "b", 2: "a", 3: "b"})
    project.export(tmp_path / "own.csv")
    project.export(path := tmp_path / "new.csv", rng.normal(size=(60, 3)))
    edit(path, change=lambda table: table.assign(label_source="person").drop(columns="row_key"))
    with pytest.raises(InputError, match="matches no recent export"):
        project.add(path)


def test_a_list_of_ids_and_guesses_can_be_read_two_ways(taught, out):
    edit(out, {30: "other"}, lambda table: table[["row_id", "label"]][20:60])
    with pytest.raises(InputError, match="take changed"):
        taught.add(out)
    assert taught.add(out, take="changed").answers == 1
    taught.undo()
    assert taught.add(out, take="all").answers == 40


def test_the_few_least_sure_lines_of_an_export_are_no_list_of_answers(taught, out, truth):
    table = pd.read_csv(out)
    table.nsmallest(5, "confidence")[["row_id", "label"]].to_csv(out, index=False)
    with pytest.raises(InputError, match="take changed"):
        taught.add(out)
    pd.DataFrame({"row_id": range(20, 25), "label": truth[20:25]}).to_csv(out, index=False)
    assert taught.add(out).answers == 5


def test_an_export_sorted_apart_from_its_keys_or_with_damaged_ones_is_refused(taught, out, tmp_path):
    for change, cause in [
        (lambda table: table.assign(row_key=table.row_key.to_numpy()[::-1]), "no longer line up"),
        (
            lambda table: table.assign(row_key=table.row_key.str.replace("-g0-", "-g7-"), label="other"),
            "damaged",
        ),
    ]:
        with pytest.raises(InputError, match=cause):
            taught.add(edit(out, change=change, to=tmp_path / "back.csv"))


def test_guesses_never_become_labels_even_where_all_confidences_are_equal(make, truth, tmp_path):
    project = make(model=DecisionTreeClassifier(), labels={0: "other", 1: "bug", 2: "billing"})
    project.export(tmp_path / "old.csv")
    project.tell(dict(enumerate(truth[:9])))
    project.export(tmp_path / "new.csv")
    for name in ("old.csv", "new.csv"):
        assert (
            project.add(edit(tmp_path / name, change=lambda table: table.drop(columns="row_key"))).answers
            == 0
        )


def test_a_guess_that_a_spreadsheet_respelt_is_no_correction(make, tmp_path):
    project = make(labels={0: "01", 1: "true", 2: "1-2"})
    project.export(path := tmp_path / "out.csv")
    edit(path, change=lambda table: table.replace({"label": {"01": "1", "true": "TRUE"}}))
    assert project.add(path).answers == 0
    edit(path, change=lambda table: table.replace({"label": {"1-2": "02-Jan"}}))
    with pytest.raises(InputError, match="'02-Jan' is not a class"):
        project.add(path)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_an_untouched_multi_label_export_adds_nothing_and_is_replaced(make, tmp_path, suffix):
    project = make(multi_label=True, labels={0: ["a", "b"], 1: [], 2: ["b"], 3: ["a", "b"]})
    project.export(path := tmp_path / f"out.{suffix}")
    assert project.add(path).answers == 0
    project.tell({4: []})
    project.export(path)
    assert files.read_table(path).label_source[4] == "person"


def test_only_the_last_few_exports_are_recorded_and_older_ones_still_come_back(on_disk, truth, tmp_path):
    for number in range(6):
        on_disk.tell({number: truth[number]})
        on_disk.export(tmp_path / f"{number}.csv")
    assert len(list((on_disk.path / "exports").iterdir())) == 3
    assert on_disk.add(edit(tmp_path / "0.csv", {0: "other"})).answers == 1
    on_disk.export(tmp_path / "1.csv")


@pytest.mark.parametrize("kept", [slice(None), slice(10, 50)])
def test_predictions_cut_down_to_ids_and_labels_are_refused(taught, out, tickets, truth, tmp_path, kept):
    for seed in range(5):  # which must not crowd out the record of the project's own export
        taught.export(
            path := tmp_path / "new.csv", tickets.sample(frac=1, random_state=seed, ignore_index=True)
        )
    edit(path, change=lambda table: table[["row_id", "label"]][kept])
    with pytest.raises(InputError, match="`append`"):
        taught.add(path)
    assert taught.add(edit(out, {0: "other"}, lambda table: table.drop(columns="row_key"))).answers == 1
    pd.DataFrame({"row_id": range(20, 30), "label": truth[20:30]}).to_csv(path, index=False)
    assert taught.add(path).answers == 10


@pytest.mark.parametrize("exported", [False, True])
def test_a_whole_list_that_contradicts_the_project_needs_take(taught, truth, tmp_path, exported):
    if exported:
        taught.export(tmp_path / "own.csv")
    path = tmp_path / "foreign.csv"
    labels = truth[1:41] + truth[40:]
    pd.DataFrame({"row_id": range(90), "label": labels}).to_csv(path, index=False)
    with pytest.raises(InputError, match="may be about other rows"):
        taught.add(path)
    assert taught.add(path, take="all").answers == 90


def test_a_batch_answered_beside_its_label_column_is_not_replaced(project, sheet):
    batch = sheet(project)
    batch.rows["my label"] = "bug"
    with pytest.raises(InputError, match="was edited"):
        project.ask(2, strategy="random", out=batch.save())
    project.add(batch.fill("bug"))
    assert len(project.ask(2, strategy="random", out=batch.path).ids) == 2
