"""The variants of the benchmark, and the task that each makes of a data set and a seed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from benchmarks.labels.descriptions import DESCRIPTIONS
from benchmarks.labels.sets import LANGUAGES, MULTI_LABEL, PICTURES, TABLES, TEXT, UCI, read_set
from fewlabels.answers import task_for
from fewlabels.evaluation.metrics import default_metric

MAX_ROWS = 6000
RARE_ROWS_WANTED = 5
RARE_BUDGET = 1000

PRODUCT = "auto+default"
PAPERS_RULES = ("random", "margin", "ted", "ded", "discriminative", "svm-diversity", "fisher", "svm-batch")


@dataclass(frozen=True)
class Variant:
    title: str
    sets: tuple[str, ...]
    methods: tuple[str, ...] = ("best-peer", PRODUCT)
    seeds: int = 5
    batch_size: int | None = None
    budget_factor: int = 1
    noise_columns: bool = False
    flipped: float = 0.0
    rare_share: float = 0.0
    minority_share: float = 0.0
    names: Literal["numbered", "real", "described", "shuffled"] = "numbered"


VARIANTS = {
    "standard": Variant(
        "Every default",
        TEXT + TABLES + LANGUAGES + PICTURES,
        ("best-peer", "best-peer-random", PRODUCT, "random+default", "auto+logistic"),
        seeds=20,
    ),
    "noise": Variant("As many noise columns again", TABLES, noise_columns=True),
    "budget": Variant("Ten times the budget, up to half the pool", TEXT + TABLES, seeds=3, budget_factor=10),
    "flipped": Variant("10% of the answers flipped", TEXT + TABLES, flipped=0.1),
    "uci": Variant(
        "Nine small UCI sets, batches of 5",
        UCI,
        (
            "best-peer",
            PRODUCT,
            *(f"{rule}+{model}" for model in ("logistic", "default") for rule in PAPERS_RULES),
        ),
        batch_size=5,
    ),
    "rare": Variant(
        "A rare class",
        ("trec6", "sms_spam", "mammography", "pendigits", "satimage", "segment"),
        ("best-peer-margin", "margin+default", PRODUCT),
        rare_share=0.005,
    ),
    "names": Variant("Real class names", TEXT, (PRODUCT,), names="real"),
    "described": Variant("Real class names and descriptions, for the peer too", TEXT, names="described"),
    "minority": Variant(
        "One class of 5% against the rest",
        ("trec6", "sms_spam", "newsgroups4", "tweet_sentiment", "tweet_emotion", "stance"),
        minority_share=0.05,
    ),
    "wrong-names": Variant("Misleading class names", TEXT, (PRODUCT,), names="shuffled"),
    "multi-label": Variant("Multi-label", MULTI_LABEL, ("random+default", PRODUCT)),
}


@dataclass(frozen=True)
class Task:
    """What every method is given for one data set and seed. Labels are rows × classes masks."""

    name: str
    seed: int
    rows: Any
    """The whole set, in file order."""
    pool: np.ndarray
    test: np.ndarray
    answers: np.ndarray
    """What the labeller says of each row of the pool."""
    test_truth: np.ndarray
    classes: list[str]
    metric: str
    batch_size: int
    rounds: int
    rare_class: int | None
    descriptions: dict[str, str]
    """By class, where every method may learn from what the classes are called."""

    @property
    def multi_label(self) -> bool:
        return self.name in MULTI_LABEL

    def take(self, positions: np.ndarray) -> Any:
        if isinstance(self.rows, pd.DataFrame):
            return self.rows.iloc[positions].reset_index(drop=True)
        return self.rows[positions]


def make_task(data: Path, variant: Variant, name: str, seed: int) -> Task:
    rows, truth, real_names = read_set(data, name)
    rng = np.random.default_rng(seed)
    kept = rng.permutation(len(truth))[:MAX_ROWS]
    if variant.minority_share:
        truth, kept = _one_against_the_rest(truth, kept, variant.minority_share, seed)
        real_names = ["no", "yes"]
    pool, test = np.split(kept, [2 * len(kept) // 3])

    batch_size, rounds = (50, 10) if len(real_names) > 20 else (variant.batch_size or 10, 20)
    if variant.budget_factor > 1:
        batch_size *= variant.budget_factor
        rounds = min(rounds, len(pool) // 2 // batch_size)
    rare_class = None
    if variant.rare_share:
        rare_class, pool = _cut_one_class(truth, pool, variant.rare_share, name, seed)
        rounds = RARE_BUDGET // batch_size
    if variant.noise_columns:
        noise = pd.DataFrame(rng.normal(size=rows.shape).round(4)).add_prefix("x")
        rows = pd.concat([rows, noise], axis=1)
    answers = truth[pool]
    for row in rng.choice(len(pool), round(variant.flipped * len(pool)), replace=False):
        answers[row] = np.roll(answers[row], rng.integers(1, len(real_names)))
    classes = {
        "numbered": [f"c{number}" for number in range(len(real_names))],
        "real": real_names,
        "described": real_names,
        "shuffled": np.roll(real_names, rng.integers(1, len(real_names))).tolist(),
    }[variant.names]
    metric = default_metric(task_for(name in MULTI_LABEL), truth[kept] if variant.minority_share else truth)
    described = {each: DESCRIPTIONS.get(each, "") for each in classes if variant.names == "described"}
    return Task(
        *(name, seed, rows, pool, test, answers, truth[test], classes),
        *(metric, batch_size, rounds, rare_class, described),
    )


def _one_against_the_rest(
    truth: np.ndarray, kept: np.ndarray, share: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Of two classes the smaller is kept rare, and of more each in turn."""
    is_rare = truth[:, truth.sum(axis=0).argmin() if truth.shape[1] == 2 else seed % truth.shape[1]]
    members = np.flatnonzero(is_rare[kept])
    allowed = round(share / (1 - share) * (len(kept) - len(members)))
    kept = np.random.default_rng(seed).permutation(np.delete(kept, members[allowed:]))
    return np.column_stack([~is_rare, is_rare]), kept


def _cut_one_class(
    truth: np.ndarray, pool: np.ndarray, share: float, name: str, seed: int
) -> tuple[int, np.ndarray]:
    """Of two classes the smaller is cut, and of more each in turn. Mammography's is rare as it stands."""
    rare = int(truth.sum(axis=0).argmin()) if truth.shape[1] == 2 else seed % truth.shape[1]
    if name == "mammography":
        return rare, pool
    members = np.flatnonzero(truth[pool, rare])
    allowed = round(share / (1 - share) * (len(pool) - len(members)))
    return rare, np.delete(pool, members[allowed:])
