"""In Chromium: a team settles its conflicts, shares out its rows and keeps its classes in order."""

import threading

from playwright.sync_api import expect

from fewlabels import Project
from fewlabels.web.links import issue_links


def correct(page, row, key):
    page.locator(".entry", has_text=f"Row {row} ").press("Enter")
    page.wait_for_selector("dialog article")
    page.keyboard.press(key)
    page.saved()


def test_the_owners_ruling_closes_a_conflict_and_stands(serve, project, visit):
    project.tell({1: "billing", 2: "billing"}, "bo")
    project.tell({1: "other"}, "cy")
    ana, bo = serve(project, "bo")
    page = visit(ana, "#progress")
    page.go("Settle 1 conflict")
    correct(page, 1, "2")
    page.reload()
    expect(page.get_by_text("There is no open conflict")).to_be_visible()
    page.go("History")
    correct(page, 2, "3")
    status = project.status()
    assert (status.conflicts, status.agreement.rows) == ([], 1)  # a correction is no second opinion

    page = visit(bo, "#review")
    correct(page, 1, "1")
    expect(page.get_by_text("ana has settled this row")).to_be_visible()
    bo.answer(1, "billing")
    assert project.labels().to_dict() == {1: "bug", 2: "other"}


def test_a_withdrawn_tab_takes_no_more_answers_and_says_so(serve, project, visit):
    _, bo = serve(project, "bo")
    page = visit(bo)
    row = page.row
    page.context.set_offline(True)
    page.press("1")
    issue_links(project.path, "ana", [])
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_contain_text("no longer works. 1 answer could not be saved")
    expect(page.locator("article")).to_have_count(0)
    page.keyboard.press("2")
    expect(page.locator("#saved")).to_have_text("1 unsaved")
    assert "Nothing is lost" not in page.content()

    page.on("dialog", lambda dialog: dialog.accept())  # leaving with an unsent answer asks first
    page.goto(f"{bo.site}/?token={issue_links(project.path, 'ana', ['bo'])[1].token}")
    page.saved()
    assert project.labels().to_dict() == {row: "billing"}


def test_held_rows_are_shown_and_released_and_a_waiting_page_gets_them(serve, make, tickets, visit):
    project = make(tickets[:6])
    project.ask(6, "cy", "random")
    ana, bo = serve(project, "bo")
    waiting = visit(bo)
    waiting.clock.install()
    expect(waiting.get_by_text("No rows are left")).to_be_visible()
    waiting.clock.fast_forward("05:00")
    page = visit(ana, "#progress")
    expect(page.locator("tr", has_text="cy")).to_contain_text("6")
    page.button("Release cy's rows").click()
    for _ in range(6):
        waiting.press("1")
    expect(waiting.get_by_text("No rows are left")).to_be_visible()
    expect(page.locator(".verdict")).to_have_text(["Nothing to guess", "Done"])
    project.append(tickets[6:7].reset_index(drop=True))
    assert waiting.row == 6


def test_a_long_wait_for_the_first_rows_is_no_break(serve, project, visit, monkeypatch):
    ready, ask_many = threading.Event(), Project.ask_many
    monkeypatch.setattr(
        Project, "ask_many", lambda *args, **options: ready.wait() and ask_many(*args, **options)
    )
    page = visit(serve(project))
    try:
        expect(page.get_by_text("Choosing rows")).to_be_visible()
        page.clock.install()
        page.clock.fast_forward("05:00")
        for _ in range(3):
            page.wait_for_event("requestfinished", lambda request: "/turn" in request.url)
        assert page.locator(".waiting h2").inner_text() == "Choosing rows"
    finally:
        ready.set()
    page.press("1")


def test_the_class_editor_does_what_it_says(serve, make, visit):
    project = make(classes={"ENTY": "things", "bug": "broken", "other": "the rest"})
    page = visit(serve(project))
    page.button("Edit classes").click()
    new, message = page.get_by_label("New class", exact=True), page.locator("dialog > form .message")
    page.get_by_label("Description of other").fill("half typed")
    for name, outcome in {"bug": "already", "enty": "ENTY", "spam": "Added spam"}.items():
        new.fill(name)
        page.get_by_label("Description of the new class").fill("new words")
        new.press("Enter")
        expect(message).to_contain_text(outcome)
    expect(page.get_by_label("Description of other")).to_have_value("half typed")

    page.get_by_label("Description of bug").fill("")
    project.rename_class("bug", "defect")  # meanwhile, elsewhere
    page.keyboard.press("Enter")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert project.descriptions == {"ENTY": "things", "defect": "", "other": "the rest", "spam": "new words"}


def test_an_error_in_a_long_list_of_classes_is_in_sight(serve, make, visit):
    page = visit(serve(make(classes=[f"topic {i}" for i in range(60)])))
    page.button("Edit classes").click()
    page.get_by_label("Name of topic 59").fill("topic 1")
    page.keyboard.press("Enter")
    expect(page.locator("dialog .error")).to_be_in_viewport()


def test_classes_are_merged_and_removed(serve, project, visit, truth):
    project.tell({id_: truth(id_) for id_ in range(3)}, "bo")
    page = visit(serve(project))
    page.button("Edit classes").click()
    page.button("Merge, split, remove").nth(1).click()
    page.get_by_label("Merge bug into").select_option(label="billing")
    page.button("Merge", exact=True).click()
    expect(page.get_by_text("Merged bug into billing")).to_be_visible()
    page.pause()
    page.button("Merge, split, remove").nth(1).click()
    page.button("Remove other").click()
    expect(page.locator(".option .name")).to_have_text(["billing"])
    assert project.labels().to_dict() == {0: "billing", 1: "billing"}


def test_removing_one_of_several_classes_says_what_is_lost_and_asks_those_rows_next(serve, make, visit):
    project = make(multi_label=True)
    project.tell({0: ["billing", "bug"], 1: ["bug"], 2: ["other"]}, "ana")
    page = visit(serve(project))
    page.button("Edit classes").click()
    page.button("Merge, split, remove").nth(1).click()
    expect(page.get_by_text("lose their other classes")).to_be_visible()
    page.button("Remove bug").click()
    expect(page.get_by_text("Removed bug")).to_be_visible()
    page.keyboard.press("Escape")
    page.wait_for_selector("article:is([data-row='0'], [data-row='1'])")
    page.pause()
    assert {page.press("Enter"), page.press("Enter")} == {0, 1}
