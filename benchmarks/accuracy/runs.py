"""One labelling run with every default, and what was said and what was true after each round."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.labels.embeddings import embeddings_of, reusing
from benchmarks.labels.tasks import Task
from fewlabels import encoders, inputs
from fewlabels.evaluation import assess
from fewlabels.evaluation.audit import draw_audit
from fewlabels.learning import Labels, Learner, Predictions, predict
from fewlabels.pool import Pool
from fewlabels.strategies import choose
from fewlabels.tasks import SINGLE_LABEL

MOST_LABELS = 1600
ROUNDS_PER_DOUBLING = 4
CHECK_SIZE, CHECK_DRAWS = 100, 1000


def follow(task: Task, truth: np.ndarray, cache: Path, strategy: str, *, long: bool) -> pd.DataFrame:
    """`truth` is the pool's own. A `long` run is checked, and goes on past the budget."""
    pool, test = _pools(task, cache)
    learner, budget = Learner(pool, seed=task.seed), task.batch_size * task.rounds
    labels, rounds = Labels(np.empty(0, np.intp), task.answers[:0], SINGLE_LABEL), []
    for size in _sizes(task, long):
        positions = np.union1d(labels.positions, choose(strategy, learner, labels, size - len(labels)).ids)
        labels = Labels(positions, task.answers[positions], SINGLE_LABEL)
        if not long and size not in (budget // 2, budget):
            continue
        model, unanswered = learner.fit(labels), np.setdiff1d(np.arange(len(pool)), positions)
        predictions = predict(model, pool, SINGLE_LABEL)
        row = {
            "labels": size,
            "budget": budget,
            "unanswered": _right(predictions, truth)[unanswered].mean(),
            "test": _right(predict(model, test, SINGLE_LABEL), task.test_truth).mean(),
            **_said(learner, labels, truth),
        }
        if long and size == budget:
            row |= _checks(predictions, unanswered, truth, row["unanswered"])
        rounds.append(row)
    return pd.DataFrame(rounds)


def _pools(task: Task, cache: Path) -> tuple[Pool, Pool]:
    with reusing(task, embeddings_of(task, cache)):
        rows, test = (inputs.load(task.take(positions)) for positions in (task.pool, task.test))
        encoder = encoders.Featurizer.fit(rows, seed=task.seed)
        return encoders.make_pool(rows, encoder), encoders.make_pool(test, encoder)


def _sizes(task: Task, long: bool) -> Iterator[int]:
    budget = task.batch_size * task.rounds
    yield from range(task.batch_size, budget + 1, task.batch_size)
    step = 1
    while long and (size := round(budget * 2 ** (step / ROUNDS_PER_DOUBLING))) <= min(
        max(MOST_LABELS, 4 * budget), len(task.pool) * 0.55
    ):
        yield size
        step += 1


def _right(predictions: Predictions, truth: np.ndarray) -> np.ndarray:
    return truth[np.arange(len(truth)), predictions.classes]


def _said(learner: Learner, labels: Labels, truth: np.ndarray) -> dict[str, float]:
    assessment = assess(learner, labels)
    if assessment.accuracy is None:
        return {"stop": False}
    flipped = labels.positions[(labels.targets != truth[labels.positions]).any(axis=1)]
    found = np.isin([doubt.position for doubt in assessment.doubted], flipped)
    model = learner.fit(labels)
    return {
        "stop": assessment.advice.stop,
        "gain": assessment.advice.gain,
        "estimate": assessment.accuracy.estimate,
        "low": assessment.accuracy.low,
        "high": assessment.accuracy.high,
        "leave_one_out": labels.targets[model.held_out_rows, model.held_out.argmax(axis=1)].mean(),
        "flipped": len(flipped),
        "doubted": len(found),
        "found": found.sum(),
    }


def _checks(
    predictions: Predictions, unanswered: np.ndarray, truth: np.ndarray, accuracy: float
) -> dict[str, float]:
    rng, classes, measured = np.random.default_rng(0), truth.argmax(axis=1), []
    for _ in range(CHECK_DRAWS):
        audit = draw_audit(predictions, unanswered, CHECK_SIZE, rng)
        result = audit.measure({position: [classes[position]] for position in audit.positions})
        measured.append((result.estimate, result.low, result.high))
    estimates, lows, highs = np.transpose(measured)
    return {
        "check_holds": np.mean((lows <= accuracy) & (accuracy <= highs)),
        "check_width": np.mean(highs - lows),
        "check_variance": np.mean((estimates - accuracy) ** 2),
    }
