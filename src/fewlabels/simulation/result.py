"""What `simulate` returns: the learning curves, the labels saved, and the plot."""

from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from fewlabels.errors import InputError
from fewlabels.pool import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BUDGET_SHARES = np.array([0.25, 0.5, 0.75, 1.0])

# Okabe and Ito's colours, which colour-blind readers can tell apart; the markers do the same in grey.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
MARKERS = "os^DvPX*"
AXIS_TITLES = {
    "accuracy": "Accuracy",
    "macro-f1": "Macro-F1",
    "micro-f1": "Micro-F1",
    "auc": "AUC",
    "r2": "R²",
    "top-found": "Best rows found",
}


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    curves: pd.DataFrame
    """A row for each `strategy`, `repeat` and `round`, with its `labels` and `score`."""
    notes: pd.DataFrame
    """A row for each `note`, such as a shortlist, with its `strategy`, `repeat` and `round`."""
    seconds: pd.Series
    """By strategy, the mean time spent choosing a round's rows, apart from fitting the shared model."""
    metric: str
    baseline: str | None = "random"

    def saving(self, over: str = "random", level: float = 0.95) -> pd.DataFrame:
        """By strategy, how many times fewer labels it needs than `over`: `saving`, from `low` to `high`."""
        return labels_saved(self.curves, over, level=level)

    def summary(self) -> pd.DataFrame:
        """By strategy: the `mean` score over the rounds, the `final` one and the saving over the baseline."""
        scores = self.curves.groupby("strategy", sort=False)["score"]
        last = self.curves[self.curves["round"] == self.curves["round"].max()]
        table = pd.DataFrame({"mean": scores.mean()}).assign(final=last.groupby("strategy")["score"].mean())
        return table if self.baseline is None else table.join(self.saving(self.baseline))

    def plot(self, path: str | Path | None = None, *, ax: "Axes | None" = None, title: str = "") -> "Figure":
        """Draw the learning curves. `path` also saves them, as its ending says: `.pdf`, `.svg` or `.png`."""
        from matplotlib import pyplot as plt
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        if ax is None:
            # A figure that goes to a file needs no window, and so no display.
            new_figure = plt.figure if path is None else Figure
            ax = new_figure(figsize=(4.8, 3.4), layout="constrained").subplots()
        plot_curves(self.curves, ax, metric=self.metric, baseline=self.baseline)
        ax.set_title(title, parse_math=False)
        figure = cast("Figure", ax.get_figure(root=True))
        if path is not None:
            with rc_context({"pdf.fonttype": 42}):  # publishers refuse the default, Type 3
                figure.savefig(path, dpi=200)
        return figure

    def __repr__(self) -> str:
        budget, repeats = self.curves["labels"].max(), self.curves["repeat"].nunique()
        return f"{self.metric}, up to {budget} labels, {repeats} repeats\n{self.summary().round(3)}"


def labels_saved(
    curves: pd.DataFrame, over: str = "random", *, level: float = 0.95, resamples: int = 1000, seed: int = 0
) -> pd.DataFrame:
    """By strategy: `saving` over the strategy `over`, and its bootstrap interval from `low` to `high`.

    `curves` has the columns `strategy`, `repeat`, `labels` and `score`, and may have `dataset` and `round`.
    Each curve is averaged over the repeats that both strategies have, and made non-decreasing. At ¼, ½, ¾
    and all of the budget, the lower of the two scores is the goal, and the labels that `over` needs to reach
    it are divided by those that the strategy needs, never fewer than one round's. The saving is the geometric
    mean of the four ratios, and then over the data sets that both have. One repeat gives no interval.
    """
    names = list(curves["strategy"].unique())
    if over not in names:
        raise InputError(f"{over!r} was not among the strategies: use one of {', '.join(map(str, names))}")
    if "round" in curves:
        curves = curves[curves["round"] > 0]
    datasets = [part for _, part in curves.groupby("dataset")] if "dataset" in curves else [curves]
    tails = [(1 - level) / 2, (1 + level) / 2]
    rows = {}
    for name in (name for name in names if name != over):
        rng = np.random.default_rng(seed)
        pairs = [pair for dataset in datasets if (pair := _paired(dataset, name, over))]
        if not pairs:
            rows[name] = np.full(3, np.nan)
            continue
        draws = np.mean([_bootstrap(*pair, resamples, rng) for pair in pairs], axis=0)
        repeated = all(len(ours) > 1 for _, ours, _ in pairs)
        interval = np.quantile(draws[1:], tails) if repeated and resamples else [np.nan, np.nan]
        rows[name] = np.exp([draws[0], *interval])
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["saving", "low", "high"])
    return table.rename_axis("strategy")


def _paired(curves: pd.DataFrame, name: str, over: str) -> tuple[Floats, Floats, Floats] | None:
    """The numbers of labels, and each strategy's repeats × labels scores, where both have one."""
    ours, theirs = (curves[curves["strategy"] == one].dropna(subset="score") for one in (name, over))
    both = ours.merge(theirs, on=["repeat", "labels"], suffixes=("_ours", "_theirs"))
    if both.empty:
        return None
    scores = both.pivot(index="repeat", columns="labels", values=["score_ours", "score_theirs"]).dropna(
        axis=1
    )
    labels = scores["score_ours"].columns.to_numpy(dtype=float)
    return labels, scores["score_ours"].to_numpy(), scores["score_theirs"].to_numpy()


def _bootstrap(
    labels: Floats, ours: Floats, theirs: Floats, resamples: int, rng: np.random.Generator
) -> Floats:
    """The logarithm of the saving: first as observed, then for each resample of the repeats."""
    even = np.full(len(ours), 1 / len(ours))
    weights = np.vstack([even, rng.multinomial(len(ours), even, resamples) / len(ours)])
    return np.array(
        [_log_saving(labels, *pair) for pair in zip(weights @ ours, weights @ theirs, strict=True)]
    )


def _log_saving(labels: Floats, ours: Floats, theirs: Floats) -> float:
    ours, theirs = isotonic_regression(ours).x, isotonic_regression(theirs).x
    budgets = BUDGET_SHARES * labels[-1]
    goals = np.minimum(np.interp(budgets, labels, ours), np.interp(budgets, labels, theirs))
    return float(np.log(_labels_needed(labels, theirs, goals) / _labels_needed(labels, ours, goals)).mean())


def _labels_needed(labels: Floats, curve: Floats, goals: Floats) -> Floats:
    """Where a non-decreasing curve first reaches each goal. Rounding must not push that past a plateau."""
    after = np.searchsorted(curve, goals - 1e-12)
    before = np.maximum(after - 1, 0)
    rise = np.where(after > 0, curve[after] - curve[before], 1)
    share = np.clip((goals - curve[before]) / rise, 0, 1)
    return labels[before] + share * (labels[after] - labels[before])


def plot_curves(
    curves: pd.DataFrame,
    ax: "Axes",
    *,
    metric: str = "score",
    baseline: str | None = "random",
    legend: bool = True,
) -> None:
    """Each strategy's mean score, in a band of one standard error. The baseline is grey and dashed."""
    from matplotlib.ticker import MaxNLocator

    styles = zip(cycle(COLOURS), cycle(MARKERS))
    lines = []
    for name, runs in curves.groupby("strategy", sort=False):
        scores = 100 * runs.groupby("labels")["score"].agg(["mean", "sem"])
        colour, marker = ("#777777", "") if name == baseline else next(styles)
        lines += ax.plot(
            scores["mean"],
            color=colour,
            linestyle="--" if name == baseline else "-",
            linewidth=1.5,
            marker=marker,
            markersize=3.5,
            markevery=max(len(scores) // 10, 1),
            label=str(name).replace("$", r"\$"),
        )
        low, high = scores["mean"] - scores["sem"], scores["mean"] + scores["sem"]
        ax.fill_between(scores.index, low, high, color=colour, alpha=0.15, linewidth=0)
    ax.set(xlabel="Labels", ylabel=f"{AXIS_TITLES.get(metric, metric.capitalize())} (%)")
    ax.set_xlim(left=0)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="#E5E5E5", linewidth=0.6)
    ax.set_axisbelow(True)
    if legend:
        ax.legend(handles=lines, edgecolor="none", loc="lower right", fontsize="small")
