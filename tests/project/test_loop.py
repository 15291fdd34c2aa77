"""Asking, predicting and growing a project."""

import time

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fewlabels
from fewlabels import InputError, Project
from fewlabels.strategies import Picks


def blobs(n=120, seed=0):
    truth = np.arange(n) % 2
    return np.random.default_rng(seed).normal(size=(n, 4)) + 6 * truth[:, None], truth


def test_the_loop_on_a_shuffled_string_index(make, tickets, truth):
    ids = [f"t{i}" for i in np.random.default_rng(0).permutation(len(tickets))]
    truth = pd.Series(truth, ids)
    project = make(tickets.set_axis(ids))
    for _ in range(3):
        project.tell(truth[project.ask(6).ids])
    predicted = project.predict()
    assert predicted.index.tolist() == ids
    assert (predicted.label == truth).mean() > 0.9
    assert predicted.label_source.value_counts().to_dict() == {"model": 72, "person": 18}
    assert predicted.confidence.between(0, 1).all()


def test_a_project_chooses_as_select_does(make):
    data, truth = blobs()
    labels = {i: int(truth[i]) for i in range(6)}
    assert make(data, labels=labels).ask(5).ids == fewlabels.select(data, labels, 5).ids


def test_new_rows_take_the_same_path_as_the_pools(project, tickets, truth):
    project.tell(dict(enumerate(truth[:12])))
    new = project.predict(tickets.text[50:60].tolist())
    assert new.label.tolist() == project.predict().label[50:60].tolist()
    assert new.label.tolist() == project.guess(range(50, 60)).label.tolist()
    model = project.model()
    assert np.allclose(model.predict_proba(tickets[50:60]).max(axis=1), new.confidence)
    assert model.predict(tickets[50:60]).tolist() == new.label.tolist()


def test_peoples_answers_win_even_when_wrong(project, truth):
    project.tell(dict(enumerate(truth[:30])) | {30: "other"})
    label, confidence, source = project.predict().loc[30]
    assert (label, source) == ("other", "person")
    assert confidence < 0.5


@pytest.mark.parametrize("answers", [{}, {0: "other"}])
def test_with_hardly_any_labels_predictions_bear_the_class_names(project, answers):
    project.tell(answers)
    assert set(project.predict().label) <= {"bug", "billing", "other"}


def test_with_no_classes_there_is_nothing_to_predict(make):
    with pytest.raises(InputError, match="nothing to predict"):
        make().predict()


def test_batches_never_share_a_row_and_run_out_with_a_note(project):
    first, second, third = (project.ask(50) for _ in range(3))
    assert sorted(first.ids + second.ids) == list(range(90))
    assert third.ids == project.ask(0).ids == []
    assert any("only 40" in note for note in second.notes)
    with pytest.raises(InputError, match="0 or more"):
        project.ask(-1)


def test_one_choice_is_dealt_to_several_people_in_turns(project):
    batches = project.ask_many(
        {"ana": 1, "bo": 3, "cy": 0}, lambda context, n: np.sort(context.candidates)[:n]
    )
    assert {name: batch.ids for name, batch in batches.items()} == {"ana": [0], "bo": [1, 2, 3], "cy": []}
    assert [len(batch) for batch in project.ask_many({"ana": 60, "bo": 60}, "random").values()] == [43, 43]


def test_idle_rows_return_unless_renewed(project, monkeypatch):
    clock = [time.time()]
    monkeypatch.setattr("time.time", lambda: clock[0])
    held = {name: project.ask(3, name, idle_seconds=1800).ids for name in ("ana", "bo", "cy")}
    clock[0] += 1000
    project.renew("ana")
    project.tell({held["bo"][0]: "bug"}, "bo")
    clock[0] += 1000
    project.renew("cy")
    assert project.status().pending_by == {"ana": 3, "bo": 2}
    assert set(held["cy"]) <= set(project.ask(90, "di", "random").ids)
    assert project.pending("di", lapsing_only=True) == []


def test_overlap_gives_that_share_of_rows_to_two_people(make):
    project = make(overlap=0.25)
    while True:
        batches = {name: project.ask(3, name, "random").ids for name in ("ana", "bo")}
        if not any(batches.values()):
            break
        for name, ids in batches.items():
            project.tell(dict.fromkeys(ids, "bug"), name)
    status = project.status()
    assert (status.labelled, status.agreement.rows, status.agreement.share) == (90, 22, 1)
    assert sum(status.people.values()) == 90 + 22


def count_rounds(context, n):
    return Picks(
        context.sample(n), np.zeros(n), {"round": np.int64(1) + (context.state or {}).get("round", 0)}
    )


def test_a_strategys_state_survives_reopening_other_strategies_and_undo(on_disk):
    first = on_disk.ask(4, strategy=count_rounds)
    on_disk.tell({first.ids[0]: "bug"})
    on_disk.ask(2, strategy="random")
    on_disk.undo()
    assert Project.open(on_disk.path).ask(4, strategy=count_rounds).state == {"round": 2}


def test_given_probabilities_choose_without_fitting(make):
    class Unfit(LogisticRegression):
        def fit(self, *_):
            raise AssertionError

    data, truth = blobs()
    project = make(data, labels=dict(enumerate(truth[:4])), model=Unfit())
    probabilities = np.tile([0.99, 0.01], (len(data), 1))
    probabilities[77] = 0.5
    assert project.ask(1, strategy="margin", probabilities=probabilities).ids == [77]


def test_a_pipeline_gets_the_users_columns_and_is_never_replaced(tmp_path, tickets, truth):
    pipeline = make_pipeline(make_column_transformer((TfidfVectorizer(), "text")), LogisticRegression())
    data = tickets.assign(label=truth[:12] + [None] * 78)
    before = Project.create(data, tmp_path / "p", model=pipeline, encoder="words").predict()
    expected = pipeline.fit(tickets[:12], truth[:12]).predict_proba(tickets).max(axis=1)
    assert np.allclose(before.confidence[12:], expected[12:])
    pd.testing.assert_frame_equal(Project.open(tmp_path / "p", pipeline).predict(), before)
    without = Project.open(tmp_path / "p")
    assert without.tell({50: "other"}) == 1
    for call in (without.ask, without.predict, without.check):
        with pytest.raises(InputError, match="your own Pipeline"):
            call()
    assert without.status().accuracy is None


def test_a_pipeline_gets_new_columns_in_the_order_and_spelling_of_the_first(make):
    rows, truth = blobs()
    table = pd.DataFrame(rows * [1, -1, 2, -2], columns=list("abcd"))
    project = make(table, labels=dict(enumerate(truth[:12])), model=make_pipeline(LogisticRegression()))
    shuffled = table[table.columns[::-1]].rename(columns=str.upper).assign(remark="new")
    pd.testing.assert_frame_equal(project.predict(shuffled), project.predict(table))


def test_a_table_of_numbers_can_become_the_features(make):
    rows, truth = blobs(90)
    project = make(labels=dict(enumerate(truth[:12])))
    project.set_features(pd.DataFrame(rows))
    assert project.predict().label.tolist() == truth.tolist()
    with pytest.raises(InputError, match="not all numbers"):
        project.set_features(pd.DataFrame(rows).assign(name="x"))


def test_a_pipeline_gets_a_list_of_texts_as_one(make, tickets, truth):
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    project = make(tickets.text.tolist(), labels=dict(enumerate(truth[:12])), model=pipeline)
    assert (project.predict().label == truth).mean() > 0.9


def test_appended_rows_are_numbered_onward_and_old_answers_keep_their_rows(project, tickets, truth):
    project.tell(dict(enumerate(truth[:12])))
    held = project.ask(3, "ana").ids
    more = tickets[:5].rename(columns={"text": "Text"}).assign(ticket=[10**18 + i for i in range(5)])
    assert project.append(more, labels={1: "other"}) == [90, 91, 92, 93, 94]
    assert project.append(["invoice refund charged"]) == [95]
    assert project.labels().to_dict() == dict(enumerate(truth[:12])) | {91: "other"}
    assert project.pending("ana") == held
    export = project.export()
    assert list(export) == [
        "text",
        "ticket",
        "row_id",
        "label",
        "label_source",
        "confidence",
        "conflict",
        "comment",
    ]
    assert export.ticket[91] == 10**18 + 1
    assert export.text[[90, 95]].tolist() == [tickets.text[0], "invoice refund charged"]
    assert export.label[95] == "billing"


def test_appended_ids_must_be_new_and_columns_complete(make, tickets):
    project = make(tickets.assign(key=[f"k{i}" for i in range(90)]), id_column="key")
    with pytest.raises(InputError, match="already, such as 'k3'"):
        project.append(tickets[:2].assign(key=["new", "k3"]))
    with pytest.raises(InputError, match="lack 'text'"):
        project.append(pd.DataFrame({"key": ["new"], "size": [1]}))
    assert len(project) == 90
    assert project.append(tickets[:1].assign(key="new")) == ["new"]
    assert project.append(tickets[:1]) == [91]
    project.tell({"new": "bug", 91: "other", "k3": "bug"})
    assert project.labels().to_dict() == {"k3": "bug", "new": "bug", 91: "other"}


def test_ids_from_a_later_file_stay_text_where_the_first_were(make, tickets, tmp_path):
    tickets[:2].assign(key=["100", "101"]).to_csv(tmp_path / "more.csv", index=False)
    project = make(tickets.assign(key=[f"{i:03}" for i in range(90)]), id_column="key")
    assert project.append(tmp_path / "more.csv") == ["100", "101"]


@pytest.mark.parametrize("form", [np.float16, np.asarray, sparse.csr_matrix])
def test_the_users_matrix_is_kept_and_appended_to(make, form):
    data, truth = blobs()
    project = make(form(data[:100]), labels=dict(enumerate(truth[:10].tolist())))
    project.append(form(data[100:]))
    assert project.predict().label.tolist() == truth.tolist()
    with pytest.raises(InputError, match="4"):
        project.append(form(data[:, :3]))


def test_features_that_are_not_finite_are_refused_by_row(make):
    data, _ = blobs()
    data[17, 2] = np.nan
    with pytest.raises(InputError, match="row 17"):
        make(data)


def test_set_features_changes_what_is_learnt_from(make, tickets):
    data, truth = blobs(90)
    project = make(labels=dict(enumerate(truth[:10].tolist())))
    assert (project.predict().label == truth).mean() < 0.8
    with pytest.raises(InputError, match="one row for each"):
        project.set_features(data[:5])
    project.set_features(data)
    assert project.predict().label.tolist() == truth.tolist()
    assert project.predict(tickets[:4], features=data[:4]).label.tolist() == truth[:4].tolist()


def test_cells_come_back_as_they_were_given(make, tickets):
    mixed = ([1, "a", None, 2.5, ["x"]] * 18)[:90]
    data = tickets.assign(
        mixed=pd.Series(mixed, dtype=object),
        long=pd.Series([2**62 + 1, None] * 45, dtype=object),
        when=pd.date_range("2024-01-01", periods=90),
        kind=pd.Categorical(["a", "b"] * 45),
    )
    project = make(data, ignore=["mixed"])
    pd.testing.assert_frame_equal(project.rows([9, 2, 3, 0]), data.iloc[[9, 2, 3, 0]])


def test_a_file_that_was_appended_before_is_refused_even_when_sorted(tmp_path):
    rows = pd.DataFrame({"x": np.random.default_rng(0).normal(size=60).round(3), "kind": list("abc") * 20})
    rows[:30].to_csv(tmp_path / "first.csv", index=False)
    rows[30:].to_csv(tmp_path / "more.csv", index=False)
    rows[30:].sort_values("x").to_csv(tmp_path / "sorted.csv", index=False, sep=";")
    project = Project.create(tmp_path / "first.csv")
    project.append(tmp_path / "more.csv")
    for name in ("first.csv", "more.csv", "sorted.csv"):
        with pytest.raises(InputError, match="in the project already"):
            project.append(tmp_path / name)
    assert len(project) == 60
    assert len(project.append(tmp_path / "more.csv", again=True)) == 30


def test_labels_that_no_answer_supports_come_with_a_warning():
    project = Project.create(np.eye(3), classes=["a", "b"])
    with pytest.warns(UserWarning, match="nobody has checked"):
        project.export()


def test_the_views_are_kept_between_commands_and_change_nothing(tmp_path, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(300, 4))
    labels = dict(enumerate(rows[:30, 0] > 0))
    expected = Project.create(rows, labels=labels).predict()
    Project.create(rows, tmp_path / "p", labels=labels).predict()
    with monkeypatch.context() as patched:
        patched.setattr("fewlabels.learning.views._fit_views", None)
        pd.testing.assert_frame_equal(Project.open(tmp_path / "p").predict(), expected, check_exact=True)
    next((tmp_path / "p/cache").glob("views.*")).write_bytes(b"damaged")
    pd.testing.assert_frame_equal(Project.open(tmp_path / "p").predict(), expected, check_exact=True)


def test_a_file_that_has_grown_is_refused_and_new_rows_read_no_part(tmp_path, monkeypatch):
    rows = pd.DataFrame({"x": np.random.default_rng(0).normal(size=60).round(3), "kind": list("abc") * 20})
    path = tmp_path / "rows.csv"
    rows[:20].to_csv(path, index=False)
    project = Project.create(path)
    for grown in (rows, rows[::-1]):
        grown.to_csv(path, index=False)
        with pytest.raises(InputError, match="at least 20 rows"):
            project.append(path)
    rows[20:40].to_csv(path, index=False)
    monkeypatch.setattr("fewlabels.store.contents.Contents.table_of_part", None)
    assert len(project.append(path)) == 20
