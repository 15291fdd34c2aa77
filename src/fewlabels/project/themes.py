"""A project's themes: finding them, and making classes of them."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow.compute as pc

from fewlabels.answers.classes import class_name
from fewlabels.errors import InputError, require_whole_number
from fewlabels.features.texts import joined
from fewlabels.features.words import WordEncoder
from fewlabels.pool import Ints, Pool
from fewlabels.project.answers import editing_classes
from fewlabels.project.model_cache import ModelCache
from fewlabels.project.predictions import LabelledRows
from fewlabels.store.classes import read_classes
from fewlabels.store.hints import read_themes, write_themes
from fewlabels.store.workspace import Workspace
from fewlabels.themes.clustering import Cluster, Clustering, unlike_earlier
from fewlabels.themes.naming import names_from, telling_words

MOST_THEMES = 500
SMALLEST_NEW_THEME, LARGEST_UNDIVIDED, ANSWERS_TO_BE_KNOWN = 5, 60, 3
SAMPLES_KEPT = 4
CHARACTERS_READ, BACKGROUND_ROWS = 3_000, 500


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
    label: Any = field(default=None, compare=False)
    """The class that `accept_themes` has given to most of its rows, if any."""

    @property
    def size(self) -> int:
        return len(self.ids)


class _Sample:
    """All that does not depend on the number of themes."""

    def __init__(self, workspace: Workspace, pool: Pool, in_project: Ints, positions: Ints | None) -> None:
        self.clustering = Clustering(pool, workspace.seed, positions)
        self._terms: list[str] = []
        if columns := [name for name, role in workspace.roles().items() if role == "text"]:
            # Not the project's vocabulary, which lacks the words that only appended rows have.
            some = np.random.default_rng(workspace.seed).integers(len(pool), size=BACKGROUND_ROWS)
            others = some[:0] if positions is None else np.setdiff1d(some, positions)
            table = workspace.contents().table(in_project[np.concatenate([self.clustering.sample, others])])
            texts = pc.utf8_slice_codeunits(joined(table[columns]), 0, CHARACTERS_READ)
            encoder = WordEncoder.fit(columns, texts)
            self._texts, self._terms = encoder.tf_idf(texts), encoder.terms

    def words_of(self, clusters: list[Cluster]) -> list[list[str]]:
        if not self._terms:
            return [[] for _ in clusters]
        sample = self.clustering.sample
        if len(clusters) > 1:
            groups = [np.isin(sample, each.positions) for each in clusters]
            return telling_words(self._texts[: len(sample)], self._terms, groups)
        # A lone theme is told from the rest of the project.
        inside = np.arange(self._texts.shape[0]) < len(sample)
        return telling_words(self._texts, self._terms, [inside] if inside.all() else [inside, ~inside])[:1]


_samples: WeakKeyDictionary[Pool, dict[bytes, _Sample]] = WeakKeyDictionary()


def find_themes(models: ModelCache, n: int | None, within: Any, new: bool) -> list[Theme]:
    if n is not None:
        require_whole_number("number of themes", n)
        if not 1 <= n <= MOST_THEMES:
            raise InputError(f"ask for 1 to {MOST_THEMES} themes, not {n:,}")
    workspace, features = models.workspace, models.features()
    contents = workspace.contents()
    positions = None if within is None else _positions(models, within)
    if new:
        unlike = _unlike_earlier(models)
        positions = unlike if positions is None else np.intersect1d(positions, unlike)
    if positions is not None and not len(positions):
        return []
    # While the page is still embedding, the themes are those of the random rows that are ready.
    ready = features.ready()
    in_project = np.arange(len(ready.pool)) if ready.positions is None else ready.positions
    if positions is not None and not len(positions := np.flatnonzero(np.isin(in_project, positions))):
        return []
    sample = _sample(workspace, ready.pool, in_project, positions)
    is_handful = new and len(sample.clustering.sample) <= LARGEST_UNDIVIDED
    clusters = sample.clustering.clusters(n or (1 if is_handful else None))
    words = sample.words_of(clusters)
    labels = _accepted_classes(workspace, [in_project[each.positions] for each in clusters])
    themes = [
        Theme(
            name,
            own,
            contents.ids_at(in_project[cluster.examples]).tolist(),
            contents.ids_at(in_project[cluster.positions]).tolist(),
            label=label,
        )
        for name, own, cluster, label in zip(names_from(words), words, clusters, labels, strict=True)
    ]
    if not new:
        return themes
    answered = list(workspace.snapshot().answers)
    return [
        theme
        for theme, cluster in zip(themes, clusters, strict=True)
        if theme.size >= SMALLEST_NEW_THEME
        and np.isin(in_project[cluster.positions], answered).sum() < ANSWERS_TO_BE_KNOWN
    ]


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


def _unlike_earlier(models: ModelCache) -> Ints:
    contents = models.workspace.contents()
    first_new = len(contents) - contents.parts[-1].rows
    return unlike_earlier(models.features().whole().pool, first_new, models.workspace.seed)


def _sample(workspace: Workspace, pool: Pool, in_project: Ints, positions: Ints | None) -> _Sample:
    """The last few are kept, so that asking for fewer or more themes is quick."""
    kept = _samples.setdefault(pool, {})
    key = b"" if positions is None else hashlib.sha256(positions.tobytes()).digest()
    sample = kept.pop(key, None) or _Sample(workspace, pool, in_project, positions)
    _samples[pool] = dict([*kept.items(), (key, sample)][-SAMPLES_KEPT:])
    return sample


def _accepted_classes(workspace: Workspace, groups: list[Ints]) -> list[Any]:
    all_rows = np.arange(len(workspace.contents()))
    with workspace.store.reading() as db:
        numbers, classes = read_themes(db, all_rows), read_classes(db)
    if numbers is None:
        return [None] * len(groups)
    names = []
    for positions in groups:
        counts = np.bincount(numbers[positions] + 1)
        commonest = int(counts.argmax()) - 1
        number = classes.current(commonest) if commonest >= 0 and counts.max() > len(positions) / 2 else None
        names.append(None if number is None else classes[number].name)
    return names
