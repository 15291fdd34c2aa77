"""The columns that fewlabels writes into batches and exports, and how to read such a file again."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fewlabels.answers.form import AnswerForm
from fewlabels.data.files.names import match_name, plain_name, words_of

OWN_COLUMNS = ("row_id", "label", "label_source", "confidence", "row_key")
ESTIMATES = ("confidence", "low", "high")
"""How sure an export's label is: the first for classes, the others for a number."""
PROBABILITY = "probability_"
CORRECTION, COMMENT, CONFLICT = "correction", "comment", "conflict"
UNFAMILIAR = "unfamiliar"
"""Marks new rows that are unlike those that the model learnt from. One column serves all questions."""
DECIDING_PASSAGE, DECIDING_PAGE = "deciding_passage", "deciding_page"
NOT_ASKED = "(not asked)"
"""Fills a batch's cell where the row needs no answer to that question."""
RIS_RECORD = "ris"
"""Holds each whole reference as RIS, so that none of its fields is lost when it is written back."""

FORMULA_START = r"'*[=+\-@\t\r]"
_GUARD = f"^'({FORMULA_START})"
_CONFIDENCE_WORDS = frozenset(("confidence", "conf", "probability", "prob", "proba", "p"))
_KEY_OF_A_GUESS = r"(?i)\s*(?:new-\d+|x[0-9a-f]{8}-\d+-\d+-g)"


class QuestionColumns(NamedTuple):
    """One question's columns: `label`, `confidence` and so on, or among several `NAME`, `NAME_confidence`."""

    label: str = "label"
    prefix: str = ""

    @classmethod
    def among_several(cls, question: str) -> "QuestionColumns":
        return cls(question, f"{question}_")

    def name_of(self, column: str) -> str:
        """What a column of a project with one question is called for this one."""
        named = {"label": self.label, "label_source": f"{self.label}_source", UNFAMILIAR: UNFAMILIAR}
        return named.get(column, self.prefix + column)

    def describes_label(self, name: str) -> bool:
        """Whether an export has this column to say where the label came from, or how sure it is."""
        rest = name.removeprefix(self.prefix) if name.startswith(self.prefix) else ""
        is_source = name == self.name_of("label_source")
        return is_source or rest in (*ESTIMATES, CONFLICT) or rest.startswith((PROBABILITY, "hint_"))


@dataclass(frozen=True)
class Layout:
    """What a writer must know of a table besides its cells."""

    labels: Collection[str] = ("label",)
    """The columns that hold labels. A list of classes is joined where the format has no lists."""
    forms: Mapping[str, AnswerForm] = field(default_factory=dict)
    """The columns that people fill in, with what they may answer."""
    comment: str | None = None
    is_batch: bool = False
    """In a batch's workbook only the cells to fill in can be edited, and very long text is cut short."""
    guidelines: str = ""
    pictures: Mapping[str, list[Path | None]] = field(default_factory=dict)
    """The files that a column names, to show beside it."""


def free_name(name: str, own: Collection[str]) -> str:
    """The name for a column of ours, such as `comment`. Where the data has one too, ours gives way."""
    is_taken = any(plain_name(each) == plain_name(name) and not is_own(each, own) for each in own)
    return f"fewlabels_{name}" if is_taken else name


def is_own(name: str, beside: Collection[str] = ()) -> bool:
    """Whether we wrote this column. `low` or `comment` is ours only `beside` an export's other columns."""
    if name.casefold().removesuffix("_original") in OWN_COLUMNS:
        return True
    if "label_source" not in beside and "row_key" not in beside:
        return False
    if (
        name.startswith(PROBABILITY)
        or name == UNFAMILIAR
        or (name in ESTIMATES and "confidence" not in beside)
    ):
        return True
    if name.endswith((DECIDING_PASSAGE, DECIDING_PAGE)):
        return True
    names = [each.removesuffix("_source") for each in beside if each.endswith("_source")]
    questions = [QuestionColumns(), *map(QuestionColumns.among_several, names)]
    exported = [each for each in questions if _written_as(each.name_of(CORRECTION), beside)]
    if not exported or not (comment := _written_as(COMMENT, beside)):
        return False
    return name == comment or any(
        name in (each.label, *(_written_as(each.name_of(own), beside) for own in (CONFLICT, CORRECTION)))
        or (bool(each.prefix) and each.describes_label(name))
        for each in exported
    )


def _written_as(name: str, columns: Collection[str]) -> str | None:
    return next((each for each in (f"fewlabels_{name}", name) if each in columns), None)


def is_our_file(names: Iterable[str]) -> bool:
    present = set(names)
    return "row_key" in present or {"row_id", "label"} <= present or {"label_source", "confidence"} <= present


def guessed_rows(table: pd.DataFrame) -> pd.Series:
    """Where an export's label went out as the model's: by `label_source`, or without it by `row_key`."""
    if source := match_name("label_source", table.columns):
        return table[source].astype(str).str.strip().str.lower() == "model"
    if key := match_name("row_key", table.columns):
        return table[key].astype(str).str.match(_KEY_OF_A_GUESS).fillna(False)
    return pd.Series(False, table.index)


def without_our_names(table: pd.DataFrame, also: Collection[str] = ()) -> pd.DataFrame:
    """A source column that has one of our names, or one in `also`, becomes `<name>_original`."""
    names, taken = list(table.columns), {name.casefold() for name in (*OWN_COLUMNS, *also)}
    for place, name in enumerate(names):
        if name.casefold() in taken:
            while name in names:
                name += "_original"
            names[place] = name
    return table.set_axis(names, axis="columns")


def remove_guard(table: pd.DataFrame) -> pd.DataFrame:
    """Take off the `'` that our CSV files put before text which a spreadsheet would run as a formula."""
    table = table.rename(columns=lambda name: re.sub(_GUARD, r"\1", name))
    for name, cells in table.items():
        if cells.str.startswith("'").any():
            table[name] = cells.str.replace(_GUARD, r"\1", regex=True)
    return table


def columns_to_withhold(roles: Mapping[str, str]) -> list[str]:
    """Hints, their confidence and files' folders would sway an answer. A raw reference only repeats it."""
    has_files = {"picture", "document"} & {*roles, *roles.values()}  # by name too, as they may be left out
    unused = {RIS_RECORD, *(["folder"] if has_files else [])}
    unused.update(name for name in roles if _CONFIDENCE_WORDS.intersection(words_of(name)[1:][-1:]))
    return [name for name, role in roles.items() if role == "hint" or (role == "left out" and name in unused)]


def columns_to_show(names: Iterable[str], roles: Mapping[str, str]) -> list[str]:
    """Not the withheld ones, nor the label that came with a row, nor a guess in an earlier export."""
    withheld = columns_to_withhold(roles)
    return [
        name
        for name in names
        if name not in withheld
        and roles.get(name) != "label"
        and not (is_own(name, roles) and roles.get(name) == "left out")
    ]
