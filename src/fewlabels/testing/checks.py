"""What every strategy must do. Each docstring is shown to whoever fails that check."""

import json
import tracemalloc
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression, RidgeClassifier

from fewlabels.errors import InputError
from fewlabels.strategies import Strategy
from fewlabels.testing.examples import CLASSES, ask, blobs, case, expect, some_labels

SPARSE_MEMORY_LIMIT = 2**30

CHECKS: dict[str, Callable[[Strategy], None]] = {}


def _check(function: Callable[[Strategy], None]) -> Callable[[Strategy], None]:
    CHECKS[function.__name__] = function
    return function


@_check
def cold_start(rule: Strategy) -> None:
    """With no labels, or labels of one class, the batch is full and spread out. See `context.has_model`."""
    rows, numbers = blobs()
    for description, labels in {"no labels": {}, "one class": {0: "bug", 1: "bug"}}.items():
        with case(description):
            reached = set(numbers[ask(rule, rows, labels, 12).ids])
            expect(len(reached) >= 3, f"12 rows reached only {len(reached)} of 4 clusters")


@_check
def thin_classes(rule: Strategy) -> None:
    """A class may have one label, or none yet."""
    ask(rule, blobs()[0], {0: "bug", 1: "bug", 2: "bug", 40: "billing"}, classes=CLASSES)


@_check
def batch_sizes(rule: Strategy) -> None:
    """Any batch size works, from one row to all that are left."""
    rows, labels = blobs(24)[0], some_labels(24)
    all_but_one = {row: CLASSES[row // 6] for row in range(23)}
    for known, n, size in [(labels, 0, 0), (labels, 1, 1), (labels, 50, 12), (all_but_one, 5, 1)]:
        with case(f"{n} rows asked for, {24 - len(known)} left"):
            batch = ask(rule, rows, known, n)
            expect(len(batch) == size, f"the batch has {len(batch)} rows")
            expect(batch.notes or n == size, "no note says that the batch is short")


@_check
def repeatable(rule: Strategy) -> None:
    """The same data, labels and seed give the same batch. Draw from `context.rng` alone."""
    for labels in ({}, some_labels()):
        first, second = (ask(rule, blobs()[0], labels, seed=3).ids for _ in range(2))
        expect(first == second, f"it chose {first}, and then {second}")


@_check
def ties(rule: Strategy) -> None:
    """The seed breaks ties, not the order of the file. `context.candidates` comes shuffled."""
    rows, even = np.ones((120, 3)), np.full((120, 4), 0.25)
    batches = [frozenset(ask(rule, rows, some_labels(), probabilities=even, seed=seed)) for seed in range(3)]
    expect(len(set(batches)) == 3, f"different seeds chose the same of 108 equal rows: {sorted(batches[0])}")


@_check
def repeated_rows(rule: Strategy) -> None:
    """The batch is full even where the pool has fewer distinct rows, or rows that are all zero."""
    rows = np.repeat(blobs(4)[0], 30, axis=0)
    rows[100:] = 0
    for labels in ({}, some_labels()):
        ask(rule, rows, labels, 12)


@_check
def certain_probabilities(rule: Strategy) -> None:
    """Probabilities of exactly 0 and 1 give no NaN and no warning."""
    rows, numbers = blobs()
    with warnings.catch_warnings(action="error"):
        for labels in ({}, some_labels()):
            ask(rule, rows, labels, probabilities=np.eye(len(CLASSES))[numbers])


@_check
def decision_function_only(rule: Strategy) -> None:
    """A model without `predict_proba` gives no NaN and no warning."""
    with warnings.catch_warnings(action="error"):
        ask(rule, blobs()[0], some_labels(), model=RidgeClassifier())


@_check
def odd_features(rule: Strategy) -> None:
    """Any matrix of finite numbers gives a batch."""
    rows, _ = blobs()
    matrices = {
        "constant columns": np.column_stack([rows, np.ones(120), np.zeros(120)]),
        "one column": rows[:, :1],
        "more columns than rows": blobs(n_columns=300)[0],
        "values near 1e12": rows + 1e12,
        "values of the order of 1e12, as float32": (rows * 1e12).astype(np.float32),
        "integers": rows.round().astype(np.int64),
        "booleans": rows > 1,
    }
    for description, matrix in matrices.items():
        with case(description):
            ask(rule, matrix, some_labels())


@_check
def missing_values(rule: Strategy) -> None:
    """NaN in a table is a missing cell. NaN or infinity in a matrix is an error that names the row."""
    rows, _ = blobs()
    table = pd.DataFrame(rows).add_prefix("x").assign(colour=pd.Series(["red", "blue", None] * 40))
    table.iloc[::7, 2] = np.nan
    with case("a table"):
        ask(rule, table, some_labels())
    for value in (np.nan, np.inf):
        rows[57, 2] = value
        with case(f"{value} in row 57 of a matrix"):
            error = _raised(InputError, lambda: ask(rule, rows, some_labels()))
            expect(error and "57" in str(error), f"the error was {error!r}")


@_check
def sparse_stays_sparse(rule: Strategy) -> None:
    """A sparse pool of 100,000 × 1,000,000 takes under 1 GB. Use `context.shortlist`, and never `toarray`."""
    n_rows, n_columns, per_row = 100_000, 1_000_000, 5
    columns = np.random.default_rng(0).integers(len(CLASSES), n_columns, (n_rows, per_row))
    columns[:, 0] = np.arange(n_rows) * len(CLASSES) // n_rows
    entries = np.ones(columns.size, np.float32), (np.arange(n_rows).repeat(per_row), columns.ravel())
    rows = sparse.csr_matrix(entries, (n_rows, n_columns))
    tracemalloc.start()
    try:
        ask(rule, rows, some_labels(n_rows), 4)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    expect(peak < SPARSE_MEMORY_LIMIT, f"it took {peak / 2**30:.1f} GB")


@_check
def matched_by_id(rule: Strategy) -> None:
    """Neither the rows' ids nor the order of the labels changes which rows are chosen."""
    table, labels = pd.DataFrame(blobs()[0]).add_prefix("x"), some_labels()
    by_position = ask(rule, table, labels).ids
    shuffled = np.random.default_rng(0).permutation(500)[: len(table)].tolist()
    for ids in (shuffled, [f"row-{number}" for number in shuffled]):
        by_id = ask(
            rule, table.set_axis(ids), pd.Series({ids[row]: labels[row] for row in reversed(labels)})
        ).ids
        expect(by_id == [ids[row] for row in by_position], f"it chose other rows with ids such as {ids[0]!r}")


@_check
def model_errors(rule: Strategy) -> None:
    """If the user's model fails to fit, its error reaches the user."""
    attempts = []

    class Failing(LogisticRegression):
        def fit(self, *arguments: Any, **options: Any) -> None:
            attempts.append(self)
            raise ZeroDivisionError("this model cannot be fitted")

    error = _raised(ZeroDivisionError, lambda: ask(rule, blobs()[0], some_labels(), model=Failing()))
    expect(error or not attempts, "the error was swallowed")


@_check
def inputs_unchanged(rule: Strategy) -> None:
    """The caller's arrays and model are as they were afterwards, and read-only arrays work."""
    rows, model = blobs()[0], LogisticRegression()
    probabilities = np.random.default_rng(0).dirichlet(np.ones(len(CLASSES)), len(rows))
    before = [rows.copy(), probabilities.copy()]
    for writeable in (True, False):
        rows.flags.writeable = probabilities.flags.writeable = writeable
        ask(rule, rows, some_labels(), probabilities=probabilities)
        ask(rule, rows, some_labels(), model=model)
        expect(all(map(np.array_equal, [rows, probabilities], before)), "an array was changed")
    expect(vars(model) == vars(LogisticRegression()), "the model was changed")


@_check
def pending_rows(rule: Strategy) -> None:
    """Asking twice without answering gives no row twice. Choose from `context.candidates`."""
    for labels in ({}, some_labels()):
        first = ask(rule, blobs()[0], labels)
        ask(rule, blobs()[0], labels, pending=first.ids, state=first.state)


@_check
def state_between_rounds(rule: Strategy) -> None:
    """The state is plain data that survives JSON, and is accepted after a half-answered batch."""
    (rows, numbers), labels, state = blobs(), some_labels(), None
    for answered in (8, 3, 0):
        batch = ask(rule, rows, labels, state=state)
        state = json.loads(json.dumps(batch.state))
        labels |= {row: CLASSES[numbers[row]] for row in batch.ids[:answered]}


@_check
def multi_label(rule: Strategy) -> None:
    """Answers that are sets of classes give a batch, or an InputError that says "multi-label"."""
    labels = {row: [name] for row, name in some_labels().items()} | {1: [], 2: ["bug", "billing"]}
    error = _raised(InputError, lambda: ask(rule, blobs()[0], labels, multi_label=True))
    expect(not error or "multi-label" in str(error), f"the error was {error!r}")


def _raised(kind: type[Exception], action: Callable[[], Any]) -> Exception | None:
    try:
        action()
    except kind as error:
        return error
    return None


# These checks are for strategies that waste no label on a copy. `auto` passes them.


def distinct_rows(rule: Strategy) -> None:
    """Of 20 distinct rows, each there 50 times, none is asked twice, or once labelled or pending."""
    rows = np.repeat(blobs(20)[0], 50, axis=0)
    four_labels = some_labels(1000, 4)
    for labels, pending in [({}, []), (four_labels, []), (four_labels, [50, 300, 999])]:
        with case(f"{len(labels)} labelled and {len(pending)} pending"):
            batch = ask(rule, rows, labels, 20 - len(labels) - len(pending), pending=pending)
            reached = {row // 50 for row in [*labels, *pending, *batch]}
            expect(len(reached) == 20, f"{20 - len(reached)} of the rows asked for are copies")


def empty_rows(rule: Strategy) -> None:
    """30 all-zero rows or empty texts among 1,000 take at most one place in a batch."""
    rows, numbers = blobs(1000)
    words = np.random.default_rng(0).integers(40, size=(1000, 6))
    texts = [
        " ".join([CLASSES[number], *(f"word{w}" for w in row)])
        for number, row in zip(numbers, words, strict=True)
    ]
    empty = range(1, 1000, 34)
    rows[empty] = 0
    texts = ["" if row in empty else text for row, text in enumerate(texts)]
    for kind, data, encoder in [("rows", rows, None), ("texts", texts, "words")]:
        for labels in ({}, some_labels(1000, 20)):
            with case(f"{kind}, with {len(labels)} labels"):
                count = sum(row in empty for row in ask(rule, data, labels, 20, encoder=encoder))
                expect(count <= 1, f"{count} of the 20 are empty")


def near_copies_of_pending(rule: Strategy) -> None:
    """A second batch is not made of near copies of the first, which is still pending."""
    rows = np.repeat(blobs(100)[0], 5, axis=0) + np.random.default_rng(1).normal(0, 0.01, (500, 6))
    for labels in ({}, some_labels(500, 10)):
        with case(f"{len(labels)} labels"):
            first = ask(rule, rows, labels, 10)
            second = ask(rule, rows, labels, 10, pending=first.ids)
            count = sum(row // 5 in {earlier // 5 for earlier in first} for row in second)
            expect(count <= 2, f"{count} of its 10 rows are")


COPY_CHECKS: dict[str, Callable[[Strategy], None]] = {
    check.__name__: check for check in (distinct_rows, empty_rows, near_copies_of_pending)
}
