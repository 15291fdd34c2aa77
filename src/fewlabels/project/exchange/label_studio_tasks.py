"""A batch as Label Studio's tasks, with a labelling configuration in a file beside them."""

import base64
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from fewlabels.answers.form import AnswerForm
from fewlabels.answers.spelling import NONE
from fewlabels.data import files
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.drafts import replacing
from fewlabels.data.files.own_columns import columns_to_show, without_our_names
from fewlabels.data.files.pictures import UnreadablePicture, thumbnail
from fewlabels.errors import InputError, option
from fewlabels.store.workspace import Workspace

TEXT = "row_text"
"""The field of a task that holds the whole row as one text to read."""
PICTURE = "row_picture"
"""The field that holds a small copy of the row's first picture, so that no folder need be served."""
RESERVED = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "was_cancelled")
"""Its flat exports write these over a task's own fields."""
LARGEST_EXACT_NUMBER = 2**53  # in its JavaScript
MOST_BUTTONS = 20
PICTURE_PIXELS = 512


def is_for_tasks(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def require_writable(
    workspace: Workspace, path: Path, forms: Mapping[str, AnswerForm], with_pictures: bool, overwrite: bool
) -> None:
    """Only earlier tasks are ever replaced, since an export has the same kind of name and holds answers."""
    if path.exists() and path.stat().st_size and (workspace.has_source(path) or not _holds_tasks(path)):
        raise InputError(f"{path} exists, and holds something other than earlier tasks: choose another name")
    beside, wanted = path.with_suffix(".xml"), _configuration(forms, with_pictures)
    if beside.exists() and beside.read_bytes() != wanted and not overwrite:
        raise InputError(
            f"{beside} holds another configuration: choose another name, or give {option('overwrite')}"
        )


def write(
    workspace: Workspace,
    path: Path,
    ids: Sequence[Any],
    keys: Sequence[str],
    rows: pd.DataFrame,
    forms: Mapping[str, AnswerForm],
    pictures: Mapping[str, list[Path | None]],
) -> None:
    """In the order given. A task has the whole row as one text, and each of its columns beside that."""
    roles = workspace.roles()
    cells = pd.DataFrame({name: as_text(column).to_pylist() for name, column in rows.items()}, rows.index)
    readable = [name for name in columns_to_show(cells.columns, roles) if name not in pictures]
    shown = cells[readable].to_dict("index").values()
    own = without_our_names(cells, also=(TEXT, PICTURE, *RESERVED, *forms)).to_dict("index").values()
    tasks = [
        {"data": {"row_id": _exact(id_), TEXT: _text(row, roles) or f"Row {id_}", **fields, "row_key": key}}
        for id_, row, fields, key in zip(ids, shown, own, keys, strict=True)
    ]
    for task, picture in zip(tasks, next(iter(pictures.values()), []), strict=False):
        task["data"][PICTURE] = _data_address(picture)
    with replacing(path.with_suffix(".xml")) as draft:
        draft.write_bytes(_configuration(forms, bool(pictures)))
    with replacing(path) as draft:
        draft.write_text(json.dumps(tasks, ensure_ascii=False, indent=1), encoding="utf-8")


def _configuration(forms: Mapping[str, AnswerForm], with_pictures: bool) -> bytes:
    """`forms` has each question under the name of its control."""
    view = ElementTree.Element("View")
    if with_pictures:
        ElementTree.SubElement(
            view, "Image", name=PICTURE, value=f"${PICTURE}", maxWidth=f"{PICTURE_PIXELS}px"
        )
    ElementTree.SubElement(view, "Text", name=TEXT, value=f"${TEXT}")
    for name, form in forms.items():
        if len(forms) > 1:
            ElementTree.SubElement(view, "Header", value=_literal(f"{name}. {form.condition}".strip(" .")))
        tag = "Number" if form.choices is None else "Choices"
        control = ElementTree.SubElement(view, tag, name=name, toName=TEXT)
        required = "false" if form.condition else "true"
        if form.choices is None:
            control.set("required", required)
        else:
            _offer(control, form.choices, form.several, required)
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="utf-8") + b"\n"


def _offer(
    control: ElementTree.Element, offered: list[tuple[str, str]], several: bool, required: str
) -> None:
    if not offered:
        raise InputError("Label Studio needs classes to offer: add some with `fewlabels classes --add NAME`")
    control.set("choice", "multiple" if several else "single")
    control.set("required", required)
    control.set("layout", "select" if len(offered) > MOST_BUTTONS else "vertical")
    for name, description in [*offered, (NONE, "")] if several else offered:
        choice = ElementTree.SubElement(control, "Choice", value=_literal(name))
        if _literal(name) != name:
            choice.set("alias", name)
        if description:
            choice.set("hint", description)


def _data_address(picture: Path | None) -> str:
    with suppress(UnreadablePicture):
        if picture:
            return "data:image/jpeg;base64," + base64.b64encode(thumbnail(picture, PICTURE_PIXELS)).decode()
    return ""


def _literal(name: str) -> str:
    """Label Studio reads `$word` as a task's field, unless something stands between the two."""
    return name.replace("$", "$\N{ZERO WIDTH SPACE}")


def _exact(id_: Any) -> Any:
    return str(id_) if isinstance(id_, int) and abs(id_) >= LARGEST_EXACT_NUMBER else id_


def _text(row: Mapping[Any, str], roles: Mapping[str, str]) -> str:
    texts = [cell for name, cell in row.items() if roles.get(name) == "text"]
    fields = [f"{name}: {cell}" for name, cell in row.items() if roles.get(name) != "text"]
    return "\n\n".join(filter(None, [*texts, "\n".join(fields)]))


def _holds_tasks(path: Path) -> bool:
    with suppress(InputError):
        names = files.read_table(path).columns
        return "data.row_key" in names and all(name.startswith("data.") for name in names)
    return False
