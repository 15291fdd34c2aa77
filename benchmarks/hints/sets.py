"""Sets with hints: four with an LLM's, and others with made-up hints of a stated kind and quality."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from benchmarks.labels.sets import read_set

REAL = ("stance", "emotion", "politeness", "sentiment_score")
# The defaults were chosen on REAL and TUNED. HELD_OUT was run only afterwards; banking77 then showed
# a fault with many classes, which was mended, so it no longer counts as unseen.
TUNED = ("trec6:llm:0.8", "tweet_emotion:llm:0.7", "trec6:slips:0.8", "segment:llm:0.85", "spambase:llm:0.92")
HELD_OUT = (
    *("tweet_sentiment:llm:0.75", "banking77:llm:0.75", "sms_spam:llm:0.9"),
    *("pendigits:llm:0.8", "phoneme:llm:0.9", "satimage:slips:0.9"),
)
BAD = tuple(f"{name}:{kind}:0.8" for name in ("trec6", "stance", "segment") for kind in ("random", "shifted"))
GROUPS = {"real": REAL, "tuned": TUNED, "held-out": HELD_OUT, "bad": BAD}
MOST_ROWS = 3_000
TEACHER_ROWS_PER_CLASS = 10


@dataclass(frozen=True, eq=False)
class HintedSet:
    rows: pd.DataFrame
    truth: np.ndarray
    hints: np.ndarray
    confidence: np.ndarray | None

    @property
    def regression(self) -> bool:
        return self.truth.dtype.kind == "f"

    def score(self, labels: np.ndarray) -> float:
        """The share of all rows whose label is right, or for numbers R²."""
        if self.regression:
            return float(1 - np.square(labels - self.truth).mean() / self.truth.var())
        return float((labels == self.truth).mean())


@cache
def read_hinted(data: Path, name: str) -> HintedSet:
    """`name` is a real set, or SET:KIND:ACCURACY with the kind llm, slips, shifted or random."""
    if name in REAL:
        table = pd.read_csv(data / "hints" / f"{name}.csv.gz", keep_default_na=False)
        confidence = table["hint_confidence"].to_numpy() if "hint_confidence" in table else None
        return HintedSet(table[["text"]], table["label"].to_numpy(), table["hint"].to_numpy(), confidence)
    base, kind, accuracy = name.split(":")
    rows, mask, names = read_set(data, base)
    rng = np.random.default_rng(list(name.encode()))
    kept = np.sort(np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS])
    rows, truth, k = rows.iloc[kept].reset_index(drop=True), mask[kept].argmax(axis=1), len(names)
    confidence = None
    if kind == "random":
        hints = rng.integers(k, size=len(truth))
    elif kind == "slips":
        hints = (truth + rng.integers(1, k, len(truth)) * (rng.random(len(truth)) > float(accuracy))) % k
    else:
        hints, confidence = _like_an_llm(rows, truth, k, float(accuracy), rng)
        hints = (hints + (kind == "shifted")) % k
    labels = np.array(names, dtype=object)
    return HintedSet(rows, labels[truth], labels[hints], confidence)


def _like_an_llm(
    rows: pd.DataFrame, truth: np.ndarray, k: int, accuracy: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Mistakes that partly follow the rows, from a weak model that favours some classes, and partly do not.

    The confidence is noisy and comes in steps, as a stated one does.
    """
    features = (
        TfidfVectorizer().fit_transform(rows["text"])
        if "text" in rows
        else scale(pd.get_dummies(rows).astype(float))
    )
    taught = np.concatenate(
        [rng.permutation(np.flatnonzero(truth == c))[:TEACHER_ROWS_PER_CLASS] for c in range(k)]
    )
    teacher = (
        LogisticRegression(max_iter=300).fit(features[taught], truth[taught]).predict_log_proba(features)
    )
    teacher -= teacher.mean(axis=1, keepdims=True)
    noise = 0.7 * teacher / teacher.std() + rng.normal(0, 0.5, k) + rng.normal(size=teacher.shape)
    knowledge = np.linspace(-1, 8, 181)
    shares = [((noise + each * np.eye(k)[truth]).argmax(axis=1) == truth).mean() for each in knowledge]
    logits = noise + knowledge[np.searchsorted(shares, accuracy)] * np.eye(k)[truth]
    stated = softmax(logits, axis=1).max(axis=1) + rng.normal(0, 0.2, len(truth))
    return logits.argmax(axis=1), np.clip(stated, 0, 1).round(1)
