"""`select`: one batch from one call, with nothing stored."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fewlabels import encoders, inputs
from fewlabels.batch import Batch
from fewlabels.learning import Labels, Learner
from fewlabels.learning.priors.class_names import name_priors
from fewlabels.pool import Pool
from fewlabels.strategies import Strategy, choose, resolve
from fewlabels.tasks import Answer, task_for
from fewlabels.tasks.classes import Class, ClassList
from fewlabels.tasks.hints import start_classes, with_hints


def select(
    data: Any,
    labels: Any = None,
    n: int = 20,
    strategy: str | Strategy = "auto",
    model: Any = None,
    probabilities: Any = None,
    pending: Iterable[Any] = (),
    state: Any = None,
    seed: int = 0,
    *,
    classes: Sequence[Any] | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    use: Sequence[str] = (),
    ignore: Sequence[str] = (),
    features: Any = None,
    encoder: str | None = None,
    multi_label: bool = False,
    regression: bool = False,
    label_map: Mapping[Any, Any] | None = None,
    **reading: Any,
) -> Batch:
    """The `n` rows of `data` most worth labelling next.

    `labels` maps ids to labels, or is a sequence as long as `data` with None or NaN where unknown. `pending`
    holds the ids that are being labelled now, and `state` is the previous batch's. `model` is your own
    scikit-learn classifier, and `probabilities` (rows × classes) the output of a model trained elsewhere.
    The other options say how to read `data`, as in `Project.create`.
    """
    rule = resolve(strategy)
    class_list = ClassList.declared(task_for(multi_label, regression), classes)
    columns = {"label_column": label_column, "id_column": id_column, "use": use, "ignore": ignore}
    dataset = inputs.load(data, inputs.DataOptions.of({**reading, **columns, "features": features}))
    answers, _ = inputs.read_labels(dataset, labels, class_list, label_map)
    pending_positions = set(inputs.positions_of(dataset.ids, list(pending)).tolist()) - answers.keys()
    pool, known, notes = encoded(dataset, answers, class_list, encoder, seed)
    batch = choose(
        rule,
        Learner(pool, model, seed),
        known,
        n,
        pending=pending_positions,
        probabilities=probabilities,
        state=state,
    )
    if pool.hints and (model is not None or probabilities is not None):
        notes.append("the hints were not used, as only the default model learns from them")
    if len(answers) == len(dataset) and -1 in known.names:
        batch.notes.append("-1 is a class like any other: mark unlabelled rows with None or NaN")
    return replace(batch, ids=dataset.ids[batch.ids].tolist(), notes=notes + batch.notes)


def encoded(
    dataset: inputs.Dataset, answers: Mapping[int, Answer], classes: ClassList, encoder: str | None, seed: int
) -> tuple[Pool, Labels, list[str]]:
    """The rows and their answers, in the forms that a learner takes, and notes on the encoders."""
    featurizer = encoders.Featurizer.fit(dataset, encoder, seed)
    sources = dataset.hint_cells.values() if len(answers) < len(dataset) else ()
    notes = [note for cells in sources for note in start_classes(cells["hint"], classes)]
    in_order = sorted(classes, key=Class.place)
    priors = name_priors(featurizer.embed_classes([each.text for each in in_order]) if in_order else None)
    labels = Labels.from_answers(answers, classes.task, {each.number: each.name for each in in_order}, priors)
    pool = with_hints(encoders.make_pool(dataset, featurizer), dataset.hint_cells, classes, in_order)
    return pool, labels, featurizer.notes + notes
