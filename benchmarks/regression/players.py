"""fewlabels as its users call it, and scikit-activeml's greedy sampling around scikit-learn's regressors."""

import warnings

import numpy as np
import pandas as pd
from skactiveml.base import SkactivemlRegressor
from skactiveml.pool import GreedySamplingTarget
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from benchmarks.regression.tasks import TEXT, Task
from fewlabels import Project
from fewlabels.features import embedding

PEERS = tuple(
    f"{rule}+{model}" for model in ("extra-trees", "gp", "gp-ard") for rule in ("sk-random", "sk-gsi")
)


class Product:
    def __init__(self, task: Task, strategy: str) -> None:
        self._task, self._strategy = task, strategy
        self._project = Project.create(task.pool, regression=True, seed=task.seed)

    def play(self, n: int) -> pd.DataFrame:
        """Answers one batch, and predicts the test rows."""
        ids = self._project.ask(n, strategy=self._strategy).ids
        self._project.tell({row: float(self._task.answers[row]) for row in ids})
        return self._project.predict(self._task.test)


class Peer:
    """`gp` has one length scale, and `gp-ard` one for each column of a table."""

    def __init__(self, task: Task, rule: str, model: str) -> None:
        self._task, self._rule = task, rule
        self._random = np.random.RandomState(task.seed)
        self._pool, self._test = _features(task)
        self._y = np.full(len(task.pool), np.nan)
        self._model = ExtraTreesRegressor(random_state=task.seed)
        if model != "extra-trees":
            scale, width = np.sqrt(self._pool.var(axis=0).sum()), self._pool.shape[1]
            scales = np.full(width, scale) if model == "gp-ard" and task.name != TEXT else scale
            kernel = ConstantKernel() * Matern(scales, (scale / 100, scale * 100)) + WhiteKernel(0.1)
            self._model = GaussianProcessRegressor(kernel, normalize_y=True)

    def play(self, n: int) -> pd.DataFrame:
        if self._rule == "sk-random":
            batch = self._random.choice(np.flatnonzero(np.isnan(self._y)), n, replace=False)
        else:
            rule = GreedySamplingTarget(method="GSi", random_state=self._random.randint(2**31))
            batch = rule.query(self._pool, self._y, _AlreadyFitted(self._model), fit_reg=False, batch_size=n)
        self._y[batch] = self._task.answers[batch]
        known = ~np.isnan(self._y)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._model.fit(self._pool[known], self._y[known])
        return pd.DataFrame({"label": self._model.predict(self._test)})


class _AlreadyFitted(SkactivemlRegressor):
    """Lets the rule use the model that was fitted for scoring."""

    def __init__(self, model: object) -> None:
        super().__init__()
        self.model = model

    def fit(self, features: np.ndarray, y: np.ndarray, sample_weight: None = None) -> "_AlreadyFitted":
        return self

    def predict(self, features: np.ndarray) -> np.ndarray:
        is_fitted = hasattr(self.model, "n_features_in_")
        return self.model.predict(features) if is_fitted else np.zeros(len(features))


def _features(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """Standardised numbers and one-hot categories; for text, the centred last layer of e5-small-v2."""
    rows, size = pd.concat([task.pool, task.test]), len(task.pool)
    if task.name == TEXT:
        matrix = np.hsplit(embedding.embed(rows["text"].tolist(), "e5-int8"), 2)[1].astype(float)
        matrix -= matrix[:size].mean(axis=0)
    else:
        numbers = rows.select_dtypes("number").columns
        rows[numbers] = (rows[numbers] - task.pool[numbers].mean()) / task.pool[numbers].std().replace(0, 1)
        matrix = pd.get_dummies(rows).to_numpy(float)
    return matrix[:size], matrix[size:]
