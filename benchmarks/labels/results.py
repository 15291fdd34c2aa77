"""The results folder: one small CSV file for each run, at VARIANT/SET/METHOD/SEED.csv."""

from pathlib import Path
from urllib.parse import quote, unquote

import pandas as pd

from benchmarks.labels import peers
from benchmarks.labels.sets import SETS_OF

FINALISTS = 3


def path_of(results: Path, variant: str, name: str, method: str, seed: int) -> Path:
    return results / variant / name / quote(method, safe="+=,@") / f"{seed}.csv"


def save(curve: pd.DataFrame, path: Path) -> None:
    """A run that is cut short leaves no file, and is run again next time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    curve.to_csv(partial, index=False, float_format="%.6g")
    partial.replace(path)


def load(results: Path, variant: str, methods: str = "*") -> pd.DataFrame:
    """Every run of a variant, as the tidy table that `labels_saved` takes."""
    curves = [
        pd.read_csv(path).assign(
            dataset=path.parts[-3], strategy=unquote(path.parts[-2]), repeat=int(path.stem)
        )
        for path in sorted((results / variant).glob(f"*/{methods}/*.csv"))
    ]
    empty = pd.DataFrame(columns=["dataset", "strategy", "repeat", "round", "labels", "score"])
    return pd.concat(curves, ignore_index=True) if curves else empty


def pairings(kind: str) -> list[str]:
    return [f"{rule}+{model}" for model in peers.MODELS[kind] for rule in peers.RULES]


def mean_scores(curves: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    """Sets × methods: the mean score over all rounds, on the seeds that all of a set's methods have."""
    chosen = curves[curves["strategy"].isin(methods) & (curves["round"] > 0)]
    by_run = chosen.pivot_table("score", ["dataset", "repeat"], "strategy")
    means = {name: runs.dropna(axis=1, how="all").dropna().mean() for name, runs in by_run.groupby("dataset")}
    return pd.DataFrame(means).T.reindex(columns=methods)


def ranking(standard: pd.DataFrame, kind: str, methods: list[str]) -> pd.Series:
    """By mean score over the sets of this kind, best first. It holds those that were run on all the sets."""
    means = mean_scores(standard, methods).reindex(SETS_OF[kind]).astype(float).mean(skipna=False)
    return means.dropna().sort_values(ascending=False)


def finalists(standard: pd.DataFrame, kind: str) -> list[str]:
    """The leading pairings. They get more seeds, so that luck does not crown a weaker peer."""
    return ranking(standard, kind, pairings(kind)).index[:FINALISTS].tolist()


def best_peer(standard: pd.DataFrame, kind: str) -> str | None:
    leaders = finalists(standard, kind)
    return ranking(standard, kind, leaders).index[0] if leaders else None


def with_rule(pairing: str, rule: str) -> str:
    return f"{rule}+{pairing.partition('+')[2]}"
