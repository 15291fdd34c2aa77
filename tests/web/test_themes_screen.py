"""The Themes screen, and splitting a class on the page."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imsave
from playwright.sync_api import expect

from tests.hints.conftest import serve as serve_llm  # noqa: F401
from tests.themes.conftest import tickets_of

pytestmark = pytest.mark.filterwarnings("ignore:no row has an answer", "ignore:no two answers differ")
TABLE, TRUTH = tickets_of(["billing", "crash", "delivery"])


def card_of(page, project, topic, **scope):
    (theme,) = (each for each in project.themes(**scope) if set(TRUTH[each.ids]) == {topic})
    return page.locator(".theme").filter(has=page.get_by_role("heading", name=theme.name, exact=True))


def make_class(page, name):
    page.get_by_label("Name", exact=True).fill(name)
    page.keyboard.press("Enter")
    expect(page.locator(".theme-footer")).to_contain_text(name)
    expect(page.locator("dialog")).to_have_count(0)


def test_a_project_with_no_classes_opens_on_themes_and_gets_its_classes_there(serve, make, visit):
    project = make(TABLE, classes=None)
    page = visit(serve(project))
    expect(page.locator(".theme")).to_have_count(3)
    card_of(page, project, "billing").get_by_role("button", name="Make a class").click()
    (seen := page.locator("dialog").get_by_role("checkbox").first).check()
    row = int(seen.get_attribute("value"))
    make_class(page, "money")
    for topic in "crash", "delivery":
        card_of(page, project, topic).get_by_role("checkbox").check()
    page.button("Make one class of 2 themes").click()
    make_class(page, "fault")
    assert project.labels().to_dict() == {row: "money"}
    assert project.predict()["label"].tolist() == np.where(TRUTH == "billing", "money", "fault").tolist()

    page.reload()
    expect(card_of(page, project, "crash").locator(".chip")).to_have_text("fault")
    page.go("Start labelling")
    expect(page.locator(".option .name")).to_have_text(["money", "fault"])


def test_themes_become_fewer_and_one_opens_into_smaller_ones(serve, make, visit):
    page = visit(serve(make(TABLE)), "#themes", viewport={"width": 340, "height": 640})
    expect(page.locator(".theme")).to_have_count(3)
    page.button("Fewer").click()
    sizes = page.locator(".theme header > span")
    expect(sizes).to_have_text(["80 rows · 67%", "40 rows · 33%"])
    page.button("Open").first.click()
    expect(sizes).to_have_text(["40 rows · 50%"] * 2)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.button("Top").click()
    expect(sizes).to_have_text(["80 rows · 67%", "40 rows · 33%"])


def test_a_class_is_looked_into_and_split(serve, make, visit):
    project = make(TABLE, classes=["billing", "other"])
    project.tell(dict(enumerate(np.where(TRUTH == "billing", "billing", "other")[:40].tolist())))
    page = visit(serve(project), "#themes")
    page.get_by_label("Rows to group").select_option(label="Rows of the class other")
    expect(page.locator(".theme header > span")).to_have_text(["40 rows · 50%"] * 2)
    page.button("Edit classes").click()
    page.button("Merge, split, remove").nth(1).click()
    page.get_by_label("Split other into").fill("crash")
    page.button("Split", exact=True).click()
    expect(page.locator("dialog")).to_contain_text("two or more")
    page.get_by_label("Split other into").fill("crash, delivery")
    page.keyboard.press("Enter")
    expect(page.locator(".theme-footer .chip")).to_have_text(["billing", "crash", "delivery"])
    assert set(project.labels()) == {"billing"}


def test_a_language_model_names_the_themes_only_after_the_plan_is_accepted(serve, make, visit, serve_llm):  # noqa: F811
    llm = serve_llm()
    llm.respond = lambda request: {"name": f"<b>{request.row['words'][:5]}</b>", "description": "About it."}
    page = visit(serve(make(TABLE, classes=None)))
    expect(page.locator(".theme")).to_have_count(3)
    page.button("Name with an LLM").click()
    page.get_by_label("Address").fill(llm.url)
    page.get_by_label("Model").fill("m")
    page.button("See what would be sent").click()
    expect(page.locator("dialog")).to_contain_text("Sending 15 rows to m at 127.0.0.1")
    assert not llm.requests
    page.button("Send the examples").click()
    expect(page.locator(".theme h2")).to_contain_text(["<b>"] * 3)


def test_themes_of_pictures_show_their_examples(serve, make, visit, tmp_path):
    imsave(tmp_path / "a.png", [[0, 1]] * 2)
    rows = pd.DataFrame({"file": "a.png", "size": [*range(20), *range(100, 120)]})
    page = visit(serve(make(rows, classes=None), images=tmp_path))
    expect(page.locator(".theme").first.locator("img[data-state=shown]")).to_have_count(5)


def test_only_the_owner_gets_themes_and_a_lost_theme_is_refused(serve, make):
    owner, colleague = serve(make(TABLE, classes=None), "bo")
    assert colleague.post("themes").status_code == 403
    assert "reload" in owner.post("accept_themes", themes=["lost"], name="a").text
    assert owner.question()["classes"] == []


def test_added_rows_that_are_unlike_the_others_are_shown_as_a_theme(serve, make, visit):
    rng = np.random.default_rng(0)
    project = make(pd.DataFrame(rng.normal(size=(90, 2)), columns=["a", "b"]))
    project.append(pd.DataFrame(rng.normal(size=(30, 2)) + 9, columns=["a", "b"]))
    page = visit(serve(project), "#themes/new")
    expect(page.locator(".theme header > span")).to_have_text(["30 rows · 100%"])


def test_themes_of_the_first_rows_say_how_many_they_cover_and_can_be_found_again(
    serve, make, visit, monkeypatch
):
    project = make(TABLE, classes=None)
    early = project.themes(2, within=range(50))
    with monkeypatch.context() as patch:  # as when the last rows are embedded just after the themes are found
        patch.setattr("fewlabels.project.Question.themes", lambda *_, **__: early)
        page = visit(serve(project))
        expect(page.get_by_text("These themes cover 50 rows")).to_be_visible()
    page.button("Find the themes again").click()
    expect(page.locator(".theme")).to_have_count(3)
    expect(page.get_by_text("These themes cover")).to_have_count(0)
