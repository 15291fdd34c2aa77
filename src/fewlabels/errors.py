"""The error that every part of fewlabels raises for bad input, and helpers for its messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral

_on_command_line = False


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and the remedy."""


def require_whole_number(name: str, value: object) -> None:
    if not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"the {name} must be a whole number, 0 or more, not {value!r}")


def option(argument: str, flag: str | None = None) -> str:
    """An option's name for a message: the flag while a command runs, and otherwise the Python argument."""
    return (flag or f"--{argument.replace('_', '-')}") if _on_command_line else argument


@contextmanager
def naming_flags() -> Iterator[None]:
    """Inside this block, in every thread, `option` gives flags."""
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before
