"""How good each person's answers are, judged with the model's help; and setting a person's answers aside."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fewlabels.answers.reliability import Guesses
from fewlabels.store.ledger import Snapshot

if TYPE_CHECKING:
    from fewlabels.project.model_cache import ModelCache


def with_fresh_guesses(models: ModelCache, snapshot: Snapshot) -> Snapshot:
    """The same answers, weighed with the present model's held-out guesses where it can give any."""
    from fewlabels.evaluation.advice import FEWEST_LABELS
    from fewlabels.evaluation.cross_validation import FoldError, held_out_guesses

    if len(snapshot.labelled) < FEWEST_LABELS or models.missing_model():
        return snapshot
    with models.training_set(snapshot) as training_set:
        labels = training_set.labels
        if not labels.informative:
            return snapshot
        try:
            table = held_out_guesses(training_set.learner, labels)
        except FoldError:
            return snapshot
    positions, known = np.array(training_set.in_project(labels.positions.tolist())), ~np.isnan(table[:, 0])
    classes = tuple(each.number for each in training_set.classes)
    return (
        snapshot.with_guesses(Guesses(positions[known], table[known], classes)) if known.any() else snapshot
    )
