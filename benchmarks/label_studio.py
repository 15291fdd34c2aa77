"""The round trip through a real Label Studio: tasks out, annotations by two people, every export back.

    python benchmarks/label_studio.py [--environment FOLDER]

Label Studio is installed from PyPI into an environment of its own, in a temporary folder unless one is
named to keep it in. It runs on loopback with an empty database, and with its analytics and update checks off.
"""

import argparse
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pandas as pd

from fewlabels import Project

ROWS, BATCH = 60, 12
CLASSES = {"billing": "Invoices & <refunds>", "01": "", "négatif": "", "over $5": "", '<b>"bug"</b>': ""}
EXPORTS = {"JSON": "export.json", "JSON_MIN": "export-min.json", "CSV": "export.csv"}
START_SECONDS = 600
QUIET = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
}


def install(environment):
    scripts = environment / ("Scripts" if os.name == "nt" else "bin")
    if not shutil.which("label-studio", path=scripts):
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([scripts / "python", "-m", "pip", "install", "--quiet", "label-studio"], check=True)
    return scripts / "label-studio"


@contextmanager
def running(program, folder):
    """Yields its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [program, "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", str(port)]
    homes = dict.fromkeys(("LABEL_STUDIO_BASE_DATA_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"), str(folder))
    log = folder / "label-studio.log"
    with log.open("wb") as output:
        server = subprocess.Popen(command, env=os.environ | QUIET | homes, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_up(url):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"Label Studio did not start:\n{log.read_text(encoding='utf-8')[-2000:]}")
            time.sleep(1)
        yield url
    finally:
        server.terminate()
        server.wait()


def is_up(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health", trust_env=False).is_success
    return False


class User:
    """Signs up through the form, as a person would."""

    def __init__(self, url, name):
        self._client = httpx.Client(base_url=url, timeout=60, trust_env=False, follow_redirects=True)
        self._client.get("/user/signup/")
        form = {"email": f"{name}@example.org", "password": secrets.token_urlsafe(), "how_find_us": "Other"}
        self.call("POST", "/user/signup/", data=form)
        self.person = f"label-studio-{self.call('GET', '/api/current-user/whoami').json()['id']}"

    def call(self, method, path, **content):
        headers = {"X-CSRFToken": self._client.cookies["csrftoken"]}
        response = self._client.request(method, path, headers=headers, **content)
        if not response.is_success:
            sys.exit(f"Label Studio refused {path}: {response.text[:1000]}")
        return response

    def annotate(self, task, choices=None, **fields):
        """With no choices, as its Skip button does."""
        part = {"from_name": "label", "to_name": "row_text", "type": "choices", "value": {"choices": choices}}
        annotation = {"result": [part] if choices else [], "was_cancelled": not choices} | fields
        self.call("POST", f"/api/tasks/{task['id']}/annotations/", json=annotation)


def fewlabels(*words):
    subprocess.run(
        [sys.executable, "-m", "fewlabels", *map(str, words)], check=True, stdout=subprocess.DEVNULL
    )


def send_out(folder, ana, **task):
    """Returns the Label Studio project's number and its tasks. The rows have a column `id` of 19 digits."""
    rows = pd.DataFrame(
        {
            "id": [10**18 + 7 * i for i in range(ROWS)],
            "text": [f'Ticket {i}: "prüfen", <i>please</i>;\nsecond line, item {i % 7}' for i in range(ROWS)],
        }
    )
    path = folder / "tickets.fewlabels"
    Project.create(rows, path, id_column="id", encoder="words", **task)
    fewlabels("next", "-p", path, "-n", BATCH, "--format", "label-studio", "--out", folder / "tasks.json")
    settings = {"title": folder.name, "label_config": (folder / "tasks.xml").read_text(encoding="utf-8")}
    number = ana.call("POST", "/api/projects/", json=settings).json()["id"]
    ana.call(
        "POST",
        f"/api/projects/{number}/import",
        files={"file": ("tasks.json", (folder / "tasks.json").read_bytes())},
    )
    tasks = sorted(
        ana.call("GET", f"/api/tasks/?project={number}").json()["tasks"], key=lambda task: task["id"]
    )
    assert [int(task["data"]["row_id"]) for task in tasks] == Project.open(path).pending(), (
        "not in the order chosen"
    )
    return number, tasks


def annotate(tasks, ana, bo, multi_label):
    """Returns the labels that should stand, by id. Of the last two tasks, one is skipped and one left."""
    names = list(CLASSES)
    labels = {}

    def give(user, place, choices):
        user.annotate(tasks[place], choices or ["(none)"])
        labels[int(tasks[place]["data"]["row_id"])] = choices if multi_label else choices[0]

    for place in range(BATCH - 2):
        give(ana if place % 2 else bo, place, [names[place % len(names)]])
    give(ana, 0, [names[1]])  # each overrules the other once
    give(bo, 1, [names[2]])
    give(ana, 2, [names[2]])  # an agreement
    give(ana, 3, [names[0]])  # her own correction
    if multi_label:
        give(ana, 5, [names[0], names[3]])
        give(bo, 6, [])
    bo.annotate(tasks[BATCH - 2])
    return labels


def download(folder, user, number):
    """Writes the plain exports, and returns the names of a snapshot's, which give people by address."""
    address = f"/api/projects/{number}/export"
    snapshot = user.call("POST", f"{address}s/", json={}).json()["id"]
    for export, name in EXPORTS.items():
        query = {"exportType": export, "download_all_tasks": "true"}
        (folder / name).write_bytes(user.call("GET", address, params=query).content)
        response = user.call("GET", f"{address}s/{snapshot}/download", params={"exportType": export})
        (folder / f"snapshot-{name}").write_bytes(response.content)
    return [f"snapshot-{name}" for name in EXPORTS.values()]


def numbers_round_trip(folder, ana, bo):
    """Also a ground truth, which only JSON holds."""
    folder.mkdir()
    number, tasks = send_out(folder, ana, regression=True)
    for user, place, value in [(ana, 0, 0), (ana, 1, -1.25), (bo, 1, 3)]:
        part = {"from_name": "label", "to_name": "row_text", "type": "number", "value": {"number": value}}
        user.annotate(tasks[place], result=[part], was_cancelled=False, ground_truth=value == -1.25)
    for name in [*EXPORTS.values(), *download(folder, ana, number)]:
        project = Project.open(shutil.copytree(folder / "tickets.fewlabels", folder / f"{name}.fewlabels"))
        project.add(folder / name)
        labels = project.labels()[[int(task["data"]["row_id"]) for task in tasks[:2]]].tolist()
        assert labels == [0, -1.25 if name.endswith("export.json") else 3], f"{name}: {labels}"
        print(f"{folder.name:12} {name} {labels}")


def round_trip(folder, ana, bo, multi_label):
    folder.mkdir()
    number, tasks = send_out(folder, ana, classes=CLASSES, multi_label=multi_label)
    labels = annotate(tasks, ana, bo, multi_label)
    snapshots = download(folder, ana, number)
    for export, name in EXPORTS.items():
        copy = shutil.copytree(folder / "tickets.fewlabels", folder / f"{export}.fewlabels")
        fewlabels("add", folder / name, "-p", copy)
        project = Project.open(copy)
        status = project.status()
        assert project.labels().to_dict() == labels, f"{export}: {project.labels().to_dict()} != {labels}"
        assert status.people == {ana.person: 7, bo.person: 6}, f"{export}: {status.people}"
        assert len(status.conflicts) == 2
        assert status.skipped == (export == "JSON")  # the flat exports leave cancelled annotations out
        assert not any(project.add(folder / again).answers for again in [*EXPORTS.values(), *snapshots])
        print(f"{folder.name:12} {export:8} {status.labelled} labels, {status.skipped} skipped")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--environment", type=Path, help="where Label Studio is, or is to be, installed")
    environment = parser.parse_args().environment
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with running(install(environment or folder / "environment"), folder) as url:
            ana, bo = User(url, "ana"), User(url, "bo")
            print("Label Studio", json.loads(ana.call("GET", "/api/version").text)["release"])
            round_trip(folder / "one-class", ana, bo, multi_label=False)
            round_trip(folder / "multi-label", ana, bo, multi_label=True)
            numbers_round_trip(folder / "numbers", ana, bo)
    print("Every export gave the labels that were entered.")


if __name__ == "__main__":
    main()
