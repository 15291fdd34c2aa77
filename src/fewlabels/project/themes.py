"""A project's themes: finding them, and making classes of them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fewlabels.answers.classes import class_name
from fewlabels.errors import InputError, require_whole_number
from fewlabels.features.words import WordEncoder
from fewlabels.pool import Ints, Pool
from fewlabels.project.answers import editing_classes
from fewlabels.project.features import Features
from fewlabels.project.model_cache import ModelCache
from fewlabels.project.predictions import LabelledRows
from fewlabels.store.hints import write_themes
from fewlabels.store.workspace import Workspace
from fewlabels.themes.clustering import Cluster, Clustering, unlike
from fewlabels.themes.naming import names_from, telling_words

MOST_THEMES = 500
CLUSTERINGS_KEPT = 4
_clusterings: WeakKeyDictionary[Pool, dict[bytes, Clustering]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Theme:
    """A group of like rows."""

    name: str
    words: list[str]
    """Those that tell its texts from the others, the most telling first. Pictures and numbers have none."""
    examples: list[Any]
    """The ids of a few rows that are typical, and unlike each other."""
    ids: list[Any] = field(repr=False)
    description: str = ""

    @property
    def size(self) -> int:
        return len(self.ids)


def find_themes(models: ModelCache, n: int | None, within: Any, new: bool) -> list[Theme]:
    if n is not None:
        require_whole_number("number of themes", n)
        if not 1 <= n <= MOST_THEMES:
            raise InputError(f"ask for 1 to {MOST_THEMES} themes, not {n:,}")
    workspace, features = models.workspace, models.features()
    contents = workspace.contents()
    positions = None if within is None else _positions(models, within)
    if new:
        appended = np.arange(contents.starts[1], len(contents))
        positions = appended if positions is None else np.intersect1d(positions, appended)
        positions = np.setdiff1d(positions, list(workspace.snapshot().answers))
    if positions is not None and not len(positions):
        return []
    # While the page is still embedding, the themes are those of the random rows that are ready.
    ready = features.ready()
    in_project = np.arange(len(ready.pool)) if ready.positions is None else ready.positions
    if positions is not None and not len(positions := np.flatnonzero(np.isin(in_project, positions))):
        return []
    clustering = _clustering(ready.pool, workspace.seed, positions)
    clusters = clustering.clusters(n)
    words = _words(features, ready.pool, clustering.sample, clusters)
    themes = [
        Theme(
            name,
            own,
            contents.ids_at(in_project[cluster.examples]).tolist(),
            contents.ids_at(in_project[cluster.positions]).tolist(),
        )
        for name, own, cluster in zip(names_from(words), words, clusters, strict=True)
    ]
    if not new:
        return themes
    known = (in_project < contents.starts[1]) | np.isin(in_project, list(workspace.snapshot().answers))
    is_new = unlike(ready.pool, clusters, np.flatnonzero(known), workspace.seed)
    return [theme for theme, keep in zip(themes, is_new, strict=True) if keep]


def accept_themes(workspace: Workspace, themes: Sequence[Theme], name: Any, description: str | None) -> None:
    if not themes or not all(isinstance(each, Theme) for each in themes):
        raise InputError("give one or several of the themes that `themes` returned")
    name = class_name(themes[0].name if name is None else name)
    positions = np.unique(workspace.positions_of([id_ for each in themes for id_ in each.ids]))
    with editing_classes(workspace) as classes:
        if present := classes.find(name, as_text=True):
            number = classes.add(present.name, description or "").number
        else:
            number = classes.add(name, description or themes[0].description).number
    with workspace.store.writing() as db:
        write_themes(db, positions, number)


def _positions(models: ModelCache, within: Any) -> Ints:
    """The rows of a theme, of a list of ids, or of a class: by people's answers, and else by the model."""
    workspace = models.workspace
    if isinstance(within, Theme) or (isinstance(within, Iterable) and not isinstance(within, str)):
        ids = within.ids if isinstance(within, Theme) else list(within)
        return np.unique(np.array(workspace.positions_of(ids), np.intp))
    classes = workspace.snapshot().class_list
    classes.task.with_classes("themes within a class")
    (number,) = classes.answer([within], as_text=isinstance(within, str), accept_new=False)
    labels = LabelledRows.of_project(workspace, models, quiet=True)
    return np.flatnonzero(labels.naming([classes[number].name]))


def _clustering(pool: Pool, seed: int, positions: Ints | None) -> Clustering:
    """The last few are kept, so that asking for fewer or more themes is quick."""
    kept = _clusterings.setdefault(pool, {})
    key = b"" if positions is None else hashlib.sha256(positions.tobytes()).digest()
    clustering = kept.pop(key, None) or Clustering(pool, seed, positions)
    _clusterings[pool] = dict([*kept.items(), (key, clustering)][-CLUSTERINGS_KEPT:])
    return clustering


def _words(features: Features, pool: Pool, sample: Ints, clusters: list[Cluster]) -> list[list[str]]:
    encoder = next((each for each in features.encoder.encoders if isinstance(each, WordEncoder)), None)
    if encoder is None:
        return [[] for _ in clusters]
    texts = Pool({"words": pool.parts["words"]}, checked=True).take(sample).parts["words"]
    return [telling_words(texts, encoder.terms, np.isin(sample, each.positions)) for each in clusters]
