"""The `row_key` of a line in a file. It names the project and the row, and says what went out in the line.

A batch's key is `k<project>-<batch>-<position>`. An export's is `x<project>-<revision>-<position>-<sent>`, so
a changed label is found without any record of the export. `<sent>` has a code for each question, joined by
`~`: `g` for a guess or `a` for an answer, then the label as stored and a checksum of its text; or `n` where
the row had no label. A row from outside the project has the key `new-<number>`.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.answers import Answer
from fewlabels.answers.classes import ClassList
from fewlabels.answers.form import as_cell
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.names import match_name
from fewlabels.errors import InputError, option

NEW_ROW = "new-"
NO_LABEL = "n"
_CODE = rf"(?:[ag][-+.\de_]*-[0-9a-f]{{6}}|{NO_LABEL})"
_ROW = r"[0-9a-f]{8}-\d{1,18}-\d{1,18}"
_KEY_OR_BLANK = rf"^(?:k{_ROW}|x{_ROW}-{_CODE}(?:~{_CODE})*|)$"
_PARTS = r"^.{9}-(?P<number>\d+)-(?P<position>\d+)-?(?P<sent>.*)"


class NotOurRows(InputError):
    """The file labels other rows than this project's, so it holds nothing that could be added."""


@dataclass(frozen=True)
class Keys:
    """A file's keys as arrays, since an export may have millions."""

    positions: np.ndarray
    """-1 for a line with no key."""
    numbers: np.ndarray
    """The batch, or the revision at which the export went out."""
    sent: pa.Array
    """Empty, except in an export."""

    @cached_property
    def in_export(self) -> np.ndarray:
        return pc.not_equal(self.sent, "").to_numpy(zero_copy_only=False)

    @cached_property
    def in_batch(self) -> np.ndarray:
        return (self.positions >= 0) & ~self.in_export

    def count_questions(self) -> int:
        """How many questions the project had when the export went out."""
        return 1 + pc.max(pc.count_substring(self.sent, "~")).as_py() if self.in_export.any() else 0

    def codes(self, lines: np.ndarray, question: int) -> list[str]:
        """What went out for one question in these lines of an export."""
        codes = [sent.split("~") for sent in self.sent.take(lines).to_pylist()]
        return [each[question] if question < len(each) else NO_LABEL for each in codes]


def batch_key(project_id: str, batch: int, position: int) -> str:
    return f"k{project_id}-{batch}-{position}"


def export_key(project_id: str, revision: int, position: int, codes: Sequence[str]) -> str:
    return f"x{project_id}-{revision}-{position}-{'~'.join(codes)}"


def label_code(label: Any, answer: Answer, is_guess: bool) -> str:
    return f"{'g' if is_guess else 'a'}{'_'.join(map(repr, answer))}-{_checksum(label)}"


def is_guess(code: str) -> bool:
    return code[0] == "g"


def has_same_text(cell: Any, code: str) -> bool:
    return code.endswith(_checksum(cell))


def sent_answer(code: str, classes: ClassList) -> Answer | None:
    if code == NO_LABEL:
        return None
    parts = filter(None, code[1:].rpartition("-")[0].split("_"))
    try:
        answer = tuple(int(part) if part.isdigit() else float(part) for part in parts)
        classes.label(answer)
    except (ValueError, TypeError, IndexError) as error:
        raise _damaged(code) from error
    return answer


def read_keys(column: pd.Series, project_id: str, n_rows: int) -> Keys:
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(column)))
    if pc.any(pc.starts_with(texts, NEW_ROW)).as_py():
        raise NotOurRows("it holds predictions for new rows: to bring those rows in, give it to `append`")
    if len(damaged := texts.filter(pc.invert(pc.match_substring_regex(texts, _KEY_OR_BLANK)))):
        raise _damaged(damaged[0].as_py())
    if len(foreign := texts.filter(pc.invert(pc.match_substring_regex(texts, f"^(?:.{project_id}|$)")))):
        remedy = f"name that one with {option('path', '--project')}"
        if foreign[0].as_py().startswith("x"):
            raise NotOurRows(f"it is an export of another project: {remedy}")
        raise InputError(f"it is a batch of another project: {remedy}")
    numbers, positions, sent = pc.extract_regex(texts, _PARTS).flatten()
    numbers, positions = (each.cast(pa.int64()).fill_null(-1).to_numpy() for each in (numbers, positions))
    if (positions >= n_rows).any():
        raise _damaged(texts[int(positions.argmax())].as_py())
    return Keys(positions, numbers, sent.fill_null(""))


def count_own_rows(table: pd.DataFrame | None, project_id: str) -> int:
    """How many lines went out from this project, in a batch or an export."""
    return 0 if table is None else _count_keys(table, f"[kx]{project_id}-")


def is_batch(table: pd.DataFrame) -> bool:
    return _count_keys(table, "k") > 0


def _count_keys(table: pd.DataFrame, start: str) -> int:
    if not (column := match_name("row_key", table.columns)):
        return 0
    found = pc.match_substring_regex(as_text(table[column]), rf"^\s*{start}", ignore_case=True)
    return pc.sum(found).as_py() or 0


def _damaged(text: str) -> InputError:
    return InputError(f"it has a damaged row_key, {text[:60]!r}: put it back from the file as it went out")


def _checksum(label: Any) -> str:
    return f"{zlib.crc32(as_cell(label).encode(errors='replace')) & 0xFFFFFF:06x}"
