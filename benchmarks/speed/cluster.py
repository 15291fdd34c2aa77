"""A Dask array on worker processes of one thread each, beside the same rows in memory on one thread."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait
from distributed.protocol import to_serialize
from distributed.protocol.core import dumps
from threadpoolctl import threadpool_limits

from benchmarks.speed import pools
from benchmarks.speed.measuring import Clock
from fewlabels import select
from fewlabels.answers import SINGLE_LABEL
from fewlabels.learning import Labels, Learner, predict
from fewlabels.learning.ensemble import LinearScreen
from fewlabels.pool import Pool
from fewlabels.strategies.context import SCREENED

CHUNKS, WIDTH = 8, 384
PREDICTED_ROWS = 200_000


def on_a_cluster(sizes: Sequence[int]) -> Iterator[tuple]:
    yield (
        "rows",
        "held by",
        "`select`",
        "its pass",
        f"predicting {PREDICTED_ROWS:,}",
        "sent to the client",
        "batch",
    )
    for n_rows in sizes:
        labels = pools.first_labels(pools.clusters_of(n_rows // CHUNKS) % 10)
        chunks = (n_rows // CHUNKS,) * CHUNKS, (WIDTH,)
        lazy = da.map_blocks(
            partial(_chunk, n_rows // CHUNKS), chunks=chunks, meta=np.empty((0, 0), np.float32)
        )
        with threadpool_limits(1):
            rows = np.empty(lazy.shape, lazy.dtype)
            lazy.store(rows, scheduler="synchronous")
            expected = select(rows, labels, 100).ids
            yield f"{n_rows:,}", "this process", *_times(rows, labels), "", ""
            del rows
            for n_workers, name in (1, "one worker"), (2, "two workers"):
                with _held_by_workers(n_workers, lazy) as array:
                    with _counting_bytes() as received:
                        same = "the same" if select(array, labels, 100).ids == expected else "differs"
                    yield f"{n_rows:,}", name, *_times(array, labels), f"{sum(received) / 1e6:.1f} MB", same


def _chunk(n_rows: int, block_id: tuple[int, int]) -> np.ndarray:
    return pools.standard(n_rows, WIDTH, seed=block_id[0])[0]


def _times(rows: Any, labels: dict[int, int]) -> list[str]:
    clock, rng = Clock(processor=False), np.random.default_rng(0)
    learner = Learner(Pool({"vectors": rows}))
    answers = Labels.from_answers(
        {row: [label] for row, label in labels.items()}, SINGLE_LABEL, dict(enumerate(range(10)))
    )
    screen = LinearScreen.fit(learner.pool, learner.views, answers, rng)
    some = Pool({"vectors": rows[:: rows.shape[0] // PREDICTED_ROWS]})
    times = [
        clock.seconds(partial(select, rows, labels, 100)),
        clock.seconds(partial(learner.pool.highest, screen.uncertainty, SCREENED, rng, linear=True)),
        clock.seconds(partial(predict, learner.fit(answers), some), tries=1),
    ]
    return [f"{seconds:.2f} s" for seconds in times]


@contextmanager
def _held_by_workers(n_workers: int, lazy: da.Array) -> Iterator[da.Array]:
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with LocalCluster(n_workers=n_workers, **options) as cluster, Client(cluster):
        array = lazy.persist()
        wait(array)
        yield array


@contextmanager
def _counting_bytes() -> Iterator[list[int]]:
    """The size on the wire of each result that the client gathers."""
    sizes, gather = [], Client.gather

    def counted(*arguments: Any, **options: Any) -> Any:
        result = gather(*arguments, **options)
        sizes.extend(memoryview(frame).nbytes for frame in dumps({"data": to_serialize(result)}))
        return result

    with patch.object(Client, "gather", counted):
        yield sizes
