"""How good the model is: its running estimate, or a check's result while that is the better figure."""

import json
from contextlib import suppress
from dataclasses import replace

from fewlabels.evaluation import Advice, Assessment, Doubt, Estimate
from fewlabels.evaluation.audit import Audit
from fewlabels.project.model_cache import ModelCache, TrainingSet
from fewlabels.project.store.database import first
from fewlabels.project.store.ledger import Snapshot
from fewlabels.project.store.workspace import Workspace

# A check measured the model as it was. It stands until other answers have added this share to the labels.
CHECK_OUTGROWN = 0.2


Judgement, Doubted = Assessment, Doubt


def assess_project(workspace: Workspace, models: ModelCache, snapshot: Snapshot) -> Assessment:
    if reason := models.missing_model():
        return Assessment(Advice(False, None, f"No accuracy can be given: {reason}"))
    if not snapshot.answers:
        return Assessment(Advice(False, None, "Nothing is labelled yet."))
    with models.training_set(snapshot) as training_set:
        assessment = training_set.labels.task.assess(training_set.learner, training_set.labels)
    contents = workspace.contents()
    positions = training_set.in_project([doubt.id for doubt in assessment.doubted])
    doubted = [
        replace(doubt, id=id_, label=snapshot.class_list.label(snapshot.answers[position].classes))
        for doubt, position, id_ in zip(
            assessment.doubted, positions, contents.ids_at(positions).tolist(), strict=True
        )
    ]
    checked = _checked(workspace, snapshot, training_set, assessment.accuracy)
    if len(snapshot.answers) == len(contents):
        return Assessment(Advice(True, 0.0, "Every row is labelled."), checked, doubted=doubted)
    assessment = replace(assessment, accuracy=checked or assessment.accuracy, doubted=doubted)
    if figure := assessment.accuracy or assessment.r2:
        _remember(workspace, len(snapshot.answers), figure)
    return assessment


judge = assess_project


def _checked(
    workspace: Workspace, snapshot: Snapshot, training_set: TrainingSet, estimated: Estimate | None
) -> Estimate | None:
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


def _remember(workspace: Workspace, labelled: int, accuracy: Estimate) -> None:
    point = (labelled, accuracy.kind, float(accuracy.estimate), float(accuracy.low), float(accuracy.high))
    # A project on a full or read-only disk can still say how it stands.
    with suppress(OSError), workspace.store.writing() as db:
        db.execute("DELETE FROM accuracies WHERE labelled > ?", (labelled,))  # undone since
        db.execute("REPLACE INTO accuracies VALUES (?, ?, ?, ?, ?)", point)
