"""Blocks on several threads give what one thread gives, and the process keeps its own thread limits."""

import threading

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info, threadpool_limits

from fewlabels import InputError, select
from fewlabels.answers import SINGLE_LABEL
from fewlabels.learning import Labels, Learner, predict
from fewlabels.pool import Pool
from fewlabels.pool.threads import one_blas_thread

ROWS = np.random.default_rng(0).normal(size=(60_000, 4)).astype(np.float32)
LABELS = {row: int(ROWS[row, :3].argmax()) for row in range(60)}


@pytest.fixture(autouse=True)
def two_threads():
    with threadpool_limits(2):
        if blas_threads() != {2}:
            pytest.skip("this BLAS has no threads to limit")
        yield
        assert blas_threads() == {2}


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_blocks_come_back_in_order():
    def positions_from_a_worker(rows):
        assert threading.current_thread() is not threading.main_thread()
        return rows.positions

    positions = Pool({"vectors": ROWS}).map_blocks(positions_from_a_worker, np.concatenate, threaded=True)
    assert np.array_equal(positions, np.arange(len(ROWS)))


def test_the_batch_is_the_one_chosen_on_one_thread():
    with threadpool_limits(1):
        expected = select(ROWS, LABELS, 10, "margin").ids
    assert select(ROWS, LABELS, 10, "margin").ids == expected


def test_the_first_row_that_is_not_finite_is_named():
    rows = ROWS.copy()
    rows[[20_000, 24_000]] = np.nan
    with pytest.raises(InputError, match="20000"):
        Pool({"vectors": rows}).highest(
            lambda block: block.matrix[:, 0], 5, np.random.default_rng(0), linear=True
        )


def test_a_users_model_is_called_from_one_thread():
    callers = set()

    class Watched(LogisticRegression):
        def predict_proba(self, rows):
            callers.add(threading.current_thread())
            return super().predict_proba(rows)

    pool = Pool({"vectors": ROWS})
    labels = Labels.from_answers(
        {row: [label] for row, label in LABELS.items()}, SINGLE_LABEL, dict(enumerate(range(3)))
    )
    predict(Learner(pool, Watched()).fit(labels), pool, SINGLE_LABEL)
    assert callers == {threading.current_thread()}


def test_the_limit_lasts_until_the_last_caller_leaves():
    first, second = one_blas_thread(), one_blas_thread()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
