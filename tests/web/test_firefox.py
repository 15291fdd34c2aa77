"""The main flow in Firefox, which speaks WebDriver BiDi by itself and so needs no driver."""

import itertools
import json
import os
import shutil
import socket
import subprocess

import pandas as pd
import pytest
from websockets.sync.client import connect

from fewlabels import Project

ENTER = "\ue006"
# With a proxy that nothing serves, Firefox's own background requests stay on this machine.
PREFERENCES = {"network.proxy.type": 1, "network.proxy.socks": "127.0.0.1", "network.trr.mode": 5}


class Firefox:
    def __init__(self, line, until):
        self._line, self._until, self._numbers = line, until, itertools.count()
        self.errors = []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.tab = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **parameters):
        number = next(self._numbers)
        self._line.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self._line.recv())).get("id") != number:
            if message["params"].get("type") == "javascript":
                self.errors.append(message["params"]["text"])
        # A page that is being replaced cannot run a script. The caller tries again.
        assert message["type"] == "success" or method == "script.evaluate", message
        return message.get("result", {})

    def evaluate(self, expression):
        reply = self.call(
            "script.evaluate", expression=expression, target={"context": self.tab}, awaitPromise=True
        )
        return reply.get("result", {})

    def find(self, selector, text=""):
        found = f"[...document.querySelectorAll({selector!r})].find(it => it.textContent.includes({text!r}))"
        return {"sharedId": self._until(lambda: self.evaluate(found).get("sharedId"))}

    def click(self, selector, text="", times=1):
        move = {
            "type": "pointerMove",
            "x": 0,
            "y": 0,
            "origin": {"type": "element", "element": self.find(selector, text)},
        }
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")] * times
        self._perform("pointer", [move, *presses])

    def type(self, keys):
        self._perform("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def row(self, after=None):
        self.find(f"main article:not([data-row='{after}'])")
        return int(self.evaluate("document.querySelector('main article').dataset.row")["value"])

    def _perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.call("input.performActions", context=self.tab, actions=[source])


@pytest.fixture
def firefox(tmp_path_factory, until):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("Firefox is not on PATH")
    profile = tmp_path_factory.mktemp("firefox")
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        preferences = PREFERENCES | {
            "network.proxy.socks_port": unserved.getsockname()[1],
            "browser.download.folderList": 2,
            "browser.download.dir": str(profile),
        }
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(it)});\n" for name, it in preferences.items())
        (profile / "user.js").write_text("".join(lines), encoding="utf-8")
        words = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
        with subprocess.Popen(
            words, env=os.environ | {"HOME": str(profile)}, stderr=subprocess.DEVNULL
        ) as process:
            try:
                notice = profile / "WebDriverBiDiServer.json"
                where = json.loads(until(lambda: notice.exists() and notice.read_bytes()))
                with connect(
                    f"ws://{where['ws_host']}:{where['ws_port']}/session", proxy=None, max_size=None
                ) as line:
                    browser = Firefox(line, until)
                    browser.downloads = profile
                    yield browser
            finally:
                process.terminate()


def test_from_a_file_to_the_export(firefox, command, tickets, tmp_path, tmp_path_factory, until):
    tickets.to_csv(source := tmp_path_factory.mktemp("elsewhere") / "tickets.csv", index=False)
    link = command("--encoder", "words").people[0].link
    firefox.call("browsingContext.setViewport", context=firefox.tab, viewport={"width": 1280, "height": 900})
    firefox.call("browsingContext.navigate", context=firefox.tab, url=link, wait="complete")
    firefox.call(
        "input.setFiles", context=firefox.tab, element=firefox.find("[type=file]"), files=[str(source)]
    )
    firefox.find("td", tickets.text[0])
    firefox.click("textarea")
    firefox.type(f"billing{ENTER}bug{ENTER}other")
    firefox.click("button", "Begin")

    first = firefox.row()
    firefox.type("1")
    second = firefox.row(after=first)
    firefox.click(".option", "bug", times=2)
    third = firefox.row(after=second)
    firefox.type("3")
    fourth = firefox.row(after=third)
    firefox.type("u")
    assert firefox.row(after=fourth) == third

    firefox.click("a", "Review")
    firefox.click(".entry", f"Row {first} ")
    firefox.find("dialog article")
    firefox.type("3")
    firefox.find(".entry .chip", "other")
    firefox.find("#saved[data-state=saved]")
    expected = {first: "other", second: "bug"}
    assert Project.open(tmp_path / "tickets.fewlabels").labels().to_dict() == expected

    firefox.click("a", "Progress")
    firefox.find(".panel", "Not yet")
    firefox.click("button", "Download CSV")
    export = firefox.downloads / "tickets-labelled.csv"
    until(lambda: export.exists() and export.read_bytes().count(b"\n") > len(tickets))
    assert pd.read_csv(export)["label"][list(expected)].to_dict() == expected
    assert not firefox.errors
