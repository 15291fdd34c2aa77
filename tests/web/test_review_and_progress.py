"""In Chromium: the lists and figures say what is so now."""

import pandas as pd
from playwright.sync_api import expect


def listed(page):
    return [int(text.split()[1]) for text in page.locator(".remarks").all_inner_texts()]


def test_doubted_follows_swapped_answers_and_forgets_a_confirmed_one(serve, project, visit, truth):
    project.tell({id_: truth(id_) for id_ in range(60)}, "bo")
    page = visit(serve(project), "#review/doubted")
    expect(page.get_by_text("The model doubts no answer")).to_be_visible()
    project.tell({3: "bug", 4: "billing"}, "bo")  # the classes' counts stay as they were
    page.reload()
    expect(page.locator(".entry")).to_have_count(2)
    page.locator("li", has_text="Row 3 ").get_by_role("button", name="It is right").click()
    page.saved()
    page.reload()
    expect(page.locator(".entry")).to_have_count(1)
    assert (listed(page), project.labels()[3]) == ([4], "bug")


def test_show_more_skips_no_row_after_a_correction(serve, project, visit):
    project.tell(dict.fromkeys(range(40), "bug"), "bo")
    page = visit(serve(project), "#review")
    with page.expect_response("**/review?"):
        page.get_by_label("Class", exact=True).select_option(label="bug")
    expect(page.get_by_text("40 rows")).to_be_visible()
    page.locator(".entry").first.click()
    page.wait_for_selector("dialog article")
    page.keyboard.press("1")
    page.saved()
    page.button("Show more").click()
    expect(page.button("Show more")).to_be_hidden()
    assert sorted(listed(page)) == list(range(40))


def test_search_ignores_accents_both_ways(serve, make, visit):
    page = visit(
        serve(make(["un Café noir", "a cafe in town", "un cafe\u0301 au lait", "tea"])), "#review/search"
    )
    for query, rows in {"cafe": 3, "tea": 1, "CAFÉ": 3}.items():
        page.get_by_role("searchbox").fill(query)
        expect(page.locator(".entry")).to_have_count(rows)


def test_only_all_is_100_per_cent(serve, project, visit):
    project.tell(dict.fromkeys(range(200), "bug"), "bo")
    project.tell(dict.fromkeys(range(200), "bug") | {0: "other"}, "cy")
    expect(visit(serve(project), "#progress").get_by_text("They agree on 99.5%")).to_be_visible()


def test_labels_that_came_with_appended_rows_stay_off_the_card(serve, project, visit):
    project.append(pd.DataFrame({"text": ["a later ticket"], "old": ["bug"]}), label_column="old")
    page = visit(serve(project), "#review")
    page.locator(".entry").click()
    expect(page.locator("dialog article")).to_have_text("a later ticket")


def test_a_check_is_shown_is_not_doubled_and_outlasts_a_break(serve, project, visit, truth):
    project.tell({id_: truth(id_) for id_ in range(90)}, "bo")
    ana, bo = serve(project, "bo")
    page = visit(ana, "#progress")
    page.button("Check with").click()
    expect(page.locator(".notice")).to_contain_text("A check is running: 0 of 100")
    expect(page.get_by_text("random sample", exact=True)).to_be_visible()
    expect(page.button("Guess")).to_be_disabled()
    row = page.press(str(page.row % 3 + 1))
    expect(page.locator(".notice")).to_contain_text("1 of 100")
    sample = set(project.measuring(project.pending("ana")))
    assert not bo.post("guesses", ids=list(map(str, sample))).json()

    other = visit(bo, "#progress")
    expect(other.get_by_text("ana started it")).to_be_visible()
    expect(other.get_by_text("Finish the check first")).to_be_visible()
    expect(other.button("Check with")).to_have_count(0)
    assert bo.post("check").status_code in (200, 400)
    assert project.status().check.size == 100

    page.goto("about:blank")
    project.release("ana")
    page = visit(ana)
    assert page.row in sample - {row}
    project.tell({id_: truth(id_) for id_ in sample}, "ana")
    other.reload()
    expect(other.locator(".chip.checked")).to_be_visible()
    expect(other.locator(".chart .checked title")).to_contain_text("90 labels")
    expect(other.locator(".panel", has_text="Shares").locator("tbody tr")).to_have_count(3)


def test_search_finds_a_row_by_its_title_ignores_hints_and_keeps_its_query(serve, make, tickets, visit):
    project = make(tickets.assign(gpt="bug"), hint_column="gpt")
    project.skip([133], "bo")
    page = visit(serve(project), "#review/search")
    page.get_by_role("searchbox").fill("bug")
    expect(page.get_by_text("No row has all of those words")).to_be_visible()
    page.get_by_role("searchbox").fill("Row 133")
    page.go("History")
    page.go("Search")
    expect(page.get_by_role("searchbox")).to_have_value("Row 133")
    expect(page.locator(".entry", has_text="ticket 133 says").locator(".chip")).to_have_text("skipped")


def test_a_check_starts_with_its_own_rows_and_progress_leads_to_doubted_answers(serve, project, visit, truth):
    project.tell({id_: truth(id_) for id_ in range(60)} | {3: "bug"}, "bo")
    page = visit(serve(project))
    page.press("s")
    page.go("Progress")
    expect(page.get_by_role("link", name="Look at 1 answer that the model doubts")).to_be_visible()
    page.button("Check with").click()
    assert project.measuring([page.row])
