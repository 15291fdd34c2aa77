"""Labels each set through a `Project` until its goal is met, and prints the costs beside the peers'.

    python -m benchmarks.goals DATA RESULTS --seeds 3

Runs are kept in RESULTS, where `benchmarks.goals.peers` puts the peers'.
"""

from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.goals import least
from benchmarks.goals.sets import AT_LEAST, RECALL, SETS, WITHIN, cached, first_pair, read_set, rows_to_recall
from benchmarks.labels.embeddings import cached_in
from fewlabels import Project
from fewlabels.features import embedding
from fewlabels.project.goal_rows import originals

SPECS = {
    "accuracy": f"accuracy:at_least={AT_LEAST}",
    "find": f"find:label=include,recall={RECALL}",
    "shares": f"shares:within={WITHIN}",
}
BATCH_SHARE = 0.04
"""Batches of 20, or of 10 for `find`, grow to this share of the labels so far, which saves fits."""


def run(kind: str, rows: pd.DataFrame, truth: np.ndarray, seed: int) -> dict:
    order = first_pair(truth, seed) if kind == "find" else []
    start = {at: truth[at] for at in order} or None
    project = Project.create(rows, labels=start, classes=sorted(set(truth)), goal=SPECS[kind], seed=seed)
    forecasts, held, total = [], [], int(np.sum(truth == "include"))
    while not (goal := project.status().goal).met:
        forecasts += [(len(order), len(order) + goal.labels_left)] if goal.labels_left else []
        held += [goal.left[1] <= total - goal.curve[-1][1] <= goal.left[2]] if goal.left else []
        size = 10 if kind == "find" else max(20, int(BATCH_SHARE * len(order)))
        order += (batch := project.ask(size).ids)
        project.tell({at: truth[at] for at in batch})
    halfway = min(forecasts, key=lambda each: abs(each[0] - len(order) / 2))[1]
    result = {"labels": len(order), "forecast halfway": halfway, "draws": goal.draws}
    if kind == "find":
        # A duplicate is found with its twin. The peer reads both, and its recall is of rows too.
        firsts = originals(project._workspace)
        found = np.bincount(firsts, truth == "include", len(truth))[firsts[order]]
        figures = {"to_recall": rows_to_recall(found, total), "truth": found.sum() / total}
        fewest = least.for_find(rows_to_recall(found, total), total, len(np.unique(firsts)))
        return result | figures | {"left held": np.mean(held), "least": fewest}
    guesses = project.predict()
    right = guesses["label"].to_numpy() == truth
    if kind == "accuracy":
        return result | {"truth": right.mean()} | least.for_accuracy(rows, truth, seed)
    errors = project.shares()["share"] - pd.Series(truth).value_counts(normalize=True)
    return result | {"truth": errors.abs().max(), "model": right[guesses["label_source"] == "model"].mean()}


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seeds", default=3, type=click.IntRange(1))
@click.option("-g", "--goal", "kinds", multiple=True, type=click.Choice(list(SETS)))
@click.option("-s", "--set", "names", multiple=True)
@click.option("--again", is_flag=True, help="Replace our own results. The peers' are kept.")
def main(
    data: Path, results: Path, seeds: int, kinds: tuple[str, ...], names: tuple[str, ...], again: bool
) -> None:
    """Measure what each goal costs on the sets in DATA, and keep each run in RESULTS."""
    for kind in kinds or SETS:
        table = {}
        for name in (name for name in SETS[kind] if name in (names or [name])):
            rows, truth = read_set(data, name)
            for path in (results / "goals").glob(f"ours-{kind}-{name}-*") if again else ():
                path.unlink()
            with cached_in(results / "embeddings"):
                runs = [
                    cached(results, f"ours-{kind}-{name}-{seed}", partial(run, kind, rows, truth, seed))
                    for seed in range(seeds)
                ]
                if "text" in rows:
                    vectors = embedding.embed(rows["text"].tolist(), "minilm-int8")
                    np.save(results / "goals" / f"{name}-minilm.npy", vectors)
            peers = filter(None, (cached(results, f"peer-{kind}-{name}-{seed}") for seed in range(seeds)))
            table[name] = pd.concat(
                [pd.DataFrame(runs).mean(), pd.DataFrame(peers).mean().add_prefix("peer's ")]
            )
        frame = pd.DataFrame(table).T
        click.echo(f"\n{SPECS[kind]}\n{frame.round(3).to_string()}")
        if "least" in frame:
            click.echo(
                f"our labels / the least: {np.exp(np.log(frame['labels'] / frame['least']).mean()):.2f}"
            )
        for ours, theirs in (("labels", "labels"), ("labels", "plain"), ("to_recall", "to_recall")):
            if (peer := f"peer's {theirs}") in frame:
                ratio = np.exp(np.log(frame[peer] / frame[ours]).mean())
                click.echo(f"{peer} / our {ours}, geometric mean: {ratio:.2f}")


if __name__ == "__main__":
    main()
