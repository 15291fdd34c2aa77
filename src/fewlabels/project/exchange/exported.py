"""What each export held when it went out, by which a person's edits are told from the model's guesses."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.errors import InputError
from fewlabels.project.store.database import set_settings, setting
from fewlabels.project.store.workspace import Workspace
from fewlabels.tasks.spelling import JOINER, NONE, as_number

CONFIDENCE_DECIMALS = 4


def guesses_in(chunk: pd.DataFrame) -> pd.DataFrame:
    return chunk.loc[chunk["label_source"] == "model", ["row_id", "label", "confidence"]]


def remember(workspace: Workspace, digest: str, guesses: pd.DataFrame, own_rows: bool) -> None:
    """`own_rows` is false for new rows, whose ids may equal those of quite other rows in the project."""
    workspace.blobs.put_table(f"exports/{digest}", guesses)
    with workspace.store.writing() as db:
        record = {digest: {"guesses": len(guesses), "own_rows": own_rows}}
        set_settings(db, exports=(setting(db, "exports") or {}) | record)


def is_untouched(workspace: Workspace, digest: str) -> bool:
    return digest in (workspace.store.get("exports") or {})


def find_corrections(workspace: Workspace, returned: pd.DataFrame) -> list[int] | None:
    """The index of each `model` row whose label was changed, or None where that cannot be known.

    The ids and confidences show which export the rows are from, however they were sorted, cut or saved.
    Where several fit, a label is a correction only if none of them guessed it.
    """
    ids = returned["row_id"].astype(str)
    confidence = pd.to_numeric(returned["confidence"].astype(str).str.replace(",", "."), errors="coerce")
    changed = None
    for digest, record in (workspace.store.get("exports") or {}).items():
        if record["guesses"] < len(returned):
            continue
        try:
            sent = workspace.blobs.table(f"exports/{digest}", np.arange(record["guesses"]))
        except InputError:
            return None
        sent = sent.set_axis(sent["row_id"].astype(str)).reindex(ids)
        if not np.allclose(sent["confidence"], confidence, rtol=0, atol=0.1 ** (CONFIDENCE_DECIMALS + 1)):
            continue
        if not record["own_rows"]:
            return None
        pairs = zip(returned.index, returned["label"], sent["label"], strict=True)
        differing = {at for at, cell, guess in pairs if _differs(cell, guess)}
        changed = differing if changed is None else changed & differing
    return None if changed is None else sorted(changed)


def _differs(cell: Any, guess: Any) -> bool:
    """Not where a spreadsheet only respelt it, as `01` to `1` or `true` to `TRUE`."""
    return str(cell) != str(guess) and _loosely(cell) != _loosely(guess)


def _loosely(label: Any) -> set[Decimal | str]:
    names = label if isinstance(label, list | np.ndarray) else [label]
    return {as_number(part) for name in names for part in str(name).split(JOINER)} - {NONE}
