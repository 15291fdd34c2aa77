"""Reads data whose labels are known."""

from typing import Any

from fewlabels import encoders, inputs
from fewlabels.errors import InputError
from fewlabels.learning import Labels
from fewlabels.pool import Pool


def read_labelled(
    data: Any, truth: Any, encoder: str | None, seed: int, **reading: Any
) -> tuple[Pool, Labels, list[str]]:
    """The features, the true answers, and notes on what was left out. `reading` goes to `inputs.load`."""
    multi_label = reading["multi_label"]
    if isinstance(truth, str):
        truth, reading["label_column"] = None, truth
    dataset = inputs.load(data, **reading)
    given = inputs.match_labels(truth, dataset.ids, multi_label)
    answers = inputs.merge_labels(dataset.labels, {}, multi_label) if truth is None else given
    if not answers:
        raise InputError(
            "a simulation needs the true labels: name the column that holds them, or pass them as truth"
        )
    notes = []
    if len(answers) < len(dataset):
        notes.append(f"left out {len(dataset) - len(answers):,} rows whose label is not known")
    if truth is not None and (
        copies := [name for name in _copies(dataset, answers) if name not in reading["use"]]
    ):
        notes += [f"left out the column {name!r}, which holds the true labels" for name in copies]
        dataset = inputs.load(data, **{**reading, "ignore": [*reading["ignore"], *copies]})

    classes, numbers = inputs.number_classes(answers, multi_label)
    fitted = encoders.Featurizer.fit(dataset, encoder, seed)
    class_embeddings = fitted.embed_classes([str(name) for name in classes])
    labels = Labels.from_answers(numbers, len(classes), multi_label, class_embeddings)
    if not labels.informative:
        raise InputError("every row has the same label, so there is nothing to learn: check the true labels")
    pool = encoders.make_pool(dataset, fitted)
    pool.require_finite()
    return pool, labels, notes


def _copies(dataset: inputs.Dataset, answers: dict[int, Any]) -> list[Any]:
    """The columns that would give the answers away, as in `simulate(table, table["topic"])`."""
    if dataset.table is None:
        return []
    known, expected = dataset.table.iloc[list(answers)], [str(answer) for answer in answers.values()]
    return [name for name, cells in known.items() if all(map(str.__eq__, map(str, cells), expected))]
