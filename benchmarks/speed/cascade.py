"""Whether the cascade costs labels: beside scoring every row, and in finding a class of 0.1%."""

from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.labels.sets import read_set
from fewlabels.answers import SINGLE_LABEL
from fewlabels.data import load_dataset
from fewlabels.features import Featurizer, make_pool
from fewlabels.learning import Labels, Learner
from fewlabels.learning.views import Views
from fewlabels.pool import Pool, Rows
from fewlabels.simulation import labels_saved
from fewlabels.strategies import Context, Picks, auto, choose
from fewlabels.strategies import context as contexts

POOL_ROWS = 100_000
TEST_ROWS = 4_000
ROUNDS, BATCH = 10, 20
RARE_CLASSES, RARE_SHARE = 20, 0.001
RARE_BUDGET, RARE_BATCH = 1_000, 100


def kept_saving(data: Path, seeds: int) -> Iterator[tuple]:
    yield "pool", "cascade over random", "every row over random", "cascade over every row"
    table, answers, _ = read_set(data, "adult")
    for name, rows, truth in ("adult", table, answers.argmax(axis=1)), ("chessboard", *chessboard()):
        dataset = load_dataset(rows)
        pool = make_pool(dataset, Featurizer.fit(dataset))
        curves = pd.concat(_curves(pool, truth, seed) for seed in range(seeds))
        saved, kept = labels_saved(curves), labels_saved(curves, over="every row")
        figures = saved.loc["cascade"], saved.loc["every row"], kept.loc["cascade"]
        yield (
            f"{name}, {len(pool) - TEST_ROWS:,} rows",
            *("{:.2f} ({:.2f} to {:.2f})".format(*one) for one in figures),
        )


def rare_class(seeds: int) -> Iterator[tuple]:
    """Nothing tells a class from any other cluster until it is found, so one run can look for many."""
    yield "pool", "median labels until found", f"found within {RARE_BUDGET:,}"
    yield (
        "any, with random rows",
        f"{np.log(2) / RARE_SHARE:.0f}",
        f"{1 - np.exp(-RARE_BUDGET * RARE_SHARE):.0%}",
    )
    for n_clusters, width, noise in (200, 384, 2), (10, 64, 1), (10, 16, 0.4), (200, 20, 2):
        found = np.concatenate([_labels_until_found(n_clusters, width, noise, seed) for seed in range(seeds)])
        name = f"{width} columns, {n_clusters} clusters, noise {noise}"
        yield name, f"{np.median(found):.0f}", f"{np.isfinite(found).mean():.0%}"


def chessboard() -> tuple[np.ndarray, np.ndarray]:
    """Two of four columns lay out a board of 3 × 3 squares, whose colours are the classes."""
    rows = np.random.default_rng(0).uniform(0, 3, (POOL_ROWS + TEST_ROWS, 4)).astype(np.float32)
    return rows, rows[:, :2].astype(int).sum(axis=1) % 2


def every_row(context: Context, n: int) -> Picks:
    with patch.object(contexts, "SCREENED", len(context.pool)), patch.object(auto, "MOST_SCORED", np.inf):
        return auto.auto(context, n)


def _curves(everything: Pool, truth: np.ndarray, seed: int) -> pd.DataFrame:
    held_out, kept = np.split(np.random.default_rng(seed).permutation(len(everything)), [TEST_ROWS])
    pool, test = everything.subset(kept), everything.take(held_out)
    learner = Learner(pool, seed=seed)
    _see_once(learner.views, pool.take(np.arange(len(pool))), test)
    points = []
    for name, strategy in ("random", "random"), ("cascade", "auto"), ("every row", every_row):
        asked: list[int] = []
        for _ in range(ROUNDS):
            asked += choose(strategy, learner, _labels(truth[kept], asked, 2), BATCH).ids
            guesses = learner.fit(_labels(truth[kept], asked, 2)).probabilities(test).argmax(axis=1)
            points.append((name, seed, len(asked), np.mean(guesses == truth[held_out])))
    return pd.DataFrame(points, columns=["strategy", "repeat", "labels", "score"])


def _see_once(views: Views, pool: Rows, test: Rows) -> None:
    """The views do not depend on the labels, and would otherwise take most of the run."""
    of_pool, of_test = views.see(pool), views.see(test)
    views.see = lambda rows, **_: (
        of_test if rows is test else {name: view[rows.positions] for name, view in of_pool.items()}
    )


def _labels_until_found(n_clusters: int, width: int, noise: float, seed: int) -> np.ndarray:
    """For each rare cluster, or infinity. It is drawn like the others, and its class is not declared."""
    rng = np.random.default_rng(seed)
    usual = np.full(n_clusters, (1 - RARE_CLASSES * RARE_SHARE) / n_clusters)
    clusters = rng.choice(RARE_CLASSES + n_clusters, POOL_ROWS, p=[*[RARE_SHARE] * RARE_CLASSES, *usual])
    centres = rng.standard_normal((RARE_CLASSES + n_clusters, width), dtype=np.float32)
    rows = centres[clusters] + noise * rng.standard_normal((POOL_ROWS, width), dtype=np.float32)
    learner = Learner(Pool({"vectors": rows}), seed=seed)
    asked: list[int] = []
    while len(asked) < RARE_BUDGET:
        asked += choose("auto", learner, _labels(clusters % 10, asked, 10), RARE_BATCH).ids
    hits = clusters[asked] == np.arange(RARE_CLASSES)[:, None]
    return np.where(hits.any(axis=1), hits.argmax(axis=1) + 1, np.inf)


def _labels(truth: np.ndarray, asked: list[int], n_classes: int) -> Labels:
    return Labels.from_answers(
        {row: [truth[row]] for row in asked}, SINGLE_LABEL, dict(enumerate(range(n_classes)))
    )
