"""Files that come back: what their labels mean, and which of those answers are new."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import pandas as pd

from fewlabels.answers import Answer
from fewlabels.answers.classes import ClassList
from fewlabels.answers.form import as_cell, spells
from fewlabels.data import files
from fewlabels.errors import InputError, option
from fewlabels.project.answers import verdict
from fewlabels.project.exchange.keys import NotOurRows
from fewlabels.project.exchange.lines import Line, Take, read_lines
from fewlabels.store import exports, log
from fewlabels.store.classes import read_classes, save_classes
from fewlabels.store.database import Database
from fewlabels.store.files import digest_of, fingerprint
from fewlabels.store.ledger import RowState, read_rows
from fewlabels.store.log import Change, Entry
from fewlabels.store.workspace import Workspace, person_named
from fewlabels.wording import counted

LISTED_SLIPS = 5


@dataclass
class Added:
    """What a file brought."""

    answers: int = 0
    skips: int = 0
    blank: int = 0
    repeated: int = 0
    """Answers that were in the project already."""
    guesses: int = 0
    """Rows of an export that hold the model's label, and are never taken as answers."""
    people: list[str] = field(default_factory=list)
    new_classes: list[Any] = field(default_factory=list)
    differing: list[Any] = field(default_factory=list)
    """The ids of rows where another label stands than the file's: a ruling, a majority or a later answer."""
    by_resemblance: bool = False
    """Whether a file with none of an export's own columns was taken for one, by its labels alone."""


@dataclass(frozen=True)
class _Cell:
    """A line, with what the project knows of it."""

    line: Line
    row: RowState
    person: str
    loan: Entry | None
    earlier: list[Entry]
    """What that batch or export has brought for this row so far, from any copy of it."""


@dataclass(frozen=True)
class _File:
    path: str
    as_last_added: bool
    seen_before: bool
    """Whether these very bytes went out or came back, under any name."""

    @classmethod
    def of(cls, db: Database, path: Path, digest: str) -> Self:
        seen = exports.was_exported(db, digest) or exports.was_added(db, digest)
        return cls(exports.path_text(path), exports.is_as_last_added(db, path, digest), seen)


def add(
    workspace: Workspace,
    path: Path,
    by: str | None,
    new_classes: bool | None,
    options: files.ReadOptions,
    take: Take = None,
    decimal: str | None = None,
) -> Added:
    table = files.read_table(path, options)
    digest = fingerprint(path) if path.is_dir() else digest_of(path)
    try:
        reading = read_lines(workspace, table, take, decimal)
        with workspace.store.writing() as db:
            classes = read_classes(db)
            known = {each.number for each in classes}
            cells = _cells(db, reading.lines, classes, by)
            file = _File.of(db, path, digest)
            news = _news(cells, classes, file, take)
            if news and reading.sorting_slip:
                raise InputError(reading.sorting_slip)
            changes = _changes(news, _answers(classes, [cell.line for cell in news], new_classes))
            save_classes(db, classes)
            log.append_file(db, changes, digest, file.path)
            exports.note_added(db, path, digest, reading.aliases)
            differing = _differing(db, reading.lines, classes)
    except InputError as error:
        raise InputError(f"nothing was stored from {path.name}: {error}") from error
    events = [change.event for _, change in changes]
    left_guesses = sum(cell.line.as_sent and cell.line.was_guess for cell in cells)
    left_guesses -= sum(cell.line.as_sent and cell.line.was_guess for cell in news)
    return Added(
        answers=events.count("answer"),
        skips=events.count("skip"),
        blank=reading.blank,
        repeated=reading.unchanged + len(cells) - len(events) - left_guesses,
        guesses=reading.guesses + left_guesses,
        people=list(dict.fromkeys(person for person, _ in changes)),
        new_classes=[each.name for each in classes if each.number not in known],
        differing=workspace.contents().ids_at(differing).tolist(),
        by_resemblance=reading.by_resemblance,
    )


def has_unadded_answers(workspace: Workspace, path: Path, table: pd.DataFrame) -> bool:
    """Whether `add` would store a label that does not stand yet, or would refuse what may be one."""
    digest = digest_of(path)
    with workspace.store.reading() as db:
        classes, file = read_classes(db), _File.of(db, path, digest)
    try:
        lines = read_lines(workspace, table).lines
        with workspace.store.reading() as db:
            cells = _cells(db, lines, classes, None, anyone=True)
        news = _news(cells, classes, file, None)
    except NotOurRows:
        return False
    except InputError:
        return not file.as_last_added
    return not all(_stands(cell.line, cell.row, classes) for cell in news)


def _cells(
    db: Database, lines: list[Line], classes: ClassList, by: str | None, anyone: bool = False
) -> list[_Cell]:
    """A batch's answers go to whoever it was for, and an export's to whoever adds it, or to `by`."""
    rows = read_rows(db, (line.position for line in lines), classes)
    known = cache(partial(log.known_person, db))
    by = None if by is None else known(person_named(by))
    cells = []
    said: dict[tuple[str, int], Line] = {}
    for line in lines:
        row = rows[line.position]
        loan = _loan(row, line, by)
        holder = loan.person if loan and line.export is None else None
        person = known(line.person or by or holder or person_named(None))
        if not line.as_sent and not _is_same(said.setdefault((person, line.position), line), line, classes):
            raise InputError(f"{line.name} is in the file twice, with different labels: keep one")
        earlier = [
            entry
            for entry in row.told
            if (entry.origin, entry.export) == ("file", line.export)
            and (entry.ruling or not line.ruling)
            and (line.export is not None or entry.batch == (loan.batch if loan else None))
        ]
        if anyone and earlier:
            person = earlier[-1].person or person
        cells.append(_Cell(line, row, person, loan, earlier))
    return cells


def _news(cells: list[_Cell], classes: ClassList, file: _File, take: Take) -> list[_Cell]:
    """A cell is news only if it changed since this file went out or was last added, whatever stands now."""
    news, kept, handed_on = [], 0, False
    for cell in cells:
        line = cell.line
        own = [entry for entry in cell.earlier if entry.person == cell.person or line.export is not None]
        if here := [entry for entry in own if entry.path == file.path]:
            before = here[-1:]
        elif line.as_sent:
            continue
        elif file.as_last_added:
            before = own if line.person else cell.earlier  # it may have been added under another name
        else:
            before = own[-1:]
        if any(_holds(line, entry.classes, classes) for entry in before):
            kept += bool(here) and not line.as_sent
        else:
            news.append(cell)
            handed_on |= line.as_sent and here[-1].person != cell.person
    restored = sum(cell.line.as_sent for cell in news)
    if not kept and take is None and (handed_on or 1 < restored < len(news)):
        raise InputError(
            "it has none of the corrections that it held when last added. If it is another copy "
            f"of that export, give it another name; to undo those corrections, give {option('take')} changed"
        )
    dropped = [] if file.seen_before else _dropped_corrections(cells, classes, file.path, bool(news))
    if dropped and take is None:
        first = dropped[0]
        raise InputError(
            f"it lacks {counted(len(dropped), 'correction')} that {Path(first.earlier[-1].path or '').name} "
            f"brought, such as at {first.line.name}. If you changed those back, give {option('take')} "
            f"changed; if this is a colleague's own copy, name them with {option('by')}"
        )
    return news + dropped if take == "changed" else news


def _dropped_corrections(cells: list[_Cell], classes: ClassList, path: str, has_news: bool) -> list[_Cell]:
    """The cells that undo the person's corrections, if this may be a later version of the copy with those.

    It may if it holds at least half of them, or if it was added for no other reason.
    """
    dropped, held = [], 0
    for cell in cells:
        last = cell.earlier[-1] if cell.earlier and cell.line.export is not None else None
        if not last or last.person != cell.person or any(entry.path == path for entry in cell.earlier):
            continue
        if _holds(cell.line, last.classes, classes):
            held += not cell.line.as_sent
        elif cell.line.as_sent and last is cell.row.ruling:
            dropped.append(cell)
    return dropped if held >= len(dropped) or not has_news else []


def _answers(classes: ClassList, lines: list[Line], new_classes: bool | None) -> list[Answer | None]:
    """What each line's label means. The error lists several slips, so that one pass can mend them."""
    cells = [repr(line.label) for line in lines]
    alike = defaultdict(list)
    for cell, line in zip(cells, lines, strict=True):
        alike[cell].append(line)
    # In an export, a spreadsheet may have made a date of the label 1-2, and that must not start a class.
    accept_new = bool(new_classes) if any(line.export is not None for line in lines) else new_classes
    answers = {}
    slips: list[str] = []
    for cell, (line, *others) in alike.items():
        try:
            answers[cell] = classes.parse(line.label, typed=True, accept_new=accept_new)
        except InputError as error:
            if len(slips) == LISTED_SLIPS:
                slips.append("and there are more")
                break
            slips.append(f"{line.name}{f' and {len(others):,} more' if others else ''}: {error}")
    if slips:
        raise InputError("; ".join(slips))
    return [answers[cell] for cell in cells]


def _changes(news: list[_Cell], answers: list[Answer | None]) -> list[tuple[str, Change]]:
    """In the file's order, with one for each person and row."""
    changes = {}
    for cell, answer in zip(news, answers, strict=True):
        line = cell.line
        change = verdict(line.position, answer, cell.loan, line.ruling)._replace(export=line.export)
        changes[cell.person, line.position] = cell.person, change
    return list(changes.values())


def _differing(db: Database, lines: list[Line], classes: ClassList) -> list[int]:
    rows = read_rows(db, (line.position for line in lines), classes)
    agreeing = {line.position for line in lines if _stands(line, rows[line.position], classes)}
    return [position for position, row in rows.items() if row.closed and position not in agreeing]


def _stands(line: Line, row: RowState, classes: ClassList) -> bool:
    return row.closed and _holds(line, row.answer.classes if row.answer else None, classes)


def _holds(line: Line, answer: Answer | None, classes: ClassList) -> bool:
    """A correction that was rounded later, with its whole column, is still the same one."""
    rounded = (
        line.in_rounded_column and answer is not None and classes.task.cells().rounds(line.label, answer)
    )
    return rounded or spells(line.label, answer, classes)


def _is_same(line: Line, other: Line, classes: ClassList) -> bool:
    return as_cell(line.label) == as_cell(other.label) or spells(
        line.label, classes.parse(other.label, typed=True, accept_new=False), classes
    )


def _loan(row: RowState, line: Line, by: str | None) -> Entry | None:
    if line.batch is None:
        return row.latest_loan(line.person or by) or row.latest_loan()
    loans = [entry for entry in row.entries if entry.event in ("lend", "share") and entry.batch == line.batch]
    if not loans:
        raise InputError(
            f"{line.name}: its row_key was changed, or comes from a copy of this project: "
            "use the file as it went out"
        )
    return loans[0]
