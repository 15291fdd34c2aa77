"""Labels that come with the data."""

from collections import Counter
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple

from fewlabels.errors import InputError
from fewlabels.project.answers import is_skip, label_values
from fewlabels.project.store import log
from fewlabels.project.store.classes import Class, ClassList
from fewlabels.project.store.database import Database, setting
from fewlabels.project.store.log import Change
from fewlabels.tasks.spelling import folded

LISTED = 20


class _Spelling(NamedTuple):
    value: Any
    kind: type
    """Keeps True apart from 1."""
    was_typed: bool


class _Fate(Enum):
    DROPPED = "dropped"
    STRAY = "stray"


def import_labels(
    db: Database, typed: Mapping[int, Any], given: Mapping[int, Any], label_map: Mapping[Any, Any], start: int
) -> list[str]:
    """Store the labels `typed` into a column, and those `given` by a program, which win. Returns notes.

    People spell a class in several ways, and a program does not. `label_map` renames labels, or with
    None drops them; its key "*" stands for every other label outside the classes. It adds to the map
    that the project was made with.
    """
    classes = ClassList(db)
    rows = {
        at: [
            _Spelling(value, type(value), at not in given)
            for value in label_values(label, classes.multi_label)
        ]
        for at, label in sorted({**typed, **given}.items())
    }
    counts = Counter(spelling for spellings in rows.values() for spelling in spellings)
    # The commonest spelling of a new class comes first, and so becomes its name.
    in_order = sorted(counts, key=lambda spelling: (-counts[spelling], str(spelling.value)))
    renewed = set(map(folded, label_map))
    usual = {old: new for old, new in setting(db, "label_map") or () if folded(old) not in renewed}
    whole_map = {**usual, **label_map}
    keys = {spelling: _key_in(whole_map, spelling, classes) for spelling in in_order}
    found = {spelling: _class_of(spelling, classes, whole_map, keys[spelling]) for spelling in in_order}
    if strays := [spelling for spelling in in_order if found[spelling] is _Fate.STRAY]:
        listed = ", ".join(f"{stray.value!r:.60} ({counts[stray]:,})" for stray in strays[:LISTED])
        more = f" and {len(strays) - LISTED:,} more" if len(strays) > LISTED else ""
        raise InputError(
            f"some labels in the data are not among the classes: {listed}{more}. Declare them, rename "
            'each with --map-label OLD=NEW, or drop them with --map-label "*=" (in Python: label_map)'
        )
    changes = []
    for position, spellings in rows.items():
        numbers = {each.number for each in map(found.get, spellings) if isinstance(each, Class)}
        if numbers or not spellings:
            changes.append(Change(start + position, "answer", None, tuple(sorted(numbers))))
    classes.save(db)
    log.append(db, "import", None, changes, "import")
    notes = [_note(spelling.value, found[spelling], counts[spelling]) for spelling in in_order]
    idle = [old for old in label_map if old != "*" and old not in keys.values()]
    unmatched = [f"there is no label {old!r} to map" for old in idle]
    return [note for note in unmatched + notes if note][:LISTED]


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
    if not isinstance(found, Class):
        return f"dropped the label {value!r} from {count:,} rows"
    return f"read {value!r} as {found.name!r} in {count:,} rows" if str(found.name) != str(value) else None
