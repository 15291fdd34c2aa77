"""The plots of a report, each as a data URL of an SVG picture. No user's text is in them."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

BLUE, GREY = "#2b66c3", "#8892a0"
MOST_POINTS = 500


def found(curve: Sequence[tuple[int, int]], n_rows: int) -> str:
    axes = _axes("rows read", "rows found")
    axes.step(*zip(*curve, strict=True), where="post", color=BLUE)
    axes.set(xlim=(0, n_rows), ylim=(0, None))
    return _address(axes)


def learning(history: pd.DataFrame, measure: str) -> str:
    axes = _axes("labels", measure)
    estimated, checked = (history[history["kind"] == kind] for kind in ("estimated", "checked"))
    axes.plot(estimated["labelled"], estimated["estimate"], color=BLUE, label="the model's own estimate")
    axes.fill_between(
        estimated["labelled"], estimated["low"], estimated["high"], color=BLUE, alpha=0.15, lw=0
    )
    if len(checked):
        axes.plot(checked["labelled"], checked["estimate"], "o", color="black", label="checked")
        axes.vlines(checked["labelled"], checked["low"], checked["high"], color="black")
    axes.legend(frameon=False)
    return _address(axes)


def answered(times: Sequence[float]) -> str:
    from matplotlib.dates import ConciseDateFormatter

    axes = _axes("time (UTC)", "rows")
    kept = np.unique(np.linspace(0, len(times) - 1, MOST_POINTS).astype(int))
    moments = pd.to_datetime(np.sort(times)[kept], unit="s")
    axes.step(moments, kept + 1, where="post", color=BLUE)
    # Matplotlib cannot place ticks on a span of microseconds.
    margin = max((moments[-1] - moments[0]) / 20, pd.Timedelta(minutes=1))
    axes.set(xlim=(moments[0] - margin, moments[-1] + margin), ylim=(0, None))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    return _address(axes)


def _axes(across: str, up: str) -> Any:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, 2.8), layout="constrained").subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color=GREY, alpha=0.2)
    return axes


def _address(axes: Any) -> str:
    picture = io.BytesIO()
    axes.figure.savefig(picture, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
