"""Counts, shares and users' text as they appear in messages."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from fewlabels.answers.form import as_cell

MOST_LISTED = 12
WIDEST_COLUMN = 60
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"  # Persian and emoji are spelt with them


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 'es' if noun.endswith('s') else 's'}"


def percent(share: float) -> str:
    """A share just short of all, or just above none, is not rounded to it."""
    if 0.99 <= share < 1 or 0 < share < 0.01:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.0%}"


def precise_percent(share: float, rounding: Callable[[float], int] = round) -> str:
    """For a goal's figures. Pass `math.floor` for a lower bound, so that rounding never claims more."""
    steps = 1000 if 0.005 < share < 0.995 else 100_000
    return f"{rounding(round(share * steps, 6)) * 100 / steps:g}%"


def amount(value: float, is_share: bool, rounding: Callable[[float], int] = round) -> str:
    """A share, with that rounding, or a number in the answers' own unit."""
    if math.isnan(value):
        return "unknown"
    if is_share:
        return precise_percent(value, rounding) if value >= 0 else f"-{precise_percent(-value, rounding)}"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"


def shown(value: object) -> str:
    """An id, a label or users' text in full, on one line and without control characters."""
    return "".join(each if each.isprintable() or each in _JOINERS else " " for each in as_cell(value))


def largest_and_smallest(counts: Mapping[Any, int]) -> str:
    entries = [f"{shown(name)} {n:,}" for name, n in sorted(counts.items(), key=lambda item: -item[1])]
    if len(entries) > MOST_LISTED:
        half = MOST_LISTED // 2
        entries[half:-half] = [f"({len(entries) - MOST_LISTED} more)"]
    return ", ".join(entries)


def aligned(rows: Iterable[Sequence[object]]) -> list[str]:
    """The indented lines of a table. A very long cell pushes only its own line aside."""
    cells = [list(map(shown, row)) for row in rows]
    widths = [min(max(map(len, column)), WIDEST_COLUMN) for column in zip(*cells, strict=True)]
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]
