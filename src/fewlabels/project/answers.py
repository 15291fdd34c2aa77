"""Storing answers and skips, undoing them, and listing them. Nothing here fits a model or reads the pool."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from fewlabels.errors import InputError
from fewlabels.project.assignments import renew
from fewlabels.project.store import log
from fewlabels.project.store.classes import read_classes, save_classes
from fewlabels.project.store.ledger import Row, read_rows
from fewlabels.project.store.log import Change
from fewlabels.project.store.workspace import Workspace
from fewlabels.tasks import Answer
from fewlabels.tasks.spelling import is_blank


def tell(
    workspace: Workspace,
    answers: Mapping[Any, Any] | pd.Series,
    person: str,
    new_classes: bool | None,
    origin: str,
) -> int:
    if not hasattr(answers, "items"):
        raise InputError("answers are a mapping or Series from id to label, such as {17: 'bug'}")
    given = [(id_, label) for id_, label in answers.items() if not is_blank(label)]
    positions = workspace.positions_of(id_ for id_, _ in given)
    with workspace.store.writing() as db:
        classes = read_classes(db)
        parsed: dict[str, Answer | None] = {}
        rows = read_rows(db, positions)
        changes = []
        for position, (id_, label) in zip(positions, given, strict=True):
            try:
                if (key := repr(label)) not in parsed:
                    parsed[key] = classes.parse(label, accept_new=new_classes)
            except InputError as error:
                raise InputError(f"nothing was stored: row {id_!r}: {error}") from error
            changes.append(verdict(position, parsed[key], _batch_of(rows[position], person)))
        changes = [change for change in changes if not _repeats(change, rows[change.position], person)]
        save_classes(db, classes)
        log.append(db, "tell", person, changes, origin)
        renew(db, person)
    return len(changes)


def unskip(workspace: Workspace, ids: Iterable[Any] | None, person: str) -> int:
    positions = workspace.snapshot().skipped if ids is None else workspace.positions_of(ids)
    with workspace.store.writing() as db:
        changes = [
            Change(position, "unskip")
            for position, row in read_rows(db, positions).items()
            if any(entry.event == "skip" for entry in row.verdicts.values())
        ]
        log.append(db, "unskip", person, changes)
    return len(changes)


def undo(workspace: Workspace, person: str, id_: Any = None) -> list[int]:
    one_row = None if id_ is None else workspace.positions_of([id_])
    with workspace.store.writing() as db:
        if one_row is None:
            entries = log.last_told(db, person)
        else:
            (row,) = read_rows(db, one_row).values()
            entries = [entry for entry in row.told if entry.person == person and entry.origin != "file"][-1:]
        positions = list(dict.fromkeys(entry.position for entry in entries))
        if entries:
            log.append(db, "undo", person, [Change(at, "undo") for at in positions], undoes=entries[0].action)
    return positions


def verdict(position: int, answer: Answer | None, batch: int | None) -> Change:
    return Change(position, "skip" if answer is None else "answer", batch, answer)


def _batch_of(row: Row, person: str) -> int | None:
    loan = row.latest_loan(person) or row.latest_loan()
    return loan.batch if loan else None


def _repeats(change: Change, row: Row, person: str) -> bool:
    """A request sent twice is stored once. Saying it again after someone disagreed is news, and stands."""
    own = row.verdicts.get(person)
    return own is not None and own.classes == change.classes and (own.classes is None or own is row.answer)


def standing_labels(workspace: Workspace) -> pd.Series:
    snapshot = workspace.snapshot()
    positions = sorted(snapshot.answers)
    labels = [snapshot.class_list.label(snapshot.answers[position].classes) for position in positions]
    return pd.Series(labels, workspace.contents().ids_at(positions), dtype=object, name="label")


def history(workspace: Workspace) -> pd.DataFrame:
    with workspace.store.reading() as db:
        entries = log.since(db, 0)
        classes = read_classes(db)
        standing = {entry.number for entry in workspace.ledger.snapshot(db).answers.values()}
        chosen_by = dict(
            db.execute("SELECT number, coalesce(strategy, nullif(purpose, 'learn')) FROM batches")
        )
    undone = {(entry.undoes, entry.position) for entry in entries}
    told = [entry for entry in entries if entry.event in ("answer", "skip", "unskip")]
    return pd.DataFrame(
        {
            "id": workspace.contents().ids_at([entry.position for entry in told]),
            "event": [entry.event for entry in told],
            "label": pd.Series([classes.label(entry.classes) for entry in told], dtype=object),
            "by": pd.Series([entry.person for entry in told], dtype=object),
            "time": pd.to_datetime([round(entry.time * 1000) for entry in told], unit="ms", utc=True),
            "origin": [entry.origin for entry in told],
            "batch": pd.array([entry.batch for entry in told], dtype="Int64"),
            "chosen_by": pd.Series([chosen_by.get(entry.batch) for entry in told], dtype=object),
            "undone": pd.array([(entry.action, entry.position) in undone for entry in told], dtype=bool),
            "stands": pd.array([entry.number in standing for entry in told], dtype=bool),
        }
    )


def accuracy_history(workspace: Workspace) -> pd.DataFrame:
    with workspace.store.reading() as db:
        points = db.execute("SELECT * FROM accuracies ORDER BY labelled, kind DESC").fetchall()
    return pd.DataFrame(points, columns=["labelled", "kind", "estimate", "low", "high"])
