import re
import shlex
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
from fewlabels.web.app import make_app, server_for
from fewlabels.web.links import PageSettings, issue_links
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
    "--no-proxy-server",
]


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


class Tab:
    """A page in the browser, with the steps that many tests take. Anything else goes to Playwright's page."""

    def __init__(self, page):
        self.page = page
        self.last_key = None

    def __getattr__(self, name):
        return getattr(self.page, name)

    @property
    def row(self):
        id_ = self.locator("main article").get_attribute("data-row")
        return int(id_) if id_.isdigit() else id_

    def press(self, *keys):
        """Returns the row that the keys were for, once another has taken its place."""
        row = self.row
        if keys[0] == self.last_key:
            self.wait_for_timeout(350)  # or the page takes it for a bounce of the key
        self.last_key = keys[-1]
        for key in keys:
            self.keyboard.press(key)
        self.leaves(row)
        return row

    def leaves(self, row):
        self.locator(f"main article[data-row='{row}']").wait_for(state="detached")

    def saved(self):
        self.locator("#saved[data-state=saved]").wait_for()

    def button(self, name, **options):
        return self.get_by_role("button", name=name, **options)

    def go(self, link):
        self.get_by_role("link", name=link, exact=True).click()

    def pause(self):
        """Long enough for the next click to be a new one, and for a stray one to have had its effect."""
        self.wait_for_timeout(700)


class Person:
    """Makes the requests that the page does."""

    def __init__(self, link, client):
        self.link = link
        self.site, self.token = link.split("/?token=")
        self.http = client
        self._keys = {}

    def get(self, name, headers=None, **query):
        return self.http.get(f"{self.site}/{self.token}/api/{name}", params=query, headers=headers)

    def post(self, call, headers=None, **values):
        return self.http.post(f"{self.site}/{self.token}/api/{call}", json=values, headers=headers)

    def turn(self, **values):
        return self.post("turn", **{"actions": []} | values).raise_for_status().json()

    def rows(self):
        return until(lambda: self.turn(active=True)["queue"])

    def act(self, action, *ids, **values):
        """Why the action is refused, or None."""
        action = {"action": action, "ids": list(map(str, ids)), "at": time.time()} | values
        return self.turn(actions=[action], active=True)["refusals"][0]

    def answer(self, id_, *names, action="answer", **values):
        return self.act(action, id_, label=[self.key(name) for name in names], **values)

    def question(self, place=0):
        return self.get("state").json()["questions"][place]

    def key(self, name):
        if name not in self._keys:
            self._keys |= {each["name"]: each["key"] for each in self.question()["classes"]}
        return self._keys[name]


class Command:
    """`fewlabels label` as a process of its own, on any free port at first."""

    def __init__(self, words, folder, client, prefix, port):
        self._words = [*prefix, sys.executable, "-m", "fewlabels", "label", "--no-browser", *map(str, words)]
        self._folder = folder
        self._client = client
        self._port = [] if port is None else ["--port", str(port)]

    def start(self):
        words, self._port = [*self._words, *self._port], []
        self.process = subprocess.Popen(words, cwd=self._folder, stdout=subprocess.PIPE, encoding="utf-8")
        return self.read_links()

    def read_links(self):
        self.printed = ""
        while "Ctrl+C" not in self.printed:
            self.printed += (line := self.process.stdout.readline())
            assert line, self.printed
        self.people = [Person(link, self._client) for link in re.findall(r"http://\S+", self.printed)]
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

        def serve(project, *team, url=None, images=None, **options):
            listener = stack.enter_context(addresses.listen(addresses.LOOPBACK, 0))
            port = listener.getsockname()[1]
            links = issue_links(project.path, "ana", team)
            site = addresses.site_of(addresses.LOOPBACK, port, url)
            settings = PageSettings(images=images and str(images))
            server = server_for(
                make_app(stack.enter_context(project), Local(project), site, settings, **options)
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

        def command(*words, prefix=(), port=0):
            running = Command(words, tmp_path, client, prefix, port)
            stack.callback(running.kill)
            return running.start()

        yield command


@pytest.fixture(scope="module")
def launch_browser(tmp_path_factory):
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    def launch(prefix=()):
        """`prefix` is a command that runs the browser."""
        program = chromium
        if prefix:
            program = tmp_path_factory.mktemp("browser") / "run"
            program.write_text(f'#!/bin/sh\nexec {shlex.join([*prefix, chromium])} "$@"\n', encoding="utf-8")
            program.chmod(0o700)
        return playwright.chromium.launch(executable_path=program, args=QUIET_CHROMIUM)

    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield launch


@pytest.fixture(scope="module")
def browser(launch_browser):
    return launch_browser()


@pytest.fixture
def visit(browser):
    """Opens a person's link. A script's error, or a request to any other site, fails the test."""
    faults, contexts = [], []

    def visit(person, view="", beside=None, also=None, browser=browser, **options):
        """`beside` is a tab of the same browser, and `also` a person whose site may be asked too."""
        sites = (person.site, (also or person).site)
        contexts.append(beside.context if beside else browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on(
            "request",
            lambda request: request.url.removeprefix("blob:").startswith(sites) or faults.append(request.url),
        )
        page.goto(person.link + view)
        return Tab(page)

    yield visit
    for context in set(contexts):
        context.close()
    assert not faults
