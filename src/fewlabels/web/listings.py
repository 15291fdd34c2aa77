"""The lists of the review view. Each is a page of entries, which name their rows by id, and a total."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow.compute as pc

from fewlabels.files.cells import as_text
from fewlabels.project import Project
from fewlabels.web.wire import keys_of

PAGE_ROWS = 30
MOST_WORDS = 20

Page: TypeAlias = tuple[list[dict[str, Any]], int]


def page_of(entries: list[dict[str, Any]], start: int) -> Page:
    return entries[start : start + PAGE_ROWS], len(entries)


def history(project: Project, start: int, person: str, wanted: str) -> Page:
    """The answer or skip that stands for each row, newest first. `wanted` is a class's key, or `skip`."""
    told = project.history()
    told = told[~told["undone"]]
    last = told.drop_duplicates("id", keep="last")
    skips = last[(last["event"] == "skip") & ~last["id"].isin(told["id"][told["stands"]])]
    shown = told[told["stands"] | told.index.isin(skips.index)].iloc[::-1]
    if person:
        shown = shown[shown["by"] == person]
    if wanted == "skip":
        shown = shown[shown["event"] == "skip"]
    elif wanted:
        shown = shown.loc[[wanted in keys_of(label) for label in shown["label"]]]
    entries = [
        {
            "id": str(entry.id),
            "label": keys_of(entry.label) if entry.stands else None,
            "skipped": not entry.stands,
            "by": entry.by,
            "time": entry.time.isoformat(),
        }
        for entry in shown.iloc[start : start + PAGE_ROWS].itertuples()
    ]
    return entries, len(shown)


def search(project: Project, start: int, query: str) -> Page:
    """Rows that hold every word, in any column and any letter case; and first the row with that id."""
    rows = project.rows()
    columns = [as_text(cells) for _, cells in rows.items() if cells.dtype.kind != "f"]
    matches = np.arange(len(rows))
    for word in query.split()[:MOST_WORDS]:
        found = np.zeros(len(matches), dtype=bool)
        for cells in columns:
            found |= pc.match_substring(cells, word, ignore_case=True).to_numpy(zero_copy_only=False)
        matches, columns = matches[found], [cells.filter(found) for cells in columns]
    named = np.flatnonzero(rows.index.astype(str) == query.strip())
    matches = np.concatenate([named, np.setdiff1d(matches, named, assume_unique=True)])
    labels = project.labels()
    entries = [
        {"id": str(id_), "label": keys_of(labels[id_]) if id_ in labels.index else None}
        for id_ in rows.index[matches[start : start + PAGE_ROWS]]
    ]
    return entries, len(matches)


def conflicts(project: Project, start: int) -> Page:
    entries = [
        {
            "id": str(each.id),
            "label": keys_of(each.label),
            "answers": [[person, keys_of(label)] for person, label in each.answers.items()],
        }
        for each in project.status().conflicts
    ]
    return page_of(entries, start)
