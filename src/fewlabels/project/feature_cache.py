"""Features that we computed, for one part of the rows. Any of it can be lost, and is then computed again."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from fewlabels.encoders import Featurizer
from fewlabels.pool import Ints, Matrix, Part, Source, Stacked
from fewlabels.project.store.blobs import BlobStore
from fewlabels.project.store.contents import Contents

BLOCK_ROWS = 65_536
PIECE_ROWS = 500
EARLY_ROWS = 2_000
MAX_PIECES = 100  # each is a mapped file at the end, and macOS allows a process 256

Progress = Callable[[int], None]


class PartCache:
    """Embedding is slow, so it is saved in pieces as it goes. Each piece is a random sample of the rows."""

    def __init__(
        self, blobs: BlobStore, encoder: Featurizer, contents: Contents, number: int, seed: int
    ) -> None:
        self._blobs = blobs
        self._encoder = encoder
        self._contents = contents
        self._number = number
        self._seed = seed
        self.start = int(contents.starts[number])
        self.n_rows = contents.parts[number].rows
        self._loaded: dict[str, Source] = {}

    def get(self, what: str) -> Source | None:
        """A kind of features, or a piece of the embedding; None where it is missing or damaged."""
        if what not in self._loaded and (found := self._blobs.matrix(self._name(what))) is not None:
            self._loaded[what] = found
        return self._loaded.get(what)

    def compute(self, kind: Part) -> None:
        """For the kinds that are quick."""
        blocks = (self._transform(block, kind) for block in self._blocks())
        self._blobs.put_blocks(self._name(kind), blocks, self.n_rows)

    def embedded_so_far(self) -> list[tuple[Ints, Source]]:
        """Positions in the part, with their embeddings."""
        found = []
        if self.get("embedding") is None:
            pieces = ((rows, self.get(f"embedding-{i}")) for i, rows in enumerate(self._pieces))
            found = [(rows, piece) for rows, piece in pieces if piece is not None]
        whole = self.get("embedding")  # asked again, as it may just have taken the pieces' place
        return found if whole is None else [(np.arange(self.n_rows), whole)]

    def embed(self, progress: Progress) -> None:
        """Goes on from wherever an earlier run stopped."""
        if self.get("embedding") is not None:
            return
        names = [f"embedding-{i}" for i in range(len(self._pieces))]
        for name, rows in zip(names, self._pieces, strict=True):
            if self.get(name) is None:
                self._blobs.put_matrix(self._name(name), self._transform(rows, "embedding", progress))
        shuffled = Stacked([piece for _, piece in self.embedded_so_far()])
        place = np.argsort(np.concatenate(self._pieces))
        blocks = (shuffled[place[block]] for block in self._blocks())
        self._blobs.put_blocks(self._name("embedding"), blocks, self.n_rows)
        del shuffled
        for name in names:
            del self._loaded[name]
            self._blobs.discard(self._name(name))

    @cached_property
    def _pieces(self) -> list[Ints]:
        # RandomState, unlike Generator, promises the same order under every version of NumPy.
        order = np.random.RandomState(self._seed % 2**32).permutation(self.n_rows)
        step = max(PIECE_ROWS, self.n_rows // MAX_PIECES)
        starts = [*range(0, min(EARLY_ROWS, self.n_rows), PIECE_ROWS), *range(EARLY_ROWS, self.n_rows, step)]
        return [np.sort(order[start:stop]) for start, stop in pairwise([*starts, self.n_rows])]

    def _blocks(self) -> Iterator[Ints]:
        return (
            np.arange(start, min(start + BLOCK_ROWS, self.n_rows))
            for start in range(0, self.n_rows, BLOCK_ROWS)
        )

    def _transform(self, rows: Ints, kind: Part, progress: Progress | None = None) -> Matrix:
        return self._encoder.transform(self._contents.table_of_part(self._number, rows), [kind], progress)[
            kind
        ]

    def _name(self, what: str) -> str:
        return f"cache/{self._number}-{what}"
