"""The default learner as scikit-learn estimators."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.impute import SimpleImputer
from sklearn.utils import Tags, assert_all_finite, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from fewlabels.answers import REGRESSION, SINGLE_LABEL
from fewlabels.data import Dataset, load_dataset
from fewlabels.errors import InputError
from fewlabels.features import Featurizer, make_pool
from fewlabels.learning import Labels, Learner, predict
from fewlabels.pool import Floats, Ints, Pool


class _Estimator(BaseEstimator):
    encoder: str | None
    random_state: Any

    def _learner(self, X: Any, y: Any) -> tuple[Learner, np.ndarray]:
        """Fits the encoders or the imputer to `X`, and returns its learner, and `y` as one column."""
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        self.featurizer_ = self.imputer_ = None
        if _has_words(X):
            dataset = _dataset(X)
            self.featurizer_ = Featurizer.fit(dataset, self.encoder, seed)
            pool = make_pool(dataset, self.featurizer_)
        else:
            if isinstance(X, pd.DataFrame):
                self.imputer_ = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
            pool = self._matrix_pool(X, reset=True)
        # As objects, or NumPy would turn NaN among strings into the class "nan".
        y = column_or_1d(np.array(y, dtype=object) if isinstance(y, list | tuple) else y, warn=True)
        check_consistent_length(range(len(pool)), y)
        return Learner(pool, seed=seed), y

    def _pool(self, X: Any) -> Pool:
        check_is_fitted(self)
        if self.featurizer_ is None:
            return self._matrix_pool(X, reset=False)
        return make_pool(_dataset(X), self.featurizer_)

    def _matrix_pool(self, X: Any, reset: bool) -> Pool:
        matrix = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=[np.float64, np.float32],
            ensure_all_finite=True if self.imputer_ is None else "allow-nan",
        )
        if self.imputer_ is not None:
            matrix = np.asarray(
                self.imputer_.fit_transform(matrix) if reset else self.imputer_.transform(matrix)
            )
        return Pool(
            {"vectors": sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix}, checked=True
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, _Estimator):
    """The default learner for classes. It learns from the unlabelled rows too.

    `X` is a matrix, a DataFrame, whose cells may be missing, or a list of texts. Every column is a feature.
    None or NaN in `y` marks an unlabelled row.

    Args:
        encoder: How texts and pictures are read, as in `Project.create`.
        random_state: A seed, a `RandomState`, or None for NumPy's global one.
        minus_one: Whether -1 in `y` is a "class" or means "unlabelled", as it does in scikit-learn. By
            default it means unlabelled, unless `y` also holds None, NaN or other negative numbers, or only
            one other class. Where `y` could as well be the classes -1, 0 and 1, `fit` asks you to say.
    """

    def __init__(
        self, encoder: str | None = None, random_state: Any = 0, minus_one: str | None = None
    ) -> None:
        self.encoder = encoder
        self.random_state = random_state
        self.minus_one = minus_one

    def fit(self, X: Any, y: Any) -> Self:
        learner, y = self._learner(X, y)
        known = pd.notna(y)
        is_minus_one = pd.Series(y).isin([-1]).to_numpy()
        if is_minus_one.any() and self._means_unlabelled(is_minus_one, known, y):
            known &= ~is_minus_one
        labelled, answers = _answers(y, known)
        check_classification_targets(answers)
        self.classes_, numbers = np.unique(answers, return_inverse=True)
        targets = numbers[:, None] == np.arange(len(self.classes_))
        self.model_ = learner.classifier(Labels(labelled, targets, SINGLE_LABEL))
        return self

    def predict_proba(self, X: Any) -> Floats:
        pool = self._pool(X)
        if len(self.classes_) == 1:
            return np.ones((len(pool), 1))
        return pool.map_blocks(self.model_.probabilities, np.concatenate, threaded=True)

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _means_unlabelled(self, is_minus_one: np.ndarray, known: np.ndarray, y: np.ndarray) -> bool:
        if self.minus_one is not None:
            if self.minus_one not in ("class", "unlabelled"):
                raise InputError(f"minus_one is 'class' or 'unlabelled', not {self.minus_one!r}")
            return self.minus_one == "unlabelled"
        others = set(y[known & ~is_minus_one].tolist())
        if (
            not known.all()
            or len(others) == 1
            or any(not isinstance(each, str) and each < 0 for each in others)
        ):
            return False
        if others == {0, 1} and is_minus_one.mean() < 0.5:
            raise InputError(
                "y holds -1, 0 and 1, and -1 may be a class or mark the unlabelled rows: "
                "give minus_one='class' or minus_one='unlabelled'"
            )
        return True


class Regressor(RegressorMixin, _Estimator):
    """The default learner for numbers. `X` is as for `Classifier`, and None or NaN in `y` is unlabelled.

    Args:
        encoder: How texts and pictures are read, as in `Project.create`.
        random_state: A seed, a `RandomState`, or None for NumPy's global one.
    """

    def __init__(self, encoder: str | None = None, random_state: Any = 0) -> None:
        self.encoder = encoder
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        learner, y = self._learner(X, y)
        labelled, answers = _answers(y, pd.notna(y))
        self.model_ = learner.regressor(Labels(labelled, answers.astype(np.float64)[:, None], REGRESSION))
        return self

    def predict(self, X: Any) -> Floats:
        pool = self._pool(X)
        return predict(self.model_, pool, REGRESSION).values

    def predict_interval(self, X: Any) -> Floats:
        """The low and high end of each row's 90% interval, as two columns."""
        pool = self._pool(X)
        intervals = predict(self.model_, pool, REGRESSION)
        return np.column_stack([intervals.low, intervals.high])


def _answers(y: np.ndarray, known: np.ndarray) -> tuple[Ints, np.ndarray]:
    labelled = np.flatnonzero(known)
    if not len(labelled):
        raise InputError("y holds no labels: label at least one row")
    answers = np.array(y[labelled].tolist()) if y.dtype == object else y[labelled]
    assert_all_finite(answers, input_name="y")
    return labelled, answers


def _has_words(X: Any) -> bool:
    """Whether it is anything but a matrix or table of numbers."""
    if isinstance(X, pd.DataFrame):
        return X.select_dtypes(exclude=["number", "bool"]).shape[1] > 0
    if isinstance(X, list | pd.Series) or getattr(X, "ndim", None) == 1:
        return any(isinstance(row, str) for row in X)
    return False


def _dataset(X: Any) -> Dataset:
    """Rows go by position, since a resampled index repeats."""
    if not isinstance(X, pd.DataFrame):
        return load_dataset(list(X) if isinstance(X, pd.Series) else X)
    return load_dataset(X.reset_index(drop=True), use=list(X.columns))
