"""What the user can say about a file, and the error that asks them to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeAlias

from fewlabels.errors import InputError, option, unknown_argument

Choice: TypeAlias = tuple[str, dict[str, Any]]
"""A few words for a button, and the arguments that they stand for."""

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


class AmbiguousInput(InputError):
    """Input that can be read in several ways.

    Attributes:
        question: One sentence that asks which way is meant, and names no option.
        choices: For each way, its description and the arguments of `Project.create` that choose it.
    """

    def __init__(self, message: str, question: str, choices: Sequence[Choice]) -> None:
        super().__init__(message)
        self.question, self.choices = question, list(choices)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.question, self.choices)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How a file is laid out. Whatever is None is worked out from the file."""

    sheet: str | int | None = None
    """A sheet's name, or its place from 1."""
    header_row: int | None = None
    """The row that holds the column names, from 1. With 0 there is none."""
    data_row: int | None = None
    """The first row of data, from 1. Any rows between the header and it add to the column names."""
    all_rows: bool | None = None
    """Whether empty rows, and last rows that look like a total or a footer, are rows of data."""
    separator: str | None = None
    encoding: str | None = None
    label_separator: str | None = None
    """What joins several classes in a label column, or "none"."""

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """From a public function's keyword arguments. A misspelt one is refused by name."""
        return cls().updated(arguments)

    def updated(self, arguments: Mapping[str, Any]) -> Self:
        """A copy with those of `arguments` that are not None."""
        known = [field.name for field in fields(self)]
        if unknown := [name for name in arguments if name not in known]:
            raise unknown_argument(unknown[0], known)
        return replace(self, **{name: value for name, value in arguments.items() if value is not None})

    def __post_init__(self) -> None:
        for name, least, remedy in (
            ("header_row", 0, "0 for no header"),
            ("data_row", 1, "1 for the top row"),
        ):
            if (row := getattr(self, name)) is not None:
                if not str(row).isdecimal() or int(row) < least:
                    raise InputError(
                        f"{option(name)} counts rows from 1: give a whole number, such as {remedy}"
                    )
                object.__setattr__(self, name, int(row))
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator) != 1 or not separator.isascii() or separator.isalnum() or separator in '"\r\n':
                raise InputError(
                    f"{separator!r} cannot separate cells: give one mark such as ; or the word tab"
                )
            object.__setattr__(self, "separator", separator)


DEFAULT_OPTIONS = ReadOptions()
