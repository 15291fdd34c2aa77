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

from fewlabels.answers.spelling import JOINER, NONE, SKIP, as_number, folded, is_skip, spaced, split_cell
from fewlabels.errors import InputError

if TYPE_CHECKING:
    from fewlabels.answers.task import Answer, Task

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
    """Batch files that went out before a rename or a merge still use these."""
    rank: int = 0
    """Its place among the declared classes, which nothing changes."""
    merged_into: int | None = None
    removed: bool = False
    split_into: tuple[int, ...] = ()
    """The classes that took its place, if it was removed by a split."""

    @property
    def retired(self) -> bool:
        return self.removed or self.merged_into is not None

    @property
    def text(self) -> str:
        """What is embedded for it."""
        return f"{self.name}: {self.description}" if self.description else str(self.name)

    def place(self) -> tuple[int, Any]:
        """Declared classes come in their order. The others are sorted, whichever was answered first."""
        return (0, self.rank) if self.declared else (1 + isinstance(self.name, str), self.name)


class ClassList:
    """A task with its classes. For numbers there are none."""

    def __init__(self, task: Task, classes: Iterable[Class] = (), *, closed: bool = False) -> None:
        self.task = task
        self.closed = closed
        """Whether the classes were declared at the start, so that any other label is a slip."""
        self.allows_none = task.multi_label
        """Whether an answer may name several classes or none, so that a cell's marks have a meaning."""
        self._classes = list(classes)
        self._changed: set[int] = set()
        self._next_rank = 1 + max((each.rank for each in self._classes), default=-1)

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
        """Leaves out the classes that were merged or removed."""
        return (each for each in self._classes if not each.retired)

    def __len__(self) -> int:
        return len(self._classes) - len(self.retired)

    def __getitem__(self, number: int) -> Class:
        return self._classes[number]

    @cached_property
    def retired(self) -> frozenset[int]:
        """The numbers of the classes that were merged or removed. The log still holds them."""
        return frozenset(each.number for each in self._classes if each.retired)

    def current(self, number: int) -> int | None:
        """The number that stands for this one after any merges, or None if that class was removed."""
        each = self[number]
        while each.merged_into is not None:
            each = self[each.merged_into]
        return None if each.removed else each.number

    def successors(self, number: int) -> set[int]:
        """Today's classes that a row of this class may belong to, after any merges and splits."""
        each = self[number]
        if not each.retired:
            return {number}
        later = each.split_into if each.merged_into is None else [each.merged_into]
        return set().union(*map(self.successors, later))

    def current_answer(self, answer: Answer) -> Answer | None:
        """An earlier answer in today's classes, or None if it names one that was removed."""
        if self.retired.isdisjoint(self.task.classes_in(answer)):
            return answer
        numbers = {self.current(number) for number in answer}
        return None if None in numbers else tuple(sorted(number for number in numbers if number is not None))

    def name_of(self, number: int) -> Any:
        """Today's name of the class that had this number."""
        if not isinstance(number, int) or not 0 <= number < len(self._classes):
            raise InputError(f"there is no class number {number!r}: choose another class")
        if (now := self.current(number)) is None:
            raise InputError(f"the class {self[number].name!r} was removed: choose another class")
        return self[now].name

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
        if not (each := self._exactly(name)):
            if len(self) >= MAX_CLASSES:
                raise InputError(
                    f"a project holds at most {MAX_CLASSES:,} classes: check that these labels are classes"
                )
            each = Class(len(self._classes), self._valid(name))
        if declared and not each.declared:
            each = replace(each, declared=True, rank=self._next_rank)
            self._next_rank += 1
        return self._put(replace(each, description=description or each.description))

    def add_distinct(self, name: Any, description: str = "") -> None:
        """As `add`, but a name that differs from a declared one only in case or spacing is refused."""
        name = class_name(name)
        if not (each := self._exactly(name)) or not each.declared:
            self._require_distinct(name)
        self.add(name, description)

    def describe(self, name: Any, description: str) -> None:
        """An empty description clears it."""
        self._put(replace(self._named(name), description=description))

    def rename(self, old: Any, new: Any) -> None:
        found, new = self._named(old), self._valid(class_name(new))
        self._require_distinct(new, but=found)
        if (unused := self._exactly(new)) and unused != found:  # a slip that no label names any more
            self._put(replace(unused, merged_into=found.number))
        self._put(replace(found, name=new, former_names=(*found.former_names, found.name)))

    def merge(self, old: Any, into: Any) -> None:
        """Every answer that named `old` now names `into`, and so does that name in a file."""
        source, target = self._named(old), self._named(into)
        if source == target:
            raise InputError(f"{old!r} and {into!r} are the same class: name two different ones")
        self._put(replace(source, merged_into=target.number))
        names = (*target.former_names, *source.former_names, source.name)
        self._put(replace(target, former_names=names, description=target.description or source.description))

    def remove(self, name: Any) -> None:
        found = self._named(name)
        if self._exactly(name) != found and folded(name) != folded(found.name):
            raise InputError(f"{name!r} is now called {found.name!r}: to remove that class, use that name")
        self._put(replace(found, removed=True))

    def split(self, name: Any, into: Iterable[Any] | Mapping[Any, str]) -> None:
        """Remove a class in favour of others, which may exist already. One of them may take its name."""
        names, old = [] if isinstance(into, str) else list(map(class_name, into)), self._named(name)
        if len(set(map(folded, names))) < max(len(names), 2):
            raise InputError(f"split {name!r} into a list of two or more different classes, not {into!r:.80}")
        self.remove(name)
        numbers = []
        for new in names:
            self.add_distinct(new, str(into[new] or "") if isinstance(into, Mapping) else "")
            numbers.append(self._named(new).number)
        self._put(replace(self[old.number], split_into=tuple(numbers)))

    def _named(self, name: Any) -> Class:
        self.task.with_classes("a class")
        name = class_name(name)
        if not (found := self.find(name, as_text=isinstance(name, str))):
            raise self._unknown(name)
        return found

    def _require_distinct(self, name: Any, but: Class | None = None) -> None:
        for each in self:
            alike = each == self._exactly(name) or folded(each.name) == folded(name)
            if alike and each.declared and each != but:
                raise InputError(
                    f"there is a class {each.name!r} already: use that one, merge the two, or choose "
                    f"a name other than {name!r}"
                )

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
        if not (names := {folded(each.name): each.name for each in self}):
            return InputError(f"{problem}, and there are none yet: add it first")
        close = get_close_matches(folded(value), names, 1, cutoff=0.5)
        listed = ", ".join(repr(each.name) for each in list(self)[:8]) + (", …" if len(names) > 8 else "")
        hint = f"did you mean {names[close[0]]!r}?" if close else f"the classes are {listed}."
        return InputError(f"{problem}: {hint} Correct it, or add the class first")

    def changed(self) -> list[Class]:
        """The classes that were added or altered since this list was read."""
        return [self._classes[number] for number in sorted(self._changed)]

    @cached_property
    def _spellings(self) -> dict[tuple[Form, object], set[tuple[Any, int]]]:
        """Each form of each name, former ones too, with that name and its class's number."""
        spellings: dict[tuple[Form, object], set[tuple[Any, int]]] = defaultdict(set)
        for each in self:
            _enter(spellings, each)
        return spellings

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {key: each.number for each in self for key in _keys(each.name)}

    def _exactly(self, value: Any) -> Class | None:
        return next((self[self._numbers[key]] for key in _keys(value) if key in self._numbers), None)

    def _put(self, each: Class) -> Class:
        old = self._classes[each.number : each.number + 1]
        self._classes[each.number : each.number + 1] = [each]
        if each.retired or (old and old[0].name is not each.name):
            for index in ("retired", "_numbers", "_spellings"):
                vars(self).pop(index, None)
        else:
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
                f"{name!r} cannot name a class, as {SKIP}, {NONE} and {JOINER} are reserved in batch files: "
                "choose another name"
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
