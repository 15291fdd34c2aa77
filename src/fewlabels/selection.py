"""`select`: one batch from one call, with nothing stored."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from fewlabels import encoders, files, inputs
from fewlabels.batch import Batch
from fewlabels.learning import Labels, Learner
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
    classes: Sequence[Any] | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    use: Sequence[str] = (),
    ignore: Sequence[str] = (),
    features: Any = None,
    encoder: str | None = None,
    multi_label: bool = False,
    **reading: Any,
) -> Batch:
    """The `n` rows of `data` most worth labelling next.

    `labels` maps ids to labels, or is a sequence as long as `data` with None or NaN where unknown. `pending`
    holds the ids that are being labelled now, and `state` is the previous batch's. `model` is your own
    scikit-learn classifier, and `probabilities` (rows × classes) the output of a model trained elsewhere.
    The other options say how to read `data`, as in `Project.create`.
    """
    rule = resolve(strategy)
    dataset = inputs.load(
        data,
        id_column=id_column,
        label_column=label_column,
        use=use,
        ignore=ignore,
        features=features,
        multi_label=multi_label,
        options=files.ReadOptions(**reading),
    )
    given = inputs.match_labels(labels, dataset.ids, multi_label)
    answers = inputs.merge_labels(dataset.labels, given, multi_label, classes)
    names, numbered = inputs.number_classes(answers, multi_label, classes)
    pending_positions = set(inputs.positions_of(dataset.ids, list(pending)).tolist()) - numbered.keys()
    fitted_encoder = encoders.Featurizer.fit(dataset, encoder, seed)
    batch = choose(
        rule,
        Learner(encoders.make_pool(dataset, fitted_encoder), model, seed),
        Labels.from_answers(
            numbered, len(names), multi_label, fitted_encoder.embed_classes(list(map(str, names)))
        ),
        n,
        pending=pending_positions,
        probabilities=probabilities,
        state=state,
    )
    if len(numbered) == len(dataset) and -1 in names:
        batch.notes.append("-1 is a class like any other: mark unlabelled rows with None or NaN")
    return replace(batch, ids=dataset.ids[batch.ids].tolist())
