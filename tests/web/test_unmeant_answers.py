"""In Chromium: nothing is stored that was not meant, and nothing that was meant is lost."""

import re
import time

import pandas as pd
from PIL import Image
from playwright.sync_api import expect

from fewlabels.web.prefetcher import BATCH, FIRST_HAND


def told(project):
    return project.history()[["id", "label"]].to_numpy().tolist()


def keys(page):
    return dict(map(str.split, page.locator(".option").all_inner_texts()))


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_double_click_a_double_tap_and_a_held_enter_answer_once(serve, project, visit):
    page = visit(serve(project), has_touch=True)
    bug, expected = page.button("bug"), []

    def answers_once(gesture):
        expected.append([row := page.row, "bug"])
        gesture(row)
        page.leaves(row)
        page.pause()
        page.saved()
        assert told(project) == expected

    def double_click(row):
        page.mouse.click(*centre(bug))
        page.leaves(row)  # the worst case: the next row is there already
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)

    def twice(row, method, *events):
        """With their times given, the two are a fifth of a second apart however busy the machine is."""
        session, now = page.context.new_cdp_session(page.page), time.time()
        for at in (now, now + 0.2):
            for event in events:
                session.send(method, event | {"timestamp": at})
            page.leaves(row)

    def double_tap(row):
        down = {"type": "touchStart", "touchPoints": [dict(zip("xy", centre(bug), strict=True))]}
        twice(row, "Input.dispatchTouchEvent", down, {"type": "touchEnd", "touchPoints": []})

    def taps_that_the_browser_does_not_count(row):
        click = dict(zip("xy", centre(bug), strict=True), button="left", clickCount=1)
        twice(
            row,
            "Input.dispatchMouseEvent",
            click | {"type": "mousePressed"},
            click | {"type": "mouseReleased"},
        )

    def hold_enter(_row):
        bug.focus()
        for _ in range(15):
            page.keyboard.down("Enter")
            page.wait_for_timeout(30)
        page.keyboard.up("Enter")

    for gesture in (double_click, double_tap, taps_that_the_browser_does_not_count, hold_enter):
        answers_once(gesture)


def test_a_double_click_in_review_only_opens_the_editor(serve, project, visit):
    project.tell(dict.fromkeys(range(8), "other"), "bo")
    page = visit(serve(project), "#review")
    page.locator(".entry").first.click()
    point = centre(page.locator("dialog").get_by_role("button", name="bug"))
    page.keyboard.press("Escape")
    page.pause()
    page.mouse.click(*point)
    page.wait_for_selector("dialog article")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.pause()
    expect(page.locator("dialog")).to_be_visible()
    assert len(project.history()) == 8


def test_keys_stay_whatever_happens_to_the_classes(serve, make, visit):
    project = make(classes=None, labels={0: "billing", 1: "bug", 2: "other"})
    page = visit(serve(project))
    page.wait_for_selector(".option")
    assert keys(page) == {"1": "billing", "2": "bug", "3": "other"}
    project.describe_class("other", "")
    project.rename_class("billing", "payment")
    project.add_class("1")
    project.merge_classes("bug", into="other")
    for _ in range(2):
        expect(page.locator(".option .name")).to_have_text(["payment", "other", "1"])
        assert {name: key for key, name in keys(page).items()}.items() > {("payment", "1"), ("other", "3")}
        page.reload()


def test_a_late_guess_leaves_the_highlight_alone(serve, make, visit, truth):
    classes = ["billing", "bug", "other", *(f"b{i}" for i in range(20))]
    project = make(classes=classes, labels={i: truth(i) for i in range(30)})
    page, held = visit(serve(project)), []
    page.route("**/guesses?", lambda route: held.append(route))
    row = page.row
    with page.expect_request("**/guesses?"):
        page.keyboard.press("?")
    page.keyboard.type("b7")
    held[0].continue_()
    expect(page.get_by_text("The model guesses")).to_be_visible()
    page.press("Enter")
    page.saved()
    assert project.labels()[row] == "b7"


def test_undo_leaves_a_correction_alone(serve, project, visit):
    page = visit(serve(project))
    first, second = page.press("1"), page.press("1")
    page.saved()
    page.go("Review")
    page.locator(".entry", has_text=f"Row {second} ").press("Enter")
    page.wait_for_selector("dialog article")
    page.keyboard.press("2")
    page.go("Label")
    expect(page.locator(".last")).to_have_text(f"Last: Row {first}, billing")
    page.press("u")
    page.saved()
    assert (page.row, project.labels().to_dict()) == (first, {second: "bug"})


def test_undo_takes_back_this_tabs_answer_also_after_a_reload(serve, project, visit):
    ana = serve(project)
    one = visit(ana)
    mine = one.press("1")
    one.saved()
    other = visit(ana, beside=one)
    theirs = other.press("2")
    other.saved()
    one.reload()
    expect(one.locator(".last")).to_have_text(f"Last: Row {mine}, billing")
    one.press("u")
    for _ in range(2):
        one.saved()
        assert (one.row, project.labels().to_dict()) == (mine, {theirs: "bug"})
        one.reload()


def test_undo_after_a_lapse_shows_its_row(command, project, visit, until):
    page = visit(command("-p", project.path, "--lapse", 0.05).people[0])
    row = page.press("1")
    page.saved()
    page.go("Review")
    held = set(project.pending())
    until(lambda: not held & set(project.pending()))
    page.go("Label")
    page.button("Undo").click()
    expect(page.locator("main article")).to_have_attribute("data-row", str(row))
    page.saved()
    assert project.labels().empty
    page.press("2")
    page.saved()
    assert project.labels().to_dict() == {row: "bug"}


def test_an_answer_that_arrives_late_does_not_beat_a_newer_one(serve, project, visit):
    ana = serve(project)
    stuck = visit(ana)
    stuck.clock.set_system_time(time.time() + 3600)  # this browser's clock is an hour fast
    stuck.reload()
    row = stuck.row
    stuck.context.set_offline(True)
    stuck.press("1")
    other = visit(ana)
    assert other.press("2") == row
    other.saved()
    stuck.context.set_offline(False)
    stuck.saved()
    assert project.labels().to_dict() == {row: "bug"}


def test_an_outage_does_not_make_a_person_seem_fast(serve, project):
    ana = serve(project)
    now, label = time.time(), [ana.key("bug")]
    actions = [
        {"action": "answer", "ids": [id_], "label": label, "at": now - 10 * (FIRST_HAND - place)}
        for place, id_ in enumerate(ana.rows())
    ]
    ana.turn(actions=actions, active=True)
    assert BATCH < len(ana.rows()) <= 8


def test_with_several_classes_what_is_ticked_is_what_is_saved(serve, make, visit):
    project = make(multi_label=True)
    page = visit(serve(project))
    row = page.row
    page.keyboard.press("2")
    project.rename_class("bug", "defect")
    expect(page.button("defect")).to_have_attribute("aria-pressed", "true")
    page.button("other").press("Enter")
    expect(page.button("other")).to_have_attribute("aria-pressed", "true")
    assert page.press("1", "Enter") == row
    page.saved()
    assert told(project) == [[row, ["billing", "defect", "other"]]]


def test_the_key_for_hints_answers_nothing_where_there_are_none(serve, project, visit):
    page = visit(serve(project))
    row = page.row
    page.keyboard.press("Shift+Digit1")
    page.pause()
    assert page.press("2") == row
    page.saved()
    assert told(project) == [[row, "bug"]]


def test_typing_in_a_dialog_confirms_no_page_of_the_grid_behind_it(serve, project, visit, truth):
    page = visit(serve(project), "#grid")
    page.button("Edit classes").click()
    project.tell({id_: truth(id_) for id_ in range(12)}, "bo")
    page.wait_for_selector(".tile")
    page.pause()
    page.keyboard.type("sales\n")
    page.saved()
    assert project.status().people == {"bo": 12}
    expect(page.get_by_text("Added sales")).to_be_visible()


def test_a_key_pressed_twice_answers_once(serve, make, visit):
    project = make(multi_label=True)
    page = visit(serve(project))
    row = page.row
    page.keyboard.press("1")
    session, now = page.context.new_cdp_session(page.page), time.time()
    for at in (now, now + 0.13):
        for kind in ("keyDown", "keyUp"):
            session.send("Input.dispatchKeyEvent", {"type": kind, "key": "Enter", "timestamp": at})
        page.leaves(row)
    page.pause()
    page.saved()
    assert told(project) == [[row, ["billing"]]]


def test_three_deliberate_clicks_on_undo_undo_three_answers(serve, project, visit):
    page = visit(serve(project))
    first, *_ = map(page.press, "1231")
    page.mouse.move(*centre(page.button("Undo")))
    for count in (1, 2, 3):  # the browser counts them as one triple click
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_timeout(420)
    page.saved()
    assert project.labels().to_dict() == {first: "billing"}


def test_a_tile_marked_wrong_is_asked_alone_after_a_reload(serve, project, visit, truth):
    project.tell({id_: truth(id_) for id_ in range(12)}, "bo")
    page = visit(serve(project), "#grid")
    marked = page.locator(".tile").first.get_attribute("data-row")
    page.locator(".tile").first.click()
    page.reload()
    expect(page.locator("main article")).to_have_attribute("data-row", marked)
    page.press("s")
    page.wait_for_selector(".tile")
    expect(page.locator(f".tile[data-row='{marked}']")).to_have_count(0)


def test_pictures_come_back_after_a_lost_connection_and_nothing_blank_is_answered(
    serve, make, tickets, visit, truth, tmp_path
):
    Image.new("L", (30, 20)).save(tmp_path / "a.png")
    project = make(tickets.assign(file="a.png"), ignore=["file"])
    project.tell({id_: truth(id_) for id_ in range(12)}, "bo")
    page = visit(serve(project, images=tmp_path), "#progress")
    page.route("**/image?*", lambda route: route.abort())
    for screen, words, key in (
        ("Label", "when the connection is back", "1"),
        ("Grid", "Waiting for", "Enter"),
    ):
        page.go(screen)
        expect(page.locator("main").get_by_text(words).locator("visible=true")).to_be_visible()
        page.pause()
        page.keyboard.press(key)
    page.saved()
    assert len(project.labels()) == 12
    page.unroute("**/image?*")
    expect(page.button("Confirm")).to_be_enabled()
    assert page.locator(".tile img").evaluate_all("all => all.every(it => it.naturalWidth === 30)")


def test_the_grid_follows_a_merge_and_counts_each_unsaved_row(serve, project, visit, truth):
    project.tell({id_: truth(id_) for id_ in range(12)}, "bo")
    page = visit(serve(project), "#grid")
    merged = page.locator(".grid-view h2 strong").inner_text()
    project.merge_classes(merged, into=next(name for name in project.classes if name != merged))
    expect(page.locator(".grid-view h2 strong:visible")).not_to_have_text(merged)
    expect(page.locator(".grid-view h2 strong:visible")).to_have_text(re.compile("|".join(project.classes)))
    page.pause()
    tiles = page.locator(".tile").count()
    page.context.set_offline(True)
    page.keyboard.press("Enter")
    expect(page.locator("#saved")).to_have_text(f"{tiles} unsaved")


def test_undo_after_a_merge_saves_only_what_is_ticked(serve, make, visit):
    project = make(multi_label=True)
    page = visit(serve(project))
    row = page.press("1", "2", "Enter")
    page.saved()
    project.merge_classes("bug", into="other")
    expect(page.locator(".option")).to_have_count(2)
    page.press("u")
    expect(page.locator("[aria-pressed=true] .name")).to_have_text(["billing"])
    assert page.press("Enter") == row
    page.saved()
    assert project.labels().to_dict() == {row: ["billing"]}


def test_each_number_refused_after_working_offline_comes_back_with_its_reason(serve, make, visit):
    project = make(pd.DataFrame({"width": [i / 7 for i in range(50)]}), None, regression=True)
    page = visit(serve(project))
    page.wait_for_selector("article")
    page.context.set_offline(True)
    expect(page.locator("#trouble")).to_be_visible()
    typed = {page.press(*number, "Enter"): number for number in ("1,234", "5,678")}
    page.context.set_offline(False)
    expect(page.locator("#toasts p")).to_have_count(2)
    for row, number in typed.items():
        expect(page.locator("main article")).to_have_attribute("data-row", str(row))
        expect(page.locator(".number .error")).to_contain_text(number)
        expect(page.get_by_label("Number", exact=True)).to_have_value(number)
        page.pause()
        page.press("Control+a", "7", "Enter")
    page.saved()
    assert project.labels().to_dict() == dict.fromkeys(typed, 7)
