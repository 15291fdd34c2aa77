"""How good a project's model is: its estimate, or a check's result while that is the better figure."""

from contextlib import suppress
from dataclasses import asdict, replace
from itertools import compress
from typing import Any

from fewlabels.answers.reliability import DOUBTED
from fewlabels.evaluation import Advice, Assessment, Doubt, Estimate, assess
from fewlabels.evaluation.advice import FINISHED
from fewlabels.project.annotators import with_fresh_guesses
from fewlabels.project.goal_checks import CheckResult, latest_check
from fewlabels.project.model_cache import ModelCache, TrainingSet
from fewlabels.store import accuracies
from fewlabels.store.ledger import Snapshot
from fewlabels.store.workspace import Workspace

# A check measured the model as it was. It stands until other answers have added this share to the labels.
CHECK_OUTGROWN = 0.2
FEW_ERRORS = 0.001
"""Checking doubted labels is worth it while it would mend more than this share of all."""


def assess_project(workspace: Workspace, models: ModelCache, snapshot: Snapshot) -> Assessment:
    """Also adds its figures to the project's history."""
    if reason := models.missing_model():
        return Assessment(Advice(False, None, f"No accuracy can be given: {reason}."))
    if not snapshot.answers:
        return Assessment(Advice(False, None, "Nothing is labelled yet."))
    with models.training_set(snapshot) as training_set:
        assessment = assess(training_set.learner, training_set.labels)
    if snapshot.is_solo:
        doubted, expected_errors = _own_doubts(workspace, snapshot, training_set, assessment.doubted), 0.0
    else:
        judged = with_fresh_guesses(models, snapshot)
        doubted, expected_errors = _doubts(workspace, snapshot, judged), _errors_left_to_find(judged)
    assessment = replace(assessment, doubted=doubted)
    unanswered = len(workspace.contents()) - len(snapshot.answers) - len(snapshot.inapplicable)
    if not unanswered:
        assessment = Assessment(_advise_on_mending(expected_errors, len(snapshot.answers)), doubted=doubted)
    elif unanswered == len(snapshot.skipped):
        assessment = replace(assessment, advice=Advice(True, 0.0, "Every row is labelled or skipped."))
    elif assessment.advice == FINISHED:
        assessment = _go_on(assessment, "Go on: the other rows are still being embedded.")

    check = latest_check(workspace, snapshot)
    estimated, checked = _headline(vars(assessment)), _headline(check.figures) if check else None
    points = [(len(snapshot.answers), estimated)]
    if check and not check.running:
        points.append((check.labelled, checked))
    if check and check.pool == training_set.pool_version and _stands(check, snapshot, checked, estimated):
        assessment = replace(assessment, **dict[str, Any](check.figures))
        if assessment.advice.stop and estimated and checked and checked.high < estimated.low:
            assessment = _go_on(assessment, "Go on: the check found more mistakes than the model expects.")
    if check and check.running:
        progress = f"{check.answered:,} of {check.size:,} answered"
        assessment = _go_on(assessment, f"Finish the check first: {progress}.")
    _remember(workspace, len(snapshot.answers), points)
    return assessment


def _own_doubts(
    workspace: Workspace, snapshot: Snapshot, training_set: TrainingSet, doubts: list[Doubt]
) -> list[Doubt]:
    """One person's likely slips, by the project's ids, but for those that are confirmed or ruled on."""
    positions = training_set.in_project([doubt.id for doubt in doubts])
    ids = workspace.contents().ids_at(positions).tolist()
    likely = [
        replace(doubt, id=id_, label=snapshot.class_list.label(snapshot.answers[at].classes))
        for doubt, at, id_ in zip(doubts, positions, ids, strict=True)
        if at not in snapshot.confirmed
        and not snapshot.answers[at].ruling
        and (doubt.probability is None or doubt.probability > DOUBTED)
    ]
    return sorted(likely, key=lambda doubt: -(doubt.probability or 0))


def _doubts(workspace: Workspace, snapshot: Snapshot, judged: Snapshot) -> list[Doubt]:
    """The rows that would go out for a second opinion. Rows that the model cannot judge yet are left out."""
    if (guesses := judged.consensus.guesses) is None:
        return []
    task, label = workspace.task, snapshot.class_list.label
    lines = {at: line for line, at in enumerate(guesses.positions.tolist())}
    positions = [at for at in judged.doubted if at in lines and at not in snapshot.confirmed]
    table = guesses.table[[lines[at] for at in positions]]
    if task.has_classes:
        chosen = task.with_classes("doubts").chosen(table)
        suggestions = [label(tuple(compress(guesses.classes, mask))) for mask in chosen]
    else:
        suggestions = table[:, 0].tolist()
    doubts = []
    for at, id_, suggestion in zip(positions, workspace.ids_at(positions), suggestions, strict=True):
        wrong = 1 - judged.consensus.chance(snapshot.answers[at]) if task.has_classes else None
        doubts.append(Doubt(id_, label(snapshot.answers[at].classes), suggestion, wrong))
    return doubts


def _errors_left_to_find(judged: Snapshot) -> float:
    """The expected number of wrong labels among the doubted rows that someone could still be asked."""
    return sum(
        1 - chance
        for at, chance in judged.doubted.items()
        if not judged.present or not judged.present.issubset(judged.rows[at].verdicts)
    )


def _advise_on_mending(expected_errors: float, n_labels: int) -> Advice:
    """For a project in which every row has a label."""
    if expected_errors < max(FEW_ERRORS * n_labels, 2):
        return FINISHED
    return Advice(
        False,
        None,
        f"Go on: every row is labelled, but about {expected_errors:,.0f} of the doubted labels are wrong. "
        "The next batch asks for those rows again.",
    )


def _headline(figures: dict[str, Any]) -> Estimate | None:
    """The figure that the history follows."""
    return figures.get("accuracy") or figures.get("r2")


def _stands(
    check: CheckResult, snapshot: Snapshot, checked: Estimate | None, estimated: Estimate | None
) -> bool:
    n_labels = len(snapshot.answers)
    others = n_labels - sum(position in snapshot.answers for position in check.positions) - check.labelled
    if checked is None or abs(others) > CHECK_OUTGROWN * n_labels:
        return False
    return (
        estimated is None or not check.running or checked.high - checked.low <= estimated.high - estimated.low
    )


def _go_on(assessment: Assessment, text: str) -> Assessment:
    return replace(assessment, advice=replace(assessment.advice, stop=False, text=text))


def _remember(workspace: Workspace, labelled: int, points: list[tuple[int, Estimate | None]]) -> None:
    # A project on a full or read-only disk can still say how it stands.
    with suppress(OSError), workspace.store.writing(revises=False) as db:
        accuracies.forget_beyond(db, labelled)
        for count, figure in points:
            if figure:
                accuracies.record(db, count, **asdict(figure))
