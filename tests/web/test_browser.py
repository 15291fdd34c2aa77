"""The page in Chromium."""

import threading

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imsave
from playwright.sync_api import expect

from fewlabels.features import embedding

MARKUP = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"


def test_keys_answer_skip_undo_and_guess(serve, make, visit):
    project = make(classes={"billing": "Invoices and refunds", "bug": ""})
    page = visit(serve(project))
    expect(page.get_by_text("Invoices and refunds")).to_be_visible()
    first, second, third = page.press("2"), page.press("s"), page.press("1")
    page.press("u")
    assert page.row == third
    page.saved()
    assert project.labels().to_dict() == {first: "bug"}
    assert project.history().query("event == 'skip'")["id"].tolist() == [second]

    assert "guesses" not in page.content()
    page.keyboard.press("g")
    expect(page.locator(".guess strong")).to_have_text(project.guess([third])["label"][third])
    page.press("1")
    assert "guesses" not in page.content()
    expect(page.locator("#count")).to_have_text("2 labelled")


def test_type_ahead_among_150_classes(serve, make, visit):
    project = make(classes={f"topic_{i}": "" for i in range(148)} | {"Négatif": "", "usage": "quota reached"})
    page = visit(serve(project))
    expected = {
        page.press(*"topic 14", "Enter"): "topic_14",
        page.press(*"14", "ArrowDown", "Enter"): "topic_140",
        page.press(*"nega", "Enter"): "Négatif",
        page.press(*"zzz", "Enter", "Escape", *"quota", "Enter"): "usage",
        page.press(*"usag", "Enter"): "usage",  # letters that are commands where classes are few
    }
    page.press("ArrowRight")
    page.saved()
    assert project.labels().to_dict() == expected
    assert project.status().skipped == 1


def test_multi_label(serve, make, visit):
    project = make(multi_label=True)
    page = visit(serve(project))
    expected = {page.press("1", "2", "3", "2", "Enter"): ["billing", "other"], page.press("Enter"): []}
    page.get_by_role("button", name="bug").click()
    expected[page.press("Enter")] = ["bug"]
    page.saved()
    assert project.labels().to_dict() == expected


def test_classes_are_added_and_renamed_by_keyboard(serve, make, visit):
    project = make(classes=None)
    page = visit(serve(project), "#label")
    expect(page.get_by_label("New class", exact=True)).to_be_focused()  # there is nothing else to do yet
    page.keyboard.type("bgu")
    page.keyboard.press("Tab")
    page.keyboard.type("It is broken\n")
    page.get_by_label("Name of bgu").fill("bug")
    page.keyboard.press("Enter")
    expect(page.locator(".option .name")).to_have_text("bug")
    page.keyboard.press("Escape")
    row = page.press("1")
    page.saved()
    assert (project.descriptions, project.labels().to_dict()) == ({"bug": "It is broken"}, {row: "bug"})


def test_markup_stays_text_in_every_view(serve, make, visit):
    rows = pd.DataFrame({"text": [f"{MARKUP} {i}" for i in range(9)], MARKUP: MARKUP})
    _, person = serve(make(rows, {MARKUP: MARKUP, "b": ""}), "<b>bo</b>")
    page = visit(person)
    page.press("1")
    page.saved()
    for view, mentions in {"Label": 6, "Progress": 1, "Review": 3}.items():
        page.get_by_role("link", name=view).click()
        page.wait_for_selector({"Label": "article", "Progress": ".figures", "Review": ".entry"}[view])
        assert page.locator("main").inner_text().count(MARKUP) == mentions
        expect(page.locator("main script, main img, b")).to_have_count(0)
    assert page.evaluate("window.ran") is None


def test_a_picture_at_phone_width(serve, make, visit, tmp_path):
    imsave(tmp_path / "wide.png", [[0, 1] * 600] * 8)
    rows = pd.DataFrame({"file": "wide.png", "text": [f"{'unbroken' * 40} {i}" for i in range(9)]})
    project = make(rows, ["other", "Rechnungsangelegenheiten", *"abcdefghij"])
    page = visit(serve(project, images=tmp_path), viewport={"width": 340, "height": 640}, has_touch=True)
    expect(page.locator("article img")).to_have_js_property("naturalWidth", 1200)
    expect(page.get_by_role("button", name="other")).to_be_in_viewport()
    expect(page.button("Skip")).to_be_in_viewport(ratio=1)
    picture, answers = (page.locator(part).bounding_box() for part in ("article img", ".answering"))
    assert picture["y"] + picture["height"] <= answers["y"]
    heights = page.locator(".option .name").evaluate_all("all => all.map(it => it.offsetHeight)")
    assert len(set(heights)) == 1  # no name is broken
    page.get_by_role("button", name="other").tap()
    expect(page.locator("#count")).to_have_text("1 labelled")
    for view, content in {"Progress": ".verdict", "Review": ".entry", "Label": "article"}.items():
        page.get_by_role("link", name=view).tap()
        page.wait_for_selector(content)
        assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_progress_shows_the_status_and_exports(serve, project, visit, truth):
    for n in (60, 90):
        project.tell({id_: truth(id_) for id_ in range(n)}, "bo")
        status = project.status()
        assert status.accuracy
    ana, bo = serve(project, "bo")
    page = visit(ana, "#progress")
    assert (
        abs(float(page.locator(".headline strong").inner_text()[:-1]) - 100 * status.accuracy.estimate) <= 0.5
    )
    expect(page.get_by_text(status.advice.text)).to_be_visible()
    assert len(page.locator(".curve").get_attribute("points").split()) == 2
    assert page.locator(".figures td:nth-child(2)").all_text_contents() == ["30", "30", "30", "90"]
    recall = status.per_class[0].recall.estimate
    assert abs(float(page.locator("td:nth-child(4)").first.inner_text().split("%")[0]) - 100 * recall) <= 0.5
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert pd.read_csv(download.value.path())["label"].tolist() == [truth(i) for i in range(len(project))]

    page = visit(bo, "#progress")
    page.wait_for_selector(".verdict")
    assert "Download" not in page.content()


def test_every_review_list_is_editable(serve, project, visit, truth):
    project.tell({id_: truth(id_) for id_ in range(60)} | {3: "other"}, "bo")
    project.tell({1: "other"}, "cy")
    project.settle({70: "(skip)"}, by="bo")
    page = visit(serve(project), "#review")

    def edit(row, key):
        page.locator(".entry", has_text=f"ticket {row} says").press("Enter")
        page.wait_for_selector("dialog article")
        page.keyboard.press(key)
        expect(page.locator(".entry", has_text=f"Row {row} · ana")).to_be_visible()
        page.saved()
        return project.labels()[row]

    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".entry")).to_have_count(60)
    page.get_by_label("Class", exact=True).select_option("skip")
    expect(page.locator(".entry")).to_have_count(1)
    assert edit(70, "2") == "bug"
    page.get_by_role("link", name="Doubted").click()
    expect(page.get_by_text("Row 3 · the model suggests billing")).to_contain_text("is a mistake")
    assert edit(3, "1") == "billing"
    page.get_by_role("link", name="Conflicts").click()
    expect(page.get_by_text("bo: bug · cy: other")).to_be_visible()
    assert edit(1, "2") == "bug"
    page.get_by_role("link", name="Search").click()
    page.get_by_role("searchbox").fill("THANKS 200")
    expect(page.locator(".entry")).to_have_count(1)
    assert edit(200, "3") == "other"


def test_labelling_starts_before_every_text_is_embedded(serve, make, visit, minilm, monkeypatch):
    project = make([f"this is text number {i}" for i in range(6000)], encoder="minilm", prepare=False)
    begin, finish, done = threading.Event(), threading.Event(), []

    def embed(texts, _model):
        if len(texts) > 3:  # not the classes' names
            (begin if len(done) < project.rows_to_start else finish).wait()
            done.extend(texts)
        return np.random.default_rng(len(done)).normal(size=(len(texts), 384)).astype(np.float32)

    monkeypatch.setattr(embedding, "embed", embed)
    with project.preparing_in_background():
        try:
            page = visit(serve(project))
            expect(page.locator(".waiting")).to_contain_text(f"0 of the {project.rows_to_start:,}")
            begin.set()
            page.press("1")
            page.go("Progress")
            expect(
                page.get_by_text(f"{project.prepared():,} of 6,000 rows are prepared so far")
            ).to_be_visible()
        finally:
            begin.set()
            finish.set()


def test_answers_outlast_a_dead_server_and_a_closed_tab(command, project, visit):
    """The second start names no port, and must take the first one again."""
    running = command("-p", project.path)
    page = visit(running.people[0])
    expected = {page.press("1"): "billing"}
    running.kill()
    expect(page.get_by_role("alert")).to_contain_text("No connection")
    expected |= {page.press("2"): "bug", page.press("3"): "other"}
    page.press("1")
    page.press("u")
    expect(page.locator("#saved")).to_contain_text("unsaved")
    page.close()

    running.start()
    page = visit(running.people[0], beside=page)
    page.saved()
    assert project.labels().to_dict() == expected
    assert page.row not in expected


def test_a_full_disk_is_shown_and_loses_nothing(command, project, visit):
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip("only Linux can stop another process's files from growing")
    running = command("-p", project.path)
    page = visit(running.people[0])
    expected = {page.press("1"): "billing"}
    page.saved()
    before = resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    unsaved = {page.press("2"): "bug", page.press("3"): "other"}
    expect(page.get_by_role("alert")).to_contain_text("cannot save")
    expect(page.locator("#saved")).to_have_text("2 unsaved")
    assert project.labels().to_dict() == expected

    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, before)
    page.saved()
    expect(page.get_by_role("alert")).to_be_hidden()
    assert project.labels().to_dict() == expected | unsaved
