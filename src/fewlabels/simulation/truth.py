"""Reads data whose labels are known."""

from dataclasses import replace
from typing import Any

from fewlabels.answers import Task
from fewlabels.answers.classes import ClassList
from fewlabels.data import DataOptions, Dataset, load_dataset, match_labels, read_labels
from fewlabels.errors import InputError
from fewlabels.learning import Labels
from fewlabels.pool import Pool
from fewlabels.selection import encoded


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
