"""The one parser of numbers as people write them, for answers, hints and the cells of a table."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from numbers import Real
from typing import Literal, NamedTuple, TypeAlias

from fewlabels.errors import InputError, option

DecimalMark: TypeAlias = Literal[".", ","]
MARKS: tuple[DecimalMark, ...] = (".", ",")
UNCLEAR = "unclear"
"""In place of a decimal mark, for a file that shows signs of both."""

LARGEST = 1e100  # its square, summed over any pool, is still finite
MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "Mio": 1e6, "bn": 1e9}

_LONGEST = 400
_SUPERSCRIPT = re.compile("[¹²³⁰-⁹]")
_PARTS = re.compile(r"(\D*?)((?:(?<![^\W\d])[.,])?[0-9][0-9.,'’ ]*+)([eE][-+]?[0-9]+)?(\D*)")
_CURRENCY = re.compile(
    r"(?:US|R|A|C)?[$¢-¥֏؋৳฿៛\u20a0-\u20c0]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč|\s"
)
_ROUGHLY = re.compile(r"(?i)^(?:ca\.?|circa|approx\.?|about|[~≈≤≥]|[<>]=?)")
_SIGNS = {("", ""): 1, ("+", ""): 1, ("-", ""): -1}
_ACCOUNTANTS_SIGNS = {("(", ")"): -1, ("", "-"): -1}
_TWO_WAYS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPS = {mark: re.compile(f"[{other}'’ ]") for mark, other in (".,", ",.")}
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:{gap}\d{{2,3}})*{gap}\d{{3}})(?:[{mark}]\d*)?")
    for mark, gap in ((mark, groups.pattern) for mark, groups in _GROUPS.items())
}


class Numeral(NamedTuple):
    """A written number in its parts. `-€1.234,5e3 kg` is "-", "1.234,5", "e3" and "kg"."""

    before: str
    digits: str
    exponent: str
    after: str

    @classmethod
    def of(cls, text: str) -> "Numeral | None":
        if len(text) > _LONGEST:
            return None
        if not text.isascii():
            # Normalising would make 102 of 10².
            text = text if _SUPERSCRIPT.search(text) else unicodedata.normalize("NFKC", text)
            text = text.replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
        if (parts := _PARTS.fullmatch(text)) is None:
            return None
        before, digits, exponent, after = parts.groups("")
        if digits[-1] in ".,":
            after = after.removeprefix("-")  # the dash in the price 12,- stands for no cents
        return cls(_without_currency(before), digits.rstrip("'’ "), exponent, _without_currency(after))

    @property
    def marks(self) -> list[DecimalMark]:
        """The decimal marks with which the digits make a number."""
        return [mark for mark in MARKS if _DIGITS[mark].fullmatch(self.digits)]

    @property
    def reads_two_ways(self) -> bool:
        return not self.exponent and _TWO_WAYS.fullmatch(self.digits) is not None

    def size(self, decimal: str) -> float:
        """The digits' value, or NaN. `decimal` is tried first, so it decides only where both marks fit."""
        for mark in (decimal, "." if decimal == "," else ","):
            if _DIGITS[mark].fullmatch(self.digits):
                return float(_GROUPS[mark].sub("", self.digits).replace(",", ".") + self.exponent)
        return math.nan


def cell_value(text: str, decimal: DecimalMark, unit: str) -> float:
    """A feature's cell as a number, or NaN.

    A feature may be rough: `ca. 90` is 90, `2.5k` is 2500, and a limit such as `<0.01` is 0.01. A percentage
    is a fraction, as a spreadsheet holds it. `unit` may follow the digits, and no other unit.
    """
    if (numeral := Numeral.of(text)) is None:
        return math.nan
    factor, divisor = _scale(numeral.before, numeral.after, unit)
    return numeral.size(decimal) * factor / divisor


def number_in(label: object, decimal: str | None = None, shown: Collection[str] = ()) -> float:
    """An answer as a number, such as `3,5`, `1 234.5`, `€12`, or `12%`, which is 12.

    An answer is stored as it is read, so whatever is rough or in doubt is refused.

    Args:
        label: A number, or its text.
        decimal: The decimal mark, if the user or the file settles it, or else `UNCLEAR` or None. With None,
            `1.250` is read as Python reads it.
        shown: The marks that the answers beside this one prove, from `shown_marks`.
    """
    number = math.nan
    if isinstance(label, str):
        numeral = Numeral.of(label)
        sign = numeral and _SIGNS.get((numeral.before.removesuffix("%"), numeral.after.removesuffix("%")))
        if numeral and sign:
            number = sign * numeral.size(_mark_of(label, numeral, decimal, shown))
    elif isinstance(label, Real) or hasattr(label, "as_integer_ratio"):
        try:
            number = math.nan if isinstance(label, bool) else float(label)  # type: ignore[arg-type]
        except OverflowError:
            number = math.inf
    if math.isnan(number):
        raise InputError(f"{label!r:.80} is not a number: write one such as 3.5, or (skip) if there is none")
    if abs(number) > LARGEST:
        raise InputError(f"{label!r:.80} is too large: give a number between -{LARGEST:g} and {LARGEST:g}")
    return number + 0.0  # or -0.0 would be another answer than 0.0


class TwoReadings(InputError):
    """An answer such as `1,250`, whose mark may be the decimal mark or may set off thousands."""

    def in_file(self) -> InputError:
        return InputError(f"{self}, or give {option('decimal')}")


def shown_marks(cells: Iterable[object]) -> Counter[DecimalMark]:
    """How many cells prove each decimal mark, as `3,5` does and `1,250` does not."""
    texts = (cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell))
    fits = (numeral.marks for numeral in map(Numeral.of, texts) if numeral)
    return Counter(marks[0] for marks in fits if len(marks) == 1)


def _mark_of(label: str, numeral: Numeral, decimal: str | None, shown: Collection[str]) -> str:
    """Other answers can show that a mark is the decimal one. That it sets off thousands takes more proof."""
    if decimal in MARKS:
        return decimal
    if not numeral.reads_two_ways:
        return "."
    own = numeral.digits[-4]
    if set(shown) == {own} or (own == "." and decimal is None and not shown):
        return own
    fraction = f"{numeral.size(own):g}" + ("0" if not numeral.digits.endswith("0") else "")
    raise TwoReadings(
        f"{label!r} can be read two ways: write {numeral.digits.replace(own, '')} or {fraction}"
    )


@lru_cache(maxsize=1024)
def _without_currency(text: str) -> str:
    return _CURRENCY.sub("", text)


@lru_cache(maxsize=1024)
def _scale(before: str, after: str, unit: str) -> tuple[float, float]:
    """What to multiply the digits by, and what to divide them by. The first is NaN if this is no number."""
    divisor = 100 if "%" in before + after else 1
    before, after = _ROUGHLY.sub("", before.replace("%", "")), after.replace("%", "").removesuffix(unit)
    multiplier = MULTIPLIERS.get(after.rstrip(")-"))
    sign = (_SIGNS | _ACCOUNTANTS_SIGNS).get(
        (before, after[len(after.rstrip(")-")) :] if multiplier else after)
    )
    return (sign or math.nan) * (multiplier or 1), divisor
