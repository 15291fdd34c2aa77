"""Fits the constants of the estimate and the advice, and shows what those chosen by eye would change.

The sets in `sets.HELD_OUT` are not used. Run it again whenever the learner or `auto` changes.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import click
import numpy as np
import pandas as pd
from scipy.optimize import least_squares, minimize, nnls
from scipy.special import expit, logit

from benchmarks.accuracy import report
from benchmarks.accuracy.runs import recorded
from benchmarks.accuracy.sets import HELD_OUT
from fewlabels.evaluation import advice, estimate
from fewlabels.evaluation.estimate import ClassCounts
from fewlabels.learning import calibration
from fewlabels.learning.calibration import Correction, HeldOutScores

FACTORS = np.array([0.5, 1, 1.5])
LEVEL = 0.9
OTHER_LEVEL = 0.99  # two models stand for any that a user may bring, so the interval needs room to spare


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seeds", default=3, help="Runs of each set.")
def main(data: Path, results: Path, seeds: int) -> None:
    """Print the constants that suit the runs on the sets in DATA, which are kept in RESULTS."""

    def fitted(*cases: str) -> pd.DataFrame:
        runs = pd.concat([recorded(data, results, case, seeds) for case in cases], ignore_index=True)
        return runs[~runs["set"].isin(HELD_OUT)]

    click.echo(f"DEFAULT_CORRECTION = {correction(fitted('auto', 'random'), LEVEL)}")
    click.echo(f"OTHER_CORRECTION = {correction(fitted('logistic', 'tree', 'multi-label'), OTHER_LEVEL)}")
    runs = fitted("auto")
    click.echo(f"GAIN_WEIGHTS = {gain_weights(runs).round(3).tolist()}")
    _vary(calibration, "FLOOR_SHARE", _sure_rows, runs)
    _vary(calibration, "MOST_OBSERVED_FLOOR", _sure_rows, fitted("noisy"))
    _vary(estimate, "MIDDLE_POWER", _intervals, runs)
    _vary(estimate, "UNSEEN_ERRORS", _intervals, runs)
    _vary(estimate, "EXAMPLE_ERROR", lambda runs: _intervals(runs, "recall"), runs)
    _vary(estimate, "CLASS_ERROR", lambda runs: _intervals(runs, "precision"), runs)
    for name in ("SMALL_GAIN", "MOST_MISSED"):
        _vary(advice, name, lambda runs: report.stops(runs).splitlines()[0], runs)


def correction(runs: pd.DataFrame, level: float) -> Correction:
    evidence = [HeldOutScores(*each) for each in runs["evidence"]]
    right = np.array([(each.answers == each.truth).all(axis=1).mean() for each in runs.itertuples()])
    weights = _weights(evidence, right)
    with patch.object(HeldOutScores, "correction", Correction(weights, (0, 0, 0))):
        said = np.array([estimate.likely_accuracies(each) for each in evidence]).T
    sizes = np.array([(len(each.held_out), each.selection_bias) for each in evidence]).T
    unanswered = (runs["rows"] - runs["labels"]).to_numpy()
    interval = partial(estimate.accuracy_interval, said, *sizes, unanswered)
    return Correction(weights, _errors(interval, right, level))


def _weights(evidence: list[HeldOutScores], right: np.ndarray) -> tuple[float, ...]:
    """Those with about the least absolute error of the estimate."""
    start = logit([each.mean_confidence for each in evidence])
    terms = np.array([each.bias_terms for each in evidence])
    best = least_squares(
        lambda x: expit(start + terms @ x) - right, 0 * terms[0], loss="soft_l1", f_scale=0.015
    )
    return tuple(best.x.round(2).tolist())


def _errors(interval: Callable, right: np.ndarray, level: float) -> tuple[float, ...]:
    """Those with the best interval score (Gneiting and Raftery 2007), scaled to hold as often as `level`."""

    def score(errors: np.ndarray) -> float:
        low, high = interval(errors)
        misses = np.maximum(low - right, 0) + np.maximum(right - high, 0)
        return np.mean(high - low + 2 / (1 - LEVEL) * misses)

    def holds(errors: np.ndarray) -> float:
        low, high = interval(errors)
        return np.mean((low <= right) & (right <= high))

    shape = minimize(score, [0.6, 0.6, 0.03], method="Powell", bounds=[(0.5, 3), (0, 3), (0.02, 0.3)]).x
    scale = next(scale for scale in np.arange(0.5, 5, 0.01) if holds(scale * shape) >= level)
    return tuple((scale * shape).round(3).tolist())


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
