"""The `row_key` of a line in a file, which proves its project and row, and says what went out in it.

A batch's is `k<project>-<batch>-<position>`. An export's is `x<project>-<revision>-<position>-<sent>`, so a
correction is found without any record of the export. A row from outside the project has `new-<number>`.
"""

import re
import zlib
from typing import Any, NamedTuple

from fewlabels.answers import Answer
from fewlabels.answers.classes import ClassList
from fewlabels.answers.form import as_cell, spells
from fewlabels.errors import InputError, option

NEW_ROW = "new-"
_KEY = re.compile(r"(?:k|(x))([0-9a-f]{8})-(\d{1,18})-(\d{1,18})(?(1)-([ag][-+.\de_]*-[0-9a-f]{6}))")


class NotOurRows(InputError):
    """The file labels other rows than this project's, so it holds nothing that could be added."""


class Key(NamedTuple):
    number: int
    """The batch, or the revision at which the export went out."""
    position: int
    sent: str | None
    """For an export: `g` for a guess or `a` for an answer, then the label as stored, and its text's CRC."""

    @property
    def is_guess(self) -> bool:
        return self.sent is not None and self.sent[0] == "g"


def batch_key(project_id: str, batch: int, position: int) -> str:
    return f"k{project_id}-{batch}-{position}"


def export_key(project_id: str, revision: int, position: int, is_guess: bool, label_code: str) -> str:
    return f"x{project_id}-{revision}-{position}-{'g' if is_guess else 'a'}{label_code}"


def label_code(label: Any, classes: ClassList) -> str:
    answer = classes.parse(label, accept_new=False) or ()
    return f"{'_'.join(map(repr, answer))}-{_checksum(label)}"


def read_key(cell: Any, project_id: str, n_rows: int) -> Key:
    text = str(cell).strip().lower()
    if text.startswith(NEW_ROW):
        raise NotOurRows("it holds predictions for new rows: to bring those rows in, give it to `append`")
    if not (found := _KEY.fullmatch(text)):
        raise damaged(text)
    if found[2] != project_id:
        remedy = f"name that one with {option('path', '--project')}"
        if found[1]:
            raise NotOurRows(f"it is an export of another project: {remedy}")
        raise InputError(f"it is a batch of another project: {remedy}")
    if int(found[4]) >= n_rows:
        raise damaged(text)
    return Key(int(found[3]), int(found[4]), found[5])


def sent_answer(sent: str, classes: ClassList) -> Answer:
    parts = filter(None, sent[1:].rpartition("-")[0].split("_"))
    try:
        answer = tuple(int(part) if part.isdigit() else float(part) for part in parts)
        classes.label(answer)
    except (ValueError, TypeError, IndexError) as error:
        raise damaged(sent) from error
    return answer


def is_as_sent(cell: Any, sent: str, classes: ClassList) -> bool:
    """The checksum decides first, because the name that went out may belong to another class by now."""
    return sent.endswith(_checksum(cell)) or spells(cell, sent_answer(sent, classes), classes)


def damaged(text: str) -> InputError:
    return InputError(f"it has a damaged row_key, {text[:60]!r}: put it back, or delete that column")


def _checksum(label: Any) -> str:
    return f"{zlib.crc32(as_cell(label).encode(errors='replace')) & 0xFFFFFF:06x}"
