"""The results as Markdown tables and learning curves. What was not run is left out, or shown as a dash."""

from collections.abc import Iterator
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.labels.ablations import ABLATIONS
from benchmarks.labels.peers import RULES
from benchmarks.labels.results import (
    best_peer,
    finalists,
    load,
    mean_scores,
    pairings,
    ranking,
    with_rule,
)
from benchmarks.labels.sets import SETS_OF, kind_of
from benchmarks.labels.tasks import PRODUCT, RARE_BUDGET, RARE_ROWS_WANTED, VARIANTS
from fewlabels.simulation import labels_saved, plot_curves

OURS, PEER, PEER_RANDOM = "fewlabels", "best peer", "its model, random rows"
PANELS_ACROSS = 4


def report(results: Path, plots: Path) -> str:
    runs = {key: load(results, key) for key in VARIANTS}
    best = {kind: pairing for kind in SETS_OF if (pairing := best_peer(runs["standard"], kind))}
    named = {key: _with_roles(curves, best) for key, curves in runs.items()}
    standard = named["standard"]
    sections = {
        "The peers": _peers(runs["standard"], best),
        VARIANTS["standard"].title: _comparison(standard, OURS, [PEER, PEER_RANDOM]),
        "Selection alone, with the same logistic regression": _selection_alone(runs["standard"]),
        "The learner alone, with random rows": _comparison(standard, "random+default", [PEER_RANDOM]),
        "Calibration at the end of the budget": _calibration(standard),
        **{
            VARIANTS[key].title: _comparison(named[key], OURS, [PEER])
            for key in ("noise", "budget", "flipped", "described", "minority")
        },
        VARIANTS["uci"].title: _every_method(named["uci"]),
        VARIANTS["rare"].title: _rare(runs["rare"], best),
        "Class names": _names({key: runs[key] for key in ("standard", "names", "wrong-names")}),
        VARIANTS["multi-label"].title: _comparison(named["multi-label"], OURS, ["random+default"]),
        "Each piece taken out": _ablations(runs),
    }
    plots.mkdir(parents=True, exist_ok=True)
    for key in ("standard", "noise", "budget", "flipped", "uci", "multi-label"):
        others = ["random+default"] if key == "multi-label" else [PEER, PEER_RANDOM]
        _draw(named[key], [OURS, *others], plots / f"labels-{key}.png")
    bodies = {title: "\n\n".join(parts) for title, parts in sections.items()}
    return "\n\n".join(f"### {title}\n\n{body}" for title, body in bodies.items() if body)


def _with_roles(curves: pd.DataFrame, best: dict[str, str]) -> pd.DataFrame:
    """Methods renamed by their role, which for a peer depends on the kind of set."""
    roles = {(kind, PRODUCT): OURS for kind in SETS_OF}
    for kind, pairing in best.items():
        roles |= {(kind, with_rule(pairing, "sk-random")): PEER_RANDOM, (kind, pairing): PEER}
    pairs = zip(curves["dataset"].map(kind_of), curves["strategy"], strict=True)
    return curves.assign(strategy=[roles.get(pair, pair[1]) for pair in pairs])


def _groups(curves: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each set, and then each kind of set."""
    kinds = curves["dataset"].map(kind_of)
    groups = {}
    for kind in (kind for kind in SETS_OF if (kinds == kind).any()):
        sets = dict(list(curves[kinds == kind].groupby("dataset")))
        groups |= sets | {f"**{kind}, all {len(sets)}**": curves[kinds == kind]}
    return groups


def _peers(standard: pd.DataFrame, best: dict[str, str]) -> Iterator[str]:
    for kind, pairing in best.items():
        means = ranking(standard, kind, pairings(kind)).reindex(pairings(kind))
        means.index = pd.MultiIndex.from_tuples([tuple(name.split("+")) for name in means.index])
        yield f"Mean score on {kind}:"
        yield _markdown(means.unstack(sort=False).map(_percent), "rule")
        final = ranking(standard, kind, finalists(standard, kind))
        leaders = ", ".join(f"`{name}` {_percent(score)}" for name, score in final.items())
        yield f"The leaders on more seeds: {leaders}. The best peer is `{pairing}`."


def _comparison(curves: pd.DataFrame, ours: str, others: list[str]) -> Iterator[str]:
    curves = curves[curves["strategy"].isin([ours, *others])]
    curves = curves[curves["dataset"].isin(curves[curves["strategy"] == ours]["dataset"])]
    if curves.empty:
        return
    rows = {}
    for name, group in _groups(curves).items():
        seeds = group.groupby(["dataset", "strategy"])["repeat"].nunique().min()
        scores = mean_scores(group, [ours, *others]).mean(skipna=False).map(_percent)
        savings = {f"saving over {other}": _saving(group, ours, other) for other in others}
        rows[name] = {"seeds": seeds, **scores, **savings}
    yield _markdown(pd.DataFrame(rows).T, "set")


def _saving(curves: pd.DataFrame, ours: str, other: str) -> str:
    if not {ours, other} <= set(curves["strategy"]):
        return "–"
    saving, low, high = labels_saved(curves[curves["strategy"].isin([ours, other])], other).loc[ours]
    return f"{saving:.2f}×" + ("" if np.isnan(low) else f" ({low:.2f} to {high:.2f})")


def _selection_alone(standard: pd.DataFrame) -> Iterator[str]:
    ours, methods = "auto+logistic", [f"{rule}+logistic" for rule in RULES]
    standard = standard[standard["dataset"].map(kind_of) == "tables"]  # elsewhere the features differ too
    standard = standard[standard["dataset"].isin(standard[standard["strategy"] == ours]["dataset"])]
    columns = {}
    for kind, group in standard.groupby(standard["dataset"].map(kind_of)):
        columns[f"{kind}: mean score"] = mean_scores(group, [ours, *methods]).mean().map(_percent)
        columns[f"{kind}: auto's saving"] = pd.Series(
            {other: _saving(group, ours, other) for other in methods}
        )
    if columns:
        yield _markdown(pd.DataFrame(columns).fillna("–"), "rule")


def _calibration(standard: pd.DataFrame) -> Iterator[str]:
    runs = standard[standard["strategy"].isin([OURS, PEER])]
    if len(runs):
        last = runs.loc[runs.groupby(["dataset", "strategy", "repeat"])["round"].idxmax()]
        table = last.pivot_table(["ece", "brier"], "dataset", "strategy").dropna()
        table.loc["**mean**"] = table.mean()
        table.columns = [
            f"{method}: {'ECE' if measure == 'ece' else 'Brier'}" for measure, method in table.columns
        ]
        yield _markdown(table.map("{:.3f}".format), "set")


def _every_method(curves: pd.DataFrame) -> Iterator[str]:
    if len(curves):
        table = mean_scores(curves, list(curves["strategy"].unique())).T
        table["**mean**"] = table.mean(axis=1, skipna=False)
        yield _markdown(table.sort_values("**mean**", ascending=False).map(_percent), "method")


def _rare(runs: pd.DataFrame, best: dict[str, str]) -> Iterator[str]:
    runs = _with_roles(runs, {kind: with_rule(pairing, "sk-margin") for kind, pairing in best.items()})
    runs = runs.replace({"strategy": {PEER: "best peer's model, margin"}})
    if len(runs):
        table = runs.pivot_table("labels", "dataset", "strategy")
        table["random"] = runs.groupby("dataset")["random_needs"].mean()
        table.loc["**mean**"] = table.mean(skipna=False)
        gave_up = (runs["found"] < RARE_ROWS_WANTED).groupby(runs["strategy"]).sum()
        table.loc[f"runs stopped at {RARE_BUDGET:,}"] = gave_up
        yield f"Labels spent until {RARE_ROWS_WANTED} rows of the rare class are found:"
        yield _markdown(table.map(lambda labels: "–" if np.isnan(labels) else f"{labels:.0f}"), "set")


def _names(runs: dict[str, pd.DataFrame]) -> Iterator[str]:
    if runs["names"].empty:
        return
    titles = {"standard": "numbered", "names": "real", "wrong-names": "misleading"}
    curves = pd.concat(
        part[part["strategy"] == PRODUCT].assign(names=titles[key]) for key, part in runs.items()
    )
    curves = curves.merge(runs["names"][["dataset", "repeat"]].drop_duplicates())
    stages = {
        "no labels": curves["round"] == 0,
        "two rounds": curves["round"] == 2,
        "200 labels": curves["labels"] == 200,
    }
    table = pd.DataFrame(
        {title: curves[at].groupby(["dataset", "names"])["score"].mean() for title, at in stages.items()}
    )
    yield _markdown(table.set_axis([", ".join(key) for key in table.index]).map(_percent), "set, names")


def _ablations(runs: dict[str, pd.DataFrame]) -> Iterator[str]:
    rows = {}
    for key, curves in runs.items():
        for method in (f"auto+{name}" for name in ABLATIONS):
            paired = curves.merge(
                curves[curves["strategy"] == method][["dataset", "repeat"]].drop_duplicates()
            )
            paired = paired[paired["strategy"].isin([PRODUCT, method])]
            for kind, group in paired.groupby(paired["dataset"].map(kind_of)):
                gains = mean_scores(group, [PRODUCT, method]).pipe(
                    lambda means: means.iloc[:, 0] - means.iloc[:, 1]
                )
                rows[f"{method.removeprefix('auto+no-')} ({kind}, {key})"] = {
                    "saving that it brings": _saving(group, PRODUCT, method),
                    "points, mean": _percent(gains.mean()),
                    "points, best set": f"{_percent(gains.max())} on {gains.idxmax()}",
                }
    if rows:
        yield _markdown(pd.DataFrame(rows).T, "piece")


def _draw(curves: pd.DataFrame, methods: list[str], path: Path) -> None:
    curves = pd.concat(curves[curves["strategy"] == method] for method in methods)
    done = set(curves[curves["strategy"] == OURS]["dataset"])
    names = sorted(done, key=lambda name: (kind_of(name) != "text", name))
    if not names:
        return
    across = min(PANELS_ACROSS, len(names) + 1)
    down = ceil((len(names) + 1) / across)
    figure = Figure(figsize=(3 * across, 2.4 * down), layout="constrained")
    panels = figure.subplots(down, across).ravel()
    for panel, name in zip(panels, names, strict=False):
        plot_curves(curves[curves["dataset"] == name], panel, baseline=methods[-1], legend=False)
        panel.set_title(name)
    for panel in panels[len(names) :]:
        panel.set_axis_off()
    panels[len(names)].legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    figure.savefig(path, dpi=110)


def _percent(score: float) -> str:
    return "–" if pd.isna(score) else f"{100 * score:.1f}"


def _markdown(table: pd.DataFrame, corner: str) -> str:
    rows = [[corner, *table.columns], ["---", *["---:"] * table.shape[1]], *table.itertuples()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)
