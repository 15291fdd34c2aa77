"""The manual's examples run, and its links lead somewhere."""

import json
import re
import shlex
import signal
import socket
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import httpx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

from fewlabels import Project
from fewlabels.cli import main

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\n+)?```(\w*)\n(.*?)```", re.DOTALL)
SENTENCES = {
    "billing": "I was charged twice for invoice {}",
    "bug": "The app crashes when I open report {}",
    "other": "Is your office at number {} open today?",
}


def blocks(page, *languages):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [code for not_run, language, code in found if language in languages and not not_run]


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def commands(page):
    lines = "".join(blocks(page, "sh", "console")).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("fewlabels ")]


def pages_with(find):
    return pytest.mark.parametrize("page", list(filter(find, PAGES)), ids=lambda page: page.name)


def run(*words):
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == 0, (words, result.output)


def class_of(text):
    return next(name for name, sentence in SENTENCES.items() if text.startswith(sentence[:5]))


def answer(path):
    """What the reader does between `next` and `add`."""
    book = openpyxl.load_workbook(path)
    header, *rows = book.active.rows
    for row in rows:
        cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
        cells["label"].value = class_of(cells["body"].value) if "body" in cells else 3 * cells["heat"].value
    book.save(path)


def annotate(path):
    """What Label Studio exports once someone has labelled the tasks."""
    tasks = json.loads(Path("tasks.json").read_text(encoding="utf-8"))
    for task in tasks:
        choice = {"from_name": "label", "value": {"choices": [class_of(task["data"]["body"])]}}
        task["annotations"] = [{"completed_by": 1, "result": [choice]}]
    Path(path).write_text(json.dumps(tasks), encoding="utf-8")


def label(words):
    """Starts the page, opens the owner's link on loopback, and stops it as Ctrl+C does."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-u", "-m", "fewlabels", *words, "--no-browser", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            said = []
            while not (link := re.search(r"https?://[^/\s]+(/\S*)", "".join(said))):
                said.append(server.stdout.readline())
                assert said[-1], "".join(said)
            reply = httpx.get(f"http://127.0.0.1:{port}{link[1]}", trust_env=False, timeout=60)
            assert "<title>" in reply.text
        finally:
            server.send_signal(signal.SIGINT)
            try:
                server.communicate(timeout=120)
            finally:
                server.kill()
    if "photos/" in words:  # the reader labels some
        Project.open("photos.fewlabels").tell({"0.png": "cat", "1.png": "dog"})


@pytest.fixture
def tickets(tmp_path, monkeypatch, minilm):
    """The files that the examples name, in the current folder."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    sentences = random.choice(list(SENTENCES.values()), 300)
    rows = pd.DataFrame({"body": [sentence.format(at) for at, sentence in enumerate(sentences)]})
    classes = rows["body"].map(class_of)
    rows.to_csv("tickets.csv", index=False)
    rows.assign(category=classes[::2]).to_excel("tickets.xlsx", index=False)
    slipped = classes.mask(rows.index % 9 == 0, "bug")
    rows.assign(label=slipped).to_csv("training.csv", index=False)
    (coded := rows.assign(ana=classes, bo=slipped)[:100]).to_csv("coded.csv", index=False)
    lines = coded.reset_index(names="item").melt(["item", "body"], var_name="worker", value_name="answer")
    lines.to_csv("crowd.csv", index=False)
    rows.head(20).to_excel("march.xlsx", index=False)
    survey = pd.DataFrame({"answer": rows["body"], "gpt": classes.mask(rows.index % 9 == 0, "bug")})
    survey["region"], survey["weight"] = (
        np.where(rows.index % 5 < 2, "north", "south"),
        1 + rows.index % 4 / 4,
    )
    survey.to_csv("survey.csv", index=False)
    pd.DataFrame(random.normal(size=(200, 2)), columns=["heat", "dose"]).to_csv(
        "experiments.csv", index=False
    )
    records = (f"TY  - JOUR\nTI  - Study {at}\nAB  - {text}\nER  - \n\n" for at, text in rows["body"].items())
    Path("references.ris").write_text("".join(records), encoding="utf-8")
    np.save("embeddings.npy", random.normal(size=(600, 16)).astype(np.float32))
    for folder in map(Path, ("photos", "new-photos")):
        folder.mkdir()
        for at in range(6):
            Image.fromarray(random.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(folder / f"{at}.png")
    return rows


def start_project(tickets, page):
    """For a page that begins in the middle of the job."""
    makes_one = (
        words[0] in ("init", "label") and words[1:] and words[1][0] != "-" for words in commands(page)
    )
    if not any(makes_one):
        Project.create("tickets.csv", "tickets.fewlabels", labels=tickets["body"].head(40).map(class_of))


@pages_with(lambda page: blocks(page, "python"))
def test_python_examples_run(page, tickets):
    start_project(tickets, page)
    names = {"__name__": "example"}
    for code in blocks(page, "python"):
        if "import torch" not in code:
            exec(compile(code, page.name, "exec"), names)


def test_the_pytorch_loop_learns():
    pytest.importorskip("torch").manual_seed(0)
    [code] = [code for code in blocks(ROOT / "docs/python.md", "python") if "import torch" in code]
    names = {}
    exec(code, names)
    assert (names["probabilities"].argmax(dim=1).numpy() == names["truth"]).mean() > 0.9


@pages_with(commands)
def test_command_examples_run(page, tickets, request):
    if any("photos/" in words for words in commands(page)):
        request.getfixturevalue("dinov2")
    start_project(tickets, page)
    Path("questions.toml").write_text("".join(blocks(page, "toml")), encoding="utf-8")
    for words in commands(page):
        if words[0] == "label":
            label(words)
            continue
        for path in takewhile(lambda word: word[0] != "-", words[1:]) if words[0] == "add" else ():
            (annotate if path.endswith(".json") else answer)(path)
        run(*words)


def test_commands_in_running_text_have_the_options_that_they_name():
    quoted = [found for page in PAGES for found in re.findall(r"`fewlabels ([a-z][^`]*)`", prose(page))]
    assert quoted
    for command in quoted:
        run(*shlex.split(command), "--help")


def test_ci_runs_the_readmes_test_command():
    [command] = [line for line in "".join(blocks(README, "sh")).splitlines() if "pytest" in line]
    assert command in (ROOT / ".ci/run").read_text(encoding="utf-8").splitlines()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pages_with(prose)
def test_relative_links_lead_somewhere(page):
    text = re.sub(r"`[^`]*`", "", prose(page))
    for name, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', text):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in prose(README)] == []


@pages_with(prose)
def test_the_benchmarks_that_it_names_exist(page):
    text = page.read_text(encoding="utf-8")
    for name in re.findall(r"python (?:-m )?(benchmarks[\w./]*\w)", text):
        path = ROOT / name.removesuffix(".py").replace(".", "/")
        assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), name
