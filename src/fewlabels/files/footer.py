"""Which of a table's last rows are a total or a footer. A row that could be data is always kept."""

import re
from collections.abc import Sequence
from itertools import takewhile

from fewlabels.files.header import FIGURE, Cells

TAIL_ROWS = 50
_FOOTER_ROWS = 10
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?|(gesamt)?summe:?|gesamt:?")


def find_footer(tail: Sequence[Cells]) -> tuple[int, list[str]]:
    """How many of these last rows to skip, and notes that say why."""
    rows = [[cell.strip() for cell in row] for row in tail]
    end, notes = len(rows), []
    if lines := _count_closing_lines(rows):
        first_line = f"{rows[-lines][0]!r:.60}"
        if _is_unlike(rows[-lines:], rows[:-lines]):
            end -= lines
            notes.append(f"{first_line} and what follows is skipped as a footer.")
        elif _count_filled(rows[-lines - 1]) > 2:
            notes.append(f"{first_line} is kept as a row. If it is a footer, delete it.")
    if end > 2 and _is_total(rows[end - 1]):
        end -= 1
        notes.append("The last row is skipped as a total.")
    return len(rows) - end, notes


def _count_closing_lines(rows: Sequence[Cells]) -> int:
    """Rows at the end that fill only their first cell, below rows that all fill more."""
    lines = len(list(takewhile(lambda row: row[0] and _count_filled(row) == 1, reversed(rows))))
    above = rows[: len(rows) - lines]
    is_set_apart = len(above) > max(2, lines) and min(map(_count_filled, above)) > 1
    return lines if is_set_apart and lines <= _FOOTER_ROWS else 0


def _is_unlike(lines: Sequence[Cells], above: Sequence[Cells]) -> bool:
    """Phrases, below a column of figures or single words."""
    firsts = [row[0] for row in above if not _is_total(row)]
    is_plain = all(FIGURE.fullmatch(cell) or " " not in cell for cell in firsts)
    return is_plain and all(" " in row[0] and not FIGURE.fullmatch(row[0]) for row in lines)


def _is_total(row: Cells) -> bool:
    word, *figures = list(filter(None, row)) or [""]
    is_heading = _TOTAL.fullmatch(word) and not word.islower()
    return bool(is_heading and figures) and all(map(FIGURE.fullmatch, figures))


def _count_filled(row: Cells) -> int:
    return sum(map(bool, row))
