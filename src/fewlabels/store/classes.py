"""The table of classes, and the task that they belong to."""

import json
from dataclasses import replace
from typing import Any

from fewlabels.answers import TASKS
from fewlabels.answers.classes import Class, ClassList
from fewlabels.store.database import REVISION, Database, Setting, first

TASK = Setting[str]("task", "single", per_question=True)
CLOSED_CLASSES = Setting[bool]("closed_classes", False, per_question=True)
EARLIER_NAMES = Setting[list[tuple[int, int, list[Any]]]]("earlier_class_names", [], per_question=True)
"""From before each rename or merge: the last batch, the revision, and each class's name by its number."""
SPLITS = Setting[dict[str, list[int]]]("split_classes", {}, per_question=True)
"""By the number of a class that was split, those of its parts."""


def read_classes(db: Database) -> ClassList:
    """The classes as they stand in this transaction. Changes stay in memory until `save_classes`."""
    rows = db.execute("SELECT * FROM classes WHERE question = ? ORDER BY number", (db.question,))
    classes = [
        Class(
            number, json.loads(name), text, bool(declared), tuple(json.loads(former)), rank, into, bool(gone)
        )
        for number, name, text, declared, former, rank, into, gone, _ in rows
    ]
    for number, parts in SPLITS.get(db).items():
        classes[int(number)] = replace(classes[int(number)], split_into=tuple(parts))
    return ClassList(TASKS[TASK.get(db)], classes, closed=CLOSED_CLASSES.get(db))


def classes_when_sent(db: Database, batch: int | None, revision: int | None) -> ClassList | None:
    """The names that a batch went out with, or an export at that revision. None if they still hold."""
    for last_batch, last_revision, names in EARLIER_NAMES.get(db):
        if (batch is not None and batch <= last_batch) or (
            revision is not None and revision <= last_revision
        ):
            classes = (Class(number, name, removed=name is None) for number, name in enumerate(names))
            return ClassList(TASKS[TASK.get(db)], classes, closed=CLOSED_CLASSES.get(db))
    return None


def _remember_names(db: Database, changed: list[Class]) -> None:
    before = read_classes(db)
    names = {each.number: each.name for each in before}
    if any(each.number in names and (each.retired or each.name != names[each.number]) for each in changed):
        last_batch = first(db, "SELECT coalesce(max(number), 0) FROM batches")
        by_number = [names.get(number) for number in range(len(before) + len(before.retired))]
        EARLIER_NAMES.set(db, [*EARLIER_NAMES.get(db), (last_batch, REVISION.get(db), by_number)])


def save_classes(db: Database, classes: ClassList) -> None:
    if changed := classes.changed():
        _remember_names(db, changed)
    if splits := {str(each.number): list(each.split_into) for each in changed if each.split_into}:
        SPLITS.set(db, SPLITS.get(db) | splits)
    if (TASK.get(db), CLOSED_CLASSES.get(db)) != (classes.task.name, classes.closed):
        TASK.set(db, classes.task.name)
        CLOSED_CLASSES.set(db, classes.closed)
    db.executemany(
        "REPLACE INTO classes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (
                each.number,
                json.dumps(each.name),
                each.description,
                each.declared,
                json.dumps(each.former_names),
                each.rank,
                each.merged_into,
                each.removed,
                db.question,
            )
            for each in changed
        ],
    )
