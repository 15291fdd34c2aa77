"""The learner of a project, kept between calls, and the answers in the form that it takes."""

import hashlib
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fewlabels.answers.classes import Class
from fewlabels.errors import InputError
from fewlabels.features import Featurizer
from fewlabels.goals import Goal, parse_goal
from fewlabels.goals.find import Find
from fewlabels.hints.prior import hint_priors
from fewlabels.learning import Labels, Learner, predict
from fewlabels.learning.passages import PassageClues
from fewlabels.learning.priors import Prior
from fewlabels.pool import Ints
from fewlabels.project.features import EncodedRows, Features
from fewlabels.project.hints import HintedPool
from fewlabels.selection import text_priors
from fewlabels.store import settings
from fewlabels.store.contents import Contents
from fewlabels.store.database import Setting, to_json
from fewlabels.store.evidence import standing_evidence
from fewlabels.store.goals import GOAL
from fewlabels.store.hints import read_themes
from fewlabels.store.ledger import Snapshot
from fewlabels.store.workspace import Workspace
from fewlabels.themes.priors import split_priors, theme_priors

T = TypeVar("T")

ENCODER_VERSION = Setting[str | None]("encoder_version", None)
"""The stored encoder is long, so other processes learn of a change from this short mark."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """One snapshot as the learner sees it. Its class numbers are indices into `classes`."""

    learner: Learner
    labels: Labels
    classes: list[Class]
    ready: EncodedRows
    pool_version: str

    @property
    def whole(self) -> bool:
        return self.ready.positions is None

    def in_pool(self, positions: Collection[int]) -> Collection[int]:
        known = self.ready.positions
        return positions if known is None else np.flatnonzero(np.isin(known, list(positions))).tolist()

    def in_project(self, positions: list[int]) -> list[int]:
        return positions if self.ready.positions is None else self.ready.positions[positions].tolist()

    def fit(self) -> Any:
        return self.learner.fit(self.labels)

    def predict(self) -> Any:
        return predict(self.fit(), self.learner.pool, self.labels.task)


class ModelCache:
    """One question's learner. All of a project's questions share its features."""

    def __init__(
        self, workspace: Workspace, estimator: Any, siblings: dict[int, "ModelCache"] | None = None
    ) -> None:
        self.workspace = workspace
        self._siblings = {workspace.number: self} if siblings is None else siblings
        self._estimator = estimator
        self._features: tuple[str, Features] | None = None
        self._learner: Learner | None = None
        self._last_priors: tuple[object, tuple[Prior, ...]] | None = None
        self._hinted = HintedPool(workspace)
        self._learner_lock = threading.RLock()

    def about(self, question: Workspace) -> "ModelCache":
        """The cache of another of the project's questions."""
        if question.number not in self._siblings:
            self._siblings.setdefault(question.number, ModelCache(question, self._estimator, self._siblings))
        return self._siblings[question.number]

    def missing_model(self) -> str | None:
        """Why nothing may be fitted, if so."""
        name = self._estimator is None and self.workspace.store.get(settings.OWN_MODEL)
        if not name:
            return None
        return f"this project uses your own {name}, which is never stored: use Project.open(path, model=…)"

    def features(self) -> Features:
        return self._current()[1]

    @contextmanager
    def training_set(
        self, snapshot: Snapshot, *, whole: bool = False, spare_rows: int = 0, needs_model: bool = True
    ) -> Iterator[TrainingSet]:
        """Holds the learner's lock.

        While texts are being embedded the pool is a part of the rows, `spare_rows` or more of them open.
        """
        if needs_model and (reason := self.missing_model()):
            raise InputError(reason)
        version, features = self._current()
        ready = features.whole() if whole else features.ready()
        while ready.positions is not None and spare_rows > len(
            set(ready.positions.tolist()) - snapshot.taken
        ):
            ready = features.ready(at_least=len(ready.pool) + 1)
        with self._learner_lock:
            pool = self._hinted.of(ready.pool, ready.positions, snapshot)
            if self._learner is None or self._learner.pool is not pool:
                self._learner = Learner(
                    pool, self._estimator, self.workspace.seed, fit_views=partial(features.views, ready)
                )
            with self.workspace.store.reading() as db:
                themes = read_themes(db, np.arange(len(pool)) if ready.positions is None else ready.positions)
            priors = (
                *self._priors(features, snapshot, ready.positions),
                *theme_priors(themes, snapshot.class_list, snapshot.classes),
                *split_priors(
                    _among(ready.positions, _void_answers(snapshot)), snapshot.class_list, snapshot.classes
                ),
                *hint_priors(pool),
            )
            yield TrainingSet(
                self._learner,
                labels_of(snapshot, ready.positions, priors),
                snapshot.classes,
                ready,
                version,
            )

    def _current(self) -> tuple[str, Features]:
        if (first := next(iter(self._siblings.values()))) is not self:
            return first._current()
        workspace = self.workspace
        with workspace.store.reading() as db:  # also keeps other threads out
            parts, vectors, given = settings.PARTS.get(db), settings.VECTORS.get(db), settings.GIVEN.get(db)
            # A running check stores this digest, so its recipe is a part of the format.
            state = to_json([parts, vectors, *filter(None, [ENCODER_VERSION.get(db)])])
            version = hashlib.sha256(state.encode("ascii")).hexdigest()[:16]
            if self._features is None or self._features[0] != version:
                contents = Contents(workspace.blobs, parts)
                encoder = Featurizer.from_json(settings.ENCODER.get(db))
                self._features = version, Features(workspace, contents, encoder, vectors, given)
            return self._features

    def _priors(self, features: Features, snapshot: Snapshot, embedded: Ints | None) -> tuple[Prior, ...]:
        """The same objects while what they rest on stays the same, so that the learner can keep its model."""
        names, descriptions, marks = [each.text for each in snapshot.classes], {}, {}
        if features.encoder.passages:
            with self.workspace.store.reading() as db:
                descriptions = _descriptions(snapshot, parse_goal(GOAL.get(db)))
                marks = _among(embedded, standing_evidence(db, snapshot))
        state = features, names, descriptions, marks
        if self._last_priors is None or self._last_priors[0] != state:
            clues = PassageClues(
                {column: features.of_passage(text) for column, text in descriptions.items()},
                {position: features.of_mark(text) for position, text in marks.items()},
            )
            self._last_priors = state, text_priors(features.encoder, features.embed_classes(names), clues)
        return self._last_priors[1]


def _descriptions(snapshot: Snapshot, goal: Goal) -> dict[int, str]:
    """By the class's column. What the goal `find` says of its class comes before the class's own words."""
    texts = {each.number: each.description for each in snapshot.classes}
    if (
        isinstance(goal, Find)
        and goal.description
        and (sought := snapshot.class_list.find(goal.label, as_text=isinstance(goal.label, str)))
    ):
        texts[sought.number] = goal.description
    return {at: texts[each.number] for at, each in enumerate(snapshot.classes) if texts[each.number]}


def _void_answers(snapshot: Snapshot) -> dict[int, tuple[int, ...]]:
    """By position, the last answer of each row that lost it when a class was removed or split."""
    rows = snapshot.rows.items() if snapshot.class_list.retired else ()
    return {
        position: entry.classes or ()
        for position, row in rows
        if position not in snapshot.answers and position not in snapshot.skipped
        for entry in row.told
        if entry.event == "void"
    }


def _among(embedded: Ints | None, by_position: dict[int, T]) -> dict[int, T]:
    """By position among the `embedded` rows, where only some are."""
    if embedded is None:
        return by_position
    return {i: by_position[at] for i, at in enumerate(embedded.tolist()) if at in by_position}


def labels_of(snapshot: Snapshot, embedded: Ints | None = None, priors: tuple[Prior, ...] = ()) -> Labels:
    """The answers by position in the project or, where only some rows are `embedded`, among those."""
    answers = {at: entry.classes or () for at, entry in snapshot.answers.items()}
    answers = _among(embedded, answers)
    names = {each.number: each.name for each in snapshot.classes}
    labels = Labels.from_answers(answers, snapshot.class_list.task, names, priors)
    if not snapshot.is_judged:
        return labels
    chances = _among(embedded, snapshot.consensus.chances)
    return replace(labels, trusted=np.array([chances[at] for at in labels.positions.tolist()]) >= 0.5)
