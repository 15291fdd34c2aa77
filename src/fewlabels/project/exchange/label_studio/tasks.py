"""A batch as Label Studio's tasks, with a labelling configuration in a file beside them."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from fewlabels import files
from fewlabels.errors import InputError
from fewlabels.files.cells import as_text
from fewlabels.files.own_columns import columns_to_show
from fewlabels.project.exchange.label_studio import TEXT
from fewlabels.project.exchange.writers import without_our_names
from fewlabels.project.store.files import replacing
from fewlabels.project.store.workspace import Workspace
from fewlabels.tasks.spelling import NONE

# Its flat exports write these over a task's own fields.
RESERVED = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "was_cancelled")
LARGEST_EXACT_NUMBER = 2**53  # in its JavaScript
MOST_BUTTONS = 20


def is_for_tasks(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def require_writable(workspace: Workspace, path: Path, *, overwrite: bool) -> None:
    """Only earlier tasks are ever replaced, since an export has the same kind of name and holds answers."""
    if path.exists() and path.stat().st_size and (workspace.has_source(path) or not _holds_tasks(path)):
        raise InputError(f"{path} exists, and holds something other than earlier tasks: choose another name")
    beside, wanted = path.with_suffix(".xml"), _configuration(workspace)
    if beside.exists() and beside.read_bytes() != wanted and not overwrite:
        raise InputError(
            f"{beside} exists, and is another configuration: choose another name, or --overwrite"
        )


def write(
    workspace: Workspace, path: Path, ids: Sequence[Any], keys: Sequence[str], rows: pd.DataFrame
) -> None:
    """In the order given. A task has the whole row as one text, and each of its columns beside that."""
    roles = {name: role for name, role, _ in workspace.store.get("columns")}
    cells = pd.DataFrame({name: as_text(column).to_pylist() for name, column in rows.items()}, rows.index)
    shown = cells[columns_to_show(cells.columns, roles)].to_dict("index").values()
    own = without_our_names(cells, also=(TEXT, *RESERVED)).to_dict("index").values()
    tasks = [
        {"data": {"row_id": _exact(id_), TEXT: _text(row, roles) or f"Row {id_}", **fields, "row_key": key}}
        for id_, row, fields, key in zip(ids, shown, own, keys, strict=True)
    ]
    with replacing(path.with_suffix(".xml")) as draft:
        draft.write_bytes(_configuration(workspace))
    with replacing(path) as draft:
        draft.write_text(json.dumps(tasks, ensure_ascii=False, indent=1), encoding="utf-8")


def _configuration(workspace: Workspace) -> bytes:
    offered = [(str(each.name), each.description) for each in workspace.snapshot().classes]
    if not offered:
        raise InputError("Label Studio needs classes to offer: add some with `fewlabels classes --add NAME`")
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Text", name=TEXT, value=f"${TEXT}")
    choices = ElementTree.SubElement(
        view,
        "Choices",
        name="label",
        toName=TEXT,
        choice="multiple" if workspace.multi_label else "single",
        required="true",
        layout="select" if len(offered) > MOST_BUTTONS else "vertical",
    )
    for name, description in [*offered, (NONE, "")] if workspace.multi_label else offered:
        choice = ElementTree.SubElement(choices, "Choice", value=_literal(name))
        if _literal(name) != name:
            choice.set("alias", name)
        if description:
            choice.set("hint", description)
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="utf-8") + b"\n"


def _literal(name: str) -> str:
    """Label Studio reads `$word` as a task's field, unless something stands between the two."""
    return name.replace("$", "$\N{ZERO WIDTH SPACE}")


def _exact(id_: Any) -> Any:
    return str(id_) if isinstance(id_, int) and abs(id_) >= LARGEST_EXACT_NUMBER else id_


def _text(row: Mapping[str, str], roles: Mapping[str, str]) -> str:
    texts = [cell for name, cell in row.items() if roles.get(name) == "text"]
    fields = [f"{name}: {cell}" for name, cell in row.items() if roles.get(name) != "text"]
    return "\n\n".join(filter(None, [*texts, "\n".join(fields)]))


def _holds_tasks(path: Path) -> bool:
    with suppress(InputError):
        names = files.read_table(path).columns
        return "data.row_key" in names and names.str.startswith("data.").all()
    return False
