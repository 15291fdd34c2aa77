"""What becomes of an answer, whether it is told or comes back in a file."""

import json
import time

import numpy as np
import pandas as pd
import pytest

from fewlabels import InputError, Project
from fewlabels.answers.classes import MAX_CLASSES
from fewlabels.errors import InputWarning

ODD_LABELS = ["01", "NA", "None", -1, 0, "true", "négatif", True, 2.5]


def typed(values):
    return [(type(value), value) for value in values]


def test_odd_labels_are_classes_and_keep_their_type(make):
    project = make()
    project.tell(dict(enumerate(ODD_LABELS)))
    assert typed(project.labels()) == typed(ODD_LABELS)
    assert typed(project.predict().label[: len(ODD_LABELS)]) == typed(ODD_LABELS)


def test_odd_labels_survive_import_and_reopening(tmp_path, tickets):
    Project.create(tickets, tmp_path / "p", labels=dict(enumerate(ODD_LABELS)), encoder="words")
    assert typed(Project.open(tmp_path / "p").labels()) == typed(ODD_LABELS)


def test_odd_labels_come_back_from_a_file_as_typed(make, sheet):
    project = make()
    labels = ["01", "1", "NA", "None", "-1", "0", "true", "négatif"]
    batch = sheet(project, len(labels))
    project.add(batch.fill(labels))
    assert project.labels()[batch.ids].tolist() == labels


def test_numpy_labels_and_ids_are_pythons(make):
    project = make()
    project.tell(pd.Series([1.0, np.nan, 2.0], index=np.array([3, 4, 5])).astype("Int64"))
    project.tell({np.int64(6): np.float64(1.0)})
    assert project.labels().to_dict() == {3: 1, 5: 2, 6: 1}
    assert typed(project.classes) == typed([1, 2])


def test_spellings_of_a_class_are_that_class(project, sheet):
    batch = sheet(project, 3)
    project.add(batch.fill(["Bug ", "bug", "BUG"]))
    project.tell({89: " Billing"})
    assert project.status().classes == {"bug": 3, "billing": 1, "other": 0}


@pytest.mark.parametrize("classes", [[1, 2], ["1", "2"]])
def test_a_spreadsheets_decimals_name_the_whole_number(make, sheet, classes):
    project = make(classes=classes)
    batch = sheet(project, 3)
    project.add(batch.fill(["1.0", "2,0", "1"]))
    assert typed(project.labels()[batch.ids]) == typed([*classes, classes[0]])


def test_an_exact_match_wins_and_a_tie_is_refused(make):
    project = make(classes=["us", "US", "01", "02"])
    project.tell({0: "US", 1: "us ", 2: 1})
    assert project.labels().tolist() == ["US", "us", "01"]
    with pytest.raises(InputError, match="'us' or 'US'"):
        project.tell({3: "Us"})


def test_a_slip_stores_nothing_and_suggests_the_class(project, sheet):
    batch = sheet(project, 2)
    with pytest.raises(InputError, match=rf"row_id {batch.ids[1]}: 'bgu'.*did you mean 'bug'"):
        project.add(batch.fill(["billing", "bgu"]))
    with pytest.raises(InputError, match=r"row 7: 'bgu'.*did you mean 'bug'"):
        project.tell({6: "billing", 7: "bgu"})
    assert project.status().labelled == 0
    assert project.add(batch.path, new_classes=True).new_classes == ["bgu"]
    project.add_class("sales", "Wants to buy")
    assert project.tell({6: "sales"}) == 1


def test_an_undeclared_class_goes_with_its_last_answer(make):
    project = make()
    project.tell({0: "bug", 1: "biling", 2: "other"})
    project.tell({1: "billing"})
    assert project.classes == ["billing", "bug", "other"]
    assert set(project.predict().label) == {"billing", "bug", "other"}


def test_a_sorted_cut_widened_and_half_filled_file_is_matched_by_key(project, sheet, truth):
    batch = sheet(project, 8)
    rows = batch.rows.assign(label=[truth[i] for i in batch.ids], remark="?", row_id="1.2E+18")
    rows.loc[[0, 1], "label"] = ["", "  "]
    batch.rows = rows.drop(index=2).sort_values("text")[rows.columns[::-1]]
    with pytest.warns(InputWarning, match="not stored: 'remark'"):
        added = project.add(batch.save())
    assert (added.answers, added.blank, added.other_columns) == (5, 2, ["remark"])
    assert project.labels().to_dict() == {i: truth[i] for i in batch.ids[3:]}
    assert project.pending("ana") == batch.ids[:3]


def test_columns_sorted_apart_from_their_keys_are_refused(project, sheet):
    batch = sheet(project)
    batch.rows["row_key"] = batch.rows["row_key"].tolist()[::-1]
    with pytest.raises(InputError, match="no longer line up"):
        project.add(batch.fill("bug"))


def test_a_list_without_keys_is_matched_by_id_when_the_user_says_so(project, sheet):
    batch = sheet(project, 2)
    batch.rows = pd.DataFrame({"Row ID": [f"{batch.ids[0]}.0", "88"], "Label": ["bug", "other"]})
    with pytest.raises(InputError, match=r"no row_key.*take all"):
        project.add(batch.save())
    assert project.add(batch.path, take="all").answers == 2
    assert project.labels().to_dict() == {batch.ids[0]: "bug", 88: "other"}
    assert project.add(batch.path, take="all").answers == 0


@pytest.mark.parametrize("corrected_by", ["tell", "copy"])
def test_adding_a_file_twice_changes_nothing_even_after_a_correction(project, sheet, tmp_path, corrected_by):
    batch = sheet(project, 2)
    project.add(batch.fill(["bug", "bug"]))
    if corrected_by == "tell":
        project.tell({batch.ids[0]: "other"}, by="ana")
    else:
        batch.rows["label"] = ["other", "bug"]
        assert project.add(batch.save(tmp_path / "copy.csv")).answers == 1
    before = project.history()
    assert project.add(batch.path).repeated == 2
    assert project.add(batch.path, by="bo").repeated == 2
    pd.testing.assert_frame_equal(project.history(), before)
    assert project.labels()[batch.ids[0]] == "other"


def test_finishing_a_file_does_not_revive_what_was_corrected(project, sheet):
    batch = sheet(project, 2)
    project.add(batch.fill(["bug", ""]))
    project.tell({batch.ids[0]: "other"}, by="bo")
    project.add(batch.fill(["bug", "billing"]))
    assert project.labels()[batch.ids].tolist() == ["other", "billing"]


def test_a_file_can_be_added_again_after_undo(project, sheet):
    batch = sheet(project)
    project.add(batch.fill("bug"))
    assert project.undo("ana") == batch.ids
    assert project.pending("ana") == batch.ids
    assert project.add(batch.path).answers == 4


def test_undo_and_release_touch_only_the_named_person(project):
    ana, bo = project.ask(3, "ana").ids, project.ask(3, "bo").ids
    project.tell({ana[0]: "bug"}, "ana")
    project.tell({ana[1]: "bug"}, "ana")
    project.tell({bo[0]: "other"}, "bo")
    assert project.undo("ana") == [ana[1]]
    assert project.release("ana") == ana[1:]
    assert project.labels().to_dict() == {ana[0]: "bug", bo[0]: "other"}
    assert project.status().pending_by == {"bo": 2}
    assert project.undo("cy") == project.release("cy") == []


def test_undoing_one_row_leaves_the_rest_and_whatever_came_in_a_file(project, sheet):
    batch = sheet(project, 2)
    a, b = sorted(set(range(90)) - set(batch.ids))[:2]
    project.tell({a: "bug", b: "bug"}, "ana")
    project.add(batch.fill("other"))
    assert [project.undo("ana", row=row) for row in (a, a, batch.ids[0])] == [[a], [], []]
    assert project.history().undone.tolist() == [True, False, False, False]
    assert [project.undo("ana") for _ in range(3)] == [batch.ids, [b], []]


def test_new_classes_can_be_forbidden_where_none_were_declared(make):
    project = make(labels={0: "bug"})
    with pytest.raises(InputError, match="not a class"):
        project.tell({1: "billing"}, new_classes=False)
    assert project.tell({1: "Bug"}, new_classes=False) == 1


def test_undo_restores_the_answer_before(project):
    project.tell({0: "bug"}, "ana")
    project.tell({0: "other"}, "ana")
    project.undo("ana")
    assert project.labels()[0] == "bug"
    assert project.history().undone.tolist() == [False, True]


def test_a_file_batch_is_held_for_a_month(project, sheet, monkeypatch):
    batch = sheet(project)
    next_month = time.time() + 31 * 86400
    monkeypatch.setattr("time.time", lambda: next_month)
    assert set(project.ask(90, "bo", "random").ids) == set(range(90)) - set(batch.ids)
    assert project.add(batch.fill("bug")).answers == 4


def test_a_file_of_another_project_is_refused_whole(project, make, sheet):
    with pytest.raises(InputError, match="another project"):
        project.add(sheet(make()).fill("bug"))
    assert project.status().labelled == 0


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({"row_id": [1, 900], "label": ["bug", "bug"]}, "no row has the id '900'"),
        ({"row_id": [1, 1], "label": ["bug", "other"]}, "twice, with different labels"),
        ({"row_id": [1, ""], "label": ["bug", "other"]}, "no row_key or row_id"),
        ({"row_id": [1, 2], "answer": ["bug", "other"]}, "no column label"),
        ({"row_key": ["k12", "k13"], "label": ["bug", "other"]}, "damaged row_key"),
    ],
)
def test_a_file_that_cannot_be_matched_is_refused_whole(project, tmp_path, rows, cause):
    pd.DataFrame(rows).to_csv(tmp_path / "back.csv", index=False)
    with pytest.raises(InputError, match=cause):
        project.add(tmp_path / "back.csv", take="all")
    assert project.status().labelled == 0


def test_disagreement_is_shown_and_one_of_the_answers_stands(project):
    project.tell({0: "bug", 1: "bug", 2: "bug"}, "ana")
    project.tell({0: "other", 1: "bug"}, "bo")
    project.tell({2: "billing"}, "ana")
    status = project.status()
    assert project.labels().to_dict() == {0: status.conflicts[0].label, 1: "bug", 2: "billing"}
    assert status.conflicts[0].confidence == pytest.approx(0.5, abs=0.1)
    assert [(c.id, c.answers) for c in status.conflicts] == [(0, {"ana": "bug", "bo": "other"})]
    assert (status.agreement.rows, status.agreement.share, status.people) == (2, 0.5, {"ana": 3, "bo": 2})
    assert project.history().label.tolist() == ["bug", "bug", "bug", "other", "bug", "billing"]


def test_a_skipped_row_is_not_asked_nor_a_class_and_can_come_back(project, sheet):
    batch = sheet(project, 2)
    project.add(batch.fill(["(skip)", "(Skip)"]))
    assert (project.status().skipped, project.status().pending, len(project.classes)) == (2, 0, 3)
    assert len(project.ask(90, strategy="random")) == 88
    assert project.unskip(batch.ids[0]) == 1
    assert project.add(batch.path).skips == 0
    assert project.ask(5).ids == batch.ids[:1]


def test_one_persons_skip_does_not_erase_anothers_answer(project):
    project.tell({0: "bug"}, "ana")
    project.skip([0], "bo")
    assert (project.labels()[0], project.status().skipped) == ("bug", 0)


def test_a_request_sent_twice_is_stored_once(project):
    assert [project.tell({0: "bug"}, "ana") for _ in range(2)] == [1, 0]


def test_of_two_labels_for_a_row_in_one_call_the_last_stands(project):
    project.tell({0: "bug"})
    project.tell(pd.Series(["other", "bug"], index=[0, 0]))
    assert project.labels()[0] == "bug"


def test_a_renamed_class_keeps_its_answers_and_its_old_name_comes_back(project, sheet):
    batch = sheet(project, 1)
    project.tell({89: "bug"})
    project.rename_class("bug", "defect")
    project.add(batch.fill("bug"))
    assert project.labels().tolist() == ["defect", "defect"]
    with pytest.raises(InputError, match="already"):
        project.rename_class("defect", "other")


def test_multi_label_answers_join_with_a_bar_and_may_be_empty(make, sheet, tmp_path):
    project = make(classes=["a", "b"], multi_label=True)
    batch = sheet(project, 3)
    project.add(batch.fill(["B | a", "(none)", "b"]))
    assert project.labels()[batch.ids].tolist() == [["a", "b"], [], ["b"]]
    assert project.predict().label[batch.ids].tolist() == [["a", "b"], [], ["b"]]
    project.export(tmp_path / "out.csv")
    project.export(tmp_path / "out.jsonl")
    assert pd.read_csv(tmp_path / "out.csv").label[batch.ids].tolist() == ["a|b", "(none)", "b"]
    lines = (tmp_path / "out.jsonl").read_text("utf-8").splitlines()
    assert json.loads(lines[batch.ids[0]])["label"] == ["a", "b"]


def test_a_list_is_refused_where_rows_have_one_class(project):
    with pytest.raises(InputError, match="multi_label"):
        project.tell({0: ["bug", "other"]})


def test_imported_labels_outside_the_classes_are_listed_then_mapped(make, tickets):
    data = tickets.assign(label=["Bug", "defect", "defect", "misc", *[None] * 86])
    with pytest.raises(InputError, match=r"'defect' \(2\), 'misc' \(1\).*label_map"):
        make(data, classes=["bug", "other"])
    project = make(data, classes=["bug", "other"], label_map={"defect": "bug", "*": None})
    assert project.labels().to_dict() == {0: "bug", 1: "bug", 2: "bug"}
    assert project.predict().label_source[:4].tolist() == ["imported"] * 3 + ["model"]


def test_a_typed_column_merges_spellings_but_a_programs_labels_do_not(make, tickets):
    labels = ["bug", "bug", "Bug", *[None] * 87]
    assert make(tickets.assign(label=labels)).classes == ["bug"]
    assert make(labels=labels).classes == ["Bug", "bug"]


def test_the_models_guesses_in_an_export_are_never_taken_as_labels(project, make, tmp_path):
    project.tell({0: "bug", 1: "billing"})
    project.export(tmp_path / "out.csv")
    again = make(tmp_path / "out.csv")
    assert again.labels().to_dict() == {0: "bug", 1: "billing"}
    assert [name for name, role, _ in again.columns if role in ("text", "number", "category")] == ["text"]
    assert (project.add(tmp_path / "out.csv").guesses, len(project.history())) == (88, 2)
    project.append(tmp_path / "out.csv", again=True)
    assert project.labels().to_dict() == {0: "bug", 1: "billing", 90: "bug", 91: "billing"}


@pytest.mark.parametrize("name", ["batch.xlsx", "export.csv"])
def test_a_projects_own_batch_or_export_is_not_appended_as_new_rows(project, make, tmp_path, name):
    project.tell({0: "bug", 1: "billing"})
    project.ask(4, out=tmp_path / "batch.xlsx")
    project.export(tmp_path / "export.csv")
    with pytest.raises(InputError, match="own batches or exports"):
        project.append(tmp_path / name)
    assert len(project) == 90
    assert make().append(tmp_path / name)


def test_too_many_classes_are_refused(make):
    with pytest.raises(InputError, match=f"at most {MAX_CLASSES:,} classes"):
        make(np.zeros((50_000, 1)), labels=np.arange(50_000))


def test_a_label_that_equals_a_class_or_is_written_like_it_is_that_class(make):
    project = make(labels={0: 0, 1: 1, 2: 1})
    project.tell({3: True, 4: "1", 5: "1.0", 6: False, 7: "01"})
    project.append(["one more"], labels=["1"])
    assert typed(project.classes) == typed([0, 1, "01"])
    assert project.status().classes == {0: 2, 1: 6, "01": 1}
    with pytest.raises(InputError, match="already"):
        project.rename_class("01", True)


def test_several_slips_are_listed_each_with_its_remedy(make, sheet):
    project = make(classes=["pin", "refund"], multi_label=True)
    batch = sheet(project, 5)
    listed = r"batch0.csv.*and 1 more: 'pni'.*write \(skip\).*'pin\|refund'.*write \(none\)"
    with pytest.raises(InputError, match=listed):
        project.add(batch.fill(["pni", "Skip", "pin, refund", "none", "pni"]))


def test_classes_joined_by_a_comma_do_not_start_a_class(make, sheet):
    project = make(labels={0: ["pin", "refund"]}, multi_label=True)
    batch = sheet(project, 1)
    with pytest.raises(InputError, match="join classes with"):
        project.add(batch.fill("pin, refund"))
    assert project.add(batch.fill("pin, lost")).new_classes == ["pin, lost"]


def test_the_label_map_ignores_case_is_remembered_and_reports_an_idle_entry(make, tickets):
    data = tickets[:4].assign(label=["Misc", "defect", "bug", None])
    label_map = {"misc": None, "defect": "bug", "defcet": "bug"}
    project = make(data, classes=["bug", "other"], label_map=label_map)
    assert "there is no label 'defcet' to map" in project.notes
    project.append(data)
    assert not any("defcet" in note for note in project.notes)
    project.append(data, label_map={"MISC": "other"})
    assert project.labels().to_dict() == dict.fromkeys([1, 2, 5, 6, 9, 10], "bug") | {8: "other"}


def test_a_persons_name_is_matched_whatever_its_case(project, sheet):
    first = project.ask_many({"Émile": 2, "Bo": 2})["Émile"].ids
    second = sheet(project, 1, by="émile")
    assert project.pending("ÉMILE") == first + second.ids
    project.add(second.fill("bug"), by="ÉMILE")
    project.tell({first[0]: "bug"}, "émile")
    assert project.status().people == {"Émile": 2}
    assert (project.undo("émile"), project.release("émile")) == (first[:1], first)
    with pytest.raises(InputError, match="once"):
        project.ask_many({"cy": 1, "Cy": 1})
