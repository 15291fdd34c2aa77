"""The cached features of one segment: the rows of one `create` or `append`."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabels.data.files.pictures import is_file
from fewlabels.features import Featurizer
from fewlabels.features.pictures import CHECKSUM, stamp_files
from fewlabels.pool import Bools, Ints, Matrix, Part, Source, Stacked
from fewlabels.pool.sources import Patched
from fewlabels.project.cache import Cache, Entry, digest
from fewlabels.store.contents import Contents

BLOCK_ROWS = 16_384
MAX_PIECES = 100  # each is a mapped file at the end, and macOS allows a process 256
EARLY_SECONDS, EARLY_ROWS = 3, (200, 2_000)
_EARLY_PIECES = 4


def early_rows(featurizer: Featurizer) -> int:
    """How many rows are embedded before labelling can start: what a few CPU-seconds allow."""
    return (
        int(np.clip(EARLY_SECONDS / max(featurizer.cost, 1e-9), *EARLY_ROWS)) // _EARLY_PIECES * _EARLY_PIECES
    )


class SegmentFeatures:
    """Slow parts are saved in pieces as they are made.

    A piece is a random sample of the rows, with all of their slow parts side by side. When the last is done,
    the pieces give way to one matrix for each part, in the rows' order.
    """

    def __init__(
        self,
        cache: Cache,
        featurizer: Featurizer,
        keys: Mapping[Part, str],
        contents: Contents,
        number: int,
        seed: int,
    ) -> None:
        """`keys` has a digest of each part's encoder."""
        self._cache = cache
        self._featurizer = featurizer
        self._keys = keys
        self._contents = contents
        self._number = number
        self._seed = seed
        self.start = int(contents.starts[number])
        self.n_rows = contents.parts[number].rows
        self._stamps: Ints | None = None
        self._replaced: tuple[Ints, dict[Part, Source]] = np.empty(0, np.intp), {}

    def get(self, part: Part) -> Source | None:
        """None where it is missing or damaged."""
        return self._cache.read(self._entry(part))

    def current(self, part: Part) -> Source:
        """A part that has been computed, with the features of any pictures that were replaced since."""
        source, (rows, features) = self.get(part), self._replaced
        assert source is not None
        return Patched(source, rows, features[part]) if part in features else source

    def compute(self, part: Part) -> None:
        """For the parts that are quick."""
        blocks = (self._featurizer.transform(self._table(block), [part])[part] for block in self._blocks())
        self._cache.write(self._entry(part), blocks, self.n_rows)

    def embedded_so_far(self) -> list[tuple[Ints, dict[Part, Source]]]:
        """Positions in the segment, with their slow parts."""
        found = []
        if self._whole() is None:
            pieces = ((rows, self._cache.read(entry)) for entry, rows in self._pieces.items())
            found = [(rows, self._split(piece)) for rows, piece in pieces if piece is not None]
        whole = self._whole()  # asked again, as it may just have taken the pieces' place
        return found if whole is None else [(np.arange(self.n_rows), whole)]

    def embed(self, progress: Callable[[int], None]) -> None:
        """Computes the slow parts, going on from wherever an earlier run stopped."""
        parts = self._featurizer.slow_parts
        if not self.embedded_so_far():
            stale = {self._entry(part).kind for part in parts} | {self._stamps_entry.kind}
            self._cache.discard(lambda entry: entry.kind in stale)
        stamps = []
        for entry, rows in self._pieces.items():
            if self._cache.read(entry) is None:
                self.require_pictures()
                piece = self._featurizer.transform(self._table(rows), parts, progress)
                self.require_pictures()  # a drive that was unplugged meanwhile must not leave zeros
                self._cache.write(entry, [np.hstack(list(piece.values()))], len(rows))
            if self._featurizer.pictures:
                stamps.append(self._stamps_of_piece(entry, rows))
        pieces = [self._split(self._cache.read(entry)) for entry in self._pieces]
        place = np.argsort(np.concatenate(list(self._pieces.values())))
        if stamps:
            self._cache.get(self._stamps_entry, lambda: np.vstack(stamps)[place])
        for part in parts:
            if self.get(part) is None:
                shuffled = Stacked([piece[part] for piece in pieces])
                blocks = (shuffled[place[block]] for block in self._blocks())
                self._cache.write(self._entry(part), blocks, self.n_rows)
                del shuffled
        del pieces  # Windows cannot delete a file that is mapped
        self._cache.discard(lambda entry: entry.kind.startswith(f"{self._number}-piece"))

    def follow_pictures(self) -> dict[int, list[int]]:
        """Embeds the pictures that differ from those first embedded. Returns their checksums by row."""
        if not (pictures := self._featurizer.pictures):
            return {}
        first = np.array(self._cache.get(self._stamps_entry, lambda: stamp_files(self._paths)), np.int64)
        self._stamps = stamp_files(self._paths, first if self._stamps is None else self._stamps)
        rows = np.flatnonzero((self._stamps[:, CHECKSUM] != first[:, CHECKSUM]).any(axis=1))
        changes = dict(zip(rows.tolist(), self._stamps[rows, CHECKSUM].tolist(), strict=True))
        features: dict[Part, Source] = {}
        if len(rows):
            entry = Entry(f"{self._number}-replaced", digest(self._keys["picture"], changes))
            both = self._cache.get(
                entry, lambda: np.hstack([*pictures.transform(self._table(rows)).values()])
            )
            features = _split(both, pictures.parts)
        self._replaced = rows, features
        return changes

    def resemblance(self, row: int) -> float:
        """The cosine between a row's pictures as they are now and as they were. 1 if none could be read."""
        first, at = self.get("picture"), np.array([row])
        assert first is not None
        return float(first[at][0] @ self.current("picture")[at][0]) if first[at].any() else 1.0

    def changed_at(self, row: int) -> float:
        """When one of a row's pictures was last written, or moved into place."""
        files = [path.stat() for path in self._paths[row] if path and is_file(path)]
        return max((max(file.st_mtime, file.st_ctime) for file in files), default=0.0)

    def require_pictures(self) -> None:
        """Raises an `InputError` that names the folder of the pictures, if it has moved."""
        if pictures := self._featurizer.pictures:
            pictures.require_found(self.sample)

    def unreadable(self) -> Bools:
        picture = self.current("picture") if self._featurizer.pictures else None
        return np.concatenate(
            [
                self._featurizer.unreadable(self._table(block), None if picture is None else picture[block])
                for block in self._blocks()
            ]
        )

    def picture_problems(self) -> list[str]:
        pictures = self._featurizer.pictures
        return pictures.problems(self._table(np.flatnonzero(self.unreadable()))) if pictures else []

    def discard(self, parts: Collection[Part]) -> None:
        kinds = {self._entry(part).kind for part in parts}
        self._cache.discard(lambda entry: entry.kind in kinds)

    @cached_property
    def sample(self) -> pd.DataFrame:
        return self._table(np.arange(0, self.n_rows, 1 + self.n_rows // 2000))

    def _table(self, rows: Ints) -> pd.DataFrame:
        return self._contents.table_of_part(self._number, rows)

    def _entry(self, part: Part) -> Entry:
        return Entry(f"{self._number}-{part}", self._keys[part])

    @property
    def _stamps_entry(self) -> Entry:
        """The pictures' files as they were when they were embedded."""
        return Entry(f"{self._number}-stamps", self._keys.get("picture", ""))

    def _stamps_of_piece(self, piece: Entry, rows: Ints) -> Ints:
        entry = Entry(f"{piece.kind}-stamps", piece.key)
        return np.array(self._cache.get(entry, lambda: stamp_files([self._paths[row] for row in rows])))

    @cached_property
    def _paths(self) -> list[tuple[Path | None, ...]]:
        """Each row's pictures."""
        assert self._featurizer.pictures
        return list(
            zip(*self._featurizer.pictures.paths(self._table(np.arange(self.n_rows))).values(), strict=True)
        )

    def _whole(self) -> dict[Part, Source] | None:
        parts = {part: self.get(part) for part in self._featurizer.slow_parts}
        found = {part: source for part, source in parts.items() if source is not None}
        return found if len(found) == len(parts) else None

    def _split(self, piece: Matrix) -> dict[Part, Source]:
        return _split(piece, {part: self._featurizer.parts[part] for part in self._featurizer.slow_parts})

    @cached_property
    def _pieces(self) -> dict[Entry, Ints]:
        """The rows of each piece."""
        # RandomState, unlike Generator, promises the same order under every version of NumPy.
        order = np.random.RandomState(self._seed % 2**32).permutation(self.n_rows)
        early = early_rows(self._featurizer)
        small = early // _EARLY_PIECES
        step = max(small, self.n_rows // MAX_PIECES)
        starts = [*range(0, min(early, self.n_rows), small), *range(early, self.n_rows, step), self.n_rows]
        key = digest([self._keys[part] for part in self._featurizer.slow_parts], self._seed, starts)
        return {
            Entry(f"{self._number}-piece{i}", key): np.sort(order[start:stop])
            for i, (start, stop) in enumerate(pairwise(starts))
        }

    def _blocks(self) -> Iterator[Ints]:
        starts = range(0, self.n_rows, BLOCK_ROWS)
        return (np.arange(start, min(start + BLOCK_ROWS, self.n_rows)) for start in starts)


def _split(side_by_side: Matrix, widths: Mapping[Part, int]) -> dict[Part, Source]:
    return dict(zip(widths, np.hsplit(side_by_side, np.cumsum(list(widths.values()))[:-1]), strict=True))
