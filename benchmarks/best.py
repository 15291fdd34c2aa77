"""The goal `best` against BoTorch, and how well its forecasts hold.

Run as `python -m benchmarks.best DATA RESULTS [--seeds 10]`. RESULTS keeps BoTorch's runs, which are slow.
"""

import time
import warnings
from pathlib import Path

import click
import numpy as np
import pandas as pd

from fewlabels import Project
from fewlabels.evaluation.metrics import TOP_SHARE
from fewlabels.simulation.result import labels_saved

# The settings were chosen on the first two, and on tables from regression/.
SETS = ("arylation", "perovskite", "barrels", "printing")
ROUNDS, BATCH = 12, 5


def run_fewlabels(settings: pd.DataFrame, results: np.ndarray, seed: int) -> pd.DataFrame:
    project, rounds, tried = Project.create(settings, regression=True, goal="best", seed=seed), [], []
    for _ in range(ROUNDS):
        began = time.process_time()
        rows = project.ask(BATCH).ids
        seconds = time.process_time() - began
        project.tell({row: results[row] for row in rows})
        tried += rows
        best = project.status().goal.best
        held = [each.low <= results[each.id] <= each.high for each in best.promising]
        forecast = {"chance": best.chance_of_better, "held": np.mean(held) if held else np.nan}
        rounds.append(_scores(results, tried, seconds) | forecast)
    return pd.DataFrame(rounds)


def run_botorch(settings: pd.DataFrame, results: np.ndarray, seed: int) -> pd.DataFrame:
    import torch
    from botorch.acquisition.logei import qLogExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf_discrete
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    cells = pd.get_dummies(settings).to_numpy(float)
    x, y = torch.tensor((cells - cells.min(axis=0)) / np.ptp(cells, axis=0)), torch.tensor(results[:, None])
    tried = np.random.default_rng(seed).choice(len(x), BATCH, replace=False).tolist()
    rounds = [_scores(results, tried, np.nan)]
    for _ in range(ROUNDS - 1):
        began, left = time.process_time(), np.setdiff1d(np.arange(len(x)), tried)
        with warnings.catch_warnings(action="ignore"):
            model = SingleTaskGP(x[tried], y[tried])
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
            chosen, _ = optimize_acqf_discrete(qLogExpectedImprovement(model, y[tried].max()), BATCH, x[left])
        tried += left[torch.cdist(chosen, x[left]).argmin(dim=1).numpy()].tolist()
        rounds.append(_scores(results, tried, time.process_time() - began))
    return pd.DataFrame(rounds)


def _scores(results: np.ndarray, tried: list[int], seconds: float) -> dict[str, float]:
    top = np.argsort(-results)[: round(TOP_SHARE * len(results))]
    best = results[tried].max()
    return {
        "labels": len(tried),
        "score": np.isin(top, tried).sum(),
        "best": best,
        "better remains": best < results.max(),
        "seconds": seconds,
    }


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seeds", default=10, type=click.IntRange(1))
def main(data: Path, results: Path, seeds: int) -> None:
    results.mkdir(parents=True, exist_ok=True)
    runs = []
    for name in SETS:
        settings = pd.read_csv(data / "experiments" / f"{name}.csv.gz")
        values = settings.pop("label").to_numpy()
        for seed in range(seeds):
            if not (kept := results / f"botorch-{name}-{seed}.csv").exists():
                run_botorch(settings, values, seed).to_csv(kept, index=False)
            both = {"botorch": pd.read_csv(kept), "fewlabels": run_fewlabels(settings, values, seed)}
            runs += [run.assign(dataset=name, strategy=who, repeat=seed) for who, run in both.items()]
    curves = pd.concat(runs, ignore_index=True)
    savings = {
        name: labels_saved(part, "botorch") for name, part in [*curves.groupby("dataset"), ("all", curves)]
    }
    last = (
        curves[curves["labels"] == ROUNDS * BATCH].groupby(["dataset", "strategy"])[["score", "best"]].mean()
    )
    seconds = curves[curves["labels"] > BATCH].groupby(["dataset", "strategy"])["seconds"].mean()
    forecasts = curves.dropna(subset="chance").astype({"chance": float})
    bins = pd.cut(forecasts["chance"], [-1, 0.05, 0.25, 0.5, 0.75, 0.95, 1])
    calibration = forecasts.groupby(bins, observed=True).agg(
        n=("chance", "size"), said=("chance", "mean"), was=("better remains", "mean")
    )
    for table in (
        pd.concat(savings),
        last.join(seconds),
        calibration,
        forecasts.groupby("dataset")["held"].mean(),
    ):
        click.echo(table.round(3).to_string() + "\n")


if __name__ == "__main__":
    main()
