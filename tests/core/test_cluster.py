"""On a real cluster, with workers in processes of their own."""

import os
import time

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

from fewlabels import InputError, select
from fewlabels.answers import SINGLE_LABEL
from fewlabels.learning import Labels, Learner, predict
from fewlabels.pool import Pool

ROWS = np.random.default_rng(0).normal(size=(60_000, 8)).astype(np.float32)
LABELS = {row: int(ROWS[row, :3].argmax()) for row in range(0, 60_000, 1000)}


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("chunks", [(7001, 8), (25_000, 3)])
@pytest.mark.parametrize("strategy", ["auto", "margin"])
def test_the_batch_is_the_one_chosen_in_memory(client, chunks, strategy):
    array = da.from_array(ROWS, chunks).persist()
    assert select(array, LABELS, 30, strategy).ids == select(ROWS, LABELS, 30, strategy).ids


def test_blocks_are_scored_on_the_workers(client):
    pool = Pool({"vectors": da.from_array(ROWS, (7001, 8))})
    processes = pool.map_blocks(lambda rows: {os.getpid()}, lambda sets: set().union(*sets))
    assert processes <= set(client.run(os.getpid).values())


def test_predictions_are_those_made_in_memory(client):
    pool = Pool({"vectors": da.from_array(ROWS, (7001, 8))})
    model = Learner(pool).fit(
        Labels.from_answers(
            {row: [label] for row, label in LABELS.items()}, SINGLE_LABEL, dict(enumerate(range(3)))
        )
    )
    expected = predict(model, Pool({"vectors": ROWS}), SINGLE_LABEL)
    assert (predict(model, pool, SINGLE_LABEL).classes == expected.classes).mean() > 0.9999


def test_a_worker_names_the_row_that_is_not_finite(client):
    rows = ROWS.copy()
    rows[43_210, 2] = np.nan
    with pytest.raises(InputError, match="43210"):
        select(da.from_array(rows, (7001, 8)), LABELS, 5)


def test_a_worker_may_die_midway(client, tmp_path):
    died = tmp_path / "died"

    def die_once(chunk, block_id=None):
        if block_id[0] == 4 and not died.exists():
            died.touch()
            time.sleep(0.1)
            os._exit(1)
        return chunk

    array = da.from_array(ROWS, (7001, 8)).map_blocks(die_once, meta=ROWS[:0])
    assert select(array, LABELS, 30).ids == select(ROWS, LABELS, 30).ids
    assert died.exists()
