"""The computed features of one segment of the rows. Whatever is lost is computed again."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from fewlabels.data.files.pictures import UnreadablePicture
from fewlabels.features import Featurizer
from fewlabels.pool import Ints, Matrix, Part, Source, Stacked
from fewlabels.store.blobs import BlobStore
from fewlabels.store.contents import Contents

BLOCK_ROWS = 16_384
MAX_PIECES = 100  # each is a mapped file at the end, and macOS allows a process 256
EARLY_SECONDS, EARLY_ROWS = 3, (200, 2_000)
_EARLY_PIECES = 4

Progress = Callable[[int], None]


def early_rows(featurizer: Featurizer) -> int:
    """How many rows are embedded before labelling can start: what a few CPU-seconds allow."""
    return (
        int(np.clip(EARLY_SECONDS / max(featurizer.cost, 1e-9), *EARLY_ROWS)) // _EARLY_PIECES * _EARLY_PIECES
    )


class SegmentCache:
    """Slow parts are saved in pieces as they are made.

    A piece is a random sample of the rows, with all of their slow parts side by side. When the last is done,
    the pieces give way to one matrix for each part, in the rows' order.
    """

    def __init__(
        self, blobs: BlobStore, featurizer: Featurizer, contents: Contents, number: int, seed: int
    ) -> None:
        self._blobs = blobs
        self._featurizer = featurizer
        self._contents = contents
        self._number = number
        self._seed = seed
        self.start = int(contents.starts[number])
        self.n_rows = contents.parts[number].rows
        self._loaded: dict[str, Source] = {}

    def get(self, what: str) -> Source | None:
        """A part or a piece, or None where it is missing or damaged."""
        if what not in self._loaded and (found := self._blobs.matrix(self._name(what))) is not None:
            self._loaded[what] = found
        return self._loaded.get(what)

    def compute(self, part: Part) -> None:
        """For the parts that are quick."""
        blocks = (self._featurizer.transform(self.table(block), [part])[part] for block in self._blocks())
        self._blobs.put_blocks(self._name(part), blocks, self.n_rows)

    def embedded_so_far(self) -> list[tuple[Ints, dict[Part, Source]]]:
        """Positions in the segment, with their slow parts."""
        found = []
        if self._whole() is None:
            pieces = ((rows, self.get(name)) for name, rows in self._pieces.items())
            found = [(rows, self._split(piece)) for rows, piece in pieces if piece is not None]
        whole = self._whole()  # asked again, as it may just have taken the pieces' place
        return found if whole is None else [(np.arange(self.n_rows), whole)]

    def embed(self, progress: Progress) -> None:
        """Computes the slow parts, going on from wherever an earlier run stopped."""
        parts = self._featurizer.slow_parts
        for name, rows in self._pieces.items():
            if self.get(name) is None:
                self.require_pictures()
                piece = self._featurizer.transform(self.table(rows), parts, progress)
                self.require_pictures()  # a drive that was unplugged meanwhile must not leave zeros
                self._blobs.put_matrix(self._name(name), np.hstack(list(piece.values())))
        pieces = [piece for _, piece in self.embedded_so_far()]
        place = np.argsort(np.concatenate(list(self._pieces.values())))
        for part in parts:
            if self.get(part) is None:
                shuffled = Stacked([piece[part] for piece in pieces])
                blocks = (shuffled[place[block]] for block in self._blocks())
                self._blobs.put_blocks(self._name(part), blocks, self.n_rows)
                del shuffled
        del pieces  # Windows cannot delete a file that is mapped
        self._discard(list(self._pieces))

    def require_pictures(self) -> None:
        if pictures := self._featurizer.pictures:
            pictures.require_found(self.sample)

    def unreadable_pictures(self) -> Iterator[UnreadablePicture]:
        """Of a segment that has been embedded."""
        if (pictures := self._featurizer.pictures) and (features := self.get("picture")) is not None:
            for block in self._blocks():
                yield from pictures.unreadable(self.table(block[pictures.lacking(features[block])]))

    def discard(self) -> None:
        self._discard([*self._featurizer.parts, *self._pieces])

    def table(self, rows: Ints) -> pd.DataFrame:
        return self._contents.table_of_part(self._number, rows)

    @cached_property
    def sample(self) -> pd.DataFrame:
        return self.table(np.arange(0, self.n_rows, 1 + self.n_rows // 2000))

    def _whole(self) -> dict[Part, Source] | None:
        parts = {part: self.get(part) for part in self._featurizer.slow_parts}
        found = {part: source for part, source in parts.items() if source is not None}
        return found if len(found) == len(parts) else None

    def _split(self, piece: Matrix) -> dict[Part, Source]:
        parts = self._featurizer.slow_parts
        edges = np.cumsum([0, *(self._featurizer.parts[part] for part in parts)])
        return {
            part: piece[:, start:stop] for part, (start, stop) in zip(parts, pairwise(edges), strict=True)
        }

    @cached_property
    def _pieces(self) -> dict[str, Ints]:
        """The rows of each piece, by its name."""
        # RandomState, unlike Generator, promises the same order under every version of NumPy.
        order = np.random.RandomState(self._seed % 2**32).permutation(self.n_rows)
        early = early_rows(self._featurizer)
        small = early // _EARLY_PIECES
        step = max(small, self.n_rows // MAX_PIECES)
        starts = [*range(0, min(early, self.n_rows), small), *range(early, self.n_rows, step), self.n_rows]
        return {f"embedding-{i}": np.sort(order[a:b]) for i, (a, b) in enumerate(pairwise(starts))}

    def _blocks(self) -> Iterator[Ints]:
        starts = range(0, self.n_rows, BLOCK_ROWS)
        return (np.arange(start, min(start + BLOCK_ROWS, self.n_rows)) for start in starts)

    def _discard(self, names: list[str]) -> None:
        for name in names:
            self._loaded.pop(name, None)
            self._blobs.discard(self._name(name))

    def _name(self, what: str) -> str:
        return f"cache/{self._number}-{what}{self._featurizer.cache_key}"
