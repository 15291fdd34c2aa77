"""Storing answers, skips, rulings and comments, undoing them, and listing them; and editing the classes.

Nothing here fits a model or reads the pool.
"""

import math
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import Any

import pandas as pd

from fewlabels.answers import Answer
from fewlabels.answers.classes import ClassList
from fewlabels.answers.spelling import is_blank, is_skip
from fewlabels.errors import InputError, InputWarning
from fewlabels.project.assignments import lend_again
from fewlabels.project.hints import keep_class_names
from fewlabels.store import accuracies, batches, log
from fewlabels.store.classes import read_classes, save_classes
from fewlabels.store.comments import add_comment, read_comments
from fewlabels.store.database import Database
from fewlabels.store.ledger import RowState, in_todays_classes, read_rows
from fewlabels.store.log import Change, Entry
from fewlabels.store.workspace import Workspace, question_named

PAGE_ORIGINS = ("page", "grid", log.REVIEW_ORIGIN)
COMMAND_ORIGIN = "command"
"""Its labels are typed, like a file's cells: `a|b` is two classes, and `true` may be True."""


def tell(
    questions: Sequence[Workspace],
    answers: Mapping[Any, Any] | pd.Series | pd.DataFrame,
    person: str,
    new_classes: bool | None,
    origin: str,
    *,
    given_at: float | None = None,
    ruling: bool = False,
) -> int:
    """Stores all or none, and returns how many were new. A person, a row and `given_at` name one answer."""
    given_at = _seconds(given_at)
    told = _by_question(questions, answers, person)
    changes, overruled = [], []
    with questions[0].store.writing() as transaction:
        for question, given in told.items():
            db = transaction.about(question.number)
            classes = read_classes(db)
            rows = read_rows(db, given, classes)
            entries = [] if given_at is None else log.of_rows(db, given)
            stored = {each.position for each in entries if (each.person, each.given_at) == (person, given_at)}
            parsed: dict[str, Answer | None] = {}
            for position, (id_, label) in given.items():
                if position in stored:
                    continue
                try:
                    if (key := repr(label)) not in parsed:
                        parsed[key] = classes.parse(
                            label, typed=origin == COMMAND_ORIGIN, accept_new=new_classes
                        )
                except InputError as error:
                    place = f"row {id_!r}, {question.name}" if questions[1:] else f"row {id_!r}"
                    raise InputError(f"nothing was stored: {place}: {error}") from error
                row = rows[position]
                change = verdict(position, parsed[key], row.latest_loan(person) or row.latest_loan(), ruling)
                if row.ruling and not ruling and row.ruling.classes != change.classes:
                    overruled.append(id_)
                # A named answer is stored even if it repeats: it can be undone, and it beats older ones.
                if given_at is not None or not _repeats(change, row, person):
                    changes.append(change._replace(question=question.number))
            save_classes(db, classes)
        log.append(transaction, "tell", person, changes, origin, given_at=given_at)
        batches.renew(transaction, person)
    if overruled and origin not in PAGE_ORIGINS:  # a server's warnings reach no labeller
        more = f", and so do {len(overruled) - 1:,} more" if overruled[1:] else ""
        message = f"row {overruled[0]!r} keeps its label{more}, since a ruling stands over any answer"
        warnings.warn(f"{message}: use settle to change a ruling", InputWarning, stacklevel=3)
    return len(changes)


def _by_question(
    questions: Sequence[Workspace], answers: Mapping[Any, Any] | pd.Series | pd.DataFrame, person: str
) -> dict[Workspace, dict[int, tuple[Any, Any]]]:
    """For each question, the id and the label by position. Blanks are left out."""
    if isinstance(answers, pd.DataFrame):
        answers = dict(zip(answers.index, answers.to_dict("records"), strict=True))
    if not hasattr(answers, "items"):
        raise InputError("answers are a mapping or Series from id to label, such as {17: 'bug'}")
    given = [(id_, label) for id_, label in answers.items() if not is_blank(label)]
    told: dict[Workspace, dict[int, tuple[Any, Any]]] = {question: {} for question in questions}
    for position, (id_, said) in zip(questions[0].positions_of(id_ for id_, _ in given), given, strict=True):
        if isinstance(said, Mapping):
            labels = {question_named(questions, name): label for name, label in said.items()}
        elif len(questions) == 1:
            labels = {questions[0]: said}
        elif is_skip(said):
            labels = dict.fromkeys(_unanswered(questions, position, person) or questions, said)
        else:
            raise InputError(
                f"nothing was stored: row {id_!r}: this project has several questions, so name the one "
                f"that {said!r:.80} answers, as in {{{id_!r}: {{{questions[0].name!r}: …}}}}"
            )
        for question, label in labels.items():
            if not is_blank(label):
                told[question][position] = id_, label
    return told


def _unanswered(questions: Sequence[Workspace], position: int, person: str) -> list[Workspace]:
    """Skipping a row must not take back what the person has already said of it."""
    with questions[0].store.reading() as db:
        return [each for each in questions if person not in _row(db.about(each.number), position).opinions]


def _row(db: Database, position: int) -> RowState:
    return read_rows(db, [position], read_classes(db))[position]


def comment(workspace: Workspace, id_: Any, text: str, person: str, given_at: float | None) -> None:
    if not isinstance(text, str):
        raise InputError(f"a comment is text, not {text!r:.80}")
    (position,) = workspace.positions_of([id_])
    with workspace.store.writing(revises=False) as db:
        add_comment(db, position, person, text, _seconds(given_at))


def comments(workspace: Workspace, ids: Iterable[Any] | None) -> pd.DataFrame:
    positions = None if ids is None else workspace.positions_of(ids)
    with workspace.store.reading() as db:
        found = read_comments(db, positions)
    return pd.DataFrame(
        {
            "row_id": workspace.ids_at([each.position for each in found]),
            "person": pd.Series([each.person for each in found], dtype=object),
            "time": _times(each.time for each in found),
            "text": pd.Series([each.text for each in found], dtype=object),
        }
    )


def _times(seconds: Iterable[float]) -> pd.DatetimeIndex:
    return pd.to_datetime([round(each * 1000) for each in seconds], unit="ms", utc=True)


def confirm(workspace: Workspace, ids: Iterable[Any], person: str) -> int:
    """Marks the labels that stand as right, so that they are not doubted again."""
    ids = list(ids)
    positions = workspace.positions_of(ids)
    with workspace.store.writing() as db:
        now = workspace.ledger.snapshot(db)
        for id_, position in zip(ids, positions, strict=True):
            if position not in now.answers:
                raise InputError(f"row {id_!r} has no label to confirm: answer it")
        fresh = sorted(set(positions) - now.confirmed)
        log.append(
            db, "confirm", person, [Change(at, "confirm", None, now.answers[at].classes) for at in fresh]
        )
    return len(fresh)


def unskip(questions: Sequence[Workspace], ids: Iterable[Any] | None, person: str) -> int:
    """Returns how many rows came back."""
    named = None if ids is None else questions[0].positions_of(ids)
    changes = []
    with questions[0].store.writing() as db:
        for question in questions:
            now = question.ledger.snapshot(db)
            changes += [
                Change(position, "unskip", question=question.number)
                for position in (now.skipped if named is None else dict.fromkeys(named))
                if (row := now.rows.get(position))
                and any(entry and entry.event == "skip" for entry in (*row.verdicts.values(), row.ruling))
            ]
        log.append(db, "unskip", person, changes)
    return len({change.position for change in changes})


def undo(
    questions: Sequence[Workspace],
    person: str,
    id_: Any = None,
    *,
    given_at: float | None = None,
    idle_seconds: float | None = None,
) -> list[int]:
    """Takes back the person's last call, or their last word on one row, or the one given at that time.

    With `idle_seconds`, a row that is then free is lent to the person again.
    """
    if id_ is None and given_at is not None:
        raise InputError("given_at names an answer only together with its row: give row too")
    if id_ is None:
        entries = undo_last(questions, person)
    else:
        (position,) = questions[0].positions_of([id_])
        with questions[0].store.writing() as db:
            own = [
                entry
                for question in questions
                for entry in _row(db.about(question.number), position).told
                if entry.person == person and entry.origin != "file" and given_at in (None, entry.given_at)
            ]
            last = max((entry.action for entry in own), default=None)
            entries = [entry for entry in own if entry.action == last]
            _log_undo(db, person, entries)
    positions = list(dict.fromkeys(entry.position for entry in entries))
    if positions and idle_seconds is not None:
        lend_again(questions, person, positions, idle_seconds)
    return positions


def undo_last(
    questions: Sequence[Workspace], person: str, except_origins: Collection[str] = ()
) -> list[Entry]:
    """Takes back the person's latest call that came from none of those origins, and returns its entries."""
    with questions[0].store.writing() as db:
        entries = log.last_told(db, person, [each.number for each in questions], except_origins)
        _log_undo(db, person, entries)
    return entries


@contextmanager
def editing_classes(workspace: Workspace) -> Iterator[ClassList]:
    """The classes to change, in one transaction. Those in use are first fixed in their present order."""
    with workspace.store.writing() as db:
        keep_class_names(db)
        present = workspace.ledger.snapshot(db).classes
        classes = read_classes(db)
        for each in present:
            if not each.declared:
                classes.add(each.name)
        yield classes
        save_classes(db, classes)


def verdict(position: int, answer: Answer | None, loan: Entry | None, ruling: bool) -> Change:
    return Change(
        position, "skip" if answer is None else "answer", loan.batch if loan else None, answer, ruling
    )


def _log_undo(db: Database, person: str, entries: list[Entry]) -> None:
    if entries:
        changes = dict.fromkeys(Change(each.position, "undo", question=each.question) for each in entries)
        log.append(db, "undo", person, list(changes), undoes=entries[0].action)


def _repeats(change: Change, row: RowState, person: str) -> bool:
    """A request sent twice is stored once. Saying it again after someone else has spoken is news."""
    own = row.ruling if change.ruling else row.verdicts.get(person)
    if own is None or (own.person, own.classes) != (person, change.classes):
        return False
    return change.ruling or own.classes is None or own is list(row.opinions.values())[-1]


def _seconds(given_at: Any) -> float | None:
    if given_at is not None and not (isinstance(given_at, Real) and math.isfinite(given_at)):
        raise InputError(f"given_at is a time in seconds, as from time.time(), not {given_at!r}")
    return None if given_at is None else float(given_at)


def standing(workspace: Workspace, ids: Iterable[Any] | None = None) -> pd.DataFrame:
    """`label`, `by` and `ruling` by id, for those of the rows that have a label."""
    snapshot = workspace.snapshot()
    positions = sorted(snapshot.labelled) if ids is None else dict.fromkeys(workspace.positions_of(ids))
    classes, entries = (
        snapshot.class_list,
        [snapshot.answers[at] for at in positions if at in snapshot.labelled],
    )
    labelled = [entry.position for entry in entries]
    index = workspace.contents().ids_at(labelled) if ids is None else pd.Index(workspace.ids_at(labelled))
    columns = {
        "label": pd.Series([classes.label(entry.classes) for entry in entries], dtype=object),
        "by": pd.Series([entry.person for entry in entries], dtype=object),
        "ruling": pd.Series([entry.ruling for entry in entries], dtype=bool),
    }
    return pd.DataFrame(columns).set_axis(index)


def answers_to(workspace: Workspace, id_: Any) -> pd.DataFrame:
    (position,), snapshot = workspace.positions_of([id_]), workspace.snapshot()
    row = snapshot.rows.get(position)
    told = [*row.verdicts.values(), row.ruling] if row else []
    entries = [each for each in told if each and (each.ruling or each.event == "answer")]
    return pd.DataFrame(
        {
            "by": pd.Series([entry.person for entry in entries], dtype=object),
            "label": pd.Series([snapshot.class_list.label(entry.classes) for entry in entries], dtype=object),
            "ruling": pd.Series([entry.ruling for entry in entries], dtype=bool),
        }
    )


def history(workspace: Workspace) -> pd.DataFrame:
    with workspace.store.reading() as db:
        now = workspace.ledger.snapshot(db)
        entries = in_todays_classes(log.since(db, 0), now.class_list)
        chosen_by = batches.choosers(db)
    stands = {entry.number for entry in now.answers.values()}
    undone = {(entry.undoes, entry.position) for entry in entries}
    told = [entry for entry in entries if entry.event in ("answer", "void", "skip", "unskip")]
    return pd.DataFrame(
        {
            "id": workspace.contents().ids_at([entry.position for entry in told]),
            "event": ["answer" if entry.event == "void" else entry.event for entry in told],
            "label": pd.Series([now.class_list.label(entry.classes) for entry in told], dtype=object),
            "by": pd.Series([entry.person for entry in told], dtype=object),
            "time": _times(entry.moment for entry in told),
            "origin": [entry.origin for entry in told],
            "batch": pd.array([entry.batch for entry in told], dtype="Int64"),
            "chosen_by": pd.Series([chosen_by.get(entry.batch or 0) for entry in told], dtype=object),
            "undone": pd.array([(entry.action, entry.position) in undone for entry in told], dtype=bool),
            "stands": pd.array([entry.number in stands for entry in told], dtype=bool),
            "ruling": pd.array([entry.ruling for entry in told], dtype=bool),
        }
    )


def accuracy_history(workspace: Workspace) -> pd.DataFrame:
    with workspace.store.reading() as db:
        points = accuracies.read(db)
    return pd.DataFrame(points, columns=["labelled", "kind", "estimate", "low", "high"])
