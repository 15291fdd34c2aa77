"""The peers keep the hints, and have people review those that seem likeliest to be wrong."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict

from benchmarks.hints.sets import HintedSet
from benchmarks.logistic import logistic_regression
from fewlabels.data import load_dataset
from fewlabels.features import Featurizer, make_pool


def by_confidence(task: HintedSet, seed: int, rounds: int, batch: int) -> list[float]:
    """The least confident hints first. Where the LLM states no confidence, the order is random."""
    quality = np.zeros(len(task.truth)) if task.confidence is None else task.confidence
    return _review(task, lambda labels: quality, seed, rounds, batch)


def by_cleanlab(task: HintedSet, seed: int, rounds: int, batch: int) -> list[float]:
    """The lowest label quality first, by a model that is cross-validated again after each round."""
    from cleanlab import rank
    from cleanlab.regression import rank as regression_rank

    folds = KFold(5, shuffle=True, random_state=seed)
    if "text" in task.rows:
        dataset = load_dataset(task.rows)
        features = make_pool(dataset, Featurizer.fit(dataset, "minilm")).parts["embedding"]
        features = features - features.mean(axis=0)
    else:
        features = pd.get_dummies(task.rows).to_numpy(np.float32)

    def quality(labels: np.ndarray) -> np.ndarray:
        if task.regression:
            guesses = cross_val_predict(Ridge(), features, labels, cv=folds)
            return regression_rank.get_label_quality_scores(labels, guesses)
        numbers = np.unique(labels, return_inverse=True)[1]
        if "text" in task.rows:
            model = logistic_regression(3, max_iter=200)
            chances = cross_val_predict(model, features, numbers, cv=folds, method="predict_proba")
        else:
            trees = ExtraTreesClassifier(
                60, min_samples_leaf=2, bootstrap=True, oob_score=True, random_state=seed
            )
            chances = trees.fit(features, numbers).oob_decision_function_
        return rank.get_label_quality_scores(numbers, chances)

    return _review(task, quality, seed, rounds, batch)


def _review(
    task: HintedSet, quality: Callable[[np.ndarray], np.ndarray], seed: int, rounds: int, batch: int
) -> list[float]:
    labels, waiting = task.hints.copy(), np.random.default_rng(seed).permutation(len(task.truth))
    scores = [task.score(labels)]
    for _ in range(rounds):
        waiting = waiting[np.argsort(quality(labels)[waiting], kind="stable")]
        asked, waiting = waiting[:batch], waiting[batch:]
        labels[asked] = task.truth[asked]
        scores.append(task.score(labels))
    return scores


PEERS = {"confidence": by_confidence, "cleanlab": by_cleanlab}
