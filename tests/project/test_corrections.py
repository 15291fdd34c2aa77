"""Exports that people correct and hand back, and files that must be refused."""

import getpass

import openpyxl
import pandas as pd
import pytest

from fewlabels import InputError
from fewlabels.data import files
from fewlabels.errors import InputWarning


def read(path):
    return pd.read_csv(
        path, dtype=str, keep_default_na=False, sep=None, engine="python", encoding="utf-8-sig"
    )


def edit(path, labels=(), change=lambda table: table, to=None, column="correction"):
    """Corrects labels by row_id, turns the rows upside down, and saves them with semicolons."""
    table = read(path)
    for id_, label in dict(labels).items():
        table.loc[table.row_id == str(id_), column] = label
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
    book.active["F32"], book.active["F33"], book.active["C34"] = "Other", "bug", None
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
    "bare": lambda table: table.filter(["correction", "row_key"]),
    "cut": lambda table: table[table.row_id.isin(["0", "1", "30", "31", "32", "33"])],
}


@pytest.mark.parametrize("change", CHANGES)
def test_exactly_the_corrections_count_whatever_became_of_the_other_columns(on_disk, truth, tmp_path, change):
    on_disk.tell(dict(enumerate(truth[:9])), "ana")
    on_disk.export(path := tmp_path / "out.csv")
    edit(path, {0: "billing", 30: "other"}, CHANGES[change])
    assert [on_disk.add(path).answers for _ in range(2)] == [2, 0]
    assert on_disk.labels().to_dict() == dict(enumerate(truth[:9])) | {0: "billing", 30: "other"}


def test_a_changed_label_is_shown_and_stored_only_when_asked(taught, out):
    edit(edit(out, {31: "other"}), {30: "billing"}, column="label")
    with pytest.warns(InputWarning, match=r"1 changed label.*row_id 30: 'bug' to 'billing'.*take changed"):
        added = taught.add(out)
    assert (added.answers, added.changed, 30 in taught.labels()) == (
        1,
        [(30, "label", "bug", "billing")],
        False,
    )
    with pytest.raises(InputError, match="not yet added"):
        taught.export(out, overwrite=True)
    assert (taught.add(out, take="changed").answers, taught.labels()[30]) == (1, "billing")
    assert taught.add(out).changed == []


@pytest.mark.parametrize("first_moved", [0, 75])
def test_labels_that_moved_up_in_an_export_are_not_stored(taught, out, first_moved):
    table = read(out)
    table.assign(label=[*table.label.drop(first_moved), ""]).to_csv(out, index=False)
    with pytest.warns(InputWarning, match=f"{89 - first_moved} changed labels"):
        assert taught.add(out).answers == 0


@pytest.mark.parametrize("column", ["correction", "label"])
def test_only_the_corrected_rows_of_a_source_sorted_by_class_come_back(
    make, tickets, truth, tmp_path, column
):
    order = sorted(range(90), key=truth.__getitem__)
    project = make(tickets.take(order).reset_index(drop=True), labels={0: "billing", 30: "bug", 60: "other"})
    project.export(path := tmp_path / "out.csv")
    meant = dict.fromkeys(range(15, 30), "bug") | dict.fromkeys(range(31, 46), "billing")
    edit(path, meant, lambda table: table[table.row_id.astype(int).isin(meant)], column=column)
    project.add(path, take="changed" if column == "label" else None)
    assert project.labels()[list(meant)].to_dict() == meant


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


def test_a_correction_that_was_cleared_is_undone_only_when_asked(taught, out):
    taught.add(edit(out, {30: "other"}))
    with pytest.warns(InputWarning, match="'other' to 'bug'"):
        taught.add(edit(out, {30: ""}))
    assert taught.labels()[30] == "other"
    assert (taught.add(out, take="changed").answers, taught.labels()[30]) == (1, "bug")


def test_a_colleagues_copy_with_some_of_the_same_corrections_undoes_none(taught, out, tmp_path):
    taught.add(edit(out, {30: "other", 31: "other"}, to=tmp_path / "ana.csv"), "ana")
    added = taught.add(edit(out, {31: "other", 33: "other"}, to=tmp_path / "bo.csv"), "bo")
    assert (added.answers, added.differing) == (1, [30])


def test_a_file_that_two_people_work_in_keeps_the_last_change(taught, out):
    taught.add(edit(out, {30: "other", 33: "other"}), "ana")
    assert taught.add(edit(out, {30: "bug"}), "bo").answers == 1
    assert taught.standing([30, 33])[["label", "by"]].to_numpy().tolist() == [["bug", "bo"], ["other", "ana"]]


def test_a_second_opinion_can_be_added_again_after_undo(make, sheet):
    project = make(classes=["bug", "other"], overlap=1)
    ana, bo = sheet(project, 1, "ana"), sheet(project, 1, "bo")
    assert [project.add(batch.fill("bug")).answers for batch in (ana, bo)] == [1, 1]
    assert project.undo("bo") == ana.ids
    assert project.add(bo.path).answers == 1


def test_a_guess_whose_source_was_set_to_person_counts_as_changed(taught, out):
    edit(
        out,
        change=lambda table: table.assign(
            label_source=table.label_source.mask(table.row_id == "30", "Person")
        ),
    )
    assert (taught.add(out, take="changed").answers, taught.labels()[30]) == (1, "bug")


def test_changes_to_the_classes_since_the_export_make_no_corrections(taught, out):
    taught.rename_class("bug", "defect")
    taught.add_class("bug")
    taught.merge_classes("billing", into="defect")
    taught.remove_class("other")
    added = taught.add(edit(out, {30: "(skip)", 32: "bug"}))
    assert (added.answers, added.changed, taught.status().classes) == (1, [], {"defect": 7, "bug": 0})


@pytest.mark.parametrize("dropped", [[], ["row_key"], ["row_key", "label_source", "confidence"]])
def test_predictions_and_another_projects_export_are_refused(taught, out, make, tickets, tmp_path, dropped):
    others = tickets[::-1].reset_index(drop=True)
    taught.export(tmp_path / "new.csv", others)
    make(others, labels={0: "bug", 1: "other"}).export(tmp_path / "foreign.csv")
    for name in ("new.csv", "foreign.csv"):
        path = edit(
            tmp_path / name, change=lambda table: table.assign(label_source="person").drop(columns=dropped)
        )
        with pytest.raises(InputError, match=r"nothing was stored.*(`append`|another project|no row_key)"):
            taught.add(path)
    assert len(taught.history()) == 9


@pytest.mark.parametrize("take", [None, "changed"])
@pytest.mark.parametrize("kept", [["row_id", "label"], ["row_id", "label", "label_source", "correction"]])
def test_an_export_that_lost_its_keys_is_refused(taught, out, take, kept):
    with pytest.raises(InputError, match=r"no row_key.*take all"):
        taught.add(edit(out, {30: "other"}, lambda table: table[kept]), take=take)


def test_taking_all_of_an_export_without_keys_still_leaves_the_guesses(taught, out):
    edit(out, {30: "other"}, lambda table: table.drop(columns="row_key")[9:])
    added = taught.add(out, take="all")
    assert (added.answers, added.guesses, taught.labels()[30]) == (1, 80, "other")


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


def test_a_guess_that_a_spreadsheet_respelt_is_no_correction(make, tmp_path):
    project = make(labels={0: "01", 1: "true", 2: "1-2"})
    project.export(path := tmp_path / "out.csv")
    edit(path, change=lambda table: table.replace({"label": {"01": "1", "true": "TRUE"}}))
    assert project.add(path).changed == []
    edit(path, change=lambda table: table.replace({"label": {"1-2": "02-Jan"}}))
    with pytest.raises(InputError, match="'02-Jan' is not a class"):
        project.add(path, take="changed")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_an_untouched_multi_label_export_adds_nothing_and_is_replaced(make, tmp_path, suffix):
    project = make(multi_label=True, labels={0: ["a", "b"], 1: [], 2: ["b"], 3: ["a", "b"]})
    project.export(path := tmp_path / f"out.{suffix}")
    assert project.add(path).answers == 0
    project.tell({4: []})
    project.export(path)
    assert files.read_table(path).label_source[4] == "person"


def test_a_batch_answered_beside_its_label_column_is_not_replaced(project, sheet):
    batch = sheet(project)
    batch.rows["my label"] = "bug"
    with pytest.raises(InputError, match="was edited"):
        project.ask(2, strategy="random", out=batch.save())
    with pytest.warns(InputWarning, match="my label"):
        project.add(batch.fill("bug"))
    assert len(project.ask(2, strategy="random", out=batch.path).ids) == 2
