"""In Chromium: what the owner does after the start needs no terminal."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from fewlabels.web.links import PageSettings


@pytest.fixture
def llm():
    """A chat server on loopback that always says "bug", and the keys that it was sent."""
    keys = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            keys.append(self.headers["Authorization"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": '{"label": "bug"}'}}]}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", keys
        server.shutdown()


def test_colleagues_are_added_and_withdrawn(serve, project, visit, client):
    page = visit(serve(project), "#setup")
    for name in ("bo", "cy", "Bo"):
        expect(page.get_by_label("Colleague's name")).to_have_value("")
        page.get_by_label("Colleague's name").fill(name)
        page.keyboard.press("Enter")
    expect(page.get_by_text("Bo has a link already")).to_be_visible()
    links = {name: page.get_by_label(f"Link of {name}").input_value() for name in ("bo", "cy")}
    project.ask(3, "bo", "random", idle_seconds=600)
    page.button("Withdraw bo's link").click()
    expect(page.get_by_text("The link of bo no longer works")).to_be_visible()
    assert {name: client.get(link).status_code for name, link in links.items()} == {"bo": 403, "cy": 200}
    assert (project.pending("bo"), PageSettings.read(project.path).team) == ([], ["cy"])


def test_only_the_owner_may_use_setup(serve, project):
    _, bo = serve(project, "bo")
    posts = (
        "invite",
        "withdraw",
        "share",
        "upload",
        "append",
        "predict",
        "set_columns",
        "add_question",
        "plan_llm",
        "start_llm",
        "make_workbook",
        "add_answers",
    )
    assert {bo.post(call).status_code for call in posts} | {bo.get("setup").status_code} == {403}


def test_a_workbook_goes_out_and_its_answers_come_back_under_its_holders_name(
    command, project, visit, truth, tmp_path
):
    page = visit(command("-p", project.path).people[0], "#setup")
    page.get_by_label("Who fills it in").fill("bo")
    page.get_by_label("How many rows").fill("4")
    page.button("Make a workbook").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download batch-").click()
    download.value.save_as(path := tmp_path / "mail" / "from bo.xlsx")
    book = openpyxl.load_workbook(path)
    for id_, label, *_ in book.active.iter_rows(min_row=2):
        label.value = truth(id_.value)
    book.save(path)
    ids = project.pending("bo")

    page.get_by_label("Drop a file here").set_input_files(path)
    page.button("Add the rows of").click()
    expect(page.get_by_text("To store its answers, use “Drop answers here”")).to_be_visible()
    page.get_by_label("Drop answers here").set_input_files(path)
    expect(page.get_by_text("added 4 answers by bo")).to_be_visible()
    assert (len(project), project.labels().to_dict()) == (240, {id_: truth(id_) for id_ in ids})


@pytest.mark.filterwarnings("ignore:.*changed label")
def test_an_exports_corrections_are_the_owners_and_doubtful_cells_wait_for_a_click(
    serve, project, visit, tmp_path
):
    project.tell({0: "billing", 1: "bug", 2: "other"}, "bo")
    project.export(path := tmp_path / "out.csv")
    export = pd.read_csv(path, dtype=str)
    export.loc[0, "correction"], export.loc[1, "label"] = "bug", "other"
    export.to_csv(path, index=False)
    page = visit(serve(project), "#setup")
    page.get_by_label("Drop answers here").set_input_files(path)
    expect(page.get_by_text("added 1 answer by ana")).to_be_visible()
    assert project.labels().to_dict() == {0: "bug", 1: "bug", 2: "other"}
    page.button("Store 1 changed label").click()
    expect(page.get_by_text("out.csv: added 1 answer by ana; 2 added before")).to_be_visible()

    keyless = {"name": "list.csv", "mimeType": "", "buffer": b"row_id,label\n9,bug\n"}
    page.get_by_label("Drop answers here").set_input_files(keyless)
    page.button("Store the answers as they are").click()
    expect(page.get_by_text("list.csv: added 1 answer")).to_be_visible()
    assert project.labels().to_dict() == {0: "bug", 1: "other", 2: "other", 9: "bug"}


def test_rows_are_appended_and_a_question_is_added(command, make, tickets, visit):
    project = make(tickets.assign(team=["north", "south"] * 120))
    project.tell({0: "billing"})
    page = visit(command("-p", project.path).people[0], "#setup")
    more = pd.DataFrame({"text": ["a later ticket", "and another"], "team": "north", "label": ["bug", "bgu"]})
    upload = {"name": "more.csv", "mimeType": "text/csv", "buffer": more.to_csv(index=False).encode()}
    page.get_by_label("Drop a file here").set_input_files(upload)
    page.button("Add the rows of more.csv").click()
    page.button("Leave those rows unlabelled").click()
    expect(page.get_by_text("Added 2 rows")).to_be_visible()

    assert project.labels().to_dict() == {0: "billing", 240: "bug"}

    page.button("Ask one more question").click()
    page.get_by_label("Call the first question").fill("topic")
    page.get_by_label("Name", exact=True).fill("tone")
    page.get_by_label("Classes", exact=True).fill("calm, angry")
    page.button("Add the question").click()
    expect(page.get_by_text("Each row is asked for topic, tone")).to_be_visible()
    assert project.question("tone").classes == ["calm", "angry"]


@pytest.mark.filterwarnings("ignore:these rows differ")
def test_new_rows_are_labelled_for_download_and_a_file_that_differs_is_named(serve, make, visit):
    sizes = np.random.default_rng(0).normal(size=(260, 2))
    rows = pd.DataFrame(sizes, columns=["x", "y"])
    project = make(rows[:200].assign(label=np.where(rows.x[:200] > 0, "bug", "billing")))
    page = visit(serve(project), "#setup")
    later = pd.concat([rows[200:240], rows[240:] + 9]).to_csv(index=False)
    upload = {"name": "may.csv", "mimeType": "", "buffer": later.encode()}
    page.get_by_label("Drop a file here").set_input_files(upload)
    page.button("Label them without adding").click()
    expect(page.get_by_text("These rows differ from those")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_text("Download may-labelled.csv").click()
    labelled = pd.read_csv(download.value.path())
    expect(page.get_by_text(f"marked {labelled.unfamiliar.sum()} as unfamiliar")).to_be_visible()
    assert labelled.unfamiliar[40:].all()
    assert (labelled.label[:40] == np.where(labelled.x[:40] > 0, "bug", "billing")).mean() > 0.9
    assert len(project) == 200


def test_a_columns_reading_is_changed_and_every_answer_stays(serve, make, tickets, visit):
    days = [f"{1 + i % 12:02}/{1 + i % 11:02}/2026" for i in range(240)]
    project = make(tickets.assign(team=["north", "south"] * 120, day=days, label=None), ignore=["day"])
    project.tell({0: "billing"})
    page = visit(serve(project), "#setup")
    expect(page.get_by_label("Role of label")).to_be_disabled()
    page.get_by_label("Role of team").select_option("Left out")
    page.get_by_label("Role of day").select_option("Date")
    page.button("Save the columns").click()
    page.pause()
    page.locator(".question button").first.click()
    expect(page.get_by_text("The model now reads")).to_be_visible()
    roles = {name: role for name, role, _ in project.columns}
    assert roles == {"text": "text", "team": "left out", "day": "date", "label": "label"}
    page.go("Label")
    row = page.press("2")
    page.saved()
    assert project.labels().to_dict() == {0: "billing", row: "bug"}


def test_pictures_that_moved_are_found_again(serve, make, visit, tmp_path, dinov2):
    (tmp_path / "before").mkdir()
    for number in range(4):
        Image.new("L", (30, 20), 60 * number).save(tmp_path / "before" / f"{number}.png")
    project = make(tmp_path / "before", encoder=None)
    moved = (tmp_path / "before").rename(tmp_path / "after")
    page = visit(serve(project), "#setup")
    page.get_by_text("More options").click()
    page.get_by_label("Folder of the pictures").fill(str(moved))
    page.keyboard.press("Tab")
    page.button("Save the columns").click()
    expect(page.get_by_text("The model now reads")).to_be_visible()
    page.go("Label")
    page.wait_for_selector("img[data-state=shown]")


def test_an_llm_is_asked_only_after_the_plan_is_shown_and_its_key_is_not_stored(serve, project, visit, llm):
    url, keys = llm
    page = visit(serve(project), "#setup")
    for words, value in {"Address": url, "Model": "tiny", "Key": "sk-made-up", "Rows": "12"}.items():
        page.get_by_label(words, exact=True).fill(value)
    page.button("See what would be sent").click()
    expect(page.button("Send the rows")).to_be_visible()
    assert not keys
    page.button("Send the rows").click()
    expect(page.get_by_text("Stored 12 hints")).to_be_visible()
    assert (set(keys), project.hints()["tiny"].count()) == ({"Bearer sk-made-up"}, 12)
    stored = [path.read_bytes() for path in project.path.rglob("*") if path.is_file()]
    stored.append(page.evaluate("JSON.stringify([localStorage, sessionStorage])").encode())
    assert not any(b"sk-made-up" in each for each in stored)
