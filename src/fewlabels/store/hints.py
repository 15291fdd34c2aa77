"""The table of hints. Blocks of rows keep a million quick to read, and one quick to write."""

import json

import numpy as np
import pandas as pd

from fewlabels.hints.reading import HintCells
from fewlabels.store.database import Database, Setting, first

BLOCK_ROWS = 4096
_THEMES = ""
"""The table also holds the class numbers of accepted themes, under this name that no source can have."""
_Block = tuple[list[str], np.ndarray, np.ndarray]


VERSIONS = Setting[dict[str, int]]("hint_sources", {}, per_question=True)
"""Every source that there has been, with a number that rises whenever its hints change."""
STARTED_CLASSES = Setting[list[str]]("hint_classes", [], per_question=True)
"""The sources whose hints started classes, as none were declared."""


def sources(db: Database) -> list[str]:
    """Those that have hints now, in the order that they came."""
    query = "SELECT 1 FROM hints WHERE question = ? AND source = ?"
    return [name for name in VERSIONS.get(db) if name != _THEMES and first(db, query, db.question, name)]


def write_hints(db: Database, source: str, positions: np.ndarray, cells: HintCells) -> None:
    """These rows' hints from this source are replaced. A blank removes one."""
    order = np.argsort(positions, kind="stable")
    blocks, firsts = np.unique(positions[order] // BLOCK_ROWS, return_index=True)
    for block, members in zip(blocks.tolist(), np.split(order, firsts[1:]), strict=False):
        texts, codes, confidence = _read_block(db, source, block)
        used, inverse = np.unique(cells.codes[members], return_inverse=True)
        places = {text: code for code, text in enumerate(texts)}
        new_codes = np.array([places.setdefault(cells.texts[code], len(places)) for code in used.tolist()])
        within = positions[members] % BLOCK_ROWS
        codes[within], confidence[within] = new_codes[inverse], cells.confidence[members]
        _write_block(db, source, block, (list(places), codes, confidence))
    writes = VERSIONS.get(db)
    VERSIONS.set(db, writes | {source: writes.get(source, 0) + 1})


def read_hints(db: Database, source: str, positions: np.ndarray) -> HintCells:
    """Reads only the blocks that hold those rows."""
    numbers, within = np.divmod(positions, BLOCK_ROWS)
    needed = np.flatnonzero(np.bincount(numbers))
    blocks = [_read_block(db, source, block) for block in needed.tolist()]
    if not blocks:
        return HintCells.of([], [])
    starts = np.cumsum([0, *(len(texts) for texts, _, _ in blocks)])
    at = needed.searchsorted(numbers) * BLOCK_ROWS + within
    codes = np.concatenate([start + codes for start, (_, codes, _) in zip(starts, blocks, strict=False)])[at]
    used = np.bincount(codes, minlength=starts[-1]) > 0
    used[0] = True
    merged, texts = pd.factorize(
        np.array([text for texts, _, _ in blocks for text in texts], dtype=object)[used]
    )
    confidence = np.concatenate([confidence for _, _, confidence in blocks])[at]
    return HintCells(texts.tolist(), merged.astype(np.int32)[used.cumsum() - 1][codes], confidence)


def write_themes(db: Database, positions: np.ndarray, class_number: int) -> None:
    cells = HintCells.of(pd.Series(np.full(len(positions), class_number)), np.full(len(positions), np.nan))
    write_hints(db, _THEMES, positions, cells)


def read_themes(db: Database, positions: np.ndarray) -> np.ndarray | None:
    """The class number of each row's accepted theme, or -1. None if no theme was ever accepted."""
    if _THEMES not in VERSIONS.get(db):
        return None
    cells = read_hints(db, _THEMES, positions)
    return np.array([int(text or -1) for text in cells.texts])[cells.codes]


def _read_block(db: Database, source: str, block: int) -> _Block:
    query = "SELECT cells, codes, confidence FROM hints WHERE question = ? AND source = ? AND block = ?"
    cells, codes, confidence = db.execute(query, (db.question, source, block)).fetchone() or (
        "[]",
        None,
        None,
    )
    return (
        ["", *json.loads(cells)],
        np.frombuffer(codes, "<i2").astype(np.int32) + 1 if codes else np.zeros(BLOCK_ROWS, np.int32),
        np.frombuffer(confidence, "<f4").copy() if confidence else np.full(BLOCK_ROWS, np.nan, np.float32),
    )


def _write_block(db: Database, source: str, number: int, block: _Block) -> None:
    texts, codes, confidence = block
    used = np.union1d([0], codes)
    if len(used) == 1:
        db.execute(
            "DELETE FROM hints WHERE question = ? AND source = ? AND block = ?", (db.question, source, number)
        )
        return
    confidence[codes == 0] = np.nan
    db.execute(
        "REPLACE INTO hints VALUES (?, ?, ?, ?, ?, ?)",
        (
            source,
            number,
            json.dumps([texts[code] for code in used[1:].tolist()]),
            (used.searchsorted(codes) - 1).astype("<i2").tobytes(),
            None if np.isnan(confidence).all() else confidence.astype("<f4").tobytes(),
            db.question,
        ),
    )


def confident_sources(db: Database) -> set[str]:
    """Those that state a confidence for any row."""
    query = "SELECT DISTINCT source FROM hints WHERE question = ? AND confidence NOT NULL"
    return {source for (source,) in db.execute(query, (db.question,))}
