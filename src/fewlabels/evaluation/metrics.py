"""Scores of a model against the true answers. For each of them, higher is better."""

from collections.abc import Callable

import numpy as np

from fewlabels.answers import Task
from fewlabels.learning import Labels, Learner
from fewlabels.pool import Bools, Floats, Ints, Rows

DOMINANT_SHARE = 0.85
TOP_FOUND, TOP_SHARE = "top-found", 0.05


def accuracy(truth: Bools, probabilities: Floats, answers: Bools) -> float:
    """With multi-label, a row counts when its whole answer is right."""
    return float((answers == truth).all(axis=1).mean())


def macro_f1(truth: Bools, probabilities: Floats, answers: Bools) -> float:
    """Over the classes that either side uses, as scikit-learn does, in a hundredth of its time."""
    mentions = truth.sum(axis=0) + answers.sum(axis=0)
    used = mentions > 0
    return float(np.mean(2 * (truth & answers).sum(axis=0)[used] / mentions[used])) if used.any() else 1.0


def micro_f1(truth: Bools, probabilities: Floats, answers: Bools) -> float:
    return macro_f1(truth.reshape(-1, 1), probabilities, answers.reshape(-1, 1))


def auc(truth: Bools, probabilities: Floats, answers: Bools) -> float:
    """One class against the rest, averaged over the classes that some rows have and some lack."""
    from sklearn.metrics import roc_auc_score

    varied = np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0))
    if not len(varied):
        return np.nan
    return float(np.mean([roc_auc_score(truth[:, c], probabilities[:, c]) for c in varied]))


def r2(truth: Floats, values: Floats) -> float:
    from sklearn.metrics import r2_score

    return float(r2_score(truth, values))


def top_found(results: Floats, tried: Ints) -> float:
    """The share of the highest twentieth of the results that was tried. It scores a search, and no model."""
    n_top = max(round(TOP_SHARE * len(results)), 1)
    lowest_of_top = np.partition(results, -n_top)[-n_top]
    return float((results[tried] >= lowest_of_top).sum() / (results >= lowest_of_top).sum())


CLASS_METRICS: dict[str, Callable[[Bools, Floats, Bools], float]] = {
    "accuracy": accuracy,
    "macro-f1": macro_f1,
    "micro-f1": micro_f1,
    "auc": auc,
}
NUMBER_METRICS: dict[str, Callable[[Floats, Floats], float]] = {"r2": r2}


def metrics_for(task: Task) -> list[str]:
    return list(CLASS_METRICS) if task.has_classes else [*NUMBER_METRICS, TOP_FOUND]


def default_metric(task: Task, truth: np.ndarray) -> str:
    """For one class, accuracy, unless a model could score well on it without learning anything."""
    if not task.has_classes:
        return "r2"
    if task.multi_label:
        return "micro-f1"
    return "macro-f1" if truth.mean(axis=0).max() > DOMINANT_SHARE else "accuracy"


def score(metric: str, learner: Learner, labels: Labels, rows: Rows, truth: np.ndarray) -> float:
    """How well a model of these labels predicts the rows."""
    if metric in NUMBER_METRICS:
        return NUMBER_METRICS[metric](truth[:, 0], learner.regressor(labels).intervals(rows).values)
    probabilities = learner.classifier(labels).probabilities(rows)
    return CLASS_METRICS[metric](truth, probabilities, labels.class_task.chosen(probabilities))
