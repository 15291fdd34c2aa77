"""Labels as people type them: ever looser forms, in which two spellings of a class are equal."""

import re
import unicodedata
from decimal import Decimal
from typing import Any

SKIP, NONE, JOINER = "(skip)", "(none)", "|"
"""In a cell: a skipped row, a row with no class, and what stands between several classes."""

_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_ZERO_DECIMALS = re.compile(r"(?<=\d)[.,]0{1,2}$")


def spaced(label: Any) -> str:
    return " ".join(unicodedata.normalize("NFC", str(label)).split())


def folded(label: Any) -> str:
    text = spaced(label).casefold()
    return _ZERO_DECIMALS.sub("", text) if _NUMBER.fullmatch(text) else text


def stemmed(label: Any) -> str:
    """A language model writes `card arrival` for `card_arrival`, and `agrees` for `agree`."""
    return re.sub(r"(?<=\w)[_-](?=\w)", " ", re.sub(r"(?<=[a-z]{4})s$", "", folded(label)))


def as_number(label: Any) -> Decimal | str:
    text = folded(label)
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text


def is_blank(label: Any) -> bool:
    import pandas as pd

    return not label.strip() if isinstance(label, str) else pd.isna(label) is True


def is_skip(label: Any) -> bool:
    return isinstance(label, str) and label.strip().casefold() == SKIP


def split_cell(cell: str) -> list[str]:
    """The names in a cell that may hold several."""
    return [name for name in cell.split(JOINER) if name.strip().casefold() not in ("", NONE)]
