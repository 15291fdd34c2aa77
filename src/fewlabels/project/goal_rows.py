"""What goals need of the rows' own cells: duplicates, groups, survey weights and a description's features."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fewlabels.data.columns.dates import parse_dates
from fewlabels.data.columns.numbers import parse_numbers
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.names import listed
from fewlabels.data.options import FEATURE_ROLES
from fewlabels.errors import InputError
from fewlabels.goals.situation import Groups
from fewlabels.pool import Floats, Ints, Rows
from fewlabels.project.cache import Cache, Entry, digest
from fewlabels.project.model_cache import ModelCache
from fewlabels.store.contents import Contents
from fewlabels.store.settings import COLUMNS, SCHEMA, SOURCES, VECTORS
from fewlabels.store.workspace import Workspace
from fewlabels.wording import shown

T = TypeVar("T")

CHUNK_ROWS = 100_000
MOST_GROUPS = 500
PERIODS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "year": "%Y"}
FILE, BLANK = "file", "(blank)"
DOI = r"(?P<doi>10\.\d{4,9}/\S+)"
# How databases differ in writing one reference. No mark is dropped that could be part of a term or a number.
_RESPELLINGS = {r"[\p{Pd}\x{2212}]": "-", r"[\p{Pi}\p{Pf}\"]": "'", r"\.$": ""}

# Cells never change, so each open project reads a column once for each number of rows.
_read: WeakKeyDictionary[Workspace, dict[str, tuple[int, object]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Grouping:
    """What `by` names: a column, a period of a column of dates, or else the file that a row came in."""

    column: str | None
    period: str = ""
    outer: "Grouping | None" = None
    """The groups that this one divides further, as `file` in `file,region`."""

    @classmethod
    def named(cls, by: object, columns: list[str]) -> "Grouping":
        names = {name.casefold(): name for name in columns} | {name: name for name in columns}
        text = ",".join(map(str, by)) if isinstance(by, list | tuple) else str(by).strip()
        column, _, period = text.rpartition(":")
        if found := names.get(text) or names.get(text.casefold()):
            return cls(found)
        if text.casefold() == FILE:
            return cls(None)
        found = names.get(column) or names.get(column.casefold())
        if found and period.casefold() in PERIODS:
            return cls(found, period.casefold())
        outer, _, inner = text.rpartition(",")
        if outer:
            return replace(cls.named(inner, columns), outer=cls.named(outer, columns))
        if found:
            raise InputError(
                f"dates are grouped by {listed(PERIODS)}, as in {found}:month, not by {period!r}"
            )
        raise InputError(
            f"there is no column {column or text!r} to group by: give one of {listed([*columns, FILE])}"
        )

    @property
    def is_in_time(self) -> bool:
        """Whether each group comes after the one before."""
        return not self.outer and (self.column is None or bool(self.period))

    def __str__(self) -> str:
        own = ":".join(filter(None, [self.column or FILE, self.period]))
        return f"{self.outer},{own}" if self.outer else own


def groups(workspace: Workspace, by: str) -> Groups:
    """In the order of their names or numbers. Rows with a blank cell are a group of their own, the last."""
    grouping = Grouping.named(by, list(workspace.roles()))
    return _once(workspace, f"by {grouping}", lambda: _groups(workspace, grouping))


def survey_weights(workspace: Workspace) -> Floats | None:
    if (name := {role: name for name, role in workspace.roles().items()}.get("weight")) is None:
        return None
    contents, decimal = workspace.contents(), _reading(workspace, name).get("decimal", ".")

    def read() -> Floats:
        """Part by part, since one file may hold true numbers and the next text."""
        tables = (contents.table_of_part(i, np.arange(part.rows)) for i, part in enumerate(contents.parts))
        return np.concatenate([parse_numbers(table[name], decimal) for table in tables])

    return _once(workspace, "weights", read)


def originals(workspace: Workspace) -> Ints:
    """For each row, the position of its first duplicate.

    Rows are duplicates if they have the same text, apart from spacing, and agree in every other feature.
    References may also differ in letter case, the kind of dash or quotation mark and a last full stop, or
    share just their DOI and title. Rows without any text are never duplicates.
    """
    contents, columns = workspace.contents(), workspace.store.get(COLUMNS)
    roles = {name: role for name, role, _ in columns}
    if "text" not in roles.values() or workspace.store.get(VECTORS):
        return np.arange(len(contents))
    entry = Entry("originals", digest(len(contents), roles, _RESPELLINGS))
    firsts = Cache(workspace.blobs).get(entry, lambda: _first_duplicates(contents, roles)[:, None])
    return np.array(firsts[:, 0], np.intp)


def _first_duplicates(contents: Contents, roles: dict[str, str]) -> Ints:
    keys = pd.concat([_keys(contents.table(chunk), roles) for chunk in chunks(contents)], ignore_index=True)
    if "doi" in keys:
        # Papers that only share a title such as "Editorial" are told apart by their DOIs.
        dois = keys["doi"].where(keys["doi"] > 0).groupby(keys["cells"]).transform("nunique")
        keys["cells"] *= dois <= 1
    firsts = np.arange(len(keys))
    for _, column in keys.items():
        rows = np.flatnonzero(column)
        earliest = pd.Series(firsts[rows]).groupby(column.to_numpy()[rows]).transform("min")
        firsts[rows] = earliest.to_numpy()
    while (firsts != firsts[firsts]).any():
        firsts = firsts[firsts]
    return firsts


def described(workspace: Workspace, models: ModelCache, text: str) -> Rows | None:
    """A row that holds only this text. Cached, so that choosing a batch need not load the text model."""
    features = models.features()
    encoder, some_row = features.encoder, features.ready().pool.take([0])
    if not encoder.text_columns:
        return None
    blank = {part: 0 * matrix for part, matrix in some_row.parts.items()}
    return Rows(blank | features.of_text(text), np.zeros(1, np.intp), digest(text))


def _keys(table: pd.DataFrame, roles: dict[str, str]) -> pd.DataFrame:
    """Hashes that duplicates share. 0 matches nothing."""
    named = {str(name).casefold(): name for name in table}
    are_references = "title" in named and not named.keys().isdisjoint({"abstract", "doi"})

    def hashes(columns: list[pd.Series], usable: pd.Series) -> pd.Series:
        return pd.util.hash_pandas_object(pd.concat(columns, axis=1, ignore_index=True), index=False) * usable

    def plain(column: pd.Series) -> pd.Series:
        text = pc.utf8_trim_whitespace(pc.utf8_normalize(as_text(column), "NFC"))
        text = pc.replace_substring_regex(text, r"[\s\p{Z}]+", " ")
        for pattern, spelling in _RESPELLINGS.items() if are_references else ():
            text = pc.replace_substring_regex(text, pattern, spelling)
        return (pc.utf8_lower(text) if are_references else text).to_pandas()

    texts = {name: plain(table[name]) for name in table.columns if roles.get(name) == "text"}
    others = [
        as_text(table[name]).to_pandas()
        for name in table.columns
        if roles.get(name) in FEATURE_ROLES and name not in texts
    ]
    has_text = pd.concat(texts, axis=1).ne("").any(axis=1)
    keys = {"cells": hashes([*texts.values(), *others], has_text)}
    if {"doi", "title"} <= named.keys():
        # One DOI may cover all the abstracts of a conference, so the titles must agree too.
        dois = as_text(table[named["doi"]]).to_pandas().str.lower().str.extract(DOI)["doi"]
        keys["doi"] = hashes([dois.fillna(""), plain(table[named["title"]])], dois.notna())
    return pd.DataFrame(keys)


def _groups(workspace: Workspace, grouping: Grouping) -> Groups:
    if grouping.outer:
        inner = replace(grouping, outer=None)
        return _crossed(grouping, _groups(workspace, grouping.outer), _groups(workspace, inner))
    if grouping.column is None:
        return _files(workspace)
    cells = _cells(workspace, grouping.column)
    if grouping.period:
        seconds = parse_dates(cells, bool(_reading(workspace, grouping.column).get("day_first")))
        if np.isnan(seconds).all():
            raise InputError(
                f"{grouping.column!r} holds no dates: group by it as it is, with no :{grouping.period}"
            )
        codes, days = pd.factorize(pd.to_datetime(seconds, unit="s").floor("D"), use_na_sentinel=False)
        cells = pd.Series(pd.DatetimeIndex(days).strftime(PERIODS[grouping.period])[codes])
    texts = pc.utf8_trim_whitespace(as_text(cells)).to_pandas().replace("", BLANK)
    firsts = texts.drop_duplicates()
    _require_few(grouping, len(firsts))
    firsts = firsts.iloc[np.lexsort([firsts.to_numpy(str), parse_numbers(firsts), firsts == BLANK])]
    values = [
        name if name == BLANK or isinstance(cells[at], str) else cells[at] for at, name in firsts.items()
    ]
    return Groups(firsts.tolist(), pd.Index(firsts).get_indexer(texts), values)


def _crossed(grouping: Grouping, outer: Groups, inner: Groups) -> Groups:
    """A group for each pair that has rows, named as in `2,north`."""
    present, codes = np.unique(outer.codes * len(inner.names) + inner.codes, return_inverse=True)
    _require_few(grouping, len(present))
    pairs = [divmod(int(code), len(inner.names)) for code in present]
    # Without the quotes, two different pairs could get one name.
    lasts = [f'"{name}"' if "," in name else name for name in inner.names]
    names = [f"{outer.names[a]},{lasts[b]}" for a, b in pairs]
    return Groups(names, codes, [f"{shown(outer.values[a])}, {lasts[b]}" for a, b in pairs])


def _require_few(grouping: Grouping, n_groups: int) -> None:
    if n_groups > MOST_GROUPS:
        raise InputError(
            f"{grouping} makes {n_groups:,} groups, and the most is {MOST_GROUPS}: choose a column with "
            "fewer values, or for dates a longer period, as in created:month"
        )


def _files(workspace: Workspace) -> Groups:
    """Each is named by its number, and by its file's name where every part came from one file."""
    parts, sources = workspace.contents().parts, workspace.store.get(SOURCES)
    files = [f" ({Path(source['path']).name})" for source in sources]
    values = [f"{i + 1}{files[i] if len(files) == len(parts) else ''}" for i in range(len(parts))]
    codes = np.repeat(np.arange(len(parts)), [part.rows for part in parts])
    return Groups([str(i + 1) for i in range(len(parts))], codes, values)


def _reading(workspace: Workspace, name: str) -> dict[str, Any]:
    """How the column's numbers or dates are read."""
    columns = (workspace.store.get(SCHEMA) or {}).get("columns", [])
    return next((column for column in columns if column["name"] == name), {})


def _cells(workspace: Workspace, name: str) -> pd.Series:
    contents = workspace.contents()
    return pd.concat([contents.table(chunk)[name] for chunk in chunks(contents)], ignore_index=True)


def chunks(contents: Contents) -> list[Ints]:
    return np.array_split(np.arange(len(contents)), len(contents) // CHUNK_ROWS + 1)


def _once(workspace: Workspace, key: str, read: Callable[[], T]) -> T:
    kept, n_rows = _read.setdefault(workspace, {}), len(workspace.contents())
    if key not in kept or kept[key][0] != n_rows:
        kept[key] = n_rows, read()
    return cast(T, kept[key][1])
