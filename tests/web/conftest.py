import json
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import httpx
import pandas as pd
import pytest

from fewlabels import Project
from fewlabels.web import addresses
from fewlabels.web.app import make_app
from fewlabels.web.links import issue_links
from fewlabels.web.server import server_for
from fewlabels.web.worker import Local

WORDS = {"billing": "invoice refund charged", "bug": "crash error freezes", "other": "hello thanks office"}
PATIENCE_SECONDS = 120  # only a failing test waits this long
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


class Person:
    """Makes the requests that the page does."""

    def __init__(self, link, client):
        self.link = link
        self.site, self.token = link.split("/?token=")
        self.http = client

    def get(self, name, headers=None, **query):
        return self.http.get(f"{self.site}/{self.token}/api/{name}", params=query, headers=headers)

    def post(self, call, headers=None, **values):
        return self.http.post(f"{self.site}/{self.token}/api/{call}", json=values, headers=headers)

    def lock(self, **values):
        return self.post("turn", **values).raise_for_status().json()

    def rows(self):
        return until(lambda: self.turn(active=True)["queue"])

    def answer(self, id_, *names):
        return self.post("turn", action="answer", id=str(id_), label=[json.dumps(name) for name in names])


class Command:
    """`fewlabels label` as a process of its own. It starts again on the same port."""

    def __init__(self, words, folder, client):
        self._words = [sys.executable, "-m", "fewlabels", "label", "--no-browser", *map(str, words)]
        self._folder = folder
        self._client = client
        self._port = 0

    def start(self):
        words = [*self._words, "--port", str(self._port)]
        self.process = subprocess.Popen(words, cwd=self._folder, stdout=subprocess.PIPE, encoding="utf-8")
        self.printed = ""
        while "Ctrl+C" not in self.printed:
            self.printed += (line := self.process.stdout.readline())
            assert line, self.printed
        self.people = [Person(link, self._client) for link in re.findall(r"http://\S+", self.printed)]
        self._port = httpx.URL(self.people[0].site).port
        return self

    def kill(self):
        self.process.kill()
        if not self.process.stdout.closed:
            self.process.communicate()  # returns only when the model's process has let go of the pipe too


@pytest.fixture(name="until")
def until_fixture():
    return until


@pytest.fixture(scope="session")
def client():
    with httpx.Client(timeout=PATIENCE_SECONDS, trust_env=False) as client:
        yield client


@pytest.fixture
def tickets():
    return pd.DataFrame({"text": [f"ticket {i} says {list(WORDS.values())[i % 3]}" for i in range(240)]})


@pytest.fixture
def truth():
    return lambda id_: list(WORDS)[int(id_) % 3]


@pytest.fixture
def make(tmp_path, tickets):
    def make(data=tickets, classes=tuple(WORDS), **options):
        return Project.create(data, tmp_path / "tickets.fewlabels", classes, **{"encoder": "words"} | options)

    return make


@pytest.fixture
def project(make):
    return make()


@pytest.fixture
def serve(client):
    """Serves a project from a thread, on loopback. Returns ana, who owns it, and then the team."""
    with ExitStack() as stack:

        def serve(project, *team, url=None, **options):
            listener = stack.enter_context(addresses.listen(addresses.LOOPBACK, 0))
            port = listener.getsockname()[1]
            links = issue_links(project.path, "ana", team)
            site = addresses.site_of(addresses.LOOPBACK, port, url)
            server = server_for(
                make_app(stack.enter_context(project), Local(project), site, links, **options)
            )
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            people = [Person(f"http://127.0.0.1:{port}/?token={link.token}", client) for link in links]
            return people if team else people[0]

        yield serve


@pytest.fixture
def command(tmp_path, client):
    with ExitStack() as stack:

        def command(*words):
            running = Command(words, tmp_path, client)
            stack.callback(running.kill)
            return running.start()

        yield command


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a person's link. A script's error, or a request to any other site, fails the test."""
    faults, contexts = [], []

    def visit(person, view="", **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda request: person.site in request.url or faults.append(request.url))
        page.goto(person.link + view)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults
