import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

NAMES = np.array(["billing", "bug", "other"], dtype=object)


@pytest.fixture
def blobs():
    """Three overlapping classes, with hints of which a fifth are slips."""
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=400)
    table = pd.DataFrame(rng.normal(size=(400, 4)) + 2.5 * np.eye(4)[classes], columns=list("abcd"))
    hinted = (classes + rng.integers(1, 3, 400) * (rng.random(400) < 0.2)) % 3
    return SimpleNamespace(
        table=table, truth=NAMES[classes], hints=NAMES[hinted], shifted=NAMES[(hinted + 1) % 3], rng=rng
    )


class StandIn(ThreadingHTTPServer):
    """A chat server on loopback. `respond(request)` gives a label, or a status with a body and headers."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.closing = threading.Event()
        self.respond = lambda request: "bug"

    def handle_error(self, request, client_address):
        """Clients that time out or are killed leave broken pipes."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        row = json.loads(body["messages"][-1]["content"])
        request = SimpleNamespace(body=body, row=row, headers=self.headers, path=self.path)
        self.server.requests.append(request)
        reply = self.server.respond(request)
        if reply is None:
            return  # drops the connection
        if not isinstance(reply, tuple):
            reply = 200, {"choices": [{"message": {"content": json.dumps({"label": reply})}}]}
        status, content, *headers = reply
        content = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers[0] if headers else {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    for name in ("FEWLABELS_LLM_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("fewlabels.hints.client.FIRST_PAUSE", 0.001)
    servers = []

    def start():
        servers.append(server := StandIn())
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server

    yield start
    for server in servers:
        server.closing.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def tickets():
    topics = ["the invoice shows a wrong charge", "the app crashes when I open it"]
    return pd.DataFrame(
        {
            "text": [f"ticket {i} says that {topics[i % 2]} today" for i in range(30)],
            "customer": [f"private-{i % 3}" for i in range(30)],
        }
    )
