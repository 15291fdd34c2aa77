"""What the user can say about a file that is ambiguous."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from fewlabels.errors import InputError, unknown_argument

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    sheet: str | int | None = None
    """A sheet's name, or its place from 1."""
    header_row: int | None = None
    """The row that holds the column names, from 1. With 0 there is none."""
    separator: str | None = None
    encoding: str | None = None
    label_separator: str | None = None
    """What joins several classes in a label column, or "none"."""

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "ReadOptions":
        """From the keyword arguments that a public function did not name itself."""
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in arguments if name not in known]:
            raise unknown_argument(unknown[0], known)
        return cls(**arguments)

    def __post_init__(self) -> None:
        if self.header_row is not None and self.header_row < 0:
            raise InputError("--header-row counts from 1: give 0 for a file with no header")
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator) != 1 or not separator.isascii() or separator.isalnum() or separator in '"\r\n':
                raise InputError(
                    f"{separator!r} cannot separate cells: give one mark such as ; or the word tab"
                )
            object.__setattr__(self, "separator", separator)


DEFAULT_OPTIONS = ReadOptions()
