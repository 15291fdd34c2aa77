import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from fewlabels import InputError
from fewlabels.pool import Pool, Stacked, dense
from fewlabels.pool.blocks import BLOCK_ROWS
from fewlabels.pool.ranking import fingerprints

ROWS = np.random.default_rng(0).normal(size=(60, 3)).astype(np.float32)


class Slow:
    """A source that is neither an array nor sparse, and counts the rows read from it."""

    def __init__(self, rows):
        self.rows, self.shape, self.n_read = rows, rows.shape, 0

    def __getitem__(self, index):
        self.n_read += len(self.rows[index])
        return self.rows[index]


def first_column(rows):
    return rows.matrix[:, 0]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.lists(st.integers(0, 59), max_size=20), min_size=1, max_size=3))
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix, Slow])
def test_stacked_sources_hand_out_the_rows_of_one_array(kind, takes):
    pool = Pool({"vectors": Stacked([kind(piece) for piece in np.split(ROWS, [7, 7, 40])])})
    for positions in takes:
        assert np.array_equal(dense(pool.take(positions).matrix), ROWS[positions])
    assert np.array_equal(pool.map_blocks(lambda rows: dense(rows.matrix), np.concatenate), ROWS)


def test_a_slow_source_is_asked_for_a_row_once():
    source = Slow(ROWS)
    pool = Pool({"vectors": source})
    pool.take([5, 1, 9])
    assert np.array_equal(pool.take([9, 2, 5, 5]).matrix, ROWS[[9, 2, 5, 5]])
    assert source.n_read == 4


def test_highest_agrees_with_a_full_sort():
    rows = np.random.default_rng(1).normal(size=(40 * BLOCK_ROWS + 5, 1))
    positions, scores = Pool({"vectors": rows}).highest(first_column, 300, np.random.default_rng(0))
    assert np.array_equal(positions, np.argsort(-rows[:, 0])[:300])
    assert np.array_equal(scores, rows[positions, 0])


def test_the_seed_breaks_ties_evenly_across_blocks():
    pool = Pool({"vectors": np.ones((40 * BLOCK_ROWS, 1))})
    first, again, other = (pool.highest(first_column, 400, np.random.default_rng(s))[0] for s in (0, 0, 1))
    assert np.array_equal(first, again)
    assert len(np.intersect1d(first, other)) < 20
    assert np.histogram(first, 4, (0, len(pool)))[0].min() > 60


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_pass_names_the_row_that_is_not_finite(linear, value):
    rows = np.ones((2 * BLOCK_ROWS, 2))
    rows[5000, 0] = value
    with pytest.raises(InputError, match="row 5000"):
        Pool({"vectors": rows}).highest(first_column, 3, np.random.default_rng(0), linear=linear)


@pytest.mark.parametrize("kind", [np.float32, np.float64, sparse.csr_matrix])
def test_fingerprints_are_equal_just_for_equal_rows(kind):
    rows = np.random.default_rng(0).integers(-1, 2, (500, 5)).astype(float)
    marks = fingerprints(Pool({"vectors": kind(rows)}).take(range(500)))
    assert np.array_equal(marks[:, None] == marks, (rows[:, None] == rows).all(axis=2))
