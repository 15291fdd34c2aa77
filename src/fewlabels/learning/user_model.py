"""The user's own scikit-learn estimator, or the probabilities of a model trained elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from fewlabels.archive import operation
from fewlabels.learning.labels import Labels
from fewlabels.learning.model import COVERAGE, Intervals, Model, NumberModel
from fewlabels.pool import Floats, Ints, Rows

FOLDS = 5


@dataclass(frozen=True)
class GivenProbabilities(Model):
    table: Floats

    def probabilities(self, rows: Rows) -> Floats:
        return np.asarray(self.table[rows.positions], dtype=np.float64)


@operation("class_shares")
class ClassShares(Model):
    """All that can be said while every answer is the same."""

    shares: Floats

    @classmethod
    def of(cls, labels: Labels) -> "ClassShares":
        # One class so far says nothing of the rows: the other classes may not have turned up yet. So the
        # answers choose the label, and its confidence stays near that of a blind guess.
        head, n = labels.head, len(labels)
        tables = [
            (problem.sum(axis=0, keepdims=True) / (n + 1) + 10)
            / (n / (n + 1) + 10 * max(problem.shape[1], 2))
            for problem in head.split(labels.targets)
        ]
        return cls(head.join(tables)[0])

    def probabilities(self, rows: Rows) -> Floats:
        return np.tile(self.shares, (len(rows), 1))


class UserClassifier(Model):
    """A clone of the user's classifier, fitted on the classes' names. Multi-label has one a class."""

    def __init__(self, estimator: Any, rows: Rows, labels: Labels, seed: int) -> None:
        self._head = labels.head
        self._wants_given_rows = _has_pipeline(estimator)
        inputs, problems = _inputs(rows, self._wants_given_rows), self._head.split(labels.targets)
        # A problem of its own for each class has the outcomes 0 and 1.
        names = labels.names if problems[0].shape == labels.targets.shape and len(problems) == 1 else ()
        self._fitted = [_OneClassifier(estimator, inputs, problem, names, seed) for problem in problems]

    def probabilities(self, rows: Rows) -> Floats:
        inputs = _inputs(rows, self._wants_given_rows)
        return self._head.join([fitted.probabilities(inputs, len(rows)) for fitted in self._fitted])


class _OneClassifier:
    def __init__(
        self, estimator: Any, inputs: Any, targets: np.ndarray, names: Sequence[Any], seed: int
    ) -> None:
        self._width, columns = targets.shape[1], targets.argmax(axis=1)
        outcomes = _outcomes(names, self._width)
        # scikit-learn orders its columns by the sorted outcomes.
        self._outcomes, first = np.unique(outcomes[columns], return_index=True)
        self._columns = columns[first]
        self._fitted = None
        if len(self._outcomes) > 1:
            try:
                self._fitted = _fit(estimator, inputs, outcomes[columns], seed)
            except (ValueError, TypeError):
                # Some estimators, such as XGBoost's, take nothing but the numbers from 0.
                numbers = self._outcomes.searchsorted(outcomes[columns])
                if np.array_equal(numbers, outcomes[columns]) or _weights_classes_by_name(estimator):
                    raise
                self._fitted, self._outcomes = _fit(estimator, inputs, numbers, seed), np.unique(numbers)

    def probabilities(self, inputs: Any, n_rows: int) -> Floats:
        table = np.zeros((n_rows, self._width))
        table[:, self._columns] = 1.0 if self._fitted is None else self._seen_probabilities(inputs)
        return table

    def _seen_probabilities(self, inputs: Any) -> Floats:
        fitted: Any = self._fitted
        if hasattr(fitted, "predict_proba"):
            return fitted.predict_proba(inputs)
        if hasattr(fitted, "decision_function"):
            scores = fitted.decision_function(inputs)
            return softmax(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores, axis=1)
        return (fitted.predict(inputs)[:, None] == self._outcomes).astype(float)


class UserRegressor(NumberModel):
    """A clone of the user's regressor. Its interval holds nine in ten of its cross-validated errors."""

    held_out: Floats
    """For each label, the prediction of a model that was fitted without it."""
    held_out_rows: Ints

    def __init__(self, estimator: Any, rows: Rows, labels: Labels, seed: int) -> None:
        self._wants_given_rows = _has_pipeline(estimator)
        values = labels.targets[:, 0]
        self._fitted = _fit(estimator, _inputs(rows, self._wants_given_rows), values, seed)
        self.held_out, self.held_out_rows = np.full(len(values), values.mean()), np.arange(len(values))
        folds = np.random.default_rng([seed, 3]).permutation(len(values)) % FOLDS
        for fold in range(FOLDS if len(values) >= 2 * FOLDS else 0):
            left_out = folds == fold
            fitted = _fit(
                estimator, _inputs(rows[~left_out], self._wants_given_rows), values[~left_out], seed
            )
            self.held_out[left_out] = np.ravel(
                fitted.predict(_inputs(rows[left_out], self._wants_given_rows))
            )
        level = min(COVERAGE * (1 + 1 / len(values)), 1)
        self._reach = float(np.quantile(np.abs(values - self.held_out), level))

    def intervals(self, rows: Rows) -> Intervals:
        values = np.ravel(self._fitted.predict(_inputs(rows, self._wants_given_rows))).astype(np.float64)
        return Intervals(values, values - self._reach, values + self._reach)


def _inputs(rows: Rows, as_given: bool) -> Any:
    return rows.given if as_given else rows.matrix


def _outcomes(names: Sequence[Any], width: int) -> np.ndarray:
    """The names where scikit-learn takes them as classes, as text where it does not, or else numbers."""
    if not names:
        return np.arange(width)
    kinds = set(map(type, names))
    return np.array(names if kinds in ({int}, {bool}) else list(map(str, names)))


def _has_pipeline(estimator: Any) -> bool:
    """Also true of a search, a calibrator, a vote or a stack around pipelines."""
    inner = [
        getattr(estimator, "estimator", None),
        *(each for _, each in getattr(estimator, "estimators", ())),
    ]
    return hasattr(estimator, "steps") or any(each is not None and _has_pipeline(each) for each in inner)


def _weights_classes_by_name(estimator: Any) -> bool:
    settings = estimator.get_params().items()
    return any(name.endswith("class_weight") and isinstance(value, dict) for name, value in settings)


def _fit(estimator: Any, inputs: Any, y: np.ndarray, seed: int) -> Any:
    from sklearn.base import clone

    fresh = clone(estimator)
    settings = fresh.get_params()
    # The same seed must give the same batch, also where the user left the model's own unset.
    unseeded = [name for name, value in settings.items() if name.endswith("random_state") and value is None]
    fresh.set_params(**dict.fromkeys(unseeded, seed % 2**32))
    fresh.fit(inputs, y)
    return fresh
