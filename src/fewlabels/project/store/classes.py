"""The table of classes."""

import json

from fewlabels.project.store.database import Database, setting
from fewlabels.tasks import task_for
from fewlabels.tasks.classes import Class, ClassList


def read_classes(db: Database) -> ClassList:
    """As they stand in this transaction. Changes stay in memory until `save_classes`."""
    rows = db.execute("SELECT * FROM classes ORDER BY number")
    classes = [
        Class(number, json.loads(name), description, bool(declared), tuple(json.loads(former)))
        for number, name, description, declared, former in rows
    ]
    task = task_for(setting(db, "multi_label"), setting(db, "regression"))
    return ClassList(task, classes, closed=bool(setting(db, "closed_classes")))


def save_classes(db: Database, classes: ClassList) -> None:
    db.executemany(
        "REPLACE INTO classes VALUES (?, ?, ?, ?, ?)",
        [
            (
                each.number,
                json.dumps(each.name),
                each.description,
                each.declared,
                json.dumps(each.former_names),
            )
            for each in classes.changed()
        ],
    )
