"""Which labels are probably wrong, and when looking for more of them no longer pays."""

from dataclasses import replace
from itertools import compress
from math import ceil

from fewlabels.answers.reliability import DOUBTED
from fewlabels.evaluation import Advice, Assessment, Doubt
from fewlabels.evaluation.advice import FEWEST_TO_STOP, FINISHED, SMALL_GAIN
from fewlabels.project.model_cache import TrainingSet
from fewlabels.store.batches import choosers
from fewlabels.store.ledger import Snapshot
from fewlabels.store.workspace import Workspace

FEW_ERRORS = 0.001
"""Checking doubted labels is worth it while it would mend more than this share of all."""
LATEST_ANSWERS, MOST_SURPRISES = 50, 1
NEARLY_ALL = 0.95


def own_doubts(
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


def shared_doubts(workspace: Workspace, snapshot: Snapshot, judged: Snapshot) -> list[Doubt]:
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


def errors_left_to_find(judged: Snapshot) -> float:
    """The expected number of wrong labels among the doubted rows that someone could still be asked."""
    return sum(
        1 - chance
        for at, chance in judged.doubted.items()
        if not judged.present or not judged.present.issubset(judged.rows[at].verdicts)
    )


def advise_on_mending(expected_errors: float, n_labels: int) -> Advice:
    """For a project in which every row has a label."""
    if expected_errors < (few := max(FEW_ERRORS * n_labels, 2)):
        reason = f"asking the doubted rows again is likely to mend fewer than {ceil(few):,} labels"
        stop = Advice(True, 0.0, f"You can stop: every row is labelled, and {reason}.")
        return stop if expected_errors else FINISHED
    return Advice(
        False,
        None,
        f"Go on: every row is labelled, but about {expected_errors:,.0f} of the doubted labels are wrong. "
        "The next batch asks for those rows again.",
    )


def advise_on_hints(
    workspace: Workspace, snapshot: Snapshot, training_set: TrainingSet, assessment: Assessment
) -> Advice:
    """Where every row has a hint, stop once even the rows that `auto` picks bring no surprise.

    The usual advice waits for examples of each rare class, in case it has rows that nobody has seen. Here the
    hints point to those rows. `assessment.doubted` has every answer that the model does not guess held out.
    """
    advice, pool = assessment.advice, training_set.learner.pool
    is_hinted = any((each.codes > 0).mean() >= NEARLY_ALL for each in pool.hints.values())
    is_flat = assessment.accuracy and advice.gain is not None and advice.gain < SMALL_GAIN
    if advice.stop or not (is_hinted and is_flat) or len(snapshot.answers) < FEWEST_TO_STOP:
        return advice
    with workspace.store.reading() as db:
        chosen_by = choosers(db)
    picked = [each for each in snapshot.answers.values() if chosen_by.get(each.batch or 0) == "auto"]
    latest = {each.position for each in sorted(picked, key=lambda each: each.number)[-LATEST_ANSWERS:]}
    surprises = latest.intersection(training_set.in_project([doubt.id for doubt in assessment.doubted]))
    if len(latest) < LATEST_ANSWERS or len(surprises) > MOST_SURPRISES:
        return advice
    right = f"{LATEST_ANSWERS - len(surprises)} of the last {LATEST_ANSWERS} rows"
    return Advice(
        True, advice.gain, f"You can stop: the model gets {right} right, though they were the hardest."
    )
