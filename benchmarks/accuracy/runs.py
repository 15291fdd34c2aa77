"""Labelling runs, recorded so that the constants can be fitted and judged without running them again."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks.accuracy import sets
from benchmarks.labels.embeddings import cached_in
from fewlabels.answers import MULTI_LABEL, REGRESSION, SINGLE_LABEL, Task
from fewlabels.data import load_dataset
from fewlabels.evaluation import assess
from fewlabels.evaluation.check import ClassCheck
from fewlabels.evaluation.cross_validation import held_out_scores
from fewlabels.evaluation.metrics import accuracy, macro_f1
from fewlabels.features import Featurizer, make_pool
from fewlabels.learning import Labels, Learner, predict
from fewlabels.learning.calibration import comparable
from fewlabels.pool import Pool
from fewlabels.strategies import choose

MOST_ROWS, MOST_TEST_ROWS, MOST_LABELLED = 6000, 1500, 0.6
SIZES = (20, 40, 60, 80, 100, 125, 150, 175, 200, 250, 300, 400, 500, 600, 800)
RECORDED = (60, 100, 150, 200, 300, 400, 600, 800)
CHECK_SIZE, CHECK_DRAWS = 100, 200
FIRST_DOUBTS = 40


@dataclass(frozen=True)
class Run:
    learner: Learner
    truth: np.ndarray
    test: Pool
    test_truth: np.ndarray


def _classes(run: Run, labels: Labels) -> dict[str, Any]:
    if not labels.informative or comparable(labels.targets).mean() < 0.5:
        return {}
    task, pool, model = labels.class_task, run.learner.pool, run.learner.fit(labels)
    unanswered = np.setdiff1d(np.arange(len(pool)), labels.positions)
    rows, truth = pool.take(unanswered), run.truth[unanswered]
    evidence = held_out_scores(run.learner, labels)[0]
    tested = model.probabilities(run.test.take(np.arange(len(run.test))))
    record = {
        "evidence": [getattr(evidence, field.name) for field in fields(evidence)],
        "examples": labels.targets.sum(axis=0),
        "scores": model.scores(rows),
        "answers": task.chosen(model.probabilities(rows)),
        "truth": truth,
        "macro_f1": macro_f1(run.test_truth, tested, task.chosen(tested)),
        "test_accuracy": accuracy(run.test_truth, tested, task.chosen(tested)),
    }
    if len(labels) == 200:
        right = (record["answers"] == truth).all(axis=1).mean()
        record |= _checks(predict(model, pool, task), unanswered, run.truth, right)
    return record


def _checks(predictions: Any, unanswered: np.ndarray, truth: np.ndarray, right: float) -> dict[str, float]:
    rng, figures = np.random.default_rng(0), []
    for _ in range(CHECK_DRAWS):
        audit = ClassCheck.draw(predictions, unanswered, CHECK_SIZE, rng)
        answers = {at: tuple(np.flatnonzero(truth[at]).tolist()) for at in audit.positions}
        figures.append(audit.figures(answers, range(truth.shape[1]))["accuracy"])
    return {
        "check_holds": np.mean([each.low <= right <= each.high for each in figures]),
        "check_width": np.mean([each.high - each.low for each in figures]),
    }


def _numbers(run: Run, labels: Labels) -> dict[str, Any]:
    model, pool = run.learner.fit(labels), run.learner.pool
    unanswered = np.setdiff1d(np.arange(len(pool)), labels.positions)
    guesses, truth = model.intervals(pool.take(unanswered)).values, run.truth[unanswered, 0]
    return {
        "said": assess(run.learner, labels),
        "error": np.abs(guesses - truth).mean(),
        "r2": r2_score(truth, guesses),
        "test_r2": r2_score(run.test_truth, predict(model, run.test, REGRESSION).values),
    }


def _doubts(run: Run, labels: Labels) -> dict[str, Any]:
    if len(labels) != 200:
        return {}
    wrong = labels.positions[(labels.targets != run.truth[labels.positions]).any(axis=1)]
    doubted = [doubt.id for doubt in assess(run.learner, labels).doubted]
    found = np.isin(doubted[:FIRST_DOUBTS], wrong).sum()
    return {"wrong": len(wrong), "listed": len(doubted), "found": found / max(len(wrong), 1)}


def _flipped(truth: np.ndarray, rng: np.random.Generator, share: float = 0.1) -> np.ndarray:
    answers = truth.copy()
    for row in rng.choice(len(truth), round(share * len(truth)), replace=False):
        answers[row] = np.roll(truth[row], rng.integers(1, truth.shape[1]))
    return answers


def _read_noisy(data: Path, name: str) -> tuple[Any, np.ndarray]:
    """Labellers who slip now and then, on the rows that they were not asked about too."""
    rows, truth = sets.read_classes(data, name)
    return rows, _flipped(truth, np.random.default_rng(0), 0.05)


def _slipped(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return truth * rng.choice([1, 10, 0.1], truth.shape, p=[0.98, 0.01, 0.01])


@dataclass(frozen=True)
class Case:
    names: tuple[str, ...] = sets.FITTED + sets.HELD_OUT
    record: Callable[[Run, Labels], dict[str, Any]] = _classes
    most_labels: int = 200
    strategy: str = "auto"
    estimator: Any = None
    task: Task = SINGLE_LABEL
    read: Callable[[Path, str], tuple[Any, np.ndarray]] = sets.read_classes
    answer: Callable[[np.ndarray, np.random.Generator], np.ndarray] = lambda truth, _: truth


_OF_NUMBERS = {"names": tuple(sets.NUMBERS), "task": REGRESSION, "read": sets.read_numbers}
CASES = {
    "auto": Case(most_labels=800),
    "random": Case(strategy="random"),
    "logistic": Case(estimator=LogisticRegression(max_iter=1000)),
    "tree": Case(estimator=DecisionTreeClassifier(random_state=0)),
    "noisy": Case(sets.EASY, most_labels=600, read=_read_noisy),
    "multi-label": Case(sets.MULTI_LABEL, most_labels=600, task=MULTI_LABEL),
    "flipped": Case(record=_doubts, answer=_flipped),
    "numbers": Case(record=_numbers, most_labels=600, **_OF_NUMBERS),
    "slipped": Case(record=_doubts, answer=_slipped, **_OF_NUMBERS),
}


def recorded(data: Path, results: Path, case: str, seeds: int) -> pd.DataFrame:
    """A row for each set, seed and number of labels. Runs that `results` holds are not made again."""
    records = []
    for seed in range(seeds):
        for name in CASES[case].names:
            path = results / "accuracy" / f"{case}-{name}-{seed}.pickle"
            if not path.exists():
                click.echo(f"{case} {name} seed {seed}", err=True)
                with cached_in(results / "embeddings"):
                    made = list(_follow(CASES[case], data, name, seed))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(pickle.dumps(made))
            records += [record | {"set": name, "seed": seed} for record in pickle.loads(path.read_bytes())]
    return pd.DataFrame(records)


def _follow(case: Case, data: Path, name: str, seed: int) -> Iterator[dict[str, Any]]:
    rows, truth = case.read(data, name)
    rng = np.random.default_rng(seed)
    kept = rng.permutation(len(truth))[:MOST_ROWS]
    pool, test = np.split(kept, [2 * len(kept) // 3])
    parts = pool, test[:MOST_TEST_ROWS]
    loaded = [load_dataset(rows.iloc[part] if hasattr(rows, "iloc") else rows[part]) for part in parts]
    encoder = Featurizer.fit(loaded[0], "words" if name in sets.AS_WORDS else None, seed)
    learner = Learner(make_pool(loaded[0], encoder), case.estimator, seed)
    run = Run(learner, truth[pool], make_pool(loaded[1], encoder), truth[parts[1]])

    answers = case.answer(run.truth, rng)
    labels = Labels(np.empty(0, np.intp), answers[:0], case.task)
    for size in (size for size in SIZES if size <= min(case.most_labels, MOST_LABELLED * len(pool))):
        batch = choose(case.strategy, learner, labels, size - len(labels))
        positions = np.union1d(labels.positions, batch.ids)
        labels = Labels(positions, answers[positions], case.task)
        if size in RECORDED and (record := case.record(run, labels)):
            yield record | {"labels": size, "rows": len(pool)}
