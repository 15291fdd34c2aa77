"""The figures of docs/accuracy.md. The product's own code judges each recorded round again."""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.accuracy.sets import HELD_OUT
from fewlabels.evaluation import Assessment, Estimate
from fewlabels.evaluation.assessment import summarise
from fewlabels.learning.calibration import HeldOutScores

SIZES = (200, 400, 800)
SURE = 0.98
MOST_GIVEN_UP = 0.02


def estimates(runs: pd.DataFrame) -> pd.DataFrame:
    runs = runs[runs["labels"].isin(SIZES)]
    return _by_set(pd.DataFrame(map(_estimate, runs.itertuples()), index=runs.index), runs)


def estimates_by_size(runs: pd.DataFrame) -> pd.DataFrame:
    """The accuracy's estimate at each number of labels, on the fitted sets and on the held-out ones."""
    table = pd.DataFrame(map(_estimate, runs.itertuples()), index=runs.index)
    table = table.filter(regex="^estimate|^leave").astype(float)
    return 100 * table.groupby([runs["set"].isin(HELD_OUT).rename("held out"), runs["labels"]]).mean()


def _estimate(record: Any) -> dict[str, float]:
    said, truth, answers = _said(record), record.truth, record.answers
    right, hits = (answers == truth).all(axis=1).mean(), (answers & truth).sum(axis=0)
    shares = {
        name: [
            (figure, hit / total)
            for each, hit, total in zip(said.per_class, hits, totals.sum(axis=0), strict=True)
            if total and (figure := getattr(each, name))
        ]
        for name, totals in {"precision": answers, "recall": truth}.items()
    }
    return {
        "accuracy": right,
        **_compared("estimate", [(said.accuracy, right)]),
        "leave-one-out off": abs(HeldOutScores(*record.evidence).right.mean() - right),
        **_compared("precision", shares["precision"]),
        **_compared("recall", shares["recall"]),
    }


def confidences(runs: pd.DataFrame) -> pd.DataFrame:
    """For each set and number of labels, over the unanswered rows of all seeds."""
    table = {}
    for key, records in runs[runs["labels"].isin(SIZES)].groupby(["set", "labels"]):
        confidence, right = np.concatenate([confidence_and_outcome(each) for each in records.itertuples()], 1)
        sure = confidence >= SURE
        table[key] = {
            "sure rows": sure.mean(),
            "right among them": right[sure].mean() if sure.any() else np.nan,
            "errors expected": 1 - confidence.mean(),
            "errors": 1 - right.mean(),
            "Brier": np.mean((confidence - right) ** 2),
        }
    return 100 * pd.DataFrame(table).T


def confidence_and_outcome(record: Any) -> np.ndarray:
    evidence = HeldOutScores(*record.evidence)
    confidence = evidence.task.decide(evidence.calibrated(record.scores)).confidence
    return np.array([confidence, (record.answers == record.truth).all(axis=1)])


def with_doubling(runs: pd.DataFrame, score: str) -> pd.DataFrame:
    """The rounds whose run reached twice their labels, with what that added to the score as `doubling`."""
    key = ["set", "seed", "labels"]
    later = runs.assign(labels=runs["labels"] / 2).set_index(key)[score].rename("doubling")
    runs = runs.join(later, on=key).dropna(subset="doubling")
    return runs.assign(doubling=runs["doubling"] - runs[score])


def stops(runs: pd.DataFrame, score: str = "macro_f1") -> str:
    runs = with_doubling(runs, score)
    said = runs["said"] if "said" in runs else map(_said, runs.itertuples())
    runs = runs.assign(stop=[each.advice.stop for each in said], small=runs["doubling"] <= MOST_GIVEN_UP)
    first = runs[runs["stop"]].groupby(["set", "seed"]).first()
    n_runs = runs.groupby(["set", "seed"]).ngroups
    return (
        f"Told to stop in {len(first)} of {n_runs} runs, typically at {first['labels'].median():.0f} labels. "
        f"Twice the labels then gained at most {MOST_GIVEN_UP} in {first['small'].sum()} runs. The others:\n"
        f"{first[~first['small']][['labels', 'doubling']].round(3).to_string()}"
    )


def checks(runs: pd.DataFrame) -> pd.DataFrame:
    return _by_set(runs[["check_holds", "check_width"]], runs)


def doubts(runs: pd.DataFrame) -> pd.DataFrame:
    return _by_set(pd.concat([runs[["wrong", "listed"]] / 100, runs["found"]], axis=1), runs)


def numbers(runs: pd.DataFrame) -> pd.DataFrame:
    """The error's own figures are in percent of the true error."""
    runs = runs[runs["labels"].isin(SIZES)]
    measures = [
        {"r2": each.r2}
        | _compared("r2", [(each.said.r2, each.r2)])
        | _compared("error", [(each.said.error, each.error)], unit=each.error)
        for each in runs.itertuples()
    ]
    return _by_set(pd.DataFrame(measures, index=runs.index), runs)


def _said(record: Any) -> Assessment:
    names = range(len(record.examples))
    return summarise(HeldOutScores(*record.evidence), record.examples, names, record.labels, record.rows)


def _compared(name: str, pairs: list[tuple[Estimate, float]], unit: float = 1) -> dict[str, float]:
    measures = [
        (abs(said.estimate - true) / unit, (said.high - said.low) / unit, said.low <= true <= said.high)
        for said, true in pairs
    ]
    means = np.mean(measures, axis=0) if measures else [np.nan] * 3
    return dict(zip((f"{name} off", f"{name} width", f"{name} holds"), means, strict=True))


def _by_set(measures: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    table = 100 * measures.astype(float).groupby(runs["set"]).mean()
    means = {"mean": table.mean(), "mean of held-out sets": table[table.index.isin(HELD_OUT)].mean()}
    return pd.concat([table, pd.DataFrame(means).T])
