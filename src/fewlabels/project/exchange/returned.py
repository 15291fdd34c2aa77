"""Batch files that come back: what their labels mean, and which of those answers are new."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from fewlabels import files
from fewlabels.errors import InputError
from fewlabels.project.answers import verdict
from fewlabels.project.exchange.lines import Line, read_lines
from fewlabels.project.store import log
from fewlabels.project.store.classes import read_classes, save_classes
from fewlabels.project.store.database import Database
from fewlabels.project.store.files import digest_of
from fewlabels.project.store.ledger import RowState as Row
from fewlabels.project.store.ledger import read_rows
from fewlabels.project.store.log import Change
from fewlabels.project.store.workspace import Workspace, known_person, person_named
from fewlabels.tasks import Answer
from fewlabels.tasks.classes import ClassList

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
    compared: bool = True
    """False where the export is not recognised, so that corrections may lie unseen among those rows."""
    people: list[str] = field(default_factory=list)
    new_classes: list[Any] = field(default_factory=list)


def add(
    workspace: Workspace, path: Path, by: str | None, new_classes: bool | None, options: files.ReadOptions
) -> Added:
    reading = read_lines(workspace, files.read_table(path, options), path.name)
    lines = reading.lines
    digest = digest_of(path)
    with workspace.store.writing() as db:
        classes = read_classes(db)
        n_classes = len(classes)
        try:
            answers = _answers(classes, lines, new_classes)
            news = _news(db, lines, answers, by and known_person(db, person_named(by)), digest)
        except InputError as error:
            raise InputError(f"nothing was stored from {path.name}: {error}") from error
        save_classes(db, classes)
        for (_, person), changes in news.items():
            log.append_file(db, [(person, change) for change in changes], digest, digest)
    events = [change.event for changes in news.values() for change in changes]
    return Added(
        answers=events.count("answer"),
        skips=events.count("skip"),
        blank=reading.blank,
        repeated=len(lines) - len(events),
        guesses=reading.guesses,
        compared=reading.compared,
        people=list(dict.fromkeys(person for _, person in news)),
        new_classes=[each.name for each in classes][n_classes:],
    )


def has_unadded_answers(workspace: Workspace, table: pd.DataFrame) -> bool:
    try:
        lines = read_lines(workspace, table, "the file").lines
        with workspace.store.reading() as db:
            classes, rows = (
                read_classes(db),
                read_rows(db, (line.position for line in lines), read_classes(db)),
            )
    except InputError:
        return True
    for line in lines:
        told = {entry.classes for entry in rows[line.position].told}
        try:
            if classes.parse(line.label, typed=True, accept_new=True) not in told:
                return True
        except InputError:
            return True
    return False


def _answers(classes: ClassList, lines: list[Line], new_classes: bool | None) -> list[Answer | None]:
    """What each line's label means. The error lists several slips, so that one pass can mend them."""
    cells = [(repr(line.label), line.was_guess) for line in lines]
    alike = defaultdict(list)
    for cell, line in zip(cells, lines, strict=True):
        alike[cell].append(line)
    answers = {}
    slips: list[str] = []
    for cell, (line, *others) in alike.items():
        # A spreadsheet may have made a date of the guess 1-2, and that must not start a class.
        accept_new = bool(new_classes) if line.was_guess else new_classes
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


def _news(
    db: Database, lines: list[Line], answers: list[Answer | None], by: str | None, digest: str
) -> dict[tuple[int, str], list[Change]]:
    """By turn and person. Answers go to whoever the batch was for, unless someone else is named.

    An answer that differs from an earlier line's for the same row takes a later turn, so that it stands.
    """
    rows = read_rows(db, (line.position for line in lines), read_classes(db))
    known = cache(partial(known_person, db))
    seen_before = any(entry.path == digest for row in rows.values() for entry in row.entries)
    news: dict[tuple[int, str], dict[int, Change]] = defaultdict(dict)
    turns: dict[int, tuple[int, Answer | None]] = {}
    said: dict[tuple[str, int], Answer | None] = {}
    for line, answer in zip(lines, answers, strict=True):
        row = rows[line.position]
        try:
            loan = _loan(row, line, by)
            person = known(line.person or by or (loan and loan.person) or person_named(None))
            if said.setdefault((person, line.position), answer) != answer:
                raise InputError("it is in the file twice, with different labels: keep one")
        except InputError as error:
            raise InputError(f"{line.name}: {error}") from error
        change = verdict(line.position, answer, loan, False)
        if not _is_known(change, row, person, seen_before, line.exported):
            turn, earlier = turns.get(line.position, (0, change.classes))
            turn += earlier != change.classes
            turns[line.position] = turn, change.classes
            news[turn, person][line.position] = change
    return {key: list(news[key].values()) for key in sorted(news, key=lambda key: key[0])}


def _is_known(change: Change, row: Row, person: str, seen_before: bool, exported: bool) -> bool:
    """A cell is news only if it changed since its file was last added, whatever was corrected since."""
    if exported:
        return any(entry.classes == change.classes for entry in row.entries if entry.event == "answer")
    filed = [entry for entry in row.entries if entry.origin == "file"]
    if seen_before and any(entry.classes == change.classes for entry in filed):
        return True
    own = [entry for entry in filed if entry.person == person and entry.batch == change.batch]
    return bool(own) and own[-1].classes == change.classes


def _loan(row: Row, line: Line, by: str | None) -> log.Entry | None:
    if line.batch is None:
        return row.latest_loan(line.person or by) or row.latest_loan()
    loans = [entry for entry in row.entries if entry.event in ("lend", "share") and entry.batch == line.batch]
    if not loans:
        raise InputError(
            "its row_key was changed, or comes from a copy of this project: use the file as it went out"
        )
    return loans[0]
