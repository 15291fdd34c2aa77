"""Files that go out: a batch to fill in, and every row with its label."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from fewlabels.answers.form import AnswerForm, as_cell
from fewlabels.data.files import writers
from fewlabels.data.files.own_columns import (
    COMMENT,
    CONFLICT,
    CORRECTION,
    NOT_ASKED,
    RIS_RECORD,
    Layout,
    QuestionColumns,
    columns_to_withhold,
    free_name,
    without_our_names,
)
from fewlabels.errors import InputError, option
from fewlabels.project import hints, passages
from fewlabels.project.assignments import LentBatch, release
from fewlabels.project.exchange import doubts, keys, label_studio_tasks
from fewlabels.project.exchange.overwriting import require_writable
from fewlabels.project.predictions import LabelledRows, guessed_targets
from fewlabels.store import exports, settings
from fewlabels.store.comments import read_comments
from fewlabels.store.files import digest_of
from fewlabels.store.workspace import Workspace

if TYPE_CHECKING:
    from fewlabels.data import Dataset
    from fewlabels.pool import Ints
    from fewlabels.project.model_cache import ModelCache

CHUNK_ROWS = 131_072
CONFIDENCE_DECIMALS = 4

PicturePaths: TypeAlias = Callable[[list[Any]], Mapping[str, list[Path | None]]]
"""From ids to the files that each column of pictures names."""


def require_batch_paths(
    workspace: Workspace, paths: Iterable[Path], overwrite: bool, picture_paths: PicturePaths
) -> None:
    for path in paths:
        if label_studio_tasks.is_for_tasks(path):
            forms = _forms(workspace.questions())
            label_studio_tasks.require_writable(workspace, path, forms, bool(picture_paths([])), overwrite)
        else:
            writers.format_of(path, to_fill_in=True)
            require_writable(workspace, path, overwrite=overwrite)


def write_batches(
    workspace: Workspace,
    batches: Mapping[Path, LentBatch],
    picture_paths: PicturePaths,
    models: ModelCache,
    keep_guesses: bool = True,
) -> None:
    """An empty batch makes no file, and one that is not written is released.

    With `keep_guesses`, the guesses for a CSV batch are kept, by which `add` sees if its answers were moved.
    """
    unwritten = [(path, batch) for path, batch in batches.items() if batch.ids]
    try:
        while unwritten:
            path, batch = unwritten[-1]
            _write_batch(workspace, batch, path, picture_paths(batch.ids), models, keep_guesses)
            unwritten.pop()
    finally:
        for _, batch in unwritten:
            release(workspace, batch=batch.number)


def _write_batch(
    workspace: Workspace,
    batch: LentBatch,
    path: Path,
    pictures: Mapping[str, list[Path | None]],
    models: ModelCache,
    keep_guesses: bool,
) -> None:
    assert batch.number is not None
    questions, positions = workspace.questions(), workspace.positions_of(batch.ids)
    row_keys = [keys.batch_key(workspace.id, batch.number, position) for position in positions]
    rows = workspace.contents().table(positions)
    rows = rows.drop(columns=columns_to_withhold(roles := workspace.roles()), errors="ignore")
    # Imported labels would sway a second opinion, and their column, left blank, would draw the answers.
    rows = rows.drop(columns=[name for name in rows.columns if roles.get(name) == "label"])
    forms = _forms(questions)
    if label_studio_tasks.is_for_tasks(path):
        label_studio_tasks.write(workspace, path, batch.ids, row_keys, rows, forms, pictures)
        return
    rows, answers = passages.for_batch(models, positions, rows), {}
    for question, name in zip(questions, forms, strict=True):
        if asked := {loan.position for loan in question.snapshot().loans if loan.batch == batch.number}:
            answers[name] = ["" if position in asked else NOT_ASKED for position in positions]
            if (
                keep_guesses
                and len(asked) >= doubts.FEWEST_CHECKED
                and writers.format_of(path) in (".csv", ".tsv")
            ):
                _keep_guesses(models.about(question), batch.number, positions)
    comment = free_name(COMMENT, roles)
    own = without_our_names(rows, also=[*forms, comment])
    frame = pd.concat([pd.DataFrame({"row_id": batch.ids} | answers), own], axis="columns")
    forms = {name: forms[name] for name in answers}
    guidelines = workspace.store.get(settings.GUIDELINES)
    layout = Layout(list(forms), forms, comment, is_batch=True, guidelines=guidelines, pictures=pictures)
    writers.write([frame.assign(**{comment: "", "row_key": row_keys})], path, layout)


def _keep_guesses(models: ModelCache, batch: int, positions: list[int]) -> None:
    question = models.workspace
    snapshot = question.snapshot()
    if len(snapshot.answers) >= doubts.FEWEST_LABELS and not models.missing_model():
        means = guessed_targets(models, snapshot, positions)
        with question.store.writing(revises=False) as db:
            classes = [each.number for each in snapshot.classes]
            exports.save_guesses(db, batch, exports.Guesses(positions, classes, means.tolist()))


def _forms(questions: Sequence[Workspace]) -> dict[str, AnswerForm]:
    """Each of the project's questions, under the name of its column."""
    forms = {}
    for question in questions:
        now = question.snapshot()
        conditions = [
            f"{earlier.name} is "
            + " or ".join(str(each.earlier.class_list[n].name) for n in sorted(each.classes))
            for (earlier, _), each in zip(question.only_if, now.conditions, strict=True)
        ]
        condition = f"Only if {' and '.join(conditions)}." if conditions else ""
        name = _naming(question.name, len(questions)).label
        forms[name] = AnswerForm.of(now.class_list, now.classes, condition)
    return forms


def export_project(
    questions: Sequence[ModelCache], path: Path | None, probabilities: bool = False
) -> pd.DataFrame | None:
    """Every row with its labels, hints and comments, written to `path` or else returned."""
    workspace = questions[0].workspace
    everyone, contents, roles = workspace.questions(), workspace.contents(), workspace.roles()
    is_ris = path is not None and writers.format_of(path) == ".ris"
    if is_ris and len(questions) > 1:
        raise InputError(
            f"a reference holds one label: choose it with {option('question(NAME)', '--question')}"
        )
    # A file that may come back must say which question it is about.
    comes_back = path is not None and not (is_ris and len(everyone) > 1)
    labelled, names = {}, {}
    for models in questions:
        question = models.workspace
        with_classes = len(questions) == 1 or bool(question.snapshot().classes)
        labelled[question] = LabelledRows.of_project(question, models, probabilities and with_classes)
        names[question] = _naming(question.name, len(everyone if comes_back else questions))
    corrections = {each: free_name(names[each].name_of(CORRECTION), roles) for each in labelled if comes_back}
    comment, comments = free_name(COMMENT, roles), _comments(workspace)
    first, encoder = labelled[workspace], questions[0].features().encoder
    documents, with_passages = (
        encoder.documents,
        encoder.has_long_documents or bool(encoder.documents and encoder.passages),
    )
    order = next((each.order for each in labelled.values() if each.order is not None), np.arange(len(first)))

    def chunks() -> Iterator[pd.DataFrame]:
        for positions in _slices(order):
            ours = pd.DataFrame({"row_id": contents.ids_at(positions)})
            codes = [[keys.NO_LABEL] * len(positions)] * len(everyone)
            for question, rows in labelled.items():
                frame = _label_columns(rows, positions)
                frame = frame.join(hints.export_columns(question, positions).reset_index(drop=True))
                if with_passages:
                    deciding = passages.for_export(
                        questions[0].about(question), positions.tolist(), frame["label"].tolist()
                    )
                    frame = frame.join(
                        deciding if documents else deciding.drop(columns=passages.DECIDING_PAGE)
                    )
                ours = ours.join(frame.rename(columns=names[question].name_of))
                if comes_back:
                    codes[question.number] = _label_codes(rows, frame)
                    ours[corrections[question]] = pd.Series(None, ours.index, "string")
                assert rows.conflicts is not None
                ours[free_name(names[question].name_of(CONFLICT), roles)] = rows.conflicts[positions]
            ours[comment] = pd.Series(positions).map(comments).astype("string")
            if comes_back:
                key = partial(keys.export_key, workspace.id, first.revision)
                ours["row_key"] = list(map(key, positions.tolist(), zip(*codes, strict=True)))
            own = contents.table(positions)
            own = own.drop(columns=list(documents.values())) if encoder.has_long_documents else own
            hinted = [name for name in ours.columns if roles.get(name) == "hint"]
            own = own.drop(columns=hinted, errors="ignore")
            yield _side_by_side(own, ours, path, [each.name for each in everyone] if everyone[1:] else [])

    forms = list(_forms(everyone).values())
    to_correct = {name: forms[question.number] for question, name in corrections.items()}
    return _deliver(
        workspace, chunks(), path, Layout([each.label for each in names.values()], to_correct, comment)
    )


def export_new_rows(
    workspace: Workspace | None, labelled: Mapping[str, LabelledRows], dataset: Dataset, path: Path | None
) -> pd.DataFrame | None:
    """Rows from outside with their labels, by question. A saved model has no `workspace`."""
    table = pd.DataFrame(index=range(len(dataset))) if dataset.as_typed is None else dataset.as_typed
    names = {question: _naming(question, len(labelled)) for question in labelled}

    def chunks() -> Iterator[pd.DataFrame]:
        for positions in _slices(np.arange(len(dataset))):
            ours = pd.DataFrame({"row_id": dataset.ids.take(positions)})
            for question, rows in labelled.items():
                ours = ours.join(_label_columns(rows, positions).rename(columns=names[question].name_of))
            if path:
                ours["row_key"] = [f"{keys.NEW_ROW}{position}" for position in positions.tolist()]
            yield _side_by_side(table.take(positions), ours, path)

    return _deliver(workspace, chunks(), path, Layout([each.label for each in names.values()]))


def _naming(question: str, n_questions: int) -> QuestionColumns:
    return QuestionColumns() if n_questions == 1 else QuestionColumns.among_several(question)


def _slices(positions: Ints) -> Iterator[Ints]:
    return (positions[start : start + CHUNK_ROWS] for start in range(0, len(positions), CHUNK_ROWS))


def _label_columns(labelled: LabelledRows, positions: Ints) -> pd.DataFrame:
    frame = labelled.frame(positions).round({"confidence": CONFIDENCE_DECIMALS})
    return frame[list(dict.fromkeys(["label", "label_source", *frame]))]


def _label_codes(labelled: LabelledRows, frame: pd.DataFrame) -> list[str]:
    assert labelled.classes is not None
    codes: dict[tuple[str, bool], str] = {}
    guessed, unlabelled = (frame["label_source"] == "model").tolist(), frame["label"].isna().tolist()
    found = []
    for label, is_guess, is_missing in zip(frame["label"].tolist(), guessed, unlabelled, strict=True):
        if not is_missing and (key := (as_cell(label), is_guess)) not in codes:
            codes[key] = keys.label_code(
                label, labelled.classes.parse(label, accept_new=False) or (), is_guess
            )
        found.append(keys.NO_LABEL if is_missing else codes[key])
    return found


def _comments(workspace: Workspace) -> dict[int, str]:
    """By position, each on a line of its own."""
    texts = defaultdict(list)
    with workspace.store.reading() as db:
        for comment in read_comments(db):
            texts[comment.position].append(comment.text)
    return {position: "\n".join(own) for position, own in texts.items()}


def _side_by_side(
    own: pd.DataFrame, ours: pd.DataFrame, path: Path | None, reserved: Sequence[str] = ()
) -> pd.DataFrame:
    if RIS_RECORD in own and not (path and writers.format_of(path) == ".ris"):
        records = own[RIS_RECORD].dropna().astype(str)
        own = own.drop(columns=RIS_RECORD) if records.str.startswith("TY  - ").all() else own
    own = without_our_names(own, also=[*ours, *reserved])
    return pd.concat([own.reset_index(drop=True), ours], axis="columns")


def _deliver(
    workspace: Workspace | None, chunks: Iterator[pd.DataFrame], path: Path | None, layout: Layout
) -> pd.DataFrame | None:
    if path is None:
        return pd.concat(chunks, ignore_index=True)

    def record(draft: Path) -> None:
        """So that it may be replaced while untouched. A full or read-only project disk stops no export."""
        if workspace:
            with suppress(OSError), workspace.store.writing(revises=False) as db:
                exports.note_exported(db, path, digest_of(draft))

    writers.write(chunks, path, layout, when_whole=record)
    return None
