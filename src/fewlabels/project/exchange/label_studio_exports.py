"""Label Studio's JSON, JSON-MIN and CSV exports, as the table of a batch that has come back."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd

from fewlabels.answers.classes import ClassList
from fewlabels.answers.form import AnswerForm, as_cell
from fewlabels.answers.spelling import SKIP, is_blank
from fewlabels.errors import InputError
from fewlabels.project.exchange.label_studio_tasks import PICTURE, RESERVED, TEXT
from fewlabels.store.classes import read_classes
from fewlabels.store.database import Database
from fewlabels.store.exports import ALIASES
from fewlabels.store.log import is_person
from fewlabels.store.workspace import Workspace

PERSON, GROUND_TRUTH = "row_person", "row_is_ground_truth"


class Annotation(NamedTuple):
    row_id: Any
    row_key: Any
    label: Any = None
    names: tuple[str, ...] = ()
    """What the export calls its author, best first."""
    number: str | None = None
    time: Any = None
    ground_truth: bool = False


def is_export(table: pd.DataFrame, own_columns: Collection[str]) -> bool:
    """Rows that once came out of Label Studio bring its columns into any batch, but never a task's text."""
    if "row_id" not in table and "row_key" not in table:
        return "annotations" in table
    return "annotator" in table and (TEXT in table or ("id" in table and "annotator" not in own_columns))


def as_batch(
    questions: Sequence[Workspace], table: pd.DataFrame, own_columns: Collection[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """A line for each answer, with its `PERSON` and `GROUND_TRUTH`; and every alias known afterwards."""
    controls = ["label"] if len(questions) == 1 else [each.name for each in questions]
    if not any(_has_control(table, name) for name in controls[1:]) and _has_control(table, "label"):
        controls = ["label"]  # the tasks went out while there was one question
    with questions[0].store.reading() as db:
        parts = [
            _annotations(
                table, read_classes(db.about(question.number)), own_columns, control, len(controls) == 1
            ).rename(columns={"label": f"answer {question.number}"})
            for question, control in zip(questions, controls, strict=False)
        ]
        found = pd.concat(parts, ignore_index=True)
        found["person"], aliases = _people(db, found)
    names = {f"answer {each.number}": each.name if len(questions) > 1 else "label" for each in questions}
    answered = found.filter(list(names)).notna().any(axis="columns")
    found = pd.concat([found[answered], found[~answered]], ignore_index=True)
    found = found[(found.index < answered.sum()) | ~found.duplicated(["row_id", "row_key"])]
    found = (
        found.drop(columns=["names", "number", "time"])
        .rename(columns={"person": PERSON, "ground_truth": GROUND_TRUTH})
        .rename(columns=names)
    )
    return found.reset_index(drop=True), aliases


def _has_control(table: pd.DataFrame, name: str) -> bool:
    if "annotations" not in table:
        return any(column == name or column.startswith(f"{name}.") for column in table.columns)
    return any(f"'from_name': {name!r}" in repr(each) for each in table["annotations"])


def _annotations(
    table: pd.DataFrame, classes: ClassList, own_columns: Collection[str], control: str, alone: bool
) -> pd.DataFrame:
    """Each person's annotation of each task that counts, oldest first. A task with none has a blank label.

    Where the question is `alone`, submitting nothing is an answer, and any control that fits will do.
    """
    form = AnswerForm.of(classes)
    is_flat = "row_id" in table or "row_key" in table
    if not is_flat and "data.row_id" not in table and "data.row_key" not in table:
        raise InputError("it has no row_id: import tasks from `fewlabels next --format label-studio`")
    try:
        annotations = (
            _flat(table, form, own_columns, control, alone)
            if is_flat
            else _nested(table, form, classes, control, alone)
        )
        found = pd.DataFrame(list(annotations), columns=Annotation._fields, dtype=object)
        found["time"] = pd.to_datetime(found["time"], utc=True, errors="coerce", format="mixed")
        blank = found["label"].isna()
        given = found[~blank].sort_values(["ground_truth", "time"], kind="stable")
        given = given.drop_duplicates(["row_id", "row_key", "names"], keep="last")
        return pd.concat([given, found[blank]], ignore_index=True)
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"it is not as Label Studio exports it ({error!r}): export again") from error


def _people(db: Database, annotations: pd.DataFrame) -> tuple[pd.Series, dict[str, str]]:
    """Who made each annotation, and every alias known afterwards.

    One export gives a user's number, and another their address. A user keeps the name that they first came
    under, and is known again by either, or by an annotation that both exports hold.
    """
    aliases = ALIASES.get(db)
    handles: dict[tuple[str, ...], list[str]] = {}
    for names, number, key in annotations[["names", "number", "row_key"]].to_numpy():
        if names:
            own = handles.setdefault(names, list(names))
            if number is not None and not is_blank(key):
                own.append(f"{key}#{number}")
    people: dict[tuple[str, ...], str] = {}
    for names, own in handles.items():
        known = [aliases[handle] for handle in own if handle in aliases]
        people[names] = next(iter(known or [name for name in names if is_person(db, name)]), names[0])
        aliases |= dict.fromkeys(own, people[names])
    return pd.Series(
        [people.get(names) for names in annotations["names"]], annotations.index, object
    ), aliases


def _nested(
    table: pd.DataFrame, form: AnswerForm, classes: ClassList, control: str, alone: bool
) -> Iterator[Annotation]:
    tasks = table.to_dict("records")
    annotations = [each for task in tasks for each in task["annotations"] or ()]
    parts = [part for each in annotations for part in each.get("result") or ()]
    control = _control(parts, form, classes) if alone else control
    for task in tasks:
        row = task.get("data.row_id"), task.get("data.row_key")
        yield Annotation(*row)
        for each in task["annotations"] or ():
            result = each.get("result")
            values = [part["value"] for part in result or () if part.get("from_name") == control]
            if each.get("was_cancelled"):
                label = SKIP
            elif values or (alone and result == []):
                label = _label([item for value in values for item in _listed(value[_field(form)])], form)
            else:
                continue  # only a comment, or a draft with no result
            truth = bool(each.get("ground_truth")) and label != SKIP
            yield Annotation(
                *row, label, _names(each.get("completed_by")), _text(each.get("id")), _time(each), truth
            )


def _control(parts: list[dict[str, Any]], form: AnswerForm, classes: ClassList) -> str:
    """The one named `label`; or, in a team's own configuration, the only one that gives such answers."""
    values: dict[str, list[Any]] = {}
    for part in parts:
        if part.get("from_name") == "label":
            return "label"
        if _field(form) in (part.get("value") or {}):
            values.setdefault(part["from_name"], []).extend(_listed(part["value"][_field(form)]))
    fitting = []
    for name, given in values.items():
        with suppress(InputError):
            for value in set(given):
                classes.parse(value, typed=True, accept_new=False)
            fitting.append(name)
    if values and len(fitting) != 1:
        raise InputError(
            f"it has no control named `label`, only {', '.join(map(repr, values))}: "
            "give that name to the one that holds the answer"
        )
    return fitting[0] if fitting else "label"


def _flat(
    table: pd.DataFrame, form: AnswerForm, own_columns: Collection[str], control: str, alone: bool
) -> Iterator[Annotation]:
    """A line for each annotation, or one with no annotator for a task with none. It has no ground truths."""
    ours = [name for name in (control, f"{control}.{_field(form)}") if name in table]
    task_fields = {"row_id", "row_key", "agreement", "history", TEXT, PICTURE, *RESERVED, *own_columns}
    others = [name for name in table.columns.drop(ours) if name.removesuffix("_original") not in task_fields]
    for line in table.to_dict("records"):
        names = _names(line["annotator"])
        if alone and names and not ours:
            raise InputError("it has no field `label`: export as JSON, or use the tasks' own configuration")
        given = [item for name in ours for item in _unwrapped(line[name], _field(form))]
        submitted_empty = alone and names and all(is_blank(line[name]) for name in others)
        label = _label(given, form) if given or submitted_empty else None
        if str(line.get("was_cancelled")).lower() == "true":
            label = SKIP
        number = _text(line.get("annotation_id"))
        yield Annotation(line.get("row_id"), line.get("row_key"), label, names, number, _time(line))


def _field(form: AnswerForm) -> str:
    return "number" if form.choices is None else "choices"


def _unwrapped(cell: Any, field: str) -> list[Any]:
    """One choice is written as itself. Several, and a number, are in an object, which CSV holds as JSON."""
    if isinstance(cell, str) and cell.removeprefix("[").startswith(f'{{"{field}"'):
        with suppress(ValueError):
            cell = json.loads(cell)
    return [
        inner for item in _listed(cell) for inner in _listed(item[field] if isinstance(item, dict) else item)
    ]


def _listed(cell: Any) -> list[Any]:
    return cell if isinstance(cell, list) else [] if is_blank(cell) else [cell]


def _label(given: list[Any], form: AnswerForm) -> Any:
    """As a batch file's cell. Submitting nothing skips the row, unless a row may have no class."""
    if form.several:
        return as_cell(given)
    return given[0] if len(given) == 1 else given or SKIP


def _names(user: Any) -> tuple[str, ...]:
    """A plain export gives a user's number, and a snapshot their address, with or without the number."""
    given = [
        _text(each) for each in ((user.get("email"), user.get("id")) if isinstance(user, dict) else [user])
    ]
    return tuple(f"label-studio-{name}" if name.isdigit() else name for name in given if name)


def _text(cell: Any) -> str | None:
    return None if is_blank(cell) else str(cell).removesuffix(".0")


def _time(annotation: Mapping[Any, Any]) -> Any:
    return annotation.get("updated_at") or annotation.get("created_at")
