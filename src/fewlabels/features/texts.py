"""A row's text: its text columns joined, its passages, and its language."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.data.files.cells import as_text

_SENTENCE_END = r"[.!?]\s|\n|。|！|？|।"
_FEWEST_END_BYTES, _MOST_END_CHARACTERS = 60, 300
# Where a long text is cut, best first: after a sentence, after a word, anywhere between two characters.
_BREAKS = (
    re.compile(_SENTENCE_END.encode()),
    re.compile(rb"\s"),
    re.compile(rb"(?=[^\x80-\xbf])"),
)
# A file's lines end anywhere, so there a sentence ends only with its mark, or with its paragraph.
_PROSE_END = r"[.!?]\s|\n\s*\n|\f|。|！|？|।"
PROSE_BREAKS = (re.compile(rb"\n\s*\n"), re.compile(_PROSE_END.encode()), *_BREAKS)
# Not after an initial or a title, as in "U.S. troops" or "Dr. Lee". A closing quotation mark may follow.
_WHOLE_SENTENCE_END = re.compile(
    r"""(?:(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\.[a-z])\.|[!?])["'”’»)]*\s|\n\s*\n|\f|。|！|？|।"""
)
_FEWEST_SENTENCE_CHARACTERS = 12
_LANGUAGE_SAMPLE, _LANGUAGE_CHARACTERS = 1000, 300
_SURELY_FOREIGN = 10  # in log odds. Slang and two-word texts in English pass it once in a hundred


def joined(table: pd.DataFrame) -> pa.Array:
    """One text for each row, with a line for each column."""
    cells = [pc.replace_substring(as_text(column), "\r\n", "\n") for _, column in table.items()]
    lines = pc.binary_join_element_wise(
        *map(pc.utf8_trim_whitespace, cells), pa.scalar("\n", pa.large_string())
    )
    return pc.utf8_trim_whitespace(lines)


def passages(text: str, most_bytes: int, breaks: Sequence[re.Pattern[bytes]] = _BREAKS) -> list[str]:
    """The whole text, in pieces of about one length that end with a sentence where they can.

    The limit is in UTF-8 bytes, which follow a model's tokens more evenly across scripts than characters do.
    """
    data, pieces, start = text.encode(), [], 0
    while (left := len(data) - start) > most_bytes:
        even = left // -(-left // most_bytes)
        window = start + even // 2, start + most_bytes
        ends = next(found for mark in breaks if (found := [m.end() for m in mark.finditer(data, *window)]))
        end = ends[np.abs(np.array(ends) - start - even).argmin()]
        pieces.append(data[start:end])
        start = end
    return [passage for piece in [*pieces, data[start:]] if (passage := piece.decode().strip())]


def sentences(text: str, most_bytes: int) -> list[str]:
    """The whole text, sentence by sentence. A number or a greeting goes with what follows it."""
    pieces, start = [], 0
    for mark in _WHOLE_SENTENCE_END.finditer(text):
        if mark.end() - start >= _FEWEST_SENTENCE_CHARACTERS:
            pieces.append(text[start : mark.end()])
            start = mark.end()
    return [each for piece in [*pieces, text[start:]] for each in passages(piece, most_bytes)]


def opening(text: str) -> str:
    """The first sentence, with the next ones if it is as short as a greeting."""
    head = text[:_MOST_END_CHARACTERS]
    starts = (head[: mark.end()] for mark in re.finditer(_SENTENCE_END, head))
    return next((each for each in starts if len(each.encode()) >= _FEWEST_END_BYTES), head).strip()


def ending(text: str) -> str:
    """The last sentence, with those before it if it is as short as a farewell."""
    tail = text[-_MOST_END_CHARACTERS:]
    ends = [tail[mark.end() :] for mark in re.finditer(_SENTENCE_END, tail)]
    return next((each for each in reversed(ends) if len(each.encode()) >= _FEWEST_END_BYTES), tail).strip()


def foreign_share(texts: pa.Array) -> float:
    """The share that is surely in another language than English, among the texts that are not blank."""
    import py3langid

    filled = texts.filter(pc.not_equal(texts, ""))
    sample = filled.take(np.linspace(0, len(filled) - 1, min(len(filled), _LANGUAGE_SAMPLE)).astype(int))
    foreign = 0
    for text in sample.to_pylist():
        # Capitals mislead the classifier, and links and names of accounts are in no language.
        words = re.sub(r"\S*(://|@|www\.)\S*", "", text[:_LANGUAGE_CHARACTERS]).lower()
        scores = dict(py3langid.rank(words))
        scores.pop("zxx", None)  # its class for text that is no language
        foreign += max(scores.values()) - scores["en"] > _SURELY_FOREIGN
    return foreign / max(len(sample), 1)
