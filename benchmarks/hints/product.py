"""fewlabels as a user runs it, with and without the hints."""

from typing import Any

import numpy as np

from benchmarks.hints.sets import HintedSet
from fewlabels import Project


def run_product(task: HintedSet, seed: int, rounds: int, batch: int, *, hinted: bool) -> list[dict[str, Any]]:
    """After each round: the export's score, and each figure that `status` gives beside the truth."""
    classes = None if task.regression else sorted(set(task.truth))
    project = Project.create(task.rows, classes=classes, regression=task.regression, seed=seed)
    if hinted:
        project.set_hints(task.hints, task.confidence)
    records = [_record(project, task) if hinted else {"score": np.nan}]
    for _ in range(rounds):
        project.tell({row: task.truth[row] for row in project.ask(batch).ids})
        records.append(_record(project, task))
    return records


def _record(project: Project, task: HintedSet) -> dict[str, Any]:
    export = project.predict()
    labels, guessed = export["label"].to_numpy(), (export["label_source"] == "model").to_numpy()
    record: dict[str, Any] = {"score": task.score(labels)}
    if not project.hint_sources:
        return record
    status = project.status()
    if task.regression:
        truths = np.abs(labels - task.truth)[guessed].mean(), np.abs(task.hints - task.truth).mean()
        figures = status.error, status.hints[0].error
    else:
        truths = (labels == task.truth)[guessed].mean(), task.score(task.hints)
        figures = status.accuracy, status.hints[0].accuracy
        record["confidence"] = [export["confidence"][guessed].mean(), float(truths[0])]
    for name, figure, truth in zip(("model", "source"), figures, truths, strict=True):
        if figure:
            record[name] = [figure.estimate, figure.low, figure.high, float(truth)]
    return record
