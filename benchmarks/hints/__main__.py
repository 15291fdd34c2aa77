"""python -m benchmarks.hints DATA RESULTS"""

import json
import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from benchmarks.hints.peers import PEERS
from benchmarks.hints.product import run_product
from benchmarks.hints.sets import GROUPS, read_hinted
from benchmarks.labels.embeddings import cached_in
from fewlabels.simulation import labels_saved

ROUNDS, BATCH = 10, 20
BAD_ROUNDS = 3
METHODS = ("hints", "no hints", *PEERS)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "-d", "--set", "sets", multiple=True, help=f"A set, or one of {', '.join(GROUPS)}. Default: all."
)
@click.option("--seeds", default=10, type=click.IntRange(1))
@click.option("--again", multiple=True, type=click.Choice(METHODS), help="Replace this method's results.")
@click.option("--embeddings", type=click.Path(path_type=Path), help="Their cache. Default: in RESULTS.")
def main(
    data: Path,
    results: Path,
    sets: tuple[str, ...],
    seeds: int,
    again: tuple[str, ...],
    embeddings: Path | None,
) -> None:
    """Run what RESULTS does not hold yet on the data sets in DATA, and print the tables."""
    warnings.filterwarnings("ignore", "no row has an answer")
    with cached_in(embeddings or results / "embeddings"):
        for group in sets or GROUPS:
            lines, runs = {}, []
            for name in GROUPS.get(group, [group]):
                methods = METHODS[:2] if name in GROUPS["bad"] else METHODS
                by_method = {
                    method: [
                        _run(data, results, name, method, seed, method in again) for seed in range(seeds)
                    ]
                    for method in methods
                }
                task = read_hinted(data, name)
                lines[name] = _summary(task.score(task.hints), by_method)
                runs += [] if task.regression else by_method["hints"]
            table = pd.DataFrame(lines).T
            click.echo(f"\n{group}\n{table.round(2).to_string()}")
            if "saving" in table:
                click.echo(f"geometric mean of the savings: {np.exp(np.log(table['saving']).mean()):.2f}")
            click.echo(_honesty([record for run in runs for record in run]))


def _run(data: Path, results: Path, name: str, method: str, seed: int, again: bool) -> list[dict[str, Any]]:
    path = results / name.replace(":", "-") / f"{method}-{seed}.json"
    if again or not path.exists():
        task, rounds = read_hinted(data, name), BAD_ROUNDS if name in GROUPS["bad"] else ROUNDS
        if method in PEERS:
            records = [{"score": score} for score in PEERS[method](task, seed, rounds, BATCH)]
        else:
            records = run_product(task, seed, rounds, BATCH, hinted=method == "hints")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(records))
    return json.loads(path.read_text())


def _summary(of_hints: float, runs: dict[str, list[list[dict[str, Any]]]]) -> dict[str, float]:
    """Scores in points. `least gain` is the lowest mean score of any round, less that of the hints alone."""
    scores = {
        method: 100 * np.array([[each["score"] for each in run] for run in runs[method]]) for method in runs
    }
    line = {"hints alone": 100 * of_hints, "no answers": scores["hints"][:, 0].mean()}
    line |= {f"end: {method}": curves[:, -1].mean() for method, curves in scores.items()}
    if not PEERS.keys() <= runs.keys():
        return line | {"cost": line["end: no hints"] - line["end: hints"]}
    curves = pd.DataFrame(
        [
            {"strategy": method, "repeat": seed, "labels": BATCH * number, "score": score}
            for method, table in scores.items()
            for (seed, number), score in np.ndenumerate(table)
            if number
        ]
    )
    better = max(PEERS, key=lambda peer: scores[peer].mean())
    saving = labels_saved(curves, over=better, resamples=0).loc["hints", "saving"]
    return line | {"least gain": scores["hints"].mean(axis=0).min() - 100 * of_hints, "saving": saving}


def _honesty(records: list[dict[str, Any]]) -> str:
    lines = []
    for name in ("model", "source"):
        if figures := [record[name] for record in records if name in record]:
            estimate, low, high, truth = 100 * np.array(figures).T
            lines.append(
                f"{name}'s accuracy: bias {np.mean(estimate - truth):+.1f}, mean error "
                f"{np.abs(estimate - truth).mean():.1f}, width {np.mean(high - low):.1f}; "
                f"{np.mean((low <= truth) & (truth <= high)):.0%} of {len(truth)} intervals hold the truth"
            )
    return "\n".join(lines)


if __name__ == "__main__":
    main()
