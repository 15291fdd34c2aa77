"""In Chromium: numbers, pictures, the grid, hints and goals."""

import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from fewlabels import Project, load_model


def tiles(page):
    page.wait_for_selector(".tile")
    return [int(id_) for id_ in page.locator(".tile").evaluate_all("all => all.map(it => it.dataset.row)")]


@pytest.fixture
def measurements(make):
    rows = pd.DataFrame(
        np.random.default_rng(0).uniform(1, 9, (200, 2)).round(2), columns=["width", "height"]
    )
    return make(rows, None, regression=True), rows["width"] * 3 + rows["height"]


def test_a_number_is_typed_as_people_type_it(serve, measurements, visit):
    project, _ = measurements
    page = visit(serve(project))
    expected = {page.press(*"3,5", "Enter"): 3.5, page.press(*"-12%", "Enter"): -12}
    row = page.row
    page.keyboard.type("1,234\n")
    expect(page.locator(".number .error")).to_contain_text("two ways")
    expect(page.get_by_label("Number", exact=True)).to_have_value("1,234")
    assert page.press("Backspace", "Enter") == row
    page.press("ArrowLeft")
    page.saved()
    assert (page.row, project.labels().to_dict()) == (row, expected)


def test_figures_and_a_slipped_decimal_point_for_numbers(serve, measurements, visit):
    project, truth = measurements
    project.tell(truth[:60].to_dict() | {7: truth[7] * 10}, "bo")
    page = visit(serve(project), "#review/doubted")
    expect(page.locator(".entry").first).to_contain_text("Row 7 · the model suggests")
    page.locator(".entry").first.click()
    page.wait_for_selector("dialog article")
    page.keyboard.type(f"{truth[7]}\n")
    page.saved()
    assert project.labels()[7] == truth[7]
    page.go("Progress")
    status = project.status()
    expect(page.get_by_text("R², the share")).to_contain_text(f"{status.r2.estimate:.2f}")
    assert float(page.locator(".headline strong").inner_text()) == pytest.approx(
        status.error.estimate, rel=0.01
    )


def test_a_folder_of_pictures_is_shown_upright_and_without_its_subfolders(command, dinov2, visit, tmp_path):
    (tmp_path / "photos/secret").mkdir(parents=True)
    (tmp_path / "photos/hidden").mkdir()
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (60, 20), "red").save(tmp_path / "photos/secret/a.jpg", exif=turned)
    Image.new("CMYK", (20, 60)).save(tmp_path / "photos/hidden/b.tiff")
    page = visit(command("photos", "--classes", "cat,dog").people[0])
    for _ in range(2):
        expect(page.locator("article img")).to_have_js_property("naturalHeight", 60)
        assert not {"secret", "hidden"} & set(page.locator("main").inner_text().replace("/", " ").split())
        page.press("1")
    page.saved()
    assert set(Project.open(tmp_path / "photos.fewlabels").labels().index) == {
        "secret/a.jpg",
        "hidden/b.tiff",
    }


def test_pictures_are_shown_beside_ones_own_features_and_a_broken_one_is_named(serve, make, visit, tmp_path):
    (tmp_path / "photos").mkdir()
    for name in ("a.png", "b.png"):
        Image.new("L", (30, 20)).save(tmp_path / "photos" / name)
    project = make(tmp_path / "photos", features=np.eye(2), encoder=None)
    (tmp_path / "photos/b.png").write_bytes(b"not a picture")
    page = visit(serve(project))
    for _ in range(2):
        if page.row == "a.png":
            expect(page.locator("article img")).to_have_js_property("naturalWidth", 30)
        else:
            expect(page.get_by_text("b.png cannot be shown")).to_be_visible()
        page.press("s")


def test_the_grid_confirms_a_page_and_asks_the_wrong_rows_one_by_one(serve, project, visit, truth):
    project.tell({id_: truth(id_) for id_ in range(12)}, "bo")
    page = visit(serve(project), "#grid")
    marked, *undone = tiles(page)
    page.locator(".tile").first.click()
    page.pause()
    page.keyboard.press("Enter")
    assert page.row == marked
    expect(page.locator(".last:visible")).to_contain_text(f"{len(undone)} rows")
    page.keyboard.press("u")
    expect(page.locator(".tile:visible")).to_have_count(len(undone))
    page.saved()
    assert len(project.labels()) == 12

    wrong, *right = tiles(page)
    assert {wrong, *right} == set(undone)
    page.locator(".tile").first.click()
    page.pause()
    page.button(f"Confirm {len(right)} as {truth(wrong)}").dblclick()
    other = str((wrong + 1) % 3 + 1)
    assert {page.press(other), page.press(other)} == {wrong, marked}
    page.saved()
    told = project.history().query("by == 'ana' and not undone").set_index("id")
    assert told["origin"].to_dict() == dict.fromkeys(right, "grid") | {wrong: "page", marked: "page"}
    assert told["label"].to_dict() == {id_: truth(id_) for id_ in right} | dict.fromkeys(
        [wrong, marked], truth(wrong + 1)
    )


def test_a_random_sample_never_reaches_the_grid(serve, project, visit, truth):
    project.tell({id_: truth(id_) for id_ in range(12)}, "bo")
    sample = project.check(3, "ana", idle_seconds=600).ids
    ana = serve(project)
    assert "random sample" in ana.answer(sample[0], "bug", action="grid")
    page = visit(ana, "#grid")
    assert {page.press("1") for _ in sample} == set(sample)
    assert tiles(page)


def test_hints_are_hidden_until_asked_for_and_then_judged(serve, make, tickets, visit, truth):
    project = make(
        tickets.assign(gpt=["bug" if i % 6 == 0 else truth(i) for i in tickets.index]), hint_column="gpt"
    )
    project.tell({id_: truth(id_) for id_ in range(60)}, "bo")
    page = visit(serve(project))
    hint = project.hints([page.row])["gpt"].item()
    assert "gpt" not in page.content()
    page.keyboard.press("t")
    expect(page.locator(".hint")).to_have_text(f"gpt: {hint}")
    page.press("s")
    assert "gpt" not in page.content()

    page.go("Progress")
    expect(page.locator("tr", has_text="gpt")).to_contain_text("bug instead of billing")
    page.go("See the rows where a hint is overruled")
    expect(page.locator(".entry").last).to_contain_text(re.compile(r"gpt says bug.*% confidence"))
    expect(page.get_by_text(f"{len(project.overruled())} rows.")).to_be_visible()
    expect(page.locator(".entry", has_text="ticket 6 says").locator(".chip")).to_have_text("billing")


def test_a_goal_is_set_followed_and_reported(serve, project, visit, truth, tickets):
    project.tell({id_: truth(id_) for id_ in range(12)}, "bo")
    page = visit(serve(project), "#progress")
    page.button("Set a goal").click()
    page.get_by_label("Goal", exact=True).and_(page.locator("select")).select_option("find")
    page.get_by_label("Class to find").select_option("bug")
    for slip in ("800", "0.95"):
        page.get_by_label("Target").fill(slip)
        page.button("Save").click()
        expect(page.locator("dialog input:invalid")).to_be_focused()
        page.pause()
    page.get_by_label("Target").fill("80")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The goal is not met yet")).to_be_visible()
    while not (goal := project.status().goal).met:
        project.tell({id_: truth(id_) for id_ in project.ask(30, "bo").ids}, "bo")
    expect(page.locator(".goal-text")).to_have_text(goal.text)
    expect(page.get_by_role("img", name="found in")).to_be_visible()
    expect(page.locator(".headline, th:text-is('Recall')")).to_have_count(0)  # the model's, not the goal's
    page.button("Change the goal").click()
    expect(page.get_by_label("Class to find")).to_have_value("bug")
    expect(page.get_by_label("Target")).to_have_value("80")
    page.keyboard.press("Escape")

    def download(words):
        with page.expect_download() as downloaded:
            page.button(words).click()
        return downloaded.value.path()

    assert "bo" in download("Download report").read_text(encoding="utf-8")
    assert load_model(download("Download model")).predict(tickets[:3]).tolist() == list(map(truth, range(3)))
    page.go("Label")
    expect(page.locator(".notice")).to_contain_text("The goal is met")


def test_references_are_downloaded_as_ris(serve, make, tickets, visit, tmp_path):
    records = "".join(f"TY  - JOUR\nTI  - {text}\nER  - \n\n" for text in tickets["text"][:30])
    (tmp_path / "studies.ris").write_text(records, encoding="utf-8")
    project = make(tmp_path / "studies.ris", ["include", "exclude"])
    project.tell({0: "include", 1: "exclude"})
    page = visit(serve(project), "#progress")
    with page.expect_download() as downloaded:
        page.button("Download RIS").click()
    written = downloaded.value.path().read_text(encoding="utf-8")
    assert (written.count("TY  - JOUR"), written.count("KW  - fewlabels: include")) == (30, 1)


def test_the_goal_best_is_set_and_lists_the_promising_rows(serve, measurements, visit):
    project, truth = measurements
    project.tell(truth[:15].to_dict(), "bo")
    page = visit(serve(project), "#progress")
    page.button("Set a goal").click()
    page.get_by_label("Goal", exact=True).and_(page.locator("select")).select_option("best")
    page.get_by_label("Best result").select_option("lowest")
    page.button("Save").click()
    expect(page.locator(".goal-text")).to_contain_text(f"row {truth[:15].idxmin()},")
    first = project.status().goal.best.promising[0]
    expect(page.get_by_role("rowheader").first).to_have_text(f"Row {first.id}{first.settings}")
