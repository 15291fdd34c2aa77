"""What the goal `find` needs of a project's texts: which are duplicates, and a description's features."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fewlabels.data.files.cells import as_text
from fewlabels.data.options import FEATURE_ROLES
from fewlabels.pool import Ints, Rows
from fewlabels.project.cache import Cache, Entry, digest
from fewlabels.project.model_cache import ModelCache
from fewlabels.store.contents import Contents
from fewlabels.store.settings import COLUMNS, VECTORS
from fewlabels.store.workspace import Workspace

CHUNK_ROWS = 100_000
DOI = r"(?P<doi>10\.\d{4,9}/\S+)"
# Spaces and the punctuation in which databases differ. Symbols, ? and ! still count.
_IGNORED = r"[\s\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\"'.,:;]+"


def originals(workspace: Workspace) -> Ints:
    """For each row, the position of its first duplicate.

    Rows are duplicates if they have the same text, apart from case, spaces and punctuation, and agree in
    every other feature. So are references with the same DOI and title. Rows without any text never are.
    """
    contents, columns = workspace.contents(), workspace.store.get(COLUMNS)
    roles = {name: role for name, role, _ in columns}
    if "text" not in roles.values() or workspace.store.get(VECTORS):
        return np.arange(len(contents))
    entry = Entry("originals", digest(len(contents), roles))
    firsts = Cache(workspace.blobs).get(entry, lambda: _first_duplicates(contents, roles)[:, None])
    return np.array(firsts[:, 0], np.intp)


def _first_duplicates(contents: Contents, roles: dict[str, str]) -> Ints:
    chunks = np.array_split(np.arange(len(contents)), len(contents) // CHUNK_ROWS + 1)
    keys = pd.concat([_keys(contents.table(chunk), roles) for chunk in chunks], ignore_index=True)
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

    def hashes(columns: list[pd.Series], usable: pd.Series) -> pd.Series:
        return pd.util.hash_pandas_object(pd.concat(columns, axis=1, ignore_index=True), index=False) * usable

    def plain(column: pd.Series) -> pd.Series:
        folded = pc.utf8_lower(pc.utf8_normalize(as_text(column), "NFKC"))
        return pc.utf8_trim_whitespace(pc.replace_substring_regex(folded, _IGNORED, " ")).to_pandas()

    texts = {name: plain(table[name]) for name in table if roles.get(name) == "text"}
    others = [
        as_text(table[name]).to_pandas()
        for name in table
        if roles.get(name) in FEATURE_ROLES and name not in texts
    ]
    has_text = pd.concat(texts, axis=1).ne("").any(axis=1)
    keys = {"cells": hashes([*texts.values(), *others], has_text)}
    named = {str(name).casefold(): name for name in table}
    if {"doi", "title"} <= named.keys():
        # One DOI may cover all the abstracts of a conference, so the titles must agree too.
        dois = as_text(table[named["doi"]]).to_pandas().str.lower().str.extract(DOI)["doi"]
        keys["doi"] = hashes([dois.fillna(""), plain(table[named["title"]])], dois.notna())
    return pd.DataFrame(keys)
