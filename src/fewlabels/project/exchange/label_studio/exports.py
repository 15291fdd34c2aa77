"""Label Studio's JSON, JSON-MIN and CSV exports, as the table of a batch that has come back."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd

from fewlabels.errors import InputError
from fewlabels.project.exchange.label_studio import TEXT
from fewlabels.tasks.spelling import JOINER, NONE, SKIP, is_blank


class Annotation(NamedTuple):
    row_id: Any
    row_key: Any
    label: Any = None
    person: str | None = None
    time: Any = None


def is_export(table: pd.DataFrame, own_columns: Collection[str]) -> bool:
    """Rows that once came out of Label Studio bring its columns into any batch, but never a task's text."""
    if "row_id" not in table and "row_key" not in table:
        return "annotations" in table
    return "annotator" in table and (TEXT in table or ("id" in table and "annotator" not in own_columns))


def annotations_of(table: pd.DataFrame, multi_label: bool, source: str) -> pd.DataFrame:
    """Each person's latest annotation of each task, oldest first. A task with none has a blank label."""
    is_flat = "row_id" in table or "row_key" in table
    if not is_flat and "data.row_id" not in table and "data.row_key" not in table:
        raise InputError(f"{source} has no row_id: import tasks from `fewlabels next --format label-studio`")
    try:
        annotations = (_flat if is_flat else _nested)(table, multi_label)
        found = pd.DataFrame(list(annotations), columns=Annotation._fields, dtype=object)
        found["time"] = pd.to_datetime(found["time"], utc=True, errors="coerce", format="mixed")
        found = found.sort_values("time", kind="stable")
        found = found.drop_duplicates(["row_id", "row_key", "person"], keep="last")
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{source} is not as Label Studio exports it ({error!r}): export again") from error
    if is_flat and found["person"].notna().any() and "label" not in table and "label.choices" not in table:
        raise InputError(
            f"{source} has no field `label`: export as JSON, or use the tasks' own configuration"
        )
    return found


def _nested(table: pd.DataFrame, multi_label: bool) -> Iterator[Annotation]:
    for task in table.to_dict("records"):
        row = task.get("data.row_id"), task.get("data.row_key")
        if not task["annotations"]:
            yield Annotation(*row)
        for each in task["annotations"] or ():
            label = SKIP if each.get("was_cancelled") else _label(_chosen(each["result"]), multi_label)
            yield Annotation(*row, label, _person(each.get("completed_by")), _time(each))


def _chosen(result: list[dict[str, Any]]) -> list[Any]:
    """From the control named `label`; or, in a team's own configuration, from any that offers choices."""
    controls = [part for part in result if "choices" in part.get("value", {})]
    ours = [part for part in controls if part.get("from_name") == "label"]
    if result and not controls:
        raise KeyError("choices")
    return [choice for part in ours or controls for choice in part["value"]["choices"]]


def _flat(table: pd.DataFrame, multi_label: bool) -> Iterator[Annotation]:
    """One line for each annotation, and one with no annotator for a task that has none."""
    for line in table.to_dict("records"):
        person = _person(line["annotator"])
        choices = _listed(line.get("label")) or _listed(line.get("label.choices"))
        label = _label(choices, multi_label) if person or choices else None
        if str(line.get("was_cancelled")).lower() == "true":
            label = SKIP
        yield Annotation(line.get("row_id"), line.get("row_key"), label, person, _time(line))


def _listed(cell: Any) -> list[Any]:
    """One choice is written as itself. Several are an object, which CSV holds as JSON."""
    if isinstance(cell, str) and cell.startswith('{"choices"'):
        with suppress(ValueError):
            return json.loads(cell)["choices"]
    if isinstance(cell, list):
        return cell
    return [] if is_blank(cell) else [cell]


def _label(choices: list[Any], multi_label: bool) -> Any:
    """As a batch file's cell. Submitting no choice skips the row, unless a row may have no class."""
    if multi_label:
        return JOINER.join(map(str, choices)) or NONE
    return choices[0] if len(choices) == 1 else choices or SKIP


def _person(user: Any) -> str | None:
    """Exports give a user's number, or in some editions their address."""
    if isinstance(user, dict):
        user = user.get("email") or user.get("id")
    if is_blank(user):
        return None
    name = str(user).removesuffix(".0")
    return f"label-studio-{name}" if name.isdigit() else name


def _time(annotation: Mapping[str, Any]) -> Any:
    return annotation.get("updated_at") or annotation.get("created_at")
