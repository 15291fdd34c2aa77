"""Zhang and Yeung's classifier, for `model=`."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fewlabels.learning.kernel_matrix import ALL, LinearKernel, least_squares_duals
from fewlabels.pool import Floats


class LeastSquaresSVM(ClassifierMixin, BaseEstimator):
    """f(x) = wᵀ(x − centre), fitted to y = ±1 by ridge regression, one class against the rest.

    There is no intercept.

    Args:
        ridge: λ.
        centre: By default the labelled rows' mean. The paper centres on all the data: pass the pool's mean.
    """

    def __init__(self, ridge: float = 0.01, centre: Floats | None = None) -> None:
        self.ridge = ridge
        self.centre = centre

    def fit(self, X: Any, y: Any) -> "LeastSquaresSVM":
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        self.classes_ = np.unique(y)
        centre = np.asarray(X.mean(axis=0) if self.centre is None else self.centre).ravel()
        targets = y[:, None] == (self.classes_[1:] if len(self.classes_) == 2 else self.classes_)
        gram = LinearKernel(X, np.ones(len(y)), centre).block(ALL, ALL)
        duals = least_squares_duals(gram, targets, self.ridge)
        self.coef_ = (X.T @ duals).T - np.outer(duals.sum(axis=0), centre)
        self.intercept_ = -self.coef_ @ centre
        return self

    def decision_function(self, X: Any) -> Floats:
        check_is_fitted(self)
        scores = validate_data(self, X, accept_sparse="csr", reset=False) @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Any:
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]
