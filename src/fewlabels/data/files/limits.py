"""How much an input may hold. Each limit lies well above what people bring."""

from dataclasses import dataclass

from fewlabels.errors import InputError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    remedy: str

    def check(self, amount: int, subject: str) -> None:
        if amount > self.most:
            raise self.error(subject)

    def error(self, subject: str) -> InputError:
        return InputError(f"{subject} is over the limit of {self.most:,} {self.unit}: {self.remedy}")


CELL_BYTES = Limit(10_000_000, "bytes in a cell", "shorten the cell, or look for a quotation mark left open")
COLUMNS = Limit(20_000, "columns", "drop some, or save the numbers as .npy or .npz")
PADDED_CELLS = Limit(50_000_000, "cells, blank ones included", "delete stray cells, or save it as Parquet")
JSON_DEPTH = Limit(50, "levels of nesting", "flatten the records")
SPARSE_COLUMNS = Limit(2**25, "sparse columns", "number the features from 1 without large gaps")
UNPACKED_BYTES = Limit(2_000_000_000, "unpacked bytes", "unpack it first, or save it as Parquet or .npy")

# Real tables pack 3 to 30 times. A file that packs far better is refused long before it fills the memory.
PACKING_RATIO = 200
UNPACKED_BYTES_AT_ANY_RATIO = 100_000_000


def unpacked_limit(packed_bytes: int) -> Limit:
    most = min(max(PACKING_RATIO * packed_bytes, UNPACKED_BYTES_AT_ANY_RATIO), UNPACKED_BYTES.most)
    return Limit(most, "unpacked bytes for a file of its size", UNPACKED_BYTES.remedy)
