"""Column names as people type them."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from unicodedata import normalize

from fewlabels.errors import InputError

NAME_JOINER = ": "
DEFAULT_NAMES = ("text", "picture", "column_1")
"""The column's name where rows come as a list of texts, a folder of pictures, or a file with no header."""


def unique_names(names: Iterable[object]) -> list[str]:
    """Names as text. An empty one is called by its place, and a repeated one is numbered."""
    wanted = [str(name).strip() or f"column_{place}" for place, name in enumerate(names, 1)]
    taken = set(wanted)
    last_number: dict[str, int] = {}
    result = []
    for name in wanted:
        unique = name
        while name in last_number and unique in taken:
            last_number[name] += 1
            unique = f"{name}_{last_number[name]}"
        last_number.setdefault(name, 1)
        taken.add(unique)
        result.append(unique)
    return result


def words_of(name: str) -> list[str]:
    """`customerID`, `Customer Id` and `customer_id` all give customer, id."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normalize("NFC", name)).casefold())


@lru_cache(maxsize=1 << 16)  # a wide table's names are looked through many times
def plain_name(name: str) -> str:
    """One spelling for `StartDate`, `START DATE` and `start_date`. But `q1_1` is not `q11`."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words_of(name)))


def match_name(wanted: object, names: Iterable[str]) -> str | None:
    """The name itself, or else the only one that differs from it in case and spacing.

    A name that was joined from several header rows, such as `Q3: Why?`, is also matched by `Q3`.
    """
    names = list(names)
    if (wanted := str(wanted)) in names:
        return wanted
    plain, stem = plain_name(wanted), _stem(wanted)
    alike = [name for name in names if plain_name(name) == plain] or [
        name for name in names if plain_name(name) == stem or _stem(name) == plain
    ]
    return alike[0] if len(alike) == 1 else None


def _stem(name: str) -> str:
    return plain_name(name.partition(NAME_JOINER)[0])


def require_name(wanted: object, names: Iterable[str]) -> str:
    names = list(names)
    if (name := match_name(wanted, names)) is not None:
        return name
    if close := get_close_matches(str(wanted), names, n=1):
        raise InputError(f"there is no column {wanted!r}: did you mean {close[0]!r}?")
    raise InputError(f"there is no column {wanted!r}: the columns are {listed(names)}")


def listed(values: Iterable[object], most: int = 10) -> str:
    shown = [repr(value)[:60] for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
