"""How good a project's model is: its estimate, or a check's result while that is the better figure."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from fewlabels.evaluation import Advice, Assessment, Estimate, assess
from fewlabels.evaluation.advice import FINISHED, too_early
from fewlabels.goals.best import Best
from fewlabels.project import mending
from fewlabels.project.annotators import with_fresh_guesses
from fewlabels.project.goal_checks import CheckResult, latest_check
from fewlabels.project.model_cache import ModelCache
from fewlabels.store import accuracies
from fewlabels.store.batches import choosers
from fewlabels.store.ledger import Snapshot
from fewlabels.store.workspace import Workspace

# A check measured the model as it was. It stands until other answers have added this share to the labels.
CHECK_OUTGROWN = 0.2
# A search's rows lie close together and predict one another, so their held-out errors flatter the model.
MOST_FROM_SEARCH = 0.5
CROWDED = "most results come from the search for the best row, and say little about the other rows"


def assess_project(workspace: Workspace, models: ModelCache, snapshot: Snapshot) -> Assessment:
    """Also adds its figures to the project's history."""
    if reason := models.missing_model():
        return Assessment(Advice(False, None, f"No accuracy can be given: {reason}."))
    if not snapshot.answers:
        return Assessment(Advice(False, None, "Nothing is labelled yet."))
    with models.training_set(snapshot) as training_set:
        assessment = assess(training_set.learner, training_set.labels)
    if assessment.error and _share_from_search(workspace, snapshot) > MOST_FROM_SEARCH:
        assessment = replace(too_early(CROWDED), doubted=assessment.doubted)
    advice = mending.advise_on_hints(workspace, snapshot, training_set, assessment)
    if snapshot.is_solo:
        doubted, expected_errors = (
            mending.own_doubts(workspace, snapshot, training_set, assessment.doubted),
            0.0,
        )
    else:
        judged = with_fresh_guesses(models, snapshot)
        doubted, expected_errors = (
            mending.shared_doubts(workspace, snapshot, judged),
            mending.errors_left_to_find(judged),
        )
    if doubted and (unread := models.features().unreadable()).any():
        # A person opened these files. The model saw nothing of them, so it has no ground for doubt.
        positions = workspace.positions_of(each.id for each in doubted)
        doubted = [each for each, at in zip(doubted, positions, strict=True) if not unread[at]]
    assessment = replace(assessment, advice=advice, doubted=doubted)
    unanswered = len(workspace.contents()) - len(snapshot.answers) - len(snapshot.inapplicable)
    if not unanswered:
        assessment = Assessment(
            mending.advise_on_mending(expected_errors, len(snapshot.answers)), doubted=doubted
        )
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
        assessment = replace(assessment, by_team=check.of_settled, **dict[str, Any](check.figures))
        if assessment.advice.stop and estimated and checked and checked.high < estimated.low:
            assessment = _go_on(assessment, "Go on: the check found more mistakes than the model expects.")
    if check and check.running:
        progress = f"{check.answered:,} of {check.size:,} answered"
        assessment = _go_on(assessment, f"Finish the check first: {progress}.")
    _remember(workspace, len(snapshot.answers), points)
    return assessment


def _share_from_search(workspace: Workspace, snapshot: Snapshot) -> float:
    """The share of the answers whose rows the goal `best` chose."""
    with workspace.store.reading() as db:
        chosen_by = choosers(db)
    searched = sum(chosen_by.get(each.batch or 0) == Best.kind for each in snapshot.answers.values())
    return searched / len(snapshot.answers)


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
