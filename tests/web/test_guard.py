"""Who may ask the server for what."""

import os
import stat
from types import SimpleNamespace

import pandas as pd
import pytest

from fewlabels import InputError
from fewlabels.web import addresses
from fewlabels.web.app import MAX_REQUEST_BYTES
from fewlabels.web.links import FILE_NAME, issue_links

SKIP = {"action": "skip", "ids": ["0"], "at": 1e9}


def test_every_request_needs_a_token(serve, project, client):
    ana = serve(project)
    for path in (
        "/",
        "/?token=",
        "/?token=é",
        "/api/state",
        "/static/js/main.js",
        f"/{ana.token[:-1]}/api/state",
    ):
        assert client.get(ana.site + path).status_code == 403
    assert client.get(f"{ana.site}/wrong/api/state?token={ana.token}").status_code == 403
    assert client.post(f"{ana.site}/wrong/api/turn", json={"actions": [SKIP]}).status_code == 403
    assert project.history().empty
    page = client.get(ana.link)
    assert page.status_code == 200
    assert "default-src 'none'" in page.headers["content-security-policy"]


def test_other_hosts_and_origins_are_refused_even_with_the_token(serve, project):
    ana = serve(project)
    for headers in (
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert ana.post("turn", headers, actions=[SKIP]).status_code == 403
    assert project.history().empty
    assert ana.get("state", {"Origin": ana.site}).status_code == 200
    assert ana.get("state", {"Host": "localhost:9000", "Origin": "http://localhost:9000"}).status_code == 200


def test_a_proxy_in_front_is_named_with_url(serve, project):
    ana = serve(project, url="https://Labels.example.org/")
    origin = {"Origin": "https://labels.example.org"}
    assert ana.get("state", origin).status_code == 200
    assert ana.get("state", origin | {"Host": "labels.example.org"}).status_code == 200
    with pytest.raises(InputError, match="not a web address"):
        addresses.site_of("127.0.0.1", 1, "labels.example.org")


def test_shared_links_use_the_office_network(monkeypatch):
    ips = [SimpleNamespace(ip=ip, is_IPv4=True) for ip in ("127.0.0.1", "172.17.0.1", "192.168.1.5")]
    monkeypatch.setattr(addresses.ifaddr, "get_adapters", lambda: [SimpleNamespace(ips=ips)])
    site = addresses.site_of(addresses.EVERYWHERE, 8642)
    assert site.url == "http://192.168.1.5:8642"
    assert {"172.17.0.1", "localhost"} <= site.hosts


def test_only_the_owner_exports_or_changes_classes(serve, make):
    project = make(classes=None, labels={0: "billing", 1: "bug"})  # any label could start a class here
    ana, bo = serve(project, "bo")
    assert bo.get("export", format="csv").status_code == 403
    assert bo.post("add_class", name="spam").status_code == 403
    for call in ("edit_class", "merge_class", "remove_class", "set_goal", "cancel_check", "release"):
        assert bo.post(call, key=0, into=1, name="spam", person="ana").status_code == 403
    assert bo.act("answer", 5, label="spam")
    assert project.classes == ["billing", "bug"]
    assert ana.post("add_class", name="spam").is_success
    assert not bo.answer(5, "spam")
    assert len(ana.get("export", format="csv").text.splitlines()) == len(project) + 1


def test_links_last_until_new_ones_are_made(tmp_path):
    owner, bo = issue_links(tmp_path, "ana", ["bo", "ana"])
    assert issue_links(tmp_path, "ana", ["cy", "bo"])[::2] == [owner, bo]
    assert issue_links(tmp_path, "bo", [])[0].token not in (owner.token, bo.token)
    assert os.name == "nt" or stat.S_IMODE((tmp_path / FILE_NAME).stat().st_mode) == 0o600
    (tmp_path / FILE_NAME).write_text("{damaged", encoding="utf-8")
    with pytest.raises(InputError, match="--new-links"):
        issue_links(tmp_path, "ana", [])
    assert issue_links(tmp_path, "ana", [], anew=True)[0].token != owner.token


def test_only_pictures_that_a_row_names_are_served(serve, make, tmp_path, client):
    folder = tmp_path / "pictures"
    (folder / "more").mkdir(parents=True)
    for name in ("a.png", "more/b é.JPG", "unnamed.png", "notes.txt", "drawing.svg", "../outside.png"):
        (folder / name).write_bytes(name.encode())
    (folder / "link.png").symlink_to(tmp_path / "outside.png")
    served = {"a.png": "a.png", "more\\b é.JPG": "more/b é.JPG", str(folder / "a.png"): "a.png"}
    refused = [
        "../outside.png",
        str(tmp_path / "outside.png"),
        "link.png",
        "notes.txt",
        "drawing.svg",
        "no.png",
    ]
    cells = [*served, *refused]
    ana = serve(make(pd.DataFrame({"file": cells, "size": range(len(cells))}), use=["size"]), images=folder)
    replies = {cell: ana.get("image", id=row, column="file") for row, cell in enumerate(cells)}
    assert {cell: reply.text for cell, reply in replies.items() if reply.status_code != 404} == served
    assert ana.get("image", id=0, column="unnamed.png").status_code == 404
    assert client.get(f"{ana.site}/{ana.token}/static/%2e%2e/app.py").status_code == 404


def test_bad_requests_are_refused_and_store_nothing(serve, project, client):
    ana = serve(project)
    url = f"{ana.site}/{ana.token}/api/turn"
    for body in (b"", b"{}", b"[]", b"\xff", b"[" * 100_000, b'{"have": ["\\ud800"]}'):
        assert client.post(url, content=body).status_code == 400
    labels = (None, "", [], [None], [-1], [99], [True], ["bug"], [0, 1], {})
    actions = [
        7,
        SKIP | {"action": "burn"},
        SKIP | {"ids": [0]},
        SKIP | {"ids": ["no such row"]},
        *(SKIP | {"at": at} for at in (None, "now", -1, 1e300)),
        *(SKIP | {"action": "answer", "label": label} for label in labels),
    ]
    assert all(ana.turn(actions=actions)["refusals"])
    assert ana.post("turn", actions=[SKIP], padding="x" * MAX_REQUEST_BYTES).status_code == 413
    assert project.history().empty
    assert ana.turn(actions=[actions[1], SKIP])["refusals"][1] is None
