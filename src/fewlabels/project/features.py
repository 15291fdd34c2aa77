"""A project's pool: the user's vectors or our cached features, of every row or of those that are ready."""

import io
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewlabels import archive, learning
from fewlabels.data import as_given
from fewlabels.data.files.names import listed
from fewlabels.data.files.pictures import is_file
from fewlabels.errors import InputWarning
from fewlabels.features import Featurizer
from fewlabels.features.passages import PassageWords
from fewlabels.features.progress import embedding_bar
from fewlabels.learning.views import FittedViews, Views
from fewlabels.pool import Bools, Floats, Ints, Matrix, Part, Pool, Source, Stacked
from fewlabels.project.cache import Cache, Entry, digest
from fewlabels.project.segment_features import SegmentFeatures, early_rows
from fewlabels.store import log
from fewlabels.store.contents import Contents
from fewlabels.store.database import Database, Setting
from fewlabels.store.settings import NOTES
from fewlabels.store.vectors import read_vectors
from fewlabels.store.workspace import Workspace

_NAMED_PICTURES = 10
_SAME_PICTURE = 0.9  # the cosine above which a picture has only been resized or saved again


@dataclass(frozen=True, eq=False)
class EncodedRows:
    pool: Pool
    positions: Ints | None = None
    """The project's position of each row of the pool, in order; None where the pool is whole."""
    key: str = ""
    """For a whole pool, a digest of everything that its features depend on."""


class Features:
    """For one set of rows. Appending rows, or setting the features or the encoder, makes a new one."""

    def __init__(
        self,
        workspace: Workspace,
        contents: Contents,
        encoder: Featurizer,
        vectors: list[dict[str, Any]],
        given_form: dict[str, Any] | None,
    ) -> None:
        self.encoder = encoder
        self.cache = Cache(workspace.blobs)
        self._workspace, self._blobs, self._store = workspace, workspace.blobs, workspace.store
        self._contents = contents
        self._vectors = vectors
        self._given_form = given_form
        self._keys = {part: digest(each.identity()) for each in encoder.encoders for part in each.parts}
        self._segments = [
            SegmentFeatures(self.cache, encoder, self._keys, contents, number, workspace.seed)
            for number in range(len(contents.parts))
        ]
        self._whole: EncodedRows | None = None
        self._early: EncodedRows | None = None
        self._views: tuple[EncodedRows, FittedViews] | None = None
        self._marks: dict[str, Matrix] = {}
        self._in_background = False

    def whole(self) -> EncodedRows:
        """Every row. Pictures that have been replaced since they were embedded are embedded again."""
        self.compute()
        changes = [segment.follow_pictures() for segment in self._segments]
        key = digest(self._keys, self._vectors, self._contents.records, changes)
        if self._whole is None or self._whole.key != key:
            parts = self._own_vectors | {
                part: _stacked([segment.current(part) for segment in self._segments]) for part in self._keys
            }
            pool = Pool(
                parts,
                self._read_given if self._given_form else None,
                checked=True,
                term_vectors=self._term_vectors,
            )
            self._whole = EncodedRows(pool, key=key)
            for segment, checksums in zip(self._segments, changes, strict=True):
                self._reopen_replaced(segment, checksums)
        return self._whole

    def ready(self, at_least: int = 0) -> EncodedRows:
        """Every row; or, while another thread or process embeds, a random `rows_to_start` or more."""
        while self._whole is None and self._being_embedded():
            n_ready = self.n_embedded()
            if n_ready == len(self._contents):
                # Only the quick features are left. Whoever has a pool to work on need not wait for them.
                return self._early if self._early and len(self._early.pool) >= at_least else self.whole()
            if n_ready >= max(self.rows_to_start, at_least):
                return self._early_rows(n_ready, at_least)
            time.sleep(0.1)
        return self._whole or self.whole()

    @property
    def rows_to_start(self) -> int:
        """How many rows must be embedded before the first batch."""
        return min(early_rows(self.encoder), len(self._contents))

    def n_embedded(self) -> int:
        if not self.encoder.slow_parts:
            return len(self._contents)
        return sum(len(rows) for segment in self._segments for rows, _ in segment.embedded_so_far())

    def compute(self, stop: threading.Event | None = None) -> None:
        """Fill in whatever the cache lacks. In the foreground, embedding shows a progress bar."""
        if not self._missing():
            return
        with self._blobs.lock("features"):
            if self.encoder.slow_parts:
                self._embed(stop)
            for segment, part in self._missing():
                segment.compute(part)

    @contextmanager
    def computing_in_background(self) -> Iterator[None]:
        stop = threading.Event()
        self._in_background = True
        with ThreadPoolExecutor(1) as thread:
            # After a failure the next caller computes in the foreground, and meets the same error there.
            thread.submit(self.compute, stop).add_done_callback(
                lambda _: setattr(self, "_in_background", False)
            )
            try:
                yield
            finally:
                stop.set()

    def views(self, rows: EncodedRows, pool: Pool, seed: int) -> Views:
        """The views of these rows, fitted once for all of the project's questions and commands."""
        if self._views is None or self._views[0] is not rows:
            worth_keeping = self._blobs.folder is not None and rows.positions is None
            fitted = self._cached_views(rows, seed) if worth_keeping else Views(rows.pool, seed).fitted
            self._views = rows, fitted
        return Views(pool, seed, self._views[1])

    def embed_classes(self, texts: Sequence[str]) -> Floats | None:
        """As the encoder does it, but cached, so that choosing a batch need not load the text model."""
        if not texts or not self.encoder.embeds_classes:
            return None
        entry = Entry(f"classes-{digest(texts)}", self._keys["embedding"])
        return np.array(self.cache.get(entry, lambda: self.encoder.embed_classes(texts)))

    def of_text(self, text: str) -> dict[Part, Matrix]:
        """The features of a row that holds only this text, in the parts that come from text. Cached too."""
        columns, row = self.encoder.text_columns, self._row_of(text)
        return {
            part: self.cache.get(
                Entry(f"text-{digest(text)}-{part}", self._keys[part]),
                lambda encoder=encoder, part=part: encoder.transform(row)[part],  # type: ignore[misc]
            )
            for encoder in self.encoder.encoders
            if encoder.columns == columns
            for part in encoder.parts
            if part != "passages"
        }

    def of_passage(self, text: str) -> Matrix:
        """The features of one passage, such as a class's description."""
        passages = self.encoder.passages
        assert passages
        entry = Entry(f"passage-{digest(text)}", self._keys["passages"])
        return self.cache.get(entry, lambda: passages.features([text]))

    def of_mark(self, text: str) -> Matrix:
        """The part "passages" of a row that holds only these words. It is kept in memory only."""
        assert self.encoder.passages
        if text not in self._marks:
            self._marks[text] = self.encoder.passages.transform(self._row_of(text))["passages"]
        return self._marks[text]

    def unreadable(self) -> Bools:
        """For each row, whether it names a picture or a document that could not be read."""
        if not self.encoder.reads_files:
            return np.zeros(len(self._contents), bool)
        return np.concatenate([segment.unreadable() for segment in self._segments])

    def picture_paths(self, positions: Ints) -> dict[str, list[Path | None]]:
        """For each picture column, each row's file, or None for a blank cell. A moved folder is an error."""
        if not self.encoder.pictures:
            return {}
        paths = self.encoder.pictures.paths(self._contents.table(positions))
        if any(path and not is_file(path) for column in paths.values() for path in column):
            for segment in self._segments:
                segment.require_pictures()
        return paths

    def samples(self) -> list[pd.DataFrame]:
        """Some rows of each segment."""
        return [segment.sample for segment in self._segments]

    def discard(self, kept: Featurizer) -> None:
        """Deletes the cached parts that another featurizer does not have. Its own replace the others."""
        for segment in self._segments:
            segment.discard(self._keys.keys() - kept.parts.keys())

    @cached_property
    def _own_vectors(self) -> dict[Part, Source]:
        return {"vectors": _stacked(read_vectors(self._blobs, self._vectors))} if self._vectors else {}

    def _row_of(self, text: str) -> pd.DataFrame:
        columns = self.encoder.text_columns
        return pd.DataFrame(dict.fromkeys(columns, "") | dict.fromkeys(columns[:1], text), index=[0])

    def _term_vectors(self) -> Floats | None:
        passages = self.encoder.passages
        if not isinstance(passages, PassageWords) or not passages.embedder:
            return None
        return self.cache.get(Entry("term-vectors", self._keys["passages"]), passages.term_vectors)

    def _read_given(self, positions: Ints) -> Any:
        """Rows as the user gave them, for a pipeline."""
        assert self._given_form
        table = self._contents.table(positions).set_axis(self._contents.ids_at(positions))
        for name in self._given_form["names"].keys() - set(table.columns):  # a column of embeddings
            table[name] = list(self._own_vectors["vectors"][positions])
        return as_given(table, self._given_form)

    def _cached_views(self, rows: EncodedRows, seed: int) -> FittedViews:
        entry = Entry("views", digest(rows.key, seed, _learning_code()))
        if (stored := self.cache.read(entry)) is not None:
            return FittedViews(*archive.read_state(io.BytesIO(np.asarray(stored).tobytes())))
        fitted, file = Views(rows.pool, seed).fitted, io.BytesIO()
        archive.write(file, {}, fitted)
        self.cache.write(entry, [np.frombuffer(file.getbuffer(), np.uint8)[None]], 1)
        return fitted

    def _missing(self) -> list[tuple[SegmentFeatures, Part]]:
        return [(each, part) for each in self._segments for part in self._keys if each.get(part) is None]

    def _being_embedded(self) -> bool:
        if not self.encoder.slow_parts or not self._missing():
            return False
        with self._blobs.lock("features", timeout=0) as free:
            return self._in_background or not free

    def _embed(self, stop: threading.Event | None) -> None:
        with embedding_bar(len(self._contents), self.n_embedded(), hidden=stop is not None) as advance:
            for segment in self._segments:
                if any(segment.get(part) is None for part in self.encoder.slow_parts):
                    segment.embed(_stoppable(advance, stop))
                    self._note_skipped(segment.picture_problems())

    def _note_skipped(self, problems: Sequence[str]) -> None:
        if problems:
            named = "; ".join(problems[:_NAMED_PICTURES])
            with self._store.writing(revises=False) as db:
                _add_note(db, f"Skipped {len(problems):,} of the pictures, whose rows are kept: {named}.")

    def _reopen_replaced(self, segment: SegmentFeatures, checksums: dict[int, list[int]]) -> None:
        """Takes back the answers on pictures that now show something else. The log keeps them."""
        handled = Setting[list[Any]](f"replaced_pictures_{segment.start}", [])
        before = dict(self._store.get(handled))
        if before == checksums:
            return
        changed = [row for row in {*before, *checksums} if before.get(row) != checksums.get(row)]
        other = [row for row in changed if row in before or segment.resemblance(row) < _SAME_PICTURE]
        changed_at = {segment.start + row: segment.changed_at(row) for row in other}
        questions = self._workspace.questions()
        with self._store.writing() as db:
            handled.set(db, list(checksums.items()))
            outdated = [
                entry
                for question in questions
                for entry in log.of_rows(db.about(question.number), changed_at)
                if entry.event in ("answer", "skip") and entry.moment < changed_at[entry.position]
            ]
            for entry in outdated:
                change = log.Change(entry.position, "undo", question=entry.question)
                log.append(db, "undo", None, [change], "replaced picture", undoes=entry.action)
            if ids := self._contents.ids_at(sorted({entry.position for entry in outdated})).tolist():
                _add_note(
                    db, note := f"These rows show another picture now, and lose their answers: {listed(ids)}."
                )
        if ids:
            warnings.warn(note, InputWarning, stacklevel=2)

    def _early_rows(self, n_ready: int, at_least: int) -> EncodedRows:
        # A new pool costs the learner its views, so it is made only when the rows have doubled.
        if self._early is None or len(self._early.pool) < max(at_least, n_ready // 2 + 1):
            pieces = [
                (segment.start + rows, piece)
                for segment in self._segments
                for rows, piece in segment.embedded_so_far()
            ]
            unsorted = np.concatenate([rows for rows, _ in pieces])
            order = np.argsort(unsorted)
            positions = unsorted[order]
            slow = self.encoder.slow_parts
            parts = self.encoder.transform(self._contents.table(positions), self._keys.keys() - set(slow))
            parts |= {part: Stacked([piece[part] for _, piece in pieces])[order] for part in slow}
            own = {part: vectors[positions] for part, vectors in self._own_vectors.items()}
            parts = own | {part: parts[part] for part in self._keys}
            pool = Pool(
                parts,
                lambda at: self._read_given(positions[at]),
                checked=True,
                term_vectors=self._term_vectors,
            )
            self._early = EncodedRows(pool, positions)
        return self._early


@cache
def _learning_code() -> str:
    """Views are quick to fit, so any change to the code that may fit them has them fitted again."""
    modules = sorted(Path(learning.__file__).parent.rglob("*.py"))
    return digest([module.read_text(encoding="utf-8") for module in modules])


def _add_note(db: Database, note: str) -> None:
    NOTES.set(db, list(dict.fromkeys([*NOTES.get(db), note])))


def _stoppable(advance: Callable[[int], None], stop: threading.Event | None) -> Callable[[int], None]:
    def advance_unless_stopped(rows: int) -> None:
        if stop and stop.is_set():
            raise CancelledError
        advance(rows)

    return advance_unless_stopped


def _stacked(sources: list[Source]) -> Source:
    return sources[0] if len(sources) == 1 else Stacked(sources)
