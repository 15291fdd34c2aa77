"""Several questions for each row, and comments."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from fewlabels import InputError, Project, load_model
from fewlabels.cli import main

QUESTIONS = {
    "mood": {"classes": ["bad", "good"]},
    "reason": {"classes": ["late", "rude"], "only_if": {"mood": "bad"}},
    "urgency": {"regression": True},
}
ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "c"])
TRUTH = pd.DataFrame(
    {
        "mood": np.where(ROWS["a"] > 0, "bad", "good"),
        "reason": pd.Series(np.where(ROWS["b"] > 0, "late", "rude"), dtype=object).where(ROWS["a"] > 0, None),
        "urgency": 2 * ROWS["c"],
    }
)


@pytest.fixture
def project(make):
    return make(ROWS, questions=QUESTIONS)


def label(project, rounds, n=20):
    for _ in range(rounds):
        project.tell(TRUTH.loc[project.ask(n).ids])


def test_each_question_learns_from_rows_that_are_read_once(project):
    label(project, 4)
    predicted = project.predict()
    assert project.status().labelled == len(project.labels()) == 80
    assert project.pending() == []
    assert (predicted["mood"] == TRUTH["mood"]).mean() > 0.95
    assert np.corrcoef(predicted["urgency"], TRUTH["urgency"])[0, 1] > 0.95
    both = predicted["reason"].notna() & TRUTH["reason"].notna()
    assert (predicted["reason"] == TRUTH["reason"])[both].mean() > 0.9


def test_a_row_has_a_label_for_a_conditional_question_only_where_it_applies(project):
    label(project, 2)
    predicted = project.predict()
    assert predicted["reason"].notna().equals(predicted["mood"] == "bad")
    assert project.question("reason").predict()["label"].notna().equals(predicted["mood"] == "bad")


def test_a_conditional_question_chooses_rows_to_which_it_is_likely_to_apply(project):
    label(project, 3)
    assert (TRUTH["mood"][project.question("reason").ask(20).ids] == "bad").mean() > 0.85


def test_one_model_file_answers_every_question(project, tmp_path):
    label(project, 3)
    project.model().save(tmp_path / "all.model")
    model, new = load_model(tmp_path / "all.model"), ROWS * 1.01
    predicted = model.predict_frame(new)
    pd.testing.assert_frame_equal(predicted, project.predict(new))
    assert predicted["reason"].notna().equals(predicted["mood"] == "bad")
    assert model.predict(new).shape == (len(new), 3)
    assert model.question("reason").predict(new).tolist() == predicted["reason"].tolist()
    assert project.question("reason").predict(new)["label"].tolist() == predicted["reason"].tolist()


def test_a_row_stays_pending_until_every_question_that_applies_is_answered(project):
    first, second = project.ask(2, "ana")
    project.tell({first: {"mood": "good", "urgency": 1}, second: {"mood": "bad", "urgency": 1}}, "ana")
    assert project.open_questions("ana") == {second: ["reason"]}
    assert (project.status().labelled, project.status().pending) == (1, 1)
    assert project.release("ana") == [second]
    assert project.pending("ana") == []


def test_an_answer_counts_only_while_its_condition_is_met(project):
    project.tell({0: {"mood": "bad", "reason": "late"}}, "ana")
    project.settle({0: {"mood": "good"}}, "ben")
    reason = project.question("reason")
    assert reason.labels().empty and reason.standing([0]).empty
    project.undo("ben")
    assert reason.labels().to_dict() == {0: "late"}


def test_a_condition_follows_a_renamed_or_merged_class(project):
    mood = project.question("mood")
    mood.rename_class("bad", "angry")
    mood.add_class("upset")
    mood.merge_classes("angry", "upset")
    assert project.question("reason").only_if == {"mood": ["upset"]}


def test_answers_to_several_questions_are_stored_and_undone_together(project):
    with pytest.raises(InputError, match=r"row 1, reason: 'lat' is not a class"):
        project.tell({0: {"mood": "good"}, 1: {"mood": "bad", "reason": "lat"}})
    assert project.history().empty
    assert project.tell({1: {"Mood": "bad", "reason": "late", "urgency": 3}}) == 3
    assert project.undo() == [1]
    assert project.labels().empty


def test_a_question_that_is_added_later_is_asked_alone_of_earlier_rows(make):
    project = make(ROWS[:10], classes=["bad", "good"])
    project.tell(TRUTH["mood"][:10])
    project.add_question("urgency", regression=True)
    batch = project.ask(4)
    assert project.open_questions() == {id_: ["urgency"] for id_ in batch}
    project.skip(batch.ids)
    assert project.question("label").labels().equals(TRUTH["mood"][:10].astype(object).rename("label"))
    assert project.status().skipped == project.unskip() == 4


def test_a_new_question_is_asked_of_rows_in_hand_on_the_page_but_not_of_those_in_files(make):
    project = make(ROWS, classes=["bad", "good"])
    on_page, in_file = project.ask(3, "ana", idle_seconds=600), project.ask(3, "bo")
    project.add_question("urgency", regression=True)
    assert project.open_questions("ana") == {id_: ["label", "urgency"] for id_ in on_page}
    assert project.open_questions("bo") == {id_: ["label"] for id_ in in_file}
    project.release("ana", lapsing_only=True)
    assert project.status().pending_by == {"bo": 3}


def test_the_first_question_is_named_as_the_second_is_added_and_work_under_way_still_fits(tmp_path):
    project = Project.create(ROWS, tmp_path / "p", classes=["bad", "good"])
    batch = project.ask(2, "bo", out=tmp_path / "batch.csv")
    other = Project.open(project.path)
    with pytest.raises(InputError, match="there is a question 'reason' already"):
        other.add_question("reason", ["late"], first_name="Reason")
    assert project.questions == ["label"]
    other.add_question("reason", ["late", "rude"], only_if={"label": "bad"}, first_name="mood")
    assert (project.questions, project.question("reason").only_if) == (["mood", "reason"], {"mood": ["bad"]})

    pd.read_csv(tmp_path / "batch.csv").assign(label="good").to_csv(tmp_path / "batch.csv", index=False)
    project.add(tmp_path / "batch.csv")
    project.tell({7: {"label": "bad"}})
    assert project.question("mood").labels().to_dict() == dict.fromkeys(batch.ids, "good") | {7: "bad"}
    with pytest.raises(InputError, match="only as the second is added"):
        project.add_question("urgency", regression=True, first_name="tone")


def test_another_process_sees_a_question_that_was_added(tmp_path):
    project = Project.create(ROWS, tmp_path / "p")
    Project.open(project.path).add_question("urgency", regression=True)
    assert project.questions == ["label", "urgency"]


def test_a_column_named_like_a_question_holds_its_labels_and_is_no_feature(make):
    known = ROWS.join(TRUTH[:50].rename(columns={"reason": "why"}))
    questions = QUESTIONS | {"reason": QUESTIONS["reason"] | {"label_column": "why"}}
    project = make(known[:40], questions=questions)
    project.append(known[40:])
    assert {name for name, role, _ in project.columns if role == "number"} == {"a", "b", "c"}
    assert project.question("reason").labels().to_dict() == TRUTH["reason"][:50].dropna().to_dict()
    assert project.status().labelled == project.status().imported == 50


def test_each_question_has_its_own_hints(make):
    project = make(
        ROWS.assign(llm=TRUTH["mood"]),
        questions=QUESTIONS | {"mood": {"hint_column": "llm", "classes": ["bad", "good"]}},
    )
    assert [project.question(name).hint_sources for name in QUESTIONS] == [["llm"], [], []]


def test_two_goals_are_met_from_the_same_batches(make):
    truth = TRUTH[["mood"]].assign(side=np.where(ROWS["b"] > 0, "left", "right"))
    project = make(ROWS, questions={name: {"goal": "accuracy:at_least=0.9"} for name in truth})
    while not project.status().goal.met:
        project.tell(truth.loc[project.ask(20).ids])
    assert project.status().labelled < 220
    assert all(each.goal.met for each in project.status().questions.values())
    assert (project.predict()[list(truth)] == truth).mean().min() >= 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"questions": {"a1": {}}, "classes": ["x"]}, "each question has its own classes"),
        ({"questions": {"q": {"clases": ["x"]}}}, "did you mean 'classes'"),
        ({"questions": {"q": {"only_if": {"r": "x"}}, "r": {}}}, "no earlier question"),
        ({"questions": {"q": {"classes": ["yes"]}, "r": {"only_if": {"q": "yse"}}}}, "did you mean 'yes'"),
        ({"questions": {"q": {}, "Q": {}}}, "there is a question 'Q' already"),
        ({"questions": {"q": {}, "q_source": {}}}, "share a column"),
        ({"questions": []}, "a mapping by name"),
    ],
)
def test_a_wrong_declaration_leaves_no_project(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        Project.create(ROWS, tmp_path / "p", **arguments)
    assert not list(tmp_path.iterdir())


def test_a_call_that_needs_one_question_says_how_to_name_it(project):
    with pytest.raises(InputError, match=r"choose one of 'mood', 'reason', 'urgency' with project\.question"):
        project.set_goal("accuracy:at_least=0.9")
    with pytest.raises(InputError, match="name the one that 'bad' answers"):
        project.tell({0: "bad"})


def test_a_comment_is_kept_once_and_changes_no_figure(project):
    revision = project.revision
    for person in ("ana", "ana", "ben"):
        project.comment(17, " sarcasm? ", person)
    comments = project.comments()
    assert list(comments) == ["row_id", "person", "time", "text"]
    assert comments.drop(columns="time").to_numpy().tolist() == [
        [17, "ana", "sarcasm?"],
        [17, "ben", "sarcasm?"],
    ]
    assert project.comments([3]).empty and project.revision == revision


def test_commands_declare_add_and_name_questions(tmp_path, monkeypatch):
    def run(*words):
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("rows.csv", index=False)
    (tmp_path / "questions.json").write_text(json.dumps(QUESTIONS), encoding="utf-8")
    run("init", "rows.csv", "--questions", "questions.json")
    listed = run("questions", "--add", "refund", "--classes", "yes,no", "--only-if", "reason=late")
    assert "reason is late" in listed
    run("classes", "-q", "refund", "--rename", "no=never")
    run("goal", "accuracy:at_least=0.9", "-q", "mood")
    assert "sarcasm?" in run("comments", "17", "sarcasm?")
    status = json.loads(run("status", "--json"))["questions"]
    assert list(status["refund"]["classes"]) == ["yes", "never"]
    assert [name for name in status if status[name]["goal"]] == ["mood"]
    assert "Question urgency" in run("status")


def test_questions_take_equal_turns_at_choosing_small_batches(make):
    turns = []

    def noting(context, n):
        turns.append((context.labels.n_classes, n))
        return context.sample(n)

    classes = {name: list("abcd")[:size] for name, size in (("x", 2), ("y", 3), ("z", 4))}
    project = make(ROWS, questions={name: {"classes": each} for name, each in classes.items()})
    for n in (20, 20, 20, 60):
        project.tell({row: dict.fromkeys(classes, "a") for row in project.ask(n, strategy=noting)})
    assert sorted(turns[:6]) == [(2, 10), (2, 10), (3, 10), (3, 10), (4, 10), (4, 10)]
    assert sorted(turns[6:]) == [(2, 20), (3, 20), (4, 20)]
