"""A status in words, for the command line and for notebooks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from fewlabels.wording import aligned, counted, largest_and_smallest, percent, shown

if TYPE_CHECKING:
    from fewlabels.evaluation import Doubt, Estimate
    from fewlabels.project.status import Status

ROWS_LISTED, CLASSES_LISTED = 5, 12
LIKELY_SLIP = 0.2


def describe(status: Status) -> str:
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
    if check := status.check:
        yield f"Check by {shown(check.by)}: {check.answered:,} of {check.size:,} answered"
    if agreement := status.agreement:
        rows = counted(agreement.rows, "row")
        yield f"Agreement: {percent(agreement.share)} of {rows} answered by two or more"


def _second_looks(status: Status) -> Iterator[str]:
    if status.conflicts:
        yield f"{counted(len(status.conflicts), 'conflict')} (the majority stands, or else the latest):"
        yield from aligned(
            (f"row {each.id}", ", ".join(f"{by}: {shown(label)}" for by, label in each.answers.items()))
            for each in status.conflicts[:ROWS_LISTED]
        )
    if doubted := [
        each for each in status.doubted if each.probability is None or each.probability >= LIKELY_SLIP
    ]:
        yield f"{counted(len(doubted), 'answer')} worth a second look, the least likely first:"
        yield from aligned(
            (f"row {each.id}", each.label, _suggestion(each)) for each in doubted[:ROWS_LISTED]
        )


def _suggestion(doubt: Doubt) -> str:
    if doubt.probability is None:
        return f"the model suggests about {_digits(doubt.suggestion)}"
    return f"the model suggests {shown(doubt.suggestion)} (chance of a slip: {percent(doubt.probability)})"


def _figures(status: Status) -> Iterator[str]:
    yield from (f"Hints from {shown(each)}" for each in status.hints)
    if status.goal and status.goal.kind == "find":
        return  # people read the rows there, and the model's recall would be taken for theirs
    weakest = sorted(status.per_class, key=lambda each: each.recall.estimate if each.recall else -1)
    if weakest:
        rows = [(each.name, ranged(each.precision), ranged(each.recall)) for each in weakest]
        yield from aligned(
            [("class, weakest first", "the model's precision", "its recall"), *rows[:CLASSES_LISTED]]
        )
    if accuracy := status.accuracy:
        baseline = (
            f" The largest class alone is {percent(status.largest_share)}." if status.largest_share else ""
        )
        yield f"Accuracy on the unanswered rows: {ranged(accuracy)}, {accuracy.kind}.{baseline}"
    elif error := status.error:
        r2 = ranged(status.r2, "{:.2f}".format)
        yield f"Typical error on the unanswered rows: {ranged(error, _digits)}. R²: {r2}, {error.kind}."
    elif status.labelled < status.rows:
        yield "There is no figure for the model yet."


def ranged(
    figure: Estimate | None, form: Callable[[float], str] = percent, missing: str = "too few to tell"
) -> str:
    return f"{form(figure.estimate)} ({form(figure.low)} to {form(figure.high)})" if figure else missing


def _digits(number: float) -> str:
    return f"{number:,.0f}" if 100 <= abs(number) < 1e12 else f"{number:.3g}"
