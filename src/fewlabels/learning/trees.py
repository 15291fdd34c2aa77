"""Extremely randomised regression trees (Geurts, Ernst and Wehenkel 2006), grown together level by level.

They are plain arrays, so a model that holds them can be stored, and no command waits for scikit-learn.
"""

from collections.abc import Sequence

import numpy as np

from fewlabels.learning.operations import Trees
from fewlabels.learning.ridge import Fitted, basis_size
from fewlabels.pool import Floats, Ints

FOLDS, REPEATS = 5, 8
MOST_ROWS = 5_000  # that one tree learns from
MOST_COLUMNS = 64  # that one node tries


def extra_trees(rows: Floats, targets: Floats) -> Fitted:
    """Each tree leaves one fold out, to give left-out predictions."""
    rng, n_rows = np.random.default_rng(len(rows)), len(rows)
    folds = np.concatenate(
        [rng.permutation(n_rows) % FOLDS == np.arange(FOLDS)[:, None] for _ in range(REPEATS)]
    )
    samples = [rng.permutation(np.flatnonzero(~fold | (n_rows == 1)))[:MOST_ROWS] for fold in folds]
    columns, thresholds, children, means = _grow(rows.astype(np.float32), targets, samples, rng)
    trees, size = Trees(len(samples), columns, thresholds, children, means), basis_size(n_rows)
    each_tree = trees.values[trees.leaves(rows[:size])]
    return Fitted((trees,), (each_tree * folds[:, :size, None]).sum(axis=0) / REPEATS)


def _grow(
    rows: Floats, values: Floats, samples: Sequence[Ints], rng: np.random.Generator
) -> tuple[Ints, Floats, Ints, Floats]:
    """Each node's column, threshold, left child and mean. The first nodes are the roots."""
    members, sizes = np.concatenate(samples), np.array([len(sample) for sample in samples])
    levels, n_nodes = [], 0
    while len(sizes):
        starts, owners = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
        means = np.add.reduceat(values[members], starts) / sizes[:, None]
        errors = _along_one_direction(values[members] - means[owners], starts, owners)
        tried, cells = _tried_columns(rows, members, owners, rng)
        low, high = (extreme.reduceat(cells, starts, axis=1) for extreme in (np.minimum, np.maximum))
        cuts = low + (high - low) * rng.random(low.shape, np.float32)
        right = cells > np.repeat(cuts, sizes, axis=1)
        counts = np.add.reduceat(right, starts, axis=1, dtype=np.float32)
        sums = np.add.reduceat(right * errors, starts, axis=1)
        pairs = counts * (sizes - counts)
        # The jitter settles ties at random, as between all columns in a node of two rows.
        gains = sums**2 / np.maximum(pairs, 1) * (pairs > 0) * (1 + 1e-4 * rng.random(low.shape))
        best, nodes = gains.argmax(axis=0), np.arange(len(sizes))
        splits = gains[best, nodes] > 1e-12
        lefts = 2 * splits.cumsum() - 2
        children = n_nodes + np.where(splits, len(sizes) + lefts, nodes)
        levels.append((tried[best, nodes], np.where(splits, cuts[best, nodes], np.inf), children, means))
        n_nodes += len(sizes)
        kept = np.flatnonzero(splits[owners])
        below = lefts[owners[kept]] + right[best[owners[kept]], kept]
        members, sizes = members[kept[np.argsort(below, kind="stable")]], np.bincount(below)
    columns, thresholds, children, means = map(np.concatenate, zip(*levels, strict=True))
    return columns, thresholds, children, means


def _along_one_direction(errors: Floats, starts: Ints, owners: Ints) -> Floats:
    """Several outputs are split along the error of the node's first row: its class against the others."""
    if errors.shape[1] == 1:
        return errors[:, 0].astype(np.float32)
    return np.einsum("ij,ij->i", errors, errors[starts[owners]]).astype(np.float32)


def _tried_columns(
    rows: Floats, members: Ints, owners: Ints, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """The columns that each node tries, and its rows' cells in them. Both have a row for each try."""
    width, n_nodes = rows.shape[1], owners[-1] + 1
    if width <= MOST_COLUMNS:
        return np.broadcast_to(np.arange(width)[:, None], (width, n_nodes)), rows.T.take(members, axis=1)
    tried = rng.integers(width, size=(MOST_COLUMNS, n_nodes))
    return tried, rows.take(members * width + tried.take(owners, axis=1))
