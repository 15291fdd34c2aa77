"""Logistic regression of a given strength. scikit-learn 1.10 deprecates `C` for its inverse, `alpha`."""

from sklearn.linear_model import LogisticRegression


def logistic_regression(c: float, **options) -> LogisticRegression:
    strength = {"alpha": 1 / c} if "alpha" in LogisticRegression().get_params() else {"C": c}
    return LogisticRegression(**strength, **options)
