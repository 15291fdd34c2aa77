"""The table of classes, and the task that they belong to."""

import json

from fewlabels.answers import TASKS
from fewlabels.answers.classes import Class, ClassList
from fewlabels.store.database import Database, Setting

TASK = Setting[str]("task", "single", per_question=True)
CLOSED_CLASSES = Setting[bool]("closed_classes", False, per_question=True)


def read_classes(db: Database) -> ClassList:
    """The classes as they stand in this transaction. Changes stay in memory until `save_classes`."""
    rows = db.execute("SELECT * FROM classes WHERE question = ? ORDER BY number", (db.question,))
    classes = [
        Class(
            number, json.loads(name), text, bool(declared), tuple(json.loads(former)), rank, into, bool(gone)
        )
        for number, name, text, declared, former, rank, into, gone, _ in rows
    ]
    return ClassList(TASKS[TASK.get(db)], classes, closed=CLOSED_CLASSES.get(db))


def save_classes(db: Database, classes: ClassList) -> None:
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
            for each in classes.changed()
        ],
    )
