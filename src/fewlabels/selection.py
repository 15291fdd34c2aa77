"""`select`: one batch from one call, with nothing stored."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fewlabels.answers import Answer, task_for
from fewlabels.answers.classes import Class, ClassList
from fewlabels.batch import Batch
from fewlabels.data import DataOptions, Dataset, load_dataset, positions_of, read_labels
from fewlabels.features import Featurizer, make_pool
from fewlabels.features.passages import PassageWords
from fewlabels.hints.prior import hint_priors
from fewlabels.hints.reading import start_classes, with_hints
from fewlabels.learning import Labels, Learner
from fewlabels.learning.passages import PassageClues
from fewlabels.learning.priors import Prior, name_priors
from fewlabels.pool import Floats, Pool
from fewlabels.strategies import Strategy, choose, resolve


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
    classes: Sequence[Any] | Mapping[Any, str] | None = None,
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
    """The rows most worth labelling next, from one call that stores nothing.

    The default strategy builds on Zhang and Yeung, "Discriminative Experimental Design" (2011).

    Args:
        data: Anything that `Project.create` takes.
        labels: A mapping or Series from id to label, or a sequence as long as `data` with None where unknown.
        n: How many rows.
        strategy: A name, `name:key=value`, or a callable `(context, n)`.
        model: Your own scikit-learn estimator, in place of the default learner.
        probabilities: Rows × classes, from a model trained elsewhere. Then nothing is fitted.
        pending: The ids that are being labelled now.
        state: The previous batch's `state`.
        seed: The same data, labels and seed give the same batch.
        classes: The only labels allowed: a list, or a mapping from name to description.
        label_column: The column of labels known so far. By default, `label`.
        id_column: The column of ids. By default, the DataFrame's index, or else the position from 0.
        use: Columns that are features, whatever they look like.
        ignore: Columns to leave out.
        features: Your own matrix, a path to one, or the name of a column of embeddings.
        encoder: For texts: "auto" (the default), "english", "multilingual", "minilm", "words", or a sentence-
            transformers model.
        multi_label: Whether an answer is a list of classes, where `[]` means none of them.
        regression: Whether an answer is a number.
        label_map: Renames labels, or with None drops them.
        **reading: `roles`, `hint_column`, and the other options for reading, as in `Project.create`.

    Raises:
        InputError: The data or the labels cannot be used.

    Example:
        batch = select(texts, {0: "bug", 7: "billing"}, n=10)
    """
    rule = resolve(strategy)
    columns = {"label_column": label_column, "id_column": id_column, "use": use, "ignore": ignore}
    task = task_for(multi_label, regression)
    options = DataOptions.of({**reading, **columns, "features": features})
    class_list = ClassList.declared(task, classes)
    declared = [each.name for each in class_list]
    dataset = load_dataset(data, options, labels=labels, classes=declared, label_map=label_map)
    if classes is None:
        class_list = ClassList.declared(task, dataset.class_names)
    answers, _ = read_labels(dataset, labels, class_list, label_map)
    pending_positions = set(positions_of(dataset.ids, list(pending)).tolist()) - answers.keys()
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


def text_priors(featurizer: Featurizer, names: Floats | None, clues: PassageClues) -> tuple[Prior, ...]:
    """What is known of the classes in words: their embedded `names`, and any clues to the passages."""
    if not clues.descriptions and not clues.marks:
        return name_priors(names)
    # Of a document only the start is embedded, which says little of whether a described passage is in it.
    is_document = isinstance(featurizer.passages, PassageWords) and bool(clues.descriptions)
    return (clues,) if is_document else (*name_priors(names), clues)


def encoded(
    dataset: Dataset, answers: Mapping[int, Answer], classes: ClassList, encoder: str | None, seed: int
) -> tuple[Pool, Labels, list[str]]:
    """The rows and their answers, in the forms that a learner takes, and notes on how they were read."""
    featurizer = Featurizer.fit(dataset, encoder, seed)
    sources = dataset.hint_cells.values() if len(answers) < len(dataset) else ()
    notes = [note for cells in sources for note in start_classes(cells["hint"], classes)]
    in_order = sorted(classes, key=Class.place)
    embedded_names = featurizer.embed_classes([each.text for each in in_order]) if in_order else None
    described = {at: each.description for at, each in enumerate(in_order) if each.description}
    passages = featurizer.passages
    clues = PassageClues(
        {at: passages.features([text]) for at, text in described.items()} if passages else {}
    )
    priors = text_priors(featurizer, embedded_names, clues)
    pool = with_hints(make_pool(dataset, featurizer), dataset.hint_cells, classes, in_order)
    names = {each.number: each.name for each in in_order}
    labels = Labels.from_answers(answers, classes.task, names, (*priors, *hint_priors(pool)))
    return pool, labels, [*dataset.reading_notes, *featurizer.notes, *notes]
