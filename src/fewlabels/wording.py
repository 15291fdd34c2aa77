"""Counts, shares and users' text as they appear in messages."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fewlabels.tasks.spelling import JOINER, NONE

MOST_LISTED = 12
WIDEST_COLUMN = 60


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 'es' if noun.endswith('s') else 's'}"


def percent(share: float) -> str:
    """A share just short of all, or just above none, is not rounded to it."""
    if 0.99 <= share < 1 or 0 < share < 0.01:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.0%}"


def shown(value: object) -> str:
    """Users' text, on one line and without the control characters that a terminal would obey."""
    if isinstance(value, float):
        return f"{value:.6g}"
    text = JOINER.join(map(str, value)) or NONE if isinstance(value, list) else str(value)
    return "".join(character if character.isprintable() else " " for character in text)


def largest_and_smallest(counts: Mapping[Any, int]) -> str:
    entries = [f"{shown(name)} {n:,}" for name, n in sorted(counts.items(), key=lambda item: -item[1])]
    if len(entries) > MOST_LISTED:
        half = MOST_LISTED // 2
        entries[half:-half] = [f"({len(entries) - MOST_LISTED} more)"]
    return ", ".join(entries)


def aligned(rows: Iterable[Sequence[object]]) -> list[str]:
    """The indented lines of a table."""
    cells = [[*map(_shortened, row[:-1]), shown(row[-1])] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]


def _shortened(cell: object) -> str:
    text = shown(cell)
    return text if len(text) <= WIDEST_COLUMN else f"{text[: WIDEST_COLUMN - 1]}…"
