"""Each feature through Python, the command line and the page, at a usual size and at ten times that."""

import shutil
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.page import Client, Server
from benchmarks.speed.measuring import Clock, shown
from fewlabels import Project

COLUMNS, LABELS, BATCH = 12, 200, 20
ROWS_PER_PICTURE = 100  # a picture takes so much longer that there are fewer
CLASSES = ["a", "b", "c"]
CASES = {
    "classes": {},
    "numbers": {"regression": True},
    "hints": {"hint_column": "hint"},
    "goal: accuracy": {"goal": "accuracy:at_least=0.9"},
    "goal: find": {"goal": "find:label=c,recall=0.95"},
    "goal: shares": {"goal": "shares:within=0.02"},
    "pictures": {},
}
COMMANDS = ("next --out batch.csv --overwrite", "status", "export --out all.csv --model all.model")


def features(clock: Clock, sizes: Sequence[int]) -> Iterator[tuple]:
    yield (
        "case",
        "rows",
        "create",
        "a round",
        "status",
        "next",
        "status command",
        "export",
        "page's first row",
    )
    for case, options in CASES.items():
        for size in sizes:
            data, truth = _pictures(size // ROWS_PER_PICTURE) if case == "pictures" else _table(size, case)
            yield case, f"{len(truth):,}", *map(shown, _times(clock, data, truth, options))
            shutil.rmtree("rows.fewlabels")
            for path in [Path("batch.csv"), *Path().glob("all.*")]:
                path.unlink()


def _times(clock: Clock, data: object, truth: pd.Series, options: dict) -> Iterator[float]:
    known = truth.sample(min(LABELS, len(truth) // 4), random_state=0)
    classes = None if options.get("regression") else CLASSES
    yield clock.seconds(lambda: Project.create(data, "rows.fewlabels", classes, known, **options), tries=1)
    project = Project.open("rows.fewlabels")
    rounds = [clock.seconds(lambda: project.tell(truth[project.ask(BATCH // 2).ids]), 1) for _ in range(5)]
    yield float(np.mean(rounds[1:]))  # the first one fits the views
    yield clock.seconds(lambda: str(project.status()), tries=1)
    for line in COMMANDS:
        yield clock.command(sys.executable, "-m", "fewlabels", *line.split()).seconds
    project.release()
    yield _first_row()


def _first_row() -> float:
    """Always in wall time, since the server has several processes."""
    began = time.perf_counter()
    server = Server("rows.fewlabels", ["ana"])
    try:
        Client("ana", server, {}, threading.Event()).wait_for_a_row()
        return time.perf_counter() - began
    finally:
        server.kill()


def _table(size: int, case: str) -> tuple[pd.DataFrame, pd.Series]:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(size, COLUMNS))).add_prefix("x")
    values = table["x0"] + np.sin(table["x1"]) + rng.normal(0, 0.1, size)
    classes = pd.Series(np.array(CLASSES)[np.digitize(values, [0, 2])])
    if case == "hints":
        table["hint"] = classes.where(rng.random(size) < 0.8, rng.choice(CLASSES, size))
    return table, values if case == "numbers" else classes


def _pictures(size: int) -> tuple[Path, pd.Series]:
    rng, folder = np.random.default_rng(0), Path(f"photos-{size}")
    folder.mkdir()
    for number in range(size):
        pixels = rng.integers(128, size=(24, 32, 3), dtype=np.uint8)
        pixels[..., number % 3] += 127
        Image.fromarray(pixels).resize((1600, 1200)).save(folder / f"{number}.jpg")
    return folder, pd.Series({f"{number}.jpg": CLASSES[number % 3] for number in range(size)})
