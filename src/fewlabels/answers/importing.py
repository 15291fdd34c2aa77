"""Classes from the labels that come with the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

from fewlabels.answers.classes import Class, ClassList
from fewlabels.answers.spelling import NONE, as_number, folded, is_skip
from fewlabels.errors import InputError, StrayLabels, option

if TYPE_CHECKING:
    from fewlabels.answers.classification import Classification
    from fewlabels.answers.task import Answer

LISTED = 20
FEWEST_MEASUREMENTS = 12  # distinct fractions, from which labels look like numbers and not classes


class _Spelling(NamedTuple):
    value: Any
    kind: type
    """Keeps True apart from 1."""
    was_typed: bool


class _Fate(Enum):
    DROPPED = "dropped"
    STRAY = "stray"


def import_classes(
    task: Classification,
    typed: Mapping[int, Any],
    given: Mapping[int, Any],
    classes: ClassList,
    label_map: Mapping[Any, Any],
) -> tuple[dict[int, Answer], list[str]]:
    """The labels `typed` into a column and those `given` by a program, as answers, with notes.

    People spell a class in several ways, and a program does not. `label_map` renames labels, or with
    None drops them; its key "*" stands for every other label outside the classes.
    """
    # An empty list is an answer only where a row may have no class.
    keeps_empty = classes.allows_none and label_map.get(NONE, NONE) is not None
    names = {
        at: () if isinstance(label, list) and not label else task.names_in(label, typed=at not in given)
        for at, label in sorted({**typed, **given}.items())
    }
    rows = {
        at: [_Spelling(name, type(name), at not in given) for name in own]
        for at, own in names.items()
        if own or keeps_empty
    }
    counts = Counter(spelling for spellings in rows.values() for spelling in spellings)
    # The commonest spelling of a new class comes first, and so becomes its name.
    in_order = sorted(
        counts, key=lambda spelling: (spelling.was_typed, -counts[spelling], str(spelling.value))
    )
    keys = {spelling: _key_in(label_map, spelling, classes) for spelling in in_order}
    if not classes.closed:
        _require_no_measurements([each.value for each in in_order if keys[each] is None], len(rows))
    found = {spelling: _class_of(spelling, classes, label_map, keys[spelling]) for spelling in in_order}
    if strays := [spelling for spelling in in_order if found[spelling] is _Fate.STRAY]:
        listed = ", ".join(f"{stray.value!r:.60} ({counts[stray]:,})" for stray in strays[:LISTED])
        more = f" and {len(strays) - LISTED:,} more" if len(strays) > LISTED else ""
        raise StrayLabels(
            f"some labels in the data are not among the classes: {listed}{more}. Declare them, or use "
            f"{option('label_map', '--map-label OLD=NEW')} to rename each. To drop them all, "
            "map * to nothing",
            {str(stray.value): counts[stray] for stray in strays},
        )
    answers = {}
    for position, spellings in rows.items():
        numbers = {each.number for each in map(found.get, spellings) if isinstance(each, Class)}
        if numbers or not spellings:
            answers[position] = tuple(sorted(numbers))
    notes = [_note(spelling.value, found[spelling], counts[spelling]) for spelling in in_order]
    return answers, [note for note in notes if note][:LISTED]


def _require_no_measurements(values: list[Any], n_labels: int) -> None:
    """Classes may be numbered, but not with many fractions, nor with scattered numbers that seldom repeat."""
    numbers = [each for each in map(as_number, values) if not isinstance(each, str) and len(str(each)) < 26]
    fractions = sum(number % 1 != 0 for number in numbers)
    seldom_repeat = len(numbers) > max(2 * FEWEST_MEASUREMENTS, 0.8 * n_labels)
    is_scattered = seldom_repeat and max(numbers) - min(numbers) > 10 * len(numbers)
    if is_scattered or (fractions >= FEWEST_MEASUREMENTS and fractions > min(n_labels / 4, 100)):
        raise InputError(
            f"the labels are {len(values):,} different numbers, which would each become a class: to predict "
            f"a number, give {option('regression')}; if they are classes, list them in {option('classes')}"
        )


def _key_in(label_map: Mapping[Any, Any], spelling: _Spelling, classes: ClassList) -> Any:
    """`misc` also stands for a typed `Misc`, unless that is the very name of a declared class."""
    value = spelling.value
    for key in (value, str(value)):
        if key in label_map:
            return key
    alike = [key for key in label_map if folded(key) == folded(value)]
    if len(alike) != 1 or not (spelling.was_typed or classes.closed):
        return None
    return None if any(each.declared and each.name == value for each in classes) else alike[0]


def _class_of(
    spelling: _Spelling, classes: ClassList, label_map: Mapping[Any, Any], key: Any
) -> Class | _Fate:
    value = spelling.value
    if is_skip(value):
        return _Fate.DROPPED
    if key is not None:
        return _mapped(classes, label_map[key])
    as_text = spelling.was_typed and isinstance(value, str)
    if (spelling.was_typed or classes.closed) and (found := classes.find(value, as_text=as_text)):
        return found
    if not classes.closed:
        return classes.add(value, declared=False)
    return _mapped(classes, label_map["*"]) if "*" in label_map else _Fate.STRAY


def _mapped(classes: ClassList, target: Any) -> Class | _Fate:
    return _Fate.DROPPED if target is None else classes[classes.answer([target])[0]]


def _note(value: Any, found: Class | _Fate, count: int) -> str | None:
    rows = "1 row" if count == 1 else f"{count:,} rows"
    if not isinstance(found, Class):
        return f"dropped the label {value!r} from {rows}"
    return f"read {value!r} as {found.name!r} in {rows}" if str(found.name) != str(value) else None
