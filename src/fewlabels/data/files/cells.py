"""A column of any dtype as Arrow text, in which the rest of this package works."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING_MARKS = ("", "?", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", "none", "\\n")

SPACELESS_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
"""For a character class: the scripts that are written without spaces between words."""

_TRIAL_CELLS = 200
_CHAT_KEYS = (("role", "content"), ("from", "value"))  # as OpenAI and ShareGPT write a message
_SPEAKER = re.compile(r"(?:\A|\n\n)\[([^\W\d][\w -]{0,29})\] ")


def as_text(column: pd.Series) -> pa.Array:
    """Each cell as a file would hold it, and "" where it is missing."""
    if isinstance(column.dtype, pd.StringDtype) or column.dtype.kind in "iub":
        cells = pa.array(column)
    elif isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        cells = as_text(column.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    else:
        cells = pa.array([_cell_text(cell) for cell in column.tolist()], pa.large_string())
    cells = cells.cast(pa.large_string()).fill_null("")
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def filled_sample(column: pd.Series, size: int = 50) -> list[str]:
    """About `size` cells that are not blank, from all over the column."""
    for step in (max(1, len(column) // size), 1):
        cells = as_text(column.iloc[::step])
        if len(cells := cells.filter(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))):
            break
    return cells[:: max(1, len(cells) // size)].to_pylist()


def fold(cells: pa.Array) -> pa.Array:
    """One spelling whatever the letter case, spacing or Unicode form, and "" for every missing mark."""
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pc.utf8_lower(pc.utf8_normalize(cells, "NFKC"))))
    folded = pc.binary_join(words, pa.scalar(" ", cells.type))
    return pc.if_else(pc.is_in(folded, pa.array(MISSING_MARKS)), "", folded)


def cast_or_raise(cells: pa.Array, to: pa.DataType) -> pa.Array:
    """Tries a few cells first, because Arrow goes on past a bad cell, and slowly, before it raises."""
    cells[:_TRIAL_CELLS].cast(to)
    return cells.cast(to)


def repaired(text: str) -> str:
    """JSON and Python can hold half of a surrogate pair, as left by an emoji cut in two. UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def is_chat(cell: object) -> bool:
    """Whether the cell is a list of messages, each with a speaker."""
    return isinstance(cell, list | np.ndarray) and len(cell) > 0 and all(map(_message_keys, cell))


def chat_turns(text: str) -> list[tuple[str, str]]:
    """Each speaker and their words, in the text that `as_text` makes of a chat. Other texts have none."""
    before, *pieces = _SPEAKER.split(text)
    # It takes two turns, since many an ordinary text starts with a tag such as [URGENT].
    return [] if before or len(pieces) < 4 else list(zip(pieces[::2], pieces[1::2], strict=True))


def _message_keys(message: object) -> tuple[str, str] | None:
    if not isinstance(message, dict):
        return None
    fitting = (keys for keys in _CHAT_KEYS if keys[1] in message or "tool_calls" in message)
    return next((keys for keys in fitting if isinstance(message.get(keys[0]), str)), None)


def _message_text(message: dict[str, Any]) -> str:
    speaker, content = map(message.get, _message_keys(message) or ())
    if isinstance(content, list | np.ndarray):  # parts, of which only some are text
        parts = (part.get("text") or part.get("type") if isinstance(part, dict) else part for part in content)
        content = "\n".join(map(_cell_text, parts))
    words = _cell_text(content) or _cell_text(message.get("tool_calls"))
    # Without the space, a message could pass for the start of someone else's.
    return f"[{repaired(str(speaker))}] " + words.replace("\n\n[", "\n\n [")


def _cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return repaired(cell)
    if is_chat(cell):
        return "\n\n".join(map(_message_text, cell))
    if isinstance(cell, list | tuple | np.ndarray):
        return " | ".join(map(_cell_text, cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if pd.isna(cell) is True:
        return ""
    return str(cell).lower() if isinstance(cell, bool) else str(cell).removesuffix(".0")
