"""A status in words, for the command line and for notebooks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from textwrap import indent
from typing import TYPE_CHECKING, Any

from fewlabels.wording import aligned, counted, largest_and_smallest, percent, shown

if TYPE_CHECKING:
    from fewlabels.evaluation import Doubt, Estimate
    from fewlabels.goals.goal import BestSoFar
    from fewlabels.project.status import Agreement, Status

ROWS_LISTED, CLASSES_LISTED, PEOPLE_LISTED = 5, 12, 5
CLASS_HEADER = ("class", "precision", "recall")
PROMISING_HEADER = ("row", "forecast", "90% interval", "chance to beat the best")


def describe(status: Status) -> str:
    if status.questions:
        own = (
            f"Question {shown(name)}\n{indent(describe(each), '  ')}"
            for name, each in status.questions.items()
        )
        return "\n\n".join(["\n".join(_counts(status)), *own, shown(status.advice.text)])
    parts = (_counts, _second_looks, _figures)
    return "\n".join([*(line for part in parts for line in part(status)), shown(status.advice.text)])


def _counts(status: Status) -> Iterator[str]:
    imported = f" ({status.imported:,} imported)" if status.imported else ""
    yield (
        f"{counted(status.rows, 'row')}: {status.labelled:,} labelled{imported}, {status.pending:,} pending, "
        f"{status.skipped:,} skipped"
    )
    titled = {"Classes": status.classes, "Answered by": status.people, "Held by": status.pending_by}
    yield from (f"{title}: {largest_and_smallest(counts)}" for title, counts in titled.items() if counts)
    if status.set_aside:
        yield f"Set aside: {', '.join(map(shown, status.set_aside))}"
    if check := status.check:
        yield f"Check by {shown(check.by)}: {check.answered:,} of {check.size:,} answered"
    if agreement := status.agreement:
        yield worded_agreement(agreement)


def _second_looks(status: Status) -> Iterator[str]:
    if unread := status.unreadable:
        ids = ", ".join(map(shown, unread[:ROWS_LISTED])) + ", …" * (len(unread) > ROWS_LISTED)
        yield f"The model cannot read {counted(len(unread), 'unanswered row')}, and gives no label: {ids}"
    if status.conflicts:
        conflicts = counted(len(status.conflicts), "conflict")
        yield f"{conflicts} open. The most probable answer stands in each. The least sure first:"
        yield from aligned(
            (f"row {each.id}", each.label, worded_answers(each.answers))
            for each in status.conflicts[:ROWS_LISTED]
        )
    if doubted := status.doubted:
        yield f"{counted(len(doubted), 'answer')} worth a second look, the most doubtful first:"
        yield from aligned(
            (f"row {each.id}", each.label, _suggestion(each)) for each in doubted[:ROWS_LISTED]
        )


def worded_answers(answers: Mapping[str, Any]) -> str:
    """Who said what or, for a crowd, how many said it."""
    if len(answers) <= PEOPLE_LISTED:
        return "; ".join(f"{shown(by)}: {shown(label)}" for by, label in answers.items())
    counts = Counter(map(shown, answers.values()))
    return "; ".join(f"{label} ({count:,})" for label, count in counts.most_common())


def _suggestion(doubt: Doubt) -> str:
    if doubt.probability is None:
        return f"the model suggests about {_digits(doubt.suggestion)}"
    other = f"the model suggests {shown(doubt.suggestion)}, " * (doubt.suggestion != doubt.label)
    return f"{other}{percent(doubt.probability)} likely to be wrong"


def _figures(status: Status) -> Iterator[str]:
    yield from (f"Hints from {shown(each)}" for each in status.hints)
    if status.goal and (best := status.goal.best):
        if best.promising:
            yield "The most promising rows that have no result yet:"
            settings = ["settings", *(each.settings for each in best.promising)]
            rows = zip([PROMISING_HEADER, *promising_rows(best)], settings, strict=True)
            yield from aligned((*line, own) if best.settings else line for line, own in rows)
        if best.settings:
            yield f"The best settings so far: {shown(best.settings)}"
        return
    if lines := class_figures(status):
        yield "The model's estimated precision and recall, the weakest class first:"
        yield from aligned([CLASS_HEADER, *lines[:CLASSES_LISTED]])
    if figures := list(worded_figures(status)):
        yield from figures
    elif status.judges_model and 0 < status.labelled < status.rows:
        yield "There is no estimate of how good the model is yet."


def class_figures(status: Status) -> list[tuple[object, str, str]]:
    """A line for each class that has a figure, the weakest first."""
    known = (
        [each for each in status.per_class if each.precision or each.recall] if status.judges_model else []
    )
    known.sort(key=lambda each: each.recall.estimate if each.recall else -1)
    return [(each.name, _ranged(each.precision), _ranged(each.recall)) for each in known]


def promising_rows(best: BestSoFar) -> Iterator[tuple[object, ...]]:
    for row in best.promising:
        yield row.id, _digits(row.estimate), f"{_digits(row.low)} to {_digits(row.high)}", percent(row.chance)


def worded_agreement(agreement: Agreement) -> str:
    rows = counted(agreement.rows, "row")
    alpha = "" if agreement.alpha is None else f" (Krippendorff's alpha {agreement.alpha:.2f})"
    return f"Agreement: {percent(agreement.share)} of {rows} that two or more people answered{alpha}."


def worded_figures(status: Status) -> Iterator[str]:
    """How good the model is, with a sentence on where that figure comes from."""
    if not (first := status.accuracy or status.error):
        return
    scope = "of the labels that were not settled" if status.checked_by_team else "on the unanswered rows"
    if first.kind == "checked":
        truth = "what two or more people settled" if status.checked_by_team else "one person's answer to each"
        level, source = 95, f"A check drew random rows, and compared their labels of that time with {truth}."
    elif status.judges_model:
        test = "the goal's random rows will" if status.goal else "a check on a random sample can"
        level, source = 90, f"This is estimated by the model itself, and {test} test it."
    else:
        return
    for name, figure, form in (
        ("Accuracy", status.accuracy, percent),
        ("Mean absolute error", status.error, _digits),
        ("R²", status.r2, _r2),
    ):
        if figure:
            interval = f"{level}% interval: {form(figure.low)} to {form(figure.high)}"
            yield f"{name} {scope}: {form(figure.estimate)} ({interval})."
    yield source
    if status.accuracy and status.largest_share:
        yield f"Always guessing the largest class would score {percent(status.largest_share)}."


def _ranged(figure: Estimate | None) -> str:
    if not figure:
        return "too few labels"
    return f"{percent(figure.estimate)} ({percent(figure.low)} to {percent(figure.high)})"


def _digits(number: float) -> str:
    return f"{number:,.0f}" if 100 <= abs(number) < 1e12 else f"{number:.3g}"


def _r2(number: float) -> str:
    """A fit just short of perfect is not rounded to it."""
    return f"{min(number, 0.999):.3f}" if 0.99 <= number < 1 else f"{number:.2f}"
