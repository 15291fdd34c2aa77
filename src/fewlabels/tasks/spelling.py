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


def as_number(label: Any) -> Decimal | str:
    text = folded(label)
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text
