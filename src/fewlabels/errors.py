"""The error that every part of fewlabels raises for bad input, and helpers for its messages."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from numbers import Integral

# What a misspelt argument is compared with, beside the options for reading a file.
_SHARED_ARGUMENTS = (
    *("classes", "labels", "label_column", "label_map", "id_column", "use", "ignore", "roles", "features"),
    *("encoder", "multi_label", "regression", "hint_column", "hint_confidence", "goal", "model", "strategy"),
    *("weight_column", "seed", "overlap", "overwrite", "probabilities"),
)
_on_command_line = False
_controls: ContextVar[Mapping[str, str] | None] = ContextVar("controls", default=None)


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and the remedy."""


class StrayLabels(InputError):
    """Labels in the data that are not among the declared classes. `counts` has the rows of each."""

    def __init__(self, message: str, counts: Mapping[str, int] | None = None) -> None:
        super().__init__(message)
        self.counts = dict(counts or {})


class InputWarning(UserWarning):
    """The result stands, but the input gives a reason to doubt it."""


def require_whole_number(name: str, value: object) -> None:
    if not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"the {name} must be a whole number, 0 or more, not {value!r}")


def option(argument: str, flag: str | None = None) -> str:
    """An option's name for a message: the page's control, a command's flag, or else the Python argument."""
    if (controls := _controls.get()) and argument in controls:
        return f"“{controls[argument]}”"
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


@contextmanager
def naming_controls(controls: Mapping[str, str]) -> Iterator[None]:
    """Inside this block, in this thread, `option` gives these names, by argument."""
    token = _controls.set(controls)
    try:
        yield
    finally:
        _controls.reset(token)


class UnknownArgument(InputError, TypeError):
    """A misspelt keyword argument. Python's own is a TypeError, so this is one too."""


def unknown_argument(name: str, known: Iterable[str]) -> UnknownArgument:
    close = get_close_matches(name, [*known, *_SHARED_ARGUMENTS], 1)
    remedy = f"did you mean {close[0]!r}?" if close and close[0] != name else "see this function's help"
    return UnknownArgument(f"there is no argument {name!r} here: {remedy}")
