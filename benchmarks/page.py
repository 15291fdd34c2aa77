"""How fast the page answers a team, and what it loses when killed.

    python benchmarks/page.py DATA_FOLDER [--kind text] [--seconds 60] [--kills 20] [--busy 2]

Eight simulated people answer five rows a second each on 100,000 rows, through `fewlabels label` on loopback.
They make the requests that the page's own JavaScript does. An answer's time runs from sending it until it is
acknowledged and a next row is in hand. Then the server is killed at random moments and started again, while
the people go on. With `--kind text` the texts are being embedded throughout. `--busy` runs so many other
processes that each want a whole core.
"""

import argparse
import http.client
import json
import random
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabels import Project

ROWS, CLIENTS, ANSWERS_A_SECOND = 100_000, 8, 5
TARGET_SECONDS = 0.1
CARELESS_SHARE = 0.1  # answered at random, so that there are second opinions and conflicts to weigh
WAITING_SECONDS, STATE_SECONDS = 0.15, 1.0  # the page's pauses between asking for rows, and for the counts


def make_rows(data, kind):
    """A public set, drawn again and again, with a change that makes each row distinct."""
    rng = np.random.default_rng(0)
    source = pd.read_csv(data / {"table": "tabular/adult.csv.gz", "text": "text/trec6.csv.gz"}[kind])
    rows = source.sample(ROWS, replace=True, random_state=0, ignore_index=True)
    if kind == "text":
        rows["text"] += [f" (no. {number})" for number in rng.permutation(ROWS)]
    else:
        rows["fnlwgt"] += rng.integers(0, 10_000, ROWS)
    rows.index = [f"T-{number}" for number in range(ROWS)]
    return rows.drop(columns="label"), rows["label"].to_dict()


class Server:
    def __init__(self, path, people):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        where = ["--share", "--host", "127.0.0.1", "--port", str(self.port), "--no-browser"]
        self._command = [
            sys.executable,
            "-m",
            "fewlabels",
            "label",
            "-p",
            path,
            "--by",
            ",".join(people),
            *where,
        ]
        self.start()

    def start(self):
        # As from a terminal of its own. Linux shares the cores by session, and the clients are not its work.
        self.process = subprocess.Popen(
            self._command, stdout=subprocess.PIPE, text=True, start_new_session=True
        )
        printed = ""
        while "Ctrl+C" not in printed:
            printed += self.process.stdout.readline() or sys.exit("the server did not start")
        self.tokens = dict(re.findall(r"(\w+): http\S+token=(\S+)", printed))

    def kill(self):
        self.process.kill()
        self.process.communicate()


class Client(threading.Thread):
    def __init__(self, person, server, truth, stop):
        super().__init__(daemon=True)
        self.person = person
        self.seen = set()
        self.acknowledged = {}
        self.times = []
        """Of the answers that found the server up."""
        self._api = f"/{server.tokens[person]}/api"
        self._connection = http.client.HTTPConnection("127.0.0.1", server.port)
        self._truth = truth
        self._done = stop
        self._queue = []
        self._failures = 0

    def run(self):
        self.wait_for_a_row()
        keys = {
            each["name"]: each["key"] for each in self._request("GET", "state")["questions"][0]["classes"]
        }
        rng = random.Random(self.person)
        due = state_due = time.perf_counter()
        while not self._done.wait(max(0, due - time.perf_counter())):
            id_, failures, started = self._queue[0], self._failures, time.perf_counter()
            label = rng.choice(list(keys)) if rng.random() < CARELESS_SHARE else self._truth[id_]
            self._turn({"action": "answer", "ids": [id_], "label": [keys[label]], "at": time.time()})
            self.acknowledged[id_] = label
            self.wait_for_a_row()
            if failures == self._failures:
                self.times.append(time.perf_counter() - started)
            if started > state_due:
                self._request("GET", "state?lately=1")
                state_due = started + STATE_SECONDS
            due = max(due, started - 1 / ANSWERS_A_SECOND) + 1 / ANSWERS_A_SECOND

    def wait_for_a_row(self):
        while not self._queue:
            self._turn()
            if not self._queue:
                time.sleep(WAITING_SECONDS)

    def _turn(self, *actions):
        request = {"actions": actions, "active": True, "have": self._queue}
        reply = self._request("POST", "turn", json.dumps(request))
        assert not any(reply["refusals"]), reply
        self._queue = reply["queue"]
        self.seen.update(self._queue)

    def _request(self, method, name, body=None):
        """Until it works, as the page does."""
        while True:
            try:
                self._connection.request(method, f"{self._api}/{name}", body and body.encode())
                response = self._connection.getresponse()
                content = response.read()
            except (OSError, http.client.HTTPException):
                self._connection.close()
                self._failures += 1
                time.sleep(WAITING_SECONDS)
                continue
            assert response.status == 200, content
            return json.loads(content)


def report_times(title, times):
    median, late, worst = 1000 * np.quantile(times, [0.5, 0.99, 1])
    print(
        f"{title}: {len(times):,} answers, {np.mean(np.array(times) <= TARGET_SECONDS):.2%} within 100 ms; "
        f"median {median:.0f} ms, 99th percentile {late:.0f} ms, slowest {worst:.0f} ms"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--kind", choices=["table", "text"], default="table")
    parser.add_argument("--seconds", type=float, default=60, help="of answering before the first kill")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--busy", type=int, default=0, help="processes that keep the cores busy")
    arguments = parser.parse_args()
    rows, truth = make_rows(arguments.data, arguments.kind)
    people = [f"person{number}" for number in range(CLIENTS)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.fewlabels"
        Project.create(rows, path, sorted(set(truth.values())), prepare=False)
        launched = time.perf_counter()
        server, stop = Server(path, people), threading.Event()
        clients = [Client(person, server, truth, stop) for person in people]
        spin = [sys.executable, "-c", "while True: pass"]
        busy = [subprocess.Popen(spin, start_new_session=True) for _ in range(arguments.busy)]
        try:
            for client in clients:
                client.start()
            while not any(client.seen for client in clients):
                time.sleep(0.05)
            print(f"First row {time.perf_counter() - launched:.1f} s after the command")
            time.sleep(arguments.seconds)
            report_times("Steady", [seconds for client in clients for seconds in client.times])
            for seconds in np.random.default_rng(0).uniform(0, 8, arguments.kills):
                time.sleep(seconds)
                server.kill()
                server.start()
            stop.set()
            for client in clients:
                client.join()
        finally:
            server.kill()
            for process in busy:
                process.kill()
        if arguments.kills:
            report_times("With the restarts", [seconds for client in clients for seconds in client.times])
        stored = set(Project.open(path).history()[["by", "id", "label"]].itertuples(index=False, name=None))
    acknowledged = {(each.person, *answer) for each in clients for answer in each.acknowledged.items()}
    lost = len(acknowledged - stored)
    print(f"{arguments.kills} kills: {len(acknowledged):,} acknowledged, {lost} lost")
    sys.exit(bool(lost))


if __name__ == "__main__":
    main()
