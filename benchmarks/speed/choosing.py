"""Choosing a batch in one process, beside the floor and the peers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import Clue, DropQuery, Falcun
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from benchmarks.speed import pools
from benchmarks.speed.measuring import RATIO_HEADER, Clock, ratio, shown
from fewlabels import Project, select
from fewlabels.strategies import STRATEGIES

BATCH = 100


def million(clock: Clock) -> Iterator[tuple]:
    yield RATIO_HEADER
    rows, truth = pools.standard(1_000_000)
    floor = clock.seconds(partial(np.matmul, rows, rows[:10].T.copy()))
    ours = clock.cost(partial(select, rows, pools.first_labels(truth), BATCH))
    yield ratio(f"`select`, {ours.megabytes:.0f} MB above the pool", ours.seconds, "the floor", floor)
    yield ratio("`select`", ours.seconds, "Falcun", clock.seconds(_peer(Falcun, rows, truth), tries=1))
    yield ratio("`tell` and `ask`", clock.seconds(_round(rows, truth)), "the floor", floor)
    numbers = partial(select, rows, pools.first_labels(rows[:, 0] + truth), BATCH, regression=True)
    yield ratio("`select`, for numbers", clock.seconds(numbers), "the floor", floor)

    labels = pools.first_labels(pools.clusters_of(len(rows)) % 100, 20_000)

    def logistic() -> None:
        LogisticRegression().fit(rows[: len(labels)], list(labels.values())).predict_proba(rows)

    many = clock.seconds(partial(select, rows, labels, BATCH))
    yield ratio("20,000 labels in 100 classes", many, "logistic regression", clock.seconds(logistic))


def rounds(clock: Clock) -> Iterator[tuple]:
    yield RATIO_HEADER
    for n_rows, tries in (10_000, 3), (100_000, 1):
        rows, truth = pools.standard(n_rows)
        ours = clock.seconds(_round(rows, truth))
        for rule in Clue, DropQuery:
            theirs = clock.seconds(_peer(rule, rows, truth), tries)
            yield ratio(f"`tell` and `ask`, {n_rows:,} rows", ours, rule.__name__, theirs)
    for name, make in ("384 columns", pools.standard), ("numbers", pools.numbers), ("mixed", pools.mixed):
        rows, truth = make(10_000)
        ours = clock.seconds(_round(rows, truth, n_labels=500, n=20))
        theirs = clock.seconds(_peer(Clue, _as_matrix(rows), truth, n_labels=500))
        yield ratio(f"`tell` and `ask(20)`, 500 labels, {name}", ours, "Clue", theirs)
    rows, truth = pools.standard(10_000)
    three, one = (clock.seconds(_round_of_questions(rows, truth, count)) for count in (3, 1))
    yield ratio("`tell` and `ask(20)`, three questions", three, "one question", one)


def growth(clock: Clock) -> Iterator[tuple]:
    yield "pool", "batch", "`select`"
    rows, truth = pools.standard(1_000_000)
    for n in 1_250, 2_500, 5_000:
        cost = clock.cost(partial(select, rows, pools.first_labels(truth), n), tries=1)
        yield "1,000,000 × 384", f"{n:,}", cost
    for per_row in 25, 50, 100:
        rows, truth = pools.sparse_counts(1_000_000, per_row)
        cost = clock.cost(partial(select, rows, pools.first_labels(truth), BATCH))
        yield f"1,000,000 × 100,000, {rows.nnz / 1e6:.0f}M stored values", BATCH, cost


def strategies(clock: Clock) -> Iterator[tuple]:
    yield "strategy", "`select`", "MB", "notes"
    rows, truth = pools.standard(100_000)
    for name in STRATEGIES:
        cost, notes = _cost_and_notes(clock, rows, pools.first_labels(truth), BATCH, name)
        yield f"`{name}`", shown(cost.seconds), f"{cost.megabytes:.0f}", "; ".join(notes)


def _cost_and_notes(clock: Clock, *arguments: Any) -> tuple[Any, list[str]]:
    batches = []
    return clock.cost(lambda: batches.append(select(*arguments)), tries=1), batches[0].notes


def _round(rows: Any, truth: np.ndarray, n_labels: int = 200, n: int = BATCH) -> Callable[[], None]:
    """Each call answers the last batch, and asks for the next."""
    project = Project.create(rows, labels=pools.first_labels(truth, n_labels - n))
    project.ask(n)

    def answer_and_ask() -> None:
        project.tell({row: int(truth[row]) for row in project.pending()})
        project.ask(n)

    return answer_and_ask


def _round_of_questions(rows: Any, truth: np.ndarray, count: int) -> Callable[[], None]:
    answers = pd.DataFrame({f"q{number}": (truth + number) % (truth.max() + 1) for number in range(count)})
    project = Project.create(rows, questions={name: {} for name in answers})
    project.tell(answers[:200])
    project.ask(20)

    def answer_and_ask() -> None:
        project.tell(answers.loc[project.pending()])
        project.ask(20)

    return answer_and_ask


def _peer(rule: type, rows: np.ndarray, truth: np.ndarray, n_labels: int = 200) -> Callable[[], object]:
    y = np.where(np.arange(len(truth)) < n_labels, truth, np.nan)
    model = SklearnClassifier(LogisticRegression(), classes=np.unique(truth))
    return partial(rule(random_state=0).query, rows, y, model, batch_size=BATCH)


def _as_matrix(rows: Any) -> np.ndarray:
    if not isinstance(rows, pd.DataFrame):
        return rows
    table = pd.get_dummies(rows.drop(columns=["order_id", "day"], errors="ignore"))
    return scale(table.fillna(table.median()).to_numpy(float)).astype(np.float32)
