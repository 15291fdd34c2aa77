"""Guo and Schuurmans' Figure 1, and their claims."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmarks.logistic import logistic_regression
from benchmarks.papers.data_sets import UCI, uci
from benchmarks.papers.figures import draw_panels
from benchmarks.papers.runs import Difference, Runner, Task, markdown, mean_scores, table_of_means
from fewlabels.learning import Learner
from fewlabels.simulation import Method
from fewlabels.strategies import Context, Discriminative, Picks, SVMDiversity

DEFAULT = Discriminative()
BATCH_RIVALS = ["svm-diversity", "fisher"]
PAPERS_RIVALS = [*BATCH_RIVALS, "margin", "random"]
TRIED = {
    "α = 1": {},
    "α = 0.1": {"alpha": 0.1},
    "α = 3": {"alpha": 3},
    "α = 10": {"alpha": 10},
    "ε = 0.5, no cap": {"epsilon": 0.5},
    "β = 1 always": {"beta": 1},
    "λ = 0.1": {"ridge": 0.1},
    "λ = 10": {"ridge": 10},
    "no intercept": {"intercept": False},
    "numbers scaled to 0 to 1": {"scaling": "range"},
}


def svm_diversity(context: Context, n: int) -> Picks:
    """Chooses by its own SVM, as in the paper, although logistic regression is what gets scored."""
    return SVMDiversity()(replace(context, learner=Learner(context.pool)), n)


METHODS = {
    "discriminative": DEFAULT,
    "margin": Method("margin", refit_every=1),
    "svm-diversity": svm_diversity,
    "fisher": "fisher",
    "random": "random",
    "auto": "auto",
}


def tasks(
    data: Path, rule: Discriminative = DEFAULT, scaling: str = "standard", seed: int = 0
) -> Iterator[Task]:
    model = logistic_regression(1 / rule.ridge, fit_intercept=rule.intercept, solver="newton-cholesky")
    for name in UCI:
        rows, truth = uci(data, name, scaling)
        rounds = 19 if len(rows) > 200 else 12
        protocol = {
            "model": model,
            "batch_size": 5,
            "rounds": rounds,
            "initial": 2,
            "metric": "accuracy",
            "seed": seed,
        }
        yield Task(name, rows, truth, protocol)


def experiment(data: Path, runner: Runner, repeats: int, figures: Path) -> Iterator[str]:
    curves = runner.curves("guo-schuurmans", tasks(data), METHODS, repeats)
    draw_panels(dict(iter(curves.groupby("task"))), 3, "accuracy", figures / "guo-schuurmans-1.png")
    scores = mean_scores(curves)
    means = scores.groupby("task").mean()
    yield table_of_means("Mean accuracy", pd.concat([means, means.mean().to_frame("mean").T]))
    yield markdown("Claims", ["claim", "data", "verdict", "difference", "over"], _claims(scores))
    others = scores.columns.drop("discriminative")
    gaps = [[other, Difference.between(scores, "discriminative", other)] for other in others]
    yield markdown("Over all nine sets", ["discriminative less", "difference"], gaps)


def open_settings(data: Path, runner: Runner, repeats: int) -> Iterator[str]:
    """One change at a time from α = 1, to the classifier too where it applies, on splits of their own."""
    rows, rivals = [], {name: METHODS[name] for name in ("random", "margin")}
    for name, changes in TRIED.items():
        parameters = {"alpha": 1} | changes
        scaling = parameters.pop("scaling", "standard")
        rule = Discriminative(**parameters)
        study = f"guo-schuurmans-{rule.ridge}-{rule.intercept}-{scaling}"
        scores = mean_scores(
            runner.curves(study, tasks(data, rule, scaling, seed=1), {name: rule} | rivals, repeats)
        )
        rows.append(
            [name, scores[name].mean(), *(Difference.between(scores, name, rival) for rival in rivals)]
        )
    yield markdown("Open settings", ["setting", "mean accuracy", "over random", "over margin"], rows)


def _claims(scores: pd.DataFrame) -> Iterator[list[str]]:
    def not_behind(gap: Difference) -> str:
        return "holds" if gap.high >= 0 else "does not hold"

    def behind(gap: Difference) -> str:
        return Difference(-gap.mean, -gap.high, -gap.low).as_lead()

    lead, tie = Difference.as_lead, Difference.as_tie
    for claim, rivals, verdict, names in [
        ("(a) no worse than random", ["random"], not_behind, " ".join(UCI)),
        ("(b) beats both batch rules", BATCH_RIVALS, lead, "australian cleve flare heart hepatitis"),
        ("(b) ties with them", BATCH_RIVALS, tie, "crx vote"),
        ("(c) beats margin", ["margin"], lead, "australian cleve crx heart hepatitis"),
        ("(c) ties with it", ["margin"], tie, "flare vote"),
        ("(d) is weak", PAPERS_RIVALS, behind, "corral glass2"),
    ]:
        for number, name in enumerate(names.split()):
            rival = scores.loc[name].filter(items=rivals).mean().idxmax()
            gap = Difference.between(scores.loc[name], "discriminative", rival)
            yield ["" if number else claim, name, f"**{verdict(gap)}**", str(gap), rival]
