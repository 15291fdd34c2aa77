"""In Chromium: several questions for each row, comments, and conversations."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from fewlabels import Project

QUESTIONS = {
    "topic": {"classes": ["billing", "bug", "other"]},
    "parts": {"classes": ["app", "site"], "multi_label": True, "only_if": {"topic": "bug"}},
    "urgency": {"regression": True},
}


@pytest.fixture
def project(make):
    return make(classes=None, questions=QUESTIONS)


def labels(project):
    return {name: project.question(name).labels().to_dict() for name in project.questions}


def shown(page):
    return page.locator(".asked:visible .row-line strong")


def test_the_keyboard_goes_through_the_questions_that_apply(serve, project, visit):
    page = visit(serve(project))
    page.wait_for_selector("article")
    expect(shown(page)).to_have_text(["topic", "urgency"])
    first = page.press("1", "3", "Enter")
    page.keyboard.press("2")
    expect(shown(page)).to_have_text(["topic", "parts", "urgency"])
    second = page.press("1", "2", "Enter", "5", "Enter")
    third = page.press("2", "1", "Enter", "ArrowLeft", "ArrowLeft", "3", "ArrowRight")
    page.saved()
    assert labels(project) == {
        "topic": {first: "billing", second: "bug", third: "other"},
        "parts": {second: ["app", "site"]},
        "urgency": {first: 3, second: 5},
    }
    assert page.row not in (first, second, third)
    page.press("u")
    page.press("u")
    page.saved()
    assert (page.row, labels(project)) == (
        second,
        {"topic": {first: "billing"}, "parts": {}, "urgency": {first: 3}},
    )


def test_a_refused_number_keeps_the_rows_other_answers_on_the_screen(serve, project, visit):
    page = visit(serve(project))
    row = page.row
    page.keyboard.type("11,234\n")
    expect(page.locator(".number .error")).to_contain_text("urgency: ")
    assert project.history().empty
    page.press("Backspace", "Enter")
    page.saved()
    assert labels(project) == {"topic": {row: "billing"}, "parts": {}, "urgency": {row: 1.23}}


def test_a_question_added_later_is_asked_alone_of_earlier_rows(serve, make, tickets, visit):
    project = make(tickets[:2])
    project.tell({0: "bug", 1: "bug"})
    page = visit(serve(project))
    expect(page.get_by_text("No rows are left")).to_be_visible()
    project.add_question("tone", ["calm", "angry"], only_if={"label": "bug"})
    page.wait_for_selector("article")
    expect(shown(page)).to_have_text(["tone"])
    row = page.press("2")
    page.saved()
    assert project.question("tone").labels().to_dict() == {row: "angry"}


def test_progress_review_and_the_class_editor_work_by_question(serve, project, visit, truth):
    project.tell({id_: {"topic": truth(id_), "urgency": id_ % 3} for id_ in range(30)}, "bo")
    project.tell({1: {"parts": ["app"]}}, "bo")
    page = visit(serve(project), "#progress")
    expect(page.get_by_text("Accuracy on the unanswered rows")).to_be_visible()
    page.get_by_role("tab", name="urgency").click()
    expect(page.get_by_text("Mean absolute error on")).to_be_visible()
    page.go("Review")
    page.pause()
    page.get_by_role("tab", name="parts").click()
    expect(page.locator(".entry .chip")).to_have_text(["app"])
    page.locator(".entry").press("Enter")
    page.wait_for_selector("dialog article")
    page.keyboard.type("2\n")
    page.go("Label")
    page.get_by_role("group", name="topic").get_by_role("button", name="Edit classes").click()
    page.keyboard.type("sales\n")
    expect(page.get_by_text("Added sales")).to_be_visible()
    page.saved()
    assert labels(project)["parts"] == {1: ["app", "site"]}
    assert project.question("topic").classes[-1] == "sales"


def test_the_grid_takes_rows_through_one_question_after_another(serve, make, visit, truth):
    project = make(classes=None, questions={"topic": QUESTIONS["topic"], "bad": {"classes": ["no", "yes"]}})
    right = {id_: {"topic": truth(id_), "bad": "yes" if truth(id_) == "bug" else "no"} for id_ in range(240)}
    project.tell({id_: right[id_] for id_ in range(30)}, "bo")
    page = visit(serve(project), "#grid")
    while len(project.question("bad").labels()) == 30:
        expect(page.locator(".grid-view h2")).to_contain_text("click any")
        page.pause()
        page.keyboard.press("Enter")
        page.saved()
    assert len(project.question("topic").labels()) > 30
    assert all(right[id_][name] == it for name, own in labels(project).items() for id_, it in own.items())


def test_the_start_screen_declares_questions(command, visit, tickets, tmp_path):
    tickets.assign(old=pd.Series(["bug", "other"])).to_csv(tmp_path / "tickets.csv", index=False)
    page = visit(command("--encoder", "words", "--classes", "bug,other").people[0])
    page.button("tickets.csv").click()
    page.wait_for_selector(".columns")
    page.button("Ask one more question").click()
    page.keyboard.type("severity")
    topic, severity = page.locator(".pair").all()
    severity.get_by_label("A number").check()
    topic.get_by_label("Name", exact=True).fill("topic")
    page.keyboard.press("Tab")
    topic.get_by_label("Labels so far").select_option("old")
    severity.get_by_label("Ask it").select_option("Only if topic is bug")
    expect(page.get_by_text("2 labelled already")).to_be_visible()
    page.reload()
    page.button("Begin").click()
    page.wait_for_selector("article")
    project = Project.open(tmp_path / "tickets.fewlabels")
    assert labels(project) == {"topic": {0: "bug", 1: "other"}, "severity": {}}
    assert project.question("severity").only_if == {"topic": ["bug"]}


def test_a_question_renamed_at_the_start_keeps_its_labels_and_conditions(command, visit, tickets, tmp_path):
    tickets.assign(label=pd.Series(["bug", "other"])).to_csv(tmp_path / "tickets.csv", index=False)
    page = visit(command("--encoder", "words").people[0])
    page.button("tickets.csv").click()
    page.wait_for_selector(".columns")
    page.get_by_label("Classes", exact=True).press_sequentially("bug, other")
    page.button("Ask one more question").click()
    page.keyboard.type("severity")
    topic, severity = page.locator(".pair").all()
    severity.get_by_label("A number").check()
    severity.get_by_label("Ask it").select_option("Only if label is bug")
    topic.get_by_label("Name", exact=True).fill("topic")
    page.keyboard.press("Tab")
    page.button("Begin").click()
    page.wait_for_selector("article")
    project = Project.open(tmp_path / "tickets.fewlabels")
    assert labels(project) == {"topic": {0: "bug", 1: "other"}, "severity": {}}
    assert project.question("severity").only_if == {"topic": ["bug"]}


def test_a_comment_is_kept_and_shown_in_review_and_in_search(serve, make, visit):
    project = make()
    page = visit(serve(project))
    first = page.row
    page.keyboard.type("msarcasm? 123\n")
    page.keyboard.type("mnever mind")
    page.keyboard.press("Escape")
    assert page.press("2") == first
    second = page.row
    page.keyboard.type("mtyped, and then clicked")
    page.button("other").click()
    page.leaves(second)
    page.saved()
    comments = project.comments()[["row_id", "person", "text"]].to_numpy().tolist()
    assert comments == [[first, "ana", "sarcasm? 123"], [second, "ana", "typed, and then clicked"]]
    assert project.labels().to_dict() == {first: "bug", second: "other"}

    page.go("Review")
    page.go("Comments")
    expect(page.locator(".entry .comment")).to_have_text(["ana typed, and then clicked", "ana sarcasm? 123"])
    page.go("Search")
    page.get_by_role("searchbox").fill("SARCASM")
    page.locator(".entry", has_text=f"Row {first}").press("Enter")
    page.wait_for_selector("dialog article")
    page.keyboard.type("mor not\n")
    page.keyboard.press("Escape")
    expect(page.locator(".entry .comment")).to_have_text(["ana sarcasm? 123", "ana or not"])


def test_a_chat_is_shown_as_a_conversation(serve, make, visit):
    chats = [
        [{"role": "user", "content": f"Where is order {i}?"}, {"role": "assistant", "content": "On its way."}]
        for i in range(30)
    ]
    page = visit(serve(make(pd.DataFrame({"messages": chats}))))
    expect(page.locator(".chat h3")).to_have_text(["user", "assistant"])
    expect(page.locator(".chat p")).to_have_text([f"Where is order {page.row}?", "On its way."])


def test_someone_at_work_goes_on_and_can_undo_when_a_question_is_added_and_the_first_is_named(
    serve, make, visit
):
    project = make()
    page = visit(serve(project))
    page.wait_for_selector("article")
    first = page.press("1")
    page.saved()
    project.add_question("tone", ["calm", "angry"], first_name="topic")
    expect(shown(page)).to_have_text(["topic", "tone"])
    expect(page.get_by_text(f"Last: Row {first}, billing")).to_be_visible()
    second = page.press("2", "1")
    page.saved()
    assert labels(project) == {"topic": {first: "billing", second: "bug"}, "tone": {second: "calm"}}
    page.press("u")
    page.press("u")
    page.saved()
    assert (page.row, labels(project)) == (first, {"topic": {}, "tone": {}})
