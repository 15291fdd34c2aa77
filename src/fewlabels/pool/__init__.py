"""Rows of features. The only code that knows whether they lie in memory, on disk or on a cluster."""

from fewlabels.pool.pool import Pool
from fewlabels.pool.rows import Bools, Floats, Ints, Matrix, Part, Rows, dense, is_sparse
from fewlabels.pool.sources import Source, Stacked

__all__ = [
    "Bools",
    "Floats",
    "Ints",
    "Matrix",
    "Part",
    "Pool",
    "Rows",
    "Source",
    "Stacked",
    "dense",
    "is_sparse",
]
