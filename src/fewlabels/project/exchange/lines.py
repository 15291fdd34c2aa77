"""One question's answers in a returned file."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from fewlabels.answers import Answer
from fewlabels.answers.classes import ClassList
from fewlabels.answers.form import as_cell, spells
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.own_columns import NOT_ASKED
from fewlabels.errors import InputError, option
from fewlabels.project.exchange import keys, old_exports
from fewlabels.project.exchange.label_studio_exports import GROUND_TRUTH, PERSON
from fewlabels.project.exchange.returned import ReturnedFile
from fewlabels.store.classes import classes_when_sent, read_classes
from fewlabels.store.log import corrected_in_exports
from fewlabels.store.workspace import Workspace

Take: TypeAlias = Literal["changed", "all"] | None
CHUNK_LINES = 50_000


@dataclass(slots=True, eq=False)
class Line:
    """What one line says to the question."""

    index: int
    position: int
    cell: Any
    """As it stands in the file."""
    label: Any
    """The same, with today's names for its classes."""
    batch: int | None = None
    export: int | None = None
    """The revision at which it went out, if in an export."""
    person: str | None = None
    """Who answered, where the file says."""
    ruling: bool = False
    sent: str | None = None
    """For a label cell of an export, the code of what went out. It is stored only when the user agrees."""
    as_sent: bool = False
    """Whether that cell is unchanged. It may yet take back a correction that the file brought earlier."""
    outdated: Answer | None = None
    """Its answer, if that names a class which was split or removed after the file went out."""

    @property
    def holds_guess(self) -> bool:
        return self.as_sent and keys.is_guess(self.sent or "")


@dataclass
class Reading:
    lines: list[Line] = field(default_factory=list)
    guesses: int = 0
    """Lines left out because they still hold the model's label."""
    unchanged: int = 0
    """Lines left out because they still hold the answer that went out."""


def read_lines(question: Workspace, file: ReturnedFile, take: Take) -> Reading:
    columns = file.answer_columns[question]
    corrected = file.filled(columns.correction)
    labelled = file.filled(columns.label) & ~corrected & ~_holding(file, columns.label, NOT_ASKED)
    file_keys = _keys_of(question, file, corrected | labelled, take)
    in_export, in_batch = file_keys.in_export, file_keys.in_batch
    names = _ClassNames(question, file_keys)

    def lines(chosen: np.ndarray, column: str | None, ruling: bool) -> Iterator[Line]:
        for index, cell in zip(chosen.tolist(), file.cells(column, chosen), strict=True):
            number = int(file_keys.numbers[index])
            batch, export = (number if kind[index] else None for kind in (in_batch, in_export))
            label = names.todays(cell, batch, export)
            line = Line(index, int(file.positions[index]), cell, label, batch, export, ruling=ruling)
            line.outdated = names.outdated(cell, batch, export)
            yield line

    guessed = labelled & ~in_export & _holding(file, columns.source, "model")
    reading = Reading(guesses=int(guessed.sum()))
    reading.lines += lines(np.flatnonzero(labelled & ~in_export & ~guessed), columns.label, ruling=False)
    reading.lines += lines(np.flatnonzero(corrected), columns.correction, ruling=True)
    if file.studio_aliases is not None:
        for line in reading.lines:
            line.person = file.table[PERSON].iat[line.index]
            line.ruling = bool(file.table[GROUND_TRUTH].iat[line.index])

    # An export may have millions of lines, so only those that may bring something are kept.
    with question.store.reading() as db:
        corrected_before = corrected_in_exports(db)
    confirmed = _holding(file, columns.source, "person")
    exported = np.flatnonzero(labelled & in_export)
    for chunk in np.split(exported, range(CHUNK_LINES, len(exported), CHUNK_LINES)):
        codes = file_keys.codes(chunk, question.number)
        for line, code in zip(lines(chunk, columns.label, ruling=True), codes, strict=True):
            line.sent = code
            line.as_sent = _is_as_sent(line, code, names.now) and not (
                keys.is_guess(code) and confirmed[line.index]
            )
            if not line.as_sent or line.position in corrected_before:
                reading.lines.append(line)
            elif line.holds_guess:
                reading.guesses += 1
            else:
                reading.unchanged += 1
    reading.lines.sort(key=lambda line: line.index)
    return reading


def _keys_of(question: Workspace, file: ReturnedFile, answered: np.ndarray, take: Take) -> keys.Keys:
    """A line with no key is an answer only if the user says so. An export of 0.1.0 gets the keys it lacks."""
    has_key = file.keys.positions >= 0
    if take == "all" or file.studio_aliases is not None or has_key[answered].all():
        return file.keys
    columns = file.answer_columns[question]
    is_export = take == "changed" or columns.source or columns.confidence
    may_be_old = is_export and not (has_key.any() or columns.correction or question.number)
    if may_be_old and (found := old_exports.keys_for(question, file)):
        return found
    where = file.name_of(int(np.argmax(answered & ~has_key))) if has_key.any() else "it"
    raise InputError(
        f"{where} has no row_key, so its labels may be the model's guesses, or be about other rows. If "
        f"people gave them for this project's rows, give {option('take all')}. If it was an export, put that "
        "column back, or keep only the corrected rows with their row_id and label"
    )


def _is_as_sent(line: Line, code: str, classes: ClassList) -> bool:
    if keys.has_same_text(line.cell, code):
        return True
    answer = keys.sent_answer(code, classes)
    return answer is not None and spells(line.label, answer, classes)


def _holding(file: ReturnedFile, column: str | None, word: str) -> np.ndarray:
    if column is None:
        return np.zeros(len(file.table), dtype=bool)
    return (as_text(file.table[column]).to_pandas().str.strip().str.lower() == word).to_numpy(dtype=bool)


class _ClassNames:
    """A name in a file means the class that had it when the file went out, even if another has it now."""

    def __init__(self, question: Workspace, file_keys: keys.Keys) -> None:
        batches, exports = (
            np.unique(file_keys.numbers[kind]) for kind in (file_keys.in_batch, file_keys.in_export)
        )
        sendings = [
            *((each, None) for each in batches.tolist()),
            *((None, each) for each in exports.tolist()),
        ]
        with question.store.reading() as db:
            self.now = read_classes(db)
            self._then = {sending: classes_when_sent(db, *sending) for sending in sendings}
        self._seen: dict[tuple[str, int | None, int | None], str] = {}

    def todays(self, cell: Any, batch: int | None, export: int | None) -> Any:
        if (then := self._then.get((batch, export))) is None:
            return cell
        if (key := (as_cell(cell), batch, export)) not in self._seen:
            self._seen[key] = as_cell([self._todays_name(name, then) for name in then.names_in(key[0])])
        return self._seen[key]

    def outdated(self, cell: Any, batch: int | None, export: int | None) -> Answer | None:
        if (then := self._then.get((batch, export))) is None or not self.now.retired:
            return None
        found = [then.find(name.strip(), as_text=True) for name in then.names_in(as_cell(cell))]
        answer = tuple(sorted({each.number for each in found if each}))
        return answer if all(found) and self.now.current_answer(answer) is None else None

    def _todays_name(self, name: str, then: ClassList) -> Any:
        found = then.find(name.strip(), as_text=True)
        number = self.now.current(found.number) if found else None
        return name if number is None else self.now[number].name
