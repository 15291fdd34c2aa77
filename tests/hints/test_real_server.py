"""A real server with a small model. It needs `transformers[serving]` and PyTorch anywhere on PATH."""

import shutil
import socket
import subprocess
import time

import httpx2
import pytest

from fewlabels import InputError, Project

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def url():
    if not (program := shutil.which("transformers")):
        pytest.skip("`transformers serve` is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [program, "serve", MODEL, "--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                try:
                    httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False)
                    break
                except httpx2.TransportError:
                    time.sleep(1)
            else:
                pytest.skip("`transformers serve` does not start here, or cannot download the model")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def test_a_real_server_gives_hints(tickets, url):
    project = Project.create(tickets[["text"]], classes=["billing", "bug"], encoder="words")
    project.tell({0: "billing", 1: "bug", 2: "billing", 3: "bug"})
    asked = project.ask_llm(url, MODEL, 3, parallel=2, timeout=600)
    assert (asked.hints, asked.failed) == (3, {})
    assert set(project.hints()[MODEL].dropna()) <= {"billing", "bug"}
    with pytest.raises(InputError, match="check the model's name"):
        project.ask_llm(url, "no-such-model", 3)
