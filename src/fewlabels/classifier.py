"""The default learner as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from fewlabels import encoders, inputs
from fewlabels.errors import InputError
from fewlabels.learning import Labels, Learner
from fewlabels.pool import Floats, Pool
from fewlabels.tasks import SINGLE_LABEL


class Classifier(ClassifierMixin, BaseEstimator):
    """Kernel ridge regression in several views of the rows, which learns from unlabelled rows too.

    `X` is a matrix, any DataFrame, or a list of texts. None or NaN in `y` marks an unlabelled row.
    `encoder` says how texts are read, as in `Project.create`.
    """

    def __init__(self, encoder: str | None = None, random_state: int | None = 0) -> None:
        self.encoder = encoder
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if y is None:
            raise InputError("Classifier requires y to be passed, but the target y is None")
        seed = self.random_state or 0
        self.encoder_ = None
        if _is_table(X):
            dataset = inputs.load(X)
            self.encoder_ = encoders.Featurizer.fit(dataset, self.encoder, seed)
            pool = encoders.make_pool(dataset, self.encoder_)
        else:
            pool = self._pool(X, reset=True)
        # As objects, or NumPy would turn NaN among strings into the class "nan".
        y = column_or_1d(np.array(y, dtype=object) if isinstance(y, list | tuple) else y, warn=True)
        check_consistent_length(range(len(pool)), y)
        labelled = np.flatnonzero(pd.notna(y))
        if not len(labelled):
            raise InputError("y holds no labels: label at least one row")
        answers = np.array(y[labelled].tolist()) if y.dtype == object else y[labelled]
        assert_all_finite(answers, input_name="y")
        check_classification_targets(answers)
        self.classes_, numbers = np.unique(answers, return_inverse=True)
        targets = numbers[:, None] == np.arange(len(self.classes_))
        self.model_ = Learner(pool, seed=seed).fit(Labels(labelled, targets, SINGLE_LABEL))
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        pool = (
            self._pool(X, reset=False)
            if self.encoder_ is None
            else encoders.make_pool(inputs.load(X), self.encoder_)
        )
        if len(self.classes_) == 1:
            return np.ones((len(pool), 1))
        return pool.map_blocks(self.model_.probabilities, np.concatenate, threaded=True)

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _pool(self, X: Any, reset: bool) -> Pool:
        matrix = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32])
        return Pool(
            {"vectors": sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix}, checked=True
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _is_table(X: Any) -> bool:
    """Anything but a full matrix of numbers."""
    if isinstance(X, pd.DataFrame):
        return X.select_dtypes(exclude=["number", "bool"]).shape[1] > 0 or bool(X.isna().any(axis=None))
    if isinstance(X, list | pd.Series) or getattr(X, "ndim", None) == 1:
        return any(isinstance(row, str) for row in X)
    return False
