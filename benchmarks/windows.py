"""The main job and the page on Windows, or on Linux under Wine.

    python benchmarks/windows.py FOLDER

On Linux it first sets up Windows' Python and this checkout in FOLDER, which takes about 1.5 GB. That needs
micromamba, uv, and Debian's wine, wine64 and binutils-mingw-w64-x86-64. On Windows, install fewlabels first.
"""

import argparse
import csv
import ctypes
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
PYTHON = "3.12"
PATIENCE_SECONDS = 600
TOPICS = {
    "bug": ["the app crashes", "I get an error", "the page freezes", "nothing loads"],
    "facturé": ["I was charged twice", "please send the invoice", "I want a refund", "the payment failed"],
    "other": ["what are your hours", "thanks for the help", "where is your office", "hello there"],
}
# Wine 8 lacks this library, which every extension written in Rust imports one function from.
RANDOM_BYTES = "LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


def under_wine(folder, encoder):
    python = folder / "python"
    if not python.exists():
        create = ["micromamba", "create", "-y", "-q", "-c", "conda-forge", "--platform", "win-64"]
        as_on_windows = os.environ | {"CONDA_OVERRIDE_WIN": "10"}
        subprocess.run([*create, "-p", python, f"python={PYTHON}"], env=as_on_windows, check=True)
    target = ["--target", python / "Lib" / "site-packages", "--python-platform", "windows"]
    versions = ["--python-version", PYTHON, "--reinstall-package", "fewlabels"]
    subprocess.run(["uv", "pip", "install", "-q", *target, *versions, REPOSITORY], check=True)
    (exports := folder / "bcryptprimitives.def").write_text(RANDOM_BYTES, "ascii")
    library = python / "bcryptprimitives.dll"
    subprocess.run(["x86_64-w64-mingw32-ld", "--shared", "-e", "0", "-o", library, exports], check=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")} | {
        "WINEPREFIX": str(folder / "prefix"),
        "WINEDEBUG": "-all",
        # NumPy needs Microsoft's own C runtime, and Python's look at the system would crash in Wine's WMI.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;wbemprox,winedbg.exe=d",
    }
    subprocess.run(["wine", "winecfg", "-v", "win10"], env=environment, check=True)
    job = ["wine", python / "python.exe", __file__, folder, "--encoder", encoder]
    # Under Wine, Python cannot start with its output sent straight to a file, so it gets a pipe.
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(job, env=environment, errors="replace", **streams) as wine:
        for line in wine.stdout:
            print(line, end="", flush=True)
    return wine.returncode


def write_tickets(path, numbers):
    names = list(TOPICS)
    with path.open("w", encoding="utf-8", newline="") as file:
        texts = ([f"Ticket {i}: {TOPICS[names[i % 3]][i // 3 % 4]}, and it is urgent"] for i in numbers)
        csv.writer(file).writerows([["text"], *texts])


def truth(row_id):
    return list(TOPICS)[int(row_id) % 3]


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def fewlabels(*words):
    done = subprocess.run([sys.executable, "-m", "fewlabels", *words], capture_output=True, errors="replace")
    if done.returncode:
        sys.exit(f"FAILED: fewlabels {' '.join(words)}\n{done.stdout}{done.stderr}")
    print(f"ok  fewlabels {words[0]}", flush=True)
    return done.stdout


def main_job(encoder):
    write_tickets(Path("tickets.csv"), range(150))
    write_tickets(Path("more.csv"), range(150, 180))
    fewlabels("init", "tickets.csv", "--classes", ",".join(TOPICS), "--encoder", encoder)
    for batch in (Path("first.csv"), Path("second.csv")):
        fewlabels("next", "-n", "12", "--out", batch.name)
        save(batch, [row | {"label": truth(row["row_id"])} for row in read(batch)])
        assert "added 12 answers" in fewlabels("add", batch.name)
    fewlabels("append", "more.csv")
    fewlabels("next", "-n", "5", "--out", "batch.xlsx")
    assert "5 left blank" in fewlabels("add", "batch.xlsx")
    fewlabels("status")
    fewlabels("report")
    fewlabels("export", "--out", "all.csv", "--model", "tickets.model")
    fewlabels("predict", "more.csv", "--model", "tickets.model", "--out", "new.csv")
    for name in ("all.csv", "new.csv"):
        right = [row["label"] == truth(re.search(r"\d+", row["text"])[0]) for row in read(Path(name))]
        assert sum(right) > 0.9 * len(right), f"{sum(right)} of {len(right)} labels in {name} are right"


def caches_in_use():
    """Windows will not replace a file that is mapped, as the caches of an open project are."""
    from fewlabels import Project

    path = Path("tickets.fewlabels")
    reader, writer = Project.open(path), Project.open(path)
    reader.predict()
    writer.predict()
    writer.append(["Ticket 180: the app crashes, and it is urgent"])
    assert len(writer.predict()) == len(reader.predict()) == 181
    written = {file: file.stat().st_mtime_ns for file in (path / "cache").rglob("*")}
    Project.open(path).predict()
    assert written == {file: file.stat().st_mtime_ns for file in (path / "cache").rglob("*")}
    print("ok  the caches, while another reader has them open", flush=True)


def call(link, name, **values):
    site, token = link.split("/?token=")
    body = json.dumps(values).encode() if values else None
    request = urllib.request.Request(f"{site}/{token}/api/{name}", body, {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        request, timeout=PATIENCE_SECONDS
    ) as reply:
        return json.load(reply)


def page():
    """From the start screen to a stored answer, with the requests that the page's script makes."""
    from fewlabels import Project

    command = [sys.executable, "-m", "fewlabels", "label", "--start", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, errors="replace") as server:
        try:
            start = re.search(r"http://\S+", server.stdout.readline())[0]
            choices = {"encoder": "words", "classes": [[name, ""] for name in TOPICS]}
            link = call(start, "create", file="more.csv", choices=choices)["link"]
            while "Label at" not in (line := server.stdout.readline()):
                assert line, "the page stopped after the start screen"
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not (queue := call(link, "turn", actions=[], active=True)["queue"]):
                assert time.monotonic() < deadline, "the page gave no row"
                time.sleep(0.5)
            skip = {"action": "skip", "ids": queue[:1], "at": time.time()}
            assert call(link, "turn", actions=[skip], active=True)["refusals"] == [None]
        finally:
            server.kill()
    assert Project.open("more.fewlabels").status().skipped == 1
    print("ok  the start screen and the page", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encoder", default="words", help="for the main job; a pretrained one is downloaded")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if os.name != "nt":
        sys.exit(under_wine(arguments.folder.resolve(), arguments.encoder))
    # Wine starts its desktop at the first need, and that would keep a command's output open for ever.
    ctypes.windll.user32.GetDesktopWindow()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.chdir(scratch)
        main_job(arguments.encoder)
        caches_in_use()
        page()
        os.chdir(REPOSITORY)


if __name__ == "__main__":
    main()
