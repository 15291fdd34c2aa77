"""An answer that is a number, as people type it.

It is stored as it is read, so whatever is in doubt is refused. `inputs.columns.numbers` reads features, and
guesses more: there `12%` is 0.12, and a cell that is no number is missing.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from numbers import Real
from typing import Any

from fewlabels.errors import InputError

LARGEST = 1e100  # its square, summed over any pool, is still finite
_SIGNS = "%$€£¥"
_SUPERSCRIPT = re.compile("[¹²³⁰-⁹]")
_TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def number_in(label: Any, decimal: str | None = None) -> float:
    """A number as people type it: `3,5`, `1 234.5`, `€12`, or `12%`, which is 12.

    `decimal` is the decimal mark, where other cells have shown it. Without it `1.234` is read as Python
    reads it, and `1,234` is refused.
    """
    number = math.nan
    if isinstance(label, str):
        text = _bare(label)
        if decimal is None and _TWO_WAYS.fullmatch(text):
            raise InputError(
                f"{label!r} can be read two ways: write {text.replace(',', '')} or {text.replace(',', '.')}"
            )
        readings = [_read(text, mark) for mark in sorted(".,", key=lambda mark: mark != (decimal or "."))]
        number = next((reading for reading in readings if reading is not None), math.nan)
    elif isinstance(label, Real) or hasattr(label, "as_integer_ratio"):
        try:
            number = math.nan if isinstance(label, bool) else float(label)
        except OverflowError:
            number = math.inf
    if math.isnan(number):
        raise InputError(f"{label!r:.80} is not a number: write one such as 3.5")
    if abs(number) > LARGEST:
        raise InputError(f"{label!r:.80} is too large: give a number between -{LARGEST:g} and {LARGEST:g}")
    return number + 0.0  # or -0.0 would be another answer than 0.0


def decimal_mark(labels: Sequence[Any]) -> str | None:
    """The mark that the cells which can be read only one way all use.

    A plain `6.5` is no proof that commas group thousands, since a workbook's true numbers all come so.
    """
    texts = {_bare(label) for label in labels if isinstance(label, str)}
    fitting = {text: [mark for mark in ".," if _read(text, mark) is not None] for text in texts}
    shown = {text: fits[0] for text, fits in fitting.items() if len(fits) == 1}
    marks = set(shown.values())
    return marks.pop() if len(marks) == 1 and (marks == {","} or any("," in text for text in shown)) else None


def _bare(text: str) -> str:
    if _SUPERSCRIPT.search(text):  # normalising would make 102 of 10²
        return text
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip()
    return re.sub(f"^([+-]?)[{_SIGNS}] ?| ?[{_SIGNS}]$", r"\1", text)


def _read(text: str, decimal: str) -> float | None:
    group = "[,' ’]" if decimal == "." else "[.' ’]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    point = re.escape(decimal)
    if not re.fullmatch(rf"[+-]?(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?", text):
        return None
    return float(re.sub(group, "", text).replace(decimal, "."))
