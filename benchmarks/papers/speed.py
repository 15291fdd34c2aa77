"""Processor seconds on one thread, beside the plain transcriptions, and how they grow with the pool."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from benchmarks.papers import plain
from benchmarks.papers.data_sets import corpus, uci
from benchmarks.papers.runs import markdown
from fewlabels import select
from fewlabels.strategies.published.discriminative_solver import (
    Constraints,
    Curvature,
    Objective,
    solve_programme,
)
from fewlabels.strategies.published.logistic import Logistic

BATCH = 5


def tables(data: Path) -> Iterator[str]:
    with threadpool_limits(1):
        yield from (table(data) for table in (_ded, _ded_on_many_documents, _discriminative, _growth))


def _ded(data: Path) -> str:
    rows, topics = corpus(data, "newsgroups")
    table = []
    for seed, (topic, truth) in enumerate(topics.items()):
        order = _labelled_first(truth, 5, seed)
        signs = np.where(truth[order[:10]], 1, -1)
        seconds, batch = _timed(select, rows[order], dict(enumerate(signs)), BATCH, "ded", runs=3)
        plain_seconds, (chosen, kernel, eigh_seconds) = _timed(plain.ded, rows[order].toarray(), signs, BATCH)
        values = (plain.design_criterion(kernel, picks) for picks in (np.array(batch.ids) - 10, chosen))
        times = (f"{value:.3g}" for value in (seconds, plain_seconds, eigh_seconds))
        table.append([topic, *times, f"{eigh_seconds / seconds:.0f}×", *values])
    header = ["labels", "ours, s", "plain, s", "its `eigh`, s", "`eigh` ÷ ours", "our T", "plain T"]
    return markdown(f"Spectral ded on {rows.shape[0]:,} documents", header, table)


def _ded_on_many_documents(data: Path, size: int = 100_000) -> str:
    """Each document is two Reuters stories joined."""
    stories, topics = corpus(data, "reuters")
    first, second = np.random.default_rng(0).integers(stories.shape[0], size=(2, size))
    rows = sparse.csr_matrix(normalize(stories[first] + stories[second]))
    labels = dict(enumerate(topics["CCAT"][first[:50]].tolist()))
    seconds, batch = _timed(select, rows, labels, BATCH, "ded")
    tracemalloc.start()
    select(rows, labels, BATCH, "ded")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    cells = [
        f"{rows.nnz:,}",
        seconds,
        f"{12 * rows.nnz / 1e6:.0f}",
        f"{peak / 1e6:.0f}",
        batch.notes or "none",
    ]
    header = ["stored values", "seconds", "pool, MB", "peak above it, MB", "notes"]
    return markdown(f"Spectral ded on {size:,} documents", header, [cells])


def _discriminative(data: Path) -> str:
    rows, labels = uci(data, "flare")
    table = []
    for seed, per_class in enumerate((2, 10, 25)):
        known = 2 * per_class
        order = _labelled_first(labels == "flare", per_class, seed)[: known + 2 * (len(rows) - known) // 3]
        signs = np.where(labels[order[:known]] == "flare", 1, -1)
        seconds, batch = _timed(select, rows[order], dict(enumerate(signs)), BATCH, "discriminative", runs=3)
        problem = plain.Discriminative(rows[order], signs)
        plain_seconds, plain_mu = _timed(problem.choose, BATCH, 3)
        mu = np.zeros((len(order) - known, 2))
        for group in batch.state["guesses"][-1]:
            mu[np.array(group["rows"]) - known, int(signs[group["examples"][0]] > 0)] = 1
        values = (f"{problem.objective(rounded)[0]:.2f}" for rounded in (mu.ravel(), plain_mu))
        table.append(
            [known, f"{seconds:.3g}", f"{plain_seconds:.3g}", f"{plain_seconds / seconds:.0f}×", *values]
        )
    header = ["labels", "ours, s", "plain, s", "plain ÷ ours", "our f", "plain f"]
    return markdown("discriminative on two thirds of flare", header, table)


def _growth(data: Path) -> str:
    """Pools of flare's rows, drawn with replacement and blurred so that none repeats."""
    rows, labels = uci(data, "flare")
    table = []
    for name, work, smallest, doublings, draws in [
        ("`discriminative`", partial(select, n=BATCH, strategy="discriminative"), 500, 4, 8),
        ("one of its steps", _one_step, 4000, 4, 3),
        ("`ded`", partial(select, n=BATCH, strategy="ded"), 8000, 4, 3),
        ("`ded:kernel=rbf`", partial(select, n=BATCH, strategy="ded:kernel=rbf"), 500, 3, 3),
    ]:
        sizes = smallest * 2 ** np.arange(doublings + 1)
        seconds = np.empty((draws, len(sizes)))
        for draw, column in np.ndindex(seconds.shape):
            rng = np.random.default_rng(draw)
            known = _labelled_first(labels == "flare", 10, draw)[:20]
            pool = rows[np.r_[known, rng.integers(len(rows), size=sizes[column])]]
            pool += 0.1 * rng.normal(size=pool.shape)
            seconds[draw, column], _ = _timed(work, pool, dict(enumerate(labels[known])))
        typical = np.median(seconds, axis=0)
        exponent = np.polyfit(np.log(sizes), np.log(typical), 1)[0]
        span = f"{sizes[0]:,} to {sizes[-1]:,}"
        table.append([name, span, ", ".join(f"{value:.2g}" for value in typical), exponent])
    return markdown("Growth", ["", "rows, doubling", "median seconds", "exponent"], table)


def _one_step(pool, labels) -> None:
    """A value of f and a quadratic programme. The whole search takes fewer steps as the pool grows."""
    is_flare = np.array([label == "flare" for label in labels.values()])
    constraints = Constraints(2, len(pool) - len(labels), BATCH, 0.1)
    mu = constraints.uniform()
    _, gradient = Objective(Logistic.of(pool, 1.0), np.array([is_flare, ~is_flare]), 1.0)(mu, 1.0)
    solve_programme(Curvature.identity(mu.size), gradient, mu, constraints)


def _labelled_first(positive, per_class: int, seed: int):
    order = np.random.default_rng(seed).permutation(len(positive))
    start = np.r_[order[positive[order]][:per_class], order[~positive[order]][:per_class]]
    return np.r_[start, order[~np.isin(order, start)]]


def _timed(function, *arguments, runs: int = 1):
    """The least seconds, and the result."""
    seconds = []
    for _ in range(runs):
        began = process_time()
        result = function(*arguments)
        seconds.append(process_time() - began)
    return min(seconds), result
