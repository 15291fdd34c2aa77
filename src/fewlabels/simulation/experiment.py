"""`simulate`: checks its arguments, reads the labelled data, and runs the repeats."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track

from fewlabels.answers import Task, task_for
from fewlabels.answers.classes import ClassList
from fewlabels.data import DataOptions, Dataset, load_dataset, match_labels, read_labels
from fewlabels.errors import InputError
from fewlabels.evaluation.metrics import TOP_FOUND, default_metric, metrics_for
from fewlabels.goals import Best, Goal, parse_goal
from fewlabels.goals.pursuit import pursuing
from fewlabels.learning import Labels
from fewlabels.pool import Pool
from fewlabels.selection import encoded
from fewlabels.simulation.repeat import CurvePoint, Method, Settings, run_repeat
from fewlabels.simulation.result import Result
from fewlabels.strategies import Strategy, resolve

Entrant: TypeAlias = str | Strategy | Method


def simulate(
    data: Any,
    truth: Any = None,
    strategies: Entrant | Iterable[Entrant] | Mapping[str, Entrant] = ("auto", "margin"),
    model: Any = None,
    batch_size: int = 10,
    rounds: int = 20,
    repeats: int = 20,
    initial: int = 0,
    test: float = 1 / 3,
    seed: int = 0,
    *,
    per_class: bool = False,
    metric: str | None = None,
    baseline: str | None = "random",
    jobs: int = 1,
    progress: bool = True,
    label_column: str | None = None,
    id_column: str | None = None,
    use: Sequence[str] = (),
    ignore: Sequence[str] = (),
    features: Any = None,
    encoder: str | None = None,
    multi_label: bool = False,
    regression: bool = False,
    goal: str | Mapping[str, Any] | None = None,
    **reading: Any,
) -> Result:
    """Run the labelling loop on data whose labels are known, and score the model after each round.

    Args:
        data: Anything that `select` takes, read by the same options, from `label_column` on.
        truth: The labels, as `select` takes them, or the name of their column. By default the column `label`.
        strategies: Names, callables `(context, n)` or `Method`s. A mapping gives them names of your choice.
        model: A scikit-learn estimator in place of the default learner.
        repeats: Random splits. In each, all strategies share pool, test rows, starting labels and seed.
        initial: Random starting labels: in all, or with `per_class` for each class.
        test: The share of the other rows held out for scoring. With 0, the unlabelled rows are scored.
        metric: `accuracy`, `macro-f1`, `micro-f1` or `auc`. By default accuracy; macro-F1 where one class has
            over 85% of the rows; micro-F1 with multi-label. With regression it is `r2`, or under the goal
            `best` it is `top-found`: the share of the best twentieth of all rows that was tried.
        baseline: A strategy to compare with, which is run even if `strategies` does not name it.
        jobs: Processes that share the repeats; -1 for one on each core.
        goal: Rows are asked as in a project with this goal. The strategy chooses those that only teach.
            Under `best`, `auto` follows the goal, and the other strategies run as they are.
    """
    _require_at_least(
        1, batch_size=batch_size, rounds=rounds, repeats=repeats, jobs=1 if jobs == -1 else jobs
    )
    _require_at_least(0, initial=initial, seed=seed)
    if not (isinstance(test, float | int) and 0 <= test < 1):
        raise InputError(f"test is the share of rows held out, at least 0 and below 1, not {test!r}")
    task = task_for(multi_label, regression)
    if metric is not None and metric not in metrics_for(task):
        raise InputError(f"there is no metric {metric!r}: use one of {', '.join(metrics_for(task))}")
    pursued = None if goal is None else parse_goal(goal)
    methods = _methods(strategies, baseline, model, pursued)
    columns = {"label_column": label_column, "id_column": id_column, "use": use, "ignore": ignore}
    options = DataOptions.of({**reading, **columns, "features": features})
    pool, labels, notes = read_labelled(data, truth, task, encoder, seed, options)
    if pool.hints and any(method.model is not None for method in methods.values()):
        notes.append("only the default model learns from the hints")
    best = pursued if isinstance(pursued, Best) else None
    if best:
        best.require(task)
    metric = metric or (TOP_FOUND if best else default_metric(task, labels.targets))
    settings = Settings(batch_size, rounds, initial, per_class, test, metric, best.sign if best else 1.0)

    seeds = np.random.SeedSequence(seed).generate_state(repeats).tolist()
    calls = (delayed(run_repeat)(pool, labels, methods, settings, one) for one in seeds)
    console = Console(stderr=True)
    runs = track(
        Parallel(jobs, return_as="generator")(calls),
        "Simulating",
        total=repeats,
        console=console,
        transient=True,
        disable=not (progress and (console.is_terminal or console.is_jupyter)),
    )
    return _result(list(runs), notes, settings, baseline)


def _require_at_least(least: int, **settings: Any) -> None:
    for name, value in settings.items():
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")


def _methods(strategies: Any, baseline: str | None, model: Any, goal: Goal | None) -> dict[str, Method]:
    named: dict[str, Entrant] = {}
    if isinstance(strategies, Mapping):
        named.update(strategies)
    else:
        stems: Counter[str] = Counter()
        for entrant in (
            [strategies] if isinstance(strategies, str | Method) or callable(strategies) else strategies
        ):
            stems.update([stem := _name(entrant)])
            named[stem if stems[stem] == 1 else f"{stem} #{stems[stem]}"] = entrant
    if not named:
        raise InputError("there is nothing to simulate: name at least one strategy")
    if baseline is not None:
        named.setdefault(baseline, baseline)
    methods = {}
    for name, entrant in named.items():
        method = entrant if isinstance(entrant, Method) else Method(entrant)
        if method.refit_every is not None:
            _require_at_least(1, refit_every=method.refit_every)
        own_model = model if method.model is None else method.model
        strategy = resolve(method.strategy)
        # The goal `best` chooses every row, so strategies that followed it would all be the same.
        if goal is not None and (method.strategy == "auto" or not isinstance(goal, Best)):
            strategy = pursuing(goal, strategy)
        methods[name] = Method(strategy, own_model, method.refit_every)
    return methods


def _name(entrant: Any) -> str:
    if isinstance(entrant, Method):
        return _name(entrant.strategy)
    if isinstance(entrant, str):
        return entrant
    return getattr(entrant, "__name__", type(entrant).__name__).strip("<>")


def _result(
    runs: list[dict[str, list[CurvePoint]]], notes: list[str], settings: Settings, baseline: str | None
) -> Result:
    table = pd.DataFrame(
        [(name, repeat, *row) for name in runs[0] for repeat, run in enumerate(runs) for row in run[name]],
        columns=["strategy", "repeat", "round", "labels", "score", "seconds", "note"],
    )
    if (done := table["round"].max()) < settings.rounds:
        notes = [*notes, f"the pool ran out after {done} of the {settings.rounds} rounds"]
    noted = table.explode("note").dropna(subset="note")[["strategy", "repeat", "round", "note"]]
    general = [(None, None, None, note) for note in notes]
    return Result(
        curves=table.drop(columns=["seconds", "note"]),
        notes=pd.DataFrame(
            [*general, *noted.itertuples(index=False)], columns=noted.columns
        ).convert_dtypes(),
        seconds=table[table["round"] > 0].groupby("strategy", sort=False)["seconds"].mean(),
        metric=settings.metric,
        baseline=baseline,
    )


def read_labelled(
    data: Any, truth: Any, task: Task, encoder: str | None, seed: int, options: DataOptions
) -> tuple[Pool, Labels, list[str]]:
    """The features, the true answers, and notes on what was left out."""
    if isinstance(truth, str):
        truth, options = None, replace(options, label_column=truth)
    dataset = load_dataset(data, options)
    classes = ClassList(task)
    source = dataset if truth is None else replace(dataset, labels={})
    answers, _ = read_labels(source, truth, classes, all_known=True)
    if not answers:
        raise InputError(
            "a simulation needs the true labels: name the column that holds them, or pass them as truth"
        )
    notes = []
    if len(answers) < len(dataset):
        notes.append(f"left out {len(dataset) - len(answers):,} rows whose label is not known")
    if truth is not None and (
        copies := [
            name for name in _copies(dataset, match_labels(truth, dataset.ids)) if name not in options.use
        ]
    ):
        notes += [f"left out the column {name!r}, which holds the true labels" for name in copies]
        dataset = load_dataset(data, options, ignore=[*options.ignore, *copies])

    pool, labels, encoder_notes = encoded(dataset, answers, classes, encoder, seed)
    if not labels.informative:
        raise InputError("every row has the same label, so there is nothing to learn: check the true labels")
    pool.require_finite()
    return pool, labels, notes + encoder_notes


def _copies(dataset: Dataset, answers: dict[int, Any]) -> list[Any]:
    """The columns that would give the answers away, as in `simulate(table, table["topic"])`."""
    if dataset.table is None:
        return []
    known, expected = dataset.table.iloc[list(answers)], [str(answer) for answer in answers.values()]
    return [name for name, cells in known.items() if all(map(str.__eq__, map(str, cells), expected))]
