"""The passages of long texts that decide: the model's best ones, and the words that people mark."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fewlabels.answers.spelling import is_blank
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.own_columns import DECIDING_PAGE, DECIDING_PASSAGE
from fewlabels.errors import InputError
from fewlabels.store.evidence import add_evidence, standing_evidence
from fewlabels.store.workspace import Workspace, question_named

if TYPE_CHECKING:
    from fewlabels.project.model_cache import ModelCache

SHOWN = 3
LONG_TEXT = 3_000
"""From this many characters, a person is shown a text's best passages first."""
LONGEST_MARK = 5_000
GAP = "\n[…]\n"
NO_TEXT = "[No text could be read. Open the document, if there is one, or skip this row.]"
LIKELY_PASSAGES = "likely_passages"
_ROWS_AT_ONCE = 200
_OPENING, _MOST_SENT = 600, 40


@dataclass(frozen=True)
class Passage:
    text: str
    start: int
    end: int
    """`text` is `cell[start:end]`, in the row's cell of `column`."""
    score: float
    """From 0 to 1: how strongly the passage shows a class. It is 1 for marked words, and 0 with no model."""
    column: str
    page: int | None = None
    """Counting from 1, in a text that has pages."""
    label: Any = None
    """The class that it speaks for."""


def best_passages(
    models: ModelCache, positions: Sequence[int], n: int = SHOWN, *, with_marks: bool = True
) -> list[list[Passage]]:
    """For each row its n best passages, best first. Words that a person marked come before the model's."""
    from fewlabels.features.texts import passages as in_pieces
    from fewlabels.learning.passages import passage_model

    workspace, encoder = models.workspace, models.features().encoder
    snapshot = workspace.snapshot()
    with models.training_set(snapshot, needs_model=False) as training_set:
        model, names = passage_model(training_set.learner, training_set.labels), training_set.labels.names
    with workspace.store.reading() as db:
        marks = standing_evidence(db, snapshot) if with_marks else {}
    split = encoder.passages.split if encoder.passages else lambda text: in_pieces(text, 500)

    def of_row(position: int, cells: Mapping[str, str]) -> list[Passage]:
        found = [each for name, cell in cells.items() for each in _located(name, cell, split(cell))]
        if model and encoder.passages and found:
            column, chances = model.view.scorer.explain(encoder.passages.features([p.text for p in found]))
            found = [
                replace(found[at], score=float(chances[at]), label=names[column] if names else None)
                for at in np.argsort(-chances, kind="stable")[: 2 * n]
            ]
        if position in marks and (marked := _find(cells, marks[position])):
            found = [marked, *(each for each in found if not _overlap(each, marked))]
        return [_with_page(each, cells[each.column]) for each in found[:n]]

    chunks = (positions[start : start + _ROWS_AT_ONCE] for start in range(0, len(positions), _ROWS_AT_ONCE))
    return [of_row(*pair) for chunk in chunks for pair in zip(chunk, _texts(workspace, chunk), strict=True)]


def to_read(models: ModelCache, positions: Sequence[int]) -> list[list[Passage]]:
    """The passages to point a person to: the best ones for each of the project's questions, taking turns.

    A row of a random sample gets none. Its answer tests the model, and a person who read only where the model
    points would miss just what the model misses.
    """
    from fewlabels.project.goal_checks import measuring

    questions = models.workspace.questions()
    drawn = {position for question in questions for position in measuring(question, list(positions))}
    others = [position for position in positions if position not in drawn]
    by_question = [best_passages(models.about(question), others) for question in questions]
    kept: dict[int, list[Passage]] = {position: [] for position in positions}
    for position, *found in zip(others, *by_question, strict=True):
        for passage in chain.from_iterable(zip_longest(*found)):
            if passage and passage.score and not any(_overlap(passage, other) for other in kept[position]):
                kept[position].append(passage)
    return [kept[position] for position in positions]


def for_batch(models: ModelCache, positions: Sequence[int], rows: pd.DataFrame) -> pd.DataFrame:
    """A batch's rows, where a long document's best passages take the place of its text.

    A long text that has no file to open stays whole, and gets its passages in a column before it.
    """
    from fewlabels.data.media import document_columns

    roles = models.workspace.roles()
    texts = {name: as_text(rows[name]).to_pylist() for name in rows.columns if roles.get(name) == "text"}
    is_long = any(len(cell) > LONG_TEXT for cells in texts.values() for cell in cells)
    found = to_read(models, positions) if is_long else [[] for _ in positions]
    rows, extracted = rows.copy(), document_columns(roles).values()
    for name in texts.keys() & extracted:
        own = ([each for each in passages if each.column == name] for passages in found)
        rows[name] = list(map(_shortened, texts[name], own))
    others = [_excerpt([each for each in passages if each.column not in extracted]) for passages in found]
    if any(others):
        rows.insert(0, LIKELY_PASSAGES, others)
    return rows


def for_export(models: ModelCache, positions: Sequence[int], labels: Sequence[Any]) -> pd.DataFrame:
    """Each row's deciding passage and its page. It is blank where it does not speak for the row's label."""
    is_number = not models.workspace.snapshot().classes
    deciding = []
    for found, label in zip(best_passages(models, positions, 1), labels, strict=True):
        named = label if isinstance(label, list | tuple) else [label]
        fits = found and found[0].score and (is_number or found[0].label in (None, *named))
        deciding.append(found[0] if fits else None)
    texts = pd.Series([each.text if each else None for each in deciding], dtype="string")
    pages = pd.Series([each.page if each else None for each in deciding], dtype="Int64")
    return pd.DataFrame({DECIDING_PASSAGE: texts, DECIDING_PAGE: pages})


def for_prompt(
    models: ModelCache, rows: Mapping[int, Mapping[str, str]], most_characters: int
) -> dict[int, Mapping[str, str]]:
    """Rows that fit a language model's prompt: of a long text, its start and its best passages in order."""
    roles = models.workspace.roles()
    long = [
        position
        for position, cells in rows.items()
        if sum(len(cell) for name, cell in cells.items() if roles.get(name) == "text") > most_characters
    ]
    fitted = dict(rows)
    # Marked words would give the answer away on the very rows that test the language model.
    best = best_passages(models, long, _MOST_SENT, with_marks=False) if long else []
    for position, found in zip(long, best, strict=True):
        cells = rows[position]
        name = max((each for each in cells if roles.get(each) == "text"), key=lambda each: len(cells[each]))
        room = most_characters - sum(len(cell) for each, cell in cells.items() if each != name) - _OPENING
        own = [each for each in found if each.column == name and each.score and each.end > _OPENING]
        fitting = np.cumsum([len(each.text) + len(GAP) for each in own]).searchsorted(room)
        if kept := sorted(own[:fitting], key=lambda each: each.start):
            fitted[position] = {**cells, name: GAP.join([cells[name][:_OPENING], *(p.text for p in kept)])}
    return fitted


def _shortened(text: str, passages: Sequence[Passage]) -> str:
    if len(text) <= LONG_TEXT:
        return text or NO_TEXT
    if passages:
        return (
            f"{_excerpt(passages)}\n[These are the likeliest passages. If none decides, open the document.]"
        )
    return f"{text[:_OPENING]}\n[This is only the start. Open the document, and judge all of it.]"


def _excerpt(passages: Sequence[Passage]) -> str:
    """A PDF's lines would break anywhere in a cell, so they are joined."""
    pages = (f"[page {each.page}] " if each.page else "" for each in passages)
    return GAP.join(page + " ".join(each.text.split()) for page, each in zip(pages, passages, strict=True))


def checked_evidence(
    questions: Sequence[Workspace],
    answers: Mapping[Any, Any] | pd.Series | pd.DataFrame,
    evidence: Mapping[Any, Any],
) -> list[tuple[Workspace, int, str]]:
    """Each mark's question, position and words, as the row's text spells them."""
    if not hasattr(evidence, "items"):
        raise InputError("evidence is a mapping from id to words of that row's text")
    given = {id_: said for id_, said in evidence.items() if not is_blank(said)}
    told = answers.to_dict("index") if isinstance(answers, pd.DataFrame) else answers
    pairs = list(told.items()) if hasattr(told, "items") else []
    by_position = dict(
        zip(questions[0].positions_of(id_ for id_, _ in pairs), (said for _, said in pairs), strict=True)
    )
    positions, marks = questions[0].positions_of(given), []
    for position, cells, (id_, said) in zip(
        positions, _texts(questions[0], positions), given.items(), strict=True
    ):
        answer = by_position.get(position)
        answered = list(map(str, answer)) if isinstance(answer, Mapping) else [questions[0].name]
        if not isinstance(said, Mapping) and len(answered) > 1:
            raise InputError(
                f"nothing was stored: row {id_!r} answers several questions, so name the one that the "
                f"evidence is for, as in {{{id_!r}: {{{answered[0]!r}: …}}}}"
            )
        for name, words in (said if isinstance(said, Mapping) else dict.fromkeys(answered, said)).items():
            question = question_named(questions, name)
            if is_blank(answer) or question not in [question_named(questions, each) for each in answered]:
                raise InputError(f"nothing was stored: row {id_!r} has evidence but no answer: give both")
            if not isinstance(words, str) or len(words) > LONGEST_MARK:
                raise InputError(
                    f"nothing was stored: row {id_!r}: evidence is a text of at most {LONGEST_MARK:,} "
                    "characters: mark only the words that decide"
                )
            if (found := _find(cells, words)) is None:
                raise InputError(
                    f"nothing was stored: the text of row {id_!r} lacks {words!r:.80}: copy the words from it"
                )
            marks.append((question, position, found.text))
    return marks


def store_evidence(marks: Sequence[tuple[Workspace, int, str]], person: str) -> None:
    """Each mark joins the answer that the person has just given."""
    for question, position, words in marks:
        row = question.snapshot().rows.get(position)
        if own := [each for each in (row.told if row else ()) if each.person == person]:
            with question.store.writing() as db:
                add_evidence(db, own[-1], words)


def _texts(workspace: Workspace, positions: Sequence[int]) -> list[dict[str, str]]:
    table = workspace.contents().table(positions)
    names = [name for name, role in workspace.roles().items() if role == "text" and name in table]
    if not names:
        raise InputError("the project has no column of text, so it has no passages")
    columns = [as_text(table[name]).to_pylist() for name in names]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _located(column: str, cell: str, pieces: Sequence[str]) -> list[Passage]:
    found, end = [], 0
    for piece in pieces:
        start = cell.index(piece, end)
        found.append(Passage(piece, start, end := start + len(piece), 0.0, column))
    return found


def _find(cells: Mapping[str, str], words: str) -> Passage | None:
    """Copying changes line breaks and spaces, so those and the letter case need not agree."""
    pattern = re.compile(r"\s*".join(map(re.escape, words.split())), re.IGNORECASE)
    for column, cell in cells.items():
        if (match := pattern.search(cell)) and match[0]:
            return Passage(match[0], *match.span(), 1.0, column)
    return None


def _overlap(one: Passage, other: Passage) -> bool:
    return one.column == other.column and one.start < other.end and other.start < one.end


def _with_page(passage: Passage, cell: str) -> Passage:
    from fewlabels.data.files.documents import PAGE_BREAK

    return (
        replace(passage, page=1 + cell.count(PAGE_BREAK, 0, passage.start)) if PAGE_BREAK in cell else passage
    )
