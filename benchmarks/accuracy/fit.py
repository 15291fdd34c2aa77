"""Fits the constants of the estimate and the advice, and shows what those chosen by eye would change.

The sets in `sets.HELD_OUT` are not used. Run it again whenever the learner or `auto` changes.
"""

from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import click
import numpy as np
import pandas as pd
from scipy.optimize import least_squares, nnls
from scipy.special import expit, logit

from benchmarks.accuracy import report
from benchmarks.accuracy.runs import recorded
from benchmarks.accuracy.sets import HELD_OUT
from fewlabels.evaluation import advice, estimate
from fewlabels.evaluation.estimate import ClassCounts
from fewlabels.learning import calibration
from fewlabels.learning.calibration import HeldOutScores, SoftmaxCalibrator

FACTORS = np.array([0.5, 1, 1.5])


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seeds", default=3, help="Runs of each set.")
def main(data: Path, results: Path, seeds: int) -> None:
    """Print the constants that suit the runs on the sets in DATA, which are kept in RESULTS."""

    def fitted(*cases: str) -> pd.DataFrame:
        runs = pd.concat([recorded(data, results, case, seeds) for case in cases], ignore_index=True)
        return runs[~runs["set"].isin(HELD_OUT)]

    click.echo(f"Weights of DEFAULT_CORRECTION: {corrections(fitted('auto', 'random')).round(2).tolist()}")
    click.echo(
        f"Weights of OTHER_CORRECTION: {corrections(fitted('logistic', 'multi-label')).round(2).tolist()}"
    )
    runs = fitted("auto")
    click.echo(f"GAIN_WEIGHTS = {gain_weights(runs).round(3).tolist()}")
    _vary(calibration, "SURPRISE", _sure_rows, runs)
    _vary(calibration, "MOST_SEEN", _sure_rows, fitted("noisy"))
    for error in SoftmaxCalibrator.correction.error * FACTORS:
        with patch.object(
            SoftmaxCalibrator, "correction", SoftmaxCalibrator.correction._replace(error=error)
        ):
            click.echo(f"Error of DEFAULT_CORRECTION = {error:.3g}: {_intervals(runs)}")
    _vary(estimate, "EXAMPLE_ERROR", lambda runs: _intervals(runs, "recall"), runs)
    _vary(estimate, "CLASS_ERROR", lambda runs: _intervals(runs, "precision"), runs)
    for name in ("SMALL_GAIN", "MOST_MISSED"):
        _vary(advice, name, lambda runs: report.stops(runs).splitlines()[0], runs)


def corrections(runs: pd.DataFrame) -> np.ndarray:
    """The weights with about the least absolute error of the estimate."""
    evidence = [HeldOutScores(*each) for each in runs["evidence"]]
    start = logit([each.mean_confidence for each in evidence])
    signs = np.array([each.biases for each in evidence])
    right = [(each.answers == each.truth).all(axis=1).mean() for each in runs.itertuples()]
    return least_squares(
        lambda x: expit(start + signs @ x) - right, [0, 0, 0], loss="soft_l1", f_scale=0.015
    ).x


def gain_weights(runs: pd.DataFrame) -> np.ndarray:
    """Non-negative least squares on the macro-F1 that twice the labels added."""
    runs = report.with_doubling(runs, "macro_f1")
    # With a scarcer class the advice is to go on, whatever the forecast.
    runs = runs[runs["examples"].map(min) >= advice.FEWEST_EXAMPLES]
    counts = (
        ClassCounts.of(HeldOutScores(*each.evidence), each.examples, each.rows - each.labels)
        for each in runs.itertuples()
    )
    return nnls(np.array([advice.signs_of_gain(each).mean(axis=0) for each in counts]), runs["doubling"])[0]


def _vary(module: ModuleType, name: str, describe: Any, runs: pd.DataFrame) -> None:
    for value in getattr(module, name) * FACTORS:
        with patch.object(module, name, value):
            click.echo(f"{name} = {value:.3g}: {describe(runs)}")


def _sure_rows(runs: pd.DataFrame) -> str:
    table = report.confidences(runs)
    worst = table["right among them"].min()
    return f"sure rows are at least {worst:.1f}% right, and the Brier score is {table['Brier'].mean():.3f}"


def _intervals(runs: pd.DataFrame, figure: str = "estimate") -> str:
    holds = report.estimates(runs)[f"{figure} holds"]
    return (
        f"the {figure}'s interval holds in {holds['mean']:.0f}%, and on the worst set in {holds.min():.0f}%"
    )


if __name__ == "__main__":
    main()
