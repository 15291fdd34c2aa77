"""The lists of the Review screen. Each gives the next entries whose rows the page does not show yet.

A list changes as its rows are corrected, so a place in it would not say where to go on.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.data.files.cells import as_text
from fewlabels.data.files.own_columns import columns_to_show
from fewlabels.project import Project, Question
from fewlabels.web.wire import LabelWriter, class_named, plain

PAGE_ROWS = 30
MOST_WORDS = 20
_ROW_TITLE = re.compile(r"^\s*row\s", re.IGNORECASE)


@dataclass(frozen=True)
class Page:
    entries: list[dict[str, Any]]
    total: int
    more: bool


def page_of(entries: list[dict[str, Any]], shown: Collection[str]) -> Page:
    places, more = _next_places([entry["id"] for entry in entries], shown)
    return Page([entries[place] for place in places], len(entries), more)


def history(question: Question, shown: Collection[str], person: str, wanted: int | str) -> Page:
    """The answer or skip that stands for each row, newest first. `wanted` is a class's number, or `skip`."""
    told = question.history()
    listed = told[told["stands"] | told.index.isin(_standing_skips(told).index)].iloc[::-1]
    if person:
        listed = listed[listed["by"] == person]
    write = LabelWriter(question)
    if wanted == "skip":
        listed = listed[listed["event"] == "skip"]
    elif wanted != "":
        name = class_named(question, wanted)
        listed = listed.loc[[name in (it if isinstance(it, list) else [it]) for it in listed["label"]]]
    places, more = _next_places(listed["id"], shown)
    entries = [
        {
            "id": str(entry["id"]),
            "label": write(entry["label"]) if entry["stands"] else None,
            "skipped": not entry["stands"],
            "by": entry["by"],
            "time": entry["time"].isoformat(),
            "ruling": entry["ruling"],
            "origin": entry["origin"],
        }
        for entry in listed.iloc[places].to_dict("records")
    ]
    return Page(entries, len(listed), more)


def search(project: Project, name: str, shown: Collection[str], query: str) -> Page:
    """Rows that show every word in a cell or a comment, in any case or accents. A row's id comes first."""
    rows = project.rows()
    visible = rows[columns_to_show(rows.columns, {column: role for column, role, _ in project.columns})]
    comments = project.comments().groupby("row_id")["text"].agg(" ".join).reindex(rows.index, fill_value="")
    searched = [comments.astype(str), *(cells for _, cells in visible.items() if cells.dtype.kind != "f")]
    columns = [_unaccented(as_text(cells)) for cells in searched]
    matches = np.arange(len(rows))
    for word in _unaccented(pa.array(query.split()[:MOST_WORDS], pa.string())).to_pylist():
        found = np.zeros(len(matches), dtype=bool)
        for cells in columns:
            found |= pc.match_substring(cells, word, ignore_case=True).to_numpy(zero_copy_only=False)
        matches, columns = matches[found], [cells.filter(found) for cells in columns]
    named = np.flatnonzero(rows.index.astype(str).isin([query.strip(), _ROW_TITLE.sub("", query).strip()]))
    ids = rows.index[np.concatenate([named, np.setdiff1d(matches, named, assume_unique=True)])]
    return _labelled_page(project.question(name), ids, shown)


def commented(project: Project, name: str, shown: Collection[str]) -> Page:
    """The rows that have a comment, the latest first."""
    return _labelled_page(
        project.question(name), pd.Index(project.comments()["row_id"][::-1]).unique(), shown
    )


def conflicts(question: Question, shown: Collection[str]) -> Page:
    write = LabelWriter(question)
    entries = [
        {
            "id": str(each.id),
            "label": write(each.label),
            "answers": [[person, write(label)] for person, label in each.answers.items()],
        }
        for each in question.status().conflicts
    ]
    return page_of(entries, shown)


def overruled(project: Project, name: str, shown: Collection[str]) -> Page:
    """The rows whose label is not their hint. Not those of a random sample, whose guesses stay hidden."""
    question = project.question(name)
    rows = question.overruled()
    hidden = project.measuring([id_ for by in project.status().pending_by for id_ in project.pending(by)])
    rows = rows[~rows.index.isin(list(hidden))]
    ids, write = rows.index.unique(), LabelWriter(question)
    places, more = _next_places(ids, shown)
    entries = []
    for id_ in ids[places]:
        own = rows.loc[[id_]].to_dict("records")
        entry: dict[str, Any] = {
            "id": str(id_),
            "hints": [[each["source"], write(each["hint"])] for each in own],
        }
        if own[0]["label_source"] == "model":
            entry |= {"suggestion": write(own[0]["label"]), "confidence": plain(own[0].get("confidence"))}
        else:
            entry["label"] = write(own[0]["label"])
        entries.append(entry)
    return Page(entries, len(ids), more)


def _labelled_page(question: Question, ids: pd.Index, shown: Collection[str]) -> Page:
    places, more = _next_places(ids, shown)
    labels, write = question.labels(), LabelWriter(question)
    skipped = set(_standing_skips(question.history())["id"])
    entries = [
        {
            "id": str(id_),
            "label": write(labels[id_]) if id_ in labels.index else None,
            "skipped": id_ in skipped,
        }
        for id_ in ids[places]
    ]
    return Page(entries, len(ids), more)


def _standing_skips(told: pd.DataFrame) -> pd.DataFrame:
    last = told[~told["undone"]].drop_duplicates("id", keep="last")
    return last[(last["event"] == "skip") & ~last["id"].isin(told["id"][told["stands"]])]


def _next_places(ids: Sequence[Any] | pd.Index | pd.Series, shown: Collection[str]) -> tuple[list[int], bool]:
    """The places of the next page's rows, and whether more follow."""
    head = pd.Index(ids)[: len(shown) + PAGE_ROWS + 1]
    places = np.flatnonzero(~head.astype(str).isin(shown)).tolist()
    return places[:PAGE_ROWS], len(places) > PAGE_ROWS


def _unaccented(cells: pa.Array) -> pa.Array:
    if pc.all(pc.string_is_ascii(cells)).as_py():
        return cells
    return pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKD"), r"\p{Mn}", "")
