"""scikit-activeml's rules around scikit-learn's models."""

import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from skactiveml import pool as rules
from skactiveml.base import SkactivemlClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.labels.peer_encoders import class_embeddings, peer_embeddings
from benchmarks.labels.sets import kind_of
from benchmarks.labels.tasks import Task
from benchmarks.logistic import logistic_regression

RULES = ("sk-random", "sk-margin", "sk-falcun", "sk-clue", "sk-dropquery")
# After the @ comes the encoder, a key of `peer_encoders.MODELS`.
MODELS = {
    "text": tuple(
        f"{model}@{encoder}"
        for encoder in ("minilm", "e5", "mpnet")
        for model in ("logistic", "logistic-balanced", "logistic-words")
    ),
    "tables": ("logistic", "forest", "extra-trees"),
    "languages": ("logistic@multilingual", "logistic-balanced@multilingual"),
    "pictures": ("logistic@dinov2", "logistic-balanced@dinov2"),
}

# True of any early round with many classes.
warnings.filterwarnings("ignore", "The number of unique classes is greater than 50%")


def make_model(name: str, task: Task) -> Any:
    if name == "logistic-balanced":
        return logistic_regression(10, class_weight="balanced", max_iter=1000)
    if name.startswith("logistic"):
        return logistic_regression(1 if kind_of(task.name) == "tables" else 30, max_iter=1000)
    return {"forest": RandomForestClassifier, "extra-trees": ExtraTreesClassifier}[name](
        random_state=task.seed
    )


class Peer:
    def __init__(self, task: Task, rule: str, model: str, results: Path) -> None:
        model, _, encoder = model.partition("@")
        embeddings = peer_embeddings(task, encoder, results) if encoder else None
        self._task, self._rule, self._model_name = task, rule, model
        self._random = np.random.RandomState(task.seed)
        self._y = np.full(len(task.pool), np.nan)
        self._pool, self._test = (
            _columns(task) if embeddings is None else (embeddings[task.pool], embeddings[task.test])
        )
        self._pool_words, self._test_words = _words(task) if model.endswith("-words") else (None, None)
        self._names = class_embeddings(task, encoder, results) if task.descriptions else self._pool[:0]

    def ask(self, n: int) -> np.ndarray:
        seeded = {"random_state": self._random.randint(2**31)}
        if self._rule == "sk-random":
            return rules.RandomSampling(**seeded).query(self._pool, self._y, batch_size=n)
        strategy = {
            "sk-margin": rules.UncertaintySampling(method="margin_sampling", **seeded),
            "sk-falcun": rules.Falcun(**seeded),
            "sk-clue": rules.Clue(cluster_algo_dict=seeded, **seeded),
            "sk-dropquery": rules.DropQuery(cluster_algo_dict=seeded, **seeded),
        }[self._rule]
        model = _AlreadyFitted(self._candidate_probabilities, self._random)
        return strategy.query(self._pool, self._y, model, False, batch_size=n)

    def tell(self, positions: np.ndarray) -> None:
        self._y[positions] = self._task.answers[positions].argmax(axis=1)
        self.__dict__.pop("_fitted", None)

    def predict(self) -> tuple[np.ndarray, np.ndarray]:
        probabilities = self._fitted(self._test, self._test_words)
        return np.eye(probabilities.shape[1], dtype=bool)[probabilities.argmax(axis=1)], probabilities.max(
            axis=1
        )

    def _candidate_probabilities(self, features: np.ndarray) -> np.ndarray:
        """scikit-activeml takes no sparse rows, so the words join the candidates' embeddings here."""
        if self._pool_words is None:
            return self._fitted(features, None)
        words = self._pool_words[np.isnan(self._y)]
        # DropQuery zeroes some of the features; the words lose the same share.
        words.data *= self._random.random_sample(words.nnz) >= np.mean(features == 0)
        return self._fitted(features, words)

    @cached_property
    def _fitted(self) -> Callable[[np.ndarray, Any], np.ndarray]:
        known = ~np.isnan(self._y)
        y, n_classes = self._y[known].astype(int), len(self._task.classes)
        y = np.append(y, np.arange(len(self._names)))  # each class's description counts as an example
        if len(set(y)) < 2:
            shares = np.eye(n_classes)[y[0]] if len(y) else np.full(n_classes, 1 / n_classes)
            return lambda features, words: np.tile(shares, (len(features), 1))
        known_words = None if self._pool_words is None else self._pool_words[known]
        # A word in no labelled row would get the weight 0.
        used = None if known_words is None else np.unique(known_words.indices)

        def join(features: np.ndarray, words: Any) -> Any:
            return features if words is None else sparse.hstack([features, words[:, used]], format="csr")

        if known_words is not None:
            known_words.resize(len(y), known_words.shape[1])
        examples = join(np.vstack([self._pool[known], self._names]), known_words)
        model = make_model(self._model_name, self._task).fit(examples, y)
        return lambda features, words: (
            model.predict_proba(join(features, words)) @ np.eye(n_classes)[model.classes_]
        )


class _AlreadyFitted(SkactivemlClassifier):
    """Lets the rule use the model that was fitted for scoring, rather than fit the same one again."""

    def __init__(self, probabilities: Callable[[np.ndarray], np.ndarray], random_state: Any) -> None:
        super().__init__(random_state=random_state)
        self.probabilities = probabilities

    def fit(self, features: Any, y: Any, sample_weight: Any = None) -> "_AlreadyFitted":
        return self

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        return self.probabilities(features)

    def predict(self, features: np.ndarray) -> np.ndarray:
        probabilities = self.probabilities(features)
        return (probabilities + 1e-12 * self.random_state.random_sample(probabilities.shape)).argmax(axis=1)


def _columns(task: Task) -> tuple[np.ndarray, np.ndarray]:
    table = task.rows.apply(_numeric_if_possible)
    encoder = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return encoder.fit_transform(table.iloc[task.pool]), encoder.transform(table.iloc[task.test])


def _numeric_if_possible(cells: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(cells, errors="coerce")
    return numbers if (numbers.notna() | (cells == "?")).all() else cells


def _words(task: Task) -> tuple[Any, Any]:
    texts = task.rows["text"]
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, dtype=np.float32)
    return vectorizer.fit_transform(texts.iloc[task.pool]), vectorizer.transform(texts.iloc[task.test])
