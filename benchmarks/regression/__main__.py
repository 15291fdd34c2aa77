"""Runs what the results folder does not hold yet, and prints the tables."""

from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from benchmarks.labels.embeddings import cached_in
from benchmarks.labels.results import load, mean_scores, path_of, save
from benchmarks.regression.players import PEERS, Peer, Product
from benchmarks.regression.tasks import BATCH_SIZE, ROUNDS, SETS, Task, make_task
from fewlabels.simulation.result import labels_saved

PRODUCT, TREES = "auto+default", "sk-random+extra-trees"


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "-m", "--method", "methods", multiple=True, help="Such as ted+default. Default: ours and all peers."
)
@click.option("--seeds", default=10, type=click.IntRange(1))
@click.option("--again", is_flag=True, help="Replace our own results. The peers' are kept.")
def main(data: Path, results: Path, methods: tuple[str, ...], seeds: int, again: bool) -> None:
    """Measure the labels saved on the regression sets in DATA, and keep each run in RESULTS."""
    with cached_in(results / "embeddings"):
        for seed in range(seeds):
            for name in SETS:
                for method in methods or (PRODUCT, *PEERS):
                    path = path_of(results, "regression", name, method, seed)
                    if not path.exists() or (again and method not in PEERS):
                        click.echo(f"{name} {method} seed {seed}", err=True)
                        save(run(make_task(data, name, seed), method), path)
    report(load(results, "regression"))


def run(task: Task, method: str) -> pd.DataFrame:
    rule, _, model = method.partition("+")
    player = Peer(task, rule, model) if method in PEERS else Product(task, rule)
    rounds = []
    for number in range(1, ROUNDS + 1):
        table = player.play(BATCH_SIZE)
        held = (
            ((table["low"] <= task.truth) & (task.truth <= table["high"])).mean()
            if "low" in table
            else np.nan
        )
        score = r2_score(task.truth, table["label"])
        rounds.append({"round": number, "labels": number * BATCH_SIZE, "score": score, "coverage": held})
    return pd.DataFrame(rounds)


def report(curves: pd.DataFrame) -> None:
    means = mean_scores(curves, sorted(curves["strategy"].unique()))
    click.echo("Mean R² over the rounds, on the seeds that all methods have\n")
    click.echo(f"{means.T.assign(mean=means.mean()).round(3).to_string()}\n")
    peers = means.columns.intersection(PEERS)
    if peers.empty or PRODUCT not in means:
        return
    for peer in dict.fromkeys([means[peers].mean(skipna=False).idxmax(), *peers.intersection([TREES])]):
        _report_savings(curves, peer)


def _report_savings(curves: pd.DataFrame, peer: str) -> None:
    curves = curves[curves["strategy"].isin([PRODUCT, peer])]
    rows = {}
    for name, some in (*curves.groupby("dataset"), ("all", curves)):
        ours = some[some["strategy"] == PRODUCT].groupby("labels")["coverage"].mean()
        held = {f"held at {labels}": ours[labels] for labels in (20, 50, 100, 200)}
        rows[name] = {**labels_saved(some, peer).loc[PRODUCT], **held}
    click.echo(f"Saving over {peer}, and the share of test rows that the 90% intervals hold\n")
    click.echo(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main()
