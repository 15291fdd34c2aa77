"""The peers' costs, kept in the results folder for `python -m benchmarks.goals` to print.

    pip install asreview buscarpy ppi-python    # in an environment of their own: ASReview pins pandas
    python -m benchmarks.goals.peers DATA RESULTS --seeds 3

PAC labelling and PPI++ get the numbers of training labels and of draws that are best in hindsight.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.stats import norm
from sklearn.ensemble import ExtraTreesClassifier

from benchmarks.goals.sets import AT_LEAST, RECALL, SETS, WITHIN, cached, first_pair, read_set, rows_to_recall
from benchmarks.logistic import logistic_regression

REPEATS = 30


def margin_sampling(features: np.ndarray, classes: np.ndarray, seed: int, most: int) -> Iterator[tuple]:
    """After each batch: the unlabelled rows, and their probabilities."""
    known = np.random.default_rng(seed).permutation(len(classes))[:30]
    is_text = features.shape[1] > 300
    model = logistic_regression(30, max_iter=300) if is_text else ExtraTreesClassifier(random_state=seed)
    while len(known) <= most:
        rest = np.delete(np.arange(len(classes)), known)
        probabilities = np.zeros((len(rest), classes.max() + 1))
        model.fit(features[known], classes[known])
        probabilities[:, model.classes_] = model.predict_proba(features[rest])
        yield rest, probabilities
        top = np.sort(probabilities, axis=1)
        known = np.append(known, rest[np.argsort(top[:, -1] - top[:, -2])[: max(20, len(known) // 8)]])


def pac(features: np.ndarray, classes: np.ndarray, seed: int) -> dict:
    """Candès, Ilyas and Zrnic: people label every row beyond the last cut-off whose normal bound passes."""
    rng, n_rows, best = np.random.default_rng(seed), len(classes), {"labels": len(classes)}
    for rest, probabilities in margin_sampling(features, classes, seed, n_rows // 2):
        if (taught := n_rows - len(rest)) > best["labels"]:
            break
        wrong = (probabilities.argmax(axis=1) != classes[rest])[np.argsort(-probabilities.max(axis=1))]
        for size in (100, 150, 200, 300, 450, 700, 1000):
            costs, broken = [], 0
            for _ in range(REPEATS):
                drawn = np.isin(np.arange(len(rest)), rng.choice(len(rest), size, replace=False))
                rates = np.cumsum(wrong & drawn) / size
                bounds = rates + norm.ppf(0.95) * np.sqrt(rates * (1 - rates) / size)
                cut = np.searchsorted(bounds, (1 - AT_LEAST) * n_rows / len(rest), side="right")
                costs.append(taught + len(rest) - np.sum(~drawn[:cut]))
                broken += np.sum((wrong & ~drawn)[:cut]) > (1 - AT_LEAST) * n_rows
            if np.mean(costs) < best["labels"]:
                best = {"labels": np.mean(costs), "broken": broken / REPEATS}
    return best


def sampling(features: np.ndarray, classes: np.ndarray, seed: int) -> dict:
    """The labels that a plain sample and PPI++ take until every class is within the distance at once."""
    from ppi_py import ppi_mean_ci

    rng, n_rows = np.random.default_rng(seed), len(classes)
    targets = np.eye(classes.max() + 1)[classes][:, : 1 if classes.max() == 1 else None]

    def spare(errors: np.ndarray) -> float:
        return 0.05 - 2 * norm.sf(WITHIN / np.maximum(errors, 1e-9)).sum()

    def ppi_errors(size: int, rest: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
        drawn, others = np.split(rng.permutation(len(rest)), [size])
        columns = zip(targets[rest].T, forecasts.T, strict=False)
        widths = [np.ptp(ppi_mean_ci(y[drawn], f[drawn], f[others], alpha=0.05)) for y, f in columns]
        return np.array(widths) / (2 * norm.ppf(0.975)) * len(rest) / n_rows

    plain = brentq(lambda n: spare(targets.std(axis=0) * np.sqrt(1 / n - 1 / n_rows)), 1, n_rows - 1)
    best = n_rows
    for rest, probabilities in list(margin_sampling(features, classes, seed, 500))[::2]:
        taught = n_rows - len(rest)
        for size in np.geomspace(100, 3000, 50).astype(int)[::-1].tolist():
            if taught + size < best:
                if spare(np.mean([ppi_errors(size, rest, probabilities) for _ in range(3)], axis=0)) < 0:
                    break
                best = taught + size
    return {"plain": plain, "labels": best}


def asreview(rows: pd.DataFrame, truth: np.ndarray, seed: int) -> dict:
    """ASReview's default model, in batches of 10, stopped by buscarpy's test."""
    from asreview import ActiveLearningCycle
    from asreview.models.models import get_ai_config
    from buscarpy import calculate_h0

    cycle, found = ActiveLearningCycle.from_meta(get_ai_config()["value"]), (truth == "include").astype(int)
    features, order, stopped = cycle.transform(rows), first_pair(truth, seed), None
    while len(order) < len(rows) and not (stopped and found[order].sum() >= RECALL * found.sum()):
        rest = np.delete(np.arange(len(rows)), order)
        order += rest[cycle.fit(features[order], found[order]).rank(features[rest])[:10]].tolist()
        if not stopped and calculate_h0(found[order], len(rows), RECALL) < 0.05:
            stopped = len(order)
    return {"labels": stopped or len(rows), "to_recall": rows_to_recall(found[order], found.sum())}


def run(kind: str, name: str, data: Path, results: Path, seed: int) -> dict:
    rows, truth = read_set(data, name)
    if kind == "find":
        return asreview(rows, truth, seed)
    if "text" in rows:  # `python -m benchmarks.goals` leaves the MiniLM embedding here
        features = np.load(results / "goals" / f"{name}-minilm.npy")
    else:
        features = pd.get_dummies(rows).to_numpy(float)
    return (pac if kind == "accuracy" else sampling)(features, pd.factorize(truth)[0], seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--goals", nargs="+", default=list(SETS), choices=list(SETS))
    parser.add_argument("--sets", nargs="+")
    given = parser.parse_args()
    for seed in range(given.seeds):
        for kind, name in [(goal, each) for goal in given.goals for each in SETS[goal]]:
            if name in (given.sets or [name]):
                compute = partial(run, kind, name, given.data, given.results, seed)
                print(
                    kind, name, seed, cached(given.results, f"peer-{kind}-{name}-{seed}", compute), flush=True
                )


if __name__ == "__main__":
    main()
