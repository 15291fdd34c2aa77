"""The data sets, and the task that a seed makes of each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

TEXT = "sentiment_score"
SETS = ("abalone", "cal_housing", "cpu_act", "kin8nm", "pol", TEXT)
ROUNDS, BATCH_SIZE = 20, 10


@dataclass(frozen=True)
class Task:
    name: str
    seed: int
    pool: pd.DataFrame
    answers: np.ndarray
    test: pd.DataFrame
    truth: np.ndarray


def make_task(data: Path, name: str, seed: int) -> Task:
    """Two thirds of the rows are the pool, and the others the test rows."""
    path = data / ("hints" if name == TEXT else "regression") / f"{name}.csv.gz"
    rows = pd.read_csv(path, keep_default_na=False, usecols=lambda column: not column.startswith("hint"))
    values = rows.pop("label").to_numpy(float)
    pool, test = np.split(np.random.default_rng(seed).permutation(len(rows)), [2 * len(rows) // 3])
    pool_rows, test_rows = (rows.iloc[some].reset_index(drop=True) for some in (pool, test))
    return Task(name, seed, pool_rows, values[pool], test_rows, values[test])
