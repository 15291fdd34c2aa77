"""The commands, each in a process of its own, as users wait for them. They work in the current folder."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.speed import pools
from benchmarks.speed.measuring import RATIO_HEADER, Clock, Cost, ratio, shown
from fewlabels import Project
from fewlabels.learning import Predictions
from fewlabels.project.model_cache import TrainingSet

PROJECT = "rows.fewlabels"
MOST_TEXTS = 100_000
LATER = (
    "status",
    "check --out check.csv --overwrite",
    "export --out out.csv --overwrite",
    "predict new.csv --out out.csv --overwrite",
    "append new.csv",
    "undo",
    "release",
)
SELECT = "import fewlabels, sys; fewlabels.select(sys.argv[1], dict(enumerate(map(int, sys.argv[2:]))), 100)"


def csv_file(clock: Clock, n_rows: int) -> Iterator[tuple]:
    yield RATIO_HEADER
    importing = _python(clock, "import sklearn.linear_model")
    beside_import = partial(ratio, reference="`import sklearn.linear_model`", theirs=importing)
    yield beside_import("`--help`", min(_run(clock, "--help") for _ in range(3)).seconds)
    for make in pools.numbers, pools.mixed:
        kind, (table, truth) = make.__name__, make(n_rows)
        writing = clock.seconds(partial(table.to_csv, "rows.csv", index=False), tries=1)
        reading = clock.seconds(partial(pd.read_csv, "rows.csv"))
        creating = clock.seconds(
            lambda: Project.create("rows.csv", Path(mkdtemp(dir="."), "p"), prepare=False)
        )
        yield ratio(f"`init` without starting Python, {kind}", creating, "`read_csv`", reading)
        init = min(_init(clock, "rows.csv", truth) for _ in range(3)).seconds
        started = _python(clock, "import pandas; pandas.read_csv('rows.csv')")
        yield ratio(f"`init`, {kind}", init, "starting Python and `read_csv`", started)
        project, adding = Project.open(PROJECT), []
        yield ratio(
            f"features, at first use, {kind}", clock.seconds(project.prepare, 1), "`read_csv`", reading
        )
        for _ in range(3):
            project.ask(100, strategy="random", out="batch.csv")
            adding.append(_add(clock, truth))
        yield beside_import(f"`add`, {kind}", min(adding).seconds)
        ready = Predictions(truth.copy(), np.random.default_rng(0).random(n_rows))
        with patch.object(TrainingSet, "predict", return_value=ready):
            exporting = clock.seconds(partial(project.export, "out.csv", overwrite=True), tries=1)
        yield ratio(f"`export`, prediction apart, {kind}", exporting, "`to_csv`", writing)


def everything(clock: Clock, data: Path, sizes: Sequence[int]) -> Iterator[tuple]:
    yield (
        "rows",
        "`init`",
        "first `next`",
        "`add`",
        "`next`",
        *(f"`{line.split()[0]}`" for line in LATER),
        "`ask`",
    )
    kinds = {"numbers": pools.numbers, "mixed": pools.mixed, "texts": partial(pools.texts, data=data)}
    for n_rows, (kind, make) in product(sizes, kinds.items()):
        if kind == "texts" and n_rows > MOST_TEXTS:
            continue
        table, truth = make(n_rows + 1_000)
        table[:n_rows].to_csv("rows.csv", index=False)
        table[n_rows:].to_csv("new.csv", index=False)
        costs = [*_first_rounds(clock, "rows.csv", truth), *(_run(clock, line) for line in LATER)]
        project = Project.open(PROJECT)
        project.tell({row: str(truth[row]) for row in range(200)})
        asking = clock.seconds(partial(_answer_and_ask, project, truth), tries=2)
        yield f"{n_rows:,} {kind}", *(shown(cost.seconds) for cost in costs), shown(asking)


def beyond_memory(clock: Clock, n_rows: int) -> Iterator[tuple]:
    yield f"{n_rows:,} × 128", "`select`", "`init`", "first `next`", "`add`", "`next`", "`export`"
    rows, truth = pools.standard(n_rows, 128, Path("rows.npy"))
    pools.write_parquet_folder(rows, Path("rows"))
    for source in "rows.npy", "rows":
        yield (
            "a memory-mapped `.npy`" if source.endswith(".npy") else "a Parquet folder",
            clock.command(sys.executable, "-c", SELECT, source, *map(str, truth[:200])),
            *_first_rounds(clock, source, truth),
            _run(clock, "export --out out.parquet --overwrite"),
        )


def _answer_and_ask(project: Project, truth: np.ndarray) -> None:
    project.tell({row: str(truth[row]) for row in project.pending()})
    project.ask(100)


def _first_rounds(clock: Clock, source: str, truth: np.ndarray) -> Iterator[Cost]:
    yield _init(clock, source, truth)
    yield _run(clock, "next -n 200 --out batch.csv --overwrite")
    yield _add(clock, truth)
    yield _run(clock, "next -n 100 --out batch.csv --overwrite")


def _init(clock: Clock, source: str, truth: np.ndarray) -> Cost:
    shutil.rmtree(PROJECT, ignore_errors=True)
    for name in "batch.csv", "check.csv":
        Path(name).unlink(missing_ok=True)
    return _run(clock, f"init {source} --classes {','.join(map(str, np.unique(truth)))}")


def _add(clock: Clock, truth: np.ndarray) -> Cost:
    batch = pd.read_csv("batch.csv")
    batch.assign(label=truth[batch.row_id]).to_csv("batch.csv", index=False)
    return _run(clock, "add batch.csv")


def _run(clock: Clock, line: str) -> Cost:
    return clock.command(sys.executable, "-m", "fewlabels", *line.split())


def _python(clock: Clock, code: str) -> float:
    return min(clock.command(sys.executable, "-c", code) for _ in range(3)).seconds
