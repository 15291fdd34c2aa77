"""The start screen, through `fewlabels label` in a folder with no project."""

import re
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from fewlabels import Project
from fewlabels.web.app import MAX_REQUEST_BYTES
from fewlabels.web.start import MAX_UPLOAD_BYTES

DROP = """([name, text]) => {
    const data = new DataTransfer();
    data.items.add(new File([text], name));
    return data;
}"""


@pytest.fixture
def start(command):
    return lambda *words: command("--encoder", "words", *words)


def set_role(page, column, role):
    with page.expect_response("**/preview?"):
        page.get_by_label(f"Role of {column}", exact=True).select_option(role)
    expect(page.locator(".stale")).to_have_count(0)


def test_a_dropped_file_becomes_a_project_with_the_roles_chosen(start, visit, tickets, truth, tmp_path):
    labels = list(map(truth, tickets.index))
    rows = tickets.assign(key=[f"T{i}" for i in tickets.index], old=pd.Series(labels[:9]), gpt=labels, p=0.9)
    (tmp_path / "März.csv").write_text("another file\nof the same name\n", encoding="utf-8")
    running = start("--by", "ana")
    page = visit(running.people[0])
    dropped = page.evaluate_handle(DROP, ["März.csv", rows.assign(w=1.5).to_csv(sep=";", index=False)])
    page.dispatch_event(".drop-zone", "drop", {"dataTransfer": dropped})
    expect(page.locator("td").first).to_have_text(tickets.text[0])
    for column, role in {
        "key": "id",
        "old": "label",
        "gpt": "hint",
        "p": "confidence",
        "w": "weight",
    }.items():
        set_role(page, column, role)
    expect(page.get_by_text("240 rows, 9 labelled already")).to_be_visible()
    page.get_by_label("Role of gpt").select_option("id")  # its values repeat
    expect(page.locator(".question .error")).to_contain_text("gpt")
    expect(page.get_by_label("Role of gpt")).to_have_value("hint")

    page.get_by_label("Classes", exact=True).fill("billing: invoices: all of them\nbug\nother")
    page.get_by_label("Goal").select_option("find")
    page.get_by_label("Class to find").select_option("bug")
    page.button("Begin").dblclick()
    row = page.press("2")
    page.saved()
    project = Project.open(*tmp_path.glob("*.fewlabels"))
    assert project.descriptions == {"billing": "invoices: all of them", "bug": "", "other": ""}
    assert (len(project.labels()), project.labels()[row], project.status().people) == (10, "bug", {"ana": 1})
    assert project.hint_sources == ["gpt"]
    assert project.columns[-1][:2] == ("w", "weight")
    assert project.goal.startswith("find:label=bug")
    assert (tmp_path / "März.csv").read_text(encoding="utf-8").startswith("another file")
    assert running.people[0].get("start").status_code == 403
    assert page.url.startswith(running.read_links().people[0].link)


def test_an_ambiguous_workbook_asks_its_question(start, visit, tickets, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        tickets[:30].to_excel(book, sheet_name="Spring", index=False)
        tickets[30:70].to_excel(book, sheet_name="Autumn", index=False)
    page = visit(start().people[0])
    page.button("book.xlsx").click()
    page.wait_for_selector(".question button")
    expect(page.button("Begin")).to_be_disabled()
    page.pause()
    page.button("Autumn").click()
    expect(page.locator("td").first).to_have_text(tickets.text[30])
    page.get_by_label("A number").check()
    page.button("Begin").click()
    expect(page.get_by_label("Number", exact=True)).to_be_focused()
    assert len(Project.open(tmp_path / "book.fewlabels")) == 40


def test_a_question_about_the_labels_and_an_option(start, visit, tickets, tmp_path):
    rows = tickets.assign(label=["bug"] * 10 + ["-1"] * 230).to_csv(index=False)
    (tmp_path / "tickets.csv").write_text(rows, encoding="utf-8")
    page = visit(start("--classes", "bug,other").people[0])
    page.button("tickets.csv").click()
    expect(page.locator(".chip")).to_have_text(["bug", "other"])
    page.get_by_text("More options").click()
    page.get_by_label("Header row").fill("0")
    page.keyboard.press("Tab")
    expect(page.get_by_text("241 rows")).to_be_visible()
    page.get_by_label("Header row").fill("")
    page.keyboard.press("Tab")
    expect(page.get_by_text("240 rows")).to_be_visible()
    page.button("Begin").click()
    page.button("They have no label yet").click()
    page.button("Begin").click()
    page.wait_for_selector("article")
    assert Project.open(tmp_path / "tickets.fewlabels").status().classes == {"bug": 10, "other": 0}


def test_a_stray_label_is_settled_with_a_button_and_no_message_names_an_option(
    start, visit, tickets, tmp_path
):
    tickets.assign(label=pd.Series(["bug", "other", "bgu"])).to_csv(tmp_path / "tickets.csv", index=False)
    page = visit(start("--classes", "bug,other").people[0])
    page.button("tickets.csv").click()
    page.get_by_text("More options").click()
    page.get_by_label("Header row").fill("999")
    page.keyboard.press("Tab")
    expect(page.locator(".question")).to_contain_text("“Header row” 999 is past the end")
    page.button("Begin").click()
    expect(page.locator(".question")).to_contain_text("“bgu” (1 row)")
    assert "--" not in page.locator("main").inner_text()
    page.button("Read it as bug").click()
    page.button("Begin").click()
    page.wait_for_selector("article")
    assert Project.open(tmp_path / "tickets.fewlabels").status().classes == {"bug": 2, "other": 1}


def test_typed_classes_are_read_as_meant_and_the_form_outlasts_a_reload(start, visit, tickets, tmp_path):
    tickets.assign(label="old").to_csv(tmp_path / "tickets.csv", index=False)
    page = visit(start("--goal", "accuracy:at_least=0.9").people[0])
    page.button("tickets.csv").click()
    set_role(page, "label", "text")
    typings = {
        "billing: invoices, charges and refunds": ["billing"],
        "spam, Spam, ham": ["spam", "ham"],
        "spam: adverts, ham: normal": ["spam", "ham"],
    }
    for typed, names in typings.items():
        page.get_by_label("Classes", exact=True).fill(typed)
        expect(page.locator(".chip")).to_have_text(names)
    page.reload()
    expect(page.get_by_label("Role of label")).to_have_value("text")
    page.button("Begin").click()
    page.wait_for_selector("article")
    project = Project.open(tmp_path / "tickets.fewlabels")
    assert (project.descriptions, len(project.labels())) == ({"spam": "adverts", "ham": "normal"}, 0)
    assert project.goal == "accuracy:at_least=0.9"


def test_a_download_is_announced_before_it_starts(command, visit, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / ".empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    texts = [f"Я не могу войти в свою учётную запись уже {i} дней" for i in range(40)]
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "tickets.csv", index=False)
    page = visit(command().people[0])
    page.button("tickets.csv").click()
    expect(page.locator("footer")).to_contain_text(re.compile(r"multilingual.*\d+ MB"))
    page.get_by_text("More options").click()
    page.get_by_label("Text encoder").select_option("words")
    expect(page.locator("footer")).not_to_contain_text("MB")


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="only Linux lists a process's libraries")
def test_the_server_never_loads_the_encoder(command, minilm, tickets, tmp_path):
    tickets.to_csv(tmp_path / "tickets.csv", index=False)
    running = command("--encoder", "minilm")
    for call in ("preview", "create"):
        running.people[0].post(call, file="tickets.csv").raise_for_status()
    assert running.read_links().people[0].rows()
    assert "onnxruntime" not in Path(f"/proc/{running.process.pid}/maps").read_text(encoding="utf-8")


def test_a_project_opens_on_its_own_port_with_its_own_links(command, project, visit):
    earlier = command("-p", project.path, "--by", "bo,cy")
    earlier.kill()
    running = command("--start", port=None)
    (screen,) = running.people
    page = visit(screen, also=earlier.people[0])
    page.button("tickets.fewlabels").click()
    page.wait_for_selector("article")
    assert page.url == earlier.people[0].link
    assert earlier.people[1].get("state").json()["person"] == "bo"


def test_only_the_upload_may_be_large_and_it_stays_in_the_folder(start, client, tmp_path):
    running = start()
    owner, before = running.people[0], set(tmp_path.parent.iterdir())
    upload, large = f"{owner.site}/{owner.token}/api/upload", b"text\n" + b"a row\n" * MAX_REQUEST_BYTES
    assert client.post(f"{owner.site}/wrong/api/upload?name=a.csv", content=b"a").status_code == 403
    for _ in range(2):
        assert client.post(upload, params={"name": "../.a.csv"}, content=large).json() == {"name": "a.csv"}
    assert client.post(upload, params={"name": ".."}, content=b"a").status_code == 400
    assert owner.post("preview", file="a.csv", padding="x" * MAX_REQUEST_BYTES).status_code == 413
    assert owner.post("preview", file=f"../{tmp_path.name}/a.csv").status_code == 400
    assert owner.post("create", file="a.csv", choices={"path": "elsewhere"}).status_code == 400

    connection = HTTPConnection(owner.site.removeprefix("http://"))
    with closing(connection):
        headers = {"Content-Length": str(MAX_UPLOAD_BYTES + 1)}
        connection.request("POST", f"/{owner.token}/api/upload?name=b.csv", headers=headers)
        assert connection.getresponse().status == 413

    running.process.terminate()
    running.process.wait()
    assert (list(tmp_path.iterdir()), set(tmp_path.parent.iterdir())) == ([], before)
