"""The classes, and the one parser that says which of them a label means."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from fewlabels.errors import InputError
from fewlabels.tasks.spelling import JOINER, NONE, SKIP, as_number, folded, is_skip, spaced, split_cell

if TYPE_CHECKING:
    from fewlabels.tasks.task import Answer, Task

MAX_CLASSES = 2_000
MAX_NAME_LENGTH = 1_000

Form: TypeAlias = Callable[[Any], object]


@dataclass(frozen=True)
class Class:
    number: int
    name: Any
    description: str = ""
    declared: bool = False
    former_names: tuple[Any, ...] = ()
    """Batch files that went out before a rename still use these."""

    @property
    def text(self) -> str:
        """What is embedded for it."""
        return f"{self.name}: {self.description}" if self.description else str(self.name)

    def place(self) -> tuple[int, Any]:
        """Declared classes come in their order. The others are sorted, whichever was answered first."""
        return (0, self.number) if self.declared else (1 + isinstance(self.name, str), self.name)


class ClassList:
    """A task with its classes. For numbers there are none."""

    def __init__(self, task: Task, classes: Iterable[Class] = (), *, closed: bool = False) -> None:
        self.task = task
        self.closed = closed
        """Whether the classes were declared at the start, so that any other label is a slip."""
        self.allows_none: bool = getattr(task, "multi_label", False)
        """Whether an answer may name several classes or none, so that a cell's marks have a meaning."""
        self._classes = list(classes)
        self._numbers = {key: each.number for each in self._classes for key in _keys(each.name)}
        self._changed: set[int] = set()

    @classmethod
    def declared(cls, task: Task, classes: Iterable[Any] | Mapping[Any, str] | None) -> ClassList:
        """From the public argument: a list of names, a mapping from name to description, or None."""
        if isinstance(classes, str):
            raise InputError(
                f"classes are a list, or a mapping from name to description, not the text {classes!r}"
            )
        names = [] if classes is None else list(classes)
        declared = cls(task, closed=bool(names))
        for name in names:
            declared.add(class_name(name), str(classes[name] or "") if isinstance(classes, Mapping) else "")
        return declared

    def __iter__(self) -> Iterator[Class]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._classes)

    def __getitem__(self, number: int) -> Class:
        return self._classes[number]

    def label(self, answer: Answer | None) -> Any:
        """An answer as users see it: a class's name, or a list of them with multi-label."""
        return None if answer is None else self.task.label(answer, self)

    def parse(self, label: Any, *, typed: bool = False, accept_new: bool | None = None) -> Answer | None:
        """The answer that a label means, or None for a skip. A `typed` label comes from a file's cell."""
        return None if is_skip(label) else self.task.parse(label, self, typed=typed, accept_new=accept_new)

    def names_in(self, cell: str) -> list[str]:
        """The names in one cell of text."""
        return split_cell(cell) if self.allows_none else [cell]

    def find(self, value: Any, *, as_text: bool = False) -> Class | None:
        """The class that `value` names exactly, or else the only one that it fits.

        `as_text` is for a cell of a file, which cannot say whether `true` is text.
        """
        if found := self._exactly(value):
            return found
        # Where any label may start a class, `01` is not `1`. Among declared ones, a spreadsheet made it so.
        for form in _FORMS if self.closed else _FORMS[:-1]:
            fits = {
                number
                for name, number in self._spellings[form, form(value)]
                if as_text or self.closed or isinstance(name, bool) == isinstance(value, bool)
            }
            if len(fits) > 1:
                names = " or ".join(repr(self[number].name) for number in sorted(fits))
                raise InputError(f"{value!r} could mean {names}: write it exactly")
            if fits:
                return self[fits.pop()]
        return None

    def answer(
        self, values: Iterable[Any], *, as_text: bool = False, accept_new: bool | None = None
    ) -> Answer:
        """The class numbers that `values` mean. By default, an unknown one starts a class unless closed."""
        numbers = set()
        for value in values:
            found = self.find(value, as_text=as_text)
            if not found and not (self._may_start(value) if accept_new is None else accept_new):
                raise self._unknown(value)
            numbers.add((found or self.add(value, declared=False)).number)
        return tuple(sorted(numbers))

    def add(self, name: Any, description: str = "", *, declared: bool = True) -> Class:
        """Adding a class that is there already only declares or describes it."""
        self.task.with_classes("a class")
        if old := self._exactly(name):
            return self._put(
                replace(old, description=description or old.description, declared=declared or old.declared)
            )
        if len(self._classes) >= MAX_CLASSES:
            raise InputError(
                f"a project holds at most {MAX_CLASSES:,} classes: check that these labels are classes"
            )
        return self._put(Class(len(self._classes), self._valid(name), description, declared))

    def rename(self, old: Any, new: Any) -> None:
        found = self.find(old, as_text=isinstance(old, str))
        if not found:
            raise self._unknown(old)
        if self._exactly(new) not in (None, found):
            raise InputError(f"there is a class {new!r} already: choose another name")
        self._put(replace(found, name=self._valid(new), former_names=(*found.former_names, found.name)))

    def _may_start(self, value: Any) -> bool:
        return not self.closed and not self._misjoined(value)

    def _misjoined(self, value: Any) -> list[Class]:
        """The classes in a label such as `bug, billing`, where a row may have several."""
        parts = re.split("[,;]", value) if self.allows_none and isinstance(value, str) else []
        found = [self.find(part, as_text=True) for part in parts]
        return list(filter(None, found)) if len(found) > 1 and all(found) else []

    def _unknown(self, value: Any) -> InputError:
        problem = f"{str(value)[:80]!r} is not a class"
        if several := self._misjoined(value):
            joined = JOINER.join(str(each.name) for each in several)
            return InputError(f"{problem}: join classes with {JOINER}, as in {joined!r} (in Python, a list)")
        if (word := f"({folded(value)})") == SKIP or (word == NONE and self.allows_none):
            return InputError(f"{problem}: write {word}, with the brackets")
        names = {folded(each.name): each.name for each in self._classes}
        close = get_close_matches(folded(value), names, 1, cutoff=0.5)
        listed = ", ".join(repr(each.name) for each in self._classes[:8]) + (", …" if len(names) > 8 else "")
        hint = f"did you mean {names[close[0]]!r}?" if close else f"the classes are {listed}."
        return InputError(f"{problem}: {hint} Correct it, or add the class first")

    def changed(self) -> list[Class]:
        """The classes that were added or altered since this list was read."""
        return [self._classes[number] for number in sorted(self._changed)]

    @cached_property
    def _spellings(self) -> dict[tuple[Form, object], set[tuple[Any, int]]]:
        """Each form of each name, former ones too, with that name and its class's number."""
        spellings: dict[tuple[Form, object], set[tuple[Any, int]]] = defaultdict(set)
        for each in self._classes:
            _enter(spellings, each)
        return spellings

    def _exactly(self, value: Any) -> Class | None:
        return next((self[self._numbers[key]] for key in _keys(value) if key in self._numbers), None)

    def _put(self, each: Class) -> Class:
        self._classes[each.number : each.number + 1] = [each]
        self._numbers.update(dict.fromkeys(_keys(each.name), each.number))
        _enter(self._spellings, each)
        self._changed.add(each.number)
        return each

    def _valid(self, name: Any) -> Any:
        if not isinstance(name, str | int | float) or name != name or not str(name).strip():
            raise InputError(f"a class is named by text, a number, True or False, not by {name!r}")
        if len(str(name)) > MAX_NAME_LENGTH:
            raise InputError(
                f"a class's name has at most {MAX_NAME_LENGTH:,} characters: shorten {name!r:.40}…"
            )
        if folded(name) == SKIP or (self.allows_none and (folded(name) == NONE or JOINER in str(name))):
            raise InputError(
                f"{name!r} cannot name a class, as batch files give {SKIP}, {NONE} and {JOINER} a meaning"
            )
        return name


def class_name(value: Any, *, typed: bool = False) -> Any:
    """As one of Python's own types."""
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float):
        raise InputError(f"a class is named by text, a number, True or False, not by {value!r:.80}")
    return value.strip() if typed and isinstance(value, str) else value


def _enter(spellings: dict[tuple[Form, object], set[tuple[Any, int]]], each: Class) -> None:
    for name in (each.name, *each.former_names):
        for form in _FORMS:
            spellings[form, form(name)].add((name, each.number))


def _keys(name: Any) -> tuple[Any, str]:
    """No two classes share either: a dict cannot tell 1 from 1.0 or True, nor a file 1 from "1"."""
    return name, str(name)


# Ever looser ways to compare an answer with a name.
_FORMS: list[Form] = [str, spaced, folded, as_number]
