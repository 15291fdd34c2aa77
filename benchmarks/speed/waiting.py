"""What users wait for in everyday work, each beside a reference in the same run."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from benchmarks.speed import pools
from benchmarks.speed.measuring import RATIO_HEADER, Clock, Cost, ratio
from fewlabels import Project, load_model


def predicting(clock: Clock, n_rows: int = 300_000) -> Iterator[tuple]:
    """The trees get their matrix ready-made, and fewlabels the table."""
    yield RATIO_HEADER
    table, classes = pools.numbers(n_rows + 10_000)
    pool, new = table[:10_000], table[10_000:]
    numbers = (table["x0"] * table["x1"]).to_numpy()
    for name, truth, trees in (
        ("classes", classes, ExtraTreesClassifier()),
        ("numbers", numbers, ExtraTreesRegressor()),
    ):
        project = Project.create(pool, labels=pools.first_labels(truth), regression=truth is numbers)
        project.model().save("rows.model")
        theirs = clock.seconds(partial(trees.fit(pool[:200], truth[:200]).predict, new))
        yield ratio(
            f"{n_rows:,} rows, {name}",
            clock.seconds(partial(project.predict, new)),
            "100 extra trees",
            theirs,
        )
        first = clock.seconds(lambda: load_model("rows.model").predict(new[:1]))
        one_row = clock.seconds(partial(trees.predict, new[:1]))
        yield ratio(f"loading a model and one row, {name}", first, "the trees on one row", one_row)
        later = clock.seconds(partial(load_model("rows.model").predict, new[:1]))
        yield ratio(f"one more row, {name}", later, "the trees on one row", one_row)


def commands(clock: Clock) -> Iterator[tuple]:
    """Each command follows new answers, so it fits the model again."""
    yield RATIO_HEADER
    importing = min(clock.command(sys.executable, "-c", "import sklearn.ensemble") for _ in range(3)).seconds
    beside_import = partial(ratio, reference="`import sklearn.ensemble`", theirs=importing)
    table, truth = pools.numbers(100_000)
    for command in "next -n 20 --out batch.csv --overwrite", "status":
        cost = _after_answers(clock, table, truth, 200, command)
        yield beside_import(f"`{command.split()[0]}`, 100,000 rows", cost.seconds)
    many = np.random.default_rng(0).permutation(np.arange(len(table)) % 1_000)
    wide, wide_truth = pools.standard(10_000, 5_000)
    for name, arguments in (
        ("1,000 classes and 3,000 labels", (table, many, 3_000)),
        ("5,000 columns", (pd.DataFrame(wide).add_prefix("x"), wide_truth, 200)),
    ):
        cost = _after_answers(clock, *arguments, "next -n 20 --out batch.csv --overwrite")
        yield beside_import(f"`next`, {name}, {cost.megabytes:,.0f} MB", cost.seconds)


def _after_answers(clock: Clock, table: pd.DataFrame, truth: np.ndarray, n_labels: int, command: str) -> Cost:
    path = Path(f"{command.split()[0]}-{n_labels}-{table.shape[1]}.fewlabels")
    project = Project.create(table, path, labels=pools.first_labels(truth, n_labels))
    project.ask(20)
    costs = []
    for _ in range(3):
        project.tell({row: int(truth[row]) for row in project.pending()})
        Path("batch.csv").unlink(missing_ok=True)
        costs.append(
            clock.command(sys.executable, "-m", "fewlabels", *command.split(), "--project", str(path))
        )
        if not len(project.pending()):
            project.ask(20, strategy="random")
    return min(costs)
