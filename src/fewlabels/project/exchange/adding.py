"""`add`: stores what is new in a returned file, all of it or none."""

import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fewlabels.answers import Answer
from fewlabels.answers.classes import ClassList
from fewlabels.answers.form import as_cell, spells
from fewlabels.answers.spelling import spaced
from fewlabels.data import files
from fewlabels.data.columns.numbers import table_decimal_mark
from fewlabels.data.files.names import listed
from fewlabels.errors import InputError, InputWarning, option
from fewlabels.project.answers import verdict
from fewlabels.project.exchange import doubts, keys
from fewlabels.project.exchange.lines import Line, Reading, Take, read_lines
from fewlabels.project.exchange.returned import NoAnswerColumns, ReturnedFile, examine
from fewlabels.store import comments, exports, log
from fewlabels.store.classes import read_classes, save_classes
from fewlabels.store.database import Database
from fewlabels.store.files import digest_of
from fewlabels.store.ledger import RowState, read_rows
from fewlabels.store.log import Change, Entry
from fewlabels.store.workspace import Workspace, person_named
from fewlabels.wording import counted, shown

LISTED = 5


class ChangedLabel(NamedTuple):
    """A label cell of an export that differs from what went out."""

    id: Any
    column: str
    before: Any
    now: Any


@dataclass
class Added:
    """What a file brought."""

    answers: int = 0
    skips: int = 0
    comments: int = 0
    blank: int = 0
    """Lines with no answer."""
    repeated: int = 0
    """Answers that were in the project already."""
    guesses: int = 0
    """Labels of an export that are the model's, and are never taken as answers."""
    outdated: int = 0
    """Answers that name a class which has since been split or removed. Their rows are asked again."""
    people: list[str] = field(default_factory=list)
    new_classes: list[Any] = field(default_factory=list)
    differing: list[Any] = field(default_factory=list)
    """The ids of rows where another label stands than the file's: a ruling, a majority or a later answer."""
    changed: list[ChangedLabel] = field(default_factory=list)
    """An export's changed label cells that were not stored. `take="changed"` stores them."""
    other_columns: list[str] = field(default_factory=list)
    """Columns that somebody added and wrote in, which were not stored."""

    @property
    def summary(self) -> str:
        people = f" by {', '.join(map(shown, self.people))}" if self.people else ""
        details = {
            f"{self.skips:,} skipped": self.skips,
            counted(self.comments, "comment"): self.comments,
            f"{len(self.changed):,} changed but not stored": self.changed,
            f"{self.outdated:,} to be asked again, as their class was split or removed": self.outdated,
            f"{self.blank:,} left blank": self.blank,
            f"{self.repeated:,} added before": self.repeated,
            f"{self.guesses:,} left as the model's guesses": self.guesses,
            f"new classes: {', '.join(map(shown, self.new_classes))}": self.new_classes,
        }
        return "; ".join(
            [f"added {counted(self.answers, 'answer')}{people}", *(text for text, n in details.items() if n)]
        )


@dataclass(frozen=True)
class Choices:
    """The user's choices, as in `Project.add`."""

    by: str | None = None
    new_classes: bool | None = None
    take: Take = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.take not in (None, "changed", "all"):
            raise InputError(f"{option('take')} is 'changed' or 'all', not {self.take!r}")


@dataclass(frozen=True, slots=True)
class _Said:
    """A line, with what the project knows of it."""

    line: Line
    row: RowState
    person: str
    loan: Entry | None
    earlier: list[Entry]
    """What its batch or export has brought for this row so far, from any copy of the file."""


def add(workspace: Workspace, path: Path, options: files.ReadOptions, choices: Choices) -> Added:
    table = files.read_table(path, options)
    try:
        file = examine(workspace, path, table)
        readings = {question: read_lines(question, file, choices.take) for question in file.answer_columns}
        added = Added(blank=file.blank_lines, other_columns=file.other_columns)
        with workspace.store.writing() as db:
            changes = []
            for question, reading in readings.items():
                changes += _changes(db.about(question.number), question, file, reading, choices, added)
            log.append_file(db, changes, file.digest, exports.path_text(path))
            for index, text in _new_comments(db, file):
                author = log.known_person(db, person_named(choices.by or file.holder_of(index)))
                added.comments += comments.add_comment(db, int(file.positions[index]), author, text)
            exports.note_added(db, path, file.digest, file.studio_aliases or {})
    except InputError as error:
        raise InputError(f"nothing was stored from {path.name}: {error}") from error
    added.people = list(dict.fromkeys(person for person, _ in changes))
    overruled = (
        at for question, each in readings.items() for at in _overruled(question, each.lines, choices.take)
    )
    added.differing = workspace.ids_at(list(dict.fromkeys(overruled)))
    _warn_of_what_was_left(path, added)
    return added


def has_unadded_work(workspace: Workspace, path: Path, table: pd.DataFrame) -> bool:
    """Whether `add` would store a comment or a label that does not stand yet, or refuse what may be one."""
    try:
        file = examine(workspace, path, table)
        for question in file.answer_columns:
            lines = read_lines(question, file, None).lines
            with question.store.reading() as db:
                classes = read_classes(db)
                new = _new(db, file, _said(db, file, lines, classes, None, anyone=True), classes)
            if not all(_stands(question, each.line, each.row, classes) for each in new):
                return True
        with workspace.store.reading() as db:
            return bool(_new_comments(db, file))
    except (keys.NotOurRows, NoAnswerColumns):
        return False
    except InputError:
        with workspace.store.reading() as db:
            return not exports.is_as_last_added(db, path, digest_of(path))


def _changes(
    db: Database, question: Workspace, file: ReturnedFile, reading: Reading, choices: Choices, added: Added
) -> list[tuple[str, Change]]:
    """One question's new answers, with who gave each. They are counted in `added`."""
    classes = read_classes(db)
    known = {each.number for each in classes}
    new = _new(db, file, _said(db, file, reading.lines, classes, choices.by), classes)
    taken = [each for each in new if choices.take or each.line.sent is None]
    left = [each for each in new if not choices.take and each.line.sent is not None]
    lines = [each.line for each in taken]
    if choices.take != "all":
        doubts.require_numbers_as_typed(db, question, file, lines, classes)
    parsed = iter(_parse(file, [line for line in lines if not line.outdated], classes, choices))
    answers = [line.outdated or next(parsed) for line in lines]
    if choices.take != "all":
        doubts.require_answers_beside_their_rows(db, question, file, dict(zip(lines, answers, strict=True)))
    save_classes(db, classes)
    changes = {
        (each.person, line.position): verdict(line.position, answer, each.loan, line.ruling)._replace(
            export=line.export, question=question.number
        )
        for each, line, answer in zip(taken, lines, answers, strict=True)
    }

    skips = sum(change.event == "skip" for change in changes.values())
    guesses = sum(line.holds_guess for line in reading.lines) - sum(each.line.holds_guess for each in new)
    outdated = len({(each.person, each.line.position) for each in taken if each.line.outdated})
    added.answers += len(changes) - skips - outdated
    added.outdated += outdated
    added.skips += skips
    added.guesses += reading.guesses + guesses
    added.repeated += reading.unchanged + len(reading.lines) - len(changes) - len(left) - guesses
    added.new_classes += [each.name for each in classes if each.number not in known]
    added.changed += _changed_labels(question, file, left, classes)
    return [(person, change) for (person, _), change in changes.items()]


def _said(
    db: Database,
    file: ReturnedFile,
    lines: list[Line],
    classes: ClassList,
    by: str | None,
    anyone: bool = False,
) -> list[_Said]:
    """A batch's answers go to whoever it was for, and an export's to whoever adds it, unless `by` is given.

    With `anyone`, a line goes to whoever it was last added under.
    """
    rows = read_rows(db, (line.position for line in lines), classes)
    known = cache(partial(log.known_person, db))
    said, first_lines = [], dict[tuple[str, int], Line]()
    for line in lines:
        row = rows[line.position]
        loan = _loan(row, line, by and known(person_named(by)))
        holder = file.holder_of(line.index) or (loan.person if loan and not line.ruling else None)
        person = known(line.person or person_named(holder if by is None else by))
        if not line.as_sent and not _agree(
            first_lines.setdefault((person, line.position), line), line, classes
        ):
            raise InputError(
                f"{file.name_of(line.index)} is in the file twice, with different labels: keep one"
            )
        earlier = [
            entry
            for entry in row.told
            if (entry.origin, entry.export) == ("file", line.export)
            and (entry.ruling or not line.ruling)
            and (line.export is not None or entry.batch == (loan.batch if loan else None))
        ]
        if anyone and earlier:
            person = earlier[-1].person or person
        said.append(_Said(line, row, person, loan, earlier))
    return said


def _loan(row: RowState, line: Line, by: str | None) -> Entry | None:
    if line.batch is None:
        return row.latest_loan(line.person or by) or row.latest_loan()
    loans = (entry for entry in row.entries if entry.event in ("lend", "share"))
    return next((loan for loan in loans if loan.batch == line.batch), None)


def _agree(line: Line, other: Line, classes: ClassList) -> bool:
    return as_cell(line.label) == as_cell(other.label) or spells(
        line.label, other.outdated or classes.parse(other.label, typed=True, accept_new=False), classes
    )


def _new(db: Database, file: ReturnedFile, said: list[_Said], classes: ClassList) -> list[_Said]:
    """A cell is new only if it changed since the file went out or was last added, whatever stands now."""
    path, as_last_added = exports.path_text(file.path), exports.is_as_last_added(db, file.path, file.digest)
    new = []
    for each in said:
        line = each.line
        own = [entry for entry in each.earlier if entry.person == each.person or line.export is not None]
        if from_here := [entry for entry in own if entry.path == path]:
            before = from_here[-1:]
        elif line.as_sent:
            continue
        elif as_last_added:
            before = own if line.person else each.earlier  # it may have been added under another name
        else:
            before = own[-1:]
        if line.outdated and any(entry.classes == line.outdated for entry in before):
            continue
        if not any(spells(line.label, entry.classes, classes) for entry in before):
            new.append(each)
    return new


def _parse(
    file: ReturnedFile, lines: list[Line], classes: ClassList, choices: Choices
) -> list[Answer | None]:
    """What each line's label means. The error lists several slips, so that one pass can mend them."""
    labels = [line.label for line in lines]
    if labels and not classes.task.has_classes:
        labels = classes.task.cells().read_column(labels, table_decimal_mark(file.table, choices.decimal))
    alike = defaultdict(list)
    for label, line in zip(labels, lines, strict=True):
        alike[repr(label)].append((label, line))
    # In an export, a spreadsheet may have made a date of the label 1-2, and that must not start a class.
    in_export = any(line.export is not None for line in lines)
    accept_new = bool(choices.new_classes) if in_export else choices.new_classes
    answers, slips = {}, list[str]()
    for text, ((label, line), *others) in alike.items():
        try:
            answers[text] = classes.parse(label, typed=True, accept_new=accept_new)
        except InputError as error:
            if len(slips) == LISTED:
                slips.append("and there are more")
                break
            slips.append(
                f"{file.name_of(line.index)}{f' and {len(others):,} more' if others else ''}: {error}"
            )
    if slips:
        raise InputError("; ".join(slips))
    return [answers[repr(label)] for label in labels]


def _changed_labels(
    question: Workspace, file: ReturnedFile, left: list[_Said], classes: ClassList
) -> list[ChangedLabel]:
    ids = file.contents.ids_at([each.line.position for each in left]).tolist()
    column, changed = file.answer_columns[question].label or "label", []
    for id_, each in zip(ids, left, strict=True):
        line = each.line
        before = each.earlier[-1].classes if line.as_sent else keys.sent_answer(line.sent or "", classes)
        changed.append(ChangedLabel(id_, column, "" if before is None else classes.label(before), line.label))
    return changed


def _new_comments(db: Database, file: ReturnedFile) -> list[tuple[int, str]]:
    """By line. An export's cell went out with the row's comments, so only its other lines of text are new."""
    indices = np.flatnonzero(file.filled(file.comment_column))
    stored = defaultdict[int, set[str]](set)
    for comment in comments.read_comments(db, file.positions[indices].tolist()):
        stored[comment.position].update(map(spaced, comment.text.splitlines()))
    new = []
    for index, cell in zip(indices.tolist(), file.cells(file.comment_column, indices), strict=True):
        known = stored[int(file.positions[index])]
        if text := "\n".join(part for part in str(cell).splitlines() if spaced(part) not in known).strip():
            new.append((index, text))
    return new


def _overruled(question: Workspace, lines: list[Line], take: Take) -> list[int]:
    """The rows where another label stands than the one that the file gave."""
    lines = [line for line in lines if take or line.sent is None or line.as_sent]
    with question.store.reading() as db:
        classes = read_classes(db)
        rows = read_rows(db, (line.position for line in lines), classes)
    agreeing = {line.position for line in lines if _stands(question, line, rows[line.position], classes)}
    return [position for position, row in rows.items() if row.closed and position not in agreeing]


def _stands(question: Workspace, line: Line, row: RowState, classes: ClassList) -> bool:
    # Only where people disagree does it take the whole log to say whose answer stands.
    answer = question.snapshot().answers.get(line.position) if row.disputed else row.answer
    return row.closed and spells(line.label, answer.classes if answer else None, classes)


def _warn_of_what_was_left(path: Path, added: Added) -> None:
    if added.changed:
        examples = "; ".join(
            f"{each.column} of row_id {shown(each.id)}: {shown(each.before)!r} to {shown(each.now)!r}"
            for each in added.changed[:LISTED]
        )
        message = (
            f"{path.name} has {counted(len(added.changed), 'changed label')}, not stored ({examples}). "
            f"A spreadsheet can change cells too. If a person changed these, give {option('take')} changed"
        )
        warnings.warn(message, InputWarning, stacklevel=4)
    if added.other_columns:
        message = f"{path.name} has added columns, which were not stored: {listed(added.other_columns)}"
        warnings.warn(
            f"{message}. To keep a remark, put it in the column comment", InputWarning, stacklevel=4
        )
