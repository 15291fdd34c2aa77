"""Scores of a model against the true answers. For each of them, higher is better."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from fewlabels.pool import Bools, Floats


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


CLASS_METRICS: dict[str, Callable[[Bools, Floats, Bools], float]] = {
    "accuracy": accuracy,
    "macro-f1": macro_f1,
    "micro-f1": micro_f1,
    "auc": auc,
}
NUMBER_METRICS: dict[str, Callable[[Floats, Floats], float]] = {"r2": r2}
