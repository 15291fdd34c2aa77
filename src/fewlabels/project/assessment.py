"""How good the model is: its running estimate, or a check's result while that is the better figure."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from fewlabels.evaluation import Accuracy, Advice, assess
from fewlabels.evaluation.audit import Audit
from fewlabels.project.model_cache import ModelCache, TrainingSet
from fewlabels.project.store.database import first
from fewlabels.project.store.ledger import Snapshot
from fewlabels.project.store.workspace import Workspace

# A check measured the model as it was. It stands until other answers have added this share to the labels.
CHECK_OUTGROWN = 0.2


@dataclass(frozen=True)
class Doubted:
    id: Any
    label: Any
    suggestion: Any
    probability: float
    """How likely the model finds its suggestion."""


@dataclass(frozen=True)
class Judgement:
    advice: Advice
    accuracy: Accuracy | None = None
    largest_share: float | None = None
    doubted: list[Doubted] = field(default_factory=list)


def judge(workspace: Workspace, models: ModelCache, snapshot: Snapshot) -> Judgement:
    if reason := models.missing_model():
        return Judgement(Advice(False, None, f"No accuracy can be given: {reason}"))
    if not snapshot.answers:
        return Judgement(Advice(False, None, "Nothing is labelled yet."))
    with models.training_set(snapshot) as training_set:
        assessment = assess(training_set.learner, training_set.labels)
    accuracy = _checked(workspace, snapshot, training_set, assessment.accuracy) or assessment.accuracy
    if accuracy:
        _remember(workspace, len(snapshot.answers), accuracy)
    label = snapshot.class_list.label
    positions = training_set.in_project([int(doubt.position) for doubt in assessment.doubted])
    ids = workspace.contents().ids_at(positions).tolist()
    doubted = [
        Doubted(
            id_,
            label(snapshot.answers[position].classes),
            label(tuple(training_set.classes[i].number for i in doubt.suggested)),
            float(doubt.probability),
        )
        for id_, position, doubt in zip(ids, positions, assessment.doubted, strict=True)
    ]
    return Judgement(assessment.advice, accuracy, assessment.largest_share, doubted)


def _checked(
    workspace: Workspace, snapshot: Snapshot, training_set: TrainingSet, estimated: Accuracy | None
) -> Accuracy | None:
    with workspace.store.reading() as db:
        state = first(
            db,
            """SELECT state FROM batches WHERE purpose = 'check'
            AND number IN (SELECT batch FROM log WHERE event = 'answer') ORDER BY number DESC LIMIT 1""",
        )
    check = json.loads(state or "null")
    if not check or check["pool"] != training_set.pool_version:
        return None
    audit = Audit.from_dict(check["audit"])
    # A class added since then was not among the predictions, so any number past theirs counts as a miss.
    column = {number: i for i, number in enumerate(check["classes"])}
    answers = {
        int(position): [
            column.get(number, len(column)) for number in snapshot.answers[position].classes or ()
        ]
        for position in audit.positions
        if position in snapshot.answers
    }
    measured = audit.measure(answers)
    if measured is None or estimated is None:
        return measured
    outgrown = abs(len(snapshot.answers) - len(answers) - check["labelled"]) > CHECK_OUTGROWN * len(
        snapshot.answers
    )
    finished = snapshot.pending.isdisjoint(audit.positions)
    narrower = measured.high - measured.low <= estimated.high - estimated.low
    return measured if not outgrown and (finished or narrower) else None


def _remember(workspace: Workspace, labelled: int, accuracy: Accuracy) -> None:
    point = (labelled, accuracy.kind, float(accuracy.estimate), float(accuracy.low), float(accuracy.high))
    # A project on a full or read-only disk can still say how it stands.
    with suppress(OSError), workspace.store.writing() as db:
        db.execute("DELETE FROM accuracies WHERE labelled > ?", (labelled,))  # undone since
        db.execute("REPLACE INTO accuracies VALUES (?, ?, ?, ?, ?)", point)
